//! Finds out what has become of a run's task file: the user may have moved it, or stashed it.

use std::fs;
use std::time::Duration;

use bstr::ByteSlice;

use crate::backlog::{self, TaskFile};
use crate::git::Repository;
use crate::model::{Listing, Location, ProjectPath, Run, TaskFileState, text};

/// How many files are read in the search. Those with the task file's own name come first.
const MOST_CANDIDATES: usize = 2000;

/// An editor may empty or remove a file for a moment while it saves.
pub const SAVE_DELAY: Duration = Duration::from_millis(150);

/// What `file` holds, once any save of it is over.
pub fn settled_state(file: &mut TaskFile) -> TaskFileState {
    match file.state() {
        valid @ TaskFileState::Valid(_) => valid,
        _ => {
            std::thread::sleep(SAVE_DELAY);
            file.refresh();
            file.state()
        }
    }
}

/// Where the run's task file and project are now, if the file is gone from its place and exactly one other file is it.
pub fn moved_location(repository: &Repository, run: &Run) -> Option<Location> {
    if repository.root.join(run.task_file.as_ref()).exists() {
        return None;
    }
    let (file, checkout) = (run.source.task_file()?, repository.checkout_id().ok()?);
    let last_seen = file.hashes.get(&checkout).filter(|_| file.read_in.as_ref() == Some(&checkout))?;
    let objects = repository.objects();
    let tip = objects.tree_of(&run.line.tip).ok()?;

    let old = run.task_file.as_ref();
    let (name, extension) = (old.rsplit('/').next()?, old.rsplit('.').next()?);
    let files = repository.visible_files().ok()?;
    let mut candidates: Vec<_> =
        files.iter().filter_map(|path| ProjectPath::parse(path.to_str().ok()?)).collect();
    candidates.retain(|path| path.as_ref().ends_with(extension));
    candidates.sort_by_key(|path| !path.as_ref().ends_with(name));
    let (mut same, mut edited) = (Vec::new(), Vec::new());
    for path in candidates.into_iter().take(MOST_CANDIDATES) {
        let Ok(bytes) = backlog::read(&repository.root.join(path.as_ref())) else { continue };
        if text::decode("", &bytes).is_ok_and(|found| text::digest(found.as_bytes()) == *last_seen) {
            same.push(path);
        } else if objects.entry(&tip, path.as_ref()).ok()?.is_none() && has_the_tasks_of(run, &path, &bytes) {
            edited.push(path);
        }
    }
    let [task_file] = <[_; 1]>::try_from(if same.is_empty() { edited } else { same }).ok()?;
    let location = Location { folder: moved_folder(repository, run, &task_file), task_file };

    // Whoever puts a finished backlog away and writes new requirements wants a new one.
    let is_as_reviewed = |source: &ProjectPath| {
        let path = source.inside(location.folder.as_ref());
        let reviewed = objects.file(&tip, source.inside(run.folder.as_ref()).as_ref()).ok().flatten();
        reviewed == fs::read(repository.root.join(path.as_ref())).ok()
    };
    (!run.is_complete() || run.effective_purpose().requirement_files().iter().all(is_as_reviewed))
        .then_some(location)
}

fn has_the_tasks_of(run: &Run, path: &ProjectPath, bytes: &[u8]) -> bool {
    let Some(backlog) = backlog::from_bytes(path.as_ref(), bytes) else { return false };
    let listed = run.tasks().filter(|task| task.listing == Listing::Listed).count();
    let kept = backlog.tasks.iter().filter(|spec| {
        run.task(&spec.id).is_some_and(|task| task.spec.contract.title == spec.contract.title)
    });
    kept.count() * 2 > listed
}

/// The project's folder has moved with the task file if that has kept its path inside it, and no file is left
/// behind.
fn moved_folder(repository: &Repository, run: &Run, task_file: &ProjectPath) -> Option<ProjectPath> {
    let old = run.folder.clone()?;
    let prefix = format!("{old}/");
    let is_left_behind = |path: &bstr::BString| {
        path.starts_with(prefix.as_bytes()) && repository.root.join(path.to_path_lossy()).exists()
    };
    let inside = run.task_file.as_ref().strip_prefix(&prefix);
    match inside.and_then(|inside| task_file.as_ref().strip_suffix(inside)) {
        Some(new) if !repository.visible_files().unwrap_or_default().iter().any(is_left_behind) => {
            ProjectPath::parse(new.trim_end_matches('/'))
        }
        _ => Some(old),
    }
}

/// What `file` holds, unless `git stash` has just put the committed version in the place of the run's.
pub fn unless_stashed(repository: &Repository, run: Option<&Run>, file: &TaskFile) -> TaskFileState {
    let state = file.state();
    let (Some(run), TaskFileState::Valid(backlog)) = (run, &state) else { return state };
    let is_stashed = || {
        let last_seen = run.source.task_file()?.hashes.get(&repository.checkout_id().ok()?)?;
        (*last_seen != text::digest(backlog.text.as_bytes())).then_some(())?;
        let objects = repository.objects();
        let version = |commit| objects.file(&objects.tree_of(commit).ok()?, run.task_file.as_ref()).ok()?;
        let stashes = repository.stashes().ok()?;
        let stashes: Vec<_> = stashes.iter().filter_map(|id| objects.commit(id).ok()).collect();
        let mut recent = stashes.iter().filter(|stash| stash.time.as_second() >= run.started.as_second());
        recent.find(|stash| {
            stash.parents.first().is_some_and(|parent| version(parent) != version(&stash.id))
        })?;
        let committed = objects
            .file(&objects.tree_of(&repository.head().ok()??).ok()?, run.task_file.as_ref())
            .ok()??;
        // Git may have converted the line endings.
        Some(text::decode("", &committed).ok()?.lines().eq(backlog.text.lines()))
    };
    if is_stashed() == Some(true) { TaskFileState::Stashed } else { state }
}
