//! The task file inside a throwaway workspace.

use std::fs;
use std::path::{Path, PathBuf};

use crate::model::{BacklogSummary, Context, Result};
use crate::operation::context::OperationContext;
use crate::process::remove_tree;
use crate::workspace::Workspace;

impl OperationContext<'_> {
    /// Writes the current backlog. The workspace has an outdated task file or none, which would mislead an
    /// agent.
    pub fn write_task_file(
        &self,
        workspace: &Workspace,
        backlog: Option<&BacklogSummary>,
    ) -> Result<PathBuf> {
        let text = backlog.map(|BacklogSummary { purpose, tasks }| {
            if self.task_file.is_checklist() {
                purpose.document.clone()
            } else {
                crate::backlog::render(purpose, tasks)
            }
        });
        let path = workspace.path().join(self.task_file.as_ref());
        let folder = path.parent().unwrap_or(workspace.path());
        // A folder that is a link could lead out of the workspace.
        let is_no_folder = |folder: &Path| folder.is_symlink() || folder.is_file();
        if !folder.ancestors().take_while(|folder| *folder != workspace.path()).any(is_no_folder) {
            remove_tree(&path).cannot_at("replace", &path)?;
            let write = |text| fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
            text.map_or(Ok(()), write).cannot_at("write", &path)?;
        }
        Ok(path)
    }
}
