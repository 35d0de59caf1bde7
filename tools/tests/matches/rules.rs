//! The `rules` commands, and saves that are resumed in a module.

use super::corpus::copy_corpus;
use super::*;

const MODULE: &str = "rules/skirmish-1.wasm";

#[test]
fn a_save_of_release_1_is_resumed_in_its_module_among_peers() {
    let arguments = "--resume save.wsr --rules 1 --turns 1860 --speed max --name Grace";
    let mut party = Party::start_in(copy_corpus(), arguments, &["--corrupt-at 1820"]);
    party.assert_all_finish(1860);
    assert_eq!(party.peers[1].event("start")["module"], MODULE);
    assert_eq!(party.peers[1].event("desync")["field"], "Unit.health");
}

#[test]
fn a_save_is_resumed_under_the_current_rules_if_its_layout_matches() {
    let home = TempDir::new().unwrap();
    Process::start(home.path(), "play --headless --speed max --turns 20 --record old.wsr")
        .finish(0);
    let mut play = Process::start(
        home.path(),
        "play --headless --speed max --turns 40 --resume old.wsr --rules current",
    );
    assert_eq!(play.finish(0)["turns"], 40);
    assert!(play.event("start")["module"].is_null());
}

#[test]
fn modules_are_listed_and_installed_and_a_broken_one_is_named() {
    let home = TempDir::new().unwrap();
    let bytes =
        std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../game/skirmish").join(MODULE))
            .unwrap();
    std::fs::write(home.path().join("copy.wasm"), &bytes).unwrap();
    std::fs::write(home.path().join("truncated.wasm"), &bytes[..9999]).unwrap();
    Process::start(home.path(), "rules install copy.wasm").finish(0);
    let error =
        Process::start(home.path(), "rules install truncated.wasm").finish(1)["error"].to_string();
    assert!(error.contains("truncated.wasm: it is truncated"), "{error}");

    let mut list = Process::start(home.path(), "rules list");
    list.finish(0);
    let count = |game: &str, source: &str| {
        list.events
            .iter()
            .filter(|event| event["game"] == game && event["source"] == source)
            .count()
    };
    assert_eq!(["native", "installed"].map(|source| count("skirmish", source)), [1, 1]);
    assert!(count("skirmish", "built-in") >= 1 && count("arena", "built-in") >= 1);

    std::fs::rename(home.path().join("truncated.wasm"), home.path().join("rules/truncated.wasm"))
        .unwrap();
    assert_eq!(Process::start(home.path(), "rules list --game skirmish").finish(1)["failed"], 1);
    // Native play does not look at modules.
    Process::start(home.path(), "play --headless --speed max --turns 5").finish(0);
}
