//! The examples in documentation that test runners run.

use similar::DiffTag;

use super::text_file::line_diff;

/// `code` with the doc tests of `tests`.
pub fn combine_python(code: &str, tests: &str) -> String {
    combine(code, tests, |line, is_inside| {
        let ends =
            line.is_empty() || line.contains("\"\"\"") || line.contains("'''") || line.starts_with("```");
        *is_inside = line.starts_with(">>>") || (*is_inside && !ends);
        *is_inside
    })
}

/// Such a block stands at the end of its file.
pub fn combine_vitest(code: &str, tests: &str) -> String {
    combine(code, tests, |line, is_inside| {
        *is_inside |= line.contains("import.meta.vitest");
        *is_inside || line.is_empty()
    })
}

pub fn combine_rust(code: &str, tests: &str) -> String {
    combine(code, tests, |line, is_inside| {
        let comment = line.strip_prefix("///").or(line.strip_prefix("//!")).map(str::trim);
        let is_fence = comment.is_some_and(|text| text.starts_with("```"));
        *is_inside = comment.is_some() && *is_inside != is_fence;
        *is_inside || is_fence
    })
}

/// Takes each difference from `tests` if it lies wholly in lines of tests, and else from `code`. `is_test` sees the trimmed
/// lines of a text in order, with a flag of its own.
pub fn combine(code: &str, tests: &str, is_test: impl Fn(&str, &mut bool) -> bool) -> String {
    let marked = |text: &'_ str| {
        let mut is_inside = false;
        text.split_inclusive('\n').map(|line| is_test(line.trim(), &mut is_inside)).collect::<Vec<_>>()
    };
    let (in_code, in_tests) = (marked(code), marked(tests));
    if !in_code.contains(&true) && !in_tests.contains(&true) {
        return code.to_owned();
    }
    let (diff, mut combined) = (line_diff(code, tests), String::new());
    for (tag, ours, theirs) in diff.ops().iter().map(|op| op.as_tag_tuple()) {
        let is_marked = |marks: &[bool], mut lines: std::ops::Range<usize>| {
            lines.all(|line| marks.get(line) == Some(&true))
        };
        if tag != DiffTag::Equal && is_marked(&in_code, ours.clone()) && is_marked(&in_tests, theirs.clone())
        {
            combined.extend(theirs.filter_map(|line| diff.new_slice(line)));
        } else {
            combined.extend(ours.filter_map(|line| diff.old_slice(line)));
        }
    }
    combined
}
