//! `looper prove`.

use std::process::ExitCode;

use crate::cli::project::Project;
use crate::cli::standalone::Standalone;
use crate::cli::terms::offer;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::git::Repository;
use crate::model::{
    CheckCommand, CheckRequest, CommandSet, CommandSource, Commands, CommitId, Context, ExitReason,
    OperationRequest, OperationResult, Problem, ProofRequest, Result, Terms, text,
};
use crate::report::ProofReport;

#[derive(clap::Args)]
pub struct Arguments {
    /// The commits, as BASE..HEAD or just BASE [default: those that the upstream lacks]
    range: Option<String>,
    /// A command that runs the tests; may repeat [default: the verify setting]
    #[arg(long = "check", value_name = "COMMAND")]
    checks: Vec<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<ExitCode> {
    let project = Project::here()?;
    let (base, head) = commits(project.require_repository()?, arguments.range.as_deref())?;
    let (terms, _) = offer::of_next_start(&project, flags)?;
    let request = request(&project, &terms, &arguments.checks, &base, &head)?;
    let mut standalone = Standalone::new(&project, flags)?;
    let operation = standalone.operation(
        OperationRequest::Prove(request),
        terms.settings().clone(),
        project.folder.clone(),
    );
    if !arguments.json {
        output::note(format_args!("Proving {}..{}", base.short(), head.short()));
    }
    let OperationResult::Prove(result) = standalone.perform(&operation)? else {
        return Err("it gave another kind of result").cannot("make the proof");
    };
    let report = ProofReport::new(base, head, result);
    if arguments.json {
        output::json(&report)?
    } else {
        print(&report)
    }
    let reason = if report.needs_a_look { ExitReason::NoRunnableTasks } else { ExitReason::Complete };
    Ok(reason.exit_code().into())
}

/// From where the two have parted, as a pull request is shown.
fn commits(repository: &Repository, range: Option<&str>) -> Result<(CommitId, CommitId)> {
    const REMEDY: &str = "Name the commits, as in `looper prove main..HEAD`.";
    let find = |name: &str| {
        let name = if name.is_empty() { "HEAD" } else { name };
        repository
            .find_commit(name)?
            .ok_or_else(|| Problem::new(format!("there is no commit {name:?}"), REMEDY))
    };
    let (base, head) =
        match range.map(|range| range.split_once("...").or(range.split_once("..")).unwrap_or((range, ""))) {
            Some((base, head)) => (find(base)?, find(head)?),
            None => {
                let head = find("HEAD")?;
                let upstream = upstream(repository, &head)?;
                (
                    upstream.ok_or_else(|| {
                        Problem::new("HEAD has no commits that an upstream or the main branch lacks", REMEDY)
                    })?,
                    head,
                )
            }
        };
    let common = repository.merge_base(&base, &head)?.ok_or_else(|| {
        let remedy = "In a shallow clone, as CI often makes, `git fetch --unshallow` brings it.";
        Problem::new(format!("{} and {} have no commit in common", base.short(), head.short()), remedy)
    })?;
    if common == head {
        return Err(Problem::new(
            format!("{} has no commits that {} lacks", head.short(), base.short()),
            REMEDY,
        ));
    }
    Ok((common, head))
}

/// A pushed branch is often its own upstream, and a CI job has none.
fn upstream(repository: &Repository, head: &CommitId) -> Result<Option<CommitId>> {
    let target = std::env::var("GITHUB_BASE_REF").ok().map(|branch| format!("origin/{branch}"));
    let usual = ["@{upstream}", "origin/HEAD", "origin/main", "origin/master", "main", "master"];
    for name in target.as_deref().into_iter().chain(usual) {
        if let Some(commit) = repository.find_commit(name)?
            && !repository.contains(&commit, head)?
        {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

fn request(
    project: &Project,
    terms: &Terms,
    given: &[String],
    base: &CommitId,
    head: &CommitId,
) -> Result<ProofRequest> {
    let mut checks = if given.is_empty() { terms.project_checks() } else { given }.to_vec();
    checks.retain(|check| !check.trim().is_empty());
    if checks.is_empty() {
        return Err(Problem::new(
            "there is no check to run",
            "Name one with --check 'COMMAND', or set `verify` in looper.toml.",
        ));
    }
    let cache = terms.cache().iter().map(|path| path.inside(project.folder.as_ref())).collect();
    let commands = Commands { setup: terms.setup().cloned(), cache, ..Commands::default() };
    let as_check =
        |command: &String| CheckCommand { source: CommandSource::Project, command: command.clone() };
    Ok(ProofRequest {
        base: base.clone(),
        check: CheckRequest {
            commit: head.clone(),
            base: Some(base.clone()),
            command_set: CommandSet {
                commands,
                user_setup: true,
                user_verify: true,
                ..CommandSet::default()
            },
            checks: checks.iter().map(as_check).collect(),
            cold: false,
            batch_base: None,
            assess: None,
        },
        tests_first: None,
        all_commands: checks.into_iter().chain(terms.setup().cloned()).collect(),
        test_paths: terms.test_paths(project.folder.as_ref()),
        guards_checks: true,
        must_check_result: true,
        may_be_reviewed: false,
        was_flaky: false,
        depends_on_task: false,
    })
}

fn print(report: &ProofReport) {
    if let Some(proof) = &report.proof {
        output::result(format_args!("The checks pass; {}.", proof.summary));
        proof.facts.red_tests.iter().for_each(|name| output::result(output::indent(name, 2)));
    }
    if report.flaky {
        output::result("A check passed only at the second try.");
    }
    if let Some(failure) = &report.failure {
        let denial = failure.explained_denial().map(|denial| denial.to_string());
        output::result(format_args!("Needs a look: {}.", denial.unwrap_or_else(|| failure.to_string())));
        output::result(output::indent(&failure.excerpt, 4));
    }
    if let Some(suspicion) = &report.suspicion {
        output::result(format_args!("\nNeeds a look: it {suspicion}."));
        output::result(format_args!("  Files: {}", text::list(&suspicion.files)));
        output::result(output::indent(&suspicion.evidence, 4));
        output::result("If Looper takes a file of the product for a test, say so with --test-paths '!PATH'.");
    }
}
