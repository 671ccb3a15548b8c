//! A make-believe repository, checkout and agents. It knows the truth that the engine has to find out.

use std::collections::{BTreeMap, HashMap, HashSet};

use fastrand::Rng;

use super::user::random_tasks;
use crate::model::*;

/// A file for each task that has done something, and one for the user.
pub type Files = BTreeMap<String, Content>;

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Work { contract: ContractHash, flaw: Option<Flaw> },
    UserEdit(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Flaw {
    Broken,
    /// Passes alone, and fails beside this other task's file.
    ClashesWith(String),
    ConflictsWith(String),
    NeedsCache,
    /// Passes, since it took a test out.
    Weakens(u32),
}

pub const USER_FILE: &str = "the user's";

pub struct World {
    rng: Rng,
    has_cache: bool,
    /// Faults outside the tasks have stopped.
    pub calm: bool,
    /// Setup and every check fail, whatever the files.
    pub machine_is_broken: bool,
    commits: HashMap<CommitId, Files>,
    pub checkout: Files,
    pub user_edits: u32,
    /// What every `--when` command prints.
    pub items: Vec<String>,
    /// Each tree with the commands that have passed on it.
    passed: HashMap<TreeId, HashSet<String>>,
    passed_cold: HashSet<TreeId>,
    pub approved: HashSet<CommitId>,
    /// Failures that were the attempt's own, and so may cost it a repair.
    pub own_failures: HashMap<AttemptId, u32>,
}

impl World {
    pub fn new(mut rng: Rng) -> Self {
        Self {
            has_cache: rng.u8(..3) > 0,
            rng,
            calm: false,
            machine_is_broken: false,
            commits: HashMap::new(),
            checkout: Files::new(),
            user_edits: 0,
            items: vec!["first".into(), "second".into()],
            passed: HashMap::new(),
            passed_cold: HashSet::new(),
            approved: HashSet::new(),
            own_failures: HashMap::new(),
        }
    }

    pub fn files(&self, commit: &CommitId) -> &Files {
        &self.commits[commit]
    }

    fn tree(&self, commit: &CommitId) -> TreeId {
        let digest = text::digest(format!("{:?}", self.files(commit)).as_bytes());
        TreeId::try_from(format!("{digest:0<40}")).unwrap()
    }

    pub fn has_passed(&self, commit: &CommitId, command: &str) -> bool {
        self.passed.get(&self.tree(commit)).is_some_and(|commands| commands.contains(command))
    }

    pub fn has_passed_cold(&self, commit: &CommitId) -> bool {
        self.passed_cold.contains(&self.tree(commit))
    }

    fn commit(&mut self, files: Files) -> CommitId {
        let id = CommitId::try_from(format!("{:010x}{}", self.commits.len(), "0".repeat(30))).unwrap();
        self.commits.insert(id.clone(), files);
        id
    }

    pub fn empty_commit(&mut self) -> CommitId {
        self.commit(Files::new())
    }

    fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }

    pub fn edit_checkout(&mut self) {
        self.user_edits += 1;
        self.checkout.insert(USER_FILE.into(), Content::UserEdit(self.user_edits));
    }

    /// A crash leaves a publication not begun, half done or done.
    pub fn cut_short(&mut self, operation: &Operation) {
        if let Job::Publish(job) = &operation.job
            && self.may_write(job)
        {
            let files = self.rng.usize(..3);
            self.write(job, files);
        }
    }

    pub fn perform(&mut self, operation: &Operation) -> Conclusion {
        let label = &operation.label;
        let calls_agent = label.agent.is_some();
        let mut code = None;
        let outcome = match &operation.job {
            _ if !self.calm && self.one_in(60) => Outcome::Fault(Problem::of_machine("the disk is full")),
            _ if !self.calm && calls_agent && self.one_in(15) => Outcome::Transient("overloaded".into()),
            _ if !self.calm && calls_agent && self.one_in(40) => {
                Outcome::UsageLimit { message: "used up".into(), resets_at: None }
            }
            _ if !self.calm && calls_agent && self.one_in(60) => {
                Outcome::Refused(Problem::of_machine("no credit"))
            }
            Job::Work(job) if self.machine_is_broken && job.toolchain.proven => {
                Outcome::SetupFailed(failure_of(CommandSource::Setup, "install"))
            }
            _ if calls_agent && self.one_in(12) => {
                self.blame(label, Failure::InvalidReply { problem: "prose".into() })
            }
            Job::Observe(job) => self.observe(job),
            Job::Plan(job) => self.plan(job),
            Job::Work(job) => {
                code = Some(self.work(label, job));
                self.reply(label)
            }
            Job::Report(_) => self.reply(label),
            Job::Diagnose(_) => Outcome::Diagnosed(serde_json::from_value(self.diagnosis()).unwrap()),
            Job::Merge(job) => self.merge(label, job),
            Job::Check(job) | Job::Probe(job) => self.check(label, job),
            Job::Publish(job) if self.may_write(job) => {
                self.write(job, usize::MAX);
                Outcome::Published(job.to.clone())
            }
            Job::Deliver(job) => Outcome::Published(job.to.clone()),
            Job::Publish(_) => Outcome::Outdated,
            Job::Review(job) | Job::InterimReview(job) => self.review(job),
            Job::Consult(_) => Outcome::Advised(serde_json::from_value(self.diagnosis()).unwrap()),
            Job::Ask(_) | Job::Shell(_) if self.calm || !self.one_in(4) => {
                Outcome::Answered("So it is.".into())
            }
            Job::Ask(job) | Job::Shell(job) => {
                Outcome::Failed(Failure::Command(failure_of(CommandSource::Task(job.task.id.clone()), "try")))
            }
            Job::Poll(_) => Outcome::Polled(Ok(self.items.clone())),
            Job::CleanUp(_) | Job::Hook(_) | Job::Postrun(_) => Outcome::Attended(None),
        };
        Conclusion {
            code,
            usage: Usage { calls: calls_agent.into(), ..Usage::default() },
            ..Conclusion::of(outcome)
        }
    }

    fn blame(&mut self, label: &Label, failure: Failure) -> Outcome {
        if let Some(attempt) = &label.attempt {
            *self.own_failures.entry(attempt.clone()).or_default() += 1;
        }
        Outcome::Failed(failure)
    }

    fn observe(&mut self, job: &ObserveJob) -> Outcome {
        let mut line = match job {
            ObserveJob::Open { .. } | ObserveJob::OpenBranch { .. } => {
                let base = self.commit(Files::new());
                Line { tip: base.clone(), base }
            }
            ObserveJob::Follow { line, .. } => line.clone(),
        };
        if *self.files(&line.tip) != self.checkout {
            let without_user = |files: &Files| {
                files
                    .iter()
                    .filter(|(name, _)| *name != USER_FILE)
                    .map(|(n, c)| (n.clone(), c.clone()))
                    .collect::<Files>()
            };
            assert_eq!(
                without_user(self.files(&line.tip)),
                without_user(&self.checkout),
                "work is taken for an edit"
            );
            line.tip = self.commit(self.checkout.clone());
        }
        let checkout = Checkout { published: line.tip.clone(), head: None, diverged: false };
        Outcome::Observed(Observation {
            line,
            branch: None,
            checkout,
            edited: vec![USER_FILE.into()],
            lost: Vec::new(),
            overruled: Vec::new(),
            withheld: Vec::new(),
        })
    }

    fn changes(&self, job: &PublishJob) -> Vec<(String, Content)> {
        let from = self.files(&job.from.tip);
        self.files(&job.to).clone().into_iter().filter(|(name, new)| from.get(name) != Some(new)).collect()
    }

    fn may_write(&self, job: &PublishJob) -> bool {
        match job.mode {
            PublishMode::Exact => self.checkout == *self.files(&job.from.tip),
            PublishMode::Around => true,
            PublishMode::Resume => {
                self.changes(job).iter().any(|(name, new)| self.checkout.get(name) == Some(new))
            }
        }
    }

    fn write(&mut self, job: &PublishJob, most: usize) {
        self.checkout.extend(self.changes(job).into_iter().take(most));
    }

    fn plan(&mut self, job: &PlanJob) -> Outcome {
        let draft = if job.backlog.is_none() || job.import.is_some() {
            random_tasks(&mut self.rng)
        } else {
            Vec::new()
        };
        let scope = |id: &TaskId| PlannedScope {
            task_id: id.clone(),
            writes: (0..self.rng.u8(..2)).map(|_| format!("folder{}/**", self.rng.u8(..3))).collect(),
            resources: (0..self.rng.u8(..5) / 4).map(|_| "database".into()).collect(),
            verify: format!("test {id}"),
            only_after: None,
        };
        let scopes = job.to_plan.iter().chain(draft.iter().map(|task| &task.id)).map(scope).collect();
        let planned = |task: TaskSpec| PlannedTask {
            id: task.id,
            title: task.contract.title,
            depends_on: task.depends_on,
            ..PlannedTask::default()
        };
        Outcome::Planned(Plan {
            setup: "install".into(),
            verify: "test all".into(),
            cache: Vec::from_iter(self.has_cache.then(|| "target".into())),
            scopes,
            tasks: draft.into_iter().map(planned).collect(),
            ..Plan::default()
        })
    }

    fn work(&mut self, label: &Label, job: &WorkJob) -> Code {
        let mut files = self.files(&job.onto).clone();
        let other = format!("T{}", self.rng.u8(..9));
        let flaw = match self.rng.u8(..12) {
            0..3 => Some(Flaw::Broken),
            3 if other != job.task.id.0 => Some(Flaw::ClashesWith(other)),
            4 if !files.contains_key(&other) && other != job.task.id.0 => Some(Flaw::ConflictsWith(other)),
            5 if self.has_cache && self.one_in(2) => Some(Flaw::NeedsCache),
            6 => Some(Flaw::Weakens(self.rng.u32(..2))),
            _ => None,
        };
        let edited = !self.one_in(12);
        if edited {
            if job.task.contract.title.contains("fresh checkout") {
                files.values_mut().for_each(|content| {
                    if let Content::Work { flaw, .. } = content {
                        flaw.take_if(|flaw| *flaw == Flaw::NeedsCache);
                    }
                });
            }
            files.insert(job.task.id.0.clone(), Content::Work { contract: job.task.contract.hash(), flaw });
        } else {
            self.blame(label, Failure::NoChange);
        }
        Code {
            base: job.onto.clone(),
            head: self.commit(files),
            edited,
            conflicted: false,
            withheld: Vec::new(),
        }
    }

    fn reply(&mut self, label: &Label) -> Outcome {
        let status = match self.rng.u8(..20) {
            0 => "blocked",
            1 => "cannot_satisfy",
            _ => "done",
        };
        if status == "cannot_satisfy" {
            self.blame(label, Failure::Claim(Obstacle::default()));
        }
        Outcome::Worked(serde_json::from_value(serde_json::json!({ "status": status })).unwrap())
    }

    fn diagnosis(&mut self) -> serde_json::Value {
        let verdict =
            ["retry", "retry", "blocked", "already_done", "approve", "fix_commands"][self.rng.usize(..6)];
        serde_json::json!({ "verdict": verdict, "verify": format!("test again {}", self.rng.u32(..)) })
    }

    fn merge(&mut self, label: &Label, job: &MergeJob) -> Outcome {
        let (base, mut files) = (self.files(&job.code.base).clone(), self.files(&job.onto).clone());
        let mut approval = None;
        for (name, content) in self.files(&job.code.head).clone() {
            if base.get(&name) == Some(&content) {
                continue;
            }
            if let Content::Work { flaw: Some(Flaw::ConflictsWith(other)), .. } = &content
                && files.contains_key(other)
            {
                return self.blame(label, Failure::Conflict { paths: vec![other.clone()], users_edit: None });
            }
            if let Content::Work { flaw: Some(Flaw::Weakens(change)), .. } = &content {
                let suspicion = Suspicion { signs: Vec::new(), change: change.to_string() };
                let mut approvals = job.guard.iter().flat_map(|guard| &guard.approvals);
                approval = approvals.find(|approval| approval.suspicion == suspicion).cloned();
                if approval.is_none() {
                    return self.blame(label, Failure::Weakening(suspicion));
                }
            }
            files.insert(name, content);
        }
        let commit = self.commit(files);
        let tree = self.tree(&commit);
        Outcome::Merged(Candidate { base: job.onto.clone(), commit, tree, approval })
    }

    fn check(&mut self, label: &Label, job: &CheckJob) -> Outcome {
        if self.machine_is_broken {
            return Outcome::Failed(Failure::Command(failure_of(CommandSource::Setup, "install")));
        }
        // A workspace's first use has no cache.
        let is_fresh = job.cold || self.passed.is_empty();
        let files = self.files(&job.commit);
        let own = label.task.as_ref().map(|task| task.0.as_str());
        // Each reason for failing, with whether the task under check has a part in it.
        let reasons: Vec<bool> = files
            .iter()
            .filter_map(|(name, content)| match content {
                Content::Work { flaw: Some(Flaw::Broken), .. } => Some(Some(name.as_str()) == own),
                Content::Work { flaw: Some(Flaw::ClashesWith(other)), .. } if files.contains_key(other) => {
                    Some([Some(name.as_str()), Some(other.as_str())].contains(&own))
                }
                Content::Work { flaw: Some(Flaw::NeedsCache), .. } if is_fresh => Some(true),
                _ => None,
            })
            .collect();
        if reasons.is_empty() {
            let tree = self.tree(&job.commit);
            self.passed
                .entry(tree.clone())
                .or_default()
                .extend(job.checks.iter().map(|check| check.command.clone()));
            self.passed_cold.extend(is_fresh.then(|| tree.clone()));
            let result = |check: &CheckCommand| CommandResult {
                command: check.command.clone(),
                exit_code: 0,
                seconds: 1.0,
            };
            return Outcome::Passed(Pass {
                checks: job.checks.iter().map(result).collect(),
                tree: Some(tree),
                setup: job.toolchain.commands.setup.clone().map(|command| CommandResult {
                    command,
                    exit_code: 0,
                    seconds: 1.0,
                }),
                is_fresh,
                cache: if is_fresh || !self.has_cache { Cache::Cold } else { Cache::Warm },
                ..Pass::default()
            });
        }
        // In a batch, any task's check may be the one that shows it.
        let failing = if job.is_batch { self.rng.usize(..job.checks.len()) } else { job.checks.len() - 1 };
        let CheckCommand { source, command } = job.checks[failing].clone();
        let failure = Failure::Command(failure_of(source, &command));
        if reasons.contains(&true) { self.blame(label, failure) } else { Outcome::Failed(failure) }
    }

    fn review(&mut self, job: &ReviewJob) -> Outcome {
        let finding = |_| Finding {
            title: "Mend it".into(),
            details: "It works.".into(),
            evidence: "It failed.".into(),
            key: format!("defect-{}", self.rng.u8(..20)),
            ..Finding::default()
        };
        let findings: Vec<_> = (0..job.backlog.tasks.len() % 3).map(finding).collect();
        // Some reviewers say "complete" and list findings all the same.
        let complete = !self.one_in(8);
        if complete && findings.is_empty() {
            self.approved.insert(job.line.tip.clone());
        }
        Outcome::Reviewed(Review { complete, findings, ..Review::default() })
    }
}

fn failure_of(source: CommandSource, command: &str) -> CommandFailure {
    CommandFailure {
        source,
        command: command.into(),
        ending: Ending::Exited(1),
        changed: Vec::new(),
        excerpt: String::new(),
        log: String::new(),
    }
}
