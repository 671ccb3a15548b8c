//! Files on disk: pooled workspaces for agents and checks, and the user's own checkout.

mod arrears;
mod checkout;
mod history;
mod landing;
mod observe;
mod pooled;
mod publish;
mod reconcile;
mod screening;
mod snapshot;
mod survey;
mod weakening;

pub use checkout::UserCheckout;
pub use history::{History, is_task};
pub use landing::{Landing, is_same_apart_from};
pub use observe::Observed;
pub use pooled::{Caching, Workspace};
pub use publish::Published;
pub use snapshot::looks_like_a_secret;
pub use weakening::suspect;
