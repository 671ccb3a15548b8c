//! Decides which HTTP requests are answered.
//!
//! A browser sends a host's cookies to every port of it, such as that of a server which an agent wrote. So the page lives
//! under a path that nobody can guess, and its cookie is only for that path.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::guesses::Guesses;
use crate::model::{Context, Problem, Result, text};

/// It is made from the secret, so that an open page reconnects after a restart. That also makes it a way to guess.
const COOKIE: &str = "looper";
/// It is random, so the page that has it is served however many wrong guesses others make.
const SESSION_COOKIE: &str = "looper-session";
const SHORTEST_SECRET: usize = 16;
/// The accepted host names. Any port is accepted, since a tunnel may end on another.
const HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

#[derive(Clone)]
pub struct Access {
    secret: String,
    session: String,
    guesses: Arc<Mutex<Guesses>>,
}

/// What a request has shown.
#[derive(PartialEq)]
enum Credential {
    Secret,
    Cookie,
    Session,
    Nothing,
    TooManyGuesses,
    OtherSite,
}

#[derive(Deserialize)]
struct SecretQuery {
    secret: String,
}

impl Access {
    pub fn new(given: Option<String>) -> Result<Self> {
        let secret = given.map_or_else(random_token, Ok)?;
        let length = secret.trim().chars().count();
        if length < SHORTEST_SECRET {
            return Err(Problem::new(
                format!(
                    "the dashboard's secret has {}, and needs at least {SHORTEST_SECRET}",
                    text::count(length, "character")
                ),
                "Whoever guesses it can run anything as you. Give a longer one, or none for a random one.",
            ));
        }
        Ok(Self { secret, session: random_token()?, guesses: Arc::default() })
    }

    pub fn login_path(&self) -> String {
        format!("/?secret={}", utf8_percent_encode(&self.secret, NON_ALPHANUMERIC))
    }

    /// The secret path under which the page lives, with no closing slash.
    pub fn base_path(&self) -> String {
        format!("/{:.16}", self.derived("path"))
    }

    /// A token made from the secret. It is the same after a restart, so that an open page reconnects.
    fn derived(&self, purpose: &str) -> String {
        hex::encode(Sha256::digest(format!("{purpose} {}", self.secret)))
    }

    fn credential_of(&self, request: &Request) -> Credential {
        if !is_from_here(request.headers()) {
            // It is not even counted as a guess, or any site could keep the user from logging in.
            return Credential::OtherSite;
        }
        let query = Query::try_from_uri(request.uri()).ok().filter(|_| request.method() == Method::GET);
        let secret = query.map(|Query(SecretQuery { secret })| secret);
        let has_session =
            cookie(request.headers(), SESSION_COOKIE).is_some_and(|own| is_same(own, &self.session));
        let (guess, wanted, credential) = match (&secret, cookie(request.headers(), COOKIE)) {
            (None, _) if has_session => return Credential::Session,
            (None, None) => return Credential::Nothing,
            (None, Some(cookie)) => (cookie, self.derived("cookie"), Credential::Cookie),
            (Some(secret), _) => (secret.as_str(), self.secret.clone(), Credential::Secret),
        };
        let (mut guesses, now) =
            (self.guesses.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        if !guesses.allows_another(now) {
            return Credential::TooManyGuesses;
        }
        if is_same(guess, &wanted) {
            return credential;
        }
        guesses.add_wrong(guess, now);
        Credential::Nothing
    }

    fn with_cookies(&self, response: impl IntoResponse) -> Response {
        let set = |name, value| {
            (
                header::SET_COOKIE,
                format!("{name}={value}; Path={}/; HttpOnly; SameSite=Lax", self.base_path()),
            )
        };
        let cookies = [set(COOKIE, &self.derived("cookie")), set(SESSION_COOKIE, &self.session)];
        (AppendHeaders(cookies), response).into_response()
    }
}

fn random_token() -> Result<String> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).cannot("make a secret").map(|()| hex::encode(random))
}

/// Only the first of that name, so that one request is one guess.
fn cookie<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(';')).find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

/// Compares in constant time, so that timing reveals neither content nor length.
fn is_same(given: &str, wanted: &str) -> bool {
    Sha256::digest(given).as_slice().ct_eq(Sha256::digest(wanted).as_slice()).into()
}

/// Checks `Host` and `Origin`, since another site can make its own name resolve to this machine.
fn is_from_here(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()) else { return false };
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    // An image or a frame of another site has no `Origin`. A link from there may still open the page.
    let has =
        |name, wanted: &[&str]| headers.get(name).is_some_and(|value| wanted.iter().any(|own| value == own));
    let is_embedded =
        has("sec-fetch-site", &["cross-site", "same-site"]) && !has("sec-fetch-dest", &["document"]);
    HOSTS.contains(&name)
        && !is_embedded
        && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}"))
}

pub async fn guard(State(access): State<Access>, request: Request, next: Next) -> Response {
    let mut response = match access.credential_of(&request) {
        Credential::Nothing => (StatusCode::NOT_FOUND, [(header::CONNECTION, "close")]).into_response(),
        Credential::TooManyGuesses => {
            let words = "Too many wrong secrets were tried. Try again in a minute.\n";
            (StatusCode::TOO_MANY_REQUESTS, [(header::CONNECTION, "close")], words).into_response()
        }
        Credential::OtherSite => {
            (StatusCode::FORBIDDEN, "This page answers only as 127.0.0.1 or localhost, and only to itself.\n")
                .into_response()
        }
        Credential::Secret => access.with_cookies(Redirect::to(&(access.base_path() + "/"))),
        Credential::Cookie => access.with_cookies(next.run(request).await),
        Credential::Session => next.run(request).await,
    };
    response.headers_mut().extend(
        HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))),
    );
    response
}
