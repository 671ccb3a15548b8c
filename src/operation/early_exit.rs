//! Lets any step of an operation end the whole operation with `?`.

use crate::model::{Failure, NoResult, Problem, Result};

/// Why an operation ends before its last step.
pub enum EarlyExit {
    /// The work is at fault.
    Failed(Box<Failure>),
    NoResult(Box<NoResult>),
}

pub type StepResult<T> = Result<T, EarlyExit>;

/// Separates a failure of the work, which is a result, from an end with no result.
pub fn into_result<T>(steps: StepResult<T>) -> Result<Result<T, Failure>, NoResult> {
    match steps {
        Ok(value) => Ok(Ok(value)),
        Err(EarlyExit::Failed(failure)) => Ok(Err(*failure)),
        Err(EarlyExit::NoResult(reason)) => Err(*reason),
    }
}

/// Why a script could not run, for a step whose failure is only recorded.
pub fn cause_of(reason: &NoResult) -> &str {
    if let NoResult::Fault(problem) = reason { &problem.cause } else { "it was interrupted" }
}

impl From<NoResult> for EarlyExit {
    fn from(reason: NoResult) -> Self {
        Self::NoResult(Box::new(reason))
    }
}

impl From<Problem> for EarlyExit {
    fn from(problem: Problem) -> Self {
        NoResult::Fault(problem).into()
    }
}

impl From<Failure> for EarlyExit {
    fn from(failure: Failure) -> Self {
        Self::Failed(Box::new(failure))
    }
}
