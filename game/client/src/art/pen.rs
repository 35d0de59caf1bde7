//! A few shaded shapes to draw with, on a square that runs from -1 to 1.

use eframe::egui::{Color32, ColorImage};
use tiny_skia::{
    Color, FillRule, GradientStop, LineCap, LineJoin, LinearGradient, Paint, Path, PathBuilder,
    Pixmap, Point, RadialGradient, Shader, SpreadMode, Stroke, Transform,
};

/// A point on the square.
pub type Spot = (f32, f32);

pub const INK: Color32 = Color32::from_rgb(14, 17, 20);
pub const IRON: Color32 = Color32::from_rgb(52, 58, 64);
pub const STEEL: Color32 = Color32::from_rgb(122, 132, 140);
pub const PALE: Color32 = Color32::from_rgb(200, 208, 212);
pub const GLASS: Color32 = Color32::from_rgb(150, 235, 245);
pub const AMBER: Color32 = Color32::from_rgb(245, 180, 60);

/// Darkens a colour below 1, and takes it towards white above 1.
pub fn shade(colour: Color32, light: f32) -> Color32 {
    let towards = if light < 1.0 { Color32::BLACK } else { Color32::WHITE };
    colour.lerp_to_gamma(towards, (light - 1.0).abs())
}

pub struct Pen {
    pixmap: Pixmap,
    transform: Transform,
    /// The colour of the parts that show the owner.
    pub team: Color32,
    /// The width of the dark line around a solid part.
    pub outline: f32,
}

impl Pen {
    pub fn new(side: usize, team: Color32) -> Self {
        let half = side as f32 / 2.0;
        Self {
            pixmap: Pixmap::new(side as u32, side as u32).expect("a picture has some pixels"),
            transform: Transform::from_row(half, 0.0, 0.0, half, half, half),
            team,
            outline: 0.06,
        }
    }

    /// Turns and scales all that is drawn from now on.
    pub fn pose(&mut self, degrees: f32, scale: f32) {
        self.transform = self.transform.pre_rotate(degrees).pre_scale(scale, scale);
    }

    pub fn finish(self) -> ColorImage {
        let side = self.pixmap.width() as usize;
        ColorImage::from_rgba_premultiplied([side, side], self.pixmap.data())
    }

    /// A flat polygon.
    pub fn fill(&mut self, corners: &[Spot], colour: Color32) {
        self.paint(&path(corners, true), Shader::SolidColor(skia(colour)));
    }

    /// A solid polygon, lit from the upper left and outlined.
    pub fn plate(&mut self, corners: &[Spot], colour: Color32) {
        self.solid(&path(corners, true), colour);
    }

    /// A plate given by one half, and mirrored across the x axis.
    pub fn hull(&mut self, half: &[Spot], colour: Color32) {
        let mirrored = half.iter().rev().map(|&(x, y)| (x, -y));
        self.plate(&Vec::from_iter(half.iter().copied().chain(mirrored)), colour);
    }

    /// A rectangular plate with its corners cut off.
    pub fn slab(&mut self, from: Spot, to: Spot, cut: f32, colour: Color32) {
        self.plate(&chamfered(from, to, cut), colour);
    }

    /// A slab that stands `height` above the ground, with its front wall showing.
    pub fn block(&mut self, from: Spot, to: Spot, cut: f32, height: f32, colour: Color32) {
        self.slab((from.0, from.1 - height), to, cut, shade(colour, 0.5));
        self.slab((from.0, from.1 - height), (to.0, to.1 - height), cut, colour);
    }

    /// A flat rectangle.
    pub fn patch(&mut self, from: Spot, to: Spot, colour: Color32) {
        self.fill(&chamfered(from, to, 0.0), colour);
    }

    /// A solid disc.
    pub fn ball(&mut self, centre: Spot, radius: f32, colour: Color32) {
        self.solid(&circle(centre, radius), colour);
    }

    /// A flat disc.
    pub fn dot(&mut self, centre: Spot, radius: f32, colour: Color32) {
        self.paint(&circle(centre, radius), Shader::SolidColor(skia(colour)));
    }

