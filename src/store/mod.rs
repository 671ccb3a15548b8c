//! Everything under `refs/looper/`.
//!
//! Several refs cannot move in one step, so the order is always: objects, the ref that pins them, the
//! journal, then the refs derived from the journal. The journal is the commit point.

mod cache;
mod derived;
mod format;
mod journal;
mod pins;
mod prune;
mod reading;
mod repair;
mod transfer;

pub use cache::JournalCache;
pub use journal::Journal;
pub use pins::{Pins, StoredEvidence, saved_work};
pub use prune::{Expendable, MANY_LOGS, forget, has_many_logs, is_in_flight, list_expendable};
pub use reading::{
    earlier_runs, journal_tip, read_events, read_latest_events, read_receipt, read_runs, read_state, run_ids,
};
pub use repair::{journal_flaw, rewind};
pub use transfer::{Incoming, Relation, complete_fetch, push};
