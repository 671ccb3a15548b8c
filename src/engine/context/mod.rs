//! What the engine's functions work on.

pub mod forge_memory;
pub mod memory;
pub mod run_context;
pub mod runs;
pub mod shared;
pub mod task_file_watch;
