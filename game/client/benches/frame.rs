//! The CPU time to prepare one frame of the whole window with 20,000 units on the screen: input,
//! interpolation, sprites, particles, fog, minimap, panels and egui's tessellation. Only the
//! OpenGL calls are left out. Frames come at 60 Hz while the game runs on its own thread.
//!
//! `cargo bench -p warstep-client`

use std::time::{Duration, Instant};

use eframe::egui::{
    Context, Event, Key, Modifiers, PointerButton, Pos2, RawInput, Rect, Vec2, pos2, vec2,
};
use warstep_client::{App, Start};
use warstep_engine::{Setup, Simulation, Turn};
use warstep_net::{Match, MatchConfig, PeerConfig};
use warstep_replays::{DataDirectory, Destination, Header, Log, Recorder};
use warstep_skirmish::{Choices, Scenario, Script, Skirmish};

const UNITS: u32 = 20_000;
const FRAMES: usize = 300;
const FRAME: Duration = Duration::from_micros(16_667);

fn main() {
    let battle = record_battle();
    println!("{:<58} {:>7} {:>7}  (ms; a quarter of a frame is 4.17)", "", "median", "p99");
    let replay = || Start::Replay(battle.clone());
    measure("battle, no fog, 1920x1080: units are dots", replay(), vec2(1920.0, 1080.0));
    measure("battle, no fog, 8192x8192: sprites, shadows and bars", replay(), Vec2::splat(8192.0));
    let options = PeerConfig { data_directory: None, ..PeerConfig::default() };
    let live = Match::solo(MatchConfig::new(setup(Script::Cross)), options).expect("a match");
    measure(
        "live cross, fog, 1920x1080: 10,000 of them selected",
        Start::Match(live),
        vec2(1920.0, 1080.0),
    );
}

fn setup(script: Script) -> Setup {
    let mut setup = Setup::new(1, 2);
    let scenario = Some(Scenario { script, units: UNITS });
    Choices { scenario, ..Choices::default() }.apply(&mut setup).expect("a scenario");
    setup
}

/// A quarter of a minute, from when the armies have met.
fn record_battle() -> Log {
    let (setup, log) = (setup(Script::Battle), Log::memory());
    let mut simulation = Simulation::<Skirmish>::new(&setup).expect("a battle");
    (0..60).for_each(|_| simulation.run_turn(&Turn::default()));
    let header = Header { first_turn: simulation.turn(), ..Header::new::<Skirmish>(1, setup) };
    let mut recorder = Recorder::new(Destination::Log(log.clone()), header);
    recorder.jump_to(simulation.snapshot());
    for _ in 0..75 {
        simulation.run_turn(&Turn::default());
        recorder.record(
            simulation.game(),
            &Turn::default(),
            simulation.checksum(),
            simulation.snapshot(),
        );
    }
    recorder.finish(simulation.game(), simulation.snapshot());
    log
}

fn measure(name: &str, start: Start, size: Vec2) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let mut app = App::new(DataDirectory::at(folder.path()), start).expect("a window");
    let (ctx, opened) = (Context::default(), Instant::now());
    let mut frame = |events: Vec<Event>| {
        let began = Instant::now();
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, size));
        let time = Some(opened.elapsed().as_secs_f64());
        let input = RawInput { screen_rect, time, events, ..RawInput::default() };
        let mut output = ctx.run_ui(input, |ui| app.show(ui));
        std::hint::black_box(ctx.tessellate(std::mem::take(&mut output.shapes), 1.0));
        output.drop_without_applying_deltas();
        let took = began.elapsed();
        std::thread::sleep(FRAME.saturating_sub(took));
        took.as_secs_f64() * 1000.0
    };

    // Zoom out to the whole map, and select the whole army.
    let (pos, modifiers) = (pos2(size.x / 2.0, size.y / 2.0), Modifiers::NONE);
    let key = |pressed| Event::Key {
        key: Key::F2,
        physical_key: None,
        pressed,
        repeat: false,
        modifiers,
    };
    for _ in 0..120 {
        frame(vec![Event::PointerMoved(pos), Event::Zoom(0.5), key(true), key(false)]);
    }
    let order = |pressed| Event::PointerButton {
        pos,
        button: PointerButton::Secondary,
        pressed,
        modifiers,
    };
    let events =
        |index| if index % 150 == 0 { vec![order(true), order(false)] } else { Vec::new() };
    let mut times = Vec::from_iter((0..FRAMES).map(|index| frame(events(index))));
    times.sort_by(f64::total_cmp);
    println!("{name:<58} {:>7.2} {:>7.2}", times[FRAMES / 2], times[FRAMES * 99 / 100]);
}
