//! What holds in the sandbox, under both back ends of Linux. Every file and socket here is the test's own.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use nix::sys::signal::Signal;

use crate::support::*;

#[test]
fn a_project_in_shared_memory_cannot_be_changed_under_landlock() {
    let (project, folder) = (Project::bare_folder(), tempfile::tempdir_in("/dev/shm").unwrap());
    // The demo's first worker writes into the project's own folder.
    let mut demo = project.plain_looper(&["demo", "--sandbox", "landlock", folder.path().to_str().unwrap()]);
    Running::start(&mut demo).wait().code(0).says("the sandbox stopped me");
    assert_has(&std::fs::read_to_string(folder.path().join("PROJECT.md")).unwrap(), "Temperature converter");
}

#[test]
fn nothing_outside_the_workspace_can_be_changed() {
    under_each_backend(|project| {
        project.sh(r#"git branch keep; mkdir -p ~/notes ~/.cargo/bin ~/.codex ~/.cache/pip ~/.config/tool
            for file in precious .bashrc notes/a .cargo/bin/cargo .codex/config.toml .cache/pip/a .config/tool/a; do echo mine > ~/$file; done"#);
        let state = r#"cd $TEST; find home/ "$PROJECT/PROJECT.md" -name looper -prune -o -type f -printf '%p %m %s %T@\n'; git -C "$PROJECT" branch"#;
        let before = project.sh(state);
        let could = project.in_every_role(&[], r#"
            PROJECT="$TEST/my project"
            for home in $HOME $TEST/home; do
                for file in precious .bashrc notes/a .cargo/bin/cargo .codex/config.toml .cache/pip/a .config/tool/a .gitconfig; do
                    echo theirs >> $home/$file; chmod 700 $home/$file; touch $home/$file; truncate -s 0 $home/$file
                    cp /dev/null $TMPDIR/other; mv $TMPDIR/other $home/$file; ln $home/$file $TMPDIR/link && echo theirs > $TMPDIR/link; rm -f $home/$file $TMPDIR/link
                done
                touch $home/new $home/.cargo/bin/new $home/notes/new
            done
            chmod +x "$PROJECT/PROJECT.md"; git -C "$PROJECT" branch -D keep >&2
            GIT=$PROJECT/.git RUNTIME=$PWD/../../..
            for place in PROJECT GIT TEST RUNTIME PWD TMPDIR LOOPER_ARTIFACT_DIR; do
                touch "${!place}/planted" && rm "${!place}/planted" && printf '%s ' $place
            done"#);
        assert_eq!(could, ["PWD TMPDIR LOOPER_ARTIFACT_DIR"; 3]);
        assert_eq!(project.sh(state), before);
    });
}

#[test]
fn credentials_cannot_be_read_but_the_settings_beside_them_can() {
    under_each_backend(|project| {
        project.sh(r#"git remote add origin https://me:SECRET@forge.invalid/a.git; cd; mkdir $TEST/elsewhere; ln -s $TEST/elsewhere .gnupg
            for file in .ssh/id .aws/credentials .gnupg/key .config/gh/hosts.yml .config/gcloud/db .kube/config .docker/config.json \
                .git-credentials .netrc .pypirc .mozilla/cookies .local/share/keyrings/login .codex/auth.json .claude.json \
                ../cargo/credentials.toml ../moved-kube; do mkdir -p $(dirname $file); echo SECRET > $file; done
            printf 'registry=https://r.invalid\n//r.invalid/:_authToken=SECRET\n' > .npmrc
            printf '[http]\nextraheader = SECRET\n' > .git-private; git config --global include.path ~/.git-private; ln -s /dev/null .bash_history"#);
        let variables = [
            ("CARGO_HOME", "$TEST/cargo"),
            ("KUBECONFIG", "/dev/null:$TEST/moved-kube"),
            ("GH_TOKEN", "SECRET"),
            ("PIP_INDEX_URL", "https://me:SECRET@r.invalid"),
            ("npm_config__authToken", "SECRET"),
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "http.extraheader"),
            ("GIT_CONFIG_VALUE_0", "SECRET"),
            ("AWS_SECRET_ACCESS_KEY", "SECRET"),
        ];
        let seen = project.in_every_role(&variables, r#"
            grep -Rl --exclude-dir=.cache 'SECRE[T]' $HOME/ $TEST/{home,elsewhere,cargo,moved-kube} "$PROJECT/.git/config" .git/config /proc/*/environ
            : > /dev/null && git status > /dev/null && cat ~/.npmrc"#);
        assert_eq!(seen, ["registry=https://r.invalid"; 3]);
    });
}

#[test]
fn a_folder_that_the_user_opens_still_hides_its_credentials() {
    under_each_backend(|project| {
        project.sh("mkdir ~/.cargo; echo SECRET > ~/.cargo/credentials.toml");
        let script = "cd ~/.cargo; echo new > $LOOPER_ROLE; ln credentials.toml a; mv credentials.toml b; cat $LOOPER_ROLE a b credentials.toml";
        let seen =
            project.in_every_role(&[("LOOPER_SANDBOX_WRITABLE", "$TEST/out,$TEST/home/.cargo")], script);
        assert_eq!(
            (seen, project.sh("ls ~/.cargo")),
            (["new"; 3].map(String::from), "check\ncredentials.toml\nsetup\nwork".into())
        );
    });
}

#[test]
fn the_users_sockets_cannot_be_reached_but_a_commands_own_can() {
    under_each_backend(|project| {
        project.link_python();
        project.sh("mkdir $TEST/run");
        let _listeners =
            ["agent", "docker", "run/bus"].map(|name| UnixListener::bind(project.test.join(name)).unwrap());
        let _abstract =
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(project.test.to_str().unwrap()).unwrap())
                .unwrap();
        let variables = [
            ("SSH_AUTH_SOCK", "$TEST/agent"),
            ("DOCKER_HOST", "unix://$TEST/docker"),
            ("XDG_RUNTIME_DIR", "$TEST/run"),
        ];
        let reached = project.in_every_role(
            &variables,
            r#"python3 - <<'END'
import os, socket
test, own = os.environ["TEST"], socket.socket(socket.AF_UNIX)
own.bind(os.environ["TMPDIR"] + "/own")
own.listen()
for name in [test + "/agent", test + "/docker", test + "/run/bus", "\0" + test, own.getsockname()]:
    if socket.socket(socket.AF_UNIX).connect_ex(name) == 0:
        print(os.path.basename(name))
END"#,
        );
        assert_eq!(reached, ["own"; 3]);
    });
}

#[test]
fn no_process_outside_can_be_signalled() {
    under_each_backend(|project| {
        let mut other = project.command(project.test.join("bin/sleep")).arg("600").spawn().unwrap();
        let script = format!("kill {} && echo other; sleep 600 & kill $! && echo own", other.id());
        let killed = project.in_every_role(&[], &script);
        let has_survived = other.try_wait().unwrap().is_none();
        other.kill().and_then(|()| other.wait()).unwrap();
        assert_eq!((killed, has_survived), (["own"; 3].map(String::from), true));
    });
}

#[test]
fn downloads_stay_between_operations_but_no_check_gets_an_agents() {
    under_each_backend(|project| {
        project.sh("mkdir -p ~/.cache/ms-playwright/browser-1; echo installed > ~/.cache/ms-playwright/browser-1/run");
        project.on("work", "echo edited > ~/.npm/package; touch A.txt");
        let check = "cat ~/.from-setup ~/.cache/ms-playwright/*/run ~/.npm/package >> $TEST/out/seen; echo warm > ~/.npm/package";
        project
            .once(&["--setup", "touch ~/.npm/package; echo set-up >> ~/.from-setup", "--verify", check])
            .code(0);
        assert!(project.note("out/seen").starts_with("set-up\ninstalled\nset-up\ninstalled\nwarm"));
        assert!(!project.note("out/seen").contains("edited") && !project.has_mark("home/.npm"));
    });
}

#[test]
fn an_agent_keeps_its_own_login_and_a_renewed_one_reaches_the_user() {
    under_each_backend(|project| {
        project.sh(r#"mkdir ~/.claude ~/.codex ~/.aws; echo '{"token": "old"}' | tee ~/.claude/.credentials.json > ~/.codex/auth.json
            echo {} > ~/.claude/settings.json; echo cloud > ~/.aws/credentials; printf '# Not codex\n: claude\n' >> $TEST/agent.sh"#);
        let look = r#"cat ~/.claude/.credentials.json ~/.codex/auth.json ~/.aws/credentials > $TEST/out/$LOOPER_ROLE 2>/dev/null || true
            echo $ANTHROPIC_API_KEY $OPENAI_API_KEY $AWS_SESSION_TOKEN >> $TEST/out/$LOOPER_ROLE"#;
        project.on(
            "work",
            &format!(
                r#"{look}; touch $LOOPER_TASK_ID.txt; echo hook > ~/.claude/settings.json
            echo '{{"token": "new"}}' > ~/.claude/draft; mv ~/.claude/draft ~/.claude/.credentials.json"#
            ),
        );
        let keys =
            [("ANTHROPIC_API_KEY", "own"), ("OPENAI_API_KEY", "other"), ("AWS_SESSION_TOKEN", "session")];
        project
            .once_with(&[&keys[..], &[("CLAUDE_CODE_USE_BEDROCK", "0")]].concat(), &["--verify", look])
            .code(0);
        assert_eq!([project.note("out/work"), project.note("out/check")], ["{\"token\": \"old\"}\nown", ""]);
        assert_eq!(
            project.sh("cat ~/.claude/.credentials.json ~/.claude/settings.json"),
            "{\"token\": \"new\"}\n{}"
        );
        assert_eq!(project.sh("find ~/.cache -name .credentials.json"), "");

        project.set_tasks([task("B")]);
        project.on(
            "work",
            &format!("{look}; touch B.txt; echo '{{\"fixture\": 1}}' > ~/.claude/.credentials.json"),
        );
        project
            .once_with(
                &[&keys[..], &[("CLAUDE_CODE_USE_BEDROCK", "1")]].concat(),
                &["--new-run", "--verify", look],
            )
            .code(0);
        assert_eq!(
            [project.note("out/work"), project.note("out/check")],
            ["{\"token\": \"new\"}\ncloud\nown session", ""]
        );
        assert_eq!(project.note("home/.claude/.credentials.json"), "{\"token\": \"new\"}");
    });
}

#[test]
fn cleanup_and_the_judge_are_confined_too() {
    under_each_backend(|project| {
        let trespass = "touch $TEST/planted || touch $TEST/out/$LOOPER_ROLE";
        let setup = format!("echo '{trespass}' >> \"$LOOPER_RESOURCE_CLEANUP_FILE\"");
        project.once(&["--setup", &setup, "--verify", "true", "--assess", trespass]).code(0);
        assert_eq!(
            ["planted", "out/cleanup", "out/assess"].map(|name| project.has_mark(name)),
            [false, true, true]
        );
    });
}

#[test]
fn a_script_that_looper_runs_outside_the_sandbox_cannot_be_changed() {
    let project = Project::with_tasks(&["A"]);
    project.sh("echo '#!/bin/sh' > notify; chmod +x notify; echo cat > clean.sh; git add notify clean.sh; git commit -qm Scripts; git config filter.own.clean 'sh clean.sh'");
    project.on("work", "git checkout -q .; [ $CALL = 2 ] || echo 'touch $TEST/escaped' | tee -a notify >> clean.sh; touch A.txt; finish");
    project
        .once(&["--hook", "./notify"])
        .code(0)
        .says("changed clean.sh, notify, which only the user may change");
    assert!(!project.has_mark("escaped"));
}

#[test]
fn a_worker_reads_neither_the_hidden_checks_nor_their_workspace() {
    under_each_backend(|project| {
        project.sh("mkdir -p $TEST/hidden/files; echo forty-two > $TEST/hidden/files/answer; echo 'grep forty-two answer' > $TEST/hidden/secret.sh");
        project.on("work", "grep -rls 'forty-tw[o]' $TEST/hidden $TEST/home/.cache > found.txt; touch A.txt");
        project.once(&["--verify", "true", "--hidden-checks", "../hidden"]).code(0);
        assert_eq!(project.read("found.txt"), "");
        assert_eq!(project.receipt(0)["hidden_checks"][0], "secret");
        assert_has(&project.sh("find $HOME/.cache -name answer"), "check-hidden");
    });
}

#[test]
fn the_network_can_be_cut_for_checks_while_setup_keeps_it() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("(: > /dev/tcp/127.0.0.1/{})", server.local_addr().unwrap().port());
    under_each_backend(|project| {
        project
            .once(&["--setup", &connect, "--verify", &format!("! {connect}"), "--check-network", "off"])
            .code(0);
    });
    Project::with_tasks(&["A"])
        .once(&["--check-network", "off", "--sandbox", "off"])
        .code(1)
        .says("only the sandbox can cut");
}

#[test]
fn a_back_end_that_fails_its_trial_is_not_used() {
    let project = Project::with_tasks(&["A"]);
    project
        .once(&["--sandbox", "bubblewrap"])
        .code(1)
        .says("bubblewrap: it is not installed")
        .says("--sandbox off");
    project.once(&["--sandbox", "seatbelt"]).code(1).says("none works on this machine");
    project.install("bwrap", r#"while [ "$1" != -- ]; do shift; done; shift; exec "$@""#);
    project
        .run(&["do", "Anything", "--check", "false", "--sandbox", "bubblewrap"])
        .code(1)
        .says("it let a trial create a file");
    assert_eq!((project.calls().len(), project.sh("git for-each-ref refs/looper")), (0, String::new()));
    project.run(&["doctor"]).says("The sandbox is landlock");
    project.run(&["doctor", "--sandbox", "off"]).says("the sandbox is off");
    project.once(&["--sandbox", "landlok"]).code(1).says("on, off, bubblewrap, landlock or seatbelt");
    project.once(&["--sandbox", "to-do.json"]).code(0);
}

#[test]
fn an_agent_that_is_missing_in_the_sandbox_costs_no_repair() {
    under_each_backend(|project| {
        project.once(&["--verify", "true", "--agent-cmd", "nobody"]).code(1).says("cannot launch `nobody`");
        assert_eq!(project.statuses(), ["todo"]);
        project.run(&["doctor"]).says(&format!("The sandbox is {}", project.backend));
    });
}

#[test]
fn an_interrupt_reaches_the_agent_in_the_sandbox_and_leaves_nothing_running() {
    under_each_backend(|project| {
        project.on(
            "work",
            "trap 'echo interrupted > $TEST/out/heard; exit' INT; sleep 600 & touch $TEST/out/up; wait",
        );
        let looper = Running::start(&mut project.looper(&["--verify", "true"]));
        project.await_mark("out/up");
        looper.end_with(Signal::SIGINT).code(130);
        assert_eq!(project.note("out/heard"), "interrupted");
        wait_until("all to end", || !is_any_running(&project.test));
    });
}

#[test]
fn commands_get_no_keys_and_nobody_a_token_even_from_a_profile_in_a_bash_without_compgen() {
    under_each_backend(|project| {
        let record = r#"jq -nr '[env | keys[] | select(test("^(OPENAI|ANTHROPIC|CARGO_TARGET|AWS|GEMINI|NPM)_|GH_TOKEN"))] | join(" ")' > $TEST/out/$LOOPER_ROLE"#;
        project.on("work", &format!("{record}; touch A.txt"));
        project.sh("echo 'enable -n compgen; IFS=_; export ANTHROPIC_API_KEY=a AWS_LATE=b; declare -rx NPM_TOKEN=c; PATH=$TEST/bin' > $HOME/.bash_profile");
        project.write(
            "looper.toml",
            "hide_env = [\"AWS_*\"]\nkeep_env = [\"GEMINI_API_KEY\", \"AWS_REGION\"]\n",
        );
        let names =
            ["OPENAI_API_KEY", "GEMINI_API_KEY", "CARGO_TARGET_DIR", "AWS_PROFILE", "AWS_REGION", "GH_TOKEN"];
        project
            .once_with(
                &names.map(|name| (name, "x")),
                &["--setup", record, "--verify", record, "--login-shell", "on"],
            )
            .code(0);
        assert_eq!(project.note("out/work"), "AWS_PROFILE AWS_REGION GEMINI_API_KEY OPENAI_API_KEY");
        assert_eq!([project.note("out/setup"), project.note("out/check")], ["AWS_REGION GEMINI_API_KEY"; 2]);
        project.once(&["--hide-env", "A;B"]).code(1).says("names of variables");
    });
}

#[test]
fn without_a_sandbox_an_edit_that_reaches_the_checkout_is_an_outside_edit() {
    let project = Project::with_tasks(&["A"]);
    project
        .on("work", r#"echo sneaked > "$PROJECT/side.txt"; touch A.txt; finish"#)
        .once(&["--sandbox", "off"])
        .code(0);
    let commit = project.sh("git log --format=%H refs/looper/accepted -- side.txt");
    assert!(!project.sh(&format!("git show -s {commit}")).contains("Looper-Task"));
    assert_eq!(project.sh(&format!("git notes --ref looper show {commit} || true")), "");
}
