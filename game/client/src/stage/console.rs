//! The panels along the bottom of a match, and the seats' means.

use eframe::egui::{Align2, Context, Grid, Image, PointerButton, RichText, Ui, Vec2, vec2};
use warstep_skirmish::Means;

use super::commander::Target;
use super::{Stage, card, selection};
use crate::keys::{Binding, Hotkey, Keys};
use crate::widgets::{self, Tile, anchored};
use crate::{art, theme};

const MINIMAP: f32 = 176.0;

/// The side of the minimap's panel.
pub const MINIMAP_PANEL: f32 = MINIMAP + 2.0 * FRAME;

/// The height of the panel between the minimap and the command card.
pub const CONSOLE_HEIGHT: f32 = DETAILS_HEIGHT + 2.0 * FRAME;

const DETAILS_HEIGHT: f32 = 112.0;

/// A panel's margin and edge.
const FRAME: f32 = 9.0;

impl Stage {
    /// The card comes first, so that the rest shows what a click on it did in the same frame.
    pub fn show_console(&mut self, ctx: &Context, keys: &Keys) {
        let mut width = ctx.content_rect().width() - MINIMAP_PANEL - 2.0 * FRAME;
        if self.can_command {
            anchored("card", Align2::RIGHT_BOTTOM, Vec2::ZERO)
                .show(ctx, |ui| theme::panel().show(ui, |ui| self.show_card(ui, keys)));
            anchored(
                "groups",
                Align2::LEFT_BOTTOM,
                vec2(MINIMAP_PANEL + 6.0, -CONSOLE_HEIGHT - 4.0),
            )
            .show(ctx, |ui| ui.horizontal(|ui| self.show_groups(ui, keys)));
            width -= card::SIZE.x + 2.0 * FRAME;
        }
        self.show_minimap(ctx);
        anchored("details", Align2::LEFT_BOTTOM, vec2(MINIMAP_PANEL, 0.0)).show(ctx, |ui| {
            theme::panel().show(ui, |ui| {
                let size = vec2(width.max(0.0), DETAILS_HEIGHT);
                let (_, rect) = ui.allocate_space(size);
                let mut inside = ui.new_child(eframe::egui::UiBuilder::new().max_rect(rect));
                inside.shrink_clip_rect(rect.expand(2.0));
                self.show_details(&mut inside);
            });
        });
        self.alerts.show_banner(ctx, MINIMAP_PANEL);
    }

    /// A left click looks there, or aims there. A right click gives an order.
    pub fn show_minimap(&mut self, ctx: &Context) {
        let area = anchored("minimap", Align2::LEFT_BOTTOM, Vec2::ZERO);
        let shown = area.show(ctx, |ui| {
            theme::panel().show(ui, |ui| {
                let (response, to_screen) = self.minimap.show(ui, MINIMAP, &self.field);
                self.alerts.paint_pings(&ui.painter_at(response.rect), to_screen, self.time);
                (response, to_screen)
            })
        });
        let (response, to_screen) = shown.inner.inner;
        let Some(point) = response.interact_pointer_pos() else { return };
        let target = Target::ground(to_screen.inverse() * point);
        let (left, right, queued) = ctx.input(|input| {
            let pressed = |button| input.pointer.button_pressed(button);
            (
                pressed(PointerButton::Primary),
                pressed(PointerButton::Secondary),
                input.modifiers.shift,
            )
        });
        match self.aim {
            Some(_) if right => self.aim = None,
            None if right => self.act_on(target, queued),
            Some(aim @ Binding::Hotkey(_)) if left => self.fire(aim, target, queued),
            _ if left || response.dragged_by(PointerButton::Primary) && self.panning => {
                self.field.camera.look_at(target.cell);
                return self.panning = true;
            }
            _ => {}
        }
        self.panning = false;
    }

    /// Buttons for the idle workers, the army and each control group.
    fn show_groups(&mut self, ui: &mut Ui, keys: &Keys) {
        ui.spacing_mut().item_spacing.x = 4.0;
        let rules = self.field.rules.clone();
        let colour = self.field.view().seat.map_or(theme::FAINT, |seat| self.field.colour(seat));
        let button = |ui: &mut Ui, shape, name: &str, key: &str, count: usize| {
            let (picture, caption) = (art::portrait(ui, shape, colour), count.to_string());
            let said = format!("{name}: {count}");
            let tile = Tile::new(picture, &said, 46.0);
            let tile =
                Tile { caption: Some(&caption), corner: Some(key.into()), dim: count == 0, ..tile };
            tile.show(ui).on_hover_text(name).clicked()
        };
        let shortcuts = [
            (
                Hotkey::IdleWorker,
                warstep_skirmish::Shape::Worker,
                selection::idle_workers(&self.field).len(),
            ),
            (Hotkey::Army, warstep_skirmish::Shape::Tank, selection::army(&self.field).count()),
        ];
        for (hotkey, shape, count) in shortcuts {
            if button(ui, shape, hotkey.label(), keys.of(hotkey).name(), count) {
                self.shortcut(hotkey, ui.input(|input| input.modifiers));
            }
        }
        for group in (1..10).chain([0]) {
            let mut members =
                self.selection.groups[group].iter().filter_map(|&id| self.field.roster.unit(id));
            let Some(shape) = members.next().map(|unit| rules.content[unit.kind].shape) else {
                continue;
            };
            if button(ui, shape, &format!("Group {group}"), &group.to_string(), 1 + members.count())
            {
                let modifiers = ui.input(|input| input.modifiers);
                self.selection.press_group(&mut self.field, group, modifiers, self.time);
            }
        }
    }

    /// The viewer's ore and supply, or in a scenario the number of units.
    pub fn show_means(&self, ui: &mut Ui) {
        if self.field.rules.scenario.is_some() {
            ui.label(format!("{} units in sight", self.field.view().units.len()));
        } else {
            ui.horizontal(|ui| means(ui, self.pending.means(&self.field), 19.0));
        }
    }

    /// The ore and supply of every seat that the view tells of.
    pub fn show_standings(&self, ui: &mut Ui) {
        Grid::new("standings").spacing([8.0, 0.0]).min_row_height(20.0).min_col_width(0.0).show(
            ui,
            |ui| {
                ui.spacing_mut().interact_size.y = 20.0;
                for (player, seat) in self.field.players.iter().zip(&self.field.view().seats) {
                    widgets::player(ui, player, 130.0);
                    match seat.means {
                        _ if seat.defeated => _ = ui.weak("out"),
                        Some(its) => _ = ui.horizontal(|ui| means(ui, its, 14.0)),
                        None => {}
                    }
                    ui.end_row();
                }
            },
        );
    }
}

fn means(ui: &mut Ui, means: Means, size: f32) {
    let figure = |text: String, colour| RichText::new(text).size(size).color(colour);
    let sign = |ui: &mut Ui, picture, name| {
        ui.add(Image::new((picture, Vec2::splat(size + 5.0))).alt_text(name)).on_hover_text(name)
    };
    ui.spacing_mut().item_spacing.x = 5.0;
    sign(ui, art::ore(ui), "Ore in hand");
    widgets::figure(ui, "Ore", figure(format!("{:<5}", means.ore), theme::ORE));
    let depot = art::portrait(ui, warstep_skirmish::Shape::Depot, theme::ACCENT);
    sign(ui, depot, "Supply used, and the most that your buildings give");
    let colour = if means.supply >= means.supply_cap { theme::BAD } else { theme::TEXT };
    widgets::figure(ui, "Supply", figure(format!("{}/{}", means.supply, means.supply_cap), colour));
}
