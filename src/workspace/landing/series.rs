//! Commits that are yet to be made, each on the one before it.

use super::line_merge;
use crate::git::{Commit, Committer, Scratch};
use crate::model::{CommitMessage, Convention, Result, TreeId};

#[derive(Clone)]
pub struct PlannedCommit<T> {
    /// Whose work it is.
    pub origin: T,
    pub message: CommitMessage,
    pub tree: TreeId,
}

impl<T> PlannedCommit<T> {
    pub fn like(commit: &Commit, origin: T) -> Self {
        Self { origin, message: CommitMessage::parse(&commit.message), tree: commit.tree.clone() }
    }

    /// The message that the user's hook accepts: the commit's own, or else one made of `title`. An error is what the hook
    /// said of the first.
    pub fn accepted_message(
        &self,
        committer: &Committer,
        convention: &Convention,
        title: Option<&str>,
    ) -> Result<Result<String, String>> {
        let own = committer.ask_hook(&self.message.to_string())?;
        let Some(words) = title.and_then(CommitMessage::from_title).filter(|_| own.is_err()) else {
            return Ok(own);
        };
        let mut plain = convention.apply(words, &[]);
        plain.add_trailers_of(&self.message);
        Ok(committer.ask_hook(&plain.to_string())?.or(own))
    }
}

/// Makes the commit at `later` a part of the one at `earlier`, with the later message. The trees from `later` on stay as they
/// are. What it did to the lines of a commit in between goes into that one.
pub fn fold<T>(
    scratch: &Scratch,
    series: &mut Vec<PlannedCommit<T>>,
    earlier: usize,
    later: usize,
) -> Result<()> {
    let PlannedCommit { origin, mut message, mut tree } = series.remove(later);
    for index in (earlier + 1..later).rev() {
        let old = std::mem::replace(&mut series[index].tree, tree.clone());
        tree = line_merge::merge(scratch, &old, &series[index - 1].tree, &tree, &tree)?.tree;
    }
    message.add_trailers_of(&series[earlier].message);
    series[earlier] = PlannedCommit { origin, message, tree };
    Ok(())
}
