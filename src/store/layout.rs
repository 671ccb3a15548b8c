//! The state as files in a tree. Writing touches only the files that changed.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::git::{Entry, Objects, TreeEdit};
use crate::model::{Context, Problem, Result, Run, RunId, Schedule, State, Task, TaskId, TreeId, text};

const FORMAT: u32 = 1;
pub const EVENT_FILE: &str = "event.json";

#[derive(Serialize, Deserialize)]
struct StateFile<S> {
    run: Option<RunId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    objectives: Vec<RunId>,
    #[serde(flatten)]
    state: S,
}

pub fn read(objects: &Objects, tree: &TreeId) -> Result<State> {
    require_format(objects, tree)?;
    let StateFile { run, objectives, state } = read_json::<StateFile<State>>(objects, tree, "state.json")?;
    let read = |id: &RunId| read_run(objects, tree, &format!("runs/{id}"));
    let objectives =
        objectives.into_iter().map(|id| read(&id).map(|run| (id, run))).collect::<Result<_>>()?;
    let files = objects.entry(tree, "schedules")?.map(|folder| objects.children(folder)).transpose()?;
    let schedule = |(name, file): (bstr::BString, Entry)| {
        decode(&objects.blob(file)?, &name.to_string())
            .map(|schedule: Schedule| (schedule.id, Arc::new(schedule)))
    };
    let schedules = files.into_iter().flatten().map(schedule).collect::<Result<_>>()?;
    Ok(State { run: run.as_ref().map(read).transpose()?, objectives, schedules, ..state })
}

pub fn is_newer(objects: &Objects, tree: &TreeId) -> bool {
    read_json(objects, tree, "format").is_ok_and(|format: u32| format > FORMAT)
}

pub fn require_format(objects: &Objects, tree: &TreeId) -> Result<()> {
    let format: u32 = read_json(objects, tree, "format")?;
    if format > FORMAT {
        return Err(Problem::new(
            format!(
                "this repository's journal has format {format}, and this Looper knows only format {FORMAT}"
            ),
            "Upgrade Looper. The journal was not changed.",
        ));
    }
    Ok(())
}

/// The runs before the current one.
pub fn read_finished(objects: &Objects, tree: &TreeId) -> Result<Vec<Run>> {
    let folders = objects.entry(tree, "finished")?.map(|finished| objects.children(finished)).transpose()?;
    folders
        .into_iter()
        .flatten()
        .map(|(name, _)| read_run(objects, tree, &format!("finished/{name}")))
        .collect()
}

fn read_run(objects: &Objects, tree: &TreeId, folder: &str) -> Result<Run> {
    let mut run: Run = read_json(objects, tree, &format!("{folder}/run.json"))?;
    let text = objects.file(tree, format!("{folder}/task-file"))?;
    run.task_file_text = text.map(|text| String::from_utf8_lossy(&text).into());
    for import in &mut run.imports {
        let text = objects.file(tree, format!("{folder}/imports/{}", import.digest)).ok().flatten();
        import.text = text
            .filter(|text| text::digest(text) == import.digest)
            .map(|text| String::from_utf8_lossy(&text).into());
    }
    let Some(tasks) = objects.entry(tree, format!("{folder}/tasks"))? else { return Ok(run) };
    let shards = objects.children(tasks)?.into_iter().map(|(_, shard)| objects.children(shard));
    let files = shards.collect::<Result<Vec<_>>>()?.concat();
    let tasks: Vec<Task> = objects.decode_all(&files, |name, bytes| decode(bytes, &name.to_string()))?;
    run.tasks = tasks.into_iter().map(|task| (task.spec.id.clone(), Arc::new(task))).collect();
    Ok(run)
}

pub fn read_json<T: DeserializeOwned>(objects: &Objects, tree: &TreeId, path: &str) -> Result<T> {
    decode(&objects.file(tree, path)?.ok_or_else(|| damaged(&format!("its {path} is missing")))?, path)
}

