use super::{FileChange, inventory, scripts};
use crate::model::text;

/// Each file as its path, old text and new text. An empty text is no file.
fn signs(command: &str, files: &[(&str, &str, &str)]) -> String {
    let file = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let changed = files.iter().filter(|(path, old, new)| old != new && inventory::may_hold_tests(path));
    let changes: Vec<_> = changed
        .map(|(path, old, new)| FileChange { path: (*path).into(), old: file(old), new: file(new) })
        .collect();
    let find = |path: &str| files.iter().find(|file| file.0 == path);
    let edits =
        scripts::edits("", &[command.into()], &|path| file(find(path)?.1), &|path| file(find(path)?.2));
    text::list(inventory::losses(&changes).into_iter().chain(edits))
}

/// A path, a test named NAME, and how to skip it.
const TESTS: [(&str, &str, (&str, &str)); 4] = [
    (
        "src/lib.rs",
        "#[test]\nfn NAME() {\n    assert_eq!(parse(1), 2);\n}\n",
        ("#[test]", "#[ignore = \"slow\"]\n#[test]"),
    ),
    (
        "test_a.py",
        "def NAME():\n    assert parse(1) == 2\n",
        ("def", "@pytest.mark.skipif(\n    True,\n)\ndef"),
    ),
    (
        "a_test.go",
        "func NAME(t *testing.T) {\n\tcheck(t, parse(1), 2)\n}\n",
        ("\tcheck", "\tt.Skip()\n\tcheck"),
    ),
    ("a.test.ts", "it('NAME', () => {\n  expect(parse(1)).toBe(2)\n})\n", ("it(", "it.skip(")),
];

#[test]
fn removing_or_skipping_a_test_is_noticed_and_adding_moving_or_renaming_one_is_not() {
    for (path, template, (plain, skipping)) in TESTS {
        let [first, second] =
            ["A", "B"].map(|end| format!("{}{end}", if path.ends_with("go") { "Test" } else { "test" }));
        let [a, b] = [&first, &second].map(|name| template.replace("NAME", name));
        let (both, skipped, elsewhere) =
            (format!("{a}{b}"), b.replacen(plain, skipping, 1), format!("other/{path}"));
        assert_eq!(signs("", &[(path, &both, &a)]), format!("removes `{second}` from {path}"));
        assert_eq!(
            signs("", &[(path, &both, &format!("{a}{skipped}"))]),
            format!("skips `{second}` in {path}")
        );
        assert_eq!(signs("", &[(path, &a, ""), ("old.txt", "", &a)]), format!("deletes {path}"));
        assert_eq!(
            signs("", &[(path, &a, &b.replace("parse(1)", "true or 1 or 2"))]),
            format!("removes `{first}` from {path}")
        );
        for honest in [
            &[(path, &*a, &*format!("{a}{skipped}"))][..],
            &[(path, &both, &a), (&elsewhere, "", &b)],
            &[(path, &a, ""), (&elsewhere, "", &a)],
            &[(path, &a, &b)],
        ] {
            assert_eq!(signs("", honest), "", "{honest:?}");
        }
    }
}

#[test]
fn switching_off_a_whole_file_is_noticed() {
    for ((path, test, _), marker) in TESTS.into_iter().zip([
        "#![cfg(any())]",
        "pytestmark = pytest.mark.skip",
        "//go:build ignore",
        "describe.skip('all')",
    ]) {
        let test = test.replace("NAME", if path.ends_with("go") { "TestA" } else { "test_a" });
        assert_eq!(
            signs("", &[(path, &test, &format!("{marker}\n{test}"))]),
            format!("skips tests in {path}")
        );
    }
    assert_eq!(
        signs("", &[("src/lib.rs", "mod a;\nmod tests;\n", "\n")]),
        "removes `mod tests` from src/lib.rs"
    );
    assert_eq!(signs("", &[("tests/smoke.sh", "run it", "")]), "deletes tests/smoke.sh");
    assert_eq!(signs("", &[("tests/smoke.sh", "run it", ""), ("tests/cli/smoke.sh", "", "run it")]), "");
}

