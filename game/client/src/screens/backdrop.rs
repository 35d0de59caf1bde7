//! A battle that goes on behind the menus.

use std::sync::Arc;

use eframe::egui::{Context, Ui, vec2};
use warstep_engine::{Setup, Simulation, Turn};
use warstep_skirmish::{Choices, Effect, Scenario, Script, Skirmish, TICK_HZ};

use crate::field::{Emphasis, Field, cells, middle};
use crate::sound::Speaker;
use crate::{theme, widgets};

#[derive(Default)]
pub struct Backdrop(Option<Battle>);

struct Battle {
    simulation: Simulation<Skirmish>,
    field: Field,
    /// How far the moment is from one tick to the next.
    blend: f32,
}

impl Backdrop {
    /// Draws the battle. It stands still and dim unless it is `live`, so as to cost nothing.
    pub fn show(&mut self, ui: &Ui, live: bool) {
        let battle = self.0.get_or_insert_with(|| Battle::new(ui));
        let screen = ui.content_rect();
        battle.field.camera.frame(screen, screen.with_min_x(screen.width() * 0.25));
        battle.field.camera.set_zoom((screen.size() / vec2(46.0, 26.0)).max_elem());
        if live && ui.input(|input| input.focused) {
            battle.advance(ui);
            ui.request_repaint();
        }
        battle.field.paint(ui, &Emphasis::default());
        if !live {
            ui.painter().rect_filled(screen, 0.0, theme::NIGHT.gamma_multiply(0.6));
        }
    }
}

impl Battle {
    fn new(ctx: &Context) -> Self {
        const SOUND: &str = "the built-in battle is sound";
        let mut setup = Setup::new(3, 2);
        let scenario = Some(Scenario { script: Script::Battle, units: 500 });
        Choices { scenario, ..Choices::default() }.apply(&mut setup).expect(SOUND);
        let mut simulation = Simulation::<Skirmish>::new(&setup).expect(SOUND);
        (0..40).for_each(|_| simulation.run_turn(&Turn::default()));
        simulation.keep_effects(true);
        let field = Field::new(ctx, &setup, &Arc::new(simulation.view(None))).expect(SOUND);
        let mut battle = Self { simulation, field, blend: 0.0 };
        battle.drift(1.0);
        battle
    }

    fn advance(&mut self, ctx: &Context) {
        let seconds = widgets::frame_seconds(ctx);
        let mut view = self.field.roster.view().clone();
        self.blend += seconds * TICK_HZ as f32;
        while self.blend >= 1.0 {
            self.blend -= 1.0;
            self.simulation.tick(&Turn::default());
            let effects: Vec<Effect> = self.simulation.effects(None).copied().collect();
            self.field.react(&effects, &mut Speaker::silent());
            view = Arc::new(self.simulation.view(None));
        }
        self.field.advance(ctx, &view, self.blend, 0);
        self.drift(seconds * 0.2);
    }

    /// Moves the camera a share of the way to the middle of the fighting.
    fn drift(&mut self, share: f32) {
        let fighting = self.field.view().units.iter().filter(|unit| unit.engaged);
        if let Some(front) = middle(fighting.map(|unit| cells(unit.position))) {
            let camera = &mut self.field.camera;
            camera.look_at(camera.centre().lerp(front, share));
        }
    }
}
