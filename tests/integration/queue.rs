//! Results that meet each other.

use crate::support::*;

#[test]
fn two_tasks_that_pass_alone_and_fail_together_are_not_both_published() {
    let project = Project::with_tasks(&["A", "B"]);
    project.on(
        "work",
        r#"case $TASK$CALL in
        A1) await_mark B; touch one.port;;
        B1) mark B; await_event 'A: the worker has finished'; touch two.port;;
        B2) test -e one.port && mv two.port two.socket;; esac; finish"#,
    );
    project
        .once(&["--verify", "set -- *.port; [ $# = 1 ] || { echo 'the port is taken twice'; false; }"])
        .code(0);
    assert_has(&project.prompt("work B", 2), "the port is taken twice");
    assert_eq!(project.sh("ls *.port *.socket"), "one.port\ntwo.socket");
    assert_eq!(project.count("work A"), 1);
}

#[test]
fn a_textual_conflict_goes_back_and_markers_are_never_published() {
    let project = Project::with_tasks(&["A", "B"]);
    project.write("shared.txt", "start\n");
    project.on(
        "work",
        r#"case $TASK$CALL in
        A1) await_mark B; echo a > shared.txt;;
        B1) mark B; await_event 'A: the task is done'; echo b > shared.txt;;
        B2) cp shared.txt "$TEST/conflicted";;
        B3) echo a and b > shared.txt;; esac; finish"#,
    );
    project.once(&[]).code(0).says("B: merge conflict in shared.txt");
    assert_has(&project.prompt("work B", 2), "conflict with work that was accepted meanwhile: shared.txt");
    assert_has(&project.note("conflicted"), "\na\n=======\nb\n>>>>>>>");
    assert_eq!(project.read("shared.txt"), "a and b\n");
}
