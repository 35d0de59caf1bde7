//! What is selected, and the control groups.

use std::cmp::Reverse;

use eframe::egui::{Modifiers, Pos2, Rect};
use warstep_engine::{Id, Ids};
use warstep_skirmish::{Kind, KindId, Order, UnitView};

use crate::field::{Field, Standing, cells, middle};

/// Two clicks or taps within this time are a double one.
const DOUBLE_SECONDS: f64 = 0.35;

#[derive(Clone, Copy, PartialEq)]
enum Tap {
    Unit(Id),
    Group(usize),
}

#[derive(Default)]
pub struct Selection {
    /// In order, with none twice.
    ids: Vec<Id>,
    /// The kind whose command card the player has asked for.
    focus: Option<KindId>,
    pub groups: [Vec<Id>; 10],
    last_tap: Option<(Tap, f64)>,
}

impl Selection {
    pub fn ids(&self) -> &[Id] {
        &self.ids
    }

    pub fn set(&mut self, ids: impl IntoIterator<Item = Id>) {
        self.ids = Ids::from_iter(ids).to_vec();
        self.focus = None;
    }

    pub fn retain(&mut self, keep: impl FnMut(&Id) -> bool) {
        self.ids.retain(keep);
    }

    /// The selected units that are in the view. One that is out of it stays in its groups, since a
    /// rollback may bring it back.
    pub fn units<'a>(&'a self, field: &'a Field) -> impl Iterator<Item = &'a UnitView> + Clone {
        self.ids.iter().filter_map(|&id| field.roster.unit(id))
    }

    /// The viewer's own selected units of the kinds that pass a test.
    pub fn own(&self, field: &Field, test: impl Fn(KindId, &Kind) -> bool) -> Ids {
        let own = self.units(field).filter(|unit| Some(unit.id.owner()) == field.view().seat);
        own.filter(|unit| test(unit.kind, &field.content()[unit.kind]))
            .map(|unit| unit.id)
            .collect()
    }

    /// Each selected kind and its count: fighters first, then workers, then buildings.
    pub fn kinds(&self, field: &Field) -> Vec<(KindId, usize)> {
        let mut counts = [0; 256];
        self.units(field).for_each(|unit| counts[usize::from(unit.kind.0)] += 1);
        let kinds = field.content().kinds().map(|(id, _)| (id, counts[usize::from(id.0)]));
        let mut kinds = Vec::from_iter(kinds.filter(|&(_, count)| count > 0));
        kinds.sort_by_key(|&(id, _)| {
            (field.content()[id].is_building(), !field.content()[id].is_fighter())
        });
        kinds
    }

    /// The kind whose command card is shown.
    pub fn leading_kind(&self, field: &Field) -> Option<KindId> {
        let kinds = self.kinds(field);
        let focused = kinds.iter().find(|&&(kind, _)| Some(kind) == self.focus);
        focused.or(kinds.first()).map(|&(kind, _)| kind)
    }

    pub fn focus_next_kind(&mut self, field: &Field) {
        let (kinds, leading) = (self.kinds(field), self.leading_kind(field));
        let mut from_leading =
            kinds.iter().map(|&(kind, _)| kind).skip_while(|&kind| Some(kind) != leading);
        self.focus = from_leading.nth(1);
    }

    /// Selects what is under a point. Shift adds or takes away; Ctrl or a second click takes all
    /// of that kind on the screen. It gives whether anything was there.
    pub fn click(&mut self, field: &Field, point: Pos2, modifiers: Modifiers, time: f64) -> bool {
        let Some(unit) = field.unit_at(point) else {
            let ore = field.ore_at(point);
            if !modifiers.shift {
                self.set(ore);
            }
            return false;
        };
        let is_twin =
            |other: &UnitView| other.kind == unit.kind && other.id.owner() == unit.id.owner();
        if self.is_second(Tap::Unit(unit.id), time) || modifiers.command {
            let screen = field.camera.region();
            let shown =
                field.roster.iter().filter(|(it, pose)| is_twin(it) && screen.contains(pose.at));
            self.take(shown.map(|(unit, _)| unit.id).collect(), modifiers.shift);
        } else if modifiers.shift && self.ids.contains(&unit.id) {
            self.ids.retain(|&id| id != unit.id);
        } else {
            self.take(vec![unit.id], modifiers.shift);
        }
        true
    }

