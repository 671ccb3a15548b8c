//! Calls the planner, and holds its answer to the task file's rules.

use super::{Flow, Site};
use crate::backlog;
use crate::model::{Failure, Outcome, Plan, PlanJob, PlannedTask, ProjectPath, Result, TreeId};
use crate::runtime::Pool;
use crate::workspace::Caching;

impl Site<'_> {
    pub(super) fn plan(&mut self, job: &PlanJob) -> Flow<Outcome> {
        let tree = self.tree_of(&job.commit)?;
        let workspace = self.workspace(Pool::Throwaway, &job.commit, &tree, Caching::Never)?;
        let documents = backlog::requirement_files(workspace.path());
        if job.backlog.is_none() && documents.is_empty() {
            return Err(backlog::no_requirements("among the files that git sees").into());
        }
        let text = job.backlog.as_ref().map(|brief| backlog::render(&brief.purpose, &brief.tasks));
        self.lay_task_file(&workspace, text.as_deref())?;
        let prompt = self.brief(|briefing| briefing.plan(job, &documents, text.as_deref()))?;
        let mut plan: Plan = self.call_agent(&workspace, &prompt, |_| {})?;
        if job.backlog.is_none()
            && let Some(problem) = self.flaw_in_draft(&mut plan, &tree)?
        {
            return Err(Failure::InvalidReply { problem }.into());
        }
        Ok(Outcome::Planned(plan))
    }

    /// Source files are looked up in the commit, since the planner may have made files in its workspace.
    fn flaw_in_draft(&self, plan: &mut Plan, tree: &TreeId) -> Result<Option<String>> {
        let objects = self.machine.scratch.objects()?;
        for source in &mut plan.source_files {
            match ProjectPath::parse(source).filter(|path| path != self.task_file) {
                Some(path) if objects.resolve_file(tree, &path)?.is_some() => *source = path.to_string(),
                _ => {
                    return Ok(Some(format!(
                        "source_files names {source:?}, which is not a file of the project"
                    )));
                }
            }
        }

        Ok(backlog::check_tasks(&plan.tasks.iter().map(PlannedTask::to_spec).collect::<Vec<_>>()).err())
    }
}
