//! Recognises what a task's words plainly say: that it is for a person, or that its tests are meant to fail.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::Contract;
use crate::model::text::constant_regex;

/// Only forms of address. "Operator precedence" and "the operator should see an error" are ordinary work.
const IN_TITLE: &str = r"(?ix)
    ^ (operator | human) \s* : | ^ operator \s+ (must | to) \s
    | [\[(] (operator | human) ([\s-] (action | only | task))? [\])]
    | ^ (operator | human | manual) [\s-] (action | only | step | task) (\s (needed | required))? \s* (: | \s[-–—])";
const IN_DETAILS: &str = r"(?imx)
    ^ (owner | assignee) : \s* (the \s)? (operator | human) \s* (\. | $)
    | ^ (operator | human) [\s-] (action | only | task) (\s (needed | required))? \s* [:.]
    | ^ this \s (task \s)? (must | can \s only) \s be \s (done | performed) \s by \s (the | an?) \s (operator | human) \b";

const FAILING_TESTS: &str = r"(?ix)
      \b(write|add|create)\b [^.\n]* \b(failing|red)\b [^.\n]* \btests?\b
    | \b(tests?|they|these|it)\b [^.\n]* \b(must|should|will|to|that|which)\s+fail\b [^.\n]* \b(first|now|until|before|yet|initially)\b
    | \btests?[\s-]first\b | \bred\s+phase\b | ^\W*red\s*[:\]]";

impl Contract {
    pub fn asks_for_failing_tests(&self) -> bool {
        static WORDS: LazyLock<Regex> = LazyLock::new(|| constant_regex(FAILING_TESTS));
        static ALSO_THE_CODE: LazyLock<Regex> = LazyLock::new(|| {
            constant_regex(r"(?i)^\W*(implement|fix|make)\b|\b(then|and) (implement|fix|make)\b")
        });
        let says_so = |text: &String| {
            let text = text.to_lowercase();
            ["fail", "red", "first"].iter().any(|word| text.contains(word)) && WORDS.is_match(&text)
        };
        (says_so(&self.title) || says_so(&self.details)) && !ALSO_THE_CODE.is_match(&self.title)
    }

    pub fn is_worded_for_operator(&self) -> bool {
        static TITLE: LazyLock<Regex> = LazyLock::new(|| constant_regex(IN_TITLE));
        static DETAILS: LazyLock<Regex> = LazyLock::new(|| constant_regex(IN_DETAILS));
        let description = self.other.get("description").and_then(|text| text.as_str()).unwrap_or_default();

        self.other.get("owner").is_some_and(|owner| owner == "operator")
            || TITLE.is_match(self.title.trim())
            || DETAILS.is_match(&self.details)
            || DETAILS.is_match(description)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_assignment_counts() {
        for (title, details, expected) in [
            ("Operator: rotate the key", "", true),
            ("Buy the domain (operator only)", "", true),
            ("Operator action required: sign in", "", true),
            ("Operator must approve the release", "", true),
            ("Sign the lease", "It expires soon.\nOwner: operator", true),
            ("Sign the lease", "This must be done by the operator.", true),
            ("Operator precedence in the parser", "", false),
            ("Add a Kubernetes operator", "The operator should see an error.", false),
            ("Manual: describe the flags", "Owner: operator-sdk team", false),
            ("Human-readable sizes", "", false),
        ] {
            let contract = Contract { title: title.into(), details: details.into(), ..Contract::default() };
            assert_eq!(contract.is_worded_for_operator(), expected, "{title}");
        }
    }
}
