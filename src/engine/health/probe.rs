//! A probe runs the commands with no task's work. Its result says whether a failure is the task's, the project's, the
//! user's or the machine's.

use std::time::Duration;

use crate::engine::attempt::block;
use crate::engine::backlog::{correction, readiness};
use crate::engine::context::memory::EarlyProbe;
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::health::base;
use crate::engine::helpers::cleanup;
use crate::engine::interface::Mode;
use crate::engine::queue::passes;
use crate::engine::review::final_check;
use crate::engine::terms::commands;
use crate::model::{
    BlockReason, Cache, CheckCommand, CheckRequest, CommandFailure, CommandSet, CommandSource, DelayReason,
    Detail, Evidence, Failure, Label, OperationKind, OperationRequest, Pass, Probe, Problem, QueueEntry,
    QueueState, Red, RedCause, Result, Run, Status, Task, TaskId, Trace, text,
};

const FIRST_DELAY: Duration = Duration::from_secs(1);
const LONGEST_DELAY: Duration = Duration::from_secs(10 * 60);
/// A controller that is meant to exit leaves the machine to the user after this many failed probes.
const PROBES_BEFORE_EXIT: u32 = 4;
/// If the machine is at fault after a result's check more often than this, that result is what breaks the machine.
const MAX_MACHINE_FAULTS: u32 = 2;

pub fn note_failed_setup(cx: &mut RunContext, label: &Label, failure: CommandFailure, trace: Trace) {
    cx.memory.probing.is_wanted = true;
    cx.memory.probing.failed_setups.insert((label.kind, label.task.clone()));
    cleanup::release_kept_resources(cx);
    cx.emit(label.task.as_ref(), failure.to_string(), Detail::SetupFailed { failure, trace });
}

/// The probe that has to pass before this entry's failure counts against its task.
pub fn needed_for(cx: &RunContext, entry: &QueueEntry) -> Option<Probe> {
    let QueueState::Failed { failure: failure @ Failure::Command(failed), confirmed: false, .. } =
        &entry.state
    else {
        return None;
    };
    let task = cx.run.task(&entry.task).filter(|task| !task.is_being_undone())?;
    let is_repeat = task.last_failure().is_some_and(|last| last.same_step(failure));
    let is_last_task = !cx.run.tasks().any(|other| other.is_open() && other.spec.id != entry.task);
    let is_setup = failed.source == CommandSource::Setup;
    // The first failure of the last task risks one repair, which is not worth another run of the checks.
    if is_last_task && !is_repeat && !is_setup && cx.settings().max_repairs > 0 {
        return None;
    }
    let CommandSource::Task(_) = failed.source else {
        // Where the checks are meant to fail on the base, setup still has to pass there.
        return base::probe_of_tip(cx)
            .filter(|_| cx.run.health.is_proven() || (is_setup && cx.run.source.expects_failing_base()));
    };
    // Where the project has no check, another task's is all that can show a fault of the machine.
    let any_will_do = is_repeat && commands::shared_checks(cx).is_empty();
    let passed = cx.run.tasks().filter(|other| other.is_proven()).filter_map(|other| {
        let (done, command) = (other.integrations.last()?, other.planned_check()?.clone());
        let has_passed = done.receipt.checks.iter().any(|check| check.command == command);
        let check = CheckCommand { source: CommandSource::Task(other.spec.id.clone()), command };
        (has_passed && (check.command == failed.command || any_will_do)).then_some((done, check))
    });
    let (done, check) = passed.max_by_key(|(done, check)| (check.command == failed.command, done.time))?;
    let commit = done.receipt.checked_commit.clone();
    cx.run.health.red.is_none().then_some(Probe {
        commit,
        checks: vec![check],
        cold: false,
        passed_before: true,
    })
}

pub fn start_if_needed(cx: &mut RunContext) {
    if !cx.is_active || cx.is_running(OperationKind::Probe) || cx.free_check_slots() == 0 {
        return;
    }
    let Some(probe) = next(cx) else {
        cx.memory.probing.is_wanted = false;
        return;
    };
    let waiting = cx.run.queue.iter().filter(|entry| needed_for(cx, entry).as_ref() == Some(&probe));
    cx.memory.probing.running = Some((probe.clone(), waiting.map(|entry| entry.task.clone()).collect()));
    let Probe { commit, checks, cold, passed_before } = probe;
    let message = format!(
        "Looper is running the checks {} (commit {})",
        if passed_before {
            "again on files where they passed, to rule out a fault of this machine"
        } else {
            "on the project as it is, with no task's work"
        },
        commit.short()
    );
    let mut command_set =
        CommandSet { proven: cx.run.health.green.is_some(), ..commands::command_set(cx.run) };
    // A program that is missing may yet come from the planner's setup.
    command_set.user_verify &= !base::may_lack_setup(cx);
    let request = CheckRequest {
        commit: commit.clone(),
        base: None,
        command_set,
        checks,
        cold,
        batch_base: None,
        assess: None,
    };
    let operation = cx.launch(None, OperationRequest::Probe(request));
    cx.emit(None, message, Detail::ProbeStarted { operation, commit });
}

