//! An inspection in words, for the command, the dashboard and a handoff alike.

use std::collections::HashSet;

use jiff::tz::TimeZone;

use super::inspection::{AttemptReport, FileChange, Inspection, Relative};
use crate::model::{Failure, Receipt, spending, text};

pub(in crate::report) const BLOCKED: &str = "Blocked";
/// Beyond this, `--json` has the rest.
const MOST_LISTED: usize = 200;

/// A titled block of lines, with every control character escaped.
pub struct Section {
    pub title: String,
    pub lines: Vec<(Tone, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Quiet,
    Good,
    Bad,
    /// Something to type.
    Action,
}

impl Section {
    fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), lines: Vec::new() }
    }

    fn add(mut self, tone: Tone, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for text in texts {
            self.lines.extend(
                text.as_ref()
                    .lines()
                    .flat_map(|line| line.split('\r'))
                    .map(|line| (tone, text::as_shown(line))),
            );
        }
        self
    }

    fn list(self, items: impl ExactSizeIterator<Item = String>) -> Self {
        let more = items
            .len()
            .checked_sub(MOST_LISTED)
            .filter(|more| *more > 0)
            .map(|more| format!("and {more} more"));
        self.add(Tone::Plain, items.take(MOST_LISTED)).add(Tone::Quiet, more)
    }
}

impl Inspection {
    pub fn heading(&self) -> String {
        format!("{} {}", self.id, text::headline(&self.contract.title))
    }

    /// What needs the operator comes first.
    pub fn sections(&self, zone: &TimeZone) -> Vec<Section> {
        let relatives = |title, tasks: &[Relative]| {
            Section::new(title).list(
                tasks
                    .iter()
                    .map(|task| format!("{:<7}  {}  {}", task.status, task.id, text::headline(&task.title))),
            )
        };
        let files = self.changed_files.iter().map(|file| {
            let letter = match file.change {
                FileChange::Added => 'A',
                FileChange::Modified => 'M',
                FileChange::Deleted => 'D',
            };
            format!("{letter} {}", text::one_line(&file.path))
        });
        let running = self
            .running
            .iter()
            .filter(|operation| operation.process != crate::report::run::observation::ProcessState::Missing)
            .map(|operation| {
                format!("{}: {}", operation.kind.shown(), operation.activity.as_deref().unwrap_or("not seen"))
            });
        let findings = self.findings.iter().map(|finding| format!("{}: {}", finding.title, finding.evidence));
        let mut sections = vec![
            Section::new(BLOCKED).add(Tone::Bad, &self.blockers),
            Section::new("How to unblock")
                .add(Tone::Action, self.action.as_ref().or(Some(&self.unblock_when))),
            Section::new("Running").add(Tone::Good, running),
            self.contract(),
            Section::new("What started it").add(Tone::Plain, &self.items),
            Section::new("Its reply").add(Tone::Plain, &self.reply),
            relatives("Depends on", &self.depends_on),
            relatives("Needed by", &self.dependants),
            Section::new("Your notes").add(Tone::Plain, &self.notes),
            Section::new("Later findings").add(Tone::Plain, findings),
            self.repair_feedback(),
            self.receipts.iter().fold(
                Section::new("Checks").add(
                    Tone::Quiet,
                    self.check.iter().map(|check| format!("The task's own check: {check}")),
                ),
                with_receipt,
            ),
            Section::new("Changed files").list(files),
            self.effort(),
        ];
        sections.extend(self.attempts.iter().enumerate().map(|(index, attempt)| steps(index, attempt, zone)));
        sections.retain(|section| !section.lines.is_empty());
        sections
    }

    fn contract(&self) -> Section {
        let (contract, tags) = (&self.contract, text::list(&self.tags));
        let facts = format!(
            "{}, priority {}{}{tags}",
            self.status,
            self.priority,
            if tags.is_empty() { "" } else { ", tagged " }
        );
        Section::new("The task")
            .add(Tone::Plain, [&contract.title])
            .add(Tone::Quiet, [facts])
            .add(Tone::Plain, [&contract.details])
            .add(
                Tone::Plain,
                contract.steps.iter().enumerate().map(|(index, step)| format!("{}. {step}", index + 1)),
            )
            .add(Tone::Quiet, contract.other.iter().map(|(name, value)| format!("{name}: {value}")))
    }

    fn repair_feedback(&self) -> Section {
        let (section, Some(feedback)) = (Section::new("Last failure"), &self.feedback) else {
            return Section::new("");
        };
        let excerpt =
            if let Failure::Command(failed) = &feedback.failure { Some(&failed.excerpt) } else { None };
        let advice = feedback
            .advice
            .iter()
            .filter(|advice| !advice.is_empty())
            .map(|advice| format!("Diagnosis: {advice}"));
        section.add(Tone::Bad, [&feedback.message]).add(Tone::Quiet, excerpt).add(Tone::Plain, advice)
    }

