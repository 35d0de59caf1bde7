//! Warstep's peers beside `ggrs`, on the same simulated links, in virtual time. Linux only.
//!
//! `ggrs` runs no game: its inputs change as often as ours do, and its bytes are counted as its own
//! UDP socket would send them, with no encryption and no checksums.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use clap::Parser;
use ggrs::{GgrsRequest, Message, P2PSession, PlayerType, SessionBuilder, SessionState};
use warstep_arena::Arena;
use warstep_engine::{Game, Rng, Setup};
use warstep_net::lab::{HEADER_BYTES, Lab, LabConfig, LinkConfig, SimulatedLink};
use warstep_net::{InputDelay, MatchConfig};
use warstep_skirmish::{Choices, Scenario, Script, Skirmish};

const STEP: Duration = Duration::from_millis(1);

static VIRTUAL_NANOS: AtomicU64 = AtomicU64::new(0);

fn now() -> Duration {
    Duration::from_nanos(VIRTUAL_NANOS.load(Ordering::Relaxed))
}

/// `ggrs` reads the system's clocks itself, so this program replaces them.
///
/// # Safety
///
/// `time` points to a `timespec`, as the C function of this name requires.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clock_gettime(_clock: i32, time: *mut [std::ffi::c_long; 2]) -> i32 {
    // SAFETY: a `timespec` is two longs, the seconds and the nanoseconds.
    unsafe { time.write([now().as_secs() as _, now().subsec_nanos().into()]) };
    0
}

#[derive(Parser)]
struct Args {
    /// Runs of each case
    #[arg(long, default_value_t = 10)]
    seeds: u64,
    /// Virtual seconds in each run
    #[arg(long, default_value_t = 60)]
    seconds: u64,
}

#[derive(Clone, Copy)]
struct Case {
    name: &'static str,
    /// Eight peers at five turns a second; otherwise two at 60 Hz.
    is_rts: bool,
    rollback: u8,
    delay: u8,
    link: LinkConfig,
}

/// One peer's stall share, rollbacks a second, mean depth, and bytes a second.
type Figures = [f64; 4];

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let near = LinkConfig { latency_ms: 50, ..LinkConfig::default() };
    let far = |loss_percent, burst_ms| LinkConfig {
        latency_ms: 100,
        jitter_ms: 20,
        loss_percent,
        burst_ms,
        ..near
    };
    let arena = |name, rollback, delay| Case { name, is_rts: false, rollback, delay, link: near };
    let rts = |name, link| Case { name, is_rts: true, rollback: 0, delay: 2, link };
    let cases = [
        arena("arena, lockstep, delay 4", 0, 4),
        arena("arena, rollback, delay 0", 8, 0),
        arena("arena, rollback, delay 2", 8, 2),
        arena("arena, rollback, delay 4", 8, 4),
        rts("8 peers, 50 ms", near),
        rts("8 peers, 100 ms, 10% loss", far(10.0, 0)),
        rts("8 peers, 100 ms, 20% loss", far(20.0, 0)),
        rts("8 peers, 100 ms, 10% in bursts", far(10.0, 50)),
    ];
    println!("{:32} {:8} stalled  rollbacks/s  depth  sent B/s", "case", "");
    for case in cases {
        let (time, mut both) = (Duration::from_secs(args.seconds), [Vec::new(), Vec::new()]);
        for seed in 1..=args.seeds {
            both[0].extend(if case.is_rts {
                warstep::<Skirmish>(case, seed, time)?
            } else {
                warstep::<Arena>(case, seed, time)?
            });
            both[1].extend(ggrs(case, seed, time)?);
        }
        for (engine, peers) in ["warstep", "ggrs"].into_iter().zip(both) {
            let mean =
                |column: usize| peers.iter().map(|it| it[column]).sum::<f64>() / peers.len() as f64;
            let (name, stalled) = (case.name, mean(0) * 100.0);
            println!(
                "{name:32} {engine:8} {stalled:6.2}% {:12.2} {:6.1} {:9.0}",
                mean(1),
                mean(2),
                mean(3)
            );
        }
    }
    Ok(())
}

fn warstep<G: Game>(case: Case, seed: u64, time: Duration) -> anyhow::Result<Vec<Figures>> {
    let mut setup = warstep_arena::setup(seed, 2);
    if case.is_rts {
        setup = Setup::new(seed, 8);
        let scenario = Some(Scenario { script: Script::Battle, units: 1000 });
        Choices { scenario, ..Choices::default() }.apply(&mut setup)?;
    }
    let mut config = LabConfig::new(MatchConfig::new(setup));
    (config.settings.rollback, config.delay, config.link) =
        (case.rollback, InputDelay::Fixed(case.delay), case.link);
    let mut lab = Lab::<G>::new(config)?;
    lab.advance(time);
    let peers = lab.build_report().peers.into_iter();
    Ok(peers
        .map(|it| [it.stall_share, it.rollbacks_per_s, it.rollback_mean, it.wire_bytes_per_s])
        .collect())
}

struct Config;