fn next(cx: &mut RunContext) -> Option<Probe> {
    let Some(red) = cx.run.health.red.clone().filter(|_| cx.run.health.stops_work()) else {
        let for_failure = cx.run.queue.first().and_then(|entry| needed_for(cx, entry));
        let wants_tip = cx.memory.probing.is_wanted
            || cx.memory.probing.before_planning == EarlyProbe::Due
            || base::needs_baseline(cx);
        return for_failure.or_else(|| base::probe_of_tip(cx).filter(|_| wants_tip && cx.may_call_agents()));
    };
    let is_stale = cx.memory.probing.is_stale;
    let is_meant_to_exit = cx.shared.options.once || cx.shared.options.mode == Mode::Objectives;
    match red.cause {
        _ if cx.draining().is_some() => None,
        _ if red.commit != cx.run.line.tip && base::probe_of_tip(cx).is_some() => base::probe_of_tip(cx),
        RedCause::Unknown { probe } => Some(probe),
        RedCause::Machine { probe, .. } if is_stale => Some(probe),
        RedCause::Machine { .. } if is_meant_to_exit && cx.run.health.failed_probes >= PROBES_BEFORE_EXIT => {
            None
        }
        RedCause::Machine { probe, retry_at } if retry_at <= cx.shared.now => Some(probe),
        RedCause::Machine { retry_at, .. } => {
            cx.shared.retry_no_later_than(retry_at);
            None
        }
        RedCause::UsersEdit | RedCause::Base { .. } => base::probe_of_tip(cx).filter(|_| is_stale),
    }
}

pub fn take_result(
    cx: &mut RunContext,
    result: Result<Pass, CommandFailure>,
    ResultInfo { trace, evidence, .. }: ResultInfo,
) {
    let Some((probe, waiting)) = cx.memory.probing.running.take() else { return };
    (cx.memory.probing.is_stale, cx.memory.probing.is_wanted) = (false, false);
    let may_lack_setup = base::may_lack_setup(cx);
    cx.memory.probing.before_planning = EarlyProbe::Done;
    cx.run.totals.count(cx.shared.now, |counts| &mut counts.checks);
    let commit = probe.commit.clone();
    let failure = match result {
        Err(failure) => failure,
        Ok(pass) => {
            if pass.flaky {
                cx.run.add_notice(
                    "With no task's work, the checks passed only at the second try, so one is flaky.".into(),
                );
            }
            cx.emit(
                None,
                format!("The checks pass there (commit {})", commit.short()),
                Detail::Probed { commit, failure: None, trace },
            );
            passes::remember(cx, &probe.commit, None, &pass, &evidence);
            return take_pass(cx, &probe, &waiting, pass.cache);
        }
    };
    let detail = Detail::Probed { commit: commit.clone(), failure: Some(failure.clone()), trace };
    cx.emit(None, format!("On those files, {failure} (commit {})", commit.short()), detail);
    let is_setup = failure.source == CommandSource::Setup;
    if let Some(denial) = failure.explained_denial() {
        block::stop_run(cx, BlockReason::Fault, denial);
    } else if may_lack_setup {
        // The check is tried again once the planner has answered.
    } else if is_setup && cleanup::release_kept_resources(cx) {
        (cx.memory.probing.is_stale, cx.memory.probing.is_wanted) = (true, true);
    } else if probe.passed_before || !cx.run.source.expects_failing_base() {
        take_failure(cx, probe, failure.clone(), evidence);
        if cx.run.health.red_base().is_some() {
            correction::ask_if_planners(cx, &failure);
        }
    } else if !correction::ask_if_planners(cx, &failure) && is_setup {
        let remedy =
            "Fix the machine or the command. If fixing it is the objective, make it part of --check.";
        block::stop_run(
            cx,
            BlockReason::Fault,
            Problem::new(format!("with no work done, {failure}"), remedy),
        );
    } else {
        confirm_failures(cx.run, &waiting);
        cx.run.health.red = Some(Red { commit, failure, evidence, cause: RedCause::BASE });
    }
}

