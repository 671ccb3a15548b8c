//! Reads a forge's address and a repository's name out of a remote's URL.

use url::Url;

use crate::model::RepositoryName;

#[derive(Debug, PartialEq)]
pub struct RemoteUrl {
    /// Where the forge's web pages would be. Absent for a path on this machine.
    pub server: Option<Url>,
    pub repository: RepositoryName,
}

impl RemoteUrl {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_end_matches('/');
        let text = text.strip_suffix(".git").unwrap_or(text);
        // Git takes `host:path` for ssh, unless a slash comes before the colon.
        let as_ssh =
            text.split_once(':').filter(|(host, path)| !host.contains('/') && !path.starts_with("//"));
        let url = match as_ssh {
            Some((host, path)) => Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))).ok(),
            None => Url::parse(text).ok(),
        };
        let path = url.as_ref().map_or(text, Url::path);
        let (before, name) = path.rsplit_once('/')?;
        let (folder, owner) = before.rsplit_once('/').unwrap_or(("", before));
        let server =
            url.as_ref().and_then(|url| match (url.scheme(), url.host_str()?.to_lowercase().as_str()) {
                // The second is for networks that block port 22.
                (_, "www.github.com" | "ssh.github.com") => Url::parse("https://github.com").ok(),
                ("http" | "https", _) => {
                    Url::parse(&format!("{}{folder}", url.origin().ascii_serialization())).ok()
                }
                (_, host) => Url::parse(&format!("https://{host}")).ok(),
            });
        Some(Self { server, repository: format!("{owner}/{name}").try_into().ok()? })
    }
}

#[test]
fn a_remote_names_its_server_and_its_repository() {
    for (text, server) in [
        ("https://github.com/o/r.git", "https://github.com/"),
        ("https://me:secret@GitHub.com/o/r/", "https://github.com/"),
        ("git@github.com:o/r.git", "https://github.com/"),
        ("ssh://git@ssh.github.com:443/o/r.git", "https://github.com/"),
        ("ssh://git@git.example.org:2222/o/r", "https://git.example.org/"),
        ("http://127.0.0.1:3000/gitea/o/r.git", "http://127.0.0.1:3000/gitea"),
        ("/srv/my git/o/r.git", ""),
        ("file:///srv/o/r.git", ""),
    ] {
        let parsed = RemoteUrl::parse(text).unwrap();
        assert_eq!(
            (parsed.server.as_ref().map_or("", Url::as_str), parsed.repository.as_ref()),
            (server, "o/r")
        );
    }
    for text in ["", "r.git", "https://example.org/r", "../r", "git@host:o/r?x=%2e/..", "é:"] {
        assert!(RemoteUrl::parse(text).is_none_or(|parsed| parsed.repository.as_ref() == "o/r"), "{text}");
    }
}
