//! How the bot scouts, defends and attacks.

use warstep_engine::{Num, Vec2, num, ratio};

use super::{Plan, nearest};
use crate::{Order, TICK_HZ, UnitView};

const SECOND: u32 = TICK_HZ as u32;
/// An armed enemy this near to a building is an attack on it.
const ALARM: Num = num(16);
/// How far an attack may swing out, as a share of half its way.
const WIDEST: Num = ratio(3, 4);

impl<'a> Plan<'a> {
    /// Sends one worker past the enemies' starts, and back.
    pub(super) fn scout(&mut self) {
        if self.brain.scouted || self.view.tick < 40 * SECOND {
            return;
        }
        self.brain.scouted = true;
        let mining = self
            .workers
            .iter()
            .position(|it| matches!(it.order, Some(Order::Mine(_))) && !it.laden);
        let Some(scout) = mining.map(|index| self.workers.remove(index)) else { return };
        let Some(start) = nearest(self.enemy_starts(), self.home, |&start| start) else { return };
        self.order([scout], Order::Move(start + (self.home - start).with_length(num(7))), false);
        self.order([scout], Order::Move(self.muster()), true);
    }

    fn enemy_starts(&self) -> impl Iterator<Item = Vec2> + use<'a> {
        let team = self.view.seats[self.seat.index()].team;
        let starts = self.rules.map.starts.iter().zip(&self.view.seats);
        starts
            .filter(move |(_, seat)| seat.team != team && !seat.defeated)
            .map(|(&start, _)| Vec2::cell_centre(start))
    }

    fn worth(&self, units: impl IntoIterator<Item = &'a UnitView>) -> u32 {
        let worth = |unit: &UnitView| {
            self.kind(unit).cost * u32::from(unit.health) / u32::from(self.kind(unit).health)
        };
        units.into_iter().map(worth).fold(0, u32::saturating_add)
    }

    fn intruders(&self) -> impl Iterator<Item = &'a UnitView> {
        let near_home = |enemy: &UnitView| {
            self.buildings.iter().any(|(it, _)| it.position.is_within(ALARM, enemy.position))
        };
        self.enemies
            .iter()
            .copied()
            .filter(move |enemy| self.kind(enemy).is_fighter() && near_home(enemy))
    }

    /// Whether the enemy fighters that it has seen are worth more than its own.
    pub(super) fn is_outgunned(&self) -> bool {
        let seen = self
            .brain
            .sightings
            .values()
            .map(|&(kind, _)| u64::from(self.rules.content[kind].cost));
        self.skill.is_careful && seen.sum::<u64>() > u64::from(self.worth(self.army.clone()))
    }

    pub(super) fn is_threatened(&self) -> bool {
        self.intruders().next().is_some()
    }

    /// Where the army waits: in front of the base that is nearest to the map's centre.
    fn muster(&self) -> Vec2 {
        let bases = self
            .buildings
            .iter()
            .filter(|(it, _)| self.kind(it).is_base)
            .map(|(it, _)| it.position);
        let front = nearest(bases, self.map_centre(), |&base| base).unwrap_or(self.home);
        front + (self.map_centre() - front).clamp_length(num(16))
    }

    pub(super) fn command_army(&mut self) {
        // With no ore left on the map, the workers are all the army that there will be.
        if self.view.ore.is_empty() {
            self.army.append(&mut self.workers);
        }
        let Some(heart) = self.heart() else {
            self.brain.attacking = false;
            return;
        };
        let (ours, invasion) = (self.worth(self.army.clone()), self.worth(self.intruders()));
        let was_attacking = self.brain.attacking;
        self.decide_on_attack(heart, ours);
        if self.brain.attacking && !was_attacking {
            self.brain.detour = self.choose_detour(heart);
        }
        let now = self.view.tick;
        self.brain.detour.take_if(|(by, until)| by.is_within(num(12), heart) || now > *until);
        let intruder = nearest(self.intruders(), heart, |enemy| enemy.position);
        let order = match intruder {
            // Too few to win would only be picked off on the way, so they wait for more.
            Some(enemy)
                if self.skill.is_careful
                    && ours < invasion
                    && !enemy.position.is_within(ALARM, self.home) =>
            {
                Order::AttackMove(self.home)
            }
            Some(enemy) if !self.brain.attacking || invasion > ours / 4 => {
                Order::March(enemy.position)
            }
            _ if self.brain.attacking => {
                Order::March(self.brain.detour.map_or_else(|| self.objective(heart), |(by, _)| by))
            }
            _ if heart.is_within(num(30), self.muster()) => Order::AttackMove(self.muster()),
            _ => Order::Move(self.muster()),
        };
        self.send(order, heart);
    }

    /// The unit in the thick of the army, which stragglers do not drag about as they would a mean.
    fn heart(&self) -> Option<Vec2> {
        let company = |unit: &&&UnitView| {
            self.army.iter().filter(|it| it.position.is_within(num(12), unit.position)).count()
        };
        self.army
            .iter()
            .step_by(self.army.len() / 16 + 1)
            .max_by_key(company)
            .map(|unit| unit.position)
    }

    fn decide_on_attack(&mut self, heart: Vec2, ours: u32) {
        let near = |unit: &&'a UnitView| unit.position.is_within(num(20), heart);
        let armed = self
            .enemies
            .iter()
            .copied()
            .filter(|it| self.kind(it).weapon.is_some() && self.kind(it).mining.is_none());
        let (ours_here, theirs_here) =
            (self.worth(self.army.iter().copied().filter(near)), self.worth(armed.filter(near)));
        let is_full = self.means.supply + 6 >= self.rules.content.supply_limit;
        // Without ore coming in, waiting only makes the odds worse.
        let is_broke = self.means.ore < 100
            && self.workers.iter().all(|it| !matches!(it.order, Some(Order::Mine(_))));
        if is_full || is_broke || (!self.brain.attacking && ours >= self.brain.attack_worth) {
            self.brain.attacking = true;
        } else if self.brain.attacking
            && (ours < 300 || (self.skill.is_careful && theirs_here > ours_here / 2 * 3))
        {
            self.brain.attacking = false;
            self.brain.attack_worth = ours.saturating_add(900).max(self.brain.attack_worth);
        }
    }

    /// An open place abreast of the middle of the way. If every attack took the shortest route,
    /// it would be easy to foresee, and a tie between two routes would favour one side of the map.
    fn choose_detour(&mut self, from: Vec2) -> Option<(Vec2, u32)> {
        let half = (self.objective(from) - from) / 2;
        let mut places = (0..8).map(|_| {
            from + half + half.perpendicular() * self.brain.rng.num_between(-WIDEST, WIDEST)
        });
        let place = places.find(|place| self.rules.map.at(place.cell()).is_open())?;
        Some((place, self.view.tick.saturating_add(45 * SECOND)))
    }

    /// The nearest known base, or else any known building, or else somewhere to look for one.
    fn objective(&mut self, from: Vec2) -> Vec2 {
        let bases = self.enemies.iter().filter(|enemy| self.kind(enemy).is_base);
        if let Some(base) = nearest(bases, from, |base| base.position) {
            return base.position;
        }
        let is_hidden =
            |place: &Vec2| self.view.fog.as_ref().is_some_and(|fog| !fog.visible.has(place.cell()));
        let is_unexplored = |place: &Vec2| {
            self.view.fog.as_ref().is_some_and(|fog| !fog.explored.has(place.cell()))
        };
        let ore = self.rules.map.ore.iter().copied().map(Vec2::cell_centre);
        let search = (self.brain.search.filter(is_hidden))
            .or_else(|| nearest(self.enemy_starts().filter(is_unexplored), from, |&place| place))
            .or_else(|| nearest(ore.clone().filter(is_unexplored), from, |&place| place))
            .or_else(|| {
                let anywhere = [self.rules.map.width, self.rules.map.height]
                    .map(|side| self.brain.rng.below(side) as i32);
                let places: Vec<Vec2> =
                    ore.chain([Vec2::cell_centre(anywhere)]).filter(is_hidden).collect();
                self.brain.rng.pick(&places).copied()
            });
        // A place that the army has stopped short of cannot be reached.
        let is_stuck = self.army.iter().all(|unit| unit.order == Some(Order::Stop));
        self.brain.search = search.filter(|_| !is_stuck);
        search.unwrap_or(from)
    }

    /// Orders everyone when the goal changes, and otherwise only those who stand about.
    fn send(&mut self, order: Order, heart: Vec2) {
        let Some(goal) = order.place() else { return };
        let (last_goal, last_tick) = self.brain.last_order;
        let is_news = !goal.is_within(num(6), last_goal)
            || self.view.tick.wrapping_sub(last_tick) > 20 * SECOND;
        if is_news {
            self.brain.last_order = (goal, self.view.tick);
        }
        let room = num(4 + self.army.len().isqrt() as i32);
        let is_due = |unit: &&UnitView| {
            let is_settled = unit.position.is_within(room, goal) && !self.brain.attacking;
            let is_idle = unit.order == Some(Order::Stop) && !unit.engaged;
            (is_news || is_idle) && !is_settled
        };
        let (main, stragglers): (Vec<_>, Vec<_>) = self
            .army
            .iter()
            .copied()
            .filter(is_due)
            .partition(|unit| unit.position.is_within(num(20), heart));
        self.order(main, order, false);
        self.order(stragglers, Order::AttackMove(goal), false);
    }
}
