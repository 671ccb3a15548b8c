//! Tells, from single lines and their indentation, whether a block of lines is made of whole items: imports, list entries,
//! settings, or definitions such as tests. Statements are not, since their order matters. Whatever is not recognised here is
//! left to an agent.

use std::collections::HashSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::model::text::constant_regex;

pub type Lines = [Vec<u8>];

// In each of these patterns, the one group that matches is the item's name.
const DEFINITION: &str = r#"(?x)^\s*(?:
      (?:[\w()]+\s+)*? (?:def|fn|fun|func|function|class|struct|enum|trait|interface|type|mod|impl)
        \s+ (?:\([^)]*\)\s*)? ([\w.]+ (?:\ for\ \w+)?)
    | (?:it|test|describe|context|@test|t\.Run) [\s(]+ ['"`] (.+?) ['"`]
    | (?:[\w<>\[\],]+\s+)* (\w+) \s* \( [^()]* \) [^()=]* \{ \s*$
)"#;
const CONSTANT: &str =
    r"^(?:(?:[\w()]+\s+)*?(?:const|static|let|var|val|export)\s+(?:mut\s+)?(\w+)|(\w+)\s*(?::[^=]+)?=[^=])";
const KEY: &str = r#"^\s*(?:export\s+)?['"]?([\w.@/-]+)['"]?\s*(?::(?:\s|$)|[<>~:!?]?=)"#;
const IMPORT: &str = r#"(?x)^\s*(?:
      from\ \S+\ import\ (.+) | (?:import|require|\#include)\s | (?:pub\S*\ )?(?:use\s|mod\ \w+;) | using\ [\w.]+;
    | export\ .*\ from\s | "[\w./-]+"\s*$
)"#;
const CONTROL_FLOW: &str =
    r"^\s*(?:if|else|for|foreach|while|switch|catch|match|return|with|using|lock|synchronized)\b";
const ATTRIBUTE: &str = r"^\s*(?:@|#\[|///|/\*\*|\[[A-Z].*\]\s*$)";
const COMMENT: &str = r"^\s*(?://|/\*|#|;|--\s)";
const END_OF_ITEM: &str = r"^\s*(?:[})\]]|\{\s*$|end\b|where\b)";

macro_rules! compiled {
    ($pattern:ident) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| constant_regex($pattern));
        &*PATTERN
    }};
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    /// Such as a README or a changelog.
    Prose,
    /// One entry on each line, as in `.gitignore` or `requirements.txt`.
    List,
    /// Keys with values, perhaps in `[sections]`.
    Settings,
    Code,
}

/// Where a line stands. A heading is above all other lines.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Heading { level: usize },
    Indented { columns: usize },
}

/// What a line is, if it is not inside an item.
#[derive(PartialEq)]
enum Role {
    Item,
    /// A comment or an attribute, which belongs to the next item.
    Introduction,
    /// The start of something that is a list entry if it ends in a comma.
    Unknown,
}

