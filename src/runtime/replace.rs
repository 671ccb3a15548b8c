//! Replaces a file of the user's in one step, unless they have changed it.

use std::fs;
use std::io;
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::discard::discard_file;

/// Starts the name of every temporary file that Looper puts beside the user's. Snapshots skip them.
pub const TEMPORARY_PREFIX: &str = ".looper-tmp-";

pub enum Expected<'a> {
    Absent,
    /// Recognises the file to be replaced, under whatever name it has at that moment.
    File(&'a dyn Fn(&Path) -> bool),
}

/// Moves `temporary` to `target` and returns true, or removes it and returns false.
pub fn replace_if(temporary: &Path, target: &Path, expected: &Expected) -> io::Result<bool> {
    let replaced = try_replace(temporary, target, expected);
    discard_file(temporary);
    replaced
}

fn try_replace(temporary: &Path, target: &Path, expected: &Expected) -> io::Result<bool> {
    let (as_expected, flags) = match expected {
        Expected::Absent => (target.symlink_metadata().is_err(), RenameFlags::NOREPLACE),
        Expected::File(recognise) => (recognise(target), RenameFlags::EXCHANGE),
    };
    if !as_expected {
        return Ok(false);
    }
    let rename = || renameat_with(CWD, temporary, CWD, target, flags);
    match (rename(), expected) {
        // The exchange keeps the old file, so an edit since the comparison can still be given back.
        (Ok(()), Expected::File(recognise)) if !recognise(temporary) => Ok(rename().map(|()| false)?),
        (Ok(()), _) => Ok(true),
        (Err(Errno::EXIST | Errno::NOENT), _) if temporary.symlink_metadata().is_ok() => Ok(false),
        // Network and Windows file systems have only the plain rename.
        (Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP), _) => fs::rename(temporary, target).map(|()| true),
        (Err(error), _) => Err(error.into()),
    }
}

/// Replaces whatever is at `path`, a link included, and never writes through it.
pub fn write_whole(path: &Path, content: &str) -> io::Result<()> {
    let draft = path.with_file_name(format!("{TEMPORARY_PREFIX}whole"));
    discard_file(&draft);
    io::Write::write_all(&mut fs::File::create_new(&draft)?, content.as_bytes())?;
    fs::rename(draft, path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_between_the_comparison_and_the_rename_survives() {
        let folder = tempfile::tempdir().unwrap();
        let (temporary, target) = (folder.path().join("new"), folder.path().join("file"));
        fs::write(&temporary, "ours").unwrap();
        fs::write(&target, "old").unwrap();
        let recognise_then_lose_the_race = |path: &Path| {
            let unchanged = fs::read(path).unwrap() == b"old";
            if path == target {
                fs::write(path, "the user's").unwrap();
            }
            unchanged
        };
        assert!(!replace_if(&temporary, &target, &Expected::File(&recognise_then_lose_the_race)).unwrap());
        assert_eq!(fs::read_to_string(&target).unwrap(), "the user's");
        assert!(!temporary.exists());
    }
}
