//! Every run of the repository, to choose one from.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Result, Run};
use crate::report::{Observer, RunLine};

#[derive(Serialize, JsonSchema)]
pub struct RunRow {
    #[serde(flatten)]
    line: RunLine,
    /// How many of its tasks wait for the user.
    needs: usize,
    /// Another run has taken its place.
    is_earlier: bool,
}

impl RunRow {
    /// Newest first.
    pub fn all(observer: &Observer) -> Result<Vec<Self>> {
        let (state, finished) = (&observer.view.state, observer.finished_runs()?);
        let attention = state.attention();
        let row = |run: &Run| Self {
            line: RunLine::new(run),
            needs: attention.iter().filter(|item| item.run.as_ref() == Some(&run.id)).count(),
            is_earlier: !state.live_runs().any(|live| live.id == run.id),
        };
        let mut rows: Vec<_> = state.runs.values().chain(finished.iter()).map(row).collect();
        rows.sort_by_key(|row| Reverse(row.line.started));
        Ok(rows)
    }
}
