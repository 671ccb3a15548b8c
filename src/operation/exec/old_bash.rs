//! Makes the Bash of macOS, 3.2, notice every command that fails.
//!
//! Before version 4.1, `set -e` and the `ERR` trap heed only simple commands. So a check such as
//! `(cd web && npm test); make test` would pass although its first half had failed.

use std::sync::{LazyLock, OnceLock, mpsc};
use std::time::Duration;

use brush_parser::ast::{
    self, AndOr, Command, CompoundCommand as Compound, IoFileRedirectTarget, IoRedirect, SourceLocation,
};
use brush_parser::{ParserOptions, parse_tokens, uncached_tokenize_str};
use regex::Regex;

use crate::model::{Problem, Result, text};
use crate::process::ask;

const OPEN: &str = "{ ";
/// A simple command that ends as the one before it did. It adds no line, so messages name the right ones.
const CLOSE: &str = r#"; eval "(exit $?)"; }"#;

/// With such a trap set, an old Bash exits with 0 when it aborts on a syntax error or an unset variable.
static EXIT_TRAP: LazyLock<Regex> =
    LazyLock::new(|| text::constant_regex(r"(?s)\btrap\s.*\s((?i:exit)|0)\b"));

/// A Bash that gives no answer counts as old, and is asked again next time.
fn is_old() -> bool {
    static IS_OLD: OnceLock<bool> = OnceLock::new();
    let test = "(( BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 401 ))";
    let ask_bash = || {
        ask("bash".as_ref(), &["-c", test], &["BASH_ENV"]).map(|answer| *IS_OLD.get_or_init(|| answer.is_yes))
    };
    IS_OLD.get().copied().or_else(ask_bash).unwrap_or(true)
}

/// Absent if this machine's Bash can take the script as it is. Fails rather than let a failure go unnoticed.
pub fn adapted(script: &str) -> Result<Option<String>> {
    if !may_need_it(script) || !is_old() {
        return Ok(None);
    }
    rewritten(script).map(Some).ok_or_else(|| {
        Problem::new(
            format!(
                "this Bash is so old that it could overlook a failure in `{}`, and Looper cannot make up for that",
                text::headline(script)
            ),
            "Run `brew install bash`, and put it first on PATH. Or correct or simplify the command.",
        )
    })
}

/// It errs towards yes. Most commands are plain, and are never parsed.
fn may_need_it(script: &str) -> bool {
    static COMPOUND: LazyLock<Regex> = LazyLock::new(|| {
        text::constant_regex(
            r"(?m)(^|[;&|(){]|\b(then|do|else|time(\s+-p)?))\s*(\(\s*[^\s)]|\[\[)|\|[\s\\]*(\{|(while|until|for|if|case)\b)|([;\n]\s*\}|\b(done|fi|esac))\s*[\d&]*[<>]",
        )
    });
    COMPOUND.is_match(script) || EXIT_TRAP.is_match(script)
}

fn rewritten(script: &str) -> Option<String> {
    let mut insertions = Insertions::default();
    parse(script)?.complete_commands.iter().try_for_each(|list| insertions.list(list))?;
    // The inserted command would overwrite `PIPESTATUS`.
    if EXIT_TRAP.is_match(script) || (script.contains("PIPESTATUS") && !insertions.0.is_empty()) {
        return None;
    }
    insertions.0.sort_by_key(|&(place, _)| place);
    let (mut text, mut due) = (String::new(), insertions.0.iter().peekable());
    // The parser counts characters, not bytes.
    for (place, character) in script.chars().chain(['\n']).enumerate() {
        while let Some((_, words)) = due.next_if(|(own, _)| *own == place) {
            text += words;
        }
        text.push(character);
    }
    parse(&text).map(|_| text)
}

