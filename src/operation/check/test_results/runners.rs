//! Reads what test runners print. `tests/fixtures/test-runners` has a recording of each.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::constant_regex;
use crate::model::{TestResults, Tests};

macro_rules! regex {
    ($pattern:literal) => {{
        static COMPILED: LazyLock<Regex> = LazyLock::new(|| constant_regex($pattern));
        &*COMPILED
    }};
}

/// Each reader comes with words that its runner always prints. Most output has none, and then no pattern is compiled.
type Reader = (&'static [&'static str], fn(&str) -> Option<TestResults>);

const READERS: [Reader; 9] = [
    (&["test result: ", " run: "], rust),
    (&["s ==", "%]", "passed", "failed", "error", "skipped", "deselected", "no tests ran"], pytest),
    (&["\nRan "], unittest),
    (&["=== RUN ", "ok  \t", "FAIL\t", "[no test files]"], go),
    (&["Tests", "No test"], jest_or_vitest),
    (&[" pass\n"], bun),
    (&[" passing"], mocha),
    (&["ℹ tests "], node),
    (&["1.."], tap),
];

pub fn read(output: &str) -> Option<TestResults> {
    let output = format!("\n{output}\n");
    let likely = READERS.iter().filter(|(words, _)| words.iter().any(|word| output.contains(word)));
    likely.filter_map(|(_, read)| read(&output)).reduce(TestResults::and)
}

/// The first group of each match.
fn all(pattern: &Regex, text: &str) -> Vec<String> {
    let groups = pattern.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    groups.map(|group| group.as_str().trim().to_owned()).collect()
}

fn sum(numbers: Vec<String>) -> usize {
    numbers.iter().filter_map(|number| number.parse().ok()).fold(0, usize::saturating_add)
}

/// Adds up the numbers that stand before any of `words`, as in "2 passed, 1 failed".
fn number_before(words: &[&str], summaries: &[String]) -> usize {
    let parts: Vec<_> = summaries.iter().flat_map(|line| line.split([' ', ',', ';', '\n'])).collect();
    sum(parts.windows(2).filter(|pair| words.contains(&pair[1])).map(|pair| pair[0].to_owned()).collect())
}

/// Runners repeat the names of failed tests at the end.
fn once_each(names: Vec<String>) -> Vec<String> {
    BTreeSet::from_iter(names).into_iter().collect()
}

fn from_summaries(summaries: Vec<String>, passed: Vec<String>, failed: Vec<String>) -> Option<TestResults> {
    let count = |words| number_before(words, &summaries);
    (!summaries.is_empty()).then(|| TestResults {
        passed: Tests { count: count(&["passed", "pass", "passing"]), names: passed },
        failed: Tests { count: count(&["failed", "fail", "failing"]), names: once_each(failed) },
        skipped: count(&["skipped", "skip", "ignored", "xfailed", "todo", "pending"]),
        ..TestResults::default()
    })
}

fn rust(output: &str) -> Option<TestResults> {
    let of_nextest = from_summaries(
        all(regex!(r"(?m)^ *Summary \[.*?\] +[\d/]+ tests? run: (.*)"), output),
        all(regex!(r"(?m)^ *(?:TRY \d+ )?(?:PASS|LEAK) \[.*?\] (?:\(.*?\) )?\S+ (.+)"), output),
        all(regex!(r"(?m)^ *(?:FAIL|TIMEOUT|SIG\w+) \[.*?\] (?:\(.*?\) )?\S+ (.+)"), output),
    );
    // The name of a doc test ends in its line, which moves.
    let of_cargo = from_summaries(
        all(regex!(r"(?m)^test result: \w+\. (.*)"), output),
        all(
            regex!(r"(?m)^test (.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. ok$"),
            output,
        ),
        all(regex!(r"(?m)^---- (.+?)(?: \(line \d+\))? stdout ----$"), output),
    );
    of_nextest.into_iter().chain(of_cargo).reduce(TestResults::and)
}

