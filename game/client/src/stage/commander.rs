//! Turns the player's clicks and buttons into commands, and answers each one at once.

use eframe::egui::Pos2;
use warstep_engine::rts::Footprint;
use warstep_engine::{Id, Ids, Ruleset, Vec2};
use warstep_skirmish::{Command, Kind, KindId, Order, Refusal, Skirmish};

use super::Stage;
use super::overlay::Marker;
use crate::field::{Standing, place};
use crate::keys::{Binding, Hotkey};
use crate::sound::Sound;

/// Where a click landed.
#[derive(Clone, Copy)]
pub struct Target {
    pub cell: Pos2,
    pub enemy: Option<Id>,
    pub ore: Option<Id>,
}

impl Target {
    pub fn ground(cell: Pos2) -> Self {
        Self { cell, enemy: None, ore: None }
    }
}

fn moves(_: KindId, kind: &Kind) -> bool {
    !kind.is_building()
}

/// A command that each button of the card gives. A new button needs a row here.
fn create_sample_commands() -> [(Hotkey, Command); 8] {
    let order = |order| Command::Order { units: Ids::default(), order, queued: false };
    [
        (Hotkey::Attack, order(Order::AttackMove(Vec2::ZERO))),
        (Hotkey::Move, order(Order::Move(Vec2::ZERO))),
        (Hotkey::Stop, order(Order::Stop)),
        (Hotkey::Hold, order(Order::Hold)),
        (Hotkey::Patrol, order(Order::Patrol(Vec2::ZERO))),
        (Hotkey::March, order(Order::March(Vec2::ZERO))),
        (Hotkey::Rally, Command::Rally { buildings: Ids::default(), to: Vec2::ZERO }),
        (Hotkey::Cancel, Command::Cancel { building: Id::from_bits(0), item: 0 }),
    ]
}

impl Stage {
    pub(super) fn target_at(&self, point: Pos2) -> Target {
        let field = &self.field;
        let unit = field.unit_at(point).map(|unit| unit.id);
        let enemy = unit.filter(|id| field.standing(id.owner()) == Standing::Enemy);
        Target { cell: field.camera.to_map(point), enemy, ore: field.ore_at(point) }
    }

    /// Hides the buttons whose commands older rules lack.
    pub fn set_ruleset(&mut self, ruleset: &Ruleset<Skirmish>) {
        self.unsupported_hotkeys.get_or_insert_with(|| {
            let lacking = create_sample_commands()
                .into_iter()
                .filter(|(_, command)| ruleset.encode_command(command).is_none());
            lacking.map(|(hotkey, _)| hotkey).collect()
        });
    }

    /// The buttons of the command card.
    pub(super) fn card(&self) -> Vec<Binding> {
        let mut buttons = self.list_selection_buttons();
        for &hotkey in self.unsupported_hotkeys.iter().flatten() {
            buttons.retain(|&button| button != Binding::Hotkey(hotkey));
        }
        buttons
    }

    fn list_selection_buttons(&self) -> Vec<Binding> {
        use Hotkey::{Attack, Cancel, Hold, March, Move, Patrol, Rally, Stop};
        let (field, content) = (&self.field, self.field.content());
        let Some(kind) = self.selection.leading_kind(field) else { return Vec::new() };
        let own = self.selection.own(field, |id, _| id == kind);
        if own.is_empty() || !self.can_command {
            return Vec::new();
        }
        let made = content.made_by(kind).map(|(id, _)| Binding::Make(id));
        if !content[kind].is_building() {
            let orders = [Attack, Move, Stop, Hold, Patrol].into_iter();
            let orders = orders.chain(content[kind].is_fighter().then_some(March));
            return orders.map(Binding::Hotkey).chain(made).collect();
        }
        let finished =
            own.iter().any(|&id| field.roster.building(id).is_some_and(|it| it.finished));
        let rally = content.made_by(kind).next().map(|_| Rally);
        let orders = rally.into_iter().chain((rally.is_some() || !finished).then_some(Cancel));
        made.filter(|_| finished).chain(orders.map(Binding::Hotkey)).collect()
    }

