//! A task that writes failing tests cannot pass by itself. It waits, and the task that follows it starts from its files, makes
//! them pass, and is proven and delivered with it.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::engine::context::run_context::RunContext;
use crate::model::text::constant_regex;
use crate::model::{
    Attempt, CommandSource, Detail, Ending, FailedProof, Failure, Run, SECTION_TAG_PREFIX, Stage, Status,
    Task, TaskId,
};

/// Whether the checks may have failed only because the code for the task's tests is still to come.
pub fn is_meant_to_fail(cx: &RunContext, id: &TaskId, failed: &FailedProof) -> bool {
    let Failure::Command(check) = &failed.failure else { return false };
    let is_plain_failure = matches!(check.ending, Ending::Exited(1..))
        && check.source != CommandSource::Setup
        && check.denial.is_none();
    let Some(task) =
        cx.run.task(id).filter(|_| is_plain_failure && failed.has_tests && cx.run.health.red.is_none())
    else {
        return false;
    };
    // In a compiled language, failing tests come with stubs. Where no words say that they are to fail, they may be wrong.
    let has_had_a_repair = task.attempt.as_ref().is_some_and(|attempt| attempt.repairs > 0);
    let is_awaited =
        || successor(cx.run, task).and_then(|next| cx.run.task(&next)).is_some_and(makes_tests_pass);
    task.spec.contract.asks_for_failing_tests()
        || (!failed.has_code && (has_had_a_repair || is_awaited() || comes_before_its_code(cx.run, task)))
}

/// As in Spec Kit, which has a heading for the tests and a later one for the implementation.
fn comes_before_its_code(run: &Run, task: &Task) -> bool {
    let is_under = |task: &Task, word: &str| {
        let section = task.spec.tags.iter().find_map(|tag| tag.strip_prefix(SECTION_TAG_PREFIX));
        section
            .and_then(|section| section.rsplit(" / ").next())
            .is_some_and(|last| last.to_lowercase().contains(word))
    };
    let later = run.listed_tasks().into_iter().filter(|other| task.is_listed_before(other));
    let mut after_the_tests = later.skip_while(|other| is_under(other, "tests"));
    is_under(task, "tests")
        && after_the_tests.next().is_some_and(|next| next.is_open() && is_under(next, "implement"))
}

fn makes_tests_pass(task: &Task) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"(?i)\b(pass|green|implement)"));
    WORDS.is_match(&task.spec.contract.title)
}

/// Whether the task's own check demands that its tests fail, so that the next task is bound to break it.
pub fn passes_only_while_red(task: &Task) -> bool {
    static INVERTS: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(r"(?m)(^|[;&|(]) *! |(then|&&) +(exit 1|false)|\$\?\W* +(-ne 0|!= 0|-eq 1|= 1)")
    });
    task.spec.contract.asks_for_failing_tests()
        && task.planned_check().is_some_and(|check| INVERTS.is_match(check))
}

/// Returns whether there is a task to hand the tests on to.
pub fn hand_on(cx: &mut RunContext, id: &TaskId) -> bool {
    let Some(next) = cx.run.task(id).and_then(|task| successor(cx.run, task)) else { return false };
    let Some(task) = cx.run.task_mut(id) else { return false };
    if passes_only_while_red(task) {
        task.scope.iter_mut().for_each(|scope| scope.verify = None);
    }
    if let Some(attempt) = &mut task.attempt {
        (attempt.stage, attempt.proof, attempt.last_failure) =
            (Stage::DeliveredWith(next.clone()), None, None);
    }
    let message = format!("its tests fail until {next} makes them pass, so the two are delivered together");
    cx.emit(Some(id), message, Detail::TestsHandedOn { to: next });
    true
}

/// Tests whose task is no longer to come have to pass by themselves after all.
pub fn release_abandoned(cx: &mut RunContext) {
    let is_abandoned = |task: &&Task| {
        task.is_open()
            && task.delivered_with().is_some_and(|next| {
                !cx.run.task(next).is_some_and(|next| next.is_unfinished() && !next.is_for_operator())
            })
    };
    for id in cx.run.tasks().filter(is_abandoned).map(|task| task.spec.id.clone()).collect::<Vec<_>>() {
        cx.run.attempt_mut(&id).into_iter().for_each(|attempt| attempt.stage = Stage::Queued);
        let message = "no longer has a task to make its tests pass, and is checked by itself";
        cx.emit(Some(&id), message, Detail::TaskStatus { status: Status::Doing });
    }
}

/// Of the tasks that follow the tests, one that follows none of the others: those wait until the tests are delivered.
fn successor(run: &Run, tests: &Task) -> Option<TaskId> {
    let all_tests: Vec<_> = run.tests_waiting_for(&tests.spec.id).into_iter().chain([tests]).collect();
    let mut followers = run.listed_tasks();
    followers.retain(|task| {
        task.is_unfinished()
            && task.delivered_with().is_none()
            && task.spec.id != tests.spec.id
            && all_tests.iter().any(|earlier| task.follows(earlier))
    });
    // A plan may leave the order to its words.
    if followers.is_empty() && tests.spec.contract.asks_for_failing_tests() {
        let is_next = |task: &&Task| {
            task.is_open() && task.attempt.is_none() && makes_tests_pass(task) && !tests.follows(task)
        };
        followers.extend(run.listed_tasks().into_iter().find(is_next));
    }
    let is_free = |task: &&&Task| {
        task.is_open()
            && !task.attempt.as_ref().is_some_and(Attempt::has_edits)
            && !follows_any(run, task, &followers)
    };
    let next = followers.iter().filter(is_free).min_by_key(|task| !makes_tests_pass(task));
    next.map(|task| task.spec.id.clone())
}

/// Directly or through other unfinished tasks.
fn follows_any(run: &Run, task: &Task, others: &[&Task]) -> bool {
    let (mut pending, mut seen) = (vec![task], HashSet::new());
    while let Some(task) = pending.pop() {
        for earlier in run.tasks().filter(|earlier| earlier.is_unfinished() && task.follows(earlier)) {
            if others.iter().any(|other| other.spec.id == earlier.spec.id) {
                return true;
            }
            pending.extend(seen.insert(&earlier.spec.id).then_some(earlier));
        }
    }
    false
}
