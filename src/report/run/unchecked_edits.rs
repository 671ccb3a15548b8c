//! Compares the working directory and the branch of a complete run with the work that was checked.

use crate::git::{Repository, Scratch};
use crate::model::{Attention, AttentionKind, COMPLETION_SUMMARY, Result, Run};
use crate::store;
use crate::workspace::{Head, Observed, UserCheckout};

pub enum Difference {
    /// The files that the user has edited since, from the top of the repository.
    Edits(Vec<String>),
    MissingWork(Attention),
}

/// Writes nothing to the repository.
pub fn since_the_last_check(repository: &Repository, run: &Run) -> Result<Option<Difference>> {
    let checkout = run.destination.checkout(&repository.checkout_id()?);
    let Some(checkout) = checkout.filter(|_| run.is_complete()) else { return Ok(None) };
    let (scratch, folder) = Scratch::temporary(repository)?;
    let user = UserCheckout::new(&scratch, folder.path().join("index"), &run.task_file);
    user.work_tree.start_from_users_index();
    Ok(match user.follow_line(&run.line, repository.branch()?.as_deref(), Some(checkout), None, None)? {
        Observed::Held(attention) => {
            (attention.kind == AttentionKind::WorkVanished).then_some(Difference::MissingWork(attention))
        }
        Observed::Current { observation, .. } => {
            let paths = observation.edited.iter().filter(|path| !path.ends_with(COMPLETION_SUMMARY));
            Some(Vec::from_iter(paths.cloned())).filter(|paths| !paths.is_empty()).map(Difference::Edits)
        }
    })
}

/// Whether `HEAD` has all the work of these runs, and of those that they follow.
pub fn is_landed<'a>(repository: &Repository, runs: impl Iterator<Item = &'a Run>) -> Result<bool> {
    let (scratch, _folder) = Scratch::temporary(repository)?;
    let tip = repository.head()?;
    let head = Head::new(&scratch, tip.as_ref())?;
    for run in runs {
        for one in store::earlier_runs(repository, run)?.iter().chain([run]) {
            if !head.lacks(one, 1)?.is_empty() {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
