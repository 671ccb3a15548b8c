//! What looks like a secret: files that must stay out of git, and text that is masked before it is stored.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{NoExpand, Regex};
use serde_json::Value;

use crate::model::text::constant_regex;
use crate::model::{Context, Result};

pub const MASK: &str = "[masked]";

/// Credentials that announce themselves.
const TOKEN_SHAPES: &[&str] = &[
    r"\bsk-[A-Za-z0-9_-]{20,}",
    r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"\bgh[pousr]_[A-Za-z0-9]{30,}",
    r"\bgithub_pat_[A-Za-z0-9_]{30,}",
    r"\bglpat-[A-Za-z0-9_-]{20,}",
    r"\bxox[abeprs]-[A-Za-z0-9-]{10,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\bAIza[A-Za-z0-9_-]{35}",
    r"\b(?:npm|hf)_[A-Za-z0-9]{30,}",
    r"\bpypi-[A-Za-z0-9_-]{50,}",
    r"\beyJ[A-Za-z0-9_-]{10,}\.eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]{10,}",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[A-Za-z0-9+/=\s\\:,]|-[A-Za-z])+(?:-----END [A-Z ]*PRIVATE KEY-----)?",
];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| any_of(TOKEN_SHAPES));

#[derive(Clone, Debug)]
pub struct Masker {
    pattern: Regex,
}

impl Masker {
    pub fn new(environment: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let mut values = Vec::new();
        for (name, value) in environment {
            if let Some(secret) = secret_in(&name, &value) {
                // Agents print JSON, where quotes, backslashes and line breaks are escaped.
                let quoted = Value::from(secret).to_string();
                values.extend([secret.to_owned(), quoted[1..quoted.len() - 1].to_owned()]);
            }
        }
        // Longest first, so that a secret which starts with another one is masked whole.
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        // After an escaped line break or a colour code there is no word boundary.
        let shapes = TOKEN_SHAPES.iter().map(|shape| match shape.strip_prefix(r"\b") {
            Some(rest) => format!(r"(?-u:(?:\b|\\[nrt]|\[[0-9;]*[mK]){rest})"),
            None => format!("(?-u:{shape})"),
        });
        let alternatives: Vec<_> = values.iter().map(|value| regex::escape(value)).chain(shapes).collect();
        Ok(Self { pattern: Regex::new(&alternatives.join("|")).cannot("prepare the masking of secrets")? })
    }

    pub fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        self.owned_bytes(bytes.to_vec())
    }

    /// Copies a long log only if it holds a secret.
    pub fn owned_bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        let mut bytes = match self.pattern.replace_all(&bytes, NoExpand(MASK.as_bytes())) {
            Cow::Owned(masked) => masked,
            Cow::Borrowed(_) => bytes,
        };
        let spelled_out: Vec<_> = spelled_out_secrets(&bytes).collect();
        if !spelled_out.is_empty() {
            let starts = [0].into_iter().chain(spelled_out.iter().map(|secret| secret.end));
            let ends = spelled_out.iter().map(|secret| secret.start).chain([bytes.len()]);
            bytes = bstr::join(MASK, starts.zip(ends).map(|(start, end)| &bytes[start..end]));
        }
        bytes
    }

    pub fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.json(field)),
            _ => {}
        }
    }
}

/// The part of a variable's value that is secret.
fn secret_in<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let secret = if is_secret_name(name) { Some(value.trim()) } else { url_password(value) };
    secret.filter(|secret| is_distinctive(secret))
}

pub fn is_secret_variable(name: &str, value: &str) -> bool {
    secret_in(name, value).is_some() || TOKEN.is_match(value.as_bytes())
}

/// Where a command says `API_TOKEN=value` or has a password in a URL. Tests often set made-up ones, so only a value that
/// looks random counts.
fn spelled_out_secrets(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r#"(?-u)\b([A-Z][A-Z0-9_]*)=["']?([\w+/.~-]{7,}=*)|://[\w.%-]+:([^\s/@$"'\[\x80-\xff]{7,})@"#,
        )
    });
    SETTING.captures_iter(text).filter_map(|found| {
        let is_named =
            found.get(1).is_none_or(|name| is_secret_name(&String::from_utf8_lossy(name.as_bytes())));
        let value = found.get(2).or(found.get(3))?;

        (is_named && looks_random(value.as_bytes())).then(|| value.range())
    })
}

fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE"];
    const WORDS: [&str; 7] = ["PASS", "PAT", "AUTH", "CREDENTIAL", "CREDENTIALS", "SECRETS", "COOKIE"];
    const NOT_THE_SECRET: [&str; 6] = ["_FILE", "_PATH", "_DIR", "_SOCK", "_NAME", "_TYPE"];
    let name = name.to_uppercase();
    name.split('_').any(|word| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending)))
        && !NOT_THE_SECRET.iter().any(|ending| name.ends_with(ending))
        && !name.starts_with("GIT_CONFIG_KEY_")
}

