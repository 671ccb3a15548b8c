//! A throwaway project with a home, a `PATH` and a scripted agent of its own.

#[cfg(target_os = "linux")]
mod confined;
mod replay;
mod running;
mod schema;
mod terminal;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

#[cfg(target_os = "linux")]
pub use confined::under_each_backend;
pub use replay::TRANSCRIPTS;
pub use running::{Ended, Running, is_alive, is_any_running, wait_until, with_enough_time};
pub use schema::conforming;
use serde_json::{Value, json};
use tempfile::TempDir;
pub use terminal::Terminal;

/// All that is on a test's `PATH`, so that no test can find a real agent.
const TOOLS: &[&str] = &[
    "bash", "cat", "chmod", "cp", "dirname", "env", "find", "git", "grep", "head", "jq", "ln", "ls", "mkdir",
    "mkfifo", "mv", "rm", "sed", "seq", "tee", "sh", "sleep", "touch", "tr", "truncate", "tail", "xargs",
    "yes", "sort", "cut", "uniq",
];

pub struct Project {
    _folder: TempDir,
    /// `$TEST`: scripts, marks and the record of calls.
    pub test: PathBuf,
    /// `$PROJECT`.
    pub root: PathBuf,
}

pub fn task(id: &str) -> Value {
    json!({"id": id, "title": format!("Make {id}"), "priority": 3, "status": "todo"})
}

pub fn task_with(id: &str, fields: Value) -> Value {
    with(task(id), fields)
}

pub fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// With all that it takes to become a task.
pub fn finding(title: &str, key: &str) -> Value {
    json!({"title": title, "details": "It must work.", "evidence": "It crashes.", "key": key})
}

impl Project {
    /// An empty folder that is not a repository.
    pub fn bare_folder() -> Self {
        let folder = TempDir::with_prefix("looper-test-").unwrap();
        let test = folder.path().canonicalize().unwrap();
        for name in ["bin", "home", "my project"] {
            fs::create_dir(test.join(name)).unwrap();
        }
        for tool in TOOLS {
            std::os::unix::fs::symlink(which::which(tool).expect(tool), test.join("bin").join(tool)).unwrap();
        }
        fs::write(test.join("agent.sh"), include_str!("agent.sh")).unwrap();
        fs::write(test.join("helpers.sh"), include_str!("helpers.sh")).unwrap();
        fs::write(test.join("bin/replace"), include_str!("replace.sh")).unwrap();
        fs::set_permissions(test.join("bin/replace"), fs::Permissions::from_mode(0o755)).unwrap();
        let config = "[user]\nname = Test\nemail = test@localhost\n[init]\ndefaultBranch = main\n";
        fs::write(test.join("home/.gitconfig"), config).unwrap();
        Self { root: test.join("my project"), test, _folder: folder }
    }

    /// A repository with one commit.
    pub fn new() -> Self {
        let project = Self::bare_folder();
        project.write("PROJECT.md", "Build the thing.\n");
        project.sh("git init -q && git add . && git commit -qm Start");
        project
    }

    pub fn with_tasks(ids: &[&str]) -> Self {
        let project = Self::new();
        project.set_tasks(ids.iter().map(|id| task(id)));
        project
    }

    pub fn set_tasks(&self, tasks: impl IntoIterator<Item = Value>) {
        let tasks: Vec<_> = tasks.into_iter().collect();
        self.save_task_file(
            &json!({"schema_version": 1, "goal": "A thing", "source_files": ["PROJECT.md"], "tasks": tasks}),
        );
    }

    pub fn edit_task(&self, index: usize, field: &str, value: Value) {
        let mut file = self.task_file();
        file["tasks"][index][field] = value;
        self.save_task_file(&file);
    }

    fn save_task_file(&self, file: &Value) {
        fs::write(self.test.join("draft.json"), format!("{file:#}\n")).unwrap();
        fs::rename(self.test.join("draft.json"), self.root.join("to-do.json")).unwrap();
    }

    /// Sets what the agent does in a role. The script has `$TASK`, `$CALL`, `$PROMPT` and `helpers.sh`.
    pub fn on(&self, role: &str, script: &str) -> &Self {
        fs::write(self.test.join(format!("on-{role}.sh")), script).unwrap();
        self
    }

    pub fn replies(&self, role: &str, reply: Value) -> &Self {
        self.on(role, &format!("cat <<'REPLY'\n{reply}\nREPLY"))
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().current_dir(&self.root).envs([
            ("PATH", self.test.join("bin")),
            ("HOME", self.test.join("home")),
            ("TEST", self.test.clone()),
            ("PROJECT", self.root.clone()),
            ("GIT_CEILING_DIRECTORIES", self.test.clone()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ]);
        command
    }

    /// Looper with one setting: the sandbox leaves `$TEST` open, since scripts keep their records there and play the user too.
    pub fn plain_looper(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_looper"));
        command.args(arguments).env("LOOPER_SANDBOX_WRITABLE", &self.test);
        command
    }

    /// Looper with the scripted agent. A login shell is off, as the system's profile would widen `PATH`.
    pub fn looper(&self, arguments: &[&str]) -> Command {
        let mut command = self.plain_looper(arguments);
        let agent = format!("bash {}", shell_words::quote(self.test.join("agent.sh").to_str().unwrap()));
        command.env("LOOPER_AGENT_CMD", agent).envs([("LOOPER_LOGIN_SHELL", "0"), ("LOOPER_JOBS", "3")]);
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.looper(arguments))
    }

