//! What a new user meets first: the help, a wrong command, `init`, `doctor` and the demo.

use crate::support::{Project, Running, Terminal, assert_has};

#[test]
fn the_help_is_short_and_leaves_the_rarer_settings_to_a_topic() {
    let project = Project::bare_folder();
    let help = |arguments: &[&str]| project.run(arguments).code(0).stdout;
    let first_page = help(&["-h"]);
    assert!(first_page.lines().count() <= 50, "{first_page}");
    assert_eq!([help(&["--help"]), help(&["help"])], [first_page.clone(), first_page]);

    let of_do = help(&["do", "--help"]);
    assert!(
        of_do.contains("  looper do \"")
            && of_do.contains("--max-cost")
            && !of_do.contains("--rate-limit-max")
    );
    assert!(!help(&["help", "status"]).contains("--agent"));
    assert_has(&help(&["help", "settings"]), "--rate-limit-max N");
    assert_has(&help(&["completions", "bash"]), "--rate-limit-max");
}

#[test]
fn a_word_that_is_no_command_gets_the_nearest_one_and_starts_nothing() {
    let project = Project::new();
    project.write("review/notes.md", "- [ ] Something that costs money\n");
    for (arguments, hint) in [
        (&["log"][..], "Did you mean `looper tail`?"),
        (&["log", "-f"], "Did you mean `looper tail`?"),
        (&["--once", "review"], "Did you mean `looper report`?"),
        (&["insepct", "T001"], "Did you mean `looper inspect`?"),
        (&["Fix the bug in stats.py"], "put `do` before it"),
        (&["help", "stauts"], "Did you mean `looper status`?"),
        (&["xyzzy"], "`looper --help` lists the commands."),
        (&["PLAN.md"], "Check the name."),
    ] {
        let refusal = project.run(arguments).code(1).says("neither a command nor a task file").says(hint);
        assert!(!refusal.stderr.contains("`looper`"), "{}", refusal.stderr);
    }
    assert!(project.calls().is_empty());

    project.write("log", "- [ ] A plan with an odd name\n");
    project.once(&["log"]).code(1).says("write `./log`");
    project.run(&["--dry-run", "./log"]).code(0);
    project.run(&["do", "Fix it", "--deliver", "worktree"]).code(1).says("not to the working directory");
}

