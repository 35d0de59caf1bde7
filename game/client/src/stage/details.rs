//! The panel that describes the selection.

use eframe::egui::{Label, RichText, Sense, Ui, Vec2, vec2};
use warstep_engine::Id;
use warstep_skirmish::{KindId, Order, UnitView};

use super::{Stage, card};
use crate::widgets::{self, Tile, plain};
use crate::{art, theme};

const TILE: f32 = 42.0;
const GAP: f32 = 3.0;

impl Stage {
    /// Describes the selection in the space that is left.
    pub(super) fn show_details(&mut self, ui: &mut Ui) {
        let units = Vec::from_iter(self.selection.units(&self.field).copied());
        let room = (ui.available_size() + Vec2::splat(GAP)) / (TILE + GAP);
        let is_selected = |id| self.selection.ids() == [id];
        match units[..] {
            [unit] => self.one(ui, &unit),
            [] => match self.field.view().ore.iter().find(|ore| is_selected(ore.id)) {
                Some(ore) => {
                    ui.label(RichText::new("Ore").size(19.0).color(theme::ORE));
                    ui.label(format!("{} left. Right-click it with workers to mine it.", ore.left));
                }
                None if self.can_command => {
                    ui.weak("Click or drag a box to select. Right-click to move, attack or mine.");
                    ui.weak("Shift queues orders. Ctrl and a number sets a group.");
                }
                None => _ = ui.weak("Click a unit to see more of it."),
            },
            _ if units.len() <= room.x as usize * room.y as usize => self.several(ui, units),
            _ => self.crowd(ui),
        }
    }

    fn tile<'a>(&'a self, ui: &Ui, owner: Id, kind: KindId, side: f32, name: &'a str) -> Tile<'a> {
        let shape = self.field.content()[kind].shape;
        Tile::new(art::portrait(ui, shape, self.field.colour(owner.owner())), name, side)
    }

    fn one(&mut self, ui: &mut Ui, unit: &UnitView) {
        let rules = self.field.rules.clone();
        let kind = &rules.content[unit.kind];
        ui.horizontal_top(|ui| {
            ui.vertical(|ui| {
                if self.tile(ui, unit.id, unit.kind, 78.0, "Look at it").show(ui).clicked() {
                    self.selection.centre(&mut self.field);
                }
                let share = f32::from(unit.health) / f32::from(kind.health);
                let (bar, _) = ui.allocate_exact_size(vec2(78.0, 5.0), Sense::hover());
                widgets::meter(ui, bar, share, theme::health(share));
                ui.small(format!("{} / {}", unit.health, kind.health));
            });
            ui.vertical(|ui| {
                ui.spacing_mut().item_spacing.y = 3.0;
                ui.horizontal(|ui| {
                    ui.label(RichText::new(plain(&kind.name)).size(19.0));
                    let owner = RichText::new(plain(self.field.name(unit.id.owner())));
                    ui.add(Label::new(owner.color(self.field.colour(unit.id.owner()))).truncate());
                });
                let figures = card::figures(&rules.content, kind);
                ui.add(Label::new(RichText::new(figures).size(13.0).weak()).truncate());
                if !self.queue(ui, unit) {
                    ui.add(Label::new(plain(&kind.about)).truncate());
                    ui.colored_label(theme::PROGRESS, self.doing(unit));
                }
            });
        });
    }

    fn doing(&self, unit: &UnitView) -> String {
        let field = &self.field;
        if let Some(work) = field.roster.building(unit.id).filter(|work| !work.finished) {
            let percent = field.progress(unit.kind, work).unwrap_or_default() * 100.0;
            return format!("Under construction: {percent:.0}%");
        }
        let words = match unit.order {
            _ if unit.remembered => "As last seen",
            _ if unit.engaged => "Fighting",
            _ if field.content()[unit.kind].is_building() => "",
            None => "",
            Some(Order::Stop) => "Idle",
            Some(Order::Hold) => "Holding its ground",
            Some(Order::Move(_)) => "Moving",
            Some(Order::AttackMove(_) | Order::Attack(_)) => "Attacking",
            Some(Order::March(_)) => "Marching",
            Some(Order::Patrol(_)) => "Patrolling",
            Some(Order::Mine(_)) if unit.laden => "Carrying ore",
            Some(Order::Mine(_)) => "Mining",
            Some(Order::Build(..)) => "On its way to build",
        };
        words.to_owned()
    }

