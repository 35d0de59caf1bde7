//! Prints what happens in a match.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use serde_json::{Value, json};
use warstep_engine::{Game, Presence};
use warstep_net::{Action, Event, Match, MatchResult, Phase, Status};

use crate::error::to_exit_code;
use crate::output::{print_diagnostic, print_error};
use crate::text::crash_to_json;
use crate::{Error, Output};

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Loading is reported once it has taken this long, and then at this interval.
const LOADING_INTERVAL: Duration = Duration::from_secs(1);

/// The turns between two `links` events.
const LINKS_INTERVAL_TURNS: u32 = 25;

fn format_id(match_id: u64) -> String {
    format!("{match_id:016x}")
}

fn has_ended(status: &Status) -> bool {
    matches!(status.phase, Phase::Over(_) | Phase::Failed(_))
}

/// Prints a host's invites, once it knows its addresses.
pub(super) fn announce_invite<G: Game>(game: &Match<G>, output: Output) {
    let status = loop {
        let status = game.status();
        if status.invite.is_some() || has_ended(&status) {
            break status;
        }
        std::thread::sleep(POLL_INTERVAL);
    };
    let (Some(invite), Some(watch)) = (&status.invite, &status.watch_invite) else { return };
    let fields = json!({
        "invite": invite.to_string(),
        "watch_invite": watch.to_string(),
        "addresses": invite.addresses(),
        "lan_only": status.lan_only,
    });
    output.print_event(
        "invite",
        fields,
        format_args!("To play:  join {invite}\nTo watch: join {watch}"),
    );
    if status.lan_only {
        output.print_text(
            "These reach only your own network. For others, see --advertise and --turn-server.",
        );
    }
}

pub(super) fn show_in_window<G: Game>(
    game: Match<G>,
    output: Output,
    window: &dyn Fn(Match<G>) -> anyhow::Result<()>,
) -> Result<ExitCode, Error> {
    window(game).map_err(Error::Callback)?;
    output.print_json("result", json!({}));
    Ok(ExitCode::SUCCESS)
}

/// Reports a headless match until it ends. The first Ctrl-C leaves it gracefully.
pub fn report_match<G: Game>(game: &Match<G>, turns: Option<u32>, output: Output) -> ExitCode {
    static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
    // Without the handler a signal ends the process at once, which the others also survive.
    let _ = ctrlc::set_handler(|| {
        if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
    });
    let bar = turns
        .map_or_else(ProgressBar::hidden, |turns| output.create_progress_bar("turn", turns.into()));
    let (mut is_waiting, mut has_watch_invite) = (false, game.status().invite.is_some());
    let (mut links_turn, mut loading_time) = (0, Instant::now());
    let status = loop {
        let status = game.status();
        for event in game.events() {
            match event {
                Event::Turn { .. } if !output.json => {}
                event => bar.suspend(|| report_event(game, &event, output)),
            }
        }
        if has_ended(&status) {
            break status;
        }
        if IS_INTERRUPTED.load(Ordering::Relaxed) {
            game.act(Action::Quit);
        }
        if let Some(invite) = status.watch_invite.as_ref().filter(|_| !has_watch_invite) {
            output.print_json("watch", json!({ "watch_invite": invite.to_string() }));
            has_watch_invite = true;
        }
        if !std::mem::replace(&mut is_waiting, status.no_quorum) && is_waiting {
            bar.suspend(|| report_waiting(&status, output));
        }
        if matches!(status.phase, Phase::Playing)
            && status.turn != links_turn
            && status.turn.is_multiple_of(LINKS_INTERVAL_TURNS)
        {
            links_turn = status.turn;
            report_links(&status, output);
        }
        match &status.loading {
            Some(loading) if loading_time.elapsed() >= LOADING_INTERVAL => {
                loading_time = Instant::now();
                bar.suspend(|| output.print_event("loading", json!(loading), loading));
            }
            Some(_) => {}
            None => loading_time = Instant::now(),
        }
        bar.set_position(status.turn.into());
        std::thread::sleep(POLL_INTERVAL);
    };
    drop(bar);
    report_result(&status, output)
}

/// What the window's network panel shows.
fn report_links(status: &Status, output: Output) {
    let remote_seats = (0_u8..).zip(&status.seats).filter(|(_, link)| link.ping_ms.is_some());
    let links = Vec::from_iter(remote_seats.map(|(seat, link)| {
        json!({
            "seat": seat, "route": link.route, "ping_ms": link.ping_ms, "loss_percent": link.loss_percent,
            "delay": link.delay_turns, "cpu_percent": link.cpu_percent, "lag": link.lag,
        })
    }));
    if !links.is_empty() {
        output.print_json("links", json!({ "turn": status.turn, "links": links }));
    }
}

