//! Screens and keys, with no terminal. `INSTA_UPDATE=always cargo test --lib tui` takes the snapshots anew.

mod sample;

use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use serde_json::json;

use self::sample::{HOSTILE, app, event, fetch, task, view};
use super::app::{App, Mode};
use super::data::RunSummary;
use super::message::{Effect, Message};
use super::view;
use crate::controller::DashboardCommand;
use crate::model::{Action, ControllerAction, Status, TaskAction, TaskId};
use crate::report::{Dispute, RunView};

/// Each with the keys that lead to it.
const SCREENS: [(&str, &str); 13] = [
    ("overview", ""),
    ("tasks", "2j"),
    ("inspector", "/s3\n\n"),
    ("diff", "d"),
    ("log", "jjl"),
    ("activity", "3"),
    ("statistics", "4"),
    ("report", "5"),
    ("menu", "m"),
    ("answer", "m1"),
    ("help", "?"),
    ("settings", "s"),
    ("quit", "q"),
];

fn draw(app: &mut App, (width, height): (u16, u16)) -> Terminal<TestBackend> {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| view::draw(frame, app)).unwrap();
    terminal
}

fn screen(app: &mut App, size: (u16, u16)) -> String {
    let shown = draw(app, size).backend().to_string();
    shown
        .lines()
        .map(|line| {
            line[1..line.rfind('"').unwrap()].split("\" Hidden").next().unwrap().trim_end().to_owned() + "\n"
        })
        .collect()
}

fn key(app: &mut App, code: KeyCode) -> Option<Effect> {
    app.update(Message::Input(Event::Key(KeyEvent::from(code))))
}

/// Returns the last effect.
fn press(app: &mut App, keys: &str) -> Option<Effect> {
    let code = |letter| match letter {
        '\n' => KeyCode::Enter,
        '\t' => KeyCode::Tab,
        '\u{1b}' => KeyCode::Esc,
        letter => KeyCode::Char(letter),
    };
    keys.chars().fold(None, |effect, letter| key(app, code(letter)).or(effect))
}

fn sent(app: &mut App, keys: &str) -> Option<Action> {
    if let DashboardCommand::Action(action) = command(app, keys)? { Some(action) } else { None }
}

fn command(app: &mut App, keys: &str) -> Option<DashboardCommand> {
    if let Some(Effect::Send(request)) = press(app, keys) { Some(request.command) } else { None }
}

fn reach(view: &RunView, keys: &str, size: (u16, u16), written: &str) -> App {
    let mut app = app(view, Mode::Owner);
    draw(&mut app, size);
    press(&mut app, keys);
    fetch(&mut app, view, written);
    app
}

fn show(app: &mut App, view: &RunView, events: impl IntoIterator<Item = crate::model::Event>) {
    app.update(Message::Status(Box::new(Ok((
        RunSummary::of(view),
        events.into_iter().map(Into::into).collect(),
    )))));
}

fn change_run(view: &mut RunView, change: impl FnOnce(&mut crate::model::Run)) {
    change(Arc::make_mut(&mut view.state).runs.values_mut().next().unwrap());
}

#[test]
fn every_screen_at_three_sizes() {
    for size in [(40, 12), (80, 24), (140, 32)] {
        let shown = |(name, keys)| {
            format!("== {name}\n{}", screen(&mut reach(&view(), keys, size, "client.put(part)"), size))
        };
        insta::assert_snapshot!(format!("{}x{}", size.0, size.1), SCREENS.map(shown).join("\n"));
    }
}

#[test]
fn no_size_and_no_text_disturbs_a_screen() {
    let mut view = view();
    change_run(&mut view, |run| {
        run.purpose.goal = HOSTILE.into();
        let mut hostile = task(&format!("A{HOSTILE}"), &format!("s3 {HOSTILE}"), Status::Blocked);
        hostile.spec.obstacle.blockers = vec![HOSTILE.repeat(40)];
        run.tasks.insert(hostile.spec.id.clone(), hostile.into());
    });
    for size in [(0, 0), (1, 1), (5, 3), (12, 40), (40, 12), (56, 5), (110, 22), (400, 100)] {
        for (name, keys) in SCREENS.into_iter().chain([("note", "n日本語"), ("confirm", "r")]) {
            let mut app = reach(&view, keys, size, HOSTILE);
            show(&mut app, &view, [event(1, "A", HOSTILE, "already-green", json!({}))]);
            let terminal = draw(&mut app, size);
            let text: String = terminal.backend().buffer().content.iter().map(|cell| cell.symbol()).collect();
            assert!(!text.contains(|c: char| c.is_control() || c == '\u{202e}'), "{name} at {size:?}");
            assert!(
                size.0 < 40
                    || (text.contains("RUNNING") && (text.contains("? help") || text.contains("Esc"))),
                "{name} at {size:?}"
            );
        }
    }
}

