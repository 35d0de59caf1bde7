//! Verifies the skirmish replay on standard input with SIMD and without, and prints its last
//! checksum. Its argument is the number of threads. `.ci/platforms` runs it on every platform.

use warstep_engine::Workers;
use warstep_replays::{Log, verify_with};
use warstep_skirmish::Skirmish;

fn main() {
    std::panic::set_hook(Box::new(|panic| host::print(&panic.to_string())));
    let log = Log::from_bytes(host::input());
    let mut results = Vec::from_iter(all_workers().into_iter().map(|workers| {
        let verified = verify_with::<Skirmish>(&log, 1, &workers, || {});
        let (threads, simd) = (workers.threads(), workers.simd());
        verified.unwrap_or_else(|error| panic!("on {threads} threads with {simd:?}: {error}"))
    }));
    results.dedup();
    let [verified] = &results[..] else { panic!("the results differ: {results:?}") };
    assert!(verified.complete && verified.breaks.is_empty());
    host::print(&format!("{} turns, checksum {:016x}", verified.turns, verified.checksum));
}

fn all_workers() -> Vec<Workers> {
    let threads = std::env::args()
        .nth(1)
        .map_or(1, |argument| argument.parse().expect("a number of threads"));
    let best = Workers::with_threads(threads).expect("the threads start");
    let mut both = vec![best.clone(), best.without_simd()];
    // Most architectures have one instruction set, which needs only one run.
    both.dedup_by_key(|workers| std::mem::discriminant(&workers.simd()));
    both
}

#[cfg(not(target_family = "wasm"))]
mod host {
    use std::io::Read;

    pub fn input() -> Vec<u8> {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).expect("standard input can be read");
        bytes
    }

    pub fn print(line: &str) {
        println!("{line}");
    }
}

/// WebAssembly has no threads, input or output. `.ci/platforms.d/wasm.mjs` supplies the last two.
#[cfg(target_family = "wasm")]
mod host {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        safe fn input_length() -> usize;
        fn read_input(to: *mut u8);
        safe fn print_line(text: *const u8, length: usize);
    }

    pub fn input() -> Vec<u8> {
        let mut bytes = vec![0; input_length()];
        // SAFETY: the host writes exactly `input_length` bytes.
        unsafe { read_input(bytes.as_mut_ptr()) };
        bytes
    }

    pub fn print(line: &str) {
        print_line(line.as_ptr(), line.len());
    }
}
