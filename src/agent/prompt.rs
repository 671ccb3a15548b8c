//! Fills in the prompts. What is small goes inline; what is large becomes a file outside the workspace,
//! where the agent can read it and no snapshot can take it.

use std::fs;
use std::path::Path;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use crate::model::{
    BacklogSummary, BlockedTasks, CommandFailure, Context, Convention, Dependency, Document, Finding,
    OperationKind, PlanRequest, ProjectPath, Result, ReviewRequest, ScheduleAction, ScheduledTask, Status,
    TaskReviewRequest, TaskSpec, UnmarkedConflict, WorkRequest, text,
};

const TEMPLATES: &[(&str, &str)] = &[
    ("plan", include_str!("prompts/plan.md")),
    ("correct", include_str!("prompts/correct.md")),
    ("work", include_str!("prompts/work.md")),
    ("report", include_str!("prompts/report.md")),
    ("diagnose", include_str!("prompts/diagnose.md")),
    ("review", include_str!("prompts/review.md")),
    ("task_review", include_str!("prompts/task_review.md")),
    ("consult", include_str!("prompts/consult.md")),
    ("parts", include_str!("prompts/parts.md")),
    ("ask", include_str!("prompts/ask.md")),
];

/// The most text that goes inline, so that prompts stay near their targets.
const INLINE_FOR_PLANNER: usize = 700;
const INLINE: usize = 6 << 10;

pub struct PromptBuilder<'a> {
    pub context_dir: &'a Path,
    pub task_file: &'a ProjectPath,
    pub folder: &'a str,
    /// Requirements that take the place of the workspace's files of those names.
    pub uncommitted: &'a [Document],
}

/// What the operation found while it prepared the workspace.
#[derive(Default)]
pub struct PromptInputs {
    /// Files that conflict with newer work. Most now hold markers.
    pub conflicts: Vec<String>,
    pub unmarked_conflicts: Vec<UnmarkedConflict>,
    /// Files in which its lines were put together with those that newer work adds at the same place.
    pub joined: Vec<String>,
    pub failed_setup: Option<(CommandFailure, Vec<u8>)>,
    /// The full log of the attempt's last failure, unless it was pruned.
    pub failure_log: Option<Vec<u8>>,
    pub red_base_log: Option<Vec<u8>>,
    /// The attempt's change so far, or the part of it that may weaken the checks.
    pub patch: Option<Vec<u8>>,
    pub schedule_inputs: Option<ScheduleInputs>,
    pub review: Option<TaskReviewRequest>,
    /// For a call that gives a commit message.
    pub convention: Option<Convention>,
    /// The files that say how to work in this repository.
    pub guides: Vec<String>,
    pub dependencies: Vec<DependencyFiles>,
    /// For a review.
    pub diff_summary: String,
}

#[derive(serde::Serialize)]
pub struct DependencyFiles {
    pub dependency: Dependency,
    /// The first few that it changed.
    pub files: String,
}

/// What a schedule adds to the prompt of its task.
pub struct ScheduleInputs {
    pub scheduled: ScheduledTask,
    /// Its progress file and included files, each with its content if it exists.
    pub files: Vec<(ProjectPath, Option<Vec<u8>>)>,
    pub summaries: Vec<String>,
}

/// A requirement file in the user's version.
pub struct Requirement {
    pub path: String,
    pub content: Option<Vec<u8>>,
    pub edited_by_agents: bool,
}

