//! The only code through which an agent's words become a run's commands.
//!
//! An agent may add a check, or mend a broken one that was not the user's. It can never remove a check, replace one
//! that works, or put in its place one that cannot fail.

use std::sync::Arc;

use crate::engine::context::run_context::RunContext;
use crate::engine::health::base;
use crate::model::settings::formats::PATTERNS;
use crate::model::{
    Checks, CommandFailure, CommandSource, Diagnosis, Failure, Fix, Plan, PlannedScope, ProjectPath, Run,
    Task, flaw_in_check, in_sequence, text,
};

/// Takes the project's commands from a plan. A later plan can only add to those of an earlier one.
pub fn add_planned(run: &mut Run, plan: &Plan) {
    let checks = &mut run.terms.checks;
    if let Some(setup) = command(&plan.setup) {
        checks.planned_setup = added_to(checks.planned_setup.as_ref(), &setup);
    }
    if let Some(format) = command(&plan.format) {
        checks.planned_format = added_to(checks.planned_format.as_ref(), &format);
    }
    // A planner that is shown the checks may simply repeat them.
    let is_known = |new: &String| checks.planned.contains(new) || checks.planned.join("\n") == *new;
    let adds_something =
        |new: &String| checks.planned.is_empty() || (!is_known(new) && flaw_in_check(new).is_none());
    if let Some(check) = command(&plan.verify).filter(adds_something) {
        checks.planned.push(check);
    }
    // It may only add to the test side.
    for glob in plan.test_paths.iter().map(|glob| glob.trim().trim_start_matches("./")) {
        let is_pattern = (PATTERNS.parse)(&glob.into()).is_ok()
            && !glob.starts_with('!')
            && glob.contains(char::is_alphanumeric);
        if is_pattern && !checks.planned_test_paths.iter().any(|known| known == glob) {
            checks.planned_test_paths.push(glob.to_owned());
        }
    }
    for path in plan.cache.iter().filter_map(|path| ProjectPath::parse(path)) {
        if !checks.planned_cache.contains(&path) {
            checks.planned_cache.push(path);
        }
    }
}

pub fn is_planners(run: &Run, failed: &CommandFailure) -> bool {
    match &failed.source {
        CommandSource::Setup => !run.terms.is_setup_the_users(),
        CommandSource::Project => !run.terms.is_check_the_users(),
        CommandSource::Task(id) => run.task(id).and_then(Task::planned_check) == Some(&failed.command),
        _ => false,
    }
}

/// The check that a plan gives to a task that has none yet.
pub fn planned_task_check(scope: &PlannedScope) -> Option<String> {
    command(&scope.verify)
}

/// The part of a diagnosis that may be applied. `suspect` is the check that the diagnosis is about.
pub fn allowed_fix(run: &Run, diagnosis: &Diagnosis, suspect: Option<&String>) -> Fix {
    let replacement = command(&diagnosis.verify).filter(|new| flaw_in_check(new).is_none());
    let broken = suspect.filter(|check| may_be_replaced(run, check)).cloned();
    let mut not_requirements = run.planners_sources();
    not_requirements.retain(|source| diagnosis.not_requirements.contains(source));
    // A review needs something to judge by.
    if run.effective_purpose().source_files.iter().all(|source| not_requirements.contains(source)) {
        not_requirements.clear();
    }
    let setup = command(&diagnosis.setup).filter(|_| !run.terms.is_setup_the_users());
    let setup = setup.and_then(|new| added_to(run.terms.setup().filter(|_| !has_broken_setup(run)), &new));
    Fix {
        setup: setup.filter(|new| Some(new) != run.terms.setup()),
        check: broken.zip(replacement).filter(|(old, new)| old != new),
        not_requirements,
    }
}

