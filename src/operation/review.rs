//! Calls the final reviewer on the accepted tree, with the requirements as the user wrote them.

use std::fs;

use super::{Flow, Site};
use crate::agent::{Requirement, Situation};
use crate::backlog;
use crate::model::{Context, Failure, Line, Outcome, ProjectPath, Result, ReviewJob, TreeId};
use crate::process::remove_tree;
use crate::runtime::Pool;
use crate::workspace::{Caching, History, Workspace};

impl Site<'_> {
    pub(super) fn review(&mut self, job: &ReviewJob) -> Flow<Outcome> {
        let tree = self.tree_of(&job.line.tip)?;
        let workspace = self.workspace(Pool::Throwaway, &job.line.tip, &tree, Caching::Never)?;
        let situation = Situation {
            failed_setup: self.set_up_for_agent(&workspace, &job.toolchain)?,
            ..Situation::default()
        };
        let text = backlog::render(&job.backlog.purpose, &job.backlog.tasks);
        self.lay_task_file(&workspace, Some(&text))?;
        let task_file = workspace.path().join(self.task_file.as_ref());
        let before = fs::read(&task_file).ok();

        let requirements = self.requirements(&job.line, &job.backlog.purpose.source_files)?;
        let prompt = self.brief(|briefing| briefing.review(job, &text, &requirements, &situation))?;
        let review = self.call_agent(&workspace, &prompt, |_| {})?;
        if task_file.is_file().then(|| fs::read(&task_file).ok()).flatten() != before {
            return Err(Failure::InvalidReply {
                problem: format!("the reviewer changed {}", self.task_file),
            }
            .into());
        }
        Ok(Outcome::Reviewed(review))
    }

    /// Looper's trees have the task file frozen or not at all, which would mislead an agent that looks.
    pub(super) fn lay_task_file(&self, workspace: &Workspace, text: Option<&str>) -> Result<()> {
        let path = workspace.path().join(self.task_file.as_ref());
        let folder = path.parent().unwrap_or(workspace.path());
        // A folder that is a link could lead out of the workspace.
        if folder
            .ancestors()
            .take_while(|folder| *folder != workspace.path())
            .any(|f| f.is_symlink() || f.is_file())
        {
            return Ok(());
        }
        remove_tree(&path).cannot_at("replace", &path)?;
        text.map_or(Ok(()), |text| fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)))
            .cannot_at("write", &path)
    }

    fn requirements(&self, line: &Line, source_files: &[String]) -> Result<Vec<Requirement>> {
        let objects = self.machine.scratch.objects()?;
        let (history, tip) = (History::of(&objects, line)?, objects.tree_of(&line.tip)?);
        let named = !source_files.is_empty();
        let mut requirements = Vec::new();
        for source in if named { source_files.to_vec() } else { self.default_requirements(&tip)? } {
            let path = ProjectPath::parse(&source);
            let content = path.as_ref().map(|path| history.users_version(path)).transpose()?.flatten();
            let current = path.map(|path| objects.resolve_file(&tip, &path)).transpose()?.flatten();
            if named || content.is_some() {
                requirements.push(Requirement {
                    path: source,
                    edited_by_agents: content != current,
                    content,
                });
            }
        }
        Ok(requirements)
    }

    /// For a backlog that names no source files.
    pub(super) fn default_requirements(&self, tree: &TreeId) -> Result<Vec<String>> {
        const PROJECT_FILE: &str = "PROJECT.md";
        let found = self.machine.scratch.objects()?.entry(tree, PROJECT_FILE)?;
        Ok(found.map(|_| PROJECT_FILE.to_owned()).into_iter().collect())
    }
}
