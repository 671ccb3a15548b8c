//! Reads the text of a backlog, within limits that are far above real use.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::model::{Problem, Result, text};

const MOST_TASKS: usize = 100_000;
/// Each task of a parallel group names all of the group before, so a larger one is split.
pub const MOST_SIDE_BY_SIDE: usize = 32;
const MOST_MEGABYTES: u64 = 64;
const SPLIT: &str = "Split it, and run one part after the other.";

/// Stops just past the limit, which [`decode`] then refuses.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take((MOST_MEGABYTES << 20) + 1).read_to_end(&mut bytes).map(|_| bytes)
}

pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    if bytes.len() as u64 > MOST_MEGABYTES << 20 {
        return Err(Problem::new(format!("{name} is larger than {MOST_MEGABYTES} MiB"), SPLIT));
    }
    text::decode(name, bytes)
}

pub fn require_few_enough(name: &str, tasks: usize) -> Result<()> {
    (tasks <= MOST_TASKS).then_some(()).ok_or_else(|| {
        Problem::new(format!("{name} has {tasks} tasks, and the limit is {MOST_TASKS}"), SPLIT)
    })
}
