//! Small helpers for text that users and agents supply.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use sha2::{Digest, Sha256};

use crate::model::{Problem, Result};

/// Compiles a pattern that is a constant of Looper's, for a `LazyLock<Regex>` over text or bytes.
/// Never pass it text from a user or an agent.
#[expect(clippy::expect_used, reason = "every constant pattern is compiled by a test")]
pub fn constant_regex<R: FromStr<Err: Debug>>(pattern: &str) -> R {
    pattern.parse().expect("a constant pattern is valid")
}

/// The text of a user's file, without its byte-order mark. It is UTF-8, unless that mark says UTF-16.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    if has_errors {
        let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
        let cause = format!("{name}:{line}: the text is not {}", encoding.name());
        return Err(Problem::new(cause, "Save the file as UTF-8."));
    }
    Ok(text.into_owned())
}

/// Encodes `text` as the file `original` was encoded, with its byte-order mark if it had one.
pub fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match encoding_rs::Encoding::for_bom(original) {
        None => text.into(),
        Some((encoding, _)) if encoding == encoding_rs::UTF_8 => marked.into(),
        // encoding_rs reads UTF-16, but does not write it.
        Some((encoding, _)) if encoding == encoding_rs::UTF_16LE => {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        }
        Some(_) => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

/// Removes colour codes, other escape sequences and control characters. Tabs and line breaks stay.
pub fn strip_escapes(text: &str) -> String {
    // Line by line, so that a sequence that is never closed cannot hide the rest of a log.
    let lines: Vec<_> = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string()).collect();
    lines.join("\n")
}

/// With one space between any two words, in place of line breaks too.
pub fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Single-spaced, and safe to print.
pub fn flattened(text: &str) -> String {
    one_line(&single_spaced(text))
}

/// Whether the two differ only in spaces and line breaks.
pub fn has_same_words(a: &str, b: &str) -> bool {
    a.split_whitespace().eq(b.split_whitespace())
}

/// A hash short enough to read and long enough not to collide by accident.
pub fn digest(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}

/// Escapes every control character, so the text stays one line and cannot steer a terminal.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        // The rest would reverse the text that follows, or break the line.
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}

/// Like [`one_line`], but keeps line breaks.
pub fn printable(text: &str) -> String {
    text.lines().map(one_line).collect::<Vec<_>>().join("\n")
}

/// The start of a longer text as one line.
pub fn headline(text: &str) -> String {
    const LONGEST: usize = 160;
    shortened(flattened(text), LONGEST)
}

pub fn shortened(line: String, longest: usize) -> String {
    match line.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// `1 task`, `2 tasks`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items, and how many were left out.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 10;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| one_line(&item.to_string())).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The known name that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&word, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// `45s`, `3m 20s`, `5h 2m`.
pub fn span(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match (whole / 3600, whole / 60 % 60, whole % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m {seconds}s"),
        (hours, minutes, _) => format!("{hours}h {minutes}m"),
    }
}

/// `45s`, `3m`, `5h 2m`.
pub fn brief_span(seconds: f64) -> String {
    if seconds < 1.0 {
        return format!("{seconds}s");
    }
    span(seconds).trim_end_matches(" 0s").trim_end_matches(" 0m").to_owned()
}

/// To the cent, unless that would hide the amount.
pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.1 { format!("${amount:.4}") } else { format!("${amount:.2}") }
}

/// As it has to be typed after a command's options.
pub fn as_argument(word: &str) -> String {
    format!("{}{}", if word.starts_with('-') { "-- " } else { "" }, shell_words::quote(word))
}

/// The first line, cut between words to the length of a commit's subject.
pub fn subject(text: &str) -> String {
    cut_between_words(text.lines().next().unwrap_or_default().trim(), 72)
}

/// A line that was cut ends in an ellipsis, which comes on top of `longest`.
pub fn cut_between_words(line: &str, longest: usize) -> String {
    let Some((end, _)) = line.char_indices().nth(longest) else { return line.to_owned() };
    format!("{}…", line[..end].rsplit_once(' ').map_or(&line[..end], |(words, _)| words))
}

/// Its first words in lower case, for a branch's name.
pub fn slug(text: &str) -> String {
    const LONGEST: usize = 48;
    let (lower, mut slug) = (text.to_lowercase(), String::new());
    for word in lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if slug.len() + word.len() > LONGEST {
            break;
        }
        slug = format!("{slug}{word}-");
    }
    slug.strip_suffix('-').unwrap_or("work").to_owned()
}

/// A line of a program's output as it would have ended up on a terminal, less its colours.
pub fn as_shown(line: &str) -> String {
    let last_written = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
    one_line(&strip_escapes(last_written).replace('\t', "    "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_written_back_in_the_encoding_that_it_was_read_in() {
        for bytes in [&b"a\xc3\xa9"[..], b"\xef\xbb\xbfa\xc3\xa9", b"\xff\xfea\0\xe9\0", b"\xfe\xff\0a\0\xe9"]
        {
            assert_eq!(decode("f", bytes).unwrap(), "aé");
            assert_eq!(encode_like(bytes, "aé"), bytes);
        }
    }

    #[test]
    fn bad_bytes_are_refused_with_their_line_and_encoding() {
        assert_eq!(decode("f", b"a\n\xe9").unwrap_err().cause, "f:2: the text is not UTF-8");
        assert_eq!(decode("f", b"\xff\xfea\0b").unwrap_err().cause, "f:1: the text is not UTF-16LE");
    }

    #[test]
    fn escapes_go_and_the_layout_stays() {
        assert_eq!(strip_escapes("\x1b[31ma\x1b[0m\té\r\n\x1b]0;never closed\nb\n"), "a\té\r\n\nb\n");
        assert_eq!(as_shown("10%\r\x1b[1mdone\x1b[0m\tok\r"), "done    ok");
    }
}
