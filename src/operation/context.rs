//! The state of one running operation: its folders, its settings and what it has gathered so far.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::machine::Machine;
use crate::model::{
    AgentChoice, Backend, Code, CommandSet, CommitId, Context, Document, KeptContext, Label, OperationKind,
    ProjectPath, Resources, Result, RunSettings, ScheduleUpdate, ScheduledTask, Signal, TreeId, Usage,
};
use crate::process::{LogError, proven_backend};
use crate::runtime::Pool;
use crate::workspace::{Caching, Seeds, Workspace};

/// Created by `perform`, and dropped when the operation ends.
pub struct OperationContext<'a> {
    pub machine: &'a Machine,
    pub label: &'a Label,
    pub task_file: &'a ProjectPath,
    pub folder: Option<ProjectPath>,
    /// The terms of its run.
    pub terms: Arc<RunSettings>,
    /// The agent that it is to call, if any.
    pub agent: Option<AgentChoice>,
    /// As in `Operation`.
    pub share_usd: Option<f64>,
    pub uses_forge: bool,
    pub uncommitted: Vec<Document>,
    pub scheduled: Option<(ScheduledTask, KeptContext)>,

    pub schedule_update: ScheduleUpdate,
    pub directory: PathBuf,
    pub started: Instant,
    pub cancelled: &'a AtomicBool,
    pub signal: &'a dyn Fn(Signal) -> Result<()>,
    /// The name of that agent, once it has been called.
    pub called_agent: Option<String>,
    pub usage: Usage,
    pub code: Option<Code>,
    pub peak_memory: Cell<Option<u64>>,
    pub resources: Option<Resources>,
    /// Set while a hidden check runs. Logs and artifacts then go to a folder that is not collected as
    /// evidence.
    pub is_hidden: bool,
    /// Set if the operation checks several tasks at once. Its label names only the last.
    pub batch_base: Option<CommitId>,
}

impl<'a> OperationContext<'a> {
    pub fn new(
        machine: &'a Machine,
        label: &'a Label,
        task_file: &'a ProjectPath,
        terms: Arc<RunSettings>,
        cancelled: &'a AtomicBool,
        signal: &'a dyn Fn(Signal) -> Result<()>,
    ) -> Self {
        Self {
            machine,
            label,
            task_file,
            folder: None,
            terms,
            agent: None,
            scheduled: None,
            share_usd: None,
            uses_forge: false,
            uncommitted: Vec::new(),
            schedule_update: ScheduleUpdate::default(),
            directory: machine.runtime.operation(&label.id),
            started: Instant::now(),
            cancelled,
            signal,
            called_agent: None,
            usage: Usage::default(),
            code: None,
            peak_memory: Cell::new(None),
            resources: None,
            is_hidden: false,
            batch_base: None,
        }
    }

    pub fn evidence_dir(&self) -> PathBuf {
        if self.is_hidden {
            self.directory.join("hidden")
        } else {
            self.machine.runtime.evidence(&self.label.id)
        }
    }

    pub fn artifact_dir(&self) -> PathBuf {
        if self.is_hidden {
            self.evidence_dir().join("artifacts")
        } else {
            self.machine.runtime.artifacts(&self.label.id)
        }
    }

    pub fn context_dir(&self) -> PathBuf {
        self.evidence_dir().join("context")
    }

    /// The project's folder from the top of the repository.
    pub fn folder(&self) -> &str {
        self.folder.as_ref().map_or("", AsRef::as_ref)
    }

    /// Where agents and commands start. The project's folder may have no file in git yet, or have become a link.
    pub fn project_in(&self, workspace: &Workspace) -> PathBuf {
        let folder = self
            .folder
            .as_ref()
            .map_or_else(|| workspace.path().to_owned(), |folder| workspace.path().join(folder.as_ref()));
        let mut below_the_top = folder.ancestors().take_while(|path| *path != workspace.path());
        let is_usable = !below_the_top.any(Path::is_symlink) && std::fs::create_dir_all(&folder).is_ok();
        if is_usable { folder } else { workspace.path().to_owned() }
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// `log` names the file of the evidence that is growing.
    pub fn activity(&self, words: impl Into<String>, log: Option<&str>) {
        (self.signal)(Signal::Activity { words: words.into(), log: log.map(Into::into) })
            .log_error("report activity");
    }

    pub fn keep(&self, commit: &CommitId, known: Vec<CommitId>) -> Result<()> {
        if known.contains(commit) {
            return Ok(());
        }
        (self.signal)(Signal::Keep { commit: commit.clone(), known })
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.machine.scratch.objects().tree_of(commit)
    }

    pub fn workspace(
        &self,
        pool: Pool,
        head: &CommitId,
        files: &TreeId,
        caching: Caching,
    ) -> Result<Workspace<'a>> {
        self.activity("preparing a workspace", None);
        // An agent finds a conversation again only in the folder where it began.
        let pool =
            self.kept_conversation().map_or(pool, |(scheduled, _)| Pool::Conversation(scheduled.schedule));
        let slot = self.machine.runtime.claim(pool, &self.label.id)?;
        let seeds = Seeds {
            folder: self.machine.runtime.seeds()?,
            operation: self.label.id.clone(),
            origin: self.machine.runtime.first_check_slot(),
            has_alias: proven_backend(self.terms.sandbox, !self.terms.check_network)
                == Ok(Some(Backend::Bubblewrap)),
        };
        let mut workspace = Workspace::prepare(&self.machine.scratch, slot, head, files, caching, seeds)?;
        workspace.removes_included_files = self.machine.is_node;
        self.squash_batch(&workspace, head).map(|()| workspace)
    }

    /// A workspace with the files of `commit` and no caches, for an operation whose edits are dropped.
    pub fn throwaway_workspace(&self, commit: &CommitId) -> Result<Workspace<'a>> {
        self.workspace(Pool::Throwaway, commit, &self.tree_of(commit)?, Caching::Never)
    }

    /// The same with caches, since a reviewer may build and run the tests.
    pub fn review_workspace(&self, commit: &CommitId, command_set: &CommandSet) -> Result<Workspace<'a>> {
        self.workspace(Pool::Throwaway, commit, &self.tree_of(commit)?, Caching::Reuse(command_set))
    }

    /// A script that reads `git diff HEAD~` has to see the work of all the tasks.
    pub fn squash_batch(&self, workspace: &Workspace, head: &CommitId) -> Result<()> {
        self.batch_base.as_ref().map_or(Ok(()), |base| workspace.squash(base, head))
    }

    pub fn kept_conversation(&self) -> Option<&(ScheduledTask, KeptContext)> {
        self.scheduled.as_ref().filter(|(scheduled, _)| {
            scheduled.options.keep_context
                && matches!(self.label.kind, OperationKind::Work | OperationKind::Ask)
        })
    }

    pub fn write_evidence(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.evidence_dir().join(name);
        std::fs::write(&path, content).cannot_at("write", &path)
    }

    /// Where git notes the commands that a worker runs.
    pub fn git_log(&self) -> PathBuf {
        self.directory.join("git-commands.log")
    }

    pub fn items_file(&self) -> PathBuf {
        self.context_dir().join("items.txt")
    }
}

pub fn seconds_since(started: Instant) -> f64 {
    (started.elapsed().as_secs_f64() * 1000.0).round() / 1000.0
}
