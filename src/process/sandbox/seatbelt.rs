//! The back end for macOS.

use std::ffi::{OsStr, OsString};
use std::process::Command;

use super::policy::{Access, Policy, shared_temp_folders};

const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// A later rule wins. Launch Services and Apple events would have a program outside act for the child.
/// Bash 3.2 ignores `TMPDIR` for a here-document. It takes `/var/tmp`, if `access` says that it may write there.
const START: &str = r#"(version 1)
(allow default)
(deny file-write* signal lsopen appleevent-send job-creation)
(allow signal (target same-sandbox))
(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|dtracehelper|fd/[0-9]+)$"))
(allow file-write-data (literal "/private/var/tmp"))
(allow file-write* (regex #"^/private/var/tmp/sh-thd-[0-9]+$"))
"#;
const OFFLINE: &str = "(deny network-outbound (remote ip))\n";

pub fn command(policy: &Policy, program: &OsStr) -> Command {
    let (profile, paths) = profile(policy);
    let mut command = Command::new(PROGRAM);
    command.args(["-p", &profile]);
    for (index, path) in paths.iter().enumerate() {
        command.arg([OsStr::new(&format!("-DPATH{index}=")), path].join(OsStr::new("")));
    }
    command.arg("--").arg(program);
    command
}

/// The paths are parameters, so that none can be read as a rule.
fn profile(policy: &Policy) -> (String, Vec<OsString>) {
    let (mut profile, mut paths) = (START.to_owned(), Vec::new());
    let mut add = |path: &OsStr, rules: &[&str]| {
        let filter = format!("(subpath (param \"PATH{}\"))", paths.len());
        paths.push(path.to_owned());
        rules.iter().for_each(|rule| profile += &format!("({})\n", rule.replace("PATH", &filter)));
    };
    const CONNECT: &str = "allow network-outbound (remote unix-socket PATH)";
    const NO_CONNECT: &str = "deny network-outbound (remote unix-socket PATH)";
    shared_temp_folders().iter().for_each(|folder| add(folder.as_ref(), &[NO_CONNECT]));
    for (path, access) in policy.rules() {
        // Metadata stays readable, since resolving a path inside a hidden folder needs it.
        let rules: &[&str] = match access {
            Access::Hidden | Access::Replaced(_) => &["deny file-read-data file-write* PATH", NO_CONNECT],
            Access::Read => &["allow file-read-data PATH", "deny file-write* PATH", CONNECT],
            Access::Write => &["allow file-read-data file-write* PATH", CONNECT],
        };
        add(path.as_ref(), rules);
    }
    (profile + if policy.offline { OFFLINE } else { "" }, paths)
}

#[test]
fn an_inner_rule_comes_later_and_no_path_is_in_the_profile() -> std::io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let inner = scratch.path().join("\") (allow default");
    std::fs::create_dir(&inner)?;
    let mut policy = Policy::new(crate::model::Backend::Seatbelt, false);
    policy.set(&inner, Access::Write);
    policy.set(scratch.path(), Access::Hidden);
    let (profile, paths) = profile(&policy);
    assert_eq!(paths.last(), Some(&inner.canonicalize()?.into()));
    assert_eq!(profile.matches("allow default").count(), 1);
    assert!(profile.find("(deny file-read-data") < profile.find("(allow file-read-data file-write*"));
    Ok(())
}
