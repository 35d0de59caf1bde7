//! The lobby: who plays, on what map, and how others get in.

mod invite;
mod map;
mod seats;

use std::sync::Arc;

use eframe::egui::{Align, Button, Layout, ScrollArea, Ui, vec2};
use warstep_engine::{Seat, Setup, SetupError};
use warstep_net::{Action, Lobby, MatchConfig, Status, limits};
use warstep_skirmish::Rules;

use crate::field::Preview;
use crate::keys::{Hotkey, Keys};
use crate::play::Feed;
use crate::shell::Shell;
use crate::widgets::{self, primary};

const LEFT: f32 = 690.0;
const RIGHT: f32 = 290.0;
const HEIGHT: f32 = 470.0;

#[derive(Default)]
pub struct LobbyScreen {
    /// The map, and the settings that it is of.
    preview: Option<(Arc<MatchConfig>, Preview)>,
    file: String,
    chat: String,
}

/// One frame of the lobby, and what the player asks for in it.
struct Form<'a> {
    shell: &'a mut Shell,
    status: &'a Status,
    lobby: &'a Lobby,
    is_solo: bool,
    actions: Vec<Action>,
}

impl LobbyScreen {
    /// Draws the lobby, and gives what the player asked for. A solo match has no `feed`.
    pub fn show(
        &mut self,
        ui: &Ui,
        shell: &mut Shell,
        status: &Status,
        lobby: &Lobby,
        feed: Option<&Feed>,
    ) -> Vec<Action> {
        let mut form = Form { shell, status, lobby, is_solo: feed.is_none(), actions: Vec::new() };
        if let Err(error) = self.refresh_preview(ui, &lobby.settings) {
            form.shell.problem = Some(error.to_string());
            return vec![Action::Quit];
        }
        let Some((_, preview)) = &self.preview else { return Vec::new() };
        widgets::sheet(ui, "lobby", LEFT + RIGHT + 28.0, |ui| {
            widgets::heading(ui, if form.is_solo { "Skirmish" } else { "Lobby" });
            ui.horizontal_top(|ui| {
                column(ui, LEFT, |ui| {
                    form.seats(ui, &preview.map);
                    if let Some(feed) = feed {
                        form.invite(ui);
                        form.chat(ui, feed, &mut self.chat);
                    } else {
                        primer(ui, &form.shell.preferences.keys);
                    }
                });
                ui.add_space(12.0);
                column(ui, RIGHT, |ui| form.map(ui, preview, &mut self.file));
            });
            ui.separator();
            ui.horizontal(|ui| form.footer(ui));
        });
        form.actions
    }

    fn refresh_preview(&mut self, ui: &Ui, settings: &Arc<MatchConfig>) -> Result<(), SetupError> {
        let is_fresh = |(of, _): &(Arc<MatchConfig>, Preview)| {
            Arc::ptr_eq(of, settings) || of.setup.files == settings.setup.files
        };
        let preview = match self.preview.take().filter(is_fresh) {
            Some((_, preview)) => preview,
            None => Preview::new(ui, Rules::from_setup(&settings.setup)?.map),
        };
        self.preview = Some((settings.clone(), preview));
        Ok(())
    }
}

/// All that a newcomer needs to know, at the foot of the column.
fn primer(ui: &mut Ui, keys: &Keys) {
    let attack = keys.of(Hotkey::Attack).name();
    let lines = [
        "Destroy every enemy base, and keep one of your own.".to_owned(),
        "Your base trains workers. Workers mine ore, and build depots for supply and barracks for an army.".to_owned(),
        "Every unit beats one kind and loses to another. The ore runs out, so build more bases.".to_owned(),
        format!("Drag a box to select, and right-click to give an order. {attack} and a click fights all the way there."),
    ];
    ui.add_space(ui.available_height() - 130.0);
    widgets::caption(ui, "How to play");
    lines.into_iter().for_each(|line| _ = ui.weak(line));
}

fn column(ui: &mut Ui, width: f32, show: impl FnOnce(&mut Ui)) {
    ui.allocate_ui_with_layout(vec2(width, HEIGHT), Layout::top_down(Align::Min), |ui| {
        ui.set_min_size(vec2(width, HEIGHT));
        show(ui);
    });
}

impl<'a> Form<'a> {
    fn setup(&self) -> &'a Setup {
        &self.lobby.settings.setup
    }

    /// Whether this player may change the map and the seats. A saved game and a scenario fix them.
    fn can_arrange(&self) -> bool {
        self.lobby.is_host && !self.lobby.resumed && !self.setup().options.contains_key("scenario")
    }

    fn configure(&mut self, change: impl FnOnce(&mut Setup) -> Result<(), SetupError>) {
        let mut settings = MatchConfig::clone(&self.lobby.settings);
        if self.shell.attempt(change(&mut settings.setup)).is_some() {
            self.actions.push(Action::Configure(settings));
        }
    }

    fn chat(&mut self, ui: &mut Ui, feed: &Feed, draft: &mut String) {
        widgets::caption(ui, "Chat");
        let log = ScrollArea::vertical()
            .max_height(ui.available_height() - 34.0)
            .min_scrolled_height(20.0);
        log.auto_shrink(false).stick_to_bottom(true).show(ui, |ui| feed.show_all(ui));
        let line = widgets::line(draft, "Say something").char_limit(limits::CHAT_CHARS);
        let line = ui.add(line.desired_width(f32::INFINITY));
        if widgets::entered(&line) {
            self.actions.extend(widgets::filled(&std::mem::take(draft)).map(Action::Say));
            line.request_focus();
        }
    }

    fn footer(&mut self, ui: &mut Ui) {
        let size = vec2(150.0, 34.0);
        if ui.add(Button::new(if self.is_solo { "Back" } else { "Leave" }).min_size(size)).clicked()
        {
            self.actions.push(Action::Quit);
        }
        let own = self.status.seat.and_then(|seat: Seat| self.lobby.seats.get(seat.index()));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if self.lobby.is_host {
                if ui.add_enabled(self.lobby.can_start, primary("Start").min_size(size)).clicked() {
                    self.actions.push(Action::Start);
                }
                let mut seats = self.lobby.seats.iter().zip(&self.setup().players);
                if !self.lobby.can_start {
                    ui.weak("Waiting for everyone to be ready");
                } else if seats.any(|(seat, player)| !seat.taken && player.bot.is_none()) {
                    ui.weak("Bots will take the open seats");
                }
            } else if let Some(own) = own {
                let button =
                    if own.ready { Button::new("Not ready") } else { primary("I am ready") };
                if ui.add(button.min_size(size)).clicked() {
                    self.actions.push(Action::Ready(!own.ready));
                }
                ui.weak("The host starts the match");
            }
        });
    }
}
