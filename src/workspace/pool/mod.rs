//! The private workspaces in which agents and checks run.

pub mod agent_files;
pub mod caches;
mod generated;
pub mod inventory;
mod older_versions;
pub mod submodules;
mod withheld_copies;
pub mod workspace;
