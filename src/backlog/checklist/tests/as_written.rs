//! The ways in which people and other tools write a plan.

use super::read;
use crate::backlog::checklist::{self, update};
use crate::model::{Status, TaskSpec};

/// Each task's title, with `+` before one that is done.
fn titles(text: &str) -> String {
    let tasks = checklist::read("PLAN.md", text).unwrap().backlog.tasks;
    let title = |task: &TaskSpec| {
        format!("{}{}", if task.status == Status::Done { "+" } else { "" }, task.contract.title)
    };
    tasks.iter().map(title).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn assert_titles(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(titles(text), *expected, "{text}");
    }
}

fn all_ticked(text: &str) -> String {
    let done: Vec<_> =
        read(text).tasks.into_iter().map(|task| TaskSpec { status: Status::Done, ..task }).collect();
    update(text, &done, &[]).unwrap()
}

#[test]
fn a_mark_is_open_unless_it_plainly_says_otherwise() {
    assert_titles(&[
        ("- [?] A\n- [❌] B\n- [WIP] C\n- [✅] D\n- [DONE] E\n- [skip] F", "A, B, C, +D, +E"),
        ("`[-]` = cancelled, `[~]` = partial\n\n- [-] A\n- [~] B", "B"),
        (
            "- [ ] A\n- [R] B\n\n## Notes\n- [P] tasks run in parallel\n- [1] A source\n- [Story] label",
            "A, B",
        ),
        ("Next:\n\t- [ ] A\n\t\t- [ ] part\n\t- [x] B\n## More\n\n    - [ ] C", "A, +B, C"),
        (
            "- [~] Implemented `a`, more to do\n- [~] Done (except tests)\n- [-] Skip `b`",
            "Implemented `a`, more to do, Done (except tests), Skip `b`",
        ),
        (
            "- [x] A\n  - [Note] a remark\n- [needs review] B\n- [50%] C\n- [??] D\n- ☐ E",
            "+A, [needs review] B, C, D, E",
        ),
        ("- [x] A\n         - [ ] too deep", "A"),
        ("- [x] A\n  - [ ] ~~gone~~\n  - [ ]* 1.2 extra\n    - [ ] its part", "+A"),
        (
            "- [ ] A (SKIPPED - no time)\n- [ ] Optional: B\n- [ ] Add a phone field (optional)",
            "Add a phone field (optional)",
        ),
        ("<details>\n<summary>More</summary>\n- [ ] A\n</details>", "A"),
        ("```markdown\n# Plan\n- [ ] A\n```\n", "A"),
        ("-\u{a0}[\u{a0}]\u{a0}A\n  - [ ] its part", "A"),
        ("## [x] A\n## [ ] B\n- [x] step", "+A, B"),
    ]);
}

#[test]
fn only_a_whole_heading_or_caption_sets_boxes_aside() {
    assert_titles(&[
        ("## 6. ✨ Future Enhancements (Post-MVP)\n### Mail\n- [ ] A\n## Future dates\n- [ ] B", "B"),
        ("**Legend:**\n- [ ] Nobody has it\n\nWork:\n- [ ] A\n- Nice to have:\n  - [ ] B", "A"),
        ("- [ ] Not started\n- [x] Done\n- [ ] Finish the docs", "Finish the docs"),
        ("## Legend\n- [ ] Open item\n\nNow:\n\n- [ ] A\n### Phase 1\n- [ ] B", "A, B"),
        ("## Key features\n- [ ] A\n## Phase 2: Reports (deferred)\n- [ ] B", "A"),
        ("## Task 5: Legend\n- [ ] Draw it", "Legend"),
        ("## Tests for User Story 1 (OPTIONAL - only if tests requested)\n- [ ] A", "A"),
        ("**Out of scope:**\n- Fees\n\n- [ ] A\n## Map legend\n- [ ] B", "A, B"),
        (
            "- [x] A\n  - Out of scope:\n    - [ ] B\n## Non-Goals / Out of Scope\n- [ ] C\n## Success Criteria & Metrics\n- [ ] D",
            "+A",
        ),
        ("# Future work\n- [ ] A", "A"),
        ("# Login\n## Acceptance criteria\n- [ ] It works", ""),
    ]);
    let text = "- [ ] A\n## Definition of Done\n- [ ] It is fast\n";
    assert_eq!(read(text).purpose, read(&text.replace("[ ] It", "[x] It")).purpose);
}

