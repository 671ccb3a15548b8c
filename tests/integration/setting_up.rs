//! `init`, `config`, `plan`, the first run's question, and `--log`.

use serde_json::{Value, json};

use crate::support::{Project, Terminal, assert_has};

#[test]
fn init_overwrites_nothing_and_no_planner_is_paid_for_its_starter() {
    let project = Project::bare_folder();
    project.run(&["init"]).code(0);
    project.once(&[]).code(1).says("still as `looper init` wrote it");
    project.sh(r"echo Mine > PROJECT.md; replace -E 's/^# ([a-z_]+ = )/\1/' looper.toml");
    project.run(&["init", "--progress"]).code(0).says("Kept your PROJECT.md");
    assert!(
        project.has("progress.md") && project.read("PROJECT.md") == "Mine\n" && project.calls().is_empty()
    );
    project.run(&["--dry-run"]).code(0).says("npm test");
}

#[test]
fn config_shows_origins_and_sets_one_setting_without_touching_the_rest() {
    let project = Project::new();
    project.write("looper.toml", "# Mine\nmax_repairs = 2 # enough\n\n[prices.m]\ninput = 1\noutput = 2\n");
    project.run(&["config", "max-repairs", "4"]).code(0);
    project.run(&["config", "set", "protect", "a/**,b"]).code(0);
    project.run(&["config", "--user", "sandbox", "on"]).code(0);
    project.run(&["config", "max_repairs", "many"]).code(1).says("a whole number");
    project.run(&["config", "job", "1"]).code(1).says("\"jobs\"");
    project.run(&["config", "jobs", "1"]).code(0).says("3 (LOOPER_JOBS)");
    project.run(&["config", "--unset", "jobs"]).code(0);
    assert_eq!(
        project.read("looper.toml"),
        "# Mine\nmax_repairs = 4 # enough\nprotect = [\"a/**\", \"b\"]\n\n[prices.m]\ninput = 1\noutput = 2\n"
    );

    let all: Vec<Value> = serde_json::from_str(&project.run(&["config", "--json"]).code(0).stdout).unwrap();
    let of = |name: &str| all.iter().find(|setting| setting["name"] == name).unwrap();
    assert_eq!(
        [&of("poll")["origin"], &of("model")["value"], &of("sandbox")["value"]],
        [&json!("default"), &json!(null), &json!("true")]
    );
    assert_has(of("sandbox")["origin"].as_str().unwrap(), ".config/looper/config.toml");
}

#[test]
fn plan_opens_an_agent_on_the_terminal_and_checks_what_it_wrote() {
    let project = Project::new();
    project.install(
        "claude",
        r#"echo "$*" > ../said; echo 'What for?'; read -r answer; echo "- [ ] $answer" > my.md"#,
    );
    project.run(&["plan"]).code(1).says("no terminal");
    Terminal::open(&project, (100, 20), r#""$LOOPER" plan my.md --agent claude"#)
        .shows("What for?")
        .press(&["Fun", "Enter"])
        .shows("`looper my.md` runs it");
    assert_has(&project.note("said"), "Save it as my.md");
    project.run(&["plan", "--planning-cmd", "true"]).code(1).says("without writing PLAN.md");
    project
        .run(&["plan", "--planning-cmd", r#"grep -m1 Help {prompt_file} > "$LOOPER_PLAN_FILE""#])
        .code(1)
        .says("has no checklist");
}

#[test]
fn the_first_run_at_a_terminal_asks_once() {
    let project = Project::with_tasks(&["A"]);
    let script = r#""$LOOPER" -q --once; echo "first $?"; "$LOOPER" start; "$LOOPER" stop; "$LOOPER" wait; "$LOOPER" -q --once"#;
    let terminal = Terminal::open(&project, (120, 60), script);
    terminal.shows("permission prompts off").press(&["Enter"]).shows("first 1");
    assert_eq!(project.calls(), ["plan"]);
    terminal.press(&["y", "Enter"]).shows("ended with 0");
}

#[test]
fn the_log_has_events_and_readable_output_with_no_secret() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"printf '\033[1mthinking\033[0m %s\n' "$MY_TOKEN"; touch A.txt; finish"#);
    project.once(&["--log", "no/folder"]).code(1).says("cannot write the log");
    let mut looper =
        project.looper(&["--once", "--quiet", "--log", "../run.log", "--verify", "echo checked"]);
    crate::support::Running::start(looper.env("MY_TOKEN", "s3cr3t-value")).wait().code(0);
    ["A: work has started", "    thinking [masked]\n", "    checked\n", "The run is complete"]
        .iter()
        .for_each(|part| assert_has(&project.note("run.log"), part));
}
