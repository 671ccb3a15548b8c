//! Calls a worker: to work on its attempt, or only to give the reply that it left out.

use std::time::Instant;

use super::recorder::WorkRecorder;
use crate::agent::PromptInputs;
use crate::backlog::task_json;
use crate::model::{
    Code, Failure, NoResult, RecordedFailure, Result, Signal, Status, TaskSpec, TreeId, WorkReply,
    WorkRequest,
};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::process::LogError;
use crate::runtime::Pool;
use crate::workspace::{Caching, WorkMerge, Workspace};

impl<'a> OperationContext<'a> {
    pub fn work(&mut self, request: &WorkRequest) -> StepResult<WorkReply> {
        let (workspace, inputs) = self.resume(request, Pool::Work, Caching::Reuse(&request.command_set))?;
        self.with_cleanup(&workspace, |context| context.work_in(&workspace, request, inputs))
    }

    fn work_in(
        &mut self,
        workspace: &Workspace,
        request: &WorkRequest,
        mut inputs: PromptInputs,
    ) -> StepResult<WorkReply> {
        let base_tree = self.tree_of(&request.onto)?;
        let is_first = request.code.as_ref().is_none_or(|code| !code.edited);
        inputs.failed_setup = self.set_up_for_agent(workspace, &request.command_set)?;

        let is_prepared = self.run_preflight(workspace)?
            || request.command_set.commands.setup.is_some()
            || !request.tests_first.is_empty();
        let untouched = (is_first && is_prepared)
            .then(|| workspace.snapshot(&base_tree, self.task_file).map(|snapshot| snapshot.tree))
            .transpose()?;
        let conflicted =
            !inputs.conflicts.is_empty() || request.code.as_ref().is_some_and(|code| code.conflicted);
        let mut recorder = WorkRecorder::new(self, request, untouched, conflicted)?;

        let prompt = self.prompt(request, &inputs)?;
        recorder.write_salvage_record(self, workspace)?;
        let mut last_save = Instant::now();
        let reply = self.call_agent(workspace, &prompt, |context| {
            if context.machine.settings.checkpoint.is_some_and(|every| last_save.elapsed() > every) {
                // A checkpoint that fails is made up for by the next one, or by the final snapshot.
                if let (Ok(true), Some(code)) = (recorder.save(context, workspace), recorder.code()) {
                    (context.signal)(Signal::Checkpoint(code)).log_error("report a checkpoint");
                }
                last_save = Instant::now();
            }
        });
        self.activity("saving its files", None);
        let saved = recorder.save_finally(self, workspace);
        self.code = recorder.code();
        match saved {
            Ok(()) => {
                self.detect_notes_only_change()?;
                reply
            }
            // The task is charged. As a fault of the machine, it would repeat the same paid call at every
            // start.
            Err(problem)
                if self.machine.scratch.is_writable() && !self.is_cancelled() && !recorder.is_refused =>
            {
                Err(Failure::Unstorable { problem: self.machine.masker.text(&problem.cause) }.into())
            }
            Err(problem) => Err(NoResult::Unsaved(problem).into()),
        }
    }

    pub fn report(&mut self, request: &WorkRequest) -> StepResult<WorkReply> {
        let (workspace, inputs) = self.resume(request, Pool::Throwaway, Caching::Never)?;
        let base_tree = self.tree_of(&request.onto)?;
        let before = workspace.snapshot(&base_tree, self.task_file)?.tree;
        let prompt = self.prompt(request, &inputs)?;
        let reply = self.call_agent(&workspace, &prompt, |_| {})?;
        // The reply would describe files that are not the attempt's.
        if workspace.snapshot(&base_tree, self.task_file)?.tree != before {
            return Err(Failure::InvalidReply {
                problem: "the report call edited files, which were discarded".into(),
            }
            .into());
        }
        Ok(reply)
    }

    /// A workspace on the accepted tip, with the attempt's changes merged in and uncommitted.
    pub fn resume(
        &self,
        request: &WorkRequest,
        pool: Pool,
        caching: Caching,
    ) -> Result<(Workspace<'a>, PromptInputs)> {
        let mut inputs = PromptInputs {
            failure_log: request.last_failure.as_ref().and_then(|last_failure| self.log_of(last_failure)),
            red_base_log: request.red_base.as_ref().and_then(|last_failure| self.log_of(last_failure)),
            convention: Some(self.machine.convention(&request.onto).clone()),
            guides: self.guides(&request.onto)?,
            dependencies: self.files_of(&request.dependencies),
            ..PromptInputs::default()
        };
        let mut files = self.tree_of(&request.onto)?;
        if let Some(code) = request.code.as_ref().filter(|code| code.edited) {
            files = self.merge_for_agent(code, &files, &mut inputs)?;
            let paths = match request.last_failure.as_ref().map(|last_failure| &last_failure.failure) {
                Some(Failure::Weakening(suspicion)) => suspicion.paths(),
                _ => Vec::new(),
            };
            inputs.patch = Some(self.machine.scratch.repository.patch_of(&code.base, &code.head, &paths)?);
        } else {
            for work in &request.tests_first {
                files = self.merge_for_agent(&work.code, &files, &mut inputs)?;
            }
        }
        let workspace = self.workspace(pool, &request.onto, &files, caching)?;
        inputs.schedule_inputs = self.schedule_inputs(&workspace);
        Ok((workspace, inputs))
    }

    /// Returns `files` with `code` merged in, and notes what the agent has to know of that.
    fn merge_for_agent(&self, code: &Code, files: &TreeId, inputs: &mut PromptInputs) -> Result<TreeId> {
        let scratch = &self.machine.scratch;
        let merge = WorkMerge::of(scratch, &self.tree_of(&code.base)?, files, &self.tree_of(&code.head)?)?;
        inputs.conflicts.extend(merge.conflicts.iter().flatten().map(ToString::to_string));
        inputs.joined.extend(merge.joined.iter().map(ToString::to_string));
        inputs.unmarked_conflicts.extend(merge.unmarked_conflicts(&scratch.objects())?);
        Ok(merge.tree)
    }

    /// The full log of an earlier failure. Absent if its evidence has been pruned.
    fn log_of(&self, last_failure: &RecordedFailure) -> Option<Vec<u8>> {
        let objects = self.machine.scratch.objects();
        objects
            .file(
                &objects.tree_of(&last_failure.evidence.as_ref()?.commit).ok()?,
                last_failure.failure.log()?,
            )
            .ok()?
    }

    pub fn prompt(&self, request: &WorkRequest, inputs: &PromptInputs) -> Result<String> {
        let task = TaskSpec { status: Status::Doing, ..request.task.clone() };
        self.build_prompt(|prompts| {
            prompts.attempt(self.label.kind, request, &format!("{:#}", task_json(&task)), inputs)
        })
    }
}
