//! Guesses a project's setup and check from the files at its top. It runs nothing.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::text;

#[derive(Debug, PartialEq)]
pub struct Commands {
    /// What the guess rests on.
    pub source: &'static str,
    pub setup: Option<String>,
    pub verify: String,
    /// What they leave in the project. Git has to ignore it, since a command that changes a file fails.
    pub writes: Vec<&'static str>,
}

/// A language's own manifest comes before a Makefile, which rarely says what has to be installed.
pub fn guess(folder: &Path) -> Option<Commands> {
    let files = Files(folder);
    [rust, node, python, go, java, ruby, cmake, make].iter().find_map(|guess| guess(&files))
}

struct Files<'a>(&'a Path);

impl Files<'_> {
    fn first(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.has(name))
    }

    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    /// Empty if the file cannot be read.
    fn text(&self, name: &str) -> String {
        encoding_rs::UTF_8.decode(&std::fs::read(self.0.join(name)).unwrap_or_default()).0.into_owned()
    }
}

fn commands(source: &'static str, setup: Option<&str>, verify: &str) -> Commands {
    Commands { source, setup: setup.map(String::from), verify: verify.to_owned(), writes: Vec::new() }
}

impl Commands {
    fn writing(mut self, paths: impl IntoIterator<Item = &'static str>) -> Self {
        self.writes.extend(paths);
        self
    }
}

fn rust(files: &Files) -> Option<Commands> {
    // With no lock file, this is a member of a workspace, or Cargo would write one.
    let source = files.first(&["Cargo.toml"]).filter(|_| files.has("Cargo.lock"))?;
    let is_workspace = files.text(source).lines().any(|line| line.starts_with("[workspace"));
    let verify = if is_workspace { "cargo test --workspace" } else { "cargo test" };
    Some(commands(source, None, verify).writing(["target/"]))
}

