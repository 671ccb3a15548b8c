//! Where checked work goes. A destination is a module that implements [`DestinationSteps`], and a line in [`steps_of`].

pub mod branch;
pub mod obstacles;
mod publication;
pub mod pull_request;
pub mod working_directory;

use crate::engine::context::run_context::RunContext;
use crate::engine::destination::publication::DestinationSteps;
use crate::model::{Destination, Run};

pub fn steps_of(run: &Run) -> &'static dyn DestinationSteps {
    match run.destination {
        Destination::WorkingDirectory(_) => &working_directory::Steps,
        Destination::Branch(_) => &branch::Steps,
        Destination::PullRequest(_) => &pull_request::Steps,
    }
}

/// Delivers the entries at the front of the queue that have passed.
pub fn publish_passed(cx: &mut RunContext) {
    let results = publication::passed_results(cx.run);
    if let Some((_, last)) = results.last().filter(|_| cx.run.publication.is_none()) {
        steps_of(cx.run).publish(cx, last.checked_commit.clone(), results);
    }
}
