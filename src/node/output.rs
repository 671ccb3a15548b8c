//! Sends an operation's logs as they grow, for followers, and so that something is left of them if the node is lost.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::model::ProjectPath;
use crate::model::secrets::Masker;
use crate::process::LogError;
use crate::runner::{FromNode, Outbox};

/// If a log has grown by more than this, only its end is sent. The evidence has its start too.
const MOST_AT_ONCE: u64 = 1 << 20;

pub struct GrowingLogs {
    folder: PathBuf,
    sent: HashMap<ProjectPath, u64>,
}

impl GrowingLogs {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder, sent: HashMap::new() }
    }

    pub fn send_new_lines(&mut self, outbox: &Outbox, masker: &Masker) {
        let names = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
        for name in names
            .filter_map(|entry| ProjectPath::parse(entry.file_name().to_str()?))
            .filter(|name| name.as_ref().ends_with(".log"))
        {
            if let Some(lines) = self.new_lines(&name).ok().filter(|lines| !lines.is_empty()) {
                outbox
                    .send_with(&FromNode::Output(name), masker.owned_bytes(lines).as_slice())
                    .log_error("send a log");
            }
        }
    }

    /// Only whole lines, since half a secret would escape the masking.
    fn new_lines(&mut self, name: &ProjectPath) -> io::Result<Vec<u8>> {
        let (mut file, sent) =
            (File::open(self.folder.join(name.as_ref()))?, self.sent.entry(name.clone()).or_default());
        let length = file.metadata()?.len();
        // A second try begins the log anew.
        let from = if length < *sent { 0 } else { *sent };
        let (start, mut bytes) = (from.max(length.saturating_sub(MOST_AT_ONCE)), Vec::new());
        file.seek(SeekFrom::Start(start))?;
        file.take(length - start).read_to_end(&mut bytes)?;
        bytes.truncate(bytes.rfind_byte(b'\n').map_or(0, |end| end + 1));
        if let Some(first_end) = bytes.find_byte(b'\n') {
            *sent = start + bytes.len() as u64;
            if start > from {
                bytes.splice(..first_end, "[… left out by Looper …]".bytes());
            }
        }
        Ok(bytes)
    }
}
