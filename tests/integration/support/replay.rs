//! Stand-ins for the real CLIs, which play their recorded output.

use std::process::Command;

use super::{Ended, Project, Running};

pub const TRANSCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/transcripts");

impl Project {
    pub fn scripted_agent(&self) -> String {
        format!("bash {}/agent.sh", self.test.display())
    }

    /// Puts a Bash script on the project's `PATH`.
    pub fn install(&self, name: &str, script: &str) {
        // As root, Looper first asks Claude Code whether it would work, which is no call.
        let trial = r#"if [ "$1" = --strict-mcp-config ]; then cat "$TEST/refusal" >&2; exit 1; fi"#;
        let text = format!("#!{}/bin/bash\n. \"$TEST/helpers.sh\"\n{trial}\n{script}\n", self.test.display());
        std::fs::write(self.test.join(name), text).unwrap();
        // A file that this process has just written could still be open in a fork of another test.
        self.sh(&format!(r#"cp "$TEST/{name}" "$TEST/bin"; chmod +x "$TEST/bin/{name}""#));
    }

    /// One recording for each call, and then the last one again. A usage limit resets in the year 2096.
    pub fn install_replay(&self, name: &str, cases: &[&str]) {
        let script = format!(
            r#"echo "$*" >> "$TEST/{name}-calls"; cases=({}); call=$(grep -c '' "$TEST/{name}-calls")
            touch hello.txt "$LOOPER_TASK_ID.txt"
            sed 's/"resetsAt":[0-9]*/"resetsAt":4000000000/g' "{TRANSCRIPTS}/{name}/${{cases[call <= ${{#cases[@]}} ? call - 1 : -1]}}.jsonl""#,
            cases.join(" ")
        );
        self.install(name, &script);
    }

    /// A built-in agent works, and the scripted one plans and reviews.
    pub fn built_in(&self, arguments: &[&str]) -> Command {
        let mut looper =
            self.plain_looper(&["--login-shell", "off", "--review-agent-cmd", &self.scripted_agent()]);
        looper.args(arguments);
        looper
    }

    pub fn once_built_in(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Ended {
        Running::start(self.built_in(arguments).arg("--once").envs(variables.iter().copied())).wait()
    }
}
