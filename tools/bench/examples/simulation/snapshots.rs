//! Save, restore and checksum of one world of 10,000 units, with 100 spawns and deaths between.

use std::hint::black_box;
use std::time::{Duration, Instant};

use hecs::serialize::column::{
    self, DeserializeContext, SerializeContext, deserialize_column, try_serialize,
};
use hecs::{Archetype, ColumnBatchBuilder, ColumnBatchType};
use serde::de::SeqAccess;
use serde::ser::SerializeTuple;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;
use warstep_engine::{Id, Rng, Seat, State, World, state};

const UNITS: usize = 10_000;
const ROUNDS: u32 = 200;

#[derive(Clone, Debug, State, Serialize, Deserialize)]
struct Motion([i32; 4]);

#[derive(Clone, Debug, State, Serialize, Deserialize)]
struct Fighter {
    goal: [i32; 2],
    target: u32,
    health: u16,
    reload: u16,
}

fn unit(rng: &mut Rng) -> (Motion, Fighter) {
    let mut place = || rng.between(0, 400 << 16);
    (
        Motion([place(), place(), 9000, -4000]),
        Fighter { goal: [place(), place()], target: rng.next_u32(), health: 70, reload: 9 },
    )
}

fn microseconds(mut round: impl FnMut(u32) -> Duration) -> f64 {
    (0..ROUNDS).map(&mut round).sum::<Duration>().as_secs_f64() * 1e6 / f64::from(ROUNDS)
}

/// Rounds end with more units than were saved, and with fewer, by turns.
fn spawns(round: u32) -> u32 {
    50 + round % 2 * 100
}

pub fn ours() -> f64 {
    let (mut world, mut rng) = (World::<(Motion, Fighter)>::default(), Rng::new(1));
    let ids: Vec<Id> = (0..UNITS).map(|_| world.spawn(Seat(0), unit(&mut rng))).collect();
    let mut saved = world.clone();
    microseconds(|round| {
        let began = Instant::now();
        saved.copy_from(&world);
        black_box(state::checksum(&world));
        let saving = began.elapsed();
        ids.iter()
            .skip(round as usize % 100)
            .step_by(100)
            .for_each(|&id| assert!(world.despawn(id)));
        (0..spawns(round)).for_each(|_| _ = world.spawn(Seat(0), unit(&mut rng)));
        let began = Instant::now();
        world.copy_from(&saved);
        saving + began.elapsed()
    })
}

pub fn theirs() -> f64 {
    let (mut world, mut rng) = (hecs::World::new(), Rng::new(1));
    let entities: Vec<_> = (0..UNITS).map(|_| world.spawn(unit(&mut rng))).collect();
    let mut saved = Vec::new();
    microseconds(|round| {
        let began = Instant::now();
        saved.clear();
        column::serialize(&world, &mut Columns, &mut rmp_serde::Serializer::new(&mut saved))
            .expect("it serialises");
        black_box(XxHash3_64::oneshot(&saved));
        let saving = began.elapsed();
        entities
            .iter()
            .skip(round as usize % 100)
            .step_by(100)
            .for_each(|&it| assert!(world.despawn(it).is_ok()));
        (0..spawns(round)).for_each(|_| _ = world.spawn(unit(&mut rng)));
        let began = Instant::now();
        world =
            column::deserialize(&mut Columns, &mut rmp_serde::Deserializer::from_read_ref(&saved))
                .expect("it loads");
        saving + began.elapsed()
    })
}

struct Columns;

impl SerializeContext for Columns {
    fn component_count(&self, _: &Archetype) -> usize {
        2
    }

    fn serialize_component_ids<S: SerializeTuple>(
        &mut self,
        _: &Archetype,
        mut out: S,
    ) -> Result<S::Ok, S::Error> {
        [0_u8, 1].iter().try_for_each(|id| out.serialize_element(id))?;
        out.end()
    }

    fn serialize_components<S: SerializeTuple>(
        &mut self,
        archetype: &Archetype,
        mut out: S,
    ) -> Result<S::Ok, S::Error> {
        try_serialize::<Motion, _>(archetype, &mut out)?;
        try_serialize::<Fighter, _>(archetype, &mut out)?;
        out.end()
    }
}

impl DeserializeContext for Columns {
    fn deserialize_component_ids<'de, A: SeqAccess<'de>>(
        &mut self,
        mut ids: A,
    ) -> Result<ColumnBatchType, A::Error> {
        while ids.next_element::<u8>()?.is_some() {}
        let mut types = ColumnBatchType::new();
        types.add::<Motion>().add::<Fighter>();
        Ok(types)
    }

    fn deserialize_components<'de, A: SeqAccess<'de>>(
        &mut self,
        count: u32,
        mut columns: A,
        batch: &mut ColumnBatchBuilder,
    ) -> Result<(), A::Error> {
        deserialize_column::<Motion, _>(count, &mut columns, batch)?;
        deserialize_column::<Fighter, _>(count, &mut columns, batch)
    }
}
