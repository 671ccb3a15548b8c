//! Whether setup and the project's check pass on the accepted work, and if not, whose fault that is.

use jiff::Timestamp;

use crate::model::{
    Attention, AttentionKind, Cache, CheckCommand, CommandFailure, CommitId, Evidence, TaskId, text,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    /// A hash of the commands that the other fields are about.
    pub commands: String,
    /// The latest commit on which they passed.
    pub green: Option<CommitId>,
    /// The latest on which they passed without caches.
    pub green_cold: Option<CommitId>,
    pub red: Option<Red>,
    /// Probes in a row that found the machine at fault.
    pub failed_probes: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Red {
    /// The accepted tip at the time.
    pub commit: CommitId,
    pub failure: CommandFailure,
    pub evidence: Option<Evidence>,
    pub cause: RedCause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RedCause {
    /// Not known until this probe has run.
    Unknown {
        probe: Probe,
    },
    /// The project itself fails, which a worker may mend.
    Base {
        /// Tasks that ended blocked meanwhile.
        blocked: Vec<TaskId>,
        /// No further task is spent on it until the operator says so.
        asked: bool,
    },
    UsersEdit,
    Machine {
        probe: Probe,
        retry_at: Timestamp,
    },
}

/// Setup and checks on accepted work alone, to learn what a failure says about a task.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub commit: CommitId,
    pub checks: Vec<CheckCommand>,
    pub cold: bool,
    /// They have passed on this very commit, so a failure is the machine's.
    pub passed_before: bool,
}

impl RedCause {
    pub const BASE: Self = Self::Base { blocked: Vec::new(), asked: false };
}

impl Health {
    /// The failure that a worker is to expect.
    pub fn red_base(&self) -> Option<&Red> {
        self.red.as_ref().filter(|red| matches!(red.cause, RedCause::Base { .. }))
    }

    /// Whether any result of a check would be meaningless for now.
    pub fn stops_work(&self) -> bool {
        self.red.is_some() && self.red_base().is_none()
    }

    pub fn has_asked(&self) -> bool {
        matches!(self.red, Some(Red { cause: RedCause::Base { asked: true, .. }, .. }))
    }

    pub fn attention(&self) -> Option<Attention> {
        const OR_A_WORKER: &str = "`looper resume --force` has a worker fix it instead.";
        let Red { failure, evidence, cause, .. } = self.red.as_ref()?;
        let (kind, message, action) = match cause {
            RedCause::Machine { .. } => (
                AttentionKind::MachineFault,
                format!("{failure} on files where it passed before, so the machine is at fault"),
                format!("Fix what it needs. A running Looper keeps trying, at once after `looper resume`. {OR_A_WORKER}"),
            ),
            RedCause::UsersEdit => (
                AttentionKind::BrokenByEdit,
                format!("since your own edit, {failure}"),
                format!("Fix it or take it back, and Looper goes on. {OR_A_WORKER}"),
            ),
            RedCause::Base { blocked, asked: true } => (
                AttentionKind::RedBase,
                format!("{failure} before any work, and {} did not get past that, so no other task is spent on it", text::list(blocked)),
                "Make it pass, or start Looper with another --verify. `looper resume` tries the next task anyway.".to_owned(),
            ),
            RedCause::Base { .. } | RedCause::Unknown { .. } => return None,
        };
        let log = evidence
            .as_ref()
            .filter(|_| !failure.log.is_empty())
            .map(|evidence| format!("\nIts log: git show {}:{}", evidence.reference, failure.log));
        Some(Attention::new(kind, message, action + &log.unwrap_or_default()))
    }

    /// The commands have passed on the accepted work, and have not failed on it since.
    pub fn is_proven(&self) -> bool {
        self.green.is_some() && self.red.is_none()
    }

    pub fn note_pass(&mut self, commit: &CommitId, cache: Cache) {
        (self.green, self.red) = (Some(commit.clone()), None);
        if cache == Cache::Cold {
            self.green_cold = Some(commit.clone());
        }
    }
}
