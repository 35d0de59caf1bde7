//! Identifiers, secrets and addresses.

use std::fmt;
use std::net::{Ipv6Addr, SocketAddr};

use serde::{Deserialize, Serialize};

/// The first half of the SHA-256 hash of `parts`.
pub fn hash(parts: &[&[u8]]) -> [u8; 16] {
    let digest = ring::digest::digest(&ring::digest::SHA256, &parts.concat());
    *digest.as_ref().first_chunk().expect("SHA-256 gives 32 bytes")
}

/// The fingerprint of a peer's public key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PeerId(#[serde(with = "serde_bytes")] [u8; 16]);

impl PeerId {
    pub fn from_public_key(public_key: &[u8]) -> Self {
        Self(hash(&[public_key]))
    }
}

impl fmt::Debug for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02x}{:02x}", self.0[0], self.0[1])
    }
}

/// The credential in an invite.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Secret(#[serde(with = "serde_bytes")] pub [u8; 16]);

impl PartialEq for Secret {
    /// Compares hashes, so that the time taken says nothing about the secret.
    fn eq(&self, other: &Self) -> bool {
        hash(&[&self.0]) == hash(&[&other.0])
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

/// A seeded generator whose outputs do not reveal each other.
pub struct SecretRng([u8; 16]);

impl SecretRng {
    pub fn new(seed: &[u8]) -> Self {
        Self(hash(&[b"seed", seed]))
    }

    pub fn generate_secret(&mut self) -> Secret {
        self.0 = hash(&[b"next", &self.0]);
        Secret(hash(&[b"output", &self.0]))
    }

    pub fn generate_u64(&mut self) -> u64 {
        u128::from_le_bytes(self.generate_secret().0) as u64
    }

    /// An independent generator, for another component.
    pub fn split_off(&mut self) -> Self {
        Self::new(&self.generate_secret().0)
    }
}

/// Stands for the match's TURN server, which may share its own address with a peer. No network
/// routes this block (RFC 6666).
const RELAY_IP: Ipv6Addr = Ipv6Addr::new(0x100, 0, 0, 0, 0, 0, 0, 0);

pub fn to_relayed_address(port: u16) -> SocketAddr {
    (RELAY_IP, port).into()
}

pub fn is_relayed(address: SocketAddr) -> bool {
    address.ip() == RELAY_IP
}
