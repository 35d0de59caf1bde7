//! Every seat's inputs for the uncommitted turns, and the membership events in those turns.

use std::collections::BTreeMap;

use bytes::Bytes;
use warstep_engine::{EncodedCommand, Input, MAX_SEATS, Presence, Seat, SeatEvent, Turn};

use super::turn_input::{WireInput, decode_turn_input};
use crate::seat_set::SeatSet;
use crate::wire::{InputBatch, InputQueuesSnapshot, MemberStatus, MembershipConfig};

#[derive(Clone, Default)]
struct InputQueue {
    /// The first turn whose input is missing, while the seat is a member.
    next_expected_turn: Option<u32>,
    /// Before `next_expected_turn`, an absent turn has no inputs.
    inputs: BTreeMap<u32, Bytes>,
    byte_count: usize,
    /// The input before `next_expected_turn`, from which missing ones are predicted.
    last_input: Bytes,
}

impl InputQueue {
    fn insert(&mut self, turn: u32, input: Bytes) {
        let Some(next_turn) =
            self.next_expected_turn.as_mut().filter(|next_turn| turn >= **next_turn)
        else {
            return;
        };
        self.inputs.entry(turn).or_insert_with(|| {
            self.byte_count += input.len();
            input
        });
        while let Some(input) = self.inputs.get(next_turn).filter(|_| *next_turn < u32::MAX) {
            self.last_input = input.clone();
            *next_turn += 1;
        }
    }

    fn close_at(&mut self, end_turn: u32) {
        self.inputs.split_off(&end_turn);
        self.byte_count = self.inputs.values().map(Bytes::len).sum();
        (self.next_expected_turn, self.last_input) = (None, Bytes::new());
    }
}

#[derive(Default)]
pub struct InputQueues {
    committed_turn_count: u32,
    queues: [InputQueue; MAX_SEATS],
    bot_seats: SeatSet,
    events: Vec<(u32, SeatEvent)>,
    /// Turns whose state the log must hold, if they are committed with this checksum.
    forced_resyncs: Vec<(u32, u64)>,
    /// Paxos promises, cleared by the next epoch: inputs from `frozen_seats` are rejected, and turns
    /// from `hold_turn` on are not confirmed.
    frozen_seats: SeatSet,
    hold_turn: Option<u32>,
    /// Rises whenever a turn's inputs may have changed.
    version: u64,
}

impl InputQueues {
    /// `events` are in `first_turn`.
    pub fn new(
        first_turn: u32,
        config: &MembershipConfig,
        events: impl IntoIterator<Item = SeatEvent>,
    ) -> Self {
        let events = events.into_iter().map(|event| (first_turn, event)).collect();
        let mut result = Self {
            committed_turn_count: first_turn,
            events,
            bot_seats: config.get_bot_seats(),
            ..Self::default()
        };
        for seat in config.get_members().iter() {
            result.queues[seat.index()].next_expected_turn = Some(first_turn);
        }
        result
    }

    pub fn to_snapshot(&self) -> InputQueuesSnapshot {
        let batches = std::array::from_fn(|index| self.get_batch(Seat(index as u8)));
        InputQueuesSnapshot {
            batches,
            events: self.events.clone(),
            forced_resyncs: self.forced_resyncs.clone(),
        }
    }

    pub fn from_snapshot(
        first_turn: u32,
        config: &MembershipConfig,
        snapshot: InputQueuesSnapshot,
    ) -> Self {
        let mut result = Self::new(first_turn, config, []);
        (result.events, result.forced_resyncs) = (snapshot.events, snapshot.forced_resyncs);
        for (queue, batch) in result.queues.iter_mut().zip(snapshot.batches) {
            let is_member = queue.next_expected_turn.replace(first_turn).is_some();
            batch.into_turns().for_each(|(turn, input)| queue.insert(turn, input));
            queue.next_expected_turn.take_if(|_| !is_member);
        }
        result
    }

    /// A seat's uncommitted inputs, up to the first that is missing.
    pub fn get_batch(&self, seat: Seat) -> InputBatch {
        let (queue, first_turn) = (&self.queues[seat.index()], self.committed_turn_count);
        let last_held = queue.inputs.last_key_value().map_or(first_turn, |(turn, _)| turn + 1);
        let turns = first_turn..queue.next_expected_turn.unwrap_or(last_held);
        InputBatch { first_turn, inputs: turns.map(|turn| self.get_input(seat, turn)).collect() }
    }

    pub fn get_input(&self, seat: Seat, turn: u32) -> Bytes {
        self.queues[seat.index()].inputs.get(&turn).cloned().unwrap_or_default()
    }

    pub fn get_committed_turn_count(&self) -> u32 {
        self.committed_turn_count
    }

    pub fn get_next_expected_turn(&self, seat: Seat) -> Option<u32> {
        self.queues[seat.index()].next_expected_turn
    }

    pub fn get_byte_count(&self, seat: Seat) -> usize {
        self.queues[seat.index()].byte_count
    }

