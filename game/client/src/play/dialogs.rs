//! The menu of a match, and the notices that stand over it: a pause, a wait, a defeat.

use std::time::{SystemTime, UNIX_EPOCH};

use eframe::egui::{Align2, Button, Context, Label, RichText, ScrollArea, Ui, vec2};
use warstep_engine::Input;
use warstep_net::{Action, Phase};
use warstep_replays::EXTENSION;
use warstep_skirmish::Command;

use super::Link;
use super::battle::Battle;
use crate::app::Screen;
use crate::screens::{Menu, SettingsScreen};
use crate::theme;
use crate::widgets::{self, primary, wide};

/// A stall shorter than this is not worth a notice.
const NOTICED_STALL_MS: u32 = 400;

pub enum Dialog {
    Menu,
    Settings(Box<SettingsScreen>),
    Resign,
}

impl Link<'_> {
    fn save(&self) {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        let path = self.shell.home.replays().join(format!("saved_{now}.{EXTENSION}"));
        self.handle.act(Action::Save(path));
    }
}

impl Battle {
    /// With nobody else to hold up, the match waits for the menu.
    pub(super) fn open_menu(&mut self, link: &Link<'_>) {
        self.paused_for_dialog = link.is_solo() && !link.status.paused;
        if self.paused_for_dialog {
            link.handle.input(Input::Pause(true));
        }
        self.dialog = Some(Dialog::Menu);
    }

    fn close_if(&mut self, close: bool, link: &Link<'_>) {
        if close && self.dialog.take().is_some() && self.paused_for_dialog {
            link.handle.input(Input::Pause(false));
        }
    }

    pub(super) fn show_dialog(&mut self, ctx: &Context, link: &mut Link<'_>) -> Option<Screen> {
        let mut leave = false;
        let dismissed = match self.dialog.as_mut()? {
            Dialog::Menu => widgets::dialog(ctx, "Match", 280.0, |ui| leave = self.menu(ui, link)),
            Dialog::Settings(screen) => screen.show(ctx, link.shell),
            Dialog::Resign => widgets::dialog(ctx, "Resign?", 280.0, |ui| {
                ui.label("You give up this match.");
                let resigns = wide(ui, primary("Yes, resign"));
                self.stage.commands.extend(resigns.then_some(Command::Resign));
                // No command runs during a pause, whoever called it.
                self.paused_for_dialog |= resigns && link.status.paused;
                self.close_if(wide(ui, Button::new("No, play on")) || resigns, link);
            }),
        };
        self.close_if(dismissed, link);
        leave.then(Menu::open)
    }

    /// The menu's buttons. It gives whether the player leaves.
    fn menu(&mut self, ui: &mut Ui, link: &Link<'_>) -> bool {
        self.close_if(wide(ui, primary("Back to the match")), link);
        if link.status.seat.is_some() {
            ui.horizontal(|ui| {
                for (name, faster) in [("Slower", false), ("Faster", true)] {
                    if ui.button(name).clicked() {
                        link.change_speed(faster);
                    }
                }
                ui.label(format!("Game speed {}%", link.status.speed_percent));
            });
        }
        if wide(ui, Button::new("Save")) {
            link.save();
            self.close_if(true, link);
        }
        if wide(ui, Button::new("Settings")) {
            let screen = SettingsScreen::new(self.stage.field.content().clone());
            self.dialog = Some(Dialog::Settings(Box::new(screen)));
        }
        if self.stage.can_command && wide(ui, Button::new("Resign")) {
            self.dialog = Some(Dialog::Resign);
        }
        let leave = wide(ui, Button::new("Leave the match"));
        if self.stage.can_command {
            let words = match link.is_solo() {
                true => "You can play on later from its replay.",
                false => "If you leave, a bot takes your seat.",
            };
            ui.label(RichText::new(words).small().weak());
        }
        leave
    }

    /// Says why the match is not running, or why this player has no part in it.
    pub(super) fn show_waiting(&mut self, ctx: &Context, link: &Link<'_>) -> Option<Screen> {
        let (status, field) = (link.status, &self.stage.field);
        self.waits &= status.no_quorum;
        self.paused_for_dialog &= self.dialog.is_some() || status.paused;
        let names = Vec::from_iter(status.waiting_for.iter().map(|&seat| field.name(seat)));
        let whom = if names.is_empty() {
            "the others".to_owned()
        } else {
            widgets::plain(&names.join(", "))
        };
        let waiting = format!("Waiting for {whom}");
        let is_out =
            status.seat.is_some() && !self.stage.can_command && field.view().outcome.is_none();
        let mut leave = false;
        if status.no_quorum {
            notice(ctx, &waiting, 440.0, |ui| leave = self.without_quorum(ui, link));
        } else if status.phase != Phase::Playing {
            notice(ctx, "Rejoining", 260.0, |ui| _ = ui.weak("Catching up with the match…"));
        } else if status.stalled_ms >= NOTICED_STALL_MS {
            notice(ctx, &waiting, 340.0, |ui| {
                _ = ui.weak(format!("{} s", status.stalled_ms / 1000))
            });
        } else if !self.undelivered.is_empty() {
            notice(ctx, "These commands were not delivered", 440.0, |ui| self.list_undelivered(ui));
        } else if status.paused && !self.paused_for_dialog {
            notice(ctx, "Paused", 130.0, |ui| {
                if status.seat.is_some() && ui.button("Resume").clicked() {
                    link.handle.input(Input::Pause(false));
                }
            });
        } else if is_out {
            notice(ctx, "You are out", 200.0, |ui| leave = ui.button("Leave the match").clicked());
        }
        leave.then(Menu::open)
    }

    /// The choices of a player who is cut off. It gives whether the player leaves.
    fn without_quorum(&mut self, ui: &mut Ui, link: &Link<'_>) -> bool {
        ui.weak(format!("{} s", link.status.stalled_ms / 1000));
        if self.waits {
            self.waits = !ui.button("Other choices").clicked();
            return false;
        }
        ui.label("Too few players are in reach. The match goes on by itself if they come back.");
        ui.columns_const(|[wait, save, alone, leave]| {
            self.waits = wide(wait, primary("Wait"));
            if wide(save, Button::new("Save")) {
                link.save();
            }
            if wide(alone, Button::new("Go on alone")) {
                link.handle.act(Action::GoOnAlone);
            }
            wide(leave, Button::new("Leave"))
        })
    }

    fn list_undelivered(&mut self, ui: &mut Ui) {
        ScrollArea::vertical().max_height(110.0).show(ui, |ui| {
            for command in &self.undelivered {
                ui.add(Label::new(RichText::new(widgets::plain(command)).small()).truncate());
            }
        });
        if ui.button("Dismiss").clicked() {
            self.undelivered.clear();
        }
    }
}

/// A panel at the top that leaves the field to the player.
fn notice(ctx: &Context, title: &str, width: f32, show: impl FnOnce(&mut Ui)) {
    widgets::anchored(title, Align2::CENTER_TOP, vec2(0.0, 44.0)).show(ctx, |ui| {
        theme::panel().show(ui, |ui| {
            ui.set_width(width);
            ui.vertical_centered(|ui| {
                widgets::heading(ui, title);
                show(ui);
            });
        });
    });
}
