//! How a repository words its commits, as far as the subjects in its log show it.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::message::{CommitMessage, wrapped};
use crate::model::text;
use crate::model::text::constant_regex;

/// The limit that git's own tools suggest. It holds unless the log has longer subjects.
const USUAL_LENGTH: usize = 72;
const EXAMPLES_SHOWN: usize = 8;

static TYPE: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(r"^(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(\([^)]*\))?!?: ")
});
/// As in `parser: `, `net/http: ` or `[core] `.
static AREA: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"^(\[[^\]]+\]:?|[^\s:]+:) "));
/// Subjects that a tool wrote.
static GENERATED: LazyLock<Regex> =
    LazyLock::new(|| constant_regex(r"^(Merge |Revert \x22|Bump |fixup! |squash! |(Release )?v?\d+\.\d+)"));

#[derive(Clone, Debug, Serialize)]
pub struct Convention {
    prefix: Prefix,
    /// Of the first word after the prefix. Absent if the log has both.
    is_lower_case: Option<bool>,
    longest_subject: usize,
    examples: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", content = "seen", rename_all = "snake_case")]
enum Prefix {
    None,
    /// Conventional Commits.
    Type,
    /// Each use of one in the log, with its punctuation.
    Area(Vec<String>),
}

impl Convention {
    /// `subjects` has the newest first.
    pub fn of(subjects: &[String]) -> Self {
        let subjects: Vec<_> = subjects.iter().filter(|subject| !GENERATED.is_match(subject)).collect();
        let is_usual = |count: usize| count > 0 && count * 3 >= subjects.len() * 2;
        let areas: Vec<_> =
            subjects.iter().filter_map(|subject| Some(AREA.find(subject)?.as_str().to_owned())).collect();
        let prefix = match subjects.iter().filter(|subject| TYPE.is_match(subject)).count() {
            typed if is_usual(typed) => Prefix::Type,
            _ if areas.len() > 1 && is_usual(areas.len()) => Prefix::Area(areas),
            _ => Prefix::None,
        };
        let starting = |case: fn(char) -> bool| {
            subjects.iter().filter(|subject| prefix.split(subject).1.starts_with(case)).count()
        };
        let cases = [(true, starting(char::is_lowercase)), (false, starting(char::is_uppercase))];
        // One subject shows a case only together with a prefix.
        let is_enough = subjects.len() > 2 || prefix != Prefix::None;
        let mut lengths: Vec<_> = subjects.iter().map(|subject| subject.chars().count()).collect();
        lengths.sort_unstable();
        Self {
            is_lower_case: cases
                .iter()
                .find(|(_, count)| is_enough && is_usual(*count))
                .map(|(is_lower, _)| *is_lower),
            // A tenth of them may be slips.
            longest_subject: lengths
                .get(lengths.len() * 9 / 10)
                .map_or(USUAL_LENGTH, |&usual| usual.max(USUAL_LENGTH)),
            examples: subjects.iter().take(EXAMPLES_SHOWN).map(|subject| text::headline(subject)).collect(),
            prefix,
        }
    }

    /// Gives the subject what it lacks. `paths` are the files that the commit changes.
    pub fn apply(&self, mut message: CommitMessage, paths: &[String]) -> CommitMessage {
        let (prefix, words) = match self.prefix.split(&message.subject) {
            ("", words) => (self.prefix.choose(words, paths), words),
            (prefix, words) => (prefix.to_owned(), words),
        };
        let words =
            words.strip_suffix('.').filter(|rest| !rest.ends_with('.') && !rest.is_empty()).unwrap_or(words);
        let subject = prefix + &self.in_usual_case(words);
        if subject.chars().count() > self.longest_subject {
            message.body = format!("{}\n\n{}", wrapped(words), message.body).trim_end().to_owned();
            message.subject = text::cut_between_words(&subject, self.longest_subject - 1);
        } else {
            message.subject = subject;
        }
        message
    }

    /// A first word such as `JSON` or `parse_line` keeps its spelling.
    fn in_usual_case(&self, words: &str) -> String {
        let mut letters = words.chars();
        let (first, rest) = (letters.next(), letters.as_str());
        let is_plain = rest.split(' ').next().is_some_and(|word| word.chars().all(char::is_lowercase));
        match (first.filter(|_| is_plain), self.is_lower_case) {
            (Some(first), Some(true)) => first.to_lowercase().chain(letters).collect(),
            (Some(first), Some(false)) => first.to_uppercase().chain(letters).collect(),
            _ => words.to_owned(),
        }
    }
}

impl Prefix {
    /// A subject's prefix of this kind, which may be empty, and the rest.
    fn split<'a>(&self, subject: &'a str) -> (&'a str, &'a str) {
        let found = match self {
            Self::None => None,
            Self::Type => TYPE
                .find(subject)
                .or_else(|| AREA.find(subject).filter(|area| area.as_str().starts_with(char::is_lowercase))),
            Self::Area(_) => AREA.find(subject),
        };
        subject.split_at(found.map_or(0, |prefix| prefix.end()))
    }

