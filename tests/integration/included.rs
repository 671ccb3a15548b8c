//! Files listed in `.worktreeinclude` reach every workspace and no git object.

use crate::support::*;

const ALL_OBJECTS: &str = "git cat-file --batch-all-objects --batch | tr -d '\\000'";

#[test]
fn listed_files_are_copied_and_never_stored() {
    let project = Project::with_tasks(&["A"]);
    project.sh(r"printf '%s\n' .env '*.local' '!unwanted.local' > .worktreeinclude; printf '%s\n' .env unwanted.local > .gitignore
        echo 'export DB_PASSWORD='\''first-secret'\' > .env; touch unwanted.local
        mkdir conf; echo second-secret > conf/db.local; echo third-secret > ../outside; ln -s ../outside linked.local
        echo /inner > conf/.worktreeinclude; echo fourth-secret > conf/inner");
    let has_all = "grep -q first .env && grep -q second conf/db.local && grep -q third linked.local \
                   && grep -q fourth conf/inner && test ! -e unwanted.local";
    project.on(
        "work",
        &format!("{has_all} || exit 1; cat .env >&2; echo own-secret > new.local; echo edited > linked.local; echo other > .gitignore; finish"),
    );
    let check = format!("{has_all} && echo edited > conf/db.local");
    let ended = project.once(&["--max-repairs", "0", "--verify", &check]).code(0);
    ended.says("new.local (listed in .worktreeinclude").says("linked.local (listed in");

    let stored = project.sh(ALL_OBJECTS);
    assert!(stored.contains("DB_PASSWORD='[masked]'") && !stored.contains("-secret"));
    assert_eq!(project.sh("cat conf/db.local linked.local"), "second-secret\nthird-secret");
}

#[test]
fn an_agent_can_neither_widen_the_list_nor_divert_a_copy() {
    let project = Project::with_tasks(&["A"]);
    project.sh("mkdir conf; echo /conf/db > .worktreeinclude; echo private > .gitignore
        echo first-secret > conf/db; echo second-secret > private");
    project.on(
        "work",
        "test ! -e private -a ! -e public/db || mark leaked
        case $CALL in
        1) echo private >> .worktreeinclude ;;
        2) git checkout -q .worktreeinclude; rm -r conf; mkdir public; touch public/x broken; ln -s public conf ;;
        3) rm conf broken ;;
        esac; finish",
    );
    project.once(&[]).code(0).says("changed .worktreeinclude, which only the user may change");
    assert_eq!(project.count("work A"), 3);
    assert!(!project.test.join("leaked").exists() && !project.sh(ALL_OBJECTS).contains("-secret"));
}

