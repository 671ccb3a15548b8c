//! Reads settings from their layers: a flag beats the environment, which beats `looper.toml`, which beats the user's file.
//! The settings themselves are declared in `model/settings`.

mod as_typed;
mod edit;
mod layers;
mod paths;
mod requirements;
mod resolve;

pub use edit::store;
pub use layers::{Flags, Layers, ProjectFolders, definition_of, is_secret, users_file, xdg_dir};
pub use requirements::{require_agent, require_programs, require_writable_folders};
pub use resolve::{live_settings, offered_terms, require_valid, settings};
