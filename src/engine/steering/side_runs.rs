//! A second task file: opens a run for it beside the current one, or takes up the one that it has already.

use crate::engine::attempt::block;
use crate::engine::context::run_context::RunContext;
use crate::engine::context::runs::Runs;
use crate::engine::context::shared::{Shared, next_serial};
use crate::engine::interface::Mode;
use crate::engine::source::task_file::reading;
use crate::engine::terms::start_terms;
use crate::model::{
    Branch, Destination, Detail, Location, Offer, Problem, Result, Run, SideRunRequest, Source,
    TaskFileSource, Terms,
};

pub fn open(runs: &mut Runs, request: SideRunRequest) -> Result<String> {
    let SideRunRequest { task_file, folder, base, branch, link, new_run, has_file, offer } = request;
    let shared = &runs.shared;
    if (shared.is_ending() && !shared.is_one_off())
        || shared.options.mode == Mode::Objectives
        || shared.options.plan_only
    {
        return Err(Problem::new(
            "the running Looper takes no further plan",
            "Run `looper wait`, and then this command again.",
        ));
    }
    let earlier = shared.state.backlogs().find(|run| run.task_file == task_file).map(|run| run.id.clone());
    match earlier {
        Some(id) if !new_run => {
            return runs.with(&id, |cx| take_up_again(cx, &offer)).unwrap_or(Ok(String::new()));
        }
        Some(id) => drop(runs.with(&id, reading::give_up_file)),
        None => {}
    }
    if !has_file {
        return Ok(format!("The run of {task_file} is set aside."));
    }
    let Shared { state, facts, terms, now, .. } = &mut runs.shared;
    let terms = Terms::offered(&offer).inheriting(terms);
    terms.require_complete(|_| true)?;
    let (id, answer) = (
        facts.session.run(next_serial(&mut state.serials.runs)),
        format!("{task_file} will be delivered to {branch}"),
    );
    let source = Source::TaskFile(TaskFileSource { is_side_run: true, ..TaskFileSource::default() });
    let (destination, location) =
        (Destination::on(Branch::named(branch), link), Location { task_file, folder });
    state
        .runs
        .insert(id.clone(), Run::new(id.clone(), *now, terms, source, destination, location, base.clone()));
    runs.with(&id, |cx| {
        cx.memory.sync.needs_look = true;
        cx.emit(
            None,
            format!("Run {id} starts beside the others"),
            Detail::RunStarted { run: id.clone(), base },
        );
    });
    Ok(answer + ".")
}

/// It does for one run what a new start of Looper would.
fn take_up_again(cx: &mut RunContext, offer: &Offer) -> Result<String> {
    let terms = cx.run.terms.amended(offer, |_| true);
    terms.require_complete(|_| true)?;
    start_terms::change(cx, terms);
    (cx.memory.stopping, cx.memory.draining, cx.memory.sync.needs_look) = (None, None, true);
    block::reopen_denied_tasks(cx);
    Ok(format!("The run of {} goes on, and delivers to {}.", cx.run.task_file, cx.run.destination))
}
