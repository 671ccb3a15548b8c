//! Which requests a dashboard suggests for a task, or for something that needs the user.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{
    Attention, AttentionKind, BlockReason, Integration, Run, Running, Schedule, Status, Task,
};
use crate::report::observer::RunView;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Suggestion {
    Answer,
    Note,
    Add,
    Requeue,
    Approve,
    Cancel,
    Skip,
    MarkDone,
    Redo,
    Land,
    Undo,
    Resume,
    HaveItMended,
    ResumeSchedule,
    Restore,
    KeepMine,
}

impl Suggestion {
    /// Returns none where only an edit or a command will help.
    pub fn for_attention(item: &Attention, view: &RunView) -> Vec<Self> {
        use AttentionKind::*;
        let run = item.run.as_ref().and_then(|id| view.state.runs.get(id));
        let task = run.zip(item.task.as_ref()).and_then(|(run, id)| Some((run, run.task(id)?)));
        match item.kind {
            BlockedTask | DisputedChange | OperatorTask => {
                task.map(|(run, task)| Self::for_task(Some(run), task, view)).unwrap_or_default()
            }
            Paused | AgentUnusable | RedBase => vec![Self::Resume],
            MachineFault | BrokenByEdit => vec![Self::Resume, Self::HaveItMended],
            Review => vec![Self::Answer, Self::Add],
            WorkVanished | EditConflict => vec![Self::Restore, Self::KeepMine],
            Schedule if schedule_of(item, view).is_some_and(|schedule| !schedule.is_active()) => {
                vec![Self::ResumeSchedule]
            }
            _ => Vec::new(),
        }
    }

    /// The likeliest comes first. `run` is `None` for a task that is so far only in the task file.
    pub fn for_task(run: Option<&Run>, task: &Task, view: &RunView) -> Vec<Self> {
        let is_its_call = |running: &Running| {
            let label = &running.label;
            label.agent.is_some()
                && label.task.as_ref() == Some(&task.spec.id)
                && Some(&label.run) == run.map(|run| &run.id)
        };
        let has_lost_its_directory =
            view.is_of_other_run && run.is_some_and(|run| run.destination.working_directory().is_some());
        match (task.status, task.block_reason()) {
            _ if has_lost_its_directory => {
                Vec::from_iter(run.is_some_and(|run| may_land(run, task)).then_some(Self::Land))
            }
            _ if !task.is_workable() || run.is_some_and(|run| run.end().is_some()) => Vec::new(),
            (Status::Done, _) if task.is_for_operator() => Vec::new(),
            (_, Some(BlockReason::Cancelled)) if task.is_for_operator() => vec![Self::MarkDone],
            _ if task.is_for_operator() => vec![Self::MarkDone, Self::Cancel],
            (Status::Done, _) if task.is_proven() => {
                let may_land = run.is_some_and(|run| may_land(run, task));
                let offers = [
                    (Self::Land, may_land),
                    (Self::Redo, task.needs_a_worker()),
                    (Self::Undo, true),
                    (Self::Requeue, !view.is_of_earlier_run),
                ];
                offers.into_iter().filter_map(|(offer, applies)| applies.then_some(offer)).collect()
            }
            // Its work is on the user's branch, and the revert is not.
            (_, Some(BlockReason::Undone))
                if !task.landings.is_empty() && run.is_some_and(|run| may_land(run, task)) =>
            {
                vec![Self::Land, Self::Requeue]
            }
            _ if view.is_of_earlier_run => Vec::new(),
            (_, Some(BlockReason::Disputed)) => vec![Self::Approve, Self::Answer, Self::Cancel],
            (_, Some(BlockReason::Cancelled)) | (Status::Done, _) => vec![Self::Requeue, Self::Note],
            (_, Some(reason)) if reason.is_agents() => vec![Self::Answer, Self::Requeue, Self::Cancel],
            (_, Some(_)) => vec![Self::Requeue, Self::Note, Self::Cancel],
            _ if view.is_live() && view.operations().any(is_its_call) => {
                vec![Self::Note, Self::Skip, Self::Cancel]
            }
            _ => vec![Self::Note, Self::Cancel],
        }
    }
}

/// False once `looper land` has committed its latest work. A run's own branch has landings too, which do not count.
pub fn may_land(run: &Run, task: &Task) -> bool {
    let is_landed = |work: &Integration| task.landings.iter().any(|landing| landing.time >= work.time);
    let lacks = |work| run.destination.branch().is_some() || !is_landed(work);
    run.destination.pull_request().is_none() && task.integrations.last().is_some_and(lacks)
}

pub fn schedule_of<'v>(item: &Attention, view: &'v RunView) -> Option<&'v Schedule> {
    view.state
        .schedules
        .values()
        .map(AsRef::as_ref)
        .find(|schedule| schedule.attention().as_ref() == Some(item))
}
