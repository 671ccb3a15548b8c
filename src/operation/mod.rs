//! Carries out one job, from its setup to its cleanup, and says how it went. An operation decides nothing
//! and never touches the journal.

mod agent;
mod check;
mod evidence;
mod exec;
mod git;
mod relay;
mod schedule;

use std::cell::Cell;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use bstr::BString;

pub use self::check::hidden::FAILURES as HIDDEN_FAILURES;
use crate::git::{Repository, Scratch};
use crate::model::secrets::Masker;
use crate::model::{
    Attempt, CheckoutId, Code, CommitId, Conclusion, Context, Failure, Job, Label, Memory, Occurrence,
    Operation, Outcome, Problem, ProjectPath, ResourcePrefix, Resources, Result, Runner, Sandbox, SessionId,
    Settings, Signal, Trail, TreeId, Usage,
};
use crate::process::guardian_program;
use crate::runtime::{Ledger, Pool, RuntimeDir};
use crate::workspace::{Caching, Workspace};

/// What is particular to the machine that operations run on.
pub struct Machine {
    pub scratch: Scratch,
    pub runtime: RuntimeDir,
    pub ledger: Ledger,
    pub settings: Settings,
    pub masker: Masker,
    pub guardian: PathBuf,
    pub checkout: CheckoutId,
    pub session: SessionId,
    /// It runs operations for a controller somewhere else.
    pub is_node: bool,
    /// The runners that have found a node in this session.
    proven_runners: Mutex<Vec<Runner>>,
}

impl Machine {
    pub fn new(
        repository: Repository,
        runtime: RuntimeDir,
        session: &SessionId,
        ledger: Ledger,
        settings: Settings,
        masker: Masker,
    ) -> Result<Self> {
        let runtime = runtime.prepare()?;
        Ok(Self {
            checkout: repository.checkout_id()?,
            session: session.clone(),
            scratch: Scratch::create(repository, runtime.objects(session))?,
            guardian: guardian_program(&runtime.path).cannot("find Looper's own program")?,
            runtime,
            ledger,
            settings,
            masker,
            is_node: false,
            proven_runners: Mutex::default(),
        })
    }

    /// Makes a deleted runtime directory anew. No operation may be running.
    pub fn renew_if_deleted(&self) -> Result<()> {
        if !self.scratch.exists() {
            self.runtime.clone().prepare()?;
            Scratch::create(self.scratch.repository.clone(), self.runtime.objects(&self.session))?;
            guardian_program(&self.runtime.path).cannot("find Looper's own program")?;
        }
        Ok(())
    }

    pub fn resource_prefix(&self, label: &Label) -> ResourcePrefix {
        ResourcePrefix::of(&self.checkout, &label.id)
    }
}

pub struct Performed {
    pub conclusion: Conclusion,
    /// Prompts and logs by name, masked and capped.
    pub evidence: Vec<(BString, Vec<u8>)>,
}

/// Blocks until the job is done or `cancelled` is set. `signal` returns once it has dealt with its message.
/// The operation's folder stays, so that a restart can salvage from it until the result is journalled.
pub fn perform(
    operation: &Operation,
    machine: &Machine,
    cancelled: &AtomicBool,
    signal: &dyn Fn(Signal) -> Result<()>,
) -> Performed {
    at_site(&operation.label, &operation.task_file, machine, cancelled, signal, |site| {
        site.folder.clone_from(&operation.folder);
        site.model.clone_from(&operation.model);
        site.occurrence = operation.occurrence.as_deref().cloned();
        site.run(operation)
    })
}

/// Takes what an agent call of a session that crashed has left: its usage, and for the worker of `attempt` its
/// files and reply.
pub fn salvage(
    label: &Label,
    task_file: &ProjectPath,
    attempt: Option<&Attempt>,
    machine: &Machine,
    signal: &dyn Fn(Signal) -> Result<()>,
) -> Performed {
    let mut performed =
        at_site(label, task_file, machine, &AtomicBool::new(false), signal, |site| site.salvage(attempt));
    performed.conclusion.is_salvaged = true;
    performed
}

