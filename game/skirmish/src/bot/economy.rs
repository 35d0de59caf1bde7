//! How the bot mines and spends.

use warstep_engine::{Num, Vec2, num};

use super::{Plan, nearest};
use crate::{Command, Kind, KindId, Order, OreView, UnitView};

/// A field this near to a base belongs to it.
pub const MINE_REACH: Num = num(13);
const WORKERS_A_FIELD: usize = 2;
/// A base with less ore than this around it is about to run dry.
const DRYING_UP: u32 = 1500;

/// What stops the bot spending further: it is saving for the thing that it wants most.
struct Saving;

impl<'a> Plan<'a> {
    fn bases(&self) -> impl Iterator<Item = (&'a UnitView, bool)> {
        self.buildings
            .iter()
            .filter(|(unit, _)| self.kind(unit).is_base)
            .map(|&(unit, works)| (unit, works.finished))
    }

    fn fields_of(&self, base: Vec2) -> impl Iterator<Item = &'a OreView> + use<'a> {
        self.view.ore.iter().filter(move |field| field.position.is_within(MINE_REACH, base))
    }

    /// Sends idle workers, and one from an overcrowded field, to the field with the fewest.
    pub(super) fn mine(&mut self) {
        let own = self
            .bases()
            .filter(|&(_, finished)| finished)
            .flat_map(|(base, _)| self.fields_of(base.position));
        let miners = |field: &OreView| {
            self.workers.iter().filter(|it| it.order == Some(Order::Mine(field.id))).count()
        };
        let mut fields: Vec<(&OreView, usize)> = own.map(|field| (field, miners(field))).collect();
        if fields.is_empty() {
            fields.extend(
                nearest(&self.view.ore, self.home, |field| field.position).map(|field| (field, 0)),
            );
        }
        let crowd_around = |fields: &[(&OreView, usize)], place: Vec2| {
            let near =
                fields.iter().filter(|(field, _)| field.position.is_within(MINE_REACH, place));
            near.clone().map(|(_, miners)| miners).sum::<usize>() * 8 / near.count().max(1)
        };
        let mut moved_one = false;
        for worker in self.workers.clone() {
            let distance =
                |field: &OreView| (field.position - worker.position).length_squared_bits();
            let emptiest = (0..fields.len()).min_by_key(|&i| (fields[i].1, distance(fields[i].0)));
            let Some(emptiest) = emptiest else { return };
            let is_spare = !moved_one
                && !worker.laden
                && matches!(worker.order, Some(Order::Mine(_)))
                && fields.iter().any(|(field, _)| {
                    worker.order == Some(Order::Mine(field.id))
                        && field.position.is_within(MINE_REACH, worker.position)
                })
                && crowd_around(&fields, worker.position)
                    > crowd_around(&fields, fields[emptiest].0.position) + 8;
            if is_spare || worker.order == Some(Order::Stop) {
                moved_one |= is_spare;
                fields[emptiest].1 += 1;
                self.order([worker], Order::Mine(fields[emptiest].0.id), false);
            }
        }
    }

    pub(super) fn spend(&mut self) {
        // Stopping early is the plan, so the result says nothing more.
        let _ = self.spend_in_order();
    }

    fn spend_in_order(&mut self) -> Result<(), Saving> {
        let content = &self.rules.content;
        let producers = self.count(|id, _| content.made_by(id).any(|(_, made)| made.is_fighter()));
        let coming: u32 =
            self.planned().chain(self.unfinished()).map(|kind| content[kind].gives_supply).sum();
        let cap = self.means.supply_cap + coming;
        if cap < content.supply_limit && cap < self.means.supply + 3 + 3 * producers as u32 {
            self.build_cheapest(|kind| kind.gives_supply > 0, self.home)?;
        }
        if self.is_outgunned() {
            self.train_fighters(producers)?;
        }
        let fields: usize =
            self.bases().map(|(base, _)| self.fields_of(base.position).count()).sum();
        let room = fields * WORKERS_A_FIELD;
        if self.workers.len() < self.skill.workers.min(room + 4) {
            for _ in 0..self.bases().count() {
                self.train(content.worker)?;
            }
        }
        if producers > 0
            && !self.is_threatened()
            && self.needs_a_mine(room)
            && let Some(site) = self.expansion_site()
        {
            self.build(content.base, site)?;
        }
        let earners = self.workers.len().min(room);
        let wanted =
            (earners / self.skill.workers_a_producer).max(1) + usize::from(self.means.ore > 600);
        if producers < wanted {
            self.build_producer()?;
        }
        let turrets = self.count(|_, kind| kind.weapon.is_some());
        if self.army.len() >= 8 && turrets + 1 < self.bases().count().min(self.skill.mines) {
            let newest = self.bases().last().map_or(self.home, |(base, _)| base.position);
            self.build_cheapest(|kind| kind.weapon.is_some(), newest)?;
        }
        self.train_fighters(producers)
    }

    fn train_fighters(&mut self, producers: usize) -> Result<(), Saving> {
        for _ in 0..producers {
            let Some(kind) = self
                .brain
                .next_unit
                .take()
                .filter(|&it| self.has_room_for(it))
                .or_else(|| self.choose_fighter())
            else {
                break;
            };
            self.train(kind).inspect_err(|_| self.brain.next_unit = Some(kind))?;
        }
        Ok(())
    }

