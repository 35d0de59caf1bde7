//! The units of the latest view, found by id, and how each one stands between two ticks.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use eframe::egui::{Pos2, Vec2};
use rustc_hash::FxHashMap;
use warstep_engine::Id;
use warstep_skirmish::{BuildingView, TICK_HZ, UnitView, View};

use super::{cells, radians};

/// A rollback that moves a unit farther than this is shown as a jump.
const LONGEST_GLIDE: f32 = 6.0;

/// What the window remembers about a unit from frame to frame.
#[derive(Clone, Copy)]
pub struct Pose {
    /// Where it is drawn.
    pub at: Pos2,
    /// Where its body and its gun point, in radians.
    pub body: f32,
    pub gun: f32,
    /// How white it is, after an order or a hit.
    pub flash: f32,
    /// Where its body last travelled.
    heading: f32,
    /// What is left of a rollback's correction.
    glide: Vec2,
    /// Its place in [`View::buildings`].
    building: Option<u32>,
}

pub struct Roster {
    view: Arc<View>,
    rollbacks: u64,
    index: FxHashMap<Id, u32>,
    /// One for each of the view's units.
    poses: Vec<Pose>,
}

impl Roster {
    pub fn new(view: &Arc<View>) -> Self {
        let (index, poses) = Default::default();
        let mut roster = Self { view: view.clone(), rollbacks: 0, index, poses };
        roster.take(view, false);
        roster
    }

    pub fn view(&self) -> &Arc<View> {
        &self.view
    }

    pub fn iter(&self) -> impl Iterator<Item = (&UnitView, &Pose)> + Clone {
        self.view.units.iter().zip(&self.poses)
    }

    /// A unit's place in [`Roster::iter`].
    pub fn position(&self, id: Id) -> Option<usize> {
        self.index.get(&id).map(|&index| index as usize)
    }

    pub fn get(&self, id: Id) -> Option<(&UnitView, &Pose)> {
        self.position(id).map(|index| (&self.view.units[index], &self.poses[index]))
    }

    pub fn unit(&self, id: Id) -> Option<&UnitView> {
        self.get(id).map(|(unit, _)| unit)
    }

    /// The work of the building that stands so.
    pub fn work(&self, pose: &Pose) -> Option<&BuildingView> {
        pose.building.map(|index| &self.view.buildings[index as usize])
    }

    pub fn building(&self, id: Id) -> Option<&BuildingView> {
        self.work(self.get(id)?.1)
    }

    /// Lights up units for a moment.
    pub fn flash(&mut self, ids: &[Id]) {
        for index in ids.iter().filter_map(|id| self.index.get(id)) {
            self.poses[*index as usize].flash = 0.9;
        }
    }

    /// Moves every unit `blend` of the way through its last step. `rollbacks` rises when the view
    /// is a correction, and the units then glide to their true places.
    pub fn advance(&mut self, view: &Arc<View>, blend: f32, rollbacks: u64, seconds: f32) {
        if !Arc::ptr_eq(view, &self.view) {
            self.take(view, rollbacks != self.rollbacks);
            self.rollbacks = rollbacks;
        }
        let (left, turn) = ((-seconds * 10.0).exp(), 1.0 - (-seconds * 16.0).exp());
        for (unit, pose) in view.units.iter().zip(&mut self.poses) {
            pose.glide *= left;
            pose.flash = (pose.flash - seconds.min(0.05) * 4.0).max(0.0);
            pose.at =
                cells(unit.position) - cells(unit.step).to_vec2() * (1.0 - blend) + pose.glide;
            pose.gun = turned(pose.gun, radians(unit.facing), turn);
            pose.body = turned(pose.body, pose.heading, turn * 0.5);
        }
    }

    fn take(&mut self, view: &Arc<View>, corrected: bool) {
        let ticks = view.tick as f32 - self.view.tick as f32;
        let follows = ticks.abs() <= TICK_HZ as f32;
        let poses = view.units.iter().map(|unit| {
            let (at, facing) = (cells(unit.position), radians(unit.facing));
            let Some((was, &pose)) = self.get(unit.id).filter(|_| follows) else {
                let (body, gun, heading, glide) = (facing, facing, facing, Vec2::ZERO);
                return Pose { at, body, gun, flash: 0.0, heading, glide, building: None };
            };
            let mut pose = Pose { building: None, ..pose };
            if corrected {
                let error =
                    cells(was.position) + cells(was.step).to_vec2() * ticks + pose.glide - at;
                pose.glide = if error.length() < LONGEST_GLIDE { error } else { Vec2::ZERO };
            }
            let step = cells(unit.step).to_vec2();
            if step.length_sq() > 0.003 {
                pose.heading = if unit.engaged { step.angle() } else { facing };
            }
            if unit.health < was.health {
                pose.flash = pose.flash.max(0.35);
            }
            pose
        });
        self.poses = poses.collect();
        self.index.clear();
        self.index.extend(view.units.iter().map(|unit| unit.id).zip(0..));
        for (building, place) in view.buildings.iter().zip(0..) {
            if let Some(index) = self.position(building.id) {
                self.poses[index].building = Some(place);
            }
        }
        self.view = view.clone();
    }
}

/// Turns `share` of the shorter way from one angle to another, and stays from 0 to a whole turn.
fn turned(from: f32, to: f32, share: f32) -> f32 {
    let wrap = |angle: f32, least: f32| match angle {
        _ if angle < least => angle + TAU,
        _ if angle > least + TAU => angle - TAU,
        _ => angle,
    };
    wrap(from + wrap(to - from, -PI) * share, 0.0)
}

#[cfg(test)]
mod tests {
    use warstep_engine::{Angle, Seat};
    use warstep_skirmish::KindId;

    use super::*;

    const ID: Id = Id::new(Seat(0), 0);

    /// One unit that walks along x at a cell a tick.
    fn view(tick: u32, y: i32) -> Arc<View> {
        let unit = UnitView {
            id: ID,
            kind: KindId(0),
            position: warstep_engine::Vec2::whole(tick as i32, y),
            step: warstep_engine::Vec2::whole(1, 0),
            facing: Angle(0),
            health: 1,
            order: None,
            engaged: false,
            laden: false,
            remembered: false,
        };
        let (buildings, queued, ore, shots, seats) = Default::default();
        let (units, seat, fog, outcome) = (vec![unit], None, None, None);
        Arc::new(View { tick, seat, units, buildings, queued, ore, shots, fog, seats, outcome })
    }

    #[test]
    fn motion_is_blended_and_a_correction_glides() {
        let mut roster = Roster::new(&view(5, 0));
        let mut drawn = |view: &Arc<View>, blend, rollbacks, seconds| {
            roster.advance(view, blend, rollbacks, seconds);
            roster.get(ID).unwrap().1.at
        };
        assert_eq!(drawn(&view(6, 0), 0.25, 0, 0.0), Pos2::new(5.25, 0.0));
        let corrected = view(7, 2);
        assert_eq!(drawn(&corrected, 0.0, 1, 0.0), Pos2::new(6.0, 0.0));
        assert!((0.5..1.5).contains(&drawn(&corrected, 0.0, 1, 0.05).y));
        assert!(drawn(&corrected, 0.0, 1, 0.5).y > 1.98);
    }
}
