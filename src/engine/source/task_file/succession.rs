//! New requirements after a complete run are no defects of its work. A new run takes the task file over, with a plan, a
//! budget and a report of its own.

use crate::engine::context::run_context::RunContext;
use crate::model::{
    Backlog, Detail, Drafting, Import, Note, Notes, Purpose, RunId, Status, Task, TaskSpec, Terms, text,
};

/// What the new run gets from the one before it.
pub struct Handover {
    run: RunId,
    /// With the planner's commands, which go on guarding the earlier work.
    terms: Terms,
    notes: Notes,
    imports: Vec<Import>,
    chosen_sources: Vec<String>,
}

/// The old run has to finish whatever the user has asked of it meanwhile.
pub fn is_due(cx: &RunContext) -> bool {
    let is_at_rest = cx.run.publication.is_none()
        && !cx.run.tasks().any(|task| task.is_unfinished() || task.is_under_way());
    cx.run.is_superseded() && cx.is_active && is_at_rest
}

/// Whether the task file holds nothing of the old run's any more. A checklist keeps its ticked boxes.
pub fn is_cleared(cx: &RunContext, Backlog { purpose, tasks, .. }: &Backlog) -> bool {
    let has_old_goal = |Purpose { goal, .. }: &Purpose| !goal.is_empty() && *goal == cx.run.purpose.goal;
    let is_finished = |spec: &TaskSpec| {
        spec.status == Status::Done || cx.run.task(&spec.id).is_some_and(Task::is_cancelled)
    };
    cx.run.task_file.is_checklist() || !(has_old_goal(purpose) || tasks.iter().any(is_finished))
}

/// The old run stays as it was when it was complete. `None` if it was replaced for another reason.
pub fn hand_over(cx: &mut RunContext) -> Option<Handover> {
    cx.run.source.task_file_mut().filter(|file| file.is_superseded)?.is_superseded = false;
    let mut notes = Notes::default();
    for (_, note) in cx.run.notes.in_force() {
        // The new run gives its tasks the same ids again.
        let title = note
            .task
            .as_ref()
            .and_then(|id| cx.run.task(id))
            .map(|task| text::headline(&task.spec.contract.title));
        let about = title.map(|title| format!("On the earlier task \"{title}\": ")).unwrap_or_default();
        notes.add(Note::new(None, about + &note.text));
    }
    let imports = cx.run.planning.imports.extract_if(.., |import| !import.planned).collect();
    cx.emit(None, "The run is complete, and a new one takes the new requirements", Detail::Superseded {});
    let (run, chosen_sources) = (cx.run.id.clone(), cx.run.planning.chosen_sources.clone());
    Some(Handover { run, terms: cx.run.terms.clone(), notes, imports, chosen_sources })
}

/// For the new run, once it has read the task file.
pub fn take_over(cx: &mut RunContext, Handover { run, terms, notes, imports, chosen_sources }: Handover) {
    let needs_a_backlog = imports.is_empty() && cx.run.tasks.is_empty() && !cx.run.task_file.is_checklist();
    (cx.run.follows, cx.run.terms, cx.run.notes) = (Some(run.clone()), terms, notes);
    let planning = &mut cx.run.planning;
    (planning.imports, planning.chosen_sources) = (imports, chosen_sources);
    planning.drafting = needs_a_backlog.then_some(Drafting::Backlog);
    cx.emit(
        None,
        format!("It follows run {run}, whose report stays: `looper report --run {run}`"),
        Detail::Follows { run },
    );
}
