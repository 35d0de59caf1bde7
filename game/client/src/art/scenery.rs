//! Ore, trees, and the shapes of fire, smoke and selection.

use eframe::egui::Color32;

use super::pen::{Pen, around, shade};
use crate::theme::ORE;

/// A cluster of crystals.
pub fn ore(pen: &mut Pen) {
    pen.outline = 0.04;
    pen.haze((0.0, 0.3), 0.68, 0.3, shade(ORE, 0.25));
    let crystals = [(0.0, 0.35, 0.05, 1.2), (-0.33, 0.5, -0.3, 0.85), (0.34, 0.52, 0.3, 0.9)];
    for (x, y, lean, height) in crystals.into_iter().chain([(0.0, 0.68, -0.05, 0.55)]) {
        let (tip, shoulder) = ((x + lean, y - height), (x + lean * 0.7, y - height * 0.68));
        let (left, right) = ((shoulder.0 - 0.2, shoulder.1), (shoulder.0 + 0.2, shoulder.1));
        pen.plate(&[(x - 0.14, y), left, tip, right, (x + 0.14, y)], shade(ORE, 0.75));
        pen.fill(&[(x - 0.14, y), left, tip, (x, y)], shade(ORE, 1.3));
    }
}

/// A crown of leaves, in the colour that it is tinted.
pub fn tree(pen: &mut Pen) {
    pen.haze((0.14, 0.18), 0.8, 0.65, Color32::from_black_alpha(120));
    let tiers =
        [(0.0, 0.42, 0.27, 8, 0.55), (-0.07, 0.3, 0.22, 7, 0.78), (-0.14, 0.14, 0.17, 5, 1.0)];
    for (lift, spread, radius, count, light) in tiers {
        pen.dot((lift, lift), spread, shade(pen.team, light));
        for (x, y) in around((lift, lift), spread, count, lift * 9.0) {
            pen.dot((x, y), radius, shade(pen.team, light * (0.92 - 0.18 * (x + y)).min(1.0)));
        }
    }
}

pub fn boulder(pen: &mut Pen) {
    pen.haze((0.15, 0.2), 0.78, 0.6, Color32::from_black_alpha(110));
    let (peak, ridge) = ((-0.15, -0.2), (0.25, -0.05));
    let rim = [(-0.62, -0.1), (-0.3, -0.58), (0.3, -0.5), (0.64, 0.05), (0.3, 0.56), (-0.4, 0.48)];
    pen.fill(&rim, shade(pen.team, 0.5));
    pen.fill(&[rim[0], rim[1], rim[2], ridge, peak], pen.team);
    pen.fill(&[rim[0], peak, ridge, rim[5]], shade(pen.team, 0.75));
}

pub fn glow(pen: &mut Pen) {
    pen.haze((0.0, 0.0), 0.95, 0.0, pen.team.gamma_multiply(0.7));
    pen.haze((0.0, 0.0), 0.5, 0.3, pen.team);
}

pub fn puff(pen: &mut Pen) {
    for (index, centre) in around((0.0, 0.0), 0.36, 6, 0.4).into_iter().enumerate() {
        pen.haze(centre, 0.42 + 0.07 * (index % 3) as f32, 0.35, pen.team);
    }
    pen.haze((0.0, 0.0), 0.6, 0.4, pen.team);
}

pub fn disc(pen: &mut Pen) {
    pen.dot((0.0, 0.0), 0.85, shade(pen.team, 0.3));
    pen.dot((0.0, 0.0), 0.7, pen.team);
}

pub fn ring(pen: &mut Pen) {
    pen.dot((0.0, 0.0), 0.85, pen.team.gamma_multiply(0.14));
    pen.ring((0.0, 0.0), 0.85, 0.09, pen.team);
}

/// Four corners, which mark a selected building.
pub fn brackets(pen: &mut Pen) {
    for (x, y) in [(-0.92, -0.92), (0.92, -0.92), (0.92, 0.92), (-0.92, 0.92)] {
        pen.line(&[(x * 0.55, y), (x, y), (x, y * 0.55)], 0.05, pen.team);
    }
}
