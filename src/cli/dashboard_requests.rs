//! How the dashboards send their requests.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::background;
use super::landed::is_landed;
use super::project::Project;
use super::request::{self, Recipient};
use super::terms::offer;
use super::ui::consent;
use crate::config::{self, Flags};
use crate::controller::{self, Answer, DashboardCommand, DashboardRequest, RequestSender, Start};
use crate::engine::StartOptions;
use crate::model::secrets::Masker;
use crate::model::{
    Action, BlockReason, Context, Problem, Result, Run, RunAction, RunId, Target, TaskAction, TaskId, text,
};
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

    fn run_named(&self, id: Option<&RunId>) -> Result<Run> {
        let runs = store::read_runs(&self.recipient.repository)?;
        runs.into_iter().find(|run| Some(&run.id) == id).ok_or_else(Project::no_run)
    }

    fn redo(&self, run: Option<&RunId>, task: Target, feedback: String) -> Result<Action> {
        let is_landed = is_landed(&self.recipient.repository, &self.run_named(run)?, &task.id)?;
        Ok(Action::Task(task, TaskAction::Redo { feedback, is_landed }))
    }

    /// By the settings as they are now, which may differ from the terms that the run has stored.
    fn preview_start(&self) -> Result<String> {
        let (project, flags) = (Project::here()?, self.flags.clone().unwrap_or_default());
        let (state, layers) = (project.state()?, project.layers(&flags)?);
        let options =
            StartOptions { offer: Some(offer::read(&project, &layers, &state)?), ..StartOptions::default() };
        let start =
            Start { location: project.location(&state), settings: config::settings(&layers)?, options };
        let terms = offer::preview(&project, &state, &start)?;
        let has_sandbox = terms.by_run.values().chain([&terms.own]).all(|own| own.settings().sandbox.is_on());
        let budget = match terms.own.settings().budget().cost_usd {
            Some(most) => format!("The run's budget is {}.", text::dollars(most)),
            None => "No budget in dollars is set.".into(),
        };
        Ok(format!("{}\n{budget}", consent::warning(has_sandbox)))
    }

    /// Takes back only the work that the user saw, however often it is asked for.
    fn undo(&self, recipient: &Recipient, Target { id, revision }: Target) -> Result<Answer> {
        match self.run_named(recipient.run.as_ref())?.task(&id) {
            Some(task) if task.block_reason() == Some(BlockReason::Undone) => {
                Ok(Ok(format!("{id} is undone.")))
            }
            Some(task) if revision.is_some_and(|seen| seen != task.revision()) => {
                let cause = format!("{id} was rewritten, finished or reopened since you looked");
                Ok(Err(Problem::new(cause, "Nothing was changed. Go back and look at it again.")))
            }
            _ => self.run_command(recipient, "undo", ["--quiet".into()], Some(&id)),
        }
    }

    /// Runs the very command that the user could have typed, and answers with what that prints.
    fn run_command(
        &self,
        recipient: &Recipient,
        name: &str,
        options: impl IntoIterator<Item = String>,
        task: Option<&TaskId>,
    ) -> Result<Answer> {
        let flags = self.flags.iter().flatten().filter(|(name, _)| **name != "web_ui");
        let folder = recipient.location.folder.as_ref().map_or("", AsRef::as_ref);
        let ended = Command::new(std::env::current_exe().cannot("find Looper's own program")?)
            .args(flags.map(|(name, value)| format!("--{}={value}", name.replace('_', "-"))))
            // A second dashboard would want this one's port, and its address would be part of the answer.
            .arg("--web-ui=off")
            .arg(name)
            .args(recipient.run.iter().map(|id| format!("--run={id}")).chain(options))
            .args(task.into_iter().flat_map(|task| ["--", &task.0]))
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
        let preview_of =
            |task: Option<&TaskId>| self.run_command(&recipient, "land", ["--dry-run".into()], task);
        let action = match command {
            DashboardCommand::Action(action) => Ok(action),
            DashboardCommand::AddPlan(file) => self.import(&file),
            DashboardCommand::Redo { task, feedback } => self.redo(run.as_ref(), task, feedback),
            DashboardCommand::Undo(task) => return self.undo(&recipient, task),
            DashboardCommand::PreviewLand(task) => return preview_of(task.as_ref()),
            DashboardCommand::Land { task, squash, message, preview } => {
                let now = preview.is_some().then(|| preview_of(task.as_ref()));
                if let Some(Ok(now)) = now.transpose()?
                    && Some(&now) != preview.as_ref()
                {
                    let cause =
                        "what there is to land has changed since you looked, so nothing more was committed";
                    return Ok(Err(Problem::new(
                        cause,
                        format!("Go back and look again. It now says:\n{now}"),
                    )));
                }
                let message = message.map(|message| format!("--message={}", self.masker.text(&message)));
                return self.run_command(
                    &recipient,
                    "land",
                    message.into_iter().chain(squash.then(|| "--squash".into())),
                    task.as_ref(),
                );
            }
            DashboardCommand::PreviewStart => return Ok(self.preview_start()),
            DashboardCommand::Start if self.can_start() => {
                // The command goes on to say what to type next.
                let shorten = |answer: String| match answer.split_once(background::IS_RUNNING) {
                    Some((notes, _)) => format!("{notes}{} in the background.", background::IS_RUNNING),
                    None => answer,
                };
                return Ok(self.run_command(&recipient, "start", [], None)?.map(shorten));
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
