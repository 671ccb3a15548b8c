//! Calls a reviewer on the accepted tree, with the requirements as the user wrote them.

use std::fs;

use crate::agent::{Requirement, Situation};
use crate::backlog;
use crate::model::{Failure, Line, Outcome, Purpose, Result, ReviewJob};
use crate::operation::context::Site;
use crate::operation::early_exit::Flow;
use crate::runtime::Pool;
use crate::workspace::{Caching, History, Workspace};

impl Site<'_> {
    pub fn review(&mut self, job: &ReviewJob) -> Flow<Outcome> {
        let tree = self.tree_of(&job.line.tip)?;
        let workspace = self.workspace(Pool::Throwaway, &job.line.tip, &tree, Caching::Never)?;
        self.tidily(&workspace, |site| site.review_in(&workspace, job))
    }

    fn review_in(&mut self, workspace: &Workspace, job: &ReviewJob) -> Flow<Outcome> {
        let situation = Situation {
            failed_setup: self.set_up_for_agent(workspace, &job.toolchain)?,
            ..Situation::default()
        };
        let text = backlog::render(&job.backlog.purpose, &job.backlog.tasks);
        let task_file = self.lay_task_file(workspace, Some(&job.backlog))?;
        let before = fs::read(&task_file).ok();

        let requirements = self.requirements(&job.line, &job.backlog.purpose)?;
        let prompt =
            self.brief(|briefing| briefing.review(self.label.kind, job, &text, &requirements, &situation))?;
        let review = self.call_agent(workspace, &prompt, |_| {})?;
        if task_file.is_file().then(|| fs::read(&task_file).ok()).flatten() != before {
            return Err(Failure::InvalidReply {
                problem: format!("the reviewer changed {}", self.task_file),
            }
            .into());
        }
        Ok(Outcome::Reviewed(review))
    }

    fn requirements(&self, line: &Line, purpose: &Purpose) -> Result<Vec<Requirement>> {
        let scratch = &self.machine.scratch;
        let objects = scratch.objects();
        let (history, tip) = (History::of(&objects, line)?, objects.tree_of(&line.tip)?);
        let own = (!purpose.document.is_empty()).then(|| purpose.document.clone().into_bytes());
        let mut requirements = Vec::from_iter(own.map(|content| Requirement {
            path: self.task_file.to_string(),
            edited_by_agents: false,
            content: Some(content),
        }));
        for name in purpose.requirement_files() {
            let path = name.inside(self.folder.as_ref());
            let content = history.without_agents_edits(scratch, &path)?;
            if content.is_some() || !purpose.source_files.is_empty() {
                let edited_by_agents = content != objects.resolve_file(&tip, &path)?;
                requirements.push(Requirement { path: name.to_string(), edited_by_agents, content });
            }
        }
        Ok(requirements)
    }
}
