//! The well-known files and sockets that hold credentials and nothing else that a tool needs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::user_home::{UserHome, resolved};
use crate::agent::Cloud;
use crate::model::RunSettings;

/// The files and sockets of one tool.
pub struct Store {
    /// From the home folder, unless absolute.
    pub paths: &'static [&'static str],
    /// Variables that say where more of them are.
    pub variables: &'static [&'static str],
    /// What tools print when they have to do without.
    pub complaints: &'static [&'static str],
    /// What a command wanted, if it printed one of those.
    pub what: &'static str,
}

const fn unnamed(paths: &'static [&'static str], variables: &'static [&'static str]) -> Store {
    Store { paths, variables, complaints: &[], what: "" }
}

const AWS: Store = Store {
    paths: &[".aws"],
    variables: &["AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"],
    complaints: &[
        "Unable to locate credentials",
        "Could not load credentials from any providers",
        "The config profile (",
    ],
    what: "your AWS credentials",
};
const GOOGLE: Store = Store {
    paths: &[".config/gcloud"],
    variables: &["CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"],
    complaints: &["default credentials were not found", "Could not load the default credentials"],
    what: "your Google Cloud credentials",
};
const AZURE: Store = Store {
    paths: &[".azure"],
    variables: &["AZURE_CONFIG_DIR", "AZURE_FEDERATED_TOKEN_FILE"],
    complaints: &["Please run 'az login'"],
    what: "your Azure credentials",
};
const GITHUB: Store = Store {
    paths: &[".config/gh"],
    variables: &["GH_CONFIG_DIR"],
    complaints: &["please run:  gh auth login"],
    what: "your GitHub login",
};
pub const SESSION_BUS: &str = "DBUS_SESSION_BUS_ADDRESS";
const KEYCHAIN: Store = unnamed(&["Library/Keychains"], &[]);

#[rustfmt::skip]
pub const STORES: &[Store] = &[
    AWS, GOOGLE, AZURE, GITHUB, KEYCHAIN,
    Store {
        paths: &[".ssh"],
        variables: &["SSH_AUTH_SOCK"],
        complaints: &["Permission denied (publickey", "Host key verification failed", "attempted ssh-agent authentication",
            "Could not open a connection to your authentication agent"],
        what: "your SSH keys",
    },
    unnamed(&[".git-credentials", ".config/git/credentials", ".netrc", ".git-credential-cache", ".cache/git/credential"], &["NETRC"]),
    Store {
        paths: &["/run/docker.sock", "/var/run/docker.sock", ".docker/config.json", ".docker/run", ".docker/desktop",
            "/run/podman", ".config/containers/auth.json", ".colima", ".orbstack/run", ".rd/docker.sock"],
        variables: &["DOCKER_HOST", "DOCKER_CONFIG", "CONTAINER_HOST"],
        complaints: &["connect to the Docker daemon", "connect to the docker API", "Could not find a valid Docker environment",
            "Could not find a working container runtime", "Error while fetching server API version", "Cannot connect to Podman"],
        what: "Docker",
    },
    Store {
        paths: &[".kube", "/run/secrets/kubernetes.io"],
        variables: &["KUBECONFIG"],
        complaints: &["The connection to the server localhost:8080 was refused", "no configuration has been provided"],
        what: "your Kubernetes credentials",
    },
    Store { paths: &[".gnupg"], variables: &["GNUPGHOME"], complaints: &["No secret key"], what: "your GnuPG keys" },
    Store { paths: &[".pgpass"], variables: &["PGPASSFILE"], complaints: &["no password supplied"], what: "your PostgreSQL passwords" },
    Store {
        paths: &[".cargo/credentials.toml", ".cargo/credentials"],
        variables: &[],
        complaints: &["no token found for `"],
        what: "your Cargo tokens",
    },
    // The session bus, and through it the keyring. The system's services can start programs outside the sandbox.
    unnamed(&[], &[SESSION_BUS]),
    unnamed(&[], &["XDG_RUNTIME_DIR"]),
    unnamed(&["/run/user", "/run/dbus", "/run/systemd/private", "/run/containerd", "/run/libvirt", "/run/snapd.socket",
        "/run/screen", "/run/munge", "/var/snap/lxd/common/lxd/unix.socket", "/var/lib/incus/unix.socket"], &["TMUX"]),
    unnamed(&[".Xauthority"], &["XAUTHORITY"]),
    unnamed(&[".password-store"], &["PASSWORD_STORE_DIR"]),
    unnamed(&[], &["KRB5CCNAME"]),
    // The variables of Looper's own services.
    unnamed(&[".local/state/looper/services"], &[]),
    // Other clouds and forges.
    unnamed(&[".boto", ".gsutil", ".s3cfg", ".oci", ".config/doctl", ".config/hcloud", ".config/scw", ".fly/config.yml",
        ".config/rclone", ".config/.wrangler", ".wrangler/config", ".local/share/com.vercel.cli", ".config/netlify",
        ".pulumi/credentials.json", ".terraform.d/credentials.tfrc.json", ".vault-token", ".config/hub", ".config/glab-cli",
        ".config/tea", ".config/github-copilot"], &[]),
    // Other registries and databases.
    unnamed(&[".pypirc", ".config/pypoetry/auth.toml", ".local/share/uv/credentials", ".gem/credentials",
        ".local/share/gem/credentials", ".config/composer/auth.json", ".composer/auth.json", ".m2/settings-security.xml",
        ".hex/hex.config", ".config/dart/pub-credentials.json", ".config/helm/registry", ".cache/huggingface/token",
        ".cache/huggingface/stored_tokens", ".my.cnf", ".mylogin.cnf"], &[]),
    // Keyrings, password managers, and histories, into which secrets get typed.
    unnamed(&[".local/share/keyrings", ".local/share/kwalletd", ".local/share/python_keyring", ".pki", ".local/share/pki",
        ".config/op", ".1password", ".config/Bitwarden CLI", ".config/sops", ".bash_history", ".zsh_history"], &[]),
    // Browsers.
    unnamed(&[".mozilla", ".config/mozilla", ".librewolf", ".thunderbird", ".config/google-chrome", ".config/google-chrome-beta",
        ".config/chromium", ".config/BraveSoftware", ".config/microsoft-edge", ".config/vivaldi", ".config/opera", "snap/firefox",
        "snap/chromium", ".var/app", "Library/Cookies", "Library/Safari", "Library/Containers", "Library/Group Containers",
        "Library/Application Support/Firefox", "Library/Application Support/Google", "Library/Application Support/Chromium",
        "Library/Application Support/BraveSoftware", "Library/Application Support/Microsoft Edge",
        "Library/Application Support/Arc"], &[]),
];

