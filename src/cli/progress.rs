//! The live account of a run: a line for each event, and on a terminal a spinner for each operation.

use std::collections::HashMap;
use std::time::Duration;

use console::Style;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{output, summary};
use crate::controller::Progress;
use crate::model::{Detail, Event, Failure, Label, OperationId, Settings, State, text};
use crate::report::spending;

const FAILURE_LINES: usize = 12;

pub struct Display {
    quiet: bool,
    verbose: bool,
    /// Operations that are running.
    busy: usize,
    summed_up: Option<(bool, Vec<crate::model::Attention>)>,
    area: MultiProgress,
    spinners: HashMap<OperationId, ProgressBar>,
}

impl Display {
    pub fn new(settings: &Settings) -> Self {
        let target = if settings.quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let area = MultiProgress::with_draw_target(target);
        Self {
            quiet: settings.quiet,
            verbose: settings.verbose,
            busy: 0,
            summed_up: None,
            area,
            spinners: HashMap::new(),
        }
    }
}

impl Progress for Display {
    fn event(&mut self, event: &Event, state: &State) {
        let Some(look) =
            look(&event.detail).or(self.verbose.then(|| Style::new().dim())).filter(|_| !self.quiet)
        else {
            return;
        };
        let time = Style::new().dim().for_stderr().apply_to(output::local_time(event.time, "%H:%M:%S"));
        let mut lines = format!("{time} {}", look.for_stderr().apply_to(text::one_line(&event.message)));
        if let Some(spent) = event.detail.trace().and_then(spending::of_call) {
            lines += &format!(" {}", Style::new().dim().for_stderr().apply_to(format!("({spent})")));
        }
        let details = match &event.detail {
            Detail::Integrated { .. } => state
                .runs()
                .filter(|run| event.task.as_ref().is_some_and(|id| run.tasks.contains_key(id)))
                .take(1)
                .map(|run| spending::so_far(&run.totals.usage, run.totals.times.active_seconds))
                .collect(),
            Detail::CheckFailed { failure: Failure::Command(failure), .. }
            | Detail::Probed { failure: Some(failure), .. } => {
                let all: Vec<_> = failure
                    .excerpt
                    .lines()
                    .map(text::headline)
                    .filter(|line| line.contains(char::is_alphanumeric))
                    .collect();
                all[all.len().saturating_sub(FAILURE_LINES)..].join("\n")
            }
            Detail::Waiting { attention } => {
                attention.iter().map(|item| text::headline(&item.message) + "\n").collect()
            }
            _ => String::new(),
        };
        if !details.is_empty() {
            lines += &format!("\n{}", Style::new().dim().for_stderr().apply_to(output::indent(&details, 11)));
        }
        self.area.suspend(|| output::note(lines));
    }

    fn started(&mut self, label: &Label) {
        self.busy += 1;
        if label.kind.is_bookkeeping() || self.area.is_hidden() {
            return;
        }
        let style =
            ProgressStyle::with_template("{elapsed:>6.dim} {spinner:.cyan} {prefix:.bold} {wide_msg:.dim}");
        let task = label.task.as_ref().map(|task| format!("{task} ")).unwrap_or_default();
        let spinner = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
            .with_prefix(format!("{task}{}", label.kind.role()));
        let spinner = self.area.add(spinner);
        spinner.enable_steady_tick(Duration::from_millis(120));
        self.spinners.insert(label.id.clone(), spinner);
    }

    fn activity(&mut self, operation: &OperationId, words: &str) {
        if let Some(spinner) = self.spinners.get(operation) {
            spinner.set_message(text::headline(words));
        }
    }

    fn ended(&mut self, operation: &OperationId) {
        self.busy -= 1;
        if let Some(spinner) = self.spinners.remove(operation) {
            spinner.finish_and_clear();
            self.area.remove(&spinner);
        }
    }

    fn idle(&mut self, state: &State) {
        // With jobs, the run comes to rest again and again with nothing new to sum up.
        let gist = Some((state.is_fulfilled(), state.attention()));
        if std::mem::replace(&mut self.summed_up, gist.clone()) != gist || state.schedules.is_empty() {
            self.area.suspend(|| summary::print_closing(state, None));
        }
    }

    fn interrupted(&mut self) {
        if !self.quiet && self.busy > 0 {
            self.area.suspend(|| {
                output::note(
                    "Stopping, and saving the agents' files. A second Ctrl-C leaves at once, without them.",
                )
            });
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.spinners.values().for_each(ProgressBar::finish_and_clear);
    }
}

/// Absent for events that only `--verbose` shows.
fn look(detail: &Detail) -> Option<Style> {
    use Detail::*;
    match detail {
        Session { .. }
        | Resume { .. }
        | Shutdown { .. }
        | Checkpoint { .. }
        | Runtime { .. }
        | Candidate { .. }
        | Placed { .. }
        | Publishing { .. }
        | PublicationDeferred { .. }
        | Stalled { .. } => None,
        Integrated { .. } | Complete { .. } => Some(Style::new().green()),
        Blocked { .. } | Fault { .. } | Paused { .. } => Some(Style::new().red()),
        CheckFailed { .. }
        | BatchFailed { .. }
        | Conflict { .. }
        | Rejected { .. }
        | Withheld { .. }
        | Backoff { .. }
        | NodeLost { .. }
        | BudgetReached { .. }
        | RedBase { .. }
        | SetupFailed { .. }
        | ResourceCleanupError { .. }
        | HookFailed { .. }
        | Waiting { .. } => Some(Style::new().yellow()),
        _ => Some(Style::new()),
    }
}
