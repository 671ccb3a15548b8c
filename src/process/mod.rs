//! Supervised children. Each runs under a guardian, so that neither it nor anything it started outlives
//! the controller.

mod cleanup;
mod crash;
mod environment;
mod guardian;
mod protocol;
mod supervised;
mod tree;

pub use cleanup::remove_tree;
pub use crash::crash_point;
pub use environment::{MARKER_VARIABLE, child_environment, is_repository_variable};
pub use guardian::{GUARDIAN_ARGUMENT, guard};
pub use protocol::{Launch, LaunchFailure, Report};
pub use supervised::{Supervised, guardian_program};
pub use tree::sweep;
