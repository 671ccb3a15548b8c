//! A run: one source of work, pursued under one set of terms.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::model::{
    Attempt, BacklogSummary, BlockReason, BlockedDiagnosis, Budget, CommitId, Destination, EditCheck, Finish,
    Health, Integration, Label, Line, Notes, Planning, ProjectPath, Publication, PullEnd, PullRequest,
    Purpose, QueueEntry, Receipt, Retries, Reviews, RunId, Source, Status, Task, TaskId, Terms, Totals,
    Withheld, text,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: RunId,
    pub started: Timestamp,
    pub terms: Terms,
    pub source: Source,
    pub destination: Destination,
    /// The project's task file. No snapshot takes it, whatever the source.
    pub task_file: ProjectPath,
    /// Where agents and commands start, if the project is not at the top of its repository.
    pub folder: Option<ProjectPath>,
    pub line: Line,
    /// The complete run whose task file it took over.
    pub follows: Option<RunId>,
    pub purpose: Purpose,
    pub planning: Planning,
    /// Shared between copies of the state, so that a changed task is cheap to find.
    pub tasks: BTreeMap<TaskId, Arc<Task>>,
    pub queue: Vec<QueueEntry>,
    pub publication: Option<Publication>,
    pub health: Health,
    /// Raised to drop every workspace's caches.
    pub cache_epoch: u32,
    pub reviews: Reviews,
    pub finish: Finish,
    pub retries: Retries,
    pub blocked_diagnosis: BlockedDiagnosis,
    pub notes: Notes,
    pub messages: Messages,
    pub totals: Totals,
}

/// What a run has to tell the user, apart from its tasks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Messages {
    /// Things that needed no answer, but that the user should not miss.
    pub notices: Vec<String>,
    /// The digests of the notices that the user has dismissed.
    pub dismissed: BTreeSet<String>,
    /// The withheld files that the user has been told about.
    pub withheld: BTreeSet<Withheld>,
}

impl Messages {
    pub fn dismiss(&mut self, notice: &str) {
        self.dismissed.insert(text::digest(notice.as_bytes()));
    }

    pub fn is_dismissed(&self, notice: &str) -> bool {
        self.dismissed.contains(&text::digest(notice.as_bytes()))
    }
}

/// Where in its repository a project and its task file are.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub task_file: ProjectPath,
    pub folder: Option<ProjectPath>,
}

impl Run {
    pub fn new(
        id: RunId,
        started: Timestamp,
        terms: Terms,
        source: Source,
        destination: Destination,
        location: Location,
        base: CommitId,
    ) -> Self {
        Self {
            id,
            started,
            terms,
            source,
            destination,
            task_file: location.task_file,
            folder: location.folder,
            line: Line { tip: base.clone(), base },
            follows: None,
            purpose: Purpose::default(),
            planning: Planning::default(),
            tasks: BTreeMap::new(),
            queue: Vec::new(),
            publication: None,
            health: Health::default(),
            cache_epoch: 0,
            reviews: Reviews::default(),
            finish: Finish::default(),
            retries: Retries::default(),
            blocked_diagnosis: BlockedDiagnosis::default(),
            notes: Notes::default(),
            messages: Messages::default(),
            totals: Totals::default(),
        }
    }

    pub fn location(&self) -> Location {
        Location { task_file: self.task_file.clone(), folder: self.folder.clone() }
    }

    pub fn move_to(&mut self, location: Location) {
        (self.task_file, self.folder) = (location.task_file, location.folder);
    }

    pub fn budget(&self) -> Budget {
        self.terms
            .settings()
            .budget()
            .times(self.source.objective().map_or(1, |objective| objective.budget_grants))
    }

    /// Where `refs/looper/accepted` belongs while this is the current run.
    pub fn accepted_ref(&self) -> &CommitId {
        self.destination.branch().and_then(|branch| branch.earlier_line.as_ref()).unwrap_or(&self.line.tip)
    }

    /// The task of a run that has only one, as a `looper do` has. One that its pull request has brought stands in for that
    /// until it is finished.
    pub fn single_task(&self) -> Option<&Task> {
        let own = self.task(self.source.single_task()?)?;
        let unfinished = || [own].into_iter().chain(self.tasks()).filter(|task| task.is_unfinished());
        unfinished().find(|task| task.is_open()).or(unfinished().next()).or(Some(own))
    }

