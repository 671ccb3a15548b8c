//! Everything that the journal's tip holds: the only authority on a run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    Attention, AttentionKind, BlockReason, CheckoutId, CommitId, EditCheck, Exit, Failure, FinishStage,
    Import, LabelledIssues, Listing, OperationId, Problem, Result, Run, RunId, Running, Schedule, ScheduleId,
    SessionId, Task, text,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub last_event: u64,
    pub last_event_at: Option<Timestamp>,
    pub serials: Serials,
    /// The latest start of a controller.
    pub session: Option<Session>,
    /// Operations that were started and have not reported back.
    pub operations: BTreeMap<OperationId, Running>,
    /// Why no agent is called until `looper resume`.
    pub pause: Option<Attention>,
    /// A hash of what the hook was last told needs the operator.
    pub notified: Option<String>,
    /// The repositories in which the user has agreed that agents run with their permission prompts off.
    pub consents: BTreeSet<CheckoutId>,
    /// The run of the controller's own task file, which is the only one that may deliver to the working directory.
    pub current: Option<RunId>,
    /// The current run, the pending objectives and side runs, and the last few finished ones. Any other is here only while a request
    /// is about it.
    pub runs: BTreeMap<RunId, Run>,
    pub schedules: BTreeMap<ScheduleId, Arc<Schedule>>,
    pub labelled: LabelledIssues,
}

/// How many ids of each kind have been given out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Serials {
    pub runs: u64,
    pub attempts: u64,
    pub operations: u64,
    pub schedules: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub id: SessionId,
    pub started: Option<Timestamp>,
    pub home: Home,
    /// Absent while it runs, and after a crash.
    pub exit: Option<Exit>,
    /// It has nothing to do until the user changes something.
    pub idle: bool,
    /// It ends once the running work has.
    pub stopping: bool,
    /// It was started only to answer a request.
    pub is_one_off: bool,
    /// What keeps the whole run from going on.
    pub holds: Vec<Attention>,
}

/// Where a controller runs, as two hashes. Either may change under it, when a folder is moved or a
/// container restarted, but both differ only in another repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Home {
    pub repository: CheckoutId,
    pub address: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Build {
    pub version: String,
    pub revision: String,
    pub modified: bool,
}

impl Home {
    pub fn may_be(&self, other: &Self) -> bool {
        self.repository == other.repository || self.address == other.address
    }
}

impl Build {
    pub fn current() -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            revision: env!("LOOPER_REVISION").into(),
            modified: env!("LOOPER_MODIFIED") == "true",
        }
    }
}

impl State {
    /// Set if the last session began in another repository and has not been seen to end.
    pub fn running_elsewhere(&self, here: &Home) -> Option<Attention> {
        let Session { home, exit, .. } = self.session.as_ref()?;
        (exit.is_none() && !home.may_be(here)).then(|| {
            Attention::new(
                AttentionKind::RunningElsewhere,
                "this run was still going in another repository when it was fetched, so it is read-only here",
                "Stop it there and fetch again. If it has crashed or is out of reach, run `looper --take-over`.",
            )
        })
    }

    pub fn current_run(&self) -> Option<&Run> {
        self.runs.get(self.current.as_ref()?)
    }

    /// The runs that have a task file, and then the objectives.
    pub fn live_runs(&self) -> impl Iterator<Item = &Run> {
        self.backlogs().chain(self.objectives())
    }

    /// The current run, and then the side runs.
    pub fn backlogs(&self) -> impl Iterator<Item = &Run> {
        self.current_run().into_iter().chain(self.side_runs())
    }