fn pytest(output: &str) -> Option<TestResults> {
    let summaries = all(regex!(r"(?m)^(?:=+ )?((?:\d+ [a-z ]+(?:, )?)+|no tests ran) in [\d.]+s"), output);
    let passed = all(regex!(r"(?m)^PASSED (\S+::.*)$"), output);
    let failed = all(regex!(r"(?m)^(?:FAILED|ERROR) (\S+::[^\[\s]+(?:\[.*?\])?)(?: - .*)?$"), output);
    let Some(mut tests) = from_summaries(summaries, passed, failed) else {
        // With -qq there is only a mark for each test.
        let marks = all(regex!(r"(?m)^([.sxXFE]+) +\[ *\d+%\]$"), output).concat();
        let count = |wanted: &str| marks.chars().filter(|mark| wanted.contains(*mark)).count();
        let [passed, failed] = [".X", "FE"].map(|wanted| Tests { count: count(wanted), names: Vec::new() });
        return (!marks.is_empty()).then(|| TestResults {
            passed,
            failed,
            skipped: count("sx"),
            ..TestResults::default()
        });
    };
    // An error in a fixture counts apart from failures. One in tearing down comes on top of a pass.
    let failed = &mut tests.failed;
    failed.names.retain(|name| !tests.passed.names.contains(name));
    failed.count = failed.count.max(failed.names.len());
    tests.unloaded = all(regex!(r"(?m)^ERROR ([^\s:]+\.py)(?: - |$)"), output);
    tests.loaded = once_each(all(regex!(r"(?m)^PASSED (\S+?)::"), output));
    tests.has_load_error = !tests.unloaded.is_empty() || output.contains("during collection");
    Some(tests)
}

fn unittest(output: &str) -> Option<TestResults> {
    let ran = all(regex!(r"(?m)^Ran (\d+) tests? in [\d.]+s$"), output);
    let verdicts = all(regex!(r"(?m)^(?:OK|FAILED) \((.*)\)$"), output).join(", ");
    let skipped = sum(all(regex!(r"(?:skipped|expected failures)=(\d+)"), &verdicts));
    // A module that cannot be imported is reported as a test.
    let unloaded = all(regex!(r"(?m)^ERROR: (\S+) \(unittest\.loader\."), output);
    let mut failed = all(regex!(r"(?m)^(?:FAIL|ERROR): (\S+ \([\w.]+\))"), output);
    failed.retain(|name| !name.contains("(unittest.loader."));
    let short = |name: String| name.split(' ').next().unwrap_or_default().to_owned();
    let (fixtures, failed): (Vec<_>, Vec<_>) = once_each(failed)
        .into_iter()
        .map(short)
        .partition(|name| name.starts_with("setUp") || name.starts_with("tearDown"));
    let passed = all(regex!(r"(?m)^(\w+) \([\w.]+\)(?:\n.*)?? \.\.\. ok$"), output);
    (!ran.is_empty()).then(|| TestResults {
        passed: Tests {
            count: sum(ran).saturating_sub(skipped + unloaded.len() + failed.len()),
            names: passed,
        },
        failed: Tests::named(failed),
        skipped,
        has_load_error: !unloaded.is_empty() || !fixtures.is_empty(),
        ..TestResults::default()
    })
}

fn go(output: &str) -> Option<TestResults> {
    let unloaded = all(regex!(r"FAIL\t(\S+) \[(?:build|setup) failed\]"), output);
    // These also match inside the lines of `go test -json`.
    let (passed, failed, skipped) = if output.contains("=== RUN ") {
        let skipped = all(regex!(r"--- SKIP: (\S+) \("), output).len();
        (all(regex!(r"--- PASS: (\S+) \("), output), all(regex!(r"--- FAIL: (\S+) \("), output), skipped)
    } else {
        // Without -v, each package is all that is known of its tests.
        let passed = regex!(r"(?m)^ok  \t(\S+)\t(?:\(cached\)|[\d.]+s)(?:\tcoverage: [^\[\n]*)?$");
        (all(passed, output), all(regex!(r"(?m)^FAIL\t(\S+)\t"), output), 0)
    };
    let (passed, failed) = (Tests::named(passed), Tests::named(failed));
    let loaded = all(regex!(r"ok  (?:\t|\\t)([^\s\\]+)"), output);
    Some(TestResults {
        passed,
        failed,
        skipped,
        has_load_error: !unloaded.is_empty(),
        unloaded,
        loaded,
        has_silent_file: false,
    })
}

fn jest_or_vitest(output: &str) -> Option<TestResults> {
    let summaries =
        all(regex!(r"(?m)^ *Tests:? +((?:\d+ \w+|no tests).*)|^(No tests? (?:files )?found)"), output);
    let passed = all(regex!(r"(?m)^ +[✓√] (?:.* > )?(.+?)(?: \(?[\d.]+ ?m?s\)?)?$"), output);
    // vitest ticks whole files too.
    let passed = passed.into_iter().filter(|name| !regex!(r" \(\d+ tests?\b").is_match(name)).collect();
    let mut failed = all(regex!(r"(?m)^  ● (?:.* › )?(.+)$|^ FAIL .* > (.+)$"), output);
    failed.retain(|name| !["Test suite failed to run", "Console"].contains(&name.as_str()));
    let has_load_error = output.contains("Test suite failed to run") || output.contains("Failed Suites");
    from_summaries(summaries, passed, failed).map(|tests| TestResults { has_load_error, ..tests })
}

