//! Server-sent events. A client that comes back with the last id that it got misses nothing, and gets nothing twice.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use serde::{Deserialize, Serialize};
use tokio_stream::wrappers::ReceiverStream;

use super::state::Shared;
use crate::model::{OperationId, Result};
use crate::report::{ActivityFeed, EventCursor, Observer, PagePosition, poll};

/// Pings let the page tell a dead tunnel from a quiet run. They are events, since a script cannot see SSE comments.
const PING_EVERY: Duration = Duration::from_secs(5);
const EVENTS_AT_START: u64 = 300;
/// A follower that is further behind a log jumps to its end.
const MOST_BEHIND: u64 = 256 << 10;

#[derive(Deserialize)]
pub struct After {
    after: Option<u64>,
}

#[derive(Clone, Deserialize)]
pub struct LogQuery {
    pub operation: OperationId,
    #[serde(default)]
    pub name: String,
    pub from: Option<u64>,
    pub before: Option<u64>,
}

pub async fn events(
    State(shared): State<Arc<Shared>>,
    Query(After { after }): Query<After>,
    headers: HeaderMap,
) -> impl IntoResponse {
    let (after, mut cursor, mut feed) =
        (last_id(&headers).or(after), None, ActivityFeed::new(Duration::ZERO));
    stream(shared, move |observer| {
        let (view, newest) = (&observer.view, observer.view.state.last_event);
        let cursor = cursor.get_or_insert_with(|| {
            EventCursor::after(after.unwrap_or(newest.saturating_sub(EVENTS_AT_START)))
        });
        if cursor.last_event > newest {
            // The run was forgotten, and the next one counts its events from the start.
            *cursor = EventCursor::after(newest.saturating_sub(EVENTS_AT_START));
            return Ok(Some(vec![json("reset", &()).id("0")]));
        }
        let stored = observer.new_events(cursor)?;
        let live = feed.updates(view.live.clone().filter(|_| view.is_live()));
        let stored = stored.iter().map(|event| json("journal", event).id(event.id.to_string()));
        Ok(Some(stored.chain(live.iter().map(|event| json("activity", event))).collect()))
    })
}

/// Streams the log of a running operation. The ids are byte offsets, and the last event is `end`.
pub async fn log(
    State(shared): State<Arc<Shared>>,
    Query(log): Query<LogQuery>,
    headers: HeaderMap,
) -> impl IntoResponse {
    let mut at = last_id(&headers).or(log.from).unwrap_or(0);
    stream(shared, move |observer| {
        let read = |place| observer.page(&log.operation, &log.name, place).ok().filter(|page| page.live);
        let Some(mut page) = read(PagePosition::From(at)) else { return Ok(None) };
        if page.size - page.end > MOST_BEHIND {
            page = read(PagePosition::Before(u64::MAX)).filter(|last| last.start >= page.end).unwrap_or(page);
        }
        let is_news = std::mem::replace(&mut at, page.end) != page.end;
        Ok(Some(Vec::from_iter(is_news.then(|| json("page", &page).id(page.end.to_string())))))
    })
}

fn last_id(headers: &HeaderMap) -> Option<u64> {
    headers.get("last-event-id")?.to_str().ok()?.parse().ok()
}

fn json(name: &str, value: &impl Serialize) -> Event {
    Event::default().event(name).json_data(value).unwrap_or_default()
}

/// Polls `news` until it returns `None` or the client has gone. A slow client slows the polling, so nothing piles up.
fn stream(
    shared: Arc<Shared>,
    mut news: impl FnMut(&Observer) -> Result<Option<Vec<Event>>> + Send + 'static,
) -> impl IntoResponse {
    let (sender, receiver) = tokio::sync::mpsc::channel::<Result<Event, Infallible>>(4);
    std::thread::spawn(move || {
        let (send, mut pinged) = (|event| sender.blocking_send(Ok(event)).is_ok(), None::<Instant>);
        poll(|| {
            if pinged.is_none_or(|last| last.elapsed() > PING_EVERY) {
                pinged = send(json("ping", &()).retry(Duration::from_secs(1))).then(Instant::now);
            }
            // The overview reports a journal that cannot be read. The stream stays open, as it may be repaired.
            let Some(events) =
                shared.observe().and_then(|observer| news(&observer)).unwrap_or(Some(Vec::new()))
            else {
                send(json("end", &()));
                return Ok(Some(()));
            };
            Ok((!events.into_iter().all(send) || sender.is_closed()).then_some(()))
        })
    });
    Sse::new(ReceiverStream::new(receiver))
}