fn url_password(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

/// Masking `true` or `postgres` wherever it appears would garble plans and logs and hide nothing.
fn is_distinctive(value: &str) -> bool {
    value.len() > 10 || (value.len() >= 7 && !value.bytes().all(|b| b.is_ascii_lowercase()))
}

/// Matched against a lower-case path from the project's root.
const SECRET_FILES: &[&str] = &[
    r"(^|/)\.env([._~-][^/]*|rc)?$",
    r"(^|/)([._]netrc|\.pgpass|\.pypirc|\.htpasswd|\.git-credentials|\.dev\.vars|credentials|kubeconfig)$",
    r"(^|/)id_(rsa|dsa|ecdsa|ed25519)(_[^/.]*)?$",
    r"\.(env|pem|key|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate(\.backup)?)$",
    r"(^|[/._-])(credentials|secrets?|service[_-]?account|(api|private|access|auth)[_-]?(keys?|token))([._-][^/]*)?\.(json|ya?ml|toml|ini|txt|csv)$",
    r"(^|/)\.?(token|password)\.(json|txt)$",
    r"(^|/)(\.ssh|\.aws|\.gnupg|\.kube|\.secrets)/",
    r"(^|/)(secrets/[^/.]+|\.docker/config\.json)$",
];
const TEMPLATE_FILES: &str = r"(^|[/._-])(example|sample|template|dist|defaults|schema|pub)([._-][^/]*)?$";

/// A key file, a key inside JSON as Google hands them out, and npm's login.
const SECRET_CONTENT: &[&str] = &[
    r"(?m)^-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----\r?$",
    r#""private_key"\s*:\s*"-----BEGIN "#,
    r"(?m)^//\S+:_(authToken|auth|password)\s*=\s*[^\s$]",
];

/// Judges by name alone. `path` is relative to the project and uses `/`.
pub fn is_secret_file(path: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| any_of(SECRET_FILES));
    static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| any_of(&[TEMPLATE_FILES]));
    let path = path.to_lowercase();
    SECRET.is_match(path.as_bytes()) && !TEMPLATE.is_match(path.as_bytes())
}

/// For a file of the user's, which stays out of git if there is any doubt. `start` is the start of its content.
pub fn may_be_a_secret(path: &str, start: &[u8]) -> bool {
    is_secret_file(path) || starts_like_a_secret(start)
}

/// For a file that a worker wrote. It takes a value that could work: a name or a placeholder is not enough.
pub fn holds_a_secret(path: &str, start: &[u8]) -> bool {
    static KEY: LazyLock<Regex> = LazyLock::new(|| any_of(WORKING_KEYS));
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r#"([\w-]+)["']?[ \t]*[:=][ \t]*["']?([^\s"',]+)"#));
    static NETRC: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"\blogin\s+\S+\s+password\s+(\S+)"));
    let is_real = |found: regex::bytes::Match| !is_placeholder(found.as_bytes());
    let sets_a_secret = |found: regex::bytes::Captures| {
        let (name, value) = (String::from_utf8_lossy(&found[1]), &found[2]);
        // In a file of variables the value is the secret itself. Elsewhere it may be its name or its place.
        let is_variable = name.bytes().all(|byte| !byte.is_ascii_lowercase());
        let is_plausible =
            is_variable && is_distinctive(&String::from_utf8_lossy(value)) && !is_placeholder(value);
        is_secret_name(&name.replace('-', "_")) && (is_plausible || looks_random(value))
    };
    let holds_a_value = || {
        // A key store is binary.
        start.contains(&0)
            || TOKEN.find_iter(start).any(is_real)
            || spelled_out_secrets(start).next().is_some()
            || NETRC.captures_iter(start).any(|found| !is_placeholder(&found[1]))
            || SETTING.captures_iter(start).any(sets_a_secret)
    };
    KEY.find_iter(start).any(is_real) || (is_secret_file(path) && holds_a_value())
}

/// A private key with a whole line of its body, a file that is nothing but a key, and npm's login.
const WORKING_KEYS: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s|\\[rn]|[A-Za-z-]+: .*\n)+[A-Za-z0-9+/]{60}",
    r"\A-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----\s+[A-Za-z0-9+/=]+(\s|\z)",
    r"(?m)^//\S+:_(authToken|auth|password)\s*=\s*[^\s$]\S*",
];

