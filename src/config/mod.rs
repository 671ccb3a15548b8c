//! Layered settings: a flag beats the environment, which beats `looper.toml`, which beats the user's file.

mod agents;
mod definitions;
mod layers;
mod resolve;

pub use definitions::{DEFINITIONS, Definition, Kind};
pub use layers::{Flags, Layers};
pub use resolve::{dials, duration, protected, require_programs, resolve};
