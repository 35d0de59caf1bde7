//! The timeline and the buttons that move along it.

use std::ops::RangeInclusive;
use std::time::Duration;

use eframe::egui::{
    Align2, Color32, Context, Rect, Response, RichText, Role, Sense, Stroke, Ui, WidgetInfo, pos2,
    remap_clamp, vec2,
};
use warstep_engine::MAX_SEATS;

use super::{Deck, Viewer};
use crate::art::{self, Glyph};
use crate::field::Field;
use crate::history::History;
use crate::keys::{Hotkey, Keys};
use crate::play::presence_words;
use crate::stage::{MINIMAP_PANEL, Stage};
use crate::theme;
use crate::widgets::{self, Tile};

pub const HEIGHT: f32 = 104.0;

const SPEEDS: [(f64, &str); 8] = [
    (0.25, "¼"),
    (0.5, "½"),
    (1.0, "1×"),
    (2.0, "2×"),
    (4.0, "4×"),
    (8.0, "8×"),
    (16.0, "16×"),
    (f64::INFINITY, "Max"),
];

/// The width of one bar of losses, in points.
const BAR: f32 = 4.0;

/// Something that happened at one moment.
struct Mark {
    x: f32,
    colour: Color32,
    words: String,
}

impl Deck {
    pub(super) fn obey(&self, hotkey: Hotkey) {
        let speed = self.status.speed;
        let mut speeds = SPEEDS.iter().map(|&(speed, _)| speed);
        let set = |to: Option<f64>| {
            to.into_iter().for_each(|to| self.playback.set_speed(to.copysign(speed)))
        };
        match hotkey {
            Hotkey::Pause | Hotkey::LastAlert => self.toggle(speed.signum()),
            Hotkey::StepBack => self.playback.step(-1),
            Hotkey::StepOn => self.playback.step(1),
            Hotkey::Faster => set(speeds.find(|&it| it > speed.abs())),
            Hotkey::Slower => set(speeds.rfind(|&it| it < speed.abs())),
            _ => {}
        }
    }

    fn is_playing(&self, way: f64) -> bool {
        self.status.playing && self.status.speed.signum() == way
    }

    /// Plays forwards (1) or backwards (-1), or pauses if it does so already.
    fn toggle(&self, way: f64) {
        if self.is_playing(way) {
            return self.playback.pause();
        }
        if way > 0.0 && self.status.tick == *self.status.ticks.end() {
            self.playback.seek(0);
        }
        self.playback.set_speed(self.status.speed.copysign(way));
        self.playback.play();
    }

    fn show_buttons(&self, ui: &mut Ui, keys: &Keys) {
        ui.spacing_mut().item_spacing.x = 4.0;
        let mut pressed = |glyph, name: &str, hotkey: Option<Hotkey>| {
            let key = hotkey.map(|it| format!("  [{}]", keys.of(it).name())).unwrap_or_default();
            let tile = Tile::new(art::glyph(ui, glyph), name, 26.0);
            tile.show(ui).on_hover_text(format!("{name}{key}")).clicked()
        };
        if pressed(Glyph::StepBack, "One tick back", Some(Hotkey::StepBack)) {
            self.obey(Hotkey::StepBack);
        }
        let ways = [
            (-1.0, Glyph::Reverse, "Reverse", None),
            (1.0, Glyph::Play, "Play", Some(Hotkey::LastAlert)),
        ];
        for (way, glyph, name, key) in ways {
            let (glyph, name) =
                if self.is_playing(way) { (Glyph::Pause, "Pause") } else { (glyph, name) };
            if pressed(glyph, name, key) {
                self.toggle(way);
            }
        }
        if pressed(Glyph::StepOn, "One tick on", Some(Hotkey::StepOn)) {
            self.obey(Hotkey::StepOn);
        }
        ui.add_space(12.0);
        for (speed, name) in SPEEDS {
            if ui.selectable_label(speed == self.status.speed.abs(), name).clicked() {
                self.playback.set_speed(speed.copysign(self.status.speed));
            }
        }
        ui.add_space(12.0);
        let (now, end) = (self.status.tick, *self.status.ticks.end());
        let time = format!("{} / {}", self.clock(now), self.clock(end));
        widgets::figure(ui, "Time", RichText::new(time).size(15.0));
        ui.add_space(8.0);
        ui.weak(format!("Tick {now}"));
    }
}

/// The rectangle of the timeline, from the replay's first second to its last.
struct Track<'a> {
    rect: Rect,
    deck: &'a Deck,
}