fn report_waiting(status: &Status, output: Output) {
    let seats = Vec::from_iter(status.waiting_for.iter().map(|seat| seat.0));
    let text = format!("Waiting for seats {seats:?}; going on without them in 30 s");
    output.print_event("waiting", json!({ "seats": seats, "turn": status.turn }), text);
}

fn report_event<G: Game>(game: &Match<G>, event: &Event, output: Output) {
    let (name, fields) = match event {
        Event::Started { seat, turn_ms, delay } => {
            let ruleset = game.ruleset();
            let fields = json!({
                "seat": seat, "turn_ms": turn_ms, "delay": delay,
                "rules_version": ruleset.as_ref().map(|ruleset| ruleset.identity().rules_version),
                "module": ruleset.as_ref().and_then(|ruleset| Some(ruleset.module()?.name())),
            });
            ("start", fields)
        }
        Event::Turn { turn, checksum } => {
            ("turn", json!({ "turn": turn, "checksum": format!("{checksum:016x}") }))
        }
        Event::Seat { seat, presence, turn, reason } => {
            let state = match presence {
                Presence::Away => "away",
                Presence::Back => "back",
                Presence::Left | Presence::Computer => "left",
            };
            ("seat", json!({ "seat": seat, "state": state, "turn": turn, "reason": reason }))
        }
        Event::Chat { seat, name, text, allies_only } => (
            "chat",
            json!({ "seat": seat, "name": name, "text": text, "allies_only": allies_only }),
        ),
        Event::Desync { turn, seats, difference, report } => {
            let difference = difference.as_ref();
            let fields = json!({
                "turn": turn,
                "seats": seats,
                "entity": difference.and_then(|difference| difference.entity).map(|id| id.to_string()),
                "field": difference.map(|difference| &difference.field),
                "values": difference.map(|difference| [&difference.ours, &difference.theirs]),
                "report": report.as_ref().map(|path| path.display().to_string()),
            });
            ("desync", fields)
        }
        Event::Repaired { turn, seat } => ("repaired", json!({ "turn": turn, "seat": seat })),
        Event::Undelivered { commands } => ("undelivered", json!({ "commands": commands })),
        Event::Crash { crash, report } => {
            let mut fields = crash_to_json(crash);
            fields["report"] = report.as_ref().map(|path| path.display().to_string()).into();
            // The match's failure tells people the same.
            return output.print_json("crash", fields);
        }
        Event::Spectator { name, has_joined } => (
            "spectator",
            json!({ "name": name, "state": if *has_joined { "joined" } else { "left" } }),
        ),
        Event::Fork { turn, match_id, parent_match_id, seats } => (
            "fork",
            json!({ "turn": turn, "match_id": format_id(*match_id), "parent_match_id": format_id(*parent_match_id), "seats": seats }),
        ),
        Event::Merged { shared_turns, match_id, previous_match_id, replay } => {
            let fields = json!({
                "turn": shared_turns, "match_id": format_id(*match_id), "previous_match_id": format_id(*previous_match_id),
                "replay": replay.as_ref().map(|path| path.display().to_string()),
            });
            ("merged", fields)
        }
        Event::Saved(path) => ("saved", json!({ "file": path.display().to_string() })),
        Event::Warning(text) => {
            print_diagnostic("warning", text);
            return output.print_json("warning", json!({ "text": text }));
        }
    };
    output.print_event(name, fields, event);
}

fn report_result(status: &Status, output: Output) -> ExitCode {
    let mut fields = status.summary.as_ref().map_or_else(|| json!({}), get_result_fields);
    if let Phase::Failed(reason) = &status.phase {
        fields["error"] = reason.as_str().into();
        print_error(reason);
    }
    output.print_json("result", fields);
    if let Some(summary) = &status.summary {
        let winner = match summary.outcome.map(|outcome| outcome.winner) {
            Some(Some(team)) => format!("Team {team} wins"),
            Some(None) => "A draw".into(),
            None => "No winner".into(),
        };
        let MatchResult { turns, commands, checksum, .. } = summary;
        output.print_text(format!(
            "{winner} after {turns} turns and {commands} commands (checksum {checksum:016x})"
        ));
        summary
            .replay
            .iter()
            .for_each(|path| output.print_text(format!("Replay: {}", path.display())));
    }
    to_exit_code(!matches!(status.phase, Phase::Failed(_)))
}

/// The keys of a match's `result` event.
pub fn get_result_fields(summary: &MatchResult) -> Value {
    json!({
        "match_id": format_id(summary.match_id),
        "turns": summary.turns,
        "checksum": format!("{:016x}", summary.checksum),
        "winner": summary.outcome.and_then(|outcome| outcome.winner),
        "commands": summary.commands,
        "replay": summary.replay.as_ref().map(|path| path.display().to_string()),
    })
}
