//! Merges a text in which both sides have only added lines wherever their changes meet.

use std::ops::Range;

use bstr::ByteSlice;

use super::items;
use super::syntax::Language;
use crate::workspace::lines::hunks_of_lines;

/// Some lines of the base, and what one side has in their place.
struct Edit {
    old: Range<usize>,
    new: Vec<Vec<u8>>,
}

/// `None` if the two cannot simply be put together. `base` is `None` for a file that both have made.
pub fn join(path: &str, base: Option<&[u8]>, accepted: &[u8], task: &[u8]) -> Option<Vec<u8>> {
    let language = Language::of(path, accepted);
    if base.is_none() && ![accepted, task].iter().all(|text| language.is_only_a_list(text)) {
        return None;
    }
    let line_break: &[u8] = if accepted.contains_str("\r\n") { b"\r\n" } else { b"\n" };
    // Otherwise a line that is added at the end would also change the one before it.
    let ended = |text: &[u8]| {
        [text, if text.is_empty() || text.ends_with(b"\n") { b"" } else { line_break }].concat()
    };
    let texts = [base.unwrap_or_default(), accepted, task].map(ended);
    let [old, accepted_lines, task_lines] =
        texts.each_ref().map(|text| Vec::from_iter(text.lines_with_terminator()));

    let mut edits = edits_of(&old, &accepted_lines);
    let mut more = Vec::new();
    for edit in edits_of(&old, &task_lines) {
        // As for git, changes that only border on each task_lines meet too.
        let mut near =
            edits.iter_mut().filter(|near| near.old.start <= edit.old.end && edit.old.start <= near.old.end);
        match (near.next(), near.next()) {
            (None, _) => more.push(edit),
            (Some(near), None) if near.old == edit.old => near.new = together(language, &old, near, &edit)?,
            _ => return None,
        }
    }
    edits.extend(more);
    edits.sort_by_key(|edit| edit.old.start);
    let (mut text, mut next) = (Vec::new(), 0);
    for edit in edits {
        text.extend(old.get(next..edit.old.start)?.concat());
        text.extend(edit.new.concat());
        next = edit.old.end;
    }
    text.extend(old.get(next..)?.concat());
    if !accepted.ends_with(b"\n") && !task.ends_with(b"\n") && text.ends_with(line_break) {
        text.truncate(text.len() - line_break.len());
    }
    Some(text)
}

fn edits_of(old: &[&[u8]], new: &[&[u8]]) -> Vec<Edit> {
    let mut edits = Vec::<Edit>::new();
    for hunk in hunks_of_lines(old, new) {
        let lines = new[hunk.new].iter().map(|line| line.to_vec());
        match edits.last_mut().filter(|last| last.old.end == hunk.old.start) {
            Some(last) => {
                last.old.end = hunk.old.end;
                last.new.extend(lines);
            }
            None => edits.push(Edit { old: hunk.old, new: lines.collect() }),
        }
    }
    edits
}

/// For two edits of the same lines.
fn together(language: Language, base: &[&[u8]], accepted: &Edit, task: &Edit) -> Option<Vec<Vec<u8>>> {
    let line_before = accepted.old.start.checked_sub(1).map(|index| base[index]);
    match (&base[accepted.old.clone()], &accepted.new[..], &task.new[..]) {
        _ if accepted.new == task.new => Some(accepted.new.clone()),
        ([], accepted_lines, task_lines) => items::join(language, line_before, accepted_lines, task_lines),
        // In a list that has no comma after its last item, as in JSON, both have also put one there.
        (
            [last],
            [accepted_last, accepted_lines @ .., accepted_end],
            [task_last, task_lines @ .., task_end],
        ) if *accepted_last == with_comma(last) && task_last == accepted_last => {
            let [accepted_lines, task_lines] = [(accepted_lines, accepted_end), (task_lines, task_end)]
                .map(|(lines, end)| [lines, &[with_comma(end)]].concat());
            let mut lines = items::join(language, Some(last), &accepted_lines, &task_lines)?;
            let end = lines.last_mut()?;
            end.remove(end.rfind_byte(b',')?);
            Some([std::slice::from_ref(accepted_last), &lines[..]].concat())
        }
        _ => None,
    }
}

