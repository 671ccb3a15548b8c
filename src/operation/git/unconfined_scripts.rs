//! The hook, git filters and merge drivers, git's `commit-msg` hook and a schedule's `--when` and `--postrun` run in the user's checkout, outside
//! the sandbox. If a task could change a script that one of them starts, Looper would run the agent's code there the same night.

use std::path::Path;

use crate::model::{ProjectPath, Result};
use crate::operation::context::OperationContext;

const INTERPRETERS: &[&str] =
    &["sh", "bash", "zsh", "source", ".", "exec", "env", "python", "python3", "node", "ruby", "perl", "php"];

/// Files that tell the usual `commit-msg` hooks what to run.
const COMMIT_HOOK_SETTINGS: &[&str] =
    &["/commitlint.config.*", "/.commitlintrc*", "/.pre-commit-config.yaml", "/*lefthook*.*"];

impl OperationContext<'_> {
    /// Patterns as in `.gitignore`, for the project's scripts that those commands start.
    pub(super) fn unconfined_scripts(
        &self,
        of_schedules: &[String],
        with_commit_hook: bool,
    ) -> Result<Vec<String>> {
        let repository = &self.machine.scratch.repository;
        let (root, filters) = (&repository.root, repository.filter_commands()?);
        let in_project = of_schedules
            .iter()
            .flat_map(|command| scripts_in(command))
            .map(|script| root.join(self.folder()).join(script));
        let at_the_top =
            filters.iter().flat_map(|command| scripts_in(command)).map(|script| root.join(script));
        let hooks_dir = with_commit_hook.then(|| repository.hooks_dir()).transpose()?;
        let hooks_dir = hooks_dir.filter(|folder| folder.join("commit-msg").exists());
        // Husky's own hook starts the project's, which is one folder up.
        let commit_hook =
            hooks_dir.iter().flat_map(|folder| ["commit-msg", "../commit-msg"].map(|name| folder.join(name)));
        let its_settings =
            hooks_dir.iter().flat_map(|_| COMMIT_HOOK_SETTINGS).map(|pattern| (*pattern).to_owned());
        let scripts =
            in_project.chain(at_the_top).chain(commit_hook).chain(self.machine.settings.hook.clone());
        let pattern = |script: &Path| {
            let inside =
                script.canonicalize().ok()?.strip_prefix(root).ok()?.to_str().and_then(ProjectPath::parse)?;
            Some(format!("/{}", inside.as_pattern()))
        };
        Ok(scripts
            .filter(|script| script.is_file())
            .filter_map(|script| pattern(&script))
            .chain(its_settings)
            .collect())
    }
}

/// The programs that `command` names by a path, and the files that it gives to an interpreter.
fn scripts_in(command: &str) -> Vec<String> {
    let script_of = |step: &str| {
        let words = shell_words::split(step).ok()?;
        let is_interpreter = |word: &String| INTERPRETERS.contains(&word.rsplit('/').next().unwrap_or(word));
        let at = words
            .iter()
            .position(|word| !is_interpreter(word) && !word.starts_with('-') && !word.contains('='))?;
        (words[at].contains('/') || words[..at].iter().any(is_interpreter)).then(|| words[at].clone())
    };
    command.split([';', '|', '&', '\n', '(', ')']).filter_map(script_of).collect()
}

#[test]
fn scripts_are_told_from_the_files_that_a_command_only_reads() {
    assert_eq!(
        scripts_in("A=1 ./poll 'a b' | /usr/bin/python3 -u 'tools/my filter.py' data.csv"),
        ["./poll", "tools/my filter.py"]
    );
    assert_eq!(scripts_in("grep TODO src/main.rs && bash notify.sh"), ["notify.sh"]);
}
