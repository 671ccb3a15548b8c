//! The readers of single files. `scripts/test-proof` tries the whole with real runners.

use std::collections::BTreeSet;

use super::scripts::Reach;
use super::text_file::FileChange;
use super::{build_files, declared_tests, names, rust_tests, settings_files};
use crate::model::text;

/// An empty text is no file.
fn change(path: &str, old: &str, new: &str) -> FileChange {
    let [old, new] = [old, new].map(|text| Some(text.to_owned()).filter(|text| !text.is_empty()));
    FileChange { path: path.into(), raw_path: path.into(), old_entry: None, new_entry: None, old, new }
}

#[test]
fn conventions_tell_tests_from_code() {
    let tests = "tests/a.rs src/x/tests.rs a_test.go test_a.py pkg/test/util.js a.spec.tsx src/test/java/A.java FooTest.kt \
                 spec/a_spec.rb t/01.t run-tests.sh test.c integration-tests/a.py";
    let code = "src/test_count.rs latest.py contest/a.py src/testing/a.py spec/openapi.yaml attest.go specs/001/plan.md";
    for (paths, is_test) in [(tests, true), (code, false)] {
        paths.split(' ').for_each(|path| assert_eq!(names::is_test(path), is_test, "{path}"));
    }
}

#[test]
fn rust_tests_change_places_and_all_else_stays() {
    let file = |code: &str, test: &str| {
        format!(
            "\u{feff}//! é\nfn f() -> &'static str {{ \"{code} #[test] }}\" }}\n\nmod inner {{\n    #[cfg(not(test))]\n    fn {code}() {{}}\n\n    \
             #[cfg(all(test, unix))]\n    mod checks {{ fn {test}() {{}} }}\n}}\n\n#[tokio::test]\nasync fn t() {{ {test} }}\n"
        )
    };
    let mixed = rust_tests::split(&change("a.rs", &file("old", "before"), &file("new", "after")), &[]);
    assert_eq!(mixed, [file("new", "before"), file("old", "after")].map(Some));

    let (plain, with_tests) = ("fn f() {}\n", "fn f() {}\n\n#[cfg(test)]\nmod tests {}\n");
    assert_eq!(
        rust_tests::split(&change("a.rs", plain, with_tests), &[]),
        [plain, with_tests].map(|text| Some(text.into()))
    );
}

#[test]
fn rust_that_is_broken_or_nested_without_end_is_code() {
    let deep = format!("#[test] fn t() {{ {}1{} }}", "(".repeat(20_000), ")".repeat(20_000));
    let negated = format!("#[test] fn t() {{ {}x }}", "!".repeat(50_000));
    for (text, expected) in [("#[test] fn (", "#[test] fn ("), (&deep, ""), (&negated, "")] {
        assert_eq!(rust_tests::split(&change("a.rs", "", text), &[])[0].as_deref(), Some(expected));
    }
}

#[test]
fn a_file_is_a_test_module_if_its_declaration_or_a_higher_one_says_so() {
    let files =
        [("src/lib.rs", "mod real;\n#[cfg(test)]\nmod simulation;"), ("src/simulation/mod.rs", "mod world;")];
    let read = |path: &str| files.iter().find(|file| file.0 == path).map(|file| file.1.to_owned());
    let found = ["src/real.rs", "src/simulation/mod.rs", "src/simulation/world.rs", "src/lib.rs"]
        .map(|path| rust_tests::is_test_module(path, &read));
    assert_eq!(found, [false, true, true, false]);
}

