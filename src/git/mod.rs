//! The only place that calls gix or spawns git.
//!
//! gix reads objects and builds them in memory, and they enter the repository as synced packs. The git program
//! reads and moves refs, and touches working directories. gix's own write path has no fsync, does not know
//! reftable, and loses objects to a concurrent `git gc --prune=now`.

mod answers;
mod branch;
mod cache;
mod command;

mod conversion;
mod database;
mod exchange;
mod history;
mod index;
mod lfs;
mod light;
mod objects;
mod pack;
mod pack_file;
mod ref_mover;
mod refs;
mod remote;
mod repository;
mod roll_up;
mod scratch;
mod submodule;
mod work_tree;

pub use cache::ObjectCache;
pub use objects::{Change, Commit, Entry, EntryKind, Objects, TreeEdit};
pub use pack::Packs;
pub use refs::RefName;
pub use repository::{Repository, supported_version};
pub use scratch::Scratch;
pub use work_tree::WorkTree;
