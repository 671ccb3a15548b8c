//! The entry points: each sets up an operation, hands it to the module for its kind, and collects the result.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::sync::atomic::AtomicBool;

use bstr::BString;

use super::context::{OperationContext, seconds_since};
use super::early_exit::{StepResult, into_result};
use super::evidence;
use super::machine::Machine;
use crate::model::{
    AgentChoice, CommandFailure, Conclusion, Context, Failure, Label, NoResult, Operation, OperationKind,
    OperationRequest, OperationResult, Outcome, Pass, Problem, Result, Run, Signal, Usage,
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
    let Operation { label, task_file, terms, agent, .. } = operation;
    let mut context = OperationContext::new(machine, label, task_file, terms.clone(), cancelled, signal);
    context.agent.clone_from(agent);
    (context.share_usd, context.uses_forge) = (operation.share_usd, operation.uses_forge);
    context.uncommitted.clone_from(&operation.uncommitted);
    context.folder.clone_from(&operation.folder);
    context.scheduled = operation.scheduled.as_deref().cloned();
    context.conclude(|context| context.run(operation))
}

/// Takes what a call of `agent` has left in a session that crashed: its usage, and for a worker its files and reply.
pub fn salvage(
    label: &Label,
    run: &Run,
    agent: AgentChoice,
    machine: &Machine,
    signal: &dyn Fn(Signal) -> Result<()>,
) -> Performed {
    let attempt = label.task.as_ref().and_then(|id| run.task(id)?.attempt.as_ref());
    let attempt = attempt
        .filter(|attempt| label.kind == OperationKind::Work && Some(&attempt.id) == label.attempt.as_ref());
    let (terms, cancelled) = (run.terms.settings().clone(), AtomicBool::new(false));
    let mut context = OperationContext::new(machine, label, &run.task_file, terms, &cancelled, signal);
    context.agent = Some(agent);
    let seconds = context.seconds_until_last_output();
    let mut performed =
        context.conclude(|context| context.salvage(attempt).map(|reply| OperationResult::Work(Ok(reply))));
    (performed.conclusion.is_salvaged, performed.conclusion.seconds) = (true, seconds.unwrap_or(0.0));
    performed
}

