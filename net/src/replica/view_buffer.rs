//! The last two views of a match, for whoever draws it.

use std::sync::Arc;
use std::time::Duration;

use warstep_engine::{Game, Seat};
use warstep_replays::InterpolatedView;
use web_time::Instant;

pub struct ViewBuffer<G: Game> {
    view: InterpolatedView<G>,
    /// When the current view's tick was first shown, and how long it takes to blend in.
    start_time: Instant,
    tick_time: Duration,
}

impl<G: Game> Clone for ViewBuffer<G> {
    fn clone(&self) -> Self {
        Self { view: self.view.clone(), ..*self }
    }
}

impl<G: Game> ViewBuffer<G> {
    pub fn new(now: Instant, seat: Option<Seat>, current: Arc<G::View>) -> Self {
        let (previous, commands) = (current.clone(), Arc::default());
        let view = InterpolatedView {
            previous,
            current,
            blend: 1.0,
            tick: 0,
            rollbacks: 0,
            seat,
            commands,
        };
        Self { view, start_time: now, tick_time: Duration::ZERO }
    }

    /// A view of the same tick is a correction, which keeps the blend going.
    pub fn push_view(
        &mut self,
        now: Instant,
        view: Arc<G::View>,
        tick: u64,
        rollback_count: u64,
        tick_time: Duration,
    ) {
        let replaced = std::mem::replace(&mut self.view.current, view);
        if tick != self.view.tick {
            (self.view.previous, self.start_time) = (replaced, now);
        }
        (self.view.tick, self.view.rollbacks, self.tick_time) = (tick, rollback_count, tick_time);
    }

    /// The tick and the rollback count of the current view.
    pub fn get_version(&self) -> (u64, u64) {
        (self.view.tick, self.view.rollbacks)
    }

    pub fn get_age(&self, now: Instant) -> Duration {
        now - self.start_time
    }

    pub fn interpolate_at(&self, now: Instant) -> InterpolatedView<G> {
        InterpolatedView {
            blend: self.get_age(now).div_duration_f32(self.tick_time).min(1.0),
            ..self.view.clone()
        }
    }
}
