//! What a run's planner is working on, and the requirements that it has been given.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Attention, AttentionKind, Problem, Result, TaskId, text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Planning {
    /// The tasks that the running planner was shown, less those whose contract has changed since.
    pub tasks: BTreeSet<TaskId>,
    pub drafting: Option<Drafting>,
    pub imports: Vec<Import>,
    /// The `source_files` that the planner chose.
    pub chosen_sources: Vec<String>,
    /// Those of them that a diagnosis found to state no requirement.
    pub not_requirements: Vec<String>,
}

/// What the running planner is to make new tasks of.
#[derive(Clone, Debug, PartialEq)]
pub enum Drafting {
    /// The project's own documents.
    Backlog,
    /// The import with this digest.
    Import(String),
}

/// A file of requirements that the user added to a running backlog.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    pub name: String,
    /// Of its text.
    pub digest: String,
    pub planned: bool,
    /// Why the planner gave up on it.
    pub failure: Option<String>,
    /// Absent if the journal has lost it.
    pub text: Option<Arc<str>>,
}

/// A file of the user's words: an import, or the criteria for done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub name: String,
    pub text: String,
}

impl Import {
    pub fn document(&self) -> Result<Document> {
        let lost = || {
            Problem::new(
                format!(
                    "the journal has lost the text of the imported plan {}, so nothing can be judged by it",
                    self.name
                ),
                "Import it again under that name with `looper add --plan FILE`, and run `looper`.",
            )
        };
        Ok(Document { name: self.name.clone(), text: self.text.as_deref().ok_or_else(lost)?.to_owned() })
    }

    pub fn attention(&self) -> Option<Attention> {
        let typed = text::as_argument(&self.name);
        Some(Attention::new(
            AttentionKind::Import,
            format!("the planner could not make tasks of {}: {}", self.name, self.failure.as_ref()?),
            format!(
                "Import it again, perhaps reworded, with `looper add --plan FILE`, or withdraw it with `looper cancel {typed}`."
            ),
        ))
    }
}
