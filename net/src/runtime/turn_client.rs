//! Gets through NAT with a TURN server: it tells this peer its public address, and relays for it.
//!
//! Every peer of a match allocates a port on the same server, and permits that server's relay
//! address. So a host need know nothing of a guest beforehand.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use turn_client_proto::api::{Transmit, TurnConfig, TurnEvent, TurnPollRet, TurnRecvRet};
use turn_client_proto::prelude::*;
use turn_client_proto::stun::Instant as TurnTime;
use turn_client_proto::stun::types::attribute::XorMappedAddress;
use turn_client_proto::stun::types::message::{
    BINDING, Message, MessageClass, MessageWrite, MessageWriteVec,
};
use turn_client_proto::types::TransportType::Udp;
use turn_client_proto::types::TurnCredentials;
use turn_client_proto::udp::TurnClientUdp;

use super::socket::resolve_name;
use crate::error::Error;
use crate::invite::TurnServerUrl;
use crate::wire::to_relayed_address;

/// Keeps the NAT's mapping alive, and shows when it has changed.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(5);
/// Invites wait this long for the server, which is then tried again now and then.
const ALLOCATION_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_INTERVAL: Duration = Duration::from_secs(15);

pub struct TurnClient {
    server: TurnServerUrl,
    address: SocketAddr,
    local: SocketAddr,
    client: TurnClientUdp,
    start_time: Instant,
    poll_deadline: Instant,
    keep_alive_deadline: Instant,
    /// This peer as the server sees it.
    public: Option<SocketAddr>,
    allocated: Option<SocketAddr>,
    is_permitted: bool,
    /// The first request is always refused, as it has no credentials.
    refusal_count: u8,
    has_failed: bool,
}

impl TurnClient {
    pub fn new(url: &str, local: SocketAddr) -> Result<Self, Error> {
        let server: TurnServerUrl = url.parse()?;
        let address =
            resolve_name(&server.host_and_port)?.into_iter().min_by_key(SocketAddr::is_ipv6);
        let address = address
            .ok_or_else(|| Error::Setting(format!("{} has no address", server.host_and_port)))?;
        let now = Instant::now();
        Ok(Self {
            client: request_allocation(&server, local, address),
            server,
            address,
            local,
            start_time: now,
            poll_deadline: now,
            keep_alive_deadline: now + KEEP_ALIVE_INTERVAL,
            public: None,
            allocated: None,
            is_permitted: false,
            refusal_count: 0,
            has_failed: false,
        })
    }

    fn restart_allocation(&mut self, now: Instant) {
        self.client = request_allocation(&self.server, self.local, self.address);
        (self.start_time, self.poll_deadline) = (now, now);
        (self.public, self.allocated, self.is_permitted, self.refusal_count) =
            (None, None, false, 0);
    }

    fn to_turn_time(&self, now: Instant) -> TurnTime {
        TurnTime::ZERO + (now - self.start_time)
    }

    /// Where others may reach this peer: through a punched hole, or else through the server.
    pub fn iter_addresses(&self) -> impl Iterator<Item = SocketAddr> {
        let relayed = self.allocated.filter(|_| self.is_permitted);
        self.public.into_iter().chain(relayed.map(|address| to_relayed_address(address.port())))
    }

    pub fn is_pending(&self) -> bool {
        !self.is_permitted && !self.has_failed
    }

    pub fn poll_timeout(&self) -> Instant {
        self.poll_deadline.min(self.keep_alive_deadline)
    }

    pub fn get_server_address(&self) -> SocketAddr {
        self.address
    }

