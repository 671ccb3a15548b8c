//! What the user has made their own of a task's work.

use crate::git::{Repository, Scratch};
use crate::model::{Result, Run, TaskId};
use crate::workspace::Head;

/// Whether the task's commit is one that Looper may no longer replace.
pub fn is_landed(repository: &Repository, run: &Run, id: &TaskId) -> Result<bool> {
    let (scratch, _folder) = Scratch::temporary(repository)?;
    let tip = repository.head()?;
    if !Head::new(&scratch, tip.as_ref())?
        .lacks(run, usize::MAX)?
        .iter()
        .any(|work| work.id() == id && work.is_missing)
    {
        return Ok(true);
    }
    let copy = run.task(id).and_then(|task| task.landings.last());
    let Some(((branch, copy), at)) =
        run.destination.branch().zip(copy).and_then(|found| Some((found, found.0.at.as_ref()?)))
    else {
        return Ok(false);
    };
    Ok(repository.contains(at, &copy.commit)?
        && !repository.commits_only_on(&branch.name, at)?.contains(&copy.commit))
}
