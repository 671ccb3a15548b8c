//! A status report as text: what finished, what needs you, and what to type next.

use crossterm::style::{ContentStyle, Stylize, style};
use textwrap::core::display_width;

use super::output::{self, indent};
use crate::git::Repository;
use crate::model::{
    Attention, AttentionKind, BlockReason, Decision, DelayReason, Exit, ExitReason, PullEnd, Run, State,
    Status, TaskId, WithheldReason, spending, text,
};
use crate::report::{RunState, RunView, StatusReport};

/// Beyond this many tasks, the summary leaves the rest to `looper ls`.
const TASKS_SHOWN: usize = 30;

/// Prints the summary when a controller has exited, or with no `exit` when it has become idle.
pub fn print_closing(state: &State, exit: Option<&Exit>, repository: Option<&Repository>) {
    let view = RunView::of(state.clone(), jiff::Timestamp::now());
    let mut report = StatusReport::new(&view).with_gc_advice(repository).with_landings(&view, repository);
    let decisions = state.backlogs().flat_map(Run::tasks).flat_map(Decision::of).count();
    report.notices.extend((decisions > 0).then(|| {
        format!(
            "Workers made {} that the tasks left open. `looper report` lists each.",
            text::count(decisions, "decision")
        )
    }));
    let error = exit.filter(|exit| exit.reason != ExitReason::Budget).and_then(|exit| exit.error.as_ref());
    error.into_iter().for_each(output::error);
    report.attention.retain(|item| error.is_none_or(|error| error.cause != item.message));
    if exit.is_none() && report.state == RunState::Stopped {
        report.state = RunState::Waiting;
    }
    let next = match exit.map(|exit| exit.reason) {
        None if state.live_runs().any(Run::listens_to_forge)
            || state.current.is_none() && state.schedules.is_empty() =>
        {
            "Looper goes on by itself when something happens on the forge. `looper stop` ends it.".to_owned()
        }
        None => "Looper goes on by itself when you change something. `looper stop` ends it.".to_owned(),
        Some(ExitReason::Error) => "Next: fix the error above, then run `looper` to go on.".to_owned(),
        Some(_) => next_step(&report),
    };
    output::result(format_args!("\n{}\n\n{next}", describe(&report)));
}

pub fn next_step(report: &StatusReport) -> String {
    let own = report.runs.iter().find(|run| Some(&run.id) == report.run.as_ref());
    match report.state {
        RunState::Complete if let Some(end) = own.and_then(|run| run.end) => {
            format!("The run is over: {end}.")
        }
        RunState::Complete if let Some(url) = own.and_then(|run| run.pull_request.as_ref()) => {
            let who = if report.observation.controller.is_some() { "Looper" } else { "`looper start`" };
            format!(
                "Next: review {}. {who} acts on comments, failed CI and conflicts there.",
                text::one_line(url)
            )
        }
        RunState::Complete
            if report.statistics.counts.integrations == 0
                && (report.is_landed || report.branch.is_some()) =>
        {
            "This run had nothing to deliver.".into()
        }
        RunState::Complete if report.is_landed => "All of this work is committed.".into(),
        RunState::Complete if report.runs.iter().filter(|run| run.task_file.is_some()).count() > 1 => {
            "Next: `looper report` shows what each run has done. Take a branch with `git merge`.".into()
        }
        RunState::Complete if let Some(branch) = &report.branch => {
            let branch = shell_words::quote(&text::one_line(branch)).into_owned();
            format!(
                "Next: review the branch with `looper report` and `git log -p ..{branch}`, and take it with `git merge {branch}`."
            )
        }
        RunState::Complete => {
            "Next: review the work with `looper report` and `looper diff`, and commit it with `looper land`."
                .into()
        }
        _ if report.observation.controller.is_some() => {
            "Next: `looper tui` or `looper tail --follow` shows what happens.".into()
        }
        _ if report.attention.iter().any(|item| item.kind != AttentionKind::Error) => {
            "Next: deal with what needs you, then run `looper`.".into()
        }
        _ if report.run.is_none() => "Next: `looper` starts a run.".into(),
        _ => "Next: `looper` goes on from here.".into(),
    }
}

