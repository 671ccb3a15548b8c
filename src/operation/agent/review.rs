//! Calls a reviewer: on the accepted tree, with the requirements as the user wrote them, or on one task's change.

use std::fs;

use super::plan_documents::own_folder;
use crate::agent::{PromptInputs, Requirement};
use crate::backlog;
use crate::model::{
    Document, Failure, Line, ProjectPath, Purpose, Result, Review, ReviewRequest, TaskReviewRequest,
};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::workspace::{History, Workspace};

/// In bytes. A patch that is short enough to be in the prompt needs no summary.
const LONGEST_UNSUMMARISED_PATCH: usize = 4 << 10;

impl OperationContext<'_> {
    pub fn review(&mut self, request: &ReviewRequest) -> StepResult<Review> {
        let workspace = self.review_workspace(&request.line.tip, &request.command_set)?;
        self.with_cleanup(&workspace, |context| context.review_in(&workspace, request))
    }

    pub fn review_task(&mut self, request: &TaskReviewRequest) -> StepResult<Review> {
        let workspace = self.review_workspace(&request.commit, &request.work.command_set)?;
        workspace.squash(&request.base, &request.commit)?;
        self.with_cleanup(&workspace, |context| {
            let (repository, base, commit) =
                (&context.machine.scratch.repository, &request.base, &request.commit);
            let patch = repository.patch_of(base, commit, &[])?;
            let is_long = patch.len() > LONGEST_UNSUMMARISED_PATCH;
            let inputs = PromptInputs {
                diff_summary: if is_long { repository.diff_summary(base, commit)? } else { String::new() },
                failed_setup: context.set_up_for_agent(&workspace, &request.work.command_set)?,
                patch: Some(patch),
                schedule_inputs: context.schedule_inputs(&workspace),
                review: Some(request.clone()),
                guides: context.guides(base)?,
                ..PromptInputs::default()
            };
            let prompt = context.prompt(&request.work, &inputs)?;
            context.call_agent(&workspace, &prompt, |_| {})
        })
    }

    fn review_in(&mut self, workspace: &Workspace, request: &ReviewRequest) -> StepResult<Review> {
        let inputs = PromptInputs {
            failed_setup: self.set_up_for_agent(workspace, &request.command_set)?,
            guides: self.guides(&request.line.base)?,
            diff_summary: self
                .machine
                .scratch
                .repository
                .diff_summary(&request.line.base, &request.line.tip)?,
            ..PromptInputs::default()
        };
        let text = backlog::render(&request.backlog.purpose, &request.backlog.tasks);
        let task_file = self.write_task_file(workspace, Some(&request.backlog))?;
        let before = fs::read(&task_file).ok();

        let requirements = self.requirements(&request.line, &request.backlog.purpose)?;
        let prompt = self.build_prompt(|prompts| prompts.review(request, &text, &requirements, &inputs))?;
        let review = self.call_agent(workspace, &prompt, |_| {})?;
        if task_file.is_file().then(|| fs::read(&task_file).ok()).flatten() != before {
            return Err(Failure::InvalidReply {
                problem: format!("the reviewer changed {}", self.task_file),
            }
            .into());
        }
        Ok(review)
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
            let content = match self.uncommitted_text(name.as_ref()) {
                Some(text) => Some(text.into()),
                None => history.without_agents_edits(scratch, &path)?,
            };
            if content.is_some() || !purpose.source_files.is_empty() {
                let edited_by_agents = self.uncommitted_text(name.as_ref()).is_none()
                    && content != objects.resolve_file(&tip, &path)?;
                requirements.push(Requirement { path: name.to_string(), edited_by_agents, content });
            }
        }
        let plans_folder = own_folder(self.task_file, self.folder.as_ref());
        for Document { name, text } in &self.uncommitted {
            let path = ProjectPath::parse(name).map(|name| name.inside(self.folder.as_ref()));
            let is_beside =
                |path: &ProjectPath| plans_folder.is_some() && own_folder(path, None) == plans_folder;
            let Some(path) = path.filter(|path| is_beside(path) && !purpose.source_files.contains(name))
            else {
                continue;
            };
            // The checkout has whatever agents have delivered to it.
            let owners = history.without_agents_edits(scratch, &path)?;
            let edited_by_agents = owners != objects.resolve_file(&tip, &path)?;
            let content = if edited_by_agents { owners } else { Some(text.clone().into_bytes()) };
            requirements.push(Requirement { path: name.clone(), edited_by_agents, content });
        }
        Ok(requirements)
    }
}