/// What an agent needs to reach its model through a cloud: the store, the parts of it that a login rewrites, and variables.
pub fn needs_of(cloud: Cloud) -> (&'static Store, &'static [&'static str], &'static str) {
    match cloud {
        Cloud::Aws => (&AWS, &[".aws/sso/cache", ".aws/cli/cache", ".aws/login/cache"], "AWS_.*"),
        Cloud::Google => (&GOOGLE, &[], "(GOOGLE|CLOUDSDK|GCLOUD)_.*"),
        Cloud::Azure => (&AZURE, &[".azure/msal_token_cache.json"], "AZURE_.*"),
        Cloud::GitHub => (&GITHUB, &[], "GITHUB_TOKEN"),
        Cloud::Keychain => (&KEYCHAIN, &["Library/Keychains"], ""),
    }
}

pub fn usual_paths() -> impl Iterator<Item = &'static Path> {
    STORES.iter().flat_map(|store| store.paths).map(Path::new)
}

impl Store {
    /// In the user's home, and in the account's if `HOME` is another, since programs such as `ssh` look there.
    pub fn usual_places(&self, user: &UserHome) -> Vec<PathBuf> {
        static ACCOUNT: LazyLock<Option<PathBuf>> =
            LazyLock::new(|| Some(nix::unistd::User::from_uid(nix::unistd::getuid()).ok()??.dir));
        let places = |path: &&str| {
            [user.locate(path), user.path.join(path), ACCOUNT.as_ref().unwrap_or(&user.path).join(path)]
        };
        let mut places: Vec<_> = self.paths.iter().flat_map(places).collect();
        places.dedup();
        places
    }

    /// The paths in values such as `unix:path=/run/bus,guid=1`, `unix:///run/docker.sock` and `/a:/b`.
    pub fn named_places(&self) -> Vec<PathBuf> {
        let values = self.variables.iter().filter_map(|name| std::env::var(name).ok());
        let paths_in = |value: String| {
            let value = value.replace("unix://", "");
            let parts = value
                .split([':', ',', '=', ';'])
                .filter(|part| part.starts_with('/') && !part.starts_with("//"));
            parts.map(PathBuf::from).collect::<Vec<_>>()
        };
        values.flat_map(paths_in).collect()
    }

    /// A user who lists one of its paths or variables wants the tool to work, and so gets its sockets and variables too.
    pub fn is_opened_by(&self, terms: &RunSettings, user: &UserHome) -> bool {
        let listed: Vec<_> = terms.opened_paths().map(|path| resolved(path)).collect();
        let places = || [self.usual_places(user), self.named_places()].concat();
        terms.keep_env.iter().any(|name| self.variables.contains(&name.as_str()))
            || (!listed.is_empty() && places().iter().any(|place| listed.contains(&resolved(place))))
    }
}
