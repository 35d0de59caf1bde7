//! This peer's replay and reports. The recorder decides what to write, and storage jobs write it.

mod backfill;
mod recorder;
mod storage;

pub use backfill::{Backfill, BackfillOutput};
pub use recorder::MatchRecorder;
pub use storage::{MatchStorage, StorageResult, StorageTask};