fn bun(output: &str) -> Option<TestResults> {
    let mut tests = from_summaries(
        all(regex!(r"(?m)^ *(\d+ (?:pass|fail|skip|todo))$"), output),
        all(regex!(r"(?m)^\(pass\) (?:.* > )?(.+?)(?: \[[\d.]+m?s\])?$"), output),
        all(regex!(r"(?m)^\(fail\) (?:.* > )?(.+?)(?: \[[\d.]+m?s\])?$"), output),
    )?;
    // A file that cannot be loaded counts as an error and as a failure.
    let errors = sum(all(regex!(r"(?m)^ *(\d+) errors?$"), output));
    (tests.failed.count, tests.has_load_error) = (tests.failed.count.saturating_sub(errors), errors > 0);
    Some(tests)
}

fn mocha(output: &str) -> Option<TestResults> {
    let list = &output[..regex!(r"(?m)^  \d+ passing").find(output)?.start()];
    from_summaries(
        all(regex!(r"(?m)^  (\d+ (?:passing|failing|pending))"), output),
        all(regex!(r"(?m)^ +[✔✓] (.+?)(?: \(\d+m?s\))?$"), list),
        all(regex!(r#"(?m)^ +\d+\) ([^"].*)$"#), list),
    )
}

/// Node's `spec` reporter. Its other one writes TAP.
fn node(output: &str) -> Option<TestResults> {
    let groups: BTreeSet<_> = all(regex!(r"(?m)^ *▶ (.+?)(?: \([\d.]+ms\))?$"), output).into_iter().collect();
    let tests = |pattern| {
        let mut names = all(pattern, output.split("✖ failing tests:").next().unwrap_or(output));
        names.retain(|name| !groups.contains(name));
        Tests::named(names)
    };
    without_whole_files(TestResults {
        passed: tests(regex!(r"(?m)^ *✔ (.+) \([\d.]+ms\)$")),
        failed: tests(regex!(r"(?m)^ *✖ (.+) \([\d.]+ms\)$")),
        skipped: sum(all(regex!(r"(?m)^ℹ (?:skipped|todo) (\d+)$"), output)),
        ..TestResults::default()
    })
}

pub fn tap(output: &str) -> Option<TestResults> {
    regex!(r"(?m)^1\.\.\d+").find(output)?;
    let (mut passed, mut failed, mut skipped, mut last_depth) = (Vec::new(), Vec::new(), 0, 0);
    for line in regex!(r"(?m)^( *)(not )?ok\b(?: +(\d+))?(?: +-)?(?: +(.*))?$").captures_iter(output) {
        // A group comes after its own tests, which are indented further.
        if std::mem::replace(&mut last_depth, line[1].len()) > line[1].len() {
            continue;
        }
        let name = line.get(4).or(line.get(3)).map_or("", |name| name.as_str());
        if regex!(r"(?i)(?:^|\s)# *(?:skip|todo)").is_match(name) {
            skipped += 1;
        } else {
            let name = name.split(" # ").next().unwrap_or(name).to_owned();
            if line.get(2).is_some() { failed.push(name) } else { passed.push(name) }
        }
    }
    let (passed, failed) = (Tests::named(passed), Tests::named(failed));
    without_whole_files(TestResults { passed, failed, skipped, ..TestResults::default() })
}

/// Node reports a file as one test if no test in it was reached. With only such files, nothing tells which tests ran.
fn without_whole_files(mut tests: TestResults) -> Option<TestResults> {
    let is_file = |name: &String| regex!(r"^\S*\.[cm]?[jt]s$|^/.*\.[cm]?[jt]s$").is_match(name);
    [tests.has_silent_file, tests.has_load_error] = [&mut tests.passed, &mut tests.failed].map(|group| {
        let files = group.names.extract_if(.., |name| is_file(name)).count();
        group.count -= files;
        files > 0
    });
    (tests.ran() + tests.skipped > 0 || !(tests.has_silent_file || tests.has_load_error)).then_some(tests)
}
