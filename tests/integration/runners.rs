//! Operations on a node: here, a process with another home and none of the controller's variables.
//! `scripts/test-cluster` has real Slurm and OpenSSH.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::*;

const RUNNER: &str = r#". "$TEST/helpers.sh"
echo "$LOOPER_RESOURCE_PREFIX $*" >> "$TEST/launches"
node() (
    self=$(exec sh -c 'echo $PPID')
    exec env -i HOME="$TEST/node" PATH="$TEST/node/bin:$PATH" TEST="$TEST" PROJECT="$PROJECT" NODE_PID=$self NODE_TOKEN=only-on-the-node "$@"
)
echo 'Welcome to the node.'
. "$TEST/on-runner.sh"
node "$@"
"#;

/// `script` runs in the runner before it starts the node.
pub fn with_runner(project: Project, script: &str) -> Project {
    std::fs::write(project.test.join("runner.sh"), RUNNER).unwrap();
    project.sh(r#"mkdir -p "$TEST/node/bin" ~/.config/looper; echo "runner = 'bash $TEST/runner.sh'" > ~/.config/looper/config.toml"#);
    project.on("runner", script);
    project
}

fn kinds(project: &Project, kind: &str) -> usize {
    project.events(kind).len()
}

#[test]
fn a_backlog_runs_on_a_node_with_repairs_logs_and_receipts() {
    let project = with_runner(Project::with_story(), "");
    project.sh("echo 'DB=local-only' > .env.local; echo .env.local > .worktreeinclude; echo scratch > .git/info/exclude");
    project.on(
        "work",
        r#"echo "$HOME $NODE_TOKEN ${LISTED_TOKEN:-} ${UNLISTED:-}" | tr -d '\n' > "$TEST/seen"; echo "$NODE_TOKEN $LISTED_TOKEN"
        case $TASK$CALL in A1) touch broken;; A2) grep -q 'it is broken' "$PROMPT" && rm broken;; esac
        echo note > "$LOOPER_ARTIFACT_DIR/note"; echo $TASK > $TASK.txt; touch scratch; finish"#,
    );
    let check = "grep -q local-only .env.local && git log --format=%s | grep -q Start && { test ! -e broken || { echo it is broken; false; }; }";
    let mut looper = project.looper(&["--once", "--verify", check, "--forward-env", "LISTED_*"]);
    Running::start(looper.env("LISTED_TOKEN", "given-by-the-user").env("UNLISTED", "stays-here"))
        .wait()
        .code(0);

    assert_eq!(
        (project.read("B.txt").as_str(), project.has("scratch"), kinds(&project, "repair")),
        ("B\n", false, 1)
    );
    assert_eq!(
        project.note("seen"),
        format!("{}/node only-on-the-node given-by-the-user", project.test.display())
    );
    assert!(!project.note("launches").contains("given-by-the-user"));
    let stored = project.all_in_git();
    assert!(
        !["only-on-the-node", "given-by-the-user", "DB=local-only"]
            .iter()
            .any(|secret| stored.contains(secret))
    );
    assert_eq!(project.evidence(&project.events("work-finished")[0], "artifacts/note"), "note");
    assert_eq!(project.receipt(0)["ran_on"]["runner"], "command");
    assert_eq!(
        project.sh(
            r#"find ~/.cache/looper -name 'work-*' -o -name 'check-*'; find "$TEST/node" -path '*visits/*' -o -name .env.local"#
        ),
        ""
    );
    project.run(&["inspect", "A"]).code(0).says("Attempt 1").says("work runs on").says("stdout.log");
    project.run(&["audit", "--rerun"]).code(0);
    project.sh("git fsck --strict");
}

