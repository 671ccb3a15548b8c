//! Takes whatever the controller finds where the task file should be.

use crate::engine::context::run_context::RunContext;
use crate::engine::context::runs::Runs;
use crate::engine::context::shared::{Opening, Shared};
use crate::engine::context::task_file_watch::TaskFileWatch;
use crate::engine::review::{completion, reviewer};
use crate::engine::source::task_file::{copies, edits, identity, succession};
use crate::model::{Attention, AttentionKind, Backlog, Detail, Location, TaskFileState, text};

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
    let is_own_edit = runs.shared.task_file.take_own_edit();
    let Shared { state, facts, next_run, .. } = &runs.shared;
    let run = state.current_run().filter(|_| next_run.stage == Opening::NotWanted);
    if run.is_some_and(|run| run.task_file != facts.location.task_file) {
        return;
    }
    let has_run = run.is_some();
    runs.shared.task_file.note(&found);
    match found {
        found if has_run => drop(runs.with_current(|cx| read_into_run(cx, found, is_own_edit))),
        TaskFileState::Valid(backlog) => runs.shared.next_run.backlog = Some(backlog),
        TaskFileState::Missing => runs.shared.next_run.backlog = None,
        TaskFileState::Invalid(_) | TaskFileState::Stashed => {}
    }
}

pub fn read_side_file(cx: &mut RunContext, found: TaskFileState) {
    let is_own_edit = cx.memory.task_file.take_own_edit();
    cx.memory.task_file.note(&found);
    read_into_run(cx, found, is_own_edit);
}

fn read_into_run(cx: &mut RunContext, found: TaskFileState, is_own_edit: bool) {
    let has_moved = !is_own_edit && identity::was_elsewhere(cx.run, &cx.shared.facts.checkout);
    if has_moved {
        copies::remember_copy_left(cx.run);
        cx.task_file_mut().is_behind = identity::is_earlier_copy(cx.run, &cx.shared.facts, &found);
    }
    match found {
        _ if cx.task_file().is_behind => {}
        TaskFileState::Missing if cx.run.is_side_run() && cx.run.is_complete() => give_up_file(cx),
        TaskFileState::Missing if cx.run.task_file_text().is_some() => hold_for_other_backlog(cx, "is gone"),
        TaskFileState::Stashed if cx.run.has_unfinished_work() => {
            cx.task_file_mut().hold = Some(Attention::new(
                AttentionKind::WorkVanished,
                format!(
                    "the run's version of {} is gone from the working directory, and is in your stash",
                    cx.run.task_file
                ),
                "Run `git stash pop`. Or `looper restore` writes it back, with any finished work that is gone.",
            ));
        }
        TaskFileState::Missing | TaskFileState::Invalid(_) | TaskFileState::Stashed => {}
        TaskFileState::Valid(backlog) if brings_new_requirements(cx, &backlog) => {
            completion::take_new_requirements(cx);
            if succession::is_due(cx) && succession::is_cleared(cx, &backlog) {
                make_way(cx, backlog);
            }
        }
        TaskFileState::Valid(backlog) if !identity::replaces(&backlog, cx.run) => {
            if has_moved {
                copies::discount_age(cx.run, &cx.shared.facts, &backlog);
            }
            let was_under_review = reviewer::is_final_running(cx) && !is_own_edit;
            if edits::merge(cx, backlog) && was_under_review && !cx.run.has_unfinished_work() {
                reviewer::note_outdated(cx);
            }
        }
        TaskFileState::Valid(_) if cx.run.is_side_run() && !cx.run.has_unfinished_work() => give_up_file(cx),
        TaskFileState::Valid(backlog) if cx.run.has_unfinished_work() || !cx.is_active => {
            hold_for_other_backlog(
                cx,
                if backlog.tasks.is_empty() { "has no task left" } else { "holds another backlog" },
            );
        }
        TaskFileState::Valid(backlog) => make_way(cx, backlog),
    }
}

/// Whether this is for the run that follows, and so must not change the complete one.
fn brings_new_requirements(cx: &RunContext, backlog: &Backlog) -> bool {
    let is_complete = cx.is_current() && cx.run.is_closed_to_new_requirements();
    let is_edit = !identity::replaces(backlog, cx.run) && backlog.purpose.differs_from(&cx.run.purpose);
    succession::is_due(cx) || (is_complete && is_edit)
}

fn make_way(cx: &mut RunContext, backlog: Backlog) {
    cx.abandon(|_| true);
    cx.shared.next_run.make_due();
    cx.shared.next_run.backlog = Some(backlog);
}

/// The file of a side run is the user's again, to delete or to fill with another plan.
pub fn give_up_file(cx: &mut RunContext) {
    cx.abandon(|_| true);
    cx.run.source.task_file_mut().into_iter().for_each(|file| file.is_side_run = false);
    (cx.is_active, cx.memory.task_file) = (false, TaskFileWatch::default());
    cx.emit(None, format!("Run {} no longer uses {}", cx.run.id, cx.run.task_file), Detail::Superseded {});
}

fn hold_for_other_backlog(cx: &mut RunContext, what_happened: &str) {
    let set_aside = if cx.run.is_side_run() {
        format!("set the run aside with `looper {} --new-run`", text::as_argument(cx.run.task_file.as_ref()))
    } else {
        identity::NEW_RUN.to_owned()
    };
    cx.task_file_mut().hold = Some(Attention::new(
        AttentionKind::OtherBacklog,
        format!("{} {what_happened}, and run {} still uses it", cx.run.task_file, cx.run.id),
        format!(
            "Bring it back with `looper restore` (move any other file of that name away first), or {set_aside}."
        ),
    ));
}
