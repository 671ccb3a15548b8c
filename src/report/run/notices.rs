//! What needed no answer, but the user should not miss.

use crate::model::{Receipt, Run, Task, Verdict, describe_approval, text};

pub fn notices(run: &Run) -> Vec<String> {
    let work = proven_tasks(run).into_iter().flat_map(Task::standing_work);
    let approvals = work.filter_map(|work| {
        Some(describe_approval(&work.receipt.task, work.receipt.approval.as_ref()?, "you"))
    });
    approvals.filter(|notice| !run.messages.is_dismissed(notice)).chain(other_notices(run)).collect()
}

fn proven_tasks(run: &Run) -> Vec<&Task> {
    let mut tasks = run.listed_tasks_where(Task::is_proven);
    tasks.extend(run.tasks().filter(|task| task.is_scheduled() && task.is_proven()));
    tasks
}

/// All but the approvals.
pub fn other_notices(run: &Run) -> Vec<String> {
    let receipts: Vec<_> = proven_tasks(run).into_iter().filter_map(Task::receipt).collect();
    let those = |is_one: fn(&Receipt) -> bool| {
        let ids = text::list(receipts.iter().filter(|receipt| is_one(receipt)).map(|receipt| &receipt.task));
        Some(ids).filter(|ids| !ids.is_empty())
    };
    let unchecked = those(|receipt| receipt.verdict == Verdict::Unchecked)
        .map(|ids| format!("No check was run for {ids}."));
    let flaky = those(|receipt| receipt.flaky)
        .map(|ids| format!("The checks of {ids} passed only at the second try, so one is flaky."));
    let all = flaky.into_iter().chain(run.messages.notices.iter().cloned()).chain(unchecked);
    all.filter(|notice| !run.messages.is_dismissed(notice)).collect()
}
