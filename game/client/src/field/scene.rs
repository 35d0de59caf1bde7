//! Turns a view into sprites.

use std::f32::consts::PI;

use eframe::egui::{Color32, Pos2, Rect, Vec2, vec2};
use warstep_engine::Id;
use warstep_skirmish::{Content, Kind, Order, Shape, ShotView, UnitView};

use super::gpu::Instance;
use super::roster::Pose;
use super::{Field, cells, ground, length};
use crate::art::{self, Sprite};
use crate::theme;

/// Below this many points for each cell, a unit is a dot.
const DOT_ZOOM: f32 = 5.0;
/// Below this, shadows and health bars are left out.
const DETAIL_ZOOM: f32 = 11.0;

/// What to draw attention to.
#[derive(Default)]
pub struct Emphasis<'a> {
    pub selected: &'a [Id],
    pub hovered: Option<Id>,
    /// Whether units that are unhurt show their health too.
    pub all_bars: bool,
}

/// What the scene needs to know of a kind.
pub struct Look {
    body: Sprite,
    gun: Option<Sprite>,
    /// Half the side of its sprite.
    pub half_size: f32,
    pub radius: f32,
    full_health: f32,
    is_building: bool,
    walks: bool,
}

impl Look {
    pub fn of(kind: &Kind) -> Self {
        let (body, gun) = art::parts(kind.shape);
        let (radius, is_building) = (length(kind.radius), kind.is_building());
        let half_size = if is_building { radius / art::FOOTPRINT } else { radius * 1.48 };
        let walks = matches!(kind.shape, Shape::Infantry | Shape::Lancer);
        Self { body, gun, half_size, radius, full_health: kind.health.into(), is_building, walks }
    }
}

/// The sprites of a frame, from the ground up.
#[derive(Default)]
pub struct Layers {
    pub floor: Vec<Instance>,
    buildings: Vec<Instance>,
    units: Vec<Instance>,
    pub air: Vec<Instance>,
    bars: Vec<Instance>,
}

impl Layers {
    /// Empties the layers into one list.
    pub fn flatten(&mut self) -> Vec<Instance> {
        let layers =
            [&mut self.floor, &mut self.buildings, &mut self.units, &mut self.air, &mut self.bars];
        let mut all = Vec::with_capacity(layers.iter().map(|layer| layer.len()).sum());
        layers.into_iter().for_each(|layer| all.append(layer));
        all
    }
}

struct Scene<'a> {
    field: &'a Field,
    content: &'a Content,
    layers: &'a mut Layers,
    zoom: f32,
}

/// Adds everything on the screen but the particles.
pub fn compose(field: &Field, emphasis: &Emphasis<'_>, layers: &mut Layers) {
    let (view, region) = (field.view(), field.camera.region());
    ground::decorate(&field.rules.map, region, &mut layers.floor);
    let mut scene = Scene { field, content: field.content(), layers, zoom: field.camera.zoom() };
    scene.ore(region.expand(1.0), emphasis.hovered);

    let mut selected = vec![false; view.units.len()];
    for index in emphasis.selected.iter().filter_map(|&id| field.roster.position(id)) {
        selected[index] = true;
    }
    for ((unit, pose), selected) in field.roster.iter().zip(selected) {
        let look = field.look(unit.kind);
        if !region.expand(look.half_size + 0.5).contains(pose.at) {
            continue;
        }
        let marked = selected || emphasis.hovered == Some(unit.id);
        if marked {
            scene.mark(unit, pose, look, if selected { 0.9 } else { 0.45 });
        }
        match look.is_building {
            true => scene.building(unit, pose, look),
            false => scene.unit(unit, pose, look),
        }
        let health = f32::from(unit.health) / look.full_health;
        if scene.zoom >= DETAIL_ZOOM && (marked || emphasis.all_bars || health < 1.0) {
            scene.bar(pose.at, look, 0.0, health, theme::health(health));
        }
    }
    if scene.zoom >= DOT_ZOOM / 2.0 {
        view.shots.iter().for_each(|shot| scene.shot(shot, region.expand(3.0)));
    }
}

