//! The journal, the backlog, and how the run stands.

use super::checkup::{Checkup, Topic};
use crate::backlog::{self, TaskFile};
use crate::git::Repository;
use crate::model::{AttentionKind, Branch, Destination, ExitReason, Result, Run, TaskFileState, text};
use crate::report::observer::{Observer, RunView};
use crate::report::run::observation::{ProcessState, Snapshot};
use crate::report::run::schedules::ScheduleState;
use crate::report::run::status::StatusReport;
use crate::store;

const MOST_ITEMS: usize = 30;

impl Checkup {
    pub(super) fn examine_run(&mut self, observer: &Observer, allow_unknown_fields: bool) {
        let (view, status) = (&observer.view, StatusReport::new(&observer.view));
        self.examine_backlog(observer, allow_unknown_fields);
        let Some(repository) = &observer.repository else {
            return self.pass(Topic::Journal, "There is no repository yet; a run creates one");
        };
        let whole =
            if view.state.session.is_some() { "The journal is undamaged" } else { "Looper has not run here" };
        self.record(Topic::Journal, store::journal_flaw(repository).map_or(Ok(whole.into()), Err));
        let is_reported_below = |kind| {
            matches!(
                kind,
                AttentionKind::InvalidTaskFile | AttentionKind::BranchSwitched | AttentionKind::Error
            )
        };
        let mut items = status.attention.iter().filter(|item| !is_reported_below(item.kind));
        items.by_ref().take(MOST_ITEMS).for_each(|item| self.warn_of(Topic::Attention, item.clone()));
        if let more @ 1.. = items.count() {
            self.warn(
                Topic::Attention,
                format!("{more} more things need you"),
                "`looper status --json` has them all.",
            );
        }
        for schedule in status
            .schedules
            .iter()
            .filter(|schedule| schedule.state == ScheduleState::Due && schedule.runs == 0)
        {
            let action = if view.is_live() {
                "`looper status` shows what it waits behind."
            } else {
                "Start Looper with `looper start`."
            };
            self.warn(
                Topic::Schedule,
                format!("the schedule {} has never run, and is {}", schedule.name, schedule.description),
                action,
            );
        }
        self.examine_controller(view, &status);
        for run in view.state.live_runs().filter(|run| run.has_unfinished_work()) {
            self.examine_branch(repository, run).unwrap_or_else(|problem| self.fail(Topic::Branch, problem));
        }
    }

    fn examine_backlog(&mut self, observer: &Observer, allow_unknown_fields: bool) {
        let name = observer.task_file_name();
        let folder =
            observer.root.join(name.as_ref()).parent().map(Into::into).unwrap_or(observer.root.clone());
        match TaskFile::open(&observer.root, name, allow_unknown_fields).state() {
            TaskFileState::Valid(backlog) => self.pass(
                Topic::Backlog,
                format!("{name} is valid, with {}", text::count(backlog.tasks.len(), "task")),
            ),
            TaskFileState::Invalid(problem) => self.fail(Topic::Backlog, problem),
            TaskFileState::Missing
                if observer
                    .view
                    .state
                    .current_run()
                    .is_some_and(|run| run.task_file_text().is_some() && run.has_unfinished_work()) =>
            {
                self.warn(
                    Topic::Backlog,
                    format!("{name} is gone, and the run still uses it"),
                    "Bring it back with `looper restore`.",
                );
            }
            TaskFileState::Missing if !observer.view.state.schedules.is_empty() => {}
            TaskFileState::Missing | TaskFileState::Stashed => {
                match text::list(backlog::requirement_files(&folder)) {
                    files if files.is_empty() => self.warn(
                        Topic::Backlog,
                        format!("there is no {name}, and no document to plan one from"),
                        "Write what you want in PROJECT.md, or use `looper do`.",
                    ),
                    files => self.pass(Topic::Backlog, format!("{name} will be planned from {files}")),
                }
            }
        }
    }

    fn examine_controller(&mut self, view: &RunView, StatusReport { observation, .. }: &StatusReport) {
        const GO_ON: &str = "`looper` goes on from what was recorded.";
        let missing = text::list(
            observation
                .operations
                .iter()
                .filter(|own| own.process == ProcessState::Missing)
                .map(|own| own.name()),
        );
        if !missing.is_empty() {
            let action = if view.is_live() {
                "If that lasts, run `looper stop --now`, and then `looper`."
            } else {
                GO_ON
            };
            self.warn(Topic::Process, format!("there is no process for: {missing}"), action);
        }
        if let Some(holder) = &observation.controller {
            self.pass(
                Topic::Controller,
                format!("Looper is running as pid {} on {}", holder.pid, holder.host),
            );
            if observation.snapshot != Snapshot::Current {
                self.warn(
                    Topic::Controller,
                    "its live snapshot cannot be read",
                    format!("It may be starting. If that lasts, see that {} can be written.", holder.runtime),
                );
            }
        }
        if let Some(build) = observation.other_build() {
            self.warn(
                Topic::Controller,
                format!("the running Looper is {build}, and this is {}", observation.executable),
                "To have it use this one, run `looper stop`, `looper wait` and `looper start`.",
            );
        }
        match view.state.session.as_ref().and_then(|session| session.exit.as_ref()) {
            Some(exit) if matches!(exit.reason, ExitReason::Error | ExitReason::Panic) => {
                let (cause, remedy) =
                    exit.error.clone().map(|error| (error.cause, error.remedy)).unwrap_or_default();
                self.warn(Topic::Shutdown, format!("Looper last stopped on an error: {cause}"), remedy);
            }
            Some(exit) => self.pass(
                Topic::Shutdown,
                format!("Looper last ended normally, with exit code {}", exit.reason.exit_code()),
            ),
            None if view.has_crashed() => self.warn(
                Topic::Shutdown,
                "Looper crashed or was killed last time, or the power was cut",
                GO_ON,
            ),
            None => {}
        }
    }

    fn examine_branch(&mut self, repository: &Repository, run: &Run) -> Result<()> {
        let began_on = match &run.destination {
            Destination::WorkingDirectory(directory) => &directory.branch,
            Destination::PullRequest(_) => return Ok(()),
            Destination::Branch(Branch { name: branch, at, .. }) => {
                if repository.branch_tip(branch)?.is_some_and(|tip| Some(&tip) != at.as_ref())
                    && run.publication.is_none()
                {
                    self.warn(
                        Topic::Branch,
                        format!(
                            "the branch {branch} was moved by someone else, so Looper will leave it alone"
                        ),
                        format!(
                            "Give theirs another name with `git branch -m {} NAME`.",
                            shell_words::quote(branch)
                        ),
                    );
                }
                return Ok(());
            }
        };
        let name = |branch: &Option<String>| branch.clone().unwrap_or_else(|| "a detached HEAD".into());
        match repository.branch()? {
            here if here == *began_on => {
                self.pass(Topic::Branch, format!("The run and the checkout are both on {}", name(&here)))
            }
            here => self.warn(
                Topic::Branch,
                format!("the run began on {}, and the checkout is on {}", name(began_on), name(&here)),
                "Switch back, or set the run aside with `looper --new-run`.",
            ),
        }
        Ok(())
    }
}
