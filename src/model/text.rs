//! Small helpers for text that users and agents supply.

use std::fmt::Display;

use sha2::{Digest, Sha256};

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
    shortened(one_line(&text.split_whitespace().collect::<Vec<_>>().join(" ")), LONGEST)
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
    const LONGEST: usize = 72;
    let line = text.lines().next().unwrap_or_default().trim();
    let Some((end, _)) = line.char_indices().nth(LONGEST) else { return line.to_owned() };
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
    one_line(&console::strip_ansi_codes(last_written).replace('\t', "    "))
}