impl Scene<'_> {
    fn ore(&mut self, region: Rect, hovered: Option<Id>) {
        for ore in &self.field.view().ore {
            let at = cells(ore.position);
            if region.contains(at) {
                let full = (ore.left as f32 / self.content.ore_in_a_field as f32).min(1.0);
                let half_size = (0.55 + 0.35 * full).max(2.0 / self.zoom);
                let flip = if ore.id.serial() % 2 == 0 { 1.0 } else { -1.0 };
                let sprite = Instance::new(Sprite::Ore, at - vec2(0.0, 0.15), 0.0, theme::ORE);
                if hovered == Some(ore.id) {
                    self.layers.floor.push(Instance::new(Sprite::Ring, at, 0.9, theme::ORE));
                }
                self.layers.buildings.push(sprite.sized(vec2(flip, 1.0) * half_size));
            }
        }
    }

    fn mark(&mut self, unit: &UnitView, pose: &Pose, look: &Look, opacity: f32) {
        let colour = self.field.standing(unit.id.owner()).colour();
        let (sprite, half_size) = match look.is_building {
            true => (Sprite::Brackets, look.radius * 1.1 + 0.15),
            false => (Sprite::Ring, (look.radius * 1.38).max(4.0 / self.zoom)),
        };
        self.layers.floor.push(Instance::new(sprite, pose.at, half_size, colour).faded(opacity));
    }

    fn unit(&mut self, unit: &UnitView, pose: &Pose, look: &Look) {
        let colour = self.field.colour(unit.id.owner());
        if self.zoom < DOT_ZOOM {
            let half_size = (look.radius * 1.3).max(1.3 / self.zoom);
            let dot = Instance::new(Sprite::Disc, pose.at, half_size, colour);
            return self.layers.units.push(dot.whitened(pose.flash));
        }
        let part = |sprite, angle| {
            Instance::new(sprite, pose.at, look.half_size, colour)
                .turned(angle)
                .whitened(pose.flash)
        };
        let mut angle = if look.gun.is_some() { pose.body } else { pose.gun };
        if self.zoom >= DETAIL_ZOOM {
            angle += self.fidget(unit, pose, look);
            self.layers.floor.push(part(look.body, angle).shadow(look.radius * 0.24));
        }
        self.layers.units.push(part(look.body, angle));
        self.layers.units.extend(look.gun.map(|gun| part(gun, pose.gun)));
        if unit.laden {
            let claws = pose.at + Vec2::angled(pose.gun) * look.radius * 1.1;
            self.layers.units.push(Instance::new(Sprite::Ore, claws, 0.32, theme::ORE));
        }
    }

    /// The sway of a walker or a digger, in radians.
    fn fidget(&mut self, unit: &UnitView, pose: &Pose, look: &Look) -> f32 {
        let still = cells(unit.step).to_vec2().length_sq() < 0.001;
        let digging = still && !unit.laden && matches!(unit.order, Some(Order::Mine(_)));
        if !digging && (still || !look.walks) {
            return 0.0;
        }
        let beat = (self.field.game_seconds() * 13.0 + (unit.id.serial() % 16) as f32).sin();
        if digging {
            let claws = pose.at + Vec2::angled(pose.gun) * look.radius * 1.4;
            let spark = Instance::new(Sprite::Glow, claws, 0.22 + 0.12 * beat, theme::ORE);
            self.layers.air.push(spark.luminous(1.0));
        }
        beat * 0.14
    }

    fn building(&mut self, unit: &UnitView, pose: &Pose, look: &Look) {
        let colour = self.field.colour(unit.id.owner());
        let half_size = look.half_size.max(2.5 / self.zoom);
        let part =
            |sprite| Instance::new(sprite, pose.at, half_size, colour).whitened(pose.flash * 0.4);
        let work = self.field.roster.work(pose);
        let progress = work.and_then(|work| self.field.progress(unit.kind, work));
        if work.is_some_and(|work| !work.finished) {
            let body = part(look.body).faded(0.2 + 0.7 * progress.unwrap_or_default());
            self.layers.floor.push(part(Sprite::Scaffold).shadow(0.2));
            self.layers.buildings.extend([body, part(Sprite::Scaffold)]);
        } else {
            self.layers.floor.push(part(look.body).shadow(0.12 + look.radius * 0.08));
            self.layers.buildings.push(part(look.body));
            self.layers.buildings.extend(look.gun.map(|gun| part(gun).turned(pose.gun)));
            if !unit.remembered && f32::from(unit.health) < look.full_health * 0.5 {
                self.fire(unit.id, pose.at, look.radius);
            }
        }
        if let Some(progress) = progress.filter(|_| self.zoom >= DETAIL_ZOOM) {
            self.bar(pose.at, look, 1.0, progress, theme::PROGRESS);
        }
    }

    /// Flames and smoke on a building that is badly hurt.
    fn fire(&mut self, id: Id, at: Pos2, radius: f32) {
        for plume in 0..6 {
            let [dx, dy, ..] = ground::scatter(id.to_bits(), plume % 2);
            let age = (self.field.game_seconds() * 0.8 + plume as f32 / 6.0).fract();
            let source = at + vec2(dx - 0.5, dy - 0.6) * radius * 1.2;
            let risen = source + vec2(0.4, -1.4) * age;
            let smoke = Instance::new(Sprite::Puff, risen, 0.3 + 0.5 * age, Color32::from_gray(35));
            let flame = Instance::new(Sprite::Glow, source.lerp(risen, 0.3), 0.5, theme::FLAME);
            let fading = 0.6 * (1.0 - age);
            self.layers.air.extend([smoke.faded(fading), flame.faded(fading).luminous(0.8)]);
        }
    }

    fn bar(&mut self, at: Pos2, look: &Look, row: f32, share: f32, colour: Color32) {
        let point = 1.0 / self.zoom;
        let height = (0.1_f32).clamp(2.0 * point, 6.0 * point);
        let middle = at - vec2(0.0, look.radius + 0.42 - row * (height + 2.0 * point));
        let whole = Rect::from_center_size(middle, vec2(look.radius * 1.8, height));
        let filled = whole.with_max_x(whole.min.x + whole.width() * share.min(1.0));
        let back = Instance::rectangle(whole.expand(point), theme::NIGHT).faded(0.8);
        self.layers.bars.extend([back, Instance::rectangle(filled, colour)]);
    }

    fn shot(&mut self, shot: &ShotView, region: Rect) {
        let (from, to) = (cells(shot.from), cells(shot.to));
        let flown =
            (f32::from(shot.flown_ticks) + self.field.blend) / f32::from(shot.flight_ticks.max(1));
        let under = from.lerp(to, flown.min(1.0));
        if !region.contains(under) {
            return;
        }
        let along = (to - from).normalized();
        let streak = |at: Pos2, half_size: Vec2, colour| {
            Instance::new(Sprite::Glow, at, 0.0, colour).sized(half_size).turned(along.angle())
        };
        let air = &mut self.layers.air;
        if shot.flown_ticks == 0 {
            let look = self.field.look(shot.kind);
            let flash =
                streak(from + along * look.half_size, vec2(0.9, 0.6) * look.radius, theme::SPARK);
            air.push(flash.luminous(0.8));
        }
        match self.content[shot.kind].shape {
            Shape::Worker => {}
            Shape::Artillery => {
                let arc = (flown.min(1.0) * PI).sin() * from.distance(to) * 0.22;
                let shell = streak(under - vec2(0.0, arc), Vec2::splat(0.36), theme::FLAME);
                self.layers.floor.push(streak(under, Vec2::splat(0.25), theme::NIGHT).faded(0.5));
                air.extend([shell, shell.sized(Vec2::splat(0.18)).whitened(0.9)]);
            }
            Shape::Lancer => {
                let trail = under.distance(from).min(1.8) / 2.0;
                air.push(streak(under - along * trail, vec2(trail, 0.14), theme::TEXT).faded(0.5));
                air.push(streak(under, vec2(0.34, 0.18), theme::FLAME).whitened(0.3));
            }
            Shape::Tank => air.push(streak(under, vec2(0.6, 0.17), theme::SPARK).luminous(0.6)),
            _ => {
                let colour = self.field.colour(shot.seat).lerp_to_gamma(theme::SPARK, 0.6);
                air.push(streak(under, vec2(0.5, 0.075), colour).luminous(0.6));
            }
        }
    }
}
