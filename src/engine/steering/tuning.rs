//! The settings that a dashboard changes while a controller runs. All but the number of workers are terms.

use crate::engine::context::runs::Runs;
use crate::engine::context::shared::Shared;
use crate::engine::limits::budget;
use crate::engine::terms::start_terms;
use crate::model::{AgentName, Agents, ExitReason, LiveSettings, Problem, Result, Terms, text};

pub fn current(shared: &Shared) -> LiveSettings {
    let worker = Agents::of(&shared.terms, &shared.settings.known_agents).worker;
    let model = worker.model().unwrap_or_default().to_owned();
    LiveSettings {
        jobs: shared.settings.workers,
        agent: worker.name(),
        model,
        budget: shared.terms.settings().budget(),
    }
}

/// What is running is left as it is.
pub fn change(runs: &mut Runs, wanted: LiveSettings) -> Result<String> {
    if runs.shared.is_one_off() {
        return Err(Problem::new(
            "Looper is not running",
            "Start it with those settings, or put them in looper.toml.",
        ));
    }
    let old = current(&runs.shared);
    if wanted.agent != old.agent {
        require_usable(&Agents::of(&runs.shared.terms, &runs.shared.settings.known_agents), &wanted.agent)?;
    }
    if wanted.budget != old.budget
        && runs.with_current(|cx| budget::cannot_be_measured(cx, &wanted.budget)) == Some(true)
    {
        return Err(Problem::new(
            "an agent's usage cannot be measured, so that limit would stop the run at once",
            "Set a limit on the runtime too.",
        ));
    }
    let with_changes = |terms: &Terms, takes_budget: bool| {
        terms.edited(|values| {
            if (&wanted.agent, &wanted.model) != (&old.agent, &old.model) {
                values.choose_worker(&wanted.agent, &wanted.model);
            }
            if takes_budget {
                values.change_budget(&old.budget, &wanted.budget);
            }
        })
    };
    runs.shared.terms = with_changes(&runs.shared.terms, true);
    let main = runs.main_id();
    runs.with_each(|cx| {
        if cx.is_active && (cx.is_current() || cx.run.is_pending_beside()) {
            start_terms::change(cx, with_changes(&cx.run.terms, main.as_ref() == Some(&cx.run.id)));
        }
    });
    runs.shared.settings.workers = wanted.jobs.max(1);
    // The new budget is judged afresh.
    runs.shared.draining.take_if(|exit| exit.reason == ExitReason::Budget);
    runs.with_current(|cx| cx.memory.draining.take_if(|exit| exit.reason == ExitReason::Budget));
    Ok(format!("From now on: {}. The number of workers holds until Looper ends.", current(&runs.shared)))
}

pub fn require_usable(agents: &Agents, agent: &AgentName) -> Result<()> {
    let usable = agents.usable_names();
    if usable.contains(agent) {
        return Ok(());
    }
    let choice = if usable.is_empty() { "none".into() } else { text::list(usable) };
    Err(Problem::new(
        format!("{agent} is not among the agents that were installed when Looper started"),
        format!("Those are: {choice}."),
    ))
}
