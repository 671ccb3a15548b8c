//! Makes the commit that will be checked and, if it passes, published.

use std::sync::LazyLock;

use bstr::BString;
use ignore::gitignore::GitignoreBuilder;
use jiff::Timestamp;
use regex::bytes::Regex;

use crate::git::Objects;
use crate::model::text::constant_regex;
use crate::model::{
    Approval, Candidate, Context, Failure, Guard, Line, MergeRequest, Result, SETTINGS_FILE, TreeId, text,
};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::workspace::reads_task_id;
use crate::workspace::{History, INCLUDE_FILE, suspect, uncommitted_deletions};

impl OperationContext<'_> {
    pub fn merge(&self, request: &MergeRequest) -> StepResult<Candidate> {
        let objects = self.machine.scratch.objects();
        let (base, onto) = (objects.tree_of(&request.code.base)?, objects.tree_of(&request.onto)?);
        let merge = self.machine.scratch.merge(&base, &onto, &objects.tree_of(&request.code.head)?)?;
        let conflicts = match merge.conflicts {
            None if request.code.conflicted => {
                Some(unresolved(&objects, &onto, &merge.tree)?).filter(|paths| !paths.is_empty())
            }
            found => found,
        };
        if let Some(paths) = conflicts {
            let since = Line { base: request.code.base.clone(), tip: request.onto.clone() };
            let users_edit = History::of(&objects, &since)?.users_edit_of(&paths)?;
            return Err(Failure::Conflict {
                paths: paths.iter().map(ToString::to_string).collect(),
                users_edit,
            }
            .into());
        }
        let scripts = request
            .unconfined_commands
            .as_ref()
            .map(|commands| self.unconfined_scripts(commands))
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
        let approval = request
            .guard
            .as_ref()
            .map(|guard| approval(&objects, &onto, &merge.tree, self.folder(), guard))
            .transpose()?
            .flatten();
        let commit = objects.write_commit(
            &merge.tree,
            &[&request.onto],
            &self.commit_message(request),
            Timestamp::now(),
        )?;
        self.keep(&commit, vec![request.onto.clone(), request.code.head.clone()])?;
        let reads_task_id = reads_task_id(&objects, &merge.tree, self.folder(), &request.own_commands);
        Ok(Candidate { base: request.onto.clone(), commit, tree: merge.tree, approval, reads_task_id })
    }

    fn commit_message(&self, request: &MergeRequest) -> String {
        let mut message =
            text::one_line(&request.title.split_whitespace().collect::<Vec<_>>().join(" ")) + "\n\n";
        // Indented, so that nothing an agent wrote can pass for a trailer.
        let summary: String =
            text::printable(request.summary.trim()).lines().map(|line| format!("  {line}\n")).collect();
        if !summary.is_empty() {
            message += &format!("The worker's summary:\n\n{summary}\n");
        }
        message += &format!("Looper-Run: {}\n", self.label.run);
        if let Some((task, attempt)) = self.label.task.as_ref().zip(self.label.attempt.as_ref()) {
            message += &format!("Looper-Task: {task}\nLooper-Attempt: {attempt}\n");
        }
        self.machine.masker.text(&message)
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

/// The approval for a change that may weaken the checks. Absent if it needs none, and a failure if it lacks
/// one.
fn approval(
    objects: &Objects,
    onto: &TreeId,
    merged: &TreeId,
    folder: &str,
    guard: &Guard,
) -> StepResult<Option<Approval>> {
    let Some(suspicion) = suspect(objects, onto, merged, folder, &guard.commands)? else { return Ok(None) };
    let granted = guard.approvals.iter().find(|approval| approval.suspicion.change == suspicion.change);
    Ok(Some(granted.cloned().ok_or(Failure::Weakening(suspicion))?))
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
