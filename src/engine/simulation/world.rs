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

    pub(super) fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }

    pub fn edit_checkout(&mut self) {
        self.user_edits += 1;
        self.checkout.insert(USER_FILE.into(), Content::UserEdit(self.user_edits));
    }

    /// A crash leaves a publication not begun, half done or done.
    pub fn cut_short(&mut self, operation: &Operation) {
        if let OperationRequest::Publish(request) = &operation.request
            && self.may_write(request)
        {
            let files = self.rng.usize(..3);
            self.write(request, files);
        }
    }

    pub fn perform(&mut self, operation: &Operation) -> Conclusion {
        let label = &operation.label;
        let calls_agent = label.agent.is_some();
        let mut code = None;
        let is_outside_fault =
            |world: &mut Self, chances| !world.calm && calls_agent && world.one_in(chances);
        let outcome = match &operation.request {
            _ if !self.calm && self.one_in(60) => Err(Problem::of_machine("the disk is full").into()),
            _ if is_outside_fault(self, 15) => Err(NoResult::Transient("overloaded".into())),
            _ if is_outside_fault(self, 40) => {
                Err(NoResult::UsageLimit { message: "used up".into(), resets_at: None })
            }
            _ if is_outside_fault(self, 60) => Err(NoResult::Refused(Problem::of_machine("no credit"))),
            OperationRequest::Work(request) if self.machine_is_broken && request.command_set.proven => {
                Err(NoResult::SetupFailed(failure_of(CommandSource::Setup, "install").into()))
            }
            request => Ok(self.result_of(label, request, &mut code)),
        };
        Conclusion {
            code,
            usage: Usage { calls: calls_agent.into(), ..Usage::default() },
            ..Conclusion::of(outcome)
        }
    }

    fn result_of(
        &mut self,
        label: &Label,
        request: &OperationRequest,
        code: &mut Option<Code>,
    ) -> OperationResult {
        use {OperationRequest as Asked, OperationResult as Found};
        let is_prose = label.agent.is_some() && !self.calm && self.one_in(12);
        let reply = if is_prose {
            Err(self.blame(label, Failure::InvalidReply { problem: "prose".into() }))
        } else {
            Ok(())
        };
        let only_commands =
            |failure| if let Failure::Command(failure) = failure { failure } else { panic!("{failure}") };
        match request {
            Asked::Open(_) | Asked::OpenBranch(_) => {
                // A run that follows another finds that one's work in the checkout.
                let base = self.commit(self.checkout.clone());
                Found::Open(Ok(self.observe(Line { tip: base.clone(), base })))
            }
            Asked::Observe(request) => Found::Observe(Ok(self.observe(request.line.clone()))),
            Asked::Plan(request) => Found::Plan(reply.map(|()| self.plan(request))),
            Asked::Work(request) => Found::Work(reply.map(|()| {
                *code = Some(self.work(label, request));
                self.reply(label)
            })),
            Asked::Report(_) => Found::Work(reply.map(|()| self.reply(label))),
            Asked::Diagnose(_) => {
                Found::Diagnose(reply.map(|()| serde_json::from_value(self.diagnosis()).unwrap()))
            }
            Asked::Merge(request) => Found::Merge(self.merge(label, request)),
            Asked::Prove(request) => Found::Prove(self.prove(label, request)),
            Asked::TaskReview(_) => Found::TaskReview(reply.map(|()| self.review_task(label))),
            Asked::Check(request) => Found::Check(self.check(label, request)),
            Asked::FinalCheck(request) => {
                Found::FinalCheck(self.check(label, request).map_err(only_commands))
            }
            Asked::Probe(request) => Found::Probe(self.check(label, request).map_err(only_commands)),
            Asked::Publish(request) if self.may_write(request) => {
                self.write(request, usize::MAX);
                Found::Publish(PublishResult::Written(request.to.clone()))
            }
            Asked::Publish(_) => Found::Publish(PublishResult::Outdated),
            Asked::MoveBranch(_) => Found::MoveBranch(Ok(Vec::new())),
            Asked::Format(request) if self.one_in(8) => {
                let failure = failure_of(CommandSource::Format, &request.command);
                self.blame(label, Failure::Command(failure.clone()));
                Found::Format(Formatted::Refused(failure))
            }
            Asked::Regenerate(_) => Found::Regenerate(Err("there is no package manager".into())),
            Asked::Format(_) => Found::Format(Formatted::Passed),
            Asked::ReadRequirements(request) => Found::ReadRequirements(request.known.clone()),
            Asked::Review(request) => Found::Review(reply.map(|()| self.review(request))),
            Asked::Ask(_) | Asked::Shell(_) if is_prose || self.calm || !self.one_in(4) => {
                Found::Answer(reply.map(|()| "So it is.".into()))
            }
            Asked::Ask(request) | Asked::Shell(request) => Found::Answer(Err(Failure::Command(failure_of(
                CommandSource::Task(request.task.id.clone()),
                "try",
            )))),
            Asked::Poll(_) => Found::Poll(Ok(self.items.clone())),
            Asked::Hook(_) | Asked::Postrun(_) => Found::Hook(Ok(())),
            Asked::CleanUp(_) => Found::CleanUp,
            Asked::OpenPullRequest(..) | Asked::Follow(_) | Asked::FindIssues(_) => {
                panic!("there is no forge")
            }
        }
    }

    pub(super) fn blame(&mut self, label: &Label, failure: Failure) -> Failure {
        if let Some(attempt) = &label.attempt {
            *self.own_failures.entry(attempt.clone()).or_default() += 1;
        }
        failure
    }

    fn observe(&mut self, mut line: Line) -> Observation {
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
        Observation {
            line,
            branch: None,
            checkout,
            edited: vec![USER_FILE.into()],
            lost: Vec::new(),
            partly_lost: Vec::new(),
            removed: Vec::new(),
            cleared: Vec::new(),
            overruled: Vec::new(),
            reverted: Vec::new(),
            withheld: Vec::new(),
        }
    }

    fn changes(&self, request: &PublishRequest) -> Vec<(String, Content)> {
        let from = self.files(&request.from.tip);
        self.files(&request.to)
            .clone()
            .into_iter()
            .filter(|(name, new)| from.get(name) != Some(new))
            .collect()
    }

    fn may_write(&self, request: &PublishRequest) -> bool {
        match request.mode {
            PublishMode::Exact => self.checkout == *self.files(&request.from.tip),
            PublishMode::Around => true,
            PublishMode::Resume => {
                self.changes(request).iter().any(|(name, new)| self.checkout.get(name) == Some(new))
            }
        }
    }

    fn write(&mut self, request: &PublishRequest, most: usize) {
        self.checkout.extend(self.changes(request).into_iter().take(most));
    }

    fn plan(&mut self, request: &PlanRequest) -> Plan {
        let draft = if request.backlog.is_none() || request.import.is_some() {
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
        let scopes = request.to_plan.iter().chain(draft.iter().map(|task| &task.id)).map(scope).collect();
        let planned = |task: TaskSpec| PlannedTask {
            id: task.id,
            title: task.contract.title,
            depends_on: task.depends_on,
            ..PlannedTask::default()
        };
        Plan {
            setup: "install".into(),
            verify: "test all".into(),
            cache: Vec::from_iter(self.has_cache.then(|| "target".into())),
            scopes,
            tasks: draft.into_iter().map(planned).collect(),
            ..Plan::default()
        }
    }

    fn work(&mut self, label: &Label, request: &WorkRequest) -> Code {
        let mut files = self.files(&request.onto).clone();
        let other = format!("T{}", self.rng.u8(..9));
        let flaw = match self.rng.u8(..12) {
            0..3 => Some(Flaw::Broken),
            3 if other != request.task.id.0 => Some(Flaw::ClashesWith(other)),
            4 if !files.contains_key(&other) && other != request.task.id.0 => {
                Some(Flaw::ConflictsWith(other))
            }
            5 if self.has_cache && self.one_in(2) => Some(Flaw::NeedsCache),
            6 => Some(Flaw::Weakens(self.rng.u32(..2))),
            _ => None,
        };
        let edited = !self.one_in(12);
        if edited {
            if request.task.contract.title.contains("fresh checkout") {
                files.values_mut().for_each(|content| {
                    if let Content::Work { flaw, .. } = content {
                        flaw.take_if(|flaw| *flaw == Flaw::NeedsCache);
                    }
                });
            }
            files.insert(
                request.task.id.0.clone(),
                Content::Work { contract: request.task.contract.hash(), flaw },
            );
        } else {
            self.blame(label, Failure::NoChange);
        }
        Code {
            kept_in: None,
            base: request.onto.clone(),
            head: self.commit(files),
            edited,
            conflicted: false,
            withheld: Vec::new(),
        }
    }

    fn reply(&mut self, label: &Label) -> WorkReply {
        let status = match self.rng.u8(..20) {
            0 => "blocked",
            1 => "cannot_satisfy",
            _ => "done",
        };
        if status == "cannot_satisfy" {
            self.blame(label, Failure::Claim(Obstacle::default()));
        }
        serde_json::from_value(serde_json::json!({ "status": status })).unwrap()
    }

    fn diagnosis(&mut self) -> serde_json::Value {
        let verdict =
            ["retry", "retry", "blocked", "already_done", "approve", "fix_commands"][self.rng.usize(..6)];
        serde_json::json!({ "verdict": verdict, "verify": format!("test again {}", self.rng.u32(..)) })
    }

    #[expect(clippy::result_large_err, reason = "it is the type that an operation's result holds")]
    fn merge(&mut self, label: &Label, request: &MergeRequest) -> Result<Candidate, Failure> {
        let (base, mut files) =
            (self.files(&request.work.code.base).clone(), self.files(&request.onto).clone());
        for (name, content) in self.files(&request.work.code.head).clone() {
            if base.get(&name) == Some(&content) {
                continue;
            }
            if let Content::Work { flaw: Some(Flaw::ConflictsWith(other)), .. } = &content
                && files.contains_key(other)
            {
                return Err(self.blame(
                    label,
                    Failure::Conflict {
                        paths: vec![other.clone()],
                        users_edit: None,
                        cause: Default::default(),
                    },
                ));
            }
            files.insert(name, content);
        }
        let is_changed = |path: &&String| files.get(*path) != self.files(&request.onto).get(*path);
        let reserved = request.reserved.iter().filter(is_changed).cloned().collect();
        let commit = self.commit(files);
        let (base, tree) = (request.onto.clone(), self.tree(&commit));
        Ok(Candidate {
            reads_task_id: false,
            base,
            commit,
            tree,
            earlier: Vec::new(),
            joined: Vec::new(),
            reserved,
        })
    }

    #[expect(clippy::result_large_err, reason = "it is the type that an operation's result holds")]
    pub(super) fn check(&mut self, label: &Label, request: &CheckRequest) -> Result<Pass, Failure> {
        if self.machine_is_broken {
            return Err(Failure::Command(failure_of(CommandSource::Setup, "install")));
        }
        // A workspace's first use has no cache.
        let is_fresh = request.cold || self.passed.is_empty();
        let files = self.files(&request.commit);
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
            let tree = self.tree(&request.commit);
            self.passed
                .entry(tree.clone())
                .or_default()
                .extend(request.checks.iter().map(|check| check.command.clone()));
            self.passed_cold.extend(is_fresh.then(|| tree.clone()));
            let result = |check: &CheckCommand| CommandResult {
                command: check.command.clone(),
                exit_code: 0,
                skipped: false,
                seconds: 1.0,
            };
            return Ok(Pass {
                checks: request.checks.iter().map(result).collect(),
                tree: Some(tree),
                setup: request.command_set.commands.setup.clone().map(|command| CommandResult {
                    command,
                    exit_code: 0,
                    skipped: false,
                    seconds: 1.0,
                }),
                is_fresh,
                cache: if is_fresh || !self.has_cache { Cache::Cold } else { Cache::Warm },
                ..Pass::default()
            });
        }
        // In a batch, any task's check may be the one that shows it.
        let failing = if request.batch_base.is_some() {
            self.rng.usize(..request.checks.len())
        } else {
            request.checks.len() - 1
        };
        let CheckCommand { source, command } = request.checks[failing].clone();
        let failure = Failure::Command(failure_of(source, &command));
        if reasons.contains(&true) { Err(self.blame(label, failure)) } else { Err(failure) }
    }

    fn review(&mut self, request: &ReviewRequest) -> Review {
        let finding = |_| Finding {
            title: "Mend it".into(),
            details: "It works.".into(),
            evidence: "It failed.".into(),
            key: format!("defect-{}", self.rng.u8(..20)),
            ..Finding::default()
        };
        let findings: Vec<_> = (0..request.backlog.tasks.len() % 3).map(finding).collect();
        // Some reviewers say "complete" and list findings all the same.
        let complete = !self.one_in(8);
        if complete && findings.is_empty() {
            self.approved.insert(request.line.tip.clone());
        }
        Review { complete, findings, ..Review::default() }
    }
}

fn failure_of(source: CommandSource, command: &str) -> CommandFailure {
    CommandFailure {
        denial: None,
        missing_file: None,
        source,
        command: command.into(),
        ending: Ending::Exited(1),
        changed: Vec::new(),
        excerpt: String::new(),
        log: String::new(),
    }
}
