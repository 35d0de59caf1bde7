//! The lab's window: each peer's copy of a game side by side, with the network's dials.

mod watched;

use std::time::Duration;

use eframe::egui::{
    CentralPanel, FocusDirection, Frame, Key, Panel, Rect, RichText, Sense, Slider, Ui, UiBuilder,
    pos2, vec2,
};
use warstep_engine::{Player, Setup};
use warstep_net::InputDelay;
use warstep_net::lab::{Lab, LabConfig, LinkConfig, PeerReport, TickSample};
pub use watched::{Pad, Watched};

use crate::{theme, widgets};

/// Left, right, up, down and the action key, for the first two peers.
const KEYS: [[Key; 5]; 2] = [
    [Key::A, Key::D, Key::W, Key::S, Key::Space],
    [Key::ArrowLeft, Key::ArrowRight, Key::ArrowUp, Key::ArrowDown, Key::Enter],
];

/// The width of one tick on the strip, and the ticks simulated again that fill its height.
const MARK_POINTS: f32 = 3.0;
const FULL_DEPTH: f32 = 8.0;

/// The figures under a pane are about this many of the last seconds.
const RECENT_SECONDS: usize = 3;

/// What [`watch_lab`](crate::watch_lab) shows. A test can drive one with no display.
pub struct LabWindow<G: Watched> {
    lab: Lab<G>,
    setup: Setup,
    panes: Vec<G::Pane>,
    /// For each peer on the keyboard, the last turn that it was steered on and how.
    hands: [Option<(u64, Pad)>; 2],
    link: LinkConfig,
    delay: InputDelay,
    rollback: u8,
    is_styled: bool,
}

impl<G: Watched> LabWindow<G> {
    /// `config` is what the lab was made from.
    pub fn new(lab: Lab<G>, config: &LabConfig) -> Self {
        Self {
            panes: (0..lab.count_peers()).map(|_| G::Pane::default()).collect(),
            lab,
            setup: config.settings.setup.clone(),
            hands: [None; 2],
            link: config.link,
            delay: config.delay,
            rollback: config.settings.rollback,
            is_styled: false,
        }
    }

    /// Lets a frame's time pass, and draws it.
    pub fn show(&mut self, ui: &mut Ui) {
        if !std::mem::replace(&mut self.is_styled, true) {
            theme::apply(ui);
        }
        ui.request_repaint();
        ui.memory_mut(|memory| memory.move_focus(FocusDirection::None));
        self.advance(ui);
        let report = self.lab.build_report();
        Panel::top("dials").frame(theme::panel().corner_radius(0)).show(ui, |ui| {
            self.dials(ui);
            match self.lab.get_desync() {
                Some(desync) => ui.colored_label(theme::BAD, format!("The checksums differ, so the match has stopped. {desync}")),
                None => ui.weak(format!(
                    "Keys {}: WASD and Space for the first peer, the arrows and Enter for the second. \
                     On the strips, a bar is the ticks simulated again, and red is a stall.",
                    G::CONTROLS
                )),
            };
        });
        CentralPanel::default().frame(Frame::new().fill(theme::NIGHT).inner_margin(4)).show(
            ui,
            |ui| {
                let (all, peers) = (ui.max_rect(), self.lab.count_peers());
                let rows = if peers > 3 { 2 } else { 1 };
                let columns = peers.div_ceil(rows);
                let size = all.size() / vec2(columns as f32, rows as f32);
                for (peer, figures) in report.peers.iter().enumerate() {
                    let corner =
                        all.min + size * vec2((peer % columns) as f32, (peer / columns) as f32);
                    let rect = Rect::from_min_size(corner, size).shrink(4.0);
                    let mut pane = ui.new_child(UiBuilder::new().id_salt(peer).max_rect(rect));
                    pane.shrink_clip_rect(rect);
                    self.pane(&mut pane, peer, figures);
                }
            },
        );
    }

    /// Time passes in slices shorter than a tick, so that the keyboard is read on every turn.
    fn advance(&mut self, ui: &Ui) {
        let pads = KEYS.map(|keys| {
            let [left, right, up, down, action] =
                keys.map(|key| ui.input(|input| input.key_down(key)));
            Pad { way: [i8::from(right) - i8::from(left), i8::from(down) - i8::from(up)], action }
        });
        let seconds = widgets::frame_seconds(ui);
        let slices = (seconds * 4.0 * f32::from(self.setup.tick_hz)).ceil().max(1.0);
        for _ in 0..slices as u32 {
            pads.into_iter()
                .take(self.lab.count_peers())
                .enumerate()
                .for_each(|(peer, pad)| self.steer(peer, pad));
            self.lab.advance(Duration::from_secs_f32(seconds / slices));
        }
    }

    /// The first key that is pressed takes a seat from its bot.
    fn steer(&mut self, peer: usize, pad: Pad) {
        let turn = self.lab.get_samples(peer).len() as u64 / u64::from(self.setup.turn_ticks);
        let before = match self.hands[peer] {
            None if pad == Pad::default() => return,
            Some(last) if last == (turn, pad) => return,
            last => last.map(|(_, before)| before).unwrap_or_default(),
        };
        self.hands[peer] = Some((turn, pad));
        self.lab.set_bot(peer, false);
        if let Some(command) =
            self.lab.get_view(peer).and_then(|frame| G::steer(&frame.current, pad, before))
        {
            self.lab.send_command(peer, command);
        }
    }

