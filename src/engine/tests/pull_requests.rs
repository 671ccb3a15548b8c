//! Delivery as a pull request, what comes back from it, and labelled issues.

use jiff::SignedDuration;
use serde_json::json;

use super::harness::forge::link;
use super::harness::*;
use crate::engine::{Input, Mode};
use crate::model::*;

const CHECK: Flags = &[("verify", "test ! -e broken")];

fn with_pull_request(ids: &[&str]) -> Looper {
    let mut looper = Looper::with_tasks(ids);
    (looper.setup.settings.deliver, looper.setup.options.link) =
        (Some(DestinationKind::PullRequest), Some(link()));
    looper
}

fn with_labelled(issues: &[u64]) -> Looper {
    let mut looper = Looper::with_tasks(&[]);
    let options = &mut looper.setup.options;
    (options.mode, options.stays_for_forge) = (Mode::Objectives, true);
    options.label = Some(LabelWatch { label: "looper".into(), link: link() });
    looper.world.forge.labelled = issues.into();
    looper
}

fn poll(looper: &mut Looper) {
    looper.now += SignedDuration::from_hours(1);
    looper.tell(Input::Tick);
}

fn costing(dollars: f64) -> Vec<ModelUse> {
    let tokens = Tokens { output: 100, ..Tokens::default() };
    vec![ModelUse { tokens, reported_cost_usd: Some(dollars), ..ModelUse::default() }]
}

fn conflict(looper: &mut Looper) -> CommitId {
    let [base, tip, head] = [&["theirs"][..], &["theirs"], &["theirs", "markers"]]
        .map(|files| looper.world.commit(files.iter().map(|name| (*name).to_owned()).collect()));
    let code = Code { base: tip, head, edited: true, conflicted: true, withheld: Vec::new(), kept_in: None };
    looper.world.forge.conflict = Some(BaseConflict {
        branch: "main".into(),
        base: base.clone(),
        code,
        paths: vec!["A.txt".into()],
        without_markers: Vec::new(),
    });
    base
}

#[test]
fn it_is_a_draft_until_the_run_is_complete_and_a_merge_ends_the_session() {
    let mut looper = with_pull_request(&["A", "B"]);
    looper.hold("review").start(CHECK);
    let contents = &looper.world.forge.contents;
    assert!(contents.iter().all(|content| !content.is_complete));
    assert_has(&contents[0].changes, "B Make B\n  - not done yet");

    looper.release("review");
    assert_eq!(looper.world.forge.contents.iter().filter(|content| content.becomes_ready).count(), 1);
    poll(&mut looper);
    assert_eq!(looper.exit, None);
    looper.world.forge.end = Some(PullEnd::Merged);
    poll(&mut looper);
    assert_eq!(looper.exit, Some(Exit::because(ExitReason::Complete)));
}

#[test]
fn closing_it_stops_the_work_for_good() {
    let mut looper = with_pull_request(&["A", "B"]);
    looper.hold("work B").start(CHECK);
    looper.world.forge.end = Some(PullEnd::Closed);
    poll(&mut looper);
    assert_eq!((looper.exit.is_some(), looper.statuses()), (true, vec!["done", "todo"]));
    assert_eq!((looper.once(CHECK), looper.count("work")), (ExitReason::NoRunnableTasks, 2));
    assert_has(&looper.attention(), "--new-run");
}

#[test]
fn a_new_task_joins_an_open_pull_request_and_follows_a_merged_one() {
    let mut looper = with_pull_request(&["A"]);
    looper.once(CHECK);
    let first = looper.run().id.clone();
    looper.task_file.tasks.push(task("B"));
    assert_eq!((looper.once(CHECK), &looper.run().id), (ExitReason::Complete, &first));

    looper.world.forge.end = Some(PullEnd::Merged);
    looper.task_file.tasks.push(task("C"));
    looper.hold("forge").start(CHECK).finish("forge", Answer::Usual);
    looper.world.forge.end = None;
    looper.release("forge");
    assert_eq!((looper.run().follows.as_ref(), looper.tasks_of("work")), (Some(&first), vec!["A", "B", "C"]));
    assert!(looper.run().is_complete() && looper.run().has_open_pull_request());
}

