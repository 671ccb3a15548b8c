//! Commands that move, check or prune what a run keeps in git.

pub mod audit;
pub mod forget;
pub mod gc;
pub mod hooks;
pub mod land;
pub mod prove;
pub mod pull;
pub mod push;
pub mod restore;
pub mod undo;