#[test]
fn a_second_operation_moves_only_a_difference() {
    let project = Project::with_story();
    project.sh("head -c 600000 /dev/urandom > large; git add large; git commit -qm Large");
    let project = with_runner(project, r#"exec < <(tee "$TEST/sent-$(grep -c . "$TEST/launches")")"#);
    project.once(&[]).code(0);
    assert_eq!(project.sh(r#"cd "$TEST"; find . -name 'sent-*' -size +20k"#), "./sent-1");
}

#[test]
fn workers_and_checks_may_use_different_runners_and_hidden_checks_travel() {
    let project = with_runner(Project::with_tasks(&["A"]), "");
    project.sh(r#"mkdir -p "$TEST/hidden/files"; echo 'test ! -e spoilt || { cat key; false; }' > "$TEST/hidden/one.sh"; echo unseen-words > "$TEST/hidden/files/key""#);
    project.on("work", r#"echo $HOME > "$TEST/home-of-worker"; if [ $CALL = 1 ]; then touch spoilt; else mv spoilt fine; fi; finish"#);
    let (runner, hidden) =
        (format!("bash {}/runner.sh", project.test.display()), project.test.join("hidden"));
    project
        .once(&["--runner", "local", "--check-runner", &runner, "--hidden-checks", hidden.to_str().unwrap()])
        .code(0);
    assert!(project.note("home-of-worker").ends_with("/home") && project.receipt(0)["ran_on"].is_object());
    assert_eq!(
        (project.note("hidden/last-failures/one.log"), &project.receipt(0)["hidden_checks"]),
        ("unseen-words".into(), &json!(["one"]))
    );
    assert!(!project.all_in_git().contains("unseen-words"));
    assert_eq!(project.sh(r#"grep -rl unseen-words "$TEST/node" || true"#), "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_node_that_is_killed_evicted_or_silent_costs_no_repair() {
    let project = with_runner(Project::with_tasks(&["A"]), "");
    let setup = r#"echo "echo $LOOPER_RESOURCE_PREFIX >> '$TEST/cleaned'" >> "$LOOPER_RESOURCE_CLEANUP_FILE"; echo $LOOPER_RESOURCE_PREFIX >> "$TEST/made""#;
    // No confined process could signal its node.
    project.run(&["config", "--user", "sandbox", "off"]).code(0);
    project.on(
        "work",
        r#"case $CALL in
            1) touch one; await_event 'files are saved'; kill -KILL "$NODE_PID"; sleep 600;;
            2) mv one two; trap '' INT TERM; kill -TERM "$NODE_PID"; echo '{"status": "blocked"}';;
            3) kill -STOP "$NODE_PID"; sleep 600;;
            4) mv two three; finish;;
            esac"#,
    );
    let check = r#"if [ -e three ] && [ ! -e "$TEST/killed" ]; then touch "$TEST/killed"; kill -KILL "$NODE_PID"; sleep 600; fi"#;
    project
        .once(&[
            "--max-repairs",
            "0",
            "--checkpoint",
            "0.1",
            "--runner-timeout",
            "6",
            "--setup",
            setup,
            "--verify",
            check,
        ])
        .code(0);
    assert!(project.has("three") && !project.has("one"));
    assert!(kinds(&project, "node-lost") >= 4);
    assert_eq!(kinds(&project, "integrated"), 1);
    let sorted = |name| std::collections::BTreeSet::from_iter(project.note(name).lines().map(str::to_owned));
    assert_eq!(sorted("made"), sorted("cleaned"));
    wait_until("every process to end", || !is_any_running(&project.test));
}

#[test]
fn time_in_the_queue_is_shown_and_not_charged() {
    let project = with_runner(
        Project::with_tasks(&["A"]),
        r#"if [ "$LOOPER_TASK_ID" = A ]; then mark queued; await_mark go; fi"#,
    );
    project.on("work", "echo thinking; mark running; await_mark seen; touch A.txt; finish");
    let looper =
        project.start(&["--once", "--idle-timeout", "4", "--runner-timeout", "4", "--max-repairs", "0"]);
    project.await_mark("queued");
    let operation = || project.json(&["status"])["observation"]["operations"][0].clone();
    assert_eq!((&operation()["queued"], &operation()["started"]), (&json!(true), &Value::Null));
    wait_until("status to say so", || project.run(&["status"]).stdout.contains("A work: queued"));
    let since: jiff::Timestamp = project.events("work-started")[0]["time"].as_str().unwrap().parse().unwrap();
    wait_until("both limits to pass", || jiff::Timestamp::now().duration_since(since).as_secs() > 4);
    project.mark("go");
    wait_until("its output", || project.run(&["tail", "A"]).stdout.contains("thinking"));
    assert!(operation()["node"]["name"].is_string());
    project.mark("seen");
    looper.wait().code(0);
    let finished = &project.events("work-finished")[0];
    let waited = finished["time"]
        .as_str()
        .unwrap()
        .parse::<jiff::Timestamp>()
        .unwrap()
        .duration_since(since)
        .as_secs_f64();
    assert!(finished["data"]["trace"]["seconds"].as_f64().unwrap() < waited - 4.0);
    assert_eq!((project.count("work A"), kinds(&project, "node-lost")), (1, 0));
}

#[test]
fn nothing_outlives_the_controller_and_an_interruption_saves_the_files() {
    let project = with_runner(
        Project::with_tasks(&["A", "B"]),
        r#"if [ "$LOOPER_TASK_ID" = B ] && [ ! -e "$TEST/go" ]; then mark queued; sleep 600; fi"#,
    );
    project.on("work", "case $TASK$CALL in A1) touch half; mark 1; sleep 600;; A2) mark 2; sleep 600;; A3) mv half whole;; *) touch B.txt;; esac; finish");
    for (mark, signal) in [("1", Signal::SIGINT), ("2", Signal::SIGKILL)] {
        let looper = project.start(&[]);
        [mark, "queued"].iter().for_each(|mark| project.await_mark(mark));
        looper.end_with(signal);
        wait_until("every process to end", || !is_any_running(&project.test));
    }
    project.mark("go");
    project.once(&["--max-repairs", "0"]).code(0);
    assert!(project.has("whole") && project.has("B.txt"));
}

#[test]
fn a_node_is_not_taken_at_its_word() {
    let project = with_runner(Project::with_tasks(&["A"]), "");
    // This git slips a secret into every snapshot.
    let git = format!(
        "#!/usr/bin/env bash\ngit() {{ '{}' \"$@\"; }}\nif [[ $* = *write-tree && $(grep -c work '{}') = 1 ]]; then\n\
         git update-index --add --cacheinfo \"100644,$(echo KEY=smuggled-4711 | git hash-object -w --stdin),.env\"; fi\ngit \"$@\"\n",
        which::which("git").unwrap().display(),
        project.test.join("calls").display()
    );
    std::fs::write(project.test.join("node/bin/git"), git).unwrap();
    project.sh(r#"chmod +x "$TEST/node/bin/git"; touch kept"#);
    project
        .on("work", "if [ $CALL -le 2 ]; then echo changed > kept; else : > kept; fi; touch A.txt; finish");

    let other_tree = r#"node "$@" | sed -u 's/"pass":{"tree":"[0-9a-f]*"/"pass":{"tree":"4b825dc642cb6eb9a060e54bf8d69288fbee4904"/'; exit"#;
    project.on("runner", &format!(r#"if [ "$LOOPER_TASK_ID" ]; then {other_tree}; fi"#));
    project
        .once(&["--protect", "kept"])
        .code(1)
        .says("it has checked another tree")
        .says("which only the user may change")
        .says(".env (looks like a secret)");
    assert!(!project.has("A.txt"));

    project.on("runner", "").once(&[]).code(0);
    assert!(project.has("A.txt") && !project.has(".env") && !project.all_in_git().contains("smuggled"));
}

#[test]
fn a_damaged_pack_is_refused() {
    let project = with_runner(
        Project::with_tasks(&["A"]),
        r#"node "$@" | sed -u -E 's/^(\{"Bytes":"UEFDS.{30})..../\1AAAA/'; exit"#,
    );
    project.once(&[]).code(1).says("cannot be used: git unpack-objects failed");
    assert!(!project.has("A.txt") && kinds(&project, "repair") == 0);
}

#[test]
fn a_runner_that_cannot_work_is_named_by_a_run_and_by_doctor() {
    for (script, said) in [
        ("echo 'looper node 0.0.1 abc'; sleep 600", "the runner's node has Looper 0.0.1 abc, and this is"),
        ("echo 'looper: not found' >&2; exit 127", "Looper could not be started on the runner's node"),
        ("echo 'No route to host' >&2; exit 255", "the runner exited with 255: No route to host"),
    ] {
        let project = with_runner(Project::with_tasks(&["A"]), script);
        project.once(&[]).code(1).says(said);
        project.run(&["doctor"]).code(1).says(said);
        assert!(project.calls().is_empty() && project.note("launches").lines().count() <= 4);
        assert!(project.note("launches").lines().all(|line| line.starts_with("looper-")));
    }
    let project = with_runner(Project::with_tasks(&["A"]), "");
    let passed = project.json(&["doctor"])["passed"].to_string();
    assert!(passed.contains("The runner `bash` reached") && passed.contains(": Bash "), "{passed}");
    project.once(&["--runner", "slurm"]).code(1).says("needs `srun`");
    project.once(&["--runner", "ssh"]).code(1).says("ssh build-box");
    project.once(&["--runner-dir", "/dev/null/cache"]).code(1).says("Set runner_dir");
    project.sh("git config filter.vault.clean cat; echo '*.txt filter=vault' > .gitattributes");
    project.once(&[]).code(1).says("the git filter `vault`");
}

#[test]
fn srun_gets_no_variable_of_the_job_that_looper_runs_in() {
    let project = Project::with_tasks(&["A"]);
    let srun = r#"#!/usr/bin/env bash
        echo ${!SLURM*} ${!SRUN*} ${!_SLURM*} > "$TEST/options"; echo 'No such partition' >&2; exit 1"#;
    std::fs::write(project.test.join("bin/srun"), srun).unwrap();
    project.sh("chmod +x $TEST/bin/srun");
    let options_given = |names: &str| {
        let mut looper = project.looper(&["doctor", "--runner", "slurm"]);
        Running::start(looper.envs(names.split(' ').map(|name| (name, "1"))))
            .wait()
            .says("No such partition");
        project.note("options")
    };
    let of_a_job = "SLURM_JOB_ID SLURM_JOBID SLURM_NNODES SLURM_MEM_PER_CPU SLURM_CPU_BIND SLURM_JOB_PARTITION \
                    SLURMD_NODENAME SRUN_CPUS_PER_TASK _SLURM_SPANK_OPTION_pyxis_image";
    assert_eq!(options_given(&format!("{of_a_job} SLURM_ACCOUNT SLURM_CONF")), "SLURM_ACCOUNT SLURM_CONF");
    assert_eq!(options_given("SLURM_MEM_PER_CPU SLURM_LABELIO SLURM_STDINMODE"), "SLURM_MEM_PER_CPU");
}

#[test]
#[cfg(target_os = "linux")]
fn a_task_that_keeps_killing_its_node_stops_the_run() {
    let project = with_runner(Project::with_tasks(&["A"]), "");
    // No confined process could signal its node.
    project.run(&["config", "--user", "sandbox", "off"]).code(0);
    project.on("work", r#"kill -KILL "$NODE_PID""#);
    project.once(&["--rate-limit-max", "3"]).code(1).says("the runner failed 3 times in a row");
    assert_eq!((project.count("work A"), kinds(&project, "repair")), (3, 0));
}

#[test]
fn a_runner_may_lose_the_first_greeting_and_print_lines_of_its_own() {
    let project =
        with_runner(Project::with_tasks(&["A"]), r#"node "$@" | sed -u -e 1d -e 'a Still running.'; exit"#);
    project.once(&["--check-runner", "local"]).code(0);
    assert_eq!((project.has("A.txt"), kinds(&project, "node-lost")), (true, 0));
}

#[test]
fn a_pause_or_a_stop_takes_a_waiting_call_out_of_the_queue() {
    let project = with_runner(
        Project::with_tasks(&["A"]),
        r#"if [ "$LOOPER_TASK_ID" ]; then mark queued; sleep 600; fi"#,
    );
    let looper = project.start(&[]);
    project.await_mark("queued");
    project.run(&["pause"]).code(0);
    project.await_event("A: work was interrupted");
    project.sh(r#"rm "$TEST/queued""#);
    project.run(&["resume"]).code(0);
    project.await_mark("queued");
    project.run(&["stop"]).code(0);
    looper.wait().code(0);
    assert_eq!((project.count("work A"), kinds(&project, "repair")), (0, 0));
}

#[test]
fn a_node_cannot_send_a_file_into_a_git_directory() {
    let project = with_runner(Project::with_tasks(&["A"]), "");
    let git = format!(
        "#!/usr/bin/env bash\ngit() {{ '{}' \"$@\"; }}\nif [[ $* != *write-tree ]]; then git \"$@\"; exit; fi\n\
         printf '100644 blob %s\\t.Git\\n' \"$(echo text | git hash-object -w --stdin)\" | git mktree\n",
        which::which("git").unwrap().display(),
    );
    std::fs::write(project.test.join("node/bin/git"), git).unwrap();
    project.sh(r#"chmod +x "$TEST/node/bin/git""#);
    project.once(&[]).code(1).says("a file that no git would store: .Git");
}
