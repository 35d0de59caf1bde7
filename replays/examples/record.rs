//! Records the matches under `replays/recorded` anew. Run it after a change to the rules:
//! `cargo run -p warstep-replays --example record`.

mod matches;

use std::path::Path;

use warstep_engine::{Input, Presence, Seat, SeatEvent, Simulation, Turn};
use warstep_replays::{Destination, Error, Header, Recorder};
use warstep_skirmish::{Command, Script, Skirmish};

/// Five turns a second at the classic pace.
const MINUTE: u32 = 300;

fn main() -> Result<(), Error> {
    let mut duel = matches::skirmish(1, 2);
    (duel.players[0].bot, duel.players[1].bot) = (Some(2), Some(1));
    record("duel", &mut Simulation::new(&duel)?, 30 * MINUTE, |_, _| {})?;

    let mut teams = matches::skirmish(2, 4);
    teams.players.iter_mut().for_each(|player| player.team /= 2);
    let mut teams = Simulation::new(&teams)?;
    record("teams", &mut teams, 5 * MINUTE, interruptions)?;
    record("teams-resumed", &mut teams, 6 * MINUTE, |_, _| {})?;

    for script in [Script::Battle, Script::Cross, Script::March] {
        let mut simulation = Simulation::new(&matches::scenario(script, 1000))?;
        record(&script.to_string(), &mut simulation, MINUTE, |_, _| {})?;
    }

    // Enough units for every system to split its work between threads.
    let mut horde = Simulation::new(&matches::scenario(Script::Battle, 8000))?;
    record("horde", &mut horde, MINUTE / 4, |_, _| {})
}

/// Chat, a pause, a change of speed, and a peer that is away for long enough to be replaced.
fn interruptions(simulation: &Simulation<Skirmish>, turn: &mut Turn<Command>) {
    let chat = |text: &str, allies_only| Input::Chat { text: text.into(), allies_only };
    if (700..800).contains(&simulation.turn()) {
        turn.inputs.retain(|&(seat, _)| seat != Seat(3));
    }
    match simulation.turn() {
        5 => turn.inputs.insert(0, (Seat(0), chat("Good luck", false))),
        300 => turn.inputs.insert(0, (Seat(0), Input::Pause(true))),
        310 => turn.inputs.insert(0, (Seat(0), Input::Pause(false))),
        400 => turn.inputs.insert(0, (Seat(0), Input::Speed(150))),
        700 => turn.events.push(SeatEvent { seat: Seat(3), presence: Presence::Away }),
        800 => turn.events.push(SeatEvent { seat: Seat(3), presence: Presence::Back }),
        900 => turn.inputs.push((Seat(3), chat("Back again", true))),
        _ => {}
    }
}

fn record(
    name: &str,
    simulation: &mut Simulation<Skirmish>,
    turns: u32,
    edit: impl FnMut(&Simulation<Skirmish>, &mut Turn<Command>),
) -> Result<(), Error> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("recorded/{name}.wsr"));
    // With no time and no random id in it, a file changes only when its match does.
    let (header, first_turn) =
        (Header::new::<Skirmish>(1, simulation.setup().clone()), simulation.turn());
    let header = Header { started: 0, first_turn, ..header };
    let mut recorder = Recorder::new(Destination::File { path, overwrite: true }, header);
    if first_turn > 0 {
        recorder.jump_to(simulation.snapshot());
    }
    matches::record(simulation, recorder, turns, edit)?;
    println!("{name}: {} turns, checksum {:016x}", simulation.turn(), simulation.checksum());
    Ok(())
}