    /// Whether it is a `looper do` that is neither done nor given up.
    pub fn is_pending_objective(&self) -> bool {
        self.single_task()
            .filter(|_| self.end().is_none())
            .is_some_and(|task| task.is_unfinished() && task.block_reason() != Some(BlockReason::Undone))
    }

    pub fn is_side_run(&self) -> bool {
        self.source.task_file().is_some_and(|file| file.is_side_run)
    }

    pub fn is_superseded(&self) -> bool {
        self.source.task_file().is_some_and(|file| file.is_superseded)
    }

    /// Whether it was complete when its pull request was last brought up to date, or ended. A task may have come since.
    pub fn was_shown_complete(&self) -> bool {
        self.destination
            .pull_request()
            .and_then(|pull| pull.shown.as_ref())
            .is_some_and(|shown| shown.is_complete)
    }

    /// Whether it is a `looper do` or a side run that has yet to end.
    pub fn is_pending_beside(&self) -> bool {
        self.is_pending_objective()
            || (self.is_side_run() && !self.is_complete() && self.end().is_none())
            || (self.has_open_pull_request() && (self.is_side_run() || self.source.objective().is_some()))
    }

    pub fn has_open_pull_request(&self) -> bool {
        self.destination.pull_request().is_some_and(PullRequest::is_open)
    }

    pub fn is_closed_to_new_requirements(&self) -> bool {
        self.finish.stage.is_complete() && !self.has_open_pull_request()
    }

    pub fn pull_request_url(&self) -> Option<&String> {
        Some(&self.destination.pull_request()?.opened.as_ref()?.url)
    }

    /// Set if something on the forge has ended the run, complete or not.
    pub fn end(&self) -> Option<PullEnd> {
        self.destination.pull_request()?.end
    }

    /// Whether a person can still steer it from a forge.
    pub fn listens_to_forge(&self) -> bool {
        let awaits_answers = self.source.issue().is_some() && self.is_pending_objective();
        self.has_open_pull_request() || (awaits_answers && self.destination.pull_request().is_some())
    }

    /// Whether it is complete, or is a `looper do` whose work is done.
    pub fn has_done_its_work(&self) -> bool {
        self.is_complete() || self.single_task().is_some_and(|task| task.status == Status::Done)
    }

    /// The task file as the user last changed it, if the run has one.
    pub fn task_file_text(&self) -> Option<&Arc<str>> {
        self.source.task_file()?.text.as_ref()
    }

    pub fn task(&self, id: &TaskId) -> Option<&Task> {
        self.tasks.get(id).map(Arc::as_ref)
    }

    pub fn attempt_mut(&mut self, task: &TaskId) -> Option<&mut Attempt> {
        self.task_mut(task)?.attempt.as_mut()
    }

    /// The attempt that an operation belongs to, unless its task has moved on to another.
    pub fn attempt_of(&mut self, label: &Label) -> Option<&mut Attempt> {
        self.attempt_mut(label.task.as_ref()?).filter(|attempt| Some(&attempt.id) == label.attempt.as_ref())
    }

    /// An id such as `F001` for a task of Looper's own making.
    pub fn free_id(&self, letter: char, also_taken: &HashSet<TaskId>) -> TaskId {
        let mut ids = (1..).map(|number| TaskId(format!("{letter}{number:03}")));
        ids.find(|id| !self.tasks.contains_key(id) && !also_taken.contains(id)).unwrap_or_default()
    }

    /// Records commits in the user's name that hold this run's work, each with its receipt.
    pub fn add_landings(&mut self, commits: Vec<(CommitId, Receipt)>, now: Timestamp) {
        for (commit, receipt) in commits.into_iter().filter(|(_, receipt)| receipt.run == self.id) {
            let Some(task) = self.tasks.get_mut(&receipt.task).map(Arc::make_mut) else { continue };
            task.landings.retain(|landing| landing.commit != commit);
            task.landings.push(Integration::new(commit, now, task.contract_hash.clone(), receipt));
            self.totals.landings = self.totals.landings.saturating_add(1);
        }
    }

