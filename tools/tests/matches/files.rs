//! No file is misread, and no option is ignored.

use super::corpus::copy_corpus;
use super::*;

const MAP: &str = "name Narrow Pass\nmap
..............###..............
*.............###.............*
*.......1.....,,,.....2.......*
*.............~~~.............*
.TT...........~~~...........TT.\n";

#[track_caller]
fn assert_fails(home: &TempDir, arguments: &str, status: i32, expected: &str) -> String {
    let mut process = Process::start(home.path(), arguments);
    process.finish(status);
    let errors =
        String::from_iter(process.events.iter().filter_map(|event| event["error"].as_str()));
    assert!(errors.contains(expected), "{arguments}: {errors}");
    errors
}

#[test]
fn a_corrupt_file_is_not_resumed_and_the_suggested_branch_is() {
    let home = copy_corpus();
    let original = std::fs::read(home.path().join("modded.wsr")).unwrap();
    for offset in [original.len() * 3 / 4, original.len() - 2] {
        let mut bytes = original.clone();
        bytes[offset] ^= 4;
        std::fs::write(home.path().join("bad.wsr"), bytes).unwrap();
        let play = "play --headless --speed max --turns 910 --resume";
        let error = assert_fails(&home, &format!("{play} bad.wsr"), 1, "corrupt at turn");
        let branch = error.split('`').nth(1).unwrap();
        Process::start(home.path(), &format!("{branch} --force")).finish(0);
        assert_eq!(Process::start(home.path(), &format!("{play} SAVE")).finish(0)["turns"], 910);
    }
}

#[test]
fn an_option_that_cannot_apply_is_a_usage_error() {
    let home = copy_corpus();
    for command in ["play", "host --listen 127.0.0.1:0 --players 2"] {
        for option in [
            "--map fords",
            "--content mod.toml",
            "--bots 1",
            "--units 50",
            "--scenario cross",
            "--seed 1",
            "--pace quick",
        ] {
            let name = option.split(' ').next().unwrap();
            assert_fails(
                &home,
                &format!("{command} --headless --resume save.wsr {option}"),
                2,
                name,
            );
        }
    }
    for (arguments, expected) in [
        (
            "host --headless --listen 127.0.0.1:0 --players 3 --resume save.wsr",
            "too few for 3 players",
        ),
        ("play --headless --resume save.wsr --rollback 4", "--pace rollback"),
        ("play --headless --resume save.wsr --corrupt-at 5", "starts at turn 1800"),
        ("play --headless --turns 5 --corrupt-at 5", "ends after turn 4"),
        ("stress --force", "--force needs"),
        ("stress --dump same --record ./same", "the same file"),
        ("stress --max-p99-ms NaN", "--max-p99-ms"),
        ("lab --burst 50", "needs a loss"),
        ("lab --watch --seconds 5", "--seconds"),
        ("completions bash", "--json"),
        ("replay watch match.wsr --at 10:01", "from 0:00 to 10:00"),
        ("replay watch save.wsr --at 5:00", "from 6:00 to 6:00"),
        ("replay export save.wsr --out ./save.wsr --force", "itself"),
    ] {
        assert_fails(&home, arguments, 2, expected);
    }
    let mut play = Process::start(
        home.path(),
        "play --headless --speed max --turns 1210 --resume rollback.wsr --pace rollback",
    );
    assert_eq!(
        (play.finish(0)["turns"].as_u64(), play.event("start")["delay"].as_u64()),
        (Some(1210), Some(0))
    );
}

#[test]
fn a_spectators_name_is_announced_and_its_delay_is_refused() {
    let mut party = Party::start("--turns 100000 --speed 4", &[]);
    let join = format!("join {} --headless", party.peers[0].text("invite", "watch_invite"));
    assert_fails(&party.home, &format!("{join} --delay 3"), 1, "cannot have a delay");
    let _spectator = Process::start(party.home.path(), &format!("{join} --name Lin"));
    party.peers[0].wait_for(|event| event["event"] == "spectator" && event["name"] == "Lin");
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_fails_the_command() {
    let home = copy_corpus();
    for arguments in [
        "replay info save.wsr --json",
        "replay verify save.wsr",
        "play --headless --speed max --turns 5 --json",
        "host --headless --players 2 --listen 127.0.0.1:0 --json",
        "completions bash",
        "--help",
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warstep"));
        command.args(arguments.split(' ')).current_dir(&home).env("WARSTEP_HOME", home.path());
        let output = command.stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments}");
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("cannot write to standard output")
        );
    }
}

