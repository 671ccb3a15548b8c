//! Before a task pays for a failed command, finds out whether the command works without that task.

use std::collections::BTreeSet;
use std::time::Duration;

use super::turn::{Origin, Turn};
use crate::model::{
    Cache, CheckCommand, CheckJob, CommandFailure, CommandSource, CommitId, DelayReason, Detail, Evidence,
    Failure, Health, Job, Label, OperationKind, Outcome, Probe, QueueEntry, QueueState, Red, RedCause,
    Status, TaskId, Toolchain, Trace, text,
};

const FIRST_DELAY: Duration = Duration::from_secs(1);
const LONGEST_DELAY: Duration = Duration::from_secs(10 * 60);
/// Under `--once`, a machine that fails this many probes is left to the operator.
const PROBES_UNDER_ONCE: u32 = 4;
/// A result after whose check the machine is at fault once more than this is what breaks the machine.
const MAX_EXCUSES: u32 = 2;
/// Tasks that may end blocked on a red base, for whatever reason, before the operator is asked.
const BLOCKS_TO_ASK: usize = 2;

/// What this session is trying to find out.
#[derive(Default)]
pub struct Inquiry {
    /// The running probe, and the tasks whose failures it is to explain.
    running: Option<(Probe, Vec<TaskId>)>,
    /// What is known may be out of date: Looper was started again, or the operator said so.
    pub is_due: bool,
    /// An agent's setup failed or a worker was blocked, and no probe has run since.
    wants_probe: bool,
    /// Those whose setup failed. Once a probe has passed, their agent is called and shown the failure.
    failed_setups: BTreeSet<(OperationKind, Option<TaskId>)>,
}

impl Inquiry {
    pub fn has_doubted_setup(&self, kind: OperationKind, task: Option<&TaskId>) -> bool {
        self.failed_setups.contains(&(kind, task.cloned()))
    }

    pub fn forgive_setup(&mut self, label: &Label) {
        self.failed_setups.remove(&(label.kind, label.task.clone()));
    }
}

