//! Carries out operations for a command that has no controller. It takes no lock, and leaves nothing behind.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::cli::project::Project;
use crate::config::{self, Flags};
use crate::controller;
use crate::git::Scratch;
use crate::model::{
    Context, Location, NoResult, Operation, OperationRequest, OperationResult, Problem, ProjectPath, Result,
    RunSettings, SessionId,
};
use crate::operation::{Machine, perform};
use crate::process::on_interrupt;
use crate::runtime::{CleanupScripts, RuntimeDir};

pub struct Standalone {
    machine: Machine,
    operations: u64,
    is_interrupted: Arc<AtomicBool>,
    _folder: tempfile::TempDir,
}

impl Standalone {
    pub fn new(project: &Project, flags: &Flags) -> Result<Self> {
        let (repository, settings) =
            (project.require_repository()?, config::settings(&project.layers(flags)?)?);
        // Not in the temporary folder, which is often too small for a build.
        let parent = RuntimeDir { path: settings.runtime_parent.clone() }.prepare()?.path;
        let folder =
            tempfile::Builder::new().prefix("once-").tempdir_in(&parent).cannot_at("write into", &parent)?;
        let machine = Machine::new(
            repository.clone(),
            RuntimeDir { path: folder.path().to_owned() },
            &SessionId::from_random(fastrand::u32(..)),
            CleanupScripts::new(folder.path().to_owned(), repository.home()?),
            settings,
            controller::masker()?,
        )?;
        let is_interrupted = Arc::new(AtomicBool::new(false));
        let flag = is_interrupted.clone();
        on_interrupt(move || flag.store(true, Ordering::Relaxed)).cannot("listen for signals")?;
        Ok(Self { machine, operations: 0, is_interrupted, _folder: folder })
    }

    pub fn scratch(&self) -> &Scratch {
        &self.machine.scratch
    }

    /// It belongs to no task.
    pub fn operation(
        &mut self,
        request: OperationRequest,
        terms: Arc<RunSettings>,
        folder: Option<ProjectPath>,
    ) -> Operation {
        self.operations += 1;
        let session = &self.machine.session;
        let (id, run) = (session.operation(self.operations), session.run(0));
        Operation::plain(
            id,
            run,
            terms,
            Location { task_file: ProjectPath::default_task_file(), folder },
            request,
        )
    }

    pub fn perform(&self, operation: &Operation) -> Result<OperationResult> {
        let outcome = perform(operation, &self.machine, &self.is_interrupted, &|_| Ok(())).conclusion.outcome;
        outcome.map_err(|reason| match reason {
            NoResult::Fault(problem) => problem,
            NoResult::NodeLost { why, .. } => Problem::of_machine(why),
            _ => Problem::new("it was interrupted", "Nothing was changed."),
        })
    }
}
