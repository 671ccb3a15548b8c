//! A made-up run, at a fixed time.

use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::agent;
use crate::model::*;
use crate::report::{Change, Inspection, Log, RunView};
use crate::tui::app::{App, Mode};
use crate::tui::data::{DetailQuery, Details, RunSummary};
use crate::tui::message::Message;

const RUN: &str = "r1-5eed";
/// Would clear the screen, set its title, overwrite the line and reverse the rest.
pub const HOSTILE: &str = "\u{1b}[2J\u{1b}]0;owned\u{7}\rover\u{202e}\u{9b}31m";

fn from<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

pub fn ago(minutes: i64) -> Timestamp {
    "2026-03-10T07:30:00Z"
        .parse::<Timestamp>()
        .unwrap()
        .checked_sub(SignedDuration::from_mins(minutes))
        .unwrap()
}

fn commit() -> CommitId {
    from(json!("c0ffee".repeat(7)[..40]))
}

pub fn task(id: &str, title: &str, status: Status) -> Task {
    let contract = Contract { title: title.into(), ..Contract::default() };
    Task::new(
        TaskSpec { id: TaskId(id.into()), contract, priority: 2, status, ..TaskSpec::default() },
        Listing::Listed,
    )
}

fn tasks() -> [Task; 7] {
    let mut tasks = [
        task("T001", "Parse quoted fields", Status::Done),
        task("T002", "Stream large files without holding them in memory", Status::Doing),
        task("T003", "Upload the result to S3", Status::Doing),
        task("T004", "Add the convert command", Status::Todo),
        task("T005", "日本語のヘッダーを読む 🚀", Status::Doing),
        task("T006", "Publish to crates.io", Status::Blocked),
        task("T007", "Document the flags", Status::Todo),
    ];
    let obstacle = Obstacle {
        blockers: vec!["There is no bucket to test with".into()],
        unblock_when: "Name a bucket.".into(),
    };
    (tasks[2].status, tasks[2].block) =
        (Status::Blocked, Some(Block { reason: BlockReason::Worker, obstacle }));
    tasks[2].spec.contract.details = "Use multipart uploads above 5 MB.".into();
    tasks[2].spec.depends_on = vec![TaskId("T001".into())];
    tasks[3].spec.depends_on = vec![TaskId("T002".into()), TaskId("T003".into())];
    tasks[5].spec.tags = vec![DEFERRED_TAG.into()];
    let receipt = json!({"run": RUN, "task": "T001", "attempt": "a1", "verdict": "passed", "base": commit(), "checked_commit": commit(), "tree": commit(), "covers": [], "checks": [], "cache": "warm", "agent": "codex", "repairs": 1, "usage": {}});
    tasks[0].integrations = vec![from(
        json!({"commit": commit(), "time": ago(50), "contract_hash": tasks[0].contract_hash, "receipt": receipt}),
    )];
    tasks
}