    pub fn add_notice(&mut self, notice: String) {
        if !self.messages.notices.contains(&notice) {
            self.messages.notices.push(notice);
        }
    }

    /// It has no backlog, and exists only for the tasks of schedules.
    pub fn has_only_schedules(&self) -> bool {
        self.source.task_file().is_some_and(|file| file.has_schedules) && self.is_blank()
    }

    /// Their paths are from the top of the repository.
    pub fn requirement_files(&self) -> Vec<ProjectPath> {
        self.effective_purpose()
            .requirement_files()
            .iter()
            .map(|path| path.inside(self.folder.as_ref()))
            .collect()
    }

    /// Without the source files that a diagnosis has set aside.
    pub fn effective_purpose(&self) -> Purpose {
        let mut purpose = self.purpose.clone();
        purpose.source_files.retain(|source| !self.planning.not_requirements.contains(source));
        purpose
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().map(Arc::as_ref)
    }

    /// The tasks of the task file, in a checklist's order or else by id.
    pub fn listed_tasks(&self) -> Vec<&Task> {
        self.listed_tasks_where(|_| true)
    }

    /// With thousands of tasks, sorting them all takes longer than any of the reports that want a few.
    pub fn listed_tasks_where(&self, is_wanted: impl Fn(&Task) -> bool) -> Vec<&Task> {
        let mut tasks: Vec<_> = self.tasks().filter(|task| task.is_listed() && is_wanted(task)).collect();
        let place = |task: &Task| task.spec.position.unwrap_or(u32::MAX);
        tasks.sort_by(|a, b| place(a).cmp(&place(b)).then_with(|| a.spec.id.natural_cmp(&b.spec.id)));
        tasks
    }

    pub fn task_mut(&mut self, id: &TaskId) -> Option<&mut Task> {
        self.tasks.get_mut(id).map(Arc::make_mut)
    }

    pub fn has_unfinished_work(&self) -> bool {
        self.publication.is_some()
            || ((self.follows.is_some() || self.task_file_text().is_some())
                && self.planning.drafting.is_some())
            || self.planning.imports.iter().any(|import| !import.planned)
            || self.tasks().any(Task::is_unfinished)
    }

    /// It has no backlog, and none is on its way.
    pub fn is_blank(&self) -> bool {
        self.task_file_text().is_none()
            && self.planning.drafting.is_none()
            && self.planning.imports.is_empty()
            && self.tasks().all(Task::is_scheduled)
    }

    pub fn meets_criteria_now(&self) -> bool {
        self.finish
            .verdict
            .as_ref()
            .is_some_and(|verdict| verdict.met && (self.is_complete() || verdict.commit == self.line.tip))
    }

    pub fn meets_criteria(&self) -> bool {
        self.finish.verdict.as_ref().is_some_and(|verdict| verdict.met)
    }

    pub fn is_complete(&self) -> bool {
        self.finish.stage.is_complete() && self.finish.edits == EditCheck::Passed && !self.is_superseded()
    }

    pub fn dependencies_met(&self, task: &Task) -> bool {
        self.waits_for(task).is_empty()
    }