#[test]
fn check_refuses_each_map_that_play_does_with_its_line() {
    let home = TempDir::new().unwrap();
    let write = |name: &str, text: &str| std::fs::write(home.path().join(name), text).unwrap();
    for (text, expected) in [
        (MAP.replace(".1", "#1"), "line 5: there is no room for a base at start 1"),
        (MAP.replace("2...", "2..*"), "line 5: there is no room for a base at start 2"),
        (
            format!("// A comment\r\r{}", MAP.replace(".1", "#1").replace('\n', "\r")),
            "line 7: there is no room",
        ),
        (MAP.replace('2', "."), "line 2: the map \"Narrow Pass\" has 1 starts"),
    ] {
        write("bad.map", &text);
        assert_fails(&home, "check bad.map", 1, expected);
        assert_fails(&home, "play --headless --map bad.map", 1, expected);
    }
    write("good.map", MAP);
    write("benchmark.map", "type octile\nheight 1\nwidth 2\nmap\n..\n");
    Process::start(home.path(), "check good.map benchmark.map").finish(0);
    write("large.toml", &warstep_skirmish::DEFAULT_CONTENT.replace("size = 5", "size = 7"));
    assert_fails(&home, "check good.map large.toml", 1, "good.map: line 5: there is no room");
}

#[test]
fn each_form_of_a_query_file_gives_the_same_route_or_the_cause() {
    let home = TempDir::new().unwrap();
    std::fs::write(home.path().join("pass.map"), MAP).unwrap();
    let write_queries = |text: &str| std::fs::write(home.path().join("pass.scen"), text).unwrap();
    let find_route = |text: &str| {
        write_queries(text);
        let mut paths = Process::start(home.path(), "paths pass.map pass.scen");
        assert_eq!(paths.finish(0)["found"], 1, "{text}");
        paths.event("path")["points"].clone()
    };
    let expected = find_route("version 1\n0 pass.map 31 5 1 0 27 4 29.7\n");
    for text in [
        "version 1\n0 pass.map 31 5 1 0 27 4\n",
        "version 1\r0 pass.map 31 5 1 0 27 4 29.7\r",
        "version 1\n0 pass.map 31 5 1 0 27 4 40000\n",
        "\u{feff}version 1.0\r\n\r\n0\tmy map 2\t31\t5\t1\t0\t27\t4",
    ] {
        assert_eq!(find_route(text), expected, "{text}");
    }
    for (text, expected) in [
        ("version 1\n", "no queries"),
        ("0 pass.map 40 40 1 0 27 4 29.7", "line 1: the query is for a map of 40 x 40"),
        ("\n0 pass.map 31 5 1 0 31 4 29.7", "line 2: (31, 4) is not a cell"),
        ("0 pass.map 31 5 1 0 27 4 far", "`far` is not a number"),
    ] {
        write_queries(text);
        assert_fails(&home, "paths pass.map pass.scen", 1, expected);
    }
}

#[test]
fn the_largest_map_plays_and_its_replay_verifies() {
    let home = TempDir::new().unwrap();
    let mut rows = vec![".".repeat(8192); 8192];
    rows[10].replace_range(10..11, "1");
    rows[8180].replace_range(8180..8181, "2");
    std::fs::write(home.path().join("largest.map"), format!("map\r\n{}", rows.join("\r\n")))
        .unwrap();
    let played = Process::start(
        home.path(),
        "play --headless --speed max --turns 1 --map largest.map --record match.wsr",
    )
    .finish(0);
    assert_eq!(
        Process::start(home.path(), "replay verify match.wsr").finish(0)["checksum"],
        played["checksum"]
    );

    let oversized = std::fs::File::create(home.path().join("oversized.map")).unwrap();
    oversized.set_len(warstep_engine::MAX_SETUP_FILE_BYTES as u64 + 1).unwrap();
    assert_fails(&home, "check oversized.map", 1, "over the limit of 83886080 bytes");
}

#[test]
fn a_compact_copy_is_smaller_and_gives_the_same_state() {
    let home = copy_corpus();
    assert_fails(&home, "replay compact match.wsr --out match.wsr", 1, "exists already");
    let result = Process::start(home.path(), "replay compact match.wsr --out small.wsr").finish(0);
    assert!(
        result["removed_keyframes"] == 1
            && result["bytes"].as_u64() < result["original_bytes"].as_u64()
    );
    assert_eq!(
        Process::start(home.path(), "replay diff match.wsr small.wsr").finish(0)["equal_turns"],
        3000
    );
}
