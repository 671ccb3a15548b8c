//! Projects for tests of the sandbox, which only leave `$TEST/out` open.

use std::process::Command;

use super::{Ended, Project, Running};

pub struct Confined {
    pub project: Project,
    pub backend: &'static str,
}

/// The usual scripted agent keeps its records in `$TEST`, so this one stands in for it.
const AGENT: &str = r#"[[ $LOOPER_ROLE = review && $LOOPER_TASK_ID ]] || echo $LOOPER_ROLE >> $TEST/out/calls
case $LOOPER_ROLE in
work) . $TEST/on-work.sh >&2; echo '{"status": "done"}' ;;
*) echo '{"complete": true, "scopes": []}' ;;
esac
"#;

/// Runs `test` under each back end of Linux, on a project with the task A. No setting chooses one: Looper takes bubblewrap
/// if that is on `PATH`.
pub fn under_each_backend(test: impl Fn(&Confined)) {
    for backend in ["bubblewrap", "landlock"] {
        println!("Under {backend}");
        let project = Project::with_tasks(&["A"]);
        let project = if backend == "bubblewrap" { project.with_program("bwrap") } else { project };
        project.sh("mkdir $TEST/out; : > $TEST/out/calls");
        std::fs::write(project.test.join("agent.sh"), AGENT).unwrap();
        project.on("work", "touch A.txt");
        test(&Confined { project, backend });
    }
}

impl std::ops::Deref for Confined {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Confined {
    pub fn looper(&self, arguments: &[&str]) -> Command {
        let mut command = self.project.looper(arguments);
        command.env_remove("LOOPER_SANDBOX_WRITABLE");
        let config = self.test.join("home/.config/looper");
        std::fs::create_dir_all(&config).unwrap();
        std::fs::write(
            config.join("config.toml"),
            format!("sandbox_writable = [{:?}]", self.test.join("out")),
        )
        .unwrap();
        command
    }

    /// `looper --once` with more variables. In their values, `$TEST` stands for that folder.
    pub fn once_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Ended {
        let mut command = self.looper(&[&["--once"], arguments].concat());
        for (name, value) in variables {
            command.env(name, value.replace("$TEST", self.test.to_str().unwrap()));
        }
        Running::start(&mut command).wait()
    }

    pub fn once(&self, arguments: &[&str]) -> Ended {
        self.once_with(&[], arguments)
    }

    /// Runs `script` as the worker, as setup and as the check. Each writes its output to `out/ROLE`.
    pub fn in_every_role(&self, variables: &[(&str, &str)], script: &str) -> [String; 3] {
        std::fs::write(self.test.join("script.sh"), script).unwrap();
        let run = "bash $TEST/script.sh > $TEST/out/$LOOPER_ROLE 2>/dev/null || true";
        self.on("work", &format!("{run}; touch A.txt"));
        self.once_with(variables, &["--setup", run, "--verify", run]).code(0);
        ["work", "setup", "check"].map(|role| self.note(&format!("out/{role}")))
    }

    /// Without the reviews of single tasks.
    pub fn roles_called(&self) -> String {
        self.note("out/calls").replace('\n', " ")
    }

    /// Puts the line that Looper has printed into `looper.toml`.
    pub fn follow_advice(&self, ended: &Ended) -> String {
        let printed = format!("{}{}", ended.stdout, ended.stderr);
        let (_, advice) = printed.split_once("start Looper again: ").expect(&printed);
        let line = advice.lines().next().unwrap();
        self.write("looper.toml", line);
        line.replace(self.test.to_str().unwrap(), "$TEST")
    }
}
