//! Flashes, explosions, smoke and scorch marks.

use std::f32::consts::TAU;

use eframe::egui::{Color32, Pos2, Rect, Vec2, lerp, vec2};

use super::gpu::Instance;
use super::ground::scatter;
use super::scene::Layers;
use crate::art::Sprite;
use crate::theme;

/// A great battle shows no more than this, and marks on the ground take at most a quarter.
const MOST_PARTICLES: usize = 4000;

#[derive(Clone, Copy, PartialEq)]
enum Matter {
    Light,
    Smoke,
    Stain,
}

#[derive(Clone, Copy)]
struct Particle {
    matter: Matter,
    sprite: Sprite,
    colour: Color32,
    from: Pos2,
    travel: Vec2,
    /// Its half size at the start and at the end.
    sizes: [f32; 2],
    angle: f32,
    age: f32,
    life: f32,
}

#[derive(Default)]
pub struct Particles {
    alive: Vec<Particle>,
    stains: usize,
    draws: u32,
}

impl Particles {
    pub fn clear(&mut self) {
        self.alive.clear();
    }

    pub fn age(&mut self, seconds: f32) {
        self.alive.retain_mut(|particle| {
            particle.age += seconds;
            particle.age < particle.life
        });
        self.stains = self.alive.iter().filter(|particle| particle.matter == Matter::Stain).count();
    }

    /// A short light, as at a muzzle or where a bullet lands.
    pub fn flash(&mut self, at: Pos2, size: f32) {
        self.add(Matter::Light, Sprite::Glow, theme::SPARK, (at, 0.0), [size, size * 0.5], 0.12);
    }

    /// A fireball with sparks and smoke, about `size` cells in radius.
    pub fn explode(&mut self, at: Pos2, size: f32) {
        let (slow, soot) = (size.sqrt(), Color32::from_gray(48));
        for _ in 0..(2.0 + size * 3.0) as u32 {
            let (smoke, fire) = ([0.4 * size, 0.8 * size], [0.35 * size, 0.7 * size]);
            self.add(Matter::Smoke, Sprite::Puff, soot, (at, size), smoke, 1.5 * slow);
            self.add(Matter::Light, Sprite::Puff, theme::FLAME, (at, 0.7 * size), fire, 0.5 * slow);
            self.add(
                Matter::Light,
                Sprite::Glow,
                theme::SPARK,
                (at, 2.4 * size),
                [0.14, 0.05],
                0.5,
            );
        }
        self.add(
            Matter::Light,
            Sprite::Glow,
            theme::SPARK,
            (at, 0.0),
            [size, 1.6 * size],
            0.22 * slow,
        );
        if size > 1.0 {
            self.add(Matter::Light, Sprite::Ring, theme::FLAME, (at, 0.0), [0.3, 1.25 * size], 0.3);
        }
    }

    /// A puff in a unit's colour, where it fell.
    pub fn fall(&mut self, at: Pos2, colour: Color32) {
        for _ in 0..4 {
            self.add(Matter::Smoke, Sprite::Puff, colour, (at, 0.7), [0.25, 0.1], 0.5);
        }
    }

    /// A dark mark that stays for a while.
    pub fn scorch(&mut self, at: Pos2, size: f32) {
        if self.stains < MOST_PARTICLES / 4 {
            self.stains += 1;
            self.add(
                Matter::Stain,
                Sprite::Puff,
                theme::NIGHT,
                (at, 0.0),
                [size; 2],
                10.0 + 8.0 * size,
            );
        }
    }

    /// Adds a particle that flies up to `reach` cells from a place, in any direction.
    fn add(
        &mut self,
        matter: Matter,
        sprite: Sprite,
        colour: Color32,
        (from, reach): (Pos2, f32),
        sizes: [f32; 2],
        life: f32,
    ) {
        if self.alive.len() < MOST_PARTICLES {
            self.draws = self.draws.wrapping_add(1);
            let [way, far, long, _] = scatter(self.draws, 0);
            let (angle, life) = (way * TAU, life * (0.7 + 0.5 * long));
            let rise = if matter == Matter::Smoke { vec2(0.2, -0.5) } else { Vec2::ZERO };
            let travel = (Vec2::angled(angle) * (0.3 + 0.7 * far) + rise) * reach;
            self.alive.push(Particle {
                matter,
                sprite,
                colour,
                from,
                travel,
                sizes,
                angle,
                age: 0.0,
                life,
            });
        }
    }

    pub fn compose(&self, region: Rect, layers: &mut Layers) {
        for matter in [Matter::Stain, Matter::Smoke, Matter::Light] {
            let shown = |p: &&Particle| p.matter == matter && region.expand(4.0).contains(p.from);
            for particle in self.alive.iter().filter(shown) {
                let left = 1.0 - particle.age / particle.life;
                let gone = 1.0 - left * left * left;
                let at = particle.from + particle.travel * gone;
                let size = lerp(particle.sizes[0]..=particle.sizes[1], gone);
                let sprite = Instance::new(particle.sprite, at, size, particle.colour)
                    .turned(particle.angle);
                match matter {
                    Matter::Stain => layers.floor.push(sprite.faded(left.min(0.4))),
                    Matter::Smoke => layers.air.push(sprite.faded(0.6 * left)),
                    Matter::Light => layers.air.push(sprite.faded(left).luminous(0.65)),
                }
            }
        }
    }
}