    /// Takes a packet from the server, and gives `deliver` what another peer sent in it.
    pub fn handle_datagram(&mut self, bytes: &[u8], deliver: impl FnOnce(SocketAddr, &[u8])) {
        let now = Instant::now();
        let message = Message::from_bytes(bytes).ok();
        if let Some(answer) = message.filter(|message| !message.has_class(MessageClass::Indication))
        {
            self.poll_deadline = now;
            self.refusal_count =
                self.refusal_count.saturating_add(answer.has_class(MessageClass::Error).into());
            let public = answer
                .attribute::<XorMappedAddress>()
                .ok()
                .map(|attribute| attribute.addr(answer.transaction_id()));
            if public.is_some_and(|public| *self.public.get_or_insert(public) != public) {
                // An allocation belongs to the address that made it.
                return self.restart_allocation(now);
            }
        }
        let packet = Transmit::new(bytes, Udp, self.address, self.local);
        if let TurnRecvRet::PeerData(data) = self.client.recv(packet, self.to_turn_time(now)) {
            deliver(to_relayed_address(data.peer.port()), data.data());
        }
    }

    /// The packet that has the server pass `bytes` to another of its ports.
    pub fn wrap_datagram(&mut self, port: u16, bytes: &[u8]) -> Option<Vec<u8>> {
        let to = SocketAddr::new(self.allocated?.ip(), port);
        let wrapped =
            self.client.send_to(Udp, to, bytes, self.to_turn_time(Instant::now())).ok()??;
        Some(wrapped.build().data)
    }

    /// Does what is due. The first failure is given, for the user.
    pub fn handle_timeout(&mut self, mut send: impl FnMut(&[u8])) -> Result<(), String> {
        let now = Instant::now();
        if now >= self.keep_alive_deadline {
            self.keep_alive_deadline = now + KEEP_ALIVE_INTERVAL;
            send(&Message::builder_request(BINDING, MessageWriteVec::new()).finish());
        }
        if now < self.poll_deadline {
            return Ok(());
        }
        let time = self.to_turn_time(now);
        while let Some(event) = self.client.poll_event() {
            match event {
                TurnEvent::AllocationCreated(_, address) => {
                    let asked = self.client.create_permission(Udp, address.ip(), time);
                    self.allocated = asked.ok().map(|()| address);
                }
                TurnEvent::PermissionCreated(..) => {
                    (self.is_permitted, self.has_failed) = (true, false)
                }
                _ => self.is_permitted = false,
            }
        }
        let mut wait = self.client.poll(time);
        while let Some(packet) = self.client.poll_transmit(time) {
            send(&packet.data);
            wait = self.client.poll(time);
        }
        self.poll_deadline = now + Duration::from_secs(1);
        match wait {
            TurnPollRet::WaitUntil(deadline) => {
                self.poll_deadline = self.poll_deadline.min(
                    now + deadline.saturating_duration_since(time).max(Duration::from_millis(1)),
                );
            }
            _ => self.is_permitted = false,
        }
        self.check_allocation(now)
    }

    fn check_allocation(&mut self, now: Instant) -> Result<(), String> {
        let age = now - self.start_time;
        let problem = match (self.allocated, self.refusal_count) {
            _ if self.is_permitted => return Ok(()),
            (None, 2..) if age > ALLOCATION_TIMEOUT / 5 => "refuses the user name or the password",
            _ if age < ALLOCATION_TIMEOUT => return Ok(()),
            (None, _) => "does not answer",
            (Some(_), _) => "does not relay between its own ports",
        };
        if age > RETRY_INTERVAL {
            self.restart_allocation(now);
        }
        match std::mem::replace(&mut self.has_failed, true) {
            true => Ok(()),
            false => Err(format!("The TURN server {} {problem}", self.server.host_and_port)),
        }
    }

    /// The packet that gives the port back.
    pub fn release_allocation(&mut self) -> Option<Vec<u8>> {
        let time = self.to_turn_time(Instant::now());
        self.client.delete(time).ok()?;
        self.client.poll(time);
        Some(self.client.poll_transmit(time)?.data.to_vec())
    }
}

fn request_allocation(
    server: &TurnServerUrl,
    local: SocketAddr,
    address: SocketAddr,
) -> TurnClientUdp {
    let mut config = TurnConfig::new(TurnCredentials::new(&server.user, &server.password));
    let (first, max_interval) = (Duration::from_millis(200), Duration::from_millis(800));
    config.set_request_retransmits(first, max_interval, 16, max_interval);
    TurnClientUdp::allocate(local, address, config)
}
