//! The words in which people and other tools say how far a task is.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    Open,
    Begun,
    Done,
    Blocked,
    Deferred,
    Cancelled,
}

/// These say how far a task is wherever they stand, and are hardly ever its name.
const PLAIN_WORDS: &[(Progress, &str)] = &[
    (
        Progress::Open,
        "todo|to do|pending|not started|not yet started|not done|not complete|planned|incomplete",
    ),
    (
        Progress::Begun,
        "in progress|wip|partial|partially done|partially complete|mostly done|mostly complete",
    ),
    (Progress::Done, "done|complete|completed|finished"),
    (Progress::Blocked, "blocked|on hold"),
    (Progress::Deferred, "deferred|postponed|future|optional"),
    (Progress::Cancelled, "cancelled|canceled|skipped|won't do|not needed|not planned|out of scope"),
];
/// These do so only in a place that is meant for a status.
const FIELD_WORDS: &[(Progress, &str)] = &[
    (Progress::Open, "open|ready|new|next|queued|backlog"),
    (Progress::Begun, "doing|started|active|ongoing|review|in review|testing|hooked"),
    (Progress::Done, "closed|implemented|shipped|passing|passed|resolved"),
    (Progress::Blocked, "waiting|paused"),
    (Progress::Deferred, "later"),
    (
        Progress::Cancelled,
        "skip|dropped|abandoned|wontfix|won't fix|wont do|obsolete|duplicate|rejected|superseded|n/a",
    ),
];

impl Progress {
    /// In any case, with a space, `-` or `_` between words.
    pub fn named(words: &str) -> Option<Self> {
        let words = words.trim().to_lowercase().replace(['-', '_'], " ").replace('’', "'");
        let mut all = PLAIN_WORDS.iter().chain(FIELD_WORDS);
        all.find(|(_, all)| all.split('|').any(|one| one == words)).map(|(progress, _)| *progress)
    }

    /// A group for a regular expression that ignores case.
    pub fn pattern() -> String {
        pattern_of(&[PLAIN_WORDS, FIELD_WORDS].concat())
    }

    /// The same, for text that may be anything else, such as a title.
    pub fn plain_pattern() -> String {
        pattern_of(PLAIN_WORDS)
    }

    /// Nobody has asked for it to be done now.
    pub fn is_set_aside(self) -> bool {
        matches!(self, Self::Deferred | Self::Cancelled)
    }
}

/// The longest words come first.
fn pattern_of(table: &[(Progress, &str)]) -> String {
    let mut words: Vec<_> = table.iter().flat_map(|(_, all)| all.split('|')).collect();
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    format!("(?:{})", words.join("|").replace(' ', "[\\x20_-]").replace('\'', "['’]"))
}