    /// A disc that is whole out to `core` of its radius, and then fades to nothing.
    pub fn haze(&mut self, (x, y): Spot, radius: f32, core: f32, colour: Color32) {
        let mut clear = skia(colour);
        clear.set_alpha(0.0);
        let stops = vec![GradientStop::new(core, skia(colour)), GradientStop::new(1.0, clear)];
        let centre = Point::from_xy(x, y);
        let (pad, plain) = (SpreadMode::Pad, Transform::identity());
        let shader = RadialGradient::new(centre, 0.0, centre, radius, stops, pad, plain);
        self.paint(&circle((x, y), radius), shader.expect("the radius is positive"));
    }

    pub fn ring(&mut self, centre: Spot, radius: f32, width: f32, colour: Color32) {
        self.stroke(&circle(centre, radius), width, colour);
    }

    pub fn line(&mut self, points: &[Spot], width: f32, colour: Color32) {
        self.stroke(&path(points, false), width, colour);
    }

    /// An outlined line, such as a barrel or an arm.
    pub fn rod(&mut self, points: &[Spot], width: f32, colour: Color32) {
        self.line(points, width + self.outline * 1.4, INK);
        self.line(points, width, colour);
    }

    fn solid(&mut self, path: &Path, colour: Color32) {
        self.stroke(path, self.outline * 1.6, INK);
        let bounds = path.bounds();
        let stops = [(0.0, 1.22), (0.45, 1.0), (1.0, 0.72)]
            .map(|(at, light)| GradientStop::new(at, skia(shade(colour, light))));
        let from = Point::from_xy(bounds.left(), bounds.top());
        let to = Point::from_xy(bounds.right(), bounds.bottom());
        let light =
            LinearGradient::new(from, to, stops.into(), SpreadMode::Pad, Transform::identity());
        self.paint(path, light.expect("the shape has a size"));
    }

    fn paint(&mut self, path: &Path, shader: Shader<'_>) {
        let paint = Paint { shader, ..Paint::default() };
        self.pixmap.fill_path(path, &paint, FillRule::Winding, self.transform, None);
    }

    fn stroke(&mut self, path: &Path, width: f32, colour: Color32) {
        let paint = Paint { shader: Shader::SolidColor(skia(colour)), ..Paint::default() };
        let (line_cap, line_join) = (LineCap::Round, LineJoin::Round);
        let stroke = Stroke { width, line_cap, line_join, ..Stroke::default() };
        self.pixmap.stroke_path(path, &paint, &stroke, self.transform, None);
    }
}

/// `count` points evenly round a circle, the first one `turned` radians from +x.
pub fn around(centre: Spot, radius: f32, count: usize, turned: f32) -> Vec<Spot> {
    let angles = (0..count).map(|i| turned + std::f32::consts::TAU * i as f32 / count as f32);
    angles.map(|angle| (centre.0 + radius * angle.cos(), centre.1 + radius * angle.sin())).collect()
}

fn chamfered((left, top): Spot, (right, bottom): Spot, cut: f32) -> [Spot; 8] {
    [
        (left + cut, top),
        (right - cut, top),
        (right, top + cut),
        (right, bottom - cut),
        (right - cut, bottom),
        (left + cut, bottom),
        (left, bottom - cut),
        (left, top + cut),
    ]
}

fn path(points: &[Spot], closed: bool) -> Path {
    let mut builder = PathBuilder::new();
    builder.move_to(points[0].0, points[0].1);
    points[1..].iter().for_each(|&(x, y)| builder.line_to(x, y));
    if closed {
        builder.close();
    }
    builder.finish().expect("a path has two points")
}

fn circle((x, y): Spot, radius: f32) -> Path {
    PathBuilder::from_circle(x, y, radius).expect("the radius is positive")
}

fn skia(colour: Color32) -> Color {
    let [r, g, b, a] = colour.to_srgba_unmultiplied();
    Color::from_rgba8(r, g, b, a)
}
