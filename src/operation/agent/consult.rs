//! Asks the review agent whether Looper's own set-up is what blocks the work.

use crate::backlog;
use crate::model::{Advice, ConsultJob, Outcome};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::runtime::Pool;
use crate::workspace::Caching;

impl OperationContext<'_> {
    pub fn consult(&mut self, request: &ConsultJob) -> StepResult<Outcome> {
        let workspace = self.workspace(
            Pool::Throwaway,
            &request.commit,
            &self.tree_of(&request.commit)?,
            Caching::Never,
        )?;
        let prompt = self.build_prompt(|prompts| prompts.consult(request))?;
        let mut advice: Advice = self.call_agent(&workspace, &prompt, |_| {})?;
        advice.not_requirements.retain(|source| !backlog::is_plainly_a_requirement(source));
        Ok(Outcome::Advised(advice))
    }
}
