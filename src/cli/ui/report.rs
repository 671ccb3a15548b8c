//! The report of a run, for a terminal or as Markdown.

use crossterm::style::{Stylize, style};

use crate::model::wording::escaped;
use crate::model::{Section, text};
use crate::report::RunReport;

/// A terminal gets no more of a section than this, so that the report fits on a screen.
const ITEMS_SHOWN: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Terminal,
    Markdown,
}

pub fn render(report: &RunReport, style: Style) -> String {
    // What to type is of no use to the readers of a pull request.
    let sections = report.sections(style == Style::Terminal);
    let sections = sections.iter().map(|section| style.section(section));
    [style.heading(report)].into_iter().chain(sections).collect::<Vec<_>>().join("\n\n")
}

impl Style {
    fn heading(self, report: &RunReport) -> String {
        let state = report.headline();
        match (self, &report.goal) {
            (Self::Terminal, None) => style(text::one_line(&state)).bold().to_string(),
            (Self::Terminal, Some(goal)) => {
                format!("{}\n{}", style(text::one_line(&state)).bold(), text::headline(goal))
            }
            (Self::Markdown, None) => format!("**{}**", escaped(&state)),
            (Self::Markdown, Some(goal)) => format!("{}\n\n**{}**", escaped(goal), escaped(&state)),
        }
    }

    fn section(self, section: &Section) -> String {
        if self == Self::Markdown {
            return section.markdown();
        }
        let Section { name, items } = section;
        let item = |(line, more): &(String, Option<String>)| {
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
