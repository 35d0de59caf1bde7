//! Decides when the rejoin token is written: one job at a time, with the latest contents.

use std::time::Duration;

use web_time::Instant;

use crate::wire::Secret;

/// Changes whenever the token's contents do.
type TokenVersion = ((u64, u32, u32), Option<Secret>);

#[derive(Default)]
pub struct TokenSync {
    /// False if there is nothing to rejoin, or the token cannot be stored.
    is_enabled: bool,
    written_version: Option<TokenVersion>,
    write_start_time: Option<Instant>,
}

impl TokenSync {
    pub fn new(is_enabled: bool) -> Self {
        Self { is_enabled, ..Self::default() }
    }

    pub fn is_enabled(&self) -> bool {
        self.is_enabled
    }

    pub fn is_idle(&self) -> bool {
        self.write_start_time.is_none()
    }

    /// Returns `Some(true)` to store the token now, and `Some(false)` to delete it.
    pub fn poll_write(
        &mut self,
        now: Instant,
        version: TokenVersion,
        can_rejoin: bool,
    ) -> Option<bool> {
        if !self.is_idle() || (can_rejoin && self.written_version == Some(version)) {
            return None;
        }
        (self.write_start_time, self.written_version, self.is_enabled) =
            (Some(now), Some(version), can_rejoin);
        Some(can_rejoin)
    }

    /// Returns how long the job took.
    pub fn handle_written(&mut self, now: Instant, has_succeeded: bool) -> Duration {
        self.is_enabled &= has_succeeded;
        self.write_start_time.take().map_or(Duration::ZERO, |start_time| now - start_time)
    }
}
