//! `looper push`.

use crate::cli::project::Project;
use crate::cli::ui::consent;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::model::{Problem, Result, Run, State, text};
use crate::store;
use crate::workspace::uncommitted_in_runs;

#[derive(clap::Args)]
pub struct Arguments {
    /// A remote's name, a URL or a path
    remote: String,
    /// Also send the agents' prompts and logs
    #[arg(long)]
    with_evidence: bool,
    /// Send even the files that you never committed, without asking
    #[arg(long, short)]
    yes: bool,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let state = project.state()?;
    state.live_runs().next().ok_or_else(Project::no_run)?;
    let repository = project.require_repository()?;
    output::result(format_args!("Sending to {}:", text::one_line(&arguments.remote)));
    describe(&state).iter().for_each(output::result);
    output::result(if arguments.with_evidence {
        "  the agents' prompts and logs"
    } else {
        "  no prompts or logs; --with-evidence sends those"
    });
    let private = uncommitted_in_runs(repository)?;
    if !private.is_empty() {
        output::result("  these files of yours, as a run saw them, although you have not committed them so:");
        private
            .iter()
            .for_each(|path| output::result(format_args!("    {}", text::one_line(&path.to_string()))));
        if !arguments.yes && !flags.contains_key("yes") && !consent::confirm("Send them too?")? {
            return Err(Problem::new(
                format!(
                    "nothing was sent, because the run holds files that you never gave to git: {}",
                    text::list(&private)
                ),
                "To send them with it, pass --yes. To share only the work, run `looper land` and `git push`.",
            ));
        }
    }
    store::push(repository, &arguments.remote, arguments.with_evidence)?;
    output::result("Sent. In another clone, `looper pull REMOTE` takes it.");
    Ok(())
}

/// Lists what a push or a pull of this run carries.
pub fn describe(state: &State) -> Vec<String> {
    let count = |number: u64, noun| text::count(usize::try_from(number).unwrap_or(usize::MAX), noun);
    let attempts = state.live_runs().flat_map(Run::tasks).filter(|task| task.attempt.is_some()).count();
    vec![
        format!("  the journal ({}) with the task file", count(state.last_event, "event")),
        format!(
            "  {} with receipts, and the commits under them",
            count(
                state.live_runs().map(|run| run.totals.counts.integrations).fold(0, u64::saturating_add),
                "finished change"
            )
        ),
        format!("  the code of all attempts, {attempts} of them unfinished"),
    ]
}
