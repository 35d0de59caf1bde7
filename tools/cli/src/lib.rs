//! The match, replay, rules, lab, soak and check commands for any Warstep game.
//!
//! [`main`] is a whole command line. A program with options or commands of its own puts the
//! modules' argument types into its own `clap` parser.

pub mod check;
mod entry_point;
mod error;
mod game_handle;
pub mod lab;
mod logging;
pub mod matches;
mod output;
pub mod replay;
pub mod rules;
pub mod soak;
mod text;

pub use entry_point::{CompletionsArgs, finish, main, parse_arguments};
pub use error::Error;
pub use game_handle::Stage;
pub use logging::start_logging;
pub use output::Output;
pub use text::escape_csv_text;
