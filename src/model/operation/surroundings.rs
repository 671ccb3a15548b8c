//! Where a user's project is on their machine, which decides what a workspace shows in its place.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Surroundings {
    /// The checkout, and the main one if that is a linked worktree.
    pub checkouts: Vec<PathBuf>,
    /// The folders beside the checkout that a tracked file names as `../NAME`.
    pub siblings: BTreeSet<String>,
}
