//! Prepares an operation's files for storage: masked, and capped with a visible mark.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;

use bstr::{BString, ByteSlice};
use regex::Regex;

use crate::model::secrets::Masker;
use crate::model::text::{constant_regex, strip_escapes};
use crate::model::{NoResult, Problem};
use crate::operation::check::test_results::is_only_a_name;
use crate::workspace::looks_like_a_secret;

/// Of a longer file, the start and the end are kept.
pub const LARGEST_FILE: u64 = 8 << 20;
const ALL_ARTIFACTS: usize = 16 << 20;
const MOST_FILES: usize = 1000;
const EXCERPT_BYTES: usize = 3 << 10;

pub fn collect(directory: &Path, masker: &Masker) -> Vec<(BString, Vec<u8>)> {
    let (mut files, mut left_out, mut artifact_bytes) = (Vec::new(), Vec::new(), 0);
    // Breadth first, so that artifacts cannot crowd out the logs.
    let mut folders = std::collections::VecDeque::from([directory.to_owned()]);
    while let Some(folder) = folders.pop_front() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let name = BString::from(
                masker.bytes(path.strip_prefix(directory).unwrap_or(&path).as_os_str().as_bytes()),
            );
            match entry.file_type() {
                // `git fsck` has rules for such names.
                _ if entry.file_name().as_bytes().to_ascii_lowercase().starts_with(b".git") => {
                    left_out.push(name)
                }
                Ok(kind) if kind.is_dir() => folders.push_back(path),
                Ok(kind) if kind.is_file() && !name.starts_with(b"artifacts/") => {
                    files.push((name, read_masked(&path, masker)))
                }
                Ok(kind)
                    if kind.is_file()
                        && artifact_bytes < ALL_ARTIFACTS
                        && files.len() < MOST_FILES
                        && !looks_like_a_secret(&name.to_str_lossy(), &path) =>
                {
                    let content = read_masked(&path, masker);
                    artifact_bytes += content.len();
                    files.push((name, content));
                }
                _ => left_out.push(name),
            }
        }
    }
    if !left_out.is_empty() {
        left_out.truncate(MOST_FILES);
        files.push(("artifacts-left-out.txt".into(), bstr::join("\n", left_out)));
    }
    files
}

pub fn read_masked(path: &Path, masker: &Masker) -> Vec<u8> {
    masker.owned_bytes(
        read_capped(path).unwrap_or_else(|error| format!("[unreadable: {error}]\n").into_bytes()),
    )
}

fn read_capped(path: &Path) -> io::Result<Vec<u8>> {
    const ROOM_FOR_THE_MARK: u64 = 64;
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut kept = Vec::with_capacity(length.min(LARGEST_FILE) as usize);
    if length <= LARGEST_FILE {
        return file.take(LARGEST_FILE).read_to_end(&mut kept).map(|_| kept);
    }
    // With the mark, the result must be short enough not to be cut again when it is read a second time.
    let half = LARGEST_FILE / 2 - ROOM_FOR_THE_MARK;
    let middle = file.by_ref().take(half).read_to_end(&mut kept)?;
    file.seek(SeekFrom::Start(length - half))?;
    file.take(half).read_to_end(&mut kept)?;
    // Cut between words: half a secret would escape the masking.
    let (start, end) = kept.split_at(middle);
    let cut = start.rfind_byteset(b" \n").unwrap_or(middle)..middle + end.find_byteset(b" \n").unwrap_or(0);
    let mark = format!("\n[… {} bytes left out by Looper …]\n", length - (kept.len() - cut.len()) as u64);
    kept.splice(cut, mark.into_bytes());
    Ok(kept)
}

/// The part of a log that most likely explains a failure: the first lines that name one, and the end.
pub fn excerpt(log: &Path, masker: &Masker) -> String {
    static FAILURE_WORD: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(r"(?i)\b(error|fail(ed|ure)?|panicked|assert\w*|exception|not ok)\b")
    });
    let content = read_masked(log, masker);
    // Colour codes may have stood in the middle of a secret.
    let text = masker.text(strip_escapes(&content.to_str_lossy()).trim());
    let text = if text.len() <= EXCERPT_BYTES {
        text
    } else {
        text.split_inclusive('\n').filter(|line| !is_only_a_name(line)).collect()
    };
    if text.len() <= EXCERPT_BYTES {
        return text;
    }
    let (earlier, end) = text.split_at(text.ceil_char_boundary(text.len() - EXCERPT_BYTES * 2 / 3));
    let first_failure = FAILURE_WORD.find(earlier).map_or(0, |found| found.start());
    let line_start = earlier[..first_failure].rfind('\n').map_or(0, |at| at + 1);
    let from = &earlier[line_start.max(earlier.floor_char_boundary(first_failure.saturating_sub(200)))..];
    format!("{}\n[…]\n{end}", &from[..from.floor_char_boundary(EXCERPT_BYTES / 3)])
}

/// Makes paths into a workspace relative to the project. The next reader has another workspace, and the
/// text may end up in a file that the user commits.
pub fn relative_to(workspace: &Path, text: impl Into<String>) -> String {
    let (workspace, text) = (workspace.to_string_lossy(), text.into());
    if !text.contains(&*workspace) {
        return text;
    }
    text.replace(&format!("{workspace}/"), "").replace(&*workspace, ".")
}

/// Replies and logs are masked where they are read. This covers the messages that come from elsewhere.
pub fn masked(mut reason: NoResult, masker: &Masker) -> NoResult {
    match &mut reason {
        NoResult::Transient(said)
        | NoResult::UnknownError(said)
        | NoResult::NodeLost { why: said, .. }
        | NoResult::UsageLimit { message: said, .. }
        | NoResult::Refused(Problem { cause: said, .. })
        | NoResult::Unusable(Problem { cause: said, .. })
        | NoResult::Unsaved(Problem { cause: said, .. })
        | NoResult::Fault(Problem { cause: said, .. }) => *said = masker.text(said),
        NoResult::Interrupted | NoResult::SetupFailed(_) => {}
    }
    reason
}

pub fn check_log(index: usize) -> String {
    format!("check-{}.log", index + 1)
}
