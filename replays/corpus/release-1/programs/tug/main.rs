//! Tug of war in a terminal, networked and recorded, with rollback. Press Enter to pull.

use std::{io, process::ExitCode, sync::mpsc, thread, time::Duration};

use warstep_cli::Stage;
use warstep_engine::{Bot, Game, Outcome, Rng, Seat, Setup, SetupError, Tick};
use warstep_net::Pace;

pub(crate) struct Tug;

impl Game for Tug {
    const NAME: &'static str = "tug";
    const RULES_VERSION: u32 = 1;
    type State = i32;
    type Command = ();
    type View = i32;
    type Effect = ();

    fn start(_: &Setup) -> Result<(Self, i32), SetupError> {
        Ok((Tug, 0))
    }

    fn step(&mut self, knot: &mut i32, tick: &mut Tick<'_, Self>) {
        for (seat, ()) in tick.commands {
            *knot = knot.saturating_add(if seat.0 == 0 { -1 } else { 1 }).clamp(-10, 10);
        }
    }

    fn view(&mut self, knot: &i32, _: Option<Seat>) -> i32 {
        *knot
    }

    fn outcome(&self, knot: &i32) -> Option<Outcome> {
        (knot.unsigned_abs() >= 10).then_some(Outcome { winner: Some(u8::from(*knot > 0)) })
    }

    fn bot(&self, seat: Seat, seed: u64) -> Option<Box<dyn Bot<Self>>> {
        let mut rng = Rng::new(seed ^ u64::from(seat.0));
        Some(Box::new(move |_: &i32| vec![(); rng.chance(1, 4).into()]))
    }
}

fn show(stage: Stage<Tug>) {
    let (press, presses) = mpsc::channel();
    thread::spawn(move || io::stdin().lines().try_for_each(|_| press.send(())));
    while !stage.is_over() {
        presses.try_iter().for_each(|()| stage.command(()));
        let knot = stage.frame().map_or(0, |frame| *frame.current);
        eprint!("\r{}", String::from_iter((-10..=10).map(|at| if at == knot { 'O' } else { '-' })));
        thread::sleep(Duration::from_millis(15));
    }
}

fn main() -> ExitCode {
    warstep_cli::main::<Tug>(|settings| settings.with_pace(Pace::Rollback), Some(show))
}
