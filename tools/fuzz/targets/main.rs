//! Every fuzz target in one program. `tools/fuzz/run` builds it and picks one with `FUZZ_TARGET`.

#![no_main]

mod files;
mod network;
mod replay;
mod rules;

use std::path::Path;
use std::sync::LazyLock;

/// What to do with an input, and good inputs to begin from.
struct Target {
    run: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
}

static TARGET: LazyLock<Target> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("message") => network::MESSAGE,
    Ok("invite") => network::INVITE,
    Ok("replay") => replay::REPLAY,
    Ok("snapshot") => rules::SNAPSHOT,
    Ok("commands") => rules::COMMANDS,
    Ok("map") => files::MAP,
    Ok("queries") => files::QUERIES,
    Ok("content") => files::CONTENT,
    other => panic!("FUZZ_TARGET names no target: {other:?}"),
});

fn write_seeds() {
    let Some(folder) = std::env::var_os("FUZZ_SEEDS") else { return };
    for (number, seed) in (TARGET.seeds)().into_iter().enumerate() {
        let path = Path::new(&folder).join(format!("seed-{number}"));
        std::fs::write(path, seed).expect("the corpus can be written");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| (TARGET.run)(input));
