//! The signs on buttons.

use super::pen::{Pen, Spot, around};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Glyph {
    Attack,
    Move,
    Stop,
    Hold,
    Patrol,
    March,
    Rally,
    Cancel,
    Play,
    Reverse,
    Pause,
    StepOn,
    StepBack,
}

impl Glyph {
    pub fn draw(self, pen: &mut Pen) {
        let colour = pen.team;
        let line = |pen: &mut Pen, points: &[Spot]| pen.line(points, 0.15, colour);
        if matches!(self, Self::Reverse | Self::StepBack) {
            pen.pose(180.0, 1.0);
        }
        match self {
            Self::Attack => {
                pen.ring((0.0, 0.0), 0.52, 0.13, colour);
                for (x, y) in around((0.0, 0.0), 0.8, 4, 0.0) {
                    line(pen, &[(x * 0.35, y * 0.35), (x, y)]);
                }
            }
            Self::Move => {
                line(pen, &[(-0.55, 0.55), (0.3, -0.3)]);
                pen.fill(&[(0.68, -0.68), (0.5, 0.2), (-0.2, -0.5)], colour);
            }
            Self::Stop => {
                pen.fill(&around((0.0, 0.0), 0.68, 8, std::f32::consts::FRAC_PI_8), colour)
            }
            Self::Hold => {
                let right = [(0.0, -0.72), (0.58, -0.5), (0.5, 0.25), (0.0, 0.72)];
                line(pen, &right);
                line(pen, &right.map(|(x, y)| (-x, y)));
                pen.fill(&right, colour);
            }
            Self::Patrol => {
                for way in [-1.0, 1.0] {
                    let turn = |(x, y): Spot| (x * way, y * way);
                    line(pen, &[(-0.6, 0.0), (-0.45, -0.35), (0.3, -0.35)].map(turn));
                    pen.fill(&[(0.75, -0.35), (0.25, -0.7), (0.25, 0.0)].map(turn), colour);
                }
            }
            Self::March => {
                for y in [-0.2, 0.22, 0.64] {
                    line(pen, &[(-0.55, y), (0.0, y - 0.42), (0.55, y)]);
                }
            }
            Self::Rally => {
                line(pen, &[(-0.4, 0.72), (-0.4, -0.68)]);
                pen.fill(&[(-0.4, -0.72), (0.68, -0.32), (-0.4, 0.1)], colour);
            }
            Self::Cancel => {
                line(pen, &[(-0.5, -0.5), (0.5, 0.5)]);
                line(pen, &[(0.5, -0.5), (-0.5, 0.5)]);
            }
            Self::Play | Self::Reverse => {
                pen.fill(&[(-0.5, -0.7), (0.7, 0.0), (-0.5, 0.7)], colour)
            }
            Self::Pause => {
                pen.patch((-0.55, -0.65), (-0.15, 0.65), colour);
                pen.patch((0.15, -0.65), (0.55, 0.65), colour);
            }
            Self::StepOn | Self::StepBack => {
                pen.fill(&[(-0.6, -0.55), (0.3, 0.0), (-0.6, 0.55)], colour);
                pen.patch((0.32, -0.55), (0.58, 0.55), colour);
            }
        }
    }
}
