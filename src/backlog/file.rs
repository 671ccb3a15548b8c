//! The task file on disk. Looper replaces only the very bytes that it last read.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::document::Document;
use super::fields::Source;
use super::parse::parse;
use super::{checklist, edit, limits};
use crate::model::{Context, Problem, ProjectPath, Result, TaskFileEdit, TaskFileState, is_markdown, text};
use crate::process::{crash_point, remove_leftover_file};
use crate::runtime::{Expected, TEMPORARY_PREFIX, replace_if};

#[derive(Clone)]
pub struct TaskFile {
    path: PathBuf,
    name: String,
    allow_unknown_fields: bool,
    /// `Ok(None)` for a file that is not there.
    seen: Result<Option<Vec<u8>>>,
}

impl TaskFile {
    pub fn open(root: &Path, name: &ProjectPath, allow_unknown_fields: bool) -> Self {
        let path = root.join(name.as_ref());
        Self { seen: read(&path), path, name: name.to_string(), allow_unknown_fields }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes what a crash in the middle of a write left. The caller must hold the controller's lock.
    pub fn clear_leftover(&self) {
        remove_leftover_file(&self.target_and_temporary().1);
    }

    /// A task file that is a link stays one.
    fn target_and_temporary(&self) -> (PathBuf, PathBuf) {
        let target = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let temporary = target.with_file_name(format!("{TEMPORARY_PREFIX}tasks"));
        (target, temporary)
    }

    /// Reads the file again, and says whether it is different.
    pub fn refresh(&mut self) -> bool {
        let now = read(&self.path);
        std::mem::replace(&mut self.seen, now) != self.seen
    }

    pub fn document(&self) -> Result<Option<Document>> {
        let Some(text) = self.text()? else { return Ok(None) };
        parse(Source { name: &self.name, text: &text, allow_unknown_fields: self.allow_unknown_fields })
            .map(Some)
    }

    pub fn state(&self) -> TaskFileState {
        match self.document() {
            Ok(Some(document)) => TaskFileState::Valid(document.backlog),
            Ok(None) => TaskFileState::Missing,
            Err(problem) => TaskFileState::Invalid(problem),
        }
    }

    fn text(&self) -> Result<Option<String>> {
        let Some(bytes) = self.seen.as_ref().map_err(Problem::clone)? else { return Ok(None) };
        limits::decode(&self.name, bytes).map(Some)
    }

    /// Edits the file in place, in its own encoding. Does nothing if it has changed since it was read.
    /// Either way, it is read again afterwards.
    pub fn apply(&mut self, edit: &TaskFileEdit) -> Result<()> {
        let old = self.seen.clone()?;
        let update = if is_markdown(&self.name) { checklist::update } else { edit::update };
        let new = match (edit, self.text()?) {
            (TaskFileEdit::Create { tasks, .. }, None) if is_markdown(&self.name) => update("", &[], tasks),
            (TaskFileEdit::Create { purpose, tasks }, None) => Some(edit::render(purpose, tasks)),
            (TaskFileEdit::Update { purpose: Some(purpose), changed, added }, Some(text)) => {
                edit::set_purpose(&text, purpose).and_then(|text| update(&text, changed, added))
            }
            (TaskFileEdit::Update { changed, added, .. }, Some(text)) => update(&text, changed, added),
            (TaskFileEdit::Clear(_), Some(text)) if is_markdown(&self.name) => Some(text),
            (TaskFileEdit::Clear(finished), Some(text)) => {
                self.document()?.and_then(|document| edit::clear(&text, &document.backlog, finished))
            }
            (TaskFileEdit::Restore { text, changed, added }, _) => update(text, changed, added),
            _ => None,
        };
        let new = new.map(|new| text::encode_like(old.as_deref().unwrap_or_default(), &new));
        if matches!(edit, TaskFileEdit::Restore { .. } | TaskFileEdit::Clear(_)) && new == old {
            return Ok(());
        }
        if let Some(new) = new {
            self.write(old.as_deref(), &new).cannot_at("write", &self.path)?;
        }
        // Asking for the same edit again would never end.
        if !self.refresh() {
            return Err(Problem::new(
                format!("cannot update {}: it stays as it was", self.path.display()),
                "See that it can be written, and that it leaves no code fence or comment open. Then run `looper` again.",
            ));
        }
        Ok(())
    }

    /// Fails if the file has changed since it was read.
    pub fn replace(&mut self, text: &str) -> Result<()> {
        let old = self.seen.clone()?;
        let new = text::encode_like(old.as_deref().unwrap_or_default(), text);
        self.write(old.as_deref(), &new).cannot_at("write", &self.path)?;
        self.refresh();
        (self.seen == Ok(Some(new))).then_some(()).ok_or_else(|| {
            Problem::new(format!("{} was edited while Looper wrote it", self.name), "Run the command again.")
        })
    }

    fn write(&self, old: Option<&[u8]>, new: &[u8]) -> io::Result<()> {
        let (target, temporary) = self.target_and_temporary();
        self.clear_leftover();
        fs::create_dir_all(target.parent().unwrap_or(&target))?;
        let mut file = File::create_new(&temporary)?;
        if let Ok(existing) = target.metadata() {
            file.set_permissions(existing.permissions())?;
        }
        file.write_all(new)?;
        file.sync_all()?;
        crash_point("task file about to be replaced");
        let is_unchanged = |path: &Path| fs::read(path).ok().as_deref() == old;
        let expected = if old.is_some() { Expected::File(&is_unchanged) } else { Expected::Absent };
        replace_if(&temporary, &target, &expected).map(drop)
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match limits::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).cannot_at("read", path),
    }
}
