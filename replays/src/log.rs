//! The bytes of a match log, in a file or in memory.

use std::fmt;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::de::DeserializeOwned;
use warstep_engine::{Game, Ruleset, Seat};

use crate::format::Reader;
use crate::storage::{self, OpenFile, PendingFile, Permissions};
use crate::{DataDirectory, Error, Header, Record, RulesChoice};

/// Anything that can hold a log's bytes.
pub trait StorageBackend: Read + Write + Seek + Send + 'static {}

impl<T: Read + Write + Seek + Send + 'static> StorageBackend for T {}

/// Receives the number of ticks simulated so far, and their total.
pub type ProgressCallback = Arc<dyn Fn(u64, u64) + Send + Sync>;

/// How a [`Log`] is played.
#[derive(Clone, Default)]
pub struct ReplayOptions {
    /// The rules that simulate it.
    pub rules: RulesChoice,
    /// The game time at which a [`Playback`](crate::Playback) opens.
    pub start_time: Option<Duration>,
    /// Called during [`Replay::seek`](crate::Replay::seek).
    pub on_progress: Option<ProgressCallback>,
    /// Where [`Log::find_live_seat`] looks. The default is the game's own directory.
    pub data_directory: Option<DataDirectory>,
}

impl fmt::Debug for ReplayOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReplayOptions").field("rules", &self.rules).finish_non_exhaustive()
    }
}

/// The bytes of one match log. A clone shares them, and can read while another writes.
#[derive(Clone)]
pub struct Log {
    backend: Arc<Mutex<dyn StorageBackend>>,
    path: Option<PathBuf>,
    /// The file, if whoever appends to the log is responsible for syncing it.
    file: Option<OpenFile>,
    /// Reading stops at this offset, however the backend grows.
    end: u64,
    options: ReplayOptions,
}

pub(crate) type LogReader = Reader<BufReader<StorageCursor>>;

impl Log {
    /// An empty log in memory.
    pub fn memory() -> Self {
        Self::from_bytes(Vec::new())
    }