/// The parser recurses and backtracks, so it gets a large stack and little time.
fn parse(script: &str) -> Option<ast::Program> {
    const MOST_BYTES: usize = 16 << 10;
    const STACK_BYTES: usize = 512 << 20;
    const TIMEOUT: Duration = Duration::from_secs(10);
    // It would panic.
    static HUGE_DESCRIPTOR: LazyLock<Regex> = LazyLock::new(|| text::constant_regex(r"\d{10}[<>]"));
    let text = blank_here_documents(script)
        .filter(|text| text.len() <= MOST_BYTES && !HUGE_DESCRIPTOR.is_match(text))?;
    let (sender, parsed) = mpsc::channel();
    let parse = move || {
        let options = ParserOptions::default();
        let tokens = uncached_tokenize_str(&text, &options.tokenizer_options()).ok()?;
        sender.send(parse_tokens(&tokens, &options).ok()?).ok()
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(parse).ok()?;
    parsed.recv_timeout(TIMEOUT).ok()
}

/// The tokenizer can loop for ever on a here-document. Every character keeps its place.
fn blank_here_documents(script: &str) -> Option<String> {
    static START: LazyLock<Regex> = LazyLock::new(|| text::constant_regex(r#"[^<](<<-? ?['"]?(\w+)['"]?)"#));
    let (mut lines, mut kept) = (script.split_inclusive('\n'), String::new());
    while let Some(line) = lines.next() {
        let Some(found) = START.captures(line) else {
            // It miscounts after a continued line.
            let continued = line.strip_suffix(" \\\n").filter(|start| !start.contains('#'));
            kept += &continued.map_or_else(|| line.to_owned(), |start| format!("{start}   "));
            continue;
        };
        kept += &line.replacen(&found[1], &format!("<{}", "x".repeat(found[1].chars().count() - 1)), 1);
        loop {
            let line = lines.next()?;
            kept.extend(line.chars().map(|character| if character == '\n' { character } else { '#' }));
            if line.trim_start_matches('\t').trim_end_matches('\n') == &found[2] {
                break;
            }
        }
    }
    (!kept.replace("\\\n", "").replace(" <<<", "").contains("<<")).then_some(kept)
}

/// Each method returns nothing if it meets a command that it cannot put a group around.
#[derive(Default)]
struct Insertions(Vec<(usize, &'static str)>);

impl Insertions {
    /// Leaves out what Bash only tests, as no version stops there: conditions, `! a`, and the `a` of `a && b`.
    fn list(&mut self, list: &ast::CompoundList) -> Option<()> {
        let lasts = list.0.iter().map(|ast::CompoundListItem(chain, _)| {
            chain.additional.last().map_or(&chain.first, |(AndOr::And(own) | AndOr::Or(own))| own)
        });
        lasts.filter(|last| !last.bang).try_for_each(|last| self.pipeline(last))
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Option<()> {
        let span = match &pipeline.seq[..] {
            // An old Bash goes on if it cannot open the file.
            [Command::Compound(_, Some(redirections)) | Command::ExtendedTest(_, Some(redirections))]
                if redirections.0.iter().any(may_fail) =>
            {
                return None;
            }
            [
                Command::Compound(Compound::Subshell(_) | Compound::Arithmetic(_), _)
                | Command::ExtendedTest(..),
            ]
            | [_, .., Command::Compound(_, None) | Command::ExtendedTest(_, None)] => {
                Some(pipeline.location()?)
            }
            // The parser does not say where a redirection ends.
            [_, .., Command::Compound(..) | Command::ExtendedTest(..)] => return None,
            _ => None,
        };
        self.0.extend(span.as_ref().map(|span| (span.start.index, OPEN)));
        for command in &pipeline.seq {
            match command {
                Command::Compound(compound, _) => self.compound(compound)?,
                Command::Function(function) => self.compound(&function.body.0)?,
                Command::Simple(_) | Command::ExtendedTest(..) => {}
            }
        }
        self.0.extend(span.map(|span| (span.end.index, CLOSE)));
        Some(())
    }

    fn compound(&mut self, compound: &Compound) -> Option<()> {
        match compound {
            Compound::BraceGroup(group) => self.list(&group.list),
            Compound::Subshell(subshell) => self.list(&subshell.list),
            Compound::ForClause(clause) => self.list(&clause.body.list),
            Compound::ArithmeticForClause(clause) => self.list(&clause.body.list),
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => self.list(&clause.1.list),
            Compound::CaseClause(clause) => {
                clause.cases.iter().flat_map(|case| &case.cmd).try_for_each(|list| self.list(list))
            }
            Compound::IfClause(clause) => {
                self.list(&clause.then)?;
                clause.elses.iter().flatten().try_for_each(|other| self.list(&other.body))
            }
            Compound::Arithmetic(_) | Compound::Coprocess(_) => Some(()),
        }
    }
}

/// A here-document has become `<xxx` by now.
fn may_fail(redirection: &IoRedirect) -> bool {
    match redirection {
        IoRedirect::File(_, _, IoFileRedirectTarget::Filename(file))
        | IoRedirect::OutputAndError(file, _) => {
            file.value != "/dev/null" && file.value.contains(|letter| letter != 'x')
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The statuses and outputs are those of Bash 5 for the script as it was written.
    #[test]
    fn a_rewritten_script_ends_as_under_a_new_bash() {
        for (script, status, printed) in [
            ("(cd / && exit 3)\necho on", 3, ""),
            ("(false; echo in); echo on", 1, ""),
            ("echo é; [[ -e /none ]] # why\necho on", 1, "é\n"),
            ("true && ((0)); echo on", 1, ""),
            ("time -p (exit 9); echo on", 9, ""),
            ("false && ((0)); echo on", 0, "on\n"),
            ("(echo in; exit 4) >/dev/null; echo on", 4, ""),
            ("(cat) <<END\n(a)\nEND\n(exit 5)\necho on", 5, "(a)\n"),
            ("cat <<-END\n\t[[ a ]]\n\tEND\n  [[ '' ]]\necho on", 1, "[[ a ]]\n"),
            ("true \\\n && \\\n (exit 6)\necho on", 6, ""),
            ("f() { [[ $1 ]]; echo in; }; f '' || true; f ''; echo on", 1, "in\n"),
            ("f() ( (exit 7); echo in ); f; echo on", 7, ""),
            ("for n in 1 2; do if true; then [[ $n = 1 ]]; fi; echo $n; done", 1, "1\n"),
            ("case a in a) (false);; esac; echo on", 1, ""),
            ("false | while read -r _; do :; done; echo on", 1, ""),
            ("A=1 cat <<END | (cat; exit 8)\nin\nEND\necho on", 8, "in\n"),
            ("[[ ab =~ a(b) ]]; echo ${BASH_REMATCH[1]}", 0, "b\n"),
            ("(true) & wait; ! (true); (false) || echo or; if (false); then :; fi", 0, "or\n"),
        ] {
            assert!(may_need_it(script), "{script}");
            let text = rewritten(script).expect(script);
            let mut bash = std::process::Command::new("bash");
            let output = bash.args(["-e", "-o", "pipefail", "-c", &text]).output().unwrap();
            let ended = (output.status.code(), String::from_utf8_lossy(&output.stdout));
            assert_eq!(ended, (Some(status), printed.into()), "{text}");
        }
    }

    #[test]
    fn only_what_an_old_bash_overlooks_is_rewritten() {
        assert_eq!(rewritten("a; (b) 2>&1").unwrap(), "a; { (b); eval \"(exit $?)\"; } 2>&1\n");
        for script in ["make test | tail", "[[ a ]] || b", "echo '(a)' $(b)", "f() (a)"] {
            assert_eq!(rewritten(script), Some(format!("{script}\n")));
        }
        assert!(!may_need_it("f() { make -j$(nproc) | tail; }; f"));
    }

    #[test]
    fn what_cannot_be_rewritten_is_not_passed_on() {
        let deep = "$(".repeat(5000);
        for script in ["(a", "(a) <<END\nb", "(a) 99999999999>b", "a | (b) >c; d", "<a b | (c); d", &deep] {
            assert_eq!(rewritten(script), None, "{script}");
        }
        for script in [
            "trap 'rm -f x' EXIT; : ${URL:?}; make test",
            "(make test) > logs/out; echo on",
            "while read -r name; do test -e $name; done < names; echo on",
            "{ make test; } &> logs/out; echo on",
            "set +e; a | while read -r _; do :; done; exit ${PIPESTATUS[0]}",
        ] {
            assert!(may_need_it(script) && rewritten(script).is_none(), "{script}");
        }
    }
}
