//! Every request ends: with an answer, or with an error that says whether it may still be carried out.

use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::Value;

use crate::support::*;

/// A command that gives up after `timeout` without a sign of life.
fn request(project: &Project, timeout: &str, arguments: &[&str]) -> Running {
    Running::start(project.looper(arguments).env("LOOPER_REQUEST_TIMEOUT", timeout))
}

fn signal(project: &Project, name: &str, process: &Running) {
    project.sh(&format!("kill -{name} {}", process.pid()));
}

/// A controller that has finished the story and is idle, with the folder of its inbox.
fn idle_controller(project: &Project, arguments: &[&str]) -> (Running, PathBuf) {
    let controller = project.start(arguments);
    project.await_state("complete");
    let holder: Value = serde_json::from_str(&project.read(".git/looper.lock")).unwrap();
    let part = |name: &str| holder[name].as_str().unwrap().to_owned();
    (controller, [part("runtime"), "inbox".into(), part("session")].iter().collect())
}

fn await_file(inbox: &std::path::Path, extension: &str) -> PathBuf {
    let mut found = None;
    wait_until(extension, || {
        let mut files = fs::read_dir(inbox).into_iter().flatten().flatten().map(|entry| entry.path());
        found = files.find(|path| path.extension().is_some_and(|own| own == extension));
        found.is_some()
    });
    found.unwrap()
}

#[test]
fn a_request_to_a_suspended_controller_is_withdrawn_and_never_carried_out() {
    let project = Project::with_story();
    let (controller, _) = idle_controller(&project, &[]);
    signal(&project, "STOP", &controller);
    let ended = request(&project, "0.3", &["add", "Too late"]).wait();
    ended.code(1).says("has not responded").says("was not carried out, and will not be");
    signal(&project, "CONT", &controller);
    project.run(&["pause"]).code(0);
    assert_eq!(project.events("answered").len(), 1);
    request(&project, "soon", &["resume"]).wait().code(1).says("LOOPER_REQUEST_TIMEOUT");
}

#[test]
fn a_slow_request_is_waited_for_while_the_controller_lives_and_is_carried_out_once() {
    let project = Project::with_story();
    let check = r#". "$TEST/helpers.sh"; [ ! -e "$TEST/slow" ] || { mark checking; await_mark go; }"#;
    let (controller, inbox) = idle_controller(&project, &["--verify", check]);
    project.mark("slow");
    let mut patient = request(&project, "2", &["undo", "B"]);
    project.await_mark("checking");
    // It is sent again four times within its timeout, so after six it has outlasted that.
    for _ in 0..6 {
        let copy = await_file(&inbox, "json");
        wait_until("the copy to be taken", || !copy.exists());
        assert!(!patient.has_ended());
    }
    signal(&project, "STOP", &controller);
    patient.wait().code(1).says("may still be carried out");
    signal(&project, "CONT", &controller);
    project.mark("go");
    wait_until("the answer", || !project.events("answered").is_empty());
    project.run(&["pause"]).code(0);
    assert_eq!((project.events("answered").len(), project.read("story.txt").as_str()), (2, "A\n"));
}

#[test]
fn a_request_that_the_controller_cannot_decode_is_refused_at_once() {
    let project = Project::with_story();
    let (controller, inbox) = idle_controller(&project, &[]);
    signal(&project, "STOP", &controller);
    let sender = request(&project, "1h", &["pause"]);
    fs::write(await_file(&inbox, "json"), r#"{"id": "0123456789abcdef", "action": "of_a_later_version"}"#)
        .unwrap();
    signal(&project, "CONT", &controller);
    sender.wait().code(1).says("another version").says("was not carried out");
}

#[test]
fn a_request_outlasts_the_deletion_of_the_inbox_and_the_death_of_the_controller() {
    let project = Project::with_story();
    let (controller, inbox) = idle_controller(&project, &[]);
    signal(&project, "STOP", &controller);
    let sender = request(&project, "1h", &["add", "Once only"]);
    await_file(&inbox, "json");
    fs::remove_dir_all(&inbox).unwrap();
    await_file(&inbox, "json");
    drop(controller);
    sender.wait().code(0);
    assert_eq!(project.read("to-do.json").matches("Once only").count(), 1);
}

#[test]
fn a_request_gives_up_on_holders_of_the_lock_that_keep_changing_and_never_answer() {
    let project = Project::with_story();
    let (controller, _) = idle_controller(&project, &[]);
    let mut holder: Value = serde_json::from_str(&project.read(".git/looper.lock")).unwrap();
    project.run(&["stop"]).code(0);
    controller.wait().code(0);
    let lock = File::open(project.root.join(".git/looper.lock")).unwrap();
    lock.lock().unwrap();
    let (mut sender, mut sessions) = (request(&project, "0.5", &["pause"]), 0..);
    wait_until("the request to end", || {
        holder["session"] = format!("{:08x}", sessions.next().unwrap()).into();
        project.write(".git/looper.lock", &holder.to_string());
        sender.has_ended()
    });
    sender.wait().code(1).says("was not carried out");
}
