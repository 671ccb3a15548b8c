//! Where a run's checked work goes. The engine has a module for each kind.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{CheckoutId, CommitId, ContractHash, ForgeLink, PullRequest, Receipt};

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    WorkingDirectory(WorkingDirectory),
    Branch(Branch),
    PullRequest(Box<PullRequest>),
}

/// The value of the `deliver` setting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DestinationKind {
    WorkingDirectory,
    Branch,
    PullRequest,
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
    /// With a `link`, the branch is that of a pull request.
    pub fn on(branch: Branch, link: Option<ForgeLink>) -> Self {
        match link {
            Some(link) => Self::PullRequest(Box::new(PullRequest::new(branch, link))),
            None => Self::Branch(branch),
        }
    }

    pub fn kind(&self) -> DestinationKind {
        match self {
            Self::WorkingDirectory(_) => DestinationKind::WorkingDirectory,
            Self::Branch(_) => DestinationKind::Branch,
            Self::PullRequest(_) => DestinationKind::PullRequest,
        }
    }

    pub fn working_directory(&self) -> Option<&WorkingDirectory> {
        if let Self::WorkingDirectory(directory) = self { Some(directory) } else { None }
    }

    pub fn working_directory_mut(&mut self) -> Option<&mut WorkingDirectory> {
        if let Self::WorkingDirectory(directory) = self { Some(directory) } else { None }
    }

    /// A pull request has one too.
    pub fn branch(&self) -> Option<&Branch> {
        match self {
            Self::WorkingDirectory(_) => None,
            Self::Branch(branch) => Some(branch),
            Self::PullRequest(pull) => Some(&pull.branch),
        }
    }

    pub fn branch_mut(&mut self) -> Option<&mut Branch> {
        match self {
            Self::WorkingDirectory(_) => None,
            Self::Branch(branch) => Some(branch),
            Self::PullRequest(pull) => Some(&mut pull.branch),
        }
    }

    pub fn pull_request(&self) -> Option<&PullRequest> {
        if let Self::PullRequest(pull) = self { Some(pull) } else { None }
    }

    pub fn pull_request_mut(&mut self) -> Option<&mut PullRequest> {
        if let Self::PullRequest(pull) = self { Some(pull) } else { None }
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
        match self {
            Self::WorkingDirectory(_) => f.write_str("the working directory"),
            Self::Branch(branch) => f.write_str(&branch.name),
            Self::PullRequest(pull) => write!(f, "a pull request from {}", pull.branch.name),
        }
    }
}
