//! Draws the dashboard: a header, one screen, and the keys that apply.

mod activity;
mod chrome;
mod dialogs;
mod help;
mod overview;
mod pages;
mod parts;
mod statistics;
mod tasks;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::widgets::Paragraph;

use self::parts::TALL;
use super::app::{App, Screen};

/// From here on, there is room for two columns.
const WIDE: u16 = 110;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let area = frame.area();
    app.is_wide = area.width >= WIDE;
    let notice = chrome::notice(app, area.width);
    let [header, tabs, body, message, hints] = Layout::vertical([
        Length(1),
        Length((area.height >= TALL).into()),
        Fill(1),
        Length(notice.len() as u16),
        Length(1),
    ])
    .areas(area);
    chrome::header(frame, header, app);
    chrome::tabs(frame, tabs, app);
    match app.screen.clone() {
        Screen::Overview => overview::draw(frame, body, app),
        Screen::Tasks | Screen::Inspector(_) => tasks::draw(frame, body, app),
        Screen::Diff(task) => pages::diff(frame, body, app, task.as_ref()),
        Screen::Log(_) => pages::log(frame, body, app),
        Screen::Activity => activity::draw(frame, body, app),
        Screen::Statistics => statistics::draw(frame, body, app),
        Screen::Report => pages::report(frame, body, app),
        Screen::Help => help::draw(frame, body, app),
    }
    frame.render_widget(Paragraph::new(notice), message);
    chrome::hints(frame, hints, app);
    app.dialog.iter().for_each(|dialog| dialogs::draw(frame, body, dialog));
}
