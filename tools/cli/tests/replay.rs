//! The `replay` and `check` commands, as the program of another game would have them.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use clap::Parser;
use serde_json::{Value, json};
use tempfile::TempDir;
use warstep_arena::{Arena, Buttons};
use warstep_cli::{Output, check, replay};
use warstep_engine::{Input, Presence, Seat, SeatEvent, Simulation, Turn};
use warstep_replays::{Destination, Desync, Header, Keyframe, Recorder};

/// Passes the arguments to [`program`], one a line.
const ARGUMENTS: &str = "WARSTEP_TEST_ARGUMENTS";
/// Parts what the test harness prints from what the program does.
const START: &str = "<program>";

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    output: Output,
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    #[command(subcommand)]
    Replay(replay::ReplayCommand),
    Check(check::CheckArgs),
    /// Records for ever, and prints the number of each turn once it is recorded.
    Record,
}

/// The program under test. The other tests run it in a process of its own.
#[test]
#[ignore = "it is run by the other tests"]
fn program() {
    let Ok(arguments) = std::env::var(ARGUMENTS) else { return };
    print!("{START}");
    let Cli { output, job } = Cli::parse_from(["arena"].into_iter().chain(arguments.lines()));
    let result = match job {
        Job::Replay(command) => replay::run::<Arena>(&command, output, |log| {
            output.print_text(format_args!("watching seed {}", log.header()?.setup.seed));
            Ok(())
        }),
        Job::Check(args) => {
            let setup = |seed| Ok(warstep_arena::setup(seed, 2));
            check::run::<Arena>(&args, output, setup, |path| Ok(fs::read_to_string(path)?))
                .map_err(Into::into)
        }
        Job::Record => {
            play(Path::new("killed.wsr"), header(), u32::MAX, |number, _| println!("{number}"));
            Ok(ExitCode::SUCCESS)
        }
    };
    let code = result.inspect_err(|error| eprintln!("error: {error:#}"));
    std::process::exit(i32::from(code.ok() != Some(ExitCode::SUCCESS)));
}

fn header() -> Header {
    let mut setup = warstep_arena::setup(3, 2);
    setup.players[0].name = "=1+1".into();
    setup.players[1].name = "Zoë \"\u{1b}[2J\",\nB".into();
    Header::new::<Arena>(5, setup)
}

/// Records a match of bots. `edit` is given the number of turns recorded, and the next turn.
fn play(
    path: &Path,
    header: Header,
    turns: u32,
    mut edit: impl FnMut(u32, &mut Turn<Buttons>),
) -> (Simulation<Arena>, Recorder<Arena>) {
    let mut simulation = Simulation::<Arena>::new(&header.setup).unwrap();
    let mut recorder =
        Recorder::new(Destination::File { path: path.into(), overwrite: false }, header);
    let mut bots = warstep_engine::check::bots();
    for number in 0..turns {
        let mut turn = bots(&mut simulation);
        edit(number, &mut turn);
        simulation.run_turn(&turn);
        recorder.record(simulation.game(), &turn, simulation.checksum(), simulation.snapshot());
    }
    recorder.finish(simulation.game(), simulation.snapshot());
    (simulation, recorder)
}

/// A directory with `match.wsr` in it.
struct Workspace {
    directory: TempDir,
    end: Simulation<Arena>,
}

const TURNS: u32 = 6000;

fn talk(number: u32, turn: &mut Turn<Buttons>) {
    match number {
        7 => {
            turn.inputs.push((Seat(1), Input::Chat { text: "@all -1".into(), allies_only: false }))
        }
        9 => turn.events.push(SeatEvent { seat: Seat(0), presence: Presence::Away }),
        _ => {}
    }
}

struct Run {
    code: i32,
    out: String,
    errors: String,
}

impl Workspace {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let end = play(&directory.path().join("match.wsr"), header(), TURNS, talk).0;
        Self { directory, end }
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.directory.path().join(name)
    }

    fn checksum(&self) -> String {
        format!("{:016x}", self.end.checksum())
    }

    /// Writes a changed copy of the replay.
    fn copy(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.path("match.wsr")).unwrap();
        change(&mut bytes);
        fs::write(self.path(name), bytes).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["program", "--exact", "--ignored", "--nocapture"]);
        command.env(ARGUMENTS, line.replace(' ', "\n")).current_dir(&self.directory);
        command
    }

    fn run(&self, line: &str) -> Run {
        let output = self.command(line).output().unwrap();
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let out = out.split_once(START).unwrap().1.to_owned();
        Run { code: output.status.code().unwrap(), out, errors }
    }

    /// The last event of a command that exits with `code`.
    #[track_caller]
    fn result(&self, line: &str, code: i32) -> Value {
        let run = self.run(&format!("{line} --json"));
        assert_eq!(run.code, code, "{}", run.errors);
        let events = run.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let last = Vec::from_iter(events).pop().unwrap();
        assert_eq!(last["event"], "result");
        last
    }

    /// What a command that fails says.
    #[track_caller]
    fn error(&self, line: &str) -> String {
        let run = self.run(line);
        assert_eq!(run.code, 1);
        run.errors
    }
}

