//! What a child that runs an agent's code gets to see: the sandbox's policy, a home of its own, and an environment that
//! leads to its workspace and not to the user's checkout. `launch.rs` puts the parts together.

mod agent_access;
mod caches;
mod checkout;
mod credentials;
mod denial;
mod launch;
mod private_home;
mod python;
mod settings_files;
mod tokens;
mod user_home;

pub use self::launch::{ChildKind, Isolated};