    pub fn side_runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.values().filter(|run| run.is_side_run())
    }

    /// The one backlog that `is_meant`, if any. It is for a command that names no run, and fails if that leaves a choice.
    pub fn only_backlog(&self, is_meant: impl Fn(&Run) -> bool) -> Result<Option<&Run>> {
        match self.backlogs().filter(|run| is_meant(run)).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [run] => Ok(Some(run)),
            ref several => Err(Problem::new(
                "that could mean more than one run",
                format!("Choose one with --run: {}.", text::list(several.iter().map(|run| &run.task_file))),
            )),
        }
    }

    pub fn objectives(&self) -> impl Iterator<Item = &Run> {
        self.runs.values().filter(|run| run.source.objective().is_some())
    }

    /// The commits that the runs cannot go on without.
    pub fn needed_commits(&self) -> Vec<&CommitId> {
        fn of_run(run: &Run) -> impl Iterator<Item = &CommitId> {
            let attempts = run.tasks().filter_map(|task| Some(&task.attempt.as_ref()?.code.as_ref()?.head));
            let candidates = run.queue.iter().filter_map(|entry| Some(&entry.state.candidate()?.commit));
            let checkouts = run
                .destination
                .working_directory()
                .into_iter()
                .flat_map(|directory| directory.checkouts.values())
                .map(|checkout| &checkout.published);
            [&run.line.tip].into_iter().chain(attempts).chain(candidates).chain(checkouts)
        }
        self.runs.values().flat_map(of_run).collect()
    }

    /// Everything that waits for the operator, what stops the whole run first.
    pub fn attention(&self) -> Vec<Attention> {
        let mut items = Vec::new();
        if let Some(session) = &self.session {
            let error = session.exit.as_ref().and_then(Exit::attention);
            items.extend(session.holds.iter().cloned());
            items.extend(
                error.filter(|error| !session.holds.iter().any(|hold| hold.message == error.message)),
            );
        }
        for run in self.backlogs() {
            let in_run = |attention: Attention| Attention { run: Some(run.id.clone()), ..attention };
            if let Some(end) = run.end() {
                let (message, action) = (
                    format!("the run has ended, since {end}"),
                    "`looper --new-run --deliver pr` starts another for what is left.",
                );
                let attention = Attention::new(AttentionKind::Forge, message, action);
                items.extend((!run.is_complete() && !run.is_superseded()).then_some(attention));
                continue;
            }
            items.extend(
                run.health.attention().filter(|_| run.health.has_asked() && run.tasks().any(Task::is_open)),
            );
            let blocked = run.listed_tasks_where(|task| task.block_reason().is_some());
            items.extend(blocked.into_iter().filter_map(|task| question(task, run)));
            items.extend(run.planning.imports.iter().filter_map(Import::attention));
            if let EditCheck::Failed { attention } = &run.finish.edits {
                items.push(in_run(attention.clone()));
            }
            if let FinishStage::Disputed { attention } = &run.finish.stage {
                items.push(in_run(attention.clone()));
            }
        }
        for run in self.objectives().filter(|run| run.is_pending_objective()) {
            items.extend(run.health.attention());
            items.extend(run.tasks().filter_map(|task| question(task, run)));
        }
        items.extend(self.attention_to_schedules());
        items
    }

    /// Of a schedule's failed tasks only the last matters, and only until the next begins.
    fn attention_to_schedules(&self) -> impl Iterator<Item = Attention> {
        self.schedules.values().filter_map(|schedule| {
            let last = schedule.last.as_ref().filter(|_| schedule.current.is_none()).zip(self.current_run());
            let last = last.and_then(|(last, run)| Some((run.tasks.get(&last.task)?, run)));
            schedule.attention().or_else(|| last.and_then(|(task, run)| question(task, run)))
        })
    }

    /// Every backlog is complete or has only schedules, and no schedule needs the operator.
    pub fn is_fulfilled(&self) -> bool {
        let is_done = |run: &Run| run.is_complete() || run.has_only_schedules();
        self.backlogs().next().is_some()
            && self.backlogs().all(is_done)
            && self.attention_to_schedules().next().is_none()
    }

    pub fn has_active_schedule(&self) -> bool {
        self.schedules.values().any(|schedule| schedule.is_active())
    }
}

