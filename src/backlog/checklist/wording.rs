//! What the words of a heading or a box say about it: that it is no work, not for now, or for a person.

use std::sync::LazyLock;

use regex::Regex;

use crate::backlog::status_words::Progress;
use crate::model::text::constant_regex;

/// What the boxes under a heading or a caption are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Work,
    /// For the review to judge by.
    Criteria,
    Legend,
    /// It names a command that the planner is offered.
    Command,
    Optional,
    NotWork,
}

/// Each has to match all the words, so that "Key features" and "Future dates" stay work.
const TOPICS: &[(Topic, &str)] = &[
    (
        Topic::Legend,
        r"((task )?(status|task|progress|priority|checkbox|symbol|icon|emoji|marker) )?legend|((task )?(status|progress|task|checkbox) )?key
        |((task )?(status|progress)|checkbox) (markers|indicators|symbols|values|definitions|conventions?)
        |how to (use|read) this( \w+){0,2}",
    ),
    (
        Topic::Criteria,
        r"(\w+ ){0,3}((success|acceptance|exit|completion|done) criteria|definition of done)( (checklist|verification|validation|summary)| (for|and) .*| metrics)?
        |success (metrics|indicators)|done when|dod|measurable outcomes|quality gates?|automated verification
        |(validation|verification|acceptance|review( and)? acceptance|(task )?completeness) checklist",
    ),
    (
        Topic::Optional,
        r"(\w+ )?future( \w+)? (ideas|work|enhancements?|improvements?|features?|considerations?|plans?|tasks|extensions?|phases?|versions?|roadmap|directions?|scope|items|optimi[sz]ations?|backlog|goals)
        |future|(other |more )?ideas|nice to haves?( \w+)?|could haves?|some ?day( maybe)?|maybe( later)?|(for )?later|wish ?list|stretch( goals?)?
        |icebox|parking lot|(deferred|postponed|optional)( (tasks|items|work|features|enhancements|improvements|extras))?|deferred to .*|post mvp( \w+)?|backlog future",
    ),
    (
        Topic::NotWork,
        r"(explicitly )?(out of|not in) scope.*|non goals?|won ?t (do|fix|have)|not (doing|planned|included)|what we ?(re|are) not doing
        |(cancell?ed|dropped|rejected|abandoned)( (tasks|items|ideas|features))?|(open|unresolved) questions|risks( (and )?mitigations?)?",
    ),
];

impl Topic {
    /// `words` are those of a heading or a caption, without any "Phase 2:".
    pub fn of(words: &str) -> Self {
        static PATTERNS: LazyLock<Vec<(Topic, Regex)>> = LazyLock::new(|| {
            let whole = |pattern: &str| format!("^(?:{})$", pattern.replace("\n        ", ""));
            TOPICS.iter().map(|(topic, pattern)| (*topic, constant_regex(&whole(pattern)))).collect()
        });
        static AROUND: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"^[\W\d]*|\([^)]*\)|\s[-–—]\s.*"));
        static BETWEEN: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"[/&,]| and "));
        const LONGEST: usize = 200;
        if words.len() > LONGEST {
            return Self::Work;
        }
        let named = |words: &str| {
            let words: Vec<_> =
                words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
            let words = words.join(" ").to_lowercase();
            PATTERNS.iter().find(|(_, pattern)| pattern.is_match(&words)).map(|(topic, _)| *topic)
        };
        // As in "Reports (nice to have)".
        let remark = words
            .trim_end_matches(['*', ':'])
            .strip_suffix(')')
            .and_then(|rest| named(rest.rsplit_once('(')?.1));
        let remark = remark.filter(|topic| matches!(topic, Self::Optional | Self::NotWork));
        let words = AROUND.replace_all(words, "");
        // As in "Non-goals / Out of scope".
        let of_parts = || BETWEEN.split(&words).map(named).collect::<Option<Vec<_>>>()?.first().copied();
        named(&words).or_else(of_parts).or(remark).unwrap_or(Self::Work)
    }

    /// What a box's own title says. A closing "(optional)" may be about the thing to be built, so it does not count.
    pub fn of_title(title: &str) -> Self {
        static OPTIONAL: LazyLock<Regex> = LazyLock::new(|| {
            constant_regex(
                r"(?ix) ^ [\d.\s*_]* (?: [(\[] (?:optional|stretch|future) [)\]] | (?:optional|stretch(?:\sgoal)?|future|nice\sto\shave) [*_]* : )
                    | ^ \d[\d.]* \\?\* \s | [(\[] (?:deferred|postponed|future) \b (?: \s* [-–—:,] [^)]* | \sto\s [^)]* )? [)\]] [*_.]* $",
            )
        });
        static DROPPED: LazyLock<Regex> = LazyLock::new(|| {
            constant_regex(
                r"(?ix) ^ [\d.\s]* ~~ [^~]+ ~~ (?: $ | \W* (?:skip|cancel|drop|not\s(?:needed|required)|n/a|removed|deleted|obsolete|deferred|superseded) )
                    | [(\[] (?:skipped|cancell?ed|won.?t\sdo|out\sof\sscope|not\sneeded) (?: \s* [-–—:,] [^)]* )? [)\]] [*_.]* $",
            )
        });
        match title {
            _ if DROPPED.is_match(title) => Self::NotWork,
            _ if OPTIONAL.is_match(title) => Self::Optional,
            _ => Self::Work,
        }
    }
}

/// As in a legend's "- [ ] Not started".
pub fn is_only_a_status(title: &str) -> bool {
    const LEGEND_WORDS: &str = "not started|not done|todo|to do|pending|in progress|done|complete|completed|finished|blocked|skipped|cancelled|canceled|deferred";
    let words = title.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    LEGEND_WORDS.split('|').any(|one| one == words)
        || (title.starts_with('=') && Progress::named(&words).is_some())
}

pub fn names_a_plan(heading: &str) -> bool {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"(?i)\b(implement|plan\b|steps|tasks|to.?do|roadmap)"));
    WORD.is_match(heading)
}

pub fn lists_what_is_done(heading: &str) -> bool {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(r"(?i)^\W*(completed|done|finished)( (phases|stages|tasks|milestones|work))?\W*$")
    });
    HEADING.is_match(heading)
}

pub fn is_manual_section(section: &str) -> bool {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?i)(?:^|/ )\W*manual[\s-](?:steps?|tasks?|tests?|testing|checks?|verification|qa)\b",
        )
    });
    HEADING.is_match(section)
}

pub fn is_validation_heading(heading: &str) -> bool {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(r"(?i)^(?:(?:validation|verification|test|check)\s+commands?|validation):?$")
    });
    HEADING.is_match(heading)
}

/// A title without what marks it as manual, and whether it had that.
pub fn without_manual_mark(title: &str) -> (String, bool) {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?ix) ^ [*_]* (?: manual (?: \s (?:step|test|check) )? [*_]* : | \(manual\) ) [*_]* \s*
                | [*_]* \[manual\] [*_]* (?: \s+ | $ )
                | [*_]* \( manual (?: ly | [\s-] (?:step|test|check|only) )? (?: [,:;] [^)]* )? \) [*_.]* $",
        )
    });
    let bare = MARK.replace(title, "");
    (if bare.trim().is_empty() { title } else { bare.trim() }.to_owned(), bare != title)
}
