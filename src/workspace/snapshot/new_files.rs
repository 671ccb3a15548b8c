//! Looks at each file that a tree does not have yet. History is permanent, so this comes before git stores any.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::Path;

use bstr::{BStr, BString, ByteSlice};

use crate::git::WorkTree;
use crate::model::secrets::may_be_a_secret;
use crate::model::{Result, WithheldReason};
use crate::process::LogError;
use crate::workspace::paths::on_disk;

pub const LARGEST_NEW_FILE: u64 = 50 << 20;
/// How much of a file's start is searched for a key.
pub const SECRET_WITHIN: usize = 4 << 10;

/// Judges a file by its path and the start of its content.
pub type SecretTest = fn(&str, &[u8]) -> bool;

/// Files that are not in the base, sorted into those to store and those to hold back.
#[derive(Default)]
pub struct NewFiles {
    pub safe: Vec<BString>,
    pub withheld: Vec<(BString, WithheldReason)>,
}

impl NewFiles {
    pub fn sort(
        work_tree: &WorkTree,
        paths: Vec<BString>,
        is_secret: SecretTest,
        has_a_key: impl Fn(&Path) -> bool,
    ) -> Result<Self> {
        let (mut new, root) = (Self::default(), &work_tree.directory);
        for path in paths {
            let reason = reason_to_withhold(root, path.as_ref(), is_secret);
            match reason.or_else(|| has_a_key(&on_disk(root, &path)).then_some(WithheldReason::Secret)) {
                Some(reason) => new.withheld.push((path, reason)),
                None => new.safe.push(path),
            }
        }
        // Size is no reason to withhold a file of which history gets only a pointer.
        let huge = new.withheld.iter().filter(|(_, reason)| *reason == WithheldReason::Huge);
        for path in work_tree.stored_in_lfs(&huge.map(|(path, _)| path.clone()).collect::<Vec<_>>())? {
            new.withheld.retain(|(other, _)| *other != path);
            if is_secret(&path.to_str_lossy(), &start_of(&on_disk(root, &path))) {
                new.withheld.push((path, WithheldReason::Secret));
            } else {
                new.safe.push(path);
            }
        }
        Ok(new)
    }

    pub fn take_out(&mut self, mut is_wanted: impl FnMut(&BString) -> bool) -> Vec<BString> {
        let mut taken: Vec<_> = self.safe.extract_if(.., |path| is_wanted(path)).collect();
        taken.extend(self.withheld.extract_if(.., |(path, _)| is_wanted(path)).map(|(path, _)| path));
        taken
    }
}

pub fn reason_to_withhold(root: &Path, path: &BStr, is_secret: SecretTest) -> Option<WithheldReason> {
    let file = on_disk(root, path);
    if path.ends_with(b"/") {
        let is_copy = is_copy_of(root, &file.join(".git"));
        return Some(if is_copy { WithheldReason::Worktree } else { WithheldReason::NestedRepository });
    }
    if is_unreadable(&file) {
        return Some(WithheldReason::Unreadable);
    }
    // A link stores only the name of its target.
    let found = file.symlink_metadata().ok().filter(|found| found.is_file())?;
    if found.len() > LARGEST_NEW_FILE {
        return Some(WithheldReason::Huge);
    }
    is_secret(&path.to_str_lossy(), &start_of(&file)).then_some(WithheldReason::Secret)
}

/// Whether `git_dir` is that of a linked worktree, or of a clone of the repository at `root`.
fn is_copy_of(root: &Path, git_dir: &Path) -> bool {
    let holds = |file: &Path, text: &[u8]| {
        file.is_file() && fs::read(file).is_ok_and(|found| found.contains_str(text))
    };
    holds(git_dir, b"/worktrees/")
        || holds(&git_dir.join("config"), &[b"url = ", root.as_os_str().as_encoded_bytes()].concat())
}

/// Whether permissions keep a file, or a folder above it, from being read.
pub fn is_unreadable(file: &Path) -> bool {
    let opened = file
        .symlink_metadata()
        .and_then(|found| if found.is_file() { File::open(file).map(drop) } else { Ok(()) });
    opened.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

/// By its name or by the start of its content.
pub fn looks_like_a_secret(name: &str, file: &Path) -> bool {
    may_be_a_secret(name, &start_of(file))
}

fn start_of(file: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    File::open(file)
        .and_then(|file| file.take(SECRET_WITHIN as u64).read_to_end(&mut start))
        .log_error("search a file for secrets");
    start
}
