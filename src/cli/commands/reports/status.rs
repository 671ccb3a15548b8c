//! `looper status`.

use crate::cli::run_choice::RunChoice;
use crate::cli::ui::{output, summary};
use crate::model::{Result, text};
use crate::report::{Observer, OperationLine, ProcessState, RunView, Snapshot, StatusReport};
use crate::store;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunChoice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Observer { view, repository, .. } = arguments.run.observer()?;
    let report = StatusReport::new(&view)
        .with_gc_advice(repository.as_ref())
        .with_later_edits(&view, repository.as_ref());
    if arguments.json {
        return output::json(&report);
    }
    let report = report.with_landings(&view, repository.as_ref());
    let mut lines = Vec::from_iter(report.goal.iter().map(|goal| format!("Goal: {}", text::headline(goal))));
    let observation = &report.observation;
    if let Some(controller) = &observation.controller {
        let state = match observation.snapshot {
            Snapshot::Current if observation.operations.is_empty() => ", and has nothing to do",
            Snapshot::Current => "",
            _ => ", but does not say what it is doing",
        };
        lines.push(format!("Looper is running as process {}{state}.", controller.pid));
    } else if view.has_crashed() {
        lines.push("Looper is not running. It crashed or was killed.".into());
    }
    lines.extend(
        observation
            .other_build()
            .map(|build| format!("  It is Looper {build}, and this is {}.", observation.executable)),
    );
    lines.extend(observation.operations.iter().map(|operation| describe(operation, &view)));
    let mut others = repository.as_ref().map(store::run_ids).transpose()?.unwrap_or_default();
    others.retain(|id| !view.state.runs.contains_key(id));
    lines.extend(
        (!others.is_empty()).then(|| {
            format!("The repository has other runs, which `--run ID` shows: {}", text::list(others))
        }),
    );
    let context = lines.into_iter().fold(String::new(), |all, line| format!("{all}\n{line}"));
    let gap = if context.is_empty() { "" } else { "\n" };
    output::result(format_args!(
        "{}{gap}{context}\n\n{}",
        summary::describe(&report),
        summary::next_step(&report)
    ));
    Ok(())
}

fn describe(operation: &OperationLine, view: &RunView) -> String {
    let ago = |time| text::span(view.now.duration_since(time).as_secs_f64());
    let facts = if operation.process == ProcessState::Missing {
        vec!["its process is gone".to_owned()]
    } else if let Some(pid) = operation.pid.filter(|_| view.has_crashed()) {
        vec![format!("still running as process {pid}, which the next `looper` ends")]
    } else if operation.queued {
        vec![operation.activity.clone().unwrap_or("queued".into())]
    } else {
        let output = operation
            .last_output_at
            .map_or("with no output yet".into(), |time| format!("with its last output {} ago", ago(time)));
        operation
            .activity
            .clone()
            .into_iter()
            .chain(operation.started.map(|time| format!("for {}", ago(time))))
            .chain(operation.node.as_ref().map(|node| format!("on {node}")))
            .chain([output])
            .collect()
    };
    format!("  {}: {}.", operation.name(), text::list(facts))
}
