//! Which setups only install packages into the workspace, and which files decide what they install. Any other setup may
//! build the project or prepare a database, so it runs every time.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::text::constant_regex;

/// `uv sync` is not among them, since it finds out as quickly by itself that nothing is to be done.
const INSTALLER: &str = r#"(?x)^(?:
      (?: npm\ (?:ci|install|i) | pnpm\ (?:install|i) | yarn(?:\ install)? | bun\ install ) (?:\ --[\w=-]+)*
    | (?:[\w./-]+/)? python[\d.]*\ -m\ venv (?:\ [\w./-]+)+
    | (?:\.|source)\ [\w./-]+/bin/activate
    | (?:[\w./-]+/)? (?: pip3? | python[\d.]*\ -m\ pip )\ install (?:\ [\w./,=\[\]'"-]+)+
    | cd\ [\w./-]+
    | [()]?
)$"#;
/// The scripts of a `package.json` that an installation runs.
const HOOKS: [&str; 7] =
    ["preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"];
const DEPENDENCIES: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];
pub const MANIFESTS: [&str; 4] = ["package.json", "pyproject.toml", "setup.cfg", "setup.py"];

pub fn only_installs(setup: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| constant_regex(INSTALLER));
    let mut commands = setup.split(['\n', ';']).flat_map(|line| line.split("&&"));
    !["--global", "--user", "--target", "--prefix"].iter().any(|option| setup.contains(option))
        && commands.all(|command| PATTERN.is_match(command.trim()))
}

/// Whether an installer may read the file. It reads no source code or document, except for a hidden file, and Python that
/// says how a package is built, what its version is, or which modules it has.
pub fn is_input(path: &str) -> bool {
    static SOURCE: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"\.([cm]?[jt]sx?|vue|svelte|s?css|html|snap|pyi?|mdx?|rst)$"));
    static READ_ANYWAY: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(^|/)\.|^(src/)?[^/]*\.py$|(^|/)(setup|__init__|__about__|[^/]*(version|build)[^/]*)\.py$",
        )
    });
    !SOURCE.is_match(path) || READ_ANYWAY.is_match(path)
}

/// Whether installing the package with this `package.json` may read the project's source code.
pub fn installs_own_code(manifest: &[u8], setup: &str) -> bool {
    let text = String::from_utf8_lossy(manifest);
    let Ok(manifest) = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')) else {
        return true;
    };
    let sets_git_hooks = |script: &str| ["husky", "husky install", "simple-git-hooks"].contains(&script);
    let has_hook = HOOKS
        .iter()
        .filter_map(|hook| manifest["scripts"][hook].as_str())
        .any(|script| !sets_git_hooks(script));
    let mut sources =
        DEPENDENCIES.iter().filter_map(|list| manifest[list].as_object()).flat_map(|list| list.values());
    (has_hook && !setup.contains("--ignore-scripts"))
        || sources.any(|source| source.as_str().is_some_and(|source| source.starts_with(['.', '/'])))
        || text.contains("\"file:")
        || text.contains("\"injected\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setup_that_does_more_than_install_is_told_apart() {
        for setup in [
            "npm ci",
            "cd web && pnpm install --frozen-lockfile",
            "python3 -m venv .venv && .venv/bin/pip install -q -e '.[test]' -r requirements.txt",
            "(\npython -m venv .venv; . .venv/bin/activate\n)\npython -m pip install pytest==8.0",
        ] {
            assert!(only_installs(setup), "{setup}");
        }
        for setup in [
            "npm ci && npm run build",
            "npm ci || true",
            "yarn build",
            "npm install --global pnpm",
            "npm install -g pnpm",
            "pip install --user pytest",
            "pip install $(cat list)",
            "npm ci > log",
            "./setup.sh",
        ] {
            assert!(!only_installs(setup), "{setup}");
        }
    }

    #[test]
    fn only_source_code_and_documents_are_no_input() {
        for path in [
            "package.json",
            "prisma/schema.prisma",
            "a/.pnpmfile.cjs",
            "a/setup.py",
            "src/a/_version.py",
            "a.py",
            "a.c",
        ] {
            assert!(is_input(path), "{path}");
        }
        for path in ["src/a.ts", "index.js", "src/a/b.py", "tests/test_a.py", "README.md"] {
            assert!(!is_input(path), "{path}");
        }
    }

    #[test]
    fn a_package_that_builds_or_copies_its_own_code_is_told_apart() {
        let builds = br#"{"scripts": {"prepare": "tsc"}}"#;
        assert!(installs_own_code(builds, "npm ci") && !installs_own_code(builds, "npm ci --ignore-scripts"));
        assert!(installs_own_code(br#"{"dependencies": {"a": "file:a"}}"#, "yarn"));
        assert!(installs_own_code(br#"{"devDependencies": {"a": "./a"}}"#, "npm ci"));
        assert!(!installs_own_code(br#"{"scripts": {"prepare": "husky", "build": "tsc"}}"#, "npm ci"));
    }
}
