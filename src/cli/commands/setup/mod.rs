//! Commands that prepare a project or this machine.

pub mod completions;
pub mod config;
pub mod import;
pub mod init;
pub mod plan;
pub mod skills;
