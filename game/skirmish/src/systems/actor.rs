//! How one unit decides: whom to fire at, whom to chase, and where to walk.

use warstep_engine::rts::{Footprint, Leg, Stance, Step, Trip};
use warstep_engine::{Id, Num, Place, Vec2, num, ratio};

use super::THINK_TICKS;
use super::index::{BUILDINGS, UNITS, enemies_of};
use super::routes::{Request, eighths, head_for};
use super::think::{Deeds, Surroundings};
use crate::state::{Cargo, Drive, Mind, Shot, Unit, Works};
use crate::{Kind, Order};

/// How near a worker stands to what it works at.
pub const WORK_REACH: Num = ratio(7, 8);
/// How near to the end of a leg a unit asks for the next.
const NEXT_LEG: Num = num(3);
/// For how long a unit that has given up a chase starts no other.
const CALM_TICKS: u8 = 60;
/// A unit that gets no nearer for this long shoves through its allies.
const PATIENCE_TICKS: u8 = 24;
const MAX_STALLED_TICKS: u8 = 96;

/// One unit or building, while it thinks.
pub struct Actor<'a> {
    around: &'a Surroundings<'a>,
    place: Place,
    id: Id,
    unit: Unit,
    kind: &'a Kind,
    position: Vec2,
    now: u32,
    drive: &'a mut Drive,
    mind: &'a mut Mind,
    deeds: &'a mut Deeds,
}

/// An enemy, as seen from the actor.
#[derive(Clone, Copy)]
struct Target {
    place: Place,
    offset: Vec2,
    radius: Num,
}

impl<'a> Actor<'a> {
    #[inline]
    pub fn new(
        around: &'a Surroundings<'a>,
        place: Place,
        drive: &'a mut Drive,
        mind: &'a mut Mind,
        deeds: &'a mut Deeds,
    ) -> Self {
        let (id, unit, body) = around.entity(place);
        let (kind, now) = (&around.game.rules.content[unit.kind], around.state.ticks);
        Self { around, place, id, unit, kind, position: body.position, now, drive, mind, deeds }
    }

    pub fn think(mut self) {
        // Each unit has its own tick of the cycle, so an order to all of them leaves no echo.
        self.drive.sleep_ticks =
            THINK_TICKS - (self.now as u8).wrapping_add(self.id.serial() as u8) % THINK_TICKS;
        (self.drive.want, self.drive.engaged) = (Step::ZERO, false);
        self.drive.stance = Stance::Yielding;
        self.mind.calm_ticks = self.mind.calm_ticks.saturating_sub(THINK_TICKS);
        let done = match self.mind.task.order {
            _ if self.kind.is_building() => self.man_the_building(),
            Order::Stop => self.guard(),
            Order::Hold => self.hold(),
            Order::Move(goal) => self.travel(goal, self.mind.task.offset),
            Order::AttackMove(goal) | Order::March(goal) | Order::Patrol(goal) => {
                !self.fight() && self.resume(goal)
            }
            Order::Attack(enemy) => self.attack(enemy),
            Order::Mine(field) => self.mine(field),
            Order::Build(kind, at) => {
                self.work_at(Footprint::around(at, self.around.game.rules.content[kind].size))
            }
        };
        self.drive.scraped = false;
        if done {
            self.deeds.done.push(self.id);
        }
    }

    // Each of the next few says whether the task is finished.

    fn man_the_building(&mut self) -> bool {
        let is_finished =
            || self.around.state.world.get::<Works>(self.id).is_some_and(|works| works.finished);
        if self.kind.weapon.is_some() && is_finished() {
            let chosen = if let Order::Attack(enemy) = self.mind.task.order {
                self.locate(enemy)
            } else {
                None
            };
            if !chosen.is_some_and(|target| self.fire_at(target)) {
                self.hold();
            }
        }
        self.drive.stance = Stance::Ghost;
        false
    }

    fn hold(&mut self) -> bool {
        self.drive.stance = Stance::Firm;
        self.nearest_enemy().map(|target| self.fire_at(target));
        false
    }

    fn guard(&mut self) -> bool {
        if self.fight() {
            return false;
        }
        // With a post and no calm, it is on its way to whoever hurt it. Otherwise it is coming back.
        match (self.mind.post, self.mind.leg) {
            (Some(_), Some(leg)) if self.mind.calm_ticks == 0 && leg.last => {
                if self.travel(leg.to, Vec2::ZERO) {
                    (self.mind.leg, self.mind.calm_ticks) = (None, CALM_TICKS);
                }
            }
            (Some(post), _) => {
                self.mind.calm_ticks = self.mind.calm_ticks.max(2 * THINK_TICKS);
                if self.travel(post, Vec2::ZERO) {
                    (self.mind.post, self.mind.leg) = (None, None);
                }
            }
            (None, _) => {}
        }
        false
    }

