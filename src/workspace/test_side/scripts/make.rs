//! Reads as much of a `Makefile` or `justfile` as it takes to see what a recipe calls.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::calls::join;
use crate::model::text::constant_regex;
use crate::workspace::test_side::names::folder_of;
use crate::workspace::test_side::text_file::Read;

const DEEPEST_VARIABLE: usize = 5;
const LONGEST_VALUE: usize = 8 << 10;
const LONGEST_TEXT: usize = 4 << 20;
const MOST_INCLUDES: usize = 50;

/// The file's text followed by that of the files that it includes, and the paths of those.
pub fn with_includes(path: &str, read: Read) -> (String, Vec<String>) {
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"(?m)^(?:-|s)?include +(.+)$"));
    let (mut text, mut included) = (read(path).unwrap_or_default(), Vec::new());
    while included.len() < MOST_INCLUDES {
        let filled = fill_in_variables(&text);
        let lists = INCLUDE.captures_iter(&filled).filter_map(|found| found.get(1));
        let mut named = lists
            .flat_map(|list| list.as_str().split_whitespace())
            .filter_map(|name| join(folder_of(path), name));
        let Some(next) = named.find(|name| !included.contains(name)) else { break };
        text = format!("{text}\n{}", read(&next).unwrap_or_default());
        included.push(next);
    }
    (text, included)
}

/// For `make`, `just` and the shell. A variable that is set several times stands for all its values.
pub fn fill_in_variables(text: &str) -> String {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(r"(?m)^ *(?:(?:export|override|local|readonly) +)?(\w+) *(?:::?|[?+])?= *(.*)$")
    });
    static USE: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"\$\((\w+)\)|\$\{(\w+)\}|\{\{ *(\w+) *\}\}|\$(\w\w+)"));
    let mut text = text.replace("\\\n", " ");
    let mut values = HashMap::<String, String>::new();
    for found in ASSIGNMENT.captures_iter(&text) {
        let value = values.entry(found[1].to_owned()).or_default();
        *value = format!("{value} {}", found[2].trim_matches(['"', '\''])).trim().to_owned();
    }
    values.retain(|_, value| value.len() <= LONGEST_VALUE);
    for _ in 0..DEEPEST_VARIABLE {
        let mut room = LONGEST_TEXT.saturating_sub(text.len());
        let filled = USE.replace_all(&text, |found: &Captures| {
            let name = found.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
            let value =
                values.get(name).filter(|value| value.len() <= room).map_or(&found[0], String::as_str);
            room = room.saturating_sub(value.len());
            value.to_owned()
        });
        text = filled.into_owned();
    }
    text
}

/// The targets and prerequisites of a line that starts a rule.
pub fn rule(line: &str) -> Option<(&str, &str)> {
    line.split_once(':').filter(|(targets, needs)| {
        !line.starts_with([' ', '\t', '#', '.']) && !targets.contains('=') && !needs.starts_with(['=', ':'])
    })
}

/// Every rule for the target, since a later one would take the first one's place. With no name, the first target.
pub fn recipe(content: &str, name: Option<&str>) -> Option<String> {
    let name = name.or_else(|| content.lines().find_map(rule)?.0.split_whitespace().next())?;
    let mut is_inside = false;
    let own =
        content.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')).filter(|line| {
            if !line.starts_with([' ', '\t']) {
                is_inside = rule(line)
                    .is_some_and(|(targets, _)| targets.split_whitespace().any(|target| target == name));
            }
            is_inside
        });
    Some(own.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
}
