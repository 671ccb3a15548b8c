//! `looper start --install`. No service manager runs here: systemd checks the unit, and a shell starts what it describes.
#![cfg(target_os = "linux")]

use std::os::unix::process::ExitStatusExt;

use nix::sys::signal::Signal;

use crate::support::*;

const UNIT: &str = "~/.config/systemd/user/looper-my-project-*.service";
const VARIABLES: &str = "~/.local/state/looper/services/looper-my-project-*.env";

fn install(project: &Project, variables: &[(&str, &str)], flags: &[&str]) -> Ended {
    let mut looper = project.looper(&[&["start", "--install"], flags].concat());
    Running::start(looper.envs(variables.iter().copied())).wait()
}

fn value_in_service(project: &Project, name: &str) -> String {
    project.sh(&format!(r#"env -i "$TEST/bin/sh" -c '. "$0"; printf %s "${{{name}-unset}}"' {VARIABLES}"#))
}

#[test]
fn a_service_runs_this_very_command_and_can_be_removed() {
    let project = Project::with_tasks(&["A"]).with_program("systemd-analyze");
    install(&project, &[], &["--verify", r#"test "$HOME" != 100%"#]).code(0).says("systemctl --user");
    let unit = project.sh(&format!("cat {UNIT}"));
    for part in [
        r#"looper" "run" "--verify" "test \"$$HOME\" != 100%%""#,
        "my project/\n",
        &format!("\nEnvironmentFile={}\n", project.sh(&format!("ls {VARIABLES}"))),
        "\nOOMPolicy=continue\n",
        "\nRestart=on-abnormal\n",
        "\nStartLimitBurst=10\n",
    ] {
        assert_has(&unit, part);
    }
    // It only warns of a key or a value that it does not know. The machine's other units are not this test's concern.
    let verify = format!("XDG_RUNTIME_DIR=$TEST systemd-analyze --user verify {UNIT} 2>&1");
    assert!(!project.sh(&verify).contains("looper-my-project"), "{}", project.sh(&verify));
    project.sh(&format!("sed -i s/OOMPolicy=continue/OOMPolicy=other/ {UNIT}"));
    assert_has(&project.sh(&verify), "looper-my-project");

    assert!(project.calls().is_empty());
    project.run(&["start", "--uninstall"]).code(0).says("Removed");
    assert_eq!(project.sh("find ~/.config/systemd ~/.local/state -type f"), "");
    project.run(&["start", "--uninstall"]).code(0).says("No service");
}

#[test]
fn a_service_gets_the_shells_variables_from_a_private_file() {
    let project = Project::with_tasks(&["A"]);
    let login = project.test.join("helpers.sh");
    let kept = [
        ("HTTPS_PROXY", "http://me:proxy-password-1@proxy.invalid:3128"),
        ("http_proxy", "http://me:pw@proxy.invalid"),
        ("NO_PROXY", "localhost,.internal"),
        ("SSL_CERT_FILE", "/etc/company.pem"),
        ("NODE_EXTRA_CA_CERTS", "/etc/company.pem"),
        ("CODEX_HOME", "/logins/codex"),
        ("CLAUDE_CONFIG_DIR", "/logins/claude"),
        ("GOOGLE_APPLICATION_CREDENTIALS", login.to_str().unwrap()),
        ("SSH_AUTH_SOCK", "/run/user/1000/ssh-agent"),
        ("XDG_DATA_HOME", "/data"),
        ("JAVA_OPTS", "-Da=\"$b\" `c` \\d 100% 'é'\n-De"),
        ("LOOPER_FORGE_TOKEN", "forge-token-12345"),
        ("ANTHROPIC_API_KEY", "model-key-12345"),
        ("COPILOT_GITHUB_TOKEN", "copilot-token-12345"),
        ("CLAUDE_CODE_USE_BEDROCK", "yes"),
        ("AWS_SECRET_ACCESS_KEY", "bedrock-key-12345"),
        ("LISTED_TOKEN", "listed-token-12345"),
    ];
    let dropped = [
        ("STRIPE_SECRET", "unrelated-secret-12345"),
        ("SSH_TTY", "/dev/pts/1"),
        ("XDG_SESSION_ID", "4"),
        ("LOOPER_RESOURCE_PREFIX", "looper-of-a-parent"),
        ("GIT_INDEX_FILE", "/index"),
    ];
    let ended = install(&project, &[&kept[..], &dropped].concat(), &["--keep-env", "LISTED_*"])
        .code(0)
        .says("With these secrets: ANTHROPIC_API_KEY, AWS_SECRET_ACCESS_KEY, COPILOT_GITHUB_TOKEN, HTTPS_PROXY, LISTED_TOKEN, LOOPER_FORGE_TOKEN\n")
        .says("you can add there: STRIPE_SECRET\n");
    let public = format!("{}{}{}", project.sh(&format!("cat {UNIT}")), ended.stdout, ended.stderr);
    for (name, value) in kept {
        assert_eq!(value_in_service(&project, name), value);
        assert!(!public.contains(value), "{name} is in {public}");
    }
    for (name, _) in dropped {
        assert_eq!(value_in_service(&project, name), "unset", "{name}");
    }
    assert_eq!(project.sh(&format!("find {VARIABLES} -printf %m")), "600");

    project.sh(&format!(r#"echo 'LOOPER_FORGE_TOKEN="added"' >> {VARIABLES}"#));
    install(&project, &[], &[]).code(0);
    let after =
        ["LOOPER_FORGE_TOKEN", "HTTPS_PROXY", "LOOPER_JOBS"].map(|name| value_in_service(&project, name));
    assert_eq!(after, ["added", "unset", "3"]);
}

#[test]
fn a_secret_in_an_argument_is_refused() {
    let project = Project::with_tasks(&["A"]);
    for setup in ["https_proxy=http://me:pw@proxy.invalid make", "fetch --token forge-token-12345"] {
        install(&project, &[("LOOPER_FORGE_TOKEN", "forge-token-12345")], &["--setup", setup])
            .code(1)
            .says("Give that setting as a variable");
    }
    assert_eq!(project.sh("find ~ -name 'looper-my-project-*.service' -o -name '*.env'"), "");
}

#[test]
fn no_agent_or_check_can_read_the_variables_of_a_service() {
    under_each_backend(|project| {
        install(project, &[("LOOPER_FORGE_TOKEN", "forge-token-12345")], &[]).code(0);
        let file = project.sh(&format!("grep -l forge-token {VARIABLES}"));
        let script = format!("grep -c forge-token '{file}' {VARIABLES}; echo tried");
        assert_eq!(project.in_every_role(&[], &script), ["tried"; 3]);
    });
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release build has no crash points")]
fn in_a_service_a_panic_is_a_crash_and_an_error_is_not() {
    let project = Project::with_tasks(&["A"]);
    install(&project, &[], &["--once"]).code(0);
    let start = |variables: &str| {
        let script = format!(
            r#"set -a; . {VARIABLES}; eval "$(sed -n s/^Environment=//p {UNIT})"; {variables}
            eval "exec $(sed -n s/^ExecStart=//p {UNIT})""#
        );
        project.command(project.test.join("bin/bash")).args(["-c", &script]).output().unwrap().status
    };
    assert_eq!(start("LOOPER_JOBS=none").code(), Some(1));
    assert_eq!(start("LOOPER_CRASH_AT_STEP='panic 4'").signal(), Some(Signal::SIGABRT as i32));
    assert_eq!(start("").code(), Some(0));
    assert_eq!(project.statuses(), ["done"]);
}

#[test]
fn a_key_in_an_argument_never_reaches_the_unit() {
    let project = Project::with_tasks(&["A"]);
    for setup in ["curl -H 'Authorization: Bearer a1b2c3d4e5f6g7h8' x", "login --api-key a1b2c3d4e5f6g7h8"] {
        install(&project, &[], &["--setup", setup]).code(1).says("holds a secret");
    }
    assert_eq!(project.sh("grep -rl a1b2c3d4 ~ || true"), "");
}
