//! Carries out the operation, and reports on it through the pipe.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use bstr::ByteSlice;
use walkdir::WalkDir;

use super::folders::NodeFolders;
use super::local::{local_agent, local_terms};
use super::output::GrowingLogs;
use crate::model::{
    Conclusion, Context, NoResult, OperationResult, Outcome, ProjectPath, Result, RunSettings, Signal,
    WorkStatus,
};
use crate::operation::{HIDDEN_FAILURES, Machine, Performed, perform};
use crate::process::on_interrupt;
use crate::runner::{Assignment, FromNode, Inbox, Outbox, Received, ToNode};

pub const TICK: Duration = Duration::from_millis(50);
pub const PIPE: &str = "talk to the controller";
const OUTPUT_EVERY: Duration = Duration::from_millis(250);
/// A cluster's scheduler signals processes one by one, and may reach this one after the agent.
const SIGNAL_DELAY: Duration = Duration::from_millis(200);

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(120);

pub fn carry_out(
    folders: &NodeFolders,
    assignment: Assignment,
    inbox: Inbox<ToNode>,
    outbox: &Outbox,
) -> Result<()> {
    let [cancelled, evicted] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    let flags = [evicted.clone(), cancelled.clone()];
    on_interrupt(move || flags.iter().for_each(|flag| flag.store(true, Ordering::Relaxed)))
        .cannot("listen for signals")?;
    let stop = cancelled.clone();
    // All that can still come is the order to stop, or the end of the pipe.
    std::thread::spawn(move || {
        while matches!(inbox.receive(TICK), Received::NothingYet) {}
        stop.store(true, Ordering::Relaxed);
        // A write to a pipe that nobody reads would never return.
        std::thread::sleep(SHUTDOWN_TIMEOUT);
        std::process::exit(1);
    });
    let Performed { mut conclusion, evidence } = perform_here(folders, assignment, &cancelled, outbox)
        .unwrap_or_else(|problem| Performed {
            conclusion: Conclusion::of(Err(problem.into())),
            evidence: Vec::new(),
        });
    if may_be_due_to_eviction(&conclusion.outcome) {
        std::thread::sleep(SIGNAL_DELAY);
        if evicted.load(Ordering::Relaxed) {
            conclusion.outcome = Err(NoResult::Interrupted);
        } else if !folders.folder.exists() {
            conclusion.outcome =
                Err(NoResult::NodeLost { why: "the node's cache was deleted".into(), is_proven: true });
        }
    }
    for (path, content) in evidence
        .iter()
        .filter_map(|(name, content)| Some((ProjectPath::parse(&name.to_str_lossy())?, content)))
    {
        outbox.send_with(&FromNode::Evidence(path), content.as_slice()).cannot(PIPE)?;
    }
    for log in WalkDir::new(folders.hidden_checks().join(HIDDEN_FAILURES)).min_depth(1).into_iter().flatten()
    {
        if let Some((name, file)) = log.path().file_stem().zip(File::open(log.path()).ok()) {
            outbox
                .send_with(&FromNode::HiddenCheckFailed(name.to_string_lossy().into_owned()), file)
                .cannot(PIPE)?;
        }
    }
    outbox.send(&FromNode::Concluded(Box::new(conclusion))).cannot(PIPE)
}

/// Whether the outcome could be the result of a scheduler's signal, or of a deleted cache, and not of the
/// work itself.
fn may_be_due_to_eviction(outcome: &Outcome) -> bool {
    match outcome {
        Ok(OperationResult::Work(Ok(reply))) => reply.status != WorkStatus::Done,
        Ok(OperationResult::Review(Ok(review)) | OperationResult::TaskReview(Ok(review))) => !review.complete,
        Ok(
            OperationResult::Plan(Ok(_))
            | OperationResult::Check(Ok(_))
            | OperationResult::FinalCheck(Ok(_))
            | OperationResult::Probe(Ok(_)),
        )
        | Err(NoResult::Interrupted) => false,
        _ => true,
    }
}

fn perform_here(
    folders: &NodeFolders,
    assignment: Assignment,
    cancelled: &AtomicBool,
    outbox: &Outbox,
) -> Result<Performed> {
    let Assignment { mut operation, settings } = assignment;

    let hidden_checks = Some(folders.hidden_checks()).filter(|folder| folder.exists());
    operation.terms = Arc::new(local_terms(
        RunSettings { hidden_checks, ..RunSettings::clone(&operation.terms) },
        &settings,
    )?);
    operation.agent = operation.agent.map(local_agent);
    operation
        .request
        .commits()
        .first()
        .map_or(Ok(()), |commit| folders.clean_up_killed_operations(&operation, commit, &settings))?;
    let machine = folders.machine(&settings)?;
    let (running, ended) = mpsc::channel::<()>();
    Ok(std::thread::scope(|scope| {
        let (mut logs, masker) =
            (GrowingLogs::in_folder(machine.runtime.evidence(&operation.label.id)), &machine.masker);
        scope.spawn(move || {
            while ended.recv_timeout(OUTPUT_EVERY) == Err(RecvTimeoutError::Timeout) {
                logs.send_new_lines(outbox, masker);
            }
        });
        let performed = perform(&operation, &machine, cancelled, &|signal| report(signal, &machine, outbox));
        drop(running);
        performed
    }))
}

fn report(signal: Signal, machine: &Machine, outbox: &Outbox) -> Result<()> {
    match signal {
        Signal::Keep { commit, known } => {
            outbox.send_with(&FromNode::Objects, machine.scratch.pack_for_sending(&[commit], &known)?)
        }
        Signal::Checkpoint(code) => outbox.send(&FromNode::Checkpoint(code)),
        Signal::Usage(usage) => outbox.send(&FromNode::Usage(usage)),
        Signal::Activity { words, log } => {
            outbox.send(&FromNode::Activity { words, log: log.as_deref().and_then(ProjectPath::parse) })
        }
        Signal::Process(_) | Signal::Placed(_) => Ok(()),
    }
    .cannot(PIPE)
}
