//! Task Master's `tasks.json`.

use serde_json::{Map, Value};

use super::input::{Input, read_text};
use super::list::List;
use super::ralph::DONE_FLAGS;
use super::record::{Record, any_has};
use crate::model::{Obstacle, PROJECT_DONE_TAG, Status, text};

const USUAL_TAG: &str = "master";

pub fn read(input: &Input) -> Option<Result<List, String>> {
    let file = input.data.as_ref()?.as_object()?;
    if let Some(tasks) = tasks_of(file) {
        let is_task_masters =
            tasks.iter().all(|task| task.get("id").is_some()) && !any_has(tasks, &DONE_FLAGS);
        return is_task_masters.then(|| match input.tag.as_ref().filter(|tag| *tag != USUAL_TAG) {
            Some(tag) => Err(format!("it has no tag {tag:?}, nor any other")),
            None => convert(file),
        });
    }
    let lists = file.iter().filter_map(|(tag, list)| Some((tag.as_str(), list.as_object()?)));
    let lists: Vec<_> =
        lists.filter(|(_, list)| tasks_of(list).is_some_and(|tasks| !any_has(tasks, &DONE_FLAGS))).collect();
    (!lists.is_empty()).then(|| convert_tag(input, &lists))
}

fn tasks_of(list: &Map<String, Value>) -> Option<&Vec<Value>> {
    list.get("tasks")?.as_array()
}

fn convert_tag(input: &Input, lists: &[(&str, &Map<String, Value>)]) -> Result<List, String> {
    let tags = || lists.iter().map(|(tag, _)| *tag);
    let setting = |file: &str, pointer: &str| {
        let text = read_text(&input.path.parent()?.parent()?.join(file), file).ok()?;
        Some(serde_json::from_str::<Value>(&text).ok()?.pointer(pointer)?.as_str()?.to_owned())
    };
    let current =
        || setting("state.json", "/currentTag").or_else(|| setting("config.json", "/global/defaultTag"));
    let only = || tags().next().filter(|_| lists.len() == 1).map(String::from);
    let chosen = input.tag.clone().or_else(only).or_else(current).unwrap_or(USUAL_TAG.into());
    let Some((_, found)) = lists.iter().find(|(tag, _)| *tag == chosen) else {
        return Err(format!(
            "it has no tag {chosen:?}; `looper import --tag` can name one of {}",
            text::list(tags())
        ));
    };
    let mut list = convert(found)?;
    for other in tags().filter(|tag| *tag != chosen) {
        let remark = format!("This is the tag {chosen}, and these others are left out");
        list.reading.remark(remark, other);
    }
    Ok(List { tag: Some(chosen), ..list })
}

fn convert(found: &Map<String, Value>) -> Result<List, String> {
    let (mut file, mut list) = (Record(found.clone()), List::of("Task Master's tasks"));
    for (number, task) in (1..).zip(tasks_of(found).into_iter().flatten()) {
        add(&mut list, Record::of(task, || format!("task number {number}"))?, None, &[])?;
    }
    file.take(&["tasks"]);
    // The rest of it is counts and times.
    let metadata = file.take(&["metadata", "meta"]).unwrap_or_default();
    let goal =
        metadata["description"].as_str().map(String::from).filter(|words| !words.starts_with("Tasks for "));
    Ok(List { purpose: file.into_purpose(goal), ..list })
}

/// A subtask's number means one of `siblings` if it can, and otherwise the task of that number.
fn add(list: &mut List, mut task: Record, parent: Option<usize>, siblings: &[String]) -> Result<(), String> {
    let whole = parent.map(|parent| list.items[parent].spec.clone());
    let full_id = |word: String| match &whole {
        Some(whole) if siblings.contains(&word) && !word.starts_with(&format!("{}.", whole.id.0)) => {
            format!("{}.{word}", whole.id.0)
        }
        _ => word,
    };
    let (number, title) = (task.word(&["id"]), task.word(&["title", "name"]));
    let (status, priority) = (task.word(&["status"]), task.word(&["priority"]));
    let meant = |word: String| if Some(&word) == number.as_ref() { word } else { full_id(word) };
    let dependencies = task.dependencies().into_iter().map(meant).collect();
    let subtasks =
        task.take(&["subtasks"]).and_then(|subtasks| subtasks.as_array().cloned()).unwrap_or_default();
    task.take(&["parentId", "parentTaskId"]);
    let described = [task.word(&["description"]), task.word(&["details"])];
    let mut details = task.into_text(described.into_iter().flatten());
    if let Some(whole) = &whole {
        let (id, title) = (&whole.id.0, &whole.contract.title);
        let context = format!("This is one part of task {id}: {title}\n{}", whole.contract.details);
        details = Record::default().into_text([details, context]);
    }
    let index = list.add(number.map(full_id), title, details)?;
    list.items[index].parent = parent;
    list.set_dependencies(index, dependencies);
    list.set_status(index, status);
    whole.iter().for_each(|whole| list.spec(index).priority = whole.priority);
    list.set_priority(index, priority);
    if let Some(whole) = whole.filter(|whole| whole.status == Status::Done) {
        set_aside_if_open(list, index, &whole.id.0);
    }

    let as_record =
        |subtask| Record::of(subtask, || format!("a subtask of task {}", list.items[index].spec.id));
    let subtasks = subtasks.iter().map(as_record).collect::<Result<Vec<_>, _>>()?;
    let siblings: Vec<_> = subtasks.iter().filter_map(|subtask| subtask.clone().word(&["id"])).collect();
    subtasks.into_iter().try_for_each(|subtask| add(list, subtask, Some(index), &siblings))
}

/// Task Master would not offer it, and nobody has called it done.
fn set_aside_if_open(list: &mut List, index: usize, parent: &str) {
    let spec = list.spec(index);
    if spec.status == Status::Done || spec.has_tag(PROJECT_DONE_TAG) {
        return;
    }
    (spec.status, spec.tags) = (Status::Blocked, vec![PROJECT_DONE_TAG.into()]);
    spec.obstacle = Obstacle {
        blockers: vec![format!("left open under task {parent}, which is done")],
        unblock_when: format!("You set it to todo and remove the tag {PROJECT_DONE_TAG}."),
    };
    list.remark(index, "Open subtasks of a task that is done, which get no worker");
}
