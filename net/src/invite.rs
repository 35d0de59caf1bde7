//! The one line that a guest needs.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use data_encoding::BASE64URL_NOPAD;
use serde::{Deserialize, Serialize};

use crate::config::DEFAULT_PORT;
use crate::error::Error;
use crate::limits;
use crate::wire::{self, PeerId, Secret, deserialize_bounded_vec, hash, is_relayed};

const PREFIX: &str = "warstep:";
const DEFAULT_TURN_PORT: u16 = 3478;
const CHECK_BYTES: usize = 3;

/// Where a peer is, which key it holds, and a secret that it honours with a seat or a view.
///
/// It is shown as one word that begins with `warstep:`. Parsing ignores spaces, line breaks and
/// quotes, and notices a word that is cut or mistyped.
///
/// ```
/// assert!("warstep:not-whole".parse::<warstep_net::Invite>().is_err());
/// ```
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Invite {
    #[serde(deserialize_with = "deserialize_bounded_vec::<_, _, { limits::ADDRESSES }>")]
    pub(crate) addresses: Vec<SocketAddr>,
    /// An advertised `HOST:PORT`, which the guest resolves.
    pub(crate) name: Option<String>,
    pub(crate) peer: PeerId,
    pub(crate) secret: Secret,
    pub(crate) turn_server: Option<String>,
}

impl Invite {
    /// The addresses that a guest tries before the TURN server, in order.
    pub fn addresses(&self) -> Vec<String> {
        let direct = self.addresses.iter().filter(|&&address| !is_relayed(address));
        direct.map(SocketAddr::to_string).chain(self.name.clone()).collect()
    }

    /// Whether it holds no way in from another network.
    pub fn is_lan_only(&self) -> bool {
        let local = |address: &SocketAddr| match address.ip() {
            IpAddr::V4(ip) => {
                let carrier_nat = matches!(ip.octets(), [100, 64..128, ..]);
                ip.is_loopback() || ip.is_private() || ip.is_link_local() || carrier_nat
            }
            IpAddr::V6(ip) => ip.is_loopback() || ip.is_unique_local(),
        };
        self.name.is_none() && self.addresses.iter().all(local)
    }
}

impl fmt::Debug for Invite {
    /// Omits the secret and the TURN credential.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invite").field("addresses", &self.addresses()).finish_non_exhaustive()
    }
}

impl fmt::Display for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = wire::encode(self);
        let bytes = [&body[..], &hash(&[&body])[..CHECK_BYTES]].concat();
        write!(f, "{PREFIX}{}", BASE64URL_NOPAD.encode(&bytes))
    }
}

impl FromStr for Invite {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_wrapping =
            |character: char| character.is_whitespace() || "\"'`“”‘’<>\u{feff}".contains(character);
        let text: String =
            text.chars().filter(|&character| !is_wrapping(character)).take(4096).collect();
        let parse = || {
            let bytes = BASE64URL_NOPAD.decode(text.strip_prefix(PREFIX)?.as_bytes()).ok()?;
            let (body, check) = bytes.split_last_chunk::<CHECK_BYTES>()?;
            hash(&[body]).starts_with(check).then(|| wire::decode(body))?
        };
        parse().ok_or(Error::Invite)
    }
}

/// `name` with `port`, unless it has one.
pub fn add_default_port(name: &str, port: u16) -> String {
    let name = name.trim();
    match name.trim_matches(['[', ']']).parse() {
        Ok(ip) => SocketAddr::new(ip, port).to_string(),
        Err(_) if name.contains(':') => name.to_owned(),
        Err(_) => format!("{name}:{port}"),
    }
}

/// Refuses what cannot be a `HOST[:PORT]`. Nothing is looked up.
pub fn validate_host_name(name: &str) -> Result<(), Error> {
    let full = add_default_port(name, DEFAULT_PORT);
    let is_host = |host: &str| {
        (1..=253).contains(&host.len())
            && host
                .chars()
                .all(|character| character.is_ascii_alphanumeric() || "-._".contains(character))
    };
    let is_named = full
        .rsplit_once(':')
        .is_some_and(|(host, port)| is_host(host) && port.parse::<u16>().is_ok());
    if is_named || full.parse::<SocketAddr>().is_ok() {
        return Ok(());
    }
    Err(Error::Setting(format!(
        "{name:?} is not a host name or an address, with or without a port"
    )))
}

/// `turn:USER:PASSWORD@HOST[:PORT]`
pub struct TurnServerUrl {
    pub host_and_port: String,
    pub user: String,
    pub password: String,
}

impl FromStr for TurnServerUrl {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        let parse = || {
            let (login, host) =
                url.trim().strip_prefix("turn:")?.trim_start_matches("//").rsplit_once('@')?;
            let (user, password) = login.split_once(':').filter(|_| login.len() < 256)?;
            validate_host_name(host).ok()?;
            let host_and_port = add_default_port(host, DEFAULT_TURN_PORT);
            Some(Self { host_and_port, user: user.into(), password: password.into() })
        };
        parse().ok_or_else(|| {
            Error::Setting("a TURN server is given as turn:USER:PASSWORD@HOST[:PORT]".into())
        })
    }
}
