//! Turns what reviewers and workers have found into new tasks, or into evidence for the tasks that there are.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::engine::context::run_context::RunContext;
use crate::engine::review::completion;
use crate::model::{
    Block, BlockReason, Contract, Detail, FINDING_TAG_PREFIX, Finding, Listing, OPERATOR_TAG, Obstacle,
    Owner, Provenance, Run, Scope, Status, Task, TaskId, TaskSpec, text,
};

/// A lead is a finding that waits for the next review to confirm it.
const MAX_LEADS: usize = 50;
const FINDINGS_ALWAYS_ALLOWED: usize = 8;
const MAX_HISTORY: usize = 20;
/// New tasks that one worker may bring about. A review has to confirm any further ones.
const MAX_FOLLOW_UPS: usize = 3;

pub fn task_covering(run: &Run, finding: &Finding) -> Option<TaskId> {
    let tag = format!("{FINDING_TAG_PREFIX}{}", finding.key);
    let is_about_it = |task: &Task| match finding.key.as_str() {
        "" => task.provenance == Provenance::Finding && task.spec.contract.title == finding.title,
        _ => task.spec.has_tag(&tag),
    };
    let covers = |task: &&Task| {
        task.is_required() && (task.spec.id.0 == finding.existing_task_id || is_about_it(task))
    };
    run.tasks().find(covers).map(|task| task.spec.id.clone())
}

/// Returns the findings that no task covers. The others join their task's history, and reopen nothing.
pub fn note_known(cx: &mut RunContext, findings: Vec<Finding>) -> Vec<Finding> {
    let mut new = Vec::new();
    for finding in findings {
        let Some(task) = task_covering(cx.run, &finding).and_then(|id| cx.run.task_mut(&id)) else {
            new.push(finding);
            continue;
        };
        if !task.history.contains(&finding) {
            task.history.push(finding.clone());
            task.history.drain(..task.history.len().saturating_sub(MAX_HISTORY));
            let id = task.spec.id.clone();
            // A task that has begun may get no further worker to read its history.
            if task.status != Status::Todo && !task.is_for_operator() {
                keep_as_leads(cx.run, [finding.clone()]);
            }
            cx.emit(
                Some(&id),
                format!("an agent found more evidence for this task: {}", text::headline(&finding.title)),
                Detail::FindingNoted { finding },
            );
        }
    }
    new
}

pub fn keep_as_leads(run: &mut Run, findings: impl IntoIterator<Item = Finding>) {
    let leads = &mut run.finish.leads;
    for lead in findings {
        if leads.len() < MAX_LEADS && !leads.contains(&lead) {
            leads.push(lead);
        }
    }
}

/// A worker that is blocked cannot have other agents do what it may not, and one that works on a finding cannot start a
/// chain of them. A task for the user costs nothing, so any worker may open one.
pub fn take_follow_ups(cx: &mut RunContext, id: &TaskId, follow_ups: Vec<Finding>, is_done: bool) {
    let Some(task) =
        cx.run.task(id).filter(|task| !task.is_scheduled() && cx.run.source.single_task().is_none())
    else {
        return keep_as_leads(cx.run, follow_ups);
    };
    let may_add_work = is_done && task.provenance != Provenance::Finding;
    let is_task =
        |finding: &Finding| finding.is_actionable() && (may_add_work || finding.owner == Owner::Operator);
    let (mut tasks, leads): (Vec<_>, Vec<_>) = note_known(cx, follow_ups).into_iter().partition(is_task);
    keep_as_leads(cx.run, tasks.split_off(tasks.len().min(MAX_FOLLOW_UPS)).into_iter().chain(leads));
    open_tasks(cx, tasks);
}

pub fn open_tasks(cx: &mut RunContext, findings: Vec<Finding>) {
    let mut by_key = HashMap::new();
    for finding in findings {
        // Two of them may share a key.
        let Some(finding) = note_known(cx, vec![finding]).pop() else { continue };
        let id = cx.run.free_id('F', &HashSet::new());
        // Only tasks that exist already can be named, so a finding cannot close a cycle.
        let named = finding.depends_on.iter().map(|name| by_key.get(&name.0).unwrap_or(name));
        let depends_on = named.filter(|id| cx.run.tasks.contains_key(id)).cloned().collect();
        by_key.insert(finding.key.clone(), id.clone());
        let spec = TaskSpec { depends_on, ..spec_for(id.clone(), &finding) };
        let (is_for_agents, limit) = (spec.status == Status::Todo, most_findings(cx.run));
        let mut task = Task { provenance: Provenance::Finding, ..Task::new(spec, Listing::Unwritten) };
        let opened = &mut cx.run.finish.opened_findings;
        *opened = opened.saturating_add(is_for_agents.into());
        if is_for_agents && *opened as usize > limit {
            let why = format!(
                "agents have added {limit} tasks to the planned ones already, so you decide on any more"
            );
            task.block = Some(Block { reason: BlockReason::FindingLimit, obstacle: Obstacle::because(&why) });
            task.status = Status::Blocked;
        }
        insert(cx, task);
    }
}

/// Half as many as were planned.
fn most_findings(run: &Run) -> usize {
    let planned = run.tasks().filter(|task| task.is_required() && task.provenance != Provenance::Finding);
    (planned.count() / 2).max(FINDINGS_ALWAYS_ALLOWED)
}

/// Adds a task that the task file does not have yet.
pub fn add_task(cx: &mut RunContext, spec: TaskSpec, provenance: Provenance, scope: Option<Scope>) {
    insert(cx, Task { scope, provenance, ..Task::new(spec, Listing::Unwritten) });
}

pub fn insert(cx: &mut RunContext, task: Task) {
    let (id, title) = (task.spec.id.clone(), task.spec.contract.title.clone());
    cx.run.tasks.insert(id.clone(), Arc::new(task));
    completion::restart(cx);
    cx.emit(Some(&id), format!("a task was added: {}", text::headline(&title)), Detail::TaskAdded { title });
}

fn spec_for(id: TaskId, finding: &Finding) -> TaskSpec {
    let contract = Contract {
        title: finding.title.clone(),
        details: format!("{}\n\nEvidence: {}", finding.details.trim(), finding.evidence.trim()),
        ..Contract::default()
    };
    let for_operator = finding.owner == Owner::Operator || contract.is_worded_for_operator();
    let key = (!finding.key.is_empty()).then(|| format!("{FINDING_TAG_PREFIX}{}", finding.key));
    TaskSpec {
        id,
        contract,
        priority: 2,
        status: if for_operator { Status::Blocked } else { Status::Todo },
        tags: key.into_iter().chain(for_operator.then(|| OPERATOR_TAG.to_owned())).collect(),
        ..TaskSpec::default()
    }
}
