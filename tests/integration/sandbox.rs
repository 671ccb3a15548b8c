//! The real bubblewrap, and the variables that children do not get.

use nix::sys::signal::Signal;

use crate::support::{Project, Running, assert_has, is_any_running, wait_until};

/// The usual scripted agent keeps its records outside the workspace, so this one stands in for it.
fn boxed(work: &str) -> Project {
    let project = Project::with_tasks(&["A"]).with_program("bwrap");
    let agent = format!(
        "case $LOOPER_ROLE in work) {work}\necho '{{\"status\": \"done\"}}';; *) echo '{{\"complete\": true, \"scopes\": []}}';; esac"
    );
    std::fs::write(project.test.join("agent.sh"), agent).unwrap();
    project.write("looper.toml", "sandbox = true\n");
    project
}

/// Prints the names of the places that take a file.
const TRY_WRITING: &str = r#"for place in PROJECT HOME TEST PWD TMPDIR LOOPER_ARTIFACT_DIR GIT RUNTIME CACHE; do
    GIT=$PROJECT/.git RUNTIME=$PWD/../../.. CACHE=$TEST/cache
    if touch "${!place}/planted" 2>/dev/null; then echo $place; rm "${!place}/planted"; fi
done | jq -Rnr '[inputs] | join(" ")'"#;

#[test]
fn agents_setup_and_checks_can_write_only_to_their_own_folders_and_listed_caches() {
    let project = boxed(&format!("{TRY_WRITING} > $TEST/cache/work; git log --format=%s > history.txt"));
    project.sh("mkdir $TEST/cache");
    let [setup, check] = ["setup", "check"].map(|role| format!("{TRY_WRITING} > $TEST/cache/{role}"));
    let setup = format!("{setup}; echo 'touch $TEST/cache/cleaned' >> \"$LOOPER_RESOURCE_CLEANUP_FILE\"");
    let cache = project.test.join("cache");
    project
        .once(&["--setup", &setup, "--verify", &check, "--sandbox-writable", cache.to_str().unwrap()])
        .code(0);
    for role in ["work", "setup", "check"] {
        assert_eq!(project.note(&format!("cache/{role}")), "PWD TMPDIR LOOPER_ARTIFACT_DIR CACHE", "{role}");
    }
    assert!(cache.join("cleaned").exists());
    assert_has(&project.read("history.txt"), "Start");
}

#[test]
fn a_worker_finds_neither_the_hidden_checks_nor_their_workspace_nor_loopers_keys() {
    let project = boxed(
        "find $TEST -name 'answer*' > found.txt; cat $TEST/hidden/secret.sh >> found.txt; \
         grep -ls looper-only /proc/*/environ >> found.txt; touch A.txt",
    );
    project.sh("mkdir -p $TEST/hidden/files; echo 42 > $TEST/hidden/files/answer; echo 'grep 42 answer' > $TEST/hidden/secret.sh");
    let hidden = project.test.join("hidden");
    let mut looper =
        project.looper(&["--once", "--verify", "true", "--hidden-checks", hidden.to_str().unwrap()]);
    Running::start(looper.env("CARGO_TARGET_DIR", "looper-only")).wait().code(0);
    assert_eq!(project.read("found.txt"), "");
    assert_eq!(project.receipt(0)["hidden_checks"][0], "secret");
    assert_has(&project.sh("find $HOME/.cache -name answer"), "check-hidden");
}

#[test]
fn the_network_can_be_cut_for_checks_while_setup_keeps_it() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("(: > /dev/tcp/127.0.0.1/{})", server.local_addr().unwrap().port());
    let project = boxed("touch A.txt");
    project
        .once(&["--setup", &connect, "--verify", &format!("! {connect}"), "--check-network", "off"])
        .code(0);
    boxed("touch A.txt").once(&["--verify", &connect]).code(0);
    Project::with_tasks(&["A"]).once(&["--check-network", "off"]).code(1).says("only the sandbox can cut");
}

#[test]
fn a_sandbox_that_cannot_be_had_refuses_the_start() {
    let project = Project::with_tasks(&["A"]);
    project.once(&["--sandbox"]).code(1).says("Install bubblewrap");
    project.install("bwrap", "echo 'bwrap: No permissions to create a namespace' >&2; exit 1");
    project.run(&["do", "Anything", "--check", "false", "--sandbox"]).code(1).says("No permissions");
    assert_eq!((project.calls().len(), project.sh("git for-each-ref refs/looper")), (0, String::new()));
}

#[test]
fn an_agent_that_is_missing_in_the_sandbox_costs_no_repair() {
    let project = boxed("");
    project
        .once(&["--verify", "true", "--agent-cmd", "nobody"])
        .code(1)
        .says("cannot launch `nobody` in the sandbox");
    assert_eq!(project.statuses(), ["todo"]);
}

#[test]
fn an_interrupt_reaches_the_agent_in_the_sandbox_and_leaves_nothing_running() {
    let project = boxed(
        "trap 'echo interrupted > $TEST/cache/heard; exit' INT; sleep 600 & touch $TEST/cache/up; wait",
    );
    project.sh("mkdir $TEST/cache");
    let looper = project.start(&["--verify", "true", "--sandbox-writable", "../cache"]);
    project.await_mark("cache/up");
    looper.end_with(Signal::SIGINT).code(130);
    assert_eq!(project.note("cache/heard"), "interrupted");
    wait_until("all to end", || !is_any_running(&project.test));
}

#[test]
fn commands_get_no_api_keys_and_nobody_a_shared_build_directory_even_from_a_profile() {
    let project = Project::with_tasks(&["A"]);
    let record = r#"jq -nr '[env | keys[] | select(test("^(OPENAI|ANTHROPIC|CARGO|AWS|GEMINI)_"))] | join(" ")' > $TEST/$LOOPER_ROLE"#;
    project.on("work", &format!("{record}; touch A.txt; finish"));
    project.sh("echo 'export ANTHROPIC_API_KEY=a AWS_LATE=b; PATH=$TEST/bin' > $HOME/.bash_profile");
    project.write("looper.toml", "hide_env = [\"AWS_*\"]\nkeep_env = [\"GEMINI_API_KEY\", \"AWS_REGION\"]\n");
    let mut looper =
        project.looper(&["--once", "--setup", record, "--verify", record, "--login-shell", "on"]);
    let names = ["OPENAI_API_KEY", "GEMINI_API_KEY", "CARGO_TARGET_DIR", "AWS_PROFILE", "AWS_REGION"];
    Running::start(looper.envs(names.map(|name| (name, "x")))).wait().code(0);
    assert_eq!(project.note("work"), "AWS_PROFILE AWS_REGION GEMINI_API_KEY OPENAI_API_KEY");
    assert_eq!([project.note("setup"), project.note("check")], ["AWS_REGION GEMINI_API_KEY"; 2]);
    project.once(&["--hide-env", "A;B"]).code(1).says("names of variables");
}

#[test]
fn without_a_sandbox_an_edit_that_reaches_the_checkout_is_an_outside_edit() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"echo sneaked > "$PROJECT/side.txt"; touch A.txt; finish"#).once(&[]).code(0);
    let commit = project.sh("git log --format=%H refs/looper/accepted -- side.txt");
    assert!(!project.sh(&format!("git show -s {commit}")).contains("Looper-Task"));
    assert_eq!(project.sh(&format!("git notes --ref looper show {commit} || true")), "");
}