    fn needs_a_mine(&self, room: usize) -> bool {
        let is_rich =
            |base: Vec2| self.fields_of(base).map(|field| field.left).sum::<u32>() > DRYING_UP;
        let mines = self.bases().filter(|(base, _)| is_rich(base.position)).count();
        let is_full =
            self.workers.len() >= room && room < self.skill.workers && mines < self.skill.mines;
        let on_the_way =
            self.planned().chain(self.unfinished()).any(|kind| self.rules.content[kind].is_base);
        !on_the_way && (mines == 0 || is_full)
    }

    /// The buildings that workers are on their way to start.
    fn planned(&self) -> impl Iterator<Item = KindId> {
        self.workers.iter().filter_map(|it| {
            if let Some(Order::Build(kind, _)) = it.order { Some(kind) } else { None }
        })
    }

    fn unfinished(&self) -> impl Iterator<Item = KindId> {
        self.buildings.iter().filter(|(_, works)| !works.finished).map(|(unit, _)| unit.kind)
    }

    /// How many such buildings it has, or is about to start.
    fn count(&self, is: impl Fn(KindId, &Kind) -> bool) -> usize {
        let all = self.buildings.iter().map(|(unit, _)| unit.kind).chain(self.planned());
        all.filter(|&id| is(id, &self.rules.content[id])).count()
    }

    fn is_unlocked(&self, kind: &Kind) -> bool {
        let has = |needed| {
            self.buildings.iter().any(|(unit, works)| unit.kind == needed && works.finished)
        };
        kind.made_by.is_some() && kind.needs.is_none_or(has)
    }

    fn build_producer(&mut self) -> Result<(), Saving> {
        let content = &self.rules.content;
        let makes_fighters = |id| content.made_by(id).any(|(_, made)| made.is_fighter());
        let kinds =
            content.kinds().filter(|&(id, kind)| makes_fighters(id) && self.is_unlocked(kind));
        let rarest =
            kinds.min_by_key(|&(id, kind)| (self.count(|other, _| other == id), kind.cost));
        rarest.map_or(Ok(()), |(kind, _)| self.build_near(kind, self.home))
    }

    fn build_cheapest(&mut self, is: impl Fn(&Kind) -> bool, near: Vec2) -> Result<(), Saving> {
        let kinds = self
            .rules
            .content
            .kinds()
            .filter(|(_, it)| it.is_building() && is(it) && self.is_unlocked(it));
        kinds
            .min_by_key(|(_, kind)| kind.cost)
            .map_or(Ok(()), |(kind, _)| self.build_near(kind, near))
    }

    fn build_near(&mut self, kind: KindId, base: Vec2) -> Result<(), Saving> {
        self.afford(kind)?;
        self.site_near(kind, base).map_or(Ok(()), |site| self.build(kind, site))
    }

    fn build(&mut self, kind: KindId, site: Vec2) -> Result<(), Saving> {
        let free = self
            .workers
            .iter()
            .copied()
            .filter(|it| matches!(it.order, Some(Order::Mine(_) | Order::Stop)));
        let Some(worker) = nearest(free, site, |worker| worker.position) else { return Ok(()) };
        self.afford(kind)?;
        self.order([worker], Order::Build(kind, site), false);
        // The next building must not be given this worker or this site, so it waits a round.
        Err(Saving)
    }

    /// The finished buildings that could start on a kind now, or very soon.
    fn free_makers(&self, kind: KindId) -> impl Iterator<Item = &'a UnitView> {
        let content = &self.rules.content;
        let makers = self.buildings.iter().filter(move |(unit, works)| {
            let soon = |&first: &KindId| {
                works.progress_ticks + self.skill.think_ticks >= content[first].build_ticks
            };
            let is_free = works.queue.len() <= 1 && works.queue.first().is_none_or(soon);
            let is_taken = self.commands.iter().any(
                |it| matches!(it, Command::Train { buildings, .. } if buildings.contains(&unit.id)),
            );
            works.finished && content[kind].made_by == Some(unit.kind) && is_free && !is_taken
        });
        makers.map(|&(unit, _)| unit)
    }

    pub(super) fn has_room_for(&self, id: KindId) -> bool {
        self.rules.content.get(id).is_some_and(|kind| {
            self.is_unlocked(kind)
                && self.means.supply + kind.supply <= self.means.supply_cap
                && self.free_makers(id).next().is_some()
        })
    }

    fn train(&mut self, kind: KindId) -> Result<(), Saving> {
        let Some(maker) = self.free_makers(kind).next().filter(|_| self.has_room_for(kind)) else {
            return Ok(());
        };
        self.afford(kind)?;
        self.means.ore -= self.rules.content[kind].cost;
        self.means.supply += self.rules.content[kind].supply;
        self.commands.push(Command::Train { buildings: [maker.id].into_iter().collect(), kind });
        Ok(())
    }

    fn afford(&self, kind: KindId) -> Result<(), Saving> {
        if self.means.ore >= self.rules.content[kind].cost { Ok(()) } else { Err(Saving) }
    }
}
