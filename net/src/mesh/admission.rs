//! Decides, from its hello, whether a peer is admitted.

use warstep_engine::{Identity, IdentityMismatch};

use super::remote_peer::PeerRole;
use crate::limits::sanitize_line;
use crate::wire::{self, CloseCode, CloseReason, HelloPayload, PROTOCOL_VERSION, Secret};

pub enum Admission {
    Admitted(PeerRole, Box<HelloPayload>),
    /// Its invite is valid, and it may have a module with the match's rules.
    NeedsOtherRules,
}

/// The secrets that this peer accepts.
#[derive(Default)]
pub struct AcceptedSecrets {
    pub guest: Option<Secret>,
    pub spectator: Option<Secret>,
}

impl AcceptedSecrets {
    /// `known_role` is that of a peer that was admitted or introduced before.
    pub fn check_hello(
        &self,
        identity: &Identity,
        known_role: Option<PeerRole>,
        protocol: u32,
        game: &str,
        payload: &[u8],
    ) -> Result<Admission, CloseReason> {
        let refuse = |text: String| CloseReason { code: CloseCode::Incompatible, text };
        if protocol != PROTOCOL_VERSION {
            return Err(refuse(format!(
                "the match uses protocol version {PROTOCOL_VERSION}, and you have version {protocol}"
            )));
        } else if game != identity.game {
            return Err(refuse(format!(
                "the match is of {:?}, and you have {:?}",
                identity.game,
                sanitize_line(game)
            )));
        }
        let hello: Box<HelloPayload> =
            wire::decode(payload).ok_or_else(|| refuse("the hello is malformed".into()))?;
        let secrets = [(self.guest, PeerRole::Guest), (self.spectator, PeerRole::Spectator)];
        let invited_role = secrets.into_iter().find(|(secret, _)| *secret == Some(hello.secret));
        let role =
            known_role.or(invited_role.map(|(_, role)| role)).ok_or(CloseCode::InvalidInvite)?;
        match known_role {
            _ if identity.is_compatible_with(&hello.identity) => {
                Ok(Admission::Admitted(role, hello))
            }
            None => Ok(Admission::NeedsOtherRules),
            Some(_) => {
                let mismatch =
                    IdentityMismatch { required: identity.clone(), available: hello.identity };
                Err(refuse(format!("the match uses {mismatch}")))
            }
        }
    }
}
