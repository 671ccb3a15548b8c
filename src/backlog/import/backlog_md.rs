//! Backlog.md's folder, which has one Markdown file for each task.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::WalkDir;

use super::input::{Input, read_text, yaml};
use super::list::List;
use super::record::Record;
use crate::backlog::status_words::Progress;
use crate::model::text::constant_regex;
use crate::model::{Obstacle, Status, TaskId, is_markdown};

const FORMAT: &str = "Backlog.md's tasks";

struct TaskFile {
    fields: Record,
    body: String,
    /// It is in `completed/`.
    is_completed: bool,
}

/// It takes the folder `tasks`, or the file of one task.
pub fn read(input: &Input) -> Option<Result<List, String>> {
    if !input.path.is_dir() {
        let file = task_file(&input.text, false)?.ok().filter(|_| is_markdown(&input.name))?;
        let id = file.fields.clone().word(&["id"])?.to_lowercase();
        let is_one =
            input.path.file_name()?.to_string_lossy().to_lowercase().starts_with(&format!("{id} - "));
        return is_one.then(|| {
            convert(List::of(FORMAT), vec![file], &config(input.path.parent().and_then(Path::parent)))
        });
    }
    input.path.parent().filter(|_| input.path.ends_with("tasks")).map(read_folder)
}

fn read_folder(folder: &Path) -> Result<List, String> {
    let (mut list, mut files) = (List::of(FORMAT), Vec::new());
    for part in ["completed", "tasks"] {
        for path in markdown_files(&folder.join(part)) {
            let name = path.strip_prefix(folder).unwrap_or(&path).display().to_string();
            let is_direct = path.parent() == Some(&folder.join(part));
            let text = read_text(&path, &name).map_err(|problem| problem.cause)?;
            match task_file(&text, part == "completed").filter(|_| is_direct) {
                Some(Ok(file)) => files.push(file),
                Some(Err(why)) if part == "tasks" => add_unreadable(&mut list, name, &why)?,
                _ if name.to_lowercase().ends_with("readme.md") => {}
                _ => {
                    list.reading.not_work += 1;
                    list.reading.remark("Files that Backlog.md does not read as tasks", name);
                }
            }
        }
    }
    for part in ["drafts", "archive"] {
        let is_task =
            |path: &&PathBuf| !path.file_name().unwrap_or_default().eq_ignore_ascii_case("readme.md");
        let count = markdown_files(&folder.join(part)).iter().filter(is_task).count();
        list.reading.not_work += count;
        if count > 0 {
            list.reading.remark("Not work", format_args!("{count} in {part}/"));
        }
    }
    convert(list, files, &config(Some(folder)))
}

fn markdown_files(folder: &Path) -> Vec<PathBuf> {
    let files = WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let mut files: Vec<_> =
        files.map(|entry| entry.into_path()).filter(|path| is_markdown(&path.to_string_lossy())).collect();
    files.sort_by_cached_key(|path| {
        (number_in(&path.file_name().unwrap_or_default().to_string_lossy()), path.clone())
    });
    files
}

fn config(folder: Option<&Path>) -> Record {
    let files = ["config.yml", "config.yaml", "../backlog.config.yml"]
        .iter()
        .filter_map(|name| Some(folder?.join(name)));
    let mut configs = files.filter_map(|file| yaml(&read_text(&file, "").ok()?).ok());
    configs.find_map(|config| config.as_object().cloned()).map(Record).unwrap_or_default()
}

/// Absent if it has no front matter.
fn task_file(text: &str, is_completed: bool) -> Option<Result<TaskFile, String>> {
    static PARTS: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"(?s)\A\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n(.*)|\z)"));
    // Backlog.md accepts a bare `@name` there, which is no YAML.
    static PEOPLE: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"(?m)^(assignee|reporter):.*\n([ \t]*-.*\n)*"));
    static MARKERS: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"(?m)^<!-- [A-Z_:]+:(BEGIN|END) -->\n?"));
    let text = text.replace("\r\n", "\n");
    let parts = PARTS.captures(&text)?;
    let body = MARKERS.replace_all(parts.get(2).map_or("", |body| body.as_str()), "").trim().to_owned();
    let fields = yaml(&PEOPLE.replace_all(&parts[1], ""))
        .and_then(|fields| Record::of(&fields, || "its front matter".into()));
    Some(fields.map(|fields| TaskFile { fields, body, is_completed }))
}

