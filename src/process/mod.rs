//! Supervised children. Each runs under a guardian, so that neither it nor anything it started outlives
//! the controller.

mod api_keys;
mod cleanup;
mod crash;
mod environment;
mod guardian;
mod protocol;
mod question;
mod sandbox;
mod supervised;
mod tree;
mod withholding;

pub use api_keys::is_api_key;
pub use cleanup::remove_tree;
pub use crash::crash_point;
pub use environment::{MARKER_VARIABLE, child_environment, is_repository_variable};
pub use guardian::{GUARDIAN_ARGUMENT, guard};
pub use protocol::{Launch, LaunchFailure, Report};
pub use question::ask;
pub use sandbox::{Confinement, SANDBOX_COMPLAINT, require_sandbox};
pub use supervised::{Supervised, guardian_program};
pub use tree::sweep;
pub use withholding::{Withholding, matching};
