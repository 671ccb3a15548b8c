//! The state as files in a tree. Writing touches only the files that changed.

use std::collections::HashMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::version_1;
use crate::git::{Entry, Objects, TreeEdit};
use crate::model::{
    CheckoutId, Context, Problem, Result, Run, RunId, Schedule, State, Task, TaskId, TreeId, text,
};

pub const FORMAT: u32 = 2;
pub const EVENT_FILE: &str = "event.json";

#[derive(Serialize, Deserialize)]
struct StateFile<S> {
    /// The live runs besides the current one.
    #[serde(default, alias = "objectives", skip_serializing_if = "Vec::is_empty")]
    other_runs: Vec<RunId>,
    #[serde(flatten)]
    state: S,
}

/// The tasks of an earlier read, by their files. An event changes few of them, and decoding is most of a read.
pub type DecodedTasks = HashMap<Entry, Arc<Task>>;

/// Reads the runs of one tree. Those of an earlier format are converted in memory, and nothing is written.
struct RunReader<'a> {
    objects: &'a Objects,
    tree: &'a TreeId,
    /// Set for format 1, whose runs do not say in which repository their terms were given.
    format_1_repository: Option<CheckoutId>,
}

pub fn read(objects: &Objects, tree: &TreeId) -> Result<State> {
    read_again(objects, tree, &mut DecodedTasks::new())
}

/// Decodes only the tasks that `decoded` lacks, and leaves those of this state in it.
pub fn read_again(objects: &Objects, tree: &TreeId, decoded: &mut DecodedTasks) -> Result<State> {
    let (reader, earlier) = (RunReader::new(objects, tree)?, std::mem::take(decoded));
    let StateFile { other_runs, state } = read_json::<StateFile<State>>(objects, tree, "state.json")?;
    let read = |id: &RunId| {
        reader
            .read(&format!("runs/{id}"), &earlier, decoded)
            .map(|run| (id.clone(), Run { id: id.clone(), ..run }))
    };
    let runs = other_runs.iter().chain(&state.current).map(read).collect::<Result<_>>()?;
    let files = objects.entry(tree, "schedules")?.map(|folder| objects.children(folder)).transpose()?;
    let schedule = |(name, file): (bstr::BString, Entry)| {
        decode(&objects.blob(file)?, &name.to_string())
            .map(|schedule: Schedule| (schedule.id, Arc::new(schedule)))
    };
    let schedules = files.into_iter().flatten().map(schedule).collect::<Result<_>>()?;
    Ok(State { runs, schedules, ..state })
}

pub fn is_newer(objects: &Objects, tree: &TreeId) -> bool {
    read_json(objects, tree, "format").is_ok_and(|format: u32| format > FORMAT)
}

/// Refuses a format that is newer than this Looper.
pub fn read_format(objects: &Objects, tree: &TreeId) -> Result<u32> {
    let format: u32 = read_json(objects, tree, "format")?;
    if format > FORMAT {
        return Err(Problem::new(
            format!(
                "this repository's journal has format {format}, and this Looper knows only formats up to {FORMAT}"
            ),
            "Upgrade Looper. The journal was not changed.",
        ));
    }
    Ok(format)
}

/// The runs that are no longer live.
pub fn read_finished(objects: &Objects, tree: &TreeId) -> Result<Vec<Run>> {
    let reader = RunReader::new(objects, tree)?;
    let folders = objects.entry(tree, "finished")?.map(|finished| objects.children(finished)).transpose()?;
    let (none, mut unused) = Default::default();
    let read = |(name, _)| reader.read(&format!("finished/{name}"), &none, &mut unused);
    folders.into_iter().flatten().map(read).collect()
}

impl<'a> RunReader<'a> {
    fn new(objects: &'a Objects, tree: &'a TreeId) -> Result<Self> {
        let last_repository = || {
            let session = read_json::<State>(objects, tree, "state.json")?.session;
            Ok(session.map_or_else(|| CheckoutId::from_fingerprint(b""), |session| session.home.repository))
        };
        let format_1_repository: Result<_> =
            (read_format(objects, tree)? == 1).then(last_repository).transpose();
        Ok(Self { objects, tree, format_1_repository: format_1_repository? })
    }

