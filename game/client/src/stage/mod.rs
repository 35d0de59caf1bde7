//! The field with a player's hands on it: camera, selection, orders and the panels for them.
//! A match and a replay both stand on it.

mod alerts;
mod card;
mod commander;
mod console;
mod details;
mod overlay;
mod pending;
mod selection;
mod steering;

use std::sync::Arc;

use alerts::Alerts;
pub use console::{CONSOLE_HEIGHT, MINIMAP_PANEL};
use eframe::egui::{
    Context, CursorIcon, Event, FocusDirection, Key, Modifiers, Order, PointerButton, Pos2, Rect,
    Ui,
};
use overlay::Marker;
pub use overlay::destination;
use pending::Pending;
use selection::Selection;
use warstep_engine::{Setup, SetupError};
use warstep_skirmish::{Command, Effect, View};

use crate::field::{Emphasis, Field, Minimap};
use crate::keys::{self, Binding, Hotkey, Keys};
use crate::preferences::Preferences;
use crate::sound::{Sound, Speaker};

/// A press that moves less than this many points before its release is a click.
const CLICK_POINTS: f32 = 5.0;

/// Whether no panel covers a point.
fn is_field(ctx: &Context, point: Pos2) -> bool {
    ctx.layer_id_at(point).is_none_or(|layer| layer.order == Order::Background)
}

pub struct Stage {
    pub field: Field,
    pub selection: Selection,
    pub pending: Pending,
    /// Whether the viewer plays its seat, and does not only watch.
    pub can_command: bool,
    /// The buttons whose commands the match's rules lack, once those are known.
    unsupported_hotkeys: Option<Vec<Hotkey>>,
    /// The commands given since the owner last took them.
    pub commands: Vec<Command>,
    minimap: Minimap,
    alerts: Alerts,
    markers: Vec<Marker>,
    sounds: Vec<Sound>,
    /// The button that waits for a target.
    aim: Option<Binding>,
    /// Whether it waits only for as long as Shift is held.
    aim_repeats: bool,
    /// The cell where the selection box began.
    dragged_from: Option<Pos2>,
    /// Whether the pointer is dragging the view across the minimap.
    panning: bool,
    time: f64,
}

impl Stage {
    pub fn new(ctx: &Context, setup: &Setup, view: &Arc<View>) -> Result<Self, SetupError> {
        let mut field = Field::new(ctx, setup, view)?;
        field.camera.look_at(field.home());
        Ok(Self {
            unsupported_hotkeys: None,
            minimap: Minimap::new(ctx, &field.rules.map),
            field,
            selection: Selection::default(),
            pending: Pending::default(),
            can_command: false,
            commands: Vec::new(),
            alerts: Alerts::default(),
            markers: Vec::new(),
            sounds: Vec::new(),
            aim: None,
            aim_repeats: false,
            dragged_from: None,
            panning: false,
            time: ctx.time(),
        })
    }

    /// Moves on to a view. See [`Field::advance`].
    pub fn advance(&mut self, ctx: &Context, view: &Arc<View>, blend: f32, rollbacks: u64) {
        let is_new = !Arc::ptr_eq(view, self.field.roster.view());
        self.time = ctx.time();
        self.field.advance(ctx, view, blend, rollbacks);
        if is_new {
            self.pending.settle(&self.field);
        }
    }

    pub fn react(&mut self, effects: &[Effect], speaker: &mut Speaker) {
        self.field.react(effects, speaker);
        if self.can_command {
            effects.iter().for_each(|effect| self.announce(effect));
        }
    }

    /// Acts on the frame's clicks and keys in the order that they came, however slow the frame.
    /// While the player is `typing`, keys do nothing. It gives the hotkeys that are not for the stage.
    pub fn take_input(
        &mut self,
        ctx: &Context,
        preferences: &Preferences,
        typing: bool,
    ) -> Vec<Hotkey> {
        steering::steer(ctx, &mut self.field.camera, preferences);
        if !typing {
            // Tab and the arrows are the game's, and must not wander from button to button.
            ctx.memory_mut(|memory| memory.move_focus(FocusDirection::None));
        }
        let mut others = Vec::new();
        for event in ctx.input(|input| input.events.clone()) {
            match event {
                Event::PointerButton { pos, button, pressed: true, modifiers }
                    if is_field(ctx, pos) =>
                {
                    self.press_at(pos, button, modifiers);
                }
                Event::PointerButton {
                    pos,
                    button: PointerButton::Primary,
                    pressed: false,
                    modifiers,
                } => {
                    self.release_at(pos, modifiers);
                }
                Event::Key { key, physical_key, pressed: true, repeat, modifiers } if !typing => {
                    // Shift and many layouts turn a number key into another sign.
                    match keys::group_of(physical_key.unwrap_or(key)) {
                        Some(_) if repeat => {}
                        Some(group) => {
                            self.selection.press_group(
                                &mut self.field,
                                group,
                                modifiers,
                                self.time,
                            );
                        }
                        None => {
                            others.extend(self.press_key(key, modifiers, repeat, &preferences.keys))
                        }
                    }
                }
                _ => {}
            }
        }
        let shift_is_up = self.aim_repeats && !ctx.input(|input| input.modifiers.shift);
        if shift_is_up || self.aim.is_some_and(|aim| !self.card().contains(&aim)) {
            (self.aim, self.aim_repeats) = (None, false);
        }
        others
    }

