//! Asks the review agent why an attempt, or all the blocked tasks together, get no further.

use crate::agent::PromptInputs;
use crate::backlog;
use crate::model::{
    BlockedTasks, CheckCommand, CheckRequest, CommandFailure, CommandSource, DiagnoseRequest, Diagnosis,
    DiagnosisVerdict, Failure, WorkRequest,
};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::runtime::Pool;
use crate::workspace::Caching;

impl OperationContext<'_> {
    pub fn diagnose(&mut self, request: &DiagnoseRequest) -> StepResult<Diagnosis> {
        let mut diagnosis = match request {
            DiagnoseRequest::Attempt(request) => self.diagnose_attempt(request)?,
            DiagnoseRequest::BlockedTasks(request) => self.diagnose_blocked_tasks(request)?,
        };
        diagnosis.not_requirements.retain(|source| !backlog::is_plainly_a_requirement(source));
        if diagnosis.verdict == DiagnosisVerdict::FixCommands && !diagnosis.verify.is_empty() {
            let probe = probe_of_suspect(request, &diagnosis.task_id);
            // A check that passes without the work is not broken, whatever the agent says.
            if probe.is_some_and(|probe| self.check(&probe).is_ok() || self.is_cancelled()) {
                diagnosis.verify.clear();
            }
        }
        Ok(diagnosis)
    }

    fn diagnose_attempt(&mut self, request: &WorkRequest) -> StepResult<Diagnosis> {
        let (workspace, inputs) = self.resume(request, Pool::Throwaway, Caching::Never)?;
        self.with_cleanup(&workspace, |context| {
            let failed_setup = context.set_up_for_agent(&workspace, &request.command_set)?;
            let prompt = context.prompt(request, &PromptInputs { failed_setup, ..inputs })?;
            context.call_agent(&workspace, &prompt, |_| {})
        })
    }

    fn diagnose_blocked_tasks(&mut self, request: &BlockedTasks) -> StepResult<Diagnosis> {
        let workspace = self.throwaway_workspace(&request.commit)?;
        let prompt = self.build_prompt(|prompts| prompts.blocked_tasks(request))?;
        self.call_agent(&workspace, &prompt, |_| {})
    }
}

/// Runs the task's check that a diagnosis would replace, without the task's work. The engine knows that of the project's.
fn probe_of_suspect(request: &DiagnoseRequest, named_task: &str) -> Option<CheckRequest> {
    let failed_check = |failure: Option<&Failure>| match failure? {
        Failure::Command(CommandFailure { source: source @ CommandSource::Task(_), command, .. }) => {
            Some(CheckCommand { source: source.clone(), command: command.clone() })
        }
        _ => None,
    };
    let (commit, command_set, check) = match request {
        DiagnoseRequest::Attempt(work) => (
            &work.onto,
            &work.command_set,
            failed_check(work.last_failure.as_ref().map(|last| &last.failure))?,
        ),
        DiagnoseRequest::BlockedTasks(blocked) => {
            let check = match blocked.cases.iter().find(|case| case.task.id.0 == named_task) {
                Some(case) => CheckCommand {
                    source: CommandSource::Task(case.task.id.clone()),
                    command: case.own_check.clone()?,
                },
                None => blocked.cases.iter().find_map(|case| failed_check(case.failure.as_ref()))?,
            };
            (&blocked.commit, &blocked.command_set, check)
        }
    };
    let (commit, command_set) = (commit.clone(), command_set.clone());
    Some(CheckRequest {
        commit,
        base: None,
        command_set,
        checks: vec![check],
        cold: false,
        batch_base: None,
        assess: None,
    })
}