fn with_comma(line: &[u8]) -> Vec<u8> {
    let (words, end) = line.split_at(line.trim_ascii_end().len());
    [words, b",", end].concat()
}

#[cfg(test)]
mod tests {
    fn joined(path: &str, [base, ours, theirs]: [&str; 3]) -> Option<String> {
        let [old, own, other] = [base, ours, theirs].map(|text| text.replace('|', "\n").into_bytes());
        let text = super::join(path, (base != "none").then_some(&old), &own, &other)?;
        Some(String::from_utf8(text).unwrap().replace('\n', "|"))
    }

    #[test]
    fn separate_items_at_one_place_are_both_kept() {
        for (path, sides, expected) in [
            ("CHANGELOG.md", ["# Log|- a|", "# Log|- a|- c|", "# Log|- a|- b|"], "# Log|- a|- c|- b|"),
            ("NEWS", ["a", "a|Fixed: b", "a|Fixed: c"], "a|Fixed: b|Fixed: c"),
            ("a.txt", ["a\r|", "a\r|b\r|", "a\r|c"], "a\r|b\r|c\r|"),
            ("CHANGELOG.md", ["none", "# Log||- a|", "# Log||- b|"], "# Log||- a|- b|"),
            (
                "CHANGELOG.md",
                ["# Log||## 1|", "# Log||## New||- a||## 1|", "# Log||## New||- b||## 1|"],
                "# Log||## New||- a|- b||## 1|",
            ),
            ("lib.rs", ["mod a;|", "mod a;|mod c;|", "mod a;|mod b;|"], "mod a;|mod b;|mod c;|"),
            (
                "a.py",
                ["import a||x|", "import a|import b|import c||x|", "import a|import b||x|"],
                "import a|import b|import c||x|",
            ),
            (
                "lib.rs",
                [
                    "#[test]|fn a() {|  ok|}|",
                    "#[test]|fn a() {|  ok|}||#[test]|fn b() {|  ok|}|",
                    "#[test]|fn a() {|  ok|}||#[test]|fn c() {|  ok|}|",
                ],
                "#[test]|fn a() {|  ok|}||#[test]|fn b() {|  ok|}||#[test]|fn c() {|  ok|}|",
            ),
            (
                "a.py",
                ["class A:|  a|", "class A:|  a||class B:|  b|", "class A:|  a||  def m():|    m|"],
                "class A:|  a||  def m():|    m||class B:|  b|",
            ),
            (
                "a.toml",
                ["[a]|x = 1|", "[a]|x = 1||[b]|z = 1|", "[a]|x = 1|y = 1|"],
                "[a]|x = 1|y = 1||[b]|z = 1|",
            ),
            (
                "package.json",
                [r#"{|  "a": 1|}|"#, r#"{|  "a": 1,|  "c": 1|}|"#, r#"{|  "a": 1,|  "b": 1|}|"#],
                r#"{|  "a": 1,|  "b": 1,|  "c": 1|}|"#,
            ),
            (
                "README.md",
                ["a|", "a|One:|```|1|```|", "a|Two:|```|2|```|"],
                "a|One:|```|1|```|Two:|```|2|```|",
            ),
            (
                "lib.rs",
                [
                    "#[test]|fn a() {}|",
                    "#[test]|fn c() {}||#[test]|fn a() {}|",
                    "#[test]|fn b() {}||#[test]|fn a() {}|",
                ],
                "#[test]|fn c() {}||#[test]|fn b() {}||#[test]|fn a() {}|",
            ),
            ("a.py", ["f(|  a,|)|", "f(|  a,|  c,|)|", "f(|  a,|  b,|)|"], "f(|  a,|  c,|  b,|)|"),
            (
                "a.js",
                ["x|", "x|it('a', () => {|  one|})|", "x|// Why|it('b', () => {|  two|})|"],
                "x|it('a', () => {|  one|})|// Why|it('b', () => {|  two|})|",
            ),
            (
                "ci.yml",
                ["s:|- a|", "s:|- a|- run: z|  if: 1|", "s:|- a|- run: y|"],
                "s:|- a|- run: z|  if: 1|- run: y|",
            ),
            ("a.txt", ["1|2|3|4|5|", "one|2|3|4|5|a|", "1|2|three|4|5|b|"], "one|2|three|4|5|a|b|"),
        ] {
            assert_eq!(joined(path, sides).as_deref(), Some(expected), "{path}: {sides:?}");
        }
    }

    #[test]
    fn all_else_is_left_to_an_agent() {
        for (path, sides) in [
            ("a.txt", ["a|", "b|", "c|"]),
            ("a.txt", ["a|b|", "a|b|c|", "a|B|"]),
            ("a.txt", ["a|b|", "a|b|c|", "a|"]),
            ("a.txt", ["a|", "a|b|", "a\r|c\r|"]),
            ("a.py", ["none", "import a|", "import b|"]),
            ("README.md", ["none", "# A|One thing.|", "# A|Another.|"]),
            ("test_a.py", ["a|", "a|def test_b():|  one|", "a|def test_b():|  two|"]),
            ("a.test.js", ["a|", "a|it('adds', () => {|  one|})|", "a|it(\"adds\", () => {|  two|})|"]),
            ("a.sh", ["a|", "a|check() {|  one|}|", "a|check() {|  two|}|"]),
            ("a.toml", ["a = 1|", "a = 1|timeout = 30|", "a = 1|timeout = 60|"]),
            ("a.toml", ["a = 1|", "a = 1|[b]|x = 1|", "a = 1|[b]|y = 1|"]),
            ("a.toml", ["a = 1|", "a = 1|x = 1|[b]|", "a = 1|y = 1|[c]|"]),
            ("build.sh", ["a|", "a|cd x|make x|cd ..|", "a|cd y|make y|cd ..|"]),
            (
                "Dockerfile",
                ["FROM a|", "FROM a|USER root|RUN x|USER app|", "FROM a|USER root|RUN y|USER app|"],
            ),
            ("a.sql", ["a;|", "a;|BEGIN;|INSERT x;|COMMIT;|", "a;|BEGIN;|INSERT y;|COMMIT;|"]),
            ("a.py", ["a|def z():|  z|", "a|@admin_only|def z():|  z|", "a|def b():|  b||def z():|  z|"]),
            ("a.rs", ["a|fn z() {}|", "a|#[cfg(unix)]|fn z() {}|", "a|fn b() {}|fn z() {}|"]),
            ("a.py", ["if a:|  a|", "if a:|  a|if b:|  b|", "if a:|  a|else:|  c|"]),
            ("a.js", ["{|}|", "{|  if (a) {|    a|  }|}|", "{|  while (b) {|    b|  }|}|"]),
            ("a.py", ["def f(p):|  a|", "def f(p):|  a|  validate(p)|", "def f(p):|  a|  delete(p)|"]),
            ("a.rs", ["fn f() {|}|", "fn f() {|  let a = 1;|}|", "fn f() {|  let b = 2;|}|"]),
            ("a.js", ["class A {|}|", "class A {|  f(row) {|  }|}|", "class A {|  f(date) {|  }|}|"]),
            ("a.sh", ["a|", "a|export PORT=1|", "a|export PORT=2|"]),
            ("a.py", ["a|", "a|from json import dumps, loads|", "a|from tomllib import loads|"]),
            ("CHANGELOG.md", ["# Log||- a|", "# Log||## 1.1||- a|", "# Log||- b|- a|"]),
            ("requirements.txt", ["a|", "a|b==1|", "a|b>=2|"]),
            (
                "package.json",
                [r#"{|  "a": 1|}|"#, r#"{|  "a": 1,|  "b": 1|}|"#, r#"{|  "a": 1,|  "b": 2|}|"#],
            ),
            ("README.md", ["a|", "a|- x|## Use|one|", "a|## Use|two|"]),
        ] {
            assert_eq!(joined(path, sides), None, "{path}: {sides:?}");
        }
    }
}
