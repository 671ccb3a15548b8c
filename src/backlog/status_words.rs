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

const WORDS: &[(Progress, &str)] = &[
    (
        Progress::Open,
        "todo|to do|pending|open|not started|not done|not yet started|planned|ready|new|next|queued|backlog|incomplete",
    ),
    (
        Progress::Begun,
        "doing|in progress|wip|started|active|ongoing|review|in review|testing|hooked|partial|partially done|partially complete|mostly done|mostly complete",
    ),
    (Progress::Done, "done|complete|completed|finished|closed|implemented|shipped|passing|passed|resolved"),
    (Progress::Blocked, "blocked|on hold|waiting|paused"),
    (Progress::Deferred, "deferred|postponed|later|future|optional"),
    (
        Progress::Cancelled,
        "cancelled|canceled|skip|skipped|dropped|abandoned|wontfix|won't fix|wont do|won't do|not needed|not planned|out of scope|obsolete|duplicate|rejected|superseded|n/a",
    ),
];

impl Progress {
    /// In any case, with a space, `-` or `_` between words.
    pub fn named(words: &str) -> Option<Self> {
        let words = words.trim().to_lowercase().replace(['-', '_'], " ").replace('’', "'");
        WORDS.iter().find(|(_, all)| all.split('|').any(|one| one == words)).map(|(progress, _)| *progress)
    }

    /// A group for a regular expression that ignores case. The longest words come first.
    pub fn pattern() -> String {
        let mut words: Vec<_> = WORDS.iter().flat_map(|(_, all)| all.split('|')).collect();
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        format!("(?:{})", words.join("|").replace(' ', "[\\x20_-]").replace('\'', "['’]"))
    }

    /// Nobody has asked for it to be done now.
    pub fn is_set_aside(self) -> bool {
        matches!(self, Self::Deferred | Self::Cancelled)
    }
}
