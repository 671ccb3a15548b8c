//! The two operations of a run that delivers to a branch.

use crate::git::{Committer, Packs};
use crate::model::wording::inert_commit_message;
use crate::model::{
    ATTEMPT_TRAILER, AttemptId, Attention, AttentionKind, Branch, BranchCommit, BranchRefusal, CommitId,
    CommitMessage, Line, MoveBranchRequest, OpenRequest, Problem, Result, text,
};
use crate::operation::context::OperationContext;
use crate::workspace::{History, PlannedCommit, fold};

const LONGEST_REFUSAL: usize = 1000;

/// Where the files of a commit come from.
#[derive(Clone, Copy, PartialEq)]
enum Files {
    AsChecked,
    /// A rework has been put under it.
    Rewritten,
}

impl OperationContext<'_> {
    pub fn open_branch(&self, request: &OpenRequest) -> Result<(CommitId, Branch)> {
        let repository = &self.machine.scratch.repository;
        let (head, branch) = repository.start_of_branch_for(self.task_file, &[])?;
        let earlier =
            request.earlier_branch.as_ref().map(|name| repository.branch_tip(name)).transpose()?.flatten();
        let base = match earlier {
            Some(earlier) if !self.has_work_of(&head, &earlier)? => earlier,
            _ => head,
        };
        Ok((base.clone(), self.branch_after(request, &base, branch)?))
    }

    pub fn branch_after(&self, request: &OpenRequest, base: &CommitId, name: String) -> Result<Branch> {
        let (repository, previous) = (&self.machine.scratch.repository, request.previous.as_ref());
        let is_apart = previous.map(|line| repository.contains(base, line)).transpose()? == Some(false);
        Ok(Branch { earlier_line: previous.filter(|_| is_apart).cloned(), ..Branch::named(name) })
    }

    /// Whether `head` has the files of a branch's last commit, or names its attempt as it does after a rebase or a squash.
    fn has_work_of(&self, head: &CommitId, tip: &CommitId) -> Result<bool> {
        let (scratch, last) = (&self.machine.scratch, self.machine.scratch.objects().commit(tip)?);
        let named = scratch.repository.trailers_since(head, last.time, ATTEMPT_TRAILER)?;
        let (Some(fork), own) = (scratch.repository.merge_base(head, tip)?, self.tree_of(head)?) else {
            return Ok(true);
        };
        Ok(CommitMessage::parse(&last.message).attempts().any(|attempt| named.contains(attempt.as_ref()))
            || scratch.merge(&self.tree_of(&fork)?, &own, &last.tree)?.tree == own)
    }

    /// The branch gets a copy of each new commit of the line, in the user's name.
    pub fn move_branch(
        &self,
        request: &MoveBranchRequest,
    ) -> Result<Result<Vec<BranchCommit>, BranchRefusal>> {
        let (scratch, Branch { name, at, .. }) = (&self.machine.scratch, &request.branch);
        let (repository, tip) = (&scratch.repository, scratch.repository.branch_tip(name)?);
        let taken = |how: &str, way_out: String| {
            let message = format!("the branch {name} {how}, so Looper leaves it alone");
            Ok(Err(BranchRefusal::Taken(Attention::new(AttentionKind::BranchTaken, message, way_out))))
        };
        if let Some(tip) = tip.as_ref().filter(|tip| Some(*tip) != at.as_ref()) {
            let way_out =
                format!("Give theirs another name with `git branch -m {} NAME`.", shell_words::quote(name));
            return self
                .delivered_before(request, tip)?
                .map_or_else(|| taken("was moved by someone else", way_out), |made| Ok(Ok(made)));
        }
        if repository.is_checked_out(name)? {
            return taken(
                "is checked out",
                "Switch away from it. `git switch --detach` keeps its files.".into(),
            );
        }
        let (start, made) = match self.make_commits(request)? {
            Ok(made) => made,
            Err(refusal) => return Ok(Err(refusal)),
        };
        if let Some(last) = made.last() {
            let packs = Packs::new(repository.clone(), None);
            let _kept = packs.import(scratch, &last.commit, &[start, request.to.clone()])?;
            repository.move_branch(name, tip.as_ref(), &last.commit)?;
        }
        Ok(Ok(made))
    }

    /// They are only in the scratch directory so far. The first is built on the commit that comes with them.
    pub fn make_commits(
        &self,
        request: &MoveBranchRequest,
    ) -> Result<Result<(CommitId, Vec<BranchCommit>), BranchRefusal>> {
        let (start, mut series) = self.series_for(request)?;
        for CommitMessage { subject, body, .. } in
            series.iter_mut().map(|planned| &mut planned.message).filter(|_| request.push.is_some())
        {
            (*subject, *body) = (inert_commit_message(subject), inert_commit_message(body));
        }
        Ok(self.commit_series(request, &start, &series)?.map(|made| (start, made)))
    }

    /// The commits to make, and the one on which the first is built.
    fn series_for(&self, request: &MoveBranchRequest) -> Result<(CommitId, Vec<PlannedCommit<Files>>)> {
        let (scratch, MoveBranchRequest { branch, from, to, deliveries, .. }) =
            (&self.machine.scratch, request);
        let objects = scratch.objects();
        // A fetched run brings its line, and not its branch.
        let (mut start, copied) = match branch.at.clone().filter(|at| objects.commit(at).is_ok()) {
            Some(at) => (at, from.tip.clone()),
            None => (from.base.clone(), from.base.clone()),
        };
        let history = History::of(&objects, &Line { base: copied, tip: to.clone() })?;
        let mut series: Vec<_> =
            history.tasks().map(|(commit, _)| PlannedCommit::like(commit, Files::AsChecked)).collect();
        let holds = |planned: &PlannedCommit<Files>, attempt: &AttemptId| {
            planned.message.attempts().any(|own| own == *attempt)
        };
        for (later, earlier) in deliveries.iter().filter_map(|one| Some((&one.attempt, one.joins.as_ref()?)))
        {
            let mut own = Vec::new();
            for id in scratch
                .repository
                .commits_only_on(&branch.name, &start)?
                .iter()
                .take_while(|id| **id != from.base)
            {
                own.push(objects.commit(id)?);
            }
            let first =
                own.iter().position(|commit| holds(&PlannedCommit::like(commit, Files::AsChecked), earlier));
            for commit in own.iter().take(first.map_or(0, |first| first + 1)) {
                series.insert(0, PlannedCommit::like(commit, Files::AsChecked));
                start = commit.parents.first().unwrap_or(&from.base).clone();
            }
            let place = |attempt| series.iter().position(|planned| holds(planned, attempt));
            if let Some((earlier, later)) =
                place(earlier).zip(place(later)).filter(|(earlier, later)| earlier < later)
            {
                fold(scratch, &mut series, earlier, later)?;
                series[earlier..later].iter_mut().for_each(|planned| planned.origin = Files::Rewritten);
            }
        }
        Ok((start, series))
    }

    fn commit_series(
        &self,
        request: &MoveBranchRequest,
        start: &CommitId,
        series: &[PlannedCommit<Files>],
    ) -> Result<Result<Vec<BranchCommit>, BranchRefusal>> {
        let (committer, mut made) =
            (Committer::new(&self.machine.scratch, false)?, Vec::<BranchCommit>::new());
        for planned in series {
            let Some(attempt) = planned.message.attempts().next() else { continue };
            let parent = made.last().map_or(start, |last| &last.commit).clone();
            let merged =
                request.push.as_ref().and_then(|push| push.merges.as_ref()).filter(|_| made.is_empty());
            // Only a new message is put to the hook.
            let message = match request.deliveries.iter().find(|delivery| delivery.attempt == attempt) {
                Some(new) => {
                    planned.accepted_message(&committer, self.machine.convention(start), Some(&new.title))?
                }
                None => Ok(planned.message.to_string()),
            };
            let refused_message = |said: String| {
                let said =
                    text::shortened(self.machine.masker.text(&text::strip_escapes(&said)), LONGEST_REFUSAL);
                let cause = format!(
                    "your commit-msg hook refuses the message \"{}\": {said}",
                    planned.message.subject
                );
                Problem::new(
                    cause,
                    "Fix the hook and start Looper again, or say in a note how messages have to read.",
                )
            };
            let commit = message.map_err(refused_message).and_then(|message| {
                let remedy =
                    "Make sure that `git commit` works here with no question, and start Looper again.";
                committer
                    .commit(&planned.tree, &Vec::from_iter([&parent].into_iter().chain(merged)), &message)
                    .map_err(|problem| Problem::new(problem.cause, remedy))
            });
            match commit {
                Ok(commit) => made.push(BranchCommit {
                    commit,
                    parent,
                    attempt,
                    is_rewritten: planned.origin == Files::Rewritten,
                }),
                Err(problem) => return Ok(Err(BranchRefusal::Commit(attempt, problem))),
            }
        }
        Ok(Ok(made))
    }

    /// The branch's commits, if a controller had moved it to `tip` just before it crashed.
    pub fn delivered_before(
        &self,
        request: &MoveBranchRequest,
        tip: &CommitId,
    ) -> Result<Option<Vec<BranchCommit>>> {
        let objects = self.machine.scratch.objects();
        if objects.tree_of(tip)? != objects.tree_of(&request.to)? {
            return Ok(None);
        }
        let line = History::of(&objects, &Line { base: request.from.base.clone(), tip: request.to.clone() })?;
        let originals: Vec<_> = line.tasks().map(|(commit, _)| PlannedCommit::like(commit, ())).collect();
        let (mut made, mut id) = (Vec::new(), tip.clone());
        while id != request.from.base && Some(&id) != request.branch.at.as_ref() {
            let commit = objects.commit(&id)?;
            let attempt = CommitMessage::parse(&commit.message).attempts().next();
            let original = originals.iter().find(|original| original.message.attempts().next() == attempt);
            let (Some(original), Some(attempt), [parent, ..]) = (original, attempt, &commit.parents[..])
            else {
                return Ok(None);
            };
            let is_rewritten = original.tree != commit.tree;
            made.insert(0, BranchCommit { commit: commit.id, parent: parent.clone(), attempt, is_rewritten });
            id = parent.clone();
        }
        Ok(Some(made))
    }
}
