//! The lab's window. Its time is virtual, so each frame is a sixtieth of a second.

use std::collections::BTreeMap;

use eframe::egui::{Key, PointerButton, vec2};
use warstep_arena::{Arena, FLOAT_ORDER, FLOAT_ORDERS, FloatArena};
use warstep_client::{LabWindow, Watched};
use warstep_net::lab::{Lab, LabConfig, LinkConfig};
use warstep_net::{DesyncPolicy, InputDelay, MatchConfig};
use warstep_skirmish::Skirmish;

use crate::window::{Window, duel};

fn open<G: Watched>(config: &LabConfig) -> Window {
    let mut lab = LabWindow::new(Lab::<G>::new(config.clone()).unwrap(), config);
    Window::showing(move |ui| lab.show(ui))
}

fn arena() -> LabConfig {
    let mut config = LabConfig::new(MatchConfig::new(warstep_arena::setup(1, 2)));
    (config.delay, config.link) =
        (InputDelay::Fixed(0), LinkConfig { latency_ms: 50, ..LinkConfig::default() });
    config
}

fn ticks_in_a_second(window: &mut Window) -> u32 {
    let tick = |window: &Window| -> u32 {
        let name = window.all("bot  ·  tick *").remove(0).0;
        name.split(' ').find_map(|word| word.parse().ok()).unwrap()
    };
    let before = tick(window);
    window.harness.run_steps(60);
    tick(window) - before
}

#[test]
fn the_rollback_dial_ends_the_stalls() {
    let mut window = open::<Arena>(&arena());
    window.see("Lockstep");
    window.assert_fits();
    assert!(ticks_in_a_second(&mut window) < 30);
    let slider = window.all("Rollback window in ticks")[1].1;
    window.drag(slider.left_center() + vec2(8.0, 0.0), slider.center(), PointerButton::Primary);
    window.see("Rollback");
    window.harness.run_steps(120);
    assert!(ticks_in_a_second(&mut window) >= 58);
}

#[test]
fn a_key_takes_a_seat_and_steers_it_on_both_screens() {
    let mut config = arena();
    config.settings.rollback = 8;
    let mut window = open::<Arena>(&config);
    let start = window.see("Disc 0:*");
    window.harness.key_down(Key::W);
    window.harness.run_steps(40);
    assert_eq!(window.count("keyboard *"), 1);
    let discs = window.all("Disc 0:*");
    assert!(
        discs.len() == 2 && discs.iter().all(|(_, it)| it.center().y < start.y - 30.0),
        "{discs:?}"
    );
}

#[test]
fn a_float_desync_is_announced() {
    let mut config = arena();
    config.settings.desync_policy = DesyncPolicy::Stop;
    config.settings.setup.options.insert(FLOAT_ORDER.into(), FLOAT_ORDERS[0].into());
    config.setup_overrides = BTreeMap::from([(FLOAT_ORDER.into(), FLOAT_ORDERS[1].into())]);
    open::<FloatArena>(&config).see("The checksums differ*");
}

#[test]
fn a_skirmish_runs_in_each_pane() {
    let mut window = open::<Skirmish>(&LabConfig::new(MatchConfig::new(duel([None, None]))));
    window.harness.run_steps(30);
    assert_eq!(window.count("bot *"), 2);
    assert!((19..=21).contains(&ticks_in_a_second(&mut window)));
}