    fn choose(&self, words: &str, paths: &[String]) -> String {
        match self {
            Self::None => String::new(),
            Self::Type => format!("{}: ", type_of(words, paths)),
            Self::Area(seen) => area_of(seen, paths).cloned().unwrap_or_default(),
        }
    }
}

fn type_of(words: &str, paths: &[String]) -> &'static str {
    let all =
        |is_one: fn(&str) -> bool| !paths.is_empty() && paths.iter().all(|path| is_one(&path.to_lowercase()));
    match words.split(' ').next().unwrap_or_default().to_lowercase().as_str() {
        "undo" | "revert" => "revert",
        _ if all(|path| path.starts_with("docs/") || path.ends_with(".md") || path.ends_with(".rst")) => {
            "docs"
        }
        _ if all(|path| {
            path.split(['/', '.', '_', '-']).any(|word| ["test", "tests", "spec"].contains(&word))
        }) =>
        {
            "test"
        }
        "fix" | "correct" | "repair" | "prevent" | "rework" => "fix",
        "refactor" | "rename" | "move" | "extract" | "simplify" => "refactor",
        _ => "feat",
    }
}

/// One that names a changed file or folder, or else one that most commits have. A ticket's number cannot be guessed.
fn area_of<'a>(seen: &'a [String], paths: &[String]) -> Option<&'a String> {
    let names_a_path = |area: &&String| {
        let name = area.trim_matches(['[', ']', ':', ' ']).to_lowercase();
        paths
            .iter()
            .any(|path| format!("/{}/", path.to_lowercase().replace('.', "/")).contains(&format!("/{name}/")))
    };
    let is_usual = |area: &&String| seen.iter().filter(|other| other == area).count() * 2 > seen.len();
    seen.iter().find(names_a_path).or_else(|| seen.iter().find(is_usual))
}

#[test]
fn a_subject_is_given_what_the_log_has_and_it_lacks() {
    const TYPED: &str = "feat(cli): add a flag|Bump x from 1 to 2|fix: stop a crash|1.2.0|chore: tidy";
    const AREAS: &str = "parser: Read tabs|cli: Print less|docs: Say why";
    for (log, path, given, expected) in [
        ("", "a.rs", "Add a parser.", "Add a parser"),
        (TYPED, "a.rs", "Add a parser", "feat: add a parser"),
        (TYPED, "a.rs", "Fix JSON output", "fix: fix JSON output"),
        (TYPED, "a.rs", "JSON output", "feat: JSON output"),
        (TYPED, "README.md", "Add a guide", "docs: add a guide"),
        (TYPED, "tests/a.py", "Cover tabs", "test: cover tabs"),
        (TYPED, "a.rs", "perf(io)!: read less", "perf(io)!: read less"),
        (AREAS, "src/parser.rs", "read quotes", "parser: Read quotes"),
        (AREAS, "src/other.rs", "net: Retry", "net: Retry"),
        ("[app] one|[app] two|[ci] three", "a.rs", "Add it", "[app] add it"),
        ("AB-1: One|AB-2: Two|AB-3: Three", "a.rs", "Add it", "Add it"),
        ("add one|fix two|drop three", "a.rs", "Add it", "add it"),
        ("Add one|fix: two|Drop three", "a.rs", "parse_line skips tabs", "parse_line skips tabs"),
    ] {
        let convention = Convention::of(&log.split_terminator('|').map(str::to_owned).collect::<Vec<_>>());
        let message = convention.apply(CommitMessage::from_words(given).unwrap(), &[path.to_owned()]);
        assert_eq!(message.subject, expected, "{given} after {log}");
    }
}

#[test]
fn a_subject_that_is_too_long_goes_into_the_body() {
    let long = "Say it ".repeat(12) + "all";
    let message = Convention::of(&[]).apply(CommitMessage::from_words(&long).unwrap(), &[]);
    assert!(message.subject.chars().count() <= USUAL_LENGTH);
    assert_eq!(message.body.replace('\n', " "), long);
}
