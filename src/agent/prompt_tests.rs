//! Every role's prompt for a realistic task, as a snapshot that can be read as the agent would read it.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{DependencyFiles, PromptBuilder, PromptInputs, Reply, Requirement, parse_reply};
use crate::model::secrets::Masker;
use crate::model::*;

fn from<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn commit(digit: &str) -> CommitId {
    digit.repeat(40).try_into().unwrap()
}

fn task(number: usize, title: &str) -> TaskSpec {
    let details = "`parse(\"2026-W05-3\")` gives 28 January 2026. Week 54 is an error.".into();
    let contract = Contract { title: title.into(), details, ..Contract::default() };
    TaskSpec { id: TaskId(format!("T{number:03}")), contract, priority: 3, ..TaskSpec::default() }
}

fn purpose() -> Purpose {
    Purpose {
        goal: "A library for ISO 8601 dates".into(),
        source_files: vec!["PROJECT.md".into()],
        ..Purpose::default()
    }
}

fn backlog(tasks: usize) -> BacklogSummary {
    BacklogSummary {
        purpose: purpose(),
        tasks: (1..=tasks).map(|number| task(number, "Parse week dates")).collect(),
    }
}

fn command_set() -> CommandSet {
    let commands =
        Commands { setup: Some("npm ci".into()), verify: Some("npm test".into()), ..Commands::default() };
    CommandSet { commands, ..CommandSet::default() }
}

fn failure() -> CommandFailure {
    CommandFailure {
        source: CommandSource::Project,
        command: "npm test".into(),
        ending: Ending::Exited(1),
        changed: Vec::new(),
        excerpt: "FAIL week 53: expected 2027-01-03, got 2026-01-04".into(),
        log: String::new(),
        denial: None,
        missing_file: None,
    }
}

fn work(title: &str, last_failure: Option<Failure>) -> WorkRequest {
    let request: WorkRequest = from(json!({
        "onto": commit("a"), "tests_first": [], "needs_a_failing_test": false, "purpose": purpose(), "task": task(2, title),
        "writes": ["src/week.js", "test/**"], "command_set": command_set(),
        "checks": [CheckCommand { source: CommandSource::Project, command: "npm test".into() }],
        "summary": "", "commit_message": "", "went_idle": false, "notes": ["Add no dependency."], "history": [], "tries": [],
        "protect": [".github/**"],
    }));
    WorkRequest { last_failure: last_failure.map(|failure| RecordedFailure::first(failure, None)), ..request }
}

fn inputs() -> PromptInputs {
    let dependency = Dependency {
        change: TaskChange { task: TaskId("T001".into()), from: commit("b"), to: commit("a") },
        title: "Parse calendar dates".into(),
        summary: "Added parse(), which tries each entry of FORMATS in turn.".into(),
    };
    PromptInputs {
        convention: Some(Convention::of(&["Parse calendar dates".to_owned()])),
        guides: vec!["AGENTS.md".into()],
        dependencies: vec![DependencyFiles { dependency, files: "src/parse.js, test/parse.test.js".into() }],
        diff_summary: " src/week.js | 31 ++++++++++\n 1 file changed, 31 insertions(+)".into(),
        ..PromptInputs::default()
    }
}

fn build(write: impl FnOnce(&PromptBuilder) -> Result<String>) -> String {
    let (folder, task_file) = (tempfile::tempdir().unwrap(), &ProjectPath::default_task_file());
    let prompt =
        write(&PromptBuilder { context_dir: folder.path(), task_file, folder: "", uncommitted: &[] })
            .unwrap();
    prompt.replace(folder.path().to_str().unwrap(), "CONTEXT")
}

fn for_attempt(kind: OperationKind, request: &WorkRequest, inputs: &PromptInputs) -> String {
    let task = format!(
        "{:#}",
        json!({"id": request.task.id, "title": request.task.contract.title, "details": request.task.contract.details})
    );
    build(|prompts| prompts.attempt(kind, request, &task, inputs))
}

