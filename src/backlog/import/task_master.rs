//! Task Master's `tasks.json`.

use serde::Deserialize;
use serde_json::Value;

use super::common::{Converted, Fields, Word, paragraphs, purpose, typed};
use crate::model::{
    Contract, DEFERRED_TAG, MIDDLE_PRIORITY, PRIORITIES, PROJECT_DONE_TAG, Status, TaskId, TaskSpec, text,
};

const USUAL_TAG: &str = "master";

#[derive(Deserialize)]
struct List {
    tasks: Vec<Task>,
    #[serde(flatten)]
    others: Fields,
}

#[derive(Deserialize)]
struct Task {
    id: Word,
    title: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    details: String,
    #[serde(default)]
    status: String,
    priority: Option<Word>,
    #[serde(default)]
    dependencies: Vec<Word>,
    #[serde(default)]
    subtasks: Vec<Task>,
    #[serde(flatten)]
    others: Fields,
}

pub fn convert(mut file: Fields, tag: Option<&str>) -> Result<Converted, String> {
    let mut tags: Vec<_> =
        file.iter().filter(|(_, list)| list.get("tasks").is_some()).map(|(tag, _)| tag.clone()).collect();
    if !file.get("tasks").is_some_and(Value::is_array) {
        let only = tags.first().filter(|_| tags.len() == 1).cloned();
        let chosen = tag.map(str::to_owned).or(only).unwrap_or(USUAL_TAG.into());
        file = match file.remove(&chosen) {
            Some(Value::Object(list)) => list,
            _ if tags.is_empty() => return Err("it has neither `userStories` nor `tasks`".into()),
            _ => {
                return Err(format!("it has no tag {chosen:?}; --tag can name one of {}", text::list(&tags)));
            }
        };
        tags.retain(|tag| *tag != chosen);
    } else if let Some(tag) = tag.filter(|tag| *tag != USUAL_TAG) {
        return Err(format!("it has no tag {tag:?}, nor any other"));
    }
    let List { tasks, others } = typed(file)?;
    let goal = others
        .get("metadata")
        .and_then(|metadata| metadata["description"].as_str())
        .filter(|words| !words.starts_with("Tasks for "))
        .unwrap_or_default()
        .to_owned();
    let mut specs = Vec::new();
    for task in tasks {
        add(task, None, &mut specs)?;
    }
    Ok(Converted { purpose: purpose(goal, others), tasks: specs, tags_left_out: tags })
}

/// Each subtask is a task that waits for what its parent waits for, and the parent waits for them all.
fn add(task: Task, parent: Option<(&TaskSpec, &[String])>, specs: &mut Vec<TaskSpec>) -> Result<(), String> {
    let within = |word: &Word| match parent {
        Some((parent, siblings))
            if siblings.contains(&word.to_string()) && !word.to_string().contains('.') =>
        {
            TaskId(format!("{}.{word}", parent.id.0))
        }
        _ => TaskId(word.to_string()),
    };
    let (id, parent) = (within(&task.id), parent.map(|(parent, _)| parent));
    let priority = match &task.priority {
        Some(word) => priority(word).ok_or(format!("task {id}: unknown priority \"{word}\""))?,
        None => parent.map_or(MIDDLE_PRIORITY, |parent| parent.priority),
    };
    // Its own number can only mean the task of that number.
    let meant = |word| Some(within(word)).filter(|other| *other != id).unwrap_or(TaskId(word.to_string()));
    let own =
        task.dependencies.iter().map(meant).filter(|other| parent.is_none_or(|parent| *other != parent.id));
    let context = parent.map(|parent| {
        format!(
            "This is one part of task {}: {}\n{}",
            parent.id.0, parent.contract.title, parent.contract.details
        )
    });
    let details = paragraphs([task.description, task.details], task.others);
    let mut spec = TaskSpec {
        contract: Contract {
            title: task.title,
            details: paragraphs([details].into_iter().chain(context), Fields::new()),
            ..Contract::default()
        },
        depends_on: parent.into_iter().flat_map(|parent| parent.depends_on.clone()).chain(own).collect(),
        priority,
        id,
        ..TaskSpec::default()
    };
    set_status(&mut spec, &task.status)?;
    // What holds for the whole holds for its open parts.
    if let Some(parent) = parent.filter(|parent| {
        matches!(parent.status, Status::Done | Status::Blocked) && spec.status != Status::Done
    }) {
        (spec.status, spec.tags, spec.obstacle) =
            (parent.status, parent.tags.clone(), parent.obstacle.clone());
    }
    let (place, siblings) =
        (specs.len(), Vec::from_iter(task.subtasks.iter().map(|subtask| subtask.id.to_string())));
    for subtask in task.subtasks {
        add(subtask, Some((&spec, &siblings)), specs)?;
    }
    spec.depends_on.extend(specs[place..].iter().map(|subtask| subtask.id.clone()));
    specs.insert(place, spec);
    Ok(())
}

fn priority(word: &Word) -> Option<u8> {
    match word.to_string().to_lowercase().as_str() {
        "critical" => Some(1),
        "high" => Some(2),
        "medium" => Some(3),
        "low" => Some(4),
        other => other.parse().ok().filter(|number| PRIORITIES.contains(number)),
    }
}

fn set_status(spec: &mut TaskSpec, word: &str) -> Result<(), String> {
    let word = word.trim().to_lowercase().replace(['_', ' '], "-");
    spec.status = match word.as_str() {
        "" | "pending" | "todo" => Status::Todo,
        "in-progress" | "review" => Status::Doing,
        "done" | "completed" => Status::Done,
        "blocked" | "deferred" | "cancelled" => Status::Blocked,
        _ => return Err(format!("task {}: unknown status {word:?}", spec.id)),
    };
    spec.obstacle.blockers.extend((spec.status == Status::Blocked).then(|| format!("{word} in Task Master")));
    match word.as_str() {
        "deferred" => {
            (spec.tags, spec.obstacle.unblock_when) =
                (vec![DEFERRED_TAG.into()], "You decide to take it up.".into())
        }
        "cancelled" => spec.tags = vec![PROJECT_DONE_TAG.into()],
        _ => {}
    }
    Ok(())
}
