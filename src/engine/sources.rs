//! Merges the user's edits of the task file into the run, task by task, and asks for statuses to be
//! written back.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::turn::Turn;
use super::{EditProgress, Effect};
use crate::model::{
    Backlog, Block, BlockReason, Detail, Drafting, Listing, OperationKind, Provenance, Run, Status, Task,
    TaskFileEdit, TaskId, TaskSpec, text,
};

/// Whether this is another backlog rather than an edit of the run's.
pub fn replaces(backlog: &Backlog, run: &Run) -> bool {
    let listed = run.tasks().filter(|task| task.listing == Listing::Listed).count();
    let known = |spec: &TaskSpec| run.tasks.get(&spec.id);
    let keeps_a_task = backlog
        .tasks
        .iter()
        .any(|spec| known(spec).is_some_and(|task| task.spec.contract.title == spec.contract.title));
    // Rewriting every task, often the only one, is still an edit: of an unfinished backlog, or of one that
    // still says "done" where a new one would not.
    let rewrites = (run.has_unfinished_work() || backlog.tasks.iter().any(|spec| spec.status == Status::Done)) && backlog.purpose.goal == run.purpose.goal
// A checklist's ids come from its titles.
&& (run.task_file.is_checklist() || (backlog.tasks.len() == listed && backlog.tasks.iter().all(|spec| known(spec).is_some())));
    // The next plan may have the same name and a task of the same title. Ticks say what is done, so a new run buys nothing twice.
    let is_next_plan = run.task_file.is_checklist()
        && !run.has_unfinished_work()
        && (backlog.purpose.goal != run.purpose.goal
            || (backlog.tasks.iter().any(|spec| known(spec).is_none())
                && backlog.tasks.iter().filter(|spec| known(spec).is_some()).count() < listed));
    let reuses_a_title =
        backlog.tasks.iter().any(|spec| spec.status != Status::Done && known(spec).is_some());
    listed > 0 && ((!keeps_a_task && !rewrites) || (is_next_plan && reuses_a_title))
}

#[derive(Default)]
struct Changes {
    added: Vec<TaskId>,
    changed: Vec<TaskId>,
    removed: Vec<TaskId>,
    /// Something that the file must be stored for, but that bears on no task's work.
    reworded: bool,
    requirements: bool,
}

