//! Makes the HTTP requests to one forge: with its token, conditional where they can be, and never before it allows them.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use ureq::http::{self, HeaderMap, Method, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use super::token::Token;
use crate::model::{Context, ForgeError, Problem, RepositoryName, text};

pub type Answer<T> = Result<T, ForgeError>;

const TIMEOUT: Duration = Duration::from_secs(60);
const LARGEST_REPLY: u64 = 64 << 20;
const MOST_REDIRECTS: usize = 5;
pub const MOST_PAGES: usize = 200;
const CACHED_BYTES: usize = 32 << 20;
/// GitHub asks for this wait after a secondary rate limit that names none.
const DEFAULT_WAIT: SignedDuration = SignedDuration::from_mins(1);
/// So that a wrong header cannot stop a run for good.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(24);

pub struct Client {
    agent: ureq::Agent,
    /// The root of the API, with no slash at its end.
    pub root: String,
    pub repository: RepositoryName,
    token: Option<Token>,
    headers: &'static [(&'static str, &'static str)],
    /// Held during a request, since GitHub asks for one at a time.
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    not_before: Option<Timestamp>,
    /// The replies that had an `ETag`, by their URL.
    replies: HashMap<Url, Arc<Reply>>,
}

#[derive(Clone)]
pub struct Reply {
    /// The forge has only said that it is unchanged.
    is_reused: bool,
    status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Client {
    pub fn new(
        root: String,
        repository: RepositoryName,
        token: Option<Token>,
        headers: &'static [(&'static str, &'static str)],
    ) -> Self {
        let config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .http_status_as_error(false)
            // They are followed here, so that the token goes to no other port either.
            .max_redirects(0)
            .timeout_global(Some(TIMEOUT))
            .user_agent(concat!("looper/", env!("CARGO_PKG_VERSION")));
        Self { agent: config.build().into(), root, repository, token, headers, memory: Mutex::default() }
    }

    /// The URL of something in the repository.
    pub fn url(&self, path: impl std::fmt::Display) -> String {
        format!("{}/repos/{}/{path}", self.root, self.repository)
    }

    pub fn get<T: DeserializeOwned>(&self, url: &str) -> Answer<T> {
        self.send(Method::GET, url, None)?.json()
    }

    pub fn post<T: DeserializeOwned>(&self, url: &str, body: Value) -> Answer<T> {
        self.send(Method::POST, url, Some(body))?.json()
    }

    pub fn patch(&self, url: &str, body: Value) -> Answer<()> {
        self.send(Method::PATCH, url, Some(body)).map(drop)
    }

    /// Every page, by the `Link` header.
    pub fn pages<T: DeserializeOwned>(&self, first: &str) -> Answer<Vec<T>> {
        let (mut replies, mut url) = (Vec::<Arc<Reply>>::new(), first.to_owned());
        while replies.len() < MOST_PAGES {
            let reply = self.send(Method::GET, &url, None)?;
            let is_new = replies.last().is_none_or(|last| last.body != reply.body);
            // A last page that was full keeps its `ETag` when another comes after it, so its stored `Link` proves nothing.
            let may_be_full =
                reply.is_reused && reply.json::<Vec<IgnoredAny>>().is_ok_and(|items| !items.is_empty());
            let next = reply.next_page().map(str::to_owned);
            let next = next.or_else(|| may_be_full.then(|| format!("{first}&page={}", replies.len() + 2)));
            replies.extend(is_new.then_some(reply));
            match next.filter(|_| is_new) {
                Some(next) => url = next,
                None => return replies.iter().map(|reply| reply.json()).collect(),
            }
        }
        Err(too_many_pages(first))
    }

    pub fn send(&self, method: Method, url: &str, body: Option<Value>) -> Answer<Arc<Reply>> {
        let mut memory = self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(time) = memory.not_before.filter(|time| *time > Timestamp::now()) {
            return Err(ForgeError::Outage {
                cause: "the forge has asked for a pause".into(),
                retry_at: Some(time),
            });
        }
        let mut url = Url::parse(url).cannot("make a request to the forge")?;
        for _ in 0..=MOST_REDIRECTS {
            let cached = memory.replies.get(&url).filter(|_| method == Method::GET).cloned();
            let reply = Arc::new(self.exchange(&method, &url, body.as_ref(), cached.as_deref())?);
            memory.not_before = reply.pause_until(Timestamp::now());
            let location = reply.header("location").and_then(|location| url.join(location).ok());
            match (reply.status, cached, location) {
                (StatusCode::NOT_MODIFIED, Some(cached), _) => return Ok(cached),
                (status, _, Some(next))
                    if status.is_redirection() && (method == Method::GET || self.is_own(&next)) =>
                {
                    url = next
                }
                (status, ..) if status.is_success() => {
                    if method == Method::GET && reply.header("etag").is_some() {
                        memory.keep(url, Arc::new(Reply { is_reused: true, ..Reply::clone(&reply) }));
                    }
                    return Ok(reply);
                }
                _ => return Err(self.error(&method, &url, &reply, memory.not_before)),
            }
        }
        Err(ForgeError::outage(format!("the forge keeps redirecting {}", url.path())))
    }

    fn is_own(&self, url: &Url) -> bool {
        Url::parse(&self.root).is_ok_and(|root| root.origin() == url.origin())
    }

    fn exchange(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&Value>,
        cached: Option<&Reply>,
    ) -> Answer<Reply> {
        let mut request = http::Request::builder().method(method).uri(url.as_str());
        for (name, value) in self.headers {
            request = request.header(*name, *value);
        }
        if let Some(token) = self.token.as_ref().filter(|_| self.is_own(url)) {
            request = request.header("authorization", token.header());
        }
        if let Some(tag) = cached.and_then(|reply| reply.header("etag")) {
            request = request.header("if-none-match", tag);
        }
        let sent = match body {
            Some(body) => request
                .header("content-type", "application/json")
                .body(body.to_string())
                .map(|it| self.agent.run(it)),
            None => request.body(()).map(|it| self.agent.run(it)),
        };
        let lost = |error: &dyn std::fmt::Display| {
            ForgeError::outage(format!("{} does not answer: {error}", url.origin().ascii_serialization()))
        };
        let (head, content) =
            sent.cannot("make a request to the forge")?.map_err(|error| lost(&error))?.into_parts();
        let mut body = Vec::new();
        content.into_reader().take(LARGEST_REPLY).read_to_end(&mut body).map_err(|error| lost(&error))?;
        tracing::debug!(%method, path = url.path(), status = head.status.as_u16(), "the forge answered");
        Ok(Reply { is_reused: false, status: head.status, headers: head.headers, body })
    }

    fn error(&self, method: &Method, url: &Url, reply: &Reply, retry_at: Option<Timestamp>) -> ForgeError {
        let said = self.token.iter().fold(reply.complaint(), |said, token| token.masked_in(&said));
        let said = if said.is_empty() {
            said
        } else {
            format!(": {}", text::shortened(text::flattened(&said), 400))
        };
        let cause = format!("the forge answers {method} {} with {}{said}", url.path(), reply.status);
        let source = self.token.as_ref().map_or("", |token| token.source);
        let remedy = match reply.status.as_u16() {
            403 if retry_at.is_some() => return ForgeError::Outage { cause, retry_at },
            408 | 429 | 500.. => return ForgeError::Outage { cause, retry_at },
            401 => format!("The token from {source} is wrong or has expired. Start Looper with a new one."),
            403 | 404 => format!(
                "The token from {source} has to be allowed to write the issues, pull requests and commit statuses of {}.",
                self.repository
            ),
            _ => "Fix that on the forge. Looper tries again by itself.".to_owned(),
        };
        ForgeError::Refused { problem: Problem::new(cause, remedy), status: Some(reply.status.as_u16()) }
    }
}

impl Memory {
    fn keep(&mut self, url: Url, reply: Arc<Reply>) {
        if self.replies.values().map(|reply| reply.body.len()).sum::<usize>() > CACHED_BYTES {
            self.replies.clear();
        }
        self.replies.insert(url, reply);
    }
}

impl Reply {
    /// A proxy's login page, or a reply that was cut short, is an outage.
    pub fn json<T: DeserializeOwned>(&self) -> Answer<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            ForgeError::outage(format!(
                "the forge's reply cannot be read: {}",
                text::headline(&error.to_string())
            ))
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn next_page(&self) -> Option<&str> {
        let link = self.header("link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
        Some(link.split_once('>')?.0)
    }

    fn complaint(&self) -> String {
        let body: Value = self.json().unwrap_or_default();
        let details = body["errors"].as_array().into_iter().flatten().map(|error| &error["message"]);
        [&body["message"]].into_iter().chain(details).filter_map(Value::as_str).collect::<Vec<_>>().join(": ")
    }

    /// The forge's times are by its own clock, which its `Date` gives.
    fn pause_until(&self, now: Timestamp) -> Option<Timestamp> {
        let date = |text: &str| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
        let until = |time: Timestamp| time.duration_since(self.header("date").and_then(date).unwrap_or(now));
        let retry_after = self.header("retry-after").and_then(|value| {
            value.parse().ok().map(SignedDuration::from_secs).or_else(|| date(value).map(until))
        });
        let reset =
            self.header("x-ratelimit-reset").filter(|_| self.header("x-ratelimit-remaining") == Some("0"));
        let reset = reset.and_then(|second| Timestamp::from_second(second.parse().ok()?).ok()).map(until);
        let is_limited = self.status == StatusCode::TOO_MANY_REQUESTS
            || (self.status == StatusCode::FORBIDDEN && self.complaint().contains("rate limit"));
        let wait = retry_after.or(reset).or(is_limited.then_some(DEFAULT_WAIT))?;
        now.checked_add(wait.clamp(SignedDuration::ZERO, LONGEST_WAIT)).ok()
    }
}

pub fn too_many_pages(url: &str) -> ForgeError {
    Problem::new(format!("{url} has more than {MOST_PAGES} pages"), "Give Looper a shorter list or thread.")
        .into()
}

/// For a part of a path or a query.
pub fn encoded(text: &str) -> String {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(text, RESERVED).to_string()
}

/// `None` for what the forge does not have, or does not show to this token.
pub fn if_visible<T>(answer: Answer<T>) -> Answer<Option<T>> {
    match answer {
        Err(error) if matches!(error.status(), Some(403 | 404 | 410)) => Ok(None),
        other => other.map(Some),
    }
}

#[test]
fn a_pause_lasts_as_long_as_the_forge_says_by_its_own_clock() {
    let now = Timestamp::UNIX_EPOCH;
    let date = ("date", "Thu, 01 Jan 1970 01:00:00 GMT");
    for (status, headers, body, seconds) in [
        (503, vec![("retry-after", "7")], "", Some(7)),
        (429, vec![("retry-after", "Thu, 01 Jan 1970 01:00:09 GMT"), date], "", Some(9)),
        (200, vec![("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "3630"), date], "", Some(30)),
        (403, vec![("x-ratelimit-remaining", "1"), ("x-ratelimit-reset", "3630")], "", None),
        (403, vec![], r#"{"message": "You have exceeded a secondary rate limit."}"#, Some(60)),
        (429, vec![("retry-after", "9223372036854775807")], "", Some(24 * 3600)),
    ] {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let reply = Reply {
            is_reused: false,
            status: StatusCode::from_u16(status).unwrap(),
            headers,
            body: body.into(),
        };
        assert_eq!(reply.pause_until(now).map(|time| time.as_second()), seconds, "{:?}", reply.headers);
    }
}
