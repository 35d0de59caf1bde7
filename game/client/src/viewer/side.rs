//! The viewer's side panel: graphs, build orders, losses, chat and a unit's fields.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, TryRecvError};

use eframe::egui::{Align2, Button, Context, Grid, RichText, ScrollArea, Ui, Vec2};
use warstep_engine::{Id, MAX_SEATS, Seat};

use super::{Deck, timeline};
use crate::history::{Graph, History};
use crate::stage::Stage;
use crate::theme;
use crate::widgets::{self, plain};

const WIDTH: f32 = 340.0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tab {
    Graphs,
    Builds,
    Losses,
    Chat,
    Unit,
}

/// Each component's name and fields, if the entity exists.
type Fields = Option<Vec<(String, String)>>;

#[derive(Default)]
pub struct Side {
    tab: Option<Tab>,
    graph: Graph,
    /// Whose build order is shown.
    builder: u8,
    selected: Option<Id>,
    /// The entity and the tick that were last asked about.
    asked: Option<(Id, u64)>,
    answer: Option<Receiver<Fields>>,
    fields: Fields,
}

impl Side {
    pub(super) fn show(
        &mut self,
        ctx: &Context,
        deck: &Deck,
        stage: &Stage,
        history: Option<&History>,
    ) {
        let selected = stage.selection.ids().first().copied();
        if std::mem::replace(&mut self.selected, selected) != selected && selected.is_some() {
            self.tab = Some(Tab::Unit);
        }
        let height = (ctx.content_rect().height() - timeline::HEIGHT - 64.0).min(440.0);
        widgets::anchored("side", Align2::RIGHT_TOP, Vec2::ZERO).show(ctx, |ui| {
            theme::bar().show(ui, |ui| {
                ui.set_width(WIDTH);
                ui.horizontal(|ui| {
                    for tab in [Tab::Graphs, Tab::Builds, Tab::Losses, Tab::Chat, Tab::Unit] {
                        if ui
                            .add(Button::new(format!("{tab:?}")).selected(self.tab == Some(tab)))
                            .clicked()
                        {
                            self.tab = (self.tab != Some(tab)).then_some(tab);
                        }
                    }
                });
                let Some((tab, history)) = self.tab.zip(history) else { return };
                let list = |height| {
                    ScrollArea::vertical()
                        .id_salt(tab as u8)
                        .max_height(height)
                        .min_scrolled_height(height)
                        .auto_shrink([false, true])
                };
                match tab {
                    Tab::Graphs => self.graphs(ui, deck, history),
                    Tab::Builds => self.builds(ui, list(height - 32.0), deck, history),
                    Tab::Losses => {
                        _ = list(height).hscroll(true).show(ui, |ui| losses(ui, deck, history))
                    }
                    Tab::Chat => _ = list(height).show(ui, |ui| chat(ui, deck, stage, history)),
                    Tab::Unit => _ = list(height).show(ui, |ui| self.inspect(ui, deck, stage)),
                }
            });
        });
    }

    fn graphs(&mut self, ui: &mut Ui, deck: &Deck, history: &History) {
        let now = deck.seconds(deck.status.tick);
        if let Some(seconds) = history.show_graph(ui, &mut self.graph, 220.0, Some(now)) {
            deck.seek(seconds);
        }
    }

    /// What one seat finished, and when. A click goes to that moment.
    fn builds(&mut self, ui: &mut Ui, list: ScrollArea, deck: &Deck, history: &History) {
        let players = &deck.header.setup.players;
        let name = |seat: u8| {
            let player = &players[usize::from(seat)];
            RichText::new(plain(&player.name)).color(theme::colour_of(player))
        };
        let seats = (0..players.len() as u8).map(|seat| (seat, name(seat)));
        self.builder = widgets::choice(ui, "Builder", (WIDTH, name(self.builder)), seats)
            .unwrap_or(self.builder);
        let made = Vec::from_iter(history.made.iter().filter(|it| it.seat == Seat(self.builder)));
        ui.spacing_mut().item_spacing.y = 0.0;
        list.show_rows(ui, 26.0, made.len(), |ui, rows| {
            for change in &made[rows] {
                let times =
                    if change.count > 1 { format!(" ×{}", change.count) } else { String::new() };
                moment(ui, deck, change.turn, &format!("{}{times}", change.kind));
            }
        });
    }

