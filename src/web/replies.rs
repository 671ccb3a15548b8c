//! Reports, cut to what one view needs, so that a large backlog is not sent again and again.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Attention, Result, Status, TaskId};
use crate::report::{Inspection, Observer, StatusReport, Suggestion, TaskLine};

const MOST_NEEDS: usize = 50;

#[derive(Serialize, JsonSchema)]
pub struct Overview {
    project: String,
    read_only: bool,
    /// Changes when a task may have: with an event, with an edit of the task file, or when the controller dies.
    version: String,
    /// Its `tasks` are only those that the rest of this names.
    status: StatusReport,
    /// Of the tasks that the run has to finish.
    progress: Progress,
    /// The first of what needs the operator, out of `all_needs`.
    needs: Vec<Need>,
    all_needs: usize,
}

#[derive(Serialize, JsonSchema)]
struct Progress {
    done: usize,
    doing: usize,
    blocked: usize,
    all: usize,
}

#[derive(Serialize, JsonSchema)]
struct Need {
    item: Attention,
    offers: Vec<Suggestion>,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskDetail {
    inspection: Inspection,
    offers: Vec<Suggestion>,
}

impl Overview {
    pub fn new(observer: &Observer, read_only: bool) -> Self {
        let mut status = StatusReport::new(&observer.view);
        let tasks = serde_json::to_vec(&status.tasks).unwrap_or_default();
        let seen = (status.observation.last_event_id, observer.view.is_live(), tasks);
        let version = BuildHasherDefault::<DefaultHasher>::default().hash_one(seen).to_string();
        let count =
            |wanted| status.tasks.iter().filter(|task| task.required && task.status == wanted).count();
        let (done, all) = status.progress();
        let progress = Progress { done, all, doing: count(Status::Doing), blocked: count(Status::Blocked) };
        let (all_needs, attention) = (status.attention.len(), std::mem::take(&mut status.attention));
        let need = |item: Attention| Need {
            offers: Suggestion::for_attention(&item, item.task.as_ref().and_then(|id| line_of(&status, id))),
            item,
        };
        let needs: Vec<_> = attention.into_iter().take(MOST_NEEDS).map(need).collect();

        let operations = status.observation.operations.iter().filter_map(|operation| operation.task.as_ref());
        let named: Vec<_> = needs
            .iter()
            .filter_map(|need| need.item.task.as_ref())
            .chain(operations)
            .chain(status.queue.iter().map(|entry| &entry.task))
            .collect();
        status.tasks.retain(|task| named.contains(&&task.id));
        status.timing.tasks.clear();
        let project = observer.root.file_name().unwrap_or_default().to_string_lossy().into();
        Self { project, read_only, version, status, progress, needs, all_needs }
    }
}

impl TaskDetail {
    pub fn new(observer: &Observer, id: &TaskId) -> Result<Self> {
        let inspection = observer.inspect(id)?;
        let has_a_call =
            observer.view.is_live() && inspection.running.iter().any(|operation| operation.agent.is_some());
        let offers = line_of(&StatusReport::new(&observer.view), id)
            .map(|task| Suggestion::for_task(task, has_a_call));
        Ok(Self { inspection, offers: offers.unwrap_or_default() })
    }
}

fn line_of<'s>(status: &'s StatusReport, id: &TaskId) -> Option<&'s TaskLine> {
    status.tasks.iter().find(|task| task.id == *id)
}

/// The page's scripts are type-checked against these.
#[test]
fn the_published_schemas_include_the_pages() {
    use crate::model::Event;
    use crate::report::{Change, LiveEvent, LogFiles, Page, Timeline, schemas};

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is wanted")]
    struct Api {
        overview: Overview,
        tasks: Vec<TaskLine>,
        task: TaskDetail,
        diff: Vec<Change>,
        timeline: Timeline,
        logs: LogFiles,
        page: Page,
        event: Event,
        activity: LiveEvent,
        order: super::requests::PageRequest,
    }
    schemas::require_current("web", &schemas::of::<Api>());
}
