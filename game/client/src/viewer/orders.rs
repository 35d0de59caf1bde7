//! Draws each seat's last orders on the map.

use eframe::egui::{Stroke, Ui};
use warstep_replays::{InterpolatedView, RECENT_COMMANDS};
use warstep_skirmish::{Command, Skirmish, TICK_HZ};

use crate::field::{Field, Standing, middle};
use crate::stage::destination;
use crate::widgets;

/// A line in the seat's colour from the units to where they were sent, fading with its age.
pub fn paint(ui: &Ui, field: &Field, frame: &InterpolatedView<Skirmish>) {
    let painter = ui.painter_at(field.camera.screen());
    for (index, (tick, seat, command)) in frame.commands.iter().enumerate() {
        let Command::Order { units, order, .. } = command else { continue };
        let is_hidden = field.standing(*seat) == Standing::Enemy;
        let Some((to, sort)) = destination(field, *order).filter(|_| !is_hidden) else { continue };
        let age = frame.tick.saturating_sub(*tick) as f32 / TICK_HZ as f32;
        let opacity = (1.0 - age / RECENT_COMMANDS.as_secs_f32()).clamp(0.0, 1.0).sqrt();
        let stroke = Stroke::new(2.0, field.colour(*seat).gamma_multiply(opacity));

        let to = field.camera.to_screen(to);
        if let Some(from) = middle(units.iter().filter_map(|&id| Some(field.roster.get(id)?.1.at)))
        {
            painter.line_segment([field.camera.to_screen(from), to], stroke);
        }
        painter.circle(to, 6.0, sort.gamma_multiply(opacity), stroke);
        widgets::name_spot(ui, ("order", index), to, || format!("Order of {}", field.name(*seat)));
    }
}
