//! Says when `looper gc` is worth running. Looper never prunes unasked.

use crate::git::Repository;
use crate::store::{self, MANY_LOGS};

/// What has piled up and what to type, or `None` while there is little. It is cheap enough for every `status`.
pub fn gc_advice(repository: &Repository) -> Option<(String, &'static str)> {
    store::has_many_logs(repository).then(|| {
        (
            format!("Git holds the logs of {MANY_LOGS} or more operations"),
            "`looper gc` drops those older than 30 days, and `--older-than 7d` more. Looper can keep running meanwhile.",
        )
    })
}
