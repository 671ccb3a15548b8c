//! Whether a task file still belongs to the current run, or is another backlog that needs a run of its own.

use crate::engine::context::shared::Opening;
use crate::engine::interface::StartFacts;
use crate::model::{
    Attention, AttentionKind, Backlog, CheckoutId, Listing, Result, Run, Settings, Status, TaskFileState,
    TaskSpec, text,
};

pub const NEW_RUN: &str = "run `looper --new-run` to set the unfinished run aside";

/// What a start does with the current run, going by where its task file is and where it delivers to.
/// An error means that the run is unfinished and cannot be continued as asked.
pub fn choose(
    run: &Run,
    settings: &Settings,
    facts: &StartFacts,
    found: &TaskFileState,
) -> Result<Opening, Attention> {
    let (own, wanted) = (&run.task_file, &facts.location.task_file);
    let delivers_elsewhere = settings.deliver.is_some_and(|kind| kind != run.destination.kind());
    let refuse =
        |message: String, action: String| Err(Attention::new(AttentionKind::OtherBacklog, message, action));
    match run.has_unfinished_work() {
        true if own != wanted => refuse(
            format!("the run of {own} is unfinished, so {wanted} cannot start"),
            format!("Run `looper` to finish it, or {NEW_RUN}, naming the other file."),
        ),
        true if delivers_elsewhere => refuse(
            format!("the unfinished run delivers to {}, which `deliver` cannot change", run.destination),
            format!("Finish it with its own setting, or {NEW_RUN}."),
        ),
        true => Ok(Opening::NotWanted),
        false if own != wanted || delivers_elsewhere => Ok(Opening::Due),
        false
            if was_elsewhere(run, &facts.checkout)
                || run.task_file_text().is_none()
                || *found != TaskFileState::Missing =>
        {
            Ok(Opening::NotWanted)
        }
        // The file may be gone only because the run's work is, as after a `git clean`.
        false if run.destination.working_directory().is_some() => Ok(Opening::AfterLook),
        false => Ok(Opening::Due),
    }
}

/// Whether a start that finds this task file works on `run`.
pub fn goes_on_with(run: &Run, settings: &Settings, facts: &StartFacts, found: &TaskFileState) -> bool {
    let is_other_backlog = match found {
        TaskFileState::Valid(backlog) => {
            replaces(backlog, run) && !run.is_superseded() && !is_earlier_copy(run, facts, found)
        }
        TaskFileState::Missing => {
            run.task_file_text().is_some()
                && !was_elsewhere(run, &facts.checkout)
                && !run.has_unfinished_work()
        }
        TaskFileState::Invalid(_) | TaskFileState::Stashed => false,
    };
    !is_other_backlog && choose(run, settings, facts, found) == Ok(Opening::NotWanted)
}

/// Whether the run was last continued in another checkout.
pub fn was_elsewhere(run: &Run, here: &CheckoutId) -> bool {
    run.source.task_file().and_then(|file| file.read_in.as_ref()).is_some_and(|checkout| checkout != here)
}

/// Whether the run comes from another checkout, and this one has just an earlier copy of its task file, unedited.
pub fn is_earlier_copy(run: &Run, facts: &StartFacts, found: &TaskFileState) -> bool {
    let last_seen_here = run.source.task_file().and_then(|file| file.hashes.get(&facts.checkout));
    was_elsewhere(run, &facts.checkout)
        && match found {
            TaskFileState::Valid(backlog) => {
                last_seen_here == Some(&text::digest(backlog.text.as_bytes()))
                    || facts
                        .committed_backlog
                        .as_ref()
                        .is_some_and(|committed| committed.text == backlog.text)
            }
            TaskFileState::Missing => true,
            TaskFileState::Invalid(_) | TaskFileState::Stashed => false,
        }
}

/// Whether this is another backlog, and not an edit of the run's.
pub fn replaces(backlog: &Backlog, run: &Run) -> bool {
    let listed = run.tasks().filter(|task| task.listing == Listing::Listed).count();
    let known = |spec: &TaskSpec| run.task(&spec.id);
    let known_count = backlog.tasks.iter().filter_map(known).count();
    let (is_checklist, is_same_goal) =
        (run.task_file.is_checklist(), backlog.purpose.goal == run.purpose.goal);
    let keeps_a_task = backlog
        .tasks
        .iter()
        .any(|spec| known(spec).is_some_and(|task| task.spec.contract.title == spec.contract.title));
    // A checklist's ids come from its titles, so rewritten tasks do not keep them.
    let keeps_the_ids = is_checklist || (backlog.tasks.len() == listed && known_count == listed);
    // Rewriting every task, often the only one, is still an edit: of an unfinished backlog, or of one that still says
    // "done" where a new one would not.
    let is_rewrite = is_same_goal
        && keeps_the_ids
        && (run.has_unfinished_work() || backlog.tasks.iter().any(|spec| spec.status == Status::Done));
    // The next checklist may have the same name and a task of the same title. Its ticks say what is done, so a new run
    // pays for nothing twice.
    let is_next_checklist = is_checklist
        && !run.has_unfinished_work()
        && (!is_same_goal || (known_count < backlog.tasks.len() && known_count < listed));
    let reuses_a_title =
        backlog.tasks.iter().any(|spec| spec.status != Status::Done && known(spec).is_some());
    listed > 0 && ((!keeps_a_task && !is_rewrite) || (is_next_checklist && reuses_a_title))
}