fn node(files: &Files) -> Option<Commands> {
    let manifest: serde_json::Value = serde_json::from_str(&files.text("package.json")).ok()?;
    // `npm init` writes a test script that only fails.
    manifest["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
    let lock = files.first(&["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "package-lock.json"]);
    let (setup, verify) = match lock {
        Some("pnpm-lock.yaml") => ("pnpm install --frozen-lockfile", "pnpm test"),
        Some("yarn.lock") if files.has(".yarnrc.yml") => ("yarn install --immutable", "yarn test"),
        Some("yarn.lock") => ("yarn install --frozen-lockfile", "yarn test"),
        Some("bun.lock" | "bun.lockb") => ("bun install --frozen-lockfile", "bun run test"),
        Some(_) => ("npm ci", "npm test"),
        // A setup that leaves a new file behind fails.
        None => ("npm install --no-package-lock", "npm test"),
    };
    Some(commands(lock.unwrap_or("package.json"), Some(setup), verify).writing(["node_modules/"]))
}

/// unittest would pass over such tests, and succeed.
static PYTEST_STYLE: LazyLock<Regex> = LazyLock::new(|| {
    text::constant_regex(r"(?m)^((async )?def test|(import|from) pytest|class Test\w*(\((object)?\))?:)")
});

fn python(files: &Files) -> Option<Commands> {
    const MANIFESTS: [&str; 2] = ["pyproject.toml", "setup.py"];
    const REQUIREMENTS: [&str; 3] = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];
    let source = files.first(&[&["uv.lock", "poetry.lock"], &MANIFESTS[..], &REQUIREMENTS].concat());
    let (folder, tests) = python_tests(files);
    let mut settings = MANIFESTS.iter().chain(&REQUIREMENTS).chain(&["setup.cfg", "tox.ini"]);
    let uses_pytest = settings.any(|name| files.text(name).contains("pytest"))
        || files.first(&["pytest.ini", "conftest.py", "tests/conftest.py"]).is_some()
        || PYTEST_STYLE.is_match(&tests);
    let runner = match folder {
        _ if uses_pytest => "-m pytest".to_owned(),
        _ if !tests.contains("TestCase") || tests.contains("django") => return None,
        _ if folder == "." || files.has(&format!("{folder}/__init__.py")) => "-m unittest".to_owned(),
        _ => format!("-m unittest discover -s {folder}"),
    };
    let manifest = files.text("pyproject.toml");
    let is_package = files.has("setup.py") || manifest.contains("[build-system]");
    let lists = REQUIREMENTS.iter().filter(|name| files.has(name)).map(|name| format!(" -r {name}"));
    let packages: String = lists
        .chain(is_package.then(|| " -e .".into()))
        .chain(uses_pytest.then(|| " pytest".into()))
        .collect();
    let source = source.unwrap_or("the Python tests");
    let run = |setup: Option<&str>, python: &str| commands(source, setup, &format!("{python} {runner}"));
    Some(match source {
        // uv makes its folder ignore itself.
        "uv.lock" => run(Some("uv sync --frozen"), "uv run --frozen python"),
        "poetry.lock" => run(Some("poetry install"), "poetry run python"),
        _ if packages.is_empty() => run(None, "python3"),
        _ => run(
            Some(&format!("python3 -m venv .venv && .venv/bin/pip install{packages}")),
            ".venv/bin/python",
        )
        .writing([".venv/"])
        .writing((files.has("setup.py") || manifest.contains("setuptools")).then_some("*.egg-info/")),
    })
}

/// The first of the usual folders that has test files, and the text of them all.
fn python_tests(files: &Files) -> (&'static str, String) {
    let read = |folder: &'static str| {
        let entries = std::fs::read_dir(files.0.join(folder)).into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        let tests = names.filter(|name| name.starts_with("test") && name.ends_with(".py"));
        (folder, tests.map(|name| files.text(&format!("{folder}/{name}")) + "\n").collect::<String>())
    };
    ["tests", "test", "."].into_iter().map(read).find(|(_, text)| !text.is_empty()).unwrap_or_default()
}

fn go(files: &Files) -> Option<Commands> {
    Some(commands(files.first(&["go.mod"])?, None, "go test ./..."))
}

fn java(files: &Files) -> Option<Commands> {
    let source = files.first(&["pom.xml", "build.gradle.kts", "build.gradle"])?;
    let verify = match source {
        "pom.xml" if files.has("mvnw") => "./mvnw --batch-mode test",
        "pom.xml" => "mvn --batch-mode test",
        _ if files.has("gradlew") => "./gradlew test",
        _ => "gradle test",
    };
    let writes: &[_] = if source == "pom.xml" { &["target/"] } else { &["build/", ".gradle/"] };
    Some(commands(source, None, verify).writing(writes.iter().copied()))
}

fn ruby(files: &Files) -> Option<Commands> {
    let source = files.first(&["Gemfile"]).filter(|_| files.has("Gemfile.lock"))?;
    let verify = if files.first(&[".rspec", "Rakefile"])? == ".rspec" { "rspec" } else { "rake test" };
    Some(commands(source, Some("bundle install"), &format!("bundle exec {verify}")))
}

fn cmake(files: &Files) -> Option<Commands> {
    let source = "CMakeLists.txt";
    let text = files.text(source).to_lowercase();
    let verify = "cmake --build build && ctest --test-dir build --output-on-failure";
    (text.contains("enable_testing") || text.contains("include(ctest)"))
        .then(|| commands(source, Some("cmake -B build"), verify).writing(["build/"]))
}

fn make(files: &Files) -> Option<Commands> {
    // What a rule builds cannot be told. A project that ignores nothing is unlikely to ignore that.
    let source = files.first(&["GNUmakefile", "Makefile"]).filter(|_| files.has(".gitignore"))?;
    let text = files.text(source);
    let has_rule = |target: &&str| {
        text.lines().filter_map(|line| line.split_once(':')).any(|(name, _)| name.trim_end() == *target)
    };
    Some(commands(source, None, &format!("make {}", ["test", "check"].into_iter().find(has_rule)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The setup and the check, for a folder with these files.
    fn guessed(files: &[(&str, &str)]) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        guess(folder.path()).map(|found| format!("{}; {}", found.setup.unwrap_or_default(), found.verify))
    }

    #[test]
    fn the_commands_follow_the_manifest_and_the_lock_file() {
        let package = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"vitest run\"}}\r\n");
        let cases: &[(&[(&str, &str)], &str)] = &[
            (
                &[("Cargo.toml", "[workspace]\r\n"), ("Cargo.lock", ""), ("Makefile", "test:")],
                "; cargo test --workspace",
            ),
            (&[package], "npm install --no-package-lock; npm test"),
            (&[package, ("package-lock.json", "")], "npm ci; npm test"),
            (&[package, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile; pnpm test"),
            (&[("uv.lock", ""), ("pytest.ini", "")], "uv sync --frozen; uv run --frozen python -m pytest"),
            (
                &[("pyproject.toml", "[build-system]\n[tool.pytest]")],
                "python3 -m venv .venv && .venv/bin/pip install -e . pytest; .venv/bin/python -m pytest",
            ),
            (
                &[("pyproject.toml", ""), ("tests/test_a.py", "class A(unittest.TestCase):")],
                "; python3 -m unittest discover -s tests",
            ),
            (
                &[("test_a.py", "from unittest import mock\ndef test_a(): pass")],
                "python3 -m venv .venv && .venv/bin/pip install pytest; .venv/bin/python -m pytest",
            ),
            (
                &[("test_a.py", "class A(TestCase):"), ("test_b.py", "class TestB:")],
                "python3 -m venv .venv && .venv/bin/pip install pytest; .venv/bin/python -m pytest",
            ),
            (&[("go.mod", "")], "; go test ./..."),
            (&[("Makefile", ".PHONY: test\nall:\ncheck : all\n"), (".gitignore", "")], "; make check"),
        ];
        for (files, expected) in cases {
            assert_eq!(guessed(files).as_deref(), Some(*expected));
        }
    }

    #[test]
    fn there_is_no_guess_where_it_might_not_pass() {
        let from_npm_init = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        for file in [
            ("package.json", from_npm_init),
            ("package.json", "[1"),
            ("Cargo.toml", "[package]"),
            ("Makefile", "test: program"),
            ("requirements.txt", "flask"),
            ("test_a.py", "from django.test import TestCase"),
        ] {
            assert_eq!(guessed(&[file]), None, "{file:?}");
        }
    }
}
