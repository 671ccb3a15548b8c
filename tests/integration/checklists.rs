//! `looper PLAN.md`, and `completion_doc`.

use serde_json::json;

use crate::support::{Project, assert_has, finding};

const PLAN: &str = "\u{feff}# Goal\r\n\r\nUse tabs.\r\n\r\n## Validation commands\r\n\r\n    make lint\r\n\r\n## Tasks\r\n\r\n* [ ] Zed\r\n\t* with care\r\n* [ ] Yak\r\n* [ ] Ant";

fn with_plan(text: &str) -> Project {
    let project = Project::new();
    project.write("PLAN.md", text);
    project
}

#[test]
fn a_checklist_runs_in_its_order_and_gains_only_ticks_and_findings() {
    let project = with_plan(PLAN);
    let review = json!({"findings": [finding("Mend\nit", "k")]});
    project.on("review", &format!(r#"[ $CALL = 1 ] && echo '{review}' || echo '{{"complete": true}}'"#));
    project.on("work", "ls *.txt > ../seen.$$ 2>/dev/null; mv ../seen.$$ $TASK.txt; finish");
    project.once(&["PLAN.md", "--resume"]).code(0);

    assert_eq!(project.read("ant.txt"), "yak.txt\nzed.txt\n");
    let plan = project.read("PLAN.md");
    let appended = plan.strip_prefix(&PLAN.replace("[ ]", "[x]")).expect(&plan);
    assert!(appended.starts_with("\r\n\r\n## Added by Looper\r\n\r\n- [x] Mend it <!--"), "{appended:?}");
    assert_has(&project.prompt("plan", 1), "make lint");
    ["with care", "Use tabs."].iter().for_each(|part| assert_has(&project.prompt("work zed", 1), part));
    assert_has(&project.prompt("review", 1), "Use tabs.");

    let calls = project.calls();
    project
        .write("PLAN.md", &plan.replace("* [x] Yak\r\n", "").replace("* [x] Zed", "* [ ] Yak\r\n* [x] Zed"));
    project.once(&[]).code(0);
    assert_eq!((project.calls(), project.has("to-do.json")), (calls, false));
    assert_has(&project.read("PLAN.md"), "[x] Yak");
}

#[test]
fn the_planner_frees_a_task_from_the_order_but_not_those_after_it() {
    let project = with_plan("- [ ] A\n- [ ] B\n- [ ] C\n");
    project.replies("plan", json!({"verify": "true", "scopes": [{"task_id": "b", "only_after": []}]}));
    project.on("work", "case $TASK in a) await_event 'b: the task is done' ;; c) test -e a.txt || exit 1 ;; esac; touch $TASK.txt; finish");
    project.once(&["PLAN.md"]).code(0);
    assert_eq!(project.count("work c"), 1);
}

#[test]
fn a_blocked_task_gets_a_note_and_a_manual_one_waits_for_its_tick() {
    let text = "### Task 1: Build\n\n- [ ] one\n- [ ] two\n- [ ] Sign it (manual)\n";
    let project = with_plan(text);
    project.on("work", r#"touch $CALL; [ $CALL = 1 ] && echo '{"status": "blocked", "blockers": ["Which\ncolour?"], "unblock_when": "Say."}' || finish"#);
    project.once(&["PLAN.md"]).code(2).says("Tick its box");
    assert_eq!(
        project.read("PLAN.md"),
        text.replace("two\n", "two\n  > Looper, blocked: Which colour?\n  > Looper, needed: Say.\n")
    );

    project.write("PLAN.md", text);
    project.once(&[]).code(2);
    assert_eq!(project.read("PLAN.md"), text.replacen("[ ]", "[x]", 2));
    project.write("PLAN.md", &text.replace("[ ]", "[x]"));
    project.once(&[]).code(0);
    assert_eq!(project.calls().iter().filter(|call| call.starts_with("work")).count(), 2);
}

fn with_criteria(review: &str) -> Project {
    let project = with_plan("- [ ] A\n- [ ] B\n- [ ] C\n");
    project.write("DONE.md", "B exists.\n");
    project.on("review", &format!(r#"met=$({review} && echo true || echo false)
        echo "{{\"complete\": $met, \"summary\": \"Looked.\", \"criteria\": [{{\"criterion\": \"B exists\", \"met\": $met, \"evidence\": \"ls\"}}]}}""#));
    project
}

#[test]
fn every_review_judges_the_criteria_and_meeting_them_ends_the_run() {
    let project = with_criteria("test -e b.txt");
    project.write("PLAN.md", "- [ ] A\n- [ ] B\n- [ ] C\n- [ ] D\n");
    project.on("work", "case $TASK in b) await_event 'Not met yet' ;; c) await_event 'are met' ;; esac; touch $TASK.txt; finish");
    let ended = project.run(&[
        "PLAN.md",
        "--completion-doc",
        "DONE.md",
        "--review-every",
        "1",
        "--review-tasks",
        "off",
    ]);
    ended.code(0).says("Not met yet: B exists").says("The workers took 3 calls; the reviews took 3 calls");
    assert_has(&project.prompt("review", 1), "B exists.");
    ["- B exists: ls", "## Left undone\n\n- d: D", "the reviews took 3 calls"]
        .iter()
        .for_each(|part| assert_has(&project.read("PLAN.completionSummary.md"), part));
}

#[test]
fn an_unmet_criterion_becomes_a_task_which_may_not_edit_the_criteria() {
    let project = with_criteria("test -e F001.txt");
    project.on("work", "touch $TASK.txt; case $TASK$CALL in F0011) echo > DONE.md ;; F0012) echo 'B exists.' > DONE.md ;; esac; finish");
    project.run(&["PLAN.md", "--completion-doc", "missing.md"]).code(1).says("cannot use");
    project
        .run(&["PLAN.md", "--completion-doc", "DONE.md"])
        .code(0)
        .says("DONE.md, which only the user may change");
    assert_has(&project.read("PLAN.md"), "[x] Meet: B exists");
    assert!(project.has("PLAN.completionSummary.md"));
}

#[test]
fn criteria_that_later_work_breaks_are_not_reported_as_met() {
    let project = with_criteria("test -e a.txt");
    project.on(
        "work",
        "case $TASK in b) await_event 'are met'; rm a.txt ;; c) touch a.txt ;; esac; touch $TASK.txt; finish",
    );
    project
        .run(&["PLAN.md", "--completion-doc", "DONE.md", "--review-every", "1"])
        .code(0)
        .says("Not met yet");
    assert!(project.has("a.txt") && project.has("c.txt"));
}

#[test]
fn a_remark_under_a_ticked_box_buys_nothing_and_the_next_plan_inherits_nothing() {
    let project = with_plan("# Login\n- [ ] Write tests\n");
    project.on("work", "touch $CALL; finish").once(&["PLAN.md"]).code(0);
    project.write("PLAN.md", "# Login\n- [x] Write tests\n  - merged on Friday\n");
    project.once(&[]).code(0);
    assert_eq!(project.count("work write-tests"), 1);
    project.write("PLAN.md", "# Billing\n- [ ] Write tests\n");
    project.once(&[]).code(0);
    assert_eq!(project.count("work write-tests"), 2);
}
