//! The command card: a button for everything that the selection can do.

use eframe::egui::{RichText, ScrollArea, Ui, Vec2};
use warstep_skirmish::{Content, Kind, TICK_HZ};

use super::Stage;
use crate::art::{self, Glyph};
use crate::field::length;
use crate::keys::{Binding, Hotkey, Keys};
use crate::theme;
use crate::widgets::{Tile, plain};

const BUTTON: f32 = 62.0;
const GAP: f32 = 4.0;

/// Five buttons across and two down. More scroll.
pub const SIZE: Vec2 = Vec2::new(5.0 * BUTTON + 4.0 * GAP, 2.0 * BUTTON + GAP);

fn describe(hotkey: Hotkey) -> (Glyph, &'static str) {
    match hotkey {
        Hotkey::Attack => (Glyph::Attack, "Attack a target, or fight all the way to a place."),
        Hotkey::Move => (Glyph::Move, "Go to a place, whatever is on the way."),
        Hotkey::Stop => (Glyph::Stop, "Drop all orders."),
        Hotkey::Hold => (Glyph::Hold, "Stand and fire, and never give chase."),
        Hotkey::Patrol => (Glyph::Patrol, "Go to and fro, and fight whatever comes near."),
        Hotkey::March => (Glyph::March, "Attack-move in formation, at the speed of the slowest."),
        Hotkey::Rally => (Glyph::Rally, "Set where new units go. Workers sent to ore mine it."),
        _ => (
            Glyph::Cancel,
            "Call off the last unit in the queue, or the building, for a full refund.",
        ),
    }
}

impl Stage {
    pub(super) fn show_card(&mut self, ui: &mut Ui, keys: &Keys) {
        ui.set_min_size(SIZE);
        ui.set_max_size(SIZE);
        ui.spacing_mut().item_spacing = Vec2::splat(GAP);
        ui.spacing_mut().scroll.floating = true;
        let buttons = self.card();
        ScrollArea::vertical().show(ui, |ui| {
            for row in buttons.chunks(5) {
                ui.horizontal(|ui| row.iter().for_each(|&button| self.button(ui, button, keys)));
            }
        });
    }

    fn button(&mut self, ui: &mut Ui, button: Binding, keys: &Keys) {
        let content = self.field.content();
        let colour = self.field.view().seat.map_or(theme::FAINT, |seat| self.field.colour(seat));
        let (picture, refusal) = match button {
            Binding::Hotkey(hotkey) => (art::glyph(ui, describe(hotkey).0), None),
            Binding::Make(kind) => {
                let refusal = self.pending.check(&self.field, kind).err();
                let reason = refusal.map(|refusal| self.explain(refusal, kind));
                (art::portrait(ui, content[kind].shape, colour), reason)
            }
        };
        let (name, key) = (plain(button.label(content)), keys.bound_to(button, content));
        let (lit, dim) = (self.aim == Some(button), refusal.is_some());
        let corner = key.map(|key| key.name().to_owned());
        let tile =
            Tile { caption: Some(&name), corner, lit, dim, ..Tile::new(picture, &name, BUTTON) };
        let response = tile.show(ui).on_hover_ui(|ui| {
            let key = key.map(|key| format!("  [{}]", key.name())).unwrap_or_default();
            ui.label(RichText::new(format!("{name}{key}")).color(theme::ACCENT));
            match button {
                Binding::Hotkey(hotkey) => _ = ui.label(describe(hotkey).1),
                Binding::Make(kind) => offer(ui, content, &content[kind]),
            }
            if let Some(refusal) = &refusal {
                ui.colored_label(theme::BAD, refusal);
            }
        });
        if response.clicked() {
            self.press(button, ui.input(|input| input.modifiers.shift));
        }
    }
}

/// A kind's price and worth.
fn offer(ui: &mut Ui, content: &Content, kind: &Kind) {
    let mut price = format!("{} ore  ·  {} s", kind.cost, kind.build_ticks / TICK_HZ as u32);
    if kind.supply > 0 {
        price += &format!("  ·  {} supply", kind.supply);
    }
    ui.colored_label(theme::ORE, price);
    ui.label(plain(&kind.about));
    ui.weak(format!("{} health  ·  {}", kind.health, figures(content, kind)));
}

/// A kind's weapon, speed and armour in one line.
pub fn figures(content: &Content, kind: &Kind) -> String {
    let mut parts = Vec::new();
    if let Some(weapon) = &kind.weapon {
        let damages = content.kinds().map(|(id, target)| (weapon.damage_to(id), &target.armour));
        let best = damages.max().filter(|&(most, _)| most > weapon.damage);
        let bonus = best.map(|(most, armour)| format!(" ({most} to {armour})")).unwrap_or_default();
        parts.push(format!("{} damage{bonus}", weapon.damage));
        parts.push(format!("range {:.1}", length(weapon.range)));
    }
    if !kind.is_building() {
        parts.push(format!("speed {:.1}", length(kind.speed) * TICK_HZ as f32));
        parts.push(format!("{} armour", kind.armour));
    }
    if kind.gives_supply > 0 {
        parts.push(format!("+{} supply", kind.gives_supply));
    }
    plain(&parts.join("  ·  "))
}
