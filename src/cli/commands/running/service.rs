//! `looper start --install`: a systemd user unit or a launchd agent that runs this project's controller.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::controller;
use crate::model::{Context, Problem, Result, text};

/// The variables to store in the service: a service manager would not pass them on, and none is a secret.
const VARIABLES: [&str; 5] = ["PATH", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"];

struct Service {
    name: String,
    directory: String,
    command: Vec<String>,
    environment: Vec<(String, String)>,
}

pub fn install(project: &Project) -> Result<()> {
    let (service, (name, path)) = (Service::of_this_command(project)?, place(project)?);
    let content = if cfg!(target_os = "macos") { service.launchd_agent() } else { service.systemd_unit() };
    fs::create_dir_all(path.parent().unwrap_or(&path))
        .and_then(|()| crate::runtime::write_whole(&path, &content))
        .cannot_at("write", &path)?;
    let shown = text::one_line(&path.display().to_string());
    let enable = if cfg!(target_os = "macos") {
        format!("launchctl bootstrap gui/$(id -u) {}", shell_words::quote(&shown))
    } else {
        format!(
            "systemctl --user daemon-reload && systemctl --user enable --now {name}\n  loginctl enable-linger    # to keep it running while you are logged out"
        )
    };
    output::result(format_args!(
        "Wrote {shown}. It holds no API key, so the agent needs a login of its own.\nStart it now, and at each login, with:\n  {enable}"
    ));
    Ok(())
}

pub fn uninstall(project: &Project) -> Result<()> {
    let (name, path) = place(project)?;
    // The link that `systemctl enable` made.
    crate::runtime::discard_file(
        &path.with_file_name("default.target.wants").join(path.file_name().unwrap_or_default()),
    );
    match fs::remove_file(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            output::result("No service is installed for this project.")
        }
        removed => {
            removed.cannot_at("remove", &path)?;
            output::result(format_args!("Removed {name}. If it is running, `looper stop` ends it."));
        }
    }
    Ok(())
}

fn name_of(directory: &Path) -> String {
    let slug = text::slug(&directory.file_name().unwrap_or_default().to_string_lossy());
    format!("looper-{slug}-{:.8}", text::digest(directory.as_os_str().as_encoded_bytes()))
}

fn place(project: &Project) -> Result<(String, PathBuf)> {
    let name = name_of(&project.directory());
    let path = if cfg!(target_os = "macos") {
        std::env::home_dir().map(|home| home.join(format!("Library/LaunchAgents/{name}.plist")))
    } else {
        crate::config::xdg_dir("XDG_CONFIG_HOME", ".config")
            .map(|folder| folder.join(format!("systemd/user/{name}.service")))
    };
    path.map(|path| (name, path)).ok_or_else(|| Problem::new("there is no home directory", "Set HOME."))
}

impl Service {
    /// The command that the user typed, with `run` in the place of `start --install`.
    fn of_this_command(project: &Project) -> Result<Self> {
        let masker = controller::masker()?;
        let storable = |word: std::ffi::OsString| {
            let word = word
                .into_string()
                .ok()
                .filter(|word| !word.contains(char::is_control) && masker.text(word) == *word);
            word.ok_or_else(|| {
                Problem::new(
                    "an argument, a path or a setting holds a secret or a control character",
                    "Put that setting in looper.toml, or in a script.",
                )
            })
        };
        let mut arguments: Vec<_> = std::env::args_os()
            .skip(1)
            .filter(|word| word != "--install" && word != "--new-run" && word != "--take-over")
            .collect();
        arguments.iter_mut().find(|word| *word == "start").into_iter().for_each(|word| *word = "run".into());
        let program = std::env::current_exe().cannot("find Looper's own program")?;
        let settings = project.layers(&Default::default())?;
        let given = settings.all().into_iter().filter_map(|(_, given)| Some(given?.1));
        let names = VARIABLES.map(String::from).into_iter().chain(
            given.filter(|origin| origin.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')),
        );
        let environment =
            names.filter_map(|name| std::env::var_os(&name).map(|value| Ok((name, storable(value)?))));
        Ok(Self {
            name: name_of(&project.directory()),
            directory: storable(std::env::current_dir().cannot("find the current directory")?.into())?,
            command: [program.into()].into_iter().chain(arguments).map(storable).collect::<Result<_>>()?,
            environment: environment.collect::<Result<_>>()?,
        })
    }

    /// It is started again after a crash, but not after an exit that needs a person, such as at a budget.
    fn systemd_unit(&self) -> String {
        let quoted =
            |word: &str| format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"));
        let command: Vec<_> = self.command.iter().map(|word| quoted(word).replace('$', "$$")).collect();
        let environment: String = self
            .environment
            .iter()
            .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
            .collect();
        format!(
            "[Unit]\nDescription={}\n\n[Service]\nWorkingDirectory={}/\nExecStart={}\n{environment}Restart=on-abnormal\nRestartSec=10\nKillMode=mixed\nSuccessExitStatus=130\n\n[Install]\nWantedBy=default.target\n",
            self.name,
            self.directory.replace('%', "%%"),
            command.join(" ")
        )
    }

    fn launchd_agent(&self) -> String {
        let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let string = |text: &String| format!("<string>{}</string>", escaped(text));
        let command: String = self.command.iter().map(string).collect();
        let environment: String = self
            .environment
            .iter()
            .map(|(name, value)| format!("<key>{name}</key>{}", string(value)))
            .collect();
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>Label</key>{}
<key>WorkingDirectory</key>{}
<key>ProgramArguments</key><array>{command}</array>
<key>EnvironmentVariables</key><dict>{environment}</dict>
<key>RunAtLoad</key><true/>
<key>KeepAlive</key><dict><key>Crashed</key><true/></dict>
</dict></plist>
"#,
            string(&self.name),
            string(&self.directory)
        )
    }
}

#[test]
fn a_launchd_agent_keeps_each_word_as_text() {
    let service = Service {
        name: "n".into(),
        directory: "/a&b".into(),
        command: vec!["x".into(), "a < b".into()],
        environment: Vec::new(),
    };
    assert!(service.launchd_agent().contains("<string>/a&amp;b</string>\n<key>ProgramArguments</key><array><string>x</string><string>a &lt; b</string></array>"));
}
