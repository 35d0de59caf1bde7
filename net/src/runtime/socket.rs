//! The one UDP socket, for IPv4 and IPv6 alike, and the addresses at which it can be reached.

use std::io::{self, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::Instant;

use mio::net::UdpSocket;
use mio::{Interest, Poll, Token};
use quinn_udp::{RecvMeta, UdpSocketState};
use socket2::{Domain, Type};
use warstep_engine::Game;

use super::turn_client::TurnClient;
use crate::error::Error;
use crate::peer::Peer;
use crate::transport::Transmit;
use crate::wire::is_relayed;

/// The kernel may coalesce datagrams from one sender up to this size.
const RECEIVE_BYTES: usize = 64 << 10;
/// Room for a burst, such as a keyframe that comes during a long tick.
const BUFFER_BYTES: usize = 2 << 20;
const MAX_INTERFACES: usize = 6;

pub fn resolve_name(name: &str) -> Result<Vec<SocketAddr>, Error> {
    let found = name.to_socket_addrs().map(Vec::from_iter);
    found.map_err(|error| Error::Setting(format!("{name:?} cannot be looked up: {error}")))
}

fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    // The system may give less, which only makes a burst lossy.
    let _ = (socket.set_recv_buffer_size(BUFFER_BYTES), socket.set_send_buffer_size(BUFFER_BYTES));
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    Ok(UdpSocket::from_std(socket.into()))
}

/// Binds every interface, with IPv6 where the system has it.
fn bind_everywhere(port: u16) -> io::Result<UdpSocket> {
    bind((Ipv6Addr::UNSPECIFIED, port).into()).or_else(|error| match error.kind() {
        io::ErrorKind::AddrInUse => Err(error),
        _ => bind((Ipv4Addr::UNSPECIFIED, port).into()),
    })
}

/// A socket that tells which local address a datagram came to, and can reply from it.
struct UdpEndpoint {
    socket: UdpSocket,
    /// `None` where the system refuses its options, as Wine does for an IPv4 socket.
    state: Option<UdpSocketState>,
    local: SocketAddr,
}

impl UdpEndpoint {
    /// A datagram that cannot be sent is a lost one.
    fn send_datagram(&self, mut destination: SocketAddr, src_ip: Option<IpAddr>, contents: &[u8]) {
        if let (IpAddr::V4(ip), true) = (destination.ip(), self.local.is_ipv6()) {
            destination.set_ip(ip.to_ipv6_mapped().into());
        }
        let transmit =
            quinn_udp::Transmit { destination, ecn: None, contents, segment_size: None, src_ip };
        let _ = match &self.state {
            Some(state) => state.try_send((&self.socket).into(), &transmit),
            None => self.socket.send_to(contents, destination).map(drop),
        };
    }

    fn receive_datagrams(&self, buffer: &mut [u8]) -> io::Result<RecvMeta> {
        let mut metadata = [RecvMeta::default()];
        if let Some(state) = &self.state {
            let buffers = &mut [IoSliceMut::new(buffer)];
            self.socket.try_io(|| state.recv((&self.socket).into(), buffers, &mut metadata))?;
        } else {
            (metadata[0].len, metadata[0].addr) = self.socket.recv_from(buffer)?;
            metadata[0].stride = metadata[0].len;
        }
        Ok(metadata[0])
    }
}

pub struct Socket {
    udp: UdpEndpoint,
    buffer: Vec<u8>,
    own_addresses: Vec<SocketAddr>,
    /// The addresses that the peer was last given.
    announced_addresses: Vec<SocketAddr>,
    /// The TURN server that the peer last asked for, and the client of it.
    turn_server: Option<String>,
    turn_client: Option<TurnClient>,
}

impl Socket {
    /// A second host on one machine finds the default port taken, and takes any.
    pub fn for_host(poll: &Poll, listen: Option<SocketAddr>, port: u16) -> Result<Self, Error> {
        let bind_default = || bind_everywhere(port).or_else(|_| bind_everywhere(0));
        Self::open(poll, listen, listen.map_or_else(bind_default, bind))
    }

    /// A guest whose `targets` are all on this machine does not open itself to the network. It
    /// takes `port` if that is free, as others look for it there.
    pub fn for_guest(
        poll: &Poll,
        listen: Option<SocketAddr>,
        targets: &[SocketAddr],
        port: u16,
    ) -> Result<Self, Error> {
        let is_local = targets.iter().all(|target| target.ip().is_loopback());
        let bind_port = |port: u16| match targets.first().filter(|_| is_local) {
            Some(SocketAddr::V4(_)) => bind((Ipv4Addr::LOCALHOST, port).into()),
            Some(SocketAddr::V6(_)) => bind((Ipv6Addr::LOCALHOST, port).into()),
            None => bind_everywhere(port),
        };
        Self::open(
            poll,
            listen,
            listen.map_or_else(|| bind_port(port).or_else(|_| bind_port(0)), bind),
        )
    }

