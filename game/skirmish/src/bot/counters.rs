//! How the bot picks its units, from the content's own numbers.

use super::Plan;
use crate::{Content, KindId, TICK_HZ};

/// For how long an enemy unit counts after it was last seen.
const MEMORY_TICKS: u32 = 90 * TICK_HZ as u32;

impl Plan<'_> {
    pub(super) fn note_sightings(&mut self) {
        let (content, now) = (&self.rules.content, self.view.tick);
        for enemy in self.enemies.iter().filter(|enemy| content[enemy.kind].is_fighter()) {
            self.brain.sightings.insert(enemy.id, (enemy.kind, now));
        }
        let is_fresh = |(kind, seen): (KindId, u32)| {
            content.get(kind).is_some() && now.wrapping_sub(seen) < MEMORY_TICKS
        };
        self.brain.sightings.retain(|_, sighting| is_fresh(*sighting));
    }

    /// A fighter that can be trained now: the best against what has been seen, or any.
    pub(super) fn choose_fighter(&mut self) -> Option<KindId> {
        let content = &self.rules.content;
        let able = content.kinds().filter(|&(id, kind)| kind.is_fighter() && self.has_room_for(id));
        let able: Vec<KindId> = able.map(|(id, _)| id).collect();
        if self.brain.sightings.is_empty()
            || !self.brain.rng.chance(self.skill.counters_percent, 100)
        {
            return self.brain.rng.pick(&able).copied();
        }
        able.into_iter().max_by_key(|&ours| {
            let seen = self.brain.sightings.values().map(|&(theirs, _)| theirs);
            let (dealt, taken) = seen.fold((0, 1), |(dealt, taken), theirs| {
                let worth = u64::from(content[theirs].cost);
                (
                    dealt + worth * harm(content, ours, theirs),
                    taken + worth * harm(content, theirs, ours),
                )
            });
            u128::from(dealt) * 1000 / u128::from(taken)
        })
    }
}

/// How fast ore spent on `attacker` destroys ore spent on `victim`.
fn harm(content: &Content, attacker: KindId, victim: KindId) -> u64 {
    let Some(weapon) = &content[attacker].weapon else { return 0 };
    let victims = 1 + weapon.splash.to_num::<u64>() * 2;
    let destroyed =
        u64::from(weapon.damage_to(victim).min(content[victim].health)) * victims * 10_000;
    destroyed * u64::from(content[victim].cost)
        / (u64::from(weapon.reload_ticks)
            * u64::from(content[victim].health)
            * u64::from(content[attacker].cost.max(1)))
}