    fn resume(&mut self, goal: Vec2) -> bool {
        self.mind.post = None;
        self.travel(goal, self.mind.task.offset)
    }

    fn attack(&mut self, enemy: Id) -> bool {
        let Some(target) = self.locate(enemy) else { return true };
        if self.fire_at(target) || self.close_on(target) {
            return false;
        }
        if self.is_too_near(target) {
            self.walk(self.position - target.offset.with_length(num(4)));
            return false;
        }
        // Goals are rounded, so that all who follow one enemy share a flow as it moves.
        let goal = (self.position + target.offset).cell().map(|c| c | 1);
        if self.mind.leg.is_some_and(|leg| leg.last) {
            self.mind.leg = None;
        }
        self.travel(Vec2::cell_centre(goal), Vec2::ZERO);
        false
    }

    fn mine(&mut self, field: Id) -> bool {
        let game = self.around.game;
        let done = match self.mind.cargo {
            Cargo::Empty | Cargo::Digging => {
                match game.rules.map.ore.get(field.serial() as usize) {
                    Some(&corner) => self.work_at(Footprint { corner, size: 1 }),
                    None => true,
                }
            }
            Cargo::Ore(_) => {
                let own = game
                    .buildings
                    .iter()
                    .filter(|it| it.finished && it.id.owner() == self.id.owner());
                let bases =
                    own.filter(|it| game.rules.content[it.kind].is_base).map(|it| it.footprint);
                let nearest =
                    bases.min_by_key(|base| (base.centre() - self.position).length_squared_bits());
                nearest.is_none_or(|base| self.work_at(base))
            }
        };
        // Mining lines would jam if their workers had to steer round each other.
        self.drive.stance = Stance::Ghost;
        done
    }

    /// Walks up to a footprint and reports for work. The task is finished only if there is no way.
    fn work_at(&mut self, footprint: Footprint) -> bool {
        let edge = footprint.nearest(self.position);
        if self.position.is_within(WORK_REACH, edge) {
            self.face(footprint.centre() - self.position);
            self.mind.leg = None;
            self.deeds.at_work.push(self.id);
            return false;
        }
        let beside = edge + (self.position - edge).with_length(ratio(1, 2));
        if self.around.game.paths.terrain().is_clear(self.position, beside) {
            self.mind.leg = Some(Leg { to: beside, last: false });
            self.follow(beside);
            return false;
        }
        self.travel(footprint.centre(), Vec2::ZERO)
    }

    /// Fires at or chases the nearest enemy, and says whether it does.
    fn fight(&mut self) -> bool {
        let Some(target) = self.nearest_enemy() else { return false };
        if self.fire_at(target) {
            return true;
        }
        let idle_worker = self.kind.mining.is_some() && self.mind.task.order == Order::Stop;
        if idle_worker || self.mind.calm_ticks > 0 {
            return false;
        }
        let post = self.mind.post.unwrap_or(self.position);
        if !post.is_within(self.around.game.rules.content.chase, self.position) {
            (self.mind.calm_ticks, self.mind.leg) = (CALM_TICKS, None);
            return false;
        }
        let chases = self.close_on(target);
        if chases {
            self.mind.post = Some(post);
        }
        chases
    }

    /// Units come before buildings.
    fn nearest_enemy(&self) -> Option<Target> {
        let range = self.kind.weapon.as_ref()?.min_range..self.kind.sight;
        let (game, enemies) = (self.around.game, enemies_of(self.unit.team));
        let nearest = |classes| game.grid.nearest(self.position, range.clone(), enemies & classes);
        let found = nearest(UNITS)
            .or_else(|| (!game.buildings.is_empty()).then(|| nearest(BUILDINGS))?)?;
        Some(Target {
            place: game.numbering.place(found.index),
            offset: found.offset,
            radius: found.radius,
        })
    }

    /// An enemy that the team can see, or a building, which cannot have moved.
    fn locate(&self, enemy: Id) -> Option<Target> {
        let place = self.around.state.world.place(enemy)?;
        let (_, unit, body) = self.around.entity(place);
        let kind = &self.around.game.rules.content[unit.kind];
        let known = kind.is_building() || self.around.state.sees(self.id.owner(), body.position);
        known.then_some(Target {
            place,
            offset: body.position - self.position,
            radius: kind.radius,
        })
    }

    fn is_too_near(&self, target: Target) -> bool {
        let least = self.kind.weapon.as_ref().map_or(num(0), |weapon| weapon.min_range);
        target.offset.is_within(least - ratio(1, 4), Vec2::ZERO)
    }