#[test]
fn ten_thousand_tasks_can_be_searched_filtered_and_paged() {
    let mut view = view();
    change_run(&mut view, |run| {
        let more =
            (0..10_000).map(|number| task(&format!("U{number}"), &format!("Chore {number}"), Status::Todo));
        run.tasks.extend(more.map(|task| (task.spec.id.clone(), task.into())));
    });
    let mut app = reach(&view, "2", (80, 24), "");
    key(&mut app, KeyCode::End);
    assert!(screen(&mut app, (80, 24)).contains("10007/10007"));
    press(&mut app, "/CHORE 777\n");
    assert_eq!(app.tasks.shown.len(), 11);
    press(&mut app, "\u{1b}fff");
    let shown = screen(&mut app, (80, 24));
    assert!(shown.contains("Waiting tasks") && shown.contains("T004") && shown.contains("T006"), "{shown}");
}

#[test]
fn activity_freezes_while_it_is_scrolled_and_never_crowds_out_an_outcome() {
    let (view, size) = (view(), (140, 32));
    let mut app = reach(&view, "3k", size, "");
    show(&mut app, &view, (0..3).map(|_| event(0, "T002", "later", "continuing", json!({}))));
    let frozen = screen(&mut app, size);
    assert!(frozen.contains("frozen, 3 new") && !frozen.contains("later"));
    key(&mut app, KeyCode::End);
    let mut earlier = event(0, "T001", "of last week", "continuing", json!({}));
    earlier.run = Some("r0".to_owned().try_into().unwrap());
    show(
        &mut app,
        &view,
        std::iter::repeat_n(event(0, "T002", "later", "continuing", json!({})), 20_000).chain([earlier]),
    );
    assert!(!screen(&mut app, size).contains("last week"));
    press(&mut app, "h");
    assert!(screen(&mut app, size).contains("last week"));
    press(&mut app, "1");
    assert!(screen(&mut app, size).contains("T001: done"));
}

#[test]
fn a_request_needs_a_yes_and_names_the_task_as_it_was_shown() {
    let view = view();
    let mut app = reach(&view, "", (80, 24), "");
    assert_eq!((press(&mut app, "r\n"), press(&mut app, "ny")), (None, None));
    let Some(Action::Task(task, TaskAction::Requeue { .. })) = sent(&mut app, "RY") else { panic!() };
    assert_eq!(
        (task.id.0.as_str(), task.revision),
        ("T003", Some(view.task(&TaskId("T003".into())).unwrap().1.revision()))
    );
    assert_eq!(press(&mut sample::app(&view, Mode::ReadOnly), "2ry xym1y"), None);
}

#[test]
fn nothing_is_sent_until_the_screen_shows_the_session_that_would_get_it() {
    let mut view = view();
    let mut app = reach(&view, "nWait", (80, 24), "");
    let live = view.live.take();
    show(&mut app, &view, []);
    assert!(screen(&mut app, (80, 24)).contains("UNKNOWN"));
    assert_eq!(press(&mut app, "\n"), None);

    let session: crate::model::SessionId = "new".to_owned().try_into().unwrap();
    view.live = live.map(|live| crate::runtime::Live { session: session.clone(), ..live });
    view.controller.as_mut().unwrap().session = session.clone();
    Arc::make_mut(&mut view.state).session.as_mut().unwrap().id = session;
    show(&mut app, &view, []);
    assert_eq!(press(&mut app, "\n"), None);
    assert!(matches!(sent(&mut app, "\n"), Some(Action::Task(_, TaskAction::Note(text))) if text == "Wait"));
}

#[test]
fn a_wrong_setting_is_explained_and_can_be_corrected() {
    let mut app = reach(&view(), "sx\n", (40, 12), "");
    assert!(screen(&mut app, (40, 12)).contains("a whole number"));
    key(&mut app, KeyCode::Backspace);
    let Some(Action::Controller(ControllerAction::Tune { wanted: settings, .. })) =
        sent(&mut app, "\t\t\t\t5M\t8h\n")
    else {
        panic!()
    };
    assert_eq!(
        settings.to_string(),
        "2 workers, codex gpt-6, at most $20.00, at most 5000000 tokens, at most 8h 0m"
    );
}

