//! Checks what `looper land` is about to commit, where that is not a tree that the run has checked.

use std::sync::Arc;

use super::Made;
use crate::cli::project::Project;
use crate::cli::standalone::Standalone;
use crate::cli::terms::{announce, offer};
use crate::cli::ui::output;
use crate::config::Flags;
use crate::engine::{checks_under, command_set_under};
use crate::git::Objects;
use crate::model::{
    CheckRequest, CommitId, Failure, LaterCheck, Offer, OperationRequest, OperationResult, Pass, Problem,
    Receipt, Result, Run, TaskId, Terms, Verdict, text,
};
use crate::workspace::{Landing, Work, is_same_apart_from};

/// Each task's own receipt, as far as it still says anything about the tree.
pub fn own_receipts(objects: &Objects, series: &[Landing]) -> Result<Vec<Receipt>> {
    let receipt = |(index, Landing { origin, tree, .. }): (usize, &Landing)| {
        let mut receipt = origin.integration.receipt.clone();
        let is_same = is_same_apart_from(objects, tree, &origin.commit.tree, &origin.run.task_file)?;
        // The branch must not end in the middle of a batch, on a tree that nothing has checked.
        let has_its_check = receipt.verdict == Verdict::Passed || index + 1 < series.len();
        if receipt.verdict != Verdict::Unchecked && !(is_same && has_its_check) {
            receipt.verdict = Verdict::Derived;
        }
        Ok(receipt)
    };
    series.iter().enumerate().map(receipt).collect()
}

pub struct Checker<'a> {
    standalone: &'a mut Standalone,
    run: &'a Run,
    terms: Terms,
    landed: &'a [Work<'a>],
    offer: Offer,
}

impl<'a> Checker<'a> {
    pub fn new(
        project: &Project,
        flags: &Flags,
        standalone: &'a mut Standalone,
        run: &'a Run,
        landed: &'a [Work<'a>],
    ) -> Result<Self> {
        let mut state = project.state()?;
        state.runs.entry(run.id.clone()).or_insert_with(|| run.clone());
        let offer = offer::read(project, &project.layers(flags)?, &state)?;
        let terms = run.terms.amended(&offer, |_| true);
        Ok(Self { standalone, run, terms, landed, offer })
    }

    /// One check of the last commit stands for all before it, as in the merge queue, unless `batch` is off.
    pub fn check_derived(mut self, made: &mut [Made], head: Option<&CommitId>) -> Result<()> {
        let (is_derived, mut next) = (|made: &Made| made.receipt.verdict == Verdict::Derived, 0);
        while let Some(first) = made.iter().skip(next).position(is_derived).map(|found| next + found) {
            next = if self.terms.settings().batch { made.len() } else { first + 1 };
            let parent = |index: usize| {
                index.checked_sub(1).map(|before| made[before].commit.clone()).or(head.cloned())
            };
            let parents: Vec<_> = (first..next).map(parent).collect();
            let landed = if next == made.len() { self.landed } else { &self.landed[..next] };
            let covers: Vec<TaskId> = landed[first..].iter().map(|work| work.id().clone()).collect();
            let (last, base) = (&made[next - 1], parents[0].clone().filter(|_| next > first + 1));
            let commit = last.commit.clone();
            let Some(pass) = self.check(last, base, landed)? else { continue };
            let tree = self.standalone.scratch().objects().tree_of(&commit)?;
            let check = LaterCheck { commit: &commit, tree: &tree, pass, covers: &covers };
            for (made, parent) in
                made[first..next].iter_mut().zip(parents).filter(|(made, _)| is_derived(made))
            {
                made.receipt = made.receipt.moved_to(&made.commit, parent.as_ref(), &check);
            }
        }
        Ok(())
    }

    /// `None` if there is no check to run.
    fn check(&mut self, made: &Made, batch_base: Option<CommitId>, landed: &[Work]) -> Result<Option<Pass>> {
        // A later run may have changed what the tasks of an earlier one did.
        let tasks = landed.iter().filter(|work| work.run.id == self.run.id).filter_map(Work::task);
        let terms =
            if made.receipt.undoes.is_some() { self.terms.for_undo(None) } else { self.terms.clone() };
        let checks = checks_under(&terms, tasks.filter(|task| task.is_proven()));
        if checks.is_empty() {
            return Ok(None);
        }
        terms.require_complete(|setting| ["setup", "verify", "hidden_checks"].contains(&setting.name))?;
        announce::print_fetched_commands(self.run, &terms, &self.offer);
        let objects = self.standalone.scratch().objects();
        let changes = objects.diff(&objects.tree_of(&made.commit)?, &objects.tree_of(&self.run.line.tip)?)?;
        let paths =
            changes.iter().map(|change| &change.path).filter(|path| **path != self.run.task_file.as_ref());
        let differences = Some(text::list(paths)).filter(|paths| !paths.is_empty());
        let why =
            differences.as_ref().map(|paths| format!(", since it differs from the finished work in {paths}"));
        output::note(format_args!(
            "Looper runs the checks on what it is about to commit{}.",
            why.unwrap_or_default()
        ));
        let command_set = command_set_under(self.run, &terms);
        let request = CheckRequest {
            commit: made.commit.clone(),
            base: None,
            command_set,
            checks,
            cold: true,
            batch_base,
            assess: None,
        };
        let mut operation = self.standalone.operation(
            OperationRequest::Check(request),
            Arc::clone(terms.settings()),
            self.run.folder.clone(),
        );
        (operation.label.task, operation.label.attempt) =
            (Some(made.receipt.task.clone()), Some(made.receipt.attempt.clone()));
        match self.standalone.perform(&operation)? {
            OperationResult::Check(Ok(pass)) => Ok(Some(pass)),
            OperationResult::Check(Err(failure)) => Err(refusal(&failure)),
            _ => Err(Problem::of_machine("the check gave no result")),
        }
    }
}

fn refusal(failure: &Failure) -> Problem {
    let output = if let Failure::Command(failed) = failure { failed.excerpt.as_str() } else { "" };
    Problem::new(
        format!("on what would be committed, {failure}\n{output}"),
        "Nothing was committed. If the work needs edits of yours, commit those first. If it needs other tasks, name them too. --no-verify commits it as it is.",
    )
}
