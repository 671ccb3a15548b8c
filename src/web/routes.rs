//! What is served where. Only `POST` changes anything.
//!
//! Every request is answered at once, and the page asks again. A browser gives a site only six connections for all its
//! tabs, so none is held open for news.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::{DefaultBodyLimit, FromRequest, Path, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router, middleware};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::access::{self, Access};
use super::connections::READ_TIMEOUT;
use super::requests::PageRequest;
use super::state::Shared;
use super::{assets, queries};
use crate::controller::{DashboardRequest, RequestIdentity};
use crate::model::{Problem, RequestId, Result, RunId};

const LARGEST_BODY: usize = 256 << 10;

type SharedState = State<Arc<Shared>>;

/// The page makes up `id`, and sends it again if it got no answer. `after` is an event from before its first try.
#[derive(Deserialize)]
struct RequestQuery {
    run: Option<RunId>,
    id: Option<RequestId>,
    #[serde(default)]
    after: u64,
}

pub fn all(access: Access, shared: Arc<Shared>) -> Router {
    let at = |path: &str| format!("{}/{path}", access.base_path());
    let reports = [
        ("overview", report(queries::overview)),
        ("report", report(queries::report)),
        ("plan", report(queries::plan)),
        ("runs", report(queries::runs)),
        ("tasks", report(queries::tasks)),
        ("task", report(queries::task)),
        ("files", report(queries::files)),
        ("patch", report(queries::patch)),
        ("timeline", report(queries::timeline)),
        ("activity", report(queries::activity)),
        ("logs", report(queries::logs)),
        ("page", report(queries::page)),
    ];
    let routes = reports
        .into_iter()
        .fold(Router::new(), |routes, (name, report)| routes.route(&at(&format!("api/{name}")), report))
        .route(&at("api/order"), post(send_request))
        .route(&at(""), get(|| asset(Path("index.html".into()))))
        .route(&at("{*name}"), get(asset))
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .with_state(shared);
    // The guard wraps the whole router, so that a stranger cannot tell which paths or methods exist.
    Router::new().fallback_service(routes).layer(middleware::from_fn_with_state(access, access::guard))
}

async fn asset(Path(name): Path<String>) -> Response {
    assets::find(&name).map_or(StatusCode::NOT_FOUND.into_response(), |(kind, content)| {
        ([(header::CONTENT_TYPE, kind)], content).into_response()
    })
}

fn report<Q: DeserializeOwned + Send + 'static>(
    read: fn(&Shared, Q) -> Result<Response>,
) -> MethodRouter<Arc<Shared>> {
    get(move |State(shared): SharedState, Query(query)| {
        off_thread(move || {
            read(&shared, query).unwrap_or_else(|problem| refusal(StatusCode::CONFLICT, problem))
        })
    })
}

/// Accepts only JSON, which a form on another site cannot send.
async fn send_request(
    State(shared): SharedState,
    Query(query): Query<RequestQuery>,
    request: Request,
) -> Response {
    let Some(requests) = shared.requests.clone() else {
        let problem = Problem::new("this page only watches", "Start it without --read-only.");
        return refusal(StatusCode::FORBIDDEN, problem);
    };
    let command =
        match tokio::time::timeout(READ_TIMEOUT, Json::<PageRequest>::from_request(request, &())).await {
            Ok(Ok(Json(page_request))) => page_request.into_command(),
            Ok(Err(error)) => {
                return refusal(error.status(), Problem::new(error.body_text(), "Shorten or correct it."));
            }
            Err(_) => return StatusCode::REQUEST_TIMEOUT.into_response(),
        };
    let RequestQuery { run, id, after } = query;
    let identity = id.map(|id| RequestIdentity { id, after_event: after });
    let send = move || match command.map(|command| requests.send(DashboardRequest { command, run, identity }))
    {
        Ok(Ok(Ok(answer))) => Json(answer).into_response(),
        Ok(Ok(Err(problem))) | Err(problem) => refusal(StatusCode::CONFLICT, problem),
        Ok(Err(unanswered)) => refusal(StatusCode::GATEWAY_TIMEOUT, unanswered),
    };
    shared.unanswered_requests.fetch_add(1, Ordering::SeqCst);
    let response = off_thread(send).await;
    // The server has one thread, so this runs once the response has been written.
    tokio::spawn(async move { shared.unanswered_requests.fetch_sub(1, Ordering::SeqCst) });
    response
}

fn refusal(status: StatusCode, problem: Problem) -> Response {
    (status, Json(problem)).into_response()
}

/// Runs `work` off the server's only thread, since it waits for git.
async fn off_thread(work: impl FnOnce() -> Response + Send + 'static) -> Response {
    tokio::task::spawn_blocking(work).await.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