    fn effort(&self) -> Section {
        let timing = &self.timing;
        let parts = [
            ("working", timing.worker_seconds),
            ("checking", timing.check_seconds),
            ("other", timing.other_seconds),
            ("active", timing.active_seconds),
            ("elapsed", timing.elapsed_seconds),
        ];
        let times = text::list(
            parts.into_iter().filter_map(|(name, seconds)| Some(format!("{} {name}", text::span(seconds?)))),
        );
        let counts = format!(
            "{}, {}, {}",
            text::count(timing.attempts as usize, "attempt"),
            text::count(timing.repairs as usize, "repair"),
            spending::calls(&self.usage)
        );
        let unknown = (timing.unknown_ends > 0).then(|| {
            format!(
                "That leaves out {} that a crash cut off",
                text::count(timing.unknown_ends as usize, "operation")
            )
        });
        Section::new("Time and cost")
            .add(Tone::Plain, [times])
            .add(Tone::Quiet, unknown)
            .add(Tone::Plain, timing.available.then_some(counts))
            .add(Tone::Plain, spending::costs(&self.usage))
    }
}

fn with_receipt(section: Section, receipt: &Receipt) -> Section {
    let cache =
        if receipt.cache == crate::model::Cache::Warm { "with cached files" } else { "in a fresh checkout" };
    let flaky = if receipt.flaky { ", at the second try" } else { "" };
    let node = receipt.ran_on.as_ref().map(|node| format!(", on {node}")).unwrap_or_default();
    let commands = receipt.setup.iter().chain(&receipt.checks).map(|ran| {
        let took = if ran.skipped { "done before".into() } else { format!("{:.1}s", ran.seconds) };
        format!("  {} ({took})", text::flattened(&ran.command))
    });
    let red_tests =
        receipt.proof.as_ref().map(|proof| &proof.facts.red_tests).filter(|names| !names.is_empty());
    let review =
        receipt.proof.as_ref().and_then(|proof| proof.review.as_ref()).filter(|said| !said.is_empty());
    let reason =
        receipt.approval.as_ref().map(|approval| &approval.reason).filter(|reason| !reason.is_empty());
    section
        .add(
            Tone::Good,
            [format!("Commit {} {} {cache}{flaky}{node}", receipt.checked_commit.short(), receipt.verdict)],
        )
        .add(
            Tone::Good,
            receipt.proof.iter().map(|proof| format!("Proof: {}", text::one_line(&proof.summary))),
        )
        .add(Tone::Plain, red_tests.map(|names| format!("  From red to green: {}", text::list(names))))
        .add(Tone::Plain, review.map(|said| format!("  The reviewer: {said}")))
        .add(
            Tone::Plain,
            commands.chain(receipt.hidden_checks.iter().map(|name| format!("  {name} (hidden)"))),
        )
        .add(
            Tone::Plain,
            receipt.approval.iter().map(|approval| format!("  Approved: it {}", approval.suspicion)),
        )
        .add(Tone::Plain, reason.map(|reason| format!("  Because: {reason}")))
}

fn steps(index: usize, attempt: &AttemptReport, zone: &TimeZone) -> Section {
    let mut listed = HashSet::new();
    attempt.steps.iter().fold(
        Section::new(format!("Attempt {} ({})", index + 1, attempt.id)),
        |section, step| {
            let at_least = if step.is_cut_off { "at least " } else { "" };
            let time = step.seconds.map(|seconds| format!("{at_least}{}", text::span(seconds)));
            let spent = time.into_iter().chain(step.usage.iter().flat_map(spending::amounts));
            let spent =
                Some(text::list(spent)).filter(|spent| !spent.is_empty()).map(|spent| format!(" ({spent})"));
            let line = format!(
                "{}  {}{}",
                zone.to_datetime(step.time).strftime("%m-%d %H:%M:%S"),
                step.message.replace('\n', &format!("\n{:16}", "")),
                spent.unwrap_or_default()
            );
            section
                .add(if step.failure.is_some() { Tone::Bad } else { Tone::Plain }, [line])
                .add(
                    Tone::Quiet,
                    step.logs
                        .iter()
                        .filter(|log| listed.insert(&log.open_with))
                        .map(|log| format!("  {}", log.open_with)),
                )
                .add(Tone::Quiet, step.pruned.then_some("  Its logs were pruned."))
        },
    )
}
