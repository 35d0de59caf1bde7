//! The buildings, with their front walls showing. The footprint runs from -0.85 to 0.85.

use std::f32::consts::FRAC_PI_8;

use eframe::egui::Color32;

use super::pen::{AMBER, GLASS, INK, IRON, PALE, Pen, STEEL, Spot, around, shade};

/// The share of a building's picture that its footprint takes.
pub const FOOTPRINT: f32 = 0.85;

const CONCRETE: Color32 = Color32::from_rgb(92, 96, 96);

fn foundation(pen: &mut Pen, outline: f32, cut: f32) {
    pen.outline = outline;
    pen.slab((-0.83, -0.83), (0.83, 0.83), cut, CONCRETE);
}

/// A doorway with a striped sill.
fn gate(pen: &mut Pen, (left, top): Spot, (right, bottom): Spot) {
    pen.patch((left, top), (right, bottom), INK);
    pen.patch((left, bottom), (right, bottom + 0.07), AMBER);
    let pitch = (right - left) / 4.0;
    for x in (0..4).map(|stripe| left + pitch * stripe as f32) {
        let (near, half) = (bottom + 0.07, pitch / 2.0);
        pen.fill(&[(x + half, bottom), (x + pitch, bottom), (x + half, near), (x, near)], INK);
    }
}

fn windows(pen: &mut Pen, xs: &[f32], y: f32) {
    for &x in xs {
        pen.patch((x - 0.045, y), (x + 0.045, y + 0.05), GLASS);
    }
}

/// An octagonal keep with a dome and four towers.
pub fn base(pen: &mut Pen) {
    foundation(pen, 0.016, 0.16);
    let towers = |pen: &mut Pen, y: f32| {
        for x in [-0.58, 0.58] {
            pen.block((x - 0.18, y - 0.18), (x + 0.18, y + 0.18), 0.07, 0.13, pen.team);
            pen.ball((x, y - 0.13), 0.07, IRON);
        }
    };
    towers(pen, -0.52);
    pen.block((-0.64, -0.56), (0.64, 0.66), 0.33, 0.2, STEEL);
    gate(pen, (-0.17, 0.51), (0.17, 0.67));
    windows(pen, &[-0.26, 0.26], 0.53);
    let roof = (0.0, -0.17);
    for end in around(roof, 0.57, 8, 0.0) {
        pen.line(&[roof, end], 0.014, IRON);
    }
    pen.plate(&around((0.0, -0.12), 0.46, 8, FRAC_PI_8), shade(pen.team, 0.5));
    pen.plate(&around((0.0, -0.21), 0.46, 8, FRAC_PI_8), pen.team);
    pen.ball((0.0, -0.22), 0.28, PALE);
    pen.ball((0.0, -0.25), 0.17, shade(GLASS, 0.75));
    pen.haze((-0.06, -0.31), 0.1, 0.1, Color32::WHITE);
    towers(pen, 0.58);
}

/// Two tanks and a crate.
pub fn depot(pen: &mut Pen) {
    foundation(pen, 0.035, 0.12);
    for x in [-0.38, 0.38] {
        pen.ball((x, -0.2), 0.33, shade(STEEL, 0.55));
        pen.ball((x, -0.42), 0.33, PALE);
        pen.ring((x, -0.42), 0.2, 0.11, pen.team);
    }
    pen.block((-0.68, 0.28), (0.68, 0.72), 0.04, 0.16, pen.team);
    for x in [-0.34, 0.0, 0.34] {
        pen.line(&[(x, 0.15), (x, 0.54)], 0.04, shade(pen.team, 0.5));
    }
}

/// Two ridged halls and a porch with chevrons.
pub fn barracks(pen: &mut Pen) {
    foundation(pen, 0.026, 0.08);
    pen.block((-0.4, -0.45), (0.4, 0.55), 0.0, 0.22, STEEL);
    gate(pen, (-0.19, 0.38), (0.19, 0.57));
    for x in [-0.52, 0.52] {
        pen.block((x - 0.23, -0.6), (x + 0.23, 0.72), 0.03, 0.22, STEEL);
        pen.slab((x - 0.24, -0.84), (x, 0.48), 0.0, shade(pen.team, 1.1));
        pen.slab((x, -0.84), (x + 0.24, 0.48), 0.0, shade(pen.team, 0.75));
        windows(pen, &[x - 0.1, x + 0.1], 0.58);
    }
    for y in [-0.3, -0.1, 0.1] {
        pen.line(&[(-0.14, y), (0.0, y - 0.12), (0.14, y)], 0.07, Color32::WHITE);
    }
}

/// A saw-toothed shed with chimneys and a wide gate.
pub fn factory(pen: &mut Pen) {
    foundation(pen, 0.02, 0.08);
    pen.block((0.3, -0.45), (0.76, 0.6), 0.05, 0.16, shade(STEEL, 0.85));
    pen.block((-0.76, -0.55), (0.36, 0.66), 0.02, 0.28, STEEL);
    for y in [-0.8, -0.41, -0.02] {
        pen.slab((-0.72, y), (0.32, y + 0.25), 0.0, pen.team);
        pen.slab((-0.72, y + 0.26), (0.32, y + 0.35), 0.0, shade(GLASS, 0.6));
    }
    gate(pen, (-0.56, 0.45), (0.16, 0.68));
    for y in [-0.42, 0.1] {
        pen.slab((0.44, y - 0.28), (0.7, y + 0.12), 0.06, IRON);
        pen.ball((0.57, y - 0.28), 0.13, PALE);
        pen.dot((0.57, y - 0.28), 0.085, INK);
        pen.haze((0.57, y - 0.28), 0.08, 0.2, AMBER);
    }
    windows(pen, &[0.48, 0.63], 0.5);
}

pub fn turret(pen: &mut Pen) {
    foundation(pen, 0.035, 0.36);
    for foot in around((0.0, 0.0), 0.68, 4, 2.0 * FRAC_PI_8) {
        pen.rod(&[(0.0, 0.0), foot], 0.24, shade(pen.team, 0.7));
    }
    pen.ball((0.0, 0.0), 0.54, IRON);
}

pub fn turret_gun(pen: &mut Pen) {
    pen.outline = 0.035;
    for y in [-0.15, 0.15] {
        pen.slab((0.1, y - 0.06), (0.92, y + 0.06), 0.0, PALE);
    }
    pen.hull(&[(0.38, 0.26), (0.1, 0.4), (-0.3, 0.36), (-0.44, 0.16)], pen.team);
    pen.ball((-0.05, 0.0), 0.13, GLASS);
}

/// The girders round a building that is going up.
pub fn scaffold(pen: &mut Pen) {
    pen.outline = 0.025;
    let corners = around((0.0, 0.0), 1.1, 4, 2.0 * FRAC_PI_8);
    for (index, &corner) in corners.iter().enumerate() {
        let next = corners[(index + 1) % 4];
        let middle = ((corner.0 + next.0) / 2.0, (corner.1 + next.1) / 2.0);
        pen.rod(&[corner, next], 0.045, AMBER);
        pen.rod(&[middle, (-middle.1, middle.0)], 0.025, STEEL);
    }
    for (x, y) in corners {
        pen.slab((x - 0.08, y - 0.08), (x + 0.08, y + 0.08), 0.02, pen.team);
    }
}
