//! Chat and notices.

use std::collections::VecDeque;

use eframe::egui::{Color32, Frame, Margin, RichText, Ui};
use warstep_engine::{Player, Presence, Seat};
use warstep_net::Event;

use crate::{theme, widgets};

const MOST_LINES: usize = 200;
const SHOWN_SECONDS: f64 = 10.0;
const SHOWN_LINES: usize = 8;

#[derive(Default)]
pub struct Feed(VecDeque<(RichText, f64)>);

impl Feed {
    /// Adds the line for an event, with names in place of seat numbers.
    pub fn note(&mut self, event: &Event, players: &[Player], time: f64) {
        let name = |seat: &Seat| players.get(seat.index()).map_or("Someone", |player| &player.name);
        let (text, colour) = match event {
            Event::Started { .. } | Event::Turn { .. } => return,
            Event::Chat { seat, .. } => {
                let speaker = seat.and_then(|seat| players.get(seat.index()));
                let colour = speaker.map_or(theme::TEXT, theme::colour_of);
                (event.to_string(), colour.lerp_to_gamma(theme::TEXT, 0.45))
            }
            Event::Seat { seat, presence, reason, .. } => {
                let reason =
                    reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                (format!("{} {}{reason}", name(seat), presence_words(*presence)), theme::ACCENT)
            }
            Event::Repaired { seat, .. } => {
                (format!("{} is back in step", name(seat)), theme::GOOD)
            }
            Event::Spectator { .. } => (event.to_string(), theme::FAINT),
            Event::Fork { .. } | Event::Merged { .. } => (event.to_string(), theme::ACCENT),
            Event::Saved(_) => (event.to_string(), theme::GOOD),
            _ => (widgets::capitalised(event), theme::BAD),
        };
        self.add(&text, colour, time);
    }

    pub fn add(&mut self, text: &str, colour: Color32, time: f64) {
        if self.0.len() == MOST_LINES {
            self.0.pop_front();
        }
        self.0.push_back((RichText::new(widgets::plain(text)).color(colour), time));
    }

    pub fn show_all(&self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.y = 1.0;
        self.0.iter().for_each(|(line, _)| _ = ui.label(line.clone()));
    }

    /// The last lines over the field: the fresh ones, or with `old_too` any.
    pub fn show_recent(&self, ui: &mut Ui, old_too: bool) {
        ui.set_width(460.0);
        ui.spacing_mut().item_spacing.y = 2.0;
        let backing = Frame::new().fill(theme::NIGHT.gamma_multiply(0.75)).corner_radius(3);
        for (line, since) in self.0.range(self.0.len().saturating_sub(SHOWN_LINES)..) {
            if old_too || ui.time() - since < SHOWN_SECONDS {
                backing.inner_margin(Margin::symmetric(6, 2)).show(ui, |ui| ui.label(line.clone()));
            }
        }
    }
}

pub fn presence_words(presence: Presence) -> &'static str {
    match presence {
        Presence::Away => "has lost contact",
        Presence::Back => "is back",
        Presence::Left => "has left",
        Presence::Computer => "is played by a bot",
    }
}
