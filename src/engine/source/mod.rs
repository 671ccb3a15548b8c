//! Where a run's work comes from. A source is a module that implements [`SourceSteps`], and a line in [`steps_of`].

pub mod labelled;
mod objective;
pub mod steps;
pub mod task_file;

use crate::engine::source::steps::SourceSteps;
use crate::model::{Run, Source};

pub fn steps_of(run: &Run) -> &'static dyn SourceSteps {
    match run.source {
        Source::TaskFile(_) => &task_file::Steps,
        Source::Objective(_) => &objective::Steps,
    }
}
