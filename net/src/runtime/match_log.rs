//! Each match's log of protocol events, in the data directory.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tracing::{Dispatch, Level, Subscriber};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// A log that reaches this size becomes `NAME.old.log`, so a match keeps at most twice as much.
const MAX_FILE_BYTES: usize = 512 << 10;
/// The oldest files in the directory are removed beyond this many.
const MAX_FILE_COUNT: usize = 200;
const MAX_BUFFERED_LINES: usize = 4096;

/// A subscriber that writes this crate's events to a new file in `directory`, from a thread of its
/// own, and passes every event on to the current subscriber. Dropping the guard flushes the file.
pub fn create_subscriber(directory: PathBuf, nonce: u32) -> (Dispatch, WorkerGuard) {
    let time = humantime::format_rfc3339_seconds(SystemTime::now())
        .to_string()
        .replace(':', "-")
        .replace('T', "_")
        .replace('Z', "");
    let file = RotatingFile {
        path: directory.join(format!("{time}_{nonce:08x}.log")),
        file: None,
        byte_count: 0,
    };
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_BUFFERED_LINES)
        .thread_name("log")
        .finish(file);
    let filter = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    let to_file =
        tracing_subscriber::fmt::layer().with_ansi(false).with_writer(writer).with_filter(filter);
    let forwarder = ForwardingLayer(tracing::dispatcher::get_default(Dispatch::clone));
    (Dispatch::new(tracing_subscriber::registry().with(to_file).with(forwarder)), guard)
}

struct ForwardingLayer(Dispatch);

impl<S: Subscriber> Layer<S> for ForwardingLayer {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        if self.0.enabled(event.metadata()) {
            self.0.event(event);
        }
    }
}

struct RotatingFile {
    path: PathBuf,
    file: Option<File>,
    byte_count: usize,
}

impl Write for RotatingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.byte_count + bytes.len() > MAX_FILE_BYTES {
            (self.file, self.byte_count) = (None, 0);
            fs::rename(&self.path, self.path.with_extension("old.log"))?;
        }
        let file = match &mut self.file {
            Some(file) => file,
            absent => {
                prepare_directory(self.path.parent().unwrap_or(Path::new(".")))?;
                absent.insert(File::create(&self.path)?)
            }
        };
        file.write(bytes).inspect(|count| self.byte_count += count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn prepare_directory(directory: &Path) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    let paths = fs::read_dir(directory)?.flatten().map(|entry| entry.path());
    let mut paths = Vec::from_iter(
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "log")),
    );
    paths.sort();
    // Another process may have removed one already.
    paths.iter().rev().skip(MAX_FILE_COUNT - 1).for_each(|path| _ = fs::remove_file(path));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_keeps_its_newest_lines_within_the_size_limit() {
        let directory = tempfile::tempdir().unwrap();
        let mut file = RotatingFile {
            path: directory.path().join("logs/match.log"),
            file: None,
            byte_count: 0,
        };
        (0..200_000)
            .for_each(|number| file.write_all(format!("line {number}\n").as_bytes()).unwrap());
        let sizes = Vec::from_iter(
            fs::read_dir(directory.path().join("logs"))
                .unwrap()
                .map(|entry| entry.unwrap().metadata().unwrap().len()),
        );
        assert!(sizes.len() == 2 && sizes.iter().all(|&size| size <= MAX_FILE_BYTES as u64));
        assert!(fs::read_to_string(&file.path).unwrap().ends_with("line 199999\n"));
    }
}
