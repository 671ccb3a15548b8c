//! The rules of the source tree, as `docs/internals/architecture.md` states them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A folder imports only from rows below its own.
const ROWS: &[&[&str]] = &[
    &["cli"],
    &["tui", "web", "node"],
    &["controller"],
    &["operation", "report"],
    &["engine", "agent", "backlog", "forge", "store", "workspace"],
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
        let must_be_pure = matches!(folder.as_str(), "engine" | "model") && !is_test_code(&path);
        assert!(!must_be_pure || !impure.is_match(&text), "{} is not pure", path.display());
    }
}

fn is_test_code(path: &Path) -> bool {
    path.iter()
        .rev()
        .take_while(|part| *part != "src")
        .any(|part| part == "simulation" || part == "tests" || part == "tests.rs")
}

/// Spells out the braces of a `use`: `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn paths_in(import: &str) -> Vec<String> {
    let Some(close) = import.find('}') else {
        return import.split(',').map(|path| path.trim().to_owned()).collect();
    };
    let open = import[..close].rfind('{').unwrap();
    let start = import[..open].rfind(['{', ',']).map_or(0, |at| at + 1);
    let items: Vec<_> = import[open + 1..close]
        .split(',')
        .map(|item| format!("{}{}", &import[start..open], item.trim()))
        .collect();
    paths_in(&format!("{}{}{}", &import[..start], items.join(","), &import[close + 1..]))
}

/// The file of the innermost module on `path`, as `file` means it. Absent for another crate.
fn file_named_by(file: &Path, path: &str) -> Option<PathBuf> {
    let own = if file.ends_with("mod.rs") { file.parent()?.to_owned() } else { file.with_extension("") };
    let file_of = |module: &Path| {
        [module.with_extension("rs"), module.join("mod.rs")].into_iter().find(|file| file.is_file())
    };
    let mut module = if path.starts_with("crate::") {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
    } else {
        own.clone()
    };
    for part in path.split("::").filter(|part| !["crate", "self", ""].contains(part)) {
        match part {
            "super" => drop(module.pop()),
            _ if file_of(&module.join(part)).is_some() => module.push(part),
            _ => break,
        }
    }
    file_of(&module).filter(|_| module != own)
}

/// The types of `model` refer to each other, and all its files name them through `model/mod.rs`.
#[test]
fn no_files_import_each_other_in_a_circle() {
    let import = Regex::new(r"(?m)^use ([^;]*);").unwrap();
    let mut imports = BTreeMap::new();
    for (_, file, text) in sources().into_iter().filter(|(_, file, _)| !is_test_code(file)) {
        let paths = import.captures_iter(&text).flat_map(|found| paths_in(&found[1]));
        imports
            .insert(file.clone(), paths.filter_map(|path| file_named_by(&file, &path)).collect::<Vec<_>>());
    }
    assert!(imports.values().flatten().count() > imports.len());
    // Files that import none of the rest are taken away, until only circles and what leads into them are left.
    while let Some(free) =
        imports.iter().find(|(_, used)| !used.iter().any(|file| imports.contains_key(file)))
    {
        imports.remove(&free.0.clone());
    }
    while let Some(unused) = imports.keys().find(|file| !imports.values().flatten().any(|used| used == *file))
    {
        imports.remove(&unused.clone());
    }
    assert!(imports.is_empty(), "these import each other: {:#?}", imports.keys());
}

#[test]
fn files_stay_small() {
    for (_, path, text) in sources() {
        assert!(text.lines().count() <= LONGEST_FILE, "{} has grown past one job", path.display());
    }
}
