//! The page's files, compiled in.

macro_rules! files {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("page/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "style.css",
    "icon.svg",
    "main.js",
    "api.js",
    "dom.js",
    "format.js",
    "parts.js",
    "controls.js",
    "overview.js",
    "chart.js",
    "tasks.js",
    "graph.js",
    "task.js",
    "diff.js",
    "timeline.js",
    "activity.js",
    "log.js",
    "json.js"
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
