//! The player's settings and keys.

use eframe::egui::{Button, Context, Event, Grid, Key, RichText, ScrollArea, Slider, Ui, vec2};
use warstep_skirmish::{Content, DEFAULT_CONTENT};

use crate::keys::{self, Binding, Keys};
use crate::preferences::{self, Preferences};
use crate::shell::Shell;
use crate::sound::Sound;
use crate::{theme, widgets};

pub struct SettingsScreen {
    /// The kinds that can be given keys.
    content: Content,
    /// The binding that the next key is for.
    listening: Option<Binding>,
}

impl Default for SettingsScreen {
    fn default() -> Self {
        Self::new(Content::parse(DEFAULT_CONTENT).expect("the built-in content is sound"))
    }
}

impl SettingsScreen {
    pub fn new(content: Content) -> Self {
        Self { content, listening: None }
    }

    /// Draws the settings, and gives whether the player is done.
    pub fn show(&mut self, ctx: &Context, shell: &mut Shell) -> bool {
        self.listen(ctx, &mut shell.preferences.keys);
        let mut done = false;
        let dismissed = widgets::dialog(ctx, "Settings", 960.0, |ui| {
            ui.horizontal_top(|ui| {
                ui.vertical(|ui| {
                    ui.set_width(250.0);
                    general(ui, shell);
                });
                ui.add_space(24.0);
                ui.vertical(|ui| self.keys(ui, &mut shell.preferences.keys));
            });
            ui.separator();
            done = ui.add_sized([150.0, 34.0], widgets::primary("Done")).clicked();
        });
        done || dismissed
    }

    /// Takes the next key for the binding that waits. Escape, the numbers and the modifiers have
    /// work that cannot change.
    fn listen(&mut self, ctx: &Context, bound: &mut Keys) {
        let Some(binding) = self.listening else { return };
        let is_modifier = |key: Key| {
            ["Shift", "Control", "Alt", "Super"].iter().any(|it| key.name().starts_with(it))
        };
        let pressed = ctx.input_mut(|input| {
            let events = input.events.extract_if(.., |event| matches!(event, Event::Key { .. }));
            events.fold(None, |found, event| match event {
                Event::Key { key, pressed: true, .. } if !is_modifier(key) => found.or(Some(key)),
                _ => found,
            })
        });
        if let Some(key) = pressed.filter(|&key| keys::group_of(key).is_none()) {
            self.listening = None;
            if key != Key::Escape {
                bound.rebind(binding, key, &self.content);
            }
        }
    }

    fn keys(&mut self, ui: &mut Ui, keys: &mut Keys) {
        widgets::caption(ui, "Keys");
        let bindings = Vec::from_iter(Binding::all(&self.content));
        let rows = bindings.len().div_ceil(3);
        ScrollArea::vertical().max_height(390.0).min_scrolled_height(390.0).show(ui, |ui| {
            Grid::new("keys").spacing([14.0, 3.0]).show(ui, |ui| {
                for row in 0..rows {
                    bindings.iter().skip(row).step_by(rows).for_each(|&it| self.key(ui, keys, it));
                    ui.end_row();
                }
            });
        });
        ui.horizontal(|ui| {
            if ui.button("Reset keys").clicked() {
                *keys = Keys::default();
            }
            ui.weak("Click a key, then press the new one. The numbers are the control groups.");
        });
    }

    fn key(&mut self, ui: &mut Ui, keys: &Keys, binding: Binding) {
        let label = widgets::plain(binding.label(&self.content));
        let (waits, rival) = (self.listening == Some(binding), keys.rival(binding, &self.content));
        let key = keys.bound_to(binding, &self.content).map_or("none", Key::name);
        let colour = if rival.is_some() { theme::BAD } else { theme::ACCENT };
        let text = RichText::new(if waits { "…" } else { key }).monospace().color(colour);
        let button = ui.add(Button::new(text).selected(waits).min_size(vec2(94.0, 0.0)));
        let mut button = button.accessible_name(format!("Key for {label}: {key}"));
        if let Some(rival) = rival {
            button =
                button.on_hover_text(format!("{} has this key too", rival.label(&self.content)));
        }
        if button.clicked() {
            self.listening = Some(binding);
        }
        ui.label(label);
    }
}

fn general(ui: &mut Ui, shell: &mut Shell) {
    let Preferences {
        volume,
        scale,
        scroll_speed,
        edge_scrolling,
        all_health_bars,
        full_screen,
        ..
    } = &mut shell.preferences;
    let slider = |ui: &mut Ui, name: &str, value: &mut u16, range| {
        let label = ui.label(name);
        ui.add(Slider::new(value, range).step_by(5.0).suffix("%")).labelled_by(label.id)
    };
    widgets::caption(ui, "Sound");
    if slider(ui, "Volume", volume, preferences::VOLUME).changed() {
        shell.speaker.play(Sound::Order);
    }
    if let Some(problem) = shell.speaker.problem() {
        ui.label(RichText::new(problem).small().weak());
    }
    widgets::caption(ui, "Picture");
    slider(ui, "Scale, as far as there is room", scale, preferences::SCALE);
    ui.checkbox(full_screen, "Full screen");
    ui.checkbox(all_health_bars, "Always show health bars");
    widgets::caption(ui, "Scrolling");
    slider(ui, "Speed", scroll_speed, preferences::SCROLL_SPEED);
    ui.checkbox(edge_scrolling, "Scroll at the screen's edges");
}
