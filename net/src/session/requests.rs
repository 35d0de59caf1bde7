//! Routes the user's inputs and actions.

use warstep_engine::{Game, Input};
use web_time::Instant;

use super::undelivered::describe_input;

use super::playing::Playing;
use super::role::Role;
use crate::api::{Action, Event};
use crate::limits::{self};
use crate::mesh::Mesh;
use crate::outputs::Outputs;
use crate::recording::StorageTask;
use crate::sync::WireInput;
use crate::timeouts::TIMEOUTS;
use crate::wire::RemovalReason;

use super::{Session, Timer};

impl<G: Game> Session<G> {
    pub fn handle_input(
        &mut self,
        now: Instant,
        input: Input<G::Command>,
        outputs: &mut Outputs<G>,
    ) {
        let is_submitted = match (&mut self.role, &self.replica, &input) {
            _ if self.is_quitting => false,
            (Role::Playing(playing), Some(replica), Input::Chat { text, allies_only: true }) => {
                let is_submitted = playing.submit_team_chat(
                    now,
                    text,
                    replica.get_setup(),
                    self.membership.get_config(),
                );
                is_submitted
                    .then(|| {
                        self.history.record_team_chat(
                            playing.get_member().get_seat(),
                            text.clone(),
                            replica.get_setup(),
                            outputs,
                        )
                    })
                    .is_some()
            }
            (Role::Playing(playing), _, input) => {
                let encoded = match input {
                    Input::Command(command) => {
                        self.ruleset.encode_command(command).map(WireInput::Command)
                    }
                    &Input::Pause(is_paused) => Some(WireInput::Pause(is_paused)),
                    &Input::Speed(percent) => Some(WireInput::Speed(percent)),
                    Input::Chat { text, .. } => Some(WireInput::Chat(text.clone())),
                };
                encoded.is_some_and(|encoded| playing.get_member_mut().submit_input(&encoded))
            }
            _ => false,
        };
        if !is_submitted {
            outputs.push_event(Event::Undelivered { commands: vec![describe_input(&input)] });
        }
    }

    pub fn handle_action(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        action: Action,
        outputs: &mut Outputs<G>,
    ) {
        let members = self.membership.get_config().get_members();
        self.expire_timers(now);
        match (action, self.role.get_playing_mut().map(Playing::get_member_mut)) {
            (Action::SetDelay(delay), member) => {
                self.peer_config.delay = delay;
                member.into_iter().for_each(|member| member.set_delay(delay));
            }
            (Action::SetRollback(ticks), _) if ticks > limits::ROLLBACK_TICKS => {
                outputs.push_warning(format!(
                    "The rollback window is from 0 to {} ticks, not {ticks}",
                    limits::ROLLBACK_TICKS
                ));
            }
            (Action::SetRollback(ticks), Some(member)) => member.set_prediction_window(ticks),
            (Action::SetBot(has_bot), _) => self.has_bot = has_bot,
            (Action::Kick(seat), Some(_))
                if members.get_lowest() == self.seat
                    && Some(seat) != self.seat
                    && members.contains(seat) =>
            {
                self.membership.request_removal(seat, RemovalReason::Kicked);
            }
            (Action::GoOnAlone, _) => self.fork_without_quorum(now, mesh, outputs),
            (Action::Save(path), _) => {
                match self.get_replica().map(|replica| replica.get_committed_state().clone()) {
                    Some(state) => self.history.push_task(StorageTask::Save {
                        path,
                        match_id: self.rng.generate_u64(),
                        state,
                    }),
                    None => outputs
                        .push_warning("The match cannot be saved before it has loaded".into()),
                }
            }
            (Action::Quit, member) => {
                let is_needed =
                    member.is_some() && members.len() > 1 && self.get_no_quorum_time(now).is_none();
                if !std::mem::replace(&mut self.is_quitting, true) {
                    self.timers.set_deadline(Timer::Quit, now + TIMEOUTS.quit);
                }
                (!is_needed).then(|| self.end_session(now, None, outputs));
            }
            _ => {}
        }
    }
}
