//! Holds the manual to the program: the tutorial works as it is written, and every link leads somewhere.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::{Project, Running};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each fenced block's language and text.
fn code_blocks(page: &str) -> Vec<(String, String)> {
    let (mut blocks, mut is_inside) = (Vec::<(String, String)>::new(), false);
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                blocks.push((language.to_string(), String::new()));
                is_inside = true;
            }
            Event::End(TagEnd::CodeBlock) => is_inside = false,
            Event::Text(text) if is_inside => blocks.last_mut().unwrap().1 += &text,
            _ => {}
        }
    }
    blocks
}

/// Runs each `sh` block. The `text` block after it must be in its output, in that order, with `...` for what is left out.
#[test]
fn the_tutorial_works_as_it_is_written() {
    let project = Project::bare_folder();
    project.link_python();
    project.write("../tutorial-agent.sh", include_str!("support/tutorial-agent.sh"));
    project.sh(&format!(r#"ln -s '{}' "$TEST/bin"; pwd > "$TEST/folder""#, env!("CARGO_BIN_EXE_looper")));
    let mut printed = String::new();
    for (language, text) in code_blocks(include_str!("../../docs/tutorial.md")) {
        if language == "sh" {
            let script = format!("exec 2>&1; cd \"$(cat \"$TEST/folder\")\"\n{text}pwd > \"$TEST/folder\"");
            let mut shell = project.command(project.test.join("bin/bash"));
            shell.args(["-ec", &script]).env("LOOPER_LOGIN_SHELL", "0");
            shell.env("LOOPER_AGENT_CMD", format!("bash '{}/tutorial-agent.sh'", project.test.display()));
            printed = Running::start(&mut shell).wait().code(0).stdout;
            continue;
        }
        let mut rest = printed.as_str();
        for piece in text.lines().flat_map(|line| line.split("...")) {
            rest =
                rest.split_once(piece).unwrap_or_else(|| panic!("{piece:?} is missing from:\n{printed}")).1;
        }
    }
    assert_eq!(project.sh("cd stats; git show HEAD:stats.py | grep -c ValueError"), "1");
}

fn pages() -> Vec<PathBuf> {
    let docs = walkdir::WalkDir::new(Path::new(ROOT).join("docs"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let at_the_top = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name));
    docs.filter(|path| path.extension().is_some_and(|end| end == "md")).chain(at_the_top).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> HashSet<String> {
    let (mut anchors, mut heading) = (HashSet::new(), None::<String>);
    for event in Parser::new(&fs::read_to_string(page).unwrap()) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
            Event::Text(text) | Event::Code(text) => heading.iter_mut().for_each(|own| *own += &text),
            Event::End(TagEnd::Heading(_)) => {
                let words = heading.take().unwrap().to_lowercase().replace(' ', "-");
                anchors.insert(words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_and_every_page_is_linked() {
    let (mut broken, mut linked) = (Vec::new(), HashSet::new());
    for page in pages() {
        for event in Parser::new_ext(&fs::read_to_string(&page).unwrap(), Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) = event
            else {
                continue;
            };
            let (path, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            match target.canonicalize() {
                _ if link.contains("://") => {}
                Ok(target) if anchor.is_empty() || anchors(&target).contains(anchor) => {
                    linked.insert(target);
                }
                _ => broken.push(format!("{}: {link}", page.display())),
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    let mut orphans = pages();
    orphans.retain(|page| {
        !linked.contains(&page.canonicalize().unwrap()) && *page != Path::new(ROOT).join("README.md")
    });
    assert!(orphans.is_empty(), "nothing links to {orphans:#?}");
}

#[test]
fn the_guides_and_the_concepts_stay_short() {
    let is_introduction =
        |page: &PathBuf| page.ends_with("concepts.md") || page.parent().unwrap().ends_with("guides");
    let words = |page: PathBuf| fs::read_to_string(page).unwrap().split_whitespace().count();
    let all: usize = pages().into_iter().filter(is_introduction).map(words).sum();
    assert!((1..8000).contains(&all), "they have {all} words");
}