fn decode<T: DeserializeOwned>(bytes: &[u8], path: &str) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| damaged(&format!("its {path} cannot be read: {error}")))
}

pub fn damaged(how: &str) -> Problem {
    Problem::new(
        format!("the journal is damaged: {how}"),
        "`looper doctor --repair` goes back to its last whole event.",
    )
}

/// The edits that turn `tree`, which holds `old`, into one that holds `new`.
pub fn edits(objects: &Objects, tree: Option<&TreeId>, old: &State, new: &State) -> Result<Vec<TreeEdit>> {
    let run = new.run.as_ref().map(|run| run.id.clone());
    let file = StateFile { run, objectives: new.objectives.keys().cloned().collect(), state: new };
    let mut edits = vec![("state.json".into(), Some(write_json(objects, &file)?))];
    if tree.is_none() {
        edits.push(("format".into(), Some(write_json(objects, &FORMAT)?)));
    }
    for (tree, finished) in
        old.runs().filter(|old| new.find_run(&old.id).is_none()).filter_map(|old| Some((tree?, old)))
    {
        let folder = format!("runs/{}", finished.id);
        edits.push((format!("finished/{}", finished.id).into(), objects.entry(tree, &folder)?));
        edits.push((folder.into(), None));
    }
    for id in old.schedules.keys().chain(new.schedules.keys().filter(|id| !old.schedules.contains_key(id))) {
        let schedule = new.schedules.get(id);
        if schedule != old.schedules.get(id) {
            edits.push((
                format!("schedules/{id}.json").into(),
                schedule.map(|schedule| write_json(objects, schedule)).transpose()?,
            ));
        }
    }
    for run in new.runs() {
        let in_folder = |(path, entry)| (format!("runs/{}/{path}", run.id).into(), entry);
        edits.extend(run_edits(objects, old.find_run(&run.id), run)?.into_iter().map(in_folder));
    }
    Ok(edits)
}

fn run_edits(objects: &Objects, old: Option<&Run>, new: &Run) -> Result<Vec<(String, Option<Entry>)>> {
    let mut edits = vec![("run.json".to_owned(), Some(write_json(objects, new)?))];
    if let Some(text) = &new.task_file_text
        && old.is_none_or(|old| old.task_file_text != new.task_file_text)
    {
        edits.push(("task-file".into(), Some(objects.write_file(text.as_bytes())?)));
    }
    for import in new.imports.iter().filter(|import| old.is_none_or(|old| !old.imports.contains(import))) {
        if let Some(text) = &import.text {
            edits.push((format!("imports/{}", import.digest), Some(objects.write_file(text.as_bytes())?)));
        }
    }
    for task in changed_tasks(old, new) {
        edits.push((task_path(&task.spec.id), Some(write_json(objects, task)?)));
    }
    let dropped = old.into_iter().flat_map(|old| old.tasks.keys()).filter(|id| !new.tasks.contains_key(id));
    edits.extend(dropped.map(|id| (task_path(id), None)));
    Ok(edits)
}

pub fn changed_tasks<'a>(old: Option<&'a Run>, new: &'a Run) -> impl Iterator<Item = &'a Task> {
    let is_same =
        move |id, task| old.and_then(|old| old.tasks.get(id)).is_some_and(|before| Arc::ptr_eq(before, task));
    new.tasks.iter().filter(move |(id, task)| !is_same(*id, *task)).map(|(_, task)| task.as_ref())
}

/// Sixteen shards keep the tree that an event rewrites small, however many tasks there are.
fn task_path(id: &TaskId) -> String {
    format!("tasks/{}/{}.json", &text::digest(id.0.as_bytes())[..1], id.encoded())
}

pub fn write_json(objects: &Objects, value: &impl Serialize) -> Result<Entry> {
    let mut bytes = serde_json::to_vec_pretty(value).cannot("encode the state")?;
    bytes.push(b'\n');
    objects.write_file(bytes)
}
