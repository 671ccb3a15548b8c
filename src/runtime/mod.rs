//! What a live controller keeps outside git: one lock file, and a directory that holds nothing of value.

mod directory;
mod inbox;
mod lock;
mod replace;

pub use directory::{Pool, RuntimeDir, Slot};
pub use inbox::Inbox;
pub use lock::{ControllerLock, Holder};
pub use replace::{Expected, TEMPORARY_PREFIX, replace_if};
