//! The report of a run, for a terminal or as Markdown.

use crossterm::style::{Stylize, style};

use crate::model::text;
use crate::report::{RunReport, describe_approval};

/// A terminal gets no more of a section than this, so that the report fits on a screen.
const ITEMS_SHOWN: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Terminal,
    Markdown,
}

/// A line, and what stands under it.
struct Item(String, Option<String>);

pub fn render(report: &RunReport, style: Style) -> String {
    let RunReport { attention, done, approvals, decisions, left, notes, notices, spending, .. } = report;
    let line = |line: String| Item(line, None);
    // What to type is of no use to the readers of a pull request.
    let action = |action: &String| (style == Style::Terminal).then(|| action.clone());
    let sections: [(_, Vec<_>); 8] = [
        (
            "Needs you",
            attention.iter().map(|item| Item(item.message.clone(), action(&item.action))).collect(),
        ),
        (
            "Done",
            done.iter()
                .map(|one| Item(format!("{} {}", one.task, one.title), Some(one.summary.clone())))
                .collect(),
        ),
        (
            "Changed tests that were approved",
            approvals.iter().map(|one| line(describe_approval(&one.task, &one.approval))).collect(),
        ),
        (
            "Decisions that workers took",
            decisions.iter().map(|one| line(format!("{}: {}", one.task, one.text))).collect(),
        ),
        (
            "Left",
            left.iter()
                .map(|one| Item(format!("{} {}", one.task, one.title), Some(one.why.clone())))
                .collect(),
        ),
        ("Notes and feedback", notes.iter().map(|note| line(format!("Note {note}"))).collect()),
        ("Worth knowing", notices.iter().cloned().map(line).collect()),
        ("Cost", spending.iter().cloned().map(line).collect()),
    ];
    let sections = sections
        .iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(name, items)| style.section(name, items));
    [style.heading(report)].into_iter().chain(sections).collect::<Vec<_>>().join("\n\n")
}

impl Style {
    fn heading(self, report: &RunReport) -> String {
        let (done, all) = (
            report.done.len(),
            report.done.len() + report.left.iter().filter(|task| !task.is_cancelled).count(),
        );
        let place = report.branch.as_ref().map(|branch| format!(", on {branch}")).unwrap_or_default();
        let state = format!("{}: {done} of {} done{place}", report.state, text::count(all, "task"));
        match (self, &report.goal) {
            (Self::Terminal, None) => style(text::one_line(&state)).bold().to_string(),
            (Self::Terminal, Some(goal)) => {
                format!("{}\n{}", style(text::one_line(&state)).bold(), text::headline(goal))
            }
            (Self::Markdown, None) => format!("**{}**", escaped(&state)),
            (Self::Markdown, Some(goal)) => format!("{}\n\n**{}**", escaped(goal), escaped(&state)),
        }
    }

    fn section(self, name: &str, items: &[Item]) -> String {
        if self == Self::Markdown {
            let item = |Item(line, more): &Item| {
                let more = more.as_ref().map(|more| format!("\n  - {}", escaped(more)));
                format!("\n- {}{}", escaped(line), more.unwrap_or_default())
            };
            return format!("### {name}\n{}", items.iter().map(item).collect::<String>());
        }
        let item = |Item(line, more): &Item| {
            let more = more.as_ref().map(|more| format!("\n{}", style(super::output::indent(more, 4)).dim()));
            format!("\n  {}{}", text::shortened(text::flattened(line), 600), more.unwrap_or_default())
        };
        let mut shown: String = items.iter().take(ITEMS_SHOWN).map(item).collect();
        if items.len() > ITEMS_SHOWN {
            shown += &format!(
                "\n  and {} more; `looper report --markdown` has them all",
                items.len() - ITEMS_SHOWN
            );
        }
        format!("{}{shown}", style(format!("{name}:")).bold())
    }
}

/// One line in which only code spans are Markdown, and which mentions nobody and closes no issue on a forge.
fn escaped(words: &str) -> String {
    let line = text::flattened(words);
    let has_simple_spans = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
    let (mut safe, mut is_code) = (String::new(), false);
    for (at, c) in line.char_indices() {
        let starts_a_list =
            matches!(c, '-' | '+' | '.' | ')') && line[..at].chars().all(|before| before.is_ascii_digit());
        match c {
            '`' if has_simple_spans => is_code = !is_code,
            _ if !is_code && (starts_a_list || "\\`*_[]<>|~&#$".contains(c)) => safe.push('\\'),
            _ => {}
        }
        safe.push(c);
        if !is_code && matches!(c, '@' | '#') {
            safe.push('\u{2060}');
        }
    }
    safe
}

#[test]
fn an_agents_words_stay_words_in_markdown() {
    assert_eq!(
        escaped("`a_b <c>` fails\n# <img src=x> ![y](z)"),
        "`a_b <c>` fails \\#\u{2060} \\<img src=x\\> !\\[y\\](z)"
    );
    assert_eq!(escaped("1. one ` @all"), "1\\. one \\` @\u{2060}all");
}
