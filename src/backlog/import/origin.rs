//! An imported task file remembers where it came from, and what each task was there. So a later start takes over what has changed
//! in the plan, and keeps what Looper and the user have done here.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::backlog::reading::Reading;
use crate::backlog::{edit, json_text};
use crate::model::{
    Backlog, DEFERRED_TAG, PROJECT_DONE_TAG, Problem, Purpose, Result, Status, TaskId, TaskSpec, text,
};

const FIELD: &str = "imported_from";

pub struct Imported {
    pub purpose: Purpose,
    pub tasks: Vec<TaskSpec>,
    pub reading: Reading,
    /// Which of Task Master's lists it is.
    pub tag: Option<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// From the top of the repository.
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// A digest of the goal and the description.
    #[serde(default)]
    purpose: String,
    #[serde(default)]
    tasks: BTreeMap<TaskId, Seen>,
}

/// A task as the plan had it: a short digest of each part. It is stored as one line.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
struct Seen {
    is_done: bool,
    title: String,
    details: String,
    /// With why it is blocked, if it is.
    status: String,
    priority: String,
    depends_on: String,
}

/// A task file's new text, and what has changed in it.
pub struct Update {
    pub text: String,
    pub changes: Vec<String>,
}

fn digest(value: impl Serialize) -> String {
    format!("{:.6}", text::digest(json!(value).to_string().as_bytes()))
}

impl Seen {
    fn of(spec: &TaskSpec) -> Self {
        Self {
            is_done: spec.status == Status::Done,
            title: digest(&spec.contract.title),
            details: digest((&spec.contract.details, &spec.contract.steps)),
            status: digest((spec.status, &spec.obstacle)),
            priority: spec.priority.to_string(),
            depends_on: digest(&spec.depends_on),
        }
    }
}

impl From<Seen> for String {
    fn from(Seen { is_done, title, details, status, priority, depends_on }: Seen) -> Self {
        format!(
            "{} {title} {details} {status} {priority} {depends_on}",
            if is_done { "done" } else { "open" }
        )
    }
}

impl From<String> for Seen {
    fn from(line: String) -> Self {
        let mut words = line.split(' ');
        let [state, title, details, status, priority, depends_on] =
            [(); 6].map(|()| words.next().unwrap_or_default().to_owned());
        Self { is_done: state == "done", title, details, status, priority, depends_on }
    }
}

impl Origin {
    pub fn of(backlog: &Backlog) -> Option<Self> {
        // Most task files are not imported, and need not be parsed again.
        backlog.purpose.imported_from.as_ref()?;
        let json = json_text::without_fence(&backlog.text);
        let file = json_text::parse("", &json).ok()??;
        serde_json::from_value(file.as_object()?.get(FIELD)?.value.clone().into()).ok()
    }
}

impl Imported {
    /// The text of a new task file. `file` is the plan's path, if that is in the repository.
    pub fn render(&self, file: Option<&str>) -> String {
        let mut purpose = self.purpose.clone();
        purpose.other.extend(file.map(|file| (FIELD.to_owned(), json!(self.origin(file)))));
        edit::render(&purpose, &self.tasks)
    }

    fn origin(&self, file: &str) -> Origin {
        let tasks = self.tasks.iter().map(|spec| (spec.id.clone(), Seen::of(spec))).collect();
        Origin {
            file: file.to_owned(),
            tag: self.tag.clone(),
            purpose: digest((&self.purpose.goal, &self.purpose.other)),
            tasks,
        }
    }

    /// Whether `backlog` has most of these tasks, and no other task under any of their ids.
    pub fn is_held_by(&self, backlog: &Backlog) -> bool {
        let titles: HashMap<_, _> = self.tasks.iter().map(|spec| (&spec.id, &spec.contract.title)).collect();
        let shared =
            backlog.tasks.iter().filter_map(|own| Some(**titles.get(&own.id)? == own.contract.title));
        let shared: Vec<_> = shared.collect();
        !shared.contains(&false) && shared.len() * 2 >= self.tasks.len()
    }

