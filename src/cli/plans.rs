//! Finds the task file for a plan that the user names. Another tool's backlog, or mere requirements, gets one made for it.

use std::path::Path;

use super::project::{self, Project};
use super::ui::output;
use crate::backlog::{self, Document, Imported, Origin, Plan, ReadOptions, Reading, TaskFile, Update};
use crate::model::{Backlog, Problem, ProjectPath, Purpose, Result, State, text};

/// A task file as a start is to find it.
pub struct Choice {
    pub task_file: ProjectPath,
    /// Absent if there is no such file, and the planner is to write one.
    pub backlog: Option<Backlog>,
    /// How the plan was read.
    reading: Option<String>,
    /// What has to be written first, and the sentence that says so.
    import: Option<(TaskFile, String)>,
}

pub struct Plans<'a> {
    pub project: &'a Project,
    pub allow_unknown_fields: bool,
}

impl Choice {
    pub fn print_reading(&self) {
        self.reading.iter().for_each(output::note);
    }

    /// Returns the sentence that says what was written, if anything was.
    pub fn write(&mut self) -> Result<Option<String>> {
        let (Some((mut file, said)), Some(backlog)) = (self.import.take(), &self.backlog) else {
            return Ok(None);
        };
        file.replace(&backlog.text)?;
        Ok(Some(text::one_line(&said)))
    }
}

