//! An imported task file remembers where it came from, and what each task was there. So a later start takes over what has changed
//! in the plan, and keeps what Looper and the user have done to the rest.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::backlog::edit::{self, task_json};
use crate::backlog::json_text;
use crate::backlog::reading::Reading;
use crate::model::{Backlog, Problem, Purpose, Result, Status, TaskId, TaskSpec, text};

const FIELD: &str = "imported_from";
/// In the place of a digest, since nothing else about a task matters once it is done.
const DONE: &str = "done";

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
    /// A digest of each task.
    #[serde(default)]
    tasks: BTreeMap<TaskId, String>,
}

/// A task file's new text, and what has changed in it.
pub struct Update {
    pub text: String,
    pub changes: Vec<String>,
}

impl Origin {
    pub fn of(backlog: &Backlog) -> Option<Self> {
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
        let digest = |value: Value| text::digest(value.to_string().as_bytes());
        let of_task = |spec: &TaskSpec| {
            // Which tasks come before it changes whenever one of those is done.
            let steady = TaskSpec { depends_on: Vec::new(), ..spec.clone() };
            let digests =
                || format!("{:.8}{:.8}", digest(task_json(&steady)), digest(json!(spec.depends_on)));
            (spec.id.clone(), if spec.status == Status::Done { DONE.into() } else { digests() })
        };
        let (purpose, tasks) = (digest(json!(self.purpose)), self.tasks.iter().map(of_task).collect());
        Origin { file: file.to_owned(), tag: self.tag.clone(), purpose, tasks }
    }

    /// Whether `backlog` has any of these tasks.
    pub fn overlaps(&self, backlog: &Backlog) -> bool {
        let own: HashSet<_> = self.tasks.iter().map(|spec| (&spec.id, &spec.contract.title)).collect();
        backlog.tasks.iter().any(|spec| own.contains(&(&spec.id, &spec.contract.title)))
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
        Ok(Some(Update { text, changes: changes(&backlog.tasks, &tasks) }))
    }

    fn merged_tasks(&self, then: &Origin, now: &Origin, backlog: &Backlog) -> Result<Vec<TaskSpec>> {
        let mut tasks = backlog.tasks.clone();
        tasks.retain(|own| {
            own.status == Status::Done || !then.tasks.contains_key(&own.id) || now.tasks.contains_key(&own.id)
        });
        let places: HashMap<_, _> =
            tasks.iter().enumerate().map(|(index, own)| (own.id.clone(), index)).collect();
        for new in &self.tasks {
            let (was, is) = (then.tasks.get(&new.id), &now.tasks[&new.id]);
            let is_same_task = was.is_some_and(|was| was.get(..8) == is.get(..8));
            let Some(own) = places.get(&new.id).map(|index| &mut tasks[*index]) else {
                // One that was there before has been deleted by the user, or put away with a complete run.
                tasks.extend(
                    (!is_same_task && (was.is_none() || new.status != Status::Done)).then(|| new.clone()),
                );
                continue;
            };
            let has_same_title = own.contract.title == new.contract.title;
            match was {
                None if !has_same_title && !then.file.is_empty() && own.status != Status::Done => {
                    return Err(Problem::new(
                        format!(
                            "{} has a new task {}, and another task has that id already",
                            now.file, new.id
                        ),
                        "Give one of the two another id.",
                    ));
                }
                Some(was) if was == is && (has_same_title || is != DONE) => {}
                _ if has_same_title && new.status == Status::Done => own.status = Status::Done,
                None if has_same_title => {}
                _ if is_same_task && is != DONE => own.depends_on.clone_from(&new.depends_on),
                _ => {
                    let stays_done = own.status == Status::Done
                        && own.contract == new.contract
                        && was.is_some_and(|was| was != DONE);
                    *own = TaskSpec {
                        status: if stays_done { Status::Done } else { new.status },
                        ..new.clone()
                    };
                }
            }
        }
        let ids: HashSet<_> = tasks.iter().map(|own| own.id.clone()).collect();
        tasks.iter_mut().for_each(|own| own.depends_on.retain(|id| ids.contains(id)));
        Ok(tasks)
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
