//! Runs every check on all the work together, with no caches.

use std::collections::HashSet;

use super::later_edits;
use crate::engine::backlog::findings;
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::health::base;
use crate::engine::limits::disk;
use crate::engine::queue::passes;
use crate::engine::review::completion;
use crate::engine::terms::commands;
use crate::model::{
    CheckCommand, CheckRequest, CommandFailure, CommandSource, Contract, Detail, EditCheck, Evidence,
    Failure, Label, OperationRequest, Pass, Probe, Provenance, Red, RedCause, Result, Scope, Task, TaskSpec,
    text,
};

/// Returns whether the final check is behind the run. If it is not, this starts it.
pub fn has_passed(cx: &mut RunContext, checks: Vec<CheckCommand>) -> bool {
    // A check that the user newly names is run even on a complete run. That costs no agent call.
    let is_current = |hash: &String| cx.settings().verify.is_none() || *hash == users_commands_hash(cx);
    if cx.run.finish.checked_with.as_ref().is_some_and(is_current) {
        return true;
    }
    let (commit, command_set) = (cx.run.line.tip.clone(), commands::command_set(cx.run));
    let mut request = CheckRequest {
        commit: commit.clone(),
        base: Some(cx.run.line.base.clone()),
        command_set,
        checks,
        cold: true,
        batch_base: None,
        assess: None,
    };
    // After a pass that needed a second try, no earlier pass is taken on trust.
    if !cx.run.proven_tasks().filter_map(Task::receipt).any(|receipt| receipt.flaky) {
        request.checks = passes::checks_left(cx, &request);
    }
    if request.checks.is_empty() {
        cx.run.finish.checked_with = Some(users_commands_hash(cx));
        let message = format!(
            "The final check has passed: every command has already run on these files in a fresh checkout (commit {})",
            commit.short()
        );
        cx.emit(None, message, Detail::CheckReused { commit });
        return true;
    }
    if cx.free_check_slots() > 0 {
        let message = format!(
            "The final check is running {} in a fresh checkout",
            text::count(request.checks.len(), "command")
        );
        cx.memory.final_check_of = Some(commit.clone());
        let operation = cx.launch(None, OperationRequest::FinalCheck(request));
        cx.emit(None, message, Detail::CheckStarted { operation, commit, with: Vec::new() });
    }
    false
}

pub fn take_result(
    cx: &mut RunContext,
    label: &Label,
    result: Result<Pass, CommandFailure>,
    ResultInfo { trace, evidence, .. }: ResultInfo,
) {
    let commit = cx.memory.final_check_of.take().unwrap_or_else(|| cx.run.line.tip.clone());
    cx.run.totals.count(cx.shared.now, |counts| &mut counts.checks);
    let failure = match result {
        Err(failure) if disk::may_retry(cx, label, &failure) => {
            let message = format!("The final check starts again once there is room on the disk: {failure}");
            return cx.emit(None, message, Detail::Interrupted { trace });
        }
        Err(failure) => failure,
        Ok(pass) => {
            cx.run.finish.checked_with = Some(users_commands_hash(cx));
            passes::remember(cx, &commit, None, &pass, &evidence);
            base::note_accepted_pass(cx, &commit, pass.cache);
            if pass.flaky {
                cx.run
                    .add_notice("The final check passed only at the second try, so a check is flaky.".into());
            }
            let message =
                format!("The final check has passed{}", if pass.flaky { " at the second try" } else { "" });
            return cx.emit(
                None,
                message,
                Detail::CheckPassed { cache: pass.cache, flaky: pass.flaky, with: Vec::new(), trace },
            );
        }
    };
    cx.run.cache_epoch = cx.run.cache_epoch.wrapping_add(1);
    cx.emit(
        None,
        format!("The final check has failed: {failure}"),
        Detail::CheckFailed { failure: Failure::Command(failure.clone()), trace },
    );
    match cx.run.health.green_cold.clone().filter(|_| !matches!(failure.source, CommandSource::Task(_))) {
        _ if cx.run.finish.edits == EditCheck::Due => later_edits::note_failure(cx, &failure),
        // A probe first shows that the machine can still run the commands without caches.
        Some(earlier) => {
            let probe = Probe {
                commit: earlier,
                checks: commands::shared_checks(cx),
                cold: true,
                passed_before: true,
            };
            cx.run.health.red = Some(Red { commit, failure, evidence, cause: RedCause::Unknown { probe } });
        }
        None => add_task_for_failure(cx, failure, evidence),
    }
}

/// The failure of the final check is the project's own.
pub fn add_task_for_failure(cx: &mut RunContext, failure: CommandFailure, evidence: Option<Evidence>) {
    (cx.run.finish.verdict, cx.run.finish.checked_with) = (None, Some(users_commands_hash(cx)));
    if completion::begin_round(cx.run, &failure.to_string()) {
        // Every result needs a check, so a failed setup borrows one where the project has none.
        let check = match &failure.source {
            CommandSource::Task(id) => cx.run.task(id).and_then(Task::planned_check),
            _ if commands::shared_checks(cx).is_empty() => {
                cx.run.tasks().filter(|task| task.is_proven()).find_map(Task::planned_check)
            }
            _ => None,
        };
        let scope = Scope { verify: check.cloned(), cold: true, ..Scope::default() };
        let contract = Contract {
            title: format!("Make `{}` pass in a fresh checkout", text::headline(&failure.command)),
            details: format!(
                "With every task integrated, and no cached files, {failure}. Either a later task broke it, or it \
                 passed only thanks to ignored files from an earlier build. Fix the cause.\n\n{}",
                failure.excerpt
            ),
            ..Contract::default()
        };
        let spec = TaskSpec {
            id: cx.run.free_id('F', &HashSet::new()),
            contract,
            priority: 1,
            ..TaskSpec::default()
        };
        findings::add_task(cx, spec, Provenance::Finding, Some(scope));
    }
    if !matches!(failure.source, CommandSource::Task(_)) {
        cx.run.health.red =
            Some(Red { commit: cx.run.line.tip.clone(), failure, evidence, cause: RedCause::BASE });
    }
}

fn users_commands_hash(cx: &RunContext) -> String {
    text::digest(serde_json::json!([cx.settings().setup, cx.settings().verify]).to_string().as_bytes())
}
