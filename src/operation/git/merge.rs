//! Makes the commit that will be checked and, if it passes, published.

use std::sync::LazyLock;

use bstr::BString;
use ignore::gitignore::GitignoreBuilder;
use jiff::Timestamp;
use regex::bytes::Regex;

use crate::git::Objects;
use crate::model::text::constant_regex;
use crate::model::{
    Candidate, Code, CommitId, CommitMessage, ConflictKind, Context, Failure, FinishedWork, Line,
    MergeRequest, Result, SETTINGS_FILE, TreeId,
};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::workspace::{History, INCLUDE_FILE, WorkMerge, reads_task_id, uncommitted_deletions};

impl OperationContext<'_> {
    pub fn merge(&self, request: &MergeRequest) -> StepResult<Candidate> {
        let objects = self.machine.scratch.objects();
        let (base, onto) = (objects.tree_of(&request.work.code.base)?, objects.tree_of(&request.onto)?);
        let merge = self.merged(request, &base, &onto)?;
        let conflicts = match &merge.conflicts {
            None if request.work.code.conflicted => {
                let paths = Some(unresolved(&objects, &onto, &merge.tree)?).filter(|paths| !paths.is_empty());
                paths.map(|paths| (paths, ConflictKind::MarkersLeft))
            }
            None => None,
            Some(paths) if merge.lock_commands(&objects)?.is_some() => {
                Some((paths.clone(), ConflictKind::LockFiles))
            }
            Some(paths) => Some((paths.clone(), ConflictKind::NewerWork)),
        };
        if let Some((paths, cause)) = conflicts {
            let since = Line { base: request.work.code.base.clone(), tip: request.onto.clone() };
            let users_edit = History::of(&objects, &since)?.users_edit_of(&paths)?;
            return Err(Failure::Conflict {
                paths: paths.iter().map(ToString::to_string).collect(),
                users_edit,
                cause,
            }
            .into());
        }
        let scripts = request
            .unconfined_commands
            .as_ref()
            .map(|commands| self.unconfined_scripts(commands, request.guards_commit_hook))
            .transpose()?;
        let paths = protected(
            &objects,
            &onto,
            &merge.tree,
            &[request.protect.clone(), scripts.unwrap_or_default()].concat(),
        )?;
        if !paths.is_empty() {
            return Err(Failure::Protected { paths }.into());
        }
        if let Some(allowed) = &request.may_delete {
            let mut paths = uncommitted_deletions(&self.machine.scratch, &request.onto, &merge.tree)?;
            paths.retain(|path| !allowed.contains(path));
            if !paths.is_empty() {
                return Err(Failure::DeletesUncommitted { paths }.into());
            }
        }
        let (mut parent, mut earlier) = (request.onto.clone(), Vec::new());
        for work in &request.earlier {
            let tree = self.with_tests_of(work, &objects.tree_of(&parent)?, &merge.tree)?;
            parent = objects.write_commit(
                &tree,
                &[&parent],
                &self.commit_message(work, &parent, &tree)?,
                Timestamp::now(),
            )?;
            earlier.push((work.task.clone(), parent.clone()));
        }
        let commit = objects.write_commit(
            &merge.tree,
            &[&parent],
            &self.commit_message(&request.work, &parent, &merge.tree)?,
            Timestamp::now(),
        )?;
        self.keep(&commit, vec![request.onto.clone(), request.work.code.head.clone()])?;
        let reads_task_id = reads_task_id(&objects, &merge.tree, self.folder(), &request.own_commands);
        let mut reserved = Vec::new();
        for path in &request.reserved {
            reserved.extend(
                (objects.entry(&onto, path)? != objects.entry(&merge.tree, path)?).then(|| path.clone()),
            );
        }
        let joined = merge.joined.iter().map(ToString::to_string).collect();
        Ok(Candidate {
            base: request.onto.clone(),
            commit,
            tree: merge.tree,
            earlier,
            reads_task_id,
            joined,
            reserved,
        })
    }

    /// `onto` with an earlier task's work. Where that no longer merges, its files are taken as they are in `result`.
    fn with_tests_of(&self, work: &FinishedWork, onto: &TreeId, result: &TreeId) -> Result<TreeId> {
        let (scratch, Code { base, head, .. }) = (&self.machine.scratch, &work.code);
        let (objects, merge) =
            (scratch.objects(), scratch.merge(&self.tree_of(base)?, onto, &self.tree_of(head)?)?);
        let resolved = merge
            .conflicts
            .into_iter()
            .flatten()
            .map(|path| Ok((path.clone(), objects.entry(result, &path)?)));
        objects.write_tree(Some(&merge.tree), resolved.collect::<Result<Vec<_>>>()?)
    }

    fn commit_message(&self, work: &FinishedWork, parent: &CommitId, tree: &TreeId) -> Result<String> {
        let changes = self.machine.scratch.objects().diff(&self.tree_of(parent)?, tree)?;
        let paths: Vec<_> = changes.iter().map(|change| change.path.to_string()).collect();
        let own = CommitMessage::from_words(&work.commit_message);
        let words = own.or_else(|| CommitMessage::from_title(&work.title));
        let words = words
            .unwrap_or_else(|| CommitMessage { subject: work.task.to_string(), ..CommitMessage::default() });
        let mut message = self.machine.convention(parent).apply(words, &paths);
        message.add_trailers(&self.label.run, &work.task, &work.attempt, &work.agent);
        Ok(self.machine.masker.text(&message.to_string()))
    }

    /// The work on top of `onto`.
    fn merged(&self, request: &MergeRequest, base: &TreeId, onto: &TreeId) -> Result<WorkMerge> {
        let scratch = &self.machine.scratch;
        let mut merge = WorkMerge::of(scratch, base, onto, &self.tree_of(&request.work.code.head)?)?;
        for id in &request.also_reverts {
            let commit = scratch.objects().commit(id)?;
            if let Some(parent) = commit.parents.first().filter(|_| merge.conflicts.is_none()) {
                merge = WorkMerge::of(scratch, &commit.tree, &merge.tree, &self.tree_of(parent)?)?;
            }
        }
        Ok(merge)
    }
}