    fn inspect(&mut self, ui: &mut Ui, deck: &Deck, stage: &Stage) {
        let Some(id) = self.selected else {
            ui.weak("Click a unit to see every field of it.");
            return;
        };
        match self.answer.as_ref().map(Receiver::try_recv) {
            Some(Err(TryRecvError::Empty)) => {}
            Some(answer) => (self.fields, self.answer) = (answer.ok().flatten(), None),
            None if self.asked != Some((id, deck.status.tick)) && !deck.status.seeking => {
                self.asked = Some((id, deck.status.tick));
                self.answer = Some(deck.playback.query(move |simulation| simulation.inspect(id)));
            }
            None => {}
        }
        let kind =
            stage.field.roster.unit(id).map_or("Entity", |it| &stage.field.content()[it.kind].name);
        ui.label(
            RichText::new(format!("{} {id}", plain(kind))).color(stage.field.colour(id.owner())),
        );
        if self.fields.is_none() {
            ui.weak("It does not exist at this moment.");
        }
        for (component, fields) in self.fields.iter().flatten() {
            widgets::caption(ui, component);
            ui.label(RichText::new(compact(fields)).monospace().size(12.0));
        }
    }
}

/// A value as `{:#?}` prints it, with one line for each of its own fields.
fn compact(pretty: &str) -> String {
    let mut text = String::new();
    for line in pretty.lines().filter_map(|line| line.strip_prefix("    ")) {
        let starts_field = !line.starts_with([' ', ')', ']', '}']);
        text.extend([if starts_field { "\n" } else { " " }, line.trim()]);
    }
    let tidy = [(",\n", "\n"), ("( ", "("), ("[ ", "["), (", )", ")"), (", ]", "]"), (", }", " }")];
    let text = tidy.iter().fold(text, |text, (from, to)| text.replace(from, to));
    if text.is_empty() { pretty.to_owned() } else { text.trim_matches(['\n', ',']).to_owned() }
}

/// A line that leads to a turn. It is dim until that turn has come.
fn moment(ui: &mut Ui, deck: &Deck, turn: u32, words: &str) {
    let colour = if turn <= deck.turn() { theme::TEXT } else { theme::FAINT.gamma_multiply(0.7) };
    let text = RichText::new(format!("{}   {}", deck.clock(deck.tick_of(turn)), plain(words)));
    if ui.add(Button::new(text.color(colour)).frame_when_inactive(false).wrap()).clicked() {
        deck.playback.seek(deck.tick_of(turn));
    }
}

/// How many of each kind each seat has lost so far.
fn losses(ui: &mut Ui, deck: &Deck, history: &History) {
    let mut kinds = BTreeMap::<&str, [i64; MAX_SEATS]>::new();
    for loss in history.lost.iter().take_while(|loss| loss.turn <= deck.turn()) {
        let count = &mut kinds.entry(&loss.kind).or_default()[loss.seat.index()];
        *count = count.saturating_add(loss.count);
    }
    if kinds.is_empty() {
        ui.weak("Nobody has lost anything yet.");
    }
    Grid::new("losses").striped(true).min_col_width(24.0).show(ui, |ui| {
        for (kind, counts) in kinds {
            ui.label(kind);
            for (count, player) in counts.iter().zip(&deck.header.setup.players) {
                let text = RichText::new(count.to_string()).color(theme::colour_of(player));
                let name = format!("{kind} lost by {}", plain(&player.name));
                widgets::figure(ui, &name, text).on_hover_text(name);
            }
            ui.end_row();
        }
    });
}

fn chat(ui: &mut Ui, deck: &Deck, stage: &Stage, history: &History) {
    if history.timeline.chat.is_empty() {
        ui.weak("Nobody said anything.");
    }
    for chat in &history.timeline.chat {
        let whom = if chat.allies_only { " (to allies)" } else { "" };
        moment(
            ui,
            deck,
            chat.turn,
            &format!("{}{whom}: {}", stage.field.name(chat.seat), chat.text),
        );
    }
}
