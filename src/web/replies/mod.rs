//! Reports, cut to what one view of the page needs, so that a large backlog is not sent again and again.

mod activity;
mod needs;
mod overview;
mod plan;
mod report;
mod runs;
mod task;

pub use activity::Activity;
pub use overview::Summary;
pub use plan::Plan;
pub use report::Report;
pub use runs::RunRow;
pub use task::TaskDetail;

/// The page's scripts are type-checked against these.
#[test]
fn the_published_schemas_include_the_pages() {
    use crate::report::{FileDiff, LogFiles, Page, Patch, Timeline, schemas};

    #[derive(schemars::JsonSchema)]
    #[expect(dead_code, reason = "only its schema is wanted")]
    struct Api {
        overview: overview::Overview,
        report: Option<Report>,
        plan: Option<Plan>,
        runs: Vec<RunRow>,
        tasks: Vec<task::TaskRow>,
        task: TaskDetail,
        files: Vec<FileDiff>,
        patch: Patch,
        timeline: Timeline,
        activity: Activity,
        logs: LogFiles,
        page: Page,
        order: super::requests::PageRequest,
    }
    schemas::require_current("web", &schemas::of::<Api>());
}
