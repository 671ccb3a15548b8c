//! The page's files, compiled in.

macro_rules! files {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("page/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "controls/dialog.js",
    "controls/offers.js",
    "controls/run.js",
    "controls/task.js",
    "controls/toast.js",
    "controls/words.js",
    "diff/comments.js",
    "diff/files.js",
    "diff/lines.js",
    "header.js",
    "icon.svg",
    "index.html",
    "lib/address.js",
    "lib/api.js",
    "lib/dom.js",
    "lib/format.js",
    "lib/scroll.js",
    "main.js",
    "parts/attempts.js",
    "parts/chart.js",
    "parts/common.js",
    "parts/dispute.js",
    "parts/events.js",
    "parts/graph.js",
    "parts/json.js",
    "parts/log-pane.js",
    "parts/needs.js",
    "parts/proof.js",
    "parts/span.js",
    "styles/base.css",
    "styles/charts.css",
    "styles/code.css",
    "styles/layout.css",
    "views/activity.js",
    "views/log.js",
    "views/overview.js",
    "views/plan.js",
    "views/report.js",
    "views/runs.js",
    "views/task.js",
    "views/tasks.js",
    "views/timeline.js"
];

/// Returns the media type and the content of the file with that name.
pub fn find(name: &str) -> Option<(&'static str, &'static str)> {
    let kind = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    FILES.iter().find(|(own, _)| *own == name).map(|(_, content)| (kind, *content))
}

#[test]
fn every_file_of_the_page_is_compiled_in() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/web/page");
    let entries = walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap);
    assert_eq!(entries.filter(|entry| entry.file_type().is_file()).count(), FILES.len());
}
