//! The private workspaces in which agents and checks run.

pub mod agent_files;
pub mod inventory;
pub mod submodules;
pub mod workspace;
