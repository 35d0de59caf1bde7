//! The network panel: each seat's link, and who holds the match up.

use eframe::egui::{Align2, Button, Context, Grid, RichText, Slider, TextWrapMode, Ui, vec2};
use warstep_engine::{Player, Presence, Seat};
use warstep_net::{Action, InputDelay, SeatStatus, StallCause};

use super::battle::Battle;
use super::{Link, presence_words};
use crate::{theme, widgets};

fn is_here(status: &SeatStatus) -> bool {
    matches!(status.presence, None | Some(Presence::Back))
}

fn blame(player: &Player, lag: StallCause) -> String {
    let cause = match lag {
        StallCause::Link => "link",
        StallCause::Cpu => "CPU",
    };
    format!("The {cause} of {} is holding the match up", widgets::plain(&player.name))
}

impl Battle {
    pub(super) fn show_network(&mut self, ctx: &Context, link: &Link<'_>) {
        let seats = self.stage.field.players.iter().zip(&link.status.seats);
        let lagging = seats.filter_map(|(player, seat)| Some(blame(player, seat.lag?)));
        let loading = link.status.loading.as_ref().map(ToString::to_string);
        let lagging = Vec::from_iter(lagging.chain(loading));
        if !self.shows_network && lagging.is_empty() {
            return;
        }
        widgets::anchored("network", Align2::LEFT_TOP, vec2(0.0, 40.0)).show(ctx, |ui| {
            ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
            theme::panel().show(ui, |ui| {
                if self.shows_network {
                    self.links(ui, link);
                    self.choose_delay(ui, link);
                }
                lagging.into_iter().for_each(|line| _ = ui.colored_label(theme::BAD, line));
            });
        });
    }

    fn links(&self, ui: &mut Ui, link: &Link<'_>) {
        let seats = self.stage.field.players.iter().zip(&link.status.seats).zip((0..).map(Seat));
        let peers = seats.filter(|((player, _), _)| player.bot.is_none());
        let lowest = peers.clone().find(|((_, status), _)| is_here(status)).map(|(_, seat)| seat);
        Grid::new("links").spacing([12.0, 0.0]).min_col_width(30.0).show(ui, |ui| {
            for title in ["", "Ping", "Loss", "Delay", "CPU"] {
                ui.label(RichText::new(title).small().weak());
            }
            ui.end_row();
            for ((player, status), seat) in peers {
                row(ui, link, player, status);
                let can_kick =
                    lowest == link.status.seat && lowest != Some(seat) && is_here(status);
                if can_kick && ui.add(Button::new("Kick").small()).clicked() {
                    link.handle.act(Action::Kick(seat));
                }
                ui.end_row();
            }
        });
        ui.horizontal(|ui| {
            if let Some(invite) = &link.status.watch_invite {
                widgets::copier(ui, "Copy watch invite", invite);
                if link.status.seat.is_some() && ui.add(Button::new("Revoke").small()).clicked() {
                    link.handle.act(Action::RevokeWatchInvite);
                }
            }
            ui.weak(format!(
                "Turn {}  ·  {} watching",
                link.status.turn,
                link.status.spectators.len()
            ));
        });
        if !link.status.spectators.is_empty() {
            let names = link
                .status
                .spectators
                .iter()
                .map(|name| if name.is_empty() { "no name" } else { name });
            let (names, delay_s) =
                (Vec::from_iter(names).join(", "), link.status.spectator_delay_s);
            ui.weak(widgets::plain(&format!("{delay_s} s behind: {names}")));
        }
    }

    fn choose_delay(&mut self, ui: &mut Ui, link: &Link<'_>) {
        if link.status.seat.is_none() {
            return;
        }
        let (mut follows, mut turns) = match self.delay {
            InputDelay::Auto => (true, link.status.delay_turns),
            InputDelay::Fixed(turns) => (false, turns),
        };
        // A second is the longest delay worth having.
        let range =
            link.status.min_delay_turns..=turns.max((1000 / link.status.turn_ms.max(10)) as u8);
        ui.checkbox(&mut follows, "My delay follows the link");
        ui.add_enabled(!follows, Slider::new(&mut turns, range).text("turns of delay"));
        let delay = if follows { InputDelay::Auto } else { InputDelay::Fixed(turns) };
        if std::mem::replace(&mut self.delay, delay) != delay {
            link.handle.act(Action::SetDelay(delay));
        }
    }
}

fn row(ui: &mut Ui, link: &Link<'_>, player: &Player, status: &SeatStatus) {
    widgets::player(ui, player, 110.0);
    if let Some(presence) = status.presence.filter(|_| !is_here(status)) {
        ui.colored_label(theme::ACCENT, presence_words(presence));
        return;
    }
    let cells = [
        (
            status.ping_ms.map(|ping| format!("{ping} ms")).unwrap_or_default(),
            Some(StallCause::Link),
        ),
        (format!("{}%", status.loss_percent), Some(StallCause::Link)),
        (format!("{} ms", u32::from(status.delay_turns) * link.status.turn_ms), None),
        (format!("{}%", status.cpu_percent), Some(StallCause::Cpu)),
    ];
    for (text, blamed) in cells {
        let colour =
            if blamed.is_some() && blamed == status.lag { theme::BAD } else { theme::TEXT };
        ui.label(RichText::new(text).monospace().color(colour));
    }
}
