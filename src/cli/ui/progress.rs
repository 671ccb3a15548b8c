//! The live account of a run: a line for each event, and on a terminal a spinner for each operation.

use std::collections::HashMap;
use std::time::Duration;

use crossterm::style::{ContentStyle, Stylize};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use tracing::level_filters::LevelFilter;

use super::{output, summary};
use crate::controller::Progress;
use crate::model::{Detail, Event, Failure, Label, OperationId, Settings, State, spending, text};

const FAILURE_LINES: usize = 12;

pub struct ProgressPrinter {
    quiet: bool,
    verbose: bool,
    /// How many operations are running.
    busy: usize,
    /// Whether the run was complete at the last summary, and what needed the user.
    last_summary: Option<(bool, Vec<crate::model::Attention>)>,
    spinner_area: MultiProgress,
    spinners: HashMap<OperationId, ProgressBar>,
}

impl ProgressPrinter {
    pub fn new(settings: &Settings) -> Self {
        // Spinners would draw over the lines that tracing prints.
        let is_tracing = LevelFilter::current() != LevelFilter::OFF;
        let target = if settings.quiet || is_tracing {
            ProgressDrawTarget::hidden()
        } else {
            ProgressDrawTarget::stderr()
        };
        let spinner_area = MultiProgress::with_draw_target(target);
        Self {
            quiet: settings.quiet,
            verbose: settings.verbose,
            busy: 0,
            last_summary: None,
            spinner_area,
            spinners: HashMap::new(),
        }
    }
}

impl Progress for ProgressPrinter {
    fn event(&mut self, event: &Event, state: &State) {
        let Some(line_style) =
            style_of(event).or(self.verbose.then(|| ContentStyle::new().dim())).filter(|_| !self.quiet)
        else {
            return;
        };
        let time = ContentStyle::new().dim().apply(output::local_time(event.time, "%H:%M:%S"));
        let mut lines = format!("{time} {}", line_style.apply(text::one_line(&event.message)));
        if let Some(spent) = event.detail.trace().and_then(spending::of_call) {
            lines += &format!(" {}", ContentStyle::new().dim().apply(format!("({spent})")));
        }
        let details = match &event.detail {
            Detail::Integrated { .. } => state
                .live_runs()
                .filter(|run| Some(&run.id) == event.run.as_ref())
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
            lines += &format!("\n{}", ContentStyle::new().dim().apply(output::indent(&details, 11)));
        }
        self.spinner_area.suspend(|| output::note(lines));
    }

    fn started(&mut self, label: &Label) {
        self.busy += 1;
        if label.kind.is_bookkeeping() || self.spinner_area.is_hidden() {
            return;
        }
        let style =
            ProgressStyle::with_template("{elapsed:>6.dim} {spinner:.cyan} {prefix:.bold} {wide_msg:.dim}");
        let task = label.task.as_ref().map(|task| format!("{task} ")).unwrap_or_default();
        let spinner = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
            .with_prefix(format!("{task}{}", label.kind.shown()));
        let spinner = self.spinner_area.add(spinner);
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
            self.spinner_area.remove(&spinner);
        }
    }

    fn idle(&mut self, state: &State) {
        // With schedules, the run becomes idle again and again with nothing new to sum up.
        let current = Some((state.is_fulfilled(), state.attention()));
        if std::mem::replace(&mut self.last_summary, current.clone()) != current || state.schedules.is_empty()
        {
            self.spinner_area.suspend(|| summary::print_closing(state, None, None));
        }
    }

    fn interrupted(&mut self) {
        if !self.quiet && self.busy > 0 {
            self.spinner_area.suspend(|| {
                output::note(
                    "Stopping, and saving the agents' files. A second Ctrl-C leaves at once, without them.",
                )
            });
        }
    }
}

impl Drop for ProgressPrinter {
    fn drop(&mut self) {
        self.spinners.values().for_each(ProgressBar::finish_and_clear);
    }
}

/// The style of an event's line, or `None` for events that only `--verbose` shows.
fn style_of(event: &Event) -> Option<ContentStyle> {
    use Detail::*;
    match &event.detail {
        // The line before it has said that the checks passed.
        CheckReused { .. } if event.task.is_some() => None,
        Candidate { joined, .. } if !joined.is_empty() => Some(ContentStyle::new()),
        Session { .. }
        | Resume { .. }
        // The command has said so before it started the controller.
        | TermsChanged { .. }
        | Shutdown { .. }
        | Checkpoint { .. }
        | Runtime { .. }
        | Candidate { .. }
        | FormatStarted { .. }
        | RegenerationStarted { .. }
        | Placed { .. }
        | Publishing { .. }
        | PublicationDeferred { .. }
        | Stalled { .. } => None,
        Integrated { .. } | Complete { .. } => Some(ContentStyle::new().dark_green()),
        Proved { proof, .. } if proof.facts.needs_test_changes => Some(ContentStyle::new().dark_yellow()),
        Blocked { .. } | Fault { .. } | Paused { .. } => Some(ContentStyle::new().dark_red()),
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
        | Waiting { .. } => Some(ContentStyle::new().dark_yellow()),
        _ => Some(ContentStyle::new()),
    }
}
