//! Before waiting on blocked work, asks once whether Looper's own set-up is what blocks it.

use super::planning::{command, real_check};
use super::turn::{Origin, Turn};
use crate::model::{
    Advice, BlockReason, BlockedCase, CommandSource, ConsultJob, Detail, DiagnosisVerdict, Failure, Fix, Job,
    OperationKind, Outcome, Stage, Task, TaskId, text,
};

/// Fixes that may be tried before the user next changes something.
const MAX_FIXES: u32 = 2;

impl Turn<'_> {
    pub fn consult(&mut self) {
        let (core, consultation) = (&self.core, &self.run.consultation);
        let is_idle = core.running(|label| !label.kind.is_chore()) == 0
            && core.retry_at.is_none()
            && self.dead_end().is_none();
        if !is_idle || consultation.fix.is_some() || consultation.fixes >= MAX_FIXES {
            return;
        }
        let job = self.consult_job();
        let toolchain = &job.toolchain;
        let has_planners_part = !toolchain.user_setup
            || !toolchain.user_verify
            || !job.planners_sources.is_empty()
            || job.cases.iter().any(|case| case.own_check.is_some());
        if job.cases.is_empty() || !has_planners_part || consultation.evidence == Some(self.evidence_hash()) {
            return;
        }
        let Some(agent) = self.available_reviewer() else { return };
        let tasks: Vec<_> = job.cases.iter().map(|case| case.task.id.clone()).collect();
        let message = format!("Asking whether Looper's own set-up blocks {}", text::list(&tasks));
        let operation = self.launch_with(Some(agent), None, Job::Consult(job));
        self.emit(None, message, Detail::ConsultationStarted { operation, tasks });
    }

    fn stuck_tasks(&self) -> impl Iterator<Item = &Task> {
        self.run
            .tasks()
            .filter(|task| task.is_required() && task.block_reason().is_some_and(BlockReason::is_agents))
    }

    fn consult_job(&self) -> ConsultJob {
        let case = |task: &Task| BlockedCase {
            task: task.desired_spec(),
            own_check: task.scope.as_ref().and_then(|scope| scope.verify.clone()),
            failure: failure_of(task).cloned(),
            code: task.attempt.as_ref().and_then(|attempt| attempt.code.clone()).filter(|code| code.edited),
        };
        let purpose = self.run.purpose_in_force();
        let planners =
            purpose.source_files.iter().filter(|source| self.run.planners_sources.contains(source));
        ConsultJob {
            commit: self.run.accepted.clone(),
            planners_sources: planners.cloned().collect(),
            purpose,
            toolchain: self.toolchain(),
            cases: self.stuck_tasks().map(case).collect(),
            notes: self.run.notes.clone(),
        }
    }

    /// An agent words the same obstacle differently each time, so its words are left out.
    fn evidence_hash(&self) -> String {
        let case = |task: &Task| {
            let own_check = task.scope.as_ref().map(|scope| &scope.verify);
            serde_json::json!([
                task.spec.id,
                task.contract_hash,
                own_check,
                failure_of(task).map(Failure::to_string)
            ])
        };
        let cases: Vec<_> = self.stuck_tasks().map(case).collect();
        let evidence =
            serde_json::json!([cases, self.toolchain().commands, self.run.purpose_in_force().source_files]);
        text::digest(evidence.to_string().as_bytes())
    }

    pub fn consultation_outcome(&mut self, outcome: Outcome, origin: Origin) {
        self.run.consultation.evidence = Some(self.evidence_hash());
        match outcome {
            Outcome::Advised(advice) => {
                let fix = Some(self.allowed_part_of(&advice))
                    .filter(|fix| advice.verdict == DiagnosisVerdict::FixCommands && *fix != Fix::default());
                self.run.consultation.fix.clone_from(&fix);
                let verdict = if fix.is_some() { "The set-up needs a fix" } else { "The set-up stays" };
                let message = text::headline(format!("{verdict}: {}", advice.cause).trim_end_matches(": "));
                self.emit(None, message, Detail::Consulted { cause: advice.cause, fix, trace: origin.trace });
            }
            Outcome::Failed(failure) => {
                self.emit(
                    None,
                    format!("No advice: {failure}"),
                    Detail::Rejected { failure, trace: origin.trace },
                );
            }
            _ => {}
        }
    }

    /// Never a command of the user's, never no check, and never the last requirement file.
    fn allowed_part_of(&self, advice: &Advice) -> Fix {
        let ConsultJob { toolchain, cases, purpose, planners_sources, .. } = self.consult_job();
        let projects = toolchain.commands.verify.filter(|_| !toolchain.user_verify);
        let failed = |case: &BlockedCase| match &case.failure {
            Some(Failure::Command(failed)) if failed.source == CommandSource::Project => {
                Some(projects.clone())
            }
            Some(Failure::Command(failed)) if failed.source == CommandSource::Hidden => Some(None),
            Some(Failure::Command(failed)) if failed.source != CommandSource::Setup => {
                Some(case.own_check.clone())
            }
            _ => None,
        };
        let named =
            cases.iter().find(|case| case.task.id.0 == advice.task_id).map(|case| case.own_check.clone());
        let old = named.or_else(|| cases.iter().find_map(failed)).unwrap_or_else(|| projects.clone());
        let mut not_requirements = planners_sources;
        not_requirements.retain(|source| advice.not_requirements.contains(source));
        if purpose.source_files.iter().all(|source| not_requirements.contains(source)) {
            not_requirements.clear();
        }
        Fix {
            setup: command(&advice.setup)
                .filter(|new| !toolchain.user_setup && Some(new) != toolchain.commands.setup.as_ref()),
            check: old.zip(real_check(&advice.verify)).filter(|(old, new)| old != new),
            not_requirements,
        }
    }

    /// No worker starts meanwhile, so none is told of one set of commands and judged by another.
    pub fn apply_fix(&mut self) {
        let is_drained = self.core.running(|label| label.kind.is_worker() || label.kind.is_check()) == 0;
        let Some(fix) = self.run.consultation.fix.take_if(|_| is_drained && !self.core.policy.errand) else {
            return;
        };
        let is_affected = |task: &&Task| {
            let has = |old: &String| self.checks_for([*task]).iter().any(|check| check.command == *old);
            fix.setup.is_some()
                || !fix.not_requirements.is_empty()
                || fix.check.as_ref().is_some_and(|(old, _)| has(old))
        };
        let reopened: Vec<_> =
            self.stuck_tasks().filter(is_affected).map(|task| task.spec.id.clone()).collect();
        let message = self.mend(&fix);
        reopened.iter().for_each(|id| self.reopen_for_checks(id));
        self.stop_asking();
        let consultation = &mut self.run.consultation;
        consultation.fixes = consultation.fixes.saturating_add(1);
        (consultation.reopened, consultation.awaits_dispatch) = (reopened.clone(), false);
        self.notice(format!("To unblock {}, {message}.", text::list(&reopened)));
        self.emit(None, format!("Applied the fix: {message}"), Detail::ConsultationApplied { fix, reopened });
    }

    /// Work that failed only its checks goes back to them, and needs no worker if they pass now.
    pub fn reopen_for_checks(&mut self, id: &TaskId) {
        let Some(task) = self.run.task_mut(id) else { return };
        let failed_checks = matches!(failure_of(task), Some(Failure::Command(_)));
        task.reopen();
        if let Some(attempt) = task.attempt.as_mut().filter(|attempt| failed_checks && attempt.has_edits()) {
            (attempt.stage, attempt.setback) = (Stage::Queued, None);
        }
    }

    pub fn record_fix_integrated(&mut self, id: &TaskId) {
        let consultation = &mut self.run.consultation;
        if consultation.reopened.contains(id) {
            (consultation.reopened, consultation.awaits_dispatch) = (Vec::new(), true);
            self.emit(Some(id), "passed with the corrected set-up".into(), Detail::ConsultationIntegrated {});
        }
    }

    pub fn record_dispatch_after_fix(&mut self, id: &TaskId, kind: OperationKind) {
        if kind == OperationKind::Work && std::mem::take(&mut self.run.consultation.awaits_dispatch) {
            self.emit(
                Some(id),
                "is the first to start since the fix".into(),
                Detail::ConsultationDispatched {},
            );
        }
    }
}

fn failure_of(task: &Task) -> Option<&Failure> {
    Some(&task.attempt.as_ref()?.setback.as_ref()?.failure)
}
