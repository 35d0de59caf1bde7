//! The first screen.

use eframe::egui::{Align2, Button, Pos2, Sense, Stroke, Ui, ViewportCommand, vec2};
use warstep_net::{Match, limits};

use super::{Library, Solo, setup};
use crate::app::Screen;
use crate::shell::Shell;
use crate::theme;
use crate::widgets::{self, primary, wide};

/// The strokes of each letter of the title, on a grid four wide and six high.
const TITLE: [&[&[(u8, u8)]]; 7] = [
    &[&[(0, 0), (0, 6), (2, 3), (4, 6), (4, 0)]],
    &[&[(0, 6), (0, 1), (1, 0), (3, 0), (4, 1), (4, 6)], &[(0, 4), (4, 4)]],
    &[&[(0, 6), (0, 0), (3, 0), (4, 1), (4, 2), (3, 3), (0, 3)], &[(2, 3), (4, 6)]],
    &[&[(4, 0), (1, 0), (0, 1), (0, 2), (1, 3), (3, 3), (4, 4), (4, 5), (3, 6), (0, 6)]],
    &[&[(0, 0), (4, 0)], &[(2, 0), (2, 6)]],
    &[&[(4, 0), (0, 0), (0, 6), (4, 6)], &[(0, 3), (3, 3)]],
    &[&[(0, 6), (0, 0), (3, 0), (4, 1), (4, 3), (3, 4), (0, 4)]],
];

#[derive(Default)]
pub struct Menu {
    /// It is looked up on the first frame, when the match that was just left has let go of its ticket.
    can_rejoin: Option<bool>,
    /// What has been pasted, while the dialog for joining is open.
    invite: Option<String>,
}

impl Menu {
    pub fn open() -> Screen {
        Screen::Menu(Self::default())
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) -> Option<Screen> {
        let area = widgets::anchored("menu", Align2::LEFT_CENTER, vec2(56.0, 0.0));
        let chosen =
            area.show(ui, |ui| theme::sheet().show(ui, |ui| self.buttons(ui, shell)).inner);
        chosen.inner.or_else(|| self.join(ui, shell))
    }

    fn buttons(&mut self, ui: &mut Ui, shell: &mut Shell) -> Option<Screen> {
        let mut next = None;
        ui.set_width(290.0);
        title(ui);
        let name = widgets::line(&mut shell.preferences.name, "Your name");
        ui.add(name.char_limit(limits::NAME_CHARS).desired_width(f32::INFINITY));
        ui.add_space(8.0);
        let can_rejoin =
            *self.can_rejoin.get_or_insert_with(|| warstep_net::can_rejoin(&shell.home));
        if can_rejoin && wide(ui, primary("Rejoin your match")) {
            next = shell.enter(Match::rejoin(shell.options()));
        }
        let skirmish = "Play against bots";
        if wide(ui, if can_rejoin { Button::new(skirmish) } else { primary(skirmish) }) {
            next = Some(Solo::open(setup::against_a_bot()));
        }
        if wide(ui, Button::new("Host a match")) {
            next = shell.host(setup::for_two(), shell.options());
        }
        if wide(ui, Button::new("Join a match")) {
            self.invite = Some(String::new());
        }
        if wide(ui, Button::new("Replays and saves")) {
            next = Some(Library::open(ui, shell));
        }
        if wide(ui, Button::new("Settings")) {
            next = Some(Screen::Settings(Box::default()));
        }
        if wide(ui, Button::new("Quit")) {
            ui.send_viewport_cmd(ViewportCommand::Close);
        }
        ui.add_space(4.0);
        ui.weak(concat!("Version ", env!("CARGO_PKG_VERSION")));
        next
    }

    fn join(&mut self, ui: &Ui, shell: &mut Shell) -> Option<Screen> {
        let invite = self.invite.as_mut()?;
        let (mut go, mut back) = (false, false);
        let dismissed = widgets::dialog(ui, "Join", 520.0, |ui| {
            ui.label(
                "Paste the invite that the host gave you. A watch invite joins as a spectator.",
            );
            let line = ui.add(widgets::line(invite, "Invite").desired_width(f32::INFINITY));
            go = widgets::entered(&line);
            if !go && shell.problem.is_none() {
                line.request_focus();
            }
            ui.add_space(6.0);
            ui.columns_const(|[left, right]| {
                back = wide(left, Button::new("Back"));
                go |= wide(right, primary("Connect"));
            });
        });
        let next = if go { shell.join(invite) } else { None };
        if back || dismissed {
            self.invite = None;
        }
        next
    }
}

fn title(ui: &mut Ui) {
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), 76.0), Sense::hover());
    let unit = rect.width() / 42.5;
    for (index, letter) in TITLE.iter().enumerate() {
        let colour = if index < 3 { theme::TEXT } else { theme::ACCENT };
        for stroke in *letter {
            let point = |&(x, y): &(u8, u8)| -> Pos2 {
                let (x, y) = (f32::from(x), f32::from(y));
                rect.min + vec2(1.6 + 6.0 * index as f32 + x - 0.18 * y, 1.5 + y * 1.1) * unit
            };
            let points = Vec::from_iter(stroke.iter().map(point));
            for ends in points.windows(2) {
                ui.painter().line_segment([ends[0], ends[1]], Stroke::new(unit * 0.9, colour));
            }
            points
                .into_iter()
                .for_each(|at| _ = ui.painter().circle_filled(at, unit * 0.45, colour));
        }
    }
}
