//! What a seat sees.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use warstep_engine::rts::Fog;
use warstep_engine::{Id, Seat, Vec2};

use crate::state::{Beacon, Field, Runner};

/// What one seat or an observer sees.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    /// The runners in sight.
    pub runners: BTreeMap<Id, Vec2>,
    /// Every beacon, and its holder if it is in sight.
    pub beacons: Vec<(Vec2, Option<Seat>)>,
    /// Each seat's points.
    pub scores: Vec<u32>,
    /// The seat's fog. An observer has none.
    pub fog: Option<Fog>,
}

impl View {
    pub(crate) fn of(field: &Field, seat: Option<Seat>) -> Self {
        let fog = seat.map(|seat| &field.fogs[seat.index()]);
        let sees = |place: Vec2| fog.is_none_or(|fog| fog.visible.has(place.cell()));
        let (mut runners, mut beacons) =
            (field.world.query::<(&Id, &Runner)>(), field.world.query::<&Beacon>());
        let runners = runners.iter().map(|(&id, runner)| (id, runner.position));
        let beacons =
            beacons.iter().map(|it| (it.position, it.holder.filter(|_| sees(it.position))));
        Self {
            runners: runners.filter(|&(_, position)| sees(position)).collect(),
            beacons: beacons.collect(),
            scores: field.scores.clone(),
            fog: fog.cloned(),
        }
    }
}
