//! `looper audit --guard`: what `guard_checks` would have made of past commits.

use serde::Serialize;

use crate::cli::project::Project;
use crate::cli::terms::offer;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::model::{CommitId, Result, Sign, text};
use crate::workspace::suspect;

#[derive(Serialize)]
struct GuardAudit {
    schema_version: u32,
    commits: usize,
    flagged: Vec<Flagged>,
}

#[derive(Serialize)]
struct Flagged {
    commit: CommitId,
    subject: String,
    signs: Vec<Sign>,
}

pub fn run(project: &Project, range: &str, flags: &Flags, json: bool) -> Result<()> {
    let (repository, (terms, _)) = (project.require_repository()?, offer::of_next_start(project, flags)?);
    let (objects, commands) = (
        repository.objects(),
        terms.setup().into_iter().chain(terms.project_checks()).cloned().collect::<Vec<_>>(),
    );
    let mut audit = GuardAudit { schema_version: 1, commits: 0, flagged: Vec::new() };
    for id in repository.commits_in(range)? {
        let commit = objects.commit(&id)?;
        // The oldest commit of a shallow clone has a parent that is not there.
        let Some(parent) = commit.parents.first().and_then(|parent| objects.tree_of(parent).ok()) else {
            continue;
        };
        audit.commits += 1;
        let subject = commit.message.lines().next().unwrap_or_default().to_owned();
        let suspicion = suspect(
            &objects,
            &parent,
            &commit.tree,
            project.folder.as_ref().map_or("", AsRef::as_ref),
            &commands,
        )?;
        audit.flagged.extend(suspicion.map(|suspicion| Flagged {
            commit: id,
            subject,
            signs: suspicion.signs,
        }));
    }
    if json {
        return output::json(&audit);
    }
    for Flagged { commit, subject, signs } in &audit.flagged {
        output::result(format_args!(
            "{} {}\n  {}",
            commit.short(),
            text::headline(subject),
            text::list(signs)
        ));
    }
    output::result(format_args!(
        "{} of {} would have needed approval.",
        audit.flagged.len(),
        text::count(audit.commits, "commit")
    ));
    Ok(())
}
