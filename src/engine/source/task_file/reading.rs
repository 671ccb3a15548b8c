//! Takes whatever the controller finds where the task file should be.

use crate::engine::context::run_context::RunContext;
use crate::engine::context::runs::Runs;
use crate::engine::context::shared::{Opening, Shared, WriteProgress};
use crate::engine::review::reviewer;
use crate::engine::source::task_file::{copies, edits, identity};
use crate::model::{Attention, AttentionKind, Location, TaskFileState};

pub fn follow_task_file(runs: &mut Runs, location: Location) {
    runs.shared.facts.location = location.clone();
    runs.with_current(|cx| {
        cx.run.add_notice(format!(
            "{} was moved, and the run goes on with {}.",
            cx.run.task_file, location.task_file
        ));
        cx.run.move_to(location);
        cx.memory.sync.needs_look = true;
    });
}

pub fn read_task_file(runs: &mut Runs, found: TaskFileState) {
    let watch = &mut runs.shared.task_file;
    let is_own_edit = watch.write == WriteProgress::Requested;
    if is_own_edit {
        watch.write = WriteProgress::Idle;
    }
    let Shared { state, facts, next_run, .. } = &runs.shared;
    let run = state.current_run().filter(|_| next_run.stage == Opening::NotWanted);
    if run.is_some_and(|run| run.task_file != facts.location.task_file) {
        return;
    }
    let has_run = run.is_some();
    let watch = &mut runs.shared.task_file;
    (watch.is_missing, watch.is_stashed, watch.is_behind) =
        (found == TaskFileState::Missing, found == TaskFileState::Stashed, false);
    watch.hold = if let TaskFileState::Invalid(problem) = &found {
        Some(Attention::about(AttentionKind::InvalidTaskFile, problem))
    } else {
        None
    };
    match found {
        found if has_run => drop(runs.with_current(|cx| read_into_run(cx, found, is_own_edit))),
        TaskFileState::Valid(backlog) => runs.shared.next_run.backlog = Some(backlog),
        TaskFileState::Missing => runs.shared.next_run.backlog = None,
        TaskFileState::Invalid(_) | TaskFileState::Stashed => {}
    }
}

fn read_into_run(cx: &mut RunContext, found: TaskFileState, is_own_edit: bool) {
    let has_moved = !is_own_edit && identity::was_elsewhere(cx.run, &cx.shared.facts.checkout);
    if has_moved {
        copies::remember_copy_left(cx.run);
        cx.shared.task_file.is_behind = identity::is_earlier_copy(cx.run, &cx.shared.facts, &found);
    }
    match found {
        _ if cx.shared.task_file.is_behind => {}
        TaskFileState::Missing if cx.run.task_file_text().is_some() => hold_for_other_backlog(cx, "is gone"),
        TaskFileState::Stashed if cx.run.has_unfinished_work() => {
            cx.shared.task_file.hold = Some(Attention::new(
                AttentionKind::WorkVanished,
                format!(
                    "the run's version of {} is gone from the working directory, and is in your stash",
                    cx.run.task_file
                ),
                "Run `git stash pop`. Or `looper restore` writes it back, with any published work that is gone.",
            ));
        }
        TaskFileState::Missing | TaskFileState::Invalid(_) | TaskFileState::Stashed => {}
        TaskFileState::Valid(backlog) if !identity::replaces(&backlog, cx.run) => {
            if has_moved {
                copies::discount_age(cx.run, &cx.shared.facts, &backlog);
            }
            let was_under_review = reviewer::is_final_running(cx) && !is_own_edit;
            if edits::merge(cx, backlog) && was_under_review && !cx.run.has_unfinished_work() {
                reviewer::note_outdated(cx);
            }
        }
        TaskFileState::Valid(backlog) if cx.run.has_unfinished_work() || !cx.is_active => {
            hold_for_other_backlog(
                cx,
                if backlog.tasks.is_empty() { "has no task left" } else { "holds another backlog" },
            );
        }
        TaskFileState::Valid(backlog) => {
            cx.abandon(|_| true);
            cx.shared.next_run.make_due();
            cx.shared.next_run.backlog = Some(backlog);
        }
    }
}

fn hold_for_other_backlog(cx: &mut RunContext, what_happened: &str) {
    cx.shared.task_file.hold = Some(Attention::new(
        AttentionKind::OtherBacklog,
        format!("{} {what_happened}, and run {} still uses it", cx.run.task_file, cx.run.id),
        format!(
            "Bring it back with `looper restore` (move any other file of that name away first), or {}.",
            identity::NEW_RUN
        ),
    ));
}
