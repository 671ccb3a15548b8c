//! The terminal dashboard. It reads reports and sends requests, and nothing else.
//!
//! Other threads do all the reading and sending, and report back as [`Message`]s. So drawing never waits on git.

mod app;
mod data;
mod dialog;
mod feed;
mod history;
mod keys;
mod menu;
mod message;
mod scroll;
mod task_list;
mod terminal;
#[cfg(test)]
mod tests;
mod update;
mod view;

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;

use self::app::{App, Mode};
use self::feed::Fetcher;
use self::message::{Effect, Message};
use self::terminal::Terminal;
use crate::controller::{DashboardRequest, RequestSender};
use crate::model::{Exit, Result, State};
use crate::report::Observer;

/// Timers on the screen count in seconds.
const REDRAW_EVERY: Duration = Duration::from_millis(500);

/// Set once the controller that runs in this very process has ended.
pub type ControllerResult = Arc<OnceLock<Result<(Exit, State)>>>;

pub struct Dashboard {
    /// One for the state of the run, and one for whatever is slow to read.
    pub observers: [Observer; 2],
    /// Sends requests. `None` makes the dashboard read-only.
    pub requests: Option<Arc<dyn RequestSender>>,
    pub own_controller: Option<ControllerResult>,
    pub exits_with_controller: bool,
}

impl Dashboard {
    /// Returns when the user leaves, with the terminal as it was.
    pub fn run(self) -> Result<()> {
        let Self { observers: [watcher, fetcher], requests, mut own_controller, exits_with_controller } =
            self;
        let mode = match (&requests, &own_controller) {
            (None, _) => Mode::ReadOnly,
            (_, None) => Mode::Attached,
            (_, Some(_)) => Mode::Owner,
        };
        let project = watcher.root.file_name().unwrap_or_default().to_string_lossy();
        let mut app =
            App::new(&project, mode, data::RunSummary::of(&watcher.view), jiff::tz::TimeZone::system());
        app.can_start = requests.as_ref().is_some_and(|requests| requests.can_start());
        app.is_leaving = exits_with_controller;
        let (sender, messages) = mpsc::channel();
        let mut terminal = Terminal::open(sender.clone())?;
        feed::watch(watcher, sender.clone());
        let mut fetcher = Fetcher::start(fetcher, sender.clone());
        loop {
            app.now = Timestamp::now();
            fetcher.keep_fresh(app.wanted())?;
            terminal.draw(&mut app)?;
            let ended = own_controller
                .take_if(|own_controller| own_controller.get().is_some())
                .and_then(|own_controller| Some(own_controller.get()?.clone()));
            let news =
                ended.map(|ended| Message::ControllerEnded(ended.map_or_else(Some, |(exit, _)| exit.error)));
            for message in news
                .or_else(|| messages.recv_timeout(REDRAW_EVERY).ok())
                .into_iter()
                .chain(messages.try_iter())
            {
                match app.update(message) {
                    Some(Effect::Leave) => return Ok(()),
                    Some(Effect::Send(request)) => ask(&requests, &sender, *request),
                    Some(Effect::WriteHandoff(run, task)) => fetcher.write_handoff(run, task)?,
                    Some(Effect::Copy(text)) => terminal.copy(&text)?,
                    None => {}
                }
            }
        }
    }
}

fn ask(requests: &Option<Arc<dyn RequestSender>>, sender: &Sender<Message>, request: DashboardRequest) {
    let (Some(requests), sender) = (requests.clone(), sender.clone()) else { return };
    std::thread::spawn(move || {
        sender.send(Message::Answer(requests.send(request).and_then(|answer| answer)))
    });
}
