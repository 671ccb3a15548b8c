//! Which task runs when.

use serde_json::json;

use super::harness::*;
use crate::model::*;

#[test]
fn the_order_is_doing_then_priority_then_chain_then_natural_id() {
    let mut looper = Looper::with_backlog([
        task("T10"),
        task("T9"),
        task("needed"),
        TaskSpec { priority: 5, ..task_after("last", "needed") },
        TaskSpec { priority: 1, ..task("urgent") },
        TaskSpec { priority: 4, status: Status::Doing, ..task("begun") },
    ]);

    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(looper.tasks_of("work"), ["begun", "urgent", "needed", "T9", "T10", "last"]);
}

#[test]
fn a_free_worker_is_refilled_while_others_still_run() {
    let mut looper = Looper::with_tasks(&["A", "B", "C"]).with_workers(2);
    looper.hold("work").start(&[]);
    assert_eq!(looper.running(), ["work A", "work B"]);

    looper.finish("work B", Answer::Usual);
    assert_eq!(looper.running(), ["work A", "work C"]);
    assert!(looper.release("work").run().is_complete());
}

#[test]
fn tasks_take_turns_with_a_resource_but_not_with_a_file() {
    let mut looper = Looper::with_tasks(&["A", "B", "C", "D"]).with_workers(4);
    let scopes = json!([
        {"task_id": "A", "writes": ["src/**"], "resources": ["database"]},
        {"task_id": "B", "writes": ["src/b.rs"]},
        {"task_id": "C", "resources": ["database"]},
    ]);
    looper.always("plan", says(json!({"verify": "test all", "scopes": scopes})));
    looper.hold("work").hold("check A").start(&[]);
    assert_eq!(looper.running(), ["work A", "work B", "work D"]);

    // A keeps the resource until it is done.
    looper.finish("work D", Answer::Usual).finish("work B", Answer::Usual).finish("work A", Answer::Usual);
    assert_eq!(looper.running(), ["check A"]);
    looper.release("check A");
    assert_eq!(looper.running(), ["work C"]);
    assert!(looper.world.files(&looper.last_work("work").onto).contains("A.txt"));
}

#[test]
fn a_failing_task_holds_up_only_its_dependants() {
    let operators = TaskSpec { tags: vec![OPERATOR_TAG.into()], ..task("D") };
    let mut looper = Looper::with_backlog([task("A"), task_after("B", "A"), task("C"), operators]);
    looper.always("work A", edits(&["broken"]));

    assert_eq!(looper.once(&[("max_repairs", "1")]), ExitReason::NoRunnableTasks);
    assert_eq!(looper.statuses(), ["blocked", "todo", "done", "todo"]);
    assert_has(&looper.attention(), "D (Make D) is left to you");
}

#[test]
fn schedules_and_the_backlog_take_turns_and_max_iterations_ends_both() {
    let mut looper = Looper::with_tasks(&["A", "B"]);
    // Each command outlasts the period, so both schedules are always due.
    let definition = ScheduleDefinition {
        trigger: Trigger::Every { seconds: 0.1 },
        action: ScheduleAction::Shell { command: "tidy".into(), repair: false },
        options: ScheduleOptions::default(),
        limits: ScheduleLimits::default(),
    };
    for name in ["j", "k"] {
        let (name, definition) = (Some(name.into()), definition.clone().into());
        let add = ScheduleRequest::Add { name, definition, now: true, watched: None };
        looper.one_off(ControllerAction::Schedule(add)).unwrap();
    }

    looper.hold("shell").start(&[]);
    while !looper.run().is_complete() {
        assert!(looper.count("shell") < 20, "the backlog gets no turn:\n{}", looper.log());
        looper.finish("shell", Answer::Usual);
    }
    assert!(["j#1", "k#1"].iter().all(|id| looper.tasks_of("shell").contains(id)));
    looper.ask(ControllerAction::Stop { now: false }).unwrap();
    assert_eq!(looper.release("shell").exit, Some(Exit::because(ExitReason::Drained)));

    let earlier = looper.count("shell");
    looper.setup.settings.max_iterations = Some(1);
    looper.start(&[]).run_until(|looper| looper.exit.is_some());
    assert_eq!(looper.exit, Some(Exit::because(ExitReason::DispatchLimit)));
    assert_eq!(looper.count("shell"), earlier + 1);
}
