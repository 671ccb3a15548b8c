//! The entry points: each sets up an operation, hands it to the module for its kind, and collects the result.

use std::cell::Cell;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use bstr::BString;

use super::context::{OperationContext, seconds_since};
use super::early_exit::{EarlyExit, StepResult};
use super::evidence;
use super::machine::Machine;
use crate::model::{
    Attempt, Conclusion, Context, Job, Label, Operation, Outcome, Problem, ProjectPath, Result, Signal,
    Trail, Usage,
};

pub struct Performed {
    pub conclusion: Conclusion,
    /// Prompts and logs by name, masked and capped.
    pub evidence: Vec<(BString, Vec<u8>)>,
}

/// Blocks until the operation ends or `cancelled` is set. `signal` returns once it has dealt with its
/// message. The operation's folder stays, so that a restart can salvage from it until the result is
/// journalled.
pub fn perform(
    operation: &Operation,
    machine: &Machine,
    cancelled: &AtomicBool,
    signal: &dyn Fn(Signal) -> Result<()>,
) -> Performed {
    with_context(&operation.label, &operation.task_file, machine, cancelled, signal, |context| {
        context.folder.clone_from(&operation.folder);
        context.model.clone_from(&operation.model);
        context.occurrence = operation.occurrence.as_deref().cloned();
        context.run(operation)
    })
}

/// Takes what an agent call of a session that crashed has left: its usage, and for the worker of `attempt` its
/// files and reply.
pub fn salvage(
    label: &Label,
    task_file: &ProjectPath,
    attempt: Option<&Attempt>,
    machine: &Machine,
    signal: &dyn Fn(Signal) -> Result<()>,
) -> Performed {
    let mut performed = with_context(label, task_file, machine, &AtomicBool::new(false), signal, |context| {
        context.salvage(attempt)
    });
    performed.conclusion.is_salvaged = true;
    performed
}

fn with_context(
    label: &Label,
    task_file: &ProjectPath,
    machine: &Machine,
    cancelled: &AtomicBool,
    signal: &dyn Fn(Signal) -> Result<()>,
    act: impl FnOnce(&mut OperationContext) -> StepResult<Outcome>,
) -> Performed {
    let task = label.task.as_ref().map(|task| task.0.as_str());
    let _span = tracing::debug_span!("operation", id = %label.id, kind = %label.kind, task).entered();
    let mut context = OperationContext {
        started: Instant::now(),
        machine,
        label,
        task_file,
        folder: None,
        model: None,
        occurrence: None,
        sandbox: machine.settings.sandbox.clone(),
        trail: Trail::default(),
        directory: machine.runtime.operation(&label.id),
        cancelled,
        signal,
        agent: None,
        usage: Usage::default(),
        code: None,
        peak_memory: Cell::new(None),
        resources: None,
        is_hidden: false,
        is_batch: false,
    };
    let outcome = act(&mut context).unwrap_or_else(|EarlyExit(outcome)| *outcome);
    let outcome = match outcome {
        Outcome::Fault(_) | Outcome::Stranded(_) | Outcome::Failed(_) if !machine.scratch.exists() => {
            Outcome::Fault(Problem::new(
                format!("the runtime directory {} was deleted", machine.runtime.path.display()),
                "Run `looper` again; it goes on from what is recorded in git.",
            ))
        }
        outcome => evidence::masked(outcome, &machine.masker),
    };
    tracing::debug!(outcome = %variant_name(&outcome), elapsed = ?context.started.elapsed(), "operation ended");
    let evidence = evidence::collect(&context.evidence_dir(), &machine.masker);
    let OperationContext { agent, usage, code, peak_memory, resources, trail, started, .. } = context;
    let usage = Usage { peak_memory_bytes: peak_memory.get(), ..usage };
    Performed {
        conclusion: Conclusion {
            outcome,
            code,
            agent,
            usage,
            seconds: seconds_since(started),
            is_salvaged: false,
            resources,
            trail,
        },
        evidence,
    }
}

impl OperationContext<'_> {
    fn run(&mut self, operation: &Operation) -> StepResult<Outcome> {
        // The runtime directory is not created again here: if it was deleted, the scratch objects went with
        // it.
        let _ = DirBuilder::new().mode(0o700).create(self.machine.runtime.operations());
        DirBuilder::new().mode(0o700).create(&self.directory).cannot_at("create", &self.directory)?;
        if !self.label.kind.is_bookkeeping() {
            for folder in [self.artifact_dir(), self.context_dir()] {
                std::fs::create_dir_all(&folder).cannot_at("create", &folder)?;
            }
            if let Some(runner) = self.machine.settings.policy.runners.of(self.label.kind) {
                return self.relay(runner, operation);
            }
            self.apply_schedule_terms()?;
        }
        match &operation.job {
            Job::Observe(request) => self.observe(request),
            Job::Plan(request) => self.plan(request),
            Job::Work(request) => self.work(request),
            Job::Report(request) => self.report(request),
            Job::Diagnose(request) => self.diagnose(request),
            Job::Merge(request) => self.merge(request),
            Job::Check(request) | Job::Probe(request) => self.check(request),
            Job::Publish(request) => self.publish(request),
            Job::Deliver(request) => self.deliver(request),
            Job::Review(request) | Job::InterimReview(request) => self.review(request),
            Job::Consult(request) => self.consult(request),
            Job::CleanUp(request) => self.clean_up_leftover(request),
            Job::Hook(notification) => self.call_hook(notification),
            Job::Ask(request) => self.ask(request),
            Job::Shell(request) => self.run_scheduled_shell(request),
            Job::Poll(request) => self.poll(request),
            Job::Postrun(request) => self.postrun(request),
        }
    }
}

/// For the trace, which must not show what an outcome holds: commands, output and replies.
fn variant_name(outcome: &Outcome) -> String {
    format!("{outcome:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}