impl PromptBuilder<'_> {
    /// `backlog` is the text of the task file, where there is one.
    pub fn plan(&self, request: &PlanRequest, documents: &[String], backlog: Option<&str>) -> Result<String> {
        const DOCUMENTS_NAMED: usize = 12;
        if let Some(failed) = &request.failed_command {
            let (failure, guidance) = (failed.to_string(), self.guidance(&request.notes)?);
            let tasks = request.backlog.as_ref().map(task_list);
            return self.render("correct", context! { request => Serde(request), may_replace_check => failed.could_not_start(), failure, guidance, tasks });
        }
        let backlog = backlog
            .map(|text| self.attach("backlog.json", text.as_bytes(), INLINE_FOR_PLANNER))
            .transpose()?;
        let to_plan = serde_json::to_vec(&request.to_plan).cannot("list the tasks")?;
        let to_plan = self.attach("tasks-to-plan.json", &to_plan, INLINE_FOR_PLANNER)?;
        let documents = &documents[..documents.len().min(DOCUMENTS_NAMED)];
        let import = request
            .import
            .as_ref()
            .map(|import| self.attach("import.md", import.text.as_bytes(), INLINE))
            .transpose()?;
        let guidance = self.guidance(&request.notes)?;
        let validation = request.backlog.as_ref().map_or("", |brief| &brief.purpose.validation);
        let validation = self.unless_empty("validation.md", validation, INLINE_FOR_PLANNER)?;
        self.render( OperationKind::Plan, context! { request => Serde(request), documents => Serde(documents), backlog, to_plan, import, guidance, validation },
        )
    }

    /// Copies both versions of each to files that the agent can read.
    fn both_versions(&self, conflicts: &[UnmarkedConflict]) -> Result<Vec<Value>> {
        let describe = |(number, conflict): (usize, &UnmarkedConflict)| {
            let name = conflict.path.rsplit('/').next().unwrap_or_default();
            let name = &name[name.ceil_char_boundary(name.len().saturating_sub(100))..];
            let copy = |side, content: &Option<Vec<u8>>| {
                content
                    .as_ref()
                    .map(|content| self.file(&format!("{number}-{side}-{name}"), content))
                    .transpose()
            };
            let (accepted, task) = (copy("accepted", &conflict.accepted)?, copy("task", &conflict.task)?);
            let UnmarkedConflict { path, is_lock_file, shows_accepted, .. } = conflict;
            Ok(
                context! { path, is_lock_file => *is_lock_file, shows_accepted => *shows_accepted, accepted, task },
            )
        };
        (1..).zip(conflicts).map(describe).collect()
    }

    /// For a worker, a report, a diagnosis or a task's review. `task` is the task as the task file has it.
    pub fn attempt(
        &self,
        role: OperationKind,
        request: &WorkRequest,
        task: &str,
        inputs: &PromptInputs,
    ) -> Result<String> {
        let notes = (!request.purpose.other.is_empty())
            .then(|| serde_json::to_vec(&request.purpose.other))
            .transpose();
        let notes = notes.cannot("encode the backlog's notes")?;
        let patch_room = if inputs.review.is_some() { INLINE } else { INLINE / 2 };
        let values = context! {
            request => Serde(request),
            task => self.attach("task.json", task.as_bytes(), INLINE)?,
            notes => notes.map(|notes| self.attach("backlog-notes.json", &notes, INLINE / 4)).transpose()?,
            failure => request.last_failure.as_ref().map(|last_failure| last_failure.failure.to_string()),
            failure_log => inputs.failure_log.as_ref().map(|log| self.file("failure.log", log)).transpose()?,
            convention => Serde(&inputs.convention),
            conflicts => Serde(&inputs.conflicts),
            unmarked => self.both_versions(&inputs.unmarked_conflicts)?,
            joined => Serde(&inputs.joined),
            guides => Serde(&inputs.guides),
            dependencies => Serde(&inputs.dependencies),
            diff_summary => &inputs.diff_summary,
            base => inputs.review.as_ref().map(|review| review.base.to_string()),
            schedule => inputs.schedule_inputs.as_ref().map(|schedule_inputs| self.schedule(schedule_inputs)).transpose()?,
            document => self.unless_empty("plan.md", &request.purpose.document, INLINE / 2)?,
            patch => inputs.patch.as_ref().map(|patch| self.attach("change.diff", patch, patch_room)).transpose()?,
            guidance => self.guidance(&request.notes)?,
            history => self.list("findings.json", &request.history)?,
            red_base => request.red_base.as_ref().map(|last_failure| last_failure.failure.to_string()),
            red_base_log => inputs.red_base_log.as_ref().map(|log| self.file("red-base.log", log)).transpose()?,
            withheld => request.code.iter().flat_map(|code| &code.withheld).map(ToString::to_string).collect::<Vec<_>>(),
            failed_setup => self.failed_setup(inputs)?,
            proof => inputs.review.as_ref().map(|review| &review.proof),
            output => inputs.review.as_ref().map(|review| &review.output),
            rejection => inputs.review.as_ref().and_then(|review| review.rejection.as_ref()),
        };
        let prompt = self.render(role, values)?;
        // An agent takes a slash command only at the very start. A repair is not to run it again.
        Ok(match inputs.schedule_inputs.as_ref().map(|schedule_inputs| &schedule_inputs.scheduled.action) {
            Some(ScheduleAction::Prompt { text })
                if text.starts_with('/') && role == OperationKind::Work && request.last_failure.is_none() =>
            {
                format!("{text}\n\n{prompt}")
            }
            _ => prompt,
        })
    }

    fn schedule(&self, ScheduleInputs { scheduled, files, summaries }: &ScheduleInputs) -> Result<Value> {
        /// No longer than "please go on with the next thing", in any language.
        const TERSE: usize = 40;
        let file = |(index, (path, content)): (usize, &(ProjectPath, Option<Vec<u8>>))| {
            let content = content.as_ref().map(|content| {
                self.attach(&format!("included-{}", index + 1), content, INLINE / files.len())
            });
            Ok(context! { path => path.as_ref(), content => content.transpose()? })
        };
        let items = if scheduled.items.is_empty() {
            String::new()
        } else {
            format!("{:#}", serde_json::json!(scheduled.items))
        };
        Ok(context! {
        terms => Serde(&scheduled.options),
        is_terse => matches!(&scheduled.action, ScheduleAction::Prompt { text } if text.chars().count() <= TERSE && !text.starts_with('/')),
        items => self.unless_empty("items.json", &items, INLINE)?,
        summaries => self.unless_empty("summaries.txt", &summaries.join("\n\n"), INLINE)?,
        files => files.iter().enumerate().map(file).collect::<Result<Vec<_>>>()?,
        })
    }

    pub fn review(
        &self,
        request: &ReviewRequest,
        backlog: &str,
        requirements: &[Requirement],
        inputs: &PromptInputs,
    ) -> Result<String> {
        let mut shown = Vec::new();
        for (index, Requirement { path, content, edited_by_agents }) in requirements.iter().enumerate() {
            let name = format!("requirement-{}-{}", index + 1, path.rsplit('/').next().unwrap_or_default());
            let content =
                content.as_ref().map(|content| self.attach(&name, content, INLINE / requirements.len()));
            shown.push(context! { path, edited_by_agents, content => content.transpose()? });
        }
        let import = |(index, import): (usize, &Document)| {
            let content = self.attach(
                &format!("import-{}.md", index + 1),
                import.text.as_bytes(),
                INLINE / request.imports.len(),
            )?;
            Ok(context! { path => &import.name, edited_by_agents => false, content })
        };
        shown.extend(request.imports.iter().enumerate().map(import).collect::<Result<Vec<_>>>()?);
        let values = context! {
            request => Serde(request),
            requirements => shown,
            criteria => self.unless_empty("criteria.md", request.criteria.as_ref().map_or("", |criteria| &criteria.text), INLINE)?,
            backlog => self.attach("backlog.json", backlog.as_bytes(), INLINE / 2)?,
            tasks => task_list(&request.backlog),
            guides => Serde(&inputs.guides),
            diff_summary => &inputs.diff_summary,
            leads => self.list("leads.json", &request.leads)?,
            guidance => self.guidance(&request.notes)?,
            interim => request.is_interim,
            failed_setup => self.failed_setup(inputs)?,
        };
        self.render(OperationKind::Review, values)
    }

    pub fn blocked_tasks(&self, request: &BlockedTasks) -> Result<String> {
        let cases = serde_json::to_vec_pretty(&request.cases).cannot("encode the blocked tasks")?;
        let (cases, guidance) =
            (self.attach("blocked.json", &cases, INLINE)?, self.guidance(&request.notes)?);
        self.render(OperationKind::Consult, context! { request => Serde(request), cases, guidance })
    }

    fn guidance(&self, notes: &[String]) -> Result<Option<Value>> {
        self.unless_empty("notes.txt", &notes.join("\n\n"), INLINE)
    }

    fn unless_empty(&self, name: &str, text: &str, limit: usize) -> Result<Option<Value>> {
        (!text.is_empty()).then(|| self.attach(name, text.as_bytes(), limit)).transpose()
    }

    fn list(&self, name: &str, findings: &[Finding]) -> Result<Option<Value>> {
        let text = serde_json::to_vec_pretty(findings).cannot("encode the findings")?;
        (!findings.is_empty()).then(|| self.attach(name, &text, INLINE / 4)).transpose()
    }

    fn failed_setup(&self, inputs: &PromptInputs) -> Result<Option<Value>> {
        let Some((failure, log)) = &inputs.failed_setup else { return Ok(None) };
        Ok(Some(
            context! { what => failure.to_string(), excerpt => &failure.excerpt, log => self.file("setup.log", log)? },
        ))
    }

    fn attach(&self, name: &str, content: &[u8], limit: usize) -> Result<Value> {
        Ok(match std::str::from_utf8(content) {
            Ok(text) if text.len() <= limit => {
                context! { text, file => () }
            }
            _ => context! { file => self.file(name, content)? },
        })
    }

    fn file(&self, name: &str, content: &[u8]) -> Result<String> {
        let path = self.context_dir.join(name);
        fs::write(&path, content).cannot_at("write", &path)?;
        Ok(path.display().to_string())
    }

    fn render(&self, template: impl ToString, values: Value) -> Result<String> {
        const ACTION: &str = "build the prompt";
        let mut templates = Environment::new();
        templates.set_syntax(
            SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build().cannot(ACTION)?,
        );
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.add_filter("fenced", fenced);
        let task_file = self.task_file.as_ref();
        templates.add_global(
            "task_file",
            task_file.strip_prefix(&format!("{}/", self.folder)).unwrap_or(task_file),
        );
        let newer = |(index, Document { name, text }): (usize, &Document)| {
            let (file, room) = (format!("uncommitted-{}.md", index + 1), INLINE / self.uncommitted.len());
            Ok(context! { path => name, content => self.attach(&file, text.as_bytes(), room)? })
        };
        templates.add_global(
            "uncommitted",
            self.uncommitted.iter().enumerate().map(newer).collect::<Result<Vec<_>>>()?,
        );
        templates.add_global("folder", self.folder);
        templates.add_global("is_checklist", self.task_file.is_checklist());
        for (name, source) in TEMPLATES {
            templates.add_template(name, source).cannot(ACTION)?;
        }
        let prompt = templates
            .get_template(&template.to_string())
            .and_then(|template| template.render(values))
            .cannot(ACTION)?;
        // A check's output may hold NUL, which no argument can.
        Ok(prompt.replace('\0', "\u{fffd}"))
    }
}

/// A line for each of the first tasks, the unfinished ones ahead, and how many more there are.
fn task_list(backlog: &BacklogSummary) -> String {
    const SHOWN: usize = 30;
    let mut tasks: Vec<_> = backlog.tasks.iter().collect();
    tasks.sort_by_key(|task| task.status == Status::Done);
    let line = |task: &&TaskSpec| {
        format!("{} ({}): {}\n", task.id, task.status, text::subject(&task.contract.title))
    };
    let more = (tasks.len() > SHOWN).then(|| format!("and {} more", tasks.len() - SHOWN));
    tasks.iter().take(SHOWN).map(line).chain(more).collect()
}

/// A fence that the text cannot close.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}
