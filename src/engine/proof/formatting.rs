//! Has finished work formatted before it is proven, so that what is checked is what the project's hooks let through.

use crate::engine::attempt::{repair, request};
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::model::{
    Attempt, Detail, Failure, FormatRequest, Formatted, Label, OperationKind, OperationRequest, TaskId,
    Terms, WorkRequest, text,
};

pub fn is_due(terms: &Terms, attempt: &Attempt) -> bool {
    attempt.has_edits()
        && fingerprint(terms, attempt).is_some_and(|fingerprint| attempt.formatted != Some(fingerprint))
}

/// Of the attempt's files and the `format` command. `None` if there is no formatter.
fn fingerprint(terms: &Terms, attempt: &Attempt) -> Option<String> {
    Some(text::digest(format!("{} {}", attempt.code.as_ref()?.head, terms.format()?).as_bytes()))
}

pub fn start(cx: &mut RunContext, id: &TaskId) {
    let Some((task, command)) = cx.run.task(id).zip(cx.run.terms.format().cloned()) else { return };
    let Some(attempt) = &task.attempt else { return };
    let Some(code) = &attempt.code else { return };
    let work = WorkRequest {
        onto: code.base.clone(),
        ..request::work_request(cx, task, attempt, OperationKind::Format)
    };
    let operation = cx.launch(Some(id), OperationRequest::Format(FormatRequest { work, command }));
    cx.emit(Some(id), "the formatter is running", Detail::FormatStarted { operation });
}

pub fn take_result(cx: &mut RunContext, label: &Label, formatted: Formatted, info: ResultInfo) {
    let (ResultInfo { trace, evidence, has_edited }, terms) = (info, cx.run.terms.clone());
    let Some((id, attempt)) = label.task.as_ref().zip(cx.run.attempt_of(label)) else { return };
    if let Formatted::Refused(failure) = formatted {
        cx.emit(Some(id), failure.to_string(), Detail::Formatted { failure: Some(failure.clone()), trace });
        return repair::fail(cx, id, Failure::Command(failure), evidence);
    }
    attempt.formatted = fingerprint(&terms, attempt);
    let has_edits_left = attempt.has_edits();
    let (message, failure) = match formatted {
        Formatted::Broken(failure) => {
            let why =
                failure.explained_denial().map_or_else(|| failure.to_string(), |denial| denial.to_string());
            cx.run.add_notice(format!(
                "Work may not be formatted: even without it, {why}. `--format COMMAND` names another."
            ));
            (format!("{failure}, as it does without this work"), Some(failure))
        }
        Formatted::SetupFailed => ("the change was not formatted, since the setup fails".to_owned(), None),
        _ if has_edited => ("the formatter has changed its files".to_owned(), None),
        _ => ("the formatter changed nothing".to_owned(), None),
    };
    cx.emit(Some(id), message, Detail::Formatted { failure, trace });
    if !has_edits_left {
        repair::fail(cx, id, Failure::NoChange, evidence);
    }
}
