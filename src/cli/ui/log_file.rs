//! `--log`: every event as a line, and after each call or check what it printed.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::output;
use crate::controller::Progress;
use crate::model::{Event, Problem, Result, State, text};
use crate::report::{Observer, Subject};

pub struct LogFile {
    file: File,
    observer: Observer,
}

impl LogFile {
    pub fn open(path: &Path, observer: Observer, quiet: bool) -> Result<Self> {
        let file = File::options().append(true).create(true).mode(0o600).open(path);
        let file = file.map_err(|error| {
            Problem::new(
                format!("cannot write the log {}: {error}", path.display()),
                "Name a file in a folder that exists.",
            )
        })?;
        if path.canonicalize().is_ok_and(|path| path.starts_with(&observer.root)) && !quiet {
            output::note(
                "The log is inside the project. Unless git ignores it, it counts as an edit of yours each time that it grows.",
            );
        }
        Ok(Self { file, observer })
    }
}

impl Progress for LogFile {
    /// The journal has all of this too, so a log that cannot be written is no reason to stop.
    fn event(&mut self, event: &Event, _state: &State) {
        let mut lines = format!(
            "{} {}\n",
            output::local_time(event.time, "%Y-%m-%d %H:%M:%S"),
            text::one_line(&event.message)
        );
        for log in self
            .observer
            .stored_logs(&Subject::Run, event)
            .into_iter()
            .flatten()
            .filter(|log| !log.lines.is_empty())
        {
            lines += &format!("  {}:\n", log.log);
            lines.extend(log.lines.iter().map(|line| format!("    {line}\n")));
        }
        if let Err(error) = self.file.write_all(lines.as_bytes()) {
            tracing::warn!(%error, "cannot write the log file");
        }
    }
}
