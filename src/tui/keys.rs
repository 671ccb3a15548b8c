//! What each key does.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::backend::crossterm::EventHandler;

use super::app::{App, Mode, Screen};
use super::dialog::{Dialog, Field, Question};
use super::message::Effect;
use super::scroll::Motion;
use crate::model::ControllerAction;
use crate::report::{RunState, Suggestion, Tone};

impl App {
    pub(super) fn take_input(&mut self, input: &Event) -> Option<Effect> {
        let key = input.as_key_press_event();
        if key.is_some() {
            self.notice = None;
        }
        if key.is_some_and(|key| {
            key.modifiers.contains(KeyModifiers::CONTROL) && lowercased(key) == KeyCode::Char('c')
        }) {
            return Some(if self.mode == Mode::Owner { self.stop_and_leave(true) } else { Effect::Leave });
        }
        if let Some(dialog) = self.dialog.take() {
            return self.answer_dialog(dialog, input);
        }
        if self.tasks.is_searching && key.is_none_or(|key| !matches!(key.code, KeyCode::Up | KeyCode::Down)) {
            self.search(input);
            return None;
        }
        let key = key
            .filter(|key| !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT))
            .map(lowercased)?;
        if let Some(motion) = motion_of(key) {
            self.go(motion);
            return None;
        }
        match key {
            KeyCode::Char('q') if self.mode != Mode::Owner => return Some(Effect::Leave),
            KeyCode::Char('q') => self.ask(Question::Quit),
            KeyCode::Char('c') => {
                self.show_notice(Tone::Plain, "Writing the handoff…");
                let task = self.selected_task().filter(|_| self.screen != Screen::Overview);
                return Some(Effect::WriteHandoff(self.selected_run().filter(|_| task.is_some()), task));
            }
            KeyCode::Char(letter @ ('a' | 'm' | 's' | 'n' | 'r' | 'x' | ' ')) => {
                return self.may_act().then(|| self.steer(letter))?;
            }
            key => self.navigate(key),
        }
        None
    }

    fn go(&mut self, motion: Motion) {
        match self.screen {
            Screen::Overview => {
                self.has_moved = true;
                self.cursor.go(motion, self.rows.len());
            }
            Screen::Tasks => self.tasks.go(motion, &self.summary.status.tasks),
            Screen::Activity => {
                self.scroll.go(motion);
                self.frozen_at =
                    (motion != Motion::End).then(|| self.frozen_at.unwrap_or(self.history.count));
            }
            _ => self.scroll.go(motion),
        }
    }

    fn navigate(&mut self, key: KeyCode) {
        let is_narrowed = self.screen == Screen::Tasks
            && (self.tasks.filter.is_some() || !self.tasks.search.value().is_empty());
        match key {
            KeyCode::Char(digit)
                if let Some(tab) = place_of(digit).and_then(|place| Screen::TABS.get(place)) =>
            {
                self.open(tab.clone())
            }
            KeyCode::Esc if is_narrowed => self.show_all_tasks(),
            KeyCode::Char('/') => {
                self.open(Screen::Tasks);
                self.tasks.is_searching = true;
            }
            KeyCode::Char('f') => {
                self.open(Screen::Tasks);
                self.tasks.next_filter(&self.summary.status.tasks);
            }
            KeyCode::Char('h') => {
                self.shows_earlier_runs = !self.shows_earlier_runs || self.screen != Screen::Activity;
                self.open(Screen::Activity);
                self.go(Motion::End);
            }
            KeyCode::Char('d') => self.open(Screen::Diff(self.selected_task())),
            KeyCode::Char('l') => self.open(Screen::Log(self.subject())),
            KeyCode::Char('?') if self.screen != Screen::Help => self.open(Screen::Help),
            KeyCode::Char('?') | KeyCode::Esc => self.go_back(),
            KeyCode::Enter => match self.selected_task() {
                Some(id) => {
                    self.tasks.reveal(&id, &self.summary.status.tasks);
                    self.open(Screen::Inspector(id));
                }
                None if self.screen == Screen::Overview => self.open(Screen::Log(self.subject())),
                None => {}
            },
            KeyCode::Tab | KeyCode::BackTab => {
                let step = if key == KeyCode::Tab { 1 } else { Screen::TABS.len() - 1 };
                self.open(Screen::TABS[(self.tab() + step) % Screen::TABS.len()].clone());
            }
            _ => {}
        }
    }

    fn show_all_tasks(&mut self) {
        (self.tasks.filter, self.tasks.search) = Default::default();
        self.tasks.refresh(&self.summary.status.tasks);
        self.open(Screen::Tasks);
    }

    fn search(&mut self, input: &Event) {
        let code = input.as_key_press_event().map(|key| key.code);
        self.tasks.is_searching = !matches!(code, Some(KeyCode::Enter | KeyCode::Esc));
        if code == Some(KeyCode::Esc) {
            self.tasks.search.reset()
        } else {
            type_into(&mut self.tasks.search, input)
        }
        self.tasks.refresh(&self.summary.status.tasks);
    }

    /// Whether a request may be sent now. If not, the user is told why.
    pub(super) fn may_act(&mut self) -> bool {
        let refusal = match self.stale_reason() {
            _ if self.mode == Mode::ReadOnly => {
                "This dashboard only watches. Start it without --read-only to steer.".to_owned()
            }
            Some(stale_reason) => format!("Nothing was sent, since the screen is stale. {stale_reason}"),
            None => return true,
        };
        self.show_notice(Tone::Action, refusal);
        false
    }

    fn steer(&mut self, letter: char) -> Option<Effect> {
        let about_task = |suggestion| self.question_about_task(suggestion);
        let question = match (letter, matches!(self.screen, Screen::Inspector(_))) {
            (' ', _) if self.state() == RunState::Paused => {
                return Some(Effect::send(ControllerAction::Resume { force: false }));
            }
            (' ', _) => return Some(Effect::send(ControllerAction::Pause)),
            ('x', _) => Question::confirm(
                "Drain? Running agents finish, their work is checked, and Looper ends.",
                ControllerAction::Stop { now: false },
            ),
            ('m', _) => match self.menu() {
                entries if entries.is_empty() => {
                    return self.decline("There is nothing to decide here.".into());
                }
                entries => Question::Menu(entries),
            },
            ('n', _) if self.selected_task().is_none() => Question::note_for_all(),
            ('n', _) if let Some(question) = about_task(Suggestion::Note) => question,
            ('r', _) if let Some(question) = about_task(Suggestion::Requeue) => question,
            ('s', true) if let Some(question) = about_task(Suggestion::Skip) => question,
            ('a', is_inspecting) if is_inspecting || matches!(self.screen, Screen::Diff(Some(_))) => {
                match about_task(Suggestion::Approve) {
                    Some(question) => question,
                    None => return self.decline("This task has no change that waits for approval.".into()),
                }
            }
            ('a', _) => Question::Plan { file: Default::default() },
            ('s', _) => match &self.summary.status.observation.settings {
                Some(settings) => Question::settings(settings),
                None => {
                    return self.decline("Looper is not running. Its next start reads looper.toml.".into());
                }
            },
            _ => return self.decline("Select a task first.".into()),
        };
        self.ask(question);
        None
    }

    fn decline(&mut self, reason: String) -> Option<Effect> {
        self.show_notice(Tone::Action, reason);
        None
    }

    fn ask(&mut self, question: Question) {
        // Nobody should approve what they have not been shown.
        if let Some(id) = question.approved_task()
            && !(self.screen == Screen::Diff(Some(id.clone())) && matches!(self.fetched(), Some(Ok(_))))
        {
            self.show_notice(Tone::Action, "Read the change first. Then a approves it.");
            return self.open(Screen::Diff(Some(id.clone())));
        }
        self.dialog = Some(Dialog {
            question,
            session: self.summary.status.observation.session.clone(),
            mistake: None,
        });
    }

    fn stop_and_leave(&mut self, now: bool) -> Effect {
        (self.is_leaving, self.dialog) = (true, None);
        self.show_notice(Tone::Action, "Stopping…");
        Effect::send(ControllerAction::Stop { now })
    }
}

