//! A pull request's body: the repository's template, with two marked parts that Looper keeps up to date.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::writers::{marked, marks_in};
use crate::git::Objects;
use crate::model::{CommitId, PullContent, Result, RunId};

/// Where GitHub, Gitea and Forgejo look.
const FOLDERS: [&str; 5] = [".forgejo/", ".gitea/", ".github/", "", "docs/"];
const NAMES: [&str; 4] = [
    "pull_request_template.md",
    "PULL_REQUEST_TEMPLATE.md",
    "pull_request_template.txt",
    "PULL_REQUEST_TEMPLATE",
];
/// In characters, for the template and for each part. GitHub takes a body of 65,536.
const LONGEST_PART: usize = 20_000;

const CHANGES_HEADINGS: &[&str] = &["summary", "description", "what", "changes", "overview"];
const PROOF_HEADINGS: &[&str] = &["test", "verif", "proof"];

pub struct Body<'a> {
    pub run: &'a RunId,
    pub content: &'a PullContent,
}

impl Body<'_> {
    /// Whether Looper has written into this body for that run.
    pub fn is_of(run: &RunId, body: &str) -> bool {
        marks_in(body).any(|mark| mark == format!("{run} changes"))
    }

    /// `present` is the template, or the body as it is now. What people have written around the parts stays.
    pub fn written_into(&self, present: &str) -> String {
        let mut body = present.replace("\r\n", "\n");
        // The second goes in first, so that the headings of the first are not taken for the template's.
        let parts = [
            ("proof", &self.content.proof, PROOF_HEADINGS),
            ("changes", &self.content.changes, CHANGES_HEADINGS),
        ];
        for (name, markdown, headings) in parts {
            let (start, end) = (marked(&format!("{} {name}", self.run)), marked(&format!("end of {name}")));
            let part = format!("{start}\n\n{}\n\n{end}", cut_short(markdown));
            let line_at = |line: &str, from: usize| {
                let mut found = body[from..].match_indices(line).map(|(at, _)| from + at);
                found.find(|at| *at == 0 || body[..*at].ends_with('\n'))
            };
            let known = line_at(&start, 0).and_then(|from| Some(from..line_at(&end, from)? + end.len()));
            match known {
                Some(range) => body.replace_range(range, &part),
                None => {
                    let at = end_of_section(&body, headings).unwrap_or(if name == "changes" {
                        0
                    } else {
                        body.len()
                    });
                    body = format!(
                        "{}\n\n{part}\n\n{}",
                        body[..at].trim_end(),
                        body[at..].trim_start_matches('\n')
                    );
                }
            }
        }
        body.trim().to_owned()
    }
}

/// The end of the first section whose heading has one of these words. Looper's own headings do not count.
fn end_of_section(body: &str, words: &[&str]) -> Option<usize> {
    let (mut is_found, mut is_own) = (false, false);
    for (event, range) in Parser::new(body).into_offset_iter() {
        let source = &body[range.clone()];
        match event {
            Event::Start(Tag::Heading { .. }) if is_own => {}
            Event::Start(Tag::Heading { .. }) if is_found => return Some(range.start),
            Event::Start(Tag::Heading { .. }) => {
                is_found = words.iter().any(|word| source.to_lowercase().contains(word))
            }
            Event::Html(_) if is_found && marks_in(source).next().is_some() => return Some(range.start),
            Event::Html(_) => {
                is_own = marks_in(source).next().map_or(is_own, |mark| !mark.starts_with("end of"))
            }
            _ => {}
        }
    }
    is_found.then_some(body.len())
}

fn cut_short(markdown: &str) -> String {
    let Some((end, _)) = markdown.char_indices().nth(LONGEST_PART) else { return markdown.to_owned() };
    let whole_lines = markdown[..end].rsplit_once('\n').unwrap_or_default().0;
    format!("{whole_lines}\n\nThe rest is too long for this page. `looper report` has it.")
}

/// Empty if the repository has none.
pub fn read_template(objects: &Objects, commit: &CommitId) -> Result<String> {
    let tree = objects.tree_of(commit)?;
    for path in FOLDERS.iter().flat_map(|folder| NAMES.map(|name| format!("{folder}{name}"))) {
        if let Some(file) = objects.entry(&tree, &path)?.filter(|entry| entry.is_file()) {
            let bytes = objects.blob(file)?;
            return Ok(cut_short(without_front_matter(&encoding_rs::UTF_8.decode(&bytes).0)));
        }
    }
    Ok(String::new())
}

/// Gitea keeps a template's settings there.
fn without_front_matter(template: &str) -> &str {
    match Parser::new_ext(template, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter().next() {
        Some((Event::Start(Tag::MetadataBlock(_)), range)) => &template[range.end..],
        _ => template,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(present: &str, changes: &str) -> String {
        let content = PullContent {
            title: None,
            changes: changes.into(),
            proof: "### Changed tests\nP".into(),
            becomes_ready: false,
            is_complete: false,
            has_new_head: false,
            receipts: Vec::new(),
        };
        Body { run: &"r1".to_owned().try_into().unwrap(), content: &content }.written_into(present)
    }

    fn visible_lines(body: &str) -> Vec<&str> {
        body.lines().filter(|line| !line.is_empty() && marks_in(line).next().is_none()).collect()
    }

    #[test]
    fn each_part_goes_under_its_heading_of_the_template() {
        let template = "---\nname: x\n---\n<!--\n## Summary\n-->\n## What\nWhy?\n## How it was tested\n## Checklist\n- [ ] Docs";
        assert_eq!(
            visible_lines(&written(without_front_matter(template), "C")).join("|"),
            "<!--|## Summary|-->|## What|Why?|C|## How it was tested|### Changed tests|P|## Checklist|- [ ] Docs"
        );
        assert_eq!(visible_lines(&written("- [ ] Docs", "C")), ["C", "- [ ] Docs", "### Changed tests", "P"]);
        assert_eq!(
            visible_lines(&written("# Summary\nS", "C")),
            ["# Summary", "S", "C", "### Changed tests", "P"]
        );
    }

    #[test]
    fn an_update_keeps_what_people_wrote_and_is_not_misled_by_an_agents_words() {
        let first = written("- [ ] Docs", "- `<!-- looper:end of changes -->` old");
        assert_eq!(written(&first, "- `<!-- looper:end of changes -->` old"), first);
        let edited = format!("Mine\n{}", first.replace("[ ]", "[x]")).replace('\n', "\r\n");
        assert_eq!(
            visible_lines(&written(&edited, "new")),
            ["Mine", "new", "- [x] Docs", "### Changed tests", "P"]
        );
        assert!(written("", &"- long\n".repeat(20_000)).len() < 21_000);
    }
}
