//! Which commands a result has to pass.

use std::collections::HashSet;

use crate::engine::context::run_context::RunContext;
use crate::model::{
    CheckCommand, CommandSet, CommandSource, Commands, Failure, OperationKind, Run, Task, TaskId, Terms,
    UndoOptions,
};

pub fn command_set(run: &Run) -> CommandSet {
    command_set_under(run, &run.terms)
}

pub fn command_set_under(run: &Run, terms: &Terms) -> CommandSet {
    CommandSet {
        commands: Commands {
            setup: terms.setup().cloned(),
            verify: Some(terms.project_checks().join("\n")).filter(|checks| !checks.is_empty()),
            format: terms.format().cloned(),
            cache: terms.cache().iter().map(|path| path.inside(run.folder.as_ref())).collect(),
        },
        user_setup: terms.is_setup_the_users(),
        user_verify: terms.is_check_the_users(),
        user_format: terms.settings().format.is_some(),
        cache_epoch: run.cache_epoch,
        must_run_tests: terms.checks.must_run_tests,
        proven: run.health.is_proven(),
    }
}

/// For an agent call. Where a failure of setup is explained already, the agent is called and shown it.
pub fn command_set_for_call(cx: &RunContext, kind: OperationKind, task: Option<&Task>) -> CommandSet {
    let is_explained = cx
        .memory
        .probing
        .failed_setups
        .contains(&(kind, task.map(|task| task.spec.id.clone())))
        || matches!(task.and_then(Task::last_failure), Some(Failure::Command(failed)) if failed.source == CommandSource::Setup);
    CommandSet { proven: cx.run.health.is_proven() && !is_explained, ..command_set(cx.run) }
}

/// The checks that every result has to pass.
pub fn shared_checks(cx: &RunContext) -> Vec<CheckCommand> {
    checks_with(cx, [])
}

/// The shared checks, with those of `tasks`.
pub fn checks_with<'t>(cx: &RunContext, tasks: impl IntoIterator<Item = &'t Task>) -> Vec<CheckCommand> {
    if cx.skips_checks() { Vec::new() } else { checks_under(&cx.run.terms, tasks) }
}

/// What a task's result has to pass when it is checked together with `others`. A task that has broken another's check
/// has to pass that one too. The checks of the tasks that are delivered with it count as its own.
pub fn checks_of<'t>(
    cx: &'t RunContext,
    task: &'t Task,
    others: impl IntoIterator<Item = &'t Task>,
) -> Vec<CheckCommand> {
    if task.is_being_undone() {
        return undo_checks(cx, &task.spec.id, cx.memory.undo_options.get(&task.spec.id));
    }
    let broken_by = |task: &'t Task| {
        let owners = task.attempt.iter().flat_map(|attempt| &attempt.broken_checks_of);
        owners.filter_map(|owner| cx.run.task(owner)).filter(|owner| owner.is_required() && owner.is_proven())
    };
    // A rework goes under their commits, whose receipts then rest on its check.
    let built_on = |task: &'t Task| {
        let since = task.redo.as_ref().and(task.integrations.last()).map(|done| done.time);
        let is_later = move |other: &&Task| {
            other.integrations.last().zip(since).is_some_and(|(done, since)| done.time >= since)
        };
        since.into_iter().flat_map(|_| cx.run.proven_tasks()).filter(is_later)
    };
    let with_own = |task: &'t Task| {
        broken_by(task).chain(built_on(task)).chain(cx.run.tests_waiting_for(&task.spec.id)).chain([task])
    };
    checks_with(cx, others.into_iter().chain([task]).flat_map(with_own))
}

/// The text of each check that is not hidden, and then of the setup.
pub fn visible_commands(checks: Vec<CheckCommand>, terms: &Terms) -> Vec<String> {
    let visible = checks.into_iter().filter(|check| check.source != CommandSource::Hidden);
    visible.map(|check| check.command).chain(terms.setup().cloned()).collect()
}

/// Everything that has to keep passing when a task's work is taken out.
pub fn undo_checks(cx: &RunContext, id: &TaskId, options: Option<&UndoOptions>) -> Vec<CheckCommand> {
    if undo_skips_checks(cx, options) {
        return Vec::new();
    }
    checks_under(&cx.run.terms.for_undo(options), cx.run.proven_tasks().filter(|task| task.spec.id != *id))
}

pub fn undo_skips_checks(cx: &RunContext, options: Option<&UndoOptions>) -> bool {
    cx.skips_checks() || options.is_some_and(|options| options.no_verify)
}

/// The project's checks, each task's own and then the hidden ones, with no command twice.
pub fn checks_under<'t>(terms: &Terms, tasks: impl IntoIterator<Item = &'t Task>) -> Vec<CheckCommand> {
    let check = |source, command: &String| CheckCommand { source, command: command.clone() };
    let project = terms.project_checks().iter().map(|command| check(CommandSource::Project, command));
    let own = tasks
        .into_iter()
        .filter_map(|task| Some(check(CommandSource::Task(task.spec.id.clone()), task.own_check()?)));
    let hidden = terms.checks.hidden.iter().map(|name| check(CommandSource::Hidden, name));
    let mut seen = HashSet::new();
    project.chain(own).filter(|check| seen.insert(check.command.clone())).chain(hidden).collect()
}
