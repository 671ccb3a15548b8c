//! A run's plan as text.

use crossterm::style::{Stylize, style};

use super::output::indent;
use crate::model::{Run, Task, text};
use crate::report::PlanView;

pub fn describe(run: &Run, workers: usize) -> String {
    let (PlanView { rounds, left, .. }, terms) = (PlanView::of(run, usize::MAX), &run.terms);
    let count = text::count(rounds.iter().map(Vec::len).sum(), "task");
    let heading = format!(
        "The plan in {}: {count} for agents, at most {workers} at once, delivered to {}",
        run.task_file, run.destination
    );
    let mut lines = vec![style(text::one_line(&heading)).bold().to_string()];
    lines.extend((!run.purpose.goal.is_empty()).then(|| text::headline(&run.purpose.goal)));
    for (index, round) in rounds.iter().enumerate() {
        let when = if index == 0 { "First" } else { "Then" };
        lines.push(format!(
            "\n{}",
            style(format!("{when}{}:", if round.len() > 1 { ", side by side" } else { "" })).bold()
        ));
        for start in round {
            lines.push(named(start.task));
            lines.extend(start.wait.iter().map(|wait| indent(wait, 6)));
            let check = start.task.own_check().map_or("only the project's", String::as_str);
            lines.push(labelled("check", check, 6));
        }
    }
    if !left.is_empty() {
        lines.push(format!("\n{}", style("Not until you act:").bold()));
        for (task, why) in left {
            lines.extend([named(task), indent(&why, 6)]);
        }
    }
    lines.push(format!("\n{}", style("The project's commands:").bold()));
    let checks = Some(terms.project_checks().join("\n")).filter(|checks| !checks.is_empty());
    for (name, command) in [("setup", terms.setup()), ("format", terms.format()), ("check", checks.as_ref())]
    {
        lines.push(labelled(name, command.map_or("none", String::as_str), 2));
    }
    lines.extend(run.health.red_base().map(|red| indent(&format!("Before any work, {}.", red.failure), 2)));
    lines.join("\n")
}

fn named(task: &Task) -> String {
    format!("  {}  {}", task.spec.id, text::headline(&task.spec.contract.title))
}

fn labelled(name: &str, command: &str, spaces: usize) -> String {
    format!("{:spaces$}{name}: {}", "", indent(command, spaces + name.len() + 2).trim_start())
}
