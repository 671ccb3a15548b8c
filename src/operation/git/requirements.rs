//! What the user's requirement files ask for. A run on a branch starts from a commit, but has those of the working directory.

use std::collections::HashSet;

use bstr::BString;

use crate::backlog;
use crate::model::secrets::may_be_a_secret;
use crate::model::{CommitId, Document, Line, ProjectPath, ReadRequirementsRequest, Result, text};
use crate::operation::context::OperationContext;

/// A planner is shown no more documents than this.
const MOST_FILES: usize = 12;

impl OperationContext<'_> {
    /// The requirement files whose text in the working directory is newer than on the run's line.
    pub fn read_requirements(
        &self,
        ReadRequirementsRequest { known, line, files }: &ReadRequirementsRequest,
    ) -> Result<Vec<Document>> {
        let root = &self.machine.scratch.repository.root;
        let found = || {
            backlog::requirement_files(&root.join(self.folder()))
                .iter()
                .filter_map(|name| ProjectPath::parse(name))
                .collect()
        };
        let mut documents = known.clone();
        for name in files.clone().unwrap_or_else(found) {
            let (path, name) = (name.inside(self.folder.as_ref()), name.to_string());
            let Ok(bytes) = backlog::read(&root.join(path.as_ref())) else { continue };
            // A requirement may be any file. One that is not text is only read where it is committed.
            let Ok(own) = backlog::decode(path.as_ref(), &bytes) else { continue };
            let own = self.machine.masker.text(&own);
            let earlier = known.iter().find(|file| file.name == name);
            if path == *self.task_file || earlier.is_some_and(|file| text::has_same_words(&file.text, &own)) {
                continue;
            }
            if self.is_on_line(line, &path, &bytes)? {
                if earlier.map_or(Ok(false), |file| self.is_discarded(&path, file))? {
                    documents.retain(|file| file.name != name);
                }
            } else if self.asks_for_more(&path, &bytes, std::slice::from_ref(&line.tip))?
                && self.may_be_stored(&path, &bytes)?
            {
                documents.retain(|file| file.name != name);
                documents.push(Document { name, text: own });
            }
        }
        documents.truncate(MOST_FILES);
        Ok(documents)
    }

    /// Whether `bytes` is a new text of the file: not empty, and not one that it had up to `tips`, as after `git stash`.
    pub(super) fn asks_for_more(&self, path: &ProjectPath, bytes: &[u8], tips: &[CommitId]) -> Result<bool> {
        let versions = self.machine.scratch.repository.versions_of(path, tips)?;
        Ok(!versions.iter().map(Vec::as_slice).chain([&b""[..]]).any(|version| says_the_same(version, bytes)))
    }

    fn is_on_line(&self, line: &Line, path: &ProjectPath, bytes: &[u8]) -> Result<bool> {
        for commit in [&line.base, &line.tip] {
            let version = self.machine.scratch.objects().resolve_file(&self.tree_of(commit)?, path)?;
            if version.is_some_and(|version| says_the_same(&version, bytes)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An edit that is in a stash or on a branch is only put aside.
    fn is_discarded(&self, path: &ProjectPath, edit: &Document) -> Result<bool> {
        let repository = &self.machine.scratch.repository;
        let tips = [repository.stashes()?, repository.branch_tips()?].concat();
        Ok(tips.is_empty() || self.asks_for_more(path, edit.text.as_bytes(), &tips)?)
    }

    /// The journal is pushed with the run, so it gets no file that git ignores or that may be a secret, nor a link to one.
    fn may_be_stored(&self, path: &ProjectPath, bytes: &[u8]) -> Result<bool> {
        let repository = &self.machine.scratch.repository;
        let (Ok(root), Ok(target)) =
            (repository.root.canonicalize(), repository.root.join(path.as_ref()).canonicalize())
        else {
            return Ok(false);
        };
        let Some(target) = target.strip_prefix(root).ok().and_then(|inner| inner.to_str()) else {
            return Ok(false);
        };
        let visible: HashSet<_> = repository.visible_files()?.into_iter().collect();
        Ok([path.as_ref(), target]
            .iter()
            .all(|name| visible.contains(&BString::from(*name)) && !may_be_a_secret(name, bytes)))
    }

    /// `name` is from the project's folder.
    pub fn uncommitted_text(&self, name: &str) -> Option<&str> {
        self.uncommitted.iter().find(|file| file.name == name).map(|file| file.text.as_str())
    }
}

fn says_the_same(a: &[u8], b: &[u8]) -> bool {
    match (text::decode("", a), text::decode("", b)) {
        (Ok(a), Ok(b)) => text::has_same_words(&a, &b),
        _ => a == b,
    }
}
