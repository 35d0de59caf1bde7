//! The lobby's table of seats.

use eframe::egui::{Button, Grid, Label, RichText, Ui};
use warstep_engine::{MAX_SEATS, Player, Seat};
use warstep_net::{Action, LobbySeat, limits};
use warstep_skirmish::{BOT_LEVELS, Map};

use super::Form;
use crate::screens::setup;
use crate::theme;
use crate::widgets::{self, choice};

const NAME: f32 = 190.0;

impl Form<'_> {
    pub(super) fn seats(&mut self, ui: &mut Ui, map: &Map) {
        let players = &self.setup().players;
        Grid::new("seats").spacing([8.0, 3.0]).min_col_width(0.0).show(ui, |ui| {
            for ((seat, player), state) in self.setup().seats().zip(players).zip(&self.lobby.seats)
            {
                ui.label(
                    RichText::new((seat.0 + 1).to_string())
                        .monospace()
                        .color(theme::colour_of(player)),
                );
                self.occupant(ui, seat, player, state);
                self.team(ui, seat, player);
                self.colour(ui, seat, player);
                self.readiness(ui, seat, state);
                ui.horizontal(|ui| self.buttons(ui, seat, player, state));
                ui.end_row();
            }
        });
        if self.can_arrange() && players.len() < MAX_SEATS && ui.button("Add a seat").clicked() {
            self.configure(|it| setup::add_seat(it, map));
        }
    }

    fn occupant(&mut self, ui: &mut Ui, seat: Seat, player: &Player, state: &LobbySeat) {
        let name = |level: Option<u8>| RichText::new(level.map_or("Open".into(), setup::bot_name));
        if self.status.seat == Some(seat) {
            let line =
                widgets::line(&mut self.shell.preferences.name, &widgets::plain(&player.name));
            let line = ui.add_sized([NAME, 26.0], line.char_limit(limits::NAME_CHARS));
            if line.accessible_name("Your name").changed() {
                let name = widgets::filled(&self.shell.preferences.name);
                self.actions.push(Action::SetName(name.unwrap_or(Player::new(seat).name)));
            }
        } else if state.taken || !self.lobby.is_host {
            let text = if state.taken {
                widgets::plain(&player.name).into()
            } else {
                name(player.bot).weak()
            };
            ui.horizontal(|ui| {
                ui.set_width(NAME);
                ui.add(Label::new(text).truncate());
            });
        } else {
            let open = (!self.is_solo).then_some(None);
            let levels = open.into_iter().chain((0..BOT_LEVELS.len() as u8).map(Some));
            let (title, options) =
                (format!("Seat {}", seat.0 + 1), levels.map(|it| (it, name(it))));
            if let Some(level) = choice(ui, &title, (NAME, name(player.bot)), options) {
                self.configure(|it| {
                    setup::set_bot(it, seat, level);
                    Ok(())
                });
            }
        }
    }

    fn can_dress(&self, seat: Seat) -> bool {
        !self.lobby.resumed && (self.lobby.is_host || self.status.seat == Some(seat))
    }

    fn team(&mut self, ui: &mut Ui, seat: Seat, player: &Player) {
        let name = |team: u8| RichText::new(format!("Team {}", u16::from(team) + 1));
        let teams = (0..MAX_SEATS as u8).map(|team| (team, name(team)));
        let title = format!("Team of seat {}", seat.0 + 1);
        let picked = ui.add_enabled_ui(self.can_dress(seat), |ui| {
            choice(ui, &title, (96.0, name(player.team)), teams)
        });
        self.actions.extend(picked.inner.map(|team| Action::SetTeam(seat, team)));
    }

    /// No two seats may look alike, so only the colours that are free are offered.
    fn colour(&mut self, ui: &mut Ui, seat: Seat, player: &Player) {
        let name = |colour: u8| {
            let (name, colour) = theme::TEAM_COLOURS[usize::from(colour) % MAX_SEATS];
            RichText::new(name).color(colour)
        };
        let players = &self.setup().players;
        let is_free =
            |&colour: &u8| colour == player.colour || players.iter().all(|it| it.colour != colour);
        let colours = (0..MAX_SEATS as u8).filter(is_free).map(|colour| (colour, name(colour)));
        let title = format!("Colour of seat {}", seat.0 + 1);
        let picked = ui.add_enabled_ui(self.can_dress(seat), |ui| {
            choice(ui, &title, (112.0, name(player.colour)), colours)
        });
        self.actions.extend(picked.inner.map(|colour| Action::SetColour(seat, colour)));
    }

    fn readiness(&self, ui: &mut Ui, seat: Seat, state: &LobbySeat) {
        ui.horizontal(|ui| {
            if self.is_solo || !state.taken {
                return;
            }
            match state.ready {
                _ if self.lobby.is_host && self.status.seat == Some(seat) => ui.weak("Host"),
                true => ui.colored_label(theme::GOOD, "Ready"),
                false => ui.weak("Not ready"),
            };
            if let Some(ping) = state.ping_ms {
                ui.small(format!("{ping} ms")).on_hover_text("The round trip to the host");
            }
        });
    }

    fn buttons(&mut self, ui: &mut Ui, seat: Seat, player: &Player, state: &LobbySeat) {
        let mut pressed = |text: &str| {
            ui.add(Button::new(text).small())
                .accessible_name(format!("{text}: seat {}", seat.0 + 1))
                .clicked()
        };
        if state.taken {
            if self.lobby.is_host && self.status.seat != Some(seat) && pressed("Kick") {
                self.actions.push(Action::Kick(seat));
            }
            return;
        }
        if self.status.seat.is_some()
            && (self.is_solo || player.bot.is_none())
            && pressed("Sit here")
        {
            self.actions.push(Action::TakeSeat(seat));
        }
        // Taking a seat out renumbers those after it, which must not move a person.
        let is_free_after =
            self.is_solo || self.lobby.seats[seat.index()..].iter().all(|it| !it.taken);
        if self.can_arrange() && is_free_after && self.lobby.seats.len() > 2 && pressed("Remove") {
            self.configure(|it| {
                it.players.remove(seat.index());
                Ok(())
            });
        }
    }
}
