//! Reads from a check's output whether it ran any tests.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::{constant_regex, strip_escapes};

/// In this order: cargo, nextest, pytest, go, jest and vitest, bun, node.
const RAN_SOME: &str = r"(?mx)
      ^test\ result:\ ok\.\ [1-9] | Summary\ \[.*\]\ +[1-9]\d*\ tests?\ run
    | \b[1-9]\d*\ passed\b.*\ in\ [\d.]+s  | ^[.sxX]*\.[.sxX]*\ +\[\ *\d+%\]$
    | ^ok\s+\S+\s+(\(cached\)|[\d.]+s)(\s+coverage:[^\[\n]*)?$ | ^\s*---\ PASS
    | ^\s*Tests:?\s+(.*\s)?[1-9]\d*\ passed
    | ^\s*[1-9]\d*\ pass$
    | ^[\#ℹ]\ pass\ [1-9]";
/// Any summary of those runners.
const IS_A_RUNNER: &str = r"(?mx)
      ^test\ result: | Summary\ \[.*\ tests?\ run
    | no\ tests\ ran\ in | \d\ (skipped|deselected|xfailed)\b.*\ in\ [\d.]+s | ^Ran\ \d+\ tests?
    | \[no\ test\ files\] | \[no\ tests\ to\ run\] | coverage:\ 0\.0%
    | No\ tests?\ (files\ )?found | ^\s*Tests:?\s+(\d|no\ tests)
    | ^\s*\d+\ pass$
    | ^[\#ℹ]\ tests\ \d";

/// Absent if it is not the output of a test runner that Looper knows.
pub fn ran_tests(output: &str) -> Option<bool> {
    static SOME: LazyLock<Regex> = LazyLock::new(|| constant_regex(RAN_SOME));
    static RUNNER: LazyLock<Regex> = LazyLock::new(|| constant_regex(IS_A_RUNNER));
    let output = strip_escapes(output);
    let some = SOME.is_match(&output) || unittest_ran_some(&output);
    (some || RUNNER.is_match(&output)).then_some(some)
}

/// Python's unittest counts skipped tests among those that it "ran".
fn unittest_ran_some(output: &str) -> bool {
    static SUMMARY: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"(?m)^Ran (\d+) tests? in .*\s*(?:OK \(skipped=(\d+))?"));
    let number = |text: &str| text.parse::<u64>().ok();
    SUMMARY
        .captures_iter(output)
        .any(|found| number(&found[1]) > found.get(2).map_or(Some(0), |skipped| number(skipped.as_str())))
}

#[cfg(test)]
mod tests {
    use super::ran_tests;

    #[test]
    fn each_runner_s_summary_is_read() {
        const NONE_IN_CARGO: &str =
            "test result: ok. 0 passed; 0 failed; 2 ignored; 0 measured; 0 filtered out; finished in 0.00s";
        for (some, none) in [
            (&*format!("test result: ok. 10 passed; 0 failed\n{NONE_IN_CARGO}"), NONE_IN_CARGO),
            ("===== 3 passed, 1 skipped in 0.02s =====", "2 skipped in 0.01s"),
            ("..s   [100%]", "Ran 1 test in 0.000s\n\nOK (skipped=1)"),
            ("Ran 1 test in 0.000s", "Ran 0 tests in 0.000s"),
            ("?   \tm/a\t[no test files]\nok  \tm/b\t0.002s", "ok  \tm/b\t0.002s [no tests to run]"),
            ("Tests:       1 skipped, 2 passed, 3 total", "Tests:       3 skipped, 3 total"),
            ("      Tests  \u{1b}[32m4 passed\u{1b}[39m (4)", "No test files found, exiting with code 0"),
            (" 2 pass\n 0 fail", " 0 pass\n 1 skip\nRan 1 test across 1 file."),
            ("ℹ tests 1\nℹ pass 1", "# tests 0\n# pass 0"),
        ] {
            assert_eq!((ran_tests(some), ran_tests(none)), (Some(true), Some(false)), "{some}");
        }
        assert_eq!(ran_tests("All checks passed!"), None);
    }
}
