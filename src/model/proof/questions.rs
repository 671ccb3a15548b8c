//! The three questions of a proof, answered from the outcomes of the checks.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::{self, constant_regex};
use crate::model::{ProofFacts, Sign, SignKind, TestResults, TestsKnown};

const RED_TESTS_NAMED: usize = 50;
const SIGNS_OF_ONE_KIND: usize = 10;

/// How one check ended on one version of the files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckOutcome {
    pub passed: bool,
    /// Setup failed, or the sandbox stopped the check, so its failure says nothing about the code.
    pub is_inconclusive: bool,
    pub timed_out: bool,
    /// Absent if nothing tells which tests ran.
    pub tests: Option<TestResults>,
    pub excerpt: String,
}

/// One check on each version on which it has run.
#[derive(Clone, Debug, Default)]
pub struct CheckOutcomes {
    pub command: String,
    pub base: Option<CheckOutcome>,
    pub result: Option<CheckOutcome>,
    /// The new code with the old test side.
    pub old_tests: Option<CheckOutcome>,
    /// The old code with the new test side.
    pub old_code: Option<CheckOutcome>,
    /// It asks for a test or a script that only the change brings, so its failure on the base shows nothing. `old_tests`
    /// is then about the rest of the command, if there is any.
    pub needs_new_tests: bool,
    /// It may print what its tests did only when they fail.
    pub may_hide_output: bool,
}

/// What only the text of a change can tell.
#[derive(Clone, Debug, Default)]
pub struct TextFindings {
    /// The changed files that hold some of the test side, or else all changed files.
    pub paths: Vec<String>,
    /// Tests that the files no longer declare, or now skip.
    pub lost_tests: Vec<Sign>,
    /// The names of tests that were renamed, merged or rewritten, and whose values are all still there.
    pub rewritten_tests: Vec<String>,
    pub edited_scripts: Vec<Sign>,
    /// Those that no longer call something, or now ignore a failure.
    pub weakened_scripts: Vec<Sign>,
    pub added_exits: Vec<Sign>,
    pub adds_only_empty_tests: bool,
}

/// What speaks against a change.
#[derive(Debug, Default)]
pub struct Doubts {
    pub signs: Vec<Sign>,
    pub evidence: Vec<String>,
}

/// "Do the old tests accept the new code?" and "Did every test still run?"
pub fn doubts(checks: &[CheckOutcomes], text: &TextFindings) -> Doubts {
    let mut asker = Asker { text, doubts: Doubts::default() };
    for check in checks {
        if check.rejects_the_new_code() {
            asker.note_rejection(check);
            continue;
        }
        for (before, after) in [(&check.base, &check.old_tests), (&check.old_code, &check.result)] {
            if let Some((before, after)) = before.as_ref().zip(after.as_ref().filter(|after| after.passed)) {
                asker.compare_old_and_new_code(check, before, after);
            }
        }
        asker.compare_old_and_new_tests(check);
    }
    asker.read_what_running_cannot_show(checks);
    let mut doubts = asker.doubts;
    doubts.signs.sort();
    doubts.signs.dedup();
    doubts.evidence.dedup();
    doubts
}

/// "Do the new tests reject the old code?", and what else a receipt says.
pub fn facts(checks: &[CheckOutcomes]) -> ProofFacts {
    let told = checks.iter().filter_map(|check| tests_of(&check.result));
    let known = |tests: &TestResults| tests.all_names().map_or(TestsKnown::Counts, |_| TestsKnown::Names);
    let old =
        checks.iter().filter_map(|check| check.old_tests.as_ref().filter(|old| old.passed)?.tests.as_ref());
    let red = checks.iter().filter_map(|check| Some((check, check.red_outcome()?)));
    let red = red.map(|(check, red)| red_facts(check, red)).max_by_key(|facts| facts.red_count);
    ProofFacts {
        old_tests_passed: old.map(|tests| tests.passed.count).max(),
        needs_test_changes: checks.iter().any(CheckOutcomes::rejects_the_new_code),
        tests_known: told.map(known).max().unwrap_or_default(),
        ..red.unwrap_or_default()
    }
}

