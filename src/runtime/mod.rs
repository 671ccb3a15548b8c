//! What a live controller keeps outside git: a lock file, cleanup scripts, and a directory that holds
//! nothing of value.

mod cleanup_scripts;
mod directory;
mod discard;
mod inbox;
mod live;
mod lock;
mod replace;
mod signals;

pub use cleanup_scripts::CleanupScripts;
pub use directory::{Pool, RuntimeDir, SharedFolder, Slot, UsedWorkspace};
pub use discard::discard_file;
pub use inbox::{Delivery, Inbox, RefreshRequest};
pub use live::{Activity, Live};
pub use lock::{ControllerLock, Holder, PruneLock, host_name, lock_refusal};
pub use replace::{Expected, TEMPORARY_PREFIX, replace_if, write_whole};
pub use signals::{TERMINATION_SIGNALS, on_signals};
