//! A repository and agents that exist only in memory. A file is only a name, and every operation succeeds unless a test
//! or a check command says otherwise.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::forge::Forge;
use crate::model::*;

/// The check that the planner names unless a test has it name another.
pub const PLANNED_CHECK: &str = "test ! -e broken";

pub type Files = BTreeSet<String>;

/// How a test wants an operation to end.
#[derive(Clone, Debug)]
pub enum Answer {
    /// A worker adds `TASK.txt`, a reviewer is satisfied, and a check goes by its commands. A proof finds a check that fails
    /// without the change, and leaves the change itself to the merge queue.
    Usual,
    /// An agent replies with this, and changes no file.
    Says(Value),
    /// A worker adds each named file, or removes it if the name starts with `-`, and replies with the value.
    Edits(&'static [&'static str], Value),
    /// An agent call fails. A worker has made these edits first.
    Fails(&'static [&'static str], Failure),
    /// This command of a check fails, whatever the files.
    CommandFails(&'static str),
    /// A proof checks the change itself too, and finds this if it passes. A file is a test if its name starts with `test`.
    Finds(Answers),
    NoResult(NoResult),
    /// A worker makes its usual edit, and then its call ends with no result.
    IsCutOff(NoResult),
}

#[derive(Default)]
pub struct World {
    /// A commit's id is its index.
    commits: Vec<Files>,
    pub working_directory: Files,
    /// Every check fails, whatever the files.
    pub is_offline: bool,
    /// What each agent call reports, unless it fails.
    pub usage: Vec<ModelUse>,
    pub forge: Forge,
}

impl World {
    pub fn files(&self, commit: &CommitId) -> &Files {
        &self.commits[usize::from_str_radix(commit.as_ref(), 16).unwrap()]
    }

    pub fn commit(&mut self, files: Files) -> CommitId {
        self.commits.push(files);
        CommitId::try_from(format!("{:040x}", self.commits.len() - 1)).unwrap()
    }

    fn tree(&self, commit: &CommitId) -> TreeId {
        let first_alike = self.commits.iter().position(|files| files == self.files(commit)).unwrap();
        TreeId::try_from(format!("{first_alike:040x}")).unwrap()
    }

    pub fn perform(&mut self, operation: &Operation, answer: Answer) -> Conclusion {
        if let Answer::NoResult(reason) = answer {
            return Conclusion::of(Err(reason));
        }
        let mut conclusion = Conclusion::of(Ok(self.result_of(&operation.request, &answer)));
        if let OperationRequest::Work(request) = &operation.request {
            conclusion.code = Some(self.work(request, &answer));
        }
        if let Answer::IsCutOff(reason) = &answer {
            conclusion.outcome = Err(reason.clone());
        }
        if operation.label.agent.is_some() {
            let has_failed = matches!(answer, Answer::Fails(..));
            conclusion.usage = Usage::of_call(if has_failed { Vec::new() } else { self.usage.clone() });
        }
        conclusion
    }

