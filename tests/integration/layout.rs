//! The rules of the source tree, as `docs/architecture.md` states them.

use std::path::{Path, PathBuf};

use regex::Regex;

/// A folder imports only from rows below its own.
const ROWS: &[&[&str]] = &[
    &["cli"],
    &["tui", "web", "node"],
    &["controller"],
    &["operation", "report"],
    &["engine", "agent", "backlog", "store", "workspace"],
    &["git", "runtime", "runner"],
    &["process", "config"],
    &["model"],
];
const LONGEST_FILE: usize = 500;

/// Each source file with its folder and its text.
fn sources() -> Vec<(String, PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut pending, mut found) = (vec![root.clone()], Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let folder =
                path.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap().to_owned();
            found.push((folder, path.clone(), std::fs::read_to_string(path).unwrap()));
        }
    }
    found.retain(|(folder, ..)| !matches!(folder.as_str(), "bin" | "lib.rs" | "build.rs"));
    assert!(found.len() > ROWS.len());
    found
}

#[test]
fn imports_run_one_way() {
    let row = |folder: &str| {
        ROWS.iter().position(|row| row.contains(&folder)).unwrap_or_else(|| panic!("{folder} has no row"))
    };
    let import = Regex::new(r"\bcrate::(\w+|\{)").unwrap();
    for (folder, path, text) in sources() {
        for used in
            import.captures_iter(&text).map(|found| found[1].to_owned()).filter(|used| *used != folder)
        {
            let allowed = row(&used) > row(&folder)
                && (folder != "engine" || used == "model")
                && (folder != "operation" || used != "store");
            assert!(allowed, "{} imports {used}", path.display());
        }
    }
}

#[test]
fn only_git_knows_git_and_the_engine_knows_no_world() {
    let impure = Regex::new(r"std::(fs|io|process|thread|env)\b|::now\(|fastrand").unwrap();
    for (folder, path, text) in sources() {
        assert!(
            folder == "git" || !(text.contains("gix::") || text.contains(r#"Command::new("git")"#)),
            "{}",
            path.display()
        );
        let must_be_pure =
            matches!(folder.as_str(), "engine" | "model") && !path.parent().unwrap().ends_with("simulation");
        assert!(!must_be_pure || !impure.is_match(&text), "{} is not pure", path.display());
    }
}

#[test]
fn files_stay_small() {
    for (_, path, text) in sources() {
        assert!(text.lines().count() <= LONGEST_FILE, "{} has grown past one job", path.display());
    }
}
