//! A result is the workspace's files, whatever they are and whatever the agent did to its repository.

use crate::support::*;

#[test]
fn every_kind_of_change_is_published_exactly() {
    let project = Project::with_tasks(&["A"]);
    project.sh("mkdir was-folder was-linked gone; touch was-folder/x was-linked/x gone/x was-file deleted run.sh plain.sh
        chmod +x plain.sh; echo old > private; chmod 600 private; ln -s deleted link; git add .; git commit -qm Files");
    // Apple's file systems refuse names that are not UTF-8.
    let odd_name = if cfg!(target_os = "linux") { r"$'caf\xe9'" } else { "café" };
    project.on("work", &format!(r#"
        echo spaced > 'a name with spaces'; echo odd > {odd_name}; touch -- $'line\nbreak' -dash ':(glob)*'
        chmod +x run.sh; chmod -x plain.sh; echo new > private; rm link; ln -s run.sh link; ln -s nowhere dangling
        rm -r deleted gone was-file was-folder was-linked
        mkdir -p was-file/deep; echo inside > was-file/deep/x; echo flat > was-folder; ln -s was-file was-linked
        finish"#));
    project.once(&["--max-repairs", "0"]).code(0);

    let differences = "export GIT_INDEX_FILE=$TEST/index; git read-tree refs/looper/accepted; git add -A
        git diff --cached --name-only refs/looper/accepted";
    assert_eq!(project.sh(differences), "to-do.json");
    project.sh(&format!(r#"[ "$(cat 'a name with spaces' {odd_name} was-file/deep/x was-folder)" = $'spaced\nodd\ninside\nflat' ]
        for name in $'line\nbreak' -dash ':(glob)*'; do [ -f "$name" ]; done
        [ -x run.sh ]; [ ! -x plain.sh ]; [ link -ef run.sh ]; [ -L dangling ]; [ -L was-linked ]; [ ! -e deleted ]; [ ! -e gone ]
        [[ $(ls -l private) = -rw-------* ]]"#));
    assert!(project.events("outside-edits").is_empty());
}

#[test]
fn an_agent_that_commits_stashes_and_switches_branch_changes_nothing_of_the_users() {
    let project = Project::with_tasks(&["A", "B"]);
    project.sh(
        "echo mine >> PROJECT.md; git stash -q; echo staged > staged; git add staged; echo unstaged >> staged
        for hook in post-checkout reference-transaction post-index-change; do
            echo 'touch \"$TEST/hook-ran\"' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done",
    );
    let state = "cat .git/HEAD .git/config; git hash-object .git/index; git for-each-ref refs/heads refs/tags refs/stash; ls .git/hooks";
    let before = project.sh(state);
    project.on("work", r#"set -e; test -z "$(git status --porcelain)$(git stash list)$(git tag)"; git log -1 >/dev/null
        echo committed > $TASK-1; git add .; git commit -qm mine; git tag v1; git switch -qc elsewhere
        echo stashed > $TASK-stashed; git stash -qu; git config core.bare false; git config alias.x y
        echo $TASK-2 >> .git/info/exclude; echo excluded > $TASK-2
        if [ $TASK = A ]; then git update-index --assume-unchanged PROJECT.md; echo hidden >> PROJECT.md; else rm -rf .git; fi
        finish"#);
    project.once(&["--jobs", "1", "--max-repairs", "0"]).code(0);

    assert_eq!(project.sh(state), before);
    assert!(!project.test.join("hook-ran").exists());
    assert_eq!(
        project.sh("cat A-* B-* staged PROJECT.md"),
        "committed\nexcluded\ncommitted\nexcluded\nstaged\nunstaged\nBuild the thing.\nhidden"
    );
}

#[test]
fn build_output_that_a_repair_ignores_is_left_out() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "work",
        "if [ $CALL = 1 ]; then touch broken out.bin; else rm broken; echo '*.bin' > .gitignore; fi; finish",
    );
    project.once(&[]).code(0);
    assert!(project.has(".gitignore") && !project.has("out.bin"));
}

#[test]
fn other_repository_formats_and_line_endings_work() {
    let project = Project::bare_folder();
    project.sh(
        "git init -q --object-format=sha256; echo '*.txt eol=crlf' > .gitattributes; echo Build > PROJECT.md
        git add .; git commit -qm Start; git switch -q --detach",
    );
    project.set_tasks([task("A"), task("B")]);
    project.once(&[]).code(0).says("starts on a detached HEAD");
    assert_eq!(project.read("A.txt"), "A\r\n");
    assert!(project.events("outside-edits").is_empty());
    project.sh("git fsck --strict");
}

#[test]
fn a_long_run_leaves_few_packs() {
    let ids: Vec<_> = (1..=12).map(|number| format!("T{number}")).collect();
    let project = Project::with_tasks(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    project.once(&[]).code(0);
    assert!(project.sh("ls .git/objects/pack/*.pack").lines().count() < 32);
    assert_eq!(project.sh("git fsck --strict --no-dangling; find .git -name '*.keep'"), "");
}
