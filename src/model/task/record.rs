//! What Looper knows about one task of a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    AgentName, Attempt, CommitId, Conflicts, ContractHash, DEFERRED_TAG, Description, Failure, Finding,
    FinishedWork, NoteNumber, OPERATOR_TAG, Obstacle, PROJECT_DONE_TAG, ProofState, Receipt, ScheduleAction,
    ScheduleId, ScheduledTask, Scope, Stage, Status, TaskId, TaskSpec, TaskTotals, text,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// The task as the task file last showed it. The user's edits are what differs from this.
    pub spec: TaskSpec,
    pub contract_hash: ContractHash,
    pub listing: Listing,
    pub status: Status,
    /// The latest reason for being blocked. It outlasts the status, for the next worker to read.
    pub block: Option<Block>,
    /// Absent until the planner has seen this contract.
    pub scope: Option<Scope>,
    pub attempt: Option<Attempt>,
    pub integrations: Vec<Integration>,
    /// The commits of this task's work in the user's name.
    pub landings: Vec<Integration>,
    pub provenance: Provenance,
    pub reopenings: u32,
    /// Its wording assigns it to the operator, who has not handed it over since.
    pub worded_for_operator: bool,
    /// The agent that works on it in place of the workers' agent.
    pub agent: Option<AgentName>,
    /// Set from a `looper redo` until the task is done again.
    pub redo: Option<Redo>,
    /// Later findings that named this task. They are no part of its contract.
    pub history: Vec<Finding>,
    pub totals: TaskTotals,
    /// Set if a schedule opened it.
    pub scheduled: Option<Box<ScheduledTask>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Provenance {
    /// The task file, or the planner's first draft of it.
    #[default]
    Backlog,
    /// `looper add`.
    Request,
    /// A review, a worker's follow-up or the final check.
    Finding,
    Schedule,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Redo {
    /// The notes that hold the user's feedback.
    pub feedback: Vec<NoteNumber>,
    /// The earlier work is on a branch of the user's, pushed or tagged, so the rework becomes a commit of its own.
    pub is_landed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Listing {
    /// Made by Looper and not yet in the task file.
    Unwritten,
    Listed,
    /// Deleted from the task file. The record stays, so putting the task back does not buy it again.
    Removed,
    /// Opened by a schedule. No task file lists it, and the backlog is complete without it.
    Scheduled,
    /// Brought by the run's pull request. The run has to finish it, but it has no place in the user's plan.
    OfPullRequest,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub reason: BlockReason,
    pub obstacle: Obstacle,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BlockReason {
    Operator,
    Worker,
    CannotSatisfy,
    Diagnosis,
    RepairLimit,
    Undone,
    Cancelled,
    JudgeEdited,
    /// The user has to decide on a change that may weaken the checks, or that deletes a file of theirs.
    Disputed,
    /// Its checked work cannot be written to the working directory yet.
    PathInTheWay,
    /// The sandbox or a workspace denies its checks something, or git refuses its commit. Each start tries again.
    Denied,
    /// Agents have added all the work that they may without the user.
    FindingLimit,
    /// These three stop the backlog's whole run, but only the task of a `looper do`.
    Budget,
    Fault,
    BranchTaken,
}

impl BlockReason {
    /// Whether agents tried and got stuck, so that an answer or a better command may help.
    pub fn is_agents(self) -> bool {
        matches!(self, Self::Worker | Self::CannotSatisfy | Self::Diagnosis | Self::RepairLimit)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Integration {
    pub commit: CommitId,
    pub time: jiff::Timestamp,
    pub contract_hash: ContractHash,
    /// The user kept a directory from which this work was gone.
    pub lost: bool,
    /// The user asked for the task to be done again.
    pub requeued: bool,
    pub description: Description,
    /// What its last worker said, for the tasks that build on it.
    pub summary: String,
    pub receipt: Receipt,
}

impl Integration {
    pub fn new(
        commit: CommitId,
        time: jiff::Timestamp,
        contract_hash: ContractHash,
        receipt: Receipt,
    ) -> Self {
        let (description, summary) = Default::default();
        Self { commit, time, contract_hash, lost: false, requeued: false, description, summary, receipt }
    }
}

impl Task {
    pub fn new(spec: TaskSpec, listing: Listing) -> Self {
        Self {
            contract_hash: spec.contract.hash(),
            listing,
            status: spec.status,
            block: (spec.status == Status::Blocked).then(|| Block::by_operator(&spec)),
            scope: None,
            attempt: None,
            integrations: Vec::new(),
            landings: Vec::new(),
            provenance: Provenance::default(),
            reopenings: 0,
            worded_for_operator: spec.contract.is_worded_for_operator(),
            agent: None,
            redo: None,
            history: Vec::new(),
            totals: TaskTotals::default(),
            scheduled: None,
            spec,
        }
    }

    /// Whether the run has to finish this task.
    pub fn is_required(&self) -> bool {
        self.is_listed() && !self.spec.has_tag(PROJECT_DONE_TAG)
    }

    /// Whether it is one of the backlog: in the task file, on its way there, or brought by the pull request.
    pub fn is_listed(&self) -> bool {
        matches!(self.listing, Listing::Listed | Listing::Unwritten | Listing::OfPullRequest)
    }

    pub fn is_scheduled(&self) -> bool {
        self.listing == Listing::Scheduled
    }

    /// Whether it can be worked on and steered at all.
    pub fn is_workable(&self) -> bool {
        self.is_required() || self.is_scheduled()
    }

    /// False for a schedule's question or command, which leaves no files.
    pub fn needs_a_worker(&self) -> bool {
        self.scheduled.as_ref().is_none_or(|own| matches!(own.action, ScheduleAction::Prompt { .. }))
    }

    /// The only tasks that it follows, if the planner has said so of a checklist's task.
    pub fn only_after(&self) -> Option<&Vec<TaskId>> {
        self.spec.position.and(self.scope.as_ref())?.only_after.as_ref()
    }

    /// The check of this task alone: its schedule's, or else the planner's.
    pub fn own_check(&self) -> Option<&String> {
        let given = self.scheduled.as_ref().and_then(|own| own.options.verify.as_ref());
        given.or(self.planned_check())
    }

    pub fn is_unfinished(&self) -> bool {
        self.is_required() && self.status != Status::Done && !self.is_cancelled()
    }

    pub fn is_cancelled(&self) -> bool {
        self.block_reason() == Some(BlockReason::Cancelled)
    }

    pub fn is_for_operator(&self) -> bool {
        self.worded_for_operator || self.is_tagged_for_operator()
    }

    pub fn is_tagged_for_operator(&self) -> bool {
        self.spec.has_tag(OPERATOR_TAG) || self.spec.has_tag(DEFERRED_TAG)
    }

    /// Why it waits for the operator, if it does.
    pub fn block_reason(&self) -> Option<BlockReason> {
        let own = self.block.as_ref().map(|block| block.reason);
        let own = own.filter(|own| {
            !self.is_for_operator() || (*own == BlockReason::Cancelled && self.status == Status::Blocked)
        });
        (self.is_workable() && self.status != Status::Done && !self.is_open())
            .then(|| own.unwrap_or(BlockReason::Operator))
    }

    /// Changes when a request made against the task would come to mean something else.
    pub fn revision(&self) -> String {
        text::digest(
            serde_json::json!([self.contract_hash, self.status == Status::Done, self.reopenings])
                .to_string()
                .as_bytes(),
        )
    }

    /// Makes it open again. It keeps its saved work, and its count of repairs starts anew.
    pub fn reopen(&mut self) {
        (self.status, self.reopenings) = (Status::Todo, self.reopenings.saturating_add(1));
        if let Some(attempt) = &mut self.attempt {
            (attempt.repairs, attempt.command_fixes, attempt.went_idle) = (0, 0, false);
            (attempt.escalations, attempt.repairs_before_escalation) = (0, 0);
            attempt.conflicts = Conflicts::default();
            // Whatever made its checks fail may have been mended since.
            attempt.proof.take_if(|progress| progress.state == ProofState::ChecksFailed);
            if attempt.stage == Stage::Diagnose {
                attempt.stage = Stage::Work;
            }
        }
    }

    /// Whether agents should work on this task, now or once its dependencies are integrated.
    pub fn is_open(&self) -> bool {
        self.is_workable() && !self.is_for_operator() && matches!(self.status, Status::Todo | Status::Doing)
    }

    /// Whether the latest published work was for the contract as it stands.
    pub fn is_proven(&self) -> bool {
        let stands = |last: &&Integration| !last.lost && !last.requeued && last.receipt.undoes.is_none();
        self.integrations.last().filter(stands).is_some_and(|last| last.contract_hash == self.contract_hash)
    }

    /// That of its delivered work, while that stands.
    pub fn receipt(&self) -> Option<&Receipt> {
        self.integrations.last().filter(|_| self.is_proven()).map(|done| &done.receipt)
    }

    /// Its commits for the present contract that no undo has taken back, the newest first. A rework adds one.
    pub fn standing_work(&self) -> impl Iterator<Item = &Integration> {
        let stands = |done: &&Integration| {
            !done.lost && done.receipt.undoes.is_none() && done.contract_hash == self.contract_hash
        };
        self.integrations.iter().rev().take_while(stands)
    }

    pub fn is_being_undone(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| attempt.undoes.is_some())
    }

    /// The task as the task file should show it. Blockers that the user wrote are never taken out.
    pub fn desired_spec(&self) -> TaskSpec {
        TaskSpec { status: self.status, obstacle: self.desired_obstacle(), ..self.spec.clone() }
    }

    pub fn differs_from_file(&self) -> bool {
        self.status != self.spec.status || self.desired_obstacle() != self.spec.obstacle
    }

    fn desired_obstacle(&self) -> Obstacle {
        let mut shown = self.spec.obstacle.clone();
        let Some(Block { obstacle: ours, .. }) =
            self.block.as_ref().filter(|b| b.reason != BlockReason::Operator)
        else {
            return shown;
        };
        if self.status == Status::Blocked && self.spec.status == Status::Blocked {
            return shown;
        }
        shown.blockers.retain(|blocker| !ours.blockers.contains(blocker));
        if shown.unblock_when == ours.unblock_when {
            shown.unblock_when.clear();
        }
        if self.status == Status::Blocked {
            shown.blockers.extend(ours.blockers.iter().cloned());
            if shown.unblock_when.is_empty() {
                shown.unblock_when.clone_from(&ours.unblock_when);
            }
        }
        shown
    }

    /// The check that the planner gave it.
    pub fn planned_check(&self) -> Option<&String> {
        self.scope.as_ref()?.verify.as_ref()
    }

    pub fn schedule(&self) -> Option<ScheduleId> {
        Some(self.scheduled.as_ref()?.schedule)
    }

    pub fn last_failure(&self) -> Option<&Failure> {
        Some(&self.attempt.as_ref()?.last_failure.as_ref()?.failure)
    }

    /// It has been given to a worker, and is neither done nor blocked.
    pub fn is_under_way(&self) -> bool {
        self.status == Status::Doing && self.attempt.is_some()
    }

    /// Its work is finished, and needs no more than its proof and the merge queue.
    pub fn is_queued(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| attempt.stage == Stage::Queued)
    }

    /// The task that has to make its failing tests pass.
    pub fn delivered_with(&self) -> Option<&TaskId> {
        if let Stage::DeliveredWith(task) = &self.attempt.as_ref()?.stage { Some(task) } else { None }
    }

    pub fn has_failed_its_proof(&self) -> bool {
        let progress = self.attempt.as_ref().and_then(|attempt| attempt.proof.as_ref());
        progress.is_some_and(|progress| progress.state == ProofState::ChecksFailed)
    }

    pub fn finished_work(&self) -> Option<FinishedWork> {
        let (attempt, title) = (self.attempt.as_ref()?, &self.spec.contract.title);
        let title = match &self.redo {
            _ if self.is_being_undone() => format!("Undo \"{title}\""),
            Some(Redo { is_landed: true, .. }) => format!("Rework \"{title}\""),
            _ => title.clone(),
        };
        Some(FinishedWork {
            task: self.spec.id.clone(),
            attempt: attempt.id.clone(),
            code: attempt.code.clone()?,
            title,
            commit_message: self.description().commit_message,
            agent: attempt.agent.clone(),
        })
    }

    /// What its workers have said of the commit that is being made. A rework joins the earlier commit unless that is landed.
    pub fn description(&self) -> Description {
        let joined = self.redo.as_ref().filter(|redo| !redo.is_landed).and(self.integrations.last());
        let commit_message = joined.map(|done| done.description.commit_message.clone()).unwrap_or_default();
        let mut description = Description { commit_message, ..Description::default() };
        self.attempt.iter().for_each(|attempt| description.update(attempt.description.clone()));
        description
    }

    /// False unless both have a place in a checklist.
    pub fn is_listed_before(&self, other: &Self) -> bool {
        self.spec.position.zip(other.spec.position).is_some_and(|(own, its)| own < its)
    }

    /// Whether it has to come after `other`, without counting the tasks in between.
    pub fn follows(&self, other: &Self) -> bool {
        let is_earlier = other.is_listed_before(self);
        match self.only_after() {
            Some(named) => is_earlier && named.contains(&other.spec.id),
            None => is_earlier || self.spec.depends_on.contains(&other.spec.id),
        }
    }

    /// Work that failed only its checks or its commit goes back to them, and needs no worker if they pass now.
    pub fn reopen_for_checks(&mut self) {
        let has_failed_checks = matches!(
            self.last_failure(),
            Some(Failure::Command(_) | Failure::Unproven | Failure::CommitRefused { .. })
        );
        self.reopen();
        if let Some(attempt) =
            self.attempt.as_mut().filter(|attempt| has_failed_checks && attempt.has_edits())
        {
            (attempt.stage, attempt.last_failure) = (Stage::Queued, None);
        }
    }
}

impl Block {
    pub fn by_operator(spec: &TaskSpec) -> Self {
        Self { reason: BlockReason::Operator, obstacle: spec.obstacle.clone() }
    }
}
