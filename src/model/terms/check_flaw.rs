//! Notices a check that would pass although it has tested nothing, or although its test has failed.
//!
//! The check is parsed as Bash, reduced to what decides its exit status, and then simulated under `errexit`
//! and `pipefail`: once so that it passes, and once more for each of its tests with that test failing.
//! This is for an agent's slips, not its tricks. Whatever is in doubt counts as having no flaw.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use brush_parser::ast::{self, AndOr, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound};
use brush_parser::{ParserOptions, Token, parse_tokens, uncached_tokenize_str, unquote_str};
use regex::Regex;

use crate::model::text::constant_regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckFlaw {
    /// It always succeeds and tests nothing, as `true` or `echo ok`.
    CannotFail,
    /// It runs a test and throws its failure away, as `pytest || true`.
    SwallowsFailure,
}

// The parser recurses and backtracks, so a check that is past any of these limits is not judged.
const MOST_BYTES: usize = 8 << 10;
const MOST_TOKENS: usize = 600;
const MOST_EXPANSIONS: usize = 32;
const DEEPEST_BLOCK: usize = 5;
const DEEPEST_SHELL: usize = 2;

/// Commands whose status says nothing.
const ALWAYS_SUCCEED: &str = "true : echo printf sleep export unset local declare shopt trap";
/// Commands that prepare, tidy up or show something. Their failure may be ignored.
const HOUSEKEEPING: &str =
    "cat cd chmod cp head kill killall ln ls mkdir mv pkill popd pushd rm rmdir source . tail tee touch";
/// Commands that are also used to choose what to run, as in `test -d venv || make venv`.
const CONDITIONS: &str = "test [ grep command type which hash";

pub fn flaw_in_check(command: &str) -> Option<CheckFlaw> {
    let mut reducer = Reducer::default();
    let script = reducer.script(command)?;
    let kinds = &reducer.kinds;
    let run = |fails: &dyn Fn(usize) -> bool| Simulation::of(&script, kinds, fails);

    // Not every test succeeds in a pass: `! grep -q TODO notes` needs its `grep` to fail.
    let mut failing = BTreeSet::new();
    let pass = loop {
        let trial = run(&|id| failing.contains(&id));
        if trial.succeeded {
            break trial.ran;
        }
        let last_test = trial.ran.into_iter().rfind(|id| kinds[*id].is_test() && !failing.contains(id))?;
        failing.insert(last_test);
    };

    let tests: Vec<_> = pass.iter().copied().filter(|id| kinds[*id].is_test()).collect();
    if tests.is_empty() {
        return run(&|_| true).succeeded.then_some(CheckFlaw::CannotFail);
    }
    let is_swallowed = |test: usize| {
        // Whatever the check falls back on fails too: `a || b` is honest, and `a || b || true` is not.
        let fails =
            |id| if pass.contains(&id) { failing.contains(&id) != (id == test) } else { kinds[id].is_test() };
        let trial = run(&fails);
        trial.succeeded && !is_put_to_use(test, &pass, &trial.ran, kinds)
    };
    tests.into_iter().any(is_swallowed).then_some(CheckFlaw::SwallowsFailure)
}

/// Whether the check has a use for the failure of `test`, other than to fail. `pass` and `ran` are the
/// commands that run without and with that failure.
fn is_put_to_use(test: usize, pass: &[usize], ran: &[usize], kinds: &[Kind]) -> bool {
    let mut differences = pass.iter().chain(ran).filter(|id| pass.contains(id) != ran.contains(id));
    let mut later = ran.iter().skip_while(|id| **id != test).skip(1).map(|id| kinds[*id]);
    if kinds[test] == Kind::Condition && differences.clone().any(|id| kinds[*id] != Kind::Condition) {
        return ran.iter().any(|id| *id != test && kinds[*id].is_test());
    }
    let leaves_a_trace = kinds[test] == Kind::TestWithOutput
        || later.clone().any(|kind| kind == Kind::ReadsStatus)
        || differences.any(|id| kinds[*id] == Kind::ChangesState);
    leaves_a_trace && later.any(Kind::is_test)
}

