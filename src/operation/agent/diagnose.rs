//! Asks the review agent why an attempt, or all the blocked tasks together, get no further.

use crate::agent::PromptInputs;
use crate::backlog;
use crate::model::{BlockedTasks, DiagnoseRequest, Diagnosis, WorkRequest};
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
        let workspace = self.workspace(
            Pool::Throwaway,
            &request.commit,
            &self.tree_of(&request.commit)?,
            Caching::Never,
        )?;
        let prompt = self.build_prompt(|prompts| prompts.blocked_tasks(request))?;
        self.call_agent(&workspace, &prompt, |_| {})
    }
}