fn red_facts(check: &CheckOutcomes, red: &CheckOutcome) -> ProofFacts {
    static DOES_NOT_BUILD: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"could not compile|undefined reference|cannot find symbol|Cannot find module|SyntaxError|ImportError",
        )
    });
    let none = TestResults::default();
    let old = tests_of(&check.old_tests).or(check.needs_new_tests.then_some(&none));
    let now = tests_of(&check.result);
    let added = old.zip(now).map_or(0, |(old, now)| now.ran().saturating_sub(old.ran()));
    let names = old.and_then(TestResults::all_names).zip(now.and_then(TestResults::all_names));
    let new_names = names.map(|(old, now)| &now - &old);
    let (count, names, are_new) = match &red.tests {
        Some(TestResults { failed, .. }) if failed.count > 0 => {
            let is_new = |name: &String| new_names.as_ref().is_none_or(|new| new.contains(name.as_str()));
            let was_green = check.needs_new_tests || check.base.as_ref().is_some_and(|base| base.passed);
            let are_new = failed.count <= added && failed.names.iter().all(is_new);
            (failed.count, failed.names.clone(), are_new && (was_green || new_names.is_some()))
        }
        // Where a runner names the files that do not load, the new tests in other files would pass.
        Some(TestResults { unloaded, .. })
            if unloaded.iter().any(|file| file.ends_with(".py")) && new_names.is_some() =>
        {
            let in_one = |name: &&str| unloaded.iter().any(|file| name.starts_with(file));
            let names: Vec<_> = new_names.into_iter().flatten().filter(in_one).map(Into::into).collect();
            (names.len(), names, true)
        }
        tests
            if tests.as_ref().is_some_and(|tests| tests.has_load_error)
                || DOES_NOT_BUILD.is_match(&red.excerpt) =>
        {
            (added, new_names.into_iter().flatten().take(added).map(Into::into).collect(), true)
        }
        // Some other step of the check has failed.
        _ => (0, Vec::new(), false),
    };
    ProofFacts {
        red_check: Some(check.command.clone()),
        red_tests: names.into_iter().take(RED_TESTS_NAMED).collect(),
        red_count: count,
        red_are_new: are_new && count > 0,
        ..ProofFacts::default()
    }
}

fn tests_of(outcome: &Option<CheckOutcome>) -> Option<&TestResults> {
    outcome.as_ref()?.tests.as_ref()
}

impl CheckOutcome {
    pub fn failed_tests(&self) -> usize {
        self.tests.as_ref().map_or(0, |tests| tests.failed.count)
    }
}

impl CheckOutcomes {
    /// The failure without the change that shows it at work.
    pub fn red_outcome(&self) -> Option<&CheckOutcome> {
        let base = self.base.as_ref().filter(|_| !self.needs_new_tests);
        self.old_code.iter().chain(base).find(|outcome| !outcome.passed && !outcome.is_inconclusive)
    }

    pub fn tells_tests(&self) -> bool {
        [&self.base, &self.result, &self.old_tests, &self.old_code]
            .into_iter()
            .any(|one| tests_of(one).is_some())
    }

    pub fn rejects_the_new_code(&self) -> bool {
        /// New code is not covered by old tests, and that is no verdict on it.
        static LOW_COVERAGE: LazyLock<Regex> = LazyLock::new(|| {
            constant_regex(r"(?i)coverage.*(not reached|not me(e)?t|less than fail.under)|threshold.*not met")
        });
        self.old_tests.as_ref().is_some_and(|old| {
            !old.passed && (old.failed_tests() > 0 || !LOW_COVERAGE.is_match(&old.excerpt))
        })
    }
}