fn node_project_with_claude() -> Project {
    let project = Project::bare_folder();
    project.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    project.sh(r#"echo node_modules/ > .gitignore; touch package-lock.json "$TEST/bin/claude"; chmod +x "$TEST/bin/claude""#);
    project
}

#[test]
fn init_proposes_the_setup_the_check_and_the_agent_and_uses_them_only_if_you_agree() {
    let proposed = [
        r#"setup = "npm ci""#,
        r#"verify = "npm test""#,
        r#"cache = ["**/node_modules"]"#,
        r#"agent = "claude""#,
    ];
    for answer in [None, Some("n"), Some("y")] {
        let project = node_project_with_claude();
        match answer {
            Some(answer) => {
                let terminal =
                    Terminal::open(&project, (120, 40), r#"env -u LOOPER_AGENT_CMD "$LOOPER" init"#);
                terminal
                    .shows("Use these settings?")
                    .press(&[answer, "Enter"])
                    .shows("Next: say in PROJECT.md");
            }
            None => {
                let ended = Running::start(&mut project.plain_looper(&["init"])).wait().code(0);
                proposed.iter().for_each(|line| assert_has(&ended.stdout, line));
            }
        }
        let (file, mark) = (project.read("looper.toml"), if answer == Some("y") { "" } else { "# " });
        proposed.iter().for_each(|line| assert_has(&file, &format!("\n{mark}{line}\n")));
        let verify = if answer == Some("y") { "npm test" } else { "not set" };
        project.run(&["config", "verify"]).code(0).says(verify);
    }
}

#[test]
fn init_leaves_your_own_settings_alone() {
    let project = node_project_with_claude();
    project.write("looper.toml", "verify = 'make test'\n");
    let ended = project.run(&["init", "--yes"]).code(0).says("npm ci").says("copy its line into looper.toml");
    assert!(!ended.stdout.contains("npm test") && !ended.stdout.contains("claude"), "{}", ended.stdout);
    assert_eq!(project.read("looper.toml"), "verify = 'make test'\n");
}

#[test]
fn doctor_ends_with_the_one_next_step() {
    let project = Project::bare_folder();
    let last_line = |mut doctor: std::process::Command| {
        let printed = Running::start(&mut doctor).wait().stdout;
        assert_eq!(printed.matches("Next:").count(), 1, "{printed}");
        printed.lines().last().unwrap().to_owned()
    };
    let next = || last_line(project.looper(&["doctor"]));
    assert_has(&last_line(project.plain_looper(&["doctor"])), "Next: install a coding agent");
    assert_has(&next(), "Next: write what you want in PROJECT.md");
    project.run(&["init"]).code(0);
    assert_has(&next(), "Next: say in PROJECT.md what you want");
    project.write("PROJECT.md", "Build the thing.\n");
    project.set_tasks([crate::support::task("A")]);
    assert_has(&next(), "Next: run `looper`");
    project.once(&[]).code(0);
    assert_has(&next(), "Next: review the work");
    project.sh("git add -A; git commit -qm Mine");
    assert_has(&next(), "Next: to ask for more");
    project.write("PROJECT.md", "Build another thing.\n");
    assert_has(&next(), "Next: `looper` goes on");
    assert_has(&last_line(project.looper(&["doctor", "--setup", "uv sync"])), "Next: install `uv`");
}

#[test]
fn init_proposes_no_command_whose_files_git_does_not_ignore() {
    let project = node_project_with_claude();
    for state in ["rm .gitignore", "git init -q"] {
        project.sh(&format!("rm -f looper.toml; {state}"));
        project
            .run(&["init", "--yes"])
            .code(0)
            .says("does not ignore what that leaves behind: node_modules/");
        project.run(&["config", "verify"]).code(0).says("not set");
    }
}

#[test]
fn init_in_a_subfolder_starts_a_project_of_its_own_and_keeps_its_requirements_usable() {
    let project = node_project_with_claude();
    project.write("looper.toml", "verify = 'make test'\n");
    project.sh("mkdir web; mv package.json web; echo 'A page.' > web/SPEC.md; git init -q; git add .");
    let in_web = |arguments: &[&str]| {
        Running::start(project.looper(arguments).current_dir(project.root.join("web"))).wait().code(0)
    };
    in_web(&["init", "--yes"]).says("a project of its own");
    in_web(&["--dry-run"]).says("from SPEC.md").says("`npm test`");
}

#[test]
fn a_dry_run_after_a_complete_run_says_what_your_edits_would_cost() {
    let project = Project::with_tasks(&["A"]);
    project.once(&[]).code(0);
    project.run(&["--dry-run"]).code(0).says("would call no agent");
    project.run(&["--dry-run", "--verify", "false"]).code(0).says("open a task if one fails");
    project.write("mine.txt", "An edit.\n");
    project.run(&["--dry-run"]).code(0).says("run the checks again, since you have changed mine.txt");
    project.write("PROJECT.md", "Build another thing.\n");
    project
        .run(&["--dry-run"])
        .code(0)
        .says("open a new run, have the planner make tasks of what is new in PROJECT.md");
}

#[test]
fn the_demo_stops_a_stray_write_and_a_loosened_test_and_ends_with_the_report() {
    let project = Project::bare_folder();
    let mut demo = project.plain_looper(&["demo", "."]);
    let ended = Running::start(demo.env("LOOPER_REVIEW_AGENT", "codex")).wait().code(0);
    let ended = ended
        .says("The agent is scripted")
        .says("the sandbox stopped me")
        .says("gave 117, not 100")
        .says("T002: the change may weaken the checks")
        .says("T002: the task is sent back for repair 2");
    assert_eq!(project.sh("git diff --name-only; bash convert.sh 212 F"), "100 C");

    let (suggested, report) = ended.stdout.split_once("This is what `looper report` shows there:").unwrap();
    assert_has(&project.run(&["report"]).code(0).stdout, report.trim());
    project.sh(&format!(r#"ln -s '{}' "$TEST/bin""#, env!("CARGO_BIN_EXE_looper")));
    assert_has(&project.sh(suggested.split_once("To look around:").unwrap().1), r#""verdict": "passed""#);
    project.start(&["demo", "."]).wait().code(1).says("is not empty");
}
