//! Judges by its lines whether a change is still in a file that has been edited since.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::git::{Entry, Objects};

/// A larger file is only compared as a whole.
const LARGEST_TEXT: u64 = 4 << 20;

/// Empty unless it is a text of a usual size.
pub fn text_of(objects: &Objects, entry: Option<Entry>) -> Vec<u8> {
    let entry = entry.filter(|entry| objects.blob_size(*entry).is_some_and(|size| size <= LARGEST_TEXT));
    entry
        .and_then(|entry| objects.blob(entry).ok())
        .filter(|content| !content.contains(&0))
        .unwrap_or_default()
}

/// The lines that occur more often in `text` than in `other`, without their indentation. A line with no letter or digit,
/// such as `}`, says nothing.
pub fn lines_beyond<'a>(text: &'a [u8], other: &[u8]) -> HashSet<&'a [u8]> {
    let mut counts = HashMap::<_, isize>::new();
    for line in text.lines().map(<[u8]>::trim_ascii).filter(|line| words(line).next().is_some()) {
        *counts.entry(line).or_default() += 1;
    }
    for line in other.lines() {
        counts.get_mut(line.trim_ascii()).into_iter().for_each(|count| *count -= 1);
    }
    counts.into_iter().filter(|(_, count)| *count > 0).map(|(line, _)| line).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    /// All or some of it is there, perhaps in other words.
    There,
    /// The places that it changed are just as they were before.
    Gone,
    /// Something unlike it stands in its place. A person may have written that over it, or beside the old text.
    Replaced,
}

/// What one task did to one file.
pub struct LineChange<'a> {
    before: &'a [u8],
    after: &'a [u8],
    added: HashSet<&'a [u8]>,
}

impl<'a> LineChange<'a> {
    pub fn between(before: &'a [u8], after: &'a [u8]) -> Self {
        Self { before, after, added: lines_beyond(after, before) }
    }

    pub fn presence_in(&self, file: &[u8]) -> Presence {
        let new = lines_beyond(file, self.before);
        if self.before == self.after || self.is_among(|line| new.contains(line)) {
            return Presence::There;
        }
        let (own, later) = (hunks(self.before, self.after), hunks(self.before, file));
        if own.iter().all(|own| later.iter().all(|later| !later.touches(own))) {
            return Presence::Gone;
        }
        let lost = lines_beyond(self.before, file);
        let is_removal_undone = lines_beyond(self.before, self.after).is_disjoint(&lost);
        if self.added.is_empty() || !is_removal_undone || self.is_reworded_in(new) {
            Presence::There
        } else {
            Presence::Replaced
        }
    }

    /// Whether more of the added lines are found than could be by chance.
    pub fn is_among(&self, is_found: impl Fn(&[u8]) -> bool) -> bool {
        !self.added.is_empty()
            && self.added.iter().filter(|line| is_found(line)).count() * 5 >= self.added.len()
    }

    /// Whether `lines` have at least half of the words that it added, as after an edit or a formatter.
    pub fn is_reworded_in<'l>(&self, lines: impl IntoIterator<Item = &'l [u8]>) -> bool {
        let found: HashSet<_> = lines.into_iter().flat_map(words).collect();
        let added: HashSet<_> = self.added.iter().flat_map(|line| words(line)).collect();
        !added.is_empty() && added.iter().filter(|word| found.contains(*word)).count() * 2 >= added.len()
    }
}

/// Some lines of the old text, and those that stand in their place.
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Hunk {
    /// One that adds lines also touches what it only borders on.
    fn touches(&self, other: &Self) -> bool {
        let (own, other) = (&self.old, &other.old);
        if self.new.len() > own.len() {
            own.start <= other.end && other.start <= own.end
        } else {
            own.start < other.end && other.start < own.end
        }
    }
}

pub fn hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    hunks_of_lines(&Vec::from_iter(old.lines()), &Vec::from_iter(new.lines()))
}

pub fn hunks_of_lines(old: &[&[u8]], new: &[&[u8]]) -> Vec<Hunk> {
    // Past the deadline the hunks are only coarser.
    let deadline = Instant::now().checked_add(Duration::from_secs(1));
    let operations = capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline).into_iter();
    let changed = operations.filter(|operation| operation.tag() != DiffTag::Equal);
    changed.map(|operation| Hunk { old: operation.old_range(), new: operation.new_range() }).collect()
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

#[test]
fn a_change_is_gone_only_if_its_places_are_as_they_were() {
    use Presence::{Gone, Replaced, There};
    for (before, after, now, expected) in [
        ("a|b|c", "a|new feature|b|c", "a|b|new feature too", Gone),
        ("a|b|c", "a|new feature|b|c", "a|changed|c", Gone),
        ("a|b|c", "a|new feature|b|c", "a|new feature|b|pulled", There),
        ("a", "a|timeout = 30", "a|timeout = 60", There),
        ("a", "a|call(one, two)", "a|call(|  one,|  two,|)", There),
        ("a", "a|the feature", "a|pulled line", Replaced),
        ("x = 1|y", "x = 2|y", "x = 1|z", Gone),
        ("x = 1|y", "x = 2|y", "other|y", There),
        ("a|bug|b", "a|b", "a|bug|pulled", Gone),
        ("a|bug|b", "a|b", "a|pulled", There),
        ("for|  return|c|d", "for|return|c|d", "for|  return|c|pulled", Gone),
        ("for|  return|c|d", "for|return|c|d", "for|return|c|pulled", There),
        ("a|b|c|d", "b|a|c|d", "a|b|c|pulled", Gone),
        ("a|b|c|d", "b|a|c|d", "b|a|c|pulled", There),
    ] {
        let [old, new, file] = [before, after, now].map(|text| text.replace('|', "\n"));
        let change = LineChange::between(old.as_bytes(), new.as_bytes());
        assert_eq!(change.presence_in(file.as_bytes()), expected, "{after} in {now}");
    }
}