    pub fn get_version(&self) -> u64 {
        self.version
    }

    /// Whether a seat's input for `turn` would be new, and is not frozen.
    pub fn is_expected(&self, seat: Seat, turn: u32) -> bool {
        let queue = &self.queues[seat.index()];
        let next_turn = queue.next_expected_turn.filter(|_| !self.frozen_seats.contains(seat));
        next_turn.is_some_and(|next_turn| turn >= next_turn) && !queue.inputs.contains_key(&turn)
    }

    pub fn insert_input(&mut self, seat: Seat, turn: u32, input: Bytes) {
        self.queues[seat.index()].insert(turn, input);
        self.version += 1;
    }

    /// The first turn that cannot be confirmed yet.
    pub fn get_ready_turn_count(&self) -> u32 {
        self.queues
            .iter()
            .filter_map(|queue| queue.next_expected_turn)
            .chain(self.hold_turn)
            .min()
            .unwrap_or(0)
    }

    /// The members whose input for `turn` is missing.
    pub fn find_missing_seats(&self, turn: u32) -> SeatSet {
        SeatSet::ALL.filter(|seat| {
            self.get_next_expected_turn(seat).is_some_and(|next_turn| next_turn <= turn)
        })
    }

    pub fn freeze_seats(&mut self, seats: SeatSet) {
        self.frozen_seats = self.frozen_seats | seats;
    }

    /// Promises not to confirm `turn`, unless a turn is held already. Returns the one that is held.
    pub fn hold_turn(&mut self, turn: u32) -> u32 {
        *self.hold_turn.get_or_insert(turn)
    }

    /// Makes the changes of the next epoch.
    pub fn apply_config(&mut self, config: &MembershipConfig) {
        (self.frozen_seats, self.hold_turn) = (SeatSet::NONE, None);
        self.version += 1;
        for (seat, batch) in
            config.final_inputs.iter().filter(|(seat, _)| SeatSet::ALL.contains(*seat))
        {
            batch
                .clone()
                .into_turns()
                .for_each(|(turn, input)| self.insert_input(*seat, turn, input));
        }
        for (seat, queue) in SeatSet::ALL.iter().zip(&mut self.queues) {
            match config.get_status(seat) {
                MemberStatus::Removed { epoch, end_turn, reason } if epoch == config.epoch => {
                    queue.close_at(end_turn);
                    self.events
                        .push((end_turn, SeatEvent { seat, presence: reason.to_presence() }));
                }
                MemberStatus::Active { epoch, first_turn, .. } if epoch == config.epoch => {
                    queue.next_expected_turn = Some(first_turn);
                    self.events.push((first_turn, SeatEvent { seat, presence: Presence::Back }));
                }
                _ => {}
            }
        }
        let forced = config.resolution.filter(|resolution| resolution.is_forced_resync);
        self.forced_resyncs.extend(forced.map(|resolution| (resolution.turn, resolution.checksum)));
    }

    pub fn is_forced_resync(&self, turn: u32, checksum: u64) -> bool {
        self.forced_resyncs.contains(&(turn, checksum))
    }

    /// A turn's inputs in seat order. `predict` gives a seat's missing commands from its last ones.
    pub fn build_turn(
        &self,
        turn: u32,
        predict: impl Fn(Vec<EncodedCommand>) -> Vec<EncodedCommand>,
    ) -> Turn<EncodedCommand> {
        let events = self.events.iter().filter(|(event_turn, _)| *event_turn == turn);
        let mut result =
            Turn { events: events.map(|&(_, event)| event).collect(), inputs: Vec::new() };
        for (sender, queue) in SeatSet::ALL.iter().zip(&self.queues) {
            let decode = |bytes: &Bytes| {
                let is_allowed = |input: &WireInput| !matches!(input, WireInput::BotCommand(seat, _) if !self.bot_seats.contains(*seat));
                let inputs = decode_turn_input(bytes).into_iter().flatten().filter(is_allowed);
                Turn {
                    events: Vec::new(),
                    inputs: inputs.map(|input| input.into_input(sender)).collect(),
                }
            };
            if let Some(bytes) = queue.inputs.get(&turn) {
                result.inputs.extend(decode(bytes).inputs);
            } else if queue.next_expected_turn.is_some_and(|next_turn| next_turn <= turn) {
                let last = decode(&queue.last_input);
                for seat in
                    SeatSet::from_iter(last.commands().map(|(seat, _)| seat)).with(sender).iter()
                {
                    let commands = last
                        .commands()
                        .filter(|&(owner, _)| owner == seat)
                        .map(|(_, command)| command.clone());
                    result.inputs.extend(
                        predict(commands.collect())
                            .into_iter()
                            .map(|command| (seat, Input::Command(command))),
                    );
                }
            }
        }
        result.inputs.sort_by_key(|&(seat, _)| seat);
        result
    }