    fn press_at(&mut self, point: Pos2, button: PointerButton, modifiers: Modifiers) {
        match (button, self.aim) {
            (PointerButton::Primary, Some(aim)) => {
                self.fire(aim, self.target_at(point), modifiers.shift)
            }
            (PointerButton::Primary, None) => {
                self.dragged_from = Some(self.field.camera.to_map(point))
            }
            (PointerButton::Secondary, Some(_)) => self.aim = None,
            (PointerButton::Secondary, None) => self.act_on(self.target_at(point), modifiers.shift),
            _ => {}
        }
    }

    fn release_at(&mut self, point: Pos2, modifiers: Modifiers) {
        let Some(from) = self.dragged_from.take() else { return };
        let camera = &self.field.camera;
        let found = if camera.to_screen(from).distance(point) < CLICK_POINTS {
            self.selection.click(&self.field, point, modifiers, self.time)
        } else {
            self.selection.enclose(
                &self.field,
                Rect::from_two_pos(from, camera.to_map(point)),
                modifiers,
            )
        };
        self.sounds.extend(found.then_some(Sound::Select));
    }

    fn press_key(
        &mut self,
        key: Key,
        modifiers: Modifiers,
        repeat: bool,
        keys: &Keys,
    ) -> Option<Hotkey> {
        let has_key = |button: &Binding| keys.bound_to(*button, self.field.content()) == Some(key);
        if let Some(button) = self.card().into_iter().find(has_key) {
            // A held key trains unit after unit, and does nothing else again.
            if !repeat || matches!(button, Binding::Make(_)) {
                self.press(button, modifiers.shift);
            }
            return None;
        }
        match keys.hotkey(key) {
            step @ Some(Hotkey::StepBack | Hotkey::StepOn) => step,
            _ if repeat => None,
            _ if key == Key::Escape => self.aim.take().is_none().then_some(Hotkey::Menu),
            Some(hotkey) if self.can_command => self.shortcut(hotkey, modifiers),
            hotkey => hotkey,
        }
    }

    /// Selects or looks at something. It gives back a hotkey that does neither.
    fn shortcut(&mut self, hotkey: Hotkey, modifiers: Modifiers) -> Option<Hotkey> {
        let (field, selection) = (&mut self.field, &mut self.selection);
        match hotkey {
            Hotkey::IdleWorker if modifiers.command => {
                selection.set(selection::idle_workers(field).to_vec())
            }
            Hotkey::IdleWorker => selection.cycle(field, &selection::idle_workers(field)),
            Hotkey::NextBase => selection.cycle(field, &selection::bases(field)),
            Hotkey::Army => selection.set(selection::army(field)),
            Hotkey::NextKind => selection.focus_next_kind(field),
            Hotkey::LastAlert => {
                self.alerts.last.into_iter().for_each(|at| field.camera.look_at(at))
            }
            other => return Some(other),
        }
        None
    }

    /// Draws the field with all that the player has done to it, and sounds the answers.
    pub fn paint(&mut self, ui: &Ui, preferences: &Preferences, speaker: &mut Speaker) {
        let pointer = ui.pointer_hover_pos().filter(|&point| is_field(ui, point));
        let hovered = pointer.and_then(|point| {
            self.field.unit_at(point).map(|unit| unit.id).or_else(|| self.field.ore_at(point))
        });
        let all_bars = preferences.all_health_bars != ui.input(|input| input.modifiers.alt);
        self.field.paint(ui, &Emphasis { selected: self.selection.ids(), hovered, all_bars });
        self.field.name_things(ui);
        self.paint_overlay(ui, pointer);
        if matches!(self.aim, Some(Binding::Hotkey(_))) {
            ui.set_cursor_icon(CursorIcon::Crosshair);
        }
        self.sounds.drain(..).for_each(|sound| speaker.play(sound));
    }
}
