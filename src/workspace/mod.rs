//! Files on disk: pooled workspaces for agents and checks, and the user's own checkout.

mod checkout;
mod history;
mod landing;
mod lines;
mod merging;
mod paths;
mod pool;
mod snapshot;
mod task_file_move;
mod test_side;
mod uncommitted;

pub use self::checkout::observe::Observed;
pub use self::checkout::publish::Published;
pub use self::checkout::user_checkout::UserCheckout;
pub use self::history::{History, is_task, users_subjects};
pub use self::landing::missing::{Head, Work, is_same_apart_from};
pub use self::landing::plan::Landing;
pub use self::landing::series::{PlannedCommit, fold};
pub use self::merging::WorkMerge;
pub use self::pool::caches::{Caching, Seeds, usual_caches};
pub use self::pool::submodules::missing_submodules;
pub use self::pool::workspace::Workspace;
pub use self::snapshot::from_node::snapshot_from_node;
pub use self::snapshot::included::{INCLUDE_FILE, agent_settings_paths, included_paths, included_variables};
pub use self::snapshot::new_files::looks_like_a_secret;
pub use self::snapshot::take::Snapshot;
pub use self::test_side::{Split, SplitRules, reads_task_id};
pub use self::uncommitted::{uncommitted_deletions, uncommitted_in_runs};
