//! Asks an agent a schedule's question.

use crate::agent::PromptInputs;
use crate::model::{AskReply, WorkRequest};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;

impl OperationContext<'_> {
    pub fn ask(&mut self, request: &WorkRequest) -> StepResult<String> {
        let workspace = self.throwaway_workspace(&request.onto)?;
        self.with_cleanup(&workspace, |context| {
            context.run_preflight(&workspace)?;
            let prompt = context.prompt(
                request,
                &PromptInputs {
                    schedule_inputs: context.schedule_inputs(&workspace),
                    ..PromptInputs::default()
                },
            )?;
            let AskReply { answer } = context.call_agent(&workspace, &prompt, |_| {})?;
            context.run_schedule_check(&workspace).map(|()| answer)
        })
    }
}