pub fn describe(report: &StatusReport) -> String {
    let line_style = match report.state {
        RunState::Running | RunState::Complete => ContentStyle::new().dark_green(),
        RunState::Waiting | RunState::Paused | RunState::Stopping | RunState::Unknown => {
            ContentStyle::new().dark_yellow()
        }
        RunState::Blocked => ContentStyle::new().dark_red(),
        RunState::Stopped => ContentStyle::new(),
    };
    let (done, all) = report.progress();
    let progress = match all {
        0 if !report.schedules.is_empty() => text::count(report.schedules.len(), "schedule"),
        0 if report.state == RunState::Complete => "no task to do".to_owned(),
        0 => "no tasks yet".to_owned(),
        all if all == done && report.state == RunState::Blocked => "every task done".to_owned(),
        all => format!("{done} of {} done", text::count(all, "task")),
    };
    let state = match report.state {
        RunState::Stopped if report.run.is_none() => "No run has started",
        RunState::Stopped => "The run is stopped",
        RunState::Running => "The run is going on",
        RunState::Waiting => "The run is waiting",
        RunState::Paused => "The run is paused",
        RunState::Stopping => "The run is stopping",
        RunState::Blocked => "The run is blocked",
        RunState::Complete => "The run is complete",
        RunState::Unknown => "The state of the run is unknown",
    };
    let progress = if all == 0 && report.run.is_none() && report.schedules.is_empty() {
        String::new()
    } else {
        format!(", with {progress}")
    };
    let mut lines = vec![format!("{}{progress}.", line_style.bold().apply(state))];
    lines.extend(Some(needs(&report.attention)).filter(|needs| !needs.is_empty()).map(|needs| needs + "\n"));
    lines.extend(task_lines(report));
    lines.extend(run_lines(report));
    lines.extend(pull_request_lines(report));
    let unmet =
        report.judgement.iter().flat_map(|judgement| &judgement.criteria).filter(|criterion| !criterion.met);
    let unmet: String = unmet.map(|unmet| format!("\n  {}", text::headline(&unmet.criterion))).collect();
    lines.extend(
        (!unmet.is_empty()).then(|| format!("\n{}{unmet}", style("Criteria that are not met:").bold())),
    );
    let schedules: String = report
        .schedules
        .iter()
        .map(|schedule| {
            format!("\n  {}", text::headline(&format!("{}: {}", schedule.name, schedule.description)))
        })
        .collect();
    lines.extend((!schedules.is_empty()).then(|| format!("\n{}{schedules}", style("Schedules:").bold())));
    let notes: String = report
        .notes
        .iter()
        .map(|note| {
            let whose = if Some(&note.run) == report.run.as_ref() {
                String::new()
            } else {
                format!(" (in run {})", note.run)
            };
            format!("\n  {note}{whose}")
        })
        .collect();
    lines.extend((!notes.is_empty()).then(|| {
        format!("\n{} (`looper note --withdraw N` takes one back){notes}", style("Your notes:").bold())
    }));
    for wait in &report.waits {
        let what = if wait.reason == DelayReason::UsageLimit {
            "has reached its usage limit"
        } else {
            "cannot reach its provider"
        };
        let until = output::local_time(wait.until, "%a %H:%M:%S");
        lines.push(format!(
            "\n{} {what}, and is not called before {until}:\n{}",
            wait.agent,
            indent(&wait.message, 2)
        ));
    }

    let withheld = (!report.withheld.is_empty()).then(|| {
        let may_be_added = report.withheld.iter().any(|file| file.reason != WithheldReason::Included);
        let remedy = if may_be_added { " A file of yours is taken once you `git add` it." } else { "" };
        format!("These files are withheld from git: {}.{remedy}", text::list(&report.withheld))
    });
    let notices: Vec<_> = report.notices.iter().chain(&withheld).map(|notice| indent(notice, 2)).collect();
    if !notices.is_empty() {
        lines.push(format!("\n{}\n{}", style("Worth knowing:").bold(), notices.join("\n")));
    }
    lines.extend(
        spending::of_run(
            &report.statistics.counts,
            &report.statistics.usage,
            &report.statistics.usage_of,
            report.timing.active_seconds.unwrap_or_default(),
        )
        .map(|lines| format!("\n{lines}")),
    );
    lines.join("\n")
}

