//! Runs each operation on a thread of its own, and stores its evidence in git before the engine gets the
//! result.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::engine::Finished;
use crate::model::{
    Code, Conclusion, Evidence, Label, NoResult, Node, Operation, OperationId, Problem, Signal, Usage, text,
};
use crate::operation::{Machine, Performed, add_plan_documents, perform};
use crate::process::{LogError, crash_point};
use crate::store::Pins;

pub enum Message {
    Activity { operation: OperationId, words: String, log: Option<String> },
    Checkpoint(OperationId, Box<Code>),
    Placed(OperationId, Node),
    Usage(OperationId, Box<Usage>),
    Process(OperationId, Option<u32>),
    Finished(Box<Finished>),
}

pub struct OperationThreads {
    pub machine: Arc<Machine>,
    pins: Pins,
    running: HashMap<OperationId, Arc<AtomicBool>>,
    sender: UnboundedSender<Message>,
    messages: UnboundedReceiver<Message>,
    merge_smallest: Option<JoinHandle<()>>,
}

impl OperationThreads {
    pub fn new(machine: Arc<Machine>, pins: Pins) -> Self {
        let (sender, messages) = unbounded_channel();
        Self { machine, pins, running: HashMap::new(), sender, messages, merge_smallest: None }
    }

    pub fn start(&mut self, mut operation: Operation) {
        if self.running.is_empty() {
            // If this fails, so does the operation, and says why.
            self.machine.renew_if_deleted().log_error("renew the runtime directory");
        }
        let cancelled = self.running.entry(operation.label.id.clone()).or_default().clone();
        let (machine, pins, sender) = (self.machine.clone(), self.pins.clone(), self.sender.clone());
        std::thread::spawn(move || {
            let label = &operation.label.clone();
            let signal = |signal| {
                let message = match signal {
                    Signal::Keep { commit, known } => return pins.keep(label, &commit, &known),
                    Signal::Activity { words, log } => {
                        Message::Activity { operation: label.id.clone(), words, log }
                    }
                    Signal::Usage(usage) => Message::Usage(label.id.clone(), Box::new(usage)),
                    Signal::Placed(node) => Message::Placed(label.id.clone(), node),
                    Signal::Process(pid) => Message::Process(label.id.clone(), pid),
                    Signal::Checkpoint(code) => Message::Checkpoint(label.id.clone(), Box::new(code)),
                };
                sender.send(message).log_error("reach the event loop");
                Ok(())
            };
            // The engine waits for every operation, so even a bug has to report back.
            let work = AssertUnwindSafe(|| {
                add_plan_documents(&mut operation, &machine).log_error("read the documents of the plan");
                record(&pins, label, perform(&operation, &machine, &cancelled, &signal))
            });
            let (conclusion, evidence) =
                catch_unwind(work).unwrap_or_else(|_| (Conclusion::of(Err(bug().into())), None));
            crash_point("result pinned");
            sender.send(Message::Finished(Box::new(Finished {
                operation: label.id.clone(),
                conclusion,
                evidence,
            })))
        });
    }

    pub fn cancel(&self, operation: &OperationId) {
        if let Some(cancelled) = self.running.get(operation) {
            cancelled.store(true, Ordering::Relaxed);
        }
    }

    /// For a controller that is exiting after an error, and no longer steps the engine.
    pub fn cancel_all_and_wait(&mut self) {
        self.running.keys().for_each(|operation| self.cancel(operation));
        while !self.running.is_empty() {
            let message = self.messages.blocking_recv();
            self.note(message);
        }
    }

    pub async fn next(&mut self) -> Option<Message> {
        let message = self.messages.recv().await;
        self.note(message)
    }

    pub fn next_waiting(&mut self) -> Option<Message> {
        let message = self.messages.try_recv().ok();
        self.note(message)
    }

    fn note(&mut self, message: Option<Message>) -> Option<Message> {
        if let Some(Message::Finished(finished)) = &message {
            self.running.remove(&finished.operation);
        }
        message
    }

    /// Merges Looper's small packs in the background. That only saves space, so a failure does not matter.
    pub fn merge_packs(&mut self) {
        if self.pins.packs.are_too_many() && self.merge_smallest.as_ref().is_none_or(JoinHandle::is_finished)
        {
            let packs = self.pins.packs.clone();
            self.merge_smallest =
                Some(std::thread::spawn(move || packs.merge_smallest().log_error("merge packs")));
        }
    }
}

impl Drop for OperationThreads {
    fn drop(&mut self) {
        if self.merge_smallest.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::warn!("merging packs hit a bug");
        }
    }
}

pub fn record(pins: &Pins, label: &Label, performed: Performed) -> (Conclusion, Option<Evidence>) {
    let Performed { mut conclusion, evidence: files } = performed;
    if files.is_empty() || matches!(conclusion.outcome, Err(NoResult::Unsaved(_))) {
        return (conclusion, None);
    }
    let names: Vec<_> =
        files.iter().map(|(name, _)| name.to_string()).filter(|name| !name.contains('/')).collect();
    let is_result = conclusion.outcome.is_ok();
    // A result is worth more than its logs. If the repository cannot be written, the journal will say so.
    let evidence = pins.store_evidence(label, files, is_result.then_some(&conclusion));
    let evidence = evidence.inspect_err(|error| tracing::debug!(%error, "cannot store the evidence")).ok();
    if let (Err(NoResult::Fault(problem) | NoResult::Unusable(problem)), Some(evidence)) =
        (&mut conclusion.outcome, &evidence)
    {
        problem.remedy += &format!(
            "\nRecorded: {}. Read one with `git show {}:NAME`.",
            text::list(names),
            evidence.reference
        );
    }
    (conclusion, evidence)
}

pub fn bug() -> Problem {
    Problem::new(
        "Looper hit a bug of its own",
        "Please report the message above. `looper` goes on from what was recorded.",
    )
}
