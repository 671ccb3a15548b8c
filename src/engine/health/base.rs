//! What is known about the commands on the accepted work alone. A base is "green" if they pass there, and "red" if not.

use crate::engine::backlog::readiness;
use crate::engine::context::memory::{EarlyProbe, Probing};
use crate::engine::context::run_context::RunContext;
use crate::engine::terms::commands;
use crate::model::{
    Cache, CommitId, Detail, Failure, Health, OperationKind, Probe, QueueState, Red, RedCause, Run, Task,
    TaskId, text,
};

/// Tasks that may end blocked on a red base, for whatever reason, before the user is asked.
const BLOCKS_TO_ASK: usize = 2;

/// Whether an agent that was called now might be paid for a fault of the machine.
pub fn is_in_doubt(cx: &RunContext) -> bool {
    cx.run.health.stops_work()
        || cx.memory.probing.is_wanted
        || cx.run.planning.is_correction_due
        || cx.is_running(OperationKind::CleanUp)
}

/// Whether checks wait for a probe. An inactive run starts no probe, so its undo would wait for ever.
pub fn holds_up_checks(cx: &RunContext) -> bool {
    cx.is_active && cx.run.health.stops_work()
}

/// Forgets what was known about other commands.
pub fn follow_commands(cx: &mut RunContext) {
    let commands = serde_json::json!([cx.run.terms.setup(), commands::shared_checks(cx)]);
    let commands = text::digest(commands.to_string().as_bytes());
    // An inactive run may lack the secrets in its commands.
    if cx.run.health.commands != commands && cx.is_active {
        cx.run.health = Health { commands, ..Health::default() };
        end_probing(cx);
    }
}

pub fn end_probing(cx: &mut RunContext) {
    cx.memory.probing = Probing::default();
    cx.abandon(|label| label.kind == OperationKind::Probe);
}

/// The commands have passed on the accepted work, which settles every question about earlier commits.
pub fn note_accepted_pass(cx: &mut RunContext, commit: &CommitId, cache: Cache) {
    if cx.run.health.stops_work() {
        recheck_failures(cx);
    }
    cx.run.health.note_pass(commit, cache);
    cx.run.health.failed_probes = 0;
    end_probing(cx);
}

/// Absent if there is no command to try.
pub fn probe_of_tip(cx: &RunContext) -> Option<Probe> {
    let (commit, checks) = (cx.run.line.tip.clone(), commands::shared_checks(cx));
    let has_commands = !checks.is_empty() || cx.run.terms.setup().is_some();
    let passed_before = cx.run.health.green.as_ref() == Some(&commit);
    (has_commands && !cx.skips_checks()).then_some(Probe { commit, checks, cold: false, passed_before })
}

/// Whether the planner has to wait until the user's own commands have been tried. If the sandbox denies them something, no
/// agent has then been paid.
pub fn holds_up_planning(cx: &mut RunContext) -> bool {
    let is_untried =
        cx.run.health.green.is_none() && cx.run.health.red.is_none() && probe_of_tip(cx).is_some();
    let is_users = cx.run.terms.is_check_the_users() || cx.run.terms.is_setup_the_users();
    let probing = &mut cx.memory.probing;
    if probing.before_planning == EarlyProbe::NotDue && is_untried && is_users && probing.running.is_none() {
        probing.before_planning = EarlyProbe::Due;
    }
    probing.before_planning == EarlyProbe::Due && is_untried
}

/// Whether the check is being tried before the planner could choose a setup for it.
pub fn may_lack_setup(cx: &RunContext) -> bool {
    cx.memory.probing.before_planning == EarlyProbe::Due && !cx.run.terms.is_setup_the_users()
}

/// Whether work would start on files that nobody has checked.
pub fn needs_baseline(cx: &RunContext) -> bool {
    let health = &cx.run.health;
    let is_unknown = match health.red.as_ref().map(|red| &red.commit).or(health.green.as_ref()) {
        None => true,
        Some(_) if cx.memory.probing.is_stale && health.red.is_some() => true,
        Some(commit) => {
            *commit != cx.run.line.tip && (health.has_asked() || !readiness::has_work_under_way(cx))
        }
    };
    is_unknown && probe_of_tip(cx).is_some() && readiness::has_work_for_agents(cx)
}

/// Makes the failure the project's own, for one worker at a time to deal with.
pub fn turn_red(cx: &mut RunContext, mut red: Red) {
    if !matches!(red.cause, RedCause::Base { .. }) {
        red.cause = RedCause::BASE;
    }
    let failure = red.failure.clone();
    cx.run.health.red = Some(red);
    cx.emit(
        None,
        format!("Before any work, {failure}. Until that passes, one worker runs at a time"),
        Detail::RedBase { failure },
    );
}

/// What failed while something else was broken gets another check.
pub fn recheck_failures(cx: &mut RunContext) {
    let is_affected = |state: &QueueState| {
        matches!(state, QueueState::Failed { .. } | QueueState::Suspect { .. } | QueueState::Checking { .. })
    };
    cx.memory.failed_proofs.clear();
    let mut tasks = Vec::new();
    for entry in cx.run.queue.iter_mut().filter(|entry| is_affected(&entry.state)) {
        entry.state = QueueState::Waiting;
        tasks.push(entry.task.clone());
    }
    cx.abandon(|label| label.task.as_ref().is_some_and(|task| tasks.contains(task)));
}

/// Notes that agents got stuck on a task while the base was red. That may be the moment to ask the user.
pub fn count_blocked_task(run: &mut Run, id: &TaskId) {
    let is_same_failure = run.health.red.as_ref().is_some_and(|red| is_stuck_on(run, id, red));
    if let Some(Red { cause: RedCause::Base { blocked, asked }, .. }) = &mut run.health.red
        && !run.source.expects_failing_base()
    {
        blocked.push(id.clone());
        *asked = is_same_failure || blocked.len() >= BLOCKS_TO_ASK;
    }
}

pub fn is_stuck_on(run: &Run, id: &TaskId, red: &Red) -> bool {
    run.task(id)
        .and_then(Task::last_failure)
        .is_some_and(|failure| failure.same_step(&Failure::Command(red.failure.clone())))
}

/// The user wants work to go on although the base is red.
pub fn stop_asking(cx: &mut RunContext) {
    if let Some(Red { cause: RedCause::Base { blocked, asked }, .. }) = &mut cx.run.health.red {
        (*asked, cx.memory.probing.is_stale) = (false, true);
        blocked.clear();
    }
}
