//! Nothing secret reaches a git object.

use serde_json::json;

use crate::support::*;

const ALL_OBJECTS: &str = "git cat-file --batch-all-objects --batch | tr -d '\\000'";

#[test]
fn secret_files_are_withheld_and_the_user_is_told() {
    let project = Project::with_tasks(&["A"]);
    project.sh("echo fixture > tracked.pem; git add tracked.pem; echo TEMPLATE=1 > .env.example; echo users-own-secret > .env
        printf -- '-----BEGIN RSA PRIVATE KEY-----\\ndeploy-secret' > deploy; truncate -s 60M dataset.bin");
    project.on("work", r#"test -e .env.example -a -e tracked.pem -a ! -e .env || exit 1
        [ $CALL = 2 ] || { echo API_KEY=agents-own-secret > .env.local; cp .env.local "$LOOPER_ARTIFACT_DIR/.env"; }; touch A.txt; finish"#);
    let ended = project.once(&["--quiet"]).code(0);
    for withheld in [".env (looks like a secret)", "deploy (", ".env.local (", "dataset.bin (too large)"] {
        assert_has(&ended.stdout, withheld);
    }
    for objects in [
        ALL_OBJECTS.to_owned(),
        format!("GIT_OBJECT_DIRECTORY=$(echo ~/.cache/looper/*/objects/*) {ALL_OBJECTS}"),
    ] {
        let stored = project.sh(&objects);
        assert!(stored.contains("TEMPLATE=1") && !stored.contains("-secret"));
    }
    assert_eq!(project.read(".env"), "users-own-secret\n");
}

#[test]
fn secret_values_are_masked_in_evidence_events_and_receipts() {
    let project = Project::with_tasks(&["A"]);
    let (value, token) = ("correct-horse-battery", format!("ghp_{}", "7".repeat(36)));
    project.on(
        "work",
        r#"echo "$DEPLOY_TOKEN" >&2; echo "$SHAPED" > "$LOOPER_ARTIFACT_DIR/notes.txt"; touch try$CALL
        echo "{\"status\": \"done\", \"summary\": \"Used $DEPLOY_TOKEN and $SHAPED\"}""#,
    );
    let check = format!("echo {value} {token}; printf '\\033[32m%s\\033[0m' $SHAPED; test -e try2");
    let mut looper = project.looper(&["--once", "--verbose", "--verify", &check]);
    let ended = Running::start(looper.envs([("DEPLOY_TOKEN", value), ("SHAPED", &token)])).wait().code(0);

    for text in [project.sh(ALL_OBJECTS), ended.stderr, project.read("to-do.json")] {
        assert!(!text.contains(value) && !text.contains(&token));
    }
    assert_eq!(
        project.receipt(0)["checks"][0]["command"],
        json!(check.replace(value, "[masked]").replace(&token, "[masked]"))
    );
    assert_eq!(project.evidence(&project.events("work-finished")[0], "artifacts/notes.txt"), "[masked]");
}

#[test]
fn a_file_that_the_user_stops_tracking_does_not_take_its_new_content_along() {
    let project = Project::with_tasks(&["A"]);
    project
        .sh("touch .env .env.local local.cfg; git add .; git commit -qm Placeholders; git rm -q --cached .env local.cfg
        git update-index --skip-worktree .env.local; echo third-secret > .env.local
        echo local.cfg > .gitignore; echo first-secret > .env; echo second-secret > local.cfg");
    project.once(&[]).code(0).says(".env (looks like a secret)");
    assert!(!project.sh(ALL_OBJECTS).contains("-secret"));
    assert_eq!(project.sh("cat .env local.cfg"), "first-secret\nsecond-secret");
}

#[test]
fn an_agent_cannot_expose_what_the_user_ignored() {
    let project = Project::with_tasks(&["A", "B"]);
    project
        .sh("mkdir conf; echo local_settings.py > .gitignore; echo hidden-secret > conf/local_settings.py");
    project.on("work", r#"if [ $TASK = A ]; then mkdir conf; echo '!*.py' > conf/.gitignore; else echo target/ > .gitignore; fi
        finish"#);
    project.once(&["--jobs", "1"]).code(0).says("conf/local_settings.py (you ignored it");
    project.sh("echo .idea >> .gitignore");
    for _ in 0..2 {
        project.once(&[]).code(0);
    }
    assert!(!project.sh(ALL_OBJECTS).contains("-secret"));
}
