//! Where a run's checked work goes. The engine has a module for each kind.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{CheckoutId, CommitId, ContractHash, Receipt};

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    WorkingDirectory(WorkingDirectory),
    Branch(Branch),
}

/// The value of the `deliver` setting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DestinationKind {
    WorkingDirectory,
    Branch,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkingDirectory {
    /// The branch that was checked out. Absent on a detached `HEAD`.
    pub branch: Option<String>,
    /// What each working directory held when Looper last looked at it or published there.
    pub checkouts: BTreeMap<CheckoutId, Checkout>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    /// A commit with the files that the working directory held.
    pub published: CommitId,
    pub head: Option<CommitId>,
    /// `published` lies on a diverged line that was not taken, and the user's edits there must not go with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub diverged: bool,
}

/// A branch that Looper creates and moves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    #[serde(rename = "branch")]
    pub name: String,
    /// Where Looper last put it. Absent until there is something to deliver.
    pub at: Option<CommitId>,
    /// An earlier run's tip. `refs/looper/accepted` stays there, since joining it would bring that work onto the branch.
    pub earlier_line: Option<CommitId>,
}

/// A run's accepted commits, from the first to the latest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub base: CommitId,
    pub tip: CommitId,
}

/// The intent to deliver. It is journalled before the first file is written, and cleared after the last.
#[derive(Clone, Debug, PartialEq)]
pub struct Publication {
    pub checkout: CheckoutId,
    pub from: CommitId,
    pub to: CommitId,
    /// In the line's order. Empty when a checkout is only being brought up to date.
    pub results: Vec<(ContractHash, Receipt)>,
}

impl Destination {
    pub fn kind(&self) -> DestinationKind {
        match self {
            Self::WorkingDirectory(_) => DestinationKind::WorkingDirectory,
            Self::Branch(_) => DestinationKind::Branch,
        }
    }

    pub fn working_directory(&self) -> Option<&WorkingDirectory> {
        if let Self::WorkingDirectory(directory) = self { Some(directory) } else { None }
    }

    pub fn working_directory_mut(&mut self) -> Option<&mut WorkingDirectory> {
        if let Self::WorkingDirectory(directory) = self { Some(directory) } else { None }
    }

    pub fn branch(&self) -> Option<&Branch> {
        if let Self::Branch(branch) = self { Some(branch) } else { None }
    }

    pub fn checkout(&self, id: &CheckoutId) -> Option<&Checkout> {
        self.working_directory()?.checkouts.get(id)
    }
}

impl Branch {
    pub fn named(name: String) -> Self {
        Self { name, at: None, earlier_line: None }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.branch().map_or("the working directory", |branch| &branch.name))
    }
}
