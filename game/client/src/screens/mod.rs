//! The screens that have no match on them.

mod backdrop;
mod library;
mod lobby;
mod menu;
mod settings;
mod setup;
mod solo;

pub use backdrop::Backdrop;
pub use library::Library;
pub use lobby::LobbyScreen;
pub use menu::Menu;
pub use settings::SettingsScreen;
pub use solo::Solo;