impl OperationContext<'_> {
    fn conclude(mut self, act: impl FnOnce(&mut Self) -> Outcome) -> Performed {
        let (label, machine) = (self.label, self.machine);
        let task = label.task.as_ref().map(|task| task.0.as_str());
        let _span = tracing::debug_span!("operation", id = %label.id, kind = %label.kind, task).entered();
        let outcome = act(&mut self);
        let has_failed = matches!(outcome, Err(NoResult::Fault(_) | NoResult::Unsaved(_)))
            || outcome.as_ref().is_ok_and(OperationResult::is_failure);
        let outcome = if has_failed && !machine.scratch.exists() {
            Err(NoResult::Fault(Problem::new(
                format!("the runtime directory {} was deleted", machine.runtime.path.display()),
                "Run `looper` again; it goes on from what is recorded in git.",
            )))
        } else {
            outcome.map_err(|reason| evidence::masked(reason, &machine.masker))
        };
        // The outcome itself is left out, since it holds commands, output and replies.
        tracing::debug!(has_result = outcome.is_ok(), has_failed, elapsed = ?self.started.elapsed(), "operation ended");
        let evidence = evidence::collect(&self.evidence_dir(), &machine.masker);
        let conclusion = Conclusion {
            outcome,
            code: self.code,
            agent: self.called_agent,
            usage: Usage { peak_memory_bytes: self.peak_memory.get(), ..self.usage },
            seconds: seconds_since(self.started),
            is_salvaged: false,
            resources: self.resources,
            schedule_update: self.schedule_update,
        };
        Performed { conclusion, evidence }
    }

    fn run(&mut self, operation: &Operation) -> Outcome {
        // The runtime directory is not created again here: if it was deleted, the scratch objects went with it.
        // Usually this folder exists already, and otherwise the next line fails too.
        let _ = DirBuilder::new().mode(0o700).create(self.machine.runtime.operations());
        DirBuilder::new().mode(0o700).create(&self.directory).cannot_at("create", &self.directory)?;
        if !self.label.kind.is_bookkeeping() {
            for folder in [self.artifact_dir(), self.context_dir()] {
                std::fs::create_dir_all(&folder).cannot_at("create", &folder)?;
            }
            if let Some(runner) = self.machine.settings.runners().of(self.label.kind) {
                return self.relay(runner, operation);
            }
            self.apply_schedule_options()?;
        }
        Ok(match &operation.request {
            OperationRequest::Open(request) => OperationResult::Open(self.open(request)?),
            OperationRequest::OpenBranch(request) => self
                .open_branch(request)
                .map(|(base, branch)| OperationResult::OpenBranch { base, branch, link: None })?,
            OperationRequest::OpenPullRequest(request, link) => self
                .open_pull_request(request, link.as_ref())
                .map(|(base, branch, link)| OperationResult::OpenBranch { base, branch, link: Some(link) })?,
            OperationRequest::Follow(request) => {
                OperationResult::Follow(self.follow_pull_request(request).map(Box::new))
            }
            OperationRequest::FindIssues(request) => OperationResult::FindIssues(self.find_issues(request)),
            OperationRequest::Observe(request) => OperationResult::Observe(self.observe(request)?),
            OperationRequest::ReadRequirements(request) => {
                OperationResult::ReadRequirements(self.read_requirements(request)?)
            }
            OperationRequest::Publish(request) => OperationResult::Publish(self.publish(request)?),
            OperationRequest::MoveBranch(request) => OperationResult::MoveBranch(match &request.push {
                Some(push) => self.push_branch(request, push),
                None => self.move_branch(request)?,
            }),
            OperationRequest::Plan(request) => OperationResult::Plan(into_result(self.plan(request))?),
            OperationRequest::Work(request) => OperationResult::Work(into_result(self.work(request))?),
            OperationRequest::Report(request) => OperationResult::Work(into_result(self.report(request))?),
            OperationRequest::Diagnose(request) => {
                OperationResult::Diagnose(into_result(self.diagnose(request))?)
            }
            OperationRequest::Regenerate(request) => OperationResult::Regenerate(
                into_result(self.regenerate(request))?.unwrap_or_else(|failure| Err(failure.to_string())),
            ),
            OperationRequest::Format(request) => OperationResult::Format(
                into_result(self.format(request))?
                    .map_err(|failure| Problem::of_machine(failure.to_string()))?,
            ),
            OperationRequest::Merge(request) => OperationResult::Merge(into_result(self.merge(request))?),
            OperationRequest::Prove(request) => OperationResult::Prove(self.prove(request)?),
            OperationRequest::TaskReview(request) => {
                OperationResult::TaskReview(into_result(self.review_task(request))?)
            }
            OperationRequest::Check(request) => OperationResult::Check(into_result(self.check(request))?),
            OperationRequest::FinalCheck(request) => {
                OperationResult::FinalCheck(result_of_commands(self.check(request))?)
            }
            OperationRequest::Probe(request) => {
                OperationResult::Probe(result_of_commands(self.check(request))?)
            }
            OperationRequest::Review(request) => OperationResult::Review(into_result(self.review(request))?),
            OperationRequest::Ask(request) => OperationResult::Answer(into_result(self.ask(request))?),
            OperationRequest::Shell(request) => {
                OperationResult::Answer(into_result(self.run_scheduled_shell(request))?)
            }
            OperationRequest::Poll(request) => OperationResult::Poll(self.poll(request)?),
            OperationRequest::Postrun(request) => OperationResult::Hook(self.postrun(request)?),
            OperationRequest::Hook(notification) => OperationResult::Hook(self.call_hook(notification)?),
            OperationRequest::CleanUp(request) => {
                self.clean_up_leftover(request).map(|()| OperationResult::CleanUp)?
            }
        })
    }
}

/// For a check of no task's work. It has no judge, so only a command can fail.
fn result_of_commands(steps: StepResult<Pass>) -> Result<Result<Pass, CommandFailure>, NoResult> {
    match into_result(steps)? {
        Ok(pass) => Ok(Ok(pass)),
        Err(Failure::Command(failure)) => Ok(Err(failure)),
        Err(other) => Err(Problem::of_machine(other.to_string()).into()),
    }
}
