//! The morning report, as `looper report` prints it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Result, Run, RunId, Section};
use crate::report::{Observer, RunReport, may_land};

#[derive(Serialize, JsonSchema)]
pub struct Report {
    headline: String,
    /// Its lists are cut short. The counts of all follow.
    report: RunReport,
    all_done: usize,
    all_left: usize,
    all_decisions: usize,
    /// In words, a line each.
    approvals: Vec<String>,
    cost: Vec<String>,
    /// How many runs there are besides this one and those that are going on.
    earlier_runs: usize,
    may_land: bool,
    /// The branch that is checked out has all the work.
    is_landed: bool,
}

impl Report {
    pub fn new(observer: &Observer, id: &RunId, most: usize) -> Result<Self> {
        let ((mut report, status), own) = (observer.report(id)?, observer.of_run(id)?);
        let can_land = own.view.state.runs.values().any(|run| run.tasks().any(|task| may_land(run, task)));
        let state = &observer.view.state;
        let is_earlier = |run: &&Run| run.id != *id && state.live_runs().all(|live| live.id != run.id);
        let lines = |section: Section| section.items.into_iter().map(|(line, _)| line).collect();
        let ([_, approvals, _, cost], headline) = (report.results.sections("you"), report.headline());
        let results = &mut report.results;
        let (all_done, all_left, all_decisions) =
            (results.done.len(), report.left.len(), results.decisions.len());
        results.done.truncate(most);
        results.decisions.truncate(most);
        report.left.truncate(most);
        // The overview has that, with its buttons.
        report.attention.clear();
        Ok(Self {
            headline,
            all_done,
            all_left,
            all_decisions,
            approvals: lines(approvals),
            cost: lines(cost),
            may_land: can_land && !status.is_landed,
            earlier_runs: (state.runs.values().chain(observer.finished_runs()?.iter()))
                .filter(is_earlier)
                .count(),
            is_landed: status.is_landed,
            report,
        })
    }
}