/// Letters work in either case.
fn lowercased(key: KeyEvent) -> KeyCode {
    key.code.as_char().map_or(key.code, |letter| KeyCode::Char(letter.to_ascii_lowercase()))
}

/// `1` is the first place.
fn place_of(digit: char) -> Option<usize> {
    (digit.to_digit(10)? as usize).checked_sub(1)
}

fn motion_of(key: KeyCode) -> Option<Motion> {
    Some(match key {
        KeyCode::Up | KeyCode::Char('k') => Motion::Up,
        KeyCode::Down | KeyCode::Char('j') => Motion::Down,
        KeyCode::PageUp => Motion::PageUp,
        KeyCode::PageDown => Motion::PageDown,
        KeyCode::Home => Motion::Start,
        KeyCode::End => Motion::End,
        _ => return None,
    })
}

fn type_into(field: &mut tui_input::Input, input: &Event) {
    for pasted in input.as_paste_event().unwrap_or_default().chars() {
        field.handle(tui_input::InputRequest::InsertChar(if pasted.is_control() { ' ' } else { pasted }));
    }
    field.handle_event(input);
}

impl App {
    fn answer_dialog(&mut self, mut dialog: Dialog, input: &Event) -> Option<Effect> {
        match (&mut dialog.question, input.as_key_press_event().map(lowercased)) {
            (_, Some(KeyCode::Esc))
            | (
                Question::Quit | Question::Menu(_) | Question::Confirm { .. },
                Some(KeyCode::Char('n' | 'q')),
            ) => return None,
            (Question::Menu(entries), Some(KeyCode::Char(digit))) => {
                if let Some(place) = place_of(digit).filter(|place| *place < entries.len()) {
                    self.ask(entries.swap_remove(place).1);
                    return None;
                }
            }
            (Question::Quit, Some(KeyCode::Char(letter @ ('d' | 'i')))) => {
                return Some(self.stop_and_leave(letter == 'i'));
            }
            (Question::Confirm { .. }, Some(KeyCode::Char('y'))) => return self.submit(dialog),
            (Question::Quit | Question::Menu(_) | Question::Confirm { .. }, _) => {}
            (_, Some(KeyCode::Enter)) => return self.submit(dialog),
            (Question::Note { text: field, .. } | Question::Plan { file: field }, _) => {
                type_into(field, input)
            }
            (Question::Settings { fields, focus, .. }, Some(KeyCode::Tab | KeyCode::Down)) => {
                *focus = (*focus + 1) % fields.len()
            }
            (Question::Settings { fields, focus, .. }, Some(KeyCode::BackTab | KeyCode::Up)) => {
                *focus = (*focus + fields.len() - 1) % fields.len()
            }
            (Question::Settings { fields, focus, .. }, _) => edit(fields, *focus, input),
        }
        self.dialog = Some(dialog);
        None
    }

    /// What was typed is kept unless it is sent.
    fn submit(&mut self, mut dialog: Dialog) -> Option<Effect> {
        let shown = self.summary.status.observation.session.clone();
        if self.may_act() {
            match dialog.question.answer() {
                _ if std::mem::replace(&mut dialog.session, shown.clone()) != shown => {
                    self.show_notice(Tone::Action, "Nothing was sent: another Looper process has taken over. Confirm again to send it there.");
                }
                Ok(Some(effect)) => return Some(effect),
                answer => dialog.mistake = answer.err(),
            }
        }
        self.dialog = Some(dialog);
        None
    }
}

fn edit(fields: &mut [Field], focus: usize, input: &Event) {
    let before = fields[focus].input.value().to_owned();
    type_into(&mut fields[focus].input, input);
    // One agent's model means nothing to another.
    if fields[focus].setting == "agent" && fields[focus].input.value() != before {
        fields.iter_mut().filter(|field| field.setting == "model").for_each(|field| field.input.reset());
    }
}