    /// A log in memory, from the bytes of a file.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self::from_backend(Cursor::new(bytes))
    }

    /// A log on a backend of the caller's.
    pub fn from_backend(backend: impl StorageBackend) -> Self {
        let (backend, options) = (Arc::new(Mutex::new(backend)), ReplayOptions::default());
        Self { backend, path: None, file: None, end: u64::MAX, options }
    }

    /// Opens a file to read it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Ok(Self { path: Some(path.to_owned()), ..Self::from_backend(storage::open(path)?) })
    }

    pub(crate) fn from_file(file: OpenFile) -> Result<Self, Error> {
        let (backend, path) = (file.clone_handle()?, Some(file.path().to_owned()));
        Ok(Self { path, file: Some(file), ..Self::from_backend(backend) })
    }

    /// Publishing the file syncs it, so the log does not.
    pub(crate) fn from_pending_file(pending: &PendingFile) -> Result<Self, Error> {
        Ok(Self { file: None, ..Self::from_file(pending.file().clone())? })
    }

    /// The same log, played with `options`.
    #[must_use]
    pub fn with_options(self, options: ReplayOptions) -> Self {
        Self { options, ..self }
    }

    /// How the log is played.
    pub fn options(&self) -> &ReplayOptions {
        &self.options
    }

    /// The rules that play the log, or the reason why none can.
    pub fn find_ruleset<G: Game>(&self) -> Result<Ruleset<G>, Error> {
        self.options.rules.select_for_header(&self.header()?)
    }

    /// See [`DataDirectory::find_live_seat`].
    pub fn find_live_seat<G: Game>(&self) -> Option<(Seat, PathBuf)> {
        let directory =
            self.options.data_directory.clone().or_else(|| DataDirectory::find().ok())?;
        directory.for_game::<G>().find_live_seat(&self.header().ok()?)
    }

    /// The file, if the log is one.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub(crate) fn file(&self) -> Option<&OpenFile> {
        self.file.as_ref()
    }

    /// Every byte so far.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.create_cursor()
            .read_to_end(&mut bytes)
            .map_err(|error| self.add_path(error.into()))?;
        Ok(bytes)
    }

    /// The number of bytes so far.
    pub fn count_bytes(&self) -> Result<u64, Error> {
        self.create_cursor().seek(SeekFrom::End(0)).map_err(|error| self.add_path(error.into()))
    }

    /// Reads the header.
    pub fn header(&self) -> Result<Header, Error> {
        Ok(self.open_reader()?.0)
    }

    /// The whole records after the header, one at a time. Nothing follows an error. To read the
    /// commands of any rules version, use [`EncodedCommand`](warstep_engine::EncodedCommand) as `C`.
    pub fn records<C: DeserializeOwned>(
        &self,
    ) -> Result<impl Iterator<Item = Result<Record<C>, Error>> + use<C>, Error> {
        let mut reader = Some(self.open_reader()?.1);
        Ok(std::iter::from_fn(move || {
            reader.as_mut()?.next().inspect_err(|_| reader = None).transpose()
        }))
    }

    /// The log as it is now, without what a recorder may add.
    pub(crate) fn limit_to_current_length(&self) -> Result<Self, Error> {
        Ok(Self { end: self.count_bytes()?, ..self.clone() })
    }

    pub(crate) fn open_reader(&self) -> Result<(Header, LogReader), Error> {
        Reader::open_file(BufReader::new(self.create_cursor()))
            .map_err(|error| self.add_path(error))
    }

    /// Writes the bytes without buffering, so that they outlive the process.
    pub(crate) fn append(&self, bytes: &[u8]) -> Result<(), Error> {
        let mut backend = self.lock_backend();
        let written = backend.seek(SeekFrom::End(0)).and_then(|_| backend.write_all(bytes));
        written.map_err(|error| self.add_path(error.into()))
    }

    /// Has `write` fill an empty log, which then replaces this one atomically. An outer error
    /// leaves the old file. After an inner one the new file has replaced it, but may not be on disk.
    pub(crate) fn rewrite<T>(
        &self,
        write: impl FnOnce(&Self) -> Result<T, Error>,
    ) -> Result<(Self, T, Result<(), Error>), Error> {
        let Some(path) = &self.path else {
            let log = Self::memory();
            return write(&log).map(|result| (log, result, Ok(())));
        };
        let mut pending = PendingFile::create(path, true, Permissions::Inherited)?;
        if pending.is_device() {
            return Err(self.add_path(io::Error::other("it is not a regular file").into()));
        }
        let log = Self::from_file(pending.file().clone())?;
        let result = write(&log)?;
        pending.rename_into_place()?;
        Ok((log, result, pending.file().sync_directory()))
    }

    fn add_path(&self, error: Error) -> Error {
        match &self.path {
            Some(path) => error.in_file(path),
            None => error,
        }
    }

    fn create_cursor(&self) -> StorageCursor {
        StorageCursor { log: self.clone(), offset: 0 }
    }

    fn lock_backend(&self) -> MutexGuard<'_, dyn StorageBackend> {
        self.backend.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Log").field("path", &self.path).finish_non_exhaustive()
    }
}

/// One reader's own position in a shared log.
pub(crate) struct StorageCursor {
    log: Log,
    offset: u64,
}

impl Read for StorageCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut backend = self.log.lock_backend();
        backend.seek(SeekFrom::Start(self.offset))?;
        let count =
            Read::take(&mut *backend, self.log.end.saturating_sub(self.offset)).read(buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for StorageCursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.offset = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::Current(by) => self.offset.saturating_add_signed(by),
            SeekFrom::End(_) => self.log.lock_backend().seek(to)?.min(self.log.end),
        };
        Ok(self.offset)
    }
}
