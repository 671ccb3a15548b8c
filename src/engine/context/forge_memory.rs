//! When to ask a forge next, and what a session remembers of its answers.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::{Attention, AttentionKind, CommitId, ForgeError, PullProgress};

const LONGEST_DELAY: Duration = Duration::from_secs(15 * 60);

/// For one run's pull request.
#[derive(Default)]
pub struct PullMemory {
    pub pushes: ForgeTimer,
    pub looks: ForgeTimer,
    /// What the running look was started with.
    pub asked: Option<Asked>,
    /// The branch on the forge may differ from the run's line, so nothing is built on that until Looper has looked.
    pub is_outdated: bool,
    pub has_pushed: bool,
    /// The run was complete when the session began, and its pull request has not been seen open since.
    pub was_complete: bool,
    /// Something calls for work, and no round is left for it.
    pub is_out_of_rounds: bool,
}

pub struct Asked {
    pub head: Option<CommitId>,
    pub tip: CommitId,
    pub progress: Option<PullProgress>,
    pub posts: Vec<String>,
    pub is_outdated: bool,
}

/// For `--label`.
#[derive(Default)]
pub struct LabelMemory {
    pub looks: ForgeTimer,
    /// How many issues the running look may claim.
    pub room: usize,
    /// An issue may be waiting that the last look had no room for.
    pub may_have_more: bool,
    /// What one agent call of a labelled issue may cost, under `max_total_cost`.
    pub share_usd: Option<f64>,
}

/// For one kind of request.
#[derive(Default)]
pub struct ForgeTimer {
    /// Absent until one has succeeded in this session.
    pub succeeded_at: Option<Timestamp>,
    failures: u32,
    pub retry_at: Option<Timestamp>,
    /// Set once waiting is unlikely to help. Looper still tries, but no longer stays for it.
    pub hold: Option<Attention>,
}

impl ForgeTimer {
    /// Returns whether the last request had failed.
    pub fn succeed(&mut self, now: Timestamp) -> bool {
        std::mem::replace(self, Self { succeeded_at: Some(now), ..Self::default() }).failures > 0
    }

    /// The delay starts at a second, and doubles. Returns whether the last request had succeeded.
    pub fn fail(&mut self, error: &ForgeError, now: Timestamp, most_failures: u32) -> bool {
        let delay = Duration::from_secs(2u64.saturating_pow(self.failures)).min(LONGEST_DELAY);
        let allowed = if let ForgeError::Outage { retry_at, .. } = error { *retry_at } else { None };
        self.failures = self.failures.saturating_add(1);
        self.retry_at = now.checked_add(delay).ok().max(allowed);
        let needs_user = matches!(error, ForgeError::Refused { .. }) || self.failures >= most_failures;
        self.hold = needs_user.then(|| Attention::about(AttentionKind::Forge, &error.clone().into()));
        self.failures == 1
    }
}
