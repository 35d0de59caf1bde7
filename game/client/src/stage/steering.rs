//! Scrolling and zooming.

use eframe::egui::{Context, InputState, PointerButton, Vec2, vec2};

use crate::field::Camera;
use crate::keys::Hotkey;
use crate::preferences::Preferences;
use crate::widgets;

const POINTS_IN_A_SECOND: f32 = 1100.0;
const EDGE_POINTS: f32 = 6.0;

/// Moves the camera by the keys, the screen's edges, a middle-button drag and the wheel.
pub fn steer(ctx: &Context, camera: &mut Camera, preferences: &Preferences) {
    let (seconds, typing) = (widgets::frame_seconds(ctx), ctx.text_edit_focused());
    let over_field = ctx.pointer_hover_pos().filter(|&point| super::is_field(ctx, point));
    ctx.input(|input| {
        let held = |hotkey| f32::from(!typing && input.key_down(preferences.keys.of(hotkey)));
        let mut way = vec2(
            held(Hotkey::ScrollRight) - held(Hotkey::ScrollLeft),
            held(Hotkey::ScrollDown) - held(Hotkey::ScrollUp),
        );
        if input.pointer.button_down(PointerButton::Middle) {
            camera.scroll(-input.pointer.delta());
        } else if preferences.edge_scrolling && input.focused {
            way += edge(input, camera);
        }
        let speed = POINTS_IN_A_SECOND * f32::from(preferences.scroll_speed) / 100.0;
        camera.scroll(way.normalized() * speed * seconds);

        let closer = held(Hotkey::ZoomIn) - held(Hotkey::ZoomOut);
        camera.set_zoom(camera.zoom() * (closer * seconds * 2.5).exp());
        let factor = (input.smooth_scroll_delta.y * 0.004).exp() * input.zoom_delta();
        if let Some(point) = over_field.filter(|_| factor != 1.0) {
            camera.zoom_at(point, factor);
        }
    });
}

/// Which edges of the screen the pointer touches.
fn edge(input: &InputState, camera: &Camera) -> Vec2 {
    let inner = camera.screen().shrink(EDGE_POINTS);
    let beyond = input.pointer.hover_pos().map_or(Vec2::ZERO, |point| point - inner.clamp(point));
    beyond.normalized()
}