    /// A button of the command card, or its key.
    pub(super) fn press(&mut self, button: Binding, queued: bool) {
        match button {
            Binding::Hotkey(Hotkey::Stop) => self.order(moves, Order::Stop, queued),
            Binding::Hotkey(Hotkey::Hold) => self.order(moves, Order::Hold, queued),
            Binding::Hotkey(Hotkey::Cancel) => self.cancel_last(),
            Binding::Hotkey(_) => self.aim = Some(button),
            Binding::Make(kind) => match self.pending.check(&self.field, kind) {
                Err(refusal) => self.refuse(refusal, kind),
                Ok(()) if self.field.content()[kind].is_building() => self.aim = Some(button),
                Ok(()) => self.train(kind),
            },
        }
    }

    /// A right click: whatever makes sense for each selected unit and that target.
    pub(super) fn act_on(&mut self, target: Target, queued: bool) {
        let walk = Order::Move(self.on_map(target.cell));
        let armed = |kind: &Kind| kind.weapon.is_some();
        if target.enemy.is_some() {
            self.order(|_, kind| armed(kind), self.attack(target), queued);
            self.order(|id, kind| moves(id, kind) && !armed(kind), walk, queued);
        } else if let Some(ore) = target.ore {
            self.order(|id, kind| moves(id, kind) && kind.mining.is_none(), walk, queued);
            self.order(|_, kind| kind.mining.is_some(), Order::Mine(ore), queued);
        } else {
            self.order(moves, walk, queued);
        }
        if self.selection.own(&self.field, moves).is_empty() {
            self.rally(target);
        }
    }

    /// A left click while a button waits for its target. Shift keeps the button waiting.
    pub(super) fn fire(&mut self, aim: Binding, target: Target, queued: bool) {
        let to = self.on_map(target.cell);
        match aim {
            Binding::Make(kind) => match self.site(kind, target.cell) {
                Ok(site) => {
                    let maker = self.field.content()[kind].made_by;
                    self.order(
                        |id, _| Some(id) == maker,
                        Order::Build(kind, site.centre()),
                        queued,
                    );
                }
                Err(refusal) => return self.refuse(refusal, kind),
            },
            Binding::Hotkey(Hotkey::Attack) => self.order(moves, self.attack(target), queued),
            Binding::Hotkey(Hotkey::March) => self.order(moves, Order::March(to), queued),
            Binding::Hotkey(Hotkey::Patrol) => self.order(moves, Order::Patrol(to), queued),
            Binding::Hotkey(Hotkey::Rally) => self.rally(target),
            Binding::Hotkey(_) => self.order(moves, Order::Move(to), queued),
        }
        self.aim = queued.then_some(aim);
        self.aim_repeats = queued;
    }

    /// Where a building would stand if it were placed on a cell, or why it cannot be.
    pub(super) fn site(&self, kind: KindId, cell: Pos2) -> Result<Footprint, Refusal> {
        let field = &self.field;
        let site = field.rules.check_site(field.view(), kind, place(cell))?;
        let mut planned = self.pending.sites(field).into_iter();
        if planned
            .any(|(kind, at)| Footprint::around(at, field.content()[kind].size).overlaps(site))
        {
            return Err(Refusal::Blocked);
        }
        self.pending.check(field, kind).map(|()| site)
    }

    /// An attack on an enemy in sight, or else on whatever is on the way.
    fn attack(&self, target: Target) -> Order {
        let in_sight = |&id: &Id| self.field.roster.unit(id).is_some_and(|unit| !unit.remembered);
        target
            .enemy
            .filter(in_sight)
            .map_or(Order::AttackMove(self.on_map(target.cell)), Order::Attack)
    }

    fn on_map(&self, cell: Pos2) -> Vec2 {
        place(self.field.camera.map().shrink(0.5).clamp(cell))
    }

