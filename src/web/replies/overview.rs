//! What the page asks for every second.

use schemars::JsonSchema;
use serde::Serialize;

use super::needs::Need;
use super::task::TaskRow;
use crate::model::{Run, RunId, Status, TaskId};
use crate::report::{ControllerState, Observation, Observer, RunState, RunView, StatusReport, notices};

const MOST_NEEDS: usize = 200;

/// All that is made from the status report. That takes time with many tasks, so it is kept until the run changes.
pub struct Summary {
    overview: Overview,
    pub tasks: Vec<TaskRow>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Overview {
    project: String,
    read_only: bool,
    can_start: bool,
    /// The run that was chosen gets no more notes and tasks.
    is_earlier_run: bool,
    /// Changes when a task may have: with an event, with an edit of the task file, or with the controller.
    version: u32,
    controller: ControllerState,
    first_view: FirstView,
    /// Its `tasks` are only those that are under way or in the queue, and its `notices` those that cannot be dismissed.
    status: StatusReport,
    /// Of the tasks that the run has to finish.
    progress: Progress,
    /// The first of what needs the operator, out of `all_needs`.
    needs: Vec<Need>,
    all_needs: usize,
    notices: Vec<Notice>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum FirstView {
    Plan,
    Overview,
    Report,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Progress {
    done: usize,
    doing: usize,
    blocked: usize,
    all: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Notice {
    run: RunId,
    text: String,
}

impl Summary {
    pub fn new(Observer { root, view, repository, .. }: &Observer, version: u32) -> Self {
        let mut status = StatusReport::new(view).with_later_edits(view, repository.as_ref());
        let tasks = status.tasks.iter().map(TaskRow::new).collect();
        let count =
            |wanted| status.tasks.iter().filter(|task| task.required && task.status == wanted).count();
        let (done, all) = status.progress();
        let progress = Progress { done, all, doing: count(Status::Doing), blocked: count(Status::Blocked) };
        let (all_needs, attention) = (status.attention.len(), std::mem::take(&mut status.attention));
        let operations = status.observation.operations.iter().flat_map(|operation| operation.tasks());
        let named: Vec<&TaskId> = operations.chain(status.queue.iter().map(|entry| &entry.task)).collect();
        status.tasks.retain(|task| named.contains(&&task.id));
        status.timing.tasks.clear();
        let of_run = |run: &Run| {
            notices(run).into_iter().map(|text| Notice { run: run.id.clone(), text }).collect::<Vec<_>>()
        };
        let is_shown = |run: &&Run| run.is_side_run() || Some(&run.id) == status.run.as_ref();
        let notices: Vec<_> = view.state.live_runs().filter(is_shown).flat_map(of_run).collect();
        status.notices.retain(|text| notices.iter().all(|notice| notice.text != *text));
        let overview = Overview {
            project: root.file_name().unwrap_or_default().to_string_lossy().into(),
            read_only: true,
            can_start: false,
            is_earlier_run: view.is_of_earlier_run,
            version,
            controller: view.controller_state(),
            first_view: first_view(view, status.state),
            needs: attention.into_iter().take(MOST_NEEDS).map(|item| Need::new(item, view)).collect(),
            all_needs,
            notices,
            progress,
            status,
        };
        Self { overview, tasks }
    }

    /// With what the operations are doing at this moment. `can_start` is `None` for a page that only watches.
    pub fn overview(&self, view: &RunView, can_start: Option<bool>) -> Overview {
        let mut overview = self.overview.clone();
        overview.status.observation = Observation::new(view);
        Overview { read_only: can_start.is_none(), can_start: can_start == Some(true), ..overview }
    }
}

fn first_view(view: &RunView, state: RunState) -> FirstView {
    let has_begun = |run: &Run| run.tasks().any(|task| task.totals.attempts > 0);
    let is_at_work = view.controller_state() != ControllerState::Stopped;
    match (view.main_run(), state) {
        (None, _) => FirstView::Overview,
        (_, RunState::Complete | RunState::Blocked) => FirstView::Report,
        _ if is_at_work => FirstView::Overview,
        (Some(run), _) if has_begun(run) || !run.has_unfinished_work() => FirstView::Report,
        _ => FirstView::Plan,
    }
}
