//! Properties that hold for any checklist.

use regex::Regex;

use super::{finding, read};
use crate::backlog::checklist::outline::Outline;
use crate::backlog::checklist::{parse, update};
use crate::model::{Backlog, Obstacle, Status, TaskSpec};

/// Each `@` becomes a number of its own, so that a box can be found again.
const BOX_LINES: &[&str] = &[
    "",
    "",
    "Prose",
    "# Title",
    "## Section",
    "## Phase 1: Holds boxes",
    "## Future ideas",
    "## Success criteria",
    "Legend:",
    "### Task @: Group\n- [ ] Step b@",
    "- [ ] Open b@",
    "- [ ] Other é b@",
    "- [ ] T0@ [P] Parallel b@",
    "* [X] Ticked b@",
    "12. [ ] Numbered b@",
    "-\t[ ] Tab b@",
    "  - [ ] Nested b@",
    "  - [x] Nested and ticked b@",
    "\t+ [ ] Nested by tab b@",
    "         - [ ] Too deep b@",
    "- [-] Begun b@",
    "  - [✓] Sign b@",
    "- [o] Unknown b@",
    "- [ ]* Optional b@",
    "  - [ ]* Optional part b@",
    "[ ] No bullet b@",
    "\u{a0}\u{a0}• [] Pasted b@",
    "- [ ] ~~Struck b@~~",
    "  more",
    "- plain",
    "- [ ]",
    "- [ ] Ask b@ (manual)",
    "> - [ ] Quoted b@",
    "```\n- [ ] Fenced b@\n```",
    "<!-- - [ ] Hidden -->",
    "  ```",
    "---",
    "- - [ ] Deep b@",
];
const HEADING_LINES: &[&str] = &[
    "",
    "Prose",
    "## Notes",
    "## Phase @: Plain",
    "## Phase @: Marked ✅",
    "## 🚧 Phase @: Begun",
    "## Stage @ (in progress) ##",
    "### Task @",
    "### [ ] Boxed @",
    "#### Step @: Part",
    "#### Its part 🚧",
    "**Status**: Complete",
    "**Status:** Not Started",
    "- **Status**: waiting for é, mostly",
    "Success criteria:\n- [ ] Holds b@",
    "- plain",
    "```\nStatus: Done\n```",
];
const WORDS: &[&str] = &[
    "a",
    " ",
    "\n",
    "\r",
    "\t",
    "- [ ] x",
    "[-] = skipped",
    "```",
    "<!--",
    "-->",
    "# ",
    "===",
    "> Looper, blocked: x",
    "é",
    "\u{1b}",
    "\"",
    "\\",
];

