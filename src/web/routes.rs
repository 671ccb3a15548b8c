//! What is served where. Only `POST` changes anything.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::{DefaultBodyLimit, FromRequest, Path, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde::{Deserialize, Serialize};

use super::access::{self, Access};
use super::assets;
use super::connections::READ_TIMEOUT;
use super::replies::{Overview, TaskDetail};
use super::requests::PageRequest;
use super::state::Shared;
use super::streams::{self, LogQuery};
use crate::model::{Problem, Result, TaskId};
use crate::report::{Observer, PagePosition, StatusReport};

const LARGEST_BODY: usize = 256 << 10;
const LARGEST_PATCH: usize = 1 << 20;
const MOST_CHANGES: usize = 10;

type SharedState = State<Arc<Shared>>;

#[derive(Deserialize)]
struct TaskQuery {
    id: TaskId,
}

#[derive(Deserialize)]
struct TimelineQuery {
    hours: f64,
}

pub fn all(access: Access, shared: Arc<Shared>) -> Router {
    let at = |path: &str| format!("{}/{path}", access.base_path());
    let routes = Router::new()
        .route(&at(""), get(|| asset(Path("index.html".into()))))
        .route(&at("{name}"), get(asset))
        .route(&at("api/overview"), get(overview))
        .route(
            &at("api/tasks"),
            get(|shared| report(shared, |observer| Ok(StatusReport::new(&observer.view).tasks))),
        )
        .route(
            &at("api/task"),
            get(|shared, Query(TaskQuery { id })| {
                report(shared, move |observer| TaskDetail::new(observer, &id))
            }),
        )
        .route(&at("api/diff"), get(diff))
        .route(
            &at("api/timeline"),
            get(|shared, Query(TimelineQuery { hours })| {
                report(shared, move |observer| observer.timeline(hours))
            }),
        )
        .route(
            &at("api/logs"),
            get(|shared, Query(log): Query<LogQuery>| {
                report(shared, move |observer| observer.log_files(&log.operation))
            }),
        )
        .route(&at("api/page"), get(page))
        .route(&at("api/events"), get(streams::events))
        .route(&at("api/follow"), get(streams::log))
        .route(&at("api/order"), post(send_request))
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

async fn overview(shared: SharedState) -> Response {
    let read_only = shared.requests.is_none();
    report(shared, move |observer| Ok(Overview::new(observer, read_only))).await
}

async fn diff(shared: SharedState, Query(TaskQuery { id }): Query<TaskQuery>) -> Response {
    let read = move |observer: &Observer| {
        let mut changes = observer.changes(Some(&id), false, MOST_CHANGES)?;
        for patch in
            changes.iter_mut().map(|change| &mut change.patch).filter(|patch| patch.len() > LARGEST_PATCH)
        {
            patch.replace_range(
                patch.floor_char_boundary(LARGEST_PATCH)..,
                "\n\\ The rest is left out: `looper diff` has it.\n",
            );
        }
        Ok(changes)
    };
    report(shared, read).await
}

async fn page(shared: SharedState, Query(log): Query<LogQuery>) -> Response {
    let place = log.from.map_or(PagePosition::Before(log.before.unwrap_or(u64::MAX)), PagePosition::From);
    report(shared, move |observer| observer.page(&log.operation, &log.name, place)).await
}

/// Accepts only JSON, which a form on another site cannot send.
async fn send_request(State(shared): SharedState, request: Request) -> Response {
    let Some(requests) = shared.requests.clone() else {
        return (
            StatusCode::FORBIDDEN,
            Json(Problem::new("this page only watches", "Start it without --read-only.")),
        )
            .into_response();
    };
    match tokio::time::timeout(READ_TIMEOUT, Json::<PageRequest>::from_request(request, &())).await {
        Ok(Ok(Json(page_request))) => {
            shared.unanswered_requests.fetch_add(1, Ordering::SeqCst);
            let response = answer(move || requests.send(page_request.into_action()?)).await;
            // The server has one thread, so this runs once the response has been written.
            tokio::spawn(async move { shared.unanswered_requests.fetch_sub(1, Ordering::SeqCst) });
            response
        }
        Ok(Err(refusal)) => {
            (refusal.status(), Json(Problem::new(refusal.body_text(), "Shorten or correct it.")))
                .into_response()
        }
        Err(_) => StatusCode::REQUEST_TIMEOUT.into_response(),
    }
}

async fn report<T: Serialize>(
    State(shared): SharedState,
    read: impl FnOnce(&Observer) -> Result<T> + Send + 'static,
) -> Response {
    answer(move || read(&shared.observe()?)).await
}

/// Runs `work` off the server's only thread, since it waits for git.
async fn answer<T: Serialize>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Response {
    let respond =
        || work().map(Json).map_err(|problem| (StatusCode::CONFLICT, Json(problem))).into_response();
    tokio::task::spawn_blocking(respond).await.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
