//! `looper audit --guard`: what `guard_checks` would have made of past commits.

use serde::Serialize;

use super::output;
use super::project::Project;
use crate::config::Flags;
use crate::model::{CommitId, Result, Sign, text};
use crate::workspace::suspect;

#[derive(Serialize)]
struct Replay {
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
    let (repository, policy) = (project.require_repository()?, project.settings(flags)?.policy);
    let (objects, commands) =
        (repository.objects(), policy.setup.into_iter().chain(policy.verify).collect::<Vec<_>>());
    let mut replay = Replay { schema_version: 1, commits: 0, flagged: Vec::new() };
    for id in repository.commits_in(range)? {
        let commit = objects.commit(&id)?;
        // The oldest commit of a shallow clone has a parent that is not there.
        let Some(parent) = commit.parents.first().and_then(|parent| objects.tree_of(parent).ok()) else {
            continue;
        };
        replay.commits += 1;
        let subject = commit.message.lines().next().unwrap_or_default().to_owned();
        let suspicion = suspect(
            &objects,
            &parent,
            &commit.tree,
            project.folder.as_ref().map_or("", AsRef::as_ref),
            &commands,
        )?;
        replay.flagged.extend(suspicion.map(|suspicion| Flagged {
            commit: id,
            subject,
            signs: suspicion.signs,
        }));
    }
    if json {
        return output::json(&replay);
    }
    for Flagged { commit, subject, signs } in &replay.flagged {
        output::result(format_args!(
            "{} {}\n  {}",
            commit.short(),
            text::headline(subject),
            text::list(signs)
        ));
    }
    output::result(format_args!(
        "{} of {} would have needed approval.",
        replay.flagged.len(),
        text::count(replay.commits, "commit")
    ));
    Ok(())
}
