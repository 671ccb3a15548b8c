//! Every file of a change, however many and however large they are.

use std::collections::HashSet;

use bstr::BString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::FileStat;
use crate::model::{CommitId, Result};
use crate::report::observer::Observer;

/// The change from `base` to `commit`. With the other two, only what it adds to that earlier version of itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DiffRange {
    pub base: CommitId,
    pub commit: CommitId,
    pub earlier_base: Option<CommitId>,
    pub earlier_commit: Option<CommitId>,
}

#[derive(Serialize, JsonSchema)]
pub struct FileDiff {
    pub path: String,
    /// Set if it was renamed.
    pub old_path: Option<String>,
    /// Null for a binary file.
    pub added: Option<u64>,
    pub removed: Option<u64>,
    /// The two sides, to ask for its lines with. Null where the file does not exist.
    pub old: Option<FileVersion>,
    pub new: Option<FileVersion>,
    /// Other work changed the file between the two versions, so its lines show that too.
    pub has_other_work: bool,
}

/// `COMMIT:PATH`, with the path in hexadecimal since it need not be text.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FileVersion(String);

impl DiffRange {
    pub fn new(base: &CommitId, commit: &CommitId) -> Self {
        Self { base: base.clone(), commit: commit.clone(), earlier_base: None, earlier_commit: None }
    }

    pub fn since(self, earlier: Option<&Self>) -> Self {
        let (earlier_base, earlier_commit) =
            earlier.map(|own| (own.base.clone(), own.commit.clone())).unzip();
        Self { earlier_base, earlier_commit, ..self }
    }
}

impl FileVersion {
    fn new(commit: &CommitId, path: &BString) -> Self {
        Self(format!("{commit}:{}", hex::encode(path)))
    }

    pub(super) fn parts(&self) -> Option<(CommitId, BString)> {
        let (commit, path) = self.0.split_once(':')?;
        Some((commit.to_owned().try_into().ok()?, hex::decode(path).ok()?.into()))
    }
}

impl FileDiff {
    fn new(file: FileStat, old: &CommitId, new: &CommitId) -> Self {
        let FileStat { old_path, new_path, lines } = file;
        let renamed = old_path.as_ref().filter(|_| new_path.is_some() && new_path != old_path);
        Self {
            path: new_path.as_ref().or(old_path.as_ref()).map(ToString::to_string).unwrap_or_default(),
            old_path: renamed.map(ToString::to_string),
            added: lines.map(|(added, _)| added),
            removed: lines.map(|(_, removed)| removed),
            old: old_path.map(|path| FileVersion::new(old, &path)),
            new: new_path.map(|path| FileVersion::new(new, &path)),
            has_other_work: false,
        }
    }
}

impl Observer {
    pub fn file_diffs(&self, range: &DiffRange) -> Result<Vec<FileDiff>> {
        let (git, DiffRange { base, commit, .. }) = (self.git()?, range);
        let all_since = |old: &CommitId| {
            Ok(git
                .file_stats(old, commit)?
                .into_iter()
                .map(|file| FileDiff::new(file, old, commit))
                .collect())
        };
        let Some((earlier_base, earlier)) = range.earlier_base.as_ref().zip(range.earlier_commit.as_ref())
        else {
            return all_since(base);
        };
        if earlier_base == base {
            return all_since(earlier);
        }
        // The change was moved onto newer work in between. Files that only that work has changed are left out.
        let paths = |old, new| -> Result<HashSet<BString>> {
            Ok(git.file_stats(old, new)?.iter().flat_map(FileStat::paths).cloned().collect())
        };
        let (own, others) = (paths(earlier_base, earlier)?, paths(earlier_base, base)?);
        let is_among = |file: &FileStat, paths: &HashSet<_>| file.paths().any(|path| paths.contains(path));
        let changed_again = git.file_stats(earlier, commit)?.into_iter().filter(|file| is_among(file, &own));
        let changed_again = changed_again.map(|file| FileDiff {
            has_other_work: is_among(&file, &others),
            ..FileDiff::new(file, earlier, commit)
        });
        let first_changed = git.file_stats(base, commit)?.into_iter().filter(|file| !is_among(file, &own));
        Ok(changed_again.chain(first_changed.map(|file| FileDiff::new(file, base, commit))).collect())
    }
}
