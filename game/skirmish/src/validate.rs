//! Refuses a state from a file or a peer that the systems could not run.

use warstep_engine::state::DecodeError;
use warstep_engine::{Id, Seat};

use crate::scenario::Member;
use crate::state::{Body, Drive, MatchState, Mind, Task, Unit, Works};
use crate::{KindId, Order, Skirmish};

pub(crate) fn state(game: &Skirmish, state: &MatchState) -> Result<(), DecodeError> {
    let require = |holds: bool, what| if holds { Ok(()) } else { Err(DecodeError::Invalid(what)) };
    let (content, map, world) = (&game.rules.content, &game.rules.map, &state.world);
    let (kinds, teams) = (content.kinds().count(), game.watchers.len());
    let is_kind = |kind: KindId| content.get(kind).is_some();
    let is_seat = |seat: Seat| seat.index() < state.seats.len();
    let is_task = |task: &Task| {
        task.pace.is_none_or(is_kind)
            && !matches!(task.order, Order::Build(kind, _) if !content.get(kind).is_some_and(|it| it.is_building()))
    };

    let sound_seats = state.seats.iter().all(|seat| {
        usize::from(seat.team) < teams
            && [seat.made.len(), seat.lost.len()] == [kinds; 2]
            && seat.brain.as_ref().is_none_or(|brain| brain.is_sound())
    });
    require(sound_seats && state.seats.len() == game.seats, "seat")?;
    let sound_teams = state.teams.iter().all(|team| {
        team.fog.fits([map.width, map.height])
            && team.ore_seen.len() == map.ore.len()
            && team
                .remembered
                .iter()
                .all(|(id, (unit, _))| is_seat(id.owner()) && is_kind(unit.kind))
    });
    require(sound_teams && state.teams.len() == teams, "team")?;
    require(state.ore.len() == map.ore.len(), "list of ore fields")?;
    let is_armed = |kind: KindId| content.get(kind).is_some_and(|kind| kind.weapon.is_some());
    require(state.shots.iter().all(|shot| is_seat(shot.seat) && is_armed(shot.kind)), "shot")?;
    require(state.queued.values().flatten().all(is_task), "queued order")?;
    require(state.drill.is_sound(state.seats.len()), "scenario")?;

    let whole = world
        .tables()
        .all(|it| it.has::<Unit>() && it.has::<Body>() && it.has::<Drive>() && it.has::<Mind>());
    let mut entities = world.query::<(&Id, &Unit, &Body, &Mind, Option<&Works>, Option<&Member>)>();
    let sound = entities.iter().all(|(id, unit, body, mind, works, member)| {
        is_seat(id.owner())
            && unit.team == state.team_of(id.owner())
            && content.get(unit.kind).is_some_and(|kind| kind.is_building() == works.is_some())
            && game.paths.terrain().contains(body.position)
            && is_task(&mind.task)
            && works.is_none_or(|works| {
                works.queue.iter().all(|&it| content.get(it).is_some_and(|it| !it.is_building()))
            })
            && member.is_none_or(|member| state.drill.has(*member))
    });
    require(whole && sound && world.len() <= crate::scenario::MAX_UNITS as usize * 2, "unit")
}
