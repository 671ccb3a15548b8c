//! Guesses a project's setup and check from the files at its top. It runs nothing.

use std::path::Path;

#[derive(Debug, PartialEq)]
pub struct Commands {
    /// What the guess rests on.
    pub source: &'static str,
    pub setup: Option<String>,
    pub verify: String,
    pub cache: Option<&'static str>,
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

fn commands(
    source: &'static str,
    setup: Option<&str>,
    verify: &str,
    cache: Option<&'static str>,
) -> Commands {
    Commands { source, setup: setup.map(String::from), verify: verify.to_owned(), cache }
}

fn rust(files: &Files) -> Option<Commands> {
    let source = files.first(&["Cargo.toml"])?;
    let is_workspace = files.text(source).lines().any(|line| line.starts_with("[workspace"));
    let verify = if is_workspace { "cargo test --workspace" } else { "cargo test" };
    Some(commands(source, None, verify, Some("target")))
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
    Some(commands(lock.unwrap_or("package.json"), Some(setup), verify, Some("node_modules")))
}

fn python(files: &Files) -> Option<Commands> {
    const MANIFESTS: [&str; 2] = ["pyproject.toml", "setup.py"];
    const REQUIREMENTS: [&str; 3] = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];
    let source = files.first(&[&["uv.lock", "poetry.lock"], &MANIFESTS[..], &REQUIREMENTS].concat());
    let mut settings = MANIFESTS.iter().chain(&REQUIREMENTS).chain(&["setup.cfg", "tox.ini"]);
    let uses_pytest = settings.any(|name| files.text(name).contains("pytest"))
        || files.first(&["pytest.ini", "conftest.py", "tests/conftest.py"]).is_some();
    let runner = if uses_pytest { "-m pytest".to_owned() } else { unittest(files)? };
    let is_package = files.has("setup.py") || files.text("pyproject.toml").contains("[build-system]");
    let lists = REQUIREMENTS.iter().filter(|name| files.has(name)).map(|name| format!(" -r {name}"));
    let packages: String = lists
        .chain(is_package.then(|| " -e .".into()))
        .chain(uses_pytest.then(|| " pytest".into()))
        .collect();
    let source = source.unwrap_or("the Python tests");
    let (setup, python) = match source {
        "uv.lock" => ("uv sync --frozen".to_owned(), "uv run --frozen python"),
        "poetry.lock" => ("poetry install".to_owned(), "poetry run python"),
        _ if packages.is_empty() => return Some(commands(source, None, &format!("python3 {runner}"), None)),
        _ => (format!("python3 -m venv .venv && .venv/bin/pip install{packages}"), ".venv/bin/python"),
    };
    Some(commands(source, Some(&setup), &format!("{python} {runner}"), Some(".venv")))
}

/// Python's arguments, if some test file uses unittest. On other tests it would run nothing, and might pass.
fn unittest(files: &Files) -> Option<String> {
    let has_tests = |folder: &&str| {
        let names = std::fs::read_dir(files.0.join(folder)).into_iter().flatten().flatten();
        names.map(|entry| entry.file_name().to_string_lossy().into_owned()).any(|name| {
            name.starts_with("test")
                && name.ends_with(".py")
                && files.text(&format!("{folder}/{name}")).contains("unittest")
        })
    };
    let folder = ["tests", "test", "."].into_iter().find(has_tests)?;
    let is_found_by_default = folder == "." || files.has(&format!("{folder}/__init__.py"));
    Some(if is_found_by_default { "-m unittest".into() } else { format!("-m unittest discover -s {folder}") })
}

fn go(files: &Files) -> Option<Commands> {
    Some(commands(files.first(&["go.mod"])?, None, "go test ./...", None))
}

fn java(files: &Files) -> Option<Commands> {
    let source = files.first(&["pom.xml", "build.gradle.kts", "build.gradle"])?;
    let verify = match source {
        "pom.xml" if files.has("mvnw") => "./mvnw --batch-mode test",
        "pom.xml" => "mvn --batch-mode test",
        _ if files.has("gradlew") => "./gradlew test",
        _ => "gradle test",
    };
    Some(commands(source, None, verify, None))
}

fn ruby(files: &Files) -> Option<Commands> {
    let source = files.first(&["Gemfile"])?;
    let verify = if files.first(&[".rspec", "Rakefile"])? == ".rspec" { "rspec" } else { "rake test" };
    Some(commands(source, Some("bundle install"), &format!("bundle exec {verify}"), None))
}

fn cmake(files: &Files) -> Option<Commands> {
    let source = "CMakeLists.txt";
    let text = files.text(source).to_lowercase();
    let verify = "cmake --build build && ctest --test-dir build --output-on-failure";
    (text.contains("enable_testing") || text.contains("include(ctest)"))
        .then(|| commands(source, Some("cmake -B build"), verify, Some("build")))
}

fn make(files: &Files) -> Option<Commands> {
    let source = files.first(&["GNUmakefile", "Makefile"])?;
    let text = files.text(source);
    let has_rule = |target: &&str| {
        text.lines().filter_map(|line| line.split_once(':')).any(|(name, _)| name.trim_end() == *target)
    };
    Some(commands(source, None, &format!("make {}", ["test", "check"].into_iter().find(has_rule)?), None))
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
            (&[("Cargo.toml", "[workspace]\r\n"), ("Makefile", "test:")], "; cargo test --workspace"),
            (&[package], "npm install --no-package-lock; npm test"),
            (&[package, ("package-lock.json", "")], "npm ci; npm test"),
            (&[package, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile; pnpm test"),
            (&[("uv.lock", ""), ("pytest.ini", "")], "uv sync --frozen; uv run --frozen python -m pytest"),
            (
                &[("pyproject.toml", "[build-system]\n[tool.pytest]")],
                "python3 -m venv .venv && .venv/bin/pip install -e . pytest; .venv/bin/python -m pytest",
            ),
            (
                &[("pyproject.toml", ""), ("tests/test_a.py", "import unittest")],
                "; python3 -m unittest discover -s tests",
            ),
            (&[("go.mod", "")], "; go test ./..."),
            (&[("Makefile", ".PHONY: test\nall:\ncheck : all\n")], "; make check"),
        ];
        for (files, expected) in cases {
            assert_eq!(guessed(files).as_deref(), Some(*expected));
        }
    }

    #[test]
    fn a_project_with_no_sign_of_tests_gets_no_guess() {
        let from_npm_init = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        for file in [
            ("package.json", from_npm_init),
            ("package.json", "[1"),
            ("requirements.txt", "flask"),
            ("test_a.py", "def test_a(): pass"),
            ("Makefile", "all:\n\techo test: none"),
        ] {
            assert_eq!(guessed(&[file]), None, "{file:?}");
        }
    }
}