    /// The unfinished tasks that have to come first. Where that is only for a checklist's order, one stands for all.
    pub fn waits_for<'r>(&'r self, task: &Task) -> Vec<&'r TaskId> {
        // Until the base is merged, the line lacks a part of the run's own work.
        let merge = self.destination.pull_request().and_then(|pull| pull.base_merge.as_ref());
        if let Some(merge) = merge {
            return Vec::from_iter(Some(&merge.task).filter(|id| **id != task.spec.id));
        }
        let is_earlier = |other: &Task| other.is_listed_before(task);
        let is_awaited =
            |other: &Task| other.is_unfinished() && !self.is_delivered_with(other, &task.spec.id);
        // What was to be built on a cancelled task cannot be. A checklist's order alone does not say that it was.
        let is_needed = |other: &Task| is_awaited(other) || (other.is_required() && other.is_cancelled());
        let freed = task.only_after();
        let named = freed.unwrap_or(&task.spec.depends_on).iter().filter_map(|id| self.tasks.get(id));
        // The planner's word counts only for earlier tasks, so that moving lines cannot close a cycle.
        let named = named.filter(|other| is_needed(other) && (freed.is_none() || is_earlier(other)));
        let mut ids: Vec<_> = named.map(|other| &other.spec.id).collect();
        if ids.is_empty() && freed.is_none() && task.spec.position.is_some() {
            ids.extend(
                self.tasks().find(|other| is_awaited(other) && is_earlier(other)).map(|other| &other.spec.id),
            );
        }
        ids
    }

    /// The tasks whose failing tests this one has to make pass. Each comes before those that were built on it.
    pub fn tests_waiting_for(&self, id: &TaskId) -> Vec<&Task> {
        let mut tasks: Vec<_> = self.tasks().filter(|task| self.is_delivered_with(task, id)).collect();
        tasks.sort_by_key(|task| std::cmp::Reverse(self.successors(task).count()));
        tasks
    }

    fn is_delivered_with(&self, tests: &Task, id: &TaskId) -> bool {
        self.successors(tests).any(|next| next == id)
    }

    /// The task to which one has handed on its failing tests, the task to which that has handed them on, and so on.
    fn successors<'r>(&'r self, tests: &'r Task) -> impl Iterator<Item = &'r TaskId> {
        let next = |task: &'r Task| task.delivered_with().filter(|_| task.is_open());
        std::iter::successors(next(tests), move |id| next(self.task(id)?)).take(self.tasks.len())
    }

    /// Whether it is a `looper do` whose checks pass already, so that only a new test can show its work.
    pub fn needs_a_failing_test(&self) -> bool {
        self.source.objective().is_some_and(|objective| !objective.allow_green) && self.health.is_proven()
    }

    /// Patterns for the files that no agent may change. An imported plan is one, since a later start believes what it calls done.
    pub fn protected(&self) -> Vec<String> {
        let plan = self.purpose.imported_from.as_ref().map(|plan| format!("/{}", plan.as_pattern()));
        plan.into_iter().chain(self.terms.protected()).collect()
    }

    pub fn test_paths(&self) -> Vec<String> {
        self.terms.test_paths(self.folder.as_ref())
    }

    /// The criteria for done are met although tasks are left, so none of those is begun.
    pub fn is_winding_down(&self) -> bool {
        self.terms.criteria.is_some() && self.meets_criteria() && self.has_unfinished_work()
    }

    /// The tasks of the backlog whose work is delivered and still stands.
    pub fn proven_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks().filter(|task| task.is_required() && task.is_proven())
    }

    /// What the user has said since the requirements were written, as every agent is told it.
    pub fn guidance(&self) -> Vec<String> {
        let named = |id: &TaskId| match self.task(id) {
            Some(task) => format!("task {id} ({})", text::headline(&task.spec.contract.title)),
            None => format!("task {id}"),
        };
        let notes = self.notes.in_force().map(|(_, note)| match &note.task {
            Some(id) if note.is_feedback => format!("Feedback on {}: {}", named(id), note.text),
            Some(id) => format!("On {}: {}", named(id), note.text),
            None => note.text.clone(),
        });
        let cancelled = self.tasks().filter(|task| task.is_required() && task.is_cancelled()).map(|task| {
            format!(
                "I have cancelled {}. It is no longer wanted, whatever the requirements say.",
                named(&task.spec.id)
            )
        });
        notes.chain(cancelled).collect()
    }

    pub fn backlog_summary(&self) -> BacklogSummary {
        let tasks = self.listed_tasks_where(Task::is_required).into_iter();
        BacklogSummary { purpose: self.effective_purpose(), tasks: tasks.map(Task::desired_spec).collect() }
    }

    /// The source files that the planner chose, and that may therefore be wrong.
    pub fn planners_sources(&self) -> Vec<String> {
        let mut sources = self.effective_purpose().source_files;
        sources.retain(|source| self.planning.chosen_sources.contains(source));
        sources
    }

    pub fn queue_entry_of(&mut self, label: &Label) -> Option<&mut QueueEntry> {
        self.queue.iter_mut().find(|entry| Some(&entry.task) == label.task.as_ref())
    }

    pub fn is_publishing(&self, task: &TaskId) -> bool {
        self.publication
            .iter()
            .flat_map(|publication| &publication.results)
            .any(|(_, receipt)| receipt.task == *task)
    }
}