    fn order(&mut self, able: impl Fn(KindId, &Kind) -> bool, order: Order, queued: bool) {
        let units = self.selection.own(&self.field, able);
        let sound = match order {
            Order::Build(..) => Sound::Place,
            Order::Attack(_) | Order::AttackMove(_) | Order::March(_) => Sound::Charge,
            _ => Sound::Order,
        };
        if self.acknowledge(&units, sound) {
            self.markers.extend(Marker::of(&self.field, order, self.time));
            self.give(Command::Order { units, order, queued });
        }
    }

    fn rally(&mut self, target: Target) {
        let content = self.field.content();
        let trains = |id, kind: &Kind| kind.is_building() && content.made_by(id).next().is_some();
        let buildings = self.selection.own(&self.field, trains);
        let to =
            self.on_map(target.ore.and_then(|ore| self.field.locate(ore)).unwrap_or(target.cell));
        if self.acknowledge(&buildings, Sound::Order) {
            self.markers.extend(Marker::of(&self.field, Order::Move(to), self.time));
            self.give(Command::Rally { buildings, to });
        }
    }

    fn train(&mut self, kind: KindId) {
        let maker = self.field.content()[kind].made_by;
        let buildings = self.selection.own(&self.field, |id, _| Some(id) == maker);
        if !self.pending.has_room(&self.field, &buildings) {
            self.refuse(Refusal::QueueFull, kind);
        } else if self.acknowledge(&buildings, Sound::Queue) {
            self.give(Command::Train { buildings, kind });
        }
    }

    /// Takes the last item off the longest queue, or else calls off an unfinished building.
    fn cancel_last(&mut self) {
        let leading = self.selection.leading_kind(&self.field);
        let buildings = self.selection.own(&self.field, |id, _| Some(id) == leading);
        let works = buildings.iter().filter_map(|&id| self.field.roster.building(id));
        let trainees = self.pending.trainees(&self.field);
        let waiting = works.filter_map(|work| {
            let added = trainees.iter().filter(|(id, _)| *id == work.id).count();
            let cancels = |it: &&Command| matches!(it, Command::Cancel { building, .. } if *building == work.id);
            let taken = self.pending.commands().filter(cancels).count();
            let items = (work.queue.len() + added).saturating_sub(taken);
            (items > 0 || !work.finished).then_some((items, work.id))
        });
        if let Some((items, building)) = waiting.max() {
            self.cancel(building, items.saturating_sub(1));
        }
    }

    pub(super) fn cancel(&mut self, building: Id, item: usize) {
        let is_own = self.field.standing(building.owner()) == Standing::Own;
        if is_own && self.acknowledge(&Ids::from_iter([building]), Sound::Queue) {
            self.give(Command::Cancel { building, item: item as u8 });
        }
    }

    /// Flashes units and sounds their answer. It gives whether they can be commanded.
    fn acknowledge(&mut self, units: &Ids, sound: Sound) -> bool {
        let able = self.can_command && !units.is_empty();
        if able {
            self.field.roster.flash(units);
            self.sounds.push(sound);
        }
        able
    }

    fn give(&mut self, command: Command) {
        self.pending.add(&self.field, command.clone());
        self.commands.push(command);
    }

    pub(super) fn refuse(&mut self, refusal: Refusal, kind: KindId) {
        self.alerts.warn(self.explain(refusal, kind), self.time);
        self.sounds.push(Sound::Refuse);
    }

    /// A refusal in words that say what to do about it.
    pub(super) fn explain(&self, refusal: Refusal, kind: KindId) -> String {
        let (content, means) = (self.field.content(), self.pending.means(&self.field));
        let suppliers = content.kinds().map(|(_, kind)| kind).filter(|kind| kind.gives_supply > 0);
        match (refusal, content[kind].needs, suppliers.min_by_key(|kind| kind.cost)) {
            (Refusal::Needs, Some(needed), _) => {
                format!("Needs a finished {}", content[needed].name)
            }
            (Refusal::Supply, _, Some(supplier)) if means.supply_cap < content.supply_limit => {
                format!("{refusal}: build a {}", supplier.name)
            }
            _ => refusal.to_string(),
        }
    }
}
