//! What a live controller keeps outside git: a lock file, cleanup scripts, and a directory that holds
//! nothing of value.

mod directory;
mod inbox;
mod ledger;
mod live;
mod lock;
mod replace;

pub use directory::{Pool, RuntimeDir, Slot};
pub use inbox::{Inbox, Knock};
pub use ledger::Ledger;
pub use live::{Activity, Live};
pub use lock::{ControllerLock, Holder, lock_refusal};
pub use replace::{Expected, TEMPORARY_PREFIX, replace_if, write_whole};

pub fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}
