//! Keeps a seat's rejoin token on disk, so that the seat can be taken back after a crash.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use warstep_replays::{DataDirectory, REJOIN_TOKEN_LIFETIME};

use crate::error::Error;
use crate::rejoin_token::RejoinToken;

/// One running peer's token. It is locked, so that peers can share a data directory and a rejoin
/// never takes the seat of one that is alive.
pub struct RejoinTokenStore {
    directory: DataDirectory,
    held: Option<(PathBuf, File)>,
}

/// Whether [`Match::rejoin`](crate::Match::rejoin) has a token to try.
pub fn can_rejoin(directory: &DataDirectory) -> bool {
    list_tokens(directory)
        .unwrap_or_default()
        .iter()
        .any(|path| !matches!(lock_token(path), Err(Error::RejoinTokenLocked(_))))
}

fn add_path(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::RejoinToken { path: path.to_owned(), error }
}

/// The newest first. Expired ones are removed.
fn list_tokens(directory: &DataDirectory) -> Result<Vec<PathBuf>, Error> {
    let (directory, get_age) = (directory.rejoin_tokens(), |path: &Path| {
        path.metadata().ok()?.modified().ok()?.elapsed().ok()
    });
    let entries = match fs::read_dir(&directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(add_path(&directory))?,
    };
    let paths = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "ticket"));
    let (expired, mut paths): (Vec<_>, Vec<_>) =
        paths.partition(|path| get_age(path) > Some(REJOIN_TOKEN_LIFETIME));
    expired.iter().for_each(|path| _ = delete_token(path));
    paths.sort_by_cached_key(|path| get_age(path));
    Ok(paths)
}

fn lock_token(path: &Path) -> Result<File, Error> {
    let file = File::create(path.with_extension("lock")).map_err(add_path(path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::RejoinTokenLocked(path.to_owned())),
        Err(TryLockError::Error(error)) => Err(add_path(path)(error)),
    }
}

/// Fails if a running process holds the token.
pub fn delete_token(path: &Path) -> Result<(), Error> {
    drop(lock_token(path)?);
    remove_files(path)
}

fn remove_files(path: &Path) -> Result<(), Error> {
    fs::remove_file(path).and(fs::remove_file(path.with_extension("lock"))).map_err(add_path(path))
}

impl RejoinTokenStore {
    pub fn new(directory: DataDirectory) -> Self {
        Self { directory, held: None }
    }

    /// The newest token of `game` whose peer is not running, or else why the newest cannot be used.
    pub fn open_newest(directory: DataDirectory, game: &str) -> Result<(Self, RejoinToken), Error> {
        let mut first_error = None;
        for path in list_tokens(&directory)? {
            let open = || {
                let lock = lock_token(&path);
                let token = RejoinToken::from_bytes(&fs::read(&path).map_err(add_path(&path))?);
                let token = token.ok_or_else(|| {
                    add_path(&path)(io::Error::other("it is corrupt, or of another release"))
                })?;
                if token.get_identity().game != game {
                    return Ok(None);
                }
                let lock = lock?;
                // A peer that could not update its token would vote against its own promises later.
                tempfile::tempfile_in(directory.rejoin_tokens()).map_err(add_path(&path))?;
                Ok(Some((lock, token)))
            };
            match open() {
                Ok(Some((lock, token))) => {
                    return Ok((Self { directory, held: Some((path, lock)) }, token));
                }
                result => first_error = first_error.or(result.err()),
            }
        }
        Err(first_error.unwrap_or(Error::NoRejoinToken))
    }

    /// Stores the token durably, or with `None` or after an error deletes it.
    pub fn write_token(&mut self, token: Option<&RejoinToken>) -> Result<(), Error> {
        let result = token.map_or(Ok(()), |token| self.store_token(token));
        if let Some((path, lock)) = self.held.take_if(|_| token.is_none() || result.is_err()) {
            drop(lock);
            // One that stays behind is of a finished match, or on a disk that takes no writes.
            let _ = remove_files(&path);
        }
        result
    }

    fn store_token(&mut self, token: &RejoinToken) -> Result<(), Error> {
        let (origin_id, seat) = token.get_seat();
        let path = self.directory.get_rejoin_token_path(origin_id, seat);
        if self.held.is_none() {
            fs::create_dir_all(self.directory.rejoin_tokens()).map_err(add_path(&path))?;
            self.held = Some((path.clone(), lock_token(&path)?));
        }
        Ok(warstep_replays::save_private(&path, &token.to_bytes())?)
    }
}
