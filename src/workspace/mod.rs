//! Files on disk: pooled workspaces for agents and checks, and the user's own checkout.

mod arrears;
mod checkout;
mod foreign;
mod history;
mod included;
mod inventory;
mod landing;
mod links;
mod listing;
mod observe;
mod pooled;
mod publish;
mod reconcile;
mod result;
mod screening;
mod snapshot;
mod submodules;
mod survey;
mod weakening;

pub use checkout::UserCheckout;
pub use foreign::screen_foreign;
pub use history::{History, is_task};
pub use included::{INCLUDE_FILE, included_paths, included_variables};
pub use landing::{Landing, is_same_apart_from};
pub use observe::Observed;
pub use pooled::{Caching, Workspace};
pub use publish::Published;
pub use snapshot::{Snapshot, looks_like_a_secret};
pub use submodules::missing_submodules;
pub use weakening::suspect;
