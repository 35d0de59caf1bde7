//! Syncs a growing file on a thread of its own, so that a slow disk does not delay a match.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::OpenFile;
use crate::Error;

const SYNC_INTERVAL: Duration = Duration::from_secs(2);

/// Dropping it has the thread sync once more and exit, without waiting for that.
pub(crate) struct BackgroundSync {
    is_dirty: Arc<AtomicBool>,
    /// Never sent on: dropping it stops the thread.
    stop: Sender<()>,
    /// Receives the thread's first error, and disconnects when the thread exits.
    errors: Receiver<Error>,
}

impl BackgroundSync {
    pub fn start(file: OpenFile) -> Result<Self, Error> {
        let is_dirty = Arc::new(AtomicBool::new(true));
        let ((stop, stopped), (error_sender, errors)) = (mpsc::channel(), mpsc::channel());
        let thread_flag = is_dirty.clone();
        std::thread::Builder::new().name("replay sync".into()).spawn(move || {
            if let Err(error) = sync_until_stopped(&file, &thread_flag, &stopped) {
                // If the recorder is gone, nobody is left to tell.
                let _ = error_sender.send(error);
            }
        })?;
        Ok(Self { is_dirty, stop, errors })
    }

    /// Call it after each write. It returns the error of an earlier sync.
    pub fn mark_dirty(&self) -> Result<(), Error> {
        self.is_dirty.store(true, Ordering::Release);
        self.errors.try_recv().map_or(Ok(()), Err)
    }

    /// Waits until every write is on disk.
    pub fn finish(self) -> Result<(), Error> {
        drop(self.stop);
        self.errors.recv().map_or(Ok(()), Err)
    }
}

fn sync_until_stopped(
    file: &OpenFile,
    is_dirty: &AtomicBool,
    stopped: &Receiver<()>,
) -> Result<(), Error> {
    let mut is_entry_synced = false;
    loop {
        let is_last = stopped.recv_timeout(SYNC_INTERVAL) != Err(RecvTimeoutError::Timeout);
        if is_dirty.swap(false, Ordering::AcqRel) {
            file.sync_contents()?;
        }
        if !std::mem::replace(&mut is_entry_synced, true) {
            file.sync_directory()?;
        }
        if is_last {
            return Ok(());
        }
    }
}
