//! Standard output: short lines for people, or one JSON object a line for programs.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;
use warstep_replays::ProgressCallback;

use crate::Error;
use crate::text::sanitize_lines;

/// The first failed write. Standard output belongs to the process, and so does its state.
static WRITE_ERROR: OnceLock<io::Error> = OnceLock::new();

/// Where a command reports. It holds the global `--json` and `-v` flags.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Output {
    /// Print one JSON object a line; the last is the `result` event
    #[arg(long, global = true)]
    pub json: bool,
    /// Log to standard error; twice for more. RUST_LOG, such as `warstep_net=debug`, overrides it
    #[arg(short, long = "verbose", global = true, action = clap::ArgAction::Count)]
    pub verbosity: u8,
}

impl Output {
    /// Reports an event: the `fields` object with `--json`, and otherwise `text`.
    pub fn print_event(self, event: &str, fields: Value, text: impl Display) {
        self.print_json(event, fields);
        self.print_text(text);
    }

    /// Reports an event to programs only. `fields` is a JSON object.
    pub fn print_json(self, event: &str, mut fields: Value) {
        if self.json {
            fields["event"] = event.into();
            print_line(fields);
        }
    }

    /// Prints text for people only.
    pub fn print_text(self, text: impl Display) {
        if !self.json {
            print_line(sanitize_lines(&text.to_string()));
        }
    }

    /// A progress bar on standard error, which shows only on a terminal.
    pub fn create_progress_bar(self, label: &str, steps: u64) -> ProgressBar {
        if self.json {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {eta}");
        ProgressBar::new(steps)
            .with_style(style.expect("the template is valid"))
            .with_message(label.to_owned())
            .with_finish(indicatif::ProgressFinish::AndClear)
    }

    /// A progress bar, and the callback through which a seek advances it.
    pub(crate) fn create_seek_progress(self) -> (ProgressBar, Option<ProgressCallback>) {
        let bar = self.create_progress_bar("simulating ticks", 0);
        // The callback may outlive the command, and must not keep the bar on the screen.
        let weak_bar = bar.downgrade();
        let update = move |done, total| {
            weak_bar.upgrade().iter().for_each(|bar| {
                bar.set_length(total);
                bar.set_position(done);
            });
        };
        (bar, Some(Arc::new(update)))
    }

    /// Fails if any output so far was lost.
    pub(crate) fn check_written(self) -> Result<(), Error> {
        WRITE_ERROR.get().map_or(Ok(()), |error| Err(Error::Output(io::Error::other(error))))
    }
}

/// Records a failed write for [`Output::check_written`], so that it does not end a running match.
pub(crate) fn record_write_result(result: io::Result<()>) {
    // A reader that closes the pipe, as `head` does, has all that it asked for.
    if let Some(error) = result.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        WRITE_ERROR.get_or_init(|| error);
    }
}

fn print_line(line: impl Display) {
    record_write_result(writeln!(io::stdout(), "{line}"));
}

/// Reports a failure that the `result` event also holds.
pub(crate) fn print_error(text: &str) {
    print_diagnostic("error", text);
}

pub(crate) fn print_diagnostic(level: &str, text: &str) {
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(io::stderr(), "{level}: {}", sanitize_lines(text));
}
