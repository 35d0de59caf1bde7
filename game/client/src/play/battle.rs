//! A match being played or watched live.

use std::time::Duration;

use eframe::egui::{Align2, Context, Key, Modifiers, RichText, Ui, Vec2, vec2};
use warstep_engine::{Input, Setup, SetupError};
use warstep_net::{InputDelay, InterpolatedView, Phase, limits};
use warstep_skirmish::Skirmish;

use super::Link;
use super::dialogs::Dialog;
use crate::app::Screen;
use crate::keys::Hotkey;
use crate::stage::{CONSOLE_HEIGHT, MINIMAP_PANEL, Stage};
use crate::theme;
use crate::widgets::{self, anchored};

/// The speeds that the keys step through, as percentages.
const SPEEDS: [u16; 8] = [25, 50, 75, 100, 150, 200, 300, 400];

pub struct Battle {
    pub stage: Stage,
    pub dialog: Option<Dialog>,
    /// Whether the match is paused only because the dialog is open.
    pub paused_for_dialog: bool,
    /// The commands that never ran, until the player has read them.
    pub undelivered: Vec<String>,
    pub shows_network: bool,
    pub delay: InputDelay,
    /// Whether the player has chosen to wait through this loss of quorum.
    pub waits: bool,
    /// Which seats were out of the match on the last frame.
    defeated: Vec<bool>,
    /// The message being typed, and whether it is for allies only.
    draft: Option<(String, bool)>,
    turn_ticks: u32,
}

impl Battle {
    pub fn new(
        ctx: &Context,
        setup: &Setup,
        frame: &InterpolatedView<Skirmish>,
    ) -> Result<Self, SetupError> {
        Ok(Self {
            stage: Stage::new(ctx, setup, &frame.current)?,
            dialog: None,
            paused_for_dialog: false,
            undelivered: Vec::new(),
            shows_network: false,
            delay: InputDelay::Auto,
            waits: false,
            defeated: frame.current.seats.iter().map(|seat| seat.defeated).collect(),
            draft: None,
            turn_ticks: setup.turn_ticks.into(),
        })
    }

    pub(super) fn show(&mut self, ui: &mut Ui, link: &mut Link<'_>) -> Option<Screen> {
        let is_live = !matches!(link.status.phase, Phase::Over(_) | Phase::Failed(_));
        let screen = ui.content_rect();
        self.stage.field.camera.frame(screen, screen.with_max_y(screen.max.y - CONSOLE_HEIGHT));
        self.follow(ui, link);
        let mut next = None;
        if is_live {
            ui.request_repaint();
            let mut hotkeys = Vec::new();
            if self.dialog.is_none() && link.shell.problem.is_none() {
                hotkeys = self.stage.take_input(ui, &link.shell.preferences, self.draft.is_some());
            }
            self.stage.show_console(ui, &link.shell.preferences.keys);
            self.show_chat(ui, link);
            self.show_network(ui, link);
            next = self.show_waiting(ui, link).or_else(|| self.show_dialog(ui, link));
            // What a key or a click opens is first drawn on the next frame, or it would close it too.
            hotkeys.extend(self.show_bars(ui, link));
            hotkeys.into_iter().for_each(|hotkey| self.obey(hotkey, link));
            self.stage.commands.drain(..).for_each(|command| link.handle.command(command));
        }
        self.stage.paint(ui, &link.shell.preferences, &mut link.shell.speaker);
        next
    }

    /// Takes the match's newest view and effects.
    fn follow(&mut self, ctx: &Context, link: &mut Link<'_>) {
        let stage = &mut self.stage;
        link.handle.ruleset().iter().for_each(|ruleset| stage.set_ruleset(ruleset));
        stage.pending.delay_ticks = (u32::from(link.status.delay_turns) + 1) * self.turn_ticks + 2;
        if let Some(frame) = link.handle.frame() {
            let blend = if frame.current.tick == frame.previous.tick { 1.0 } else { frame.blend };
            stage.advance(ctx, &frame.current, blend, frame.rollbacks);
        }
        stage.react(&link.handle.effects(), &mut link.shell.speaker);
        let view = stage.field.view();
        stage.can_command = view.seat.is_some_and(|seat| !view.seats[seat.index()].defeated);
        for ((was, now), player) in
            self.defeated.iter_mut().zip(&view.seats).zip(&stage.field.players)
        {
            if !std::mem::replace(was, now.defeated) && now.defeated {
                link.feed.add(&format!("{} is out", player.name), theme::ACCENT, ctx.time());
            }
        }
    }

