//! Times and statistics.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Project, Running, TRANSCRIPTS, task, task_with, wait_until};

fn seconds(value: &Value, name: &str) -> f64 {
    value[format!("{name}_seconds")].as_f64().expect(name)
}

#[test]
fn overlaps_count_once_and_each_task_has_its_own_share() {
    let project = Project::new();
    project.set_tasks([task("A"), task("B"), task_with("C", json!({"status": "blocked"}))]);
    assert_eq!(project.json(&["status"])["timing"]["active_seconds"], json!(null));
    project.replies("plan", json!({"verify": "test ! -e broken", "scopes": [{"task_id": "A", "writes": ["A.txt"]}, {"task_id": "B", "writes": ["B.txt"]}]}));
    project.on("work", "mark $TASK; await_mark A; await_mark B; rm -f broken; [ $TASK$CALL != A1 ] || touch broken; touch $TASK.txt; finish");
    project.install("told", "true");
    project.once(&["--hook", "told"]).code(2);

    let timing = project.json(&["status"])["timing"].clone();
    let [active, workers, elapsed, controller] =
        ["active", "worker", "elapsed", "controller"].map(|name| seconds(&timing, name));
    assert!(
        0.0 < active && active < workers && active <= elapsed + 0.01 && elapsed <= controller + 0.01,
        "{timing:#}"
    );
    assert_eq!([&timing["history_complete"], &timing["unknown_processes"]], [&json!(true), &json!(0)]);
    let own = &timing["tasks"]["A"];
    assert!(
        ["worker", "check", "other"].iter().all(|name| seconds(own, name) > 0.0)
            && seconds(own, "active") <= seconds(own, "elapsed") + 0.01
    );
    assert_eq!([&own["attempts"], &own["worker_calls"], &own["repairs"]], [1, 2, 1]);
    assert_eq!(
        [&timing["tasks"]["C"]["available"], &timing["tasks"]["C"]["worker_seconds"]],
        [&json!(false), &json!(null)]
    );

    project.sh("rm -r ~/.cache");
    assert_eq!(project.json(&["status"])["timing"], timing);
}

#[test]
fn a_running_process_counts_up_to_now_and_one_that_a_crash_cut_off_not_at_all() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "[ $CALL = 2 ] || { mark working; await_mark never; }; touch A.txt; finish");
    let looper = project.start(&[]);
    project.await_mark("working");
    let timing = || project.json(&["status"])["timing"].clone();
    let worked = || seconds(&timing()["tasks"]["A"], "worker");
    let at_first = worked();
    wait_until("the worker's time to grow", || worked() > at_first);

    looper.end_with(Signal::SIGKILL);
    let crashed = timing();
    assert_eq!((seconds(&crashed["tasks"]["A"], "worker"), &crashed), (0.0, &timing()));
    project.once(&[]).code(0);
    for timing in [crashed, timing()] {
        assert_eq!(
            [
                &timing["unknown_sessions"],
                &timing["unknown_processes"],
                &timing["tasks"]["A"]["unknown_ends"]
            ],
            [1; 3]
        );
        assert_eq!([&timing["history_complete"], &timing["tasks"]["A"]["history_complete"]], [false; 2]);
    }
}

#[test]
fn statistics_go_by_model_and_by_day_and_an_unknown_cost_is_null() {
    let project = Project::with_story();
    project.install(
        "claude",
        &format!(r#"touch $LOOPER_TASK_ID.txt; sed "s/claude-sonnet/unlisted/g; s/\"costBasis\":\"[a-z]*\"/\"costBasis\":\"$LOOPER_TASK_ID\"/" '{TRANSCRIPTS}/claude/success.jsonl'"#),
    );
    Running::start(&mut project.built_in(&["--once", "--agent", "claude"])).wait().code(0);
    let statistics = project.json(&["status"])["statistics"].clone();
    let [model] = statistics["models"].as_array().unwrap().as_slice() else { panic!("{statistics:#}") };
    assert_eq!([&model["agent_provider"], &model["reported_cost_basis"]], ["firstParty", "mixed"]);
    assert!(model["estimated_cost_usd"].is_null() && model["reported_cost_usd"].as_f64() > Some(0.0));

    let days = statistics["days"].as_array().unwrap();
    let sum = |name: &str| days.iter().filter_map(|day| day[name].as_u64()).sum::<u64>();
    assert_eq!((days.len(), sum("integrations"), sum("tokens")), (14, 2, 5400));
    assert!(days[0]["tokens"].is_null() && days[0]["reported_cost_usd"].is_null());
    assert_eq!(statistics["recent_integrations"], json!({"session": 2, "last_hour": 2, "last_day": 2}));
}

#[test]
fn a_crash_keeps_the_time_of_work_that_had_ended_beside_it() {
    let project = Project::with_tasks(&["A", "B"]);
    project.on("work", "mark $TASK; [ $TASK = B ] || await_mark never; await_mark A; touch B.txt; finish");
    let looper = project.start(&[]);
    project.await_event("B: the task is done");
    looper.end_with(Signal::SIGKILL);
    let timing = project.json(&["status"])["timing"].clone();
    let of_b = seconds(&timing["tasks"]["B"], "active");
    assert!(of_b > 0.0 && seconds(&timing, "active") > of_b, "{timing:#}");
}

#[test]
fn every_listed_objective_counts() {
    let project = Project::new();
    for id in ["D1", "D2"] {
        project.run(&["do", id, "--check", &format!("test -e {id}.txt")]).code(0);
    }
    let statistics = project.json(&["status"])["statistics"].clone();
    assert_eq!([&statistics["integrations"], &statistics["usage"]["calls"]], [2; 2]);
    project.run(&["diff"]).says("+D1").says("+D2");
}
