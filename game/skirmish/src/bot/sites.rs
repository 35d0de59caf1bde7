//! Where the bot puts its buildings.

use warstep_engine::rts::Footprint;
use warstep_engine::{Angle, Vec2, num};

use super::economy::MINE_REACH;
use super::{Plan, nearest};
use crate::{KindId, Order};

impl Plan<'_> {
    /// A site around a base, first on the side that faces the map's centre. It leaves room to walk
    /// all round, and keeps out of the mining line.
    pub(super) fn site_near(&mut self, kind: KindId, base: Vec2) -> Option<Vec2> {
        let (content, map) = (&self.rules.content, &self.rules.map);
        let standing = self.view.units.iter().filter(|unit| self.kind(unit).is_building());
        let planned = self.workers.iter().filter_map(|worker| match worker.order? {
            Order::Build(kind, at) => Some((kind, at)),
            _ => None,
        });
        let buildings = standing.map(|unit| (unit.kind, unit.position)).chain(planned);
        let mut taken: Vec<_> =
            buildings.map(|(kind, at)| Footprint::around(at, content[kind].size)).collect();
        taken.extend(
            self.view.ore.iter().map(|field| Footprint::around(field.position, 1).grown(2)),
        );
        taken.retain(|footprint| footprint.centre().is_within(num(40), base));
        let forward = Angle::of(self.map_centre() - base)
            + Angle::of_turn(self.brain.rng.between(-8, 9), 128);
        let turns =
            (0..=12).flat_map(|step| [step, -step]).map(|step| forward + Angle::of_turn(step, 32));
        let places = (7..30)
            .step_by(2)
            .flat_map(|reach| turns.clone().map(move |it| base + it.direction() * reach));
        let mut sites = places.map(|place| Footprint::around(place, content[kind].size));
        let site = sites.find(|site| {
            let room = site.grown(2);
            !taken.iter().any(|other| other.overlaps(room))
                && room.cells().all(|cell| map.at(cell).is_open())
        });
        site.map(Footprint::centre)
    }

    /// The best place for a base beside the nearest ore that nobody is known to hold.
    pub(super) fn expansion_site(&self) -> Option<Vec2> {
        let base = self.rules.content.base;
        let held: Vec<Vec2> = self
            .view
            .units
            .iter()
            .filter(|it| self.kind(it).is_base)
            .map(|it| it.position)
            .collect();
        let is_safe = |place: Vec2| {
            !self.enemies.iter().any(|enemy| enemy.position.is_within(num(16), place))
        };
        let free = self.view.ore.iter().filter(|field| {
            field.left > 200
                && is_safe(field.position)
                && !held.iter().any(|it| it.is_within(MINE_REACH, field.position))
        });
        let first = nearest(free.clone(), self.home, |field| field.position)?.position;
        let fields: Vec<Vec2> =
            free.map(|field| field.position).filter(|it| it.is_within(num(16), first)).collect();
        let farthest =
            |site: &Vec2| fields.iter().map(|&field| (field - *site).length_squared_bits()).max();
        let middle = first
            + fields.iter().fold(Vec2::ZERO, |sum, &it| sum + (it - first)) / fields.len() as i32;
        let mut sites: Vec<Vec2> =
            Footprint::around(middle, 1).grown(9).cells().map(Vec2::cell_centre).collect();
        sites
            .sort_by_cached_key(|site| (farthest(site), (*site - self.home).length_squared_bits()));
        let inward = |site: &Vec2| (*site - middle).dot(self.map_centre() - middle) >= num(0);
        let usable = |site: &Vec2| self.rules.check_site(self.view, base, *site).is_ok();
        sites
            .iter()
            .copied()
            .filter(inward)
            .find(usable)
            .or_else(|| sites.iter().copied().find(usable))
    }
}
