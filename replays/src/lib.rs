//! Warstep's match log: write, read, seek and verify.
//!
//! A match is a keyframe and the turns after it. A replay, a saved game, a desync report and what a
//! returning peer is sent are all that one log. A [`Recorder`] writes it, [`verify`] simulates it
//! again, a [`Replay`] seeks in it, and a [`Playback`] plays it for a window. Each of them
//! uses the [`rules`] that recorded the log, which may be an earlier release's module.
//!
//! ```
//! use warstep_arena::{Arena, Buttons};
//! use warstep_engine::{Seat, Simulation, Turn};
//! use warstep_replays::{Destination, Header, Log, Recorder, Replay, verify};
//!
//! let (setup, log) = (warstep_arena::setup(7, 2), Log::memory());
//! let mut simulation = Simulation::<Arena>::new(&setup)?;
//! let mut recorder = Recorder::new(Destination::Log(log.clone()), Header::new::<Arena>(1, setup));
//! for _ in 0..100 {
//!     let turn = Turn::of_commands([(Seat(0), Buttons::RIGHT)]);
//!     simulation.run_turn(&turn);
//!     recorder.record(simulation.game(), &turn, simulation.checksum(), simulation.snapshot());
//! }
//! recorder.finish(simulation.game(), simulation.snapshot());
//!
//! assert_eq!(verify::<Arena>(&log)?.checksum, simulation.checksum());
//! assert_eq!(Replay::of(log)?.seek::<Arena>(50)?.turn(), 50);
//! # Ok::<(), warstep_replays::Error>(())
//! ```

mod compact;
mod data_directory;
mod destination;
mod diff;
mod error;
mod format;
mod header;
mod interpolated_view;
mod keyframe_policy;
mod listing;
mod log;
mod merge;
mod pause_index;
mod playback;
mod record;
mod recorder;
mod replay;
mod replay_cursor;
pub mod rules;
mod storage;
mod summary;
mod text;
mod timeline;
mod verify;

pub use compact::compact;
pub use data_directory::{DataDirectory, REJOIN_TOKEN_LIFETIME};
pub use destination::Destination;
pub use diff::{Comparison, Divergence, diff, diff_report};
pub use error::{Corruption, Error};
pub use format::{
    MAX_HEADER_BYTES, MAX_METRIC_NAME_BYTES, MAX_METRICS, MAX_STATE_BYTES, MAX_TURN_BYTES, decode,
    encode,
};
pub use header::{FORMAT_VERSION, Header};
pub use interpolated_view::InterpolatedView;
pub use keyframe_policy::KeyframePolicy;
pub use listing::{EXTENSION, Listing, library};
pub use log::{Log, ProgressCallback, ReplayOptions, StorageBackend};
pub use merge::ExcerptReader;
pub use playback::{INDEX_BUDGET_BYTES, Playback, PlaybackStatus, RECENT_COMMANDS};
pub use record::{CommittedTurn, CrashedTurn, Desync, Footer, Keyframe, Record, Statistics};
pub use recorder::{Recorder, branch, write_saved_game};
pub use replay::Replay;
pub use rules::RulesChoice;
pub use storage::{ensure_absent, save, save_private};
pub use summary::Summary;
pub use text::sanitize_text;
pub use timeline::{Actions, Chat, MAX_TIMELINE_STATISTICS, Timeline};
pub use verify::{VerifyReport, verify, verify_with};