/// Has a digit, and either both kinds of letter or a long stretch with no punctuation.
fn looks_random(value: &[u8]) -> bool {
    let has = |is_of_kind: fn(&u8) -> bool| value.iter().any(is_of_kind);
    let is_long = value.split(|byte| !byte.is_ascii_alphanumeric()).any(|part| part.len() >= 16);
    let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    value.len() >= 10 && has(u8::is_ascii_digit) && (is_mixed || is_long) && !is_placeholder(value)
}

fn is_placeholder(value: &[u8]) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?i)example|placeholder|change[_-]?me|replace|dummy|fake|test|sample|insecure|not.a.real|your|xxxx|00000|\.\.\.|[<$]",
        )
    });
    SIGNS.is_match(value)
}

/// Judges by content, for the start of a file with an innocent name.
fn starts_like_a_secret(start: &[u8]) -> bool {
    static CONTENT: LazyLock<Regex> = LazyLock::new(|| any_of(SECRET_CONTENT));
    CONTENT.is_match(start)
}

fn any_of(patterns: &[&str]) -> Regex {
    constant_regex(&patterns.iter().map(|pattern| format!("(?:{pattern})")).collect::<Vec<_>>().join("|"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_files_are_told_from_templates_and_code() {
        let secret = ".env api/.env.local .env-prod .env~ tls/server.KEY credentials.json .ssh/config id_rsa token.json \
                      api_key.txt prod.tfvars .kube/config .docker/config.json secrets/db_password client_secret_1.json";
        for path in secret.split(' ') {
            assert!(is_secret_file(path), "{path}");
        }
        let harmless = ".env.example example.env secrets.sample.yml id_rsa.pub src/secrets.rs credentials.py env keys.md \
                        tokens.json secrets/mod.rs secretary.json .environment.ts";
        for path in harmless.split(' ') {
            assert!(!is_secret_file(path), "{path}");
        }
        assert!(starts_like_a_secret(b"Bag Attributes\n-----BEGIN OPENSSH PRIVATE KEY-----\nabc"));
        assert!(starts_like_a_secret(br#"{"type": "service_account", "private_key": "-----BEGIN PRIVATE"#));
        assert!(starts_like_a_secret(b"//host/:_authToken=abc"));
        assert!(!starts_like_a_secret(b"//host/:_authToken=${TOKEN}"));
        assert!(!starts_like_a_secret(b"if line == '-----BEGIN PRIVATE KEY-----':"));
    }

    #[test]
    fn values_and_token_shapes_are_masked_and_plain_words_are_not() {
        let environment = [
            ("MY_API_KEY", "a\"quoted-value"),
            ("DATABASE_URL", "postgres://me:hunter2!x@db/app"),
            ("POSTGRES_PASSWORD", "postgres"),
            ("SSH_AUTH_SOCK", "/run/agent.sock"),
        ];
        let masker = Masker::new(environment.map(|(name, value)| (name.into(), value.into()))).unwrap();
        let token = format!("ghp_{}", "a".repeat(36));
        assert_eq!(
            masker.text(&format!(r#"a"quoted-value a\"quoted-value hunter2!x {token} x\n{token}"#)),
            "[masked] [masked] [masked] [masked] x[masked]"
        );
        let harmless = "postgres /run/agent.sock task-with-a-rather-long-hyphenated-name";
        assert_eq!(masker.text(harmless), harmless);
    }

    #[test]
    fn a_workers_file_is_a_secret_only_for_a_value_that_could_work() {
        for (path, content, is_secret) in [
            (".netrc", "machine h login me password opensesame", true),
            (".git-credentials", "https://me:Pa55wordPa55@host", true),
            ("credentials.json", r#"{"client_secret":"GOCSPX-4bQ9_zT1"}"#, true),
            (".env", "db_password=s3cr3t-Passw0rd99", true),
            ("secrets.ini", "aws_secret_access_key = wJalr4UtnFEMI/K7MDENG/bPxRfiCY", true),
            ("cert.p12", "0\u{2}\0", true),
            (
                ".env.ci",
                "DB=postgres://postgres:postgres@localhost\nSECRET_KEY=test-secret-key\nJWT_SECRET=not_a_real_secret",
                false,
            ),
            ("k8s/external-secret.yaml", "secretKey: db-password\nkey: prod/db-v2/password", false),
            ("en/api-keys.json", r#"{"api_key": "Your API key"}"#, false),
        ] {
            assert_eq!(holds_a_secret(path, content.as_bytes()), is_secret, "{path}");
        }
    }

    #[test]
    fn a_value_that_is_spelled_out_is_masked_only_if_it_looks_random() {
        let masker = Masker::new([]).unwrap();
        assert_eq!(
            masker.text("CACHE_KEY=users-v2 API_TOKEN=Zq8xV7wT55 x"),
            "CACHE_KEY=users-v2 API_TOKEN=[masked] x"
        );
    }
}