fn take_pass(cx: &mut RunContext, probe: &Probe, waiting: &[TaskId], cache: Cache) {
    let earlier = cx.run.health.red.take();
    if !probe.passed_before {
        cx.run.health.note_pass(&probe.commit, cache);
    }
    match earlier {
        // The older commit still passes, so the newer one is at fault and the machine is not.
        Some(red @ Red { cause: RedCause::Unknown { .. }, .. }) if probe.passed_before => {
            if probe.cold {
                final_check::add_task_for_failure(cx, red.failure, red.evidence);
            } else if readiness::has_work_under_way(cx) {
                cx.run.health.red = Some(Red { cause: RedCause::UsersEdit, ..red });
            } else {
                base::turn_red(cx, red);
            }
            // The machine may have come back between the two probes, and nothing else would tell.
            cx.memory.probing.is_stale = !probe.cold;
        }
        // Whatever was broken works again.
        Some(red) => {
            let breaks_the_machine = cx.run.queue.first_mut().and_then(|first| {
                let QueueState::Failed { confirmed, .. } = &mut first.state else { return None };
                first.machine_faults = first.machine_faults.saturating_add(1);
                *confirmed = first.machine_faults > MAX_MACHINE_FAULTS;
                confirmed.then(|| first.clone())
            });
            base::recheck_failures(cx);
            cx.run.queue.iter_mut().zip(breaks_the_machine).for_each(|(first, failed)| *first = failed);
            reopen_tasks_stuck_on(cx, &red);
        }
        None => {
            cx.run.health.failed_probes = 0;
            confirm_failures(cx.run, waiting);
        }
    }
}

fn take_failure(cx: &mut RunContext, probe: Probe, failure: CommandFailure, evidence: Option<Evidence>) {
    cx.memory.probing.failed_setups.clear();
    let commit = if probe.passed_before { cx.run.line.tip.clone() } else { probe.commit.clone() };
    let (health, red) = (&mut cx.run.health, |cause| Red { commit, failure, evidence, cause });
    match (health.red.take().map(|red| red.cause), health.green.clone()) {
        (Some(cause @ RedCause::Base { asked: true, .. }), _) => health.red = Some(red(cause)),
        (Some(cause @ RedCause::Base { .. }), _) => base::turn_red(cx, red(cause)),
        _ if probe.passed_before => {
            let delay =
                FIRST_DELAY.saturating_mul(2u32.saturating_pow(health.failed_probes)).min(LONGEST_DELAY);
            let retry_at = cx.shared.after(delay);
            (health.failed_probes, health.red) =
                (health.failed_probes.saturating_add(1), Some(red(RedCause::Machine { probe, retry_at })));
            let message = format!(
                "The fault lies with this machine, and not with a task. Looper tries again in {}",
                text::span(delay.as_secs_f64())
            );
            cx.emit(
                None,
                message,
                Detail::Backoff { reason: DelayReason::Machine, retry_at, trace: Trace::default() },
            );
        }
        (Some(RedCause::UsersEdit), _) => health.red = Some(red(RedCause::UsersEdit)),
        (_, Some(commit)) => {
            health.red =
                Some(red(RedCause::Unknown { probe: Probe { commit, passed_before: true, ..probe } }))
        }
        (_, None) => base::turn_red(cx, red(RedCause::BASE)),
    }
}

/// The failures of these tasks are their own.
fn confirm_failures(run: &mut Run, tasks: &[TaskId]) {
    for entry in run.queue.iter_mut().filter(|entry| tasks.contains(&entry.task)) {
        if let QueueState::Failed { confirmed, .. } = &mut entry.state {
            *confirmed = true;
        }
    }
}

fn reopen_tasks_stuck_on(cx: &mut RunContext, red: &Red) {
    let RedCause::Base { blocked, .. } = &red.cause else { return };
    for id in blocked {
        let is_blocked = cx.run.task(id).and_then(Task::block_reason).is_some_and(BlockReason::is_agents);
        if is_blocked && base::is_stuck_on(cx.run, id, red) {
            cx.run.task_mut(id).into_iter().for_each(Task::reopen_for_checks);
            cx.emit(
                Some(id),
                "the task is open again, since the command that blocked it passes now",
                Detail::TaskStatus { status: Status::Todo },
            );
        }
    }
}
