//! The variables of a service. A service manager starts with almost none, and agents and checks need whatever the user's shell
//! has: proxies, certificates, the places of logins and toolchains. So all are stored, except those that are known not to belong.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::agent;
use crate::controller;
use crate::model::text::constant_regex;
use crate::model::{FORGE_TOKEN, Result};
use crate::process::{child_environment, is_api_key, variable_pattern};

const OWN_LINES: &str =
    "# Add your own below, as NAME=\"value\". They win, and `looper start --install` keeps them.\n";
const SSH_AGENT: &str = "SSH_AUTH_SOCK";

/// These describe the present shell, terminal, login or parent process, and would be wrong in a service.
static OF_THIS_SESSION: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"(?x)^( _ | PWD | SHLVL | PS[0-9] | (SHELL|BASH)OPTS | E?UID | PPID | TMPDIR
        | (COLOR)?TERM(_.*)? | COLUMNS | LINES | TMUX(_.*)? | STY | WINDOW(ID)? | GPG_TTY | VSCODE_.* | DIRENV_.*
        | (WAYLAND_)?DISPLAY | XAUTHORITY | DBUS_.* | SSH_(CLIENT|CONNECTION|TTY|AGENT_PID) | XDG_(SESSION_.*|SEAT.*|VTNR)
        | INVOCATION_ID | JOURNAL_STREAM | NOTIFY_SOCKET | MANAGERPID | SYSTEMD_EXEC_PID | (LISTEN|WATCHDOG|MEMORY_PRESSURE)_.*
        | XPC_.* | __CF.* | SECURITYSESSIONID | LOOPER_(ROLE|RESOURCE_PREFIX|ARTIFACT_DIR) )$",
    )
});

/// Stored even if they hold a secret, as are the providers' keys and what the settings list. Git fails if it has only
/// some of its `GIT_CONFIG_` variables, and a key without its base URL would go to another server.
static NEEDED: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        "^(PATH|(LOOPER|GIT_CONFIG)_.*|(?i:.*_proxy)|.*_BASE_URL|(GH|GITHUB)_(ENTERPRISE_)?TOKEN)$",
    )
});

/// Both systemd and the shell refuse any other name.
static NAME: LazyLock<Regex> = LazyLock::new(|| constant_regex("^[A-Za-z_][A-Za-z0-9_]*$"));

#[derive(Default)]
pub struct Variables {
    stored: Vec<(String, String)>,
    stored_secrets: Vec<String>,
    /// Secrets for which Looper knows no use, and values that are not text.
    left_out: Vec<String>,
}

impl Variables {
    /// `listed` has the globs of variables that the settings ask for.
    pub fn of_this_process(listed: &[String]) -> Result<Self> {
        let (masker, listed, inherited) =
            (controller::masker()?, variable_pattern(listed)?, child_environment());
        let mut variables = Self::default();
        for (name, value) in std::env::vars_os() {
            let is_passed_on =
                inherited.contains_key(&name) || name == FORGE_TOKEN || name == "LOOPER_WEB_UI";
            let Some(name) = name.to_str().filter(|name| is_passed_on && NAME.is_match(name)) else {
                continue;
            };
            let Some(value) = value.to_str() else {
                variables.left_out.push(name.into());
                continue;
            };
            if is_of_this_session(name, value) {
                continue;
            }
            // A name such as GOOGLE_APPLICATION_CREDENTIALS only says where the secret is.
            let is_place = value.starts_with('/') && Path::new(value).exists();
            let is_secret = !is_place && masker.text(value) != value;
            let is_needed =
                NEEDED.is_match(name) || logs_an_agent_in(name) || listed.is_match(name.as_bytes());
            if is_secret && !is_needed {
                variables.left_out.push(name.into());
                continue;
            }
            variables.stored_secrets.extend(is_secret.then(|| name.into()));
            variables.stored.push((name.into(), value.into()));
        }
        variables.stored.sort();
        variables.stored_secrets.sort();
        variables.left_out.sort();
        Ok(variables)
    }

    /// In the form that both systemd's `EnvironmentFile` and the shell read.
    pub fn store(&self, path: &Path) -> io::Result<()> {
        let earlier = match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read?,
        };
        let own_lines = earlier.split_once(OWN_LINES).map_or("", |(_, lines)| lines);
        let line = |(name, value): &(String, String)| {
            let value = ['\\', '"', '$', '`']
                .iter()
                .fold(value.clone(), |value, special| value.replace(*special, &format!("\\{special}")));
            format!("{name}=\"{value}\"\n")
        };
        let lines: String = self.stored.iter().map(line).collect();
        let folder = path.parent().unwrap_or(path);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // A temporary file is private from its first moment.
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        write!(draft, "{lines}{OWN_LINES}{own_lines}")?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    }

    /// Whole lines, which name variables and show no value.
    pub fn remarks(&self) -> String {
        let mut remarks = String::new();
        if !self.stored_secrets.is_empty() {
            remarks += &format!("  With these secrets: {}\n", self.stored_secrets.join(", "));
        }
        if !self.left_out.is_empty() {
            remarks += &format!("  Without these, which you can add there: {}\n", self.left_out.join(", "));
        }
        if self.stored.iter().any(|(name, value)| name == SSH_AGENT && value.starts_with("/tmp/")) {
            remarks += "  Your SSH agent's socket ends with this login. To push after that, use an agent at a fixed path.\n";
        }
        remarks
    }
}

fn logs_an_agent_in(name: &str) -> bool {
    let is_for_bedrock = name.starts_with("AWS_") && std::env::var_os("CLAUDE_CODE_USE_BEDROCK").is_some();
    is_for_bedrock
        || is_api_key(name.as_ref())
        || agent::names().into_iter().any(|agent| agent::login(agent).keys.contains(&name))
}

fn is_of_this_session(name: &str, value: &str) -> bool {
    match name {
        // launchd gives each login a new socket, and tells its agents.
        SSH_AGENT => value.contains("com.apple.launchd"),
        // An editor's helper answers only while that editor is open.
        "GIT_ASKPASS" => std::env::var_os("VSCODE_GIT_ASKPASS_MAIN").is_some(),
        _ => OF_THIS_SESSION.is_match(name),
    }
}
