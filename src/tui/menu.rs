//! The menu of all that can be done with the selected task or with the run. It offers what the web page's buttons do.

use std::sync::Arc;

use super::app::App;
use super::dialog::Question;
use crate::controller::{DashboardCommand, DashboardRequest};
use crate::model::{
    Action, ControllerAction, Resolution, Run, RunAction, ScheduleRequest, ScheduleVerb, Target, Task,
    TaskAction, text,
};
use crate::report::{ControllerState, Dispute, Suggestion, may_land, notices, schedule_of};

/// Each has a digit as its key.
const MOST_ENTRIES: usize = 9;

impl App {
    /// Each entry has its label, and the question that it leads to.
    pub fn menu(&self) -> Vec<(String, Question)> {
        let task = self.selected().into_iter().flat_map(|(run, task)| {
            let suggestions = Suggestion::for_task(run, &task, &self.summary.view);
            suggestions.into_iter().filter_map(move |suggestion| for_task(suggestion, run, &task))
        });
        task.chain(self.for_run()).take(MOST_ENTRIES).collect()
    }

    /// What that suggestion asks about the selected task, whether or not the menu has it.
    pub fn question_about_task(&self, suggestion: Suggestion) -> Option<Question> {
        let (run, task) = self.selected()?;
        for_task(suggestion, run, &task).map(|(_, question)| question)
    }

    fn selected(&self) -> Option<(Option<&Run>, Arc<Task>)> {
        let (id, view) = (self.selected_task()?, &self.summary.view);
        let run = self.selected_run().and_then(|run| view.state.runs.get(&run));
        run.and_then(|run| Some((Some(run), run.tasks.get(&id)?.clone()))).or_else(|| view.task(&id).ok())
    }

    fn for_run(&self) -> Vec<(String, Question)> {
        let (view, mut entries) = (&self.summary.view, Vec::new());
        let mut offer = |label: String, question: &str, request: DashboardRequest| {
            entries.push((label, Question::confirm(question, request)));
        };
        if self.can_start
            && matches!(view.controller_state(), ControllerState::Stopped | ControllerState::Crashed)
        {
            let question = "Start Looper in the background? Agents are paid for, and run with their permission prompts off: in the sandbox, unless your settings turn that off.";
            offer("Start Looper".into(), question, DashboardCommand::Start.into());
        }
        for item in self.summary.status.attention.iter().filter(|item| item.task.is_none()) {
            for suggestion in Suggestion::for_attention(item, view) {
                let (label, action): (_, Action) = match (suggestion, schedule_of(item, view)) {
                    (Suggestion::Resume, _) => {
                        ("Resume".into(), ControllerAction::Resume { force: false }.into())
                    }
                    (Suggestion::HaveItMended, _) => {
                        ("Have a worker fix it".into(), ControllerAction::Resume { force: true }.into())
                    }
                    (Suggestion::Restore, _) => {
                        ("Restore the finished work".into(), RunAction::Restore(Resolution::Accepted).into())
                    }
                    (Suggestion::KeepMine, _) => {
                        ("Keep the directory as it is".into(), RunAction::Restore(Resolution::Mine).into())
                    }
                    (Suggestion::ResumeSchedule, Some(schedule)) => {
                        let request = ScheduleRequest::Steer {
                            which: schedule.id.to_string(),
                            verb: ScheduleVerb::Resume,
                        };
                        (
                            format!("Resume the schedule {}", schedule.name),
                            ControllerAction::Schedule(request).into(),
                        )
                    }
                    _ => continue,
                };
                let question = format!("{label}? At present, {}.", text::headline(&item.message));
                offer(label, &question, action.into());
            }
        }
        let Some(run) = view.main_run() else { return entries };
        let of_run = |request: DashboardRequest| DashboardRequest { run: Some(run.id.clone()), ..request };
        if run.tasks().any(|task| may_land(run, task)) {
            let land = DashboardCommand::Land { task: None, squash: false, message: None, preview: None };
            offer(
                "Land all finished work".into(),
                "Commit all the finished work to your branch?",
                of_run(land.into()),
            );
        }
        for notice in notices(run) {
            let (label, question) = (format!("Dismiss: {notice}"), format!("Dismiss this notice? {notice}"));
            offer(label, &question, of_run(RunAction::DismissNotice(notice).into()));
        }
        entries
    }
}

fn for_task(suggestion: Suggestion, run: Option<&Run>, task: &Task) -> Option<(String, Question)> {
    let (id, run) = (&task.spec.id, run.map(|run| run.id.clone()));
    let target = Target { id: id.clone(), revision: run.is_some().then(|| task.revision()) };
    let named = format!("{id} ({})", text::headline(&task.spec.contract.title));
    let act = |action| DashboardCommand::Action(Action::Task(target.clone(), action));
    let (verb, question, command) = match suggestion {
        Suggestion::Answer | Suggestion::Note | Suggestion::Redo => {
            let obstacle = task.desired_spec().obstacle;
            let asked = obstacle
                .blockers
                .into_iter()
                .chain([obstacle.unblock_when])
                .filter(|_| task.block_reason().is_some());
            let (about, is_feedback) = (asked.collect::<Vec<_>>().join(" "), suggestion == Suggestion::Redo);
            let verb = match suggestion {
                Suggestion::Answer => "Answer",
                Suggestion::Redo => "Ask for a rework of",
                _ => "Leave a note for",
            };
            let question =
                Question::Note { run, task: Some(target), about, is_feedback, text: Default::default() };
            return Some((format!("{verb} {id}"), question));
        }
        Suggestion::Requeue => (
            "Requeue",
            format!("Requeue {named}? An agent works on it again."),
            act(TaskAction::Requeue { fresh: false, agent: None }),
        ),
        Suggestion::Approve => (
            "Approve",
            format!("Approve that {id} {}?", text::list(Dispute::of(task)?.claims)),
            act(TaskAction::Approve),
        ),
        Suggestion::Cancel => {
            ("Cancel", format!("Cancel {named}? The run goes on without it."), act(TaskAction::Cancel))
        }
        Suggestion::Skip => (
            "Skip the agent call of",
            format!("Skip the agent call of {id}? The next one starts from its files."),
            act(TaskAction::Skip),
        ),
        Suggestion::MarkDone => {
            ("Mark as done:", format!("Have you done {named}?"), act(TaskAction::MarkDone))
        }
        Suggestion::Undo => (
            "Undo",
            format!("Undo {named}? Its work is reverted, once the checks pass without it."),
            DashboardCommand::Undo(target.clone()),
        ),
        Suggestion::Land => (
            "Land",
            format!("Commit {named} to your branch, with what it depends on?"),
            DashboardCommand::Land { task: Some(id.clone()), squash: false, message: None, preview: None },
        ),
        _ => return None,
    };
    Some((
        format!("{verb} {id}"),
        Question::confirm(&question, DashboardRequest { command, run, identity: None }),
    ))
}
