//! Routes the results of jobs.

use warstep_engine::Game;
use web_time::Instant;

use super::role::{Conclusion, Role};
use super::undelivered::report_undelivered;
use crate::api::{Event, MatchResult};
use crate::error::Error;
use crate::job::JobOutput;
use crate::limits::sanitize_line;
use crate::mesh::Mesh;
use crate::outputs::Outputs;
use crate::recording::{StorageResult, StorageTask};
use crate::replica::{PreparedMatch, Replica, ReplicaEvent};
use crate::wire::Lineage;

use super::Session;

impl<G: Game> Session<G> {
    pub(super) fn set_replica(&mut self, prepared: PreparedMatch<G>, outputs: &mut Outputs<G>) {
        if let Some(module) =
            self.ruleset.module().filter(|_| self.peer_config.workers.threads() > 1)
        {
            outputs.push_warning(format!(
                "The match runs on one thread, in rules module {}",
                module.name()
            ));
        }
        self.replica = Some(Replica::new(
            prepared,
            self.seat,
            !self.peer_config.headless,
            self.peer_config.corrupt_at,
        ));
    }

    pub fn handle_job_output(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        output: JobOutput<G>,
        outputs: &mut Outputs<G>,
    ) {
        match output {
            JobOutput::Prepared(Ok(prepared)) => {
                self.set_replica(prepared, outputs);
                self.role
                    .get_follower_mut()
                    .into_iter()
                    .for_each(|follower| follower.reset_no_source_time(now));
                self.expire_timers(now);
            }
            JobOutput::Prepared(Err(error)) => self.fail_to_load(now, &error, outputs),
            JobOutput::Simulated(result) => {
                let event =
                    self.replica.as_mut().and_then(|replica| replica.handle_result(now, *result));
                event
                    .into_iter()
                    .for_each(|event| self.handle_replica_event(now, mesh, event, outputs));
            }
            JobOutput::StateEncoded(target, Ok(payload)) => self
                .role
                .get_playing_mut()
                .into_iter()
                .for_each(|playing| playing.handle_encoded(target, payload.clone())),
            JobOutput::StateEncoded(_, Err(error)) => {
                outputs.push_warning(format!("The state cannot be sent to another peer: {error}"))
            }
            JobOutput::Stored(result) => self.handle_storage_result(now, *result, outputs),
            _ => {}
        }
    }

    pub(super) fn fail_to_load(&mut self, now: Instant, error: &Error, outputs: &mut Outputs<G>) {
        self.end_session(now, Some(format!("the match cannot be loaded: {error}")), outputs);
    }

    fn handle_replica_event(
        &mut self,
        now: Instant,
        mesh: &Mesh,
        event: ReplicaEvent,
        outputs: &mut Outputs<G>,
    ) {
        match (event, &mut self.role) {
            (ReplicaEvent::Ran { bot_commands, end_tick }, Role::Playing(playing)) => {
                playing.get_member_mut().handle_run(now, end_tick);
                let refused = playing.submit_bot_commands(bot_commands);
                report_undelivered(&self.ruleset, refused.into_iter())
                    .into_iter()
                    .for_each(|event| outputs.push_event(event));
            }
            (ReplicaEvent::Loaded(result), Role::Playing(playing)) => {
                playing.handle_repair_result(now, result.is_ok(), outputs)
            }
            (ReplicaEvent::Loaded(Err(error)), _) => self.fail_to_load(now, &error, outputs),
            (ReplicaEvent::Loaded(Ok(())), Role::Joining(follower) | Role::Following(follower)) => {
                let config = follower.handle_loaded(now);
                config
                    .into_iter()
                    .for_each(|config| self.handle_snapshot_loaded(now, mesh, *config, outputs));
            }
            (ReplicaEvent::Concluded { checksum, statistics }, Role::Ended(termination)) => {
                let Some(replica) = &self.replica else { return };
                let (state, crash) =
                    (replica.get_committed_state().clone(), replica.get_confirmed_crash().cloned());
                let match_id =
                    self.history.get_recorder().get_lineage().map_or(0, Lineage::get_match_id);
                let (turns, outcome, commands) =
                    (state.snapshot.turn(), state.info.outcome, state.info.command_count);
                termination.conclusion = Conclusion::Complete(MatchResult {
                    match_id,
                    turns,
                    checksum,
                    outcome,
                    commands,
                    replay: None,
                });
                self.history.push_task(StorageTask::Finish { state, statistics, crash });
            }
            _ => {}
        }
    }

    fn handle_storage_result(
        &mut self,
        now: Instant,
        result: StorageResult,
        outputs: &mut Outputs<G>,
    ) {
        for event in &result.events {
            match (event, &mut self.role) {
                (Event::Desync { turn, .. }, role) => role
                    .get_playing_mut()
                    .into_iter()
                    .for_each(|playing| playing.handle_desync_reported(*turn)),
                (Event::Crash { crash, report }, Role::Ended(termination)) => {
                    let command = report.as_ref().map(|path| {
                        format!("; reproduce it with `replay verify {}`", path.display())
                    });
                    termination.failure =
                        Some(sanitize_line(&crash.to_string()) + &command.unwrap_or_default());
                }
                _ => {}
            }
        }
        self.history.handle_storage_result(now, result, outputs);
    }
}
