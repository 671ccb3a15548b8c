//! Looks for whatever would keep a run from working, and says what to do about each thing.

mod checkup;
mod machine;
mod node;
mod run;

use self::checkup::Topic;
use super::observer::Observer;
use crate::model::{Result, Settings, Terms};

pub use self::checkup::{Checkup, Finding, Severity};
pub use self::node::Trial;

impl Checkup {
    /// An error in any argument becomes a finding. `prerequisites` says whether a run could start.
    pub fn new(
        observer: &Result<Observer>,
        settings: Result<(Settings, Terms)>,
        prerequisites: Result<()>,
    ) -> Self {
        let mut checkup = Self::empty();
        checkup.examine_tools();
        match &settings {
            Ok((settings, terms)) => checkup.examine_agents(settings, terms, prerequisites),
            Err(problem) => checkup.fail(Topic::Settings, problem.clone()),
        }
        match observer {
            Ok(observer) => {
                checkup.examine_run(
                    observer,
                    settings.as_ref().is_ok_and(|(settings, _)| settings.allow_unknown_fields),
                );
                settings.iter().for_each(|(settings, _)| checkup.examine_disk(observer, settings));
            }
            Err(problem) => checkup.fail(Topic::Journal, problem.clone()),
        }
        checkup.findings.sort_by_key(|finding| finding.severity);
        checkup
    }
}