    fn open(
        poll: &Poll,
        listen: Option<SocketAddr>,
        bound: io::Result<UdpSocket>,
    ) -> Result<Self, Error> {
        let address = listen.unwrap_or((Ipv4Addr::UNSPECIFIED, 0).into());
        let mut socket = bound.map_err(|error| Error::Listen { address, error })?;
        poll.registry().register(&mut socket, Token(0), Interest::READABLE)?;
        let (local, state) = (socket.local_addr()?, UdpSocketState::new((&socket).into()).ok());
        Ok(Self {
            udp: UdpEndpoint { socket, state, local },
            buffer: vec![0; RECEIVE_BYTES],
            own_addresses: list_addresses(local),
            announced_addresses: Vec::new(),
            turn_server: None,
            turn_client: None,
        })
    }

    /// Keeps the allocation that the peer asks for, and tells the peer where it can be reached.
    pub fn update_turn_client<G: Game>(&mut self, peer: &mut Peer<G>) {
        if self.turn_server.as_deref() != peer.get_turn_server() {
            self.release_allocation();
            self.turn_server = peer.get_turn_server().map(String::from);
            match self
                .turn_server
                .as_deref()
                .map(|url| TurnClient::new(url, self.udp.local))
                .transpose()
            {
                Ok(client) => self.turn_client = client,
                Err(error) => peer
                    .get_outputs_mut()
                    .push_warning(format!("The TURN server cannot be used: {error}")),
            }
        }
        if let Some(client) = &mut self.turn_client {
            let server = client.get_server_address();
            let result = client.handle_timeout(|bytes| self.udp.send_datagram(server, None, bytes));
            result.unwrap_or_else(|problem| peer.get_outputs_mut().push_warning(problem));
        }
        let learnt = self
            .turn_client
            .iter()
            .flat_map(TurnClient::iter_addresses)
            .filter(|address| !self.own_addresses.contains(address));
        let addresses = Vec::from_iter(self.own_addresses.iter().copied().chain(learnt));
        if addresses != self.announced_addresses {
            self.announced_addresses.clone_from(&addresses);
            peer.set_addresses(Instant::now(), addresses);
        }
    }

    pub fn is_learning_addresses(&self) -> bool {
        self.turn_client.as_ref().is_some_and(TurnClient::is_pending)
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        self.turn_client.as_ref().map(TurnClient::poll_timeout)
    }

    /// Reads once, and returns whether there may be more.
    pub fn receive_datagrams(
        &mut self,
        mut deliver: impl FnMut(SocketAddr, Option<IpAddr>, &[u8]),
    ) -> bool {
        let RecvMeta { addr: mut source, len, stride, dst_ip, .. } =
            match self.udp.receive_datagrams(&mut self.buffer) {
                Ok(metadata) => metadata,
                // Some systems report here that an earlier datagram was refused.
                Err(error) => return error.kind() != io::ErrorKind::WouldBlock,
            };
        source.set_ip(source.ip().to_canonical());
        for bytes in self.buffer[..len].chunks(stride.max(1)) {
            match self.turn_client.as_mut().filter(|client| client.get_server_address() == source) {
                Some(client) => {
                    client.handle_datagram(bytes, |source, bytes| deliver(source, None, bytes))
                }
                None => deliver(source, dst_ip, bytes),
            }
        }
        true
    }

    pub fn send_datagram(&mut self, transmit: &Transmit) {
        if !is_relayed(transmit.destination) {
            self.udp.send_datagram(transmit.destination, transmit.source_ip, &transmit.bytes);
        } else if let Some(client) = &mut self.turn_client
            && let Some(bytes) = client.wrap_datagram(transmit.destination.port(), &transmit.bytes)
        {
            self.udp.send_datagram(client.get_server_address(), None, &bytes);
        }
    }

    /// Gives the TURN server its port back.
    pub fn release_allocation(&mut self) {
        if let Some(mut client) = self.turn_client.take()
            && let Some(bytes) = client.release_allocation()
        {
            self.udp.send_datagram(client.get_server_address(), None, &bytes);
        }
    }
}

/// Loopback comes first: on this machine it answers at once, and elsewhere it is soon passed.
fn list_addresses(local: SocketAddr) -> Vec<SocketAddr> {
    if !local.ip().is_unspecified() {
        return vec![local];
    }
    let mut interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    interfaces.retain(|interface| {
        !interface.is_loopback()
            && (interface.ip().is_ipv4() || (local.is_ipv6() && !interface.is_link_local()))
    });
    interfaces.sort_by_key(|interface| (!interface.is_oper_up(), interface.ip().is_ipv6()));
    let ips = interfaces.iter().map(|interface| interface.ip()).take(MAX_INTERFACES);
    let ips = [Ipv4Addr::LOCALHOST.into()].into_iter().chain(ips);
    ips.map(|ip| SocketAddr::new(ip, local.port())).collect()
}