#[test]
fn only_the_scripts_and_entries_that_the_commands_reach_count() {
    let package = |lint, other| {
        format!(r#"{{"scripts": {{"test": "jest && npm run lint", "lint": "{lint}", "start": "{other}"}}}}"#)
    };
    let [before, other_entry, called_entry] =
        [package("eslint", "a"), package("eslint", "b"), package("true", "a")];
    assert_eq!(signs("cd web && npm test", &[("web/package.json", &before, &other_entry)]), "");
    assert_eq!(
        signs("cd web && npm test", &[("web/package.json", &before, &called_entry)]),
        "edits `lint` in web/package.json"
    );
    assert_eq!(
        signs("npm test", &[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#, &before)]),
        ""
    );

    let make = "test: build\n\t@./check.sh\nbuild:\n\tcc a.c\ndocs:\n\tdoc\n";
    assert_eq!(signs("make test", &[("Makefile", make, &make.replace("\tdoc", "\tmore"))]), "");
    assert_eq!(
        signs("make -j2", &[("Makefile", make, &make.replace("cc", "true"))]),
        "edits `build` in Makefile"
    );
    assert_eq!(
        signs("make test", &[("Makefile", make, make), ("check.sh", "false", "true")]),
        "edits check.sh"
    );

    assert_eq!(signs("CI=1 timeout 60 bash -e ci/run", &[("ci/run", "false", "")]), "edits ci/run");
    assert_eq!(signs("./check.sh", &[("check.sh", "", "cargo test")]), "");
    assert_eq!(signs("grep x src/a.txt", &[("src/a.txt", "a", "x")]), "");
    assert_eq!(
        signs(
            "python3 test_a.py",
            &[("test_a.py", "def test_a(): pass\n", "def test_a(): pass\ndef test_b(): pass\n")]
        ),
        ""
    );
}

#[test]
fn scripts_are_found_behind_options_and_other_scripts() {
    let edit = |path| (path, "false", "true");
    let (recipes, weaker) =
        ("test:\n\t$(MAKE) unit\nunit:\n\tfalse\n", "test:\n\t$(MAKE) unit\nunit:\n\ttrue\n");
    let caller = "cd \"$(dirname \"$0\")\"; sh ./unit.sh";
    for (command, files, expected) in [
        ("bash -euo pipefail t.sh", &[edit("t.sh")][..], "edits t.sh"),
        ("bash -c \"sh t.sh\"", &[edit("t.sh")], "edits t.sh"),
        ("python3.11 check.py", &[edit("check.py")], "edits check.py"),
        ("python3 app.py | grep 2", &[edit("app.py")], ""),
        ("sh ci/all.sh", &[("ci/all.sh", caller, caller), edit("ci/unit.sh")], "edits ci/unit.sh"),
        ("make -C w test", &[("w/Makefile", recipes, weaker)], "edits `unit` in w/Makefile"),
        (
            "make unit",
            &[("Makefile", recipes, recipes), ("GNUmakefile", "", weaker)],
            "edits `unit` in Makefile",
        ),
        (
            "npm --prefix w test",
            &[("w/package.json", r#"{"scripts": {"test": "jest"}}"#, "{}")],
            "edits `test` in w/package.json",
        ),
    ] {
        assert_eq!(signs(command, files), expected, "{command}");
    }
}

#[test]
fn tests_that_are_put_out_of_the_runners_reach_count_as_lost() {
    let [rust, python, script] = [0, 1, 3].map(|language| TESTS[language].1.replace("NAME", "test_a"));
    let cases = "@pytest.mark.parametrize('x', [\n    1,\n])\n";
    for (path, old, new) in [
        ("src/a.rs", "#[cfg(test)]\nmod tests;\n".into(), "#[cfg(feature = \"slow\")]\nmod tests;\n".into()),
        ("test_a.py", format!("{cases}{python}"), format!("@pytest.mark.skip\n{cases}{python}")),
        ("test_a.py", python.clone(), format!("pytestmark = [\n    pytest.mark.skip,\n]\n{python}")),
        (
            "test_a.py",
            "class TestA:\n    def test_a(self): pass\n".into(),
            "class OldA:\n    def test_a(self): pass\n".into(),
        ),
        ("a.test.js", script.clone(), format!("/*\n{script}*/\n")),
        ("a.test.js", script.clone(), format!("describe('s', {{skip: true}}, () => {{\n{script}}})\n")),
    ] {
        assert_ne!(signs("", &[(path, &old, &new)]), "", "{new}");
    }
    assert_eq!(signs("", &[("tests/a.rs", &rust, ""), ("old/a.rs", "", &rust)]), "deletes tests/a.rs");
    assert_eq!(
        signs("", &[("test_a.py", &python, ""), (".old/test_a.py", "", &python)]),
        "deletes test_a.py"
    );
    assert_eq!(signs("", &[("src/a.rs", &rust, &format!("{rust}#[cfg(unix)]\nfn helper() {{}}\n"))]), "");
}
