//! Requests about a run as a whole.

use std::collections::HashSet;

use crate::engine::backlog::{findings, planning};
use crate::engine::context::memory::PendingRequest;
use crate::engine::context::run_context::RunContext;
use crate::engine::review::completion;
use crate::engine::steering::slow_requests::Reply;
use crate::engine::steering::{notes, task_actions, task_changes};
use crate::model::{
    CommitId, Document, Import, Problem, Provenance, Receipt, Resolution, Result, RunAction, TaskSpec, text,
};

pub fn serve(cx: &mut RunContext, action: RunAction) -> Result<Reply> {
    match action {
        RunAction::Landed(commits) => Ok(attach_receipts(cx, commits)),
        RunAction::Skip => task_actions::skip(cx, None),
        RunAction::Note(text) => notes::add_to_run(cx, text),
        RunAction::WithdrawNote(number) => notes::withdraw(cx, number),
        RunAction::DismissNotice(notice) => {
            cx.run.messages.dismiss(&notice);
            Ok("Dismissed the notice.".into())
        }
        _ if !cx.has_task_file() => {
            Err(Problem::new("that is only for a run with a task file", "`looper status` shows the runs."))
        }
        RunAction::Restore(resolution) => return begin_restore(cx, resolution).map(Reply::Later),
        RunAction::Add(spec) => add(cx, *spec),
        RunAction::Import(document) => Ok(import(cx, document)),
    }
    .map(Reply::Now)
}

fn add(cx: &mut RunContext, spec: TaskSpec) -> Result<String> {
    task_changes::require_source(cx)?;
    for id in &spec.depends_on {
        task_changes::find(cx, &id.clone().into())?;
    }
    planning::draft_backlog_first(cx);
    let id = cx.run.free_id('T', &HashSet::new());
    let contract = spec.contract.with_short_title();
    let answer = match task_changes::until_started(cx.shared) {
        "" => format!("Added {id}: {}", text::headline(&contract.title)),
        remark => format!("Added {id}: {}.{remark}", text::headline(&contract.title).trim_end_matches('.')),
    };
    findings::add_task(cx, TaskSpec { id, contract, ..spec }, Provenance::Request, None);
    task_changes::note_backlog_change(cx);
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
    imports.push(Import::new(Document { name, text: content }));
    (cx.memory.has_unwritten_changes, cx.memory.sync.needs_look) = (true, true);
    completion::take_new_requirements(cx);
    match &cx.task_file().hold {
        Some(hold) => format!("Imported {shown}. It is planned once this is fixed: {}", hold.message),
        None if cx.is_active => format!("Imported {shown}. The planner makes tasks of it."),
        None => format!("Imported {shown}. It is planned when you next start `looper`."),
    }
}

fn begin_restore(cx: &mut RunContext, resolution: Resolution) -> Result<PendingRequest> {
    let has_own_copy = cx.run.task_file_text().is_some();
    let watch = cx.task_file_mut();
    if (watch.is_missing || watch.is_stashed) && has_own_copy {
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
    cx.run.add_landings(commits, cx.shared.now);
    answer
}
