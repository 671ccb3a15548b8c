use std::path::Path;
use std::time::SystemTime;

use crate::model::TestResults;
use crate::model::secrets::Masker;

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/test-runners");

fn read(output: &str, folders: &[&Path], started: SystemTime) -> Option<TestResults> {
    super::read(output, folders, started, &Masker::new([]).unwrap())
}

fn printed(output: &str) -> Option<TestResults> {
    read(output, &[], SystemTime::now())
}

/// In each recording two tests pass, `test_bad` fails and one is skipped.
#[test]
fn every_runner_is_counted_and_those_that_name_their_tests_are_named() {
    let with_names =
        "bun cargo go go-json jest mocha nextest node-spec node-tap pytest unittest-verbose vitest-verbose";
    let with_counts = "cargo-quiet jest-quiet pytest-quiet unittest";
    for (runners, has_names) in [(with_names, true), (with_counts, false)] {
        for runner in runners.split(' ') {
            let output = std::fs::read_to_string(format!("{RECORDINGS}/{runner}.log")).unwrap();
            let tests = printed(&output).unwrap();
            let found = (tests.passed.count, tests.failed.count, tests.skipped, tests.all_names().is_some());
            assert_eq!(found, (2, 1, 1, has_names), "{runner}: {tests:?}");
            assert!(
                tests.failed.names[0].ends_with("test_bad") || tests.failed.names == ["TestBad"],
                "{runner}"
            );
            assert!(
                tests
                    .passed
                    .names
                    .iter()
                    .all(|name| ["one", "One", "two"].iter().any(|end| name.ends_with(end))),
                "{runner}"
            );
        }
    }
}

#[test]
fn a_report_counts_only_if_the_check_wrote_it() {
    let folder = [Path::new(RECORDINGS)];
    let tests = read("", &folder, SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!((tests.passed.names.len(), tests.skipped), (2, 1));
    assert_eq!(tests.failed.names, ["test_m.TestM::test_bad"]);
    assert_eq!(read("", &folder, SystemTime::now()), None);
}

#[test]
fn a_runner_that_ran_nothing_is_told_from_no_runner() {
    for output in [
        "test result: ok. 0 passed; 0 failed; 2 ignored; 0 measured; 0 filtered out; finished in 0.00s",
        "2 skipped in 0.01s",
        "===== no tests ran in 0.00s =====",
        "Ran 1 test in 0.000s\n\nOK (skipped=1)",
        "ok  \tm/b\t0.002s [no tests to run]",
        "Tests:       3 skipped, 3 total",
        "No test files found, exiting with code 0",
        " 0 pass\n 1 skip\nRan 1 test across 1 file.",
        "1..0\n# tests 0\n# pass 0",
    ] {
        assert_eq!(printed(output).map(|tests| tests.ran()), Some(0), "{output}");
    }
    for output in ["..s   [100%]", "?   \tm/a\t[no test files]\nok  \tm/b\t0.002s\nok  \tm/c\t(cached)"] {
        assert_eq!(printed(output).map(|tests| tests.passed.count), Some(2), "{output}");
    }
    assert_eq!(printed("All checks passed!\nok\n3 errors fixed"), None);
}

#[test]
fn a_file_that_cannot_be_loaded_is_no_failed_test() {
    for output in [
        "ERROR test_m.py - ImportError\n!!! Interrupted: 1 error during collection !!!\n=== 1 error in 0.1s ===",
        "ERROR: test_m (unittest.loader._FailedTest.test_m)\n\nRan 1 test in 0.000s\n\nFAILED (errors=1)",
        "FAIL\texample.com/m [build failed]",
        "not ok 1 - /a b/m.test.js\nok 2 - later # SKIP\n1..2",
    ] {
        let tests = printed(output).unwrap();
        assert_eq!((tests.ran(), tests.has_load_error), (0, true), "{output}");
    }
}