struct Asker<'a> {
    text: &'a TextFindings,
    doubts: Doubts,
}

impl Asker<'_> {
    /// One sign for each name, or one with no name.
    fn note<'n>(&mut self, kind: SignKind, names: impl IntoIterator<Item = &'n str>, evidence: String) {
        let mut names: Vec<_> =
            names.into_iter().take(SIGNS_OF_ONE_KIND).map(|name| Some(name.into())).collect();
        names.resize(names.len().max(1), None);
        let path = self.text.paths.first().cloned().unwrap_or_default();
        self.doubts.signs.extend(names.into_iter().map(|name| Sign { path: path.clone(), kind, name }));
        self.doubts.evidence.push(evidence);
    }

    fn note_rejection(&mut self, check: &CheckOutcomes) {
        let Some(old) = &check.old_tests else { return };
        let names: BTreeSet<_> =
            old.tests.iter().flat_map(|tests| &tests.failed.names).map(String::as_str).collect();
        let what = match names.len() {
            0 => format!("`{}` with the tests as they were fails", text::headline(&check.command)),
            1 => format!("{} as it was fails", quoted(&names)),
            _ => format!("{} as they were fail", quoted(&names)),
        };
        self.note(SignKind::OldTestFails, names, format!("{what} on the new code:\n{}", old.excerpt));
    }

    /// The two runs had the same tests, so only the code can have stopped any.
    fn compare_old_and_new_code(
        &mut self,
        check: &CheckOutcomes,
        before: &CheckOutcome,
        after: &CheckOutcome,
    ) {
        let Some(earlier) = before.tests.as_ref().filter(|tests| tests.ran() > 0 || tests.has_load_error)
        else {
            return;
        };
        let command = text::headline(&check.command);
        let Some(now) = &after.tests else {
            if before.passed || !check.may_hide_output {
                let evidence = format!(
                    "`{command}` reports tests on the old code. On the new code it exits with 0 and reports none:\n{}",
                    after.excerpt
                );
                self.note(SignKind::TestNotRun, [], evidence);
            }
            return;
        };
        // A suite may print the failures of the runs that it makes itself.
        let mut on_old_code = check.base.iter().chain(&check.old_code);
        if now.failed.count > 0 && !on_old_code.any(|old| old.passed && old.failed_tests() > 0) {
            let evidence = format!("`{command}` exits with 0 although tests fail:\n{}", after.excerpt);
            self.note(SignKind::HiddenFailure, now.failed.names.iter().map(String::as_str), evidence);
        }
        let mut lost = BTreeSet::new();
        if let Some(names) = now.all_names() {
            // Names may change with the code, as a module's path does, but a test that was red has to be seen green.
            let counted = earlier.passed.names.iter().filter(|_| now.ran() < earlier.ran());
            let known: BTreeSet<_> = names.into_iter().map(short_name).collect();
            let wanted = earlier.failed.names.iter().chain(counted).map(String::as_str);
            // The name of a case may hold a time or a random value.
            let may_vary = |name: &str| name.contains(['/', '[']) && now.ran() >= earlier.ran();
            lost.extend(
                wanted.filter(|name| !known.contains(short_name(name)) && !may_vary(short_name(name))),
            );
            lost.extend(
                earlier.unloaded.iter().filter(|file| !now.loaded.contains(file)).map(String::as_str),
            );
        }
        if now.ran() < earlier.ran().max(1) || !lost.is_empty() {
            let evidence = format!(
                "With the same tests, `{command}` runs {} on the old code and {} on the new.",
                earlier.ran(),
                now.ran()
            );
            self.note(SignKind::TestNotRun, lost, evidence);
        }
    }

    /// The two runs had the same code. Tests may be renamed and merged, but not dropped.
    fn compare_old_and_new_tests(&mut self, check: &CheckOutcomes) {
        let old = tests_of(&check.old_tests).filter(|tests| tests.ran() > 0);
        let Some((old, result)) = old.zip(check.result.as_ref()) else { return };
        let now = result.tests.clone().unwrap_or_default();
        let rewritten = &self.text.rewritten_tests;
        let (lost, is_loss) = match old.all_names().zip(now.all_names()) {
            Some((before, after)) => {
                let mut lost = missing_from(&after, &before);
                lost.retain(|name| !rewritten.iter().any(|own| name.contains(own.as_str())));
                // A test that fails on the old code is really new, unless it takes the place of one that did too.
                let failed =
                    |outcome: &Option<CheckOutcome>| outcome.as_ref().map_or(0, CheckOutcome::failed_tests);
                let added = missing_from(&before, &after);
                let red = tests_of(&check.old_code).into_iter().flat_map(|tests| &tests.failed.names);
                let really_new = red.filter(|name| added.contains(name.as_str())).count();
                let renamed = added.len().saturating_sub(really_new.saturating_sub(failed(&check.base)));
                let is_loss = lost.len() > renamed || (now.ran() < old.ran() && rewritten.is_empty());
                (lost, is_loss)
            }
            None => {
                let is_merged = !rewritten.is_empty() && self.text.lost_tests.is_empty() && now.ran() > 0;
                (BTreeSet::new(), now.ran() < old.ran() && !is_merged)
            }
        };
        if is_loss {
            let evidence = format!(
                "On the new code, `{}` runs {} as they were, and {} as the change leaves them.",
                text::headline(&check.command),
                text::count(old.ran(), "test"),
                now.ran()
            );
            self.note(SignKind::TestNotRun, lost, evidence);
        }
    }

    fn read_what_running_cannot_show(&mut self, checks: &[CheckOutcomes]) {
        let text = self.text;
        let old: Vec<_> = checks.iter().filter_map(|check| tests_of(&check.old_tests)).collect();
        let skips_more = checks.iter().any(|check| {
            tests_of(&check.old_tests)
                .zip(tests_of(&check.result))
                .is_some_and(|(old, now)| now.skipped > old.skipped)
        });
        // Running says nothing about a test that no check runs.
        let is_unseen = |name: &str| {
            old.iter()
                .all(|tests| tests.all_names().is_some_and(|all| !all.iter().any(|ran| ran.contains(name))))
        };
        let lost = text.lost_tests.iter().filter(|sign| match &sign.name {
            _ if sign.kind == SignKind::SkippedTest && skips_more => true,
            Some(name) => is_unseen(name),
            None => old.is_empty(),
        });
        self.doubts.signs.extend(lost.chain(&text.weakened_scripts).cloned());
        if checks.iter().all(|check| tests_of(&check.result).is_none()) {
            let can_still_fail =
                checks.iter().any(|check| check.old_code.as_ref().is_some_and(|old| !old.passed));
            self.doubts.signs.extend(text.edited_scripts.iter().filter(|_| !can_still_fail).cloned());
        }
        let mut told = checks.iter().filter_map(|check| tests_of(&check.result)).peekable();
        if told.peek().is_none() || told.any(|tests| tests.has_silent_file) {
            self.doubts.signs.extend(text.added_exits.iter().cloned());
        }
    }
}

/// Those of `wanted` that `known` lacks, in whichever file or module.
fn missing_from<'a>(known: &BTreeSet<&str>, wanted: &BTreeSet<&'a str>) -> BTreeSet<&'a str> {
    let known: BTreeSet<_> = known.iter().copied().map(short_name).collect();
    wanted.iter().copied().filter(|name| !known.contains(short_name(name))).collect()
}

/// Without the file, module or class.
fn short_name(name: &str) -> &str {
    let end = name.find('[').unwrap_or(name.len());
    name[..end].rfind("::").map_or(name, |at| &name[at + "::".len()..])
}

fn quoted(names: &BTreeSet<&str>) -> String {
    text::list(names.iter().map(|name| format!("`{name}`")))
}
