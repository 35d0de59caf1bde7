//! The command line and the window of Beacons.

use beacons::{Beacons, Command, GOAL, REACH, SIZE, View, is_open};
use macroquad::prelude::*;
use warstep_cli::Stage;
use warstep_engine::{Ids, Seat};
use warstep_net::Pace;

/// The pixels of one cell.
const CELL: f32 = 14.0;
const COLOURS: [Color; 8] = [SKYBLUE, ORANGE, LIME, PINK, YELLOW, VIOLET, RED, BEIGE];

fn main() -> std::process::ExitCode {
    warstep_cli::main::<Beacons>(|settings| settings.with_pace(Pace::Rollback), Some(open))
}

fn open(stage: Stage<Beacons>) {
    let [window_width, window_height] = SIZE.map(|cells| cells as i32 * CELL as i32);
    let window_title = "Beacons".into();
    let config = Conf { window_title, window_width, window_height, ..Conf::default() };
    macroquad::Window::from_config(config, run(stage));
}

async fn run(stage: Stage<Beacons>) {
    let (mut selected, mut corner, mut flashes) = (Ids::default(), Vec2::ZERO, Vec::new());
    while !stage.is_over() {
        clear_background(BLACK);
        if let Some(frame) = stage.frame() {
            draw_field(&frame.current);
            for (id, &now) in &frame.current.runners {
                let before = *frame.previous.runners.get(id).unwrap_or(&now);
                let at = pixels(before).lerp(pixels(now), frame.blend);
                let colour = if selected.contains(id) { WHITE } else { colour(id.owner()) };
                draw_circle(at.x, at.y, 0.4 * CELL, colour);
            }

            let mouse = Vec2::from(mouse_position());
            if is_mouse_button_pressed(MouseButton::Left) {
                corner = mouse;
            }
            if is_mouse_button_down(MouseButton::Left) {
                let (low, size) = (corner.min(mouse), (corner - mouse).abs());
                let area = Rect::new(low.x, low.y, size.x, size.y);
                draw_rectangle_lines(area.x, area.y, area.w, area.h, 2.0, WHITE);
                let inside = frame.current.runners.iter().filter(|it| area.contains(pixels(*it.1)));
                let ids = inside.map(|(&id, _)| id);
                selected = ids.filter(|id| Some(id.owner()) == stage.seat()).collect();
            }
            if is_mouse_button_pressed(MouseButton::Right) {
                let cell = (mouse / CELL).as_ivec2().to_array();
                let goal = warstep_engine::Vec2::cell_centre(cell);
                stage.command(Command::Send(selected.clone(), goal));
            }
        } else {
            draw_text("Waiting for the other players", 20.0, 40.0, 30.0, WHITE);
        }

        flashes.extend(stage.effects().into_iter().map(|place| (pixels(place), get_time())));
        flashes.retain(|(_, start)| get_time() < start + 1.0);
        for (at, start) in &flashes {
            draw_circle_lines(at.x, at.y, (get_time() - start) as f32 * 8.0 * CELL, 2.0, WHITE);
        }
        next_frame().await;
    }
}

fn draw_field(view: &View) {
    for cell @ [x, y] in (0..SIZE[0] as i32).flat_map(|x| (0..SIZE[1] as i32).map(move |y| [x, y]))
    {
        let light = match &view.fog {
            Some(fog) if !fog.explored.has(cell) => 0.0,
            Some(fog) if !fog.visible.has(cell) => 0.5,
            _ => 1.0,
        };
        let ground = if is_open(cell) { Color::from_hex(0x24382c) } else { GRAY };
        draw_rectangle(x as f32 * CELL, y as f32 * CELL, CELL, CELL, ground.with_alpha(light));
    }
    for &(position, holder) in &view.beacons {
        let (at, colour) = (pixels(position), holder.map_or(LIGHTGRAY, colour));
        draw_poly(at.x, at.y, 4, CELL, 0.0, colour);
        draw_circle_lines(at.x, at.y, REACH.to_num::<f32>() * CELL, 1.0, colour);
    }
    for (seat, score) in (0..).zip(&view.scores) {
        let left = 10.0 + f32::from(seat) * 110.0;
        draw_text(format!("{score}/{GOAL}"), left, 24.0, 28.0, colour(Seat(seat)));
    }
}

fn pixels(place: warstep_engine::Vec2) -> Vec2 {
    vec2(place.x.to_num(), place.y.to_num()) * CELL
}

fn colour(seat: Seat) -> Color {
    COLOURS[seat.index()]
}
