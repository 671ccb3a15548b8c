//! Requests about a run as a whole.

use std::collections::HashSet;

use crate::engine::backlog::{findings, planning};
use crate::engine::context::memory::PendingRequest;
use crate::engine::context::run_context::RunContext;
use crate::engine::review::completion;
use crate::engine::steering::slow_requests::Reply;
use crate::engine::steering::task_actions;
use crate::model::{
    CommitId, Document, FinishStage, Import, Integration, Problem, Provenance, Receipt, Resolution, Result,
    RunAction, TaskSpec, text,
};

pub fn serve(cx: &mut RunContext, action: RunAction) -> Result<Reply> {
    match action {
        RunAction::Landed(commits) => Ok(attach_receipts(cx, commits)),
        RunAction::Skip => task_actions::skip(cx, None),
        RunAction::Note(text) => note(cx, text),
        _ if !cx.is_current() => {
            Err(Problem::new("that is only for the run of the task file", "`looper status` shows it."))
        }
        RunAction::Restore(resolution) => return begin_restore(cx, resolution).map(Reply::Later),
        RunAction::Add(spec) => add(cx, *spec),
        RunAction::Import(document) => Ok(import(cx, document)),
    }
    .map(Reply::Now)
}

/// A run that has had its final review gets another, or nobody would read the note.
fn note(cx: &mut RunContext, text: String) -> Result<String> {
    task_actions::require_source(cx)?;
    cx.run.messages.notes.push(text);
    if cx.run.finish.stage == FinishStage::Unreviewed {
        return Ok("Noted for the next worker or final review.".into());
    }
    completion::restart_for_user(cx);
    let when = if cx.is_active { "" } else { " when you next start `looper`" };
    Ok(format!("Noted. A new final review reads it{when}, and opens a task for anything that it asks for."))
}

fn add(cx: &mut RunContext, spec: TaskSpec) -> Result<String> {
    task_actions::require_source(cx)?;
    for id in &spec.depends_on {
        task_actions::find(cx, &id.clone().into())?;
    }
    planning::draft_backlog_first(cx);
    let id = cx.run.free_id('T', &HashSet::new());
    let answer = format!("Added {id}: {}", text::headline(&spec.contract.title));
    findings::add_task(cx, TaskSpec { id, ..spec }, Provenance::Request, None);
    task_actions::note_backlog_change(cx);
    Ok(answer)
}

fn import(cx: &mut RunContext, Document { name, text: content }: Document) -> String {
    let (digest, shown) = (text::digest(content.as_bytes()), text::one_line(&name));
    planning::draft_backlog_first(cx);
    let imports = &mut cx.run.planning.imports;
    imports.retain(|import| import.failure.is_none() || (import.name != name && import.digest != digest));
    if let Some(known) = imports.iter_mut().find(|import| import.digest == digest) {
        known.text = Some(content.into());
        return format!("{shown} is imported already.");
    }
    imports.retain(|import| import.text.is_some() || import.name != name);
    imports.push(Import { name, digest, planned: false, failure: None, text: Some(content.into()) });
    task_actions::note_backlog_change(cx);
    match &cx.shared.task_file.hold {
        Some(hold) => format!("Imported {shown}. It is planned once this is mended: {}", hold.message),
        None if cx.is_active => format!("Imported {shown}. The planner makes tasks of it."),
        None => format!("Imported {shown}. It is planned when you next start `looper`."),
    }
}

fn begin_restore(cx: &mut RunContext, resolution: Resolution) -> Result<PendingRequest> {
    let watch = &mut cx.shared.task_file;
    if (watch.is_missing || watch.is_stashed) && cx.run.task_file_text().is_some() {
        (watch.hold, watch.is_behind) = (None, true);
    }
    if let Some(hold) = &watch.hold {
        return Err(hold.to_problem());
    }
    cx.memory.sync.needs_look = true;
    Ok(PendingRequest::Restore {
        resolution: cx.run.destination.working_directory().map(|_| resolution),
        report: String::new(),
    })
}

fn attach_receipts(cx: &mut RunContext, commits: Vec<(CommitId, Receipt)>) -> String {
    let answer = format!("Attached {} to your commits", text::count(commits.len(), "receipt"));
    let run = cx.run.id.clone();
    for (commit, receipt) in commits.into_iter().filter(|(_, receipt)| receipt.run == run) {
        let Some(task) = cx.run.task_mut(&receipt.task) else { continue };
        task.landings.retain(|landing| landing.commit != commit);
        let contract_hash = task.contract_hash.clone();
        task.landings.push(Integration {
            commit,
            time: cx.shared.now,
            contract_hash,
            lost: false,
            requeued: false,
            receipt,
        });
        cx.run.totals.landings = cx.run.totals.landings.saturating_add(1);
    }
    answer
}
