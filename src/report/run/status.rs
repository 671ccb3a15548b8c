//! Where a run stands.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::gc_advice::gc_advice;
use super::notes::NoteLine;
use super::notices::notices;
use super::observation::Observation;
use super::runs::RunLine;
use super::statistics::Statistics;
use super::task_waits::TaskWaits;
use super::timing::Timing;
use super::unchecked_edits::{self, Difference};
use crate::git::Repository;
use crate::model::{
    AgentName, Attention, AttentionKind, BlockReason, CriteriaVerdict, DEFERRED_TAG, DelayReason, ExitReason,
    Listing, Outage, PROJECT_DONE_TAG, Proof, QueueState, Run, RunId, State, Status, Task, TaskFileState,
    TaskId, TaskSpec, Withheld, checked_entry, text,
};
use crate::report::observer::RunView;
use crate::report::schema_version::SCHEMA_VERSION;

#[derive(Clone, Serialize, JsonSchema)]
pub struct StatusReport {
    schema_version: u32,
    pub state: RunState,
    pub run: Option<RunId>,
    pub goal: Option<String>,
    /// Where the run delivers, if not to the working directory.
    pub branch: Option<String>,
    /// The current run, the side runs and those of `looper do`.
    pub runs: Vec<RunLine>,
    /// The branch that is checked out has all the work. See [`Self::with_landings`].
    #[serde(skip)]
    pub is_landed: bool,
    pub attention: Vec<Attention>,
    pub tasks: Vec<TaskLine>,
    /// Finished work on its way to being published, in order.
    pub queue: Vec<QueueLine>,
    pub schedules: Vec<super::schedules::ScheduleLine>,
    /// What Looper waits out by itself.
    pub waits: Vec<Wait>,
    /// The user's notes and feedback, which bind every agent.
    pub notes: Vec<NoteLine>,
    pub withheld: Vec<Withheld>,
    pub notices: Vec<String>,
    /// What the latest review said of the criteria of `completion_doc`.
    pub judgement: Option<CriteriaVerdict>,
    pub observation: Observation,
    pub timing: Timing,
    pub statistics: Statistics,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    Running,
    Waiting,
    Paused,
    Stopping,
    Blocked,
    Complete,
    Stopped,
    /// Fetched while it was going on elsewhere.
    Unknown,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct TaskLine {
    /// Null until a controller has read the task.
    pub run: Option<RunId>,
    pub id: TaskId,
    pub title: String,
    pub status: Status,
    pub priority: u8,
    /// Tagged `looper:deferred`.
    pub deferred: bool,
    /// No agent gets it.
    pub for_operator: bool,
    pub depends_on: Vec<TaskId>,
    /// False for a task tagged `project-done`, a cancelled task, and a run of a schedule.
    pub required: bool,
    /// Unfinished tasks that this one depends on.
    pub waiting_for: Vec<TaskId>,
    /// What it waits for if there are none, in words such as `a free worker`. Null while no controller runs.
    pub held_up_by: Option<String>,
    /// Why it waits for the operator.
    pub reason: Option<BlockReason>,
    /// For `--revision`. Null until a controller has read the task.
    pub revision: Option<String>,
    /// What the checks showed about its delivered work.
    pub proof: Option<Proof>,
    /// The task that has to make its failing tests pass.
    pub delivered_with: Option<TaskId>,
    /// Only for a `looper do` and a side run.
    pub branch: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct QueueLine {
    pub run: RunId,
    pub task: TaskId,
    pub stage: QueueStage,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum QueueStage {
    Waiting,
    Checking,
    Passed,
    /// Looper has yet to find out whose fault that is.
    Failed,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Wait {
    pub agent: AgentName,
    pub reason: DelayReason,
    #[schemars(with = "String")]
    pub until: Timestamp,
    pub message: String,
}

impl StatusReport {
    /// Edits to the task file that no controller has read yet are shown too.
    pub fn new(view: &RunView) -> Self {
        let RunView { state, controller, task_file, .. } = view;
        let run = state.current_run();
        let mut tasks = run.map(|run| task_lines(run, view, run.listed_tasks())).unwrap_or_default();
        let mut attention = state.attention();
        let mut goal = run.map(|run| run.purpose.goal.clone());
        let mut has_unread_edits = false;
        match task_file.as_ref() {
            TaskFileState::Valid(backlog) if controller.is_none() => {
                let known =
                    |spec: &TaskSpec| run?.tasks.get(&spec.id).filter(|task| task.listing == Listing::Listed);
                let unread = |spec: &&TaskSpec| {
                    known(spec).is_none_or(|task| task.spec != **spec && task.desired_spec() != **spec)
                };
                for spec in backlog.tasks.iter().filter(unread) {
                    has_unread_edits = true;
                    if known(spec).is_none() {
                        tasks.push(TaskLine::new(spec, spec.status, Vec::new()));
                    }
                }
                goal = Some(backlog.purpose.goal.clone());
                attention.retain(|item| item.kind != AttentionKind::InvalidTaskFile);
            }
            TaskFileState::Invalid(problem) => {
                attention.retain(|item| item.kind != AttentionKind::InvalidTaskFile);
                attention.insert(0, Attention::about(AttentionKind::InvalidTaskFile, problem));
            }
            _ => {}
        }
        let mut others: Vec<_> = state.side_runs().chain(state.objectives()).collect();
        others.sort_by_key(|run| run.started);
        tasks.extend(others.iter().flat_map(|run| task_lines(run, view, run.listed_tasks())));
        let is_last = |task: &Task| {
            state.schedules.values().any(|schedule| {
                schedule.current.is_none()
                    && schedule.last.as_ref().is_some_and(|last| last.task == task.spec.id)
            })
        };
        tasks.extend(run.iter().flat_map(|run| {
            task_lines(
                run,
                view,
                run.tasks().filter(|task| task.is_scheduled() && (task.is_open() || is_last(task))).collect(),
            )
        }));
        attention.splice(..0, view.elsewhere.clone());
        let run = view.main_run();
        Self {
            schema_version: SCHEMA_VERSION,
            state: match (&view.elsewhere, has_unread_edits) {
                (Some(_), _) => RunState::Unknown,
                (None, true) => RunState::Stopped,
                (None, false) => run_state(state, controller.is_some(), view.now),
            },
            queue: state.live_runs().flat_map(queue_lines).collect(),
            schedules: super::schedules::ScheduleLine::all(view),
            run: run.map(|run| run.id.clone()),
            goal: goal.filter(|goal| !goal.is_empty()),
            branch: run.and_then(|run| Some(run.destination.branch()?.name.clone())),
            runs: state.live_runs().map(RunLine::new).collect(),
            is_landed: false,
            tasks,
            attention,
            waits: state.live_runs().flat_map(|run| waits(run, view.now)).collect(),
            notes: state.live_runs().flat_map(NoteLine::all).collect(),
            withheld: run.iter().flat_map(|run| run.messages.withheld.iter().cloned()).collect(),
            notices: run
                .into_iter()
                .chain(state.side_runs().filter(|side| Some(&side.id) != state.current.as_ref()))
                .flat_map(notices)
                .collect(),
            judgement: run.and_then(|run| run.finish.verdict.clone()),
            observation: Observation::new(view),
            timing: Timing::new(view),
            statistics: Statistics::new(view),
        }
    }

    /// Adds a notice if `looper gc` is worth running.
    pub fn with_gc_advice(mut self, repository: Option<&Repository>) -> Self {
        self.notices.extend(repository.and_then(gc_advice).map(|(fact, advice)| format!("{fact}. {advice}")));
        self
    }

    /// Looks whether the branch that is checked out has all the work of a complete run.
    pub fn with_landings(mut self, view: &RunView, repository: Option<&Repository>) -> Self {
        if let Some(repository) = repository.filter(|_| self.state == RunState::Complete) {
            let runs = view.state.backlogs().chain(view.main_run().filter(|_| view.state.current.is_none()));
            self.is_landed = unchecked_edits::is_landed(repository, runs).unwrap_or(false);
        }
        self
    }

    /// A run is not called complete if the working directory is no longer what was checked.
    pub fn with_later_edits(mut self, view: &RunView, repository: Option<&Repository>) -> Self {
        // A later run has changed the files on purpose.
        let run =
            view.state.current_run().filter(|_| self.state == RunState::Complete && !view.is_of_other_run);
        let difference = repository
            .zip(run)
            .map(|(repository, run)| unchecked_edits::since_the_last_check(repository, run));
        let (state, command) =
            if view.is_live() { (RunState::Waiting, "looper wait") } else { (RunState::Stopped, "looper") };
        match difference {
            None | Some(Ok(None)) => return self,
            Some(Ok(Some(Difference::MissingWork(attention)))) => self.attention.push(attention),
            Some(Ok(Some(Difference::Edits(paths)))) => self.notices.push(format!(
                "Changed since the last check: {}. `{command}` runs the checks again.",
                text::list(paths)
            )),
            Some(Err(problem)) => self
                .notices
                .push(format!("The working directory cannot be compared with the checked work: {problem}")),
        }
        self.state = state;
        self
    }

    /// Counts the tasks that are done, and all that the run has to finish.
    pub fn progress(&self) -> (usize, usize) {
        let required = || self.tasks.iter().filter(|task| task.required);
        (required().filter(|task| task.status == Status::Done).count(), required().count())
    }
}

fn queue_lines(run: &Run) -> impl Iterator<Item = QueueLine> {
    run.queue.iter().enumerate().map(|(index, entry)| QueueLine {
        run: run.id.clone(),
        task: entry.task.clone(),
        stage: match checked_entry(&run.queue, index).state {
            QueueState::Waiting | QueueState::Merging { .. } | QueueState::Merged { .. } => {
                QueueStage::Waiting
            }
            QueueState::Checking { .. } | QueueState::Suspect { .. } => QueueStage::Checking,
            QueueState::Passed { .. } => QueueStage::Passed,
            QueueState::Failed { .. } => QueueStage::Failed,
        },
    })
}

fn waits(run: &Run, now: Timestamp) -> Vec<Wait> {
    let current = run
        .retries
        .outages
        .clone()
        .into_iter()
        .filter(|(_, outage)| outage.until > now && !run.is_complete());
    current
        .map(|(agent, Outage { reason, until, message, .. })| Wait { agent, reason, until, message })
        .collect()
}

impl TaskLine {
    fn new(spec: &TaskSpec, status: Status, waiting_for: Vec<TaskId>) -> Self {
        Self {
            run: None,
            id: spec.id.clone(),
            title: spec.contract.title.clone(),
            status,
            priority: spec.priority,
            deferred: spec.has_tag(DEFERRED_TAG),
            for_operator: false,
            depends_on: spec.depends_on.clone(),
            required: !spec.has_tag(PROJECT_DONE_TAG),
            waiting_for,
            held_up_by: None,
            reason: None,
            revision: None,
            proof: None,
            delivered_with: None,
            branch: None,
        }
    }
}

fn task_lines(run: &Run, view: &RunView, tasks: Vec<&Task>) -> Vec<TaskLine> {
    let waits = TaskWaits::of(run, view);
    let lines = tasks.into_iter().map(|task| {
        let waiting_for = if task.is_unfinished() { run.waits_for(task) } else { Vec::new() };
        TaskLine {
            run: Some(run.id.clone()),
            held_up_by: waits.reason(task).filter(|_| waiting_for.is_empty()),
            reason: task.block_reason(),
            for_operator: task.is_for_operator(),
            depends_on: task.only_after().unwrap_or(&task.spec.depends_on).clone(),
            revision: Some(task.revision()),
            proof: task.receipt().and_then(|receipt| receipt.proof.clone()),
            delivered_with: task.delivered_with().cloned(),
            branch: run
                .destination
                .branch()
                .filter(|_| run.source.objective().is_some() || run.is_side_run())
                .filter(|delivery| run.is_pending_beside() || delivery.at.is_some())
                .map(|delivery| delivery.name.clone()),
            required: task.is_required() && !task.is_cancelled(),
            ..TaskLine::new(&task.spec, task.status, waiting_for.iter().copied().cloned().collect())
        }
    });
    lines.collect()
}

fn has_ready_task(run: &Run) -> bool {
    run.tasks().any(|task| task.is_open() && run.dependencies_met(task))
}

fn run_state(state: &State, live: bool, now: Timestamp) -> RunState {
    let Some(session) = &state.session else {
        return if live { RunState::Running } else { RunState::Stopped };
    };
    let gave_up = session.exit.as_ref().is_some_and(|exit| match exit.reason {
        ExitReason::Drained => !state.attention().is_empty() && !state.backlogs().any(has_ready_task),
        reason => reason == ExitReason::NoRunnableTasks,
    });
    let has_only_finished_objectives =
        state.objectives().next().is_some() && !state.objectives().any(Run::is_pending_objective);
    let complete = if state.current.is_some() { state.is_fulfilled() } else { has_only_finished_objectives };
    let is_waiting_out =
        state.operations.is_empty() && state.live_runs().any(|run| !waits(run, now).is_empty());
    match (live, session.holds.is_empty()) {
        (true, _) if session.stopping && !session.is_one_off => RunState::Stopping,
        _ if state.pause.is_some() => RunState::Paused,
        (true, false) => RunState::Waiting,
        (true, true) if is_waiting_out && !session.idle => RunState::Waiting,
        (true, true) if !session.idle => RunState::Running,
        (true, true) if complete && state.has_active_schedule() => RunState::Waiting,
        (false, true) if complete && state.has_active_schedule() => RunState::Stopped,
        (_, true) if complete => RunState::Complete,
        (true, true) if state.runs.is_empty() && state.attention().is_empty() => RunState::Waiting,
        (true, true) => RunState::Blocked,
        (false, _) if gave_up => RunState::Blocked,
        (false, _) => RunState::Stopped,
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Running => "Running",
            Self::Waiting => "Waiting",
            Self::Paused => "Paused",
            Self::Stopping => "Stopping",
            Self::Blocked => "Blocked",
            Self::Complete => "Complete",
            Self::Stopped => "Stopped",
            Self::Unknown => "Unknown",
        })
    }
}
