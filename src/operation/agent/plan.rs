//! Calls the planner, and holds its answer to the task file's rules.

use crate::backlog;
use crate::model::{
    CheckFlaw, Failure, Plan, PlanRequest, PlannedTask, ProjectPath, Result, TaskSpec, TreeId, flaw_in_check,
    text,
};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::workspace::usual_caches;

impl OperationContext<'_> {
    pub fn plan(&mut self, request: &PlanRequest) -> StepResult<Plan> {
        let workspace = self.throwaway_workspace(&request.commit)?;
        let mut documents = backlog::requirement_files(&self.project_in(&workspace));
        documents.retain(|name| self.uncommitted_text(name).is_none());
        documents.splice(..0, self.uncommitted.iter().map(|file| file.name.clone()));
        if !request.purpose.source_files.is_empty() {
            documents.clone_from(&request.purpose.source_files);
        }
        if request.backlog.is_none() && documents.is_empty() && request.purpose.goal.is_empty() {
            return Err(backlog::no_requirements("among the files that git sees").into());
        }
        let text = request.backlog.as_ref().map(|brief| backlog::render(&brief.purpose, &brief.tasks));
        self.write_task_file(&workspace, request.backlog.as_ref())?;
        let prompt = self.build_prompt(|prompts| prompts.plan(request, &documents, text.as_deref()))?;
        let mut plan: Plan = self.call_agent(&workspace, &prompt, |_| {})?;
        let flaw = match &request.backlog {
            None => self.flaw_in_draft(&mut plan, &self.tree_of(&request.commit)?)?,
            Some(brief) if request.import.is_some() => flaw_in_additions(&mut plan, &brief.tasks),
            Some(_) => None,
        };
        if let Some(problem) = flaw.or_else(|| swallowed_failure(&plan, request.command_set.user_verify)) {
            return Err(Failure::InvalidReply { problem }.into());
        }
        let setup =
            format!("{} {}", request.command_set.commands.setup.as_deref().unwrap_or_default(), plan.setup);
        plan.cache.extend(usual_caches(&self.project_in(&workspace), &setup));
        Ok(plan)
    }

    /// Source files are looked up in the commit, since the planner may have made files in its workspace.
    fn flaw_in_draft(&self, plan: &mut Plan, tree: &TreeId) -> Result<Option<String>> {
        let objects = self.machine.scratch.objects();
        let from_top = |path: &ProjectPath| path.inside(self.folder.as_ref());
        for source in &mut plan.source_files {
            match ProjectPath::parse(source).filter(|path| from_top(path) != *self.task_file) {
                Some(path)
                    if self.uncommitted_text(path.as_ref()).is_some()
                        || objects.resolve_file(tree, &from_top(&path))?.is_some() =>
                {
                    *source = path.to_string()
                }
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

/// A task that the planner merely repeats from the backlog is dropped.
fn flaw_in_additions(plan: &mut Plan, known: &[TaskSpec]) -> Option<String> {
    plan.tasks.retain(|new| !known.iter().any(|old| old.id == new.id && old.contract.title == new.title));
    // No known task can depend on a new one, even one that has taken its id.
    let others = known.iter().filter(|old| plan.tasks.iter().all(|new| new.id != old.id));
    let others = others.map(|old| TaskSpec { depends_on: Vec::new(), ..old.clone() });
    backlog::check_tasks(&others.chain(plan.tasks.iter().map(PlannedTask::to_spec)).collect::<Vec<_>>()).err()
}

/// Names the first check of the plan that would pass although its test fails. The plan's check for the whole
/// project does not count where the user has given their own.
fn swallowed_failure(plan: &Plan, has_users_check: bool) -> Option<String> {
    let projects = (!has_users_check).then(|| ("the project's check".to_owned(), &plan.verify));
    let tasks =
        plan.scopes.iter().map(|scope| (format!("the check of task {}", scope.task_id), &scope.verify));
    let (name, check) = projects
        .into_iter()
        .chain(tasks)
        .find(|(_, check)| flaw_in_check(check) == Some(CheckFlaw::SwallowsFailure))?;
    Some(format!(
        "{name}, `{}`, passes even when a command in it fails. Let that failure end the check: remove \
             `|| true`, `|| echo ...`, `set +e` or a final `&`, and add `|| exit 1` to any `a && b` or `! a` that is \
             not the last line",
        text::headline(check)
    ))
}