#[track_caller]
fn assert_has(found: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(found.get(key), Some(value), "{key} in {found}");
    }
}

#[test]
fn info_tells_the_match_and_keeps_names_as_text() {
    let workspace = Workspace::new();
    let info = workspace.result("replay info match.wsr", 0);
    assert_has(&info, json!({ "turns": TURNS, "seconds": 100.0, "commands": 2 * TURNS }));
    assert_has(
        &info,
        json!({ "checksum": workspace.checksum(), "complete": true, "playable": true }),
    );
    assert_eq!(info["players"][1]["name"], header().setup.players[1].name);
    let text = workspace.run("replay info match.wsr").out;
    assert!(text.contains(r#"1: "Zoë \"\u{1b}[2J\",\nB", team 1, 6000 commands"#), "{text}");
    assert!(text.contains("1:40, 6000 turns"), "{text}");
}

#[test]
fn a_replay_of_a_newer_release_gives_info_and_names_what_it_needs() {
    let workspace = Workspace::new();
    let newer = Header { format_version: 9, release: "4.2.0".into(), ..header() };
    play(&workspace.path("newer.wsr"), newer, 50, |_, _| {});
    let info = workspace.result("replay info newer.wsr", 0);
    assert_has(&info, json!({ "turns": 50, "release": "4.2.0", "playable": false }));
    assert!(workspace.run("replay info newer.wsr").out.contains("needs release 4.2.0"));
    for command in ["verify", "watch", "state", "branch --out b.wsr", "export --out e.json"] {
        let error = workspace.error(&format!("replay {command} newer.wsr"));
        assert!(error.contains("newer.wsr: this replay needs release 4.2.0"), "{error}");
    }
    assert_eq!(workspace.run("replay watch match.wsr").out, "watching seed 3\n");
}

#[test]
fn verify_takes_many_files_and_tells_truncated_from_corrupt() {
    let workspace = Workspace::new();
    workspace.copy("same.wsr", |_| {});
    workspace.copy("truncated.wsr", |bytes| bytes.truncate(50_000));
    workspace.copy("corrupt.wsr", |bytes| bytes[50_000] ^= 4);
    let whole = json!({ "turns": TURNS, "checksum": workspace.checksum(), "complete": true });
    assert_has(&workspace.result("replay verify match.wsr same.wsr", 0), whole);
    let truncated = workspace.result("replay verify truncated.wsr", 0);
    assert_eq!(truncated["complete"], false);
    assert_eq!(workspace.result("replay verify corrupt.wsr", 1)["turn"], truncated["turns"]);
    let named = format!("corrupt.wsr: the replay is corrupt at turn {}", truncated["turns"]);
    for command in ["verify", "info", "state --turn 5999", "diff match.wsr", "export --out e.csv"] {
        assert!(
            workspace.error(&format!("replay {command} corrupt.wsr")).contains(&named),
            "{command}"
        );
    }
    assert!(fs::read_to_string(workspace.path("e.csv")).unwrap().lines().count() > 1000);
    assert_eq!(workspace.result("replay state corrupt.wsr --turn 99", 0)["turn"], 99);
    let mixed = workspace.result("replay verify match.wsr truncated.wsr corrupt.wsr absent.wsr", 1);
    assert_has(&mixed, json!({ "files": 4, "failed": 2, "turns": null, "complete": false }));
}

#[test]
fn a_file_that_is_no_replay_gets_an_error_that_names_it() {
    let workspace = Workspace::new();
    fs::write(workspace.path("notes.txt"), "no replay").unwrap();
    fs::write(workspace.path("empty"), "").unwrap();
    fs::create_dir(workspace.path("subtree")).unwrap();
    for command in ["info", "verify", "watch", "state", "diff match.wsr", "export --out e.json"] {
        for file in ["notes.txt", "empty", "subtree", "absent"] {
            let error = workspace.error(&format!("replay {command} {file}"));
            assert!(error.starts_with(&format!("error: {file}: ")), "{error}");
            assert_eq!(error.matches(file).count(), 1, "{error}");
        }
    }
    assert!(!workspace.path("e.json").exists());
}

#[test]
fn state_and_branch_stand_after_the_turn_that_they_name() {
    let workspace = Workspace::new();
    let straight = play(&workspace.path("short.wsr"), header(), 1235, talk).0;
    let after =
        json!({ "turn": 1234, "checksum": format!("{:016x}", straight.checksum()), "units": 3 });
    assert_has(&workspace.result("replay state match.wsr --turn 1234", 0), after.clone());
    assert_has(
        &workspace.result("replay branch match.wsr --turn 1234 --out b.wsr", 0),
        after.clone(),
    );
    assert_has(&workspace.result("replay state b.wsr", 0), after);
    assert_has(
        &workspace.result("replay verify b.wsr", 0),
        json!({ "turns": 1235, "complete": true }),
    );
    assert!(
        workspace.error("replay state match.wsr --turn 6000").contains("it holds turns 0 to 5999")
    );
}

#[test]
fn out_overwrites_only_with_force() {
    let workspace = Workspace::new();
    for command in ["branch", "export"] {
        fs::write(workspace.path("precious"), "precious").unwrap();
        let line = format!("replay {command} match.wsr --out precious");
        assert!(workspace.error(&line).contains("precious exists already"));
        assert_eq!(fs::read(workspace.path("precious")).unwrap(), b"precious");
        workspace.result(&format!("{line} --force"), 0);
        assert_ne!(fs::read(workspace.path("precious")).unwrap(), b"precious");
    }
}

#[test]
fn export_gives_the_same_rows_in_both_formats_and_no_formulas() {
    let workspace = Workspace::new();
    workspace.result("replay export match.wsr --format json --out m.json", 0);
    let json: Value = serde_json::from_slice(&fs::read(workspace.path("m.json")).unwrap()).unwrap();
    let [commands, events, statistics] =
        ["commands", "events", "statistics"].map(|key| json[key].as_array().unwrap());
    assert_eq!((commands.len(), &json["match"]["turns"]), (2 * TURNS as usize, &json!(TURNS)));
    assert_has(&commands[240], json!({ "turn": 120, "seconds": 2.0, "seat": 0, "player": "=1+1" }));
    assert_has(&events[0], json!({ "turn": 7, "name": "chat", "value": "@all -1" }));
    assert_has(&events[1], json!({ "turn": 9, "name": "seat", "value": "away" }));
    let goals = Workspace::new().end.view(None).score[1];
    assert_has(statistics.last().unwrap(), json!({ "seat": 1, "name": "goals", "value": goals }));

    workspace.result("replay export match.wsr --format csv --out m.txt", 0);
    let mut table = csv::Reader::from_path(workspace.path("m.txt")).unwrap();
    let rows = Vec::from_iter(table.records().map(Result::unwrap));
    assert_eq!(rows.len(), commands.len() + events.len() + statistics.len());
    assert_eq!((&rows[0][3], &rows[1][3]), ("'=1+1", &*header().setup.players[1].name));
    assert_eq!(&rows.iter().find(|row| &row[5] == "chat").unwrap()[6], "'@all -1");
}

#[test]
fn diff_names_the_turn_the_entity_and_the_field() {
    let workspace = Workspace::new();
    let (mut diverged, recorder) = play(&workspace.path("start.wsr"), header(), 40, talk);
    assert_has(
        &workspace.result("replay diff match.wsr start.wsr", 0),
        json!({ "equal_turns": 40 }),
    );
    play(&workspace.path("other.wsr"), header(), 90, |number, turn| match number {
        60 => turn.inputs[1].1 = Input::Command(Buttons::RIGHT | Buttons::DASH),
        _ => talk(number, turn),
    });
    let found = workspace.result("replay diff match.wsr other.wsr", 1);
    assert_has(
        &found,
        json!({ "turn": 60, "seats": [1], "entity": "1:0", "field": "Body.position[0]" }),
    );

    let remote_state = Keyframe::from_snapshot(diverged.snapshot());
    diverged.corrupt();
    let (local_state, inputs) = (Keyframe::from_snapshot(diverged.snapshot()), Turn::default());
    let (diverged_seats, local_seat, remote_seat) = (vec![Seat(1)], Some(Seat(1)), Seat(0));
    let desync = Desync::<Buttons> {
        turn: 39,
        inputs,
        diverged_seats,
        local_seat,
        local_state,
        remote_seat,
        remote_state,
    };
    recorder
        .write_desync_report(
            Destination::File { path: workspace.path("report"), overwrite: false },
            desync,
        )
        .unwrap();
    for files in ["report", "match.wsr report"] {
        let found = workspace.result(&format!("replay diff {files}"), 1);
        assert_has(&found, json!({ "turn": 39, "entity": "0:0", "field": "Body.position[0]" }));
    }
    assert!(workspace.error("replay diff match.wsr").contains("no desync report"));
}

#[test]
fn a_killed_recorder_has_lost_no_turn() {
    let workspace = Workspace::new();
    let told = fs::File::create(workspace.path("told")).unwrap();
    let mut recorder =
        workspace.command("record").stdout(told).stderr(Stdio::null()).spawn().unwrap();
    while workspace.path("told").metadata().unwrap().len() < 10_000 {
        assert!(recorder.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(1));
    }
    recorder.kill().unwrap();
    recorder.wait().unwrap();
    let told: u64 = fs::read_to_string(workspace.path("told"))
        .unwrap()
        .lines()
        .last()
        .unwrap()
        .parse()
        .unwrap();
    let verified = workspace.result("replay verify killed.wsr", 0);
    assert!(verified["turns"].as_u64().unwrap() >= told);
    assert_eq!(verified["complete"], false);
}

#[test]
fn check_runs_the_determinism_check_or_checks_each_file() {
    let workspace = Workspace::new();
    assert_has(
        &workspace.result("check --ticks 100", 0),
        json!({ "ok": true, "ticks": 100, "commands": 200 }),
    );
    fs::write(workspace.path("good"), "a map").unwrap();
    assert_eq!(workspace.run("check good").out, "good: a map\n");
    assert_has(
        &workspace.result("check absent good", 1),
        json!({ "ok": false, "files": 2, "failed": 1 }),
    );
}
