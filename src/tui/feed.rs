//! The two threads that read for the dashboard.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::app::Message;
use super::history::Entry;
use crate::model::{Result, RunId, TaskId};
use crate::report::{Change, Inspection, LiveFeed, Log, Observer, Scene, StatusReport, Subject};

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// With no new event, a report still ages.
const REPORT_EVERY: Duration = Duration::from_secs(1);
const EVENTS_AT_START: u64 = 5000;
const MOST_CHANGES: usize = 50;

pub struct Board {
    pub time: Timestamp,
    pub status: StatusReport,
    pub runs: Vec<RunId>,
    pub is_live: bool,
    pub has_crashed: bool,
    pub is_snapshot_overdue: bool,
}

/// What a screen needs besides the board.
#[derive(Clone, Debug, PartialEq)]
pub enum Want {
    Inspection(TaskId),
    Diff(Option<TaskId>),
    Log(Subject),
}

pub enum Fetched {
    Inspection(Box<Inspection>),
    Diff(Vec<Change>),
    Log(Vec<Log>),
}

impl Board {
    pub fn of(scene: &Scene) -> Self {
        Self {
            time: scene.now,
            runs: scene.state.runs().map(|run| run.id.clone()).collect(),
            status: StatusReport::new(scene),
            is_live: scene.is_live(),
            has_crashed: scene.has_crashed(),
            is_snapshot_overdue: scene.is_snapshot_overdue(),
        }
    }
}

/// Until nobody listens.
pub fn watch(mut observer: Observer, messages: Sender<Message>) {
    let (mut live, mut reported) = (LiveFeed::new(Duration::ZERO), None::<Instant>);
    let mut last_event = observer.scene.state.last_event.saturating_sub(EVENTS_AT_START);
    let mut look = move || -> Result<Option<(Board, Vec<Entry>)>> {
        let due = reported.take().filter(|last| last.elapsed() < REPORT_EVERY);
        observer.look()?;
        let scene = &observer.scene;
        // A repair may have rewound the journal.
        last_event = last_event.min(scene.state.last_event);
        let events =
            if scene.state.last_event > last_event { observer.events(last_event)? } else { Vec::new() };
        last_event = events.last().map_or(last_event, |event| event.id);
        let activity = live.news(scene.live.clone().filter(|_| scene.is_live()));
        let entries: Vec<_> =
            events.into_iter().map(Entry::from).chain(activity.into_iter().map(Entry::from)).collect();
        reported = due.filter(|_| entries.is_empty());
        Ok(reported.is_none().then(|| {
            reported = Some(Instant::now());
            (Board::of(scene), entries)
        }))
    };
    thread::spawn(move || {
        while look().transpose().is_none_or(|news| messages.send(Message::Seen(Box::new(news))).is_ok()) {
            thread::sleep(LOOK_EVERY);
        }
    });
}

pub struct Fetcher {
    orders: Sender<Order>,
    wanted: Option<Want>,
}

enum Order {
    KeepFresh(Option<Want>),
    Handoff(Option<TaskId>),
}

impl Fetcher {
    pub fn start(mut observer: Observer, messages: Sender<Message>) -> Self {
        let (orders, incoming) = mpsc::channel();
        thread::spawn(move || {
            let (mut wanted, mut fetched_at) = (None, None);
            loop {
                let first = match incoming.recv_timeout(2 * LOOK_EVERY) {
                    Err(RecvTimeoutError::Disconnected) => return,
                    order => order.ok(),
                };
                // A newer want replaces one that is still waiting.
                for order in first.into_iter().chain(incoming.try_iter()) {
                    match order {
                        Order::KeepFresh(want) => (wanted, fetched_at) = (want, None),
                        Order::Handoff(task) => drop(messages.send(Message::Handoff(
                            observer.look().and_then(|()| observer.handoff(task.as_ref())),
                        ))),
                    }
                }
                let Some(want) = wanted.clone().filter(|_| observer.look().is_ok()) else { continue };
                let may_grow = matches!(want, Want::Log(_)) && observer.scene.operations().next().is_some();
                if fetched_at.replace(observer.scene.state.last_event) != fetched_at || may_grow {
                    let fetched = fetch(&observer, &want);
                    let _ = messages.send(Message::Fetched(want, fetched));
                }
            }
        });
        Self { orders, wanted: None }
    }

    pub fn keep_fresh(&mut self, want: Option<Want>) {
        if std::mem::replace(&mut self.wanted, want.clone()) != want {
            let _ = self.orders.send(Order::KeepFresh(want));
        }
    }

    pub fn write_handoff(&self, task: Option<TaskId>) {
        let _ = self.orders.send(Order::Handoff(task));
    }
}

fn fetch(observer: &Observer, want: &Want) -> Result<Fetched> {
    match want {
        Want::Inspection(id) => observer.inspect(id).map(Box::new).map(Fetched::Inspection),
        Want::Diff(task) => observer.changes(task.as_ref(), false, MOST_CHANGES).map(Fetched::Diff),
        Want::Log(subject) => observer.logs(subject).map(Fetched::Log),
    }
}
