//! What happened in a match, worked out from its replay's statistics: graphs, build orders,
//! losses and battles.

use std::sync::Arc;
use std::time::Duration;

use eframe::egui::{Grid, RichText, Ui};
use egui_plot::{GridMark, Line, Plot, PlotPoint, PlotPoints, VLine};
use warstep_engine::{MAX_SEATS, Outcome, Player, Seat};
use warstep_replays::{Playback, Statistics, Summary, Timeline};
use warstep_skirmish::Skirmish;

use crate::{theme, widgets};

/// Income is the mean over this time, so that single loads of ore do not show.
const INCOME_SECONDS: f64 = 30.0;

/// While a replay is being indexed, its history is worked out again this often.
const REFRESH_SECONDS: f64 = 0.5;

/// Who won, in words.
pub fn verdict(players: &[Player], outcome: Outcome) -> String {
    let winners = Vec::from_iter(players.iter().filter(|it| Some(it.team) == outcome.winner));
    match winners[..] {
        [] => "Draw".to_owned(),
        [winner] => format!("{} won", widgets::plain(&winner.name)),
        [first, ..] => format!("Team {} won", u16::from(first.team) + 1),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Graph {
    #[default]
    Army,
    Income,
    Workers,
    Actions,
}

impl Graph {
    const ALL: [(Self, &str, &str); 4] = [
        (Self::Army, "Army", "What the fighting units cost, in ore"),
        (Self::Income, "Income", "Ore mined in a minute"),
        (Self::Workers, "Workers", "The number of workers"),
        (Self::Actions, "Actions", "Commands in a minute. Bots inside the game give none."),
    ];
}

/// A running total that rose.
pub struct Change {
    pub turn: u32,
    pub seat: Seat,
    pub kind: String,
    pub count: i64,
}

pub struct History {
    summary: Arc<Summary>,
    pub timeline: Arc<Timeline>,
    pub made: Vec<Change>,
    pub lost: Vec<Change>,
    /// For each graph, a line for each seat.
    lines: [Vec<Vec<PlotPoint>>; 4],
    made_at: f64,
}

fn figure(statistics: &Statistics, name: &str, seat: Seat) -> i64 {
    statistics.metrics.get(name).map_or(0, |figures| figures[seat.index()])
}

impl History {
    /// Keeps `history` up with what a playback has read so far.
    pub fn follow(history: &mut Option<Self>, playback: &Playback<Skirmish>, time: f64) {
        let Some((summary, timeline)) = playback.summary().zip(playback.timeline()) else { return };
        let is_stale = |it: &Self| {
            !Arc::ptr_eq(&it.timeline, &timeline) && time - it.made_at > REFRESH_SECONDS
        };
        if history.as_ref().is_none_or(is_stale) {
            *history = Some(Self::new(summary, timeline, time));
        }
    }

    fn new(summary: Arc<Summary>, timeline: Arc<Timeline>, made_at: f64) -> Self {
        let lines = Graph::ALL.map(|(graph, ..)| {
            summary
                .header
                .setup
                .seats()
                .map(|seat| line(&summary, &timeline, graph, seat))
                .collect()
        });
        let [made, lost] = ["made ", "lost "].map(|prefix| changes(&timeline.statistics, prefix));
        Self { summary, timeline, made, lost, lines, made_at }
    }

    pub fn clock(&self, turn: u32) -> String {
        widgets::clock(self.summary.time_at(turn))
    }

    /// The tabs and the chosen graph, with a line at `now`. It gives the second that was clicked.
    pub fn show_graph(
        &self,
        ui: &mut Ui,
        graph: &mut Graph,
        height: f32,
        now: Option<f64>,
    ) -> Option<f64> {
        ui.horizontal(|ui| {
            for (option, name, about) in Graph::ALL {
                ui.selectable_value(graph, option, name).on_hover_text(about);
            }
        });
        let clock = |seconds: f64| widgets::clock(Duration::from_secs(seconds as u64));
        let plot = Plot::new(("graph", *graph as u8))
            .height(height)
            .grid_color(theme::EDGE)
            .include_y(0.0)
            .include_y(10.0)
            .y_axis_min_width(36.0)
            .x_grid_spacer(|input| minute_marks(input.bounds))
            .x_axis_formatter(move |mark, _| clock(mark.value))
            .show_x(false)
            .show_y(false)
            .allow_drag(false)
            .allow_zoom(false)
            .allow_scroll(false)
            .allow_boxed_zoom(false)
            .allow_axis_zoom_drag(false);
        let shown = plot.show(ui, |plot| {
            for (player, points) in
                self.summary.header.setup.players.iter().zip(&self.lines[*graph as usize])
            {
                let line = Line::new(widgets::plain(&player.name), PlotPoints::Borrowed(points));
                plot.line(line.color(theme::colour_of(player)).width(2.0));
            }
            if let Some(now) = now {
                plot.vline(VLine::new("Now", now).color(theme::TEXT));
            }
            plot.pointer_coordinate()
        });
        let clicked = shown.response.accessible_name(format!("Graph of {graph:?}")).clicked();
        shown.inner.filter(|_| clicked).map(|point| point.x)
    }

    /// Each seat's totals at the end.
    pub fn show_totals(&self, ui: &mut Ui) {
        let sum = |changes: &[Change], seat| -> i64 {
            changes
                .iter()
                .filter(|it| it.seat == seat)
                .fold(0, |sum, it| sum.saturating_add(it.count))
        };
        Grid::new("totals").spacing([16.0, 2.0]).striped(true).show(ui, |ui| {
            let titles = ["Team", "Mined", "Made", "Lost"];
            for title in [""].iter().chain(&titles) {
                ui.label(RichText::new(*title).small().weak());
            }
            ui.end_row();
            for (seat, player) in
                self.summary.header.setup.seats().zip(&self.summary.header.setup.players)
            {
                widgets::player(ui, player, 140.0);
                let mined =
                    self.timeline.statistics.last().map_or(0, |last| figure(last, "mined", seat));
                let totals = [
                    i64::from(player.team) + 1,
                    mined,
                    sum(&self.made, seat),
                    sum(&self.lost, seat),
                ];
                for (title, total) in titles.iter().zip(totals) {
                    let name = format!("{title}, {}:", widgets::plain(&player.name));
                    widgets::figure(ui, &name, total.to_string().into());
                }
                ui.end_row();
            }
        });
    }
}

/// A few round times between two moments.
fn minute_marks((from, to): (f64, f64)) -> Vec<GridMark> {
    let steps = [10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0].into_iter();
    let step_size =
        steps.into_iter().find(|step| (to - from) / step <= 6.0).unwrap_or((to - from) / 6.0);
    let marks = (from.max(0.0) / step_size).ceil() as i64..=(to / step_size) as i64;
    marks.map(|mark| GridMark { value: mark as f64 * step_size, step_size }).collect()
}

fn line(summary: &Summary, timeline: &Timeline, graph: Graph, seat: Seat) -> Vec<PlotPoint> {
    let series = |name| -> Vec<PlotPoint> {
        let seconds = |it: &Statistics| summary.time_at(it.turn).as_secs_f64();
        let point = |it| PlotPoint::new(seconds(it), figure(it, name, seat) as f64);
        timeline.statistics.iter().map(point).collect()
    };
    match graph {
        Graph::Army => series("army"),
        Graph::Workers => series("workers"),
        Graph::Income => {
            let mined = series("mined");
            let rate = |now: &PlotPoint| {
                let then = mined
                    [mined.partition_point(|it| it.x <= now.x - INCOME_SECONDS).saturating_sub(1)];
                PlotPoint::new(
                    now.x,
                    60.0 * (now.y - then.y) / (now.x - then.x).max(INCOME_SECONDS),
                )
            };
            mined.iter().map(rate).collect()
        }
        Graph::Actions => {
            let length = summary.duration();
            let minutes =
                (0..=(length.as_secs() / 60) as u32).take(warstep_replays::MAX_TIMELINE_STATISTICS);
            let steps = minutes.flat_map(|minute| {
                let found = timeline.actions.binary_search_by_key(&minute, |it| it.minute);
                let count = found.map_or(0, |index| timeline.actions[index].commands[seat.index()]);
                let ends =
                    [minute, minute + 1].map(|it| (f64::from(it) * 60.0).min(length.as_secs_f64()));
                let rate = f64::from(count) * 60.0 / (ends[1] - ends[0]).max(INCOME_SECONDS);
                ends.map(|seconds| PlotPoint::new(seconds, rate))
            });
            steps.collect()
        }
    }
}

/// Each rise of the totals whose names start with `prefix`, in the order of time.
fn changes(statistics: &[Statistics], prefix: &str) -> Vec<Change> {
    let mut changes = Vec::new();
    for (index, now) in statistics.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| &statistics[index].metrics);
        for (name, totals) in &now.metrics {
            let Some(kind) = name.strip_prefix(prefix) else { continue };
            let was = before.and_then(|it| it.get(name)).unwrap_or(&[0; MAX_SEATS]);
            for ((total, was), seat) in totals.iter().zip(was).zip((0..).map(Seat)) {
                if total > was {
                    let (kind, count) = (widgets::plain(kind), total.saturating_sub(*was));
                    changes.push(Change { turn: now.turn, seat, kind, count });
                }
            }
        }
    }
    changes
}
