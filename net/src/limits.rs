//! The bounds on what a peer takes from others. Each lies well above real use.

/// The longest message from a seat, such as a compressed keyframe.
pub const MESSAGE_BYTES: usize = 128 << 20;
/// The longest message from a spectator, a guest in the lobby or a stranger.
pub const VISITOR_MESSAGE_BYTES: usize = 8 << 10;
/// The encoded inputs of one seat in one turn. More go in the next turn; one input must fit.
pub const TURN_INPUT_BYTES: usize = 1 << 20;
/// The inputs of one seat in one turn. More go in the next turn.
pub const TURN_INPUT_COUNT: usize = 4096;
/// The inputs of one seat that are sent but not committed, and also those that wait to be sent.
pub const PENDING_BYTES: usize = 4 << 20;
/// Messages a second from one connection, over and above those that turns call for.
pub const MESSAGES_PER_S: u32 = 2000;
/// The map, the content and the rest of the settings, before compression.
pub const SETTINGS_BYTES: usize = warstep_replays::MAX_HEADER_BYTES;
/// The longest delay, in turns.
pub const DELAY_TURNS: u8 = 120;
/// The widest rollback window, in ticks.
pub const ROLLBACK_TICKS: u8 = 60;
/// The characters of a name.
pub const NAME_CHARS: usize = 32;
/// The characters of a chat message.
pub const CHAT_CHARS: usize = 500;
/// The spectators and waiting guests of one peer.
pub const VISITORS: usize = 64;
/// The addresses of one peer.
pub const ADDRESSES: usize = 12;
/// The longest chain of forks of forks.
pub const FORK_DEPTH: usize = 32;
/// The longest delay of spectators, in seconds.
pub const SPECTATOR_DELAY_S: u32 = 3600;

/// How far past the local seat's inputs another seat's can be.
pub(crate) const FUTURE_TURNS: u32 = 2048;

/// Text from a user or a peer as one safe line of at most [`CHAT_CHARS`].
pub(crate) fn sanitize_line(text: &str) -> String {
    warstep_replays::sanitize_text(text, CHAT_CHARS)
}

/// A name as the other peers see it.
pub(crate) fn sanitize_name(name: &str) -> String {
    sanitize_line(name).trim().chars().take(NAME_CHARS).collect()
}