pub fn view() -> RunView {
    let (terms, location) = (
        Terms::offered(&Offer::empty(from(json!("a")))),
        Location { task_file: ProjectPath::default_task_file(), folder: None },
    );
    let (source, destination) =
        (Source::TaskFile(Default::default()), Destination::WorkingDirectory(Default::default()));
    let mut run = Run::new(from(json!(RUN)), ago(2000), terms, source, destination, location, commit());
    run.purpose.goal = "A command-line tool that converts CSV to JSON".into();
    run.tasks = tasks().into_iter().map(|task| (task.spec.id.clone(), Arc::new(task))).collect();
    run.queue = vec![from(json!({"task": "T005", "state": {"kind": "waiting"}, "displaced": 0}))];
    let running = |id: &str, kind: &str, task: &str, minutes| -> Running {
        from(
            json!({"label": {"id": id, "kind": kind, "run": RUN, "task": task, "agent": "codex"}, "abandoned": false, "started": ago(minutes)}),
        )
    };
    for (minutes, seconds, tokens) in [(1900, 5400.0, 2_400_000), (70, 900.0, 610_000)] {
        let estimate = json!({"usd": tokens as f64 / 1e6, "prices": {"revision": "x", "date": "2026-01-01"}});
        let model = json!({"model": "gpt-6", "tokens": {"input": tokens, "cache_read": 0, "cache_write": 0, "output": 0}, "estimate": estimate});
        run.totals.spend(ago(minutes), crate::model::OperationKind::Work, &Usage::of_call(vec![from(model)]));
        run.totals.count(ago(minutes), |counts| &mut counts.integrations);
        run.record_time(&running("0", "work", "T003", minutes), Some(seconds), [].iter(), ago(minutes));
    }
    run.totals.controller_seconds = 9000.0;
    let worker = running("0009-5eed", "work", "T002", 3);
    let live = json!({"session": "5eed", "written": ago(0), "dials": {"jobs": 2, "agent": "codex", "model": "gpt-6", "budget": {"cost_usd": 20}},
        "operations": [{"label": worker.label, "started": ago(3), "words": "running a command"}]});
    let session = json!({"id": "5eed", "started": ago(90), "home": {"repository": "a", "address": ""}, "exit": null, "idle": false, "holds": []});
    let state = State {
        session: Some(from(session)),
        operations: [(worker.label.id.clone(), worker)].into(),
        current: Some(run.id.clone()),
        runs: [(run.id.clone(), run)].into(),
        ..State::default()
    };
    let holder =
        json!({"pid": 1, "host": "", "session": "5eed", "started": ago(90), "checkout": "", "runtime": ""});
    RunView { controller: Some(from(holder)), live: Some(from(live)), ..RunView::of(state, ago(0)) }
}

pub fn event(minutes: i64, task: &str, message: &str, kind: &str, data: Value) -> Event {
    from(
        json!({"id": 1, "time": ago(minutes), "run": RUN, "task": task, "message": format!("{task}: {message}"), "type": kind, "data": data}),
    )
}

fn events() -> Vec<Event> {
    let started = json!({"operation": "1", "attempt": "a2-5eed", "repairs": 0});
    vec![
        event(70, "T003", "started: Upload the result to S3", "work-started", started.clone()),
        event(
            55,
            "T003",
            "blocked: There is no bucket to test with",
            "blocked",
            json!({"reason": "worker", "blockers": [], "unblock_when": ""}),
        ),
        event(
            50,
            "T001",
            "done: Parse quoted fields",
            "integrated",
            json!({"attempt": "a1", "commit": commit()}),
        ),
        event(3, "T002", "started: Stream large files", "work-started", started),
    ]
}

pub fn app(view: &RunView, mode: Mode) -> App {
    let mut app = App::new("csv-to-json", mode, RunSummary::of(view), TimeZone::UTC);
    app.update(Message::Status(Box::new(Ok((
        RunSummary::of(view),
        events().into_iter().map(Into::into).collect(),
    )))));
    app
}

/// What the reading thread would answer. `text` is what the agent wrote.
pub fn fetch(app: &mut App, view: &RunView, text: &str) {
    let Some(want) = app.wanted() else { return };
    let fetched = match &want.query {
        DetailQuery::Inspection(id) => Details::Inspection(Box::new(
            Inspection::new(id, view, &Vec::from_iter(events().into_iter().map(Into::into))).unwrap(),
        )),
        DetailQuery::Diff(_) => {
            let patch = format!(
                "diff --git a/s3.rs b/s3.rs\n@@ -1,2 +1,2 @@\n fn upload() {{\n-\ttodo!()\n+\t{text}\n"
            );
            Details::Diff(vec![Change {
                task: TaskId("T003".into()),
                title: "Upload".into(),
                accepted: false,
                base: commit(),
                commit: commit(),
                patch,
                dispute: None,
            }])
        }
        DetailQuery::Report => {
            let done = crate::model::Section {
                name: "Done",
                items: vec![(format!("T001 {text}"), Some(text.into()))],
            };
            Details::Report(vec![("Running: 1 of 7 tasks done".into(), vec![done])])
        }
        DetailQuery::Log(_) => {
            let lines = agent::readable(text);
            Details::Log(vec![Log {
                task: None,
                operation: from(json!("0009-5eed")),
                log: AGENT_STDOUT.into(),
                live: true,
                open_with: String::new(),
                lines,
            }])
        }
    };
    app.update(Message::Fetched(want, Ok(fetched)));
}
