//! Finds the issues with a label, and claims each for this machine before it gets a run.

use jiff::Timestamp;

use crate::forge::{Approval, Connection, IssueRecord, LastLabelling, Quote, Writers, marked};
use crate::git::PushResult;
use crate::model::{
    FindIssuesRequest, ForgeError, FoundIssue, IssueNumber, Labelling, Problem, text, wording,
};
use crate::operation::context::OperationContext;
use crate::process::crash_point;

const TAKEN: &str = "another Looper has taken it";

impl OperationContext<'_> {
    pub fn find_issues(&self, request: &FindIssuesRequest) -> Result<Vec<FoundIssue>, ForgeError> {
        let (connection, label) = (&*self.machine.forge(&request.watch.link)?, &request.watch.label);
        let mut issues = connection.api.issues_with(label)?;
        issues.retain(|issue| {
            issue.is_open()
                && !issue.is_pull_request()
                && issue.has_label(label)
                && !request.running.contains(&issue.number)
        });
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        let (mut writers, mut found, mut room) = (Writers::new(&*connection.api), Vec::new(), request.room);
        for issue in &issues {
            if room == 0 || self.is_cancelled() {
                break;
            }
            let Some(labelling) = writers.last_labelling(issue, label)? else { continue };
            if request.handled.contains(&(issue.number, labelling.id)) {
                continue;
            }
            let taken = self.take_issue(connection, request, &mut writers, issue, &labelling)?;
            room -= usize::from(taken.is_ok());
            found.push(taken.unwrap_or_else(|why| FoundIssue::Skipped {
                number: issue.number,
                labelling: labelling.id,
                why,
            }));
        }
        Ok(found)
    }

    /// The inner error says why the issue gets no run here.
    fn take_issue(
        &self,
        connection: &Connection,
        request: &FindIssuesRequest,
        writers: &mut Writers,
        record: &IssueRecord,
        labelling: &LastLabelling,
    ) -> Result<Result<FoundIssue, String>, ForgeError> {
        let (repository, number) = (&self.machine.scratch.repository, record.number);
        if !writers.includes(&labelling.by)? {
            let doubt = writers.doubt().map(|doubt| format!(". {doubt}")).unwrap_or_default();
            return Ok(Err(format!(
                "{} labelled it, and is not known to have write access{doubt}",
                text::one_line(&labelling.by)
            )));
        }
        let home = repository.home()?;
        let claimant = text::digest(format!("{} {}", home.repository, home.address).as_bytes());
        let comments = connection.api.comments(number)?;
        let (prefix, slug) = (format!("label {} ", labelling.id), number.slug());
        let marks = writers.marks(&comments)?;
        let answered_by: Vec<_> = marks.iter().filter_map(|mark| mark.strip_prefix(&prefix)).collect();
        // The comment is what a machine with another fork sees. The ref is what settles a race.
        if answered_by.iter().any(|other| *other != claimant) {
            return Ok(Err(TAKEN.into()));
        }
        if let Some(url) = connection.open_pull_for(repository, number)? {
            return Ok(Err(format!("it has an open pull request, {url}")));
        }
        let own = Labelling { label: request.watch.label.clone(), id: labelling.id };
        let (quote, mut postscript) = (Quote::of(record), String::new());
        let objective = match writers.approval(record, labelling)? {
            Approval::Given => writers.objective(record, &comments, Some(own))?,
            Approval::Unknown if quote.is_approved(&marks, labelling) => {
                writers.objective(record, &comments, Some(own))?
            }
            Approval::Unknown => {
                let (problem, shown) = quote.ask_for_approval(labelling);
                postscript = shown;
                Err(problem)
            }
            Approval::EditedSince => Err(Problem::new(
                "its author has no write access, and it has been edited since it was labelled",
                "Read it as it is now, take the label off, and put it on again.",
            )),
        };
        let (base, branch) = connection.start(repository, &slug, &request.promised)?;
        if !self.claim(connection, number, labelling.id, &claimant)? {
            return Ok(Err(TAKEN.into()));
        }
        crash_point("issue claimed");
        if answered_by.is_empty() {
            let said = match &objective {
                Ok(_) => "Looper has taken this issue. It asks here if it has a question, and opens a pull request once its \
                          work has passed the checks."
                    .to_owned(),
                Err(Problem { cause, remedy }) => {
                    wording::escaped(&format!("Looper has not taken this issue: {cause}. {remedy}")) + &postscript
                }
            };
            match connection.api.add_comment(number, &format!("{said}\n\n{}", marked(&(prefix + &claimant))))
            {
                // A locked issue must not keep the others waiting.
                Err(error) if error.status() == Some(403) => return Ok(Err(Problem::from(error).cause)),
                posted => posted?,
            }
            crash_point("comment posted");
        }
        let claimed = objective.map(|(issue, contract)| FoundIssue::Claimed {
            issue,
            contract: contract.masked(&self.machine.masker),
            base,
            branch,
        });
        Ok(claimed.map_err(|problem| format!("{}. {}", problem.cause, problem.remedy)))
    }

    /// Only one push can create a ref. The commit depends on nothing but its claimant, so the winner can push it again.
    fn claim(
        &self,
        connection: &Connection,
        issue: IssueNumber,
        labelling: u64,
        claimant: &str,
    ) -> Result<bool, ForgeError> {
        let (scratch, name) = (&self.machine.scratch, format!("refs/looper-claims/{}-{labelling}", issue.0));
        let (objects, message) = (scratch.objects(), format!("Claimed by {claimant}"));
        let commit =
            objects.write_commit(&objects.write_tree(None, [])?, &[], &message, Timestamp::UNIX_EPOCH)?;
        let pushed = scratch.push(&connection.push_url, &commit, &name)?;
        let holder = scratch.repository.remote_refs(&connection.push_url, &name)?.pop();
        match (holder, pushed) {
            (Some((_, holder)), _) => Ok(holder == commit),
            (None, PushResult::Declined(said)) => Err(Problem::new(
                format!("the forge declines {name}: {said}"),
                "Allow refs/looper-claims/* there.",
            )
            .into()),
            (None, _) => Err(ForgeError::outage(format!("{name} could not be pushed"))),
        }
    }
}
