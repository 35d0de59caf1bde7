//! Commands that have been given and have not yet run. Showing them at once hides the delay.

use warstep_engine::{Id, Vec2};
use warstep_skirmish::{Command, KindId, MAX_QUEUE, Means, Order, Refusal};

use crate::field::Field;

struct Sent {
    command: Command,
    /// It will have run by this tick, even if the view shows no trace of it.
    due: u32,
}

#[derive(Default)]
pub struct Pending {
    sent: Vec<Sent>,
    /// Each queued unit's building and kind, in the last view.
    queued: Vec<(Id, KindId)>,
    /// The ticks that a command given now may take to run.
    pub delay_ticks: u32,
}

impl Pending {
    pub fn add(&mut self, field: &Field, command: Command) {
        self.sent.push(Sent { command, due: field.view().tick + self.delay_ticks });
    }

    pub fn commands(&self) -> impl DoubleEndedIterator<Item = &Command> {
        self.sent.iter().map(|sent| &sent.command)
    }

    /// Forgets the commands that the view has taken over, so that nothing is counted twice.
    pub fn settle(&mut self, field: &Field) {
        let view = field.view();
        let own = view.buildings.iter().filter(|work| Some(work.id.owner()) == view.seat);
        let queued =
            Vec::from_iter(own.flat_map(|work| work.queue.iter().map(|&kind| (work.id, kind))));
        let mut fresh = queued.clone();
        for old in std::mem::replace(&mut self.queued, queued) {
            take(&mut fresh, |&item| item == old);
        }
        self.sent.retain(|sent| {
            let has_run = match sent.command {
                Command::Train { ref buildings, kind } => {
                    take(&mut fresh, |(id, item)| *item == kind && buildings.contains(id))
                }
                Command::Order { order: Order::Build(kind, at), .. } => {
                    let begun = field.own().map(|unit| (unit.kind, unit.position));
                    planned(field).chain(begun).any(|site| site == (kind, at))
                }
                _ => false,
            };
            !has_run && view.tick < sent.due
        });
    }

    /// The buildings that are ordered and not yet begun, each with its centre.
    pub fn sites(&self, field: &Field) -> Vec<(KindId, Vec2)> {
        let ordered = self.commands().filter_map(|command| match *command {
            Command::Order { order: Order::Build(kind, at), .. } => Some((kind, at)),
            _ => None,
        });
        ordered.chain(planned(field)).collect()
    }

    /// The building that each unit on order will be queued at: the one with the least to do.
    pub fn trainees(&self, field: &Field) -> Vec<(Id, KindId)> {
        let mut trainees = Vec::new();
        for command in self.commands() {
            if let Command::Train { buildings, kind } = command {
                trainees.extend(least_busy(field, buildings, &trainees).map(|(_, id)| (id, *kind)));
            }
        }
        trainees
    }

    /// What the viewer will have left to spend.
    pub fn means(&self, field: &Field) -> Means {
        let view = field.view();
        let mut means =
            view.seat.and_then(|seat| view.seats[seat.index()].means).unwrap_or_default();
        for command in self.commands() {
            if let Command::Train { kind, .. }
            | Command::Order { order: Order::Build(kind, _), .. } = command
            {
                means.ore = means.ore.saturating_sub(field.content()[*kind].cost);
                means.supply += field.content()[*kind].supply;
            }
        }
        means
    }

    /// Whether one more of a kind can be paid for.
    pub fn check(&self, field: &Field, id: KindId) -> Result<(), Refusal> {
        field.rules.check_means(field.view(), id)?;
        let (means, kind) = (self.means(field), &field.content()[id]);
        if means.ore < kind.cost {
            Err(Refusal::Ore)
        } else if kind.supply > 0 && means.supply + kind.supply > means.supply_cap {
            Err(Refusal::Supply)
        } else {
            Ok(())
        }
    }

    /// Whether any of the buildings has room in its queue.
    pub fn has_room(&self, field: &Field, buildings: &[Id]) -> bool {
        let least = least_busy(field, buildings, &self.trainees(field));
        least.is_some_and(|(waiting, _)| waiting < MAX_QUEUE)
    }
}

/// The finished building with the shortest queue, and that queue's length.
fn least_busy(field: &Field, buildings: &[Id], trainees: &[(Id, KindId)]) -> Option<(usize, Id)> {
    let works = buildings.iter().filter_map(|&id| field.roster.building(id));
    let on_order = |id| trainees.iter().filter(|(at, _)| *at == id).count();
    works
        .filter(|work| work.finished)
        .map(|work| (work.queue.len() + on_order(work.id), work.id))
        .min()
}

/// The buildings that workers in the view are on their way to.
fn planned(field: &Field) -> impl Iterator<Item = (KindId, Vec2)> {
    let view = field.view();
    let later = view.queued.iter().flat_map(|(_, orders)| orders);
    let orders = view.units.iter().filter_map(|unit| unit.order.as_ref()).chain(later);
    orders.filter_map(|order| match *order {
        Order::Build(kind, at) => Some((kind, at)),
        _ => None,
    })
}

/// Removes the first item that passes a test, and gives whether there was one.
fn take<T>(items: &mut Vec<T>, test: impl Fn(&T) -> bool) -> bool {
    items.iter().position(test).map(|index| items.swap_remove(index)).is_some()
}
