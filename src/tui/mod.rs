//! The terminal dashboard. It reads reports and sends requests, and nothing else.
//!
//! Other threads do all the reading and sending, and report back as [`Message`]s. So drawing never waits on git.

mod app;
mod dialog;
mod feed;
mod history;
mod keys;
mod scroll;
mod task_list;
mod terminal;
#[cfg(test)]
mod tests;
mod view;

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;

use self::app::{App, Effect, Message, Mode};
use self::feed::Fetcher;
use self::terminal::Terminal;
use crate::controller::Link;
use crate::model::{Exit, Result, State};
use crate::report::Observer;

/// Timers on the screen count in seconds.
const REDRAW_EVERY: Duration = Duration::from_millis(500);

/// Set once the controller that runs in this very process has ended.
pub type Host = Arc<OnceLock<Result<(Exit, State)>>>;

pub struct Dashboard {
    /// One for the state of the run, and one for whatever is slow to read.
    pub observers: [Observer; 2],
    /// Absent to only watch.
    pub link: Option<Arc<dyn Link>>,
    pub host: Option<Host>,
    pub leaves_with_host: bool,
}

impl Dashboard {
    /// Returns when the user leaves, with the terminal as it was.
    pub fn run(self) -> Result<()> {
        let Self { observers: [watcher, fetcher], link, mut host, leaves_with_host } = self;
        let mode = match (&link, &host) {
            (None, _) => Mode::ReadOnly,
            (_, None) => Mode::Attached,
            (_, Some(_)) => Mode::Owner,
        };
        let project = watcher.root.file_name().unwrap_or_default().to_string_lossy();
        let mut app = App::new(&project, mode, feed::Board::of(&watcher.scene), jiff::tz::TimeZone::system());
        app.is_leaving = leaves_with_host;
        let (sender, messages) = mpsc::channel();
        let mut terminal = Terminal::open(sender.clone())?;
        feed::watch(watcher, sender.clone());
        let mut fetcher = Fetcher::start(fetcher, sender.clone());
        loop {
            app.now = Timestamp::now();
            fetcher.keep_fresh(app.wanted());
            terminal.draw(&mut app)?;
            let ended = host.take_if(|host| host.get().is_some()).and_then(|host| Some(host.get()?.clone()));
            let news = ended.map(|ended| Message::HostEnded(ended.map_or_else(Some, |(exit, _)| exit.error)));
            for message in news
                .or_else(|| messages.recv_timeout(REDRAW_EVERY).ok())
                .into_iter()
                .chain(messages.try_iter())
            {
                match app.update(message) {
                    Some(Effect::Leave) => return Ok(()),
                    Some(Effect::Send(action)) => ask(&link, &sender, move |link| link.send(*action)),
                    Some(Effect::AddPlan(file)) => ask(&link, &sender, move |link| link.add_plan(&file)),
                    Some(Effect::WriteHandoff(task)) => fetcher.write_handoff(task),
                    Some(Effect::Copy(text)) => terminal.copy(&text)?,
                    None => {}
                }
            }
        }
    }
}

fn ask(
    link: &Option<Arc<dyn Link>>,
    sender: &Sender<Message>,
    request: impl FnOnce(&dyn Link) -> Result<String> + Send + 'static,
) {
    let (Some(link), sender) = (link.clone(), sender.clone()) else { return };
    std::thread::spawn(move || drop(sender.send(Message::Answer(request(link.as_ref())))));
}
