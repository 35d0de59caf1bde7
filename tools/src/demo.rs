//! The `demo` command: the main job from end to end, with no set-up.

use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use warstep_cli::Output;
use warstep_cli::matches::{generate_seed, get_result_fields};
use warstep_engine::Setup;
use warstep_net::{DesyncPolicy, Event, Match, MatchConfig, MatchResult, PeerConfig, Phase, Speed};
use warstep_replays::{Log, verify};
use warstep_skirmish::Skirmish;

use crate::skirmish_args::SkirmishArgs;

const PEERS: u8 = 4;
/// Twenty minutes of play, by when a match has nearly always been won.
const MOST_TURNS: u32 = 6000;
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Let four bot-driven peers fight over loopback UDP, and check the replay
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Args {
    /// Seeds the game [default: a random one]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// End after N turns, if nobody has won [default: 6000]
    #[arg(long, value_name = "N")]
    turns: Option<u32>,
    #[command(flatten)]
    choices: SkirmishArgs,
}

pub fn run(args: &Args, output: Output) -> anyhow::Result<ExitCode> {
    let mut setup = Setup::new(args.seed.unwrap_or_else(generate_seed), PEERS);
    args.choices.apply(&mut setup)?;
    let map = setup.options.get("map").map_or("", String::as_str).escape_debug();
    output
        .print_text(format!("{PEERS} peers fight on {map} over loopback UDP, seed {}", setup.seed));
    let turns = args.turns.unwrap_or(MOST_TURNS);
    let mut settings = MatchConfig::new(setup);
    (settings.turns, settings.speed, settings.desync_policy) =
        (Some(turns), Speed::Max, DesyncPolicy::Stop);

    let began = Instant::now();
    let summaries = play(&gather(settings)?, turns, output)?;
    let MatchResult { turns, checksum, commands, outcome, ref replay, .. } = summaries[0];
    ensure!(
        summaries.iter().all(|it| (it.turns, it.checksum) == (turns, checksum)),
        "the peers ended apart"
    );
    let seconds = began.elapsed().as_secs_f64();
    output.print_text(format!(
        "They agreed on each of {turns} turns, with {commands} commands, in {seconds:.1} s"
    ));

    let replay = replay.as_ref().context("the replay could not be written")?;
    let verified = verify::<Skirmish>(&Log::open(replay)?)?;
    ensure!((verified.turns, verified.checksum) == (turns, checksum), "the replay ends otherwise");
    output.print_text(format!(
        "The replay plays to the same checksum, {checksum:016x}: {}",
        replay.display()
    ));
    let text = match outcome.map(|outcome| outcome.winner) {
        Some(Some(team)) => format!("Team {team} wins"),
        Some(None) => "It is a draw".into(),
        None => "Nobody has won yet".into(),
    };
    output.print_event("result", get_result_fields(&summaries[0]), text);
    Ok(ExitCode::SUCCESS)
}

/// The host, which alone keeps a replay, and its guests.
fn gather(settings: MatchConfig) -> anyhow::Result<Vec<Match<Skirmish>>> {
    let listen = Some((Ipv4Addr::LOCALHOST, 0).into());
    let options = PeerConfig { listen, headless: true, auto_start: true, ..PeerConfig::default() };
    let host = Match::host(settings, options.clone())?;
    let invite = loop {
        match host.status().invite.clone() {
            Some(invite) => break invite,
            None => std::thread::sleep(POLL_INTERVAL),
        }
    };
    let guests = (1..PEERS)
        .map(|_| Match::join(&invite, PeerConfig { data_directory: None, ..options.clone() }));
    Ok([Ok(host)].into_iter().chain(guests).collect::<Result<_, _>>()?)
}

fn play(peers: &[Match<Skirmish>], turns: u32, output: Output) -> anyhow::Result<Vec<MatchResult>> {
    let bar = output.create_progress_bar("turn", turns.into());
    loop {
        let mut summaries = Vec::new();
        for peer in peers {
            let status = peer.status();
            for event in peer.events() {
                if matches!(event, Event::Warning(_) | Event::Desync { .. }) {
                    bar.suspend(|| eprintln!("{event}"));
                }
            }
            match &status.phase {
                Phase::Over(summary) => summaries.push(summary.clone()),
                Phase::Failed(reason) => bail!("{reason}"),
                _ => bar.set_position(status.turn.into()),
            }
        }
        if summaries.len() == peers.len() {
            return Ok(summaries);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}
