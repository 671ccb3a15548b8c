//! Any log of an operation, a page at a time, however large it is.

use std::fs::{DirEntry, File};
use std::io::{BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use regex::bytes::RegexBuilder;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::agent::LogEntry;
use crate::model::{AGENT_STDOUT, Context, OperationId, Problem, Result};
use crate::report::observer::Observer;
use crate::report::run::timeline::Span;
use crate::store::StoredEvidence;

const PAGE_BYTES: u64 = 512 << 10;
const PAGE_LINES: usize = 300;
const LONGEST_SEARCH: Duration = Duration::from_secs(5);

#[derive(Serialize, JsonSchema)]
pub struct LogFiles {
    /// Whose they are. Null for a hook or a cleanup.
    pub owner: Option<Span>,
    /// Whether its operation is running. Once its logs are in git, offsets differ from those of the live files.
    pub live: bool,
    /// Empty if they were pruned.
    pub files: Vec<LogSize>,
    /// The one to show first.
    pub main: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct LogSize {
    pub name: String,
    pub bytes: u64,
}

/// Where an operation's logs are.
enum LogSource {
    /// The file that it is writing, or was when the controller crashed. The others are beside it.
    Growing(PathBuf),
    Stored(Box<StoredEvidence>),
    Gone,
}

trait Log: Read + Seek {}

impl<T: Read + Seek> Log for T {}

#[derive(Clone, Copy)]
pub enum PagePosition {
    From(u64),
    Before(u64),
}

#[derive(Serialize, JsonSchema)]
pub struct Page {
    /// Offsets in bytes.
    pub start: u64,
    pub end: u64,
    pub size: u64,
    pub live: bool,
    pub lines: Vec<PageLine>,
}

#[derive(Serialize, JsonSchema)]
pub struct PageLine {
    pub offset: u64,
    pub passages: Vec<LogEntry>,
    /// Set if the line is a JSON object.
    pub json: Option<Value>,
}

impl LogSource {
    fn files(&self) -> Result<Vec<LogSize>> {
        let mut files: Vec<_> = match self {
            Self::Growing(log) => {
                let entries = log.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
                let sized = |entry: DirEntry| {
                    let bytes = entry.metadata().ok().filter(|file| file.is_file())?.len();
                    Some(LogSize { name: entry.file_name().into_string().ok()?, bytes })
                };
                entries.flatten().filter_map(sized).collect()
            }
            Self::Stored(evidence) => {
                let sized = |name: String| LogSize { bytes: evidence.size(&name).unwrap_or(0), name };
                evidence.names()?.into_iter().map(sized).collect()
            }
            Self::Gone => Vec::new(),
        };
        files.retain(|LogSize { name, .. }| {
            !name.contains('/') && (name.ends_with(".log") || name.ends_with(".txt"))
        });
        files.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(files)
    }

    fn open(&self, name: &str) -> Result<Box<dyn Log>> {
        match self {
            Self::Growing(log) if self.has(name)? => {
                Ok(Box::new(File::open(log.with_file_name(name)).cannot("read the log")?))
            }
            Self::Stored(evidence) if self.has(name)? => Ok(Box::new(Cursor::new(evidence.read(name)?))),
            _ => Err(Problem::new(
                format!("there is no log {name:?} of that operation"),
                "It may have been pruned.",
            )),
        }
    }

    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.files()?.iter().any(|file| file.name == name))
    }
}

impl Observer {
    fn log_source(&self, operation: &OperationId) -> Result<(Option<Span>, LogSource)> {
        let (owner, reference) = self.span_of(operation)?;
        let activity = self.view.activities().find(|activity| activity.label.id == *operation);
        let growing = activity.and_then(|activity| activity.log.clone()).filter(|log| log.exists());
        let stored = match (growing, reference) {
            (Some(log), None) => return Ok((owner, LogSource::Growing(log))),
            (_, Some(reference)) => StoredEvidence::open(self.git()?, &reference)?,
            (None, None) => StoredEvidence::of(self.git()?, operation)?,
        };
        Ok((owner, stored.map_or(LogSource::Gone, |evidence| LogSource::Stored(evidence.into()))))
    }