fn at_site(
    label: &Label,
    task_file: &ProjectPath,
    machine: &Machine,
    cancelled: &AtomicBool,
    signal: &dyn Fn(Signal) -> Result<()>,
    act: impl FnOnce(&mut Site) -> Flow<Outcome>,
) -> Performed {
    let mut site = Site {
        started: Instant::now(),
        machine,
        label,
        task_file,
        folder: None,
        model: None,
        occurrence: None,
        sandbox: machine.settings.sandbox.clone(),
        trail: Trail::default(),
        directory: machine.runtime.operation(&label.id),
        cancelled,
        signal,
        agent: None,
        usage: Usage::default(),
        code: None,
        peak_memory: Cell::new(None),
        resources: None,
        is_hidden: false,
        is_batch: false,
    };
    let outcome = act(&mut site).unwrap_or_else(|Ended(outcome)| *outcome);
    let outcome = match outcome {
        Outcome::Fault(_) | Outcome::Stranded(_) | Outcome::Failed(_) if !machine.scratch.exists() => {
            Outcome::Fault(Problem::new(
                format!("the runtime directory {} was deleted", machine.runtime.path.display()),
                "Run `looper` again; it goes on from what is recorded in git.",
            ))
        }
        outcome => evidence::masked(outcome, &machine.masker),
    };
    let evidence = evidence::collect(&site.evidence_dir(), &machine.masker);
    let Site { agent, usage, code, peak_memory, resources, trail, started, .. } = site;
    let usage = Usage { peak_memory_bytes: peak_memory.get(), ..usage };
    Performed {
        conclusion: Conclusion {
            outcome,
            code,
            agent,
            usage,
            seconds: seconds_since(started),
            is_salvaged: false,
            resources,
            trail,
        },
        evidence,
    }
}

/// One running operation's folder and what it has gathered so far.
struct Site<'a> {
    machine: &'a Machine,
    label: &'a Label,
    task_file: &'a ProjectPath,
    folder: Option<ProjectPath>,
    model: Option<String>,
    occurrence: Option<(Occurrence, Memory)>,
    sandbox: Option<Sandbox>,
    trail: Trail,
    directory: PathBuf,
    started: Instant,
    cancelled: &'a AtomicBool,
    signal: &'a dyn Fn(Signal) -> Result<()>,
    agent: Option<String>,
    usage: Usage,
    code: Option<Code>,
    peak_memory: Cell<Option<u64>>,
    resources: Option<Resources>,
    /// For now, logs and artifacts go where they are not collected.
    is_hidden: bool,
    /// It checks several tasks, of which its label names only the last.
    is_batch: bool,
}

/// An outcome that cuts the operation short, so that `?` can carry it out.
struct Ended(Box<Outcome>);

type Flow<T> = Result<T, Ended>;

impl Ended {
    /// For a step whose failure is only recorded.
    fn cause(&self) -> &str {
        if let Outcome::Fault(problem) = self.0.as_ref() { &problem.cause } else { "it was interrupted" }
    }
}

impl From<Outcome> for Ended {
    fn from(outcome: Outcome) -> Self {
        Self(Box::new(outcome))
    }
}

impl From<Problem> for Ended {
    fn from(problem: Problem) -> Self {
        Outcome::Fault(problem).into()
    }
}

impl From<Failure> for Ended {
    fn from(failure: Failure) -> Self {
        Outcome::Failed(failure).into()
    }
}

