//! Keeps the user's working directory and the run's line in step: their edits in, checked work out.

use super::Opening;
use super::turn::Turn;
use crate::model::{
    AttentionKind, CommitId, ContractHash, DeliverJob, Detail, FinishStage, Integration, Job, Line,
    Observation, ObserveJob, Occasion, OperationKind, Outcome, Publication, PublishJob, PublishMode,
    QueueState, Receipt, Status, Verdict, carrier, text,
};

/// A file that is different at this many looks in a row is restless.
const LOOKS_TO_BE_RESTLESS: u32 = 3;
/// After this many returns to its checks, a candidate is published around the user's edits.
const MAX_DISPLACEMENTS: u32 = 5;

impl Turn<'_> {
    /// Returns whether the line is known to be current, so that work may be built on it.
    pub fn follow_checkout(&mut self) -> bool {
        if let Some(delivery) = self.run.delivery.clone() {
            return self.follow_branch(delivery);
        }
        if self.core.is_running(OperationKind::Observe) {
            return false;
        }
        if self.core.is_running(OperationKind::Publish) {
            return !self.core.needs_look && !self.core.resuming;
        }
        let checkout = self.run.checkouts.get(&self.core.place.checkout).cloned();
        if std::mem::take(&mut self.core.needs_look) {
            let branch = self.run.branch.clone();
            let job = match self.run.publication.clone() {
                Some(publication) => self.publish_job(&publication, PublishMode::Resume),
                None => {
                    let (line, obstructed) = (self.run.line(), self.core.obstructed.clone());
                    Job::Observe(ObserveJob::Follow {
                        line,
                        branch,
                        checkout,
                        obstructed,
                        resolution: self.take_resolution(),
                    })
                }
            };
            self.launch(None, job);
            return false;
        }
        if self.core.checkout_hold.is_some() {
            return false;
        }
        if checkout.is_some_and(|checkout| checkout.published != self.run.accepted) {
            self.publish(self.run.accepted.clone(), Vec::new(), PublishMode::Around);
        }
        true
    }

    /// Publishes the entries at the front of the queue that have passed.
    pub fn publish_passed(&mut self) {
        if self.run.publication.is_some() {
            return;
        }
        let results: Vec<_> = (0..self.run.queue.len()).map_while(|index| self.result_of(index)).collect();
        let (Some(first), Some((_, last))) = (self.run.queue.first(), results.last()) else { return };
        let mode =
            if first.displaced >= MAX_DISPLACEMENTS { PublishMode::Around } else { PublishMode::Exact };
        self.publish(last.checked_commit.clone(), results, mode);
    }

    fn result_of(&self, index: usize) -> Option<(ContractHash, Receipt)> {
        let (entry, carrier) = (&self.run.queue[index], carrier(&self.run.queue, index));
        let QueueState::Passed { candidate: checked, pass, evidence, riders, .. } = &carrier.state else {
            return None;
        };
        let (candidate, is_rider) = (entry.state.candidate()?, carrier.task != entry.task);
        let task = self.run.tasks.get(&entry.task)?;
        let attempt = task.attempt.as_ref()?;
        let receipt = Receipt {
            run: self.run.id.clone(),
            task: entry.task.clone(),
            attempt: attempt.id.clone(),
            verdict: if pass.checks.is_empty() && pass.hidden_checks.is_empty() {
                Verdict::Unchecked
            } else if is_rider {
                Verdict::PassedInBatch
            } else {
                Verdict::Passed
            },
            undoes: attempt.undoes.clone(),
            base: candidate.base.clone(),
            commit: is_rider.then(|| candidate.commit.clone()),
            checked_commit: checked.commit.clone(),
            tree: checked.tree.clone(),
            covers: riders.iter().chain([&carrier.task]).cloned().collect(),
            setup: pass.setup.clone(),
            checks: pass.checks.clone(),
            cache: pass.cache,
            flaky: pass.flaky,
            hidden_checks: pass.hidden_checks.clone(),
            approval: candidate.approval.clone(),
            assessment: pass.assessment.clone(),
            ran_on: pass.ran_on.clone(),
            agent: attempt.agent.clone(),
            repairs: attempt.repairs,
            usage: attempt.usage.clone(),
            evidence: evidence.as_ref().map(|evidence| evidence.reference.clone()),
        };
        Some((task.contract_hash.clone(), receipt))
    }

    fn publish(&mut self, to: CommitId, results: Vec<(ContractHash, Receipt)>, mode: PublishMode) {
        let checkout = self.core.place.checkout.clone();
        let held = self.run.checkouts.get(&checkout).map(|known| known.published.clone());
        let Some(from) = held.or(self.run.delivery.as_ref().map(|_| self.run.accepted.clone())) else {
            return;
        };
        let tasks: Vec<_> = results.iter().map(|(_, receipt)| receipt.task.clone()).collect();
        let publication = Publication { checkout, from, to: to.clone(), results };
        self.launch(None, self.publish_job(&publication, mode));
        self.run.publication = Some(publication);
        let what = if tasks.is_empty() { "the accepted work".to_owned() } else { text::list(&tasks) };
        self.emit(
            None,
            format!("Publishing {what} as {}", to.short()),
            Detail::Publishing { commit: to, tasks },
        );
    }

    fn publish_job(&self, publication: &Publication, mode: PublishMode) -> Job {
        if let Some(delivery) = self.run.delivery.clone() {
            return Job::Deliver(DeliverJob { delivery, to: publication.to.clone() });
        }
        let restless = self.core.edit_streaks.iter().filter(|(_, looks)| **looks >= LOOKS_TO_BE_RESTLESS);
        Job::Publish(PublishJob {
            from: Line { base: self.run.base.clone(), tip: publication.from.clone() },
            to: publication.to.clone(),
            branch: self.run.branch.clone(),
            mode,
            restless: restless.map(|(path, _)| path.clone()).collect(),
        })
    }

    pub fn checkout_outcome(&mut self, kind: OperationKind, outcome: Outcome) {
        match outcome {
            Outcome::Observed(observation) => self.observed(observation),
            Outcome::Published(commit) => self.published(commit),
            Outcome::Outdated => {
                self.defer_publication();
                self.core.needs_look = true;
            }
            Outcome::Held(attention) if self.run.delivery.is_some() => self.branch_is_taken(attention),
            Outcome::Held(attention) => {
                if kind == OperationKind::Publish && !self.core.resuming {
                    let target = self.defer_publication();
                    self.core.obstructed = target.filter(|_| attention.kind == AttentionKind::PathInTheWay);
                }
                self.core.checkout_hold = Some(attention);
            }
            _ => {}
        }
    }

    pub fn observed(&mut self, observation: Observation) {
        let Observation { line, checkout, edited, lost, overruled, withheld, .. } = observation;
        (self.core.checkout_hold, self.core.obstructed) = (None, None);
        if self.core.opening == Opening::AfterLook {
            (self.core.opening, self.core.needs_look) = (Opening::Now, true);
            return;
        }
        if !overruled.is_empty() {
            let (paths, commit) = (text::list(&overruled), checkout.published.short());
            self.report_restored(&format!("Wrote back {paths}; what was there is in commit {commit}."));
        }
        self.run.checkouts.insert(self.core.place.checkout.clone(), checkout);
        if line.tip != self.run.accepted {
            self.run.accepted = line.tip.clone();
            let sources = self.run.requirement_files();
            let requirements_changed =
                sources.iter().any(|source| edited.iter().any(|path| path == source.as_ref()));
            // A complete run is not reopened by the user's further work on the code. And since something
            // may be changing files all the time, only an answer to a question renews the allowance of rounds.
            match self.run.finish.stage {
                _ if requirements_changed => self.restart_finish_for_user(),
                FinishStage::Disputed { .. } => self.restart_finish_for_user(),
                FinishStage::Unreviewed => self.restart_finish(),
                FinishStage::Complete { .. } => {}
            }
            let streak =
                |path: &String| (path.clone(), self.core.edit_streaks.get(path).map_or(1, |looks| looks + 1));
            self.core.edit_streaks = edited.iter().map(streak).collect();
            let message = if edited.is_empty() {
                "Recorded the working directory".to_owned()
            } else {
                format!("Took in your edits to {}", text::list(&edited))
            };
            self.emit(None, message, Detail::OutsideEdits { commit: line.tip });
        }
        self.reopen_lost(&lost);
        self.announce_withheld(None, &withheld);
    }

    fn defer_publication(&mut self) -> Option<CommitId> {
        let commit = self.run.publication.take()?.to;
        if !std::mem::take(&mut self.core.resuming) {
            self.run.queue.iter_mut().for_each(|entry| entry.displaced = entry.displaced.saturating_add(1));
        }
        let message = "Publication put off: the working directory needs another look";
        self.emit(None, message.into(), Detail::PublicationDeferred { commit: commit.clone() });
        Some(commit)
    }

    fn published(&mut self, held: CommitId) {
        let Some(Publication { checkout, to, results, .. }) = self.run.publication.take() else { return };
        self.core.needs_look |= std::mem::take(&mut self.core.resuming) || held != to;
        self.core.checkout_hold = None;
        if let Some(delivery) = &mut self.run.delivery {
            delivery.at = Some(to.clone());
        }
        if let Some(checkout) = self.run.checkouts.get_mut(&checkout) {
            checkout.published = held;
        }
        if results.is_empty() {
            return self.emit(
                None,
                "The working directory is up to date".into(),
                Detail::CheckoutUpdated { commit: to },
            );
        }
        for (contract_hash, receipt) in results {
            self.integrate(contract_hash, receipt);
        }
        // The final check is to see whatever the publication wrote around.
        self.core.needs_look |= !self.run.has_unfinished_work();
    }

    fn integrate(&mut self, contract_hash: ContractHash, receipt: Receipt) {
        let (id, attempt, commit) =
            (receipt.task.clone(), receipt.attempt.clone(), receipt.own_commit().clone());
        let (unchecked, is_undo) = (receipt.verdict == Verdict::Unchecked, receipt.undoes.is_some());
        self.run.accepted = commit.clone();
        if !unchecked {
            self.integrated_with(&receipt.checked_commit, receipt.cache);
        }
        self.run.totals.count(self.core.now, |counts| &mut counts.integrations);
        // A job that runs all night must not buy a review each time.
        if !self.run.tasks.get(&id).is_some_and(|task| task.is_scheduled()) {
            self.count_for_review(&id, receipt.assessment.as_ref());
            self.restart_finish();
        } else if self.run.finish.stage == FinishStage::Unreviewed
            && !self.core.is_running(OperationKind::Review)
        {
            self.restart_finish();
        }
        let Some(task) = self.run.task_mut(&id) else { return };
        task.integrations.push(Integration {
            commit: commit.clone(),
            time: self.core.now,
            contract_hash,
            lost: false,
            requeued: false,
            receipt,
        });
        if is_undo {
            self.halt(&id);
            self.emit(Some(&id), "undone".into(), Detail::Integrated { attempt, commit });
            return self.undone(&id);
        }
        // The user may have rewritten the task while its files were being written.
        if !task.is_proven() {
            let message = "published for its earlier wording, and still open";
            return self.emit(Some(&id), message.into(), Detail::Integrated { attempt, commit });
        }
        task.status = Status::Done;
        let message = format!(
            "done{}: {}",
            if unchecked { ", unchecked" } else { "" },
            text::headline(&task.spec.contract.title)
        );
        let unread: Vec<_> =
            std::mem::take(&mut task.notes).into_iter().filter(|note| !note.delivered).collect();
        for note in unread {
            self.notice(format!(
                "{id} was done before any agent saw your note: {}",
                text::headline(&note.text)
            ));
        }
        self.halt(&id);
        self.notify_of(&id, Occasion::Done);
        let finished = self.run.task_mut(&id).and_then(|task| task.attempt.take());
        self.emit(Some(&id), message, Detail::Integrated { attempt, commit });
        self.record_fix_integrated(&id);
        self.take_follow_ups(&id, finished.map(|attempt| attempt.follow_ups).unwrap_or_default(), true);
    }
}
