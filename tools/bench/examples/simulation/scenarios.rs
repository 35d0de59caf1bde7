//! Warstep's side: the stress scenarios at 10,000 units on one thread.

use std::fmt;
use std::hint::black_box;
use std::time::{Duration, Instant};

use warstep_engine::{Setup, Simulation, State, Turn};
use warstep_skirmish::{Choices, Scenario, Script, Skirmish};

pub const CROSS_TICKS: u32 = 400;

/// A unit's place, and the way along x that it is to walk.
pub type Walker = ([f32; 2], f32);

/// How well two blocks got through each other.
pub struct Quality {
    advance: f32,
    crowded_percent: f32,
}

impl Quality {
    pub fn of(start: &[Walker], end: &[Walker]) -> Self {
        let ahead = |walkers: &[Walker]| {
            walkers.iter().map(|([x, _], way)| f64::from(x * way)).sum::<f64>()
        };
        let mut places: Vec<[f32; 2]> = end.iter().map(|&(place, _)| place).collect();
        places.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let mut crowded = vec![false; places.len()];
        for (index, &[x, y]) in places.iter().enumerate() {
            for (other, place) in
                places.iter().enumerate().skip(index + 1).take_while(|(_, it)| it[0] - x < 0.9)
            {
                if (place[0] - x).hypot(place[1] - y) < 0.9 {
                    (crowded[index], crowded[other]) = (true, true);
                }
            }
        }
        let count = places.len() as f32;
        let crowded_percent = crowded.iter().filter(|&&is| is).count() as f32 * 100.0 / count;
        Self { advance: (ahead(end) - ahead(start)) as f32 / count, crowded_percent }
    }
}

impl fmt::Display for Quality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "advance {:.1} cells, {:.2}% nearer than 0.9", self.advance, self.crowded_percent)
    }
}

pub fn start(script: Script) -> Simulation<Skirmish> {
    start_with(script, 10_000)
}

pub fn start_with(script: Script, units: u32) -> Simulation<Skirmish> {
    let mut setup = Setup::new(1, 2);
    let choices = Choices { scenario: Some(Scenario { script, units }), ..Choices::default() };
    choices
        .apply(&mut setup)
        .and_then(|()| Simulation::new(&setup))
        .expect("the built-in scenarios start")
}

pub fn places(simulation: &mut Simulation<Skirmish>) -> Vec<Walker> {
    let units = simulation.view(None).units.into_iter();
    units
        .map(|it| {
            (
                [it.position.x.to_num(), it.position.y.to_num()],
                1.0 - 2.0 * f32::from(it.id.owner().0),
            )
        })
        .collect()
}

/// Nanoseconds for a unit's tick, with a checksum on each turn.
pub fn run(simulation: &mut Simulation<Skirmish>, ticks: u32) -> f64 {
    let (began, mut unit_ticks) = (Instant::now(), 0.0);
    for _ in 0..ticks {
        simulation.tick(&Turn::default());
        unit_ticks += f64::from(simulation.units());
        if simulation.tick_in_turn() == 0 {
            black_box(simulation.checksum());
        }
    }
    began.elapsed().as_secs_f64() * 1e9 / unit_ticks
}

pub fn cross() -> (f64, Quality) {
    let mut simulation = start(Script::Cross);
    let start = places(&mut simulation);
    (run(&mut simulation, CROSS_TICKS), Quality::of(&start, &places(&mut simulation)))
}

/// What it costs to restore a battle and simulate eight ticks again, saving each as a peer does, in
/// ticks of that battle in lockstep.
pub fn rollback() -> f64 {
    let mut simulation = start(Script::Battle);
    simulation.keep_effects(true);
    let mut saved = vec![simulation.snapshot().clone(); 9];
    let (mut forwards, mut again) = (Duration::ZERO, Duration::ZERO);
    for _ in 0..150 {
        saved[0].copy_from(simulation.snapshot());
        let began = Instant::now();
        run(&mut simulation, 8);
        let turned = Instant::now();
        simulation.restore(&saved[0]);
        for snapshot in &mut saved[1..] {
            simulation.tick(&Turn::default());
            snapshot.copy_from(simulation.snapshot());
        }
        (forwards, again) = (forwards + (turned - began), again + turned.elapsed());
    }
    8.0 * again.as_secs_f64() / forwards.as_secs_f64()
}
