//! What bounds a run from outside its tasks: its budget, its agents' providers, and the machines that it runs on.

pub mod budget;
pub mod clock;
pub mod disk;
pub mod forge;
pub mod nodes;
pub mod provider;
pub mod rejections;
