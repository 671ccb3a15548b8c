//! The morning report, as `looper report` prints it.

use schemars::JsonSchema;
use serde::Serialize;

use super::needs::Need;
use crate::model::{Result, RunId, Section};
use crate::report::{Observer, RunReport, may_land, notices};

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
    /// These two also have what only a look at the working directory shows.
    needs: Vec<Need>,
    remarks: Vec<String>,
    may_land: bool,
    /// The branch that is checked out has all the work.
    is_landed: bool,
}

impl Report {
    pub fn new(observer: &Observer, id: &RunId, most: usize) -> Result<Self> {
        let ((mut report, status), own) = (observer.report(id)?, observer.of_run(id)?);
        let run = || own.view.state.runs.get(id).into_iter();
        let lines = |section: Section| section.items.into_iter().map(|(line, _)| line).collect();
        let ([_, approvals, _, cost], headline) = (report.results.sections("you"), report.headline());
        let (results, stored) = (&mut report.results, run().flat_map(notices).collect::<Vec<_>>());
        let (all_done, all_left, all_decisions) =
            (results.done.len(), report.left.len(), results.decisions.len());
        results.done.truncate(most);
        results.decisions.truncate(most);
        report.left.truncate(most);
        let needs = std::mem::take(&mut report.attention).into_iter().filter(|item| item.task.is_none());
        Ok(Self {
            headline,
            all_done,
            all_left,
            all_decisions,
            approvals: lines(approvals),
            cost: lines(cost),
            needs: needs.map(|item| Need::new(item, &own.view)).collect(),
            remarks: status.notices.into_iter().filter(|notice| !stored.contains(notice)).collect(),
            may_land: !status.is_landed && run().any(|run| run.tasks().any(|task| may_land(run, task))),
            is_landed: status.is_landed,
            report,
        })
    }
}
