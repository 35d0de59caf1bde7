//! Straight play, and the copies that are compared with it.

use super::fault::{CheckError, Fault, MAX_FIELDS, Trial};
use super::observation::Observation;
use crate::{Game, Setup, SetupError, Simulation, Snapshot, State, Turn, Workers, state};

/// How often a faulty tick is played again, to see whether it is a matter of chance.
const REPEATS: usize = 32;
/// The most ticks that the rollback trial runs ahead.
const MAX_ROLLBACK: u32 = 4;

/// Straight play, with the states of its last tick. They are kept because a fault that comes from
/// outside the state would not repeat.
pub(super) struct Straight<G: Game> {
    pub simulation: Simulation<G>,
    before: Snapshot<G>,
    /// The checksum and the state after each system.
    systems: Vec<(u64, G::State)>,
    /// A copy to take views of, so that none can change `simulation`.
    observed: Simulation<G>,
    /// The observations before and after the last tick.
    observations: [Observation<G>; 2],
}

impl<G: Game> Straight<G> {
    pub fn new(setup: &Setup) -> Result<Self, SetupError> {
        let simulation = Simulation::new(setup)?;
        let mut observed = Simulation::new(setup)?;
        let observations = [(); 2].map(|()| Observation::take(&mut observed));
        let before = simulation.snapshot().clone();
        Ok(Self { before, simulation, systems: Vec::new(), observed, observations })
    }

    pub fn tick(&mut self, turn: &Turn<G::Command>) {
        self.before.copy_from(self.simulation.snapshot());
        let mut count = 0;
        self.simulation.tick_probed(turn, &mut |_, state| {
            match self.systems.get_mut(count) {
                Some((_, kept)) => kept.copy_from(state),
                None => self.systems.push((0, state.clone())),
            }
            self.systems[count].0 = state::checksum(state);
            count += 1;
        });
        self.systems.truncate(count);
        self.observed.tick(turn);
        self.observations.swap(0, 1);
        self.observations[1] = Observation::take(&mut self.observed);
    }

    /// Whether new games that play the last tick all agree with each other.
    fn repeats(&self, turn: &Turn<G::Command>) -> bool {
        let play = || {
            let mut simulation = Simulation::<G>::new(self.simulation.setup()).ok()?;
            simulation.restore(&self.before);
            simulation.tick(turn);
            Some(simulation.checksum())
        };
        let first = play();
        (0..REPEATS).all(|_| play() == first)
    }
}

/// The copy of the game that one trial plays.
pub(super) struct Candidate<G: Game> {
    trial: Trial,
    simulation: Simulation<G>,
}

impl<G: Game> Candidate<G> {
    pub fn new(trial: Trial, straight: &Straight<G>) -> Result<Self, CheckError> {
        let mut simulation = Simulation::new(straight.simulation.setup())?;
        match trial {
            Trial::Watched => simulation.keep_effects(true),
            Trial::NoSimd => simulation.set_workers(Workers::default().without_simd()),
            Trial::Threads(threads) => simulation.set_workers(Workers::with_threads(threads)?),
            _ => {}
        }
        let candidate = Self { trial, simulation };
        candidate.compare(0, Some("start"), &straight.before).map(|()| candidate)
    }

    /// Plays the tick that `straight` has just played, and compares the results.
    pub fn check_tick(
        &mut self,
        tick: u32,
        turn: &Turn<G::Command>,
        straight: &Straight<G>,
        cold_ticks: u32,
    ) -> Result<(), CheckError> {
        let [before, after] = &straight.observations;
        self.prepare(tick, turn, cold_ticks)?;
        self.compare(tick, Some("restore"), &straight.before)?;
        // A seek or a rollback shows a state before any tick has run on it.
        if matches!(self.trial, Trial::Rollback | Trial::Cold) {
            self.compare_observation(tick, before)?;
        }
        self.tick(tick, turn, straight).map_err(|error| match error {
            // The twin may have agreed by chance, as two hash orders of a few items do.
            CheckError::Fault(fault) if !straight.repeats(turn) => {
                CheckError::Fault(Fault { trial: Trial::Twin, ..fault })
            }
            error => error,
        })?;
        // The twin stays unobserved, so that a view that changes the game is blamed on `Watched`.
        if self.trial == Trial::Twin { Ok(()) } else { self.compare_observation(tick, after) }
    }

    fn compare_observation(
        &mut self,
        tick: u32,
        expected: &Observation<G>,
    ) -> Result<(), CheckError> {
        match expected.find_difference(&Observation::take(&mut self.simulation)) {
            Some((method, difference)) => {
                let (trial, fields) = (self.trial, vec![difference]);
                Err(CheckError::Fault(Fault { trial, tick, system: Some(method), fields }))
            }
            None => Ok(()),
        }
    }

    /// Does what the trial does between two ticks.
    fn prepare(
        &mut self,
        tick: u32,
        turn: &Turn<G::Command>,
        cold_ticks: u32,
    ) -> Result<(), CheckError> {
        let simulation = &mut self.simulation;
        let refused = |cause| CheckError::Load { tick, cause };
        match self.trial {
            Trial::Watched if tick == 0 => _ = Observation::take(simulation),
            Trial::Bytes => simulation.load(&simulation.snapshot().to_bytes()).map_err(refused)?,
            Trial::Rollback => {
                let (saved, nothing) = (simulation.snapshot().clone(), Turn::default());
                if *turn != nothing && simulation.tick_in_turn() == 0 {
                    simulation.tick(&nothing);
                    simulation.restore(&saved);
                }
                (0..=tick % MAX_ROLLBACK).for_each(|_| simulation.tick(turn));
                simulation.restore(&saved);
            }
            Trial::Cold if tick.is_multiple_of(cold_ticks) => {
                let bytes = simulation.snapshot().to_bytes();
                *simulation = Simulation::new(simulation.setup())?;
                simulation.load(&bytes).map_err(refused)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn tick(
        &mut self,
        tick: u32,
        turn: &Turn<G::Command>,
        straight: &Straight<G>,
    ) -> Result<(), CheckError> {
        let (mut systems, mut first) = (straight.systems.iter(), None);
        self.simulation.tick_probed(turn, &mut |system, ours| {
            let (checksum, theirs) = match systems.next() {
                Some((checksum, state)) => (*checksum, state),
                None => (state::checksum(straight.simulation.state()), straight.simulation.state()),
            };
            if first.is_none() && checksum != state::checksum(ours) {
                first = Some((system, state::differences(theirs, ours, MAX_FIELDS)));
            }
        });
        // A difference that the same tick makes good again harms nobody.
        self.compare(tick, None, straight.simulation.snapshot()).map_err(|at_end| match first {
            Some((system, fields)) => {
                CheckError::Fault(Fault { trial: self.trial, tick, system: Some(system), fields })
            }
            None => at_end,
        })
    }

    fn compare(
        &self,
        tick: u32,
        system: Option<&'static str>,
        straight: &Snapshot<G>,
    ) -> Result<(), CheckError> {
        if self.simulation.checksum() == straight.checksum() {
            return Ok(());
        }
        let fields = straight.differences(self.simulation.snapshot(), MAX_FIELDS);
        Err(CheckError::Fault(Fault { trial: self.trial, tick, system, fields }))
    }
}
