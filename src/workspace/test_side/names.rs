//! What a path says about a file, by the conventions of the common languages.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::constant_regex;

/// Rust and Go have rules of their own, so a `test_count.rs` or a `test.go` is code.
const TEST: &str = r"(?x)
      (^|/) (?i: (unit|integration|e2e|smoke|acceptance|regression)? [-_]? (tests?|test[-_]?(suite|utils?|helpers?|support|cases))
               | __tests__ | __mocks__ | e2e | cypress ) /
    | (^|/) [^/]+ \.Tests? /
    | (^|/) specs? / .* \. (rb|[cm]?[jt]sx?|lua|sh|py|cr) $
    | (^|/) t / .* \. (t|sh|pm) $
    | (^|/) (tests?\.rs | test_?(utils?|helpers?|support)\.(rs|go) | [^/]*_tests?\.(rs|go)) $
    | (^|/) ( (tests?|selftest|unittests?|run[-_]?tests?) | test[-_][^/.]* | test(utils?|helpers?) | [^/]*[-_.]tests?
            | [^/]*[a-z0-9]Tests? | checks?\.c )
        (\. (py|[cm]?[jt]sx?|sh|bash|rb|java|kt|scala|c|h|cc|cpp|hpp|cs|php|swift|exs|lua|pl|zig|dart|R|sql))? $
    | \. (bats|feature) $ | [-_.]spec \. (rb|[cm]?[jt]sx?|lua|sh|cr) $
    | (^|/) (minunit|munit|greatest|acutest|utest|unity|unity_internals|tap|catch|doctest) \. (c|h|hpp) $";

const FIXTURE: &str = r"(?xi)
      (^|/) (fixtures? | test[-_]?(data|files) | goldens? | __snapshots__ | __fixtures__) /
    | (^|/) (snapshots | expected | baselines? | cases) / .* \. (txt|in|json|jsonl|csv|ya?ml|xml|html|md|png) $
    | \. (snap|golden|expected|approved|baseline) (\.[a-z]+)? $ | \. (out|stdout|stderr|ok|ref) $
    | (^|/) ([^/]*[-_.])? (expected|golden|want|baseline|tests?|cases) ([-_.][^/]*)? \. (txt|out|json|jsonl|csv|tsv|ya?ml|xml|html|list|lst|dat|log) $";

const RUNNER_SETTINGS: &str = r"(?x) (^|/) (
      conftest\.py | \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | \.coveragerc
    | (jest|vitest|playwright|cypress|karma|ava) \. (config|conf|setup|workspace) [^/]* | setupTests\.[^/]* | \.mocharc[^/]* | \.taprc
    | \.npmrc | bunfig\.toml | node\.config\.json
    | \.cargo/config(\.toml)? | \.config/nextest\.toml | \.rspec | phpunit\.xml(\.dist)? | CTestCustom\.cmake
    ) $";

/// A new file with such a name is loaded in the place of a part of the test runner.
const SHADOWS_A_RUNNER: &str = r"(?x) (^|/) (
      (_?pytest|py|unittest|doctest|pluggy|nose2?|sitecustomize|usercustomize) (\.pyc? | /[^/]*\.py) | [^/]*\.pth
    | [^/]*\.(dist|egg)-info/.* | node_modules/.* | assert\.h | cassert
    | (bin/)? (pytest|python3?|node|npm|npx|jest|vitest|bun|cargo|go|make|diff|cmp)
    ) $";

const SOURCE: &str = r"\.(py|[cm]?[jt]sx?|rs|go|sh|bash|rb|java|kt|scala|c|h|cc|cpp|cxx|hpp|cs|php|swift|exs?|lua|pl|zig|dart)$";
const DATA: &str = r"\.(txt|out|in|json|jsonl|csv|tsv|ya?ml|xml|dat|log|ok|ref|bin|png)$";

macro_rules! matcher {
    ($($name:ident: $pattern:ident),*) => {$(
        pub fn $name(path: &str) -> bool {
            static COMPILED: LazyLock<Regex> = LazyLock::new(|| constant_regex($pattern));
            COMPILED.is_match(path)
        }
    )*};
}

matcher!(is_test: TEST, is_fixture: FIXTURE, is_runner_settings: RUNNER_SETTINGS, shadows_a_runner: SHADOWS_A_RUNNER,
    is_source: SOURCE, is_data: DATA);

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// False for the words that any test command has.
pub fn may_select_tests(word: &str) -> bool {
    const COMMON: &str = "test tests check run all lib src mod main index init __init__ conftest python python3 pytest unittest \
                          discover node npm npx jest vitest bun cargo make bash verbose quiet locked offline";
    word.len() >= 3 && !COMMON.split(' ').any(|common| word.eq_ignore_ascii_case(common))
}
