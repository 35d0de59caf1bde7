//! What a viewer marks on its timeline and draws in its graphs.

use warstep_engine::{Input, MAX_SEATS, Seat, SeatEvent};

use crate::{Record, Statistics, Summary};

/// The most statistics that a timeline holds. A longer match has them further apart.
pub const MAX_TIMELINE_STATISTICS: usize = 4096;

/// What happened when, all in the order of time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    /// The seats' metrics.
    pub statistics: Vec<Statistics>,
    /// The commands in each minute that has any.
    pub actions: Vec<Actions>,
    /// What the players said.
    pub chat: Vec<Chat>,
    /// Each drop, return and departure, with its turn.
    pub seat_events: Vec<(u32, SeatEvent)>,
}

/// The commands of one minute. A computer seat plays inside the simulation, and gives none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Actions {
    /// Counted from 0, in the game's time.
    pub minute: u32,
    /// How many each seat gave.
    pub commands: [u32; MAX_SEATS],
}

/// One line of chat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chat {
    /// When it was said.
    pub turn: u32,
    /// Who said it.
    pub seat: Seat,
    /// The user's text.
    pub text: String,
    /// Whether only allies were shown it.
    pub allies_only: bool,
}

impl Timeline {
    pub(crate) fn add_record<C>(&mut self, summary: &Summary, record: Record<C>) {
        match record {
            Record::Turn(turn) => {
                self.seat_events.extend(turn.turn.events.iter().map(|&event| (turn.number, event)));
                for (seat, input) in turn.turn.inputs {
                    match input {
                        Input::Command(_) => self.count_command(summary, turn.number, seat),
                        Input::Chat { text, allies_only } => {
                            self.chat.push(Chat { turn: turn.number, seat, text, allies_only });
                        }
                        Input::Pause(_) | Input::Speed(_) => {}
                    }
                }
            }
            Record::Statistics(statistics) => {
                self.statistics.pop_if(|last| last.turn == statistics.turn);
                if self.statistics.len() == MAX_TIMELINE_STATISTICS {
                    drop_every_second(&mut self.statistics);
                }
                self.statistics.push(statistics);
            }
            _ => {}
        }
    }

    fn count_command(&mut self, summary: &Summary, turn: u32, seat: Seat) {
        let minute = (summary.time_at(turn).as_secs() / 60) as u32;
        if self.actions.last().is_none_or(|last| last.minute != minute) {
            self.actions.push(Actions { minute, commands: [0; MAX_SEATS] });
        }
        let last = self.actions.last_mut();
        if let Some(count) = last.and_then(|last| last.commands.get_mut(seat.index())) {
            *count = count.saturating_add(1);
        }
    }
}

/// Keeps the first item and every second one after it.
pub(crate) fn drop_every_second<T>(items: &mut Vec<T>) {
    let mut keep = false;
    items.retain(|_| {
        keep = !keep;
        keep
    });
}
