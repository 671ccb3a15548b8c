//! Gemini's own session file: the only place that has the tokens of single requests, and those of a call before it ends.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use bstr::io::BufReadExt;
use jiff::Timestamp;
use serde::Deserialize;

use crate::model::{ModelUse, Tokens};
use crate::process::LogError;

/// A message is appended again, with its id, whenever it changes.
#[derive(Deserialize)]
struct Message {
    id: String,
    timestamp: Timestamp,
    model: Option<String>,
    tokens: MessageTokens,
}

#[derive(Deserialize)]
struct MessageTokens {
    /// Includes `cached`.
    input: u64,
    cached: u64,
    total: u64,
}

/// The requests of a session and its subagents from `since` on. A resumed session has earlier ones too.
pub fn usage(home: &Path, session: &str, since: Timestamp) -> Vec<ModelUse> {
    let mut messages = BTreeMap::new();
    for file in files(home, session).filter(|file| file.is_file()).filter_map(|file| File::open(file).ok()) {
        let read = BufReader::new(file).for_byte_line(|line| {
            let message =
                serde_json::from_slice::<Message>(line).ok().filter(|message| message.timestamp >= since);
            messages.extend(message.map(|message| (message.id.clone(), message)));
            Ok(true)
        });
        read.log_error("read Gemini's session file");
    }
    let mut by_model = BTreeMap::<_, ModelUse>::new();
    for Message { model, tokens: MessageTokens { input, cached, total }, .. } in messages.into_values() {
        let tokens = Tokens {
            input: input.saturating_sub(cached),
            cache_read: cached,
            cache_write: 0,
            output: total.saturating_sub(input),
        };
        let used = by_model.entry(model.clone()).or_insert_with(|| ModelUse { model, ..ModelUse::default() });
        used.tokens += tokens;
        used.billing.requests.push(tokens);
    }
    by_model.into_values().collect()
}

/// Divides a model's total into requests, whose sizes decide its price tier. The file lacks Gemini's own requests, as for
/// choosing a model. They count as one, which can only make the estimate higher.
pub fn with_requests(mut total: ModelUse, recorded: &[ModelUse]) -> ModelUse {
    let Some(known) = recorded.iter().find(|known| known.model == total.model) else { return total };
    let rest = || {
        Some(Tokens {
            input: total.tokens.input.checked_sub(known.tokens.input)?,
            cache_read: total.tokens.cache_read.checked_sub(known.tokens.cache_read)?,
            cache_write: 0,
            output: total.tokens.output.checked_sub(known.tokens.output)?,
        })
    };
    if let Some(rest) = rest() {
        total.billing.requests = known.billing.requests.iter().copied().chain([rest]).collect();
    }
    total
}

/// `tmp/PROJECT/chats/session-TIME-SHORT_ID.jsonl`, and those in `tmp/PROJECT/chats/ID/`.
fn files(home: &Path, session: &str) -> impl Iterator<Item = PathBuf> {
    fn inside(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
    }
    let ending = format!("-{session:.8}.jsonl");
    inside(home.join("tmp")).flat_map(|project| inside(project.join("chats"))).flat_map(
        move |path| match path.file_name() {
            Some(name) if name == session => inside(path).collect(),
            Some(name) if name.as_encoded_bytes().ends_with(ending.as_bytes()) => vec![path],
            _ => Vec::new(),
        },
    )
}