fn some(rng: &mut fastrand::Rng, parts: &[&'static str], most: usize) -> Vec<&'static str> {
    (0..rng.usize(1..most)).map(|_| parts[rng.usize(..parts.len())]).collect()
}

/// Those that have a task, each with its seed.
fn plans(lines: &[&'static str]) -> Vec<(fastrand::Rng, String, Backlog)> {
    let plan = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let text = some(&mut rng, lines, 14).join("\n") + some(&mut rng, &["", "\n"], 2)[0];
        let text: String = (10..)
            .zip(text.split('@'))
            .map(|(number, part)| {
                format!("{}{part}", if number > 10 { number.to_string() } else { String::new() })
            })
            .collect();
        let text = text.replace('\n', some(&mut rng, &["\n", "\r\n"], 2)[0]);
        let backlog = parse("PLAN.md", &text).ok()?.backlog;
        Some((rng, text, backlog))
    };
    let plans: Vec<_> = (0..1000).filter_map(plan).collect();
    assert!(plans.len() > 600, "only {} plans had a task", plans.len());
    plans
}

fn with_status(task: &TaskSpec, status: Status) -> TaskSpec {
    TaskSpec { status, ..task.clone() }
}

fn summary(backlog: &Backlog) -> Vec<impl PartialEq + std::fmt::Debug + use<>> {
    backlog
        .tasks
        .iter()
        .map(|task| (task.id.clone(), task.contract.clone(), task.status, task.position))
        .collect()
}

#[test]
fn ticking_a_task_changes_only_its_own_boxes_and_no_other_task() {
    let any_box = Regex::new(r"\[[^\]]?\]").unwrap();
    for (_, text, before) in plans(BOX_LINES) {
        for (index, task) in before.tasks.iter().enumerate().filter(|(_, task)| task.status == Status::Todo) {
            let ticked = update(&text, &[with_status(task, Status::Done)], &[]).expect(&text);
            let mut expected = before.clone();
            expected.tasks[index].status = Status::Done;
            assert_eq!(
                (summary(&read(&ticked)), read(&ticked).purpose),
                (summary(&expected), expected.purpose),
                "{text:?}"
            );
            let asked = format!("{:?}", task.contract);
            for (old, new) in text.lines().zip(ticked.lines()).filter(|(old, new)| old != new) {
                // A phase with no boxes is ticked in its heading.
                if *new != format!("{old} ✅") {
                    assert_eq!(any_box.replace(old, "[x]"), new, "{text:?}");
                    assert!(asked.contains(&old[old.rfind(" b").unwrap()..][..4]), "{old} is not of {asked}");
                }
            }
        }
    }
}

#[test]
fn every_box_is_in_a_task_or_is_counted_and_none_that_is_open_is_done() {
    let line_with_box = Regex::new(r"(?m)^.*?(\[[^\]]?\])(?:.* b\d+)?").unwrap();
    for (_, text, _) in plans(BOX_LINES) {
        let Outline { entries, reading, .. } = Outline::of("", &text).unwrap();
        let boxes = line_with_box.captures_iter(&text).filter(|found| !found[0].starts_with("<!--"));
        let boxes: Vec<_> = boxes.map(|found| found.get(1).unwrap()).collect();
        let mut in_tasks = 0;
        for found in &boxes {
            let owners = entries
                .iter()
                .filter(|entry| entry.marks.iter().any(|mark| mark.range.start == found.start()));
            let owners: Vec<_> = owners.collect();
            let is_open = !["[x]", "[X]", "[✓]"].contains(&found.as_str());
            assert!(owners.len() <= 1 && !owners.iter().any(|owner| owner.is_done && is_open), "{text:?}");
            in_tasks += owners.len();
        }
        let described = reading.describe("", &[]);
        let headings =
            described.lines().count() * usize::from(text.contains("## Future") && text.contains("### Task"));
        let counted = in_tasks + reading.optional + reading.not_work;
        assert!((boxes.len()..=boxes.len() + headings).contains(&counted), "{text:?}\n{described}");
    }
}

#[test]
fn a_heading_can_be_ticked_and_reopened_and_stays_the_same_task() {
    for (_, text, before) in plans(HEADING_LINES) {
        for (index, task) in before.tasks.iter().enumerate() {
            let mut expected = before.clone();
            expected.tasks[index].status =
                if task.status == Status::Done { Status::Todo } else { Status::Done };
            let changed = update(&text, &expected.tasks[index..=index], &[]).expect(&text);
            assert_eq!(
                (summary(&read(&changed)), read(&changed).purpose),
                (summary(&expected), expected.purpose),
                "{text:?}"
            );
            assert_eq!(changed.lines().count(), text.lines().count());
        }
    }
}

#[test]
fn notes_and_added_tasks_lose_nothing() {
    for (mut rng, text, before) in [plans(BOX_LINES), plans(HEADING_LINES)].concat() {
        assert_eq!(update(&text, &before.tasks, &[]).as_ref(), Some(&text));
        let mut words = |most| some(&mut rng, WORDS, most).concat();
        let obstacle = Obstacle { blockers: vec![words(6)], unblock_when: words(3) };
        let open = before.tasks.iter().filter(|task| task.status == Status::Todo);
        let held: Vec<_> = open
            .map(|task| TaskSpec { obstacle: obstacle.clone(), ..with_status(task, Status::Blocked) })
            .collect();
        let contracts = |backlog: &Backlog| {
            let tasks: Vec<_> =
                backlog.tasks.iter().map(|task| (task.id.clone(), task.contract.clone())).collect();
            (tasks, backlog.purpose.clone())
        };
        let blocked = update(&text, &held, &[]).unwrap_or_else(|| panic!("{text:?} {obstacle:?}"));
        assert_eq!(contracts(&read(&blocked)), contracts(&before), "{blocked:?}");
        assert_eq!(update(&blocked, &before.tasks, &[]).as_ref(), Some(&text), "{blocked:?}");

        let added: Vec<_> =
            (0..2).map(|number| finding(number, format!("T{}", words(5)), words(9))).collect();
        let Some(longer) = update(&text, &[], &added) else {
            assert!(text.contains("  ```"), "{text:?} {added:?}");
            continue;
        };
        let after = read(&longer);
        assert!(longer.starts_with(&text));
        assert_eq!(
            (after.tasks.len(), &after.tasks[..before.tasks.len()], &after.purpose),
            (before.tasks.len() + 2, &before.tasks[..], &before.purpose),
            "{longer:?}"
        );
    }
}
