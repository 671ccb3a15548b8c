//! Lets any step of an operation end the whole operation with `?`.

use crate::model::{Failure, Outcome, Problem, Result};

/// An outcome that cuts the operation short, so that `?` can carry it out.
pub struct EarlyExit(pub Box<Outcome>);

pub type StepResult<T> = Result<T, EarlyExit>;

impl EarlyExit {
    /// Why it ended, for a step whose failure is only recorded.
    pub fn cause(&self) -> &str {
        if let Outcome::Fault(problem) = self.0.as_ref() { &problem.cause } else { "it was interrupted" }
    }
}

impl From<Outcome> for EarlyExit {
    fn from(outcome: Outcome) -> Self {
        Self(Box::new(outcome))
    }
}

impl From<Problem> for EarlyExit {
    fn from(problem: Problem) -> Self {
        Outcome::Fault(problem).into()
    }
}

impl From<Failure> for EarlyExit {
    fn from(failure: Failure) -> Self {
        Outcome::Failed(failure).into()
    }
}
