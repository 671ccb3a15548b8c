//! Decides whether two blocks of lines that were added at one place are separate items, and which goes first.

use std::collections::HashSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::model::text::constant_regex;

type Lines = [Vec<u8>];

/// The one group that matches is the name that a line defines, tests or gives a value. A second definition of a name
/// often replaces the first without a word, so that no check would notice.
const NAMES: &str = r#"(?x)^\s*(?:
      (?:[\w()]+\s+)*? (?:def|fn|fun|func|function|class|struct|enum|trait|interface|type|mod|const|static|let|var|val)
        \s+ (?:\([^)]*\)\s*)? (?:mut\s+)? ([\w.]+)
    | (?:it|test|describe|context|@test) [\s(]+ ['"`] (.+?) ['"`]
    | ['"]? ([\w.@/-]+) ['"]? \s* (?: : (?:\s|$) | [<>~:!?]?= | \(\) \s* \{ )
)"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    /// Such as a README or a changelog.
    Prose,
    /// Settings with `[sections]`.
    Settings,
    Code,
}

impl Language {
    pub fn of(path: &str) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
        let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
        match extension {
            "md" | "markdown" | "mdx" | "rst" | "adoc" => Self::Prose,
            "" | "txt" if ["changelog", "changes", "news", "history", "readme"].contains(&stem) => {
                Self::Prose
            }
            "toml" | "ini" | "cfg" | "conf" => Self::Settings,
            _ => Self::Code,
        }
    }

    /// As a changelog is.
    pub fn is_only_a_list(self, text: &[u8]) -> bool {
        self == Self::Prose
            && text.lines().all(|line| line.first().is_none_or(|start| b"#-* ".contains(start)))
    }

    fn is_heading(self, line: &[u8]) -> bool {
        match self {
            Self::Prose => line.starts_with(b"#"),
            Self::Settings => line.starts_with(b"["),
            Self::Code => false,
        }
    }

    /// How deep a line stands. A heading is above all others.
    fn depth(self, line: &[u8]) -> usize {
        let hashes = line.iter().take_while(|byte| **byte == b'#').count();
        if self.is_heading(line) { hashes } else { 10 + line.len() - line.trim_ascii_start().len() }
    }

    /// The depths of the block's first line and of its outermost one.
    fn depths(self, block: &Lines) -> (usize, usize) {
        let mut depths = block.iter().filter(|line| !is_blank(line)).map(|line| self.depth(line)).peekable();
        (depths.peek().copied().unwrap_or(usize::MAX), depths.min().unwrap_or(usize::MAX))
    }

    /// The names of the items that a block has, down to the depth at which it starts.
    fn names(self, block: &Lines) -> HashSet<&[u8]> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| constant_regex(NAMES));
        let outer = block.iter().filter(|line| self.depth(line) <= self.depths(block).0);
        let names = outer.filter_map(|line| match self {
            // TOML repeats this heading for each entry of a list.
            _ if self.is_heading(line) => (!line.starts_with(b"[[")).then(|| line.trim_ascii()),
            Self::Prose => None,
            _ => Some(NAME.captures(line)?.iter().skip(1).flatten().next()?.as_bytes()),
        });
        names.collect()
    }
}

fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
}

/// Both blocks as one, or `None` unless they are separate items. `line_before` is the one that they were added after.
pub fn join(
    language: Language,
    line_before: Option<&[u8]>,
    ours: &Lines,
    theirs: &Lines,
) -> Option<Vec<Vec<u8>>> {
    let is_shared =
        |(own, other): &(&Vec<u8>, &Vec<u8>)| own == other && (language.is_heading(own) || is_blank(own));
    let shared = ours.iter().zip(theirs).take_while(is_shared).count();
    if language == Language::Prose && ours[..shared].iter().any(|line| !is_blank(line)) {
        // Both have opened the same section, as `## Unreleased` in a changelog.
        let [own_end, other_end] = [ours, theirs].map(|block| {
            block.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1).max(shared)
        });
        let items = join(language, None, &ours[shared..own_end], &theirs[shared..other_end])?;
        return Some([&ours[..shared], &items, &ours[own_end..]].concat());
    }
    let is_list = |block: &Lines| {
        let is_entry = |line: &Vec<u8>| {
            !is_blank(line)
                && !language.is_heading(line)
                && !line.trim_ascii().starts_with_str("#[")
                && !line.trim_ascii().starts_with(b"@")
        };
        block.iter().all(|line| is_entry(line) && language.depth(line) == language.depths(ours).0)
    };
    let are_lists = is_list(ours) && is_list(theirs);
    // Both may have needed the same import.
    let theirs: Vec<_> = theirs.iter().filter(|line| !are_lists || !ours.contains(line)).cloned().collect();
    if !language.names(ours).is_disjoint(&language.names(&theirs)) {
        return None;
    }
    let ((own_start, own_outermost), (other_start, other_outermost)) =
        (language.depths(ours), language.depths(&theirs));
    // A block that goes on with what is above it cannot follow one that begins a new class or section.
    let (may_lead, may_follow) = (own_outermost >= other_start, other_outermost >= own_start);
    let keeps_list_sorted = are_lists
        && language != Language::Prose
        && theirs.first().is_some_and(|first| {
            line_before.is_none_or(|line| line <= &first[..]) && Some(first) < ours.first()
        });
    match (may_lead && !keeps_list_sorted, may_follow) {
        _ if theirs.is_empty() => Some(ours.to_vec()),
        (true, _) => Some([ours, &theirs].concat()),
        (false, true) => Some([&theirs, ours].concat()),
        (false, false) => None,
    }
}
