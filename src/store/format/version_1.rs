//! Turns the JSON of format 1 into today's. Only `run.json`, the tasks' notes and the results that were saved with
//! evidence differ.
//!
//! Any JSON may come in, so nothing here fails. What does not fit is refused when the result is decoded.

use serde_json::{Map, Value, json};

use crate::model::secrets::MASK;
use crate::model::{CheckoutId, Label, Note, OperationKind, ProofProgress, ProofState, Run, TaskId};

/// `task` is the id of one of the run's tasks, and `repository` is where its last session ran.
pub fn run(old: &Value, task: Option<&TaskId>, repository: &CheckoutId) -> Value {
    let (objective, planned) = (&old["objective"], &old["commands"]);
    let checks = json!({
        "planned_setup": planned["setup"],
        "planned": Vec::from_iter(planned["verify"].as_str()),
        "planned_cache": planned["cache"],
        "objective": objective["checks"],
        "must_run_tests": objective["must_run_tests"],
    });
    let source = if objective.is_null() {
        json!({
            "kind": "task_file",
            "hashes": old["task_files"],
            "read_in": old["task_file_at"],
            "statuses_left": old["statuses_left"],
            "has_schedules": old["serves_schedules"],
        })
    } else {
        json!({ "kind": "objective", "task": task, "allow_green": objective["allow_green"], "budget_grants": objective["allowances"] })
    };
    let destination = match &old["delivery"] {
        Value::Null => {
            json!({ "kind": "working_directory", "branch": old["branch"], "checkouts": old["checkouts"] })
        }
        branch => with(branch, json!({ "kind": "branch" })),
    };
    let planning = json!({
        "tasks": old["planning"],
        "drafting": old["drafting"],
        "imports": old["imports"],
        "chosen_sources": old["planners_sources"],
        "not_requirements": old["not_requirements"],
    });
    // A fix is no longer kept waiting, so one that was is asked for again.
    let mut diagnosis = without_nulls(old["consultation"].clone());
    if let Some(fields) = diagnosis.as_object_mut().filter(|fields| fields.contains_key("fix")) {
        fields.remove("evidence");
    }
    let totals = &old["totals"];
    let counts = json!({ "integrations": totals["integrations"], "repairs": totals["repairs"], "checks": totals["checks"] });
    with(
        old,
        json!({
            "terms": { "settings": objective_settings(objective), "checks": without_nulls(checks), "repository": repository },
            "source": without_nulls(source),
            "destination": destination,
            "line": { "base": old["base"], "tip": old["accepted"] },
            "planning": without_nulls(planning),
            "blocked_diagnosis": diagnosis,
            "messages": without_nulls(json!({ "notices": old["notices"], "withheld": old["withheld"] })),
            "notes": Vec::from_iter(old["notes"].as_array().into_iter().flatten().map(|text| json!({ "text": text }))),
            "totals": with(totals, json!({ "counts": counts })),
        }),
    )
}

/// What had become a candidate stays in the merge queue, with its approval and with no proof. `old` is the stored `run.json`.
pub fn keep_queued_work(run: &mut Run, old: &Value) {
    for (index, entry) in run.queue.clone().into_iter().enumerate() {
        let Some((candidate, attempt)) = entry.state.candidate().cloned().zip(run.attempt_mut(&entry.task))
        else {
            continue;
        };
        let Some(head) = attempt.code.as_ref().map(|code| code.head.clone()) else { continue };
        attempt.proof = Some(Box::new(ProofProgress {
            subject: head.to_string(),
            candidate,
            state: ProofState::Migrated,
        }));
        attempt.approved_head =
            (!old["queue"][index]["state"]["candidate"]["approval"].is_null()).then_some(head);
    }
}

/// Each task had its own notes. `old` is a task's stored file.
pub fn take_notes(run: &mut Run, old: &Value) {
    let task = old["spec"]["id"].as_str().map(|id| TaskId(id.into()));
    for note in old["notes"].as_array().into_iter().flatten() {
        let text = note["text"].as_str().unwrap_or_default().to_owned();
        run.notes.add(Note { is_read: note["delivered"] == true, ..Note::new(task.clone(), text) });
    }
}

/// Only an objective had stored terms. A backlog's run takes those of its next start.
fn objective_settings(objective: &Value) -> Value {
    let (budget, defences) = (&objective["budget"], &objective["defences"]);
    let runtime = &budget["runtime"];
    let seconds =
        runtime["secs"].as_f64().map(|seconds| seconds + runtime["nanos"].as_f64().unwrap_or(0.0) / 1e9);
    let values = json!({
        "setup": objective["setup"],
        "cache": objective["cache"],
        "protect": objective["protect"],
        "hide_env": defences["hide_env"],
        "guard_checks": (objective["guard_checks"] == false).then_some("off"),
        "sandbox": (defences["sandbox"] == true).then_some("on"),
        "check_network": (defences["offline_checks"] == true).then_some("off"),
        "max_repairs": objective["max_repairs"].as_u64().map(|limit| limit.to_string()),
        "max_cost": budget["cost_usd"].as_f64().map(|limit| limit.to_string()),
        "max_tokens": budget["tokens"].as_u64().map(|limit| limit.to_string()),
        "max_runtime": seconds.map(|limit| limit.to_string()),
    });
    let given = values
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null() && **value != json!([]));
    let mut settings: Map<_, _> =
        given.map(|(name, value)| (name.clone(), json!({ "value": value, "layer": "flag" }))).collect();
    // Only a hash of the folder's path was stored, so the user is asked for it again.
    if !defences["hidden_checks"].is_null() {
        settings.insert("hidden_checks".into(), json!({ "value": MASK, "layer": "flag", "masked": true }));
    }
    settings.into()
}

/// A result that an operation saved just before a crash.
pub fn conclusion(old: &Value, label: &Label) -> Value {
    let (variant, value) = old["outcome"].as_object().and_then(|outcome| outcome.iter().next()).unzip();
    let name = match label.kind {
        OperationKind::Check if label.task.is_none() => "final_check".to_owned(),
        OperationKind::Ask | OperationKind::Shell => "answer".to_owned(),
        OperationKind::Report => "work".to_owned(),
        kind => kind.role().to_string(),
    };
    let result = match variant.map(String::as_str) {
        _ if label.kind == OperationKind::CleanUp => json!("clean_up"),
        Some("failed") => json!({ name: { "Err": value } }),
        Some("attended") if value != Some(&Value::Null) => json!({ name: { "Err": value } }),
        _ => json!({ name: { "Ok": value } }),
    };
    with(old, without_nulls(json!({ "outcome": { "Ok": result }, "schedule_update": old["trail"] })))
}

/// The fields of `base`, with those of `more` added or replaced.
fn with(base: &Value, more: Value) -> Value {
    [base, &more]
        .into_iter()
        .filter_map(Value::as_object)
        .flatten()
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

/// A field that format 1 did not write reads as null above, and has to be absent to get its default.
fn without_nulls(object: Value) -> Value {
    object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}
