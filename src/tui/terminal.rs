//! Takes the terminal over, and gives it back however the dashboard ends.

use std::io::{Stdout, stdout};
use std::sync::Once;
use std::sync::mpsc::Sender;
use std::thread;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::style::Color;

use super::app::App;
use super::message::Message;
use super::view;
use crate::model::{Context, Result};
use crate::runtime::{TERMINATION_SIGNALS, on_signals};

const ACTION: &str = "use the terminal";

static RESTORED: Once = Once::new();

pub struct Terminal {
    /// Never dropped, because ratatui panics on drop if the terminal has gone away.
    screen: std::mem::ManuallyDrop<ratatui::Terminal<CrosstermBackend<Stdout>>>,
    has_colour: bool,
}

impl Terminal {
    pub fn open(messages: Sender<Message>) -> Result<Self> {
        let (report_panic, on_panic) = (std::panic::take_hook(), messages.clone());
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report_panic(panic);
            // This fails only if the dashboard has ended already.
            let _ = on_panic.send(Message::Terminate);
        }));
        let on_signal = messages.clone();
        on_signals(&TERMINATION_SIGNALS, move || on_signal.send(Message::Terminate).is_ok())?;
        let terminal = Self {
            screen: std::mem::ManuallyDrop::new(
                ratatui::Terminal::new(CrosstermBackend::new(stdout())).cannot(ACTION)?,
            ),
            has_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        };
        // Pasted text must not be taken for keys.
        enable_raw_mode()
            .and_then(|()| execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste))
            .cannot(ACTION)?;
        thread::spawn(move || {
            while event::read().is_ok_and(|input| messages.send(Message::Input(input)).is_ok()) {}
            messages.send(Message::Terminate)
        });
        Ok(terminal)
    }

    pub fn draw(&mut self, app: &mut App) -> Result<()> {
        // Another thread may panic at any time, and a frame after that would hide the cursor again.
        let _screen = stdout().lock();
        if RESTORED.is_completed() {
            return Ok(());
        }
        let drawn = self.screen.draw(|frame| {
            view::draw(frame, app);
            for cell in frame.buffer_mut().content.iter_mut().filter(|_| !self.has_colour) {
                cell.set_fg(Color::Reset).set_bg(Color::Reset);
            }
        });
        drawn.map(drop).cannot(ACTION)
    }

    /// By OSC 52, which works over SSH. Nothing tells whether the terminal heeds it.
    pub fn copy(&self, text: &str) -> Result<()> {
        execute!(stdout(), CopyToClipboard::to_clipboard_from(text)).cannot(ACTION)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// Only once, since leaving the alternate screen again would move the cursor over a panic's message.
fn restore() {
    let _screen = stdout().lock();
    RESTORED.call_once(|| {
        let cooked = disable_raw_mode();
        if let Err(error) =
            execute!(stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show).and(cooked)
        {
            tracing::debug!(%error, "cannot restore the terminal");
        }
    });
}
