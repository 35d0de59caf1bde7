//! The whole map in small: in the corner of a match, and as a preview.

use eframe::egui::emath::RectTransform;
use eframe::egui::{
    Align2, Color32, ColorImage, Context, FontId, Pos2, Rect, Response, Role, Sense, Stroke,
    StrokeKind, TextureHandle, TextureOptions, Ui, Vec2, WidgetInfo, pos2, vec2,
};
use warstep_skirmish::{Ground, Map};

use super::{Field, cells, ground, veil};
use crate::{art, theme, widgets};

const PIXELS: usize = 192;
const REDRAW_SECONDS: f64 = 0.1;

fn colour(ground: Ground) -> Color32 {
    match ground {
        Ground::Grass => Color32::from_rgb(80, 100, 60),
        Ground::Sand => Color32::from_rgb(140, 126, 94),
        Ground::Rock => Color32::from_rgb(58, 56, 56),
        Ground::Water => Color32::from_rgb(30, 70, 100),
        Ground::Trees => Color32::from_rgb(34, 60, 38),
    }
}

/// Fills a square of about `half_size` pixels each way.
fn stamp(image: &mut ColorImage, at: Pos2, half_size: f32, colour: Color32) {
    let [width, height] = image.resolution();
    let span = |middle: f32, end: usize| {
        let [from, to] = [-half_size, half_size].map(|by| ((middle + by + 0.5) as usize).min(end));
        from..to
    };
    for y in span(at.y, height) {
        image.pixels_mut()[y * width..][span(at.x, width)].fill(colour);
    }
}

fn middle_of([x, y]: [i32; 2]) -> Pos2 {
    pos2(x as f32 + 0.5, y as f32 + 0.5)
}

fn pixels_in_a_cell(map: &Map, longest: usize) -> f32 {
    longest as f32 / map.width.max(map.height) as f32
}

/// Draws a map's texture as large as fits a square, and gives the way from cells to the screen.
fn place(ui: &mut Ui, side: f32, map: &Map, texture: &TextureHandle) -> (Response, RectTransform) {
    let (square, response) = ui.allocate_exact_size(Vec2::splat(side), Sense::CLICK | Sense::DRAG);
    let size = vec2(map.width as f32, map.height as f32);
    let rect = Rect::from_center_size(square.center(), size * side / size.max_elem());
    ui.painter().rect_filled(square, 0.0, theme::NIGHT);
    ui.painter().image(texture.id(), rect, theme::WHOLE, Color32::WHITE);
    (response, RectTransform::from_to(Rect::from_min_size(Pos2::ZERO, size), rect))
}

pub struct Minimap {
    ground: ColorImage,
    texture: TextureHandle,
    drawn_at: f64,
}

impl Minimap {
    pub fn new(ctx: &Context, map: &Map) -> Self {
        let ground = ground::picture(map, PIXELS, colour);
        let texture = ctx.load_texture("minimap", ground.clone(), TextureOptions::LINEAR);
        Self { ground, texture, drawn_at: f64::NEG_INFINITY }
    }

    /// Draws it, and gives the way from cells to the screen.
    pub fn show(&mut self, ui: &mut Ui, side: f32, field: &Field) -> (Response, RectTransform) {
        if ui.time() - self.drawn_at >= REDRAW_SECONDS {
            self.drawn_at = ui.time();
            self.texture.set(self.picture(field), TextureOptions::LINEAR);
        }
        let (response, to_screen) = place(ui, side, &field.rules.map, &self.texture);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Minimap"));
        for (start, number) in field.rules.map.starts.iter().zip(1..) {
            widgets::name_spot(ui, number, to_screen * middle_of(*start), || {
                format!("Start {number}")
            });
        }
        let seen = to_screen.transform_rect(field.camera.open_region()).intersect(*to_screen.to());
        ui.painter().rect_stroke(seen, 0.0, Stroke::new(1.0, Color32::WHITE), StrokeKind::Inside);
        (response, to_screen)
    }

    fn picture(&self, field: &Field) -> ColorImage {
        let (mut image, view) = (self.ground.clone(), field.view());
        let scale = pixels_in_a_cell(&field.rules.map, PIXELS);
        if let Some(fog) = &view.fog {
            let cell = |pixel: usize| ((pixel as f32 + 0.5) / scale) as i32;
            let columns = Vec::from_iter((0..image.width()).map(cell));
            for (y, row) in image.pixels_mut().chunks_mut(columns.len()).enumerate() {
                for (pixel, &x) in row.iter_mut().zip(&columns) {
                    let light = 255 - (veil::darkness(fog, [x, cell(y)]) * 180.0) as u8;
                    *pixel = *pixel * Color32::from_gray(light);
                }
            }
        }
        for ore in &view.ore {
            stamp(&mut image, cells(ore.position) * scale, 1.0, art::shade(theme::ORE, 0.8));
        }
        for (unit, pose) in field.roster.iter() {
            let half_size = (field.look(unit.kind).radius * scale).max(1.2);
            stamp(&mut image, pose.at * scale, half_size, field.colour(unit.id.owner()));
        }
        image
    }
}

/// A map with its ore and its starts, before a match.
pub struct Preview {
    pub map: Map,
    texture: TextureHandle,
}

impl Preview {
    pub fn new(ctx: &Context, map: Map) -> Self {
        let mut image = ground::picture(&map, 2 * PIXELS, colour);
        let scale = pixels_in_a_cell(&map, 2 * PIXELS);
        for &ore in &map.ore {
            stamp(&mut image, middle_of(ore) * scale, 2.0, theme::ORE);
        }
        Self { texture: ctx.load_texture("preview", image, art::MIPMAPPED), map }
    }

    /// Draws it, with each seat's colour at its start.
    pub fn show(&self, ui: &mut Ui, side: f32, colours: &[Color32]) {
        let (response, to_screen) = place(ui, side, &self.map, &self.texture);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Map preview"));
        for (index, &start) in self.map.starts.iter().enumerate() {
            let at = to_screen * middle_of(start);
            let colour = colours.get(index).copied().unwrap_or(theme::FAINT);
            ui.painter().circle(at, 10.0, colour, Stroke::new(1.5, theme::NIGHT));
            let font = FontId::monospace(13.0);
            ui.painter().text(at, Align2::CENTER_CENTER, index + 1, font, theme::NIGHT);
        }
    }
}