impl Plans<'_> {
    /// For `looper [FILE]`. It writes nothing.
    pub fn choose(&self, given: Option<&Path>, state: &State) -> Result<Choice> {
        let Some(given) = given else { return self.task_file(self.project.usual_task_file(state)) };
        let name = self.project.named_plan(&backlog::plan_in(&project::as_typed(given)))?;
        let is_in_use = state.backlogs().any(|run| run.task_file == name && !run.is_complete());
        if is_in_use
            || name == self.project.default_task_file()
            || !self.project.root.join(name.as_ref()).exists()
        {
            return self.task_file(name);
        }
        match self.read(&name, None)? {
            Plan::Own(document) => self.follow_origin(name, document),
            Plan::Foreign(imported) => self.import(&name, imported),
            Plan::Requirements(reading) => self.for_requirements(&name, &reading),
        }
    }

    fn read(&self, name: &ProjectPath, tag: Option<&str>) -> Result<Plan> {
        let options =
            ReadOptions { name: name.as_ref(), tag, allow_unknown_fields: self.allow_unknown_fields };
        backlog::read_plan(&self.project.root.join(name.as_ref()), options)
    }

    fn open(&self, name: &ProjectPath) -> TaskFile {
        TaskFile::open(&self.project.root, name, self.allow_unknown_fields)
    }

    fn task_file(&self, task_file: ProjectPath) -> Result<Choice> {
        match self.open(&task_file).document()? {
            Some(document) => self.follow_origin(task_file, document),
            None => Ok(Choice { task_file, backlog: None, reading: None, import: None }),
        }
    }

    /// A task file that was imported takes over the changes of its plan, for as long as that is there.
    fn follow_origin(&self, task_file: ProjectPath, document: Document) -> Result<Choice> {
        let origin = Origin::of(&document.backlog)
            .and_then(|origin| Some((ProjectPath::parse(&origin.file)?, origin.tag)));
        if let Some((plan, tag)) = origin.filter(|(plan, _)| self.project.root.join(plan.as_ref()).exists()) {
            let remedy = |problem: Problem| {
                let remedy = format!(
                    "{} Or delete \"imported_from\" in {task_file}, to go on without it.",
                    problem.remedy
                );
                Problem::new(problem.cause, remedy)
            };
            if let Plan::Foreign(imported) = self.read(&plan, tag.as_deref()).map_err(remedy)? {
                return self.update(task_file, document.backlog, &plan, &imported);
            }
        }
        let reading = document.reading.describe(task_file.as_ref(), &document.backlog.tasks);
        Ok(Choice { task_file, backlog: Some(document.backlog), reading: Some(reading), import: None })
    }

    fn update(
        &self,
        task_file: ProjectPath,
        backlog: Backlog,
        plan: &ProjectPath,
        imported: &Imported,
    ) -> Result<Choice> {
        let update = imported.update(plan.as_ref(), &backlog)?;
        let backlog = update
            .as_ref()
            .map_or(Ok(backlog), |update| backlog::from_text(task_file.as_ref(), &update.text))?;
        let going_on = format!(
            "Going on with {task_file}, which was imported from it: {}.",
            Reading::default().counts(&backlog.tasks)
        );
        let reading = format!(
            "{}\n{}",
            imported.reading.describe(plan.as_ref(), &imported.tasks),
            text::one_line(&going_on)
        );
        let import = update.map(|Update { changes, .. }| {
            let changes = if changes.is_empty() { "no task differs".to_owned() } else { changes.join("; ") };
            (self.open(&task_file), format!("Brought {task_file} up to date with {plan}: {changes}."))
        });
        Ok(Choice { task_file, backlog: Some(backlog), reading: Some(reading), import })
    }

    fn import(&self, plan: &ProjectPath, mut imported: Imported) -> Result<Choice> {
        let is_its_import = |backlog: &Backlog| match Origin::of(backlog) {
            Some(origin) if self.project.root.join(&origin.file).exists() => {
                origin.file == plan.as_ref() && origin.tag == imported.tag
            }
            // The plan has been moved, or the import did not note it.
            _ => imported.is_held_by(backlog),
        };
        let name = format!("{} {}", plan.slug(), imported.tag.as_deref().unwrap_or_default());
        let (task_file, earlier) = self.place_for(&name, is_its_import)?;
        if let Some(backlog) = earlier {
            return self.update(task_file, backlog, plan, &imported);
        }
        imported.purpose.source_files = self.ignored_documents_beside(plan)?;
        let said =
            format!("Imported it into {task_file}, where Looper notes what is done. {plan} stays as it is.");
        let reading = imported.reading.describe(plan.as_ref(), &imported.tasks);
        self.with_text(task_file, &imported.render(Some(plan.as_ref())), reading, said)
    }

    fn for_requirements(&self, plan: &ProjectPath, reading: &Reading) -> Result<Choice> {
        let source = plan.relative_to(self.project.folder.as_ref()).map(String::from).ok_or_else(|| {
            Problem::new(
                format!("{plan} is outside the project's folder"),
                "Move it there, or use `looper add --plan FILE`.",
            )
        })?;
        let (task_file, earlier) =
            self.place_for(&plan.slug(), |backlog| backlog.purpose.source_files.contains(&source))?;
        if earlier.is_some() {
            return self.task_file(task_file);
        }
        let source_files = [vec![source], self.ignored_documents_beside(plan)?].concat();
        let text = backlog::render(&Purpose { source_files, ..Purpose::default() }, &[]);
        let said = format!("The planner will write its tasks into {task_file}.");
        self.with_text(task_file, &text, reading.describe_as_requirements(plan.as_ref()), said)
    }

    /// `to-do.json`, unless another backlog is there. With the backlog, if the file exists.
    fn place_for(
        &self,
        name: &str,
        is_wanted: impl Fn(&Backlog) -> bool,
    ) -> Result<(ProjectPath, Option<Backlog>)> {
        let other = ProjectPath::parse(&format!("to-do.{}.json", text::slug(name)))
            .map(|other| other.inside(self.project.folder.as_ref()));
        let mut free = None;
        for path in [self.project.default_task_file()].into_iter().chain(other.clone()) {
            match self.open(&path).document()?.map(|document| document.backlog) {
                Some(backlog) if is_wanted(&backlog) => return Ok((path, Some(backlog))),
                Some(_) => {}
                None => free = free.or(Some(path)),
            }
        }
        let taken = || format!("{} holds another backlog", other.unwrap_or(self.project.default_task_file()));
        free.map(|path| (path, None)).ok_or_else(|| Problem::new(taken(), "Move it away first."))
    }

    fn with_text(&self, task_file: ProjectPath, text: &str, reading: String, said: String) -> Result<Choice> {
        let backlog = Some(backlog::from_text(task_file.as_ref(), text)?);
        Ok(Choice { backlog, reading: Some(reading), import: Some((self.open(&task_file), said)), task_file })
    }

    /// From the project's folder. No workspace has them, so the task file has to name them.
    fn ignored_documents_beside(&self, plan: &ProjectPath) -> Result<Vec<String>> {
        let folder = plan
            .relative_to(self.project.folder.as_ref())
            .and_then(|path| Some(path.rsplit_once('/')?.0.to_owned()));
        let (Some(folder), Some(repository)) = (folder, &self.project.repository) else {
            return Ok(Vec::new());
        };
        if repository.ignored_among(&[plan.as_ref().into()])?.is_empty() {
            return Ok(Vec::new());
        }
        let names = backlog::documents_beside(&self.project.root.join(plan.as_ref()), false);
        Ok(names.iter().map(|name| format!("{folder}/{name}")).collect())
    }
}
