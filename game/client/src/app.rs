//! The screens, and the way from one to the next.

use eframe::egui::{Button, Color32, Context, Event, Ui, Vec2, ViewportCommand, Visuals};
use warstep_replays::DataDirectory;

use crate::keys::Hotkey;
use crate::play::Session;
use crate::screens::{Backdrop, Library, Menu, SettingsScreen, Solo};
use crate::shell::Shell;
use crate::sound::Speaker;
use crate::viewer::Viewer;
use crate::{Error, Start, theme, widgets};

/// Every screen fits in this many points. A smaller window is drawn at a smaller scale.
const LEAST_SIZE: Vec2 = Vec2::new(1100.0, 620.0);

pub enum Screen {
    Menu(Menu),
    Solo(Box<Solo>),
    Session(Box<Session>),
    Library(Library),
    Viewer(Box<Viewer>),
    Settings(Box<SettingsScreen>),
}

/// All that is in the window. [`run`](crate::run) makes one; a test can drive one with no display.
pub struct App {
    shell: Shell,
    screen: Screen,
    backdrop: Backdrop,
    /// Whether the window was last told to fill the screen, and to hold the pointer.
    told: Option<[bool; 2]>,
}

impl App {
    /// A silent window that keeps its settings and replays in `home`.
    pub fn new(home: DataDirectory, start: Start) -> Result<Self, Error> {
        let shell = Shell::new(home);
        let screen = match start {
            Start::Menu => Menu::open(),
            Start::Match(handle) => Screen::Session(Box::new(Session::new(handle))),
            Start::Replay(log) => Screen::Viewer(Box::new(Viewer::new(log)?)),
        };
        Ok(Self { shell, screen, backdrop: Backdrop::default(), told: None })
    }

    pub(crate) fn with_sound(mut self) -> Self {
        self.shell.speaker = Speaker::open();
        self
    }

    /// Takes the input of one frame, and draws it.
    pub fn show(&mut self, ui: &mut Ui) {
        self.apply_preferences(ui);
        let shell = &mut self.shell;
        let (next, has_field) = match &mut self.screen {
            Screen::Menu(menu) => (menu.show(ui, shell), false),
            Screen::Solo(solo) => (solo.show(ui, shell), false),
            Screen::Session(session) => (session.show(ui, shell), session.has_field()),
            Screen::Library(library) => (library.show(ui, shell), false),
            Screen::Viewer(viewer) => (viewer.show(ui, shell), true),
            Screen::Settings(settings) => (settings.show(ui, shell).then(Menu::open), false),
        };
        if !has_field {
            self.backdrop.show(ui, matches!(self.screen, Screen::Menu(_)));
        }
        if let Some(next) = next {
            self.screen = next;
            ui.request_repaint();
        }
        self.show_problem(ui);
        if !ui.text_edit_focused() && !ui.egui_is_using_pointer() {
            self.shell.keep_preferences();
        }
    }

    fn show_problem(&mut self, ctx: &Context) {
        let Some(problem) = &self.shell.problem else { return };
        let mut read = false;
        let dismissed = widgets::dialog(ctx, "That did not work", 460.0, |ui| {
            ui.label(widgets::plain(problem));
            ui.add_space(8.0);
            read = widgets::wide(ui, Button::new("Close"));
        });
        if read || dismissed {
            self.shell.problem = None;
        }
    }

    fn apply_preferences(&mut self, ctx: &Context) {
        let preferences = &mut self.shell.preferences;
        if self.told.is_none() {
            theme::apply(ctx);
        }
        self.shell.speaker.volume = f32::from(preferences.volume) / 100.0;
        let toggle = preferences.keys.of(Hotkey::FullScreen);
        let toggles = |event: &Event| matches!(*event, Event::Key { key, pressed: true, repeat: false, .. } if key == toggle);
        preferences.full_screen ^=
            !ctx.text_edit_focused() && ctx.input(|input| input.events.iter().any(toggles));

        // A scale that changed under a dragged slider would move the slider.
        let fits = (ctx.content_rect().size() * ctx.zoom_factor() / LEAST_SIZE).min_elem();
        let zoom = fits.min(f32::from(preferences.scale) / 100.0).max(0.25);
        if (zoom - ctx.zoom_factor()).abs() > 0.01 && !ctx.egui_is_using_pointer() {
            ctx.set_zoom_factor(zoom);
        }

        // Edge scrolling needs the pointer to stop at the edge, even beside a second monitor.
        let playing = matches!(&self.screen, Screen::Session(session) if session.has_field());
        let full = preferences.full_screen;
        let wanted = [full, full && playing && ctx.input(|input| input.focused)];
        if self.told.replace(wanted).unwrap_or_default() != wanted {
            use eframe::egui::CursorGrab::{Confined, None};
            ctx.send_viewport_cmd(ViewportCommand::Fullscreen(full));
            ctx.send_viewport_cmd(ViewportCommand::CursorGrab(if wanted[1] {
                Confined
            } else {
                None
            }));
        }
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.show(ui);
    }

    fn clear_color(&self, _: &Visuals) -> [f32; 4] {
        Color32::to_normalized_gamma_f32(theme::NIGHT)
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.shell.keep_preferences();
    }
}
