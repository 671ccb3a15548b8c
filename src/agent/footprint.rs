//! What an agent CLI keeps in the user's home, and what it needs to reach its model. The sandbox gives it that and no more.

/// Paths are from the home folder.
#[derive(Clone, Copy)]
pub struct Footprint {
    /// A variable that moves one of its folders, that folder, and where it is inside the variable's value.
    pub moved_by: Option<(&'static str, &'static str, &'static str)>,
    /// It gets copies of these, so that no change to its settings outlasts the call.
    pub folders: &'static [&'static str],
    /// An entry of those whose name has one of these is a record of earlier use, and is not copied.
    pub records: &'static [&'static str],
    /// Its conversations, which Looper keeps for later calls. A folder ends in a slash.
    pub sessions: &'static [&'static str],
    /// JSON files that it renews as it works. They are copied back.
    pub logins: &'static [&'static str],
    /// Other files that may hold a key.
    pub secrets: &'static [&'static str],
    /// The files in which a user chooses a provider.
    pub settings: &'static [&'static str],
    /// A pattern for the variables that log it in. Absent if it can use any provider's.
    pub keys: Option<&'static str>,
    /// The clouds through which it can reach a model, each with the variable or word that chooses it.
    pub clouds: &'static [(Cloud, &'static str)],
}

/// A place with credentials that serve more than a model.
#[derive(Clone, Copy)]
pub enum Cloud {
    Aws,
    Google,
    Azure,
    GitHub,
    /// That of macOS.
    Keychain,
}

/// For a cloud that the agent always needs. As the word that chooses it, the empty text is found in any settings.
pub const ALWAYS: &str = "";

/// For a command that names no known CLI.
pub const ANY_COMMAND: Footprint = Footprint {
    moved_by: None,
    folders: &[],
    records: &[],
    sessions: &[],
    logins: &[],
    secrets: &[],
    settings: &[],
    keys: None,
    clouds: &[
        (Cloud::Aws, "bedrock"),
        (Cloud::Aws, "CLAUDE_CODE_USE_BEDROCK"),
        (Cloud::Google, "vertex"),
        (Cloud::Google, "CLAUDE_CODE_USE_VERTEX"),
        (Cloud::Google, "GOOGLE_GENAI_USE_VERTEXAI"),
    ],
};

impl Footprint {
    pub fn secret_files(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.logins.iter().chain(self.secrets).copied()
    }
}
