//! Codex's own session file: the only place that names its model, the tokens of an unfinished turn, and those of
//! its subagents.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use bstr::io::BufReadExt;
use serde::Deserialize;

use crate::model::{Billing, ModelUse, Tokens};

/// A session is filed under the day on which it began, and the call has only just ended.
const DAYS_SEARCHED: usize = 7;

#[derive(Default)]
pub struct Rollout {
    provider: Option<String>,
    model: Option<String>,
    is_unpriceable: bool,
    /// From the records of single requests.
    by_model: Vec<ModelUse>,
    /// The running total, for versions without such records. It lags while a tool runs.
    total: Option<Tokens>,
    largest_input: Option<u64>,
    /// Each has a file of its own, and the totals of the thread leave it out.
    subagents: Vec<Rollout>,
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "payload", rename_all = "snake_case")]
enum Record {
    SessionMeta {
        model_provider: Option<String>,
        /// The thread that Looper started, however deep a subagent is.
        session_id: Option<String>,
    },
    TurnContext {
        model: String,
    },
    #[serde(rename = "token_usage_record")]
    Request {
        model: Option<String>,
        usage: ReportedUsage,
    },
    EventMsg(Message),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Message {
    ThreadSettingsApplied { thread_settings: ThreadSettings },
    TokenCount { info: TokenCount },
}

#[derive(Deserialize)]
struct ThreadSettings {
    service_tier: Option<String>,
}

#[derive(Deserialize)]
struct TokenCount {
    total_token_usage: ReportedUsage,
    last_token_usage: Option<ReportedUsage>,
}

pub fn codex_home() -> PathBuf {
    crate::agent::adapter::folder("CODEX_HOME", ".codex")
}

/// `sessions/YEAR/MONTH/DAY/rollout-TIME-THREAD.jsonl`. Only the newest folders are listed.
fn recent_files(home: &Path) -> impl Iterator<Item = PathBuf> {
    fn newest_first(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
        let mut paths =
            Vec::from_iter(folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        paths.sort();
        paths.into_iter().rev()
    }
    let days = newest_first(home.join("sessions")).flat_map(newest_first).flat_map(newest_first);
    days.take(DAYS_SEARCHED).flat_map(newest_first)
}

fn find(thread: &str, home: &Path) -> Option<PathBuf> {
    let ending = format!("-{thread}.jsonl");
    recent_files(home).find(|file| {
        file.file_name().is_some_and(|name| name.as_encoded_bytes().ends_with(ending.as_bytes()))
    })
}

fn is_subagent_of(thread: &str, file: &Path) -> bool {
    // Ids begin with their time, so the files of earlier threads need not be opened.
    let name = file.file_stem().unwrap_or_default().as_encoded_bytes();
    let is_later = name[name.len().saturating_sub(thread.len())..] > *thread.as_bytes();
    let session = || {
        let line = BufReader::new(open(file)?).lines().next()?.ok()?;
        let Record::SessionMeta { session_id, .. } = serde_json::from_str(&line).ok()? else { return None };
        session_id
    };
    is_later && session().is_some_and(|session| session == thread)
}

/// To open a pipe would block.
fn open(file: &Path) -> Option<File> {
    file.is_file().then(|| File::open(file))?.ok()
}

impl Rollout {
    pub fn of(thread: &str, home: &Path) -> Option<Self> {
        let own = Self::read(&find(thread, home)?)?;
        let subagents = recent_files(home).filter(|file| is_subagent_of(thread, file));
        Some(Self { subagents: subagents.filter_map(|file| Self::read(&file)).collect(), ..own })
    }

    fn read(file: &Path) -> Option<Self> {
        let file = open(file)?;
        let mut rollout = Self::default();
        let read = BufReader::new(file).for_byte_line(|line| {
            if let Ok(record) = serde_json::from_slice(line) {
                rollout.take_in(record);
            }
            Ok(true)
        });
        read.ok().map(|()| rollout)
    }

    fn take_in(&mut self, record: Record) {
        match record {
            // A subagent's file goes on with a copy of its parent's history.
            Record::SessionMeta { model_provider, .. } => {
                self.provider = self.provider.take().or(model_provider)
            }
            Record::TurnContext { model } => self.model = Some(model),
            Record::Request { model, usage } => {
                let (model, tokens) = (model.or_else(|| self.model.clone()), Tokens::from(usage));
                if self.by_model.iter().all(|used| used.model != model) {
                    self.by_model.push(ModelUse { model: model.clone(), ..ModelUse::default() });
                }
                if let Some(used) = self.by_model.iter_mut().find(|used| used.model == model) {
                    used.tokens += tokens;
                    used.billing.requests.push(tokens);
                }
            }
            Record::EventMsg(Message::ThreadSettingsApplied { thread_settings }) => {
                self.is_unpriceable |= thread_settings.service_tier.is_some_and(|tier| tier != "default");
            }
            Record::EventMsg(Message::TokenCount { info }) => {
                self.total = Some(info.total_token_usage.into());
                self.largest_input =
                    self.largest_input.max(info.last_token_usage.map(|last| last.input_tokens));
            }
        }
    }

    /// One entry for each model, so that a resumed conversation's earlier usage is taken off only once.
    pub fn usage(mut self, printed: Option<Tokens>, requested: Option<&str>) -> Vec<ModelUse> {
        let subagents = std::mem::take(&mut self.subagents);
        let mut models = self.own_usage(printed, requested);
        for more in subagents.into_iter().flat_map(|subagent| subagent.own_usage(None, requested)) {
            let Some(used) = models.iter_mut().find(|used| used.model == more.model) else {
                models.push(more);
                continue;
            };
            let lists = [std::mem::take(&mut used.billing.requests), more.billing.requests];
            used.tokens += more.tokens;
            used.billing = Billing {
                requests: if lists.iter().any(Vec::is_empty) { Vec::new() } else { lists.concat() },
                is_unpriceable: used.billing.is_unpriceable || more.billing.is_unpriceable,
                ..Billing::default()
            };
        }
        models
    }

    /// `printed` is the total on stdout. The file tells of the same tokens, so it only ever divides them up
    /// or stands in for them.
    fn own_usage(self, printed: Option<Tokens>, requested: Option<&str>) -> Vec<ModelUse> {
        let mut recorded = Tokens::default();
        self.by_model.iter().for_each(|used| recorded += used.tokens);
        let mut models = if !self.by_model.is_empty() && printed.is_none_or(|printed| printed == recorded) {
            self.by_model
        } else {
            let Some(tokens) = printed.or(self.total) else { return Vec::new() };
            let largest_input = self.largest_input.filter(|_| self.total == Some(tokens));
            let billing = Billing { largest_input, ..Billing::default() };
            vec![ModelUse { model: self.model, tokens, billing, ..ModelUse::default() }]
        };
        for used in &mut models {
            used.model = used.model.take().or(requested.map(str::to_owned));
            used.agent_provider.clone_from(&self.provider);
            used.billing.is_unpriceable = self.is_unpriceable;
        }
        models
    }
}

#[derive(Deserialize)]
pub struct ReportedUsage {
    /// Includes both kinds of cached tokens.
    input_tokens: u64,
    #[serde(default)]
    cached_input_tokens: u64,
    #[serde(default)]
    cache_write_input_tokens: u64,
    /// Includes reasoning.
    output_tokens: u64,
}

impl From<ReportedUsage> for Tokens {
    fn from(usage: ReportedUsage) -> Self {
        let (cache_read, cache_write) = (usage.cached_input_tokens, usage.cache_write_input_tokens);
        let input = usage.input_tokens.saturating_sub(cache_read).saturating_sub(cache_write);
        Self { input, cache_read, cache_write, output: usage.output_tokens }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two requests were answered, and the third failed the turn.
    const RECORDED: &str =
        include_str!("../../../tests/fixtures/transcripts/codex-rollout/fail-after-tools.jsonl");
    const ONE: Tokens = Tokens { input: 100, cache_read: 1000, cache_write: 200, output: 50 };
    const TWO: Tokens = Tokens { input: 200, cache_read: 2000, cache_write: 400, output: 100 };

    fn file(home: &Path, day: &str, thread: &str, text: &str) {
        let folder = home.join("sessions").join(day);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(format!("rollout-2026-12-26T08-20-52-{thread}.jsonl")), text).unwrap();
    }

    fn usage(text: &str, printed: Option<Tokens>) -> Vec<ModelUse> {
        let home = tempfile::tempdir().unwrap();
        file(home.path(), "2026/12/26", "a1", text);
        Rollout::of("a1", home.path()).unwrap().usage(printed, Some("requested"))
    }

    fn counts(models: &[ModelUse]) -> Vec<(&str, Tokens)> {
        models.iter().map(|used| (used.model.as_deref().unwrap(), used.tokens)).collect()
    }

    fn without(part: &str) -> String {
        RECORDED.split_inclusive('\n').filter(|line| !line.contains(part)).collect()
    }

    #[test]
    fn tokens_count_once_whether_or_not_the_turn_completed() {
        for printed in [None, Some(TWO)] {
            let models = usage(RECORDED, printed);
            assert_eq!(counts(&models), [("gpt-6.3-astra", TWO)]);
            assert_eq!(models[0].agent_provider.as_deref(), Some("openai"));
            assert_eq!(models[0].billing.requests, [ONE, ONE]);
        }
        let rerouted = RECORDED.replace(r#""resp_2","model":"gpt-6.3-astra""#, r#""resp_2","model":"other""#);
        assert_eq!(counts(&usage(&rerouted, Some(TWO))), [("gpt-6.3-astra", ONE), ("other", ONE)]);
    }

    #[test]
    fn a_file_that_tells_less_gives_what_it_has() {
        let totals_only = usage(&without("token_usage_record"), None);
        assert_eq!(counts(&totals_only), [("gpt-6.3-astra", TWO)]);
        assert_eq!(totals_only[0].billing.largest_input, Some(1300));

        let cut_off = usage(&RECORDED[..RECORDED.find("resp_2").unwrap()], Some(TWO));
        assert_eq!(counts(&cut_off), [("gpt-6.3-astra", TWO)]);
        assert!(cut_off[0].billing.requests.is_empty() && cut_off[0].billing.largest_input.is_none());

        assert_eq!(counts(&usage("not JSON\n", Some(TWO))), [("requested", TWO)]);
        assert_eq!(usage(&without("_usage"), None), []);
    }

    #[test]
    fn the_priority_tier_is_noticed() {
        assert!(usage(RECORDED, None)[0].billing.is_unpriceable);
        assert!(!usage(&RECORDED.replace("priority", "default"), None)[0].billing.is_unpriceable);
    }

    #[test]
    fn only_the_latest_days_are_searched_for_the_thread() {
        let home = tempfile::tempdir().unwrap();
        file(home.path(), "2026/11/30", "old", "");
        file(home.path(), "2026/12/31", "wanted", "");
        for day in 1..DAYS_SEARCHED {
            file(home.path(), &format!("2027/01/0{day}"), "unwanted", "");
        }
        assert!(find("wanted", home.path()).unwrap().starts_with(home.path().join("sessions/2026/12/31")));
        assert_eq!(find("old", home.path()), None);
    }
}
