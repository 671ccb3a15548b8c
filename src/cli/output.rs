//! Results go to stdout and everything else to stderr. A reader that has gone away, as `head` does, is no
//! error and must not end a run.

use std::fmt::Display;
use std::io::Write;

use console::{Style, style};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;

use crate::model::{Context, Problem, Result, text};

pub fn result(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// False once the other end of a pipe on stdout is closed.
pub fn has_reader() -> bool {
    let stdout = std::io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    !poll(&mut watched, Some(&Timespec::default()))
        .is_ok_and(|_| watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP))
}

pub fn note(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub fn json(value: &impl Serialize) -> Result<()> {
    serde_json::to_string_pretty(value).map(print_json).cannot("encode the report")
}

pub fn json_line(value: &impl Serialize) -> Result<()> {
    serde_json::to_string(value).map(print_json).cannot("encode the report")
}

/// JSON allows the control characters above ASCII as they are, and some terminals obey them.
fn print_json(json: String) {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c > '~' && c.is_control() { safe += &format!("\\u{:04x}", u32::from(c)) } else { safe.push(c) }
    }
    result(safe);
}

pub fn error(problem: &Problem) {
    note(format_args!("{} {}", style("error:").for_stderr().red().bold(), text::printable(&problem.cause)));
    note(indent(&problem.remedy, 2));
}

/// Foreign text as a block that cannot steer the terminal.
pub fn indent(block: &str, spaces: usize) -> String {
    let lines: Vec<_> = block
        .lines()
        .map(|line| format!("{:spaces$}{}", "", text::one_line(&line.replace('\t', "    "))))
        .collect();
    lines.join("\n")
}

pub fn local_time(time: jiff::Timestamp, format: &str) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

/// A patch with its added and removed lines in colour, and no control character but tabs.
pub fn diff(patch: &str) -> String {
    let line = |line: &str| {
        let look = match line.chars().next() {
            Some('+') => Style::new().green(),
            Some('-') => Style::new().red(),
            _ => Style::new(),
        };
        look.apply_to(line.split('\t').map(text::one_line).collect::<Vec<_>>().join("\t")).to_string()
    };
    patch.lines().map(line).collect::<Vec<_>>().join("\n")
}
