//! Where a new log goes, and how its file is created.

use std::path::{Path, PathBuf};

use crate::storage::{OpenFile, PendingFile, Permissions};
use crate::{EXTENSION, Error, Header, Log};

/// Where a new log goes.
#[derive(Clone, Debug)]
pub enum Destination {
    /// A new file with a generated name in this directory, such as
    /// [`DataDirectory::replays`](crate::DataDirectory::replays).
    Directory(PathBuf),
    /// A file that the user named.
    File {
        /// The file.
        path: PathBuf,
        /// Whether to replace it if it exists.
        overwrite: bool,
    },
    /// An empty log, such as [`Log::memory`].
    Log(Log),
}

impl Destination {
    /// An empty log to append to. If it replaces a file, it does so when it is published.
    pub(crate) fn create_log(self, header: &Header) -> Result<(Log, Option<PendingFile>), Error> {
        let create_new = |path: &Path| Ok((Log::from_file(OpenFile::create_new(path)?)?, None));
        match self {
            Self::Log(log) => Ok((log, None)),
            Self::Directory(directory) => try_names(&directory, header, create_new),
            Self::File { path, overwrite } => match create_new(&path) {
                Err(Error::Exists(_)) if overwrite => {
                    let pending = PendingFile::create(&path, true, Permissions::Inherited)?;
                    Ok((Log::from_file(pending.file().clone())?, Some(pending)))
                }
                result => result,
            },
        }
    }

    /// Has `write` fill a log. A file appears only when it is complete, and is then on disk.
    pub(crate) fn write_atomically(
        self,
        header: &Header,
        write: impl Fn(&Log) -> Result<(), Error>,
    ) -> Result<Log, Error> {
        let write_file = |path: &Path, overwrite: bool| {
            let mut pending = PendingFile::create(path, overwrite, Permissions::Inherited)?;
            let log = Log::from_pending_file(&pending)?;
            write(&log)?;
            pending.publish().map(|()| log)
        };
        match self {
            Self::Log(log) => write(&log).map(|()| log),
            Self::Directory(directory) => {
                try_names(&directory, header, |path| write_file(path, false))
            }
            Self::File { path, overwrite } => write_file(&path, overwrite),
        }
    }
}

/// Calls `create` with names made of the match's time and id, until one does not exist. No user's
/// text is in the name, and peers that share the directory never get the same one.
fn try_names<T>(
    directory: &Path,
    header: &Header,
    create: impl Fn(&Path) -> Result<T, Error>,
) -> Result<T, Error> {
    let time = header.started_utc().replace(':', "-").replace('T', "_").replace('Z', "");
    let stem = format!("{time}_{:08x}", header.match_id as u32);
    let (mut name, mut copy_number) = (format!("{stem}.{EXTENSION}"), 1_u32);
    loop {
        match create(&directory.join(name)) {
            Err(Error::Exists(_)) => copy_number += 1,
            result => return result,
        }
        name = format!("{stem}_{copy_number}.{EXTENSION}");
    }
}