/// What the operator can do about a task that waits for them.
pub fn question(task: &Task, run: &Run) -> Option<Attention> {
    let task_file = &run.task_file;
    let reason = task.block_reason()?;
    let (id, title) = (&task.spec.id, &task.spec.contract.title);
    let obstacle = task.desired_spec().obstacle;
    let reasons = if obstacle.blockers.is_empty() {
        String::new()
    } else {
        let join = |all: String, next: &String| format!("{}; {next}", all.trim_end_matches('.'));
        obstacle.blockers.iter().skip(1).fold(format!(": {}", obstacle.blockers[0]), join)
    };
    let condition = if obstacle.unblock_when.is_empty() {
        String::new()
    } else {
        format!("Needed: {}\n", obstacle.unblock_when)
    };
    let typed = text::as_argument(&id.0);
    let (kind, state, action) = match reason {
        BlockReason::Cancelled => {
            let waiting =
                run.tasks().filter(|other| other.is_unfinished() && run.waits_for(other).contains(&id));
            let waiting =
                Some(text::list(waiting.map(|other| &other.spec.id))).filter(|ids| !ids.is_empty())?;
            let action = format!(
                "{waiting} cannot start without it. Cancel that too, delete {id} from {task_file}, or bring it back with `looper requeue {typed}`."
            );
            (AttentionKind::BlockedTask, "blocked", action)
        }
        _ if task.is_for_operator() && task_file.is_checklist() => {
            let action = format!(
                "Tick its box in {task_file}, and any under it, once it is done, or remove what marks it as manual to hand it to an agent."
            );
            (AttentionKind::OperatorTask, "left to you", action)
        }
        _ if task.is_for_operator() => {
            let hand_over =
                if task.is_tagged_for_operator() { "remove its looper: tag" } else { "reword it" };
            let action = format!(
                "Set it to \"done\" in {task_file} once it is, or {hand_over} to hand it to an agent. `looper cancel {typed}` does without it."
            );
            (AttentionKind::OperatorTask, "left to you", action)
        }
        BlockReason::PathInTheWay if task.is_required() => (
            AttentionKind::PathInTheWay,
            "waiting",
            "Looper then delivers it by itself, with no further agent call.".into(),
        ),
        BlockReason::Denied if matches!(task.last_failure(), Some(Failure::CommitRefused { .. })) => (
            AttentionKind::BlockedTask,
            "checked but not committed",
            format!(
                "Nothing is lost. If its message is the cause, `looper note {typed} 'TEXT'` has its worker write another."
            ),
        ),
        BlockReason::Denied => (
            AttentionKind::BlockedTask,
            "blocked",
            format!("If it should do without, tell its worker with `looper note {typed} 'TEXT'`."),
        ),
        BlockReason::FindingLimit => (
            AttentionKind::BlockedTask,
            "waiting",
            format!("`looper requeue {typed}` has it done, and `looper cancel {typed}` does without it."),
        ),
        BlockReason::Disputed => (
            AttentionKind::DisputedChange,
            "blocked",
            format!(
                "See it with `looper diff {typed}`. `looper approve {typed}` releases exactly that change, and `looper note {typed} 'TEXT'` sends it back."
            ),
        ),
        reason => {
            let answer = reason.is_agents().then(|| format!("Answer with `looper note {typed} 'TEXT'`. "));
            let afresh = (run.source.single_task().is_none()
                && matches!(task.listing, Listing::Listed | Listing::Unwritten))
            .then(|| format!(" rewriting it in {task_file} starts afresh,"));
            let action = format!(
                "{}`looper requeue {typed}` tries again with whatever work was saved,{} and `looper cancel {typed}` gives it up.",
                answer.unwrap_or_default(),
                afresh.unwrap_or_default()
            );
            (AttentionKind::BlockedTask, "blocked", action)
        }
    };
    Some(Attention {
        task: Some(id.clone()),
        run: Some(run.id.clone()),
        ..Attention::new(kind, format!("{id} ({title}) is {state}{reasons}"), condition + &action)
    })
}

impl std::fmt::Display for Build {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let revision = self.revision.get(..10).unwrap_or(&self.revision);
        f.write_str(&text::one_line(&format!(
            "{} ({revision}{})",
            self.version,
            if self.modified { ", modified" } else { "" }
        )))
    }
}
