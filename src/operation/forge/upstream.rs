//! What has happened around a pull request's commits: somebody else's push, a failed CI job, or a base that has moved.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::forge::{Connection, JobFailure, PullRecord};
use crate::model::{
    BaseConflict, Code, CommitId, FailedJob, FollowRequest, ForgeError, Problem, Pushed, TaskId, TreeId, text,
};
use crate::operation::context::OperationContext;

const MOST_JOBS: usize = 10;
/// In characters, from the end of each job's log.
const LONGEST_LOG: usize = 24_000;

impl OperationContext<'_> {
    /// Absent if the run's line has the files of the branch as it is on the forge.
    pub(super) fn pushed(
        &self,
        connection: &Connection,
        request: &FollowRequest,
        pull: Option<&PullRecord>,
    ) -> Result<Option<Pushed>, ForgeError> {
        let (scratch, at) = (&self.machine.scratch, request.branch.at.as_ref());
        // A fetched run may lack its branch's commits.
        let known = at.filter(|at| scratch.objects().commit(at).is_ok());
        let head = match pull.and_then(PullRecord::head_commit) {
            // The API may lag behind a push, so it is not believed once a delivery has found otherwise.
            Some(head) if Some(&head) == known && !request.is_outdated => Some(head),
            _ => scratch
                .repository
                .fetch_ref(&connection.push_url, &format!("refs/heads/{}", request.branch.name))?,
        };
        let name = text::one_line(&request.branch.name);
        let head = match (head, at) {
            (None, None) => return Ok(None),
            (Some(head), Some(_)) => head,
            (None, Some(at)) => {
                let remedy = format!("Push {at} there again, or close the pull request to end the run.");
                return Err(Problem::new(format!("the branch {name} is gone from the forge"), remedy).into());
            }
            (Some(_), None) => {
                let remedy = "Rename or delete it there. Looper pushes to no branch that it did not make.";
                return Err(Problem::new(
                    format!("somebody else has pushed a branch {name} to the forge"),
                    remedy,
                )
                .into());
            }
        };
        let tree = self.tree_of(&head)?;
        if Some(&head) == at && (request.is_merging || tree == self.tree_of(&request.tip)?) {
            return Ok(None);
        }
        let parents = [&request.tip, &head];
        let tip = scratch.objects().write_commit(
            &tree,
            &parents,
            "The branch as it is on the forge",
            Timestamp::now(),
        )?;
        self.keep(&tip, vec![request.tip.clone(), head.clone()])?;
        let dropped = if Some(&head) == at { Vec::new() } else { self.dropped_from(&tree, request)? };
        Ok(Some(Pushed { head, tip, dropped }))
    }

    /// The tasks whose files are all as they were before them. Files decide, since a rebase keeps work and a revert keeps commits.
    fn dropped_from(&self, tree: &TreeId, request: &FollowRequest) -> Result<Vec<TaskId>, Problem> {
        let objects = self.machine.scratch.objects();
        let mut files_before: BTreeMap<&TaskId, BTreeMap<_, _>> = BTreeMap::new();
        // The oldest commit comes last, and so has the last word.
        for (task, commit) in &request.work {
            let commit = objects.commit(commit)?;
            let Some(parent) = commit.parents.first() else { continue };
            let changes = objects.diff(&objects.tree_of(parent)?, &commit.tree)?;
            files_before
                .entry(task)
                .or_default()
                .extend(changes.into_iter().map(|change| (change.path, change.old)));
        }
        let (mut dropped, until_now) = (Vec::new(), objects.tree_of(&request.tip)?);
        for (task, files) in files_before {
            let is_as_before = |tree| {
                files.iter().try_fold(true, |all, (path, old)| {
                    Ok::<_, Problem>(all && objects.entry(tree, path)? == *old)
                })
            };
            dropped.extend((is_as_before(tree)? && !is_as_before(&until_now)?).then(|| task.clone()));
        }
        Ok(dropped)
    }

    /// Only the new ones have a log.
    pub(super) fn failed_jobs(
        &self,
        connection: &Connection,
        request: &FollowRequest,
        head: &CommitId,
    ) -> Result<Vec<FailedJob>, ForgeError> {
        let mut failed = Vec::new();
        for JobFailure { name, description, job } in
            connection.api.failed_jobs(head)?.into_iter().take(MOST_JOBS)
        {
            let name = text::headline(&self.machine.masker.text(&name));
            let job = job.filter(|_| request.may_start_work && !request.known_failures.contains(&name));
            let log = job.map(|job| connection.api.job_log(job)).transpose()?.flatten().unwrap_or_default();
            let [description, log] =
                [description, log].map(|part| self.machine.masker.text(&text::strip_escapes(&part)));
            let log = format!("{}\n{}", text::shortened(description, LONGEST_LOG), up_to_last_error(&log));
            failed.push(FailedJob { name, log: log.trim().to_owned() });
        }
        Ok(failed)
    }

    /// Git decides, since a forge's own word may be late, and Gitea's is always no for a draft.
    pub(super) fn base_conflict(
        &self,
        connection: &Connection,
        request: &FollowRequest,
        pull: &PullRecord,
        head: &CommitId,
    ) -> Result<Option<BaseConflict>, ForgeError> {
        if pull.mergeable == Some(true) || !request.may_start_work {
            return Ok(None);
        }
        let scratch = &self.machine.scratch;
        let base = connection.fetch_base(&scratch.repository, &pull.base.branch)?;
        let Some(fork) = scratch.repository.merge_base(&base, head)? else { return Ok(None) };
        let (objects, of_base) = (scratch.objects(), self.tree_of(&base)?);
        let merge = scratch.merge(&self.tree_of(&fork)?, &of_base, &self.tree_of(head)?)?;
        let Some(paths) = merge.conflicts else { return Ok(None) };
        let as_on_base = paths.iter().map(|path| Ok((path.clone(), objects.entry(&of_base, path)?)));
        let unmarked =
            objects.write_tree(Some(&merge.tree), as_on_base.collect::<Result<Vec<_>, Problem>>()?)?;
        let (of_branch, mut without_markers) = (self.tree_of(head)?, Vec::new());
        for path in &paths {
            let [merged, on_base, on_branch] =
                [&merge.tree, &of_base, &of_branch].map(|tree| objects.entry(tree, path));
            let (merged, on_branch) = (merged?, on_branch?);
            without_markers
                .extend((merged == on_base? || merged == on_branch).then(|| (path.clone(), on_branch)));
        }
        // A worker that leaves them alone then keeps the pull request's work, where its reviewers see it.
        let to_resolve = objects.write_tree(Some(&merge.tree), without_markers.clone())?;
        let now = Timestamp::now();
        let tip = objects.write_commit(
            &unmarked,
            &[&request.tip, &base],
            "The base branch, where it conflicts too",
            now,
        )?;
        let marked = objects.write_commit(&to_resolve, &[&tip], "Conflicts with the base branch", now)?;
        self.keep(&marked, vec![request.tip.clone(), base.clone()])?;
        let code = Code {
            base: tip,
            head: marked,
            edited: true,
            conflicted: true,
            withheld: Vec::new(),
            kept_in: None,
        };
        Ok(Some(BaseConflict {
            branch: pull.base.branch.clone(),
            base,
            code,
            paths: paths.iter().map(ToString::to_string).collect(),
            without_markers: without_markers.iter().map(|(path, _)| path.to_string()).collect(),
        }))
    }
}

/// The end of a log, without the cleanup that GitHub Actions runs after the step that failed.
fn up_to_last_error(log: &str) -> &str {
    let end = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?)).unwrap_or(log.len());
    &log[log[..end].char_indices().nth_back(LONGEST_LOG).map_or(0, |(at, _)| at)..end]
}

#[test]
fn a_long_log_is_cut_to_what_came_before_its_last_error() {
    let log = format!("{}1 failed\n##[error]Exit 1\nCleaning up\n", "é".repeat(2 * LONGEST_LOG));
    let cut = up_to_last_error(&log);
    assert!(cut.ends_with("é1 failed\n##[error]Exit 1") && cut.chars().count() == LONGEST_LOG + 1);
    assert_eq!(up_to_last_error("short\n"), "short\n");
}
