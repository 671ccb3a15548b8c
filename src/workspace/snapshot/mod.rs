//! Turns files on disk into a tree, and decides which of them may go into git.

pub mod agent_settings;
pub mod from_node;
pub mod included;
pub mod links;
pub mod listing;
pub mod new_files;
pub mod size_limit;
pub mod take;
