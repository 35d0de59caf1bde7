//! The operating system's file operations.

use std::fs::{self, OpenOptions};
pub use std::fs::{File, remove_file};
use std::io;
use std::path::Path;

use super::{Entry, Permissions};

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(super) fn find_entry(path: &Path) -> Entry {
    match path.metadata() {
        Err(_) => Entry::Absent,
        Ok(metadata) if metadata.is_dir() => Entry::Directory,
        Ok(metadata) if metadata.is_file() => {
            Entry::File(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
        }
        Ok(_) => Entry::Device,
    }
}

pub fn open(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn open_device(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).open(path)
}

pub fn create_new(path: &Path, permissions: Permissions) -> io::Result<File> {
    let mut options = OpenOptions::new();
    // On Windows the data directory as a whole is private.
    if permissions == Permissions::OwnerOnly {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    options.read(true).write(true).create_new(true).open(path)
}

pub fn copy_permissions(source: &Path, target: &File) -> io::Result<()> {
    target.set_permissions(source.metadata()?.permissions())
}

pub fn rename(source: &Path, target: &Path, overwrite: bool) -> io::Result<()> {
    if overwrite {
        return fs::rename(source, target);
    }
    tempfile::TempPath::try_from_path(source)?
        .persist_noclobber(target)
        .map_err(|error| error.error)
}

/// Succeeds too if another process has just created it.
pub fn create_directory(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Windows cannot open a directory as a file, and some file systems cannot sync one.
pub fn sync_directory(path: &Path) -> io::Result<()> {
    if cfg!(not(unix)) {
        return Ok(());
    }
    match File::open(path).and_then(|directory| directory.sync_all()) {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) =>
        {
            Ok(())
        }
        result => result,
    }
}