    fn obey(&mut self, hotkey: Hotkey, link: &Link<'_>) {
        let is_seated = link.status.seat.is_some();
        match hotkey {
            Hotkey::Menu => self.open_menu(link),
            Hotkey::Network => self.shows_network ^= !link.is_solo(),
            Hotkey::Chat if is_seated => self.draft = Some((String::new(), false)),
            Hotkey::Pause if is_seated => link.handle.input(Input::Pause(!link.status.paused)),
            Hotkey::Faster if is_seated => link.change_speed(true),
            Hotkey::Slower if is_seated => link.change_speed(false),
            _ => {}
        }
    }

    /// The buttons and the clock at the upper left, and the means at the upper right. It gives the
    /// button that was clicked.
    fn show_bars(&self, ctx: &Context, link: &Link<'_>) -> Option<Hotkey> {
        let buttons = [Hotkey::Menu, Hotkey::Pause, Hotkey::Chat, Hotkey::Network];
        let applies = |hotkey: &Hotkey| match hotkey {
            Hotkey::Chat | Hotkey::Pause if link.status.seat.is_none() => false,
            Hotkey::Chat | Hotkey::Network => !link.is_solo(),
            _ => true,
        };
        let mut clicked = None;
        anchored("clock", Align2::LEFT_TOP, Vec2::ZERO).show(ctx, |ui| {
            theme::bar().show(ui, |ui| {
                ui.horizontal(|ui| {
                    for hotkey in buttons.into_iter().filter(applies) {
                        if widgets::keyed(ui, hotkey, &link.shell.preferences.keys) {
                            clicked = Some(hotkey);
                        }
                    }
                    let clock =
                        widgets::clock(Duration::from_secs_f32(self.stage.field.game_seconds()));
                    widgets::figure(ui, "Clock", RichText::new(clock).size(16.0));
                    if link.status.speed_percent != 100 {
                        ui.colored_label(
                            theme::ACCENT,
                            format!("Speed {}%", link.status.speed_percent),
                        );
                    }
                    if link.status.seat.is_none() {
                        ui.weak("Watching");
                    }
                });
            });
        });
        anchored("means", Align2::RIGHT_TOP, Vec2::ZERO).show(ctx, |ui| {
            theme::bar().show(ui, |ui| match self.stage.can_command {
                true => self.stage.show_means(ui),
                false => self.stage.show_standings(ui),
            });
        });
        clicked
    }

    fn show_chat(&mut self, ctx: &Context, link: &Link<'_>) {
        let lift = MINIMAP_PANEL + if self.draft.is_some() { 50.0 } else { 8.0 };
        let feed = anchored("feed", Align2::LEFT_BOTTOM, vec2(8.0, -lift)).interactable(false);
        feed.show(ctx, |ui| link.feed.show_recent(ui, self.draft.is_some()));
        let Some((text, allies_only)) = &mut self.draft else { return };
        *allies_only ^= ctx.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Tab));
        anchored("chat", Align2::LEFT_BOTTOM, vec2(0.0, -MINIMAP_PANEL - 2.0)).show(ctx, |ui| {
            theme::panel().show(ui, |ui| {
                ui.horizontal(|ui| {
                    let whom = ui.button(if *allies_only { "To allies" } else { "To all" });
                    *allies_only ^= whom.on_hover_text("Tab changes it").clicked();
                    let id = ui.scope_id().with("message");
                    ui.memory_mut(|memory| memory.request_focus(id));
                    let line = widgets::line(text, "Message").char_limit(limits::CHAT_CHARS).id(id);
                    ui.add(line.desired_width(380.0).lock_focus(true).return_key(None));
                });
            });
        });
        let [send, drop] =
            [Key::Enter, Key::Escape].map(|key| ctx.input(|input| input.key_pressed(key)));
        if let Some(text) = widgets::filled(text).filter(|_| send) {
            link.handle.input(Input::Chat { text, allies_only: *allies_only });
        }
        if send || drop {
            self.draft = None;
            ctx.memory_mut(|memory| memory.stop_text_input());
        }
    }
}

impl Link<'_> {
    pub(super) fn change_speed(&self, faster: bool) {
        let (now, mut speeds) = (self.status.speed_percent, SPEEDS.into_iter());
        let next = if faster { speeds.find(|&it| it > now) } else { speeds.rfind(|&it| it < now) };
        next.into_iter().for_each(|percent| self.handle.input(Input::Speed(percent)));
    }
}
