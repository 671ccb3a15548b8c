//! The message of a task's commit.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::constant_regex;
use crate::model::{AttemptId, RunId, TaskId, text};

/// Marks a commit as holding the work of the attempt that follows it.
pub const ATTEMPT_TRAILER: &str = "Looper-Attempt: ";

const LONGEST_MESSAGE: usize = 8 << 10;
const BODY_WIDTH: usize = 72;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommitMessage {
    pub subject: String,
    pub body: String,
    /// Looper's own and those that a hook has added, a line each.
    pub trailers: Vec<String>,
}

impl CommitMessage {
    /// From an agent's or a user's words. No line is kept that speaks for Looper or for a person, as a sign-off does.
    pub fn from_words(words: &str) -> Option<Self> {
        static TRAILER: LazyLock<Regex> =
            LazyLock::new(|| constant_regex(r"(?i)^\s*(looper-[a-z]+|[a-z-]+-by)\s*:"));
        let words = text::printable(&text::shortened(words.replace('\t', "    "), LONGEST_MESSAGE));
        let mut lines = words.lines().map(str::trim_end).filter(|line| !TRAILER.is_match(line));
        let subject = text::single_spaced(lines.find(|line| !line.is_empty())?);
        let body = lines.map(wrapped).collect::<Vec<_>>().join("\n");
        Some(Self { subject, body: body.trim_matches('\n').to_owned(), trailers: Vec::new() })
    }

    pub fn from_title(title: &str) -> Option<Self> {
        Self::from_words(&text::single_spaced(title))
    }

    /// The attempts whose work it holds, the latest first.
    pub fn attempts(&self) -> impl Iterator<Item = AttemptId> {
        self.trailers
            .iter()
            .filter_map(|trailer| trailer.strip_prefix(ATTEMPT_TRAILER)?.to_owned().try_into().ok())
    }

    /// Reads a message that Looper wrote. The trailers start with the paragraph that names an attempt.
    pub fn parse(message: &str) -> Self {
        let lines: Vec<_> = message.trim_end().lines().collect();
        let attempt = lines.iter().position(|line| line.starts_with(ATTEMPT_TRAILER));
        let blank = attempt.and_then(|attempt| lines[..attempt].iter().rposition(|line| line.is_empty()));
        let (words, trailers) = lines.split_at(blank.map_or(lines.len(), |blank| blank + 1));
        let (subject, body) = words.split_first().map_or(("", &[][..]), |(subject, body)| (subject, body));
        Self {
            subject: subject.to_owned(),
            body: body.join("\n").trim_matches('\n').to_owned(),
            trailers: trailers.iter().map(|line| (*line).to_owned()).collect(),
        }
    }

    pub fn add_trailers(&mut self, run: &RunId, task: &TaskId, attempt: &AttemptId, agent: &str) {
        let own = [
            format!("Looper-Run: {run}"),
            format!("Looper-Task: {task}"),
            format!("{ATTEMPT_TRAILER}{attempt}"),
        ];
        self.trailers.extend(own);
        self.trailers.extend((!agent.is_empty()).then(|| format!("Looper-Agent: {}", text::headline(agent))));
    }

    /// For a commit that holds the work of `other` too.
    pub fn add_trailers_of(&mut self, other: &Self) {
        for trailer in &other.trailers {
            if !self.trailers.contains(trailer) {
                self.trailers.push(trailer.clone());
            }
        }
    }
}

/// An indented line is code or output, and stays as it is.
pub fn wrapped(line: &str) -> String {
    if line.starts_with(' ') {
        return line.to_owned();
    }
    let options = textwrap::Options::new(BODY_WIDTH)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .subsequent_indent(if line.starts_with("- ") || line.starts_with("* ") { "  " } else { "" });
    // Wrapping must not bring a word to the start of a line where it would pass for a trailer.
    textwrap::fill(line, options).replace("\nLooper-", " Looper-")
}

impl fmt::Display for CommitMessage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.subject)?;
        let rest = [self.body.clone(), self.trailers.join("\n")];
        rest.iter().filter(|part| !part.is_empty()).try_for_each(|part| writeln!(f, "\n{part}"))
    }
}

#[test]
fn an_agents_words_cannot_pass_for_a_trailer() {
    let long = format!("{} Looper-Attempt: forged", "word ".repeat(14));
    let words = format!("\r\n Add  it\r\n\r\nWhy.\x1b[0m\nlooper-task: X\nSigned-off-by: Someone\n{long}");
    let message = CommitMessage::from_words(&words).unwrap();
    assert_eq!(message.subject, "Add it");
    assert!(message.body.starts_with("Why.\\u{1b}[0m\nword"), "{message}");
    assert_eq!(CommitMessage::parse(&message.to_string()), message);
    assert_eq!(CommitMessage::from_words(" \nLooper-Run: 1"), None);
}

#[test]
fn a_message_is_the_same_after_a_hook_has_added_trailers() {
    for text in [
        "Looper-made files\n\nWhy.\n\nLooper-Task: A\nLooper-Attempt: 1\nChange-Id: I1\n",
        "Add it\n\nLooper-Attempt: 1\n\nSigned-off-by: Someone\n",
    ] {
        let message = CommitMessage::parse(text);
        assert_eq!((message.to_string().as_str(), message.body.contains(':')), (text, false));
    }
}
