//! Which work and which of the user's files `looper land` commits.

use crate::backlog::is_plainly_a_requirement;
use crate::cli::project::Project;
use crate::git::Scratch;
use crate::model::{Line, Problem, ProjectPath, Result, Run, TaskId, TreeId, text};
use crate::workspace::{Head, Landing, Observed, UserCheckout, Work};

pub struct Choice<'a> {
    pub series: Vec<Landing<'a>>,
    /// What the user would not expect of it.
    pub remarks: Vec<String>,
}

pub fn choose<'r>(
    project: &Project,
    scratch: &Scratch,
    head: &Head,
    run: &'r Run,
    earlier: &'r [Run],
    named: &[TaskId],
) -> Result<Choice<'r>> {
    named.iter().try_for_each(|id| require_finished(run, id))?;
    let (mut lacking, mut line) = (Vec::new(), None);
    for one in earlier.iter().chain([run]) {
        let own = head.lacks(one, usize::MAX)?;
        match (!own.is_empty()).then(|| line_in_place(project, scratch, one)) {
            Some(Ok(found)) => {
                lacking.extend(own);
                line = found.map(|found| (one, found));
            }
            Some(Err(problem)) if one.id == run.id => return Err(problem),
            _ => {}
        }
    }
    let mut remarks = Vec::new();
    let end = scratch.objects().tree_of(line.as_ref().map_or(&run.line.tip, |(_, line)| &line.tip))?;
    let start = match line {
        Some((run, line)) => with_requirements(scratch, head, run, &lacking, &line, &mut remarks)?,
        None => head.tree.clone(),
    };
    let is_named = |work: &Work| work.run.id == run.id && named.contains(work.id());
    let series = head.plan(&lacking, &start, &end, |work| {
        if named.is_empty() { !is_sent_back(work) } else { is_named(work) }
    })?;
    let ids = |works: &mut dyn Iterator<Item = &Work>| {
        Some(text::list(works.map(Work::id))).filter(|ids| !ids.is_empty())
    };
    let landed = || series.iter().map(|landing| &landing.origin);
    if let Some(ids) = ids(&mut landed().filter(|work| is_sent_back(work))) {
        return Err(being_reworked(&ids, "and other work is built on it"));
    }
    if series.is_empty() {
        remarks.clear();
    }
    let held_back = ids(&mut lacking.iter().filter(|work| named.is_empty() && is_sent_back(work)));
    remarks.extend(held_back.map(|ids| format!("Left for after its rework: {ids}.")));
    let added = ids(&mut landed().filter(|work| !named.is_empty() && !is_named(work)));
    remarks.extend(added.map(|ids| format!("That depends on {ids}, which is landed too.")));
    Ok(Choice { series, remarks })
}

fn is_sent_back(work: &Work) -> bool {
    work.task().is_some_and(|task| task.redo.is_some())
}

fn being_reworked(ids: &str, more: &str) -> Problem {
    Problem::new(
        format!("you have sent {ids} back, {more}"),
        "Nothing was committed. Run `looper` to have it reworked, `looper cancel` the rework, or name other tasks.",
    )
}

fn require_finished(run: &Run, id: &TaskId) -> Result<()> {
    match run.task(id).ok_or_else(|| id.unknown_among(run.tasks.keys()))? {
        task if task.redo.is_some() => Err(being_reworked(&id.to_string(), "and its rework is not done")),
        task if task.integrations.is_empty() => Err(Problem::new(
            format!("{id} has no finished work to land"),
            "`looper status` shows where it stands.",
        )),
        _ => Ok(()),
    }
}

/// An edit of a file such as the README may be about anything, and one that the planner found may be private. So a
/// file is taken only if its name shows that it states requirements, or if it is new and the user has named it.
fn with_requirements(
    scratch: &Scratch,
    head: &Head,
    run: &Run,
    lacking: &[Work],
    line: &Line,
    remarks: &mut Vec<String>,
) -> Result<TreeId> {
    let (objects, requirements) = (scratch.objects(), run.requirement_files());
    let changes = objects.diff(&head.tree, &head.with_requirements(lacking, line, &requirements)?)?;
    let is_planners_choice = |path: &str| {
        let mut chosen = run.planning.chosen_sources.iter().filter_map(|name| ProjectPath::parse(name));
        chosen.any(|name| name.inside(run.folder.as_ref()).as_ref() == path)
    };
    let (taken, left): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| {
        let path = change.path.to_string();
        is_plainly_a_requirement(&path) || (change.old.is_none() && !is_planners_choice(&path))
    });
    if run.task_file.is_checklist() && objects.entry(&head.tree, run.task_file.as_ref().as_bytes())?.is_none()
    {
        remarks.push(format!(
            "{} stays uncommitted, since Looper goes on writing to it. Commit it if your team should have it.",
            run.task_file
        ));
    }
    if !taken.is_empty() {
        let names = text::list(taken.iter().map(|change| &change.path));
        remarks.push(format!("The first commit also has your {names}, on which the work rests."));
    }
    if !left.is_empty() {
        let names = text::list(left.iter().map(|change| &change.path));
        remarks.push(format!(
            "Your edits of {names} stay uncommitted, since they may be about more than this work."
        ));
    }
    objects.write_tree(Some(&head.tree), taken.into_iter().map(|change| (change.path, change.new)))
}

/// The run's line up to the working directory as it is now, if it delivers there. Any branch will do, but work that the
/// user has thrown out of the directory is not committed.
fn line_in_place(project: &Project, scratch: &Scratch, run: &Run) -> Result<Option<Line>> {
    let Some(directory) = run.destination.working_directory() else { return Ok(None) };
    let (repository, folder) = (&scratch.repository, scratch.temporary_folder()?);
    let checkout = directory
        .checkouts
        .get(&repository.checkout_id()?)
        .filter(|checkout| checkout.published == run.line.tip);
    let user = UserCheckout::new(scratch, folder.path().join("index"), &run.task_file);
    let look =
        |checkout| user.follow_line(&run.line, repository.branch()?.as_deref(), Some(checkout), None, None);
    let problem = match checkout.map(look).transpose()? {
        Some(Observed::Current { observation, .. }) => return Ok(Some(observation.line)),
        Some(Observed::Held(attention)) => attention.to_problem(),
        None => Problem::new(
            "this working directory does not have the finished work yet",
            "Run `looper restore` first.",
        ),
    };
    if project.state()?.current.as_ref() == Some(&run.id) {
        return Err(problem);
    }
    let id = &run.id;
    Err(Problem::new(
        format!("the working directory no longer holds the work of run {id}"),
        format!("`looper diff --run {id}` shows that work."),
    ))
}
