//! Moves objects to and from other machines: git remotes, and a runner's nodes.

pub mod forge;
pub mod node;
pub mod node_cache;
mod partial_clone;
pub mod remote;
