//! Match logs, as files and as excerpts from a peer. The arena plays them, because it is quick.

use warstep_arena::{Arena, Buttons};
use warstep_engine::{Input, Presence, Seat, SeatEvent, Simulation, check};
use warstep_replays::{Destination, Header, Log, Recorder, Replay, decode, encode, verify};

use crate::Target;

const MAGIC: &[u8] = b"WARSTEP\0";

pub const REPLAY: Target = Target {
    run: |input| {
        let mut bytes = input.to_vec();
        let start = if input.starts_with(MAGIC) { MAGIC.len() } else { size_of::<u32>() };
        bytes.get_mut(start..).map(mend_checks);
        decode::<Buttons>(&bytes).for_each(drop);
        let log = Log::from_bytes(bytes);
        let verified = verify::<Arena>(&log);
        let Ok(replay) = Replay::of(log) else { return assert!(verified.is_err()) };
        _ = replay.seek::<Arena>(replay.turns() / 2);
        let end = replay.seek::<Arena>(replay.turns()).map(|simulation| simulation.checksum());
        if let (Ok(verified), Ok(end)) = (verified, end) {
            assert_eq!(verified.checksum, end);
        }
    },
    seeds: || {
        let (whole, resumed) = (record(0), record(10));
        let records = whole.records::<Buttons>().unwrap().collect::<Result<Vec<_>, _>>().unwrap();
        vec![whole.to_bytes().unwrap(), resumed.to_bytes().unwrap(), encode(&records).unwrap()]
    },
};

/// Writes each frame's CRCs anew, as a forger would, so that changes reach what lies behind them.
fn mend_checks(mut frames: &mut [u8]) -> Option<()> {
    let mut chain = crc32fast::Hasher::new();
    loop {
        let (head, rest) = frames.split_first_chunk_mut::<7>()?;
        chain.update(&head[..5]);
        head[5..].copy_from_slice(&chain.clone().finalize().to_le_bytes()[..2]);
        frames = rest;
        if let [1..=u8::MAX, a, b, c, d, ..] = *head {
            let (body, rest) = frames.split_at_mut_checked(u32::from_le_bytes([a, b, c, d]) as _)?;
            let (crc, rest) = rest.split_first_chunk_mut()?;
            chain.update(body);
            (*crc, frames) = (chain.clone().finalize().to_le_bytes(), rest);
        }
    }
}

/// Thirty turns with every kind of input, from `first_turn` on.
fn record(first_turn: u32) -> Log {
    let (setup, log, mut bots) = (warstep_arena::setup(1, 2), Log::memory(), check::bots());
    let mut simulation = Simulation::<Arena>::new(&setup).unwrap();
    (0..first_turn).for_each(|_| simulation.run_turn(&Default::default()));
    let header = Header { first_turn, ..Header::new::<Arena>(1, setup) };
    let mut recorder = Recorder::new(Destination::Log(log.clone()), header);
    if first_turn > 0 {
        recorder.jump_to(simulation.snapshot());
    }
    for number in 0..30 {
        let mut turn = bots(&mut simulation);
        match number {
            3 => turn.inputs.push((Seat(1), Input::Chat { text: "Hi".into(), allies_only: true })),
            5 | 8 => turn.inputs.push((Seat(1), Input::Pause(number == 5))),
            12 => turn.inputs.push((Seat(1), Input::Speed(200))),
            15 => turn.events.push(SeatEvent { seat: Seat(1), presence: Presence::Away }),
            _ => {}
        }
        simulation.run_turn(&turn);
        recorder.record(simulation.game(), &turn, simulation.checksum(), simulation.snapshot());
    }
    recorder.finish(simulation.game(), simulation.snapshot());
    log
}
