//! Supervised children. Each runs under a guardian, so that neither it nor anything it started outlives
//! the controller.

mod api_keys;
mod cleanup;
mod crash;
mod environment;
mod environment_filter;
mod family;
mod file_stamp;
mod guardian;
mod logging;
mod protocol;
mod question;
mod sandbox;
mod signals;
mod supervised;
mod sweeper;
mod tree;

pub use self::api_keys::{api_key_pattern, is_api_key};
pub use self::cleanup::{remove_leftover_file, remove_tree};
pub use self::crash::crash_point;
pub use self::environment::{MARKER_VARIABLE, child_environment, is_repository_variable};
pub use self::environment_filter::{EnvironmentFilter, variable_pattern};
pub use self::file_stamp::FileStamp;
pub use self::guardian::guard;
pub use self::logging::LogError;
pub use self::protocol::{ACP_ARGUMENT, GUARDIAN_ARGUMENT, Launch, LaunchFailure, Report};
pub use self::question::ask;
pub use self::sandbox::{Access, Policy, TRIAL_ARGUMENT, proven_backend, try_forbidden_things};
pub use self::signals::{Interrupts, on_interrupt};
pub use self::supervised::{Supervised, guardian_program};
pub use self::sweeper::{SWEEPER_ARGUMENT, Sweeper, sweep};
pub use self::tree::{kill_marked, marked_for};