#[test]
fn a_comment_waits_for_the_running_worker_and_is_answered_with_its_commit() {
    let mut looper = with_pull_request(&["A"]);
    looper.hold("work").start(CHECK).finish("work", Answer::Usual);
    for text in ["Rename it", "And test it"] {
        looper.world.forge.comment(text);
        poll(&mut looper);
    }
    assert_eq!((looper.count("work"), looper.world.forge.posts.len()), (2, 0));
    looper.finish("work", edits(&["renamed"]));
    let rework = looper.last_work("work").rework.clone().unwrap();
    assert!(rework.is_landed && rework.feedback.len() == 1);
    assert_has(&rework.feedback[0], "\"And test it\"");
    assert_has(&looper.world.forge.posts[0], &format!("Done in {}.", looper.run().line.tip));

    looper.finish("work", says(json!({"status": "done", "summary": "@all It is tested."})));
    assert_has(
        &looper.world.forge.posts[1],
        "changed nothing for this. Its worker says:\n\n> @\u{2060}all It",
    );
    assert!(looper.run().is_complete() && looper.count("diagnose") == 0);
}

#[test]
fn rounds_are_bounded_until_the_user_resumes() {
    let mut looper = with_pull_request(&["A"]);
    looper.start(CHECK).always("work", says(json!({"status": "done"})));
    for _ in 0..12 {
        looper.world.forge.comment("Again");
        poll(&mut looper);
    }
    let limits = looper.world.forge.posts.iter().filter(|post| post.contains("looper resume")).count();
    assert_eq!((looper.count("work"), limits), (1 + 10, 1));
    looper.ask(ControllerAction::Resume { force: false }).unwrap();
    assert_eq!(looper.last_work("work").rework.as_ref().unwrap().feedback.len(), 2);
}

#[test]
fn ci_that_keeps_failing_gets_three_tasks_with_its_log() {
    let mut looper = with_pull_request(&["A"]);
    looper.world.forge.failing = vec!["lint"];
    looper.start(CHECK);
    (0..5).for_each(|_| poll(&mut looper));
    assert_eq!(looper.tasks_of("work"), ["A", "PR1", "PR2", "PR3"]);
    assert_eq!(looper.last_work("work").history[0].evidence, "the log of lint");
    assert_has(looper.world.forge.posts.last().unwrap(), "looper resume");
    assert_eq!(looper.task_file.tasks.len(), 1);
}

#[test]
fn a_failed_job_that_is_not_the_branchs_fault_is_paid_for_once() {
    let mut looper = with_pull_request(&["A"]);
    looper.world.forge.failing = vec!["lint"];
    looper.always("work PR1", says(json!({"status": "done", "summary": "The runner died."}))).start(CHECK);
    (0..3).for_each(|_| poll(&mut looper));
    assert_eq!((looper.count("work"), looper.run().is_complete()), (2, true));
    assert_has(&looper.world.forge.posts.concat(), "The runner died.");
}

#[test]
fn work_is_checked_again_on_top_of_a_colleagues_push() {
    let mut looper = with_pull_request(&["A", "B"]);
    looper.hold("work B").start(CHECK);
    let theirs = looper.world.commit(["A.txt", "theirs"].map(String::from).into());
    looper.world.forge.pushed = Some(theirs.clone());
    looper.release("work B");
    assert_eq!(looper.world.forge.pushes[1].branch.at, Some(theirs));
    assert!(looper.world.files(&looper.receipt("B").checked_commit).contains("theirs"));
    assert_eq!((looper.count("work B"), looper.receipt("B").repairs), (1, 0));
}

#[test]
fn a_task_whose_work_a_push_has_dropped_is_no_longer_done() {
    let mut looper = with_pull_request(&["A", "B"]);
    looper.start(CHECK);
    let theirs = looper.world.commit(["A.txt".to_owned()].into());
    (looper.world.forge.pushed, looper.world.forge.dropped) = (Some(theirs), vec![TaskId("B".into())]);
    poll(&mut looper);
    assert_eq!((looper.statuses(), looper.count("work")), (vec!["done", "blocked"], 2));
    let content = looper.world.forge.contents.last().unwrap();
    assert!(!content.is_complete && !looper.run().is_complete());
    assert_has(&content.changes, "B Make B\n  - undone");
}

#[test]
fn nothing_else_is_delivered_while_the_base_is_being_merged() {
    let mut looper = with_pull_request(&["A"]);
    looper.hold("work PR1").start(CHECK);
    let base = conflict(&mut looper);
    poll(&mut looper);
    looper.edit_tasks(|tasks| tasks.push(task("B")));
    assert_eq!(looper.count("work B"), 0);
    looper.finish("work PR1", edits(&["-markers", "A.txt"]));
    let merged = looper.world.forge.pushes.iter().map(|request| request.push.clone().unwrap().merges);
    assert_eq!(Vec::from_iter(merged), [None, Some(base), None]);
}