    /// Selects in a box of cells: the viewer's units, or else its buildings, or else another seat's.
    pub fn enclose(&mut self, field: &Field, region: Rect, modifiers: Modifiers) -> bool {
        let inside = field.roster.iter().filter_map(|(unit, pose)| {
            region.expand(field.look(unit.kind).radius * 0.7).contains(pose.at).then_some(unit)
        });
        let rank = |unit: &UnitView| {
            let (owner, is_building) = (unit.id.owner(), field.content()[unit.kind].is_building());
            (field.standing(owner) == Standing::Own, !is_building, Reverse(owner))
        };
        let Some(best) = inside.clone().map(rank).max() else { return false };
        let ids = inside.filter(|unit| rank(unit) == best).map(|unit| unit.id);
        self.take(ids.collect(), modifiers.shift);
        true
    }

    /// A selection never mixes owners, so adding another seat's units replaces it.
    fn take(&mut self, mut ids: Vec<Id>, add: bool) {
        if add && ids.first().map(|id| id.owner()) == self.ids.first().map(|id| id.owner()) {
            ids.append(&mut self.ids);
        }
        self.set(ids);
    }

    /// A number key: Ctrl sets the group, Shift adds to it, and alone it selects it. A second tap
    /// centres on it.
    pub fn press_group(
        &mut self,
        field: &mut Field,
        group: usize,
        modifiers: Modifiers,
        time: f64,
    ) {
        let members = &mut self.groups[group];
        members.retain(|&id| field.roster.unit(id).is_some());
        if modifiers.command {
            members.clone_from(&self.ids);
        } else if modifiers.shift {
            *members = Ids::from_iter(members.iter().chain(&self.ids).copied()).to_vec();
        } else if !members.is_empty() {
            self.set(self.groups[group].clone());
            if self.is_second(Tap::Group(group), time) {
                self.centre(field);
            }
        }
    }

    /// Looks at the selected unit nearest to the middle of them all, so never at empty ground.
    pub fn centre(&self, field: &mut Field) {
        let places = self.units(field).map(|unit| cells(unit.position));
        let middle = middle(places.clone()).unwrap_or_default();
        if let Some(at) = places.min_by(|a, b| a.distance(middle).total_cmp(&b.distance(middle))) {
            field.camera.look_at(at);
        }
    }

    /// Selects and looks at the one of `ids` that follows the selected one.
    pub fn cycle(&mut self, field: &mut Field, ids: &Ids) {
        let next = ids.iter().find(|&id| Some(id) > self.ids.first()).or(ids.first());
        if let Some(&id) = next {
            self.set([id]);
            self.centre(field);
        }
    }

    fn is_second(&mut self, tap: Tap, time: f64) -> bool {
        let last = self.last_tap.replace((tap, time));
        last.is_some_and(|(last, then)| last == tap && time - then < DOUBLE_SECONDS)
    }
}

pub fn idle_workers(field: &Field) -> Ids {
    let workers = field.own().filter(|unit| field.content()[unit.kind].mining.is_some());
    workers.filter(|unit| unit.order == Some(Order::Stop)).map(|unit| unit.id).collect()
}

pub fn army(field: &Field) -> impl Iterator<Item = Id> {
    field.own().filter(|unit| field.content()[unit.kind].is_fighter()).map(|unit| unit.id)
}

pub fn bases(field: &Field) -> Ids {
    field.own().filter(|unit| field.content()[unit.kind].is_base).map(|unit| unit.id).collect()
}
