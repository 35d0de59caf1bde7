//! The replay viewer.

mod orders;
mod side;
mod take_over;
mod timeline;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use eframe::egui::{Align2, Button, Context, RichText, Ui, Vec2, lerp, vec2};
use side::Side;
use take_over::TakeOver;
use warstep_engine::{Identity, Seat};
use warstep_replays::{
    Error, Header, InterpolatedView, Log, Playback, PlaybackStatus, ReplayOptions, RulesChoice,
    Summary,
};
use warstep_skirmish::{Skirmish, View};

use crate::app::Screen;
use crate::history::{History, verdict};
use crate::keys::Hotkey;
use crate::play::Feed;
use crate::screens::Library;
use crate::shell::Shell;
use crate::stage::{MINIMAP_PANEL, Stage};
use crate::theme;
use crate::widgets::{self, anchored};

pub struct Viewer {
    deck: Deck,
    stage: Option<Stage>,
    history: Option<History>,
    side: Side,
    take_over: Option<TakeOver>,
    seat: Option<Seat>,
    shows_orders: bool,
    /// Whether to play on when the timeline is let go.
    resumes: bool,
}

/// The playback, and the arithmetic of its time.
struct Deck {
    playback: Playback<Skirmish>,
    /// The rules that play the log, under which a match continues from it.
    rules: RulesChoice,
    /// Whether those are older rules whose state the current ones can load.
    can_convert: bool,
    header: Header,
    /// It is there once the log has been read.
    summary: Option<Arc<Summary>>,
    status: PlaybackStatus,
}

impl Deck {
    fn tick_of(&self, turn: u32) -> u64 {
        u64::from(turn) * u64::from(self.header.setup.turn_ticks)
    }

    /// The game time at a tick. The players' pauses take none.
    fn seconds(&self, tick: u64) -> f64 {
        let Some(summary) = &self.summary else { return 0.0 };
        let turns = tick as f64 / f64::from(self.header.setup.turn_ticks);
        let [from, to] =
            [0, 1].map(|next| summary.time_at((turns as u32).saturating_add(next)).as_secs_f64());
        lerp(from..=to, turns.fract())
    }

    /// Goes to the first turn at a game time, or to the very end.
    fn seek(&self, seconds: f64) {
        let Some(summary) = &self.summary else { return };
        let time = Duration::from_secs_f64(seconds.max(0.0));
        self.playback.seek(if time < summary.duration() {
            self.tick_of(summary.turn_at(time))
        } else {
            u64::MAX
        });
    }

    fn clock(&self, tick: u64) -> String {
        widgets::clock(Duration::from_secs_f64(self.seconds(tick)))
    }

    fn turn(&self) -> u32 {
        (self.status.tick / u64::from(self.header.setup.turn_ticks)) as u32
    }
}

impl Viewer {
    /// Starts to play a log, or says at once why it is no replay of this game.
    pub fn new(log: Log) -> Result<Self, Error> {
        let header = log.header()?;
        let (ruleset, rules) = (log.find_ruleset::<Skirmish>()?, log.options().rules.clone());
        let can_convert = ruleset.module().is_some()
            && ruleset.identity().can_share_state_with(&Identity::from_game::<Skirmish>());
        let playback = Playback::open(log);
        playback.play();
        Ok(Self {
            deck: Deck {
                status: playback.status(),
                playback,
                rules,
                can_convert,
                header,
                summary: None,
            },
            stage: None,
            history: None,
            side: Side::default(),
            take_over: None,
            seat: None,
            shows_orders: true,
            resumes: false,
        })
    }

    pub fn open(shell: &Shell, path: &Path) -> Result<Self, Error> {
        let options =
            ReplayOptions { data_directory: Some(shell.home.clone()), ..ReplayOptions::default() };
        Self::new(Log::open(path)?.with_options(options))
    }

    pub fn enter(shell: &mut Shell, path: &Path) -> Option<Screen> {
        shell.attempt(Self::open(shell, path)).map(|viewer| Screen::Viewer(Box::new(viewer)))
    }

    /// Goes to the last moment, and offers to play on from it.
    pub fn offer_the_end(&mut self) {
        self.deck.playback.seek(u64::MAX);
        if self.deck.status.live_seat.is_none() {
            self.offer_to_take_over();
        }
    }

