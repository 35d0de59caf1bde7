//! The screen at the end of a match.

use eframe::egui::{Align2, Button, Color32, Context, RichText, Ui, vec2};
use warstep_net::{Action, MatchConfig, MatchResult};
use warstep_replays::{Log, Playback};
use warstep_skirmish::Skirmish;

use super::Link;
use crate::app::Screen;
use crate::history::{Graph, History, verdict};
use crate::screens::{Menu, Solo};
use crate::sound::Sound;
use crate::theme;
use crate::viewer::Viewer;
use crate::widgets::{self, primary, wide};

/// The last explosion gets this long before the result covers it.
const LINGER_SECONDS: f64 = 1.2;

pub struct ResultScreen {
    /// Runs through the replay for its statistics.
    playback: Option<Playback<Skirmish>>,
    history: Option<History>,
    graph: Graph,
    title: (&'static str, Color32),
    since: f64,
    wants_rematch: bool,
}

impl ResultScreen {
    pub(super) fn new(ctx: &Context, link: &mut Link<'_>, summary: &MatchResult) -> Self {
        let own = link.status.seat.zip(link.status.setup.as_ref());
        let team = own.map(|(seat, setup)| setup.players[seat.index()].team);
        let (title, sound) = match (summary.outcome.and_then(|outcome| outcome.winner), team) {
            (Some(winner), Some(team)) if winner == team => {
                (("Victory", theme::ACCENT), Sound::Victory)
            }
            (Some(_), Some(_)) => (("Defeat", theme::BAD), Sound::Defeat),
            _ => (("The match is over", theme::TEXT), Sound::Ready),
        };
        link.shell.speaker.play(sound);
        let playback =
            summary.replay.as_ref().and_then(|path| Log::open(path).ok()).map(Playback::open);
        Self {
            playback,
            history: None,
            graph: Graph::default(),
            title,
            since: ctx.time(),
            wants_rematch: false,
        }
    }

    pub(super) fn show(
        &mut self,
        ctx: &Context,
        link: &mut Link<'_>,
        summary: &MatchResult,
    ) -> Option<Screen> {
        if let Some(playback) = &self.playback {
            History::follow(&mut self.history, playback, ctx.time());
        }
        if ctx.time() - self.since < LINGER_SECONDS {
            ctx.request_repaint();
            return None;
        }
        let feed = widgets::anchored("last words", Align2::LEFT_BOTTOM, vec2(8.0, -8.0));
        feed.interactable(false).show(ctx, |ui| link.feed.show_recent(ui, false));
        widgets::sheet(ctx, "result", 960.0, |ui| {
            ui.label(
                RichText::new(self.title.0)
                    .size(40.0)
                    .color(self.title.1)
                    .extra_letter_spacing(3.0),
            );
            if let Some((setup, outcome)) = link.status.setup.as_ref().zip(summary.outcome) {
                let length =
                    self.history.as_ref().map(|it| format!(" after {}", it.clock(summary.turns)));
                ui.label(verdict(&setup.players, outcome) + &length.unwrap_or_default());
            }
            ui.add_space(8.0);
            match &self.history {
                Some(history) => {
                    ui.horizontal_top(|ui| {
                        ui.vertical(|ui| history.show_totals(ui));
                        ui.add_space(16.0);
                        ui.vertical(|ui| history.show_graph(ui, &mut self.graph, 300.0, None));
                    });
                }
                None if self.playback.is_some() => ui.add_space(338.0),
                None => _ = ui.weak("There are no graphs, since the match was not recorded."),
            }
            ui.separator();
            self.buttons(ui, link, summary)
        })
    }

    fn buttons(
        &mut self,
        ui: &mut Ui,
        link: &mut Link<'_>,
        summary: &MatchResult,
    ) -> Option<Screen> {
        ui.columns_const(|[leave, watch, again]| {
            if wide(leave, Button::new("Back to the menu")) {
                return Some(Menu::open());
            }
            if let Some(path) = &summary.replay
                && wide(watch, Button::new("Watch replay"))
            {
                return Viewer::enter(link.shell, path);
            }
            if self.wants_rematch {
                again.weak("Waiting for the host…");
            } else if link.status.seat.is_some() && wide(again, primary("Rematch")) {
                if link.is_solo() {
                    let (setup, seat) = link.status.setup.as_deref().zip(link.status.seat)?;
                    return Some(Solo::again(MatchConfig::new(setup.clone()), seat));
                }
                self.wants_rematch = true;
                link.handle.act(Action::Rematch);
            }
            None
        })
    }
}
