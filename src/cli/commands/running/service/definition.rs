//! The text of a service, for each manager. It is started again after a crash or a panic, but not after an exit that needs
//! a person, such as at a budget.

use super::restart::ABORT_VARIABLE;

/// launchd reads no file of variables, so a shell does.
const WITH_VARIABLES: &str = r#"set -a && . "$0" && exec "$@""#;

pub struct Service {
    pub name: String,
    pub directory: String,
    pub command: Vec<String>,
    pub variables_file: String,
}

impl Service {
    /// By default systemd would stop the whole service when the kernel kills one test for its memory, and its limit on
    /// starts would never catch a crash that repeats every ten seconds.
    pub fn systemd_unit(&self) -> String {
        let quoted = |word: &String| {
            format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"").replace('$', "$$"))
        };
        let command = Vec::from_iter(self.command.iter().map(quoted)).join(" ");
        // systemd takes this path for a glob.
        let variables_file =
            ['\\', '*', '?', '['].iter().fold(self.variables_file.clone(), |path, special| {
                path.replace(*special, &format!("\\{special}"))
            });
        let Self { name, directory, .. } = self;
        let unit = format!(
            "[Unit]
Description={name}
StartLimitIntervalSec=6h
StartLimitBurst=10

[Service]
WorkingDirectory={directory}/
ExecStart={command}
EnvironmentFile={variables_file}
Environment={ABORT_VARIABLE}=1
Restart=on-abnormal
RestartSec=10
OOMPolicy=continue
KillMode=mixed
SuccessExitStatus=130

[Install]
WantedBy=default.target
"
        );
        unit.replace('%', "%%")
    }

    pub fn launchd_agent(&self) -> String {
        let string = |text: &str| {
            format!(
                "<string>{}</string>",
                text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
            )
        };
        let command: String = self.launchd_command().into_iter().map(string).collect();
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>Label</key>{}
<key>WorkingDirectory</key>{}
<key>ProgramArguments</key><array>{command}</array>
<key>EnvironmentVariables</key><dict><key>{ABORT_VARIABLE}</key><string>1</string></dict>
<key>RunAtLoad</key><true/>
<key>KeepAlive</key><dict><key>Crashed</key><true/></dict>
</dict></plist>
"#,
            string(&self.name),
            string(&self.directory)
        )
    }

    fn launchd_command(&self) -> Vec<&str> {
        let shell = ["/bin/sh", "-c", WITH_VARIABLES, &self.variables_file];
        shell.into_iter().chain(self.command.iter().map(String::as_str)).collect()
    }
}

#[test]
fn a_launchd_agent_keeps_each_word_as_text_and_reads_the_private_variables() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("my variables");
    std::fs::write(&file, "TOKEN=\"a b\"\n").unwrap();
    let service = Service {
        name: "n".into(),
        directory: "/a&b".into(),
        command: ["/bin/sh", "-c", r#"echo "$TOKEN, $0""#, "a < b"].map(String::from).into(),
        variables_file: file.to_str().unwrap().into(),
    };
    let agent = service.launchd_agent();
    for part in ["<string>/a&amp;b</string>", "<string>a &lt; b</string></array>", ABORT_VARIABLE] {
        assert!(agent.contains(part), "{part} is not in {agent}");
    }
    let command = service.launchd_command();
    let output = std::process::Command::new(command[0]).args(&command[1..]).env_clear().output().unwrap();
    assert_eq!(output.stdout, b"a b, a < b\n");
}
