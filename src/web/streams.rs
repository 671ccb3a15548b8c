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

use super::Shared;
use super::routes::OfLog;
use crate::model::Result;
use crate::report::{LiveFeed, Observer, Place};

const LOOK_EVERY: Duration = Duration::from_millis(300);
/// A script cannot see a comment, and a dead tunnel can look like an open connection.
const PING_EVERY: Duration = Duration::from_secs(5);
const EVENTS_AT_START: u64 = 300;
/// A follower that is further behind a log jumps to its end.
const MOST_BEHIND: u64 = 256 << 10;

#[derive(Deserialize)]
pub struct After {
    after: Option<u64>,
}

pub async fn events(
    State(shared): State<Arc<Shared>>,
    Query(After { after }): Query<After>,
    headers: HeaderMap,
) -> impl IntoResponse {
    let (mut last, mut feed) = (last_id(&headers).or(after), LiveFeed::new(Duration::ZERO));
    stream(shared, move |observer| {
        let (scene, newest) = (&observer.scene, observer.scene.state.last_event);
        if last.take_if(|last| *last > newest).is_some() {
            // The run was forgotten, and the next one counts from the start.
            return Ok(Some(vec![json("reset", &()).id("0")]));
        }
        let after = last.unwrap_or(newest.saturating_sub(EVENTS_AT_START));
        let stored = if newest > after { observer.events(after)? } else { Vec::new() };
        last = Some(stored.last().map_or(after, |event| event.id));
        let live = feed.news(scene.live.clone().filter(|_| scene.is_live()));
        let stored = stored.iter().map(|event| json("journal", event).id(event.id.to_string()));
        Ok(Some(stored.chain(live.iter().map(|event| json("activity", event))).collect()))
    })
}

/// Of a running operation. Its ids are offsets, and it ends with an `end`.
pub async fn log(
    State(shared): State<Arc<Shared>>,
    Query(log): Query<OfLog>,
    headers: HeaderMap,
) -> impl IntoResponse {
    let mut at = last_id(&headers).or(log.from).unwrap_or(0);
    stream(shared, move |observer| {
        let read = |place| observer.page(&log.operation, &log.name, place).ok().filter(|page| page.live);
        let Some(mut page) = read(Place::From(at)) else { return Ok(None) };
        if page.size - page.end > MOST_BEHIND {
            page = read(Place::Before(u64::MAX)).filter(|last| last.start >= page.end).unwrap_or(page);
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

/// Asks for `news` until there can be none, or the client has gone. One that reads slowly is sent less, not buffered for.
fn stream(
    shared: Arc<Shared>,
    mut news: impl FnMut(&Observer) -> Result<Option<Vec<Event>>> + Send + 'static,
) -> impl IntoResponse {
    let (sender, receiver) = tokio::sync::mpsc::channel::<Result<Event, Infallible>>(4);
    std::thread::spawn(move || {
        let (send, mut pinged) = (|event| sender.blocking_send(Ok(event)).is_ok(), None::<Instant>);
        while !sender.is_closed() {
            if pinged.is_none_or(|last| last.elapsed() > PING_EVERY) {
                pinged = send(json("ping", &()).retry(Duration::from_secs(1))).then(Instant::now);
            }
            // A journal that cannot be read is for the overview to report, and may be mended.
            let Some(events) = shared.look().and_then(|observer| news(&observer)).unwrap_or(Some(Vec::new()))
            else {
                send(json("end", &()));
                return;
            };
            if events.into_iter().all(send) {
                std::thread::sleep(LOOK_EVERY);
            }
        }
    });
    Sse::new(ReceiverStream::new(receiver))
}
