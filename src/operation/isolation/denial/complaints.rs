//! Denials that a tool reports in its own words, with no path.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::Reader;
use crate::model::Problem;
use crate::model::text::{self, constant_regex};
use crate::operation::isolation::credentials::{SESSION_BUS, STORES};
use crate::operation::isolation::tokens;
use crate::operation::isolation::user_home::resolved;

/// A tool whose login can be in any of several places.
struct Client {
    what: &'static str,
    complaints: &'static [&'static str],
    /// From the home folder. Each matches the hidden files whose path starts with it.
    places: &'static [&'static str],
    /// The starts of the names of variables.
    variables: &'static [&'static str],
}

const GIT: Client = Client {
    what: "your git credentials",
    complaints: &[
        "could not read Username for",
        "could not read Password for",
        "failed to authenticate when downloading",
    ],
    places: &[".git", ".config/git", ".cache/git", ".netrc", ".config/gh", ".config/glab-cli"],
    variables: &["GIT_CONFIG_KEY_", "GH_TOKEN", "GITHUB_TOKEN", SESSION_BUS],
};
/// A registry tells a stranger that a private package does not exist, so these are signs only if a login was withheld.
const REGISTRIES: &[Client] = &[
    Client {
        what: "the token of an npm registry",
        complaints: &[
            "E401",
            "E403",
            "E404",
            "ENEEDAUTH",
            "ERR_PNPM_FETCH_40",
            "401 Unauthorized",
            "Invalid authentication",
        ],
        places: &[".npmrc", ".yarnrc", ".bunfig.toml", ".config/pnpm"],
        variables: &["NPM_", "npm_", "NODE_AUTH_TOKEN", "YARN_"],
    },
    Client {
        what: "the login of a Python index",
        complaints: &[
            "Could not find a version that satisfies",
            "was not found in the package registry",
            "401 Unauthorized",
        ],
        places: &[
            ".config/pip",
            ".pip",
            ".config/uv",
            ".local/share/uv/credentials",
            ".config/pypoetry",
            ".netrc",
        ],
        variables: &["PIP_", "UV_", "POETRY_"],
    },
    Client {
        what: "the login of a registry",
        complaints: &[
            "401 Unauthorized",
            "status code: 401",
            "status code 401",
            "Authentication is required",
            "UNAUTHORIZED for",
        ],
        places: &[".m2", ".gradle", ".nuget", ".bundle", ".cargo/c", ".config/go", ".condarc", ".netrc"],
        variables: &["GOPROXY", "BUNDLE_", "CARGO_", "NUGET_"],
    },
];

impl Reader<'_> {
    pub(super) fn explain_complaint(&self, line: &str) -> Option<Problem> {
        let (user, policy) = (&self.child.user, self.child.launch.policy.as_ref()?);
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        if let Some(store) =
            STORES.iter().find(|store| says(store.complaints) && !store.is_opened_by(self.terms, user))
        {
            let usual = store.paths.iter().map(|path| resolved(&user.locate(path)));
            let mut places: Vec<_> = usual.filter(|place| place.exists()).collect();
            places.dedup();
            if places.is_empty() {
                places = store.named_places();
            }
            if places.is_empty() && self.is_base {
                places.extend(store.paths.first().map(|path| user.locate(path)));
            }
            return self.hides(store.what, places);
        }
        // A task's own mistake, such as a misspelt package, gives any of the rest.
        let clients = [&GIT].into_iter().chain(REGISTRIES.iter().filter(|_| self.is_base));
        let explain = |client: &Client| {
            let is_clients = |path: &&std::path::Path| {
                client.places.iter().any(|place| {
                    path.to_string_lossy().starts_with(&*resolved(&user.locate(place)).to_string_lossy())
                })
            };
            let hidden =
                policy.rules().map(|(path, _)| path).filter(|path| !policy.can_read(path)).filter(is_clients);
            let is_its = |name: &String| client.variables.iter().any(|start| name.starts_with(start));
            self.hides(client.what, hidden.map(PathBuf::from).collect())
                .or_else(|| self.withholds(&self.withheld_variables().find(is_its)?))
        };
        let withheld_login = clients.filter(|client| says(client.complaints)).find_map(explain);
        withheld_login.or_else(|| self.is_base.then(|| self.explain_at_base(line, says))?)
    }

    fn explain_at_base(&self, line: &str, says: impl Fn(&[&str]) -> bool) -> Option<Problem> {
        static UNSET: LazyLock<Regex> = LazyLock::new(|| {
            constant_regex(
                r"(?i-u)not (set|defined|found|present)|unset|unbound|missing|required|must be set|KeyError|replace env",
            )
        });
        if says(GIT.complaints) {
            return Some(Problem::new(
                "it needs a login for git, and in the sandbox no helper has one and nobody can be asked",
                format!(
                    "Have git keep it with `git config --global credential.helper store`. Then {}",
                    self.to_read([self.child.user.locate(".git-credentials")])
                ),
            ));
        }
        if says(&["sudo: The \"no new privileges\" flag is set", "sudo: effective uid is not 0"]) {
            return Some(Problem::new(
                "it uses sudo, which the sandbox does not allow",
                "Install what it needs yourself, and take that step out of the command.",
            ));
        }
        if says(&[".envrc is blocked"]) {
            return Some(Problem::new(
                "direnv trusts .envrc by its path, and a workspace has another",
                "Start the command with `direnv allow &&`, which in the sandbox leaves your own list alone.",
            ));
        }
        let words = || line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        self.withholds(
            &UNSET
                .is_match(line)
                .then(|| self.withheld_variables().find(|name| words().any(|word| word == name)))??,
        )
    }

    /// Those that Looper has, and that the sandbox has taken from the child in whole or in part.
    fn withheld_variables(&self) -> impl Iterator<Item = String> {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            constant_regex(&format!("^({}|{SESSION_BUS}|GIT_CONFIG_KEY_.*)$", tokens::pattern()))
        });
        let differing = std::env::vars_os().filter_map(|(name, value)| {
            name.into_string().ok().filter(|name| self.child.launch.variable(name) != Some(&value))
        });
        differing.filter(|name| TOKEN.is_match(name) || tokens::REGISTRY_VARIABLES.contains(&name.as_str()))
    }

    fn hides(&self, what: &str, places: Vec<PathBuf>) -> Option<Problem> {
        let shown = text::list(places.iter().map(|place| self.child.user.shortened(place)));
        (!places.is_empty()).then(|| {
            Problem::new(
                format!("it needs {what}, and the sandbox hides {shown}"),
                format!("To allow that, {}", self.to_read(places)),
            )
        })
    }

    fn withholds(&self, variable: &str) -> Option<Problem> {
        Some(Problem::new(
            format!("it needs {variable}, which the sandbox withholds"),
            format!("To allow that, {}", self.to_keep(variable)),
        ))
    }
}
