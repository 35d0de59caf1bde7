//! What is drawn over the fog: markers, waypoints, building ghosts and the selection box.

use eframe::egui::{
    Align2, Color32, FontId, Painter, Pos2, Rect, Shape, Stroke, StrokeKind, Ui, Vec2, vec2,
};
use warstep_engine::rts::Footprint;
use warstep_engine::{Id, Seat};
use warstep_skirmish::{Command, KindId, Order};

use super::Stage;
use crate::art::{self, Glyph};
use crate::field::{Field, cells, length, place};
use crate::keys::Binding;
use crate::{theme, widgets};

const MARKER_SECONDS: f64 = 0.5;

/// Only so many of the selected units show their waypoints.
const MOST_ROUTES: usize = 60;

/// Where an order leads, and the colour that stands for it.
pub fn destination(field: &Field, order: Order) -> Option<(Pos2, Color32)> {
    match order {
        Order::Stop | Order::Hold => None,
        Order::Move(to) => Some((cells(to), theme::GOOD)),
        Order::AttackMove(to) | Order::March(to) => Some((cells(to), theme::BAD)),
        Order::Patrol(to) => Some((cells(to), theme::PROGRESS)),
        Order::Build(_, to) => Some((cells(to), theme::ACCENT)),
        Order::Attack(enemy) => Some((field.locate(enemy)?, theme::BAD)),
        Order::Mine(ore) => Some((field.locate(ore)?, theme::ORE)),
    }
}

/// The sign that a click leaves on the ground.
pub struct Marker {
    at: Pos2,
    colour: Color32,
    since: f64,
}

impl Marker {
    pub fn of(field: &Field, order: Order, since: f64) -> Option<Self> {
        destination(field, order).map(|(at, colour)| Self { at, colour, since })
    }

    /// Four arrows that close in on the place.
    fn paint(&self, painter: &Painter, at: Pos2, time: f64) {
        let left = (1.0 - (time - self.since) / MARKER_SECONDS) as f32;
        let (reach, colour) = (5.0 + 17.0 * left * left, self.colour.gamma_multiply(left.sqrt()));
        painter.circle_stroke(at, reach * 0.8, Stroke::new(1.5, colour));
        for way in [vec2(0.7, 0.7), vec2(-0.7, 0.7), vec2(-0.7, -0.7), vec2(0.7, -0.7)] {
            let (tip, back) = (at + way * reach, at + way * (reach + 9.0));
            let corners = vec![tip, back + way.rot90() * 5.0, back - way.rot90() * 5.0];
            painter.add(Shape::convex_polygon(corners, colour, Stroke::NONE));
        }
    }
}

impl Stage {
    pub(super) fn paint_overlay(&mut self, ui: &Ui, pointer: Option<Pos2>) {
        let time = self.time;
        self.markers.retain(|marker| time - marker.since < MARKER_SECONDS);
        let (painter, camera) = (ui.painter_at(self.field.camera.screen()), &self.field.camera);
        if let Some(seat) = self.field.view().seat {
            for (kind, at) in self.pending.sites(&self.field) {
                self.ghost(&painter, seat, kind, cells(at), 0.45);
                let name = || format!("Planned {}", self.field.content()[kind].name);
                widgets::name_spot(ui, at.to_bits(), camera.to_screen(cells(at)), name);
            }
            if let (Some(Binding::Make(kind)), Some(point)) = (self.aim, pointer) {
                self.placement(&painter, seat, kind, camera.to_map(point));
            }
        }
        let all = ui.input(|input| input.modifiers.shift);
        for &id in self.selection.ids().iter().take(MOST_ROUTES) {
            self.route(&painter, id, all);
            self.rally_point(&painter, id);
        }
        if let [id] = *self.selection.ids()
            && let Some((unit, pose)) = self.field.roster.get(id)
            && self.field.content()[unit.kind].is_building()
        {
            self.reach(&painter, unit.kind, pose.at);
        }
        for (index, marker) in self.markers.iter().enumerate() {
            marker.paint(&painter, camera.to_screen(marker.at), time);
            widgets::name_spot(ui, ("marker", index), camera.to_screen(marker.at), || {
                "Marker".into()
            });
        }
        if let Some((from, to)) = self.dragged_from.zip(ui.pointer_latest_pos()) {
            let rect = Rect::from_two_pos(camera.to_screen(from), to);
            let (fill, edge) = (theme::GOOD.gamma_multiply(0.1), Stroke::new(1.0, theme::GOOD));
            painter.rect(rect, 0.0, fill, edge, StrokeKind::Inside);
        }
    }

