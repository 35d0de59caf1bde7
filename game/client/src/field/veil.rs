//! Draws the fog over the part of the map that is on the screen.

use eframe::egui::{Color32, ColorImage, Painter, Rect, TextureHandle, TextureOptions, pos2};
use warstep_engine::rts::{FOG_TILE, Fog};

use super::Camera;
use crate::theme;

/// The most samples along a side, however much of the map is shown.
const MOST_SAMPLES: f32 = 128.0;

/// How dark the fog makes a cell. Unexplored ground shows dimly, since everyone knows the map.
pub fn darkness(fog: &Fog, cell: [i32; 2]) -> f32 {
    match (fog.visible.has(cell), fog.explored.has(cell)) {
        (true, _) => 0.0,
        (false, true) => 0.45,
        (false, false) => 0.7,
    }
}

/// A grid of darkness that eases towards the fog, so that tiles do not pop.
#[derive(Default)]
pub struct Veil {
    /// The cells between samples.
    stride: i32,
    /// The first sample, in strides from the map's corner.
    origin: [i32; 2],
    size: [i32; 2],
    samples: Vec<f32>,
    texture: Option<TextureHandle>,
}

impl Veil {
    pub fn paint(&mut self, painter: &Painter, camera: &Camera, fog: &Fog, seconds: f32) {
        let shown = camera.region().intersect(camera.map());
        if !shown.is_positive() {
            return;
        }
        self.follow(fog, shown, camera.map(), 1.0 - (-seconds * 12.0).exp());
        let image = self.blurred();
        let texture = match &mut self.texture {
            Some(texture) => {
                texture.set(image, TextureOptions::LINEAR);
                texture
            }
            none => none.insert(painter.ctx().load_texture("fog", image, TextureOptions::LINEAR)),
        };
        let corner =
            |[x, y]: [i32; 2]| camera.to_screen(pos2(x as f32, y as f32) * self.stride as f32);
        let far = [0, 1].map(|axis| self.origin[axis] + self.size[axis]);
        let map = Rect::from_min_max(camera.to_screen(shown.min), camera.to_screen(shown.max));
        let rect = Rect::from_min_max(corner(self.origin), corner(far));
        painter.with_clip_rect(map).image(texture.id(), rect, theme::WHOLE, Color32::WHITE);
    }

    fn follow(&mut self, fog: &Fog, shown: Rect, map: Rect, ease: f32) {
        let needed = (shown.size().max_elem() / MOST_SAMPLES).ceil() as u32;
        let stride = needed.next_power_of_two().max(FOG_TILE) as i32;
        let origin = [shown.min.x, shown.min.y].map(|cell| cell as i32 / stride - 2);
        let size = [shown.width(), shown.height()].map(|cells| cells as i32 / stride + 6);
        let mut samples = Vec::with_capacity((size[0] * size[1]) as usize);
        for y in origin[1]..origin[1] + size[1] {
            for x in origin[0]..origin[0] + size[0] {
                let cell = [(x, map.max.x), (y, map.max.y)]
                    .map(|(sample, end)| (sample * stride + stride / 2).clamp(0, end as i32 - 1));
                let goal = darkness(fog, cell);
                let was = self.sample([x, y]).filter(|_| stride == self.stride).unwrap_or(goal);
                samples.push(was + (goal - was) * ease);
            }
        }
        (self.stride, self.origin, self.size, self.samples) = (stride, origin, size, samples);
    }

    fn sample(&self, [x, y]: [i32; 2]) -> Option<f32> {
        let (x, y) = (x - self.origin[0], y - self.origin[1]);
        let inside = (0..self.size[0]).contains(&x) && (0..self.size[1]).contains(&y);
        inside.then(|| self.samples[(y * self.size[0] + x) as usize])
    }

    /// The outermost samples are off the screen, so it does not matter what they blend with.
    fn blurred(&self) -> ColorImage {
        let size = self.size.map(|side| side as usize);
        let blur = |from: &[f32], apart: usize| -> Vec<f32> {
            let around =
                |i: usize| from[i.saturating_sub(apart)] + from[(i + apart).min(from.len() - 1)];
            (0..from.len()).map(|i| 0.25 * around(i) + 0.5 * from[i]).collect()
        };
        let dark = blur(&blur(&self.samples, 1), size[0]);
        ColorImage::new(size, dark.iter().map(|&dark| theme::NIGHT.gamma_multiply(dark)).collect())
    }
}
