//! What a peer reports about its own operation, for measurements and coverage.

use std::time::Duration;

use bytes::Bytes;

/// One observation of a peer.
#[derive(Clone, Debug)]
pub enum MetricEvent {
    /// The commands given so far are in the input of this turn.
    InputClosed {
        turn: u32,
    },
    /// This tick has started for the first time, after being overdue for `stall_time`.
    Tick {
        tick: u64,
        stall_time: Duration,
    },
    Rollback {
        tick_count: u64,
    },
    Transition(Transition),
    MessageReceived(Bytes),
}

macro_rules! define_transitions {
    ($($variant:ident = $name:literal,)*) => {
        /// A state that the protocol enters, or a transition that it takes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Transition {
            $($variant,)*
        }

        impl Transition {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn get_name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

define_transitions! {
    LobbyToPlaying = "lobby -> playing",
    LobbyToJoining = "lobby -> joining",
    TokenToJoining = "token -> joining",
    JoiningToFollowing = "joining -> following",
    JoiningToEnded = "joining -> ended",
    FollowingToPlaying = "following -> playing",
    FollowingToEnded = "following -> ended",
    PlayingToFollowing = "playing -> following",
    PlayingToEnded = "playing -> ended",
    EndedToLobby = "ended -> lobby",
    MatchResumed = "match resumed",
    BallotStarted = "ballot started",
    BallotPreempted = "ballot preempted",
    BallotTimedOut = "ballot timed out",
    BallotDeferred = "ballot deferred",
    BallotReusedValue = "ballot reused an accepted value",
    BallotDecided = "ballot decided",
    RemovedForTimeout = "removed: timeout",
    RemovedForRestart = "removed: restarted",
    RemovedForStalling = "removed: stalling",
    RemovedForFork = "removed: forked",
    RemovedForQuit = "removed: quit",
    RemovedForKick = "removed: kicked",
    Admitted = "admitted",
    QuorumLost = "quorum lost",
    QuorumRegained = "quorum regained",
    ForkedAsMember = "forked as a member",
    ForkedAsFollower = "forked as a follower",
    LeftForOtherHistory = "left for another history",
    HistoryChanged = "replay entered another history",
    SuspendDetected = "suspend detected",
    SourceLost = "source lost",
    DesyncResolved = "desync resolved",
    DesyncRepaired = "desync repaired",
    BackfillMerged = "backfill merged",
    SpectatorAdopted = "spectator adopted",
}
