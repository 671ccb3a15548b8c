//! The entry points: each sets up an operation, hands it to the module for its kind, and collects the result.

use std::cell::Cell;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use bstr::BString;

use super::context::{Site, seconds_since};
use super::early_exit::{Ended, Flow};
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

/// Blocks until the job is done or `cancelled` is set. `signal` returns once it has dealt with its message.
/// The operation's folder stays, so that a restart can salvage from it until the result is journalled.
pub fn perform(
    operation: &Operation,
    machine: &Machine,
    cancelled: &AtomicBool,
    signal: &dyn Fn(Signal) -> Result<()>,
) -> Performed {
    at_site(&operation.label, &operation.task_file, machine, cancelled, signal, |site| {
        site.folder.clone_from(&operation.folder);
        site.model.clone_from(&operation.model);
        site.occurrence = operation.occurrence.as_deref().cloned();
        site.run(operation)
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
    let mut performed =
        at_site(label, task_file, machine, &AtomicBool::new(false), signal, |site| site.salvage(attempt));
    performed.conclusion.is_salvaged = true;
    performed
}

fn at_site(
    label: &Label,
    task_file: &ProjectPath,
    machine: &Machine,
    cancelled: &AtomicBool,
    signal: &dyn Fn(Signal) -> Result<()>,
    act: impl FnOnce(&mut Site) -> Flow<Outcome>,
) -> Performed {
    let task = label.task.as_ref().map(|task| task.0.as_str());
    let _span = tracing::debug_span!("operation", id = %label.id, kind = %label.kind, task).entered();
    let mut site = Site {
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
    let outcome = act(&mut site).unwrap_or_else(|Ended(outcome)| *outcome);
    let outcome = match outcome {
        Outcome::Fault(_) | Outcome::Stranded(_) | Outcome::Failed(_) if !machine.scratch.exists() => {
            Outcome::Fault(Problem::new(
                format!("the runtime directory {} was deleted", machine.runtime.path.display()),
                "Run `looper` again; it goes on from what is recorded in git.",
            ))
        }
        outcome => evidence::masked(outcome, &machine.masker),
    };
    tracing::debug!(outcome = %variant_name(&outcome), elapsed = ?site.started.elapsed(), "operation ended");
    let evidence = evidence::collect(&site.evidence_dir(), &machine.masker);
    let Site { agent, usage, code, peak_memory, resources, trail, started, .. } = site;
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

impl Site<'_> {
    fn run(&mut self, operation: &Operation) -> Flow<Outcome> {
        // Without its parents: if the runtime directory was deleted, the scratch objects went with it.
        let _ = DirBuilder::new().mode(0o700).create(self.machine.runtime.operations());
        DirBuilder::new().mode(0o700).create(&self.directory).cannot_at("create", &self.directory)?;
        if !self.label.kind.is_bookkeeping() {
            for folder in [self.artifact_dir(), self.context_dir()] {
                std::fs::create_dir_all(&folder).cannot_at("create", &folder)?;
            }
            if let Some(runner) = self.machine.settings.policy.runners.of(self.label.kind) {
                return self.relay(runner, operation);
            }
            self.take_job_terms()?;
        }
        match &operation.job {
            Job::Observe(job) => self.observe(job),
            Job::Plan(job) => self.plan(job),
            Job::Work(job) => self.work(job),
            Job::Report(job) => self.report(job),
            Job::Diagnose(job) => self.diagnose(job),
            Job::Merge(job) => self.merge(job),
            Job::Check(job) | Job::Probe(job) => self.check(job),
            Job::Publish(job) => self.publish(job),
            Job::Deliver(job) => self.deliver(job),
            Job::Review(job) | Job::InterimReview(job) => self.review(job),
            Job::Consult(job) => self.consult(job),
            Job::CleanUp(job) => self.clean_up_leftover(job),
            Job::Hook(notification) => self.call_hook(notification),
            Job::Ask(job) => self.ask(job),
            Job::Shell(job) => self.run_shell_job(job),
            Job::Poll(job) => self.poll(job),
            Job::Postrun(job) => self.postrun(job),
        }
    }
}

/// For the trace, which must not show what an outcome holds: commands, output and replies.
fn variant_name(outcome: &Outcome) -> String {
    format!("{outcome:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}
