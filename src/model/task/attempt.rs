//! One worker's go at a task: its code, and what has gone wrong with it so far.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    Acceptance, Approval, AttemptId, CommitId, Conflicts, Finding, ProofProgress, RecordedFailure,
    Rejections, TaskId, Usage,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    pub id: AttemptId,
    pub stage: Stage,
    pub code: Option<Code>,
    /// The commit that this attempt takes back, if it is an undo.
    pub undoes: Option<CommitId>,
    pub repairs: u32,
    /// How many entries of `escalate` have had it, and how many repairs it had used when the last took over.
    pub escalations: usize,
    pub repairs_before_escalation: u32,
    /// Each agent that has worked on it, with its model. The latest is last.
    pub workers: Vec<String>,
    /// How often a diagnosis replaced a command. That costs no repair, so it has a bound of its own.
    pub command_fixes: u32,
    pub last_failure: Option<RecordedFailure>,
    pub conflicts: Conflicts,
    /// The other tasks whose own checks its result has broken. From then on it has to pass those too.
    pub broken_checks_of: BTreeSet<TaskId>,
    /// The last worker passed `idle_timeout`.
    pub went_idle: bool,
    /// Its work has made a check flaky at some point.
    pub was_flaky: bool,
    /// Defects that its workers saw elsewhere. They become tasks once this work is done.
    pub follow_ups: Vec<Finding>,
    /// For the files as they last were when they were finished.
    pub proof: Option<Box<ProofProgress>>,
    pub acceptance: Option<Acceptance>,
    pub unusable_reviews: Rejections,
    /// Approvals of changes that may weaken the checks.
    pub approvals: Vec<Approval>,
    /// The files, as a commit, to which the last of those applies whatever another proof of them finds.
    pub approved_head: Option<CommitId>,
    /// The user's uncommitted files that they have allowed it to delete.
    pub approved_deletions: Vec<String>,
    /// The earlier workers' tries, for the one that takes over.
    pub tries: Vec<EarlierTry>,
    /// What the worker last said it did.
    pub summary: String,
    pub description: Description,
    /// A hash of the `format` command, and of the files as it left them.
    pub formatted: Option<String>,
    pub agent: String,
    pub usage: Usage,
}

/// What the workers have said of a task's whole change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub commit_message: String,
    /// What they chose where the task left room.
    pub decisions: Vec<String>,
}

impl Description {
    /// A later worker repeats only what it changes.
    pub fn update(&mut self, Self { commit_message, decisions }: Self) {
        const DECISIONS_KEPT: usize = 20;
        if !commit_message.trim().is_empty() {
            self.commit_message = commit_message;
        }
        for decision in decisions.into_iter().filter(|decision| !decision.trim().is_empty()) {
            if self.decisions.len() < DECISIONS_KEPT && !self.decisions.contains(&decision) {
                self.decisions.push(decision);
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierTry {
    pub summary: String,
    pub failure: String,
}

/// What the attempt needs next.
#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Work,
    /// The worker's reply was unusable, for this reason.
    Report(Box<RecordedFailure>),
    Diagnose,
    /// The work is finished, and needs its proof and then the merge queue.
    Queued,
    /// Its tests fail until this task makes them pass.
    DeliveredWith(TaskId),
}

impl Attempt {
    pub fn has_edits(&self) -> bool {
        self.code.as_ref().is_some_and(|code| code.edited)
    }

    /// The approval that its proof calls for, if it has that.
    pub fn approval(&self) -> Option<&Approval> {
        if self.code.as_ref().is_some_and(|code| Some(&code.head) == self.approved_head.as_ref()) {
            return self.approvals.last();
        }
        let suspicion = self.proof.as_ref()?.answers()?.suspicion.as_ref()?;
        self.approvals.iter().find(|approval| approval.suspicion.change == suspicion.change)
    }

    /// What a reviewer said on accepting its files as they are now.
    pub fn acceptance(&self) -> Option<&String> {
        let head = &self.code.as_ref()?.head;
        self.acceptance.as_ref().filter(|accepted| accepted.head == *head).map(|accepted| &accepted.summary)
    }

    pub fn new(id: AttemptId) -> Self {
        Self {
            id,
            stage: Stage::Work,
            code: None,
            undoes: None,
            repairs: 0,
            escalations: 0,
            repairs_before_escalation: 0,
            workers: Vec::new(),
            command_fixes: 0,
            last_failure: None,
            conflicts: Conflicts::default(),
            broken_checks_of: BTreeSet::new(),
            went_idle: false,
            was_flaky: false,
            follow_ups: Vec::new(),
            proof: None,
            acceptance: None,
            unusable_reviews: Rejections::default(),
            approvals: Vec::new(),
            approved_head: None,
            approved_deletions: Vec::new(),
            tries: Vec::new(),
            summary: String::new(),
            description: Description::default(),
            formatted: None,
            agent: String::new(),
            usage: Usage::default(),
        }
    }
}

/// The attempt's change is the difference between `base`, a commit of the run's line, and `head`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    pub base: CommitId,
    pub head: CommitId,
    /// False while the files hold nothing but the base and what setup did to it.
    pub edited: bool,
    /// Looper put conflict markers into these files at some point.
    pub conflicted: bool,
    /// Files that the worker left and the snapshot did not take.
    pub withheld: Vec<Withheld>,
    /// The folder that holds copies of them, on the machine where the worker ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_in: Option<String>,
}

impl Code {
    /// The commits from `base` to `head` have one line as their message, which starts so and goes on with the task's id.
    pub const SUBJECT_START: &str = "Work on ";
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Withheld {
    pub path: String,
    pub reason: WithheldReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WithheldReason {
    Secret,
    Huge,
    NestedRepository,
    Unignored,
    Included,
    EscapingLink,
    Submodule,
    Generated,
    Worktree,
    Ignored,
    OverTotal,
    Unreadable,
    OlderVersion,
}

impl WithheldReason {
    /// Whether the worker has to be told before its result counts. Local and ignored files are meant to stay out.
    pub fn is_missing_work(self) -> bool {
        !matches!(self, Self::Included | Self::Ignored)
    }
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let reason = match self.reason {
            WithheldReason::Secret => "looks like a secret",
            WithheldReason::Huge => "too large",
            WithheldReason::NestedRepository => "a nested git repository",
            WithheldReason::Unignored => "you ignored it, and an agent changed .gitignore",
            WithheldReason::Included => "listed in .worktreeinclude, or your own agent settings",
            WithheldReason::EscapingLink => "a symbolic link that leaves the project",
            WithheldReason::Submodule => "a change to a submodule, which only the user may make",
            WithheldReason::Generated => "dependencies or a cache, which belong in .gitignore",
            WithheldReason::Worktree => "a git worktree or clone of the project",
            WithheldReason::Ignored => "git ignores it",
            WithheldReason::OverTotal => "past the limit on the total size of files that git does not track",
            WithheldReason::Unreadable => "no permission to read it",
            WithheldReason::OlderVersion => "a git command took it back to an older version",
        };
        write!(f, "{} ({reason})", self.path)
    }
}
