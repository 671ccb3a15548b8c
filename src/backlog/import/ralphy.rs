//! ralphy's `tasks.yaml`, or the same in JSON.

use std::collections::HashMap;

use serde_json::Value;

use super::input::Input;
use super::list::List;
use super::record::{Record, any_has};
use crate::backlog::status_words::Progress;

pub fn read(input: &Input) -> Option<Result<List, String>> {
    let file = input.data.as_ref()?.as_object()?;
    let tasks = file.get("tasks")?.as_array().filter(|tasks| !any_has(tasks, &["passes", "subtasks"]))?;
    let is_ralphys =
        input.has_extension(&["yaml", "yml"]) || any_has(tasks, &["completed", "parallel_group"]);
    is_ralphys.then(|| convert(tasks, Record(file.clone())))
}

/// ralphy goes by the file's order, and the first task of a group brings all of it along. A task with no group runs alone.
fn convert(tasks: &[Value], mut file: Record) -> Result<List, String> {
    let (mut list, mut places) = (List::of("ralphy's tasks"), HashMap::new());
    for (number, task) in (1..).zip(tasks) {
        let mut task = Record::of(task, || format!("task number {number}"))?;
        let (id, title) = (task.word(&["id"]), task.word(&["title", "name"]));
        let (is_done, status) = (task.flag(&["completed", "done"]), task.word(&["status"]));
        let (priority, dependencies) = (task.word(&["priority"]), task.dependencies());
        let group = task.word(&["parallel_group"]).filter(|group| group != "0");
        let description = task.word(&["description"]);
        let index = list.add(id, title, task.into_text(description))?;
        match is_done {
            Some(true) => list.set_progress(index, Progress::Done, "completed"),
            Some(false) if status.as_deref().and_then(Progress::named) == Some(Progress::Done) => {
                list.remark(index, "One field says done and another does not, so these count as open")
            }
            _ => list.set_status(index, status),
        }
        list.set_priority(index, priority);
        list.set_dependencies(index, dependencies);
        let place = group.map_or(list.order.len(), |group| *places.entry(group).or_insert(list.order.len()));
        list.order.resize_with(list.order.len().max(place + 1), Vec::new);
        list.order[place].push(index);
    }
    file.take(&["tasks"]);
    Ok(List { purpose: file.into_purpose(None), ..list })
}
