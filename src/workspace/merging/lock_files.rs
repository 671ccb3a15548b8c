//! Lock files are never merged by their lines: two valid ones need not make a third.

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
