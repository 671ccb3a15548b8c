//! Finds the token for a forge.

use url::Url;

use crate::model::secrets::MASK;
use crate::model::{FORGE_TOKEN, ForgeKind, Problem, Result, text};
use crate::process;

const GITHUB_VARIABLES: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
/// `gh auth token` reads these too.
const ENTERPRISE_VARIABLES: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// It has no `Debug` or `Display`, so that it cannot end up in a message.
pub struct Token {
    value: String,
    /// For messages.
    pub source: &'static str,
}

impl Token {
    /// `is_named` says that the user has told Looper what the server at `url` is.
    pub fn find(kind: ForgeKind, url: &Url, is_named: bool) -> Result<Self> {
        let host = host_and_port(url);
        let of_variable = |source: &'static str| Some(Self { value: variable(source)?, source });
        // Any server can claim to be GitHub's, and these are usually for github.com.
        let is_meant = is_named
            || is_run_by_github(url)
            || variable("GH_HOST").is_some_and(|named| named == host)
            || variable("GITHUB_SERVER_URL").and_then(|named| Url::parse(&named).ok()).as_ref() == Some(url);
        let of_github = || {
            let given = GITHUB_VARIABLES.into_iter().filter(|_| is_meant).find_map(of_variable);
            given.or_else(|| ask_gh(&host))
        };
        let token = of_variable(FORGE_TOKEN).or_else(|| (kind == ForgeKind::GitHub).then(of_github)?);
        let token = token.ok_or_else(|| {
            let remedy = match kind {
                ForgeKind::GitHub if is_meant => "Run `gh auth login`, or put a token in GH_TOKEN or LOOPER_FORGE_TOKEN.",
                ForgeKind::GitHub => {
                    "Log in there with `gh auth login`, or put a token in LOOPER_FORGE_TOKEN. With `--forge github`, GH_TOKEN is used too."
                }
                ForgeKind::Gitea => {
                    "Make one under Settings, Applications, with write:repository, write:issue, read:user and read:organization, and put it in LOOPER_FORGE_TOKEN."
                }
            };
            Problem::new(format!("there is no token for {kind} at {}", text::one_line(&host)), remedy)
        })?;
        if !token.value.bytes().all(|byte| byte.is_ascii_graphic()) {
            let cause =
                format!("the token from {} has a space or a character that no token has", token.source);
            return Err(Problem::new(cause, "Copy it again, with nothing around it."));
        }
        Ok(token)
    }

    /// GitHub and Gitea both take this form.
    pub fn header(&self) -> String {
        format!("Bearer {}", self.value)
    }

    pub fn masked_in(&self, text: &str) -> String {
        text.replace(&self.value, MASK)
    }
}

/// The other variables that may hold the token that Looper uses. A different token beside `LOOPER_FORGE_TOKEN` is the user's
/// to hand to agents.
pub fn token_variables() -> Vec<String> {
    let own = variable(FORGE_TOKEN);
    let names = GITHUB_VARIABLES.into_iter().chain(ENTERPRISE_VARIABLES).map(str::to_owned);
    let mut names: Vec<_> = names.filter(|_| own.is_none()).collect();
    let tokens: Vec<_> = own.into_iter().chain(names.iter().filter_map(|name| variable(name))).collect();
    let copies = std::env::vars_os().filter(|(_, value)| tokens.iter().any(|token| value == token.as_str()));
    names.extend(copies.map(|(name, _)| regex::escape(&name.to_string_lossy())));
    names
}

pub fn is_run_by_github(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host == "github.com" || host.ends_with(".ghe.com"))
}

fn host_and_port(url: &Url) -> String {
    url[url::Position::BeforeHost..url::Position::AfterPort].to_owned()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Without those variables it gives only a login for this very host.
fn ask_gh(host: &str) -> Option<Token> {
    let answer =
        process::ask(&which::which("gh").ok()?, &["auth", "token", "--hostname", host], &GITHUB_VARIABLES)?;
    // A notice of a new version may follow.
    let value = answer.said.lines().next().filter(|_| answer.is_yes)?.trim().to_owned();
    Some(Token { value, source: "`gh auth token`" })
}
