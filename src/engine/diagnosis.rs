//! What a diagnosis may and may not bring about. It can send work to the checks, never past them.

use std::sync::Arc;

use super::planning::{command, real_check};
use super::turn::{Origin, Turn};
use crate::model::{
    Approver, BlockReason, CommandSource, Detail, Diagnosis, DiagnosisVerdict, Failure, Fix, Obstacle,
    Outcome, Stage, TaskId, text,
};

const MAX_COMMAND_FIXES: u32 = 2;

impl Turn<'_> {
    pub fn diagnosis_outcome(&mut self, id: &TaskId, outcome: Outcome, origin: Origin) {
        let Some(setback) = self.attempt_mut(id).and_then(|attempt| attempt.setback.as_mut()) else {
            return self.repair(id);
        };
        match outcome {
            Outcome::Diagnosed(diagnosis) => {
                setback.advice = Some(format!("{}\n{}", diagnosis.cause, diagnosis.advice).trim().to_owned());
                let failure = setback.failure.clone();
                let (verdict, cause) = (diagnosis.verdict, diagnosis.cause.clone());
                let message = format!("diagnosis: {}", text::headline(&cause));
                self.emit(Some(id), message, Detail::Diagnosed { verdict, cause, trace: origin.trace });
                self.take_diagnosis(id, diagnosis, &failure);
            }
            Outcome::Failed(failure) => {
                setback.advice = Some(String::new());
                self.emit(
                    Some(id),
                    format!("no diagnosis: {failure}"),
                    Detail::Rejected { failure, trace: origin.trace },
                );
                self.repair(id);
            }
            _ => {}
        }
    }

    fn take_diagnosis(&mut self, id: &TaskId, diagnosis: Diagnosis, failure: &Failure) {
        match (diagnosis.verdict, failure) {
            (DiagnosisVerdict::Approve, Failure::Weakening(suspicion)) => {
                self.grant(id, suspicion.clone(), Approver::Review, diagnosis.cause)
            }
            (DiagnosisVerdict::Blocked, Failure::Weakening(_)) => self.dispute_change(id),
            (DiagnosisVerdict::Blocked, Failure::Claim(claim)) => {
                let question = [diagnosis.unblock_when, claim.unblock_when.clone()]
                    .into_iter()
                    .find(|question| !question.trim().is_empty());
                let blockers = [diagnosis.cause].into_iter().chain(claim.blockers.clone()).collect();
                self.block(
                    id,
                    BlockReason::CannotSatisfy,
                    Obstacle { blockers, unblock_when: question.unwrap_or_default() },
                );
            }
            (DiagnosisVerdict::Blocked, _) => {
                let blockers = vec![diagnosis.cause, failure.to_string()];
                self.block(
                    id,
                    BlockReason::Diagnosis,
                    Obstacle { blockers, unblock_when: diagnosis.unblock_when },
                );
            }
            (DiagnosisVerdict::AlreadyDone | DiagnosisVerdict::Approve, Failure::NoChange) => {
                let Some(attempt) = self.attempt_mut(id) else { return };
                attempt.stage = Stage::Queued;
                attempt.summary = format!("No change was needed. {}", diagnosis.cause);
            }
            (DiagnosisVerdict::FixCommands, Failure::Command(failed)) => {
                self.fix_commands(id, &diagnosis, &failed.source)
            }
            _ => self.repair(id),
        }
    }

    /// Replaces only commands that the planner chose, and never with nothing.
    fn fix_commands(&mut self, id: &TaskId, diagnosis: &Diagnosis, failed: &CommandSource) {
        let toolchain = self.toolchain();
        let old_check = match failed {
            CommandSource::Setup | CommandSource::Hidden => None,
            CommandSource::Project => toolchain.commands.verify.filter(|_| !toolchain.user_verify),
            CommandSource::Task(owner) => {
                self.run.tasks.get(owner).and_then(|task| task.scope.as_ref()?.verify.clone())
            }
        };
        let setup = command(&diagnosis.setup)
            .filter(|new| !toolchain.user_setup && Some(new) != toolchain.commands.setup.as_ref());
        let check = old_check.zip(real_check(&diagnosis.verify)).filter(|(old, new)| old != new);
        let Some(attempt) = self.attempt_mut(id) else { return };
        if attempt.command_fixes >= MAX_COMMAND_FIXES || (setup.is_none() && check.is_none()) {
            return self.repair(id);
        }
        attempt.command_fixes += 1;
        (attempt.stage, attempt.setback) = (Stage::Queued, None);

        let fix = Fix { setup, check, ..Fix::default() };
        let message = self.mend(&fix);
        self.notice(format!("After a diagnosis of {id}, {message}."));
        self.emit(
            Some(id),
            message,
            Detail::CommandsFixed { setup: fix.setup, verify: fix.check.map(|(_, new)| new) },
        );
    }

    /// Corrects the planner's choices, and says how.
    pub fn mend(&mut self, fix: &Fix) -> String {
        let mut changes = Vec::new();
        if let Some(setup) = &fix.setup {
            self.run.commands.setup = Some(setup.clone());
            changes.push(format!("setup is now `{}`", text::headline(setup)));
        }
        if let Some((old, new)) = &fix.check {
            self.replace_check(old, new);
            changes.push(format!("check is now `{}`", text::headline(new)));
        }
        if !fix.not_requirements.is_empty() {
            self.run.not_requirements.extend(fix.not_requirements.iter().cloned());
            changes.push(format!(
                "source {} no longer counts as a requirement",
                text::list(&fix.not_requirements)
            ));
        }
        self.retry_failures();
        format!("the planner's {}", changes.join(", and its "))
    }

    /// A wrong command is wrong for every task that has it.
    fn replace_check(&mut self, old: &str, new: &str) {
        if self.run.commands.verify.as_deref() == Some(old) {
            self.run.commands.verify = Some(new.to_owned());
        }
        for task in self.run.tasks.values_mut() {
            if task.scope.as_ref().is_some_and(|scope| scope.verify.as_deref() == Some(old))
                && let Some(scope) = &mut Arc::make_mut(task).scope
            {
                scope.verify = Some(new.to_owned());
            }
        }
    }
}
