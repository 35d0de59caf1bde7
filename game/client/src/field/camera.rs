//! Which part of the map is on the screen.

use eframe::egui::{Pos2, Rect, Vec2};

/// Points for each cell at the start of a match.
const USUAL_ZOOM: f32 = 28.0;
const NEAREST_ZOOM: f32 = 160.0;

pub struct Camera {
    /// The cell at the middle of `opening`.
    centre: Pos2,
    /// Points for each cell.
    zoom: f32,
    /// Where the field is drawn.
    screen: Rect,
    /// The part of `screen` that no panel covers.
    opening: Rect,
    map: Rect,
}

impl Camera {
    pub fn new(map_size: Vec2) -> Self {
        let map = Rect::from_min_size(Pos2::ZERO, map_size);
        let screen = Rect::from_min_size(Pos2::ZERO, Vec2::splat(USUAL_ZOOM));
        Self { centre: map.center(), zoom: USUAL_ZOOM, screen, opening: screen, map }
    }

    /// Says where the field is drawn, and which part of that no panel covers.
    pub fn frame(&mut self, screen: Rect, opening: Rect) {
        (self.screen, self.opening) = (screen, opening);
        self.set_zoom(self.zoom);
    }

    pub fn screen(&self) -> Rect {
        self.screen
    }

    pub fn map(&self) -> Rect {
        self.map
    }

    pub fn centre(&self) -> Pos2 {
        self.centre
    }

    pub fn zoom(&self) -> f32 {
        self.zoom
    }

    pub fn to_screen(&self, cell: Pos2) -> Pos2 {
        self.opening.center() + (cell - self.centre) * self.zoom
    }

    pub fn to_map(&self, point: Pos2) -> Pos2 {
        self.centre + (point - self.opening.center()) / self.zoom
    }

    /// The cells that are drawn.
    pub fn region(&self) -> Rect {
        Rect::from_min_max(self.to_map(self.screen.min), self.to_map(self.screen.max))
    }

    /// The cells that no panel covers.
    pub fn open_region(&self) -> Rect {
        Rect::from_center_size(self.centre, self.opening.size() / self.zoom)
    }

    /// Centres on a cell, as nearly as leaves most of the screen on the map.
    pub fn look_at(&mut self, cell: Pos2) {
        let margin = (self.opening.size() / self.zoom * 0.42).min(self.map.size() / 2.0);
        let (least, most) = (self.map.min + margin, self.map.max - margin);
        self.centre = cell.max(least).min(most);
    }

    /// Moves the view by so many points.
    pub fn scroll(&mut self, points: Vec2) {
        self.look_at(self.centre + points / self.zoom);
    }

    /// Sets the points for each cell, between the whole map and one unit.
    pub fn set_zoom(&mut self, zoom: f32) {
        let whole_map = (self.opening.size() / self.map.size()).min_elem() * 0.84;
        self.zoom = zoom.clamp(whole_map.clamp(1e-3, USUAL_ZOOM), NEAREST_ZOOM);
        self.look_at(self.centre);
    }

    /// Zooms, and keeps the cell under `point` where it is.
    pub fn zoom_at(&mut self, point: Pos2, factor: f32) {
        let cell = self.to_map(point);
        self.set_zoom(self.zoom * factor);
        self.scroll(self.to_screen(cell) - point);
    }
}

#[cfg(test)]
mod tests {
    use eframe::egui::{pos2, vec2};

    use super::*;

    fn camera(side: f32) -> Camera {
        let mut camera = Camera::new(Vec2::splat(side));
        let screen = Rect::from_min_size(Pos2::ZERO, vec2(1280.0, 720.0));
        camera.frame(screen, screen.with_max_y(580.0));
        camera
    }

    #[test]
    fn zooming_keeps_the_cell_under_the_cursor() {
        let (mut camera, cursor) = (camera(200.0), pos2(900.0, 120.0));
        let cell = camera.to_map(cursor);
        for factor in [1.5, 2.0, 0.25] {
            camera.zoom_at(cursor, factor);
            assert!(camera.to_map(cursor).distance(cell) < 1e-3);
        }
    }

    #[test]
    fn zooming_out_from_a_corner_shows_the_whole_of_any_map() {
        for side in [16.0, 129.0, 4096.0] {
            let mut camera = camera(side);
            camera.look_at(Pos2::ZERO);
            camera.zoom_at(Pos2::ZERO, 1e-6);
            assert!(camera.open_region().contains_rect(camera.map()), "{side}");
        }
    }
}
