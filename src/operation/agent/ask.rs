//! Asks an agent a schedule's question.

use crate::agent::Situation;
use crate::model::{AskReply, Outcome, WorkJob};
use crate::operation::context::Site;
use crate::operation::early_exit::Flow;
use crate::runtime::Pool;
use crate::workspace::Caching;

impl Site<'_> {
    pub fn ask(&mut self, job: &WorkJob) -> Flow<Outcome> {
        let workspace =
            self.workspace(Pool::Throwaway, &job.onto, &self.tree_of(&job.onto)?, Caching::Never)?;
        self.tidily(&workspace, |site| {
            site.run_preflight(&workspace)?;
            let prompt = site.prompt(
                job,
                &Situation { assignment: site.assignment(&workspace), ..Situation::default() },
            )?;
            let AskReply { answer } = site.call_agent(&workspace, &prompt, |_| {})?;
            site.verify_deed(&workspace).map(|()| Outcome::Answered(answer))
        })
    }
}