    /// `backlog` is an earlier import of `file`. Absent if nothing has changed since.
    pub fn update(&self, file: &str, backlog: &Backlog) -> Result<Option<Update>> {
        let (then, now) = (Origin::of(backlog).unwrap_or_default(), self.origin(file));
        if then == now {
            return Ok(None);
        }
        let tasks = self.merged_tasks(&then, &now, backlog)?;
        let write = || {
            let mut text = edit::set_tasks(&backlog.text, &backlog.tasks, &tasks)?;
            if then.purpose != now.purpose && !then.purpose.is_empty() {
                text = edit::set_field(&text, "goal", json!(self.purpose.goal))?;
                text = edit::set_field(&text, "description", json!(self.purpose.other.get("description")))?;
            }
            edit::set_field(&text, FIELD, json!(now))
        };
        let text = write().ok_or_else(|| {
            Problem::new(format!("cannot take over the changes of {file}"), "Delete the imported file.")
        })?;
        let mut changes = changes(&backlog.tasks, &tasks);
        let is_only_reworded = |own: &&TaskSpec| {
            let seen = then.tasks.get(&own.id).zip(now.tasks.get(&own.id));
            own.status == Status::Done
                && seen.is_some_and(|(was, is)| !is.is_done && was.details != is.details)
        };
        let reworded = text::list(tasks.iter().filter(is_only_reworded).map(|own| &own.id));
        changes.extend(
            (!reworded.is_empty())
                .then(|| format!("left {reworded} done, although their details differ now")),
        );
        Ok(Some(Update { text, changes }))
    }

    fn merged_tasks(&self, then: &Origin, now: &Origin, backlog: &Backlog) -> Result<Vec<TaskSpec>> {
        let is_withdrawn = |id: &TaskId| then.tasks.contains_key(id) && !now.tasks.contains_key(id);
        let mut tasks = backlog.tasks.clone();
        tasks.retain(|own| own.status == Status::Done || !is_withdrawn(&own.id));
        // What a withdrawn task waited for may wait for it now.
        tasks.iter_mut().filter(|own| is_withdrawn(&own.id)).for_each(|own| own.depends_on.clear());
        let places: HashMap<_, _> =
            tasks.iter().enumerate().map(|(index, own)| (own.id.clone(), index)).collect();
        for new in &self.tasks {
            let (was, is) = (then.tasks.get(&new.id), Seen::of(new));
            match (places.get(&new.id).map(|index| &mut tasks[*index]), was) {
                (Some(own), Some(was)) => take_changes(own, new, was),
                (Some(own), None) if own.contract.title == new.contract.title => {
                    own.status = if is.is_done { Status::Done } else { own.status }
                }
                (Some(_), None) => {
                    return Err(Problem::new(
                        format!(
                            "{} has a new task {}, and the imported file has another task with that id",
                            now.file, new.id
                        ),
                        "Give one of the two another id.",
                    ));
                }
                // The user has deleted it, or it was put away with a complete run.
                (None, Some(was)) if is.is_done || (was.title == is.title && !was.is_done) => {}
                (None, _) => tasks.push(new.clone()),
            }
        }
        let ids: HashSet<_> = tasks.iter().map(|own| own.id.clone()).collect();
        tasks.iter_mut().for_each(|own| own.depends_on.retain(|id| ids.contains(id)));
        Ok(tasks)
    }
}

/// Each part that the plan has changed since `was`. A done task is open again only with a new title, or if the plan has reopened it.
fn take_changes(own: &mut TaskSpec, new: &TaskSpec, was: &Seen) {
    let is = Seen::of(new);
    if is.priority != was.priority {
        own.priority = new.priority;
    }
    if is.depends_on != was.depends_on {
        own.depends_on.clone_from(&new.depends_on);
    }
    let is_asked_anew = !is.is_done && (was.is_done || is.title != was.title);
    if own.status == Status::Done && !is_asked_anew {
        return;
    }
    if is.title != was.title {
        own.contract.title.clone_from(&new.contract.title);
    }
    if is.details != was.details || is_asked_anew {
        (own.contract.details, own.contract.steps) =
            (new.contract.details.clone(), new.contract.steps.clone());
    }
    if is.status != was.status || is_asked_anew {
        (own.status, own.obstacle) = (new.status, new.obstacle.clone());
        let tells_the_status = |tag: &&String| [DEFERRED_TAG, PROJECT_DONE_TAG].contains(&tag.as_str());
        own.tags.retain(|tag| !tells_the_status(&tag));
        own.tags.extend(new.tags.iter().filter(tells_the_status).cloned());
    }
}

fn changes(before: &[TaskSpec], after: &[TaskSpec]) -> Vec<String> {
    let mut old: BTreeMap<_, _> = before.iter().map(|spec| (&spec.id, spec)).collect();
    let (mut added, mut done, mut changed) = (Vec::new(), Vec::new(), Vec::new());
    for spec in after {
        match old.remove(&spec.id) {
            None => added.push(&spec.id),
            Some(old) if old.status != Status::Done && spec.status == Status::Done => done.push(&spec.id),
            Some(old) if old != spec => changed.push(&spec.id),
            Some(_) => {}
        }
    }
    let lists = [
        ("added", added),
        ("marked as done", done),
        ("changed", changed),
        ("removed", old.into_keys().collect()),
    ];
    lists
        .iter()
        .filter(|(_, ids)| !ids.is_empty())
        .map(|(verb, ids)| format!("{verb} {}", text::list(ids)))
        .collect()
}