#[test]
fn a_heading_is_done_only_if_it_plainly_says_so() {
    for (heading, below, is_done) in [
        ("✅ Phase 2: B", "", true),
        ("Phase 2: B [COMPLETE]", "", true),
        ("Phase 2 (Done 2026-03-02): B", "", true),
        ("Phase 2: B - Complete ✅", "", true),
        ("Phase 2: B", "- **Status:** ✅ Complete (2026-03-02)", true),
        ("Phase 2: B", "### Success criteria\n- [x] It holds", true),
        ("Phase 2: B", "Status: Complete (no change needed)", true),
        ("Phase 2: B", "Status: Complete (backend only)", false),
        ("Phase 2: B - NOT COMPLETE", "", false),
        ("Phase 2: B", "Status: Done: 2/5", false),
        ("Phase 2: B", "Status: Implemented, untested", false),
        ("Phase 2: B ✅", "### 2.2 Refuse (not started)", false),
        ("Phase 2: B", "The record has\n- Status: closed", false),
        ("Phase 2: B ⚠️ MOSTLY DONE", "", false),
        ("Phase 2: B ✅", "Status: In progress", false),
        ("Phase 2: B", "Status: Complete except for the docs", false),
        ("Phase 2: B", "Status: 80% complete", false),
        ("Phase 2: B", "**Status**: [Not Started|In Progress|Complete]", false),
        ("Phase 2: B", "### Part\nStatus: Done\n### Other part\nStatus: Pending", false),
        ("Phase 2: B", "```\nStatus: Done\n```", false),
    ] {
        let text = format!("## Phase 1: A\n## {heading}\n{below}\n");
        assert_eq!(titles(&text), if is_done { "A, +B" } else { "A, B" }, "{text}");
    }
    for title in [
        "Auto-complete",
        "Parser (complete rewrite)",
        "Show ✓ next to it",
        "Mark it as DONE",
        "Orders (closed)",
        "Testing",
        "Replace ❌ with text",
    ] {
        let text = format!("## Phase 1 - A ✅\n## Phase 2 - {title}\n");
        assert_eq!(
            (titles(&text), all_ticked(&text)),
            (format!("+A, {title}"), format!("{} ✅\n", text.trim_end()))
        );
    }
}

#[test]
fn headings_are_tasks_once_each() {
    assert_titles(&[
        ("## Phase 1: A ✅\n### Task 1: B\n## Phase 2: C\n### Task 1: D", "+B, D"),
        ("## Phase 1: A\n- [x] B\n## Phase 2: C\nLater detailed.", "+B, C"),
        ("## Phase 1: A\n## Phase 2: B\n## Timeline\n### Phase 1: A week", "A, B"),
        ("## Design\n### Phase 1: A\n### Phase 2: B\n## Work\n- [ ] C", "C"),
        ("## M1: A ✅\n## M2: B\n## Notes", "+M1: A, M2: B"),
        ("## Completed\n### Phase 1: A\n## Next\n### Phase 2: B", "+A, B"),
        ("## User flow\n### Step 1: Open it\n### Step 2: Pay", ""),
        ("# Shop\nProse.\n## Phase 1: Everything", ""),
    ]);
}

#[test]
fn a_heading_is_ticked_in_the_way_that_it_is_written() {
    let text = "## Phase 1: A\n## Phase 2: B 🚧\n## Phase 3: C\n**Status**: In Progress\n## Phase 4: D\nStatus: Waiting for Ann\n";
    assert_eq!(
        all_ticked(text),
        "## Phase 1: A ✅\n## Phase 2: B ✅\n## Phase 3: C\n**Status**: Complete\n## Phase 4: D\nStatus: Complete (was: Waiting for Ann)\n"
    );
}

#[test]
fn parallel_tasks_do_not_cross_a_heading_or_a_named_dependency() {
    let text = "## A\n- [ ] **T001** [P] One\n- [ ] T002 [US1] [P] Two\n- [ ] T003 [P] After T002\n## B\n#### T004: Four [P]\n";
    let tasks = read(text).tasks;
    let seen: Vec<_> = tasks
        .iter()
        .map(|task| (task.id.0.as_str(), task.contract.title.as_str(), task.depends_on.len()))
        .collect();
    assert_eq!(
        seen,
        [("T001", "One", 0), ("T002", "Two", 0), ("T003", "After T002", 2), ("T004", "Four", 1)]
    );
}