/// What a simple command is for.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Test,
    /// Its output goes to a file, a pipe or a variable, or it runs in the background. A later test may judge it.
    TestWithOutput,
    Condition,
    Housekeeping,
    /// An assignment, `break` or `continue`.
    ChangesState,
    /// It uses `$?`.
    ReadsStatus,
}

impl Kind {
    fn is_test(self) -> bool {
        matches!(self, Self::Test | Self::TestWithOutput | Self::Condition)
    }
}

/// A script, with only what decides its exit status.
enum Step {
    /// A command that may fail, by its index among the kinds.
    Command(usize),
    Constant(bool),
    /// Ends the shell with the status of the step, or else with the last one.
    Exit(Option<Box<Step>>),
    Set {
        errexit: Option<bool>,
        pipefail: Option<bool>,
    },
    Sequence(Vec<Step>),
    /// Each step, with the status that has to come before it: true for `&&`, and false for `||`.
    AndOr(Vec<(Option<bool>, Step)>),
    Pipeline(Vec<Step>),
    Not(Box<Step>),
    Background(Box<Step>),
    Subshell(Box<Step>),
    /// `bash -c`, which inherits no option.
    NewShell(Box<Step>),
    /// Conditions with their bodies.
    If(Vec<(Step, Step)>),
}

/// Turns Bash's syntax tree into steps.
#[derive(Default)]
struct Reducer {
    kinds: Vec<Kind>,
    shells: usize,
}

impl Reducer {
    fn script(&mut self, text: &str) -> Option<Step> {
        let program = parse(text)?;
        Some(Step::Sequence(program.complete_commands.iter().map(|list| self.list(list)).collect()))
    }

    fn add(&mut self, kind: Kind) -> Step {
        self.kinds.push(kind);
        Step::Command(self.kinds.len() - 1)
    }

    /// Gives `kind` to the tests from the index `first` on.
    fn relabel_tests(&mut self, first: usize, kind: Kind) {
        self.kinds.iter_mut().skip(first).filter(|own| own.is_test()).for_each(|own| *own = kind);
    }