impl Turn<'_> {
    /// Returns whether anything differs, other than the layout.
    pub fn merge_backlog(&mut self, backlog: Backlog) -> bool {
        let Backlog { purpose, tasks, text } = backlog;
        let known = &self.run.purpose;
        let mut changes = Changes {
            requirements: (&purpose.goal, &purpose.source_files, &purpose.document)
                != (&known.goal, &known.source_files, &known.document),
            reworded: purpose != *known,
            ..Changes::default()
        };
        if self.run.task_file_text.is_none() {
            // The user's file wins over the planner's draft. It is Looper's own file if the tasks match.
            self.core.abandon(|label| label.kind == OperationKind::Plan);
            let same: HashSet<_> = tasks.iter().map(|spec| (&spec.id, spec.contract.hash())).collect();
            self.run.drafting = None;
            self.run.tasks.retain(|id, task| {
                task.provenance != Provenance::Backlog || same.contains(&(id, task.contract_hash.clone()))
            });
            self.run.task_file_text = Some(text.clone());
        }
        self.run.purpose = purpose;
        self.run.task_files.insert(self.core.place.checkout.clone(), text::digest(text.as_bytes()));
        self.run.task_file_at = Some(self.core.place.checkout.clone());
        self.run.statuses_left.remove(&self.core.place.checkout);

        let in_file: HashSet<_> = tasks.iter().map(|spec| spec.id.clone()).collect();
        let gone = self
            .run
            .tasks()
            .filter(|task| task.listing == Listing::Listed && !in_file.contains(&task.spec.id));
        for id in gone.map(|task| task.spec.id.clone()).collect::<Vec<_>>() {
            self.remove(id, &mut changes);
        }
        let is_known = |spec: &TaskSpec| self.run.tasks.get(&spec.id).is_some_and(|task| task.spec == *spec);
        let differs = changes.reworded || !changes.removed.is_empty() || !tasks.iter().all(is_known);
        for spec in tasks {
            self.merge_task(spec, &in_file, &mut changes);
        }
        self.record(changes, text);
        differs
    }

    fn record(&mut self, changes: Changes, file_text: Arc<str>) {
        let Changes { added, changed, removed, reworded, requirements } = changes;
        let has_news = requirements || !added.is_empty() || !changed.is_empty();
        if has_news || reworded || !removed.is_empty() {
            self.run.task_file_text = Some(file_text);
        }
        if has_news {
            self.restart_finish_for_user();
            self.core.needs_look = true;
        }
        if has_news || !removed.is_empty() {
            let parts: Vec<_> = [("added", &added), ("changed", &changed), ("removed", &removed)]
                .into_iter()
                .filter(|(_, ids)| !ids.is_empty())
                .map(|(verb, ids)| format!("{verb} {}", text::list(ids)))
                .collect();
            let what =
                if parts.is_empty() { "new goal or requirements".to_owned() } else { parts.join("; ") };
            self.emit(
                None,
                format!("Read {}: {what}", self.run.task_file),
                Detail::Backlog { added, changed, removed },
            );
        }
    }

    fn remove(&mut self, id: TaskId, changes: &mut Changes) {
        self.halt(&id);
        let Some(task) = self.run.task_mut(&id) else { return };
        let was_unfinished = task.is_unfinished();
        task.listing = Listing::Removed;
        if task.status == Status::Doing {
            task.status = Status::Todo;
        }
        if was_unfinished {
            self.restart_finish_for_user();
        }
        changes.removed.push(id);
    }

    fn merge_task(&mut self, spec: TaskSpec, in_file: &HashSet<TaskId>, changes: &mut Changes) {
        let id = spec.id.clone();
        // Markdown cannot hold every text exactly, and there only Looper gives ids such as its own.
        if self.run.task_file.is_checklist()
            && self
                .run
                .tasks
                .get(&id)
                .is_some_and(|task| task.listing == Listing::Unwritten && task.integrations.is_empty())
            && let Some(task) = self.run.task_mut(&id)
        {
            (task.spec, task.contract_hash) = (spec.clone(), spec.contract.hash());
        }
        let known = self.run.tasks.get(&id).cloned();
        if known.as_ref().is_some_and(|task| task.listing == Listing::Listed && task.spec == spec) {
            return;
        }
        let rewritten = known.as_ref().is_some_and(|task| task.contract_hash != spec.contract.hash());
        let old = match known {
            Some(old) if old.listing != Listing::Unwritten || !rewritten => old,
            unwritten => {
                // The user took an id that Looper had chosen but not yet written.
                if let Some(mut ours) = unwritten {
                    self.halt(&id);
                    let free =
                        self.free_id(if ours.provenance == Provenance::Finding { 'F' } else { 'T' }, in_file);
                    Arc::make_mut(&mut ours).spec.id = free.clone();
                    self.run.tasks.insert(free, ours);
                }
                self.run.tasks.insert(id.clone(), Arc::new(Task::new(spec, Listing::Listed)));
                return changes.added.push(id);
            }
        };

        let status_edit = Some(spec.status).filter(|status| ![old.spec.status, old.status].contains(status));
        let written_back =
            TaskSpec { status: spec.status, obstacle: spec.obstacle.clone(), ..old.spec.clone() };
        changes.reworded |= old.listing != Listing::Listed || written_back != spec;
        let Some(task) = self.run.task_mut(&id) else { return };
        (task.spec, task.listing, task.occurrence) = (spec, Listing::Listed, None);
        if old.listing == Listing::Removed {
            changes.added.push(id.clone());
        } else if rewritten || task.is_required() != old.is_required() {
            changes.changed.push(id.clone());
        }
        if rewritten {
            self.take_new_contract(&id);
        }
        if old.is_tagged_for_operator() {
            self.take_handover(&id);
        }
        if let Some(status) = status_edit {
            self.take_status(&id, status);
        }
        if self.run.tasks.get(&id).is_some_and(|task| !task.is_open()) {
            self.halt(&id);
        }
    }

    /// Removing the tag is all that it takes, whatever the task's wording and status say.
    fn take_handover(&mut self, id: &TaskId) {
        let Some(task) = self.run.task_mut(id).filter(|task| !task.is_tagged_for_operator()) else { return };
        task.worded_for_operator = false;
        if task.block_reason() == Some(BlockReason::Operator) {
            task.reopen();
        }
        if task.is_open() {
            self.core.needs_look = true;
            self.emit(Some(id), "handed over by you".into(), Detail::TaskStatus { status: Status::Todo });
        }
    }

    /// Work done for the old contract is never published for the new one.
    fn take_new_contract(&mut self, id: &TaskId) {
        self.halt(id);
        self.run.planning.remove(id);
        let is_checklist = self.run.task_file.is_checklist();
        let Some(task) = self.run.task_mut(id) else { return };
        let set_by_operator = match task.status {
            // A remark under a ticked box asks for nothing.
            Status::Done => !task.is_proven() || (is_checklist && task.spec.status == Status::Done),
            Status::Blocked => task.block.as_ref().is_none_or(|block| block.reason == BlockReason::Operator),
            Status::Todo | Status::Doing => false,
        };
        task.contract_hash = task.spec.contract.hash();
        task.worded_for_operator = task.spec.contract.is_worded_for_operator();
        (task.scope, task.attempt) = (None, None);
        if task.is_proven() {
            task.status = Status::Done;
        } else if !set_by_operator {
            task.status = Status::Todo;
        }
    }

    fn take_status(&mut self, id: &TaskId, wanted: Status) {
        let Some(task) = self.run.task_mut(id) else { return };
        let message = match (task.status, wanted) {
            (Status::Done, Status::Done) | (Status::Todo | Status::Doing, Status::Todo | Status::Doing) => {
                return;
            }
            (Status::Done, _) if task.is_proven() => {
                let message = "is already integrated, so it stays done; `looper requeue` or a change of what it asks for reopens it";
                return self.emit(Some(id), message.into(), Detail::TaskStatus { status: Status::Done });
            }
            (_, Status::Done) => {
                (task.status, task.attempt) = (Status::Done, None);
                "marked done by you"
            }
            (_, Status::Blocked) => {
                (task.status, task.block) = (Status::Blocked, Some(Block::by_operator(&task.spec)));
                "blocked by you"
            }
            (Status::Done | Status::Blocked, Status::Todo | Status::Doing) => {
                task.reopen();
                "reopened by you"
            }
        };
        let status = task.status;
        if task.is_open() {
            self.stop_asking();
        }
        self.restart_finish_for_user();
        self.emit(Some(id), message.into(), Detail::TaskStatus { status });
    }

    /// Ends whatever is running or queued for a task. Its attempt keeps its code.
    pub fn halt(&mut self, id: &TaskId) {
        self.core.abandon(|label| label.task.as_ref() == Some(id));
        self.run.queue.retain(|entry| entry.task != *id);
        self.core.crashes.retain(|crash| crash.task != *id);
    }

    /// An id for a task of Looper's own making.
    pub fn free_id(&self, letter: char, also_taken: &HashSet<TaskId>) -> TaskId {
        (1..)
            .map(|number| TaskId(format!("{letter}{number:03}")))
            .find(|id| !self.run.tasks.contains_key(id) && !also_taken.contains(id))
            .unwrap_or_default()
    }

    /// Rewriting a long task file takes a while, so in a busy run its statuses wait for each other: a second
    /// for every thousand tasks.
    fn next_status_update(&self) -> Option<Timestamp> {
        let pause = Duration::from_millis(100).saturating_mul((self.run.tasks.len() / 100).try_into().ok()?);
        let may_wait = !self.core.owes_task_file
            && self.core.running(|label| !label.kind.is_chore() && label.kind != OperationKind::Poll) > 0;
        self.core.task_file_written?.checked_add(pause).ok().filter(|due| may_wait && *due > self.core.now)
    }

    pub fn update_task_file(&mut self) {
        if self.core.editing_task_file != EditProgress::Idle || self.run.drafting == Some(Drafting::Backlog) {
            return;
        }
        let due = self.next_status_update();
        let run = &*self.run;
        let mut added: Vec<_> =
            run.tasks().filter(|task| task.listing == Listing::Unwritten).map(Task::desired_spec).collect();
        added.sort_by(|a, b| a.id.natural_cmp(&b.id));
        for spec in &mut added {
            spec.depends_on
                .retain(|id| run.tasks.get(id).is_some_and(|task| task.listing != Listing::Removed));
        }
        let anew = run.task_file_text.clone().filter(|_| self.core.task_file_is_behind);
        let cannot_be_shown = |task: &Task| {
            run.task_file.is_checklist()
                && task.spec.status == Status::Todo
                && task.status.in_a_checklist(task.is_tagged_for_operator()) == Status::Todo
        };
        let is_stale = |task: &Task| task.differs_from_file() && !cannot_be_shown(task);
        let stale =
            run.tasks().filter(|task| task.listing == Listing::Listed && (anew.is_some() || is_stale(task)));
        let changed: Vec<_> = stale.map(Task::desired_spec).collect();
        let edit = if let Some(text) = anew {
            TaskFileEdit::Restore { text, changed, added }
        } else if added.is_empty() && changed.is_empty() {
            self.core.owes_task_file = false;
            return;
        } else if let Some(due) = due.filter(|_| added.is_empty()) {
            return self.core.retry_no_later_than(due);
        } else if run.task_file_text.is_some() {
            TaskFileEdit::Update { changed, added }
        } else {
            TaskFileEdit::Create { purpose: run.purpose.clone(), tasks: added }
        };
        self.core.task_file_written = Some(self.core.now);
        self.core.editing_task_file = EditProgress::Requested;
        self.core.step.effects.push(Effect::EditTaskFile(edit));
    }
}
