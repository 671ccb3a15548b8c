//! Applies a message to the dashboard's state. It may ask for one effect on the world.

use super::app::{App, Mode};
use super::message::{Effect, Message};
use crate::model::text;
use crate::report::Tone;

impl App {
    pub fn update(&mut self, message: Message) -> Option<Effect> {
        match message {
            Message::Input(input) => return self.take_input(&input),
            Message::Status(seen) => match *seen {
                Ok((summary, entries)) => self.set_status(summary, entries),
                Err(problem) => self.unreadable = Some(problem),
            },
            Message::Fetched(want, fetched) => self.fetched = Some((want, fetched)),
            Message::Handoff(Ok(handoff)) => {
                let lines = text::count(handoff.lines().count(), "line");
                self.show_notice(Tone::Good, format!("Sent a handoff of {lines} to the terminal's clipboard. In tmux that takes `set-clipboard on`."));
                return Some(Effect::Copy(handoff));
            }
            Message::Answer(Ok(answer)) => self.show_notice(Tone::Good, answer),
            Message::Handoff(Err(problem)) | Message::Answer(Err(problem)) => self.show_problem(&problem),
            Message::ControllerEnded(_) if self.is_leaving => return Some(Effect::Leave),
            Message::ControllerEnded(error) => {
                self.mode = Mode::Attached;
                error.iter().for_each(|problem| self.show_problem(problem));
            }
            Message::Terminate => return Some(Effect::Leave),
        }
        None
    }
}
