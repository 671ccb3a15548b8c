//! The commands in the order in which the help shows them, each with its examples.

/// A command's name, and its examples.
pub type Entry = (&'static str, &'static [&'static str]);

pub struct Group {
    pub title: &'static str,
    /// The first page of the help describes these, and only names the others.
    pub main: &'static [Entry],
    pub others: &'static [Entry],
}

pub const GROUPS: &[Group] = &[
    Group {
        title: "Get started",
        main: &[
            ("demo", &["looper demo", "looper demo --tui"]),
            ("init", &["looper init"]),
            ("doctor", &["looper doctor"]),
        ],
        others: &[
            ("plan", &["looper plan PLAN.md"]),
            ("import", &["looper import .taskmaster/tasks/tasks.json"]),
            ("config", &["looper config", r#"looper config verify "cargo test""#]),
            ("skills", &["looper skills install"]),
            ("completions", &["looper completions zsh > ~/.zfunc/_looper"]),
        ],
    },
    Group {
        title: "Run agents",
        main: &[
            ("run", &["looper run --plan-only", "looper run --once --max-cost 20", "looper run PLAN.md"]),
            (
                "do",
                &[r#"looper do "The median is wrong for even lists""#, "looper do --issue 123 --deliver pr"],
            ),
            ("start", &["looper start --max-cost 20 --max-runtime 8h", "looper start --label looper"]),
        ],
        others: &[
            ("wait", &["looper wait"]),
            (
                "schedule",
                &[
                    r#"looper schedule add --name tests --every 1h --shell "make test" --repair"#,
                    "looper schedule list",
                    "looper schedule now tests",
                    "looper schedule pause tests",
                    "looper schedule resume tests",
                    "looper schedule remove tests",
                ],
            ),
        ],
    },
    Group {
        title: "Watch a run",
        main: &[
            ("status", &["looper status"]),
            ("tui", &["looper tui"]),
            ("web", &["looper web --read-only"]),
        ],
        others: &[
            ("ls", &["looper ls blocked"]),
            ("inspect", &["looper inspect T003"]),
            ("tail", &["looper tail --follow", "looper tail T003"]),
            ("events", &["looper events --json --follow"]),
        ],
    },
    Group {
        title: "Steer a run",
        main: &[
            ("add", &[r#"looper add "Also read TSV files" --priority 1"#]),
            ("note", &[r#"looper note "Add no new dependency""#, r#"looper note T003 "Use UTC everywhere""#]),
            ("stop", &["looper stop"]),
        ],
        others: &[
            ("pause", &["looper pause"]),
            ("resume", &["looper resume"]),
            ("skip", &["looper skip T003"]),
            ("requeue", &["looper requeue T003 --fresh"]),
            ("approve", &["looper approve T003"]),
            ("cancel", &["looper cancel T003"]),
        ],
    },
    Group {
        title: "Review the work",
        main: &[
            ("report", &["looper report", "looper report --markdown"]),
            ("diff", &["looper diff --stat", "looper diff T003"]),
            ("land", &["looper land", r#"looper land --squash -m "Read TSV files""#]),
        ],
        others: &[
            ("redo", &[r#"looper redo T002 "Call the flag --strict""#]),
            ("undo", &["looper undo T002"]),
            ("prove", &[r#"looper prove main..HEAD --check "cargo test""#]),
            ("audit", &["looper audit main..HEAD"]),
        ],
    },
    Group {
        title: "Move, restore or remove a run",
        main: &[],
        others: &[
            ("push", &["looper push origin"]),
            ("pull", &["looper pull origin"]),
            ("restore", &["looper restore"]),
            ("gc", &["looper gc --older-than 7d"]),
            ("hooks", &["looper hooks install", "looper hooks uninstall"]),
            ("forget", &["looper forget"]),
        ],
    },
];

impl Group {
    pub fn commands(&self) -> impl Iterator<Item = &'static Entry> + use<> {
        self.main.iter().chain(self.others)
    }
}

pub fn examples_of(command: &str) -> Vec<&'static str> {
    let entry = GROUPS.iter().flat_map(Group::commands).find(|(name, _)| *name == command);
    entry.map(|(_, examples)| examples.to_vec()).unwrap_or_default()
}
