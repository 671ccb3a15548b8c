//! What is served where. Only `POST` changes anything.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::{DefaultBodyLimit, FromRequest, Path, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde::{Deserialize, Serialize};

use super::connections::PATIENCE;
use super::orders::Order;
use super::replies::{Overview, TaskDetail};
use super::{Shared, access, assets, streams};
use crate::model::{OperationId, Problem, Result, TaskId};
use crate::report::{Observer, Place, StatusReport};

const LARGEST_BODY: usize = 256 << 10;
const LARGEST_PATCH: usize = 1 << 20;
const MOST_CHANGES: usize = 10;

type Site = State<Arc<Shared>>;

#[derive(Deserialize)]
struct OfTask {
    id: TaskId,
}

#[derive(Deserialize)]
struct Period {
    hours: f64,
}

#[derive(Clone, Deserialize)]
pub struct OfLog {
    pub operation: OperationId,
    #[serde(default)]
    pub name: String,
    pub from: Option<u64>,
    pub before: Option<u64>,
}

pub fn all(shared: Arc<Shared>) -> Router {
    let at = |path: &str| format!("{}/{path}", shared.access.home());
    let routes = Router::new()
        .route(&at(""), get(|| asset(Path("index.html".into()))))
        .route(&at("{name}"), get(asset))
        .route(&at("api/overview"), get(overview))
        .route(
            &at("api/tasks"),
            get(|site| report(site, |observer| Ok(StatusReport::new(&observer.scene).tasks))),
        )
        .route(
            &at("api/task"),
            get(|site, Query(OfTask { id })| report(site, move |observer| TaskDetail::new(observer, &id))),
        )
        .route(&at("api/diff"), get(diff))
        .route(
            &at("api/timeline"),
            get(|site, Query(Period { hours })| report(site, move |observer| observer.timeline(hours))),
        )
        .route(
            &at("api/logs"),
            get(|site, Query(log): Query<OfLog>| {
                report(site, move |observer| observer.log_files(&log.operation))
            }),
        )
        .route(&at("api/page"), get(page))
        .route(&at("api/events"), get(streams::events))
        .route(&at("api/follow"), get(streams::log))
        .route(&at("api/order"), post(order))
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .with_state(shared.clone());
    // Around the router, so that not even its choice of a refusal shows.
    Router::new().fallback_service(routes).layer(middleware::from_fn_with_state(shared, access::guard))
}

async fn asset(Path(name): Path<String>) -> Response {
    assets::find(&name).map_or(StatusCode::NOT_FOUND.into_response(), |(kind, content)| {
        ([(header::CONTENT_TYPE, kind)], content).into_response()
    })
}

async fn overview(site: Site) -> Response {
    let read_only = site.link.is_none();
    report(site, move |observer| Ok(Overview::new(observer, read_only))).await
}

async fn diff(site: Site, Query(OfTask { id }): Query<OfTask>) -> Response {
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
    report(site, read).await
}

async fn page(site: Site, Query(log): Query<OfLog>) -> Response {
    let place = log.from.map_or(Place::Before(log.before.unwrap_or(u64::MAX)), Place::From);
    report(site, move |observer| observer.page(&log.operation, &log.name, place)).await
}

/// Another site's form cannot send JSON, and that is all that is taken.
async fn order(State(shared): Site, request: Request) -> Response {
    let Some(link) = shared.link.clone() else {
        return (
            StatusCode::FORBIDDEN,
            Json(Problem::new("this page only watches", "Start it without --read-only.")),
        )
            .into_response();
    };
    match tokio::time::timeout(PATIENCE, Json::<Order>::from_request(request, &())).await {
        Ok(Ok(Json(order))) => {
            shared.unanswered_orders.fetch_add(1, Ordering::SeqCst);
            let response = answer(move || link.send(order.into_action()?)).await;
            // The server has one thread, so this runs once the response has been written.
            tokio::spawn(async move { shared.unanswered_orders.fetch_sub(1, Ordering::SeqCst) });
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
    State(shared): Site,
    read: impl FnOnce(&Observer) -> Result<T> + Send + 'static,
) -> Response {
    answer(move || read(&shared.look()?)).await
}

/// Off the server's one thread, since it waits for git.
async fn answer<T: Serialize>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Response {
    let respond =
        || work().map(Json).map_err(|problem| (StatusCode::CONFLICT, Json(problem))).into_response();
    tokio::task::spawn_blocking(respond).await.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