/// Nothing tells whether it is done, so it gets no worker and keeps the run from being complete.
fn add_unreadable(list: &mut List, name: String, why: &str) -> Result<(), String> {
    let index = list.add(None, Some(name), String::new())?;
    let spec = list.spec(index);
    (spec.status, spec.obstacle) =
        (Status::Blocked, Obstacle::because(format!("its front matter cannot be read: {why}")));
    list.remark(index, "Left to you, since their front matter is not YAML");
    Ok(())
}

fn convert(mut list: List, files: Vec<TaskFile>, config: &Record) -> Result<List, String> {
    // A project's last status is its word for done, unless it has a plain one.
    let mut statuses = config.clone().words(&["statuses"]);
    let has_plain_word = statuses.iter().any(|status| Progress::named(status) == Some(Progress::Done));
    let (last_status, mut parents) =
        (statuses.pop().filter(|_| !has_plain_word), vec![None; list.items.len()]);
    for TaskFile { mut fields, body, is_completed } in files {
        let id = fields.word(&["id"]).map(|id| id.to_lowercase());
        let status = fields.word(&["status"]).unwrap_or("To Do".into());
        if status.eq_ignore_ascii_case("draft") || id.as_ref().is_some_and(|id| id.starts_with("doc-")) {
            list.reading.not_work += 1;
            list.reading.remark("Not work", id.unwrap_or_default());
            continue;
        }
        let kept = ["labels", "references", "documentation"]
            .iter()
            .filter_map(|name| Some((name.to_string(), fields.take(&[name])?)));
        let details = Record(kept.collect()).into_text([body]);
        let index = list.add(id, fields.word(&["title"]), details)?;
        list.set_priority(index, fields.word(&["priority"]));
        list.set_dependencies(index, fields.dependencies());
        parents.push(fields.word(&["parent_task_id", "parent"]));
        let is_last = last_status.as_ref().is_some_and(|last| last.eq_ignore_ascii_case(&status));
        match Progress::named(&status) {
            Some(Progress::Done | Progress::Cancelled) => list.set_status(index, Some(status)),
            None if is_last => list.set_progress(index, Progress::Done, &status),
            _ if is_completed => {
                list.set_progress(index, Progress::Done, &status);
                list.remark(index, "In completed/, and so done, although their status says otherwise");
            }
            _ => list.set_status(index, Some(status)),
        }
    }
    let by_number: HashMap<_, _> =
        list.items.iter().map(|item| (number_in(&item.spec.id.0), item.spec.id.0.clone())).collect();
    let known: HashSet<_> = list.items.iter().map(|item| item.spec.id.0.clone()).collect();
    let meant = |name: String| {
        let (name, number) = (name.to_lowercase(), number_in(&name));
        by_number
            .get(&number)
            .filter(|_| !number.is_empty() && !known.contains(&name))
            .cloned()
            .unwrap_or(name)
    };
    for item in &mut list.items {
        item.spec.depends_on = item.spec.depends_on.drain(..).map(|id| TaskId(meant(id.0))).collect();
    }
    list.set_parents(parents.into_iter().map(|parent| parent.map(meant)).collect());
    Ok(list)
}

/// `[3, 1]` for `TASK-003.01`. People write an id with any case, zeros and prefix.
fn number_in(id: &str) -> Vec<u64> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"\d+(\.\d+)*"));
    NUMBER
        .find(id)
        .into_iter()
        .flat_map(|found| found.as_str().split('.'))
        .filter_map(|part| part.parse().ok())
        .collect()
}
