//! The only place that calls gix or spawns git.
//!
//! gix reads objects and builds them in memory, and they enter the repository as synced packs. The git program
//! reads and moves refs, and touches working directories. gix's own write path has no fsync, does not know
//! reftable, and loses objects to a concurrent `git gc --prune=now`.

mod cached_queries;
mod command;
mod file_changes;
mod files;
mod history;
mod lfs;
mod objects;
mod packs;
mod query_cache;
mod refs;
mod repository;
mod scratch;
mod siblings;
mod transfer;
mod user_commits;

pub use self::file_changes::FileStat;
pub use self::files::command_log::{FileCommand, file_commands, logging_variables};
pub use self::files::work_tree::WorkTree;
pub use self::objects::access::{Change, Commit, Entry, EntryKind, Objects, TreeEdit};
pub use self::packs::writer::Packs;
pub use self::refs::own::RefName;
pub use self::repository::{Repository, supported_version};
pub use self::scratch::{Merge, Scratch};
pub use self::siblings::names_after_two_dots;
pub use self::transfer::forge::{PushResult, Remote};
pub use self::transfer::node_cache::ObjectCache;
pub use self::user_commits::Committer;
