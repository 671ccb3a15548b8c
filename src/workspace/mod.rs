//! Files on disk: pooled workspaces for agents and checks, and the user's own checkout.

mod checkout;
mod observe;
mod pooled;
mod publish;
mod snapshot;
mod survey;

pub use checkout::UserCheckout;
pub use observe::Observed;
pub use pooled::{Caching, Workspace};
pub use publish::Published;