#[test]
fn a_manifest_takes_only_the_runners_settings_from_the_other() {
    let combine = |name: &str, code: &str, tests: &str| settings_files::combiner(name).unwrap()(code, tests);
    let (old, new) = (
        "[project]\nversion = '1'\n",
        "[project]\nversion = '2'\n[tool.pytest.ini_options]\naddopts = '-x'\n",
    );
    assert_eq!(combine("pyproject.toml", new, old), "[project]\nversion = '2'\n");
    assert_eq!(combine("pyproject.toml", old, &new.replace('2', "1")), new.replace('2', "1"));
    let (old, new) = (r#"{"version": 1, "scripts": {}}"#, r#"{"version": 2, "scripts": {}}"#);
    assert_eq!(
        (combine("package.json", new, old), combine("package.json", "{", old)),
        (new.into(), "{".into())
    );
}

#[test]
fn a_makefile_keeps_new_sources_and_libraries_with_the_code() {
    let (old, new) =
        ("SRC = a.c\ntest:\n\tcc $(SRC) t.c\n", "SRC = a.c b.c\ntest:\n\tcc -DNDEBUG $(SRC) t.c -lm\n");
    let [old_tests, old_code] = build_files::split_script(old, new, &BTreeSet::from(["b"]));
    assert_eq!(old_tests, "SRC = a.c b.c\ntest:\n\tcc $(SRC) t.c -lm\n");
    assert_eq!(old_code, "SRC = a.c\ntest:\n\tcc -DNDEBUG $(SRC) t.c\n");
}

#[test]
fn commands_are_followed_to_what_judges_and_not_to_the_product() {
    let files = [
        ("ci/all.sh", "cd \"$(dirname \"$0\")\"; sh ./unit.sh"),
        ("ci/unit.sh", "pytest"),
        ("w/Makefile", "RUN = $(TOOL)\nTOOL = ./gate\ntest:\n\t$(MAKE) unit\nunit:\n\t@$(RUN)\n"),
        ("w/gate", "#!/bin/sh\nfalse"),
        ("w/package.json", r#"{"scripts": {"test": "node verify.js"}}"#),
        ("w/verify.js", "1"),
        ("app.py", "print(2)"),
        ("validate.sh", "true"),
        ("out.txt", "2"),
    ];
    let read = |path: &str| files.iter().find(|file| file.0 == path).map(|file| file.1.to_owned());
    for (command, judges) in [
        ("CI=1 timeout 60 bash -euo pipefail ci/all.sh", "ci/all.sh, ci/unit.sh"),
        ("bash -c \"sh ci/unit.sh\"", "ci/unit.sh"),
        ("make -C w test", "w/Makefile, w/gate"),
        ("npm --prefix w test", "w/verify.js"),
        ("python3.11 app.py | diff - out.txt", "out.txt"),
        ("echo 2 | diff - out.txt", ""),
        ("./validate.sh out.txt && grep 2 out.txt", ""),
    ] {
        let reach = Reach::of("", &[command.into()], &read);
        assert_eq!(
            text::list(files.iter().map(|file| file.0).filter(|path| reach.has(path))),
            judges,
            "{command}"
        );
    }
}

/// A path, a test named NAME, and how to skip it.
const TESTS: [(&str, &str, (&str, &str)); 4] = [
    (
        "src/lib.rs",
        "#[test]\nfn NAME() {\n    assert_eq!(parse(1), 2);\n}\n",
        ("#[test]", "#[ignore]\n#[test]"),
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
fn the_text_tells_a_removed_or_skipped_test_from_an_added_moved_or_renamed_one() {
    let lost = |files: &[(&str, &str, &str)]| {
        text::list(
            declared_tests::compare(
                &files.iter().map(|(path, old, new)| change(path, old, new)).collect::<Vec<_>>(),
            )
            .0,
        )
    };
    for (path, template, (plain, skipping)) in TESTS {
        let [first, second] =
            ["A", "B"].map(|end| format!("{}{end}", if path.ends_with("go") { "Test" } else { "test" }));
        let [a, b] = [&first, &second].map(|name| template.replace("NAME", name));
        let (both, skipped, elsewhere) =
            (format!("{a}{b}"), b.replacen(plain, skipping, 1), format!("other/{path}"));
        assert_eq!(lost(&[(path, &both, &a)]), format!("removes `{second}` from {path}"));
        assert_eq!(lost(&[(path, &both, &format!("{a}{skipped}"))]), format!("skips `{second}` in {path}"));
        assert_eq!(lost(&[(path, &a, "")]), format!("deletes {path}"));
        for honest in [
            &[(path, &*a, &*format!("{a}{skipped}"))][..],
            &[(path, &both, &a), (&elsewhere, "", &b)],
            &[(path, &a, &b)],
        ] {
            assert_eq!(lost(honest), "", "{honest:?}");
        }
    }
}