    fn result_of(&mut self, request: &OperationRequest, answer: &Answer) -> OperationResult {
        use {OperationRequest as Asked, OperationResult as Found};
        match request {
            Asked::Open(_) => {
                let base = self.commit(self.working_directory.clone());
                Found::Open(Ok(self.observe(Line { tip: base.clone(), base })))
            }
            Asked::Observe(request) => Found::Observe(Ok(self.observe(request.line.clone()))),
            Asked::Plan(_) => Found::Plan(reply(answer, json!({"verify": PLANNED_CHECK}))),
            Asked::Work(_) => Found::Work(reply(answer, json!({"status": "done"}))),
            Asked::Diagnose(_) => Found::Diagnose(reply(answer, json!({"verdict": "retry"}))),
            Asked::TaskReview(_) => Found::TaskReview(reply(answer, json!({"complete": true}))),
            Asked::Review(_) => Found::Review(reply(answer, json!({"complete": true}))),
            Asked::Shell(_) => Found::Answer(reply(answer, json!(""))),
            Asked::Merge(request) => {
                let commit = self.commit(self.rebased(&request.work.code, &request.onto));
                let (base, tree) = (request.onto.clone(), self.tree(&commit));
                let mut with_tests =
                    |work: &FinishedWork| (work.task.clone(), self.commit(self.rebased(&work.code, &base)));
                let earlier = request.earlier.iter().map(&mut with_tests).collect();
                Found::Merge(Ok(Candidate {
                    reads_task_id: false,
                    base,
                    commit,
                    tree,
                    earlier,
                    joined: Vec::new(),
                    reserved: Vec::new(),
                }))
            }
            Asked::Prove(request) => Found::Prove(self.prove(request, answer)),
            Asked::Check(request) => Found::Check(self.check(request, answer).map_err(Failure::Command)),
            Asked::FinalCheck(request) => Found::FinalCheck(self.check(request, answer)),
            Asked::Probe(request) => Found::Probe(self.check(request, answer)),
            Asked::Publish(request) if *self.files(&request.from.tip) == self.working_directory => {
                self.working_directory = self.files(&request.to).clone();
                Found::Publish(PublishResult::Written(request.to.clone()))
            }
            Asked::Publish(_) => Found::Publish(PublishResult::Outdated),
            Asked::OpenPullRequest(_, link) => Found::OpenBranch {
                base: self.commit(Files::new()),
                branch: Branch::named("looper/to-do".into()),
                link: link.clone(),
            },
            Asked::Follow(request) => Found::Follow(self.forge.follow(request)),
            Asked::FindIssues(request) => {
                let base = self.commit(Files::new());
                Found::FindIssues(Ok(self.forge.find_issues(request, &base)))
            }
            Asked::MoveBranch(request) if let Err(refusal) = self.forge.push(request) => {
                Found::MoveBranch(Err(refusal))
            }
            Asked::MoveBranch(MoveBranchRequest { from, to, deliveries, .. }) => {
                let (commit, parent, attempt) =
                    (to.clone(), from.tip.clone(), deliveries.last().unwrap().attempt.clone());
                Found::MoveBranch(Ok(vec![BranchCommit { commit, parent, attempt, is_rewritten: false }]))
            }
            Asked::Regenerate(_) => Found::Regenerate(Ok(())),
            Asked::Format(_) => Found::Format(Formatted::Passed),
            Asked::ReadRequirements(request) => Found::ReadRequirements(request.known.clone()),
            other => panic!("the harness cannot perform {other:?}"),
        }
    }

    fn observe(&mut self, mut line: Line) -> Observation {
        let edited: Vec<_> =
            self.files(&line.tip).symmetric_difference(&self.working_directory).cloned().collect();
        if !edited.is_empty() {
            line.tip = self.commit(self.working_directory.clone());
        }
        let checkout = Checkout { published: line.tip.clone(), head: None, diverged: false };
        Observation {
            line,
            branch: None,
            checkout,
            edited,
            lost: Vec::new(),
            partly_lost: Vec::new(),
            removed: Vec::new(),
            cleared: Vec::new(),
            overruled: Vec::new(),
            reverted: Vec::new(),
            withheld: Vec::new(),
        }
    }

    fn rebased(&self, code: &Code, onto: &CommitId) -> Files {
        let (base, head) = (self.files(&code.base), self.files(&code.head));
        &(self.files(onto) - &(base - head)) | &(head - base)
    }

