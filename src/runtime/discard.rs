//! Removes files whose staying behind does no harm, so that a failure is only logged.

use std::io::ErrorKind;
use std::path::Path;

use crate::process::remove_tree;

pub fn discard_file(path: &Path) {
    log_failure(path, std::fs::remove_file(path));
}

pub fn discard_tree(path: &Path) {
    log_failure(path, remove_tree(path));
}

fn log_failure(path: &Path, removed: std::io::Result<()>) {
    if let Some(error) = removed.err().filter(|error| error.kind() != ErrorKind::NotFound) {
        tracing::warn!(%error, path = %path.display(), "cannot remove");
    }
}