impl ggrs::Config for Config {
    /// An order of 64 bytes, or buttons in the first. `ggrs` compresses the zeros away.
    type Input = [[u8; 32]; 2];
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = ();
    type Address = usize;
}

struct Network {
    link: LinkConfig,
    wires: Vec<Vec<SimulatedLink>>,
    /// For each receiver, by the time of arrival.
    flights: Vec<BTreeMap<Duration, Vec<(usize, Message)>>>,
    sent_bytes: Vec<usize>,
}

struct Socket(usize, Rc<RefCell<Network>>);

impl ggrs::NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, &to: &usize) {
        let network = &mut *self.1.borrow_mut();
        let bytes = bincode::serialized_size(message).expect("a message serialises") as usize;
        network.sent_bytes[self.0] += bytes + HEADER_BYTES;
        for at in network.wires[self.0][to].send_packet(&network.link, now(), bytes) {
            network.flights[to].entry(at).or_default().push((self.0, message.clone()));
        }
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        let flights = &mut self.1.borrow_mut().flights[self.0];
        flights.extract_if(..=now(), |_, _| true).flat_map(|(_, messages)| messages).collect()
    }
}

struct GgrsPeer {
    session: P2PSession<Config>,
    input: [[u8; 32]; 2],
    due: Duration,
    stalled: Duration,
    rollbacks: u32,
    resimulated: i32,
}

impl GgrsPeer {
    fn step(&mut self, handle: usize, case: Case, rng: &mut Rng) -> anyhow::Result<()> {
        self.session.poll_remote_clients();
        if now() < self.due {
            return Ok(());
        }
        let before = self.session.current_frame();
        self.session.add_local_input(handle, self.input)?;
        for request in self.session.advance_frame()? {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => cell.save(frame, Some(()), None),
                GgrsRequest::LoadGameState { frame, .. } => {
                    self.rollbacks += 1;
                    self.resimulated += before - frame;
                }
                GgrsRequest::AdvanceFrame { .. } => {}
            }
        }
        if self.session.current_frame() == before {
            (self.stalled, self.due) = (self.stalled + STEP, self.due + STEP);
            return Ok(());
        }
        self.due += Duration::from_secs(1) / if case.is_rts { 5 } else { 60 };
        if case.is_rts {
            let is_order = before % 25 == handle as i32;
            self.input = self
                .input
                .map(|half| half.map(|_| if is_order { rng.next_u32() as u8 } else { 0 }));
        } else if rng.chance(26, 600) {
            self.input[0][0] ^= 1 << rng.below(5);
        }
        Ok(())
    }
}

fn ggrs(case: Case, seed: u64, time: Duration) -> anyhow::Result<Vec<Figures>> {
    let (count, mut rng) = (if case.is_rts { 8 } else { 2 }, Rng::new(seed));
    let wires = (0..count)
        .map(|_| (0..count).map(|_| SimulatedLink::new(rng.next_u64())).collect())
        .collect();
    let network = Network {
        link: case.link,
        wires,
        flights: vec![BTreeMap::new(); count],
        sent_bytes: vec![0; count],
    };
    let network = Rc::new(RefCell::new(network));
    let pass = || VIRTUAL_NANOS.fetch_add(STEP.as_nanos() as u64, Ordering::Relaxed);
    VIRTUAL_NANOS.store(1_000_000_000, Ordering::Relaxed);
    let mut sessions = Vec::new();
    for own in 0..count {
        let mut builder = SessionBuilder::<Config>::new()
            .with_num_players(count)?
            .with_fps(if case.is_rts { 5 } else { 60 })?
            .with_max_prediction_window(case.rollback.into())
            .with_input_delay(case.delay.into())
            .with_disconnect_timeout(Duration::from_secs(60));
        for other in 0..count {
            builder = builder.add_player(
                if other == own { PlayerType::Local } else { PlayerType::Remote(other) },
                other,
            )?;
        }
        sessions.push(builder.start_p2p_session(Socket(own, network.clone()))?);
    }
    while sessions.iter().any(|session| session.current_state() != SessionState::Running) {
        sessions.iter_mut().for_each(P2PSession::poll_remote_clients);
        pass();
    }
    network.borrow_mut().sent_bytes.fill(0);
    let (input, stalled, end) = (Default::default(), Duration::ZERO, now() + time);
    let peer =
        |session| GgrsPeer { session, input, due: now(), stalled, rollbacks: 0, resimulated: 0 };
    let mut peers = Vec::from_iter(sessions.into_iter().map(peer));
    while now() < end {
        peers
            .iter_mut()
            .enumerate()
            .try_for_each(|(handle, peer)| peer.step(handle, case, &mut rng))?;
        pass();
    }
    let (seconds, network) = (time.as_secs_f64(), network.borrow());
    let figures = peers.iter().zip(&network.sent_bytes).map(|(peer, &bytes)| {
        let depth = f64::from(peer.resimulated) / f64::from(peer.rollbacks.max(1));
        [
            peer.stalled.as_secs_f64() / seconds,
            f64::from(peer.rollbacks) / seconds,
            depth,
            bytes as f64 / seconds,
        ]
    });
    Ok(figures.collect())
}
