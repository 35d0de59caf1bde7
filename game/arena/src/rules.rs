//! The state, and the game that runs it.

use std::marker::PhantomData;

use warstep_engine::state::DecodeError;
use warstep_engine::{
    Bot, Game, Id, MAX_SEATS, Modules, Num, Outcome, Rng, Seat, Setup, SetupError, State, Tick,
    Vec2, World, num, ratio,
};

use crate::bot::Chaser;
use crate::{Buttons, Disc, Effect, FLOAT_ORDER, FLOAT_ORDERS, Number, SIZE, View, systems};

/// The key in `Setup::options` for the goals that end a match. Without it a match never ends.
pub const GOALS_TO_WIN: &str = "goals";

/// Where a disc is, and how far it goes in a second.
#[derive(Clone, Copy, Debug, State)]
pub struct Body<N> {
    pub(crate) position: [N; 2],
    pub(crate) velocity: [N; 2],
}

/// Marks a player's disc.
#[derive(Clone, Copy, Debug, State)]
pub struct Pilot {
    pub(crate) held: Buttons,
}

pub(crate) fn radius(id: Id) -> Num {
    if id.owner() == Seat::NEUTRAL { ratio(1, 2) } else { ratio(7, 8) }
}

/// Everything that changes in a match.
#[derive(Clone, Debug, State)]
pub struct Rink<N: Number> {
    pub(crate) world: World<(Body<N>, Pilot)>,
    pub(crate) score: [u32; 2],
    pub(crate) rng: Rng,
}

/// The rules, over either kind of [`Number`].
#[derive(Debug)]
pub struct Rules<N> {
    pub(crate) tick_hz: u16,
    pub(crate) scaled: bool,
    turn_ticks: u8,
    goals_to_win: Option<u32>,
    /// The team that each side plays for.
    teams: [Option<u8>; 2],
    number: PhantomData<N>,
}

impl<N: Number> Rules<N> {
    fn new(setup: &Setup) -> Result<Self, SetupError> {
        let refuse =
            |key, wanted, text| SetupError(format!("{key} must be {wanted}, not {text:?}"));
        let scaled = match setup.options.get(FLOAT_ORDER) {
            Some(text) if !FLOAT_ORDERS.contains(&text.as_str()) => {
                return Err(refuse(FLOAT_ORDER, "direct or scaled", text));
            }
            text => text.is_some_and(|text| text == FLOAT_ORDERS[1]),
        };
        let goals_to_win = setup.options.get(GOALS_TO_WIN).map(|text| {
            let goals = text.parse().ok().filter(|&goals| goals > 0);
            goals.ok_or_else(|| refuse(GOALS_TO_WIN, "a whole number from 1", text))
        });
        Ok(Self {
            tick_hz: setup.tick_hz,
            scaled,
            turn_ticks: setup.turn_ticks,
            goals_to_win: goals_to_win.transpose()?,
            teams: [0, 1].map(|side| setup.players.get(side).map(|player| player.team)),
            number: PhantomData,
        })
    }
}

impl<N: Number> Game for Rules<N> {
    const NAME: &'static str = N::GAME;
    const RULES_VERSION: u32 = 1;
    const APPLICATION: &'static str = "Warstep Arena";
    const MODULES: Modules<Self> = N::MODULES;
    type State = Rink<N>;
    type Command = Buttons;
    type View = View;
    type Effect = Effect;

    fn start(setup: &Setup) -> Result<(Self, Rink<N>), SetupError> {
        let mut rink = Rink { world: World::default(), score: [0; 2], rng: Rng::new(setup.seed) };
        for seat in setup.seats() {
            let x = [5, SIZE[0] - 5][seat.index() % 2];
            let y = [9, 5, 13, 2][seat.index() / 2];
            let body = Body::<N> { position: [x, y].map(whole), velocity: [0, 0].map(whole) };
            rink.world.spawn(seat, (body, Pilot { held: Buttons::NONE }));
        }
        rink.world.spawn(Seat::NEUTRAL, (systems::serve::<N>(&mut rink.rng),));
        Ok((Self::new(setup)?, rink))
    }

    fn step(&mut self, rink: &mut Rink<N>, tick: &mut Tick<'_, Self>) {
        tick.system("steer", self, rink, systems::steer);
        tick.system("travel", self, rink, systems::travel);
        tick.system("bump", self, rink, systems::bump);
        tick.system("score", self, rink, systems::score);
    }

    fn view(&mut self, rink: &Rink<N>, _: Option<Seat>) -> View {
        let disc = |(&id, body): (&Id, &Body<N>)| Disc {
            id,
            seat: Some(id.owner()).filter(|&seat| seat != Seat::NEUTRAL),
            position: Vec2::new(body.position[0].to_num(), body.position[1].to_num()),
        };
        let discs = rink.world.query::<(&Id, &Body<N>)>().iter().map(disc).collect();
        View { discs, score: rink.score }
    }

    fn guess(last: &[Buttons]) -> Vec<Buttons> {
        last.last().into_iter().copied().collect()
    }

    fn outcome(&self, rink: &Rink<N>) -> Option<Outcome> {
        let goals_to_win = self.goals_to_win?;
        let side = rink.score.iter().position(|&goals| goals >= goals_to_win)?;
        Some(Outcome { winner: self.teams[side] })
    }

    fn validate(&self, rink: &Rink<N>) -> Result<(), DecodeError> {
        match rink.world.len() {
            discs if discs <= MAX_SEATS + 1 => Ok(()),
            _ => Err(DecodeError::Invalid("number of discs")),
        }
    }

    fn units(&self, rink: &Rink<N>) -> u32 {
        rink.world.len() as u32
    }

    fn statistics(&self, rink: &Rink<N>, seat: Seat) -> Vec<(String, i64)> {
        vec![("goals".to_owned(), rink.score[seat.index() % 2].into())]
    }

    fn inspect(&self, rink: &Rink<N>, id: Id) -> Option<Vec<(&'static str, String)>> {
        rink.world.inspect(id)
    }

    fn bot(&self, seat: Seat, seed: u64) -> Option<Box<dyn Bot<Self>>> {
        let turn_micros = 1_000_000 * u32::from(self.turn_ticks) / u32::from(self.tick_hz);
        Some(Box::new(Chaser::new(seat, seed, turn_micros)))
    }

    fn corrupt(&self, rink: &mut Rink<N>) -> bool {
        let body = rink.world.query_mut::<&mut Body<N>>().into_iter().next();
        body.map(|body| body.position[0] = body.position[0] + N::of(ratio(1, 64))).is_some()
    }
}

pub(crate) fn whole<N: Number>(value: i32) -> N {
    N::of(num(value))
}
