//! The units, seen from above and facing +x.

use super::pen::{AMBER, GLASS, INK, IRON, PALE, Pen, STEEL, shade};

const SIDES: [f32; 2] = [-1.0, 1.0];

/// A round crawler with two claws.
pub fn worker(pen: &mut Pen) {
    for side in SIDES {
        pen.rod(&[(-0.42, 0.46 * side), (0.1, 0.46 * side)], 0.2, IRON);
        pen.rod(&[(0.15, 0.3 * side), (0.55, 0.42 * side), (0.8, 0.2 * side)], 0.13, AMBER);
    }
    pen.ball((-0.12, 0.0), 0.46, pen.team);
    pen.slab((-0.62, -0.2), (-0.3, 0.2), 0.05, STEEL);
    pen.slab((0.02, -0.17), (0.3, 0.17), 0.08, GLASS);
}

/// Broad shoulders, a helmet and a rifle.
pub fn infantry(pen: &mut Pen) {
    pen.slab((-0.5, -0.25), (-0.15, 0.25), 0.07, IRON);
    pen.rod(&[(0.0, -0.38), (0.42, 0.06)], 0.15, shade(pen.team, 0.7));
    pen.rod(&[(0.1, 0.17), (0.84, 0.13)], 0.11, PALE);
    pen.slab((-0.28, -0.52), (0.18, 0.52), 0.17, pen.team);
    pen.ball((0.0, 0.0), 0.22, shade(pen.team, 1.35));
    pen.line(&[(0.15, -0.1), (0.18, 0.0), (0.15, 0.1)], 0.08, INK);
}

/// A cape, and a launcher longer than its bearer.
pub fn lancer(pen: &mut Pen) {
    pen.hull(&[(0.25, 0.16), (0.0, 0.5), (-0.55, 0.56), (-0.36, 0.0)], pen.team);
    pen.ball((0.0, -0.14), 0.21, PALE);
    pen.slab((-0.72, 0.1), (0.56, 0.36), 0.03, IRON);
    pen.patch((-0.2, 0.1), (0.0, 0.36), PALE);
    pen.plate(&[(0.5, 0.04), (0.9, 0.23), (0.5, 0.42)], AMBER);
}

/// An arrowhead on four wheels.
pub fn raider(pen: &mut Pen) {
    for side in SIDES {
        pen.rod(&[(-0.62, 0.5 * side), (-0.32, 0.5 * side)], 0.22, IRON);
        pen.rod(&[(0.26, 0.36 * side), (0.48, 0.36 * side)], 0.17, IRON);
    }
    pen.hull(&[(0.9, 0.04), (0.2, 0.26), (-0.4, 0.4), (-0.78, 0.3), (-0.58, 0.0)], pen.team);
    pen.hull(&[(0.36, 0.05), (0.05, 0.16), (-0.12, 0.14)], GLASS);
    pen.slab((-0.5, -0.13), (-0.22, 0.13), 0.04, STEEL);
}

fn tracks(pen: &mut Pen, (back, front): (f32, f32), middle: f32, half_width: f32) {
    for y in SIDES.map(|side| middle * side) {
        pen.slab((back, y - half_width), (front, y + half_width), 0.06, IRON);
        for link in 1..8 {
            let x = back + (front - back) * link as f32 / 8.0;
            pen.line(&[(x, y - half_width), (x, y + half_width)], 0.035, INK);
        }
    }
}

pub fn tank(pen: &mut Pen) {
    pen.outline = 0.045;
    tracks(pen, (-0.66, 0.66), 0.43, 0.13);
    pen.hull(&[(0.62, 0.22), (0.46, 0.38), (-0.58, 0.38)], shade(pen.team, 0.72));
    pen.patch((-0.54, -0.22), (-0.42, 0.22), IRON);
}

pub fn tank_gun(pen: &mut Pen) {
    pen.outline = 0.045;
    pen.slab((0.1, -0.06), (0.86, 0.06), 0.0, PALE);
    pen.slab((0.76, -0.09), (0.92, 0.09), 0.02, STEEL);
    pen.hull(&[(0.32, 0.13), (0.14, 0.3), (-0.26, 0.3), (-0.38, 0.16)], pen.team);
    pen.ball((-0.1, -0.07), 0.09, STEEL);
}

/// A narrow carriage on four splayed legs.
pub fn artillery(pen: &mut Pen) {
    pen.outline = 0.045;
    for side in SIDES {
        for (hip, foot) in [(-0.2, -0.62), (0.1, 0.4)] {
            pen.rod(&[(hip, 0.15 * side), (foot, 0.55 * side)], 0.11, STEEL);
            pen.ball((foot, 0.55 * side), 0.12, shade(pen.team, 0.8));
        }
    }
    pen.slab((-0.5, -0.27), (0.34, 0.27), 0.12, IRON);
}

pub fn artillery_gun(pen: &mut Pen) {
    pen.outline = 0.045;
    pen.hull(&[(0.2, 0.3), (-0.2, 0.3), (-0.62, 0.14)], pen.team);
    pen.hull(&[(0.93, 0.075), (-0.3, 0.12)], PALE);
    for x in [0.3, 0.78] {
        pen.slab((x, -0.125), (x + 0.1, 0.125), 0.0, pen.team);
    }
}