    fn dials(&mut self, ui: &mut Ui) {
        let (mut link, mut rollback) = (self.link, self.rollback);
        let (mut follows, mut turns) = match self.delay {
            InputDelay::Auto => {
                (true, self.lab.build_report().peers.first().map_or(0, |peer| peer.delay))
            }
            InputDelay::Fixed(turns) => (false, turns),
        };
        let least = u8::from(self.setup.turn_ticks > 1);
        ui.columns_const(|[latency, jitter, loss, delay, window]| {
            dial(
                latency,
                "Latency, one way",
                Slider::new(&mut link.latency_ms, 0..=400).suffix(" ms"),
            );
            dial(jitter, "Jitter", Slider::new(&mut link.jitter_ms, 0..=150).suffix(" ms"));
            dial(
                loss,
                "Loss",
                Slider::new(&mut link.loss_percent, 0.0..=50.0).max_decimals(0).suffix("%"),
            );
            follows &= !dial(delay, "Delay in turns", Slider::new(&mut turns, least..=16));
            delay.checkbox(&mut follows, "Follow the link");
            dial(window, "Rollback window in ticks", Slider::new(&mut rollback, 0..=20));
            window.weak(if rollback == 0 { "Lockstep" } else { "Rollback" });
        });
        let delay = if follows { InputDelay::Auto } else { InputDelay::Fixed(turns) };
        if std::mem::replace(&mut self.link, link) != link {
            self.lab.set_link(link);
        }
        if std::mem::replace(&mut self.delay, delay) != delay {
            self.lab.set_delay(delay);
        }
        if std::mem::replace(&mut self.rollback, rollback) != rollback {
            self.lab.set_rollback(rollback);
        }
    }

    fn pane(&mut self, ui: &mut Ui, peer: usize, figures: &PeerReport) {
        let Some(frame) = self.lab.get_view(peer) else { return };
        let player: Option<&Player> =
            self.setup.players.iter().filter(|it| it.bot.is_none()).nth(peer);
        ui.horizontal(|ui| {
            player.into_iter().for_each(|player| widgets::player(ui, player, 90.0));
            let hand =
                if self.hands.get(peer).is_some_and(Option::is_some) { "keyboard" } else { "bot" };
            ui.weak(format!("{hand}  ·  tick {}  ·  delay {}", frame.tick, figures.delay));
        });
        let height =
            (ui.available_height() - 76.0).clamp(10.0, ui.available_width().max(10.0) * 0.7);
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), height));
        G::paint(&mut self.panes[peer], ui, rect, &self.setup, &frame);
        let marks = self.lab.get_samples(peer);
        strip(ui, marks);
        ui.label(RichText::new(recent(marks, self.setup.tick_hz)).small());
    }
}

/// A slider under its name. It gives whether it was moved.
fn dial(ui: &mut Ui, name: &str, slider: Slider<'_>) -> bool {
    let label = ui.label(name);
    ui.spacing_mut().slider_width = (ui.available_width() - 90.0).max(40.0);
    ui.add(slider.clamping(eframe::egui::SliderClamping::Edits)).labelled_by(label.id).changed()
}

/// One mark for each of the last ticks.
fn strip(ui: &mut Ui, marks: &[TickSample]) {
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), 44.0), Sense::hover());
    ui.painter().rect_filled(rect, 2.0, theme::PANEL);
    for (age, mark) in marks.iter().rev().take((rect.width() / MARK_POINTS) as usize).enumerate() {
        let right = rect.max.x - age as f32 * MARK_POINTS;
        let bar = |share: f32, colour| {
            let top = rect.max.y - (rect.height() * share.min(1.0)).max(2.0);
            let bar =
                Rect::from_min_max(pos2(right - MARK_POINTS + 1.0, top), pos2(right, rect.max.y));
            ui.painter().rect_filled(bar, 0.0, colour);
        };
        if mark.stalled_ms > 0 {
            bar(1.0, theme::BAD);
        }
        let colour = if mark.resimulated > 0 { theme::PROGRESS } else { theme::EDGE };
        bar(f32::from(mark.resimulated) / FULL_DEPTH, colour);
    }
}

/// The figures of the last ticks alone, so that they follow the dials.
fn recent(marks: &[TickSample], tick_hz: u16) -> String {
    let marks = &marks[marks.len().saturating_sub(RECENT_SECONDS * usize::from(tick_hz))..];
    let stalled = marks.iter().map(|mark| f32::from(mark.stalled_ms)).sum::<f32>() / 1000.0;
    let seconds = (marks.len() as f32 / f32::from(tick_hz) + stalled).max(1e-3);
    let depths = marks.iter().map(|mark| mark.resimulated).filter(|&depth| depth > 0);
    format!(
        "{:.0} ticks/s  ·  stalled {:.0}%  ·  {:.1} rollbacks/s, deepest {}",
        marks.len() as f32 / seconds,
        100.0 * stalled.abs() / seconds,
        depths.clone().count() as f32 / seconds,
        depths.max().unwrap_or(0)
    )
}

impl<G: Watched> eframe::App for LabWindow<G> {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.show(ui);
    }
}
