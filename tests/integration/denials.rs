//! When the sandbox or a workspace is why a command fails, the user is told what to allow, and no agent is paid.

use std::os::unix::net::UnixListener;

use crate::support::*;

#[test]
fn a_base_check_that_is_denied_stops_the_run_with_a_line_that_works() {
    for (check, variables, line) in [
        ("touch ~/.tool/state/new", &[][..], r#"sandbox_writable = ["$TEST/out", "~/.tool"]"#),
        ("echo > \"$TEST/my data/new\"", &[], r#"sandbox_writable = ["$TEST/out", "$TEST/my data"]"#),
        ("cat ~/.aws/credentials", &[], r#"sandbox_readable = ["~/.aws"]"#),
        (
            "cat \"$TEST/my project/ignored.csv\"",
            &[],
            r#"sandbox_readable = ["$TEST/my project/ignored.csv"]"#,
        ),
        ("echo >> ~/.tool/warnings.log; seq 400", &[], r#"sandbox_writable = ["$TEST/out", "~/.tool"]"#),
        (
            "cat ~/.config/gh/hosts.yml 2>/dev/null || echo url=https://forge.invalid | git credential fill",
            &[],
            r#"sandbox_readable = ["~/.config/gh"]"#,
        ),
        (
            "[[ $PIP_INDEX_URL = *@* ]] || { echo 'ERROR: Could not find a version that satisfies the requirement own'; false; }",
            &[("PIP_INDEX_URL", "https://me:secret@index.invalid")],
            r#"keep_env = ["PIP_INDEX_URL"]"#,
        ),
        (
            "test -S \"$SSH_AUTH_SOCK\" || { echo 'git@forge: Permission denied (publickey).'; false; }",
            &[("SSH_AUTH_SOCK", "$TEST/socket")],
            r#"sandbox_readable = ["~/.ssh"]"#,
        ),
        (
            "test -S \"${DOCKER_HOST#unix://}\" || { echo 'Cannot connect to the Docker daemon. Is it running?'; false; }",
            &[("DOCKER_HOST", "unix://$TEST/socket")],
            "",
        ),
        ("set -u; echo $NPM_TOKEN", &[("NPM_TOKEN", "x")], r#"keep_env = ["NPM_TOKEN"]"#),
    ] {
        under_each_backend(|project| {
            project.sh("mkdir -p ~/.tool/state ~/.aws ~/.ssh \"$TEST/my data\"; mkdir -p ~/.config/gh; touch ~/.aws/credentials ~/.config/gh/hosts.yml ignored.csv; echo ignored.csv > .git/info/exclude");
            let _socket = UnixListener::bind(project.test.join("socket")).unwrap();
            let stopped = project.once_with(variables, &["--verify", check]).code(1);
            assert_eq!(project.roles_called(), "", "{check}");
            // The line for Docker also depends on whether this machine has it.
            assert!(project.follow_advice(&stopped).starts_with(line), "{}", stopped.stderr);
            project.once_with(variables, &[]).code(0);
        });
    }
}

#[test]
fn a_tasks_check_that_is_denied_costs_no_repair_and_holds_up_no_other_task() {
    under_each_backend(|project| {
        project.set_tasks([task("A"), task("B")]);
        project.sh("mkdir ~/.tool");
        project.on("work", "touch $LOOPER_TASK_ID.txt");
        let blocked = project.once(&["--verify", "test ! -e A.txt || touch ~/.tool/state"]).code(2);
        assert_eq!(project.statuses(), ["blocked", "done"]);
        project.follow_advice(&blocked);
        project.once(&[]).code(0);
        assert_eq!(project.roles_called(), "plan work work review");
    });
}

#[test]
fn a_denial_that_does_no_harm_does_not_excuse_a_real_failure() {
    under_each_backend(|project| {
        project.sh("echo 'touch $TEST/from-profile; PATH=$TEST/bin' > ~/.bash_profile");
        project.on("work", "if [ -e A.txt ]; then rm broken; else touch A.txt broken; fi");
        project
            .once(&[
                "--login-shell",
                "on",
                "--verify",
                "touch $TEST/optional || echo goes on; test ! -e broken",
            ])
            .code(0);
        assert_eq!(project.roles_called(), "plan work work review");
    });
}

#[test]
fn a_tasks_own_mistake_is_repaired_although_it_reads_like_a_denial() {
    for mistake in [
        "git ls-remote ./misspelt",
        "echo '+ Unable to locate credentials'",
        "touch $TEST/optional; echo 'AssertionError: 1 != 2'",
        "$TEST/helpers.sh",
    ] {
        under_each_backend(|project| {
            project.sh("mkdir ~/.ssh ~/.aws");
            project.on("work", "if [ -e A.txt ]; then rm broken; else touch A.txt broken; fi");
            project
                .once(&[
                    "--verify",
                    &format!("if [ -e broken ]; then set +e; {mistake}; exit $(($? ? $? : 1)); fi"),
                ])
                .code(0);
        });
    }
}

#[test]
fn the_whole_home_is_never_advised_and_a_write_with_no_path_still_stops_the_run() {
    under_each_backend(|project| {
        let stopped =
            project.once(&["--verify", "mkdir -p $TEST/home/new/inner"]).code(1).says("create ~/new, then");
        project.sh("mkdir ~/new");
        project.follow_advice(&stopped);
        project.once(&[]).code(0);
    });
    under_each_backend(|project| {
        project
            .once(&["--verify", "cd $TEST; touch new"])
            .code(1)
            .says("Add that folder to sandbox_writable");
    });
}

#[test]
fn an_objective_that_was_denied_goes_on_with_no_further_call() {
    under_each_backend(|project| {
        project.sh("mkdir ~/.tool; git add .; git commit -qm Tasks");
        let run = || {
            Running::start(&mut project.looper(&[
                "do",
                "Make A",
                "--check",
                "test -e A.txt; touch ~/.tool/state",
            ]))
            .wait()
        };
        project.follow_advice(&run().code(2));
        run().code(0);
        assert_eq!(project.roles_called(), "work");
    });
}

#[test]
fn an_agent_that_cannot_write_its_state_says_where() {
    under_each_backend(|project| {
        project.sh(
            "mkdir -p ~/.config/unknown; sed -i '1i touch ~/.config/unknown/state || exit 1' $TEST/agent.sh",
        );
        let stopped = project.once(&["--verify", "true"]).code(1);
        assert_has(&project.follow_advice(&stopped), "\"~/.config/unknown\"");
        project.once(&[]).code(0);
    });
}

#[test]
fn a_path_that_a_workspace_lacks_is_named_before_any_agent_is_paid() {
    let project = Project::with_tasks(&["A"]);
    project.sh("touch ../shared.mk");
    project
        .once(&["--verify", "cat ../shared.mk"])
        .code(1)
        .says("../shared.mk, which is beside your checkout");
    project.sh("mkdir .tools; touch .tools/lint; echo .tools > .gitignore");
    project
        .once(&["--setup", "", "--verify", "sh .tools/lint"])
        .code(1)
        .says(".tools/lint, which your checkout has");
    assert_eq!(project.calls().len(), 0);
}