impl Language {
    pub fn of(path: &str, text: &[u8]) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
        let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
        match extension {
            "md" | "markdown" | "mdx" | "rst" | "adoc" => Self::Prose,
            "" | "txt" if ["changelog", "changes", "news", "history", "readme"].contains(&stem) => {
                Self::Prose
            }
            // A Dockerfile or a Makefile, for example.
            "" | "txt" if stem.ends_with("file") || stem == "cmakelists" || text.starts_with(b"#!") => {
                Self::Code
            }
            "" | "txt" => Self::List,
            _ if extension.ends_with("ignore") => Self::List,
            "toml" | "ini" | "cfg" | "conf" | "yaml" | "yml" | "properties" => Self::Settings,
            _ if name.starts_with(".env") => Self::Settings,
            _ => Self::Code,
        }
    }

    /// As a changelog is.
    pub fn is_only_a_list(self, text: &[u8]) -> bool {
        self == Self::Prose
            && text.lines().all(|line| line.first().is_none_or(|start| b"#-* ".contains(start)))
    }

    pub fn is_heading(self, line: &[u8]) -> bool {
        (self == Self::Prose && line.starts_with(b"#")) || (self == Self::Settings && line.starts_with(b"["))
    }

    pub fn depth(self, line: &[u8]) -> Depth {
        if self.is_heading(line) {
            Depth::Heading { level: line.iter().take_while(|byte| **byte == b'#').count() }
        } else {
            Depth::Indented { columns: line.len() - line.trim_ascii_start().len() }
        }
    }

    /// The name that a line gives to a definition, a test or a value.
    fn name(self, line: &[u8]) -> Option<&[u8]> {
        match self {
            // TOML repeats `[[this]]` for each entry of a list.
            _ if self.is_heading(line) => (!line.starts_with(b"[[")).then(|| line.trim_ascii()),
            Self::Prose => None,
            Self::List | Self::Settings => captured(compiled!(KEY), line),
            Self::Code => defined_name(line).or_else(|| captured(compiled!(KEY), line)),
        }
    }

    /// The names of the items that a block has, down to the depth at which it starts. A second definition of a name often
    /// replaces the first without a word, so that no check would notice.
    pub fn names(self, block: &Lines) -> HashSet<&[u8]> {
        let start = filled(block).next().map(|line| self.depth(line));
        let outer = || filled(block).filter(|line| Some(self.depth(line)) <= start);
        let imports = outer().filter_map(|line| captured(compiled!(IMPORT), line));
        let imported = imports.flat_map(|list| list.split_str(",")).filter_map(|name| name.fields().last());
        outer().filter_map(|line| self.name(line)).chain(imported).collect()
    }

    fn role(self, line: &[u8]) -> Role {
        let is_item = match self {
            Self::Prose | Self::List => true,
            Self::Settings => {
                self.is_heading(line) || self.name(line).is_some() || line.trim_ascii().starts_with(b"- ")
            }
            Self::Code => is_import(line) || defined_name(line).is_some(),
        };
        if is_item {
            Role::Item
        } else if compiled!(ATTRIBUTE).is_match(line) || compiled!(COMMENT).is_match(line) {
            Role::Introduction
        } else {
            Role::Unknown
        }
    }

    /// `line_before` is the line after which the block was added.
    pub fn has_whole_items(self, block: &Lines, line_before: Option<&[u8]>) -> bool {
        if matches!(self, Self::Prose | Self::List) {
            return true;
        }
        let mut lines = filled(block).peekable();
        let mut introduction = None;
        while let Some(first) = lines.next() {
            let depth = self.depth(first);
            let is_inside = |line: &&[u8]| {
                self.depth(line) > depth
                    || (self.depth(line) == depth && compiled!(END_OF_ITEM).is_match(line))
            };
            let last = std::iter::from_fn(|| lines.next_if(is_inside)).last().unwrap_or(first);
            let is_entry = last.trim_ascii().ends_with(b",") && !compiled!(END_OF_ITEM).is_match(first);
            let opens_entry = first.trim_ascii() == b"{" && last.trim_ascii().ends_with(b",");
            introduction = match self.role(first) {
                Role::Introduction => Some(first),
                Role::Unknown if !is_entry && !opens_entry => return false,
                Role::Item | Role::Unknown => None,
            };
        }
        // A diff shows a test that was put before another as taking over its `#[test]`, and ending in a new one.
        let attribute = line_before.filter(|line| self == Self::Code && compiled!(ATTRIBUTE).is_match(line));
        introduction == attribute
    }

    /// Whether each line stands by itself, so that one which both sides add is needed only once.
    pub fn are_imports(self, block: &Lines) -> bool {
        let is_whole = |line: &[u8]| !line.trim_ascii().last().is_some_and(|last| b"({,\\".contains(last));
        self == Self::Code && block.iter().all(|line| is_import(line) && is_whole(line))
    }

    /// Whether it is a list of the kind that people keep in alphabetical order, and in which the order means nothing.
    pub fn may_be_sorted(self, block: &Lines) -> bool {
        let is_key = |line: &Vec<u8>| {
            (self != Self::Code || line.trim_ascii().starts_with(b"\"")) && compiled!(KEY).is_match(line)
        };
        self.are_imports(block) || (self != Self::Prose && block.iter().all(is_key))
    }
}

/// A variable is an item only at the top level. Further in, it is a statement.
fn defined_name(line: &[u8]) -> Option<&[u8]> {
    let name = captured(compiled!(DEFINITION), line).or_else(|| captured(compiled!(CONSTANT), line));
    name.filter(|_| !compiled!(CONTROL_FLOW).is_match(line))
}

fn is_import(line: &[u8]) -> bool {
    compiled!(IMPORT).is_match(line)
}

fn captured<'a>(pattern: &Regex, line: &'a [u8]) -> Option<&'a [u8]> {
    Some(pattern.captures(line)?.iter().skip(1).flatten().next()?.as_bytes())
}

pub fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
}

/// The lines that are not blank.
pub fn filled(block: &Lines) -> impl Iterator<Item = &[u8]> {
    block.iter().map(Vec::as_slice).filter(|line| !is_blank(line))
}
