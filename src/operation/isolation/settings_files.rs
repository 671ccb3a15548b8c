//! Settings that a tool needs, and that may have a token among them. A child gets a copy without it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::user_home::{UserHome, resolved};
use crate::model::text::constant_regex;
use crate::process::Policy;

const USUAL: &[&str] = &[
    ".gitconfig",
    ".config/git/config",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".bunfig.toml",
    ".config/pnpm/rc",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".config/uv/uv.toml",
    ".cargo/config.toml",
    ".cargo/config",
    ".condarc",
    ".config/go/env",
    ".bundle/config",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".nuget/NuGet/NuGet.Config",
    ".terraformrc",
];

/// From the home folder. `of_git` are the files that git reads, which its settings may include by any name.
pub fn names(user: &UserHome, of_git: &[PathBuf]) -> Vec<PathBuf> {
    let included = of_git
        .iter()
        .filter_map(|file| user.name_of(file))
        .filter(|name| !name.iter().any(|part| part == ".git"));
    let mut names: Vec<_> = USUAL.iter().map(PathBuf::from).chain(included).collect();
    names.sort();
    names.dedup();
    names
}

/// The text that a child is to find at `name`. Absent if the user has no such file.
pub fn text_for_child(name: &Path, user: &UserHome, policy: &Policy) -> Option<String> {
    let file = user.locate(name);
    // An include has to lead to its copy too, since git gives up on one that it cannot read.
    let text = read_text(&file)?.replace(&format!("path = {}/", user.path.display()), "path = ~/");
    Some(if policy.can_read(&resolved(&file)) { text } else { without_secrets(&text) })
}

pub fn holds_a_secret(file: &Path) -> bool {
    read_text(file).is_some_and(|text| without_secrets(&text) != text)
}

pub fn read_text(file: &Path) -> Option<String> {
    const LARGEST: u64 = 1 << 20;
    let is_small = file.metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST);
    Some(String::from_utf8_lossy(&is_small.then(|| fs::read(file))?.ok()?).into_owned())
}

/// Drops the lines that set a secret, and the logins in URLs. A value that only names a variable stays.
pub fn without_secrets(text: &str) -> String {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r#"(?i)^\s*([^\s=#;]*(token|password|passwd|_auth|authident|secret|extraheader|api_?key)"?(\s*[=:]|\s+")|BUNDLE_\w+__\w+: "?[^\s:"]+:[^/]|<add key="\w*password")"#,
        )
    });
    static INSIDE: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r#"(?i)(https?://)[^/\s@$]+@|<pass(?:word|phrase)>[^<$]*</[a-z]+>|(\b(?:token|password)\s*=\s*")[^"$]+"#,
        )
    });
    let lines = text.split_inclusive('\n').filter(|line| !KEY.is_match(line) || line.contains("${"));
    lines.map(|line| INSIDE.replace_all(line, "$1$2")).collect()
}

#[test]
fn settings_lose_their_secrets_and_keep_the_rest() {
    for (text, expected) in [
        ("registry=https://r.example\n//r.example/:_authToken=abc\n", "registry=https://r.example\n"),
        ("//r.example/:_authToken=${NPM_TOKEN}\r\n", "//r.example/:_authToken=${NPM_TOKEN}\r\n"),
        ("index-url = https://me:abc@r.example/simple", "index-url = https://r.example/simple"),
        ("[http]\n\textraheader = AUTHORIZATION: basic abc\n", "[http]\n"),
        (
            "[url \"https://abc@h.example/\"]\ninsteadOf = git@h.example:",
            "[url \"https://h.example/\"]\ninsteadOf = git@h.example:",
        ),
        ("npmScopes:\n  a:\n    npmAuthToken: abc\n", "npmScopes:\n  a:\n"),
        ("a = { token = \"abc\", url = \"u\" }", "a = { token = \"\", url = \"u\" }"),
        ("<id>a</id><password>abc</password>", "<id>a</id>"),
        ("BUNDLE_GEMS__EXAMPLE: \"me:abc\"\nBUNDLE_JOBS: \"4\"\n", "BUNDLE_JOBS: \"4\"\n"),
        ("credential-provider = \"cargo:token\"\n", "credential-provider = \"cargo:token\"\n"),
    ] {
        assert_eq!(without_secrets(text), expected);
    }
}
