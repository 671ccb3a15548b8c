//! The variables that hold the tokens of forges, clouds and registries.

use super::settings_files::without_secrets;
use crate::process::Launch;

/// The first words of the variables of forges, clouds and registries.
const SERVICES: &str = "GH|GITHUB|GL|GITLAB|CI|GITEA|FORGEJO|BITBUCKET|ACTIONS|BUILDKITE|CIRCLE|AWS|AZURE|ARM|GOOGLE|GCP|GCLOUD|\
                        CLOUDSDK|CLOUDFLARE|CF|DIGITALOCEAN|HCLOUD|LINODE|FLY|HEROKU|VERCEL|NETLIFY|PULUMI|VAULT|TFE|OP|NPM|\
                        YARN|CARGO|TWINE|PYPI|UV|POETRY|GEM|NUGET|DOCKER|DOCKERHUB|HF|HOMEBREW";
const OTHER_TOKENS: &str = "AWS_ACCESS_KEY_ID|AWS_CONTAINER_.*|AZURE_STORAGE_CONNECTION_STRING|CI_JOB_JWT.*|CI_REPOSITORY_URL|\
                            SYSTEM_ACCESSTOKEN|TF_TOKEN_.*|POETRY_PYPI_TOKEN_.*|COMPOSER_AUTH|DOCKER_AUTH_CONFIG|BW_SESSION|NODE_AUTH_TOKEN|\
                            (npm_config|NPM_CONFIG)_.*_(auth|AUTH|password|PASSWORD).*|BUNDLE_.*__(COM|ORG|NET|IO|DEV)";

pub fn pattern() -> String {
    format!("({SERVICES})_(.*_)?(KEY|TOKEN|SECRET|PASSWORD|PAT|CREDENTIALS)|{OTHER_TOKENS}")
}

/// Each says where a registry is, perhaps with a login in the URL.
pub const REGISTRY_VARIABLES: &[&str] = &[
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "GOPROXY",
    "npm_config_registry",
    "NPM_CONFIG_REGISTRY",
];

/// Takes the logins out of the variables that a child needs for their other content.
pub fn remove_logins(launch: &mut Launch, is_kept: impl Fn(&str) -> bool) {
    let text = |launch: &Launch, name: &str| {
        Some(launch.variable(name).filter(|_| !is_kept(name))?.to_str()?.to_owned())
    };
    for name in REGISTRY_VARIABLES {
        text(launch, name).into_iter().for_each(|url| launch.set(name, without_secrets(&url)));
    }
    // Git refuses a list of settings with a gap, so a secret one is replaced.
    for [key, value] in (0..).map(|index| ["KEY", "VALUE"].map(|part| format!("GIT_CONFIG_{part}_{index}"))) {
        let Some(setting) =
            text(launch, &key).zip(text(launch, &value)).map(|(key, value)| format!("{key} = {value}"))
        else {
            break;
        };
        if without_secrets(&setting) != setting {
            launch.set(&key, "looper.withheld");
            launch.set(&value, "true");
        }
    }
}
