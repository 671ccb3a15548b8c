//! Finds symbolic links that lead out of a tree. What they point to is neither checked nor published.

use bstr::{BString, ByteSlice};

use crate::git::{Change, EntryKind, Objects};
use crate::model::{Result, TreeId};

/// As many as Linux follows. A longer chain leads nowhere.
const MOST_LINKS_FOLLOWED: usize = 40;

/// Those that `tree` adds to `base` or changes.
pub fn escaping_links(objects: &Objects, base: &TreeId, tree: &TreeId) -> Result<Vec<Change>> {
    let mut escaping = Vec::new();
    for change in objects.diff(base, tree)? {
        if change.new.is_some_and(|new| new.kind == EntryKind::Link) && escapes(objects, tree, &change.path)?
        {
            escaping.push(change);
        }
    }
    Ok(escaping)
}

/// Follows other links on the way, since `..` after one of them goes up from its target.
fn escapes(objects: &Objects, tree: &TreeId, link: &[u8]) -> Result<bool> {
    let last_first = |path: &[u8]| path.rsplit_str("/").map(BString::from).collect::<Vec<_>>();
    let (mut ahead, mut reached, mut followed) = (last_first(link), Vec::new(), 0);
    while let Some(step) = ahead.pop().filter(|_| followed <= MOST_LINKS_FOLLOWED) {
        match step.as_slice() {
            b"" | b"." => {}
            b".." if reached.is_empty() => return Ok(true),
            b".." => drop(reached.pop()),
            name if name.eq_ignore_ascii_case(b".git") => return Ok(true),
            _ => {
                reached.push(step);
                let entry = objects.entry(tree, bstr::join("/", &reached))?;
                if let Some(link) = entry.filter(|entry| entry.kind == EntryKind::Link) {
                    let target = objects.blob(link)?;
                    if target.starts_with(b"/") {
                        return Ok(true);
                    }
                    reached.pop();
                    ahead.extend(last_first(&target));
                    followed += 1;
                }
            }
        }
    }
    Ok(false)
}
