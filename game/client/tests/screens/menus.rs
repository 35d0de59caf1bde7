//! The menu, the settings, the lobby of a solo match, and the result.

use eframe::egui::{Key, PointerButton, pos2, vec2};
use warstep_client::Start;
use warstep_skirmish::DEFAULT_CONTENT;

use crate::window::{Window, folder};

#[test]
fn a_lobby_of_eight_starts_with_the_chosen_teams_and_ends_in_a_rematch() {
    let mut window = Window::menu();
    window.enter("Your name*", "Zoë");
    window.click("Play against bots");
    for _ in 2..8 {
        window.click("Add a seat");
    }
    window.see("Map: *(8 seats)");
    assert_eq!(window.count("Add a seat"), 0);
    window.assert_fits();
    for seat in 3..=8 {
        window.click(&format!("Team of seat {seat}*"));
        window.click("Team 2");
    }
    window.click("Start");
    window.click("Menu");
    window.click("Resign");
    window.click("Yes, resign");
    window.see("Defeat");
    window.see("Team 2 won after *");
    window.see("Team, Zoë: 1");
    window.see("Graph of Army");
    window.click("Income");
    window.see("Graph of Income");
    window.assert_fits();
    window.click("Rematch");
    window.see("Team of seat 8: Team 2");
}

#[test]
fn a_rebound_key_is_kept_and_works() {
    let mut window = Window::menu();
    window.click("Settings");
    window.click("Key for Stop: S");
    window.press(Key::Q);
    window.see("Key for Stop: Q");
    window.assert_fits();
    window.click("Done");

    let mut window = window.reopen();
    window.click("Play against bots");
    window.click("Start");
    window.see("Your Base");
    window.drag(pos2(200.0, 45.0), pos2(1100.0, 520.0), PointerButton::Primary);
    window.press(Key::Q);
    window.see("Idle worker: 6");
}

#[test]
fn a_settings_file_with_a_mistake_is_named_and_left_alone() {
    let (folder, text) = (folder(), "name = \"Ada\"\nvolme = 3\n");
    let path = folder.path().join("settings.toml");
    std::fs::write(&path, text).unwrap();
    let mut window = Window::open(folder, Start::Menu);
    assert!(
        window
            .things()
            .iter()
            .any(|(name, _)| name.contains("settings.toml: line 2: unknown field `volme`"))
    );
    window.click("Close");
    window.enter("Your name*", "Bo");
    window.see("Your name: Bo");
    assert_eq!(std::fs::read_to_string(path).unwrap(), text);
}

#[test]
fn a_content_file_is_used_and_a_mistake_in_it_is_named() {
    let mut window = Window::menu();
    let path = window.home().path().join("mine.toml");
    std::fs::write(&path, "[rules]\nstarting_or = 1\n").unwrap();
    window.click("Play against bots");
    window.enter("Path of a map*", &format!("\"{}\"", path.display()));
    window.see("Close");
    assert!(window.things().iter().any(|(name, _)| name.contains("mine.toml: line 2")));
    window.click("Close");

    std::fs::write(&path, DEFAULT_CONTENT.replace("\"Base\"", "\"Keep\"")).unwrap();
    window.enter("Path of a map*", "");
    window.see("The units are the host's own.");
    window.click("Start");
    window.see("Your Keep");
}

#[test]
fn a_bad_invite_is_refused_in_words() {
    let mut window = Window::menu();
    window.click("Join a match");
    window.enter("Invite*", "warstep:cut-short");
    window.see("This is not a whole Warstep invite*");
}

#[test]
fn a_small_window_shrinks_the_screens_to_fit() {
    let mut window = Window::menu();
    window.click("Play against bots");
    window.harness.set_size(vec2(800.0, 450.0));
    window.harness.run_steps(2);
    assert!(window.harness.ctx.zoom_factor() < 0.75);
}
