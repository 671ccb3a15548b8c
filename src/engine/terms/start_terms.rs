//! What the settings of a start mean for the terms of each run. The command line asks this too, to say what will change.

use std::collections::BTreeMap;

use crate::engine::context::run_context::RunContext;
use crate::engine::context::runs::Runs;
use crate::engine::context::shared::Shared;
use crate::engine::interface::{Mode, StartFacts, StartOptions};
use crate::engine::source::task_file::identity;
use crate::model::{
    Detail, Offer, Run, RunId, Settings, Sharing, State, TaskFileState, TermChange, Terms, Unmeasured, text,
};

pub struct StartTerms {
    /// The controller's own: those of the current run if that goes on, and otherwise those that a new run gets.
    pub own: Terms,
    pub by_run: BTreeMap<RunId, Terms>,
}

impl StartTerms {
    /// `task_file` is what the start finds where its task file should be.
    pub fn of(
        state: &State,
        offer: &Offer,
        settings: &Settings,
        options: &StartOptions,
        facts: &StartFacts,
        task_file: &TaskFileState,
    ) -> Self {
        // Flags that were typed for another backlog must not change this run.
        let goes_on = |run: &&Run| match options.mode {
            Mode::AllRuns => !options.new_run && identity::goes_on_with(run, settings, facts, task_file),
            Mode::Objectives => false,
            Mode::OneOff => true,
        };
        let current = state
            .current_run()
            .filter(goes_on)
            .map(|run| (&run.id, run.terms.amended(offer, |_| !options.is_for_side_run)));
        let own = current
            .as_ref()
            .map_or_else(|| Terms::offered(offer), |(_, terms)| terms.without_planned_commands());
        let terms_of = |run: &Run| match &current {
            Some((id, terms)) if **id == run.id => terms.clone(),
            _ if run.source.objective().is_some()
                && run.is_pending_beside()
                && options.mode.works_on(run, state) =>
            {
                run.terms.amended(offer, |setting| setting.sharing == Sharing::Agent).inheriting(&own)
            }
            // This takes no new value, but still holds a fetched run to this machine's isolation.
            _ => run.terms.amended(offer, |_| false),
        };
        Self { by_run: state.runs.iter().map(|(id, run)| (id.clone(), terms_of(run))).collect(), own }
    }
}

pub fn apply(runs: &mut Runs, task_file: &TaskFileState) {
    let Shared { state, options, settings, facts, .. } = &runs.shared;
    let Some(offer) = &options.offer else { return };
    let StartTerms { own, by_run } = StartTerms::of(state, offer, settings, options, facts, task_file);
    runs.shared.terms = own;
    for (id, terms) in by_run {
        runs.with(&id, |cx| {
            // Another agent or model may report what it uses.
            let is_about_agents = |change: &TermChange| {
                change.name.contains("agent") || ["model", "smart"].contains(&change.name.as_str())
            };
            if terms.values().changes_since(cx.run.terms.values()).iter().any(is_about_agents) {
                cx.run.retries.unmeasured = Unmeasured::default();
            }
            change(cx, terms)
        });
    }
}

/// Gives the run the user's new terms. Returns whether any differs.
pub fn change(cx: &mut RunContext, terms: Terms) -> bool {
    let changes = terms.values().changes_since(cx.run.terms.values());
    cx.run.terms = terms;
    if changes.is_empty() {
        return false;
    }
    cx.emit(
        None,
        format!("The run's settings have changed: {}", text::list(&changes)),
        Detail::TermsChanged { changes },
    );
    true
}

/// Makes an earlier run live again, for as long as a request is about it.
pub fn bring_back(shared: &mut Shared, mut run: Run) {
    let offer = shared.options.offer.as_ref();
    run.terms = offer.map(|offer| run.terms.amended(offer, |_| false)).unwrap_or(run.terms);
    shared.state.runs.entry(run.id.clone()).or_insert(run);
}