#[test]
fn a_copy_stays_out_when_the_user_shortens_the_list_and_tracked_files_stay_in() {
    let project = Project::with_tasks(&["A"]);
    project.sh("mkdir conf; echo shared > conf/tracked; git add conf; echo first-secret > conf/db
        printf '%s\n' conf/ > .worktreeinclude");
    project.on(
        "work",
        r#"grep -q first conf/db || exit 1; rm "$PROJECT/conf/db" "$PROJECT/.worktreeinclude"
        echo A >> conf/tracked; finish"#,
    );
    project.once(&["--max-repairs", "0"]).code(0);
    assert_eq!(project.read("conf/tracked"), "shared\nA\n");
    assert!(!project.sh(ALL_OBJECTS).contains("-secret"));
}

#[test]
fn a_renamed_folder_exposes_none_and_no_link_leads_back_to_the_users_files() {
    let project = Project::with_tasks(&["A"]);
    project.write(".worktreeinclude", "/config/*.local\n/shared\n/link\n/a{1}\n");
    project.sh("mkdir config ../shared; touch config/app; echo /target > .gitignore; git add config .gitignore .worktreeinclude; git commit -qm Files
                echo xyzzy > config/db.local; cp config/db.local 'a{1}'; echo mine > ../shared/file; ln -s \"$TEST/shared\" shared
                echo far > target; ln -s target link");
    project.on("work", r#"set -e; test -z "$(git status --porcelain)"; echo patched > shared/file; git mv config settings; finish"#);
    project.once(&["--max-repairs", "0", "--verify", "grep mine shared/file && grep far link"]).code(0);
    assert!(project.has("settings/app") && !project.all_in_git().contains("xyzzy"));
    assert_eq!(project.note("shared/file"), "mine");
}

#[test]
fn an_ignored_list_in_a_subfolder_has_nothing_copied_that_would_not_be_masked() {
    let project = Project::with_tasks(&["A"]);
    project.sh("mkdir d; touch d/kept; printf '.env\\n.worktreeinclude\\n' > .gitignore; git add d .gitignore; git commit -qm More");
    project.sh("echo .env > d/.worktreeinclude; echo DB_PASSWORD=hunter2-hunter2 > d/.env");
    project.once(&["--verify", "cat d/.env || true"]).code(0);
    assert!(!project.all_in_git().contains("hunter2"));
}

#[test]
fn a_copy_under_another_name_is_not_stored_either() {
    let project = Project::with_tasks(&["A"]);
    project.sh("echo local.conf | tee .gitignore > .worktreeinclude; echo first-secret > local.conf");
    project.on("work", "[ $CALL = 2 ] || cp local.conf example.conf; touch A.txt; finish").once(&[]).code(0);
    assert_has(&project.prompt("work A", 2), "example.conf (looks like a secret)");
    assert!(!project.sh(ALL_OBJECTS).contains("first-secret"));
}

#[test]
fn the_users_agent_settings_reach_agents_and_neither_checks_nor_git() {
    for on_a_node in [false, true] {
        let project = Project::with_tasks(&["A"]);
        let project = if on_a_node { crate::runners::with_runner(project, "") } else { project };
        project.sh(r#"mkdir -p .claude .codex ../gemini src; touch src/code; echo shared > AGENTS.md
            printf '%s\n' /.claude /.gemini > .gitignore; git add src AGENTS.md .gitignore; git commit -qm Files
            ln -s ../gemini .gemini; echo '{"env": {"MY_TOKEN": "Tk9-a-long-secret-71"}}' > .claude/settings.local.json
            for file in src/CLAUDE.local.md .claude/settings.json .codex/config.toml .gemini/settings.json; do
                echo "$file-secret" > $file
            done"#);
        let all = "src/CLAUDE.local.md .claude/settings.local.json .claude/settings.json .codex/config.toml .gemini/settings.json";
        project.on(
            "work",
            &format!(
                r#"set -e; for file in {all}; do grep -q secret $file; done; test -z "$(git status --porcelain)"
                cat .claude/settings.local.json >&2; echo edited-secret >> .codex/config.toml; git add -f {all}
                rm AGENTS.md; echo '{{}}' > opencode.json; finish"#
            ),
        );
        let check = format!("for file in {all}; do test ! -e $file || exit 1; done");
        project
            .once(&["--max-repairs", "0", "--verify", &check])
            .code(0)
            .says(".codex/config.toml (listed in");
        assert!(!project.sh(ALL_OBJECTS).contains("-secret"));
        assert_eq!(project.read(".codex/config.toml"), ".codex/config.toml-secret\n");
        assert_eq!((project.has("AGENTS.md"), project.has("opencode.json")), (false, true));
    }
}

#[test]
fn a_key_from_the_agent_settings_reaches_git_neither_in_a_log_nor_in_a_file() {
    let project = Project::with_tasks(&["A"]);
    project.sh(r#"mkdir .claude; echo '{"headers": {"Authorization": "Bearer a1b2c3d4e5f6g7h8-hidden"},
        "args": ["--api-key", "h8g7f6e5d4c3b2a1-hidden"]}' > .claude/settings.local.json"#);
    project.on(
        "work",
        "cat .claude/settings.local.json >&2; sed s/args/more/ .claude/settings.local.json > example.json
        { seq 5000; cat example.json; } >> PROJECT.md; finish",
    );
    project
        .once(&["--max-repairs", "0"])
        .code(2)
        .says("example.json (looks like")
        .says("PROJECT.md (looks like");
    let stored = project.sh(ALL_OBJECTS);
    assert!(stored.contains("Bearer [masked]") && !stored.contains("-hidden"));
}

#[test]
fn agent_settings_that_the_project_shares_are_ordinary_files() {
    let project = Project::with_tasks(&["A"]);
    project.sh("mkdir .codex; echo shared > .codex/config.toml; git add .codex");
    project
        .on("work", "echo A >> .codex/config.toml; mkdir .gemini; echo '{}' > .gemini/settings.json; finish");
    project.once(&["--max-repairs", "0"]).code(0);
    assert_eq!(project.sh("cat .codex/config.toml .gemini/settings.json"), "shared\nA\n{}");
}