    fn ghost(&self, painter: &Painter, seat: Seat, kind: KindId, at: Pos2, opacity: f32) {
        let field = &self.field;
        let picture = art::portrait(painter.ctx(), field.content()[kind].shape, field.colour(seat));
        let rect = field.square(at, field.look(kind).half_size);
        painter.image(picture, rect, theme::WHOLE, Color32::WHITE.gamma_multiply(opacity));
    }

    /// The building under the pointer, on a grid that says whether it fits.
    fn placement(&self, painter: &Painter, seat: Seat, kind: KindId, cell: Pos2) {
        let field = &self.field;
        let footprint = Footprint::around(place(cell), field.content()[kind].size);
        let (at, verdict) = (cells(footprint.centre()), self.site(kind, cell));
        self.ghost(painter, seat, kind, at, 0.75);
        self.reach(painter, kind, at);
        for cell in footprint.grown(2).cells() {
            let square = field.square(cells(warstep_engine::Vec2::cell_centre(cell)), 0.47);
            let inside = footprint.overlaps(Footprint { corner: cell, size: 1 });
            let fill = match (inside, field.rules.map.at(cell).is_open()) {
                (true, _) if verdict.is_ok() => theme::GOOD.gamma_multiply(0.25),
                (true, _) => theme::BAD.gamma_multiply(0.45),
                (false, true) => theme::TEXT.gamma_multiply(0.07),
                (false, false) => theme::BAD.gamma_multiply(0.15),
            };
            painter.rect_filled(square, 0.0, fill);
        }
        if let Err(refusal) = verdict {
            let below = field.square(at, field.look(kind).radius).center_bottom() + vec2(0.0, 8.0);
            let text =
                painter.layout_no_wrap(self.explain(refusal, kind), FontId::default(), theme::TEXT);
            let rect = Align2::CENTER_TOP.anchor_size(below, text.size());
            painter.rect_filled(rect.expand(3.0), 3.0, theme::PANEL);
            painter.galley(rect.min, text, theme::TEXT);
        }
    }

    /// The circle that a building's weapon covers.
    fn reach(&self, painter: &Painter, kind: KindId, at: Pos2) {
        if let Some(weapon) = &self.field.content()[kind].weapon {
            let camera = &self.field.camera;
            let stroke = Stroke::new(1.0, theme::TEXT.gamma_multiply(0.4));
            painter.circle_stroke(
                camera.to_screen(at),
                length(weapon.range) * camera.zoom(),
                stroke,
            );
        }
    }

    /// A unit's waypoints, with those still on their way. A lone order shows only with `all`.
    fn route(&self, painter: &Painter, id: Id, all: bool) {
        let Some((unit, pose)) = self.field.roster.get(id) else { return };
        let later = self.field.view().queued.iter().find(|(queued, _)| *queued == id);
        let mut orders = Vec::from_iter(unit.order);
        orders.extend(later.into_iter().flat_map(|(_, orders)| orders));
        for command in self.pending.commands() {
            match *command {
                Command::Order { order: Order::Build(..), .. } => {}
                Command::Order { ref units, order, queued } if units.binary_search(&id).is_ok() => {
                    orders.truncate(if queued { usize::MAX } else { 0 });
                    orders.push(order);
                }
                _ => {}
            }
        }
        if !(all || orders.len() > 1 || matches!(orders[..], [Order::Patrol(_)])) {
            return;
        }
        let mut from = self.field.camera.to_screen(pose.at);
        for (to, colour) in orders.into_iter().filter_map(|order| destination(&self.field, order)) {
            let to = self.field.camera.to_screen(to);
            painter.line_segment([from, to], Stroke::new(1.0, colour.gamma_multiply(0.4)));
            painter.circle_filled(to, 2.5, colour);
            from = to;
        }
    }

    fn rally_point(&self, painter: &Painter, id: Id) {
        let Some((_, pose)) = self.field.roster.get(id) else { return };
        let ordered = self.pending.commands().rev().find_map(|command| match command {
            Command::Rally { buildings, to } if buildings.contains(&id) => Some(*to),
            _ => None,
        });
        if let Some(to) = ordered.or_else(|| self.field.roster.work(pose)?.rally) {
            let ends = [pose.at, cells(to)].map(|cell| self.field.camera.to_screen(cell));
            painter.line_segment(ends, Stroke::new(1.0, theme::ACCENT.gamma_multiply(0.6)));
            let flag = Rect::from_center_size(ends[1] + vec2(5.0, -9.0), Vec2::splat(26.0));
            painter.image(
                art::glyph(painter.ctx(), Glyph::Rally),
                flag,
                theme::WHOLE,
                theme::ACCENT,
            );
        }
    }
}