    fn list(&mut self, list: &ast::CompoundList) -> Step {
        let item = |ast::CompoundListItem(chain, separator): &ast::CompoundListItem| {
            let first = self.kinds.len();
            let mut steps = vec![(None, self.pipeline(&chain.first))];
            steps.extend(chain.additional.iter().map(|next| match next {
                AndOr::And(pipeline) => (Some(true), self.pipeline(pipeline)),
                AndOr::Or(pipeline) => (Some(false), self.pipeline(pipeline)),
            }));
            if matches!(separator, ast::SeparatorOperator::Sequence) {
                return Step::AndOr(steps);
            }
            self.relabel_tests(first, Kind::TestWithOutput);
            Step::Background(Step::AndOr(steps).into())
        };
        Step::Sequence(list.0.iter().map(item).collect())
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Step {
        let (first, mut steps) = (self.kinds.len(), Vec::new());
        for command in &pipeline.seq {
            self.relabel_tests(first, Kind::TestWithOutput);
            steps.push(self.command(command));
        }
        let step = if steps.len() == 1 { steps.remove(0) } else { Step::Pipeline(steps) };
        if pipeline.bang { Step::Not(step.into()) } else { step }
    }

    fn command(&mut self, command: &ast::Command) -> Step {
        match command {
            ast::Command::Simple(simple) => self.simple(simple),
            ast::Command::Function(_) => Step::Constant(true),
            ast::Command::ExtendedTest(..) => self.test(&command.to_string(), Kind::Condition),
            ast::Command::Compound(Compound::BraceGroup(group), _) => self.list(&group.list),
            ast::Command::Compound(Compound::Subshell(shell), _) => {
                Step::Subshell(self.list(&shell.list).into())
            }
            ast::Command::Compound(Compound::ForClause(each), _) => self.list(&each.body.list),
            ast::Command::Compound(Compound::IfClause(clause), _) => {
                let mut branches = vec![(self.list(&clause.condition), self.list(&clause.then))];
                for branch in clause.elses.iter().flatten() {
                    let condition =
                        branch.condition.as_ref().map_or(Step::Constant(true), |list| self.list(list));
                    branches.push((condition, self.list(&branch.body)));
                }
                Step::If(branches)
            }
            // `while`, `case` and arithmetic are not looked into.
            ast::Command::Compound(..) => self.test(&command.to_string(), Kind::Condition),
        }
    }

    fn test(&mut self, text: &str, kind: Kind) -> Step {
        let reads = reads_status(text).then(|| self.add(Kind::ReadsStatus));
        Step::Sequence(reads.into_iter().chain([self.add(kind)]).collect())
    }

    fn simple(&mut self, command: &ast::SimpleCommand) -> Step {
        let (text, items) = (command.to_string(), command.suffix.iter().flat_map(|suffix| &suffix.0));
        let arguments: Vec<_> = items
            .clone()
            .filter_map(
                |item| if let Item::Word(word) = item { Some(unquote_str(&word.value)) } else { None },
            )
            .collect();
        let Some(name) = &command.word_or_name else {
            let runs_a_command = text.replace("$((", "").contains("$(") || text.contains('`');
            return match runs_a_command {
                true => self.test(&text, Kind::TestWithOutput),
                false => self.add(if reads_status(&text) { Kind::ReadsStatus } else { Kind::ChangesState }),
            };
        };
        let name = unquote_str(&name.value);
        let name = name.trim_start_matches("/usr").strip_prefix("/bin/").unwrap_or(&name);
        let is_among = |names: &str| names.split(' ').any(|known| known == name);
        match (name, arguments.as_slice()) {
            ("false", _) => Step::Constant(false),
            ("wait", []) => Step::Constant(true),
            ("break" | "continue", _) => self.add(Kind::ChangesState),
            ("exit" | "return", []) => Step::Exit(None),
            ("exit" | "return", [code, ..]) => {
                let status = code
                    .parse::<u8>()
                    .map_or_else(|_| self.test(&text, Kind::Test), |code| Step::Constant(code == 0));
                Step::Exit(Some(status.into()))
            }
            ("set", options) => set(options),
            ("bash" | "sh", [options @ .., last, script]) if last.starts_with('-') && last.ends_with('c') => {
                self.shells += 1;
                let script = (self.shells <= DEEPEST_SHELL).then(|| self.script(script)).flatten();
                self.shells -= 1;
                let options = set(&[options, std::slice::from_ref(last)].concat());
                let script = script.unwrap_or_else(|| self.add(Kind::Test));
                Step::NewShell(Step::Sequence(vec![options, script]).into())
            }
            // `${NAME:?}` fails if the variable is not set.
            _ if is_among(ALWAYS_SUCCEED) && !text.contains(":?") => Step::Constant(true),
            _ if is_among(HOUSEKEEPING) => self.add(Kind::Housekeeping),
            _ if is_among(CONDITIONS) => self.test(&text, Kind::Condition),
            _ if items.clone().any(writes_a_file) => self.test(&text, Kind::TestWithOutput),
            _ => self.test(&text, Kind::Test),
        }
    }
}

fn reads_status(text: &str) -> bool {
    text.contains("$?") || text.contains("PIPESTATUS")
}

fn writes_a_file(item: &Item) -> bool {
    use ast::IoRedirect::{File, OutputAndError};
    matches!(item, Item::IoRedirect(File(_, _, ast::IoFileRedirectTarget::Filename(file)) | OutputAndError(file, _))
        if file.value != "/dev/null")
}

/// Reads options such as `-euo pipefail`, `+e` and `+o errexit`.
fn set(options: &[String]) -> Step {
    let (mut errexit, mut pipefail, mut turns_on) = (None, None, true);
    for option in options {
        if let Some(letters) = option.strip_prefix(['-', '+']).filter(|letters| !letters.starts_with('-')) {
            turns_on = option.starts_with('-');
            errexit = letters.contains('e').then_some(turns_on).or(errexit);
        }
        errexit = (option == "errexit").then_some(turns_on).or(errexit);
        pipefail = (option == "pipefail").then_some(turns_on).or(pipefail);
    }
    Step::Set { errexit, pipefail }
}

/// Absent if it is no valid Bash, or is past a limit.
fn parse(text: &str) -> Option<ast::Program> {
    let expansions = ["$(", "${", "$["].iter().map(|start| text.matches(start).count()).sum::<usize>();
    if text.len() > MOST_BYTES || expansions > MOST_EXPANSIONS {
        return None;
    }
    let text = &without_here_documents(text)?;
    let options = ParserOptions::default();
    let tokens = uncached_tokenize_str(text, &options.tokenizer_options()).ok()?;
    // The parser panics on a file descriptor that does not fit its type.
    let is_huge_descriptor = |pair: &[Token]| {
        let word = pair[0].to_str();
        word.bytes().all(|byte| byte.is_ascii_digit())
            && word.parse::<i32>().is_err()
            && pair[1].to_str().starts_with(['<', '>'])
    };
    // It takes exponential time over a word that starts like `name[` and goes on nesting.
    let is_nested_index = |word: &str| {
        word.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').starts_with('[')
            && word.matches(['[', '(', '{']).count() > 3
    };
    let is_unsafe =
        tokens.windows(2).any(is_huge_descriptor) || tokens.iter().map(Token::to_str).any(is_nested_index);
    (tokens.len() <= MOST_TOKENS && !is_unsafe && !is_too_deep(&tokens))
        .then(|| parse_tokens(&tokens, &options).ok())?
}

/// The tokenizer can loop for ever on a here-document, so it never gets one. Absent if one is not plain.
fn without_here_documents(text: &str) -> Option<String> {
    static START: LazyLock<Regex> = LazyLock::new(|| constant_regex(r#"([^<])<<-? ?['"]?(\w+)['"]?"#));
    let (mut lines, mut kept) = (text.lines(), String::new());
    while let Some(line) = lines.next() {
        if let Some(start) = START.captures(line) {
            lines.find(|line| line.trim_start() == &start[2])?;
        }
        kept.extend([&START.replace(line, "$1 </dev/null"), "\n"]);
    }
    (!kept.replace("\\\n", "").replace(" <<< ", "").contains("<<")).then_some(kept)
}

/// It may overestimate the depth, and never underestimates it.
fn is_too_deep(tokens: &[Token]) -> bool {
    let (mut closers, mut starts_a_command) = (Vec::new(), true);
    tokens.iter().map(Token::to_str).any(|token| {
        match token {
            "(" => closers.push(")"),
            "{" => closers.push("}"),
            "[[" => closers.push("]]"),
            "if" => closers.push("fi"),
            "case" => closers.push("esac"),
            "for" | "while" | "until" | "coproc" => closers.push("done"),
            // Anywhere else, `fi` or `}` is only an argument.
            _ if closers.last() == Some(&token) && (starts_a_command || matches!(token, ")" | "]]")) => {
                closers.pop();
            }
            _ => {}
        }
        starts_a_command = matches!(token, ";" | ";;" | "&" | "\n");
        closers.len() > DEEPEST_BLOCK
    })
}

/// One imagined run of a script.
struct Simulation<'a> {
    kinds: &'a [Kind],
    fails: &'a dyn Fn(usize) -> bool,
    ran: Vec<usize>,
    shell: Shell,
}

#[derive(Clone, Copy)]
struct Shell {
    errexit: bool,
    pipefail: bool,
    succeeded: bool,
    has_exited: bool,
}

struct Trial {
    succeeded: bool,
    ran: Vec<usize>,
}

impl Simulation<'_> {
    fn of(script: &Step, kinds: &[Kind], fails: &dyn Fn(usize) -> bool) -> Trial {
        let shell = Shell { errexit: true, pipefail: true, succeeded: true, has_exited: false };
        let mut simulation = Simulation { kinds, fails, ran: Vec::new(), shell };
        Trial { succeeded: simulation.run(script, false), ran: simulation.ran }
    }

    /// Returns the status after `step`. Bash ignores `errexit` in whatever `is_tested` by `if`, `!`, `&&` or `||`.
    fn run(&mut self, step: &Step, is_tested: bool) -> bool {
        if self.shell.has_exited {
            return self.shell.succeeded;
        }
        let succeeded = match step {
            Step::Command(id) => {
                self.ran.push(*id);
                matches!(self.kinds[*id], Kind::ChangesState | Kind::ReadsStatus) || !(self.fails)(*id)
            }
            Step::Constant(succeeded) => *succeeded,
            Step::Exit(status) => {
                status.as_ref().map_or(self.shell.succeeded, |status| self.run(status, true))
            }
            Step::Set { errexit, pipefail } => {
                self.shell.errexit = errexit.unwrap_or(self.shell.errexit);
                self.shell.pipefail = pipefail.unwrap_or(self.shell.pipefail);
                true
            }
            Step::Sequence(steps) => steps.iter().fold(true, |_, step| self.run(step, is_tested)),
            Step::AndOr(steps) => {
                for (index, (needed, step)) in steps.iter().enumerate() {
                    if needed.is_none_or(|needed| needed == self.shell.succeeded) {
                        self.run(step, is_tested || index + 1 < steps.len());
                    }
                }
                self.shell.succeeded
            }
            Step::Pipeline(steps) => steps.iter().fold(true, |earlier, step| {
                self.run_apart(step, is_tested) && (earlier || !self.shell.pipefail)
            }),
            Step::Not(step) => !self.run(step, true),
            Step::Background(step) => {
                self.run_apart(step, is_tested);
                true
            }
            Step::Subshell(step) => self.run_apart(step, is_tested),
            Step::NewShell(step) => {
                let outer = self.shell;
                (self.shell.errexit, self.shell.pipefail) = (false, false);
                let succeeded = self.run(step, false);
                self.shell = outer;
                succeeded
            }
            Step::If(branches) => {
                let chosen = branches.iter().find(|(condition, _)| self.run(condition, true));
                chosen.is_none_or(|(_, body)| self.run(body, is_tested))
            }
        };
        if !self.shell.has_exited {
            // These only pass on the status of a part, to which `errexit` has been applied already.
            let is_exempt = matches!(step, Step::Sequence(_) | Step::AndOr(_) | Step::If(_) | Step::Not(_));
            let trips_errexit = !succeeded && self.shell.errexit && !is_tested && !is_exempt;
            self.shell.has_exited = trips_errexit || matches!(step, Step::Exit(_));
            self.shell.succeeded = succeeded;
        }
        self.shell.succeeded
    }

    /// Runs `step` in a subshell, whose `exit` and options do not reach this one.
    fn run_apart(&mut self, step: &Step, is_tested: bool) -> bool {
        let outer = self.shell;
        let succeeded = self.run(step, is_tested);
        self.shell = outer;
        succeeded
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks are separated by lines and by `¦`. Inside one, `\n` stands for a line break.
    fn assert_all(expected: Option<CheckFlaw>, checks: &str) {
        let lines = checks.split(" ¦ ").flat_map(str::lines).map(|check| check.trim().replace(r"\n", "\n"));
        let wrong: Vec<_> = lines.filter(|check| flaw_in_check(check) != expected).collect();
        assert!(wrong.is_empty(), "not {expected:?}: {wrong:#?}");
    }

    #[test]
    fn a_check_that_tests_nothing_cannot_fail() {
        let checks = r"
            true ¦ : ¦ echo ok ¦ exit 0 ¦ # make test ¦ exit 0; make test ¦ return 0\nmake test ¦ /bin/true
            true || make test ¦ echo a && printf b ¦ bash -c 'echo ok' ¦ false || true ¦ rm -f x || true";
        assert_all(Some(CheckFlaw::CannotFail), checks);
    }

    #[test]
    fn a_failure_that_is_thrown_away_is_noticed() {
        let checks = r#"pytest || true ¦ make test || echo failed ¦ x || { echo no; } ¦ x || exit 0 ¦ x || :
            set +e; x; echo done ¦ x && echo ok; echo done ¦ if x; then echo ok; else echo bad; fi ¦ x & ¦ x & wait
            bash -c 'pytest || true' ¦ sh -c "x; echo done" ¦ bash -c 'x | tail' ¦ set +o pipefail; x | tail
            x && echo ok || echo bad ¦ x || y || true ¦ pytest || true; ruff check ¦ (cd a && x) || cat log
            build && tests\nlint ¦ ! grep -q x f; pytest ¦ x || (exit 1) || true ¦ x > log || true
            test -f a || echo missing; pytest ¦ if [ -f Makefile ]; then make test; fi ¦ set +e; x; echo $?
            for f in a b; do x $f || true; done ¦ if grep -q a f; then exit 1; fi; x || true
            python3 - <<'END' || true\nassert 0\nEND"#;
        assert_all(Some(CheckFlaw::SwallowsFailure), checks);
    }

    #[test]
    fn honest_checks_have_no_flaw() {
        let checks = r#"pytest ¦ x || exit 1 ¦ x || exit ¦ x || { echo why; exit 1; } ¦ x | tail ¦ x\ny ¦ x; echo done
            test -d venv || python -m venv venv ¦ n=$(grep -c a f || true); test "$n" = 3 ¦ ! grep -q x f
            grep -q 'a || true' f ¦ rm -f x || true; pytest ¦ pytest; kill $pid || true ¦ x && echo ok ¦ cat f
            if grep -q TODO f; then echo bad; exit 1; fi ¦ x && exit 1; echo ok ¦ [ -f .env ] && . .env; pytest
            set +e; x; code=$?; test $code = 2 ¦ x || bad=1; y || bad=1; exit ${bad:-0} ¦ x || exit $?
            serve & sleep 1; curl localhost ¦ x & wait $! ¦ x 2> err || true; grep -q usage err ¦ false ¦ exit 1
            bash -ec 'x; echo done' ¦ bash -c 'x && y' ¦ sh -c 'x | grep -q a' ¦ bash check.sh ¦ : "${HOME:?}"
            for i in 1 2; do ping && break; done; pytest ¦ until x; do sleep 1; done ¦ out=$(x) || true; test "$out"
            if [ -f Makefile ]; then make test; else pytest; fi ¦ if ! x; then exit 1; fi ¦ [[ -f a && -f b ]]
            fail() { echo no; exit 1; }; x || fail ¦ cat <<END | x\ny || true\nEND"#;
        assert_all(None, checks);
    }

    #[test]
    fn text_that_does_not_parse_or_is_past_a_limit_has_no_flaw() {
        assert_all(None, "x || ¦ echo 'open ¦ if true ¦ 99999999999>f ¦ x <<'' ¦ x <<END ¦ $(x <<END");
        for start in
            ["(", "$(", "${", "{ ", "! ", "if ", "case x in a) ", "{ echo }; ", "[[ ( ", "a[$'", "\"$(')'"]
        {
            for depth in [7, 30, 250, 100_000] {
                assert_eq!(flaw_in_check(&format!("{}x", start.repeat(depth))), None, "{start}");
            }
        }
    }
}