    /// A building's queue, with what is still on its way to it. It gives whether there is any.
    fn queue(&mut self, ui: &mut Ui, unit: &UnitView) -> bool {
        let Some(work) = self.field.roster.building(unit.id) else { return false };
        let progress = self.field.progress(unit.kind, work).unwrap_or_default();
        let ordered =
            self.pending.trainees(&self.field).into_iter().filter(|(id, _)| *id == unit.id);
        let items = Vec::from_iter(work.queue.iter().copied().chain(ordered.map(|(_, kind)| kind)));
        if items.is_empty() {
            return false;
        }
        let side = (ui.available_width() / items.len() as f32 - GAP).min(48.0);
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = GAP;
            for (item, &kind) in items.iter().enumerate() {
                let name = format!("Queued {}", plain(&self.field.content()[kind].name));
                let meter = (item == 0).then_some((progress, theme::PROGRESS));
                let tile = Tile { meter, ..self.tile(ui, unit.id, kind, side, &name) };
                if tile.show(ui).on_hover_text(format!("{name}. Click to cancel.")).clicked() {
                    self.cancel(unit.id, item);
                }
            }
        });
        true
    }

    /// A tile for each unit. A click picks it, Shift drops it, and Ctrl does so for its whole kind.
    fn several(&mut self, ui: &mut Ui, mut units: Vec<UnitView>) {
        let (kinds, leading) =
            (self.selection.kinds(&self.field), self.selection.leading_kind(&self.field));
        units.sort_by_key(|unit| kinds.iter().position(|&(kind, _)| kind == unit.kind));
        let trainees = self.pending.trainees(&self.field);
        ui.spacing_mut().item_spacing = Vec2::splat(GAP);
        ui.horizontal_wrapped(|ui| {
            for unit in &units {
                let kind = &self.field.content()[unit.kind];
                let share = f32::from(unit.health) / f32::from(kind.health);
                let name = format!("Selected {}", plain(&kind.name));
                let waiting =
                    self.field.roster.building(unit.id).map_or(0, |work| work.queue.len())
                        + trainees.iter().filter(|(id, _)| *id == unit.id).count();
                let tile = Tile {
                    meter: Some((share, theme::health(share))),
                    lit: kinds.len() > 1 && leading == Some(unit.kind),
                    corner: (waiting > 0).then(|| waiting.to_string()),
                    ..self.tile(ui, unit.id, unit.kind, TILE, &name)
                };
                if tile.show(ui).on_hover_text(plain(&kind.name)).clicked() {
                    let whole_kind = ui.input(|input| input.modifiers.command);
                    self.narrow(ui, |other| {
                        other.id == unit.id || whole_kind && other.kind == unit.kind
                    });
                }
            }
        });
    }

    /// A tile for each kind, with its count.
    fn crowd(&mut self, ui: &mut Ui) {
        let (owner, leading) = (self.selection.ids()[0], self.selection.leading_kind(&self.field));
        ui.horizontal_wrapped(|ui| {
            for (kind, count) in self.selection.kinds(&self.field) {
                let caption = plain(&self.field.content()[kind].name);
                let name = format!("{count} selected: {caption}");
                let tile = Tile {
                    caption: Some(&caption),
                    corner: Some(count.to_string()),
                    lit: leading == Some(kind),
                    ..self.tile(ui, owner, kind, 72.0, &name)
                };
                if tile.show(ui).clicked() {
                    self.narrow(ui, |unit| unit.kind == kind);
                }
            }
        });
    }

    /// Keeps the selected units that pass a test, or with Shift the others.
    fn narrow(&mut self, ui: &Ui, test: impl Fn(&UnitView) -> bool) {
        let drop = ui.input(|input| input.modifiers.shift);
        self.selection
            .retain(|&id| self.field.roster.unit(id).is_some_and(|unit| test(unit) != drop));
    }
}
