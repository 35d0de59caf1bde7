//! Durable files: atomic replacement, and syncing.
//!
//! Every file operation goes through `file_system`, which this crate's unit tests replace with a
//! simulated disk that loses power.

mod background_sync;
#[cfg_attr(test, path = "simulated_file_system.rs")]
mod file_system;
#[cfg(test)]
mod power_loss_tests;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use background_sync::BackgroundSync;
use file_system::File;

use crate::Error;

/// What a path refers to, after following links.
enum Entry {
    Absent,
    /// A regular file, at this resolved path.
    File(PathBuf),
    Directory,
    /// A device or a pipe.
    Device,
}

/// Who may read a new file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Permissions {
    /// Those of the file that it replaces, or else the default.
    Inherited,
    OwnerOnly,
}

fn add_path<T>(path: &Path, result: io::Result<T>) -> Result<T, Error> {
    result.map_err(|error| Error::Io(error).in_file(path))
}

fn get_parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn open(path: &Path) -> Result<File, Error> {
    add_path(path, file_system::open(path))
}

/// Creates a directory and its missing ancestors, each durably.
fn create_directories(path: &Path) -> Result<(), Error> {
    let result = match file_system::find_entry(path) {
        Entry::Directory => return Ok(()),
        Entry::Absent if get_parent(path) != path => {
            create_directories(get_parent(path))?;
            file_system::create_directory(path)
                .and_then(|()| file_system::sync_directory(get_parent(path)))
        }
        _ => Err(io::ErrorKind::NotADirectory.into()),
    };
    result.map_err(|error| Error::File { path: path.to_owned(), error })
}

/// A file that is open for writing. A clone shares it.
#[derive(Clone)]
pub(crate) struct OpenFile {
    handle: Arc<File>,
    /// The path as the user gave it.
    path: PathBuf,
    /// The directory of its entry. A device has none, and is never synced.
    directory: Option<PathBuf>,
}

impl OpenFile {
    /// Creates the file under its final name, and the directories above it.
    pub fn create_new(path: &Path) -> Result<Self, Error> {
        ensure_absent(path)?;
        create_directories(get_parent(path))?;
        let handle =
            Arc::new(add_path(path, file_system::create_new(path, Permissions::Inherited))?);
        Ok(Self { handle, path: path.to_owned(), directory: Some(get_parent(path).to_owned()) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn clone_handle(&self) -> Result<File, Error> {
        add_path(&self.path, self.handle.try_clone())
    }

    pub fn sync_contents(&self) -> Result<(), Error> {
        add_path(&self.path, self.directory.iter().try_for_each(|_| self.handle.sync_all()))
    }

    pub fn sync_directory(&self) -> Result<(), Error> {
        add_path(&self.path, self.directory.as_deref().map_or(Ok(()), file_system::sync_directory))
    }
}

/// A temporary file that takes its final name once it is complete. Dropping it earlier removes it.
pub(crate) struct PendingFile {
    file: OpenFile,
    /// The temporary and the final path. A device is written in place.
    rename: Option<(PathBuf, PathBuf)>,
    overwrite: bool,
}

impl PendingFile {
    pub fn create(path: &Path, overwrite: bool, permissions: Permissions) -> Result<Self, Error> {
        if !overwrite {
            ensure_absent(path)?;
        }
        let (target, is_replacement) = match file_system::find_entry(path) {
            Entry::Absent => (path.to_owned(), false),
            Entry::File(resolved) => (resolved, true),
            Entry::Directory | Entry::Device => {
                let handle = Arc::new(add_path(path, file_system::open_device(path))?);
                let file = OpenFile { handle, path: path.to_owned(), directory: None };
                return Ok(Self { file, rename: None, overwrite });
            }
        };
        let directory = get_parent(&target).to_owned();
        create_directories(&directory)?;
        let temporary = directory.join(format!(".{:016x}.tmp", RandomState::new().hash_one(path)));
        let handle = Arc::new(add_path(path, file_system::create_new(&temporary, permissions))?);
        let file = OpenFile { handle, path: path.to_owned(), directory: Some(directory) };
        let pending = Self { file, rename: Some((temporary, target)), overwrite };
        if is_replacement && permissions == Permissions::Inherited {
            add_path(path, file_system::copy_permissions(path, &pending.file.handle))?;
        }
        Ok(pending)
    }

    pub fn file(&self) -> &OpenFile {
        &self.file
    }

    pub fn is_device(&self) -> bool {
        self.file.directory.is_none()
    }

    /// Syncs first, as a rename can otherwise reach the disk before the data does.
    pub fn rename_into_place(&mut self) -> Result<(), Error> {
        self.file.sync_contents()?;
        if let Some((temporary, target)) = &self.rename {
            add_path(&self.file.path, file_system::rename(temporary, target, self.overwrite))?;
        }
        self.rename = None;
        Ok(())
    }

    /// Gives the file its final name. It is on disk when this returns.
    pub fn publish(&mut self) -> Result<(), Error> {
        self.rename_into_place()?;
        self.file.sync_directory()
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        if let Some((temporary, _)) = &self.rename {
            // The error that caused the drop is the one to report.
            let _ = file_system::remove_file(temporary);
        }
    }
}

/// Refuses a path that exists, so that a command can fail before it does any work.
pub fn ensure_absent(path: &Path) -> Result<(), Error> {
    if file_system::exists(path) { Err(Error::Exists(path.to_owned())) } else { Ok(()) }
}

/// Writes a whole file atomically: after an error or a power loss, the path has its old contents or
/// the new ones. The file is on disk when this returns. An existing one needs `overwrite`.
pub fn save<T>(
    path: &Path,
    overwrite: bool,
    write: impl FnOnce(&mut dyn Write) -> Result<T, Error>,
) -> Result<T, Error> {
    write_and_publish(PendingFile::create(path, overwrite, Permissions::Inherited)?, write)
}

/// Like [`save`] with `overwrite`, for a file that holds a secret: on Unix only its owner can read it.
pub fn save_private(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let pending = PendingFile::create(path, true, Permissions::OwnerOnly)?;
    write_and_publish(pending, |file| Ok(file.write_all(bytes)?))
}

fn write_and_publish<T>(
    mut pending: PendingFile,
    write: impl FnOnce(&mut dyn Write) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut writer = BufWriter::new(pending.file.clone_handle()?);
    let result = write(&mut writer).map_err(|error| error.in_file(&pending.file.path))?;
    add_path(&pending.file.path, writer.flush())?;
    pending.publish().map(|()| result)
}
