//! A merge for which changes on neighbouring lines are no conflict, as they are for git. What it makes is checked before
//! it is committed.

use bstr::ByteSlice;

use crate::git::{Entry, Merge, Scratch};
use crate::model::{Result, TreeId};
use crate::workspace::lines::{Hunk, hunks, lines_beyond, text_of};

/// Where both sides have changed the same lines, the tree has those of `ours`, and the file is named as a conflict.
/// `guide` is a later tree with the work of both.
pub fn merge(
    scratch: &Scratch,
    base: &TreeId,
    ours: &TreeId,
    theirs: &TreeId,
    guide: &TreeId,
) -> Result<Merge> {
    let (objects, merge) = (scratch.objects(), scratch.merge(base, ours, theirs)?);
    let Some(paths) = merge.conflicts else { return Ok(merge) };
    let (mut edits, mut conflicts) = (Vec::new(), Vec::new());
    for path in paths {
        let version = |tree| objects.entry(tree, &path);
        let versions = [version(base)?, version(ours)?, version(theirs)?];
        let [old, own, other] = versions.map(|entry| text_of(&objects, entry.filter(Entry::is_file)));
        let (mut entry, mut is_clean) = (versions[1], false);
        if let Some(merged) =
            version(&merge.tree)?.filter(|_| [&old, &own, &other].iter().all(|text| !text.is_empty()))
        {
            let text;
            (text, is_clean) = merge_texts([&old, &own, &other, &text_of(&objects, version(guide)?)]);
            entry = Some(objects.write_file(text)?.with_kind(merged.kind));
        }
        conflicts.extend((!is_clean).then(|| path.clone()));
        edits.push((path, entry));
    }
    let is_clean = conflicts.is_empty() && !edits.is_empty();
    Ok(Merge {
        tree: objects.write_tree(Some(&merge.tree), edits)?,
        conflicts: (!is_clean).then_some(conflicts),
    })
}

/// Returns the text, and whether it has all of the changes of `theirs`.
fn merge_texts([base, ours, theirs, guide]: [&[u8]; 4]) -> (Vec<u8>, bool) {
    let [old, own, other] = [base, ours, theirs].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let (our_hunks, mut is_clean) = (hunks(base, ours), true);
    let mut edits: Vec<_> = our_hunks.iter().map(|hunk| (hunk.old.clone(), &own[hunk.new.clone()])).collect();
    for hunk in hunks(base, theirs) {
        let lines = &other[hunk.new.clone()];
        let has_it = |near: &Hunk| {
            let written = &own[near.new.clone()];
            (near.old.start <= hunk.old.start && hunk.old.end <= near.old.end)
                && (lines.is_empty() || written.windows(lines.len()).any(|some| some == lines))
                && old[hunk.old.clone()].iter().all(|line| !written.contains(line))
                && (!lines.is_empty() || written.is_empty())
        };
        // Lines that are put between others which `ours` removes stand by themselves.
        let overlaps = |near: &Hunk| {
            near.old.start < hunk.old.end
                && hunk.old.start < near.old.end
                && !(hunk.old.is_empty() && near.new.is_empty())
        };
        let rival =
            our_hunks.iter().find(|near| near.old == hunk.old).map(|near| own[near.new.clone()].concat());
        match rival
            .map(|rival| [place_in(guide, &lines.concat(), &rival), place_in(guide, &rival, &lines.concat())])
        {
            // Lines that `ours` has in place of others may be wanted a second time, or not.
            _ if let Some(near) = our_hunks.iter().find(|near| has_it(near)) => {
                is_clean &= near.old.is_empty() || !hunk.old.is_empty()
            }
            _ if our_hunks.iter().any(overlaps) => is_clean = false,
            // Both add lines in one place, and the guide lacks theirs: ours may be a rewrite of them.
            Some([None, _]) => is_clean = false,
            Some([Some(their_place), Some(our_place)]) if their_place < our_place => {
                edits.insert(0, (hunk.old, lines))
            }
            _ => edits.push((hunk.old, lines)),
        }
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut lines, mut next) = (Vec::new(), 0);
    for (range, new) in edits {
        lines.extend(old[next..range.start.max(next)].iter().chain(new));
        next = next.max(range.end);
    }
    lines.extend(&old[next..]);
    let mut text = Vec::new();
    for line in lines {
        if text.last().is_some_and(|last| *last != b'\n') {
            text.extend(if base.contains_str("\r\n") { &b"\r\n"[..] } else { b"\n" });
        }
        text.extend_from_slice(line);
    }
    (text, is_clean)
}

/// The first line of `guide` that `text` has and `other` has not.
fn place_in(guide: &[u8], text: &[u8], other: &[u8]) -> Option<usize> {
    let own = lines_beyond(text, other);
    guide.lines().position(|line| own.contains(line.trim_ascii()))
}

#[test]
fn lines_that_both_add_in_one_place_are_ordered_as_in_the_guide() {
    let merged = |guide: &str| merge_texts(["a\n", "a\nours\n", "a\ntheirs\n", guide].map(str::as_bytes));
    assert_eq!(merged("a\ntheirs\nours\n"), (b"a\ntheirs\nours\n".to_vec(), true));
    assert_eq!(merged("a\nours\ntheirs\n"), (b"a\nours\ntheirs\n".to_vec(), true));
    assert_eq!(merged("a\nours\n"), (b"a\nours\n".to_vec(), false));
}

#[test]
fn only_changes_of_the_same_lines_conflict() {
    for (base, ours, theirs, expected, is_clean) in [
        ("a|mine|c|", "a|b|c|", "a|mine|task|", "a|b|task|", true),
        ("a|mine|", "a|", "a|mine|task|", "a|task|", true),
        ("a|mine|", "a", "a|mine|task|", "a|task|", true),
        ("a|one|two|", "a|", "a|one|task|two|", "a|task|", true),
        ("a|mine|c|d|", "a|b|c|d|", "a|mine|d|", "a|b|d|", true),
        ("a|mine|", "a|task|", "a|mine|task|", "a|task|", false),
        ("a|", "a|task|", "a|task|", "a|task|", true),
        ("a|mine|c|", "a|b|c|", "a|task|c|end|", "a|b|c|end|", false),
        ("a|mine|c|", "a|b|c|", "a|c|", "a|b|c|", false),
    ] {
        let [old, own, other, expected] =
            [base, ours, theirs, expected].map(|text| text.replace('|', "\n").into_bytes());
        assert_eq!(merge_texts([&old, &own, &other, &other]), (expected, is_clean), "{ours} and {theirs}");
    }
}
