//! Sends the receipts of a pull request's commits, as git notes.

use jiff::Timestamp;

use crate::forge::Connection;
use crate::git::PushResult;
use crate::model::{CommitId, Context, ForgeError, Problem, Receipt};
use crate::operation::context::OperationContext;

/// It is built on the forge's own version. Looper's local notes have the receipts of runs that were never meant to be sent.
const NOTES: &str = "refs/notes/looper";
/// Other runs and other machines push there too.
const TRIES: usize = 5;

impl OperationContext<'_> {
    pub(super) fn push_receipts(
        &self,
        connection: &Connection,
        receipts: &[(CommitId, Receipt)],
    ) -> Result<(), ForgeError> {
        let scratch = &self.machine.scratch;
        for _ in 0..TRIES {
            let parent = scratch.repository.fetch_ref(&connection.push_url, NOTES)?;
            let (objects, mut edits) = (scratch.objects(), Vec::new());
            for (commit, receipt) in receipts {
                let mut note = serde_json::to_value(receipt).cannot("encode a receipt")?;
                self.machine.masker.json(&mut note);
                let (fan_out, rest) = commit.as_ref().split_at(2);
                edits.push((
                    format!("{fan_out}/{rest}").into(),
                    Some(objects.write_file(format!("{note:#}\n"))?),
                ));
                // `git notes` stores few notes without the fan-out, and would show both copies.
                edits.push((commit.as_ref().into(), None));
            }
            let before = parent.as_ref().map(|parent| objects.tree_of(parent)).transpose()?;
            let tree = objects.write_tree(before.as_ref(), edits)?;
            if Some(&tree) == before.as_ref() {
                return Ok(());
            }
            let message = format!("Receipts of run {}", self.label.run);
            let commit =
                objects.write_commit(&tree, parent.as_ref().as_slice(), &message, Timestamp::now())?;
            match scratch.push(&connection.push_url, &commit, NOTES)? {
                PushResult::Pushed => return Ok(()),
                PushResult::Behind => {}
                PushResult::Declined(said) => {
                    return Err(Problem::new(
                        format!("the forge declines {NOTES}: {said}"),
                        "Allow it there.",
                    )
                    .into());
                }
            }
        }
        Err(ForgeError::outage(format!("others keep pushing to {NOTES}")))
    }
}