    /// Stands and fires when loaded, if the target is in range. Says whether it is.
    fn fire_at(&mut self, target: Target) -> bool {
        let Some(weapon) = &self.kind.weapon else { return false };
        if !target.offset.is_within(weapon.range + target.radius, Vec2::ZERO)
            || self.is_too_near(target)
        {
            return false;
        }
        self.drive.engaged = true;
        self.mind.stalled_ticks = 0;
        self.face(target.offset);
        if self.now >= self.mind.ready_at {
            self.mind.ready_at = self.now.saturating_add(weapon.reload_ticks.into());
            self.deeds.fired.push(Shot {
                seat: self.id.owner(),
                kind: self.unit.kind,
                target: self.around.entity(target.place).0,
                from: self.position,
                to: self.position + target.offset,
                flown_ticks: 0,
                flight_ticks: (target.offset.length().to_bits() / weapon.shot_speed.to_bits())
                    as u16
                    + 1,
            });
        }
        // It has nothing to decide until it is loaded.
        self.drive.sleep_ticks = (self.mind.ready_at - self.now).min(THINK_TICKS.into()) as u8;
        true
    }

    /// Walks straight into range, if no wall is in the way. Says whether it does.
    fn close_on(&mut self, target: Target) -> bool {
        let Some(weapon) = &self.kind.weapon else { return false };
        let short = target.offset.length() - weapon.range - target.radius;
        let spot = self.position + target.offset.with_length(short + ratio(1, 4));
        if short < num(0) || !self.around.game.paths.terrain().is_clear(self.position, spot) {
            return false;
        }
        self.mind.leg = None;
        self.walk(spot);
        true
    }

    /// Follows the paths to a place in a formation, and says whether it has arrived.
    fn travel(&mut self, goal: Vec2, offset: Vec2) -> bool {
        let is_held_up = self.mind.stalled_ticks >= 2 * THINK_TICKS;
        let usable =
            |leg: &Leg| leg.last || !(is_held_up || self.position.is_within(NEXT_LEG, leg.to));
        let leg = self.mind.leg.filter(usable);
        if let Some(leg) = leg.filter(|leg| leg.last) {
            // The longer that others keep it from its place, the farther off it will settle.
            let near_enough = ratio(1, 8) + ratio(self.mind.stalled_ticks.into(), 16).min(num(4));
            if self.position.is_within(near_enough, leg.to) {
                return true;
            }
        }
        if leg.is_none() || self.drive.scraped {
            let trip = Trip { from: self.position, goal, offset };
            self.deeds.trips.push(Request {
                place: self.place,
                trip,
                speed: self.speed(),
                is_first: self.mind.leg.is_none(),
            });
        }
        match self.mind.leg {
            Some(leg) => self.follow(leg.to),
            None => self.walk(goal + offset),
        }
        self.keep_lane();
        false
    }

    fn keep_lane(&mut self) {
        let (game, want) = (self.around.game, self.drive.want);
        let has_far_to_go = |leg: Leg| !self.position.is_within(num(6), leg.to);
        if let Some(way) = game.grid.lane(self.position, want)
            && self.mind.leg.is_none_or(has_far_to_go)
            && game.paths.terrain().is_clear(self.position, self.position + way * 2)
        {
            self.drive.want = Step::of(way.with_length(want.vector().length()));
        }
    }

    /// Walks along a leg, and keeps track of whether that gets anywhere.
    fn follow(&mut self, to: Vec2) {
        self.walk(to);
        let (mind, distance) = (&mut *self.mind, eighths(self.position.distance(to)));
        // A sixth of its speed counts as getting somewhere.
        let (ticks, enough) =
            (self.drive.sleep_ticks, eighths(self.kind.speed * i32::from(THINK_TICKS) / 6) + 1);
        if distance.saturating_add(enough) > mind.nearest {
            mind.stalled_ticks = mind.stalled_ticks.saturating_add(ticks).min(MAX_STALLED_TICKS);
        } else if mind.nearest != u16::MAX {
            // Patience comes back slowly, so that a shove lasts until the unit is through.
            mind.stalled_ticks = mind.stalled_ticks.saturating_sub(ticks / 2 + 1);
        }
        mind.nearest = mind.nearest.min(distance);
        // With a clear line to the end there is room to get round, so it waits for that longer.
        if mind.stalled_ticks
            >= PATIENCE_TICKS * if mind.leg.is_some_and(|leg| leg.last) { 3 } else { 1 }
        {
            self.drive.stance = Stance::Squeezing;
        }
    }

    fn walk(&mut self, to: Vec2) {
        self.drive.stance = Stance::Moving;
        let speed = self.speed();
        head_for(self.drive, to - self.position, speed);
    }

    fn speed(&self) -> Num {
        self.around.game.rules.content[self.mind.task.pace.unwrap_or(self.unit.kind)].speed
    }

    fn face(&mut self, towards: Vec2) {
        self.drive.facing = Step::of(towards / 64);
    }
}