/// The "Needs you" section, which is empty if nothing does.
pub fn needs(attention: &[Attention]) -> String {
    let mut items: String = attention
        .iter()
        .take(TASKS_SHOWN)
        .map(|item| format!("\n{}\n{}", indent(&item.message, 2), indent(&item.action, 4)))
        .collect();
    let more = attention.len().saturating_sub(TASKS_SHOWN);
    items.extend((more > 0).then(|| format!("\n  and {more} more; `looper status --json` has them all")));
    if items.is_empty() { items } else { format!("\n{}{items}", style("Needs you:").bold()) }
}

/// Only where there is more than one backlog to tell apart.
fn run_lines(report: &StatusReport) -> Option<String> {
    let lines = report.runs.iter().filter_map(|run| {
        let (place, end) = (
            run.branch.as_deref().unwrap_or("the working directory"),
            if run.is_complete { ", complete" } else { "" },
        );
        let line = format!(
            "{}  {} to {place}: {} of {} done{end}",
            run.id,
            run.task_file.as_ref()?,
            run.tasks_done,
            run.tasks
        );
        Some(indent(&line, 2))
    });
    let lines: Vec<_> = lines.collect();
    (lines.len() > 1).then(|| {
        format!("\n{} (--run takes the id or the file)\n{}", style("Runs:").bold(), lines.join("\n"))
    })
}

fn pull_request_lines(report: &StatusReport) -> Option<String> {
    let lines = report.runs.iter().filter_map(|run| {
        let issue = run.issue.map(|issue| format!(" for issue {issue}")).unwrap_or_default();
        let end = run
            .end
            .map(|end| if end == PullEnd::Merged { ", merged" } else { ", closed" })
            .unwrap_or_default();
        Some(format!("\n  {}{issue}{end}", text::one_line(run.pull_request.as_ref()?)))
    });
    let lines: String = lines.collect();
    (!lines.is_empty()).then(|| format!("\n{}{lines}", style("Pull requests:").bold()))
}

fn task_lines(report: &StatusReport) -> Vec<String> {
    let mut tasks: Vec<_> = report.tasks.iter().collect();
    if tasks.len() > TASKS_SHOWN {
        tasks.sort_by_key(|task| {
            [Status::Blocked, Status::Doing, Status::Todo, Status::Done].map(|status| status != task.status)
        });
    }
    let hidden = tasks.split_off(tasks.len().min(TASKS_SHOWN)).len();
    let width = id_width(tasks.iter().map(|task| &task.id));
    let rows = tasks.iter().map(|task| {
        let waiting = if let Some(next) = &task.delivered_with {
            format!(" (delivered with {next})")
        } else if task.reason == Some(BlockReason::Cancelled) {
            " (cancelled)".to_owned()
        } else if let Some(cause) = &task.held_up_by {
            format!(" (waits for {cause})")
        } else if task.waiting_for.is_empty() {
            task.branch
                .as_ref()
                .map(|branch| format!(" (for {})", text::one_line(branch)))
                .unwrap_or_default()
        } else {
            format!(" (after {})", text::list(&task.waiting_for))
        };
        let under_the_title = " ".repeat("  blocked  ".len() + width + 2);
        let proof = task
            .proof
            .iter()
            .map(|proof| format!("\n{under_the_title}{}", style(text::one_line(&proof.summary)).dim()));
        format!(
            "  {}{}{}",
            row(&task.id, width, task.status, &task.title),
            style(waiting).dim(),
            proof.collect::<String>()
        )
    });
    rows.chain((hidden > 0).then(|| format!("  and {hidden} more; `looper ls` lists them all"))).collect()
}

pub fn id_width<'a>(ids: impl Iterator<Item = &'a TaskId>) -> usize {
    const WIDEST: usize = 24;
    ids.map(|id| display_width(&id.to_string())).max().unwrap_or(0).min(WIDEST)
}

pub fn row(id: &TaskId, id_width: usize, status: Status, title: &str) -> String {
    let line_style = match status {
        Status::Todo => ContentStyle::new(),
        Status::Doing => ContentStyle::new().dark_cyan(),
        Status::Blocked => ContentStyle::new().dark_red(),
        Status::Done => ContentStyle::new().dark_green(),
    };
    let id = id.to_string();
    let padding = " ".repeat(id_width.saturating_sub(display_width(&id)));
    format!("{}  {id}{padding}  {}", line_style.apply(format!("{status:<7}")), text::headline(title))
}