impl<'a> Site<'a> {
    fn run(&mut self, operation: &Operation) -> Flow<Outcome> {
        // Without its parents: if the runtime directory was deleted, the scratch objects went with it.
        let _ = DirBuilder::new().mode(0o700).create(self.machine.runtime.operations());
        DirBuilder::new().mode(0o700).create(&self.directory).cannot_at("create", &self.directory)?;
        if !self.label.kind.is_bookkeeping() {
            for folder in [self.artifact_dir(), self.context_dir()] {
                std::fs::create_dir_all(&folder).cannot_at("create", &folder)?;
            }
            if let Some(runner) = self.machine.settings.policy.runners.of(self.label.kind) {
                return self.relay(runner, operation);
            }
            self.take_job_terms()?;
        }
        match &operation.job {
            Job::Observe(job) => self.observe(job),
            Job::Plan(job) => self.plan(job),
            Job::Work(job) => self.work(job),
            Job::Report(job) => self.report(job),
            Job::Diagnose(job) => self.diagnose(job),
            Job::Merge(job) => self.merge(job),
            Job::Check(job) | Job::Probe(job) => self.check(job),
            Job::Publish(job) => self.publish(job),
            Job::Deliver(job) => self.deliver(job),
            Job::Review(job) | Job::InterimReview(job) => self.review(job),
            Job::Consult(job) => self.consult(job),
            Job::CleanUp(job) => self.clean_up_leftover(job),
            Job::Hook(notification) => self.call_hook(notification),
            Job::Ask(job) => self.ask(job),
            Job::Shell(job) => self.run_shell_job(job),
            Job::Poll(job) => self.poll(job),
            Job::Postrun(job) => self.postrun(job),
        }
    }

    fn evidence_dir(&self) -> PathBuf {
        if self.is_hidden {
            self.directory.join("hidden")
        } else {
            self.machine.runtime.evidence(&self.label.id)
        }
    }

    fn artifact_dir(&self) -> PathBuf {
        if self.is_hidden {
            self.evidence_dir().join("artifacts")
        } else {
            self.machine.runtime.artifacts(&self.label.id)
        }
    }

    fn context_dir(&self) -> PathBuf {
        self.evidence_dir().join("context")
    }

    /// The project's folder from the top of the repository.
    fn folder(&self) -> &str {
        self.folder.as_ref().map_or("", AsRef::as_ref)
    }

    /// Where agents and commands start. The project's folder may have no file in git yet, or have become a link.
    fn project_in(&self, workspace: &Workspace) -> PathBuf {
        let folder = self
            .folder
            .as_ref()
            .map_or_else(|| workspace.path().to_owned(), |folder| workspace.path().join(folder.as_ref()));
        let mut below_the_top = folder.ancestors().take_while(|path| *path != workspace.path());
        let is_usable = !below_the_top.any(Path::is_symlink) && std::fs::create_dir_all(&folder).is_ok();
        if is_usable { folder } else { workspace.path().to_owned() }
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// `log` names the file of the evidence that is growing.
    fn activity(&self, words: impl Into<String>, log: Option<&str>) {
        let _ = (self.signal)(Signal::Activity { words: words.into(), log: log.map(Into::into) });
    }

    fn keep(&self, commit: &CommitId, known: Vec<CommitId>) -> Result<()> {
        if known.contains(commit) {
            return Ok(());
        }
        (self.signal)(Signal::Keep { commit: commit.clone(), known })
    }

    fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.machine.scratch.objects().tree_of(commit)
    }

    fn workspace(
        &self,
        pool: Pool,
        head: &CommitId,
        files: &TreeId,
        caching: Caching,
    ) -> Result<Workspace<'a>> {
        self.activity("preparing a workspace", None);
        // An agent finds a conversation again only in the folder where it began.
        let pool = self.kept_conversation().map_or(pool, |(own, _)| Pool::Conversation(own.schedule));
        let slot = self.machine.runtime.claim(pool, &self.label.id)?;
        let mut workspace = Workspace::prepare(&self.machine.scratch, slot, head, files, caching)?;
        workspace.takes_copies_away = self.machine.is_node;
        Ok(workspace)
    }
}

fn seconds_since(started: Instant) -> f64 {
    (started.elapsed().as_secs_f64() * 1000.0).round() / 1000.0
}
