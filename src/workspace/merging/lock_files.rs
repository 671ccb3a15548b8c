//! Where lock files conflict, Looper never puts their lines together: two valid ones need not make a third.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};

/// A lock file's name, its manifest's, and a command that adds what the manifests ask for and upgrades nothing else.
const TOOLS: [(&str, &str, &str); 4] = [
    ("Cargo.lock", "Cargo.toml", "cargo update --workspace"),
    ("package-lock.json", "package.json", "npm install --package-lock-only --ignore-scripts --no-audit"),
    ("pnpm-lock.yaml", "package.json", "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts"),
    ("uv.lock", "pyproject.toml", "uv lock"),
];
const ENDINGS: [&str; 6] =
    [".lock", ".lockb", ".lockfile", "-lock.json", "-lock.yaml", "npm-shrinkwrap.json"];

pub fn is_lock_file(path: &[u8]) -> bool {
    ENDINGS.iter().any(|ending| path.ends_with_str(ending))
}

/// `None` if the task has changed no manifest. Its change is then one that only the lock file holds, such as an upgrade.
pub fn command_for(path: &[u8], changed: &[BString]) -> Option<String> {
    let path = path.to_str().ok()?;
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let (_, manifest, command) = TOOLS.iter().find(|(own, ..)| *own == name)?;
    let is_manifest = |path: &BString| {
        path.starts_with_str(folder) && path.rsplit_str("/").next() == Some(manifest.as_bytes())
    };
    changed
        .iter()
        .any(is_manifest)
        .then(|| format!("cd {} && {command}", shell_words::quote(&format!("./{folder}"))))
}

pub fn keeps_a_replaced_line(base: &[u8], task: &[u8], made: &[u8]) -> bool {
    // An entry of a JSON list gets a comma when another is added after it.
    let [base, task, made] = [base, task, made].map(|text| {
        HashSet::<_>::from_iter(text.lines().map(|line| line.trim_with(|c| c == ',' || c.is_whitespace())))
    });
    base.difference(&task).any(|line| made.contains(line))
}

#[test]
fn an_upgrade_that_the_new_lock_file_lacks_is_noticed() {
    assert!(keeps_a_replaced_line(b"a 1\n", b"a 2\nb 1\n", b"a 1\nb 1\nc 1\n"));
    assert!(!keeps_a_replaced_line(b"a 1\n", b"a 1,\nb 1\n", b"a 1,\nb 1,\nc 1\n"));
}

#[test]
fn a_lock_file_is_made_anew_only_for_a_changed_manifest() {
    let command = |path: &str, changed: &str| command_for(path.as_bytes(), &[changed.into()]);
    assert_eq!(
        command("a b/Cargo.lock", "a b/c/Cargo.toml").unwrap(),
        "cd './a b/' && cargo update --workspace"
    );
    assert_eq!(command("a/Cargo.lock", "b/Cargo.toml"), None);
    assert_eq!(command("Cargo.lock", "src/main.rs"), None);
    assert_eq!(command("yarn.lock", "package.json"), None);
}
