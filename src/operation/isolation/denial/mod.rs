//! Tells from a command's output whether it failed because it ran in the sandbox, or in a workspace. No repair can mend that,
//! so the user is told what to allow.

mod advice;
mod complaints;
mod paths;

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::launch::Isolated;
use crate::model::text::{self, constant_regex, strip_escapes};
use crate::model::{Ending, OperationKind, Problem, RunSettings};
use crate::operation::context::OperationContext;
use crate::process::LogError;

/// From the end of the output.
const LINES_READ: usize = 5000;
const LONGEST_LINE: usize = 1000;

/// Warnings, the missing session bus that a browser reports at every start, and the sides of a diff.
static ASIDE: LazyLock<Regex> =
    LazyLock::new(|| constant_regex(r"(?i-u)(^|[\s\[:])warn(ing)?[\s:\]]|warning: |dbus|^[-+] "));
static FAILED_ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(r"(?m)Assertion(Failed)?Error|[Aa]ssertion (`.*` )?failed|^E +assert |expect\(received\)")
});

struct Reader<'a> {
    child: &'a Isolated,
    terms: &'a RunSettings,
    runtime: &'a Path,
    /// No task's work is in the workspace, so a weaker sign will do.
    is_base: bool,
    /// A shell has refused to start a program, with the same words as for a denied write.
    has_met_no_program: bool,
}

impl OperationContext<'_> {
    /// A denial that a command has survived before is not why one fails now, so those of a passing command are recorded.
    pub fn find_denial(&self, child: &Isolated, output: &str, ending: Ending) -> Option<Problem> {
        let (text, is_base) = (strip_escapes(output), self.label.kind == OperationKind::Probe);
        // Whatever else went wrong, the task has that to mend first.
        if !is_base && ending != Ending::SUCCESS && FAILED_ASSERTION.is_match(&text) {
            return None;
        }
        let mut lines: Vec<_> =
            text.lines().rev().filter(|line| line.len() <= LONGEST_LINE).take(LINES_READ).collect();
        lines.reverse();
        let has_met_no_program = ending == Ending::Exited(126)
            || ["] Error 126", "] Error 127"].iter().any(|of_make| text.contains(of_make));
        let reader = Reader {
            child,
            terms: &self.terms,
            runtime: &self.machine.runtime.path,
            is_base,
            has_met_no_program,
        };
        let explain = |index: usize| {
            let denial = reader
                .explain_complaint(lines[index])
                .or_else(|| reader.explain_error(lines[index], &lines[..index]));
            Some((denial?, lines[index]))
        };
        let telling = || (0..lines.len()).rev().filter(|index| !ASIDE.is_match(lines[*index]));
        let vague = telling().filter_map(|index| Some((reader.explain_vaguely(lines[index])?, lines[index])));
        let mut found = telling().filter_map(explain).chain(vague).peekable();
        found.peek()?;
        let record = self.machine.runtime.harmless_denials();
        let harmless = fs::read_to_string(&record).unwrap_or_default();
        let mut new = found.filter(|(denial, _)| !harmless.lines().any(|line| line == denial.cause));
        if ending == Ending::SUCCESS {
            let causes: std::collections::BTreeSet<_> = new.map(|(denial, _)| denial.cause + "\n").collect();
            let file = File::options().create(true).append(true).open(record);
            file.and_then(|mut file| file.write_all(String::from_iter(causes).as_bytes()))
                .log_error("record a harmless denial");
            return None;
        }
        let (Problem { cause, remedy }, line) = new.next()?;
        let line = child
            .private_home
            .iter()
            .fold(line.to_owned(), |line, home| line.replace(&*home.to_string_lossy(), "~"));
        let line = line.replace(&format!("{}/", self.directory.display()), "");
        let cause = format!("{cause}. It printed: {}", text::one_line(line.trim()));
        Some(Problem::new(self.machine.masker.text(&cause), remedy))
    }
}
