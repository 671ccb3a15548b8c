//! What a run's planner is working on, and the requirements that it has been given.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Attention, AttentionKind, OperationId, Problem, Purpose, Result, TaskId, text};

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
    /// The planner's goal and source files, until a task file that has no goal shows them.
    pub unwritten_purpose: Option<Purpose>,
    /// The user has been shown the plan, and no work has begun. Their edits of it need no planner.
    pub is_shown: bool,
    /// A command of the planner's fails on the base, and the planner has yet to see how.
    pub is_correction_due: bool,
    /// How often it has been shown such a failure.
    pub corrections: u32,
    /// The last call for that, whose answer is no plan.
    pub correction: Option<OperationId>,
    /// For a run on a branch, whose line has only what was committed.
    pub uncommitted: Vec<UncommittedFile>,
}

/// A file of requirements as the working directory has it.
#[derive(Clone, Debug, PartialEq)]
pub struct UncommittedFile {
    /// From the project's folder.
    pub path: String,
    /// Of its text.
    pub digest: String,
    /// Absent if the journal has lost it.
    pub text: Option<Arc<str>>,
}

impl UncommittedFile {
    pub fn new(Document { name, text }: Document) -> Self {
        Self { path: name, digest: text::digest(text.as_bytes()), text: Some(text.into()) }
    }

    pub fn document(&self) -> Option<Document> {
        Some(Document { name: self.path.clone(), text: self.text.as_deref()?.to_owned() })
    }
}

impl Planning {
    /// The texts that the journal keeps in files of their own, each with its digest.
    pub fn texts(&self) -> impl Iterator<Item = (&String, &Option<Arc<str>>)> {
        let imports = self.imports.iter().map(|import| (&import.digest, &import.text));
        imports.chain(self.uncommitted.iter().map(|file| (&file.digest, &file.text)))
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = (&String, &mut Option<Arc<str>>)> {
        let imports = self.imports.iter_mut().map(|import| (&import.digest, &mut import.text));
        imports.chain(self.uncommitted.iter_mut().map(|file| (&file.digest, &mut file.text)))
    }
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
    pub fn new(Document { name, text }: Document) -> Self {
        Self {
            name,
            digest: text::digest(text.as_bytes()),
            planned: false,
            failure: None,
            text: Some(text.into()),
        }
    }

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
