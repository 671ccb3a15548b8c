//! Any log of an operation, a page at a time, however large it is.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::path::PathBuf;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::agent::LogEntry;
use crate::model::{Context, OperationId, Problem, Result};
use crate::report::observer::Observer;
use crate::store::StoredEvidence;

const PAGE_BYTES: u64 = 512 << 10;
const PAGE_LINES: usize = 300;

#[derive(Serialize, JsonSchema)]
pub struct LogFiles {
    /// Whether its operation is running. If not, its logs are in git, where offsets differ from those of the live files.
    pub live: bool,
    /// Empty if they were pruned.
    pub names: Vec<String>,
    /// The one to show first.
    pub main: Option<String>,
}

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

impl Observer {
    /// The file that a running operation is writing.
    fn growing_log(&self, operation: &OperationId) -> Option<&PathBuf> {
        let mut running =
            self.view.live.iter().filter(|_| self.view.is_live()).flat_map(|live| &live.operations);
        running.find(|activity| activity.label.id == *operation)?.log.as_ref()
    }

    pub fn log_files(&self, operation: &OperationId) -> Result<LogFiles> {
        let name_of = |path: &PathBuf| Some(path.file_name()?.to_str()?.to_owned());
        let growing = self.growing_log(operation);
        let mut names: Vec<_> = match growing.and_then(|log| log.parent()?.read_dir().ok()) {
            Some(files) => files
                .flatten()
                .filter(|file| file.file_type().is_ok_and(|kind| kind.is_file()))
                .filter_map(|file| name_of(&file.path()))
                .collect(),
            None => StoredEvidence::of(self.git()?, operation)?
                .map(|evidence| evidence.names())
                .transpose()?
                .unwrap_or_default(),
        };
        names.retain(|name| !name.contains('/') && (name.ends_with(".log") || name.ends_with(".txt")));
        names.sort();
        let last_check = names.iter().rfind(|name| name.starts_with("check-"));
        let likeliest = names
            .iter()
            .find(|name| ["stdout.log", "shell.log"].contains(&name.as_str()))
            .or(last_check)
            .or(names.first());
        let live = self.view.is_live() && self.view.state.operations.contains_key(operation);
        Ok(LogFiles { live, main: growing.and_then(name_of).or(likeliest.cloned()), names })
    }

    pub fn page(&self, operation: &OperationId, name: &str, place: PagePosition) -> Result<Page> {
        let missing = || {
            Problem::new(format!("there is no log {name:?} of that operation"), "It may have been pruned.")
        };
        self.log_files(operation)?.names.iter().find(|known| *known == name).ok_or_else(missing)?;
        match self.growing_log(operation).and_then(|log| File::open(log.with_file_name(name)).ok()) {
            Some(file) => self.page_of(file, place, true),
            None => self.page_of(
                Cursor::new(StoredEvidence::of(self.git()?, operation)?.ok_or_else(missing)?.read(name)?),
                place,
                false,
            ),
        }
        .cannot("read the log")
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
        let line = |(offset, bytes): &(u64, &[u8])| {
            let mut json = serde_json::from_slice(bytes).ok().filter(Value::is_object);
            json.iter_mut().for_each(|json| self.masker.json(json));
            PageLine { offset: *offset, passages: self.readable(bytes), json }
        };
        Ok(Page {
            start: lines.first().map_or(end, |(offset, _)| *offset),
            end: lines.last().map_or(end, |(offset, line)| offset + line.len() as u64),
            lines: lines.iter().map(line).collect(),
            size,
            live,
        })
    }
}