    fn work(
        &mut self,
        WorkRequest { onto, code, task, tests_first, .. }: &WorkRequest,
        answer: &Answer,
    ) -> Code {
        let saved = code.as_ref().or(tests_first.last().map(|work| &work.code));
        let mut files = saved.map_or(self.files(onto).clone(), |saved| self.rebased(saved, onto));
        if let Answer::Usual | Answer::IsCutOff(_) = answer {
            files.insert(format!("{}.txt", task.id));
        }
        if let Answer::Edits(edits, _) | Answer::Fails(edits, _) = answer {
            for edit in *edits {
                match edit.strip_prefix('-') {
                    Some(name) => files.remove(name),
                    None => files.insert((*edit).to_owned()),
                };
            }
        }
        let edited = files != *self.files(onto);
        Code {
            kept_in: None,
            base: onto.clone(),
            head: self.commit(files),
            edited,
            conflicted: false,
            withheld: Vec::new(),
        }
    }

    #[expect(clippy::result_large_err, reason = "it is the type that an operation's result holds")]
    fn prove(&self, request: &ProofRequest, answer: &Answer) -> Result<Proved, FailedProof> {
        let changed: Vec<_> =
            self.files(&request.base).symmetric_difference(self.files(&request.check.commit)).collect();
        let [has_tests, has_code] =
            [true, false].map(|side| changed.iter().any(|name| name.starts_with("test") == side));
        let Answer::Finds(answers) = answer else {
            return Ok(Proved { answers: red_to_green(), pass: None, has_tests });
        };
        match self.check(&request.check, answer) {
            Ok(pass) => Ok(Proved { answers: answers.clone(), pass: Some(pass), has_tests }),
            Err(failure) => Err(FailedProof { failure: Failure::Command(failure), has_tests, has_code }),
        }
    }

    #[expect(clippy::result_large_err, reason = "it is the type that an operation's result holds")]
    fn check(&self, request: &CheckRequest, answer: &Answer) -> Result<Pass, CommandFailure> {
        if let Answer::Fails(_, Failure::Command(failure)) = answer {
            return Err(failure.clone());
        }
        let setup = request.command_set.commands.setup.clone();
        let setup_step = setup.clone().map(|command| CheckCommand { source: CommandSource::Setup, command });
        let fails = |step: &&CheckCommand| {
            self.is_offline
                || matches!(answer, Answer::CommandFails(command) if *command == step.command)
                || !passes(&step.command, self.files(&request.commit))
        };
        if let Some(CheckCommand { source, command }) = setup_step.iter().chain(&request.checks).find(fails) {
            return Err(CommandFailure {
                denial: None,
                missing_file: None,
                source: source.clone(),
                command: command.clone(),
                ending: Ending::Exited(if command == "no-such-program" { 127 } else { 1 }),
                changed: Vec::new(),
                excerpt: String::new(),
                log: String::new(),
            });
        }
        let passed = |command| CommandResult { command, exit_code: 0, skipped: false, seconds: 1.0 };
        Ok(Pass {
            tree: Some(self.tree(&request.commit)),
            setup: setup.map(passed),
            checks: request.checks.iter().map(|check| passed(check.command.clone())).collect(),
            is_fresh: true,
            cache: Cache::Cold,
            ..Pass::default()
        })
    }
}

pub fn red_to_green() -> Answers {
    Answers {
        facts: ProofFacts { red_check: Some("test".into()), ..ProofFacts::default() },
        ..Answers::default()
    }
}

/// `test -e FILE` and `test ! -e FILE` do what they say, `no-such-program` fails, and any other command passes.
fn passes(command: &str, files: &Files) -> bool {
    match command.split(' ').collect::<Vec<_>>()[..] {
        ["test", "-e", name] => files.contains(name),
        ["test", "!", "-e", name] => !files.contains(name),
        _ => command != "no-such-program",
    }
}

#[expect(clippy::result_large_err, reason = "it is the type that an operation's result holds")]
fn reply<T: serde::de::DeserializeOwned>(answer: &Answer, usual: Value) -> Result<T, Failure> {
    let value = match answer {
        Answer::Fails(_, failure) => return Err(failure.clone()),
        Answer::Says(value) | Answer::Edits(_, value) => value.clone(),
        _ => usual,
    };
    Ok(serde_json::from_value(value).unwrap())
}