#[test]
fn a_cancelled_merge_leaves_the_branchs_own_files() {
    let mut looper = with_pull_request(&["A"]);
    looper.hold("work PR1").start(CHECK);
    conflict(&mut looper);
    poll(&mut looper);
    looper.edit_tasks(|tasks| tasks.push(task("B")));
    looper.ask(about_task("PR1", TaskAction::Cancel)).unwrap();
    looper.run_until(|looper| looper.run().is_complete());
    poll(&mut looper);
    assert_eq!(Vec::from_iter(looper.world.files(&looper.run().line.tip)), ["A.txt", "B.txt"]);
    assert_eq!(looper.tasks_of("work"), ["A", "PR1", "B"]);
}

#[test]
fn an_outage_is_waited_out_for_as_long_as_the_forge_says_and_costs_nothing() {
    let mut looper = with_pull_request(&["A"]);
    looper.hold("work").start(CHECK);
    let allowed = looper.now + SignedDuration::from_hours(1);
    looper.world.forge.error = Some(ForgeError::Outage { cause: "busy".into(), retry_at: Some(allowed) });
    looper.release("work");
    assert_eq!(
        (looper.count("publish"), looper.wake_at(), looper.attention()),
        (1, Some(allowed), String::new())
    );
    looper.world.forge.error = None;
    looper.run_until(|looper| looper.run().is_complete());
    assert_eq!((looper.count("work"), looper.count("check A"), looper.receipt("A").repairs), (1, 1, 0));
}

#[test]
fn a_refusal_is_left_to_the_user_before_any_agent_is_paid() {
    let mut looper = with_pull_request(&["A"]);
    looper.world.forge.error = Some(Problem::new("no token", "Give one.").into());
    assert_eq!((looper.once(CHECK), looper.calls().len()), (ExitReason::NoRunnableTasks, 0));
    assert_has(&looper.attention(), "no token");
    looper.world.forge.error = None;
    assert_eq!(looper.once(CHECK), ExitReason::Complete);
}

#[test]
fn an_issue_is_claimed_only_when_a_worker_is_free_for_it() {
    let mut looper = with_labelled(&[1, 2, 3]).with_workers(2);
    looper.hold("work").start(CHECK);
    poll(&mut looper);
    assert_eq!(looper.state().objectives().count(), 2);
    looper.release("work");
    let closing = looper.world.forge.contents.iter().filter_map(|content| content.changes.lines().next());
    assert_eq!(Vec::from_iter(closing), ["Closes #1.", "Closes #2.", "Closes #3."]);
    assert_eq!(looper.once(CHECK), ExitReason::Complete);
    assert_eq!(looper.count("work"), 3);
}

#[test]
fn a_question_goes_to_the_issue_once_and_the_answer_goes_on() {
    let mut looper = with_labelled(&[1]);
    looper.next("work", says(json!({"status": "blocked", "blockers": ["Which colour?"]})));
    assert_eq!(looper.once(CHECK), ExitReason::NoRunnableTasks);
    looper.start(CHECK);
    looper.world.forge.comment("Blue");
    poll(&mut looper);
    assert_has(&looper.last_work("work").notes[0], "Blue");
    assert_eq!((looper.world.forge.posts.len(), looper.world.forge.pushes.len()), (1, 1));
    assert_has(&looper.world.forge.posts[0], "> Which colour?");
}

#[test]
fn the_budget_for_all_issues_outlasts_a_restart() {
    let mut looper = with_labelled(&[1, 2, 3, 4]);
    (looper.world.usage, looper.setup.settings.max_total_cost) = (costing(1.0), Some(2.0));
    for _ in 0..2 {
        assert_eq!((looper.once(CHECK), looper.calls().len()), (ExitReason::Budget, 2));
    }
    assert_eq!(looper.world.forge.contents.len(), 2);
    assert_eq!(looper.started("work")[1].share_usd, Some(1.0));
}

#[test]
fn comments_do_not_renew_an_issues_budget() {
    let mut looper = with_labelled(&[1]);
    looper.world.usage = costing(1.0);
    looper.start(&[CHECK[0], ("max_cost", "1")]);
    for _ in 0..3 {
        looper.world.forge.comment("Again");
        poll(&mut looper);
    }
    assert_eq!((looper.calls().len(), looper.world.forge.posts.len()), (1, 1));
    assert_has(&looper.world.forge.posts[0], "the budget is spent");
}
