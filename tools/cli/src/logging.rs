//! The log on standard error.

use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::WorkerGuard;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::Output;
use crate::output::print_diagnostic;

/// Logs as `-v` or `RUST_LOG` asks, from a thread of its own, so that a full pipe delays no match.
/// Dropping the result flushes the log.
#[must_use]
pub fn start_logging(output: Output) -> Option<WorkerGuard> {
    let level = [LevelFilter::OFF, LevelFilter::INFO, LevelFilter::DEBUG]
        [usize::from(output.verbosity.min(2))];
    let from_environment =
        std::env::var("RUST_LOG").ok().filter(|text| !text.is_empty()).and_then(|text| {
            text.parse()
                .inspect_err(|error| {
                    print_diagnostic("warning", &format!("RUST_LOG={text:?} is ignored: {error}"))
                })
                .ok()
        });
    let filter = from_environment
        .or((output.verbosity > 0).then(|| Targets::new().with_target("warstep", level)))?;
    let (writer, guard) = tracing_appender::non_blocking(std::io::stderr());
    let subscriber = tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(writer))
        .with(filter);
    // A game that has set its own subscriber keeps it.
    tracing::subscriber::set_global_default(subscriber).ok().map(|()| guard)
}
