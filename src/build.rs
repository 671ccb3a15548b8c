//! Records which revision a binary was built from.

use std::path::Path;
use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    // A copy of the sources inside someone else's repository must not report that one's revision.
    Path::new(".git").exists().then_some(())?;
    let output = Command::new("git").arg("--no-optional-locks").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() {
    let revision = git(&["rev-parse", "HEAD"]).unwrap_or_else(|| "unknown".into());
    let modified =
        git(&["status", "--porcelain", "--untracked-files=no"]).is_some_and(|changes| !changes.is_empty());
    println!("cargo::rustc-env=LOOPER_REVISION={revision}");
    println!("cargo::rustc-env=LOOPER_MODIFIED={modified}");
    let moves_with_head =
        git(&["rev-parse", "--git-path", "logs/HEAD"]).filter(|path| Path::new(path).exists());
    for path in ["src", "Cargo.toml", "Cargo.lock"].into_iter().chain(moves_with_head.as_deref()) {
        println!("cargo::rerun-if-changed={path}");
    }
}
