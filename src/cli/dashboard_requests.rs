//! How the dashboards send their requests.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::landed::is_landed;
use super::project::Project;
use super::request::{self, Recipient};
use crate::config::Flags;
use crate::controller::{self, Answer, DashboardCommand, DashboardRequest, RequestSender};
use crate::model::secrets::Masker;
use crate::model::{Action, Context, Problem, Result, Run, RunAction, RunId, Target, TaskAction, text};
use crate::store;

pub struct DashboardRequests {
    recipient: Recipient,
    masker: Masker,
    /// The flags of the dashboard's command. `None` if the dashboard came with a controller, whose terms are stored.
    flags: Option<Flags>,
}

impl DashboardRequests {
    /// For `looper web`, and for a `looper tui` that only attaches.
    pub fn of_project(project: &Project, flags: &Flags) -> Result<Arc<dyn RequestSender>> {
        Self::shared(Recipient::of(project, flags)?, Some(flags.clone()))
    }

    pub fn of_own_controller(recipient: Recipient) -> Result<Arc<dyn RequestSender>> {
        Self::shared(recipient, None)
    }

    fn shared(recipient: Recipient, flags: Option<Flags>) -> Result<Arc<dyn RequestSender>> {
        Ok(Arc::new(Self { masker: controller::masker_for(Some(&recipient.repository))?, recipient, flags }))
    }

    fn masked(&self, mut action: Action) -> Action {
        let mask = |text: &mut String| *text = self.masker.text(text);
        match &mut action {
            Action::Run(RunAction::Note(text))
            | Action::Task(_, TaskAction::Note(text) | TaskAction::Redo { feedback: text, .. }) => mask(text),
            Action::Run(RunAction::Add(spec)) => {
                [&mut spec.contract.title, &mut spec.contract.details].into_iter().for_each(mask)
            }
            _ => {}
        }
        action
    }

    /// Expands `~`, since the name was typed into the dashboard and not into a shell.
    fn import(&self, file: &Path) -> Result<Action> {
        let in_home =
            file.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        request::import_plan(in_home.as_deref().unwrap_or(file), &self.masker)
    }

    fn redo(&self, run: Option<&RunId>, task: Target, feedback: String) -> Result<Action> {
        let repository = &self.recipient.repository;
        let run = store::read_runs(repository)?.into_iter().find(|own| Some(&own.id) == run);
        let is_landed = is_landed(repository, &run.ok_or_else(Project::no_run)?, &task.id)?;
        Ok(Action::Task(task, TaskAction::Redo { feedback, is_landed }))
    }

    /// Runs the very command that the user could have typed, and answers with what that prints.
    fn run_command(&self, recipient: &Recipient, words: impl IntoIterator<Item = String>) -> Result<Answer> {
        let flags = self.flags.iter().flatten().filter(|(name, _)| **name != "web_ui");
        let folder = recipient.location.folder.as_ref().map_or("", AsRef::as_ref);
        let ended = Command::new(std::env::current_exe().cannot("find Looper's own program")?)
            .args(flags.map(|(name, value)| format!("--{}={value}", name.replace('_', "-"))))
            // A second dashboard would want this one's port, and its address would be part of the answer.
            .arg("--web-ui=off")
            .args(words)
            .current_dir(recipient.repository.root.join(folder))
            .stdin(Stdio::null())
            .output()
            .cannot("run Looper's own program")?;
        let [results, notes] = [ended.stdout, ended.stderr]
            .map(|bytes| text::strip_escapes(String::from_utf8_lossy(&bytes).trim()));
        if ended.status.success() {
            return Ok(Ok(format!("{notes}\n{results}").trim().to_owned()));
        }
        let said = format!("\n{notes}\n{results}");
        let said = said.split_once("\nerror: ").map_or(said.as_str(), |(_, error)| error).trim();
        let (cause, remedy) = said.split_once('\n').unwrap_or((said, ""));
        Ok(Err(Problem::new(cause, textwrap::dedent(remedy).trim())))
    }
}

impl RequestSender for DashboardRequests {
    fn send(&self, DashboardRequest { command, run, identity }: DashboardRequest) -> Result<Answer> {
        // Another run may have become the current one since the dashboard opened.
        let state = store::read_state(&self.recipient.repository)?.unwrap_or_default();
        let location = state.current_run().map_or(self.recipient.location.clone(), Run::location);
        let recipient = Recipient { location, run: run.clone(), ..self.recipient.clone() };
        let on_run =
            |name: &str| [name.to_owned()].into_iter().chain(run.iter().map(|id| format!("--run={id}")));
        let action = match command {
            DashboardCommand::Action(action) => Ok(action),
            DashboardCommand::AddPlan(file) => self.import(&file),
            DashboardCommand::Redo { task, feedback } => self.redo(run.as_ref(), task, feedback),
            DashboardCommand::Undo(task) => {
                return self
                    .run_command(&recipient, on_run("undo").chain(["--quiet".into(), "--".into(), task.0]));
            }
            DashboardCommand::Land { task, squash, message, dry_run } => {
                let options = [
                    squash.then(|| "--squash".into()),
                    dry_run.then(|| "--dry-run".into()),
                    message.map(|message| format!("--message={message}")),
                    Some("--".into()),
                    task.map(|task| task.0),
                ];
                return self.run_command(&recipient, on_run("land").chain(options.into_iter().flatten()));
            }
            DashboardCommand::Start if self.can_start() => {
                return self.run_command(&recipient, ["start".into()]);
            }
            DashboardCommand::Start => {
                Err(Problem::new("this dashboard cannot start another run", "Run `looper` in a terminal."))
            }
        };
        action.map_or_else(
            |refusal| Ok(Err(refusal)),
            |action| recipient.send_as(identity, self.masked(action)),
        )
    }

    fn can_start(&self) -> bool {
        self.flags.is_some()
    }
}
