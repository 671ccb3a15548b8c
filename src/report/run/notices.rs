//! What needed no answer, but the user should not miss.

use crate::model::{Approver, Receipt, Run, Task, Verdict, text};

pub fn notices(run: &Run) -> Vec<String> {
    let mut tasks = run.listed_tasks();
    tasks.extend(run.tasks().filter(|task| task.is_scheduled()));
    let receipts: Vec<_> = tasks.into_iter().filter_map(Task::receipt).collect();
    let those = |is_one: fn(&Receipt) -> bool| {
        let ids = text::list(receipts.iter().filter(|receipt| is_one(receipt)).map(|receipt| &receipt.task));
        Some(ids).filter(|ids| !ids.is_empty())
    };
    let unchecked = those(|receipt| receipt.verdict == Verdict::Unchecked)
        .map(|ids| format!("Published with no check: {ids}."));
    let flaky = those(|receipt| receipt.flaky)
        .map(|ids| format!("The checks of {ids} passed only at the second try, so one is flaky."));
    let approvals = receipts.iter().copied().filter_map(approval);
    approvals.chain(flaky).chain(run.messages.notices.iter().cloned()).chain(unchecked).collect()
}

fn approval(receipt: &Receipt) -> Option<String> {
    let approval = receipt.approval.as_ref()?;
    let who = if approval.by == Approver::Operator { "you" } else { "the review agent" };
    let why = if approval.reason.is_empty() {
        ".".to_owned()
    } else {
        format!(": {}", text::one_line(&approval.reason))
    };
    let (task, what) = (&receipt.task, &approval.suspicion);
    Some(format!("{task} changed {}, and {who} approved that it {what}{why}", text::list(what.paths())))
}
