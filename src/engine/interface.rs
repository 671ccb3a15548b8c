//! What goes into the engine, and what comes out.

use std::time::Duration;

use crate::model::{
    Attention, Backlog, CheckoutId, Code, Conclusion, Document, Entry, Evidence, Exit, ForgeLink, Home,
    LabelWatch, Location, Node, Offer, Operation, OperationId, Problem, Request, Resources, Run, RunId,
    ScheduleId, SessionId, State, TaskFileEdit, TaskFileState, Usage,
};

/// What a controller was started for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    /// To work on every run.
    #[default]
    AllRuns,
    /// To work on the objectives, as for `looper do`. The current run only has its requests answered.
    Objectives,
    /// To answer one request while no controller is running. It calls no agent.
    OneOff,
}

/// What the command that starts a controller asks of it, besides its settings.
#[derive(Clone, Debug, Default)]
pub struct StartOptions {
    pub mode: Mode,
    /// Exit when nothing is left to do.
    pub once: bool,
    /// With only objectives, stay for as long as one has an open pull request or waits for an answer on its issue.
    pub stays_for_forge: bool,
    /// Give each issue with this label a run.
    pub label: Option<LabelWatch>,
    /// Where a new run of the task file opens its pull request, if the command has found that out.
    pub link: Option<ForgeLink>,
    /// Set the current run aside.
    pub new_run: bool,
    /// Publish the current run's work with no check. This is not a term, so a restart checks again.
    pub no_verify: bool,
    /// Plan and try the commands, call no worker, and exit.
    pub plan_only: bool,
    /// The settings were given for a side run, so the current run takes none of them.
    pub is_for_side_run: bool,
    /// Go on with a fetched run that was still going elsewhere.
    pub take_over: bool,
    /// The user has just agreed that agents run with their permission prompts off.
    pub has_consent: bool,
    /// Absent for a command that runs none of a run's commands, and so leaves all terms alone.
    pub offer: Option<Offer>,
}

/// What a controller has found out about the place where it starts.
#[derive(Clone, Debug)]
pub struct StartFacts {
    pub session: SessionId,
    pub checkout: CheckoutId,
    pub home: Home,
    pub location: Location,
    /// The task file as `HEAD` has it.
    pub committed_backlog: Option<Backlog>,
    /// The project has documents that a backlog could be planned from.
    pub has_requirements: bool,
    /// One of them can be nothing but requirements, as `PROJECT.md` is.
    pub has_plain_requirements: bool,
    /// The project has more than documents, so a check might pass before any work.
    pub has_code: bool,
    /// The branch that is checked out.
    pub branch: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Input {
    /// The first input.
    Start {
        task_file: TaskFileState,
        /// Results that were saved just before a crash, and are not in the journal yet.
        recovered: Vec<Finished>,
        /// What earlier sessions on this machine did not clean up.
        leftovers: Vec<Resources>,
    },
    /// The task file changed. This is also the answer to [`Effect::EditTaskFile`].
    TaskFile(TaskFileState),
    /// The same for the task file of a side run, and for [`Effect::EditSideFile`]. It also comes when that run is new.
    SideFile(RunId, TaskFileState),
    /// The current run's task file is in another place now, perhaps with the project's folder. This may come before
    /// [`Input::Start`].
    TaskFileMoved(Location),
    /// The files that a schedule watches are like this now. `changed` leaves out what the schedule published itself, and
    /// is absent at the first look of a session.
    Watched {
        schedule: ScheduleId,
        digest: String,
        changed: Option<Vec<String>>,
    },
    /// The current run's `completion_doc` was edited.
    Criteria(Document),
    /// Something in the working directory may have changed.
    Look,
    Checkpoint(OperationId, Code),
    /// What a running operation has used so far. It is sent only where there is a limit on that.
    Usage(OperationId, Usage),
    /// A runner has found a node for the operation.
    Placed(OperationId, Node),
    Finished(Box<Finished>),
    /// The time that the engine asked to be woken at has come.
    Tick,
    /// The machine was suspended for this long since the last step.
    Slept(Duration),
    /// The machine's clock was set back by this much since the last step.
    ClockSetBack(Duration),
    /// The disk has too little room, or enough again.
    DiskSpace(Option<Attention>),
    Interrupt,
    /// An earlier run, read back from the journal because the next request is about it.
    EarlierRun(Box<Run>),
    Request(Request),
    /// The task file could not be written. A side run's is named.
    Fault(Option<RunId>, Problem),
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub operation: OperationId,
    pub conclusion: Conclusion,
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Start(Box<Operation>),
    Cancel(OperationId),
    EditTaskFile(TaskFileEdit),
    EditSideFile(RunId, TaskFileEdit),
    Exit(Exit),
}

/// The entries must be in the journal before any of the effects begins.
#[derive(Debug, Default)]
pub struct Step {
    pub entries: Vec<Entry>,
    pub effects: Vec<Effect>,
}

impl Mode {
    /// The one place that decides whether a run gets agents, or only has its requests answered.
    pub fn works_on(self, run: &Run, state: &State) -> bool {
        match self {
            Self::OneOff => false,
            _ if state.current.as_ref() == Some(&run.id) || run.is_side_run() => self == Self::AllRuns,
            _ => run.source.objective().is_some(),
        }
    }
}

impl Input {
    pub fn results(&self) -> &[Finished] {
        match self {
            Self::Start { recovered, .. } => recovered,
            Self::Finished(finished) => std::slice::from_ref(finished),
            _ => &[],
        }
    }
}
