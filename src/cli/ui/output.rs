//! Results go to stdout and everything else to stderr. A reader that has gone away, as `head` does, is no
//! error and must not end a run.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

use anstream::adapter::strip_str;
use crossterm::style::{ContentStyle, Stylize, style};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;

use crate::model::{Context, Problem, Result, text};

/// Prints a line to stdout.
pub fn result(line: impl Display) {
    print(std::io::stdout(), &line.to_string());
}

/// Callers style their text freely, and the styles are taken out here wherever colour is not wanted.
fn print(stream: impl Write + IsTerminal, line: &str) {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let has_colour = variable("CLICOLOR_FORCE").is_some_and(|value| value != "0")
        || (stream.is_terminal()
            && variable("NO_COLOR").is_none()
            && variable("TERM").is_some_and(|name| name != "dumb")
            && variable("CLICOLOR").is_none_or(|value| value != "0"));
    write_line(stream, if has_colour { line.into() } else { strip_str(line).to_string() });
}

fn write_line(mut stream: impl Write, mut line: String) {
    line.push('\n');
    // If the stream is closed, there is nobody left to tell.
    let _ = stream.write_all(line.as_bytes());
}

/// False once the other end of a pipe on stdout is closed.
pub fn has_reader() -> bool {
    let stdout = std::io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::OUT)];
    !poll(&mut watched, Some(&Timespec::default()))
        .is_ok_and(|_| watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP))
}

/// Prints a line to stderr.
pub fn note(line: impl Display) {
    print(std::io::stderr(), &line.to_string());
}

pub fn json(value: &impl Serialize) -> Result<()> {
    serde_json::to_string_pretty(value).map(print_json).cannot("encode the report")
}

pub fn json_line(value: &impl Serialize) -> Result<()> {
    serde_json::to_string(value).map(print_json).cannot("encode the report")
}

/// JSON allows the control characters above ASCII as they are, and some terminals obey them.
fn print_json(json: String) {
    let is_obeyed = |c: char| c > '~' && c.is_control();
    let escape = |c: char| if is_obeyed(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    let json = if json.contains(is_obeyed) { json.chars().map(escape).collect() } else { json };
    write_line(std::io::stdout(), json);
}

pub fn error(problem: &Problem) {
    note(format_args!("{} {}", style("error:").dark_red().bold(), text::printable(&problem.cause)));
    note(indent(&problem.remedy, 2));
}

/// Indents text from an agent or a command, and escapes the control characters that a terminal would obey.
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
        let line_style = match line.chars().next() {
            Some('+') => ContentStyle::new().dark_green(),
            Some('-') => ContentStyle::new().dark_red(),
            _ => ContentStyle::new(),
        };
        line_style.apply(line.split('\t').map(text::one_line).collect::<Vec<_>>().join("\t")).to_string()
    };
    patch.lines().map(line).collect::<Vec<_>>().join("\n")
}
