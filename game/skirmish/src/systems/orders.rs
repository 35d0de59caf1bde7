//! Turns one order to a group into a task for each unit, and moves units on to their next task.

use std::collections::{BTreeMap, VecDeque};

use warstep_engine::{Id, Seat, Vec2};

use super::formation::{self, Marcher};
use crate::state::{Body, Drive, MatchState, Mind, Task, Unit};
use crate::{Kind, MAX_QUEUE, Order, Skirmish};

/// This many units react on the very tick of their order. Any more do so when they next think, so
/// that ordering a huge army makes no tick much slower than the rest.
const PROMPT_UNITS: usize = 4096;

impl Order {
    /// The place that the order sends a unit to, if it names one.
    pub fn place(self) -> Option<Vec2> {
        match self {
            Self::Move(to)
            | Self::AttackMove(to)
            | Self::March(to)
            | Self::Patrol(to)
            | Self::Build(_, to) => Some(to),
            Self::Stop | Self::Hold | Self::Attack(_) | Self::Mine(_) => None,
        }
    }

    fn suits(self, kind: &Kind) -> bool {
        match self {
            Self::Stop => true,
            Self::Attack(_) => kind.weapon.is_some(),
            Self::Mine(_) => kind.mining.is_some(),
            _ => !kind.is_building(),
        }
    }

    /// Whether a unit goes on with it until told otherwise, so that nothing can queue behind it.
    fn is_endless(self) -> bool {
        matches!(self, Self::Stop | Self::Hold | Self::Mine(_))
    }
}

/// Gives an order to living units of one seat.
pub fn give(game: &mut Skirmish, state: &mut MatchState, units: &[Id], order: Order, queued: bool) {
    if !units.first().is_some_and(|id| makes_sense(game, state, id.owner(), order)) {
        return;
    }
    let (content, MatchState { world, queued: queues, .. }) = (&game.rules.content, state);
    let mut tables = Vec::from_iter(world.tables().map(|it| {
        (
            it.column::<Unit>(),
            it.column::<Body>(),
            it.column_mut::<Mind>(),
            it.column_mut::<Drive>(),
        )
    }));
    let places = Vec::from_iter(units.iter().filter_map(|&id| Some((id, world.place(id)?))));
    let mut group = Vec::from_iter(places.into_iter().map(|(id, place)| {
        let ((units, bodies, minds, _), row) = (&tables[place.table as usize], place.row as usize);
        let last = queued.then(|| last_task(queues, id, &minds[row]));
        let end = last.and_then(|last| Some(last.order.place()? + last.offset));
        let (kind, from) = (units[row].kind, end.unwrap_or(bodies[row].position));
        Marcher { id, place, kind, from, offset: Vec2::ZERO }
    }));
    group.retain(|marcher| order.suits(&content[marcher.kind]));
    let middle = order.place().map(|goal| formation::arrange(content, &mut group, goal));
    let slowest = group.iter().map(|marcher| marcher.kind).min_by_key(|&kind| content[kind].speed);
    let pace = slowest.filter(|_| matches!(order, Order::March(_)));
    for Marcher { id, place, offset, .. } in group {
        let ((.., minds, drives), row) = (&mut tables[place.table as usize], place.row as usize);
        let (mind, task) = (&mut minds[row], Task { order, offset, pace });
        let was_patrolling =
            queued && matches!(last_task(queues, id, mind).order, Order::Patrol(_));
        if queued && !mind.task.order.is_endless() {
            enqueue(queues.entry(id).or_default(), task);
        } else {
            mind.begin(task);
            queues.remove(&id);
            game.deeds.ordered += 1;
            if game.deeds.ordered <= PROMPT_UNITS {
                drives[row].sleep_ticks = 0;
            }
        }
        if let (Order::Patrol(_), Some(middle), false) = (order, middle, was_patrolling) {
            enqueue(queues.entry(id).or_default(), Task { order: Order::Patrol(middle), ..task });
        }
    }
}

fn makes_sense(game: &Skirmish, state: &MatchState, seat: Seat, order: Order) -> bool {
    match order {
        Order::Attack(target) => state.world.get::<Body>(target).is_some_and(|body| {
            let team = state.team_of(seat);
            let remembered = state.teams[usize::from(team)].remembered.contains_key(&target);
            state.team_of(target.owner()) != team && (remembered || state.sees(seat, body.position))
        }),
        Order::Mine(field) => {
            field.owner() == Seat::NEUTRAL && (field.serial() as usize) < state.ore.len()
        }
        _ => order.place().is_none_or(|place| game.paths.terrain().contains(place)),
    }
}

fn last_task(queues: &BTreeMap<Id, VecDeque<Task>>, id: Id, mind: &Mind) -> Task {
    queues.get(&id).and_then(VecDeque::back).copied().unwrap_or(mind.task)
}

fn enqueue(tasks: &mut VecDeque<Task>, task: Task) {
    let endless = tasks.pop_back_if(|last| last.order.is_endless());
    if tasks.len() < MAX_QUEUE {
        tasks.push_back(task);
    }
    // A worker goes back to mining after all of its buildings.
    if matches!(task.order, Order::Build(..)) {
        tasks.extend(endless);
    }
}

/// Moves a unit on from a task that it has finished. A patrol's task goes to the back of the queue.
pub fn finish(state: &mut MatchState, id: Id) {
    let mut tasks = state.queued.remove(&id).unwrap_or_default();
    if !tasks.is_empty() {
        let finished = state.world.get::<Mind>(id).map(|mind| mind.task);
        tasks.extend(finished.filter(|task| matches!(task.order, Order::Patrol(_))));
    }
    state.assign(id, tasks.pop_front().unwrap_or(Order::Stop.into()));
    if !tasks.is_empty() {
        state.queued.insert(id, tasks);
    }
}
