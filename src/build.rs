//! Records which revision a binary was built from.

use std::path::Path;
use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    // A copy of the sources inside someone else's repository must not report that one's revision.
    Path::new(".git").exists().then_some(())?;
    let output = Command::new("git").arg("--no-optional-locks").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// A field of the record that `cargo package` leaves in the place of `.git`.
fn packaged(field: &str) -> Option<String> {
    let record = std::fs::read_to_string(".cargo_vcs_info.json").ok()?;
    let value = record.split_once(&format!("\"{field}\":"))?.1.lines().next()?;
    Some(value.trim_matches([' ', '"', ',']).to_owned())
}

fn main() {
    let revision =
        git(&["rev-parse", "HEAD"]).or_else(|| packaged("sha1")).unwrap_or_else(|| "unknown".into());
    let modified = match git(&["status", "--porcelain", "--untracked-files=no"]) {
        Some(changes) => !changes.is_empty(),
        None => packaged("dirty").is_some_and(|dirty| dirty == "true"),
    };
    println!("cargo::rustc-env=LOOPER_REVISION={revision}");
    println!("cargo::rustc-env=LOOPER_MODIFIED={modified}");
    let moves_with_head =
        git(&["rev-parse", "--git-path", "logs/HEAD"]).filter(|path| Path::new(path).exists());
    for path in ["src", "Cargo.toml", "Cargo.lock"].into_iter().chain(moves_with_head.as_deref()) {
        println!("cargo::rerun-if-changed={path}");
    }
}
