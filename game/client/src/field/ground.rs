//! The map as textures for the ground shader, and the trees and boulders that stand on it.

use eframe::egui::{
    Color32, ColorImage, Context, Pos2, Rect, TextureHandle, TextureId, TextureOptions,
    TextureWrapMode, Vec2, lerp, pos2, vec2,
};
use warstep_skirmish::{Ground, Map};

use super::gpu::Instance;
use crate::art::{self, Sprite};

const NOISE_SIDE: u32 = 256;

/// Past this many cells on the screen, a tree is too small to be worth a sprite.
const MOST_DECORATED_CELLS: f32 = 40_000.0;

/// Four numbers from 0 to 1 that look random, and are always the same for a point.
pub fn scatter(x: u32, y: u32) -> [f32; 4] {
    let mut bits = x.wrapping_mul(0x9e37_79b9) ^ y.wrapping_add(0x68e3).wrapping_mul(0x85eb_ca6b);
    for multiplier in [0x7feb_352d, 0x846c_a68b, 1] {
        bits = (bits ^ bits >> 15).wrapping_mul(multiplier);
    }
    bits.to_le_bytes().map(|byte| f32::from(byte) / 255.0)
}

/// A picture of the map with `longest` pixels along its longer side.
pub fn picture(map: &Map, longest: usize, colour: impl Fn(Ground) -> Color32) -> ColorImage {
    let cells = map.width.max(map.height) as usize;
    let [width, height] =
        [map.width, map.height].map(|side| (side as usize * longest / cells).max(1));
    let cell = |pixel: usize| ((2 * pixel + 1) * cells / (2 * longest)) as i32;
    let mut pixels = Vec::with_capacity(width * height);
    for y in 0..height {
        pixels.extend((0..width).map(|x| colour(map.at([cell(x), cell(y)]))));
    }
    ColorImage::new([width, height], pixels)
}

/// The map with one channel for each ground but grass.
pub fn coverage(ctx: &Context, map: &Map) -> TextureHandle {
    let longest = ctx.input(|input| input.max_texture_side).min(map.width.max(map.height) as usize);
    let image = picture(map, longest, |ground| {
        let [r, g, b, a] = [Ground::Sand, Ground::Rock, Ground::Water, Ground::Trees]
            .map(|channel| if ground == channel { u8::MAX } else { 0 });
        Color32::from_rgba_premultiplied(r, g, b, a)
    });
    ctx.load_texture("ground", image, art::MIPMAPPED)
}

/// Noise that tiles: two channels of clouds, one of grain and one of cracks.
pub fn noise(ctx: &Context) -> TextureId {
    let options = TextureOptions { wrap_mode: TextureWrapMode::Repeat, ..art::MIPMAPPED };
    art::texture(ctx, "noise", options, || {
        let pixels = (0..NOISE_SIDE * NOISE_SIDE).map(|index| {
            let at =
                pos2((index % NOISE_SIDE) as f32, (index / NOISE_SIDE) as f32) / NOISE_SIDE as f32;
            let [a, b, c, d, e] = [4, 9, 19, 53, 128].map(|knots| smooth_noise(at, knots));
            let cloud = |i: usize| 0.42 * a[i] + 0.3 * b[i] + 0.19 * c[i] + 0.09 * d[i];
            let [r, g, b, a] = [cloud(0), cloud(1), 0.4 * d[2] + 0.6 * e[2], cracks(at, 7)]
                .map(|channel| (channel * 255.0) as u8);
            Color32::from_rgba_premultiplied(r, g, b, a)
        });
        ColorImage::new([NOISE_SIDE as usize; 2], pixels.collect())
    })
}

fn smooth_noise(at: Pos2, knots: u32) -> [f32; 4] {
    let at = at * knots as f32;
    let [across, down] = [at.x.fract(), at.y.fract()].map(|t| t * t * (3.0 - 2.0 * t));
    let [a, b, c, d] = [(0, 0), (1, 0), (0, 1), (1, 1)]
        .map(|(x, y)| scatter((at.x as u32 + x) % knots + knots, (at.y as u32 + y) % knots));
    std::array::from_fn(|i| lerp(lerp(a[i]..=b[i], across)..=lerp(c[i]..=d[i], across), down))
}

/// Flat stones, each with a shade of its own, and dark where two meet.
fn cracks(at: Pos2, stones: u32) -> f32 {
    let at = at * stones as f32 + Vec2::splat(stones as f32);
    let mut near: [(f32, f32); 9] = std::array::from_fn(|i| {
        let (x, y) = (at.x as u32 + i as u32 % 3 - 1, at.y as u32 + i as u32 / 3 - 1);
        let [dx, dy, shade, _] = scatter(x % stones, y % stones);
        (at.distance(pos2(x as f32 + dx, y as f32 + dy)), shade)
    });
    near.sort_by(|a, b| a.0.total_cmp(&b.0));
    ((near[1].0 - near[0].0) * 9.0).min(1.0) * (0.55 + 0.45 * near[0].1)
}

/// Adds the trees and boulders of a region.
pub fn decorate(map: &Map, region: Rect, sprites: &mut Vec<Instance>) {
    let whole = Rect::from_min_size(Pos2::ZERO, vec2(map.width as f32, map.height as f32));
    let region = region.expand(1.0).intersect(whole);
    if region.area() > MOST_DECORATED_CELLS {
        return;
    }
    for y in region.min.y as i32..region.max.y as i32 {
        for x in region.min.x as i32..region.max.x as i32 {
            let ground = map.at([x, y]);
            if !matches!(ground, Ground::Trees | Ground::Rock) {
                continue;
            }
            let [dx, dy, size, hue] = scatter(x as u32, y as u32);
            let at = pos2(x as f32 + 0.15 + 0.7 * dx, y as f32 + 0.15 + 0.7 * dy);
            if ground == Ground::Trees {
                let leaves = Color32::from_rgb(58, 112, 66)
                    .lerp_to_gamma(Color32::from_rgb(112, 140, 62), hue * hue);
                sprites.push(Instance::new(Sprite::Tree, at, 0.75 + 0.55 * size, leaves));
            } else if hue < 0.13 && map.at([x, y + 1]) == Ground::Rock {
                let stone = Color32::from_rgb(150, 145, 138);
                sprites.push(Instance::new(Sprite::Boulder, at, 0.3 + 0.45 * size, stone));
            }
        }
    }
}
