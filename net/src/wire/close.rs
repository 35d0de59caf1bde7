//! Why a connection was closed: a QUIC application error code, and text that is only displayed.

use std::fmt;

use super::membership::RemovalReason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloseCode {
    /// With no text, the other end may reconnect. Protocol version 1 has only this code.
    Unspecified,
    Departed,
    Incompatible,
    InvalidInvite,
    LobbyFull,
    MatchStarted,
    TooManySpectators,
    KickedFromLobby,
    InviteRevoked,
    StartFailed,
    SeatTaken,
    Removed(RemovalReason),
}

impl CloseCode {
    /// The codes from 0 on. Removal reasons follow from [`Self::FIRST_REMOVAL`].
    const SIMPLE: [Self; 11] = [
        Self::Unspecified,
        Self::Departed,
        Self::Incompatible,
        Self::InvalidInvite,
        Self::LobbyFull,
        Self::MatchStarted,
        Self::TooManySpectators,
        Self::KickedFromLobby,
        Self::InviteRevoked,
        Self::StartFailed,
        Self::SeatTaken,
    ];
    const FIRST_REMOVAL: u32 = 32;

    pub fn to_number(self) -> u32 {
        match self {
            Self::Removed(reason) => Self::FIRST_REMOVAL + reason as u32,
            _ => Self::SIMPLE.iter().take_while(|&&code| code != self).count() as u32,
        }
    }

    /// An unknown number is [`Self::Unspecified`].
    pub fn from_number(number: u64) -> Self {
        let mut codes =
            Self::SIMPLE.into_iter().chain(RemovalReason::ALL.iter().copied().map(Self::Removed));
        codes.find(|code| u64::from(code.to_number()) == number).unwrap_or(Self::Unspecified)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CloseReason {
    pub code: CloseCode,
    pub text: String,
}

impl CloseReason {
    /// Closes a connection without ending the other peer's participation.
    pub const NONE: Self = Self { code: CloseCode::Unspecified, text: String::new() };
}

impl From<CloseCode> for CloseReason {
    fn from(code: CloseCode) -> Self {
        let text = match code {
            CloseCode::Unspecified => "",
            CloseCode::Departed => "the host has left",
            CloseCode::Incompatible => "the peers are incompatible",
            CloseCode::InvalidInvite => "the invite is not one of this match",
            CloseCode::LobbyFull => "every seat is taken",
            CloseCode::MatchStarted => "the match has begun: ask a player for the watch invite",
            CloseCode::TooManySpectators => "this peer has reached its limit of spectators",
            CloseCode::KickedFromLobby => "the host has kicked you",
            CloseCode::InviteRevoked => "the watch invite was revoked",
            CloseCode::StartFailed => "the match cannot start",
            CloseCode::SeatTaken => "another process has rejoined this seat",
            CloseCode::Removed(reason) => &format!("this peer was removed: {reason}"),
        };
        Self { code, text: text.into() }
    }
}

impl fmt::Display for CloseReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_survives_its_number() {
        for code in CloseCode::SIMPLE
            .into_iter()
            .chain(RemovalReason::ALL.iter().copied().map(CloseCode::Removed))
        {
            assert_eq!(CloseCode::from_number(code.to_number().into()), code);
        }
        assert_eq!(CloseCode::from_number(9999), CloseCode::Unspecified);
    }
}
