//! Warstep's window: the menu, the lobby, a match, the replay viewer and the lab.
//!
//! It reads views and gives commands. It never changes a game's state, and a match goes on while
//! the window is hidden.
//!
//! ```no_run
//! warstep_client::run(warstep_client::Start::Menu)?;
//! # Ok::<(), warstep_client::Error>(())
//! ```

mod app;
mod art;
mod field;
mod history;
mod keys;
mod lab;
mod play;
mod preferences;
mod probe;
mod screens;
mod shell;
mod sound;
mod stage;
mod theme;
mod viewer;
mod widgets;

pub use app::App;
use eframe::egui::ViewportBuilder;
pub use lab::{LabWindow, Pad, Watched};
use warstep_net::Match;
use warstep_net::lab::{Lab, LabConfig};
use warstep_replays::{DataDirectory, Log};
use warstep_skirmish::Skirmish;

/// What the window opens on.
pub enum Start {
    /// The main menu.
    Menu,
    /// A lobby or a match that is under way.
    Match(Match<Skirmish>),
    /// The viewer, with this replay.
    Replay(Log),
}

/// Why the window cannot open, in words for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no display, or it has no OpenGL 3.3.
    #[error("cannot open a window: {0}")]
    Window(String),
    /// The replay cannot be played, or the user has no data folder.
    #[error(transparent)]
    Replay(#[from] warstep_replays::Error),
}

/// Opens the window, and returns when it is closed. Call it on the main thread.
pub fn run(start: Start) -> Result<(), Error> {
    let app = App::new(DataDirectory::find()?, start)?;
    open("Warstep", Box::new(app.with_sound()))
}

/// Shows each peer of a lab side by side, and returns when the window is closed. Call it on the
/// main thread.
pub fn watch_lab<G: Watched>(lab: Lab<G>, config: &LabConfig) -> Result<(), Error> {
    open("Warstep lab", Box::new(LabWindow::new(lab, config)))
}

/// Whether there is a display to open a window on.
pub fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(any(windows, target_os = "macos")) || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}

/// The name that the player has given in the window's settings.
pub fn preferred_name() -> Option<String> {
    let preferences = preferences::Preferences::load(&DataDirectory::find().ok()?).ok()?;
    Some(preferences.name).filter(|name| !name.is_empty())
}

fn open(title: &str, app: Box<dyn eframe::App>) -> Result<(), Error> {
    if !has_display() {
        return Err(Error::Window("neither DISPLAY nor WAYLAND_DISPLAY is set".into()));
    }
    let viewport = ViewportBuilder::default()
        .with_app_id("warstep")
        .with_icon(art::icon())
        .with_inner_size([1280.0, 720.0])
        .with_min_inner_size([640.0, 360.0]);
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    let create = Box::new(|creation: &eframe::CreationContext<'_>| {
        field::Gpu::install(&creation.egui_ctx, creation.gl.as_ref().ok_or("there is no OpenGL")?)?;
        probe::install(&creation.egui_ctx);
        Ok(app)
    });
    eframe::run_native(title, options, create).map_err(|error| Error::Window(error.to_string()))
}
