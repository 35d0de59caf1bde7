//! Selection, orders and the camera. The match is paused, so whatever shows is the window's own
//! answer, given before the command has run.

use eframe::egui::PointerButton::{Middle, Primary, Secondary};
use eframe::egui::{
    Event, Key, Modifiers, MouseWheelSource, MouseWheelUnit, TouchPhase, pos2, vec2,
};

use crate::window::Window;

fn select_workers(window: &mut Window) {
    window.drag(pos2(200.0, 45.0), pos2(1100.0, 520.0), Primary);
    assert_eq!(window.count("Selected Worker"), 6);
}

#[test]
fn a_box_takes_units_before_buildings_and_clicks_add_drop_and_multiply() {
    let mut window = Window::paused_match();
    select_workers(&mut window);
    assert_eq!(window.count("Selected Base"), 0);
    window.hold(Modifiers::SHIFT);
    window.click("Your Base");
    window.click("Your Worker");
    assert_eq!((window.count("Selected Base"), window.count("Selected Worker")), (1, 5));
    window.hold(Modifiers::NONE);
    assert_eq!(window.count("Rally"), 0);
    window.press(Key::Tab);
    assert_eq!(window.count("Rally"), 1);

    window.click("Your Base");
    window.click("Your Worker");
    assert_eq!((window.count("Selected *"), window.count("Mining")), (0, 1));
    window.click("Your Worker");
    assert_eq!(window.count("Selected Worker"), 6);
}

#[test]
fn a_group_is_recalled_and_a_double_tap_centres_on_it() {
    let mut window = Window::paused_match();
    select_workers(&mut window);
    window.hold(Modifiers::COMMAND);
    window.press(Key::Num4);
    window.hold(Modifiers::NONE);
    window.click("Your Base");
    window.click("Start 2");
    window.miss("Your *");
    window.press(Key::Num4);
    assert_eq!((window.count("Selected Worker"), window.count("Your Base")), (6, 0));
    window.press(Key::Num4);
    assert_eq!((window.count("Group 4: 6"), window.count("Your Base")), (1, 1));
}

#[test]
fn an_order_is_marked_in_the_frame_of_its_click_and_then_obeyed() {
    let mut window = Window::paused_match();
    select_workers(&mut window);
    let goal = window.see("Your Base") + vec2(250.0, 100.0);
    window.click_at(goal, Secondary);
    assert!(window.all("Marker")[0].1.center().distance(goal) < 1.0);
    window.play_until("Idle worker: 6");
    assert!(window.all("Your Worker").iter().all(|(_, it)| it.center().distance(goal) < 100.0));

    window.click("Your Base");
    window.press(Key::F1);
    assert_eq!(window.count("Idle"), 1);
    let ore = window.see("Ore field");
    window.click_at(ore, Secondary);
    window.play_until("Carrying ore");
    assert_eq!(window.count("Idle worker: 5"), 1);
}

#[test]
fn queued_orders_run_in_turn_and_the_minimap_takes_orders() {
    let mut window = Window::paused_match();
    select_workers(&mut window);
    let base = window.see("Your Base");
    let [first, last] = [vec2(300.0, 0.0), vec2(100.0, 170.0)].map(|offset| base + offset);
    window.click_at(first, Secondary);
    window.hold(Modifiers::SHIFT);
    window.click_at(last, Secondary);
    window.hold(Modifiers::NONE);
    window.press(Key::F9);
    for goal in [first, last] {
        let is_near = |window: &mut Window| {
            window.all("Your Worker").iter().any(|(_, it)| it.center().distance(goal) < 90.0)
        };
        window.until("the waypoint", is_near);
    }
    window.press(Key::A);
    window.click("Start 2");
    assert_eq!(window.count("Your Base"), 1, "an aimed click must not move the camera");
    window.see("Your workers are under attack");
    window.press(Key::Space);
    window.see("Enemy *");
    assert_eq!(window.count("Your Base"), 0);
}

#[test]
fn training_shows_at_once_is_paid_once_and_is_refunded() {
    let mut window = Window::paused_match();
    let ore = window.number("Ore 1*");
    window.click("Your Base");
    let button = window.see("Worker");
    window.frame([Event::PointerMoved(button)]);
    window.see("Worker  [W]");
    window.click("Worker");
    assert_eq!(window.count("Queued Worker"), 1);
    for _ in 0..ore / 50 {
        window.press(Key::W);
    }
    assert_eq!(window.count("Queued Worker"), ore as usize / 50);
    assert_eq!(window.count(&format!("Ore {}", ore % 50)), 1);
    window.see("Not enough ore");

    window.press(Key::X);
    window.press(Key::X);
    window.press(Key::F9);
    let mut most = 0;
    window.until("the last worker", |window| {
        most = most.max(window.count("Queued Worker"));
        window.count("Queued Worker") == 0
    });
    assert!(most <= ore as usize / 50, "{most} were shown");
    assert_eq!(window.number("Supply *5"), 6 + ore / 50 - 2);
}

#[test]
fn a_building_is_previewed_refused_where_it_cannot_stand_and_shown_as_a_ghost() {
    let mut window = Window::paused_match();
    select_workers(&mut window);
    let (base, ore) = (window.see("Your Base"), window.number("Ore 1*"));
    window.press(Key::F);
    window.see("Needs a finished Barracks");
    window.press(Key::D);
    window.click_at(base, Primary);
    window.see("Cannot build there");
    assert_eq!(window.count("Planned *"), 0);
    window.click_at(base + vec2(150.0, 60.0), Primary);
    assert_eq!(
        (window.count("Planned Depot"), window.count(&format!("Ore {}", ore - 100))),
        (1, 1)
    );
    window.play_until("Your Depot");
    assert_eq!(window.count("Planned *"), 0);
    assert_eq!(window.count("Supply 6/15"), 0);
}

#[test]
fn escape_drops_an_aim_before_it_opens_the_menu() {
    let mut window = Window::paused_match();
    select_workers(&mut window);
    window.press(Key::A);
    window.press(Key::Escape);
    window.click("Your Base");
    assert_eq!((window.count("Marker"), window.count("Resign"), window.count("Rally")), (0, 0, 1));
    window.press(Key::Escape);
    window.see("Resign");
    window.press(Key::Escape);
    window.miss("Resign");
    window.assert_fits();
}

#[test]
fn the_camera_follows_keys_drags_and_the_wheel() {
    let mut window = Window::paused_match();
    let base = window.see("Your Base");
    window.drag(pos2(900.0, 400.0), pos2(800.0, 350.0), Middle);
    let dragged = window.see("Your Base");
    assert!(dragged.distance(base - vec2(100.0, 50.0)) < 1.0);

    window.harness.key_down(Key::ArrowRight);
    window.harness.run_steps(4);
    window.harness.key_up(Key::ArrowRight);
    let scrolled = window.see("Your Base");
    assert!(
        scrolled.x < dragged.x - 30.0 && (scrolled.y - dragged.y).abs() < 0.1,
        "{dragged} {scrolled}"
    );

    let spread = |window: &Window| window.all("Your Worker")[0].1.center().distance(scrolled);
    let before = spread(&window);
    let wheel = Event::MouseWheel {
        unit: MouseWheelUnit::Point,
        delta: vec2(0.0, 60.0),
        phase: TouchPhase::Move,
        source: MouseWheelSource::Unknown,
        modifiers: Modifiers::NONE,
    };
    window.frame([Event::PointerMoved(scrolled), wheel]);
    window.harness.run_steps(30);
    assert!(window.see("Your Base").distance(scrolled) < 1.0);
    assert!(spread(&window) > before * 1.1);
}
