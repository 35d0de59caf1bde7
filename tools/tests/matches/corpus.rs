//! The files of each release give the results that its own binary gave.

use std::path::PathBuf;

use super::*;

pub fn get_corpus_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../replays/corpus/release-1")
}

/// A temporary data directory that holds a copy of the corpus.
pub fn copy_corpus() -> TempDir {
    let home = TempDir::new().unwrap();
    let entries = get_corpus_directory().read_dir().unwrap().map(Result::unwrap);
    for entry in entries.filter(|entry| entry.path().is_file()) {
        std::fs::copy(entry.path(), home.path().join(entry.file_name())).unwrap();
    }
    home
}

/// Later releases may add keys.
#[track_caller]
fn assert_contains(actual: &Value, expected: &Value, context: &str) {
    match expected {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| {
                assert_contains(&actual[key], value, &format!("{context}: {key}"))
            });
        }
        _ => assert_eq!(actual, expected, "{context}"),
    }
}

/// Runs each command of `results.jsonl`. `choose_rules` gives the options to add to its arguments.
fn compare_with_recorded_results(choose_rules: impl Fn(&str) -> Option<&'static str>) {
    let home = copy_corpus();
    let results = std::fs::read_to_string(home.path().join("results.jsonl")).unwrap();
    assert!(results.lines().count() > 20);
    for case in results.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let arguments = case["arguments"].as_str().unwrap();
        let Some(rules) = choose_rules(arguments) else { continue };
        let status = case["status"].as_i64().unwrap() as i32;
        let result = Process::start(home.path(), &format!("{arguments} {rules}")).finish(status);
        assert_contains(&result, &case["result"], arguments);
        if let Some(name) = case["export"].as_str() {
            let read = |name: &str| std::fs::read_to_string(home.path().join(name)).unwrap();
            assert!(read("export.csv") == read(name), "{arguments} differs from {name}");
        }
    }
}

#[test]
fn release_1_files_give_their_results_with_no_options() {
    // A new match with an old map and mod has the old result only under the old rules.
    compare_with_recorded_results(|arguments| {
        Some(if arguments.contains("--content") { "--rules 1" } else { "" })
    });
}

#[test]
fn release_1_files_give_their_results_in_the_module() {
    let needs_no_rules =
        |arguments: &str| arguments.starts_with("check") || arguments.starts_with("replay info");
    compare_with_recorded_results(|arguments| (!needs_no_rules(arguments)).then_some("--rules 1"));
}
