//! Splits source lines into tokens for syntax colouring.

use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// Further than this, the lines in between are not parsed, so a line inside a long comment may be coloured as code.
const LONGEST_JUMP: usize = 400;
const LONGEST_COLOURED_LINE: usize = 1000;
const LONGEST_LINE: usize = 20_000;
/// After this, the rest of a page has no colours.
const LONGEST_WORK: Duration = Duration::from_secs(2);

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
/// The first that fits counts.
static KINDS: LazyLock<Vec<(Scope, TokenKind)>> = LazyLock::new(|| {
    use TokenKind::*;
    let scopes = [
        ("comment", Comment),
        ("string", String),
        ("constant", Constant),
        ("keyword.operator", Plain),
        ("keyword", Keyword),
        ("storage", Keyword),
        ("entity.name", Name),
        ("support.function", Name),
        ("support.type", Name),
        ("variable.function", Name),
        ("markup.heading", Name),
    ];
    scopes.into_iter().filter_map(|(scope, kind)| Some((Scope::new(scope).ok()?, kind))).collect()
});

#[derive(Debug, PartialEq, Serialize, JsonSchema)]
pub struct Token {
    pub kind: TokenKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenKind {
    Plain,
    Comment,
    String,
    Constant,
    Keyword,
    Name,
    /// Looper's own words, in place of the rest of a very long line.
    Cut,
}

/// For the lines of one file, asked for in their order.
pub struct Highlighter<'a> {
    lines: &'a [&'a str],
    syntax: &'static SyntaxReference,
    parser: (ParseState, ScopeStack),
    next_line: usize,
    started: Instant,
}

impl<'a> Highlighter<'a> {
    pub fn new(path: &str, lines: &'a [&'a str]) -> Self {
        let names = [Path::new(path).file_name(), Path::new(path).extension()].into_iter().flatten();
        let syntax = names.filter_map(|name| SYNTAXES.find_syntax_by_extension(name.to_str()?)).next();
        let syntax = syntax
            .or_else(|| {
                SYNTAXES.find_syntax_by_first_line(
                    lines.first().filter(|line| line.len() < LONGEST_COLOURED_LINE)?,
                )
            })
            .unwrap_or_else(|| SYNTAXES.find_syntax_plain_text());
        Self {
            lines,
            syntax,
            parser: (ParseState::new(syntax), ScopeStack::new()),
            next_line: 0,
            started: Instant::now(),
        }
    }

    /// The tokens of the line at `index`, without its line break.
    pub fn line(&mut self, index: usize) -> Vec<Token> {
        if index > self.next_line + LONGEST_JUMP {
            (self.parser, self.next_line) = ((ParseState::new(self.syntax), ScopeStack::new()), index);
        }
        for skipped in std::mem::replace(&mut self.next_line, index + 1)..index {
            self.parse(self.text(skipped));
        }
        let text = self.text(index);
        if text.contains(is_hidden) {
            // A lone carriage return ends a line for some languages, so colours could pass code off as a comment.
            let spelled = |c| if is_hidden(c) { format!("<U+{:04X}>", u32::from(c)) } else { c.to_string() };
            return plain(&text.chars().map(spelled).collect::<String>());
        }
        self.parse(text).unwrap_or_else(|| plain(text))
    }

    fn text(&self, index: usize) -> &'a str {
        let line = self.lines.get(index).copied().unwrap_or_default();
        line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line)
    }

    fn parse(&mut self, text: &str) -> Option<Vec<Token>> {
        if text.len() > LONGEST_COLOURED_LINE || self.started.elapsed() > LONGEST_WORK {
            return None;
        }
        let (line, (state, stack), mut tokens) = (format!("{text}\n"), &mut self.parser, Vec::<Token>::new());
        for (range, step) in ScopeRangeIterator::new(&state.parse_line(&line, &SYNTAXES).ok()?, &line) {
            stack.apply(step).ok()?;
            let (kind, piece) = (kind_of(stack), line.get(range)?.trim_end_matches('\n'));
            match tokens.last_mut() {
                _ if piece.is_empty() => {}
                Some(last) if last.kind == kind => last.text += piece,
                _ => tokens.push(Token { kind, text: piece.into() }),
            }
        }
        Some(tokens)
    }
}

fn is_hidden(c: char) -> bool {
    (c.is_control() && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}')
}

fn kind_of(stack: &ScopeStack) -> TokenKind {
    let fitting = |scope: &Scope| KINDS.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    stack.as_slice().iter().rev().find_map(fitting).map_or(TokenKind::Plain, |(_, kind)| *kind)
}

fn plain(text: &str) -> Vec<Token> {
    let (shown, rest) = text.split_at(text.floor_char_boundary(LONGEST_LINE));
    let cut =
        || Token { kind: TokenKind::Cut, text: format!(" … and {} more characters", rest.chars().count()) };
    [Token { kind: TokenKind::Plain, text: shown.into() }]
        .into_iter()
        .chain((!rest.is_empty()).then(cut))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(path: &str, lines: &[&str], index: usize) -> Vec<(TokenKind, String)> {
        Highlighter::new(path, lines).line(index).into_iter().map(|token| (token.kind, token.text)).collect()
    }

    #[test]
    fn a_line_is_coloured_by_what_came_before_it() {
        let lines = ["\"\"\"\n", "return é\r\n", "\"\"\"\n", "return\n"];
        assert_eq!(kinds("a.py", &lines, 1), [(TokenKind::Comment, "return é".into())]);
        assert_eq!(kinds("a.py", &lines, 3), [(TokenKind::Keyword, "return".into())]);
        assert_eq!(kinds("a.unknown", &lines, 3), [(TokenKind::Plain, "return".into())]);
        assert_eq!(kinds("a.ts", &["const a\n"], 0)[0], (TokenKind::Keyword, "const".into()));
    }

    #[test]
    fn control_characters_are_spelled_out_and_hide_no_code() {
        let shown = kinds("a.py", &["# note\rimport os\x1b[0m\n"], 0);
        assert_eq!(shown, [(TokenKind::Plain, "# note<U+000D>import os<U+001B>[0m".into())]);
    }

    #[test]
    fn a_line_that_is_cut_says_so() {
        let line = "é".repeat(LONGEST_LINE);
        assert_eq!(kinds("a.js", &[&line], 0)[1], (TokenKind::Cut, " … and 10000 more characters".into()));
    }
}
