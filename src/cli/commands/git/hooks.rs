//! `looper hooks`. Each hook is a file of its own, which a marked block in the real hook calls. So a hook
//! that is already there keeps its name, its place and its input.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::cli::project::Project;
use crate::cli::request::Recipient;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::model::{Context, Receipt, Result, RunAction, Verdict};
use crate::store;
use crate::workspace::is_same_apart_from;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add the post-commit and pre-push hooks, beside any that are there
    Install,
    /// Remove Looper's hooks, and leave any others
    Uninstall,
    /// What the post-commit hook runs
    #[command(hide = true)]
    AttachReceipt,
}

struct Hook {
    name: &'static str,
    script: &'static str,
    call: &'static str,
}

const HOOKS: [Hook; 2] = [
    Hook {
        name: "post-commit",
        script: include_str!("../../../../git-hooks/post-commit"),
        call: "\"$(dirname \"$0\")/looper-post-commit\"\n",
    },
    Hook {
        name: "pre-push",
        script: include_str!("../../../../git-hooks/pre-push"),
        call: "looper_refs=$(cat)\n\
               printf '%s\\n' \"$looper_refs\" | \"$(dirname \"$0\")/looper-pre-push\" || exit 1\n\
               [ -z \"$looper_refs\" ] || exec <<LOOPER_REFS\n$looper_refs\nLOOPER_REFS\n",
    },
];
const BEGIN: &str = "# >>> added by `looper hooks install`\n";
const END: &str = "# <<< looper\n";
const NEW_HOOK: &str = "#!/bin/sh\n# Made by Looper.\n";

pub fn run(command: &Command, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let folder = project.require_repository()?.hooks_dir()?;
    match command {
        Command::Install => {
            HOOKS.iter().try_for_each(|hook| install(&folder, hook).cannot_at("install a hook in", &folder))
        }
        Command::Uninstall => uninstall(&folder)
            .map(|()| output::result(format_args!("Looper's hooks are out of {}.", folder.display()))),
        Command::AttachReceipt => attach_receipt(&project, flags),
    }
}

fn install(folder: &Path, hook: &Hook) -> std::io::Result<()> {
    let write_program = |path: &Path, text: &str| {
        fs::write(path, text).and_then(|()| fs::set_permissions(path, fs::Permissions::from_mode(0o755)))
    };
    let (path, own) = (folder.join(hook.name), folder.join(format!("looper-{}", hook.name)));
    fs::create_dir_all(folder)?;
    write_program(&own, hook.script)?;
    if path.symlink_metadata().is_err() {
        write_program(&path, NEW_HOOK)?;
    }
    let text = without_block(&fs::read_to_string(&path).unwrap_or_default());
    let is_shell = |first: &str| {
        first.starts_with("#!")
            && first.split(['/', ' ']).any(|word| matches!(word, "sh" | "bash" | "dash" | "zsh"))
    };
    // A link leads to a file that something else manages, and git skips a hook that cannot be run.
    let is_editable = !path.is_symlink() && path.metadata()?.permissions().mode() & 0o100 != 0;
    match text.split_once('\n').filter(|(first, _)| is_editable && is_shell(first)) {
        Some((first, rest)) => {
            fs::write(&path, format!("{first}\n{BEGIN}{}{END}{rest}", hook.call))?;
            output::result(format_args!("Installed {}", path.display()));
        }
        None => output::result(format_args!(
            "Left {} alone, as it is no plain shell script. Have it call {}.",
            path.display(),
            own.display()
        )),
    }
    Ok(())
}

pub fn uninstall(folder: &Path) -> Result<()> {
    for hook in &HOOKS {
        let path = folder.join(hook.name);
        if let Some(text) = fs::read_to_string(&path).ok().filter(|text| text.contains(BEGIN)) {
            let rest = without_block(&text);
            if rest == NEW_HOOK { fs::remove_file(&path) } else { fs::write(&path, rest) }
                .cannot_at("change", &path)?;
        }
        crate::runtime::discard_file(&folder.join(format!("looper-{}", hook.name)));
    }
    Ok(())
}

fn without_block(text: &str) -> String {
    let around =
        text.split_once(BEGIN).and_then(|(before, rest)| Some([before, rest.split_once(END)?.1].concat()));
    around.unwrap_or_else(|| text.to_owned())
}

/// Does nothing unless `HEAD` holds a checked tree of the current run.
fn attach_receipt(project: &Project, flags: &Flags) -> Result<()> {
    let repository = project.require_repository()?;
    let (Some(run), Some(head)) = (project.state()?.current_run().cloned(), repository.head()?) else {
        return Ok(());
    };
    if store::read_receipt(repository, &head)?.is_some() {
        return Ok(());
    }
    let objects = repository.objects();
    let tree = objects.tree_of(&head)?;
    let mut passed: Vec<&Receipt> =
        run.tasks().flat_map(|task| &task.integrations).map(|done| &done.receipt).collect();
    passed.retain(|receipt| receipt.verdict == Verdict::Passed);
    for receipt in passed {
        if is_same_apart_from(&objects, &tree, &receipt.tree, &run.task_file)? {
            Recipient::of(project, flags)?.send(RunAction::Landed(vec![(head, receipt.clone())]))?;
            output::note("Looper: this tree passed its checks; the receipt is attached.");
            break;
        }
    }
    Ok(())
}
