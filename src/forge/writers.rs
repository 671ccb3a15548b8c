//! Whose words count: only those of people with write access, and never Looper's own.

use std::collections::{BTreeSet, HashMap};

use super::api::{Access, Forge, IssueEvent};
use super::client::Answer;
use super::records::IssueRecord;
use crate::model::{Comment, Contract, Issue, Labelling, Problem, text, wording};

const MARK_START: &str = "<!-- looper:";
const MARK_END: &str = " -->";

/// It lasts for one operation, so access that is taken away counts from the next.
pub struct Writers<'a> {
    forge: &'a dyn Forge,
    known: HashMap<String, Access>,
    own_login: Option<Option<String>>,
}

/// Whether an issue says only what a person with write access has seen.
pub enum Approval {
    Given,
    EditedSince,
    /// The forge does not show when it was edited.
    Unknown,
}

/// The last time that an issue got a label.
pub struct LastLabelling {
    pub id: u64,
    pub by: String,
    at: jiff::Timestamp,
    was_renamed_since: bool,
}

impl<'a> Writers<'a> {
    pub fn new(forge: &'a dyn Forge) -> Self {
        Self { forge, known: HashMap::new(), own_login: None }
    }

    /// Where the forge does not tell, only the repository's owner and the token's own user count.
    pub fn includes(&mut self, login: &str) -> Answer<bool> {
        if login.is_empty() {
            return Ok(false);
        }
        if !self.known.contains_key(login) {
            let access = match self.forge.access_of(login)? {
                Access::Unknown
                    if self.forge.client().repository.owner().eq_ignore_ascii_case(login)
                        || self.is_own(login)? =>
                {
                    Access::Write
                }
                told => told,
            };
            self.known.insert(login.to_owned(), access);
        }
        Ok(self.known.get(login) == Some(&Access::Write))
    }

    fn is_own(&mut self, login: &str) -> Answer<bool> {
        if self.own_login.is_none() {
            self.own_login = Some(self.forge.own_login()?);
        }
        Ok(self.own_login.iter().flatten().any(|own| own == login))
    }

    /// Set if somebody was left out only because the forge did not tell.
    pub fn doubt(&self) -> Option<String> {
        let unknown: BTreeSet<_> = self
            .known
            .iter()
            .filter(|(_, access)| **access == Access::Unknown)
            .map(|(login, _)| login)
            .collect();
        (!unknown.is_empty()).then(|| {
            format!(
                "The forge does not tell this token whether {} may write to {}, so Looper does not act on their word. \
                 GitHub tells a user who may push, and Gitea an admin of the repository.",
                text::list(unknown),
                self.forge.client().repository
            )
        })
    }

    /// Whether some Looper, or a person with write access, may be behind this name.
    pub fn is_trusted(&mut self, login: &str) -> Answer<bool> {
        // Only an app that is installed in the repository can have such a name.
        Ok(login.ends_with("[bot]") || self.is_own(login)? || self.includes(login)?)
    }

    /// The marks of the comments that some Looper has made. A stranger can copy one, so theirs do not count.
    pub fn marks(&mut self, comments: &[Comment]) -> Answer<BTreeSet<String>> {
        let mut marks = BTreeSet::new();
        for Comment { author, text, .. } in
            comments.iter().filter(|comment| marks_in(&comment.text).next().is_some())
        {
            if self.is_trusted(author)? {
                marks.extend(marks_in(text).map(str::to_owned));
            }
        }
        Ok(marks)
    }

    /// A comment that begins with a slash is a command for some other bot.
    pub fn is_feedback(&mut self, comment: &Comment) -> Answer<bool> {
        let text = wording::visible(&comment.text);
        let is_command =
            text.starts_with('/') && !text.split_whitespace().next().unwrap_or_default()[1..].contains('/');
        Ok(!text.is_empty()
            && !is_command
            && marks_in(&comment.text).next().is_none()
            && self.includes(&comment.author)?)
    }

    pub fn last_labelling(&self, issue: &IssueRecord, label: &str) -> Answer<Option<LastLabelling>> {
        let mut last = None;
        for event in self.forge.events_of(issue.number, label)? {
            match event {
                IssueEvent::Labelled { id, by, at } => {
                    last = Some(LastLabelling { id, by, at, was_renamed_since: false })
                }
                IssueEvent::Renamed => last.iter_mut().for_each(|last| last.was_renamed_since = true),
            }
        }
        Ok(last)
    }

    /// `issue` has to be read before `labelling`, so that any edit in it is in the history. Times are in whole seconds, so
    /// one in the same second counts as later.
    pub fn approval(&mut self, issue: &IssueRecord, labelling: &LastLabelling) -> Answer<Approval> {
        if self.includes(&issue.user.login)? {
            return Ok(Approval::Given);
        }
        Ok(match self.forge.was_edited_since(issue.number, labelling.at)? {
            None => Approval::Unknown,
            Some(false) if !labelling.was_renamed_since => Approval::Given,
            Some(_) => Approval::EditedSince,
        })
    }

    /// The issue as an objective. The inner error says that it cannot be one.
    pub fn objective(
        &mut self,
        record: &IssueRecord,
        comments: &[Comment],
        labelling: Option<Labelling>,
    ) -> Answer<Result<(Issue, Contract), Problem>> {
        let mut by_writers = Vec::new();
        for comment in comments {
            by_writers.extend(self.is_feedback(comment)?.then(|| comment.clone()));
        }
        let issue = Issue {
            repository: self.forge.client().repository.clone(),
            number: record.number,
            labelling,
            comments: comments.iter().map(|comment| comment.id).collect(),
        };
        let contract = issue.contract(&record.user.login, &record.title, &record.body, &by_writers);
        Ok(contract.map(|contract| (issue, contract)))
    }
}

/// A line that readers do not see. An agent's words never begin a line, so they cannot pass for one.
pub fn marked(mark: &str) -> String {
    format!("{MARK_START}{mark}{MARK_END}")
}

pub fn marks_in(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.trim_end().strip_prefix(MARK_START)?.strip_suffix(MARK_END))
}
