use warstep_engine::{Game, Input, Seat, Setup, SetupError, Simulation, Tick, Turn};

/// Notes each command, and the tick that it ran on.
struct Diary;

impl Game for Diary {
    const NAME: &'static str = "diary";
    const RULES_VERSION: u32 = 1;
    type State = Vec<(u32, Seat, u8)>;
    type Command = u8;
    type View = ();
    type Effect = ();

    fn start(_: &Setup) -> Result<(Self, Self::State), SetupError> {
        Ok((Self, Vec::new()))
    }

    fn step(&mut self, state: &mut Self::State, tick: &mut Tick<'_, Self>) {
        state.extend(tick.commands.iter().map(|&(seat, command)| (tick.number, seat, command)));
    }

    fn view(&mut self, _: &Self::State, _: Option<Seat>) {}
}

fn turn(inputs: &[Input<u8>]) -> Turn<u8> {
    Turn {
        events: Vec::new(),
        inputs: inputs.iter().map(|input| (Seat(1), input.clone())).collect(),
    }
}

#[test]
fn commands_given_in_a_pause_run_once_and_in_order_when_it_ends() {
    let mut simulation = Simulation::<Diary>::new(&Setup::new(0, 2)).unwrap();
    simulation.run_turn(&turn(&[Input::Command(1)]));
    simulation.run_turn(&turn(&[Input::Pause(true), Input::Command(2)]));
    simulation.run_turn(&turn(&[Input::Command(3), Input::Speed(9999)]));
    assert_eq!(
        (simulation.turn(), simulation.game_ticks(), simulation.speed_percent()),
        (3, 4, 100)
    );
    let mut restored = Simulation::<Diary>::new(&Setup::new(0, 2)).unwrap();
    restored.load(&simulation.snapshot().to_bytes()).unwrap();
    restored.run_turn(&turn(&[Input::Command(4), Input::Pause(false)]));
    restored.run_turn(&Turn::of_commands([(Seat(5), 9)]));
    assert_eq!(
        restored.state(),
        &[(0, 1), (4, 2), (4, 3), (4, 4)].map(|(tick, it)| (tick, Seat(1), it))
    );
    assert_eq!(restored.commands_run(), 4);
}

#[test]
fn a_setup_past_a_limit_is_refused_with_the_limit() {
    let error = Simulation::<Diary>::new(&Setup::new(0, 9)).err().unwrap();
    assert_eq!(error.0, "the number of seats must be from 1 to 8, not 9");
}
