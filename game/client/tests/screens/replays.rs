//! The library, the viewer, and playing on from a replay or a save.

use std::sync::LazyLock;

use eframe::egui::{Key, PointerButton, vec2};
use warstep_client::Start;
use warstep_engine::{Input, Presence, Seat, SeatEvent, Simulation, Turn, Vec2};
use warstep_replays::{
    Destination, Header, Log, Recorder, ReplayOptions, RulesChoice, library, verify,
};
use warstep_skirmish::{Command, Order, Skirmish};

use crate::window::{Window, duel, folder};

/// Six minutes between two bots, with an order, a word, a pause and a drop.
static RECORDED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let (setup, log) = (duel([Some(2), Some(2)]), Log::memory());
    let mut simulation = Simulation::<Skirmish>::new(&setup).unwrap();
    let mut recorder =
        Recorder::new(Destination::Log(log.clone()), Header::new::<Skirmish>(1, setup));
    let units = simulation.view(Some(Seat(0))).units.iter().map(|unit| unit.id).collect();
    let order = Command::Order { units, order: Order::Move(Vec2::whole(22, 22)), queued: true };
    for number in 0..1900 {
        let mut turn = Turn::of_commands((number == 5).then(|| (Seat(0), order.clone())));
        if number == 300 {
            turn.inputs.push((Seat(1), Input::Chat { text: "gl hf".into(), allies_only: false }));
        } else if number == 400 || number == 500 {
            turn.inputs.push((Seat(0), Input::Pause(number == 400)));
        } else if number == 600 {
            turn.events.push(SeatEvent { seat: Seat(1), presence: Presence::Away });
        }
        simulation.run_turn(&turn);
        recorder.record(simulation.game(), &turn, simulation.checksum(), simulation.snapshot());
    }
    recorder.finish(simulation.game(), simulation.snapshot());
    log.to_bytes().unwrap()
});

fn viewer() -> Window {
    let mut window = Window::open(folder(), Start::Replay(Log::from_bytes(RECORDED.clone())));
    window.click("Pause");
    window.see("Play");
    window
}

fn seek(window: &mut Window, share: f32) {
    window.see("Timeline");
    let track = window.all("Timeline")[0].1;
    window.drag(
        track.center() + vec2(9.0, 0.0),
        track.lerp_inside(vec2(share, 0.5)),
        PointerButton::Primary,
    );
}

#[test]
fn the_timeline_is_dragged_stepped_and_played_both_ways() {
    let mut window = viewer();
    window.assert_fits();
    seek(&mut window, 0.75);
    window.see("Time 4:30 / 6:00");
    let tick = window.number("Tick *");
    window.press(Key::Comma);
    window.see(&format!("Tick {}", tick - 1));
    window.click("One tick on");
    window.see(&format!("Tick {tick}"));
    window.click("Reverse");
    window.until("an earlier tick", |window| window.number("Tick *") < tick - 3);
    window.click("Max");
    window.click("Play");
    window.see("Time 6:00 / 6:00");

    seek(&mut window, 0.0);
    window.see("Tick 0");
    (0..24).for_each(|_| window.press(Key::Period));
    window.see("Order of Player 1");
    window.see("Mark: Player 2 has lost contact");
    window.click("Mark: Player 2: gl hf");
    window.see("Time *0 / 6:00");
}

#[test]
fn the_panels_tell_of_the_moment() {
    let mut window = viewer();
    window.click("Base of Player 1");
    window.until("the fields", |window| {
        window
            .things()
            .iter()
            .any(|(name, _)| name.lines().any(|line| line.starts_with("health: ")))
    });
    window.click("Losses");
    window.see("Nobody has lost anything yet.");
    seek(&mut window, 1.0);
    window
        .until("a loss", |window| window.things().iter().any(|(name, _)| name.contains("lost by")));
    window.click("Graphs");
    window.click("Actions");
    window.see("Graph of Actions");
    window.click("Chat");
    window.click("1:00   Player 2: gl hf");
    window.see("Time 1:00 / 6:00");
    window.click("Builds");
    window.see("*Barracks");

    seek(&mut window, 0.0);
    window.click("Fog: No fog");
    window.click("Fog of Player 2");
    window.miss("Base of Player 1");
    window.click("Start 2");
    window.click("Your Base");
    assert_eq!(window.count("Rally"), 0);
}

#[test]
fn a_replay_is_taken_over_saved_and_played_on_again() {
    let mut window = viewer();
    seek(&mut window, 0.5);
    window.see("Time 3:00 / 6:00");
    window.click("Take over");
    window.see("Against bots");
    let radio =
        window.all("Player 2").into_iter().map(|(_, rect)| rect.center()).find(|at| at.x > 400.0);
    window.click_at(radio.unwrap(), PointerButton::Primary);
    window.click("Against bots");
    window.see("Clock 3:0*");
    window.click("Start 2");
    window.see("Your Base");
    window.click("Menu");
    window.click("Save");
    window.see("Saved to *");
    window.click("Menu");
    window.click("Leave the match");
    window.click("Replays and saves");
    window.see("Saved game");

    let listings = library(&window.home().replays());
    assert_eq!(listings.len(), 2);
    for listing in listings {
        assert!(verify::<Skirmish>(&Log::open(listing.path).unwrap()).unwrap().turns >= 1000);
    }
    window.enter("Find a player*", "saved");
    window.click("Play on");
    window.click("Host it for friends");
    window.see("Copy invite");
    assert_eq!(window.count("Map: *"), 0, "a saved game keeps its map");
    window.click("Start");
    window.see("Clock 3:*");
}

#[test]
fn a_replay_of_release_1_is_viewed_and_taken_over_in_its_module() {
    let bytes = include_bytes!("../../../../replays/corpus/release-1/modded.wsr");
    let (rules, start_time) = (RulesChoice::Version(1), Some(std::time::Duration::from_secs(30)));
    let log = Log::from_bytes(bytes.to_vec()).with_options(ReplayOptions {
        rules,
        start_time,
        data_directory: None,
        on_progress: None,
    });
    let mut window = Window::open(folder(), Start::Replay(log));
    window.click("Pause");
    assert!(window.number("Tick *") >= 600);
    window.click("Base of Ada");
    window.until("the fields", |window| {
        window
            .things()
            .iter()
            .any(|(name, _)| name.lines().any(|line| line.starts_with("health: ")))
    });
    window.click("Builds");
    window.see("*Barracks");
    window.click("Fog: No fog");
    window.click("Fog of Grace");
    window.miss("Base of Ada");

    window.click("Take over");
    window.click("Against bots");
    window.see("Clock *");
    window.click("Start 2");
    window.click("Your Base");
    window.see("Rally");
    window.click("Menu");
    window.click("Save");
    window.see("Saved to *");
    let save = library(&window.home().replays())
        .into_iter()
        .find(|listing| listing.path.to_string_lossy().contains("saved"));
    let report = verify::<Skirmish>(&Log::open(save.unwrap().path).unwrap()).unwrap();
    assert!(report.complete && report.turns >= 150);
}

#[test]
fn the_library_lists_a_cut_replay_and_a_file_that_is_none() {
    let mut window = Window::menu();
    let folder = window.home().replays();
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("cut.wsr"), &RECORDED[..RECORDED.len() * 3 / 4]).unwrap();
    std::fs::write(folder.join("notes.wsr"), "not a replay").unwrap();
    window.click("Replays and saves");
    for words in ["Player 1, Player 2", "Random 5", "Unfinished", "notes.wsr", "Unreadable"] {
        window.see(words);
    }
    window.assert_fits();
    window.click("Watch");
    window.see("Base of Player 1");
}
