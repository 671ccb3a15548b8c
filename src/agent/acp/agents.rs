//! The agents that speak the Agent Client Protocol and have a name of their own.

use crate::agent::footprint::{ALWAYS, ANY_COMMAND, Cloud, Footprint};

pub struct Profile {
    /// They make its program speak the protocol.
    pub arguments: &'static [&'static str],
    pub login_command: &'static str,
    /// Variables that stand in for a login.
    pub keys: &'static [&'static str],
    pub footprint: Footprint,
    /// A variable that names a file of default settings, and that file's content.
    pub defaults: Option<(&'static str, &'static str)>,
}

const RECORDS: &[&str] = &["session", "history", "log", "tmp", "cache", "chats", "projects"];
const USUAL: Footprint = Footprint { records: RECORDS, ..ANY_COMMAND };

/// For `acp:COMMAND`.
pub static ANY: Profile =
    Profile { arguments: &[], login_command: "", keys: &[], footprint: ANY_COMMAND, defaults: None };

pub static COPILOT: Profile = Profile {
    arguments: &["--acp"],
    login_command: "copilot login",
    keys: &["COPILOT_GITHUB_TOKEN"],
    footprint: Footprint {
        moved_by: Some(("COPILOT_HOME", ".copilot", "")),
        folders: &[".copilot"],
        sessions: &[".copilot/session-state/"],
        secrets: &[".copilot/config.json"],
        keys: Some("COPILOT_.*"),
        clouds: &[(Cloud::Keychain, ALWAYS)],
        ..USUAL
    },
    defaults: None,
};

pub static CURSOR: Profile = Profile {
    arguments: &["acp"],
    login_command: "cursor-agent login",
    keys: &["CURSOR_API_KEY"],
    footprint: Footprint {
        folders: &[".cursor", ".config/cursor"],
        logins: &[".config/cursor/auth.json"],
        keys: Some("CURSOR_.*"),
        clouds: &[(Cloud::Keychain, ALWAYS)],
        ..USUAL
    },
    defaults: None,
};

pub static QWEN: Profile = Profile {
    // Its usual mode pays a model to judge each command.
    arguments: &["--acp", "--approval-mode", "default"],
    login_command: "qwen",
    keys: &[],
    footprint: Footprint {
        moved_by: Some(("QWEN_HOME", ".qwen", "")),
        folders: &[".qwen"],
        sessions: &[".qwen/projects/"],
        logins: &[".qwen/oauth_creds.json"],
        secrets: &[".qwen/.env"],
        settings: &[".qwen/settings.json"],
        ..USUAL
    },
    // After each answer it would pay for memories and a suggestion, and report neither.
    defaults: Some((
        "QWEN_CODE_SYSTEM_DEFAULTS_PATH",
        r#"{"memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
            "ui": {"enableFollowupSuggestions": false}}"#,
    )),
};

pub static KIMI: Profile = Profile {
    arguments: &["acp"],
    login_command: "kimi login",
    keys: &[],
    footprint: Footprint {
        folders: &[".kimi"],
        sessions: &[".kimi/sessions/"],
        logins: &[".kimi/credentials/kimi-code.json"],
        settings: &[".kimi/config.toml"],
        ..USUAL
    },
    defaults: None,
};

pub static KIRO: Profile = Profile {
    arguments: &["acp"],
    login_command: "kiro-cli login",
    keys: &["KIRO_API_KEY"],
    footprint: Footprint {
        folders: &[".kiro", ".local/share/kiro-cli"],
        secrets: &[".local/share/kiro-cli/data.sqlite3"],
        keys: Some("KIRO_.*"),
        clouds: &[],
        ..USUAL
    },
    defaults: None,
};

pub static GOOSE: Profile = Profile {
    arguments: &["acp"],
    login_command: "goose configure",
    keys: &[],
    footprint: Footprint {
        folders: &[".config/goose"],
        secrets: &[".config/goose/secrets.yaml"],
        settings: &[".config/goose/config.yaml"],
        ..USUAL
    },
    defaults: None,
};