    fn read(&self, folder: &str, earlier: &DecodedTasks, decoded: &mut DecodedTasks) -> Result<Run> {
        let (objects, tree, path) = (self.objects, self.tree, format!("{folder}/run.json"));
        let shards = objects
            .entry(tree, format!("{folder}/tasks"))?
            .map(|tasks| objects.children(tasks))
            .transpose()?;
        let files = shards
            .into_iter()
            .flatten()
            .map(|(_, shard)| objects.children(shard))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let new: Vec<_> = files.iter().filter(|(_, file)| !earlier.contains_key(file)).cloned().collect();
        let read = objects.decode_all(&new, |name, bytes| decode(bytes, &name.to_string()).map(Arc::new))?;
        decoded.extend(new.into_iter().map(|(_, file)| file).zip(read));
        decoded.extend(files.iter().filter_map(|(_, file)| Some((*file, earlier.get(file)?.clone()))));
        let tasks: Vec<_> = files.iter().filter_map(|(_, file)| decoded.get(file).cloned()).collect();
        let mut run: Run = match &self.format_1_repository {
            None => read_json(objects, tree, &path)?,
            Some(repository) => {
                let converted = version_1::run(
                    &read_json(objects, tree, &path)?,
                    tasks.first().map(|task| &task.spec.id),
                    repository,
                );
                decode(converted.to_string().as_bytes(), &path)?
            }
        };
        run.tasks = tasks.into_iter().map(|task| (task.spec.id.clone(), task)).collect();
        if self.format_1_repository.is_some() {
            version_1::keep_queued_work(&mut run, &read_json(objects, tree, &path)?);
            for task in objects.decode_all(&files, |name, bytes| decode(bytes, &name.to_string()))? {
                version_1::take_notes(&mut run, &task);
            }
        }
        if let Some(file) = run.source.task_file_mut() {
            file.text = objects
                .file(tree, format!("{folder}/task-file"))?
                .map(|text| String::from_utf8_lossy(&text).into());
        }
        for (digest, text) in run.planning.texts_mut() {
            let stored = objects.file(tree, format!("{folder}/imports/{digest}")).ok().flatten();
            *text = stored
                .filter(|bytes| text::digest(bytes) == *digest)
                .map(|bytes| String::from_utf8_lossy(&bytes).into());
        }
        Ok(run)
    }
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

/// The edits that bring a tree of an earlier format to today's, apart from its live runs, which every event rewrites.
pub fn migration(objects: &Objects, tree: Option<&TreeId>) -> Result<Vec<TreeEdit>> {
    if tree.map(|tree| read_format(objects, tree)).transpose()? == Some(FORMAT) {
        return Ok(Vec::new());
    }
    let mut edits = vec![("format".into(), Some(write_json(objects, &FORMAT)?))];
    for run in tree.map(|tree| read_finished(objects, tree)).transpose()?.into_iter().flatten() {
        edits.push((format!("finished/{}/run.json", run.id).into(), Some(write_json(objects, &run)?)));
    }
    Ok(edits)
}

/// The edits that turn `tree`, which holds `old`, into one that holds `new`.
pub fn edits(objects: &Objects, tree: Option<&TreeId>, old: &State, new: &State) -> Result<Vec<TreeEdit>> {
    let other_runs = new.runs.keys().filter(|id| new.current.as_ref() != Some(id)).cloned().collect();
    let mut edits =
        vec![("state.json".into(), Some(write_json(objects, &StateFile { other_runs, state: new })?))];
    for (tree, finished) in
        old.runs.keys().filter(|id| !new.runs.contains_key(id)).filter_map(|id| Some((tree?, id)))
    {
        let folder = format!("runs/{finished}");
        edits.push((format!("finished/{finished}").into(), objects.entry(tree, &folder)?));
        edits.push((folder.into(), None));
    }
    // A run that is new to the state may be an earlier one that a request has made live again.
    edits.extend(
        new.runs
            .keys()
            .filter(|id| !old.runs.contains_key(id))
            .map(|id| (format!("finished/{id}").into(), None)),
    );
    for id in old.schedules.keys().chain(new.schedules.keys().filter(|id| !old.schedules.contains_key(id))) {
        let schedule = new.schedules.get(id);
        if schedule != old.schedules.get(id) {
            edits.push((
                format!("schedules/{id}.json").into(),
                schedule.map(|schedule| write_json(objects, schedule)).transpose()?,
            ));
        }
    }
    for run in new.runs.values() {
        let in_folder = |(path, entry)| (format!("runs/{}/{path}", run.id).into(), entry);
        edits.extend(run_edits(objects, old.runs.get(&run.id), run)?.into_iter().map(in_folder));
    }
    Ok(edits)
}

fn run_edits(objects: &Objects, old: Option<&Run>, new: &Run) -> Result<Vec<(String, Option<Entry>)>> {
    let mut edits = vec![("run.json".to_owned(), Some(write_json(objects, new)?))];
    if let Some(text) = new.task_file_text()
        && old.is_none_or(|old| old.task_file_text() != Some(text))
    {
        edits.push(("task-file".into(), Some(objects.write_file(text.as_bytes())?)));
    }
    let is_new = |own: &_| old.is_none_or(|old| !old.planning.texts().any(|known| known == *own));
    for (digest, text) in new.planning.texts().filter(is_new) {
        if let Some(text) = text {
            edits.push((format!("imports/{digest}"), Some(objects.write_file(text.as_bytes())?)));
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