/// Returns a sentence that says what has changed.
pub fn apply_fix(cx: &mut RunContext, fix: &Fix) -> String {
    let mut changes = Vec::new();
    if let Some(setup) = &fix.setup {
        cx.run.terms.checks.planned_setup = Some(setup.clone());
        changes.push(format!("setup is now `{}`", text::headline(setup)));
    }
    if let Some((old, new)) = &fix.check {
        replace_everywhere(cx.run, old, new);
        changes.push(format!("check is now `{}`", text::headline(new)));
    }
    if !fix.not_requirements.is_empty() {
        cx.run.planning.not_requirements.extend(fix.not_requirements.iter().cloned());
        changes
            .push(format!("source {} no longer counts as a requirement", text::list(&fix.not_requirements)));
    }
    base::recheck_failures(cx);
    format!("the planner's {}", changes.join(", and its "))
}

/// A setup that runs `old` as it is, and then whatever `new` adds. An agent may give only its own part, or the whole.
fn added_to(old: Option<&String>, new: &String) -> Option<String> {
    let is_continued = |rest: &str| rest.starts_with('\n') || rest.trim_start().starts_with("&&");
    match old {
        Some(old) if has_steps(old, new) => Some(old.clone()),
        Some(old) if new.strip_prefix(old).is_some_and(is_continued) => Some(new.clone()),
        old => in_sequence([old, Some(new)]),
    }
}

/// Whether `steps` stands in `command` as whole steps: `make deps` does in `make deps && x`, and not in `make deps-docs`.
fn has_steps(command: &str, steps: &str) -> bool {
    command.match_indices(steps).any(|(start, _)| {
        let before = command[..start].trim_end_matches(' ').chars().next_back();
        let after = command[start + steps.len()..].trim_start_matches(' ').chars().next();
        [before, after].iter().flatten().all(|neighbour| "\n&;".contains(*neighbour))
    })
}

fn has_broken_setup(run: &Run) -> bool {
    let is_setup = |failed: &CommandFailure| failed.source == CommandSource::Setup;

    run.health.red.as_ref().is_some_and(|red| is_setup(&red.failure))
        || run
            .tasks()
            .filter_map(Task::last_failure)
            .any(|failure| matches!(failure, Failure::Command(failed) if is_setup(failed)))
}

/// A check that passes on the accepted work is not broken: if it fails with a task's change, the change is at fault.
fn may_be_replaced(run: &Run, check: &String) -> bool {
    let has_passed = || {
        let receipts = run.tasks().flat_map(|task| &task.integrations).map(|done| &done.receipt);
        receipts.flat_map(|receipt| &receipt.checks).any(|passed| passed.command == *check)
    };
    if !run.terms.project_checks().contains(check) {
        let is_planned_format = run.terms.settings().format.is_none() && run.terms.format() == Some(check);
        // The user's feedback may ask for the very thing that an older check of a task forbids.
        let may_be_outdated = !has_passed() || run.tasks().any(|task| task.redo.is_some());
        return is_planned_format
            || may_be_outdated && run.tasks().any(|task| task.planned_check() == Some(check));
    }
    let failed_without_work = run.health.red_base().map(|red| &red.failure.command);
    // Checks run in order up to the first that fails, so those before it have passed.
    let order = run.terms.project_checks();
    let passed_without_work = run.health.green.is_some()
        || order.iter().skip_while(|other| *other != check).any(|other| Some(other) == failed_without_work);
    !run.terms.is_check_the_users()
        && (failed_without_work == Some(check) || !(passed_without_work || has_passed()))
}

/// A wrong command is wrong for every task that has it.
fn replace_everywhere(run: &mut Run, old: &String, new: &String) {
    let Checks { planned, planned_format, .. } = &mut run.terms.checks;
    planned
        .iter_mut()
        .chain(planned_format)
        .filter(|check| *check == old)
        .for_each(|check| check.clone_from(new));
    for task in run.tasks.values_mut().filter(|task| task.planned_check() == Some(old)) {
        Arc::make_mut(task).scope.iter_mut().for_each(|scope| scope.verify = Some(new.clone()));
    }
}

/// An agent says "no command" with an empty text.
fn command(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|command| !command.is_empty())
}
