//! The field: the map and everything on it, as a match, a replay and the lab all show it.

mod camera;
mod gpu;
mod ground;
mod minimap;
mod particles;
mod roster;
mod scene;
mod veil;

use std::rc::Rc;
use std::sync::Arc;

pub use camera::Camera;
use eframe::egui::{Color32, Context, Pos2, Rect, TextureHandle, Ui, Vec2, pos2, vec2};
pub use gpu::Gpu;
pub use minimap::{Minimap, Preview};
use particles::Particles;
use roster::Roster;
pub use scene::Emphasis;
use scene::{Layers, Look};
use veil::Veil;
use warstep_engine::{Angle, Id, Num, Player, Seat, Setup, SetupError};
use warstep_skirmish::{
    BuildingView, Content, Effect, Happening, KindId, Rules, Shape, TICK_HZ, UnitView, View,
};

use crate::sound::{Sound, Speaker};
use crate::{art, theme, widgets};

const CELL: f32 = 65_536.0;

/// The most things on the screen that are named for screen readers.
const MOST_NAMED: usize = 100;

/// A place in the game as a point in cells.
#[inline]
pub fn cells(place: warstep_engine::Vec2) -> Pos2 {
    let [x, y] = place.to_bits();
    pos2(x as f32 / CELL, y as f32 / CELL)
}

/// A point in cells as a place in the game.
pub fn place(cells: Pos2) -> warstep_engine::Vec2 {
    warstep_engine::Vec2::from_bits((cells.x * CELL) as i32, (cells.y * CELL) as i32)
}

#[inline]
pub fn length(number: Num) -> f32 {
    number.to_bits() as f32 / CELL
}

#[inline]
pub fn radians(angle: Angle) -> f32 {
    f32::from(angle.0) * (std::f32::consts::TAU / 65_536.0)
}

