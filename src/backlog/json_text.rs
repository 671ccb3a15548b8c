//! JSON as people type and paste it.

use std::ops::Range;
use std::sync::LazyLock;

use jsonc_parser::ast::Value;
use jsonc_parser::cst::CstRootNode;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use regex::Regex;

use crate::model::text::constant_regex;
use crate::model::{Problem, Result};

/// Only what can mean one thing.
const AS_TYPED: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: true,
    allow_trailing_commas: true,
    allow_single_quoted_strings: true,
    allow_missing_commas: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// All of `text`, or what is inside its Markdown fence.
fn body(text: &str) -> Range<usize> {
    static FENCED: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(r"(?mR)^[ \t]*```+[ \t]*\w*[ \t]*$(\s*[{\[/](?s:.*?))^[ \t]*```+[ \t]*$")
    });
    let fenced =
        (!text.trim_start().starts_with(['{', '['])).then(|| FENCED.captures(text)?.get(1)).flatten();
    fenced.map_or(0..text.len(), |body| body.range())
}

/// The JSON alone, on the lines that it has in `text`.
pub fn without_fence(text: &str) -> String {
    let body = body(text);
    "\n".repeat(text[..body.start].matches('\n').count()) + &text[body]
}

/// Absent if there is no value at all.
pub fn parse<'a>(name: &str, json: &'a str) -> Result<Option<Value<'a>>> {
    let parsed = parse_to_ast(json, &CollectOptions::default(), &AS_TYPED).map_err(|error| {
        let (line, column) = (error.line_display(), error.column_display());
        let has_curly_quotes = json.lines().nth(line - 1).is_some_and(|line| line.contains(['“', '”']));
        Problem::new(
            format!("{name}:{line}:{column}: invalid JSON: {}", error.kind()),
            if has_curly_quotes {
                "Replace the curly quotes there with straight ones."
            } else {
                "Correct the JSON there."
            },
        )
    })?;
    Ok(parsed.value)
}

/// Every byte that `change` leaves alone stays, comments and a fence too.
pub fn edit(text: &str, change: impl FnOnce(&CstRootNode) -> Option<()>) -> Option<String> {
    let body = body(text);
    let root = CstRootNode::parse(&text[body.clone()], &AS_TYPED).ok()?;
    change(&root)?;
    Some(format!("{}{root}{}", &text[..body.start], &text[body.end..]))
}
