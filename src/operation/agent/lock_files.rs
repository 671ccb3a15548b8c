//! Moves an attempt onto newer work, and has the package manager make the lock files that conflict anew.

use super::recorder::WorkRecorder;
use crate::model::{CommandSource, Ending, WorkRequest};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::runtime::Pool;
use crate::workspace::{Caching, WorkMerge};

const LOG: &str = "lock-files.log";

impl OperationContext<'_> {
    /// The inner error says why a worker has to do it. Setup is not run, since it fails on a lock file that is behind.
    pub fn regenerate(&mut self, request: &WorkRequest) -> StepResult<Result<(), String>> {
        let (scratch, Some(code)) = (&self.machine.scratch, &request.code) else { return Ok(Ok(())) };
        let (base, onto) = (self.tree_of(&code.base)?, self.tree_of(&request.onto)?);
        let merge = WorkMerge::of(scratch, &base, &onto, &self.tree_of(&code.head)?)?;
        let Some(commands) = merge.lock_commands(&scratch.objects())? else {
            return Ok(Err("other files conflict too by now".into()));
        };
        let at_the_top = |command: &String| format!("(cd \"$(git rev-parse --show-toplevel)\" && {command})");
        let script = commands.iter().map(at_the_top).collect::<Vec<_>>().join("\n");
        let workspace =
            self.workspace(Pool::Work, &request.onto, &merge.tree, Caching::Reuse(&request.command_set))?;
        self.activity("making lock files anew", Some(LOG));
        let ran = self.run_command(&workspace, CommandSource::Format, &script, LOG)?;
        if ran.ending != Ending::SUCCESS {
            return Ok(Err(format!("the package manager {}", ran.ending)));
        }
        let (objects, after) = (scratch.objects(), workspace.snapshot(&merge.tree, self.task_file)?);
        let mut edits = Vec::new();
        for path in merge.conflicts.iter().flatten() {
            let is_withheld = after.withheld.iter().any(|file| *path == file.path);
            let Some(made) = objects.entry(&after.tree, path)?.filter(|_| !is_withheld) else {
                return Ok(Err(format!("the new {path} cannot be taken")));
            };
            if merge.loses_an_upgrade(&objects, path, made)? {
                return Ok(Err(format!("the new {path} would lose an upgrade that the task has made")));
            }
            edits.push((path.clone(), Some(made)));
        }
        let mut recorder = WorkRecorder::new(self, request, None, code.conflicted)?;
        recorder.save_tree(self, objects.write_tree(Some(&merge.tree), edits)?)?;
        self.code = recorder.code();
        Ok(Ok(()))
    }
}