    /// Drops the first uncommitted turn.
    pub fn commit_turn(&mut self) {
        for queue in &mut self.queues {
            queue.byte_count -=
                queue.inputs.remove(&self.committed_turn_count).map_or(0, |input| input.len());
        }
        self.committed_turn_count += 1;
        self.events.retain(|&(turn, _)| turn >= self.committed_turn_count);
        self.forced_resyncs.retain(|&(turn, _)| turn >= self.committed_turn_count);
    }
}

#[cfg(test)]
mod tests {
    use warstep_engine::Rng;

    use super::*;
    use crate::wire::{self, RemovalReason};

    fn create_config() -> MembershipConfig {
        MembershipConfig::new(1, [Seat(0), Seat(1)].into_iter().collect(), 0)
    }

    fn encode_command(number: u32) -> Bytes {
        wire::encode(&WireInput::Command(EncodedCommand::encode(&number)))
    }

    fn get_commands(queues: &InputQueues, turn: u32) -> Vec<(u8, u32)> {
        let turn = queues.build_turn(turn, |last| last);
        turn.commands().map(|(seat, command)| (seat.0, command.decode().unwrap())).collect()
    }

    #[test]
    fn any_order_of_arrival_with_duplicates_gives_the_same_turns() {
        for seed in 0..200 {
            let (mut queues, mut rng) = (InputQueues::new(0, &create_config(), []), Rng::new(seed));
            let mut has_arrived = [[false; 20]; 2];
            while queues.get_committed_turn_count() < 20 {
                let (seat, turn) = (rng.below(2), rng.below(20));
                let is_duplicate =
                    std::mem::replace(&mut has_arrived[seat as usize][turn as usize], true);
                assert_eq!(queues.is_expected(Seat(seat as u8), turn), !is_duplicate);
                queues.insert_input(
                    Seat(seat as u8),
                    turn,
                    encode_command(if is_duplicate { 999 } else { 100 * seat + turn }),
                );
                let complete = (0..20)
                    .take_while(|&turn| has_arrived[0][turn] && has_arrived[1][turn])
                    .count() as u32;
                assert_eq!(queues.get_ready_turn_count(), complete);
                if rng.chance(1, 2) {
                    queues = InputQueues::from_snapshot(
                        queues.get_committed_turn_count(),
                        &create_config(),
                        queues.to_snapshot(),
                    );
                    assert_eq!(queues.get_ready_turn_count(), complete);
                    for (seat, turns) in SeatSet::ALL.iter().zip(&mut has_arrived) {
                        turns[queues.get_next_expected_turn(seat).unwrap() as usize..].fill(false);
                    }
                }
                for turn in queues.get_committed_turn_count()..complete {
                    assert_eq!(get_commands(&queues, turn), [(0, turn), (1, 100 + turn)]);
                    queues.commit_turn();
                }
            }
            assert_eq!([0, 1].map(|seat| queues.get_byte_count(Seat(seat))), [0, 0]);
        }
    }

    #[test]
    fn a_missing_input_is_predicted_and_a_bot_command_counts_only_for_a_bot_seat() {
        let mut queues = InputQueues::new(0, &create_config(), []);
        let for_seat =
            |seat| wire::encode(&WireInput::BotCommand(Seat(seat), EncodedCommand::encode(&7)));
        queues.insert_input(
            Seat(0),
            0,
            [for_seat(2), for_seat(1), encode_command(5)].concat().into(),
        );
        assert_eq!(get_commands(&queues, 0), [(0, 5), (2, 7)]);
        assert_eq!(get_commands(&queues, 3), [(0, 5), (2, 7)]);
    }

    #[test]
    fn a_promise_binds_until_the_next_epoch_which_supplies_the_final_inputs() {
        let mut queues = InputQueues::new(0, &create_config(), []);
        (0..9).for_each(|turn| queues.insert_input(Seat(0), turn, Bytes::new()));
        (0..4).for_each(|turn| queues.insert_input(Seat(1), turn, encode_command(turn)));
        queues.freeze_seats(SeatSet::from_seat(Seat(1)));
        assert!(!queues.is_expected(Seat(1), 4));
        assert_eq!(
            (queues.hold_turn(2), queues.hold_turn(7), queues.get_ready_turn_count()),
            (2, 2, 2)
        );

        let mut config = create_config().create_successor();
        config.seats[1] =
            MemberStatus::Removed { epoch: 1, end_turn: 5, reason: RemovalReason::Timeout };
        config.final_inputs =
            vec![(Seat(1), InputBatch { first_turn: 4, inputs: vec![encode_command(4)] })];
        queues.apply_config(&config);
        assert_eq!(
            (queues.get_ready_turn_count(), get_commands(&queues, 4), get_commands(&queues, 5)),
            (9, vec![(1, 4)], vec![])
        );
        assert_eq!(
            queues.build_turn(5, |last| last).events,
            [SeatEvent { seat: Seat(1), presence: Presence::Away }]
        );
    }
}
