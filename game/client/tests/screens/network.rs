//! Windows that play each other over loopback.

use eframe::egui::{Event, Key};

use crate::window::Window;

fn copy(window: &mut Window, button: &str) -> String {
    window.click(button);
    let commands = &window.harness.output().platform_output.commands;
    match commands.as_slice() {
        [eframe::egui::OutputCommand::CopyText(text)] => text.clone(),
        other => panic!("nothing was copied: {other:?}"),
    }
}

fn join(name: &str, invite: &str) -> Window {
    let mut window = Window::menu();
    window.enter("Your name*", name);
    window.click("Join a match");
    window.enter("Invite*", &format!(" \"{invite}\" "));
    window
}

fn lobby() -> (Window, Window) {
    let mut host = Window::menu();
    host.enter("Your name*", "Ada");
    host.click("Host a match");
    let mut guest = join("Bo", &copy(&mut host, "Copy invite"));
    guest.see("Ada");
    host.see("Bo");
    (host, guest)
}

fn start(host: &mut Window, guest: &mut Window) {
    guest.click("I am ready");
    host.click("Start");
    host.see("Your Base");
    guest.see("Your Base");
}

#[test]
fn the_lobby_is_shared_and_the_host_can_kick() {
    let (mut host, mut guest) = lobby();
    host.see("This invite reaches only your own network*");
    host.enter("TURN server*", "no such thing");
    host.until("a warning", |host| {
        host.things()
            .iter()
            .any(|(name, _)| name.contains("turn:") && !name.starts_with("TURN server:"))
    });
    guest.click("Colour of seat 2*");
    guest.click("Pink");
    host.see("Colour of seat 2: Pink");
    host.click("Rollback");
    guest.enter("Say something*", "hello\u{202e}there");
    host.see("Bo: hello there");
    for _ in 2..8 {
        let seats = host.count("Team of seat *");
        host.click("Add a seat");
        host.see(&format!("Team of seat {}*", seats + 1));
    }
    host.assert_fits();
    assert_eq!((host.count("Start"), guest.count("Kick*"), guest.count("Map: *")), (0, 0, 0));
    host.click("Kick: seat 2");
    guest.see("The match cannot go on");
    host.see("Seat 2: Open");
}

#[test]
fn players_chat_and_pause_a_spectator_watches_and_a_rematch_follows() {
    let (mut host, mut guest) = lobby();
    start(&mut host, &mut guest);
    for (text, allies_only) in [("secret", true), ("psst", false)] {
        guest.press(Key::Enter);
        guest.see("To all");
        if allies_only {
            guest.press(Key::Tab);
        }
        guest.frame([Event::Text(text.into())]);
        guest.press(Key::Enter);
        guest.miss("Message*");
    }
    guest.see("Bo (to allies): secret");
    host.see("Bo: psst");
    assert_eq!(host.count("*secret"), 0);

    guest.click("Pause");
    host.click("Resume");
    host.miss("Paused");
    host.click("Network");
    let mut spectator = join("Cy", &copy(&mut host, "Copy watch invite"));
    spectator.see("Watching");
    spectator.click("Base of Ada");
    assert_eq!((spectator.count("Rally"), spectator.count("Supply 6/15")), (0, 2));
    host.see("*1 watching");

    guest.click("Menu");
    guest.click("Resign");
    guest.click("Yes, resign");
    spectator.see("Ada won after *");
    host.see("Victory");
    host.click("Rematch");
    guest.click("Rematch");
    start(&mut host, &mut guest);
}

#[test]
fn a_player_who_left_rejoins_from_the_menu() {
    let (mut host, mut guest) = lobby();
    start(&mut host, &mut guest);
    guest.click("Menu");
    guest.click("Leave the match");
    host.see("Bo has left*");
    guest.click("Rejoin your match");
    host.see("Bo is back*");
    guest.see("Your Base");
}
