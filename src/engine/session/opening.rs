//! Opens a new run of the task file, in the place of the current one.

use crate::engine::context::runs::Runs;
use crate::engine::context::shared::{Opening, Shared, next_serial};
use crate::engine::destination::working_directory;
use crate::engine::source::task_file::{edits, succession};
use crate::model::{
    CommitId, Destination, DestinationKind, Detail, Exit, Label, NoResult, OpenRequest, OperationRequest,
    OperationResult, Outcome, Run, RunId, Source, TaskFileSource, WorkingDirectory,
};

/// The old run's operations have to end first, since both runs would use the working directory.
pub fn open_if_due(runs: &mut Runs) {
    let shared = &mut runs.shared;
    let is_in_the_way = |label: &Label| {
        Some(&label.run) == shared.state.current.as_ref() || !shared.state.runs.contains_key(&label.run)
    };
    if shared.next_run.stage != Opening::Due
        || !shared.next_run.needs_look
        || shared.stopping.is_some()
        || shared.running(is_in_the_way) > 0
    {
        return;
    }
    shared.next_run.needs_look = false;
    let (old, followed) = (shared.state.current_run(), followed_run(shared));
    let open = OpenRequest {
        previous: old.map(|run| run.accepted_ref().clone()),
        earlier_branch: followed.and_then(|run| Some(run.destination.branch()?.name.clone())),
    };
    let request = match shared
        .settings
        .deliver
        .or(followed.filter(|run| run.is_superseded()).map(|run| run.destination.kind()))
    {
        None | Some(DestinationKind::WorkingDirectory) => OperationRequest::Open(open),
        Some(DestinationKind::Branch) => OperationRequest::OpenBranch(open),
        Some(DestinationKind::PullRequest) => {
            let earlier = old.and_then(|run| Some(run.destination.pull_request()?.link.clone()));
            OperationRequest::OpenPullRequest(open, shared.options.link.clone().or(earlier))
        }
    };
    let run = shared.facts.session.run(next_serial(&mut shared.state.serials.runs));
    shared.start_before_run(run, request);
}

/// Takes the end of an operation whose run does not exist yet.
pub fn take_outcome(runs: &mut Runs, id: RunId, outcome: Outcome) {
    let has_opened = matches!(outcome, Ok(OperationResult::Open(Ok(_)) | OperationResult::OpenBranch { .. }));
    let is_followed = has_opened && followed_run(&runs.shared).is_some();
    let handover = is_followed.then(|| runs.with_current(succession::hand_over)).flatten();
    match outcome {
        Ok(OperationResult::Open(Ok(observation))) => {
            let directory =
                WorkingDirectory { branch: observation.branch.clone(), ..WorkingDirectory::default() };
            let message = format!(
                "Run {id} starts on {}, and delivers to your working directory",
                directory.branch.as_deref().unwrap_or("a detached HEAD")
            );
            open(runs, id, observation.line.base.clone(), Destination::WorkingDirectory(directory), message);
            runs.with_current(|cx| working_directory::take_observation(cx, Ok(observation)));
        }
        Ok(OperationResult::OpenBranch { base, branch, link }) => {
            let destination = Destination::on(branch, link);
            let message = format!("Run {id} starts on {}, and delivers to {destination}", base.short());
            open(runs, id, base, destination, message);
        }
        Ok(OperationResult::Open(Err(hold))) => return runs.shared.next_run.hold = Some(hold),
        Err(NoResult::Fault(problem)) => return runs.shared.stop(Exit::failed(problem)),
        // It was interrupted, and the controller is stopping.
        _ => return,
    }
    if let Some(backlog) = runs.shared.next_run.backlog.take() {
        runs.with_current(|cx| edits::merge(cx, backlog));
    }
    if let Some(handover) = handover {
        runs.with_current(|cx| succession::take_over(cx, handover));
    }
}

fn followed_run(shared: &Shared) -> Option<&Run> {
    let is_followed = |run: &&Run| {
        (run.is_superseded() || run.is_complete()) && run.task_file == shared.facts.location.task_file
    };
    shared.state.current_run().filter(is_followed).filter(|_| !shared.options.new_run)
}

fn open(runs: &mut Runs, id: RunId, base: CommitId, destination: Destination, message: String) {
    if let Some(old) = runs.shared.state.current.replace(id.clone()) {
        runs.retire(&old);
    }
    let shared = &mut runs.shared;
    let source = Source::TaskFile(TaskFileSource::default());
    let run = Run::new(
        id.clone(),
        shared.now,
        shared.terms.clone(),
        source,
        destination,
        shared.facts.location.clone(),
        base.clone(),
    );
    shared.state.runs.insert(id.clone(), run);
    (shared.next_run.stage, shared.next_run.hold, shared.options.new_run) = (Opening::NotWanted, None, false);
    runs.with_current(|cx| {
        // A branch has yet to read its requirements.
        cx.memory.sync.needs_look = cx.shared.next_run.needs_look || cx.run.destination.branch().is_some();
        cx.emit(None, message, Detail::RunStarted { run: id, base });
    });
}
