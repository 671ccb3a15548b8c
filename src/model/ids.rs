//! A type for each kind of name. Names that reach a ref, a path or git's arguments are checked when they
//! are read, because a fetched journal can hold anything.

use std::cmp::Ordering;
use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::{Problem, text};

macro_rules! checked_name {
    ($(#[$doc:meta])* $name:ident, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(name: String) -> Result<Self, String> {
                if $is_valid(&name) {
                    Ok(Self(name))
                } else {
                    Err(format!("{name:?} is not a valid {}", stringify!($name)))
                }
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

pub const SETTINGS_FILE: &str = "looper.toml";

fn is_word(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
}

fn is_object_id(name: &str) -> bool {
    matches!(name.len(), 40 | 64) && name.bytes().all(|b| b.is_ascii_hexdigit())
}

fn is_repository_name(name: &str) -> bool {
    let is_plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_./".contains(&b));
    is_plain && name.matches('/').count() == 1 && stays_inside(name)
}

pub fn stays_inside(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git"))
}

pub fn is_markdown(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| ["md", "markdown"].contains(&end.to_lowercase().as_str()))
}

checked_name!(
    /// One start of a controller. It is random, which makes the names built on it unique across machines.
    SessionId, is_word
);
checked_name!(RunId, is_word);
checked_name!(AttemptId, is_word);
checked_name!(OperationId, is_word);
checked_name!(RequestId, is_word);
checked_name!(
    /// An operation's `LOOPER_RESOURCE_PREFIX`.
    ResourcePrefix, is_word
);
checked_name!(
    /// A built-in agent, or one of the user's commands. A command's text is no part of it, since that may
    /// hold a key.
    AgentName, is_word
);
checked_name!(
    /// A working directory. A fresh clone at the same path has another id.
    CheckoutId, is_word
);
checked_name!(
    /// `OWNER/NAME` on a forge.
    RepositoryName, is_repository_name
);
checked_name!(CommitId, is_object_id);
checked_name!(TreeId, is_object_id);
checked_name!(
    /// A path from the project's root that neither leaves the project nor enters `.git`.
    ProjectPath, stays_inside
);

impl AgentName {
    /// Whether it stands for an `acp:COMMAND`.
    pub fn is_acp(&self) -> bool {
        self.0 == "acp" || self.0.starts_with("acp-")
    }
}

impl RepositoryName {
    pub fn owner(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    /// Forges ignore the case of names.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl SessionId {
    pub fn from_random(bits: u32) -> Self {
        Self(format!("{bits:08x}"))
    }

    pub fn run(&self, serial: u64) -> RunId {
        RunId(format!("r{serial}-{self}"))
    }

    pub fn attempt(&self, serial: u64) -> AttemptId {
        AttemptId(format!("a{serial}-{self}"))
    }

    pub fn operation(&self, serial: u64) -> OperationId {
        OperationId(format!("{serial:04}-{self}"))
    }
}

impl OperationId {
    /// Its last part, which is the id of the session that started it.
    pub fn session(&self) -> &str {
        self.0.rsplit('-').next().unwrap_or_default()
    }
}

impl AgentName {
    pub fn of(name: &'static str) -> Self {
        Self(name.into())
    }
}

impl RequestId {
    pub fn from_random(bits: u64) -> Self {
        Self(format!("{bits:016x}"))
    }
}

impl CheckoutId {
    pub fn from_fingerprint(fingerprint: &[u8]) -> Self {
        Self(text::digest(fingerprint))
    }
}

impl ResourcePrefix {
    /// A copy of the repository has the same operation ids, so the checkout is part of it.
    pub fn of(checkout: &CheckoutId, operation: &OperationId) -> Self {
        Self(format!("{}{operation}", Self::start_for(checkout)))
    }

    pub fn start_for(checkout: &CheckoutId) -> String {
        format!("looper-{checkout:.6}-")
    }
}

impl CommitId {
    pub fn short(&self) -> &str {
        &self.0[..10]
    }
}

impl ProjectPath {
    /// For the branch of a run of this task file.
    pub fn slug(&self) -> String {
        text::slug(&std::path::Path::new(&self.0).with_extension("").to_string_lossy())
    }

    pub fn default_task_file() -> Self {
        Self("to-do.json".into())
    }

    /// It can hold the checks, so no agent may change it.
    pub fn settings_file() -> Self {
        Self(SETTINGS_FILE.into())
    }

    /// Whether a task file of this name is a Markdown checklist.
    pub fn is_checklist(&self) -> bool {
        is_markdown(&self.0)
    }

    pub fn inside(&self, folder: Option<&Self>) -> Self {
        folder.map_or_else(|| self.clone(), |folder| Self(format!("{folder}/{self}")))
    }

    /// The reverse of [`Self::inside`]. Absent if it is not in that folder.
    pub fn relative_to(&self, folder: Option<&Self>) -> Option<&str> {
        folder.map_or(Some(&self.0), |folder| self.0.strip_prefix(&folder.0)?.strip_prefix('/'))
    }

    /// A pattern, as in `.gitignore`, that matches this very text.
    pub fn as_pattern(&self) -> String {
        self.0.chars().flat_map(|c| r"\*?[]{}".contains(c).then_some('\\').into_iter().chain([c])).collect()
    }

    /// Reads a path as people and agents write it, with or without `./` and a closing slash.
    pub fn parse(path: &str) -> Option<Self> {
        Self::try_from(path.trim_start_matches("./").trim_end_matches('/').to_owned()).ok()
    }
}

/// Any text that the task file uses as an id.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
pub struct TaskId(pub String);

impl TaskId {
    /// The id as one component of a ref name or a path. Different ids give different components.
    pub fn encoded(&self) -> String {
        const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
        const LONGEST: usize = 80;
        let encoded = utf8_percent_encode(&self.0, UNSAFE).to_string();
        if (1..=LONGEST).contains(&encoded.len()) {
            return encoded;
        }
        format!("{}+{}", &encoded[..encoded.len().min(LONGEST)], text::digest(self.0.as_bytes()))
    }

    /// The error for an id that is none of `known`.
    pub fn unknown_among<'a>(&self, known: impl Iterator<Item = &'a Self>) -> Problem {
        let meant =
            text::nearest(&self.0, known.map(|id| id.0.as_str())).map(|id| format!("Did you mean {id:?}? "));
        Problem::new(
            format!("the run has no task {:?}", self.0),
            format!("{}`looper ls` lists the tasks.", meant.unwrap_or_default()),
        )
    }

    /// Orders runs of digits by their value, so that `T2` comes before `T10`.
    pub fn natural_cmp(&self, other: &Self) -> Ordering {
        self.chunks().cmp(other.chunks()).then_with(|| self.cmp(other))
    }

    fn chunks(&self) -> impl Iterator<Item = (bool, usize, &[u8])> {
        self.0.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|chunk| {
            if !chunk.iter().all(u8::is_ascii_digit) {
                return (true, 0, chunk);
            }
            let digits = &chunk[chunk.iter().take_while(|&&digit| digit == b'0').count()..];
            (false, digits.len(), digits)
        })
    }
}

/// Control characters are shown escaped, so an id cannot add a line to a message or a trailer.
impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&text::one_line(&self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_sort_by_the_value_of_their_numbers() {
        let mut ids = ["T10", "T2", "T02", "A", "T2a", "1.10", "1.9"].map(|id| TaskId(id.into()));
        ids.sort_by(TaskId::natural_cmp);
        assert_eq!(ids.map(|id| id.0), ["1.9", "1.10", "A", "T02", "T2", "T2a", "T10"]);
    }

    #[test]
    fn encoding_is_safe_short_and_distinct() {
        assert_eq!(TaskId("../a b.lock".into()).encoded(), "%2E%2E%2Fa%20b%2Elock");
        let [first, second] = ["1", "2"].map(|end| TaskId("é".repeat(500) + end).encoded());
        assert_ne!(first, second);
        assert!(first.len() < 100);
    }

    #[test]
    fn stored_names_cannot_become_options_or_leave_the_project() {
        assert!(serde_json::from_str::<CommitId>(r#""--output=x""#).is_err());
        assert!(serde_json::from_str::<RunId>(r#""../../heads/main""#).is_err());
        for path in ["/etc/passwd", "../x", "a/../../x", ".GIT/config", ""] {
            assert_eq!(ProjectPath::parse(path), None, "{path}");
        }
    }
}