impl Turn<'_> {
    /// Whether an agent that was called now might be paid for a fault of the machine.
    pub fn is_in_doubt(&self) -> bool {
        self.run.health.stops_work()
            || self.core.inquiry.wants_probe
            || self.core.is_running(OperationKind::CleanUp)
    }

    pub fn doubt_setup(&mut self, label: &Label, failure: CommandFailure, trace: Trace) {
        self.core.inquiry.wants_probe = true;
        self.core.inquiry.failed_setups.insert((label.kind, label.task.clone()));
        self.release_kept_resources();
        self.emit(label.task.as_ref(), failure.to_string(), Detail::SetupFailed { failure, trace });
    }

    /// Forgets what was known about other commands.
    pub fn follow_commands(&mut self) {
        let commands = serde_json::json!([self.toolchain().commands.setup, self.checks_for([])]);
        let commands = text::digest(commands.to_string().as_bytes());
        // An errand has the settings of its own command line.
        if self.run.health.commands != commands && !self.core.policy.errand {
            self.run.health = Health { commands, ..Health::default() };
            self.close_inquiry();
        }
    }

    fn close_inquiry(&mut self) {
        self.core.inquiry = Inquiry::default();
        self.core.abandon(|label| label.kind == OperationKind::Probe);
    }

    pub fn passed_on(&mut self, commit: &CommitId, cache: Cache) {
        let health = &mut self.run.health;
        (health.green, health.red) = (Some(commit.clone()), None);
        if cache == Cache::Cold {
            health.green_cold = Some(commit.clone());
        }
    }

    /// An integration settles every question about the commit before it.
    pub fn integrated_with(&mut self, commit: &CommitId, cache: Cache) {
        if !self.core.policy.errand {
            if self.run.health.stops_work() {
                self.retry_failures();
            }
            self.passed_on(commit, cache);
            self.run.health.failed_probes = 0;
            self.close_inquiry();
        }
    }

    fn probe_of_tip(&self) -> Option<Probe> {
        let (commit, checks) = (self.run.accepted.clone(), self.checks_for([]));
        let has_commands = !checks.is_empty() || self.toolchain().commands.setup.is_some();
        let passed_before = self.run.health.green.as_ref() == Some(&commit);
        (has_commands && !self.core.policy.no_verify).then_some(Probe {
            commit,
            checks,
            cold: false,
            passed_before,
        })
    }

    /// Whether work would start on files that nobody has checked.
    pub fn needs_baseline(&self) -> bool {
        let health = &self.run.health;
        let known = health.red.as_ref().map(|red| &red.commit).or(health.green.as_ref());
        let is_stale = match known {
            None => true,
            Some(_) if self.core.inquiry.is_due && health.red.is_some() => true,
            Some(commit) => {
                *commit != self.run.accepted && (health.has_asked() || !self.has_work_under_way())
            }
        };
        is_stale && self.probe_of_tip().is_some() && self.has_work_for_agents()
    }

    /// The probe that has to pass before this entry's failure counts against its task.
    pub fn doubt_about(&self, entry: &QueueEntry) -> Option<Probe> {
        let QueueState::Failed { failure: failure @ Failure::Command(failed), confirmed: false, .. } =
            &entry.state
        else {
            return None;
        };
        let task = self.run.tasks.get(&entry.task).filter(|task| !task.is_being_undone())?;
        let is_repeat =
            task.attempt.as_ref()?.setback.as_ref().is_some_and(|last| last.failure.same_step(failure));
        let is_alone = !self.run.tasks().any(|other| other.is_open() && other.spec.id != entry.task);
        // A lone first failure risks one repair, which is not worth another run of the checks.
        if is_alone && !is_repeat && failed.source != CommandSource::Setup && self.core.policy.max_repairs > 0
        {
            return None;
        }
        let CommandSource::Task(_) = failed.source else {
            // An objective's checks fail on its base, but its setup has to pass there.
            let is_objectives_setup = self.run.objective.is_some() && failed.source == CommandSource::Setup;
            return self.probe_of_tip().filter(|_| self.toolchain().proven || is_objectives_setup);
        };
        // Where the project has no check, another task's is all that can show a fault of the machine.
        let any_will_do = is_repeat && self.checks_for([]).is_empty();
        let passed = self.run.tasks().filter(|other| other.is_proven()).filter_map(|other| {
            let (done, command) = (other.integrations.last()?, other.scope.as_ref()?.verify.clone()?);
            let has_passed = done.receipt.checks.iter().any(|check| check.command == command);
            (has_passed && (command == failed.command || any_will_do))
                .then(|| (done, CheckCommand { source: CommandSource::Task(other.spec.id.clone()), command }))
        });
        let (done, check) =
            passed.max_by_key(|(done, check)| (check.command == failed.command, done.time))?;
        let commit = done.receipt.checked_commit.clone();
        self.run.health.red.is_none().then_some(Probe {
            commit,
            checks: vec![check],
            cold: false,
            passed_before: true,
        })
    }

    pub fn examine(&mut self) {
        if self.core.policy.errand
            || self.core.is_running(OperationKind::Probe)
            || !self.core.has_check_slot()
        {
            return;
        }
        let Some(probe) = self.next_probe() else {
            self.core.inquiry.wants_probe = false;
            return;
        };
        let accused = self.run.queue.iter().filter(|entry| self.doubt_about(entry).as_ref() == Some(&probe));
        self.core.inquiry.running = Some((probe.clone(), accused.map(|entry| entry.task.clone()).collect()));
        let Probe { commit, checks, cold, passed_before } = probe;
        let message = if passed_before {
            format!("Trying the commands on {}, where they passed", commit.short())
        } else {
            format!("Trying the commands on {}, with no task's work", commit.short())
        };
        let toolchain = Toolchain { proven: self.run.health.green.is_some(), ..self.toolchain() };
        let job = CheckJob { commit: commit.clone(), toolchain, checks, cold, is_batch: false, assess: None };
        let operation = self.launch(None, Job::Probe(job));
        self.emit(None, message, Detail::ProbeStarted { operation, commit });
    }

    fn next_probe(&mut self) -> Option<Probe> {
        let Some(red) = self.run.health.red.clone().filter(|_| self.run.health.stops_work()) else {
            let doubt = self.run.queue.first().and_then(|entry| self.doubt_about(entry));
            let wants_tip = self.core.inquiry.wants_probe || self.needs_baseline();
            return doubt.or_else(|| self.probe_of_tip().filter(|_| wants_tip && self.may_call_agents()));
        };
        let is_due = self.core.inquiry.is_due;
        match red.cause {
            _ if self.core.draining.is_some() => None,
            _ if red.commit != self.run.accepted && self.probe_of_tip().is_some() => self.probe_of_tip(),
            RedCause::Unknown { probe } => Some(probe),
            RedCause::Machine { probe, .. } if is_due => Some(probe),
            RedCause::Machine { .. }
                if (self.core.policy.once || self.core.policy.objectives_only)
                    && self.run.health.failed_probes >= PROBES_UNDER_ONCE =>
            {
                None
            }
            RedCause::Machine { probe, retry_at } if retry_at <= self.core.now => Some(probe),
            RedCause::Machine { retry_at, .. } => {
                self.core.retry_no_later_than(retry_at);
                None
            }
            RedCause::UsersEdit | RedCause::Base { .. } => self.probe_of_tip().filter(|_| is_due),
        }
    }

    pub fn probe_outcome(&mut self, outcome: Outcome, origin: Origin) {
        let Some((probe, accused)) = self.core.inquiry.running.take() else { return };
        (self.core.inquiry.is_due, self.core.inquiry.wants_probe) = (false, false);
        self.run.totals.count(self.core.now, |counts| &mut counts.checks);
        let (commit, trace) = (probe.commit.clone(), origin.trace);
        match outcome {
            Outcome::Passed(pass) => {
                let message = format!("The commands pass on {}", commit.short());
                self.emit(None, message, Detail::Probed { commit, failure: None, trace });
                self.remember_pass(&probe.commit, None, &pass, &origin.evidence);
                self.probe_passed(&probe, &accused, pass.cache);
                self.finish_if_green();
            }
            Outcome::Failed(Failure::Command(failure)) => {
                let message = format!("On {}, {failure}", commit.short());
                self.emit(None, message, Detail::Probed { commit, failure: Some(failure.clone()), trace });
                if failure.source == CommandSource::Setup && self.release_kept_resources() {
                    (self.core.inquiry.is_due, self.core.inquiry.wants_probe) = (true, true);
                } else if self.run.objective.is_none() || probe.passed_before {
                    self.probe_failed(probe, failure, origin.evidence);
                } else if failure.source == CommandSource::Setup {
                    self.block_on_setup(&failure);
                } else {
                    self.confirm_failures(&accused);
                    self.run.health.red = Some(Red {
                        commit: probe.commit,
                        failure,
                        evidence: origin.evidence,
                        cause: RedCause::BASE,
                    });
                }
            }
            _ => {}
        }
    }

    fn probe_passed(&mut self, probe: &Probe, accused: &[TaskId], cache: Cache) {
        let earlier = self.run.health.red.take();
        if !probe.passed_before {
            self.passed_on(&probe.commit, cache);
        }
        match earlier {
            // So it is the newer commit that fails, not the machine.
            Some(red @ Red { cause: RedCause::Unknown { .. }, .. }) if probe.passed_before => {
                if probe.cold {
                    self.final_check_failed(red.failure, red.evidence);
                } else if self.has_work_under_way() {
                    self.run.health.red = Some(Red { cause: RedCause::UsersEdit, ..red });
                } else {
                    self.turn_red(red);
                }
                // The machine may have come back between the two probes, and nothing else would tell.
                self.core.inquiry.is_due = !probe.cold;
            }
            Some(red) => {
                let culprit = self.run.queue.first_mut().and_then(|first| {
                    let QueueState::Failed { confirmed, .. } = &mut first.state else { return None };
                    first.excused = first.excused.saturating_add(1);
                    *confirmed = first.excused > MAX_EXCUSES;
                    confirmed.then(|| first.clone())
                });
                self.retry_failures();
                self.run.queue.iter_mut().zip(culprit).for_each(|(first, culprit)| *first = culprit);
                self.reopen_victims(&red);
            }
            None => {
                self.run.health.failed_probes = 0;
                self.confirm_failures(accused);
            }
        }
    }

    fn confirm_failures(&mut self, accused: &[TaskId]) {
        for entry in self.run.queue.iter_mut().filter(|entry| accused.contains(&entry.task)) {
            if let QueueState::Failed { confirmed, .. } = &mut entry.state {
                *confirmed = true;
            }
        }
    }

    fn probe_failed(&mut self, probe: Probe, failure: CommandFailure, evidence: Option<Evidence>) {
        self.core.inquiry.failed_setups.clear();
        let health = &mut self.run.health;
        let commit = if probe.passed_before { self.run.accepted.clone() } else { probe.commit.clone() };
        let red = |cause| Red { commit, failure, evidence, cause };
        match (health.red.take().map(|red| red.cause), health.green.clone()) {
            (Some(cause @ RedCause::Base { asked: true, .. }), _) => health.red = Some(red(cause)),
            (Some(cause @ RedCause::Base { .. }), _) => self.turn_red(red(cause)),
            _ if probe.passed_before => {
                let delay =
                    FIRST_DELAY.saturating_mul(2u32.saturating_pow(health.failed_probes)).min(LONGEST_DELAY);
                let retry_at = self.core.now.checked_add(delay).unwrap_or(self.core.now);
                health.failed_probes = health.failed_probes.saturating_add(1);
                health.red = Some(red(RedCause::Machine { probe, retry_at }));
                let message =
                    format!("The machine is at fault; trying again in {}", text::span(delay.as_secs_f64()));
                self.emit(
                    None,
                    message,
                    Detail::Backoff { reason: DelayReason::Machine, retry_at, trace: Trace::default() },
                );
            }
            (Some(RedCause::UsersEdit), _) => health.red = Some(red(RedCause::UsersEdit)),
            (_, Some(commit)) => {
                health.red =
                    Some(red(RedCause::Unknown { probe: Probe { commit, passed_before: true, ..probe } }));
            }
            (_, None) => self.turn_red(red(RedCause::BASE)),
        }
    }

    /// On the operator's word. What passed before is forgotten, or the next probe would blame the machine again.
    pub fn blame_project(&mut self, red: Red) {
        self.close_inquiry();
        (self.run.health.green, self.run.health.green_cold) = (None, None);
        self.turn_red(red);
    }

    /// Makes the failure the project's own, for one worker at a time to deal with.
    fn turn_red(&mut self, mut red: Red) {
        if !matches!(red.cause, RedCause::Base { .. }) {
            red.cause = RedCause::BASE;
        }
        let failure = red.failure.clone();
        self.run.health.red = Some(red);

        let message = format!("Before any work, {failure}. Until that passes, one worker runs at a time");
        self.emit(None, message, Detail::RedBase { failure });
    }

    /// Returns whether a probe will first show that the machine still can run the commands cold.
    pub fn doubt_final_check(&mut self, failure: &CommandFailure, evidence: &Option<Evidence>) -> bool {
        let is_shared = !matches!(failure.source, CommandSource::Task(_));
        let Some(commit) = self.run.health.green_cold.clone().filter(|_| is_shared) else { return false };
        let probe = Probe { commit, checks: self.checks_for([]), cold: true, passed_before: true };
        self.run.health.red = Some(Red {
            commit: self.run.accepted.clone(),
            failure: failure.clone(),
            evidence: evidence.clone(),
            cause: RedCause::Unknown { probe },
        });
        true
    }

    /// What failed while something else was broken gets another check.
    pub fn retry_failures(&mut self) {
        for entry in &mut self.run.queue {
            if matches!(
                entry.state,
                QueueState::Failed { .. } | QueueState::Suspect { .. } | QueueState::Checking { .. }
            ) {
                self.core.abandon(|label| label.task.as_ref() == Some(&entry.task));
                entry.state = QueueState::Waiting;
            }
        }
    }

    /// What stopped this worker may stop the next one too.
    pub fn doubt_machine(&mut self) {
        self.core.inquiry.wants_probe |= self.toolchain().proven && self.has_work_for_agents();
    }

    pub fn blocked_on_red_base(&mut self, id: &TaskId) {
        if self.run.objective.is_some() {
            return;
        }
        let is_same = self.run.health.red.as_ref().is_some_and(|red| self.is_stuck_on(id, red));
        if let Some(Red { cause: RedCause::Base { blocked, asked }, .. }) = &mut self.run.health.red {
            blocked.push(id.clone());
            *asked = is_same || blocked.len() >= BLOCKS_TO_ASK;
        }
    }

    fn is_stuck_on(&self, id: &TaskId, red: &Red) -> bool {
        let setback = self.run.tasks.get(id).and_then(|task| task.attempt.as_ref()?.setback.as_ref());
        setback.is_some_and(|setback| setback.failure.same_step(&Failure::Command(red.failure.clone())))
    }

    /// The operator has mended what these tasks were blocked on.
    fn reopen_victims(&mut self, red: &Red) {
        let RedCause::Base { blocked, .. } = &red.cause else { return };
        for id in blocked {
            let is_blocked = self
                .run
                .tasks
                .get(id)
                .and_then(|task| task.block_reason())
                .is_some_and(|why| why.is_agents());
            if is_blocked && self.is_stuck_on(id, red) {
                self.reopen_for_checks(id);
                let message = "reopened: what it was blocked on passes now";
                self.emit(Some(id), message.into(), Detail::TaskStatus { status: Status::Todo });
            }
        }
    }

    /// The operator wants work to go on although the base is red.
    pub fn stop_asking(&mut self) {
        if let Some(Red { cause: RedCause::Base { blocked, asked }, .. }) = &mut self.run.health.red {
            (*asked, self.core.inquiry.is_due) = (false, true);
            blocked.clear();
        }
    }
}