#[test]
fn a_child_that_has_just_ended_is_not_called_gone() {
    let mut view = view();
    let shows_it_gone =
        |view: &RunView| screen(&mut app(view, Mode::Attached), (140, 32)).contains("is gone");
    view.controller.as_mut().unwrap().host = crate::runtime::host_name();
    view.live.as_mut().unwrap().operations[0].pid = Some(i32::MAX.cast_unsigned());
    assert!(!shows_it_gone(&view));
    view.now += jiff::SignedDuration::from_mins(1);
    assert!(shows_it_gone(&view));
}

#[test]
fn the_first_row_stays_selected_when_another_comes_above_it() {
    let mut view = view();
    let mut app = reach(&view, "", (140, 32), "");
    let chosen = app.selected_task();
    change_run(&mut view, |run| {
        let blocked = task("T000", "Earlier", Status::Blocked);
        run.tasks.insert(blocked.spec.id.clone(), blocked.into());
    });
    show(&mut app, &view, []);
    draw(&mut app, (140, 32));
    assert_eq!((app.selected_task(), app.cursor.index), (chosen, 1));
}

#[test]
fn after_a_crash_it_says_so_and_still_takes_requests() {
    let mut view = view();
    view.controller = None;
    let mut app = app(&view, Mode::Attached);
    app.can_start = true;
    let shown = screen(&mut app, (80, 24));
    assert!(shown.contains("CRASHED") && shown.contains("m starts it"), "{shown}");
    assert!(matches!(sent(&mut app, "ry"), Some(Action::Task(_, TaskAction::Requeue { .. }))));
    assert_eq!(command(&mut app, "5m1y"), Some(DashboardCommand::Start));
}

#[test]
fn long_ids_that_start_alike_stay_apart_and_leave_room_for_titles() {
    let mut view = view();
    change_run(&mut view, |run| {
        for end in ["one", "two"] {
            let long = task(&format!("A-{}-{end}", "very-long-".repeat(20)), "Its title", Status::Todo);
            run.tasks.insert(long.spec.id.clone(), long.into());
        }
    });
    let shown = screen(&mut reach(&view, "2", (80, 24), ""), (80, 24));
    assert!(shown.contains("-one Its title") && shown.contains("-two Its title"), "{shown}");
}

#[test]
fn a_cut_diff_still_names_every_file_and_shows_the_disputed_one_first() {
    let mut app = reach(&view(), "d", (80, 24), "");
    let Some((_, Ok(super::data::Details::Diff(changes)))) = &mut app.fetched else { panic!() };
    let file = |name: &str, lines| format!("diff --git a/{name} b/{name}\n{}", "+line\n".repeat(lines));
    changes[0].patch =
        (0..40).map(|number| file(&format!("big{number}"), 5000)).collect::<String>() + &file("test.py", 2);
    changes[0].dispute =
        Some(Dispute { claims: Vec::new(), paths: vec!["test.py".into()], evidence: String::new() });
    let patch = changes[0].clone().abridged(1000).patch;
    assert!(patch.starts_with(&file("test.py", 2)) && patch.lines().count() < 1100);
    assert!(
        patch.ends_with("diff --git a/big39 b/big39\n\\ 5000 more lines; `looper diff` has them\n"),
        "{patch}"
    );
}

#[test]
fn a_change_is_approved_only_from_its_diff() {
    use crate::model::{Attempt, BlockReason, Failure, RecordedFailure};
    let mut view = view();
    change_run(&mut view, |run| {
        let task = run.task_mut(&TaskId("T003".into())).unwrap();
        let failure = Failure::DeletesUncommitted { paths: vec!["mine.txt".into()] };
        let attempt = task.attempt.get_or_insert(Attempt::new("a9".to_owned().try_into().unwrap()));
        attempt.last_failure = Some(RecordedFailure::first(failure, None));
        task.block.as_mut().unwrap().reason = BlockReason::Disputed;
    });
    let mut app = reach(&view, "", (80, 24), "");
    assert_eq!(press(&mut app, "m1yay"), None);
    fetch(&mut app, &view, "");
    assert!(matches!(sent(&mut app, "ay"), Some(Action::Task(_, TaskAction::Approve))));
}
