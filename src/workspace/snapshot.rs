//! Turns a directory into a tree. History is permanent, so new files are looked at before git stores them.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};

use crate::git::WorkTree;
use crate::model::secrets::{is_secret_file, starts_like_a_secret};
use crate::model::{ProjectPath, Result, TreeId, Withheld, WithheldReason};
use crate::runtime::TEMPORARY_PREFIX;

const LARGEST_NEW_FILE: u64 = 50 << 20;
const MOST_WITHHELD_NAMED: usize = 100;

pub struct Snapshot {
    pub tree: TreeId,
    pub withheld: Vec<Withheld>,
}

/// Files that are not in the base, sorted into those to store and those to hold back.
#[derive(Default)]
pub struct NewFiles {
    pub safe: Vec<BString>,
    pub doubtful: Vec<(BString, WithheldReason)>,
}

/// Further rules for a snapshot of the user's directory. A workspace needs none.
pub trait Screen {
    /// Files of the base to treat as new.
    fn no_longer_tracked(&self) -> Result<Vec<BString>> {
        Ok(Vec::new())
    }

    /// Has the last word on new files.
    fn choose(&self, _new: &mut NewFiles) -> Result<()> {
        Ok(())
    }
}

impl Screen for () {}

/// The task file stays as `base` has it.
pub fn take(
    work_tree: &WorkTree,
    base: &TreeId,
    task_file: &ProjectPath,
    screen: &impl Screen,
) -> Result<Snapshot> {
    let once = || {
        // Starting from the base each time forgets build output that has since been ignored.
        work_tree.load(base)?;
        work_tree.forget(&screen.no_longer_tracked()?)?;
        work_tree.add_tracked()?;
        let mut new = NewFiles::default();
        for path in work_tree.untracked()? {
            if path == task_file.as_ref() || is_temporary(path.as_ref()) {
                continue;
            }
            match doubt(&work_tree.directory, path.as_ref()) {
                Some(reason) => new.doubtful.push((path, reason)),
                None => new.safe.push(path),
            }
        }
        screen.choose(&mut new)?;
        work_tree.add(&new.safe)?;
        Ok((work_tree.write_tree()?, new.doubtful))
    };
    // Git gives up on a file that changes or vanishes while it is being read.
    let (mut tree, doubtful) = once().or_else(|_: crate::model::Problem| once()).or_else(|_| once())?;

    let objects = work_tree.scratch.objects()?;
    let frozen = objects.entry(base, task_file.as_ref())?;
    if objects.entry(&tree, task_file.as_ref())? != frozen {
        tree = objects.write_tree(Some(&tree), [(task_file.as_ref().into(), frozen)])?;
    }
    let withheld = doubtful
        .into_iter()
        .take(MOST_WITHHELD_NAMED)
        .map(|(path, reason)| Withheld { path: path.to_string(), reason })
        .collect();
    Ok(Snapshot { tree, withheld })
}

fn is_temporary(path: &BStr) -> bool {
    path.rsplit_str("/").next().is_some_and(|name| name.starts_with_str(TEMPORARY_PREFIX))
}

pub fn doubt(root: &Path, path: &BStr) -> Option<WithheldReason> {
    if path.ends_with(b"/") {
        return Some(WithheldReason::NestedRepository);
    }
    let file = on_disk(root, path);
    // A link stores only the name of its target.
    let found = file.symlink_metadata().ok().filter(|found| found.is_file())?;
    if found.len() > LARGEST_NEW_FILE {
        return Some(WithheldReason::Huge);
    }
    looks_like_a_secret(&path.to_str_lossy(), &file).then_some(WithheldReason::Secret)
}

/// By its name or by the start of its content.
pub fn looks_like_a_secret(name: &str, file: &Path) -> bool {
    let mut start = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(4 << 10).read_to_end(&mut start));
    is_secret_file(name) || starts_like_a_secret(&start)
}

pub fn on_disk(root: &Path, path: &[u8]) -> PathBuf {
    root.join(OsStr::from_bytes(path))
}
