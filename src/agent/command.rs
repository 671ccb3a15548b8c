//! `--agent-cmd`: any program as an agent.
//!
//! As with git's own commands, plain words are run directly, so a missing program is known for what it is.
//! Anything with shell syntax goes to Bash.

use std::ffi::OsString;

use super::adapter::{Call, Invocation, Transport};
use crate::model::{Problem, Result};

const PROMPT: &str = "{prompt}";
const PROMPT_FILE: &str = "{prompt_file}";

pub fn invocation(command: &str, call: &Call) -> Result<Invocation> {
    let (pieces, needs_shell) = scan(command);
    let uses = |placeholder| pieces.iter().any(|piece| unquoted(piece) == placeholder);
    let transport = match (uses(PROMPT), uses(PROMPT_FILE)) {
        (true, _) => Transport::Argument,
        (_, true) => Transport::File,
        _ => Transport::Stdin,
    };
    if needs_shell {
        let script = pieces.iter().map(|piece| match unquoted(piece) {
            PROMPT => r#""$(<"$LOOPER_PROMPT_FILE")""#,
            PROMPT_FILE => r#""$LOOPER_PROMPT_FILE""#,
            _ => piece,
        });
        return Ok(Invocation { script: Some(script.collect()), transport, ..Invocation::default() });
    }
    let words = shell_words::split(command).map_err(|error| {
        Problem::new(format!("the agent command cannot be read: {error}"), "Check its quotes in --agent-cmd.")
    })?;
    let mut words = words.into_iter().map(|word| match word.as_str() {
        PROMPT => OsString::from(call.prompt),
        PROMPT_FILE => call.prompt_file.into(),
        _ => word.into(),
    });
    Ok(Invocation {
        program: words.next().unwrap_or_default(),
        arguments: words.collect(),
        transport,
        ..Invocation::default()
    })
}

fn unquoted(word: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(word)
}

/// Cuts a command into words and what lies between them, and says whether it has shell syntax.
fn scan(command: &str) -> (Vec<&str>, bool) {
    let mut needs_shell = command.split_whitespace().next().is_some_and(|first| first.contains('='));
    let (mut pieces, mut start, mut quote, mut escaped) = (Vec::new(), 0, None, false);
    for (at, c) in command.char_indices() {
        match (quote, c) {
            _ if std::mem::take(&mut escaped) => {}
            (Some(open), _) if open == c => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => escaped = true,
            (_, '$' | '`') | (None, '*' | '?' | '~') => needs_shell = true,
            (None, '"' | '\'') => quote = Some(c),
            (None, ' ' | '\t' | '\n' | '|' | '&' | ';' | '<' | '>' | '(' | ')') => {
                needs_shell |= !matches!(c, ' ' | '\t');
                pieces.extend([&command[start..at], &command[at..=at]]);
                start = at + 1;
            }
            _ => {}
        }
    }
    pieces.push(&command[start..]);
    (pieces, needs_shell)
}
