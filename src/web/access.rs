//! Decides which HTTP requests are answered.
//!
//! A browser sends a host's cookies to every port of it, such as that of a server which an agent wrote. So the page lives
//! under a path that nobody can guess, and its cookie is only for that path.

use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::model::{Context, Problem, Result};

const COOKIE: &str = "looper";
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
}

#[derive(Deserialize)]
struct SecretQuery {
    secret: String,
}

impl Access {
    pub fn new(given: Option<String>) -> Result<Self> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).cannot("make a secret")?;
        match given.unwrap_or(hex::encode(random)) {
            secret if secret.trim().is_empty() => {
                Err(Problem::new("the secret is empty", "Give a long one, or none for a random one."))
            }
            secret => Ok(Self { secret }),
        }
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

    fn has_cookie(&self, headers: &HeaderMap) -> bool {
        let cookies = headers
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|line| line.to_str().ok())
            .flat_map(|line| line.split(';'));
        let wanted = format!("{COOKIE}={}", self.derived("cookie"));
        cookies.into_iter().any(|cookie| is_same(cookie.trim(), &wanted))
    }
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
    HOSTS.contains(&name)
        && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}"))
}

pub async fn guard(State(access): State<Access>, request: Request, next: Next) -> Response {
    let knows_secret = request.method() == Method::GET
        && Query::try_from_uri(request.uri())
            .is_ok_and(|Query(SecretQuery { secret })| is_same(&secret, &access.secret));
    let mut response = match (knows_secret, access.has_cookie(request.headers())) {
        (false, false) => (StatusCode::NOT_FOUND, [(header::CONNECTION, "close")]).into_response(),
        _ if !is_from_here(request.headers()) => {
            (StatusCode::FORBIDDEN, "This page answers only as 127.0.0.1 or localhost, and only to itself.\n")
                .into_response()
        }
        (true, _) => {
            let home = access.base_path() + "/";
            let cookie =
                format!("{COOKIE}={}; Path={home}; HttpOnly; SameSite=Lax", access.derived("cookie"));
            ([(header::SET_COOKIE, cookie)], Redirect::to(&home)).into_response()
        }
        _ => next.run(request).await,
    };
    response.headers_mut().extend(
        HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))),
    );
    response
}
