//! Layered settings: a flag beats the environment, which beats `looper.toml`, which beats the user's file.

mod agents;
mod definitions;
mod edit;
mod layers;
mod resolve;
mod runners;

pub use definitions::{DEFINITIONS, Definition, Kind};
pub use edit::{require_valid, store};
pub use layers::{Flags, Layers, definition_of, users_file, xdg_dir};
pub use resolve::{
    dials, duration, protected, require_agent, require_programs, require_writable_folders, resolve,
};
