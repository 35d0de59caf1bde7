//! The skirmish, from any state that it loads and under any commands.

use std::cell::RefCell;

use libfuzzer_sys::arbitrary::{self, Unstructured};
use warstep_engine::{
    Game, Id, Ids, Input, Presence, Rng, Seat, SeatEvent, Setup, Simulation, Snapshot, Turn, Vec2,
};
use warstep_skirmish::{Choices, Command, KindId, Order, Skirmish, Source, View};

use crate::Target;

pub const SNAPSHOT: Target = Target {
    run: |input| {
        MATCH.with_borrow_mut(|(simulation, _)| {
            if simulation.load(input).is_ok() {
                look(simulation);
                (0..5).for_each(|_| simulation.run_turn(&Turn::default()));
                look(simulation);
            }
        });
    },
    seeds: || MATCH.with_borrow(|(_, stages)| stages.iter().map(Snapshot::to_bytes).collect()),
};

pub const COMMANDS: Target = Target {
    run: |input| {
        MATCH.with_borrow_mut(|(simulation, stages)| {
            _ = play(simulation, stages, &mut Unstructured::new(input));
            assert_sound(simulation);
        });
    },
    seeds: || {
        let mut rng = Rng::new(1);
        Vec::from_iter((0..20).map(|_| Vec::from_iter((0..200).map(|_| rng.next_u32() as u8))))
    },
};

thread_local! {
    /// A match between bots, and its state at each half minute. Its caches stay warm.
    static MATCH: RefCell<(Simulation<Skirmish>, Vec<Snapshot<Skirmish>>)> = {
        let mut setup = Setup::new(1, 2);
        setup.players.iter_mut().for_each(|player| player.bot = Some(2));
        Choices { map: Some(small_map()), ..Choices::default() }.apply(&mut setup).unwrap();
        let (mut simulation, mut stages) = (Simulation::new(&setup).unwrap(), Vec::new());
        while stages.len() < 8 && simulation.outcome().is_none() {
            stages.push(simulation.snapshot().clone());
            (0..150).for_each(|_| simulation.run_turn(&Turn::default()));
        }
        RefCell::new((simulation, stages))
    };
}

pub fn small_map() -> Source {
    Source { name: "small".into(), text: include_str!("small.map").into() }
}

/// A state that the rules have reached must be one that a returning peer accepts.
pub fn assert_sound(simulation: &mut Simulation<Skirmish>) {
    look(simulation);
    let (bytes, checksum) = (simulation.snapshot().to_bytes(), simulation.checksum());
    simulation.load(&bytes).expect("the game loads its own state");
    assert_eq!(simulation.checksum(), checksum);
}

fn look(simulation: &mut Simulation<Skirmish>) {
    simulation.view(None);
    simulation.outcome();
    for seat in simulation.setup().seats() {
        simulation.view(Some(seat));
        simulation.game().statistics(simulation.state(), seat);
    }
}

fn play(
    simulation: &mut Simulation<Skirmish>,
    stages: &[Snapshot<Skirmish>],
    input: &mut Unstructured<'_>,
) -> arbitrary::Result<()> {
    simulation.restore(input.choose(stages)?);
    for _ in 0..24 {
        let (view, mut turn) = (simulation.view(None), Turn::default());
        let mut choices = Chooser { input, view: &view };
        for _ in 0..=choices.input.int_in_range(0..=3)? {
            choices.add_to(&mut turn)?;
        }
        simulation.run_turn(&turn);
        (0..input.int_in_range(0..=6)?).for_each(|_| simulation.run_turn(&Turn::default()));
        if input.is_empty() {
            break;
        }
    }
    Ok(())
}

/// Turns bytes into inputs that mostly name real units and places, and sometimes anything at all.
struct Chooser<'a, 'b> {
    input: &'a mut Unstructured<'b>,
    view: &'a View,
}

impl Chooser<'_, '_> {
    fn add_to(&mut self, turn: &mut Turn<Command>) -> arbitrary::Result<()> {
        use Presence::{Away, Back, Computer, Left};
        let seat = Seat(self.input.int_in_range(0..=2)?);
        let input = match self.input.int_in_range(0..=31)? {
            0..20 => Input::Command(Command::Order {
                units: self.ids()?,
                order: self.order()?,
                queued: self.input.arbitrary()?,
            }),
            20..24 => Input::Command(Command::Train { buildings: self.ids()?, kind: self.kind()? }),
            24..26 => Input::Command(Command::Rally { buildings: self.ids()?, to: self.place()? }),
            26..28 => {
                Input::Command(Command::Cancel { building: self.id()?, item: self.kind()?.0 })
            }
            28 => Input::Command(Command::Resign),
            29 => Input::Pause(self.input.arbitrary()?),
            30 => Input::Speed(self.input.arbitrary()?),
            _ => {
                let presence = *self.input.choose(&[Away, Back, Left, Computer])?;
                turn.events.push(SeatEvent { seat, presence });
                return Ok(());
            }
        };
        turn.inputs.push((seat, input));
        Ok(())
    }

    fn order(&mut self) -> arbitrary::Result<Order> {
        Ok(match self.input.int_in_range(0..=8)? {
            0 => Order::Stop,
            1 => Order::Hold,
            2 => Order::Move(self.place()?),
            3 => Order::AttackMove(self.place()?),
            4 => Order::March(self.place()?),
            5 => Order::Patrol(self.place()?),
            6 => Order::Attack(self.id()?),
            7 => Order::Mine(self.id()?),
            _ => Order::Build(self.kind()?, self.place()?),
        })
    }

    fn is_wild(&mut self) -> arbitrary::Result<bool> {
        Ok(self.input.arbitrary::<u8>()? >= 224)
    }

    fn kind(&mut self) -> arbitrary::Result<KindId> {
        let most = if self.is_wild()? { u8::MAX } else { 12 };
        self.input.int_in_range(0..=most).map(KindId)
    }

    fn place(&mut self) -> arbitrary::Result<Vec2> {
        let bits = if self.is_wild()? { i32::MIN..=i32::MAX } else { 0..=48 << 16 };
        Ok(Vec2::from_bits(self.input.int_in_range(bits.clone())?, self.input.int_in_range(bits)?))
    }

    fn id(&mut self) -> arbitrary::Result<Id> {
        if self.is_wild()? {
            return self.input.arbitrary().map(Id::from_bits);
        }
        let units = self.view.units.iter().map(|unit| unit.id);
        let known = Vec::from_iter(units.chain(self.view.ore.iter().map(|ore| ore.id)));
        self.input.choose(&known).copied()
    }

    fn ids(&mut self) -> arbitrary::Result<Ids> {
        match self.input.int_in_range(0..=3)? {
            0 => Ok(self.view.units.iter().map(|unit| unit.id).collect()),
            count => (0..count).map(|_| self.id()).collect(),
        }
    }
}