/// The mean of some points, if there are any.
pub fn middle(points: impl Iterator<Item = Pos2>) -> Option<Pos2> {
    let (sum, count) =
        points.fold((Pos2::ZERO, 0.0), |(sum, count), at| (sum + at.to_vec2(), count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// What a seat is to the viewer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Own,
    /// An ally, or anyone to an observer.
    Friend,
    Enemy,
}

impl Standing {
    pub fn colour(self) -> Color32 {
        match self {
            Self::Own => theme::GOOD,
            Self::Friend => theme::TEXT,
            Self::Enemy => theme::BAD,
        }
    }
}

pub struct Field {
    pub rules: Rc<Rules>,
    pub players: Vec<Player>,
    pub camera: Camera,
    pub roster: Roster,
    looks: Vec<Look>,
    ground: TextureHandle,
    veil: Veil,
    particles: Particles,
    layers: Layers,
    blend: f32,
}

impl Field {
    pub fn new(ctx: &Context, setup: &Setup, view: &Arc<View>) -> Result<Self, SetupError> {
        let rules = Rc::new(Rules::from_setup(setup)?);
        Ok(Self {
            players: setup.players.clone(),
            camera: Camera::new(vec2(rules.map.width as f32, rules.map.height as f32)),
            roster: Roster::new(view),
            looks: rules.content.kinds().map(|(_, kind)| Look::of(kind)).collect(),
            ground: ground::coverage(ctx, &rules.map),
            veil: Veil::default(),
            particles: Particles::default(),
            layers: Layers::default(),
            blend: 1.0,
            rules,
        })
    }

    pub fn view(&self) -> &View {
        self.roster.view()
    }

    pub fn content(&self) -> &Content {
        &self.rules.content
    }

    #[inline]
    pub fn look(&self, kind: KindId) -> &Look {
        &self.looks[usize::from(kind.0)]
    }

    #[inline]
    pub fn colour(&self, seat: Seat) -> Color32 {
        self.players.get(seat.index()).map_or(theme::FAINT, theme::colour_of)
    }

    pub fn name(&self, seat: Seat) -> &str {
        self.players.get(seat.index()).map_or("Nobody", |player| &player.name)
    }

    pub fn standing(&self, seat: Seat) -> Standing {
        let team = |seat: Seat| self.players.get(seat.index()).map(|player| player.team);
        match self.view().seat {
            Some(viewer) if viewer == seat => Standing::Own,
            Some(viewer) if team(viewer) != team(seat) => Standing::Enemy,
            _ => Standing::Friend,
        }
    }

    /// The viewer's own units and buildings.
    pub fn own(&self) -> impl Iterator<Item = &UnitView> + Clone {
        let view = self.view();
        view.units.iter().filter(|unit| Some(unit.id.owner()) == view.seat)
    }

    /// Where to look first: the viewer's base, or else one of its units, or else anyone's.
    pub fn home(&self) -> Pos2 {
        let base = self.own().find(|unit| self.content()[unit.kind].is_base);
        let unit = base.or_else(|| self.own().next()).or(self.view().units.first());
        unit.map_or(self.camera.map().center(), |unit| cells(unit.position))
    }

    pub fn game_seconds(&self) -> f32 {
        (self.view().tick as f32 + self.blend) / TICK_HZ as f32
    }

    /// How far a building is with itself, or with the first unit of its queue.
    pub fn progress(&self, kind: KindId, work: &BuildingView) -> Option<f32> {
        let making = if work.finished { *work.queue.first()? } else { kind };
        Some(work.progress_ticks as f32 / self.content()[making].build_ticks.max(1) as f32)
    }

    /// The unit or building under a point of the screen. Units win over buildings.
    pub fn unit_at(&self, point: Pos2) -> Option<&UnitView> {
        let (cell, slack) = (self.camera.to_map(point), (4.0 / self.camera.zoom()).max(0.25));
        let hits = self.roster.iter().filter_map(|(unit, pose)| {
            let (radius, away) = (self.look(unit.kind).radius, (pose.at - cell).abs());
            if away.max_elem() > radius + slack {
                return None;
            }
            match self.content()[unit.kind].is_building() {
                true => (away.max_elem() <= radius + 0.1).then_some((unit, f32::MAX)),
                false => (away.length() <= radius + slack).then_some((unit, away.length())),
            }
        });
        hits.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(unit, _)| unit)
    }

    /// The ore field under a point of the screen.
    pub fn ore_at(&self, point: Pos2) -> Option<Id> {
        let cell = self.camera.to_map(point);
        let fields = self.view().ore.iter().map(|ore| (ore.id, cells(ore.position).distance(cell)));
        fields.filter(|&(_, away)| away < 0.9).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| id)
    }

    /// Where a unit or an ore field is drawn.
    pub fn locate(&self, id: Id) -> Option<Pos2> {
        let ore = || self.view().ore.iter().find(|ore| ore.id == id).map(|ore| cells(ore.position));
        self.roster.get(id).map(|(_, pose)| pose.at).or_else(ore)
    }

    /// Moves on to a view. See [`Roster::advance`].
    pub fn advance(&mut self, ctx: &Context, view: &Arc<View>, blend: f32, rollbacks: u64) {
        let (seconds, before) = (widgets::frame_seconds(ctx), self.game_seconds());
        self.roster.advance(view, blend, rollbacks, seconds);
        self.blend = blend;
        match self.game_seconds() - before {
            ..-1.0 => self.particles.clear(),
            passed => self.particles.age(passed.abs().max(seconds)),
        }
    }

    /// Shows and sounds shots and deaths.
    pub fn react(&mut self, effects: &[Effect], speaker: &mut Speaker) {
        let (region, rules) = (self.camera.region(), self.rules.clone());
        let near = self.camera.zoom() >= 4.0;
        for effect in effects {
            let (at, kind) = (cells(effect.at), &rules.content[effect.kind]);
            let radius = length(kind.radius);
            if effect.what == Happening::Died {
                self.particles.scorch(at, radius * 1.3);
            }
            if !region.expand(3.0).contains(at) {
                continue;
            }
            let splash = kind.weapon.as_ref().map_or(0.0, |weapon| length(weapon.splash));
            let on_foot = matches!(kind.shape, Shape::Infantry | Shape::Lancer);
            let heavy = matches!(kind.shape, Shape::Tank | Shape::Artillery);
            let colour = self.colour(effect.seat);
            let particles = &mut self.particles;
            match effect.what {
                Happening::Died if on_foot && near => particles.fall(at, colour),
                Happening::Died => particles.explode(at, radius * 1.4),
                _ if !near => {}
                Happening::Landed if splash > 0.0 => {
                    particles.explode(at, splash * 0.7);
                    particles.scorch(at, splash * 0.4);
                }
                Happening::Landed if heavy || kind.shape == Shape::Lancer => {
                    particles.explode(at, 0.35)
                }
                Happening::Landed => particles.flash(at, 0.25),
                _ => {}
            }
            let sound = match (effect.what, kind.shape) {
                (Happening::Fired, Shape::Lancer) => Sound::Rocket,
                (Happening::Fired, _) if heavy => Sound::Cannon,
                (Happening::Fired, _) => Sound::Rifle,
                (Happening::Landed, _) if splash > 0.0 => Sound::Blast,
                (Happening::Died, _) if kind.is_building() => Sound::Collapse,
                (Happening::Died, _) if !on_foot => Sound::Blast,
                _ => continue,
            };
            let loudness = (self.camera.zoom() / 28.0).clamp(0.3, 1.0);
            speaker.play_from(sound, loudness, (at.x - region.center().x) / region.width());
        }
    }

    /// Draws the ground, everything on it and the fog.
    pub fn paint(&mut self, ui: &Ui, emphasis: &Emphasis<'_>) {
        let (screen, region) = (self.camera.screen(), self.camera.region());
        let painter = ui.painter_at(screen);
        let mut layers = std::mem::take(&mut self.layers);
        self.particles.compose(region, &mut layers);
        scene::compose(self, emphasis, &mut layers);
        let picture = gpu::Picture {
            region,
            map_size: self.camera.map().size(),
            seconds: self.game_seconds(),
            ground: self.ground.id(),
            noise: ground::noise(ui),
            atlas: art::atlas(ui),
            sprites: layers.flatten(),
        };
        picture.paint(&painter, screen);
        self.layers = layers;
        if let Some(fog) = &self.roster.view().fog {
            self.veil.paint(&painter, &self.camera, fog, widgets::frame_seconds(ui));
        }
    }

    /// Tells screen readers, and so tests, what is on the screen and where.
    pub fn name_things(&self, ui: &Ui) {
        let region = self.camera.open_region();
        let shown = self.roster.iter().filter(|(_, pose)| region.contains(pose.at));
        for (unit, pose) in shown.take(MOST_NAMED) {
            widgets::name_spot(ui, unit.id, self.camera.to_screen(pose.at), || {
                let unfinished = self.roster.work(pose).is_some_and(|work| !work.finished);
                let site = if unfinished { " site" } else { "" };
                let kind = &self.content()[unit.kind].name;
                match self.standing(unit.id.owner()) {
                    Standing::Own => format!("Your {kind}{site}"),
                    Standing::Enemy => format!("Enemy {kind}{site}"),
                    Standing::Friend => format!("{kind}{site} of {}", self.name(unit.id.owner())),
                }
            });
        }
        let shown = self.view().ore.iter().filter(|ore| region.contains(cells(ore.position)));
        for ore in shown.take(MOST_NAMED) {
            let at = self.camera.to_screen(cells(ore.position));
            widgets::name_spot(ui, ore.id, at, || "Ore field".to_owned());
        }
    }

    /// The square of the screen that reaches `half_size` cells each way from a cell.
    pub fn square(&self, centre: Pos2, half_size: f32) -> Rect {
        let side = 2.0 * half_size * self.camera.zoom();
        Rect::from_center_size(self.camera.to_screen(centre), Vec2::splat(side))
    }
}