fn protected(objects: &Objects, onto: &TreeId, merged: &TreeId, patterns: &[String]) -> Result<Vec<String>> {
    const ACTION: &str = "apply `protect`";
    let mut rules = GitignoreBuilder::new("");
    // The last rule wins.
    for pattern in patterns.iter().map(String::as_str).chain([SETTINGS_FILE, INCLUDE_FILE, "/.gitmodules"]) {
        rules.add_line(None, pattern).cannot(ACTION)?;
    }
    let rules = rules.build().cannot(ACTION)?;
    let paths = objects.diff(onto, merged)?.into_iter().map(|change| change.path.to_string());
    Ok(paths.filter(|path| rules.matched_path_or_any_parents(path, false).is_ignore()).collect())
}

/// Files in which a worker left Looper's conflict markers. A check may well pass with them.
fn unresolved(objects: &Objects, onto: &TreeId, merged: &TreeId) -> Result<Vec<BString>> {
    // Git labels both with a commit id: the markers, and a file that it moved out of a folder's way.
    static MARKER: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"(?m)^(<{7,}|>{7,}) [0-9a-f]{40}"));
    static MOVED_ASIDE: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"~[0-9a-f]{40,64}$"));
    let mut paths = Vec::new();
    for change in objects.diff(onto, merged)? {
        let count = |entry: Option<crate::git::Entry>| {
            let content =
                entry.filter(|entry| entry.is_file()).map(|entry| objects.blob(entry)).transpose()?;
            Ok(content.map_or(0, |content| MARKER.find_iter(&content).count()))
        };
        let has_new_markers: Result<_> =
            count(change.new).and_then(|new| Ok(new > 0 && new > count(change.old)?));
        if has_new_markers? || (change.old.is_none() && MOVED_ASIDE.is_match(&change.path)) {
            paths.push(change.path);
        }
    }
    Ok(paths)
}
