//! How each game is drawn and played in the lab.

use eframe::egui::{
    Align2, Color32, FontId, Pos2, Rect, Stroke, StrokeKind, Ui, Vec2, emath::RectTransform, pos2,
    vec2,
};
use warstep_arena::{Buttons, GOAL_MOUTH, Number, Rules, SIZE, WALLS};
use warstep_engine::{Game, Setup};
use warstep_net::InterpolatedView;
use warstep_skirmish::{Command, Order, Skirmish};

use crate::field::{Emphasis, Field, cells, length, middle, place};
use crate::{theme, widgets};

/// The keys that one player holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pad {
    /// The direction: -1, 0 or 1 across and down.
    pub way: [i8; 2],
    /// Whether the action key is down.
    pub action: bool,
}

/// A game that [`watch_lab`](crate::watch_lab) can show.
pub trait Watched: Game {
    /// What one peer's picture keeps from frame to frame.
    type Pane: Default;

    /// What the direction keys and the action key do, in a few words.
    const CONTROLS: &'static str;

    /// Draws one peer's copy of the game.
    fn paint(
        pane: &mut Self::Pane,
        ui: &Ui,
        rect: Rect,
        setup: &Setup,
        frame: &InterpolatedView<Self>,
    );

    /// The command for one turn, given the keys held on it and on the turn before.
    fn steer(view: &Self::View, pad: Pad, before: Pad) -> Option<Self::Command>;
}

/// Where each disc was drawn, and what is left of the last correction to it.
#[derive(Default)]
pub struct Rink {
    discs: Vec<(Pos2, Vec2)>,
    rollbacks: u64,
}

impl<N: Number> Watched for Rules<N> {
    type Pane = Rink;
    const CONTROLS: &'static str = "steer and dash";

    fn paint(pane: &mut Rink, ui: &Ui, rect: Rect, setup: &Setup, frame: &InterpolatedView<Self>) {
        let point = |[x, y]: [i32; 2]| pos2(x as f32, y as f32);
        let whole = Rect::from_min_max(Pos2::ZERO, point(SIZE));
        let scale = (rect.size() / whole.size()).min_elem();
        let rink = Rect::from_center_size(rect.center(), whole.size() * scale);
        let (screen, painter) = (RectTransform::from_to(whole, rink), ui.painter_at(rect));
        let line = Stroke::new(1.0, theme::EDGE);
        painter.rect(rink, 4.0, theme::PANEL, line, StrokeKind::Inside);
        painter.vline(rink.center().x, rink.y_range(), line);
        painter.circle_stroke(rink.center(), 3.0 * scale, line);
        for wall in WALLS {
            painter.rect_filled(
                screen.transform_rect(Rect::from_min_max(point(wall.min), point(wall.max))),
                2.0,
                theme::EDGE,
            );
        }
        let colour = |seat: usize| setup.players.get(seat).map_or(theme::FAINT, theme::colour_of);
        for (side, x) in [0, SIZE[0]].into_iter().enumerate() {
            painter.line_segment(
                GOAL_MOUTH.map(|y| screen * point([x, y])),
                Stroke::new(6.0, colour(side)),
            );
            let at = screen * pos2(whole.center().x + [-2.0, 2.0][side], 1.5);
            let font = FontId::monospace((2.0 * scale).round().max(8.0));
            painter.text(at, Align2::CENTER_CENTER, frame.current.score[side], font, colour(side));
        }

        let corrected = std::mem::replace(&mut pane.rollbacks, frame.rollbacks) != frame.rollbacks;
        let left = (-widgets::frame_seconds(ui) * 18.0).exp();
        pane.discs.resize(frame.current.discs.len(), Default::default());
        for ((now, before), (drawn, glide)) in
            frame.current.discs.iter().zip(&frame.previous.discs).zip(&mut pane.discs)
        {
            let (from, to) = (cells(before.position), cells(now.position));
            // A goal puts the discs back, which is no motion to blend.
            let at = if from.distance(to) < 2.0 { from.lerp(to, frame.blend) } else { to };
            if corrected && drawn.distance(at) < 4.0 {
                *glide = *drawn + (to - from) - at;
            }
            *glide *= left;
            *drawn = at + *glide;
            let fill = now.seat.map_or(Color32::WHITE, |seat| colour(seat.index()));
            painter.circle(
                screen * *drawn,
                length(now.radius()) * scale,
                fill,
                Stroke::new(1.5, theme::NIGHT),
            );
            widgets::name_spot(ui, now.id, screen * *drawn, || format!("Disc {}", now.id));
        }
    }

    fn steer(_: &Self::View, pad: Pad, _: Pad) -> Option<Buttons> {
        let [x, y] = pad.way;
        let held = [
            (x < 0, Buttons::LEFT),
            (x > 0, Buttons::RIGHT),
            (y < 0, Buttons::UP),
            (y > 0, Buttons::DOWN),
        ];
        let held = held.into_iter().chain([(pad.action, Buttons::DASH)]).filter(|(down, _)| *down);
        Some(held.fold(Buttons::NONE, |all, (_, button)| all | button))
    }
}

/// A peer's field, which follows its seat's units.
#[derive(Default)]
pub struct Outlook(Option<Field>);

impl Watched for Skirmish {
    type Pane = Outlook;
    const CONTROLS: &'static str = "move every unit, or attack-move";

    fn paint(
        pane: &mut Outlook,
        ui: &Ui,
        rect: Rect,
        setup: &Setup,
        frame: &InterpolatedView<Self>,
    ) {
        let is_new = pane.0.is_none();
        pane.0 = pane.0.take().or_else(|| Field::new(ui, setup, &frame.current).ok());
        let Some(field) = &mut pane.0 else { return };
        field.advance(ui, &frame.current, frame.blend, frame.rollbacks);
        field.camera.frame(rect, rect);
        field.camera.set_zoom((rect.area() / 2000.0).sqrt());
        if let Some(army) = middle(field.own().map(|unit| cells(unit.position))) {
            let share = if is_new { 1.0 } else { widgets::frame_seconds(ui) };
            field.camera.look_at(field.camera.centre().lerp(army, share));
        }
        field.paint(ui, &Emphasis::default());
    }

    fn steer(view: &Self::View, pad: Pad, before: Pad) -> Option<Command> {
        let own = view.units.iter().filter(|unit| Some(unit.id.owner()) == view.seat);
        let from =
            middle(own.clone().map(|unit| cells(unit.position))).filter(|_| pad != before)?;
        let to =
            place((from + vec2(pad.way[0].into(), pad.way[1].into()) * 16.0).max(pos2(1.0, 1.0)));
        let order = match pad {
            Pad { way: [0, 0], .. } => Order::Stop,
            Pad { action: true, .. } => Order::AttackMove(to),
            Pad { action: false, .. } => Order::Move(to),
        };
        Some(Command::Order { units: own.map(|unit| unit.id).collect(), order, queued: false })
    }
}
