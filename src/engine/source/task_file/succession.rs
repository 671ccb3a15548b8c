//! New requirements after a complete run are no defects of its work. A new run takes the task file over, with a plan, a
//! budget and a report of its own.

use std::collections::HashSet;

use crate::engine::context::run_context::RunContext;
use crate::model::{
    Backlog, Detail, Document, Drafting, FinishedBacklog, Import, Note, Notes, Run, RunId, Status, Task,
    Terms, text,
};

/// What the new run gets from the one before it.
pub struct Handover {
    run: RunId,
    notes: Notes,
    /// Absent if the user has put the old backlog away, or another in its place.
    plan: Option<KeptPlanning>,
}

struct KeptPlanning {
    /// With the planner's commands, which go on guarding the earlier work.
    terms: Terms,
    imports: Vec<Import>,
    chosen_sources: Vec<String>,
    /// The text around a checklist's boxes.
    document: String,
}

/// The old run has to finish whatever the user has asked of it meanwhile.
pub fn is_due(cx: &RunContext) -> bool {
    let is_at_rest = cx.run.publication.is_none()
        && !cx.run.tasks().any(|task| task.is_unfinished() || task.is_under_way());
    cx.run.is_superseded() && cx.is_active && (is_at_rest || cx.run.end().is_some())
}

pub fn finished_backlog(run: &Run) -> FinishedBacklog {
    let tasks = run.tasks().filter(|task| task.status == Status::Done || task.is_cancelled());
    FinishedBacklog {
        goal: run.purpose.goal.clone(),
        tasks: tasks.map(|task| (task.spec.id.clone(), task.contract_hash.clone())).collect(),
    }
}

/// Whether the task file holds nothing of the old run's any more. A checklist keeps its ticked boxes.
pub fn is_cleared(cx: &RunContext, Backlog { purpose, tasks, .. }: &Backlog) -> bool {
    let finished = finished_backlog(cx.run);
    cx.run.task_file.is_checklist()
        || !(finished.has_goal(purpose) || tasks.iter().any(|spec| finished.has_task(spec)))
}

/// The old run stays as it was when it was complete.
pub fn hand_over(cx: &mut RunContext) -> Handover {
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
    let plan = cx.run.is_superseded().then(|| KeptPlanning {
        terms: cx.run.terms.clone(),
        imports: cx.run.planning.imports.extract_if(.., |import| !import.planned).collect(),
        chosen_sources: cx.run.planning.chosen_sources.clone(),
        document: cx.run.purpose.document.clone(),
    });
    if let Some(file) = cx.run.source.task_file_mut().filter(|file| file.is_superseded) {
        file.is_superseded = false;
        cx.emit(
            None,
            "The requirements have changed since the run was complete, so a new run begins",
            Detail::Superseded {},
        );
    }
    Handover { run: cx.run.id.clone(), notes, plan }
}

/// For the new run, once it has read the task file.
pub fn take_over(cx: &mut RunContext, Handover { run, notes, plan }: Handover) {
    (cx.run.follows, cx.run.notes) = (Some(run.clone()), notes);
    if let Some(KeptPlanning { terms, mut imports, chosen_sources, document }) = plan {
        imports.extend(added_prose(cx.run, &document).map(Import::new));
        let needs_a_backlog =
            imports.is_empty() && cx.run.tasks.is_empty() && !cx.run.task_file.is_checklist();
        let planning = &mut cx.run.planning;
        (cx.run.terms, planning.imports, planning.chosen_sources) = (terms, imports, chosen_sources);
        planning.drafting = needs_a_backlog.then_some(Drafting::Backlog);
    }
    cx.emit(
        None,
        format!("`looper report --run {run}` still shows the report of the earlier run"),
        Detail::Follows { run },
    );
}

/// What the user has added to a checklist without a box for it, so that a planner has to make the tasks.
fn added_prose(run: &Run, earlier: &str) -> Option<Document> {
    let known: HashSet<_> = earlier.lines().map(str::trim).chain([""]).collect();
    let added: Vec<_> = run.purpose.document.lines().filter(|line| !known.contains(line.trim())).collect();
    (!added.is_empty() && !run.tasks().any(Task::is_unfinished))
        .then(|| Document { name: format!("the new text of {}", run.task_file), text: added.join("\n") })
}