    fn offer_to_take_over(&mut self) {
        self.deck.playback.pause();
        let person = self.deck.header.setup.players.iter().position(|player| player.bot.is_none());
        let seat = self.seat.or(self.deck.header.local_seat);
        self.take_over = Some(TakeOver::new(seat.unwrap_or(Seat(person.unwrap_or(0) as u8))));
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) -> Option<Screen> {
        ui.request_repaint();
        self.deck.status = self.deck.playback.status();
        self.deck.summary = self.deck.playback.summary();
        History::follow(&mut self.history, &self.deck.playback, ui.time());
        let Some(frame) = self.deck.playback.frame() else {
            if let Some(share) = self.deck.status.seek_progress {
                widgets::sheet(ui, "seeking", 240.0, |ui| {
                    ui.label(format!("Seeking: {:.0}%", share * 100.0))
                });
            }
            // A corrupt replay has its error before its first frame, and plays up to that point.
            let error = self.deck.status.error.as_ref().filter(|_| !self.deck.status.seeking)?;
            shell.problem = Some(widgets::capitalised(error));
            return Some(Library::open(ui, shell));
        };
        let (view, blend) = moment(&frame);
        let stage =
            self.stage.take().map_or_else(|| Stage::new(ui, &self.deck.header.setup, view), Ok);
        let Some(mut stage) = shell.attempt(stage) else { return Some(Library::open(ui, shell)) };
        let screen = ui.content_rect();
        stage.field.camera.frame(screen, screen.with_max_y(screen.max.y - timeline::HEIGHT));
        stage.advance(ui, view, blend, 0);
        stage.react(&self.deck.playback.take_effects(), &mut shell.speaker);

        let mut leave = false;
        if self.take_over.is_none() && shell.problem.is_none() {
            for hotkey in stage.take_input(ui, &shell.preferences, false) {
                leave |= hotkey == Hotkey::Menu;
                self.deck.obey(hotkey);
            }
        }
        let next = self.show_take_over(ui, shell, &stage);
        leave |= self.show_bar(ui, &stage);
        stage.show_minimap(ui);
        self.show_timeline(ui, &stage, &shell.preferences.keys);
        if self.deck.status.live_seat.is_none() {
            self.side.show(ui, &self.deck, &stage, self.history.as_ref());
        }
        self.show_captions(ui, &stage);
        stage.paint(ui, &shell.preferences, &mut shell.speaker);
        if self.shows_orders {
            orders::paint(ui, &stage.field, &frame);
        }
        self.stage = Some(stage);
        next.or_else(|| leave.then(|| Library::open(ui, shell)))
    }

    /// The buttons along the top. It gives whether the player wants to leave.
    fn show_bar(&mut self, ctx: &Context, stage: &Stage) -> bool {
        let mut leave = false;
        anchored("replay", Align2::LEFT_TOP, Vec2::ZERO).show(ctx, |ui| {
            theme::bar().show(ui, |ui| {
                ui.horizontal(|ui| {
                    leave = ui.button("Back").clicked();
                    if self.deck.status.live_seat.is_some() {
                        ui.label("Your own view only, while you can still play in this match");
                        return;
                    }
                    self.choose_fog(ui, stage);
                    ui.checkbox(&mut self.shows_orders, "Orders");
                    let is_open = stage.field.view().outcome.is_none();
                    if ui.add_enabled(is_open, Button::new("Take over")).clicked() {
                        self.offer_to_take_over();
                    }
                });
            });
            theme::bar().show(ui, |ui| stage.show_standings(ui));
        });
        leave
    }

    fn choose_fog(&mut self, ui: &mut Ui, stage: &Stage) {
        let name = |seat: Option<Seat>| match seat {
            None => RichText::new("No fog"),
            Some(seat) => {
                RichText::new(format!("Fog of {}", widgets::plain(stage.field.name(seat))))
            }
        };
        let seats = [None].into_iter().chain(self.deck.header.setup.seats().map(Some));
        if let Some(seat) =
            widgets::choice(ui, "Fog", (180.0, name(self.seat)), seats.map(|it| (it, name(it))))
        {
            self.seat = seat;
            self.deck.playback.set_seat(seat);
        }
    }

    /// What was just said, how the match ended, and what is wrong with the file.
    fn show_captions(&self, ctx: &Context, stage: &Stage) {
        let (field, deck, mut feed) = (&stage.field, &self.deck, Feed::default());
        let said = self.history.iter().flat_map(|history| &history.timeline.chat);
        let so_far = Vec::from_iter(said.take_while(|chat| chat.turn <= deck.turn()));
        for chat in &so_far[so_far.len().saturating_sub(8)..] {
            let age = deck.seconds(deck.status.tick) - deck.seconds(deck.tick_of(chat.turn));
            let line = format!("{}: {}", field.name(chat.seat), chat.text);
            feed.add(&line, field.colour(chat.seat), ctx.time() - age);
        }
        if let Some(outcome) = field.view().outcome {
            feed.add(&verdict(&field.players, outcome), theme::ACCENT, ctx.time());
        }
        if let Some(share) = deck.status.seek_progress {
            feed.add(&format!("Seeking: {:.0}%", share * 100.0), theme::ACCENT, ctx.time());
        }
        if let Some(error) = &deck.status.error {
            feed.add(&widgets::capitalised(error), theme::BAD, ctx.time());
        }
        let area = anchored("captions", Align2::LEFT_BOTTOM, vec2(8.0, -MINIMAP_PANEL - 8.0));
        area.interactable(false).show(ctx, |ui| feed.show_recent(ui, false));
    }
}

/// The view to draw, and how far through its step. Backwards, that is the later view's step undone.
fn moment(frame: &InterpolatedView<Skirmish>) -> (&Arc<View>, f32) {
    match frame.current.tick.wrapping_sub(frame.previous.tick) {
        u32::MAX if frame.blend < 1.0 && frame.previous.seat == frame.seat => {
            (&frame.previous, 1.0 - frame.blend)
        }
        1 => (&frame.current, frame.blend),
        _ => (&frame.current, 1.0),
    }
}
