mod as_written;
mod generated;

use super::{parse, update};
use crate::model::{Backlog, Contract, OPERATOR_TAG, Status, TaskId, TaskSpec};

const PLAN: &str = "\
# The goal

Prose with [a link](x) and [2026-01-02].

## Validation commands
- [ ] `make test`

## Work
- [x] First
- [ ] Second
  is wrapped
  - [x] nested
  - [ ] ask them (manual)
- [2026-01-02] A date
- [x](https://example.com) A link
- A group
  - [ ] Third, (manual) in the middle

```
- [ ] in a fence
- [] and no slip
```
<!--
- [ ] in a comment
-->
> - [ ] quoted

### Task 3: Grouped
About it.

- [x] One step
- [ ] Another
- [ ] Sign it (manual)

#### Files
a.rs

### Step 4: Without boxes

## Manual testing
### Safari
- [ ] 1. Look at it
- [ ] ~~Not this~~
";

fn read(text: &str) -> Backlog {
    parse("PLAN.md", text).unwrap().backlog
}

#[test]
fn boxes_and_task_headings_are_tasks_and_the_rest_is_the_requirements() {
    let Backlog { purpose, tasks, .. } = read(PLAN);
    let seen: Vec<_> = tasks
        .iter()
        .map(|task| (task.id.0.as_str(), task.status == Status::Done, task.has_tag(OPERATOR_TAG)))
        .collect();
    assert_eq!(
        seen,
        [
            ("first", true, false),
            ("second", false, false),
            ("ask-them", false, true),
            ("third-manual-in-the-middle", false, false),
            ("grouped", false, false),
            ("sign-it", false, true),
            ("look-at-it", false, true)
        ]
    );
    assert_eq!(tasks[1].contract.details, "is wrapped\n- [ ] nested\n- [ ] ask them (manual)");
    assert_eq!(tasks[4].contract.details, "About it.\n\n- One step\n- Another\n\n#### Files\na.rs");
    assert_eq!(tasks[4].tags, ["section: Work", "done already: One step"]);
    assert_eq!(
        (purpose.goal.as_str(), purpose.validation.as_str()),
        ("The goal", "## Validation commands\n- [ ] `make test`")
    );
    for kept in ["Prose", "A date", "A link", "in a fence", "in a comment", "quoted", "Without boxes"] {
        assert!(purpose.document.contains(kept), "{kept}");
    }
    assert!(!purpose.document.contains("Second") && !purpose.document.contains("About it"));
}

#[test]
fn ticking_changes_only_the_boxes_of_that_task() {
    let mut tasks = read(PLAN).tasks;
    [1, 4].iter().for_each(|index| tasks[*index].status = Status::Done);
    assert_eq!(
        update(PLAN, &tasks, &[]).unwrap(),
        PLAN.replace("[ ] Second", "[x] Second").replace("[ ] Another", "[x] Another")
    );
}

#[test]
fn a_plan_reads_the_same_however_it_was_saved() {
    let clean = "# G\n\n- [x] One\n- [ ] Two\n    more\n\n### Task 1: Three\n\n- [ ] step\n";
    let expected = read(clean);
    for saved in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "  \n"),
        clean.trim_end().into(),
        clean.replace("- ", "* "),
        clean.replace("- ", "+ "),
        clean.replace("- ", "1. "),
        clean.replace("- ", "  2) ").replace("    m", "     m"),
        clean.replace("[x]", "[X]"),
        clean.replace("[x]", "[ x]").replace("[ ]", "[]"),
        clean.replace("[x]", "[✓]").replace("[ ]", "[\u{a0}]"),
        clean.replace("- ", "-"),
        clean.replace("- ", ""),
        clean.replace("- ", "• "),
        clean.replace("- ", "-\u{a0}"),
        clean.replace("] ", "]"),
        clean.replace("- [ ] ", "-\u{a0}[\u{a0}]\u{a0}"),
        clean.replace("- ", "-\t").replace("] ", "]\t").replace("    ", "\t"),
    ] {
        let found = read(&saved);
        assert_eq!((&found.purpose, &found.tasks), (&expected.purpose, &expected.tasks), "{saved:?}");
    }
}

#[test]
fn a_box_that_markdown_hides_is_named_and_never_skipped() {
    for (mistake, said) in
        [("<table>\n- [ ] B", "for a box"), ("> Looper, blocked: no", "no task"), ("- [ ]\n  B", "no title")]
    {
        assert!(
            parse("PLAN.md", &format!("- [ ] A\n\n{mistake}\n")).err().unwrap().cause.contains(said),
            "{mistake}"
        );
    }
    assert!(parse("PLAN.md", "Only prose").err().unwrap().remedy.contains("add --plan"));
    assert!(parse("PLAN.md", &"- [ ] A\n".repeat(100_001)).err().unwrap().cause.contains("limit is 100000"));
}

#[test]
fn a_task_keeps_its_identity_when_lines_move_and_tasks_are_renumbered() {
    let parts = [
        "## A\n- [ ] Test it\n",
        "## B\n- [ ] Test it\n",
        "## Task 1: 日本語\n- [ ] x\n",
        "## C\n- [ ] Same\n- [ ] Same\n",
    ];
    let identities = |text: String| {
        let mut found: Vec<_> =
            read(&text).tasks.into_iter().map(|task| (task.id, task.contract.hash())).collect();
        found.sort_by(|a, b| a.0.cmp(&b.0));
        found
    };
    let moved = parts.iter().rev().copied().collect::<String>().replace("Task 1", "Task 7");
    assert_eq!(identities(parts.concat()), identities(format!("More prose\n\n{moved}")));
}

#[test]
fn nothing_is_appended_where_it_would_not_be_a_task() {
    assert_eq!(update("- [ ] A\n\n```\nopen", &[], &[finding(0, "B".into(), String::new())]), None);
}

fn finding(number: usize, title: String, details: String) -> TaskSpec {
    TaskSpec {
        id: TaskId(format!("F{number}")),
        contract: Contract { title, details, ..Contract::default() },
        priority: 2,
        ..TaskSpec::default()
    }
}
