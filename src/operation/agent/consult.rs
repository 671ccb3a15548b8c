//! Asks the review agent whether Looper's own set-up is what blocks the work.

use crate::backlog;
use crate::model::{Advice, ConsultJob, Outcome};
use crate::operation::context::Site;
use crate::operation::early_exit::Flow;
use crate::runtime::Pool;
use crate::workspace::Caching;

impl Site<'_> {
    pub fn consult(&mut self, job: &ConsultJob) -> Flow<Outcome> {
        let workspace =
            self.workspace(Pool::Throwaway, &job.commit, &self.tree_of(&job.commit)?, Caching::Never)?;
        let prompt = self.brief(|briefing| briefing.consult(job))?;
        let mut advice: Advice = self.call_agent(&workspace, &prompt, |_| {})?;
        advice.not_requirements.retain(|source| !backlog::is_plainly_a_requirement(source));
        Ok(Outcome::Advised(advice))
    }
}
