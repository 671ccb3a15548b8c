//! Starts a run on the forge's base branch, and delivers its commits to a branch there.

use crate::forge::{Connection, discover};
use crate::git::PushResult;
use crate::model::{
    Branch, BranchCommit, BranchRefusal, CommitId, ForgeError, ForgeLink, MoveBranchRequest, OpenRequest,
    Problem, Push, Result, text,
};
use crate::operation::context::OperationContext;
use crate::process::crash_point;

type Delivery = Result<Vec<BranchCommit>, BranchRefusal>;

impl OperationContext<'_> {
    pub fn open_pull_request(
        &self,
        request: &OpenRequest,
        link: Option<&ForgeLink>,
    ) -> Result<(CommitId, Branch, ForgeLink)> {
        let repository = &self.machine.scratch.repository;
        let found = || discover(repository, &self.machine.settings, None).map(|connection| connection.link);
        let link = link.cloned().map_or_else(found, Ok)?;
        // The last run's branch may have been deleted on merging, but its pull request still has that name.
        let promised = Vec::from_iter(request.earlier_branch.clone());
        let (base, name) = self.machine.forge(&link)?.start(repository, &self.task_file.slug(), &promised)?;
        Ok((base.clone(), self.branch_after(request, &base, name)?, link))
    }

    pub fn push_branch(&self, request: &MoveBranchRequest, push: &Push) -> Delivery {
        let connection = self.machine.forge(&push.link).map_err(ForgeError::from);
        let pushed = connection.and_then(|connection| self.try_push(&connection, request, push));
        pushed.unwrap_or_else(|error| Err(BranchRefusal::Forge(error)))
    }

    fn try_push(
        &self,
        connection: &Connection,
        request: &MoveBranchRequest,
        push: &Push,
    ) -> Result<Delivery, ForgeError> {
        let (scratch, Branch { name, at, .. }) = (&self.machine.scratch, &request.branch);
        let full_name = format!("refs/heads/{name}");
        let tip = scratch.repository.fetch_ref(&connection.push_url, &full_name)?;
        if let Some(tip) = tip.as_ref().filter(|tip| Some(*tip) != at.as_ref()) {
            return Ok(self.pushed_before(request, tip)?.ok_or(BranchRefusal::Outdated));
        }
        if let Some(pull) = push.pull
            && (tip.is_none() || !connection.api.pull(pull)?.is_open())
        {
            return Ok(Err(BranchRefusal::Outdated));
        }
        let made = self.make_commits(request)?;
        let Some(((start, _), last)) = made.as_ref().ok().and_then(|made| Some((made, made.1.last()?)))
        else {
            return Ok(made.map(|(_, commits)| commits));
        };
        self.keep(&last.commit, [start, &request.to].into_iter().chain(&push.merges).cloned().collect())?;
        let lfs = scratch.repository.push_lfs_content_between(&connection.push_url, start, &last.commit);
        lfs.map_err(|problem| ForgeError::outage(problem.cause))?;
        let result = scratch.push(&connection.push_url, &last.commit, &full_name)?;
        crash_point("branch pushed");
        // Git's HTTP client repeats a request whose reply was lost, and then finds the branch moved.
        let has_arrived = || {
            let tip = scratch.repository.fetch_ref(&connection.push_url, &full_name)?;
            Ok::<_, ForgeError>(
                tip.map(|tip| scratch.repository.contains(&tip, &last.commit)).transpose()? == Some(true),
            )
        };
        Ok(match result {
            PushResult::Pushed => made.map(|(_, commits)| commits),
            _ if has_arrived()? => made.map(|(_, commits)| commits),
            PushResult::Behind => Err(BranchRefusal::Outdated),
            PushResult::Declined(said) => Err(BranchRefusal::Commit(
                last.attempt.clone(),
                Problem::new(
                    format!(
                        "the forge declines the push of {}: {}",
                        text::one_line(name),
                        self.machine.masker.text(&said)
                    ),
                    "Allow it there, and start Looper again.",
                ),
            )),
        })
    }

    /// The commits of this very delivery, if a push has arrived whose answer did not. Somebody may have pushed on top.
    fn pushed_before(
        &self,
        request: &MoveBranchRequest,
        tip: &CommitId,
    ) -> Result<Option<Vec<BranchCommit>>> {
        let repository = &self.machine.scratch.repository;
        let known = request.branch.at.as_ref().filter(|at| repository.objects().commit(at).is_ok());
        for commit in repository.commits_in(&format!("{}..{tip}", known.unwrap_or(&request.from.base)))? {
            if let Some(made) = self.delivered_before(request, &commit)?
                && made.last().map(|last| &last.attempt)
                    == request.deliveries.last().map(|last| &last.attempt)
            {
                return Ok(Some(made));
            }
        }
        Ok(None)
    }
}