fn plan(tasks: Option<usize>, failed_command: Option<CommandFailure>) -> String {
    let backlog = tasks.map(backlog);
    let text = backlog.as_ref().map(|backlog| json!(backlog).to_string());
    let request = PlanRequest {
        commit: commit("a"),
        to_plan: backlog.iter().flat_map(|backlog| &backlog.tasks).map(|task| task.id.clone()).collect(),
        command_set: if failed_command.is_some() { command_set() } else { CommandSet::default() },
        backlog,
        purpose: Purpose::default(),
        import: None,
        notes: Vec::new(),
        rejection: None,
        failed_command,
    };
    build(|prompts| prompts.plan(&request, &["PROJECT.md".into()], text.as_deref()))
}

fn review(tasks: usize) -> String {
    let request: ReviewRequest = from(json!({
        "is_interim": false, "line": {"base": commit("b"), "tip": commit("a")}, "backlog": backlog(tasks),
        "command_set": command_set(), "checks": work("", None).checks, "leads": [], "imports": [], "notes": ["Add no dependency."],
    }));
    let content = Some("Parse calendar, week and ordinal dates.".into());
    let requirements = [Requirement { path: "PROJECT.md".into(), content, edited_by_agents: false }];
    build(|prompts| prompts.review(&request, &json!(request.backlog).to_string(), &requirements, &inputs()))
}

/// Also holds the example of a reply against the type that Looper reads.
#[track_caller]
fn assert_prompt<R: Reply>(name: &str, prompt: String) {
    let example = prompt.split_once("```json\n").unwrap().1.split_once("\n```").unwrap().0;
    serde_json::from_str::<Value>(example).unwrap();
    assert_eq!(parse_reply::<R>(example, &Masker::new([]).unwrap()).err(), None, "{name}");
    insta::with_settings!({snapshot_path => "prompts/snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, prompt);
    });
}

#[test]
fn each_prompt_is_as_recorded_and_its_example_is_a_valid_reply() {
    use OperationKind::*;
    let (title, failed) = ("Parse week dates", || Some(Failure::Command(failure())));
    assert_prompt::<crate::model::Plan>("plan", plan(None, None));
    assert_prompt::<crate::model::Plan>("plan_scopes", plan(Some(1), None));
    assert_prompt::<crate::model::Plan>("plan_correction", plan(Some(1), Some(failure())));
    assert_prompt::<WorkReply>("work", for_attempt(Work, &work(title, None), &inputs()));
    assert_prompt::<WorkReply>("repair", for_attempt(Work, &work(title, failed()), &inputs()));
    let prose = Some(Failure::InvalidReply { problem: "the output holds no JSON object".into() });
    assert_prompt::<WorkReply>("report", for_attempt(Report, &work(title, prose), &inputs()));
    assert_prompt::<Diagnosis>("diagnose", for_attempt(Diagnose, &work(title, failed()), &inputs()));
    assert_prompt::<crate::model::Review>("review", review(1));

    let of_task = TaskReviewRequest {
        work: work(title, None),
        base: commit("b"),
        commit: commit("a"),
        proof: "no check fails without this change".into(),
        output: "12 passed".into(),
        rejection: None,
    };
    let patch = Some("+export function parseWeek(text) {".into());
    let shown = PromptInputs { review: Some(of_task), patch, ..inputs() };
    assert_prompt::<crate::model::Review>("task_review", for_attempt(TaskReview, &work(title, None), &shown));

    let cases = [json!({"task": task(2, title), "failure": failed()})];
    let blocked: BlockedTasks = from(json!({
        "commit": commit("a"), "purpose": purpose(), "command_set": command_set(), "cases": cases, "planners_sources": [], "notes": [],
    }));
    assert_prompt::<Diagnosis>("consult", build(|prompts| prompts.blocked_tasks(&blocked)));
}

#[test]
fn the_rules_and_the_reply_come_before_anything_that_differs_between_tasks() {
    let [one, other] = [work("One", None), work("Another", Some(Failure::NoChange))]
        .map(|request| for_attempt(OperationKind::Work, &request, &inputs()));
    let shared: String = one.chars().zip(other.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
    assert!(shared.contains("## Rules") && shared.contains("Most tasks have none."), "{shared}");
}

#[test]
fn no_prompt_grows_with_the_backlog() {
    let prompts = |tasks| [review(tasks), plan(Some(tasks), None), plan(Some(tasks), Some(failure()))];
    for (small, large) in prompts(200).iter().zip(prompts(5000)) {
        assert!(large.len() <= small.len() + 1 && large.len() < 8 << 10, "{large}");
    }
}