impl Track<'_> {
    fn span(&self) -> RangeInclusive<f64> {
        let ticks = &self.deck.status.ticks;
        let [first, last] = [ticks.start(), ticks.end()].map(|&tick| self.deck.seconds(tick));
        first..=last.max(first + 1e-3)
    }

    fn x_of(&self, tick: u64) -> f32 {
        self.rect.min.x
            + self.rect.width()
                * remap_clamp(self.deck.seconds(tick), self.span(), 0.0..=1.0) as f32
    }

    fn seconds_at(&self, x: f32) -> f64 {
        let share = (x - self.rect.min.x) / self.rect.width();
        remap_clamp(share.into(), 0.0..=1.0, self.span())
    }

    fn marks(&self, history: &History, field: &Field) -> Vec<Mark> {
        let mark = |turn, colour, words: String| Mark {
            x: self.x_of(self.deck.tick_of(turn)),
            colour,
            words,
        };
        let said = history.timeline.chat.iter().map(|chat| {
            mark(chat.turn, theme::TEXT, format!("{}: {}", field.name(chat.seat), chat.text))
        });
        let moved = history.timeline.seat_events.iter().map(|&(turn, event)| {
            mark(
                turn,
                theme::ACCENT,
                format!("{} {}", field.name(event.seat), presence_words(event.presence)),
            )
        });
        let is_base =
            |name: &str| field.content().kinds().any(|(_, it)| it.is_base && it.name == name);
        let razed = history.lost.iter().filter(|loss| is_base(&loss.kind)).map(|loss| {
            mark(loss.turn, theme::BAD, format!("{} loses a {}", field.name(loss.seat), loss.kind))
        });
        said.chain(moved).chain(razed).collect()
    }

    /// The battles: a stack of each seat's losses for every few points of the track.
    fn paint_losses(&self, ui: &Ui, history: &History, field: &Field) {
        let rect = self.rect.with_min_y(self.rect.min.y + 12.0).with_max_y(self.rect.max.y - 7.0);
        let mut bars = vec![[0.0_f32; MAX_SEATS]; ((rect.width() / BAR) as usize).max(1)];
        let last = bars.len() - 1;
        for loss in &history.lost {
            let bar = (self.x_of(self.deck.tick_of(loss.turn)) - rect.min.x) / BAR;
            bars[last.min(bar as usize)][loss.seat.index()] += loss.count as f32;
        }
        let most = bars.iter().map(|bar| bar.iter().sum()).fold(4.0, f32::max);
        for (index, bar) in bars.iter().enumerate() {
            let mut foot = rect.left_bottom() + vec2(index as f32 * BAR, 0.0);
            for (lost, player) in bar.iter().zip(&field.players).filter(|(lost, _)| **lost > 0.0) {
                let size = vec2(BAR - 1.0, -rect.height() * lost / most);
                ui.painter().rect_filled(
                    Rect::from_two_pos(foot, foot + size),
                    0.0,
                    theme::colour_of(player),
                );
                foot.y += size.y;
            }
        }
    }

    fn paint(&self, ui: &Ui, response: &Response, history: Option<&History>, field: &Field) {
        let (rect, status, painter) = (self.rect, &self.deck.status, ui.painter());
        let (rail, now) = (rect.with_min_y(rect.max.y - 6.0), self.x_of(status.tick));
        painter.rect_filled(rect, 2.0, theme::NIGHT);
        painter.rect_filled(rail.with_max_x(self.x_of(status.indexed_to)), 2.0, theme::EDGE);
        painter.rect_filled(rail.with_max_x(now), 2.0, theme::ACCENT);
        history.into_iter().for_each(|history| self.paint_losses(ui, history, field));
        let marks = history.map(|history| self.marks(history, field)).unwrap_or_default();
        for (index, mark) in marks.iter().enumerate() {
            let at = pos2(mark.x, rect.min.y + 6.0);
            painter.circle_filled(at, 3.5, mark.colour);
            widgets::name_spot(ui, index, at, || format!("Mark: {}", mark.words));
        }
        painter.vline(now, rect.y_range(), Stroke::new(1.5, theme::TEXT));
        painter.circle_filled(pos2(now, rail.center().y), 6.0, theme::TEXT);
        if let Some(point) = response.hover_pos() {
            response.clone().on_hover_ui_at_pointer(|ui| {
                ui.monospace(widgets::clock(Duration::from_secs_f64(self.seconds_at(point.x))));
                for mark in marks.iter().filter(|mark| (mark.x - point.x).abs() < 5.0).take(8) {
                    ui.colored_label(mark.colour, widgets::plain(&mark.words));
                }
            });
        }
    }
}

impl Viewer {
    pub(super) fn show_timeline(&mut self, ctx: &Context, stage: &Stage, keys: &Keys) {
        let area = widgets::anchored("timeline", Align2::LEFT_BOTTOM, vec2(MINIMAP_PANEL, 0.0));
        area.show(ctx, |ui| {
            theme::panel().show(ui, |ui| {
                ui.set_width(ctx.content_rect().width() - MINIMAP_PANEL - 18.0);
                self.show_track(ui, &stage.field);
                ui.horizontal(|ui| self.deck.show_buttons(ui, keys));
            });
        });
    }

    fn show_track(&mut self, ui: &mut Ui, field: &Field) {
        let size = vec2(ui.available_width(), 54.0);
        let (rect, response) = ui.allocate_exact_size(size, Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Slider, true, "Timeline"));
        let (track, playback) = (Track { rect, deck: &self.deck }, &self.deck.playback);
        track.paint(ui, &response, self.history.as_ref(), field);
        if response.drag_started() {
            self.resumes = self.deck.status.playing;
            playback.pause();
        }
        if let Some(point) = response.interact_pointer_pos() {
            self.deck.seek(track.seconds_at(point.x));
        }
        if response.drag_stopped() && self.resumes {
            playback.play();
        }
    }
}
