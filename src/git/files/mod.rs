//! Git's view of files on disk, in the user's checkout and in workspaces.

pub mod command_log;
pub mod conversion;
pub mod index;
pub mod submodule;
pub mod work_tree;
pub mod workspace_git_dir;
