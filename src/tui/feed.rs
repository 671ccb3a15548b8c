//! The two threads that read for the dashboard.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::data::{DetailQuery, Details, RunSummary, Wanted};
use super::history::Entry;
use super::message::Message;
use crate::model::{Context, Result, RunId, TaskId};
use crate::report::{ActivityFeed, EventCursor, Observer, poll};

const REFETCH_EVERY: Duration = Duration::from_millis(400);
/// How often the status is sent when there is no new event, so that its times stay current.
const REPORT_EVERY: Duration = Duration::from_secs(1);
const EVENTS_AT_START: u64 = 5000;
const MOST_CHANGES: usize = 50;
/// Every frame wraps all of them.
const MOST_DIFF_LINES: usize = 3000;

/// Sends the run's status and its new events from a thread of its own, until the dashboard has ended.
pub fn watch(mut observer: Observer, messages: Sender<Message>) {
    let (mut live, mut reported) = (ActivityFeed::new(Duration::ZERO), None::<Instant>);
    let mut cursor = EventCursor::after(observer.view.state.last_event.saturating_sub(EVENTS_AT_START));
    let mut read_news = move || -> Result<Option<(RunSummary, Vec<Entry>)>> {
        let recent_report = reported.take().filter(|last| last.elapsed() < REPORT_EVERY);
        observer.refresh()?;
        let (events, view) = (observer.new_events(&mut cursor)?, &observer.view);
        let activity = live.updates(view.live.clone().filter(|_| view.is_live()));
        let entries: Vec<_> =
            events.into_iter().map(Entry::from).chain(activity.into_iter().map(Entry::from)).collect();
        reported = recent_report.filter(|_| entries.is_empty());
        Ok(reported.is_none().then(|| {
            reported = Some(Instant::now());
            (RunSummary::of(view), entries)
        }))
    };
    thread::spawn(move || {
        poll(|| {
            Ok(read_news().transpose().and_then(|news| messages.send(Message::Status(Box::new(news))).err()))
        })
    });
}

/// Reads what is slow to read, such as a diff or a log, on a thread of its own.
pub struct Fetcher {
    commands: Sender<Command>,
    wanted: Option<Wanted>,
}

enum Command {
    /// Read this now, and again whenever it may have changed.
    KeepFresh(Option<Wanted>),
    Handoff(Option<RunId>, Option<TaskId>),
}

impl Fetcher {
    pub fn start(observer: Observer, messages: Sender<Message>) -> Self {
        let (commands, incoming) = mpsc::channel();
        thread::spawn(move || serve(observer, &incoming, &messages));
        Self { commands, wanted: None }
    }

    pub fn keep_fresh(&mut self, want: Option<Wanted>) -> Result<()> {
        let has_changed = std::mem::replace(&mut self.wanted, want.clone()) != want;
        if has_changed { self.send(Command::KeepFresh(want)) } else { Ok(()) }
    }

    pub fn write_handoff(&self, run: Option<RunId>, task: Option<TaskId>) -> Result<()> {
        self.send(Command::Handoff(run, task))
    }

    fn send(&self, command: Command) -> Result<()> {
        self.commands.send(command).cannot("read the run for the dashboard")
    }
}

/// The fetcher's thread. Returns once the dashboard has closed either channel.
fn serve(mut observer: Observer, commands: &Receiver<Command>, messages: &Sender<Message>) -> Option<()> {
    let (mut wanted, mut fetched_at) = (None, None);
    loop {
        let first = match commands.recv_timeout(REFETCH_EVERY) {
            Err(RecvTimeoutError::Disconnected) => return None,
            command => command.ok(),
        };
        // All are taken before anything is fetched, so that only the newest screen's details are read.
        for command in first.into_iter().chain(commands.try_iter()) {
            match command {
                Command::KeepFresh(want) => (wanted, fetched_at) = (want, None),
                Command::Handoff(run, task) => {
                    let handoff = observer
                        .refresh()
                        .and_then(|()| narrowed(&observer, run.as_ref())?.handoff(task.as_ref()));
                    messages.send(Message::Handoff(handoff)).ok()?;
                }
            }
        }
        let Some(want) = wanted.clone().filter(|_| observer.refresh().is_ok()) else { continue };
        let may_grow =
            matches!(want.query, DetailQuery::Log(_)) && observer.view.operations().next().is_some();
        if fetched_at.replace(observer.view.state.last_event) != fetched_at || may_grow {
            let fetched = narrowed(&observer, want.run.as_ref()).and_then(|own| fetch(&own, &want.query));
            messages.send(Message::Fetched(want, fetched)).ok()?;
        }
    }
}

fn narrowed(observer: &Observer, run: Option<&RunId>) -> Result<Observer> {
    run.map_or_else(|| Ok(observer.clone()), |run| observer.of_run(run))
}

fn fetch(observer: &Observer, want: &DetailQuery) -> Result<Details> {
    match want {
        DetailQuery::Inspection(id) => observer.inspect(id).map(Box::new).map(Details::Inspection),
        DetailQuery::Diff(task) => {
            let changes = observer.changes(task.as_ref(), false, MOST_CHANGES)?;
            let share = MOST_DIFF_LINES / changes.len().max(1);
            Ok(Details::Diff(changes.into_iter().map(|change| change.abridged(share)).collect()))
        }
        DetailQuery::Report => {
            let (view, state) = (&observer.view, &observer.view.state);
            let runs = state.backlogs().chain(view.main_run().filter(|_| state.current.is_none()));
            let reports =
                runs.map(|run| observer.report(&run.id).map(|(own, _)| (own.headline(), own.sections(true))));
            reports.collect::<Result<_>>().map(Details::Report)
        }
        DetailQuery::Log(subject) => observer.logs(subject).map(Details::Log),
    }
}
