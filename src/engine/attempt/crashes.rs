//! Tells a broken agent from a task that makes its worker fail. A worker that fails before it changes a file is not
//! charged to its task until the same agent has worked on another.

use crate::engine::attempt::repair;
use crate::engine::context::memory::Crash;
use crate::engine::context::run_context::RunContext;
use crate::engine::limits::provider;
use crate::model::{AttentionKind, Problem, Stage, Trace, text};

/// Tasks whose worker may crash, each in its own way, before the agent counts as broken.
const CRASHES_TO_PAUSE: usize = 3;

pub fn note_crash(cx: &mut RunContext, crash: Crash) {
    if let Some(attempt) = cx.run.attempt_mut(&crash.task) {
        attempt.stage = Stage::Work;
    }
    let is_explained =
        cx.shared.state.pause.as_ref().is_some_and(|pause| pause.kind == AttentionKind::AgentUnusable);
    if is_explained || cx.shared.disk_hold.is_some() {
        return;
    }
    let others: Vec<_> = cx.memory.crashes.iter().filter(|other| other.agent == crash.agent).collect();
    if others.len() + 1 < CRASHES_TO_PAUSE
        && !others.iter().any(|other| other.failure.repeats(&crash.failure))
    {
        return cx.memory.crashes.push(crash);
    }
    let tasks = text::list(others.iter().map(|other| &other.task).chain([&crash.task]));
    let log = crash
        .evidence
        .zip(crash.failure.log())
        .map(|(evidence, log)| format!(" Its output: `git show {}:{log}`.", evidence.reference));
    let problem = Problem::new(
        format!("the workers of {tasks} all failed before changing a file; {}", crash.failure),
        format!("Make sure that the agent runs by itself.{}", log.unwrap_or_default()),
    );
    cx.memory.crashes.clear();
    provider::pause(cx, AttentionKind::AgentUnusable, &problem, Trace::default());
}

/// Counts crashes as their tasks' own failures. Returns whether there was any.
pub fn charge_tasks(cx: &mut RunContext, is_tasks_own: impl Fn(&Crash) -> bool) -> bool {
    let own: Vec<_> = cx.memory.crashes.extract_if(.., |crash| is_tasks_own(crash)).collect();
    let any = !own.is_empty();
    for Crash { task, failure, evidence, .. } in own {
        repair::fail(cx, &task, failure, evidence);
    }
    any
}
