//! What a controller is started with, and what it finds out about the place where it starts.

use crate::backlog;
use crate::engine::{StartFacts, StartOptions};
use crate::git::Repository;
use crate::model::{Location, Result, SessionId, Settings};

#[derive(Clone)]
pub struct Start {
    pub location: Location,
    pub settings: Settings,
    pub options: StartOptions,
}

impl Start {
    pub fn facts(&self, repository: &Repository, session: SessionId) -> Result<StartFacts> {
        let (Location { task_file, folder }, objects) = (&self.location, repository.objects());
        let committed = repository
            .head()?
            .and_then(|head| objects.file(&objects.tree_of(&head).ok()?, task_file.as_ref()).ok()?);
        let project = repository.root.join(folder.as_ref().map_or("", AsRef::as_ref));
        let documents = backlog::requirement_files(&project);
        Ok(StartFacts {
            session,
            checkout: repository.checkout_id()?,
            home: repository.home()?,
            location: self.location.clone(),
            committed_backlog: committed.and_then(|bytes| backlog::from_bytes(task_file.as_ref(), &bytes)),
            has_requirements: !documents.is_empty(),
            has_plain_requirements: documents.iter().any(|name| backlog::is_plainly_a_requirement(name)),
            has_code: backlog::has_code(&project, task_file),
            branch: repository.branch()?,
        })
    }
}
