//! Records the errors of steps that Looper can do without, such as removing a temporary file.

use std::fmt::Display;

use crate::model::Result;

pub trait LogError {
    /// Writes an error to the trace as "cannot `action`", and goes on.
    fn log_error(self, action: &str);
}

impl<T, E: Display> LogError for Result<T, E> {
    fn log_error(self, action: &str) {
        if let Err(error) = self {
            tracing::debug!(%error, "cannot {action}");
        }
    }
}