    pub fn log_files(&self, operation: &OperationId) -> Result<LogFiles> {
        let (owner, source) = self.log_source(operation)?;
        let files = source.files()?;
        let names = || files.iter().map(|file| &file.name);
        let growing = names().find(|name| matches!(&source, LogSource::Growing(log) if log.ends_with(name)));
        let main = growing
            .or(names().find(|name| [AGENT_STDOUT, "shell.log"].contains(&name.as_str())))
            .or(names().rfind(|name| name.starts_with("check-")))
            .or(names().next());
        let live = self.view.is_live() && self.view.state.operations.contains_key(operation);
        Ok(LogFiles { owner, live, main: main.cloned(), files })
    }

    pub fn page(&self, operation: &OperationId, name: &str, place: PagePosition) -> Result<Page> {
        let (_, source) = self.log_source(operation)?;
        let live = self.view.is_live() && matches!(source, LogSource::Growing(_));
        self.page_of(source.open(name)?, place, live).cannot("read the log")
    }

    /// A page of only the lines that show `words`, in either case. It ends where the search has got to.
    pub fn search(&self, operation: &OperationId, name: &str, words: &str, from: u64) -> Result<Page> {
        let mut log = BufReader::new(self.log_source(operation)?.1.open(name)?);
        let size = log.seek(SeekFrom::End(0)).cannot("read the log")?;
        let start = log.seek(SeekFrom::Start(from.min(size))).cannot("read the log")?;
        let wanted = RegexBuilder::new(&regex::escape(words)).case_insensitive(true).build();
        let (wanted, started) = (wanted.cannot("search for that")?, Instant::now());
        let (mut page, mut bytes) =
            (Page { start, end: start, size, live: false, lines: Vec::new() }, Vec::new());
        while page.end < size && page.lines.len() < PAGE_LINES && started.elapsed() < LONGEST_SEARCH {
            bytes.clear();
            let length =
                log.by_ref().take(PAGE_BYTES).read_until(b'\n', &mut bytes).cannot("read the log")?;
            // JSON escapes and colour codes can stand inside the words. What counts is the text as it is shown, so
            // that a search cannot be used to guess a masked secret.
            let may_match = wanted.is_match(&bytes) || bytes.find_byteset(b"\\\x1b").is_some();
            let line = may_match.then(|| self.line(page.end, &bytes));
            let shows_them =
                |line: &PageLine| line.passages.iter().any(|entry| wanted.is_match(entry.text.as_bytes()));
            page.lines.extend(line.filter(shows_them));
            page.end = if length == 0 { size } else { page.end + length as u64 };
        }
        Ok(page)
    }

    fn line(&self, offset: u64, bytes: &[u8]) -> PageLine {
        let mut json = serde_json::from_slice(bytes).ok().filter(Value::is_object);
        json.iter_mut().for_each(|json| self.masker.json(json));
        PageLine { offset, passages: self.readable(bytes), json }
    }

    fn page_of(&self, mut log: impl Read + Seek, place: PagePosition, live: bool) -> std::io::Result<Page> {
        let size = log.seek(SeekFrom::End(0))?;
        let (start, end) = match place {
            PagePosition::From(start) => (start.min(size), start.saturating_add(PAGE_BYTES).min(size)),
            PagePosition::Before(end) => (end.min(size).saturating_sub(PAGE_BYTES), end.min(size)),
        };
        let mut bytes = Vec::new();
        log.seek(SeekFrom::Start(start))?;
        log.take(end - start).read_to_end(&mut bytes)?;

        let mut at = start;
        let mut lines: Vec<_> = bytes
            .lines_with_terminator()
            .map(|line| {
                at += line.len() as u64;
                (at - line.len() as u64, line)
            })
            .collect();
        // Only whole lines, unless one is longer than a page.
        let is_cut =
            |line: &[u8]| !line.ends_with(b"\n") && (live || end < size) && (line.len() as u64) < PAGE_BYTES;
        let end = lines
            .pop_if(|(_, line)| is_cut(line) && !(matches!(place, PagePosition::Before(_)) && end < size))
            .map_or(end, |(offset, _)| offset);
        match place {
            PagePosition::From(_) => lines.truncate(PAGE_LINES),
            PagePosition::Before(_) => drop(lines.drain(
                ..lines.len().saturating_sub(PAGE_LINES).max(usize::from(start > 0 && lines.len() > 1)),
            )),
        }
        Ok(Page {
            start: lines.first().map_or(end, |(offset, _)| *offset),
            end: lines.last().map_or(end, |(offset, line)| offset + line.len() as u64),
            lines: lines.iter().map(|(offset, bytes)| self.line(*offset, bytes)).collect(),
            size,
            live,
        })
    }
}