    /// `looper --once` with more arguments.
    pub fn once(&self, arguments: &[&str]) -> Ended {
        self.start(&[&["--once"], arguments].concat()).wait()
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        let printed = self.start(&[arguments, &["--json"]].concat()).wait().code(0).stdout;
        conforming(arguments[0], &printed)
    }

    /// Runs Bash in the project, and returns its output without the last line break.
    pub fn sh(&self, script: &str) -> String {
        let output = self.command(self.test.join("bin/bash")).args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "`{script}` failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub fn write(&self, path: &str, content: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).expect(path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    pub fn task_file(&self) -> Value {
        serde_json::from_str(&self.read("to-do.json")).unwrap()
    }

    pub fn statuses(&self) -> Vec<String> {
        self.task_file()["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|task| task["status"].as_str().unwrap().to_owned())
            .collect()
    }

    /// What a script left in `$TEST`.
    pub fn note(&self, name: &str) -> String {
        fs::read_to_string(self.test.join(name)).expect(name).trim_end().to_owned()
    }

    pub fn mark(&self, name: &str) {
        fs::write(self.test.join(name), "").unwrap();
    }

    pub fn has_mark(&self, name: &str) -> bool {
        self.test.join(name).exists()
    }

    pub fn await_mark(&self, name: &str) {
        wait_until(name, || self.has_mark(name));
    }

    /// How many of the journal's messages have these words.
    pub fn count_events(&self, words: &str) -> usize {
        let mut git = self.command(self.test.join("bin/git"));
        let log = git.args(["log", "--format=%s", "refs/looper/journal", "--"]).output().unwrap();
        String::from_utf8_lossy(&log.stdout).lines().filter(|message| message.contains(words)).count()
    }

    pub fn await_event(&self, words: &str) {
        wait_until(words, || self.count_events(words) > 0);
    }

    pub fn await_state(&self, state: &str) -> Value {
        let mut status = Value::Null;
        wait_until(state, || {
            status = self.json(&["status"]);
            status["state"] == state
        });
        status
    }

    /// Each agent call so far, as `role` or `role TASK`. The reviews of single tasks are left out, since most tasks here have one.
    pub fn calls(&self) -> Vec<String> {
        self.all_calls().into_iter().filter(|call| !call.starts_with("review ")).collect()
    }

    fn all_calls(&self) -> Vec<String> {
        fs::read_to_string(self.test.join("calls")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn count(&self, call: &str) -> usize {
        self.all_calls().iter().filter(|made| *made == call).count()
    }

    pub fn prompt(&self, call: &str, number: usize) -> String {
        self.note(&format!("prompt {call} {number}"))
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        let printed = self.start(&["events", "--json"]).wait().code(0).stdout;
        let events = printed.lines().map(|line| conforming("events", line));
        events.filter(|event| kind.is_empty() || event["type"] == kind).collect()
    }

    /// The receipt on the accepted tip, or so many commits before it.
    pub fn receipt(&self, back: usize) -> Value {
        serde_json::from_str(&self.sh(&format!("git notes --ref looper show refs/looper/accepted~{back}")))
            .unwrap()
    }

    /// A file of the evidence that an event names.
    pub fn evidence(&self, event: &Value, name: &str) -> String {
        self.sh(&format!("git show {}:{name}", event["data"]["trace"]["evidence"].as_str().unwrap()))
    }
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}

/// Projects that are part of the way through a run.
impl Project {
    /// A and B have each added a line to `story.txt`, B on top of A.
    pub fn with_story() -> Self {
        let project = Self::new();
        project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
        project.on("work", "echo $TASK >> story.txt; touch $TASK.txt; finish");
        project
    }

    /// Another machine's clone, with an agent of its own. The run is not fetched yet.
    pub fn clone_elsewhere(&self) -> Self {
        let clone = Self::bare_folder();
        clone.sh(&format!("git clone -q '{}' .; git config fetch.prune true", self.root.display()));
        clone
    }

    /// Puts one more of the machine's programs on the test's `PATH`.
    pub fn with_program(self, name: &str) -> Self {
        let program = which::which(name).unwrap_or_else(|_| panic!("NOT RUN: this test needs `{name}`"));
        std::os::unix::fs::symlink(program, self.test.join("bin").join(name)).unwrap();
        self
    }

    /// Puts the interpreter itself on the test's `PATH`, since a version manager's shim would not work there.
    pub fn link_python(&self) {
        let found = Command::new("python3").args(["-c", "import sys; print(sys._base_executable)"]).output();
        let python = String::from_utf8(found.expect("NOT RUN: this test needs `python3`").stdout).unwrap();
        std::os::unix::fs::symlink(python.trim(), self.test.join("bin/python3")).unwrap();
    }

    /// Every object that a ref reaches, as text.
    pub fn all_in_git(&self) -> String {
        self.sh("git rev-list --objects --no-object-names --all | git cat-file --batch")
    }

    pub fn path(&self) -> &str {
        self.root.to_str().unwrap()
    }

    pub fn add_schedule(&self, name: &str, arguments: &[&str]) {
        self.run(&[&["schedule", "add", "--name", name], arguments].concat()).code(0);
    }

    /// Runs a command of Looper's to its end.
    pub fn run(&self, arguments: &[&str]) -> Ended {
        self.start(arguments).wait()
    }
}
