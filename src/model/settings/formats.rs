//! The kinds of value that a setting can have, each with its parser.

use std::path::PathBuf;
use std::time::Duration;

use jiff::SpanRelativeTo;
use url::Url;

use crate::model::{
    AgentName, AgentSpec, Backend, DestinationKind, Escalation, ForgeKind, ProjectPath, RawValue, Result,
    ReviewTasks, Runner, SandboxChoice, Syntax, WebUi,
};

/// The error says what was expected, and completes the sentence "Give …".
pub type Parsed<T> = Result<T, &'static str>;

pub struct Format<T> {
    pub syntax: Syntax,
    pub parse: fn(&RawValue) -> Parsed<T>,
}

const fn format<T>(syntax: Syntax, parse: fn(&RawValue) -> Parsed<T>) -> Format<T> {
    Format { syntax, parse }
}

pub const SWITCH: Format<bool> = format(Syntax::Switch, |raw| switch(&word(raw)));
pub const SANDBOX: Format<SandboxChoice> = format(Syntax::SwitchOrName, |raw| {
    let named = Backend::ALL.into_iter().find(|backend| word(raw).eq_ignore_ascii_case(&backend.to_string()));
    let switched = switch(&word(raw)).map(|is_on| if is_on { SandboxChoice::On } else { SandboxChoice::Off });
    named.map(SandboxChoice::Only).or(switched.ok()).ok_or("on, off, bubblewrap, landlock or seatbelt")
});
pub const NUMBER: Format<u32> = format(Syntax::Number, |raw| word(raw).parse().map_err(|_| "a whole number"));
/// Zero means no limit.
pub const NUMBER_LIMIT: Format<Option<u32>> =
    format(Syntax::Number, |raw| (NUMBER.parse)(raw).map(|limit| (limit > 0).then_some(limit)));
pub const SLOTS: Format<usize> = format(Syntax::Number, |raw| {
    word(raw).parse().ok().filter(|number| *number > 0).ok_or("a whole number from 1 up")
});
/// `auto` gives `None`.
pub const SLOTS_OR_AUTO: Format<Option<usize>> = format(Syntax::Number, |raw| match word(raw).as_str() {
    "auto" => Ok(None),
    _ => (SLOTS.parse)(raw).map(Some).map_err(|_| "auto, or a whole number from 1 up"),
});
pub const PORT: Format<u16> =
    format(Syntax::Number, |raw| word(raw).parse().map_err(|_| "a port, up to 65535"));
pub const TIME: Format<Duration> = format(Syntax::Value("TIME"), |raw| duration(&word(raw)));
/// Zero means no limit.
pub const TIME_LIMIT: Format<Option<Duration>> = format(Syntax::Value("TIME"), |raw| {
    duration(&word(raw)).map(|limit| (!limit.is_zero()).then_some(limit))
});
pub const DOLLAR_LIMIT: Format<Option<f64>> = format(Syntax::Value("DOLLARS"), |raw| {
    let dollars = amount(word(raw).trim_start_matches('$')).ok_or("dollars, such as 20 or 2.50")?;
    Ok((dollars > 0.0).then_some(dollars))
});
pub const TOKEN_LIMIT: Format<Option<u64>> = format(Syntax::Number, |raw| {
    let text = word(raw).to_lowercase().replace('_', "");
    let scaled =
        [('k', 1e3), ('m', 1e6)].into_iter().find_map(|(end, unit)| Some((text.strip_suffix(end)?, unit)));
    let (digits, unit) = scaled.unwrap_or((&text, 1.0));
    let tokens = (amount(digits).ok_or("a number such as 500k or 20M")? * unit).ceil() as u64;
    Ok((tokens > 0).then_some(tokens))
});
pub const SIZE: Format<u64> = format(Syntax::Value("SIZE"), |raw| {
    word(raw).parse().map(|size: bytesize::ByteSize| size.0).map_err(|_| "a size such as 500MB or 2GB")
});

/// A blank value is the same as none.
pub const fn text(name_in_help: &'static str) -> Format<Option<String>> {
    format(Syntax::Value(name_in_help), |raw| Ok((!raw.is_blank()).then(|| word(raw))))
}
pub const COMMAND: Format<Option<String>> = text("COMMAND");
/// A blank value is kept: it says that there is to be no command, not even the planner's.
pub const COMMAND_OR_NONE: Format<Option<String>> = format(COMMAND.syntax, |raw| Ok(Some(raw.to_string())));
pub const AGENT: Format<Option<AgentSpec>> = format(Syntax::Agent, |raw| {
    let spec = AgentSpec::parse(&word(raw))
        .ok_or("an agent's name, acp:COMMAND, or any other program with --agent-cmd");
    if raw.is_blank() { Ok(None) } else { spec.map(Some) }
});
pub const ESCALATIONS: Format<Vec<Escalation>> = format(Syntax::List("AGENT[:MODEL]"), |raw| {
    let steps = raw.items().iter().map(|item| Escalation::parse(item)).collect::<Option<_>>();
    steps.ok_or("agents with or without a model, such as claude:opus,codex")
});
pub const CALL_LIMITS: Format<Vec<(AgentName, usize)>> = format(Syntax::List("AGENT=N"), |raw| {
    let limit = |item: &String| {
        let (agent, number) = item.split_once('=')?;
        Some((
            agent.trim().to_lowercase().try_into().ok()?,
            number.trim().parse().ok().filter(|number| *number > 0)?,
        ))
    };
    raw.items()
        .iter()
        .map(limit)
        .collect::<Option<_>>()
        .ok_or("agents, each with a number from 1 up, such as claude=2")
});

pub const FOLDER: Format<Option<PathBuf>> = format(Syntax::Path("DIR"), path);
pub const FILE: Format<Option<PathBuf>> = format(Syntax::Path("FILE"), path);
pub const PROJECT_FILE: Format<Option<PathBuf>> = format(Syntax::ProjectFile, path);
pub const PROGRAM: Format<Option<PathBuf>> = format(Syntax::Program, path);
/// On another machine, so it is taken as it was written.
pub const NODE_FOLDER: Format<Option<PathBuf>> = format(Syntax::Value("DIR"), path);

pub const FOLDERS: Format<Vec<PathBuf>> =
    format(Syntax::Paths, |raw| Ok(raw.items().into_iter().map(PathBuf::from).collect()));
pub const PROJECT_PATHS: Format<Option<Vec<ProjectPath>>> = format(Syntax::List("PATH"), |raw| {
    let paths = raw.items().iter().map(|item| ProjectPath::parse(item)).collect::<Option<_>>();
    paths.map(Some).ok_or("paths inside the project, such as target")
});
pub const PATTERNS: Format<Vec<String>> = format(Syntax::Patterns, |raw| {
    let is_valid =
        |pattern: &String| ignore::gitignore::GitignoreBuilder::new("").add_line(None, pattern).is_ok();
    let patterns = Some(raw.items()).filter(|patterns| patterns.iter().all(is_valid));
    patterns.ok_or("patterns as in .gitignore, such as tests/** or *.snap")
});
pub const VARIABLES: Format<Vec<String>> = format(Syntax::List("NAME"), |raw| {
    let is_name = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || "_*".contains(c));
    Some(raw.items())
        .filter(|names| names.iter().all(is_name))
        .ok_or("names of variables, such as NPM_TOKEN or AWS_*")
});

pub const DESTINATION: Format<Option<DestinationKind>> =
    format(Syntax::Value("WHERE"), |raw| match word(raw).as_str() {
        "worktree" => Ok(Some(DestinationKind::WorkingDirectory)),
        "branch" => Ok(Some(DestinationKind::Branch)),
        "pr" => Ok(Some(DestinationKind::PullRequest)),
        _ => Err("worktree, branch or pr"),
    });
pub const FORGE: Format<Option<ForgeKind>> =
    format(Syntax::Value("KIND"), |raw| match word(raw).to_lowercase().as_str() {
        "" => Ok(None),
        "github" => Ok(Some(ForgeKind::GitHub)),
        "gitea" | "forgejo" => Ok(Some(ForgeKind::Gitea)),
        _ => Err("github or gitea"),
    });
pub const SERVER: Format<Option<Url>> = format(Syntax::Value("URL"), |raw| {
    let is_plain = |url: &Url| {
        ["http", "https"].contains(&url.scheme()) && url.username().is_empty() && url.password().is_none()
    };
    let url = Url::parse(&word(raw)).ok().filter(is_plain);
    if raw.is_blank() {
        Ok(None)
    } else {
        url.map(Some).ok_or("a URL with no login, such as https://git.example.org")
    }
});
pub const REVIEW_TASKS: Format<ReviewTasks> =
    format(Syntax::Value("WHICH"), |raw| match word(raw).to_lowercase().as_str() {
        "all" => Ok(ReviewTasks::All),
        "unproven" => Ok(ReviewTasks::Unproven),
        other if switch(other) == Ok(false) => Ok(ReviewTasks::Off),
        _ => Err("all, unproven or off"),
    });
pub const RUNNER: Format<Option<Runner>> = format(COMMAND.syntax, |raw| Runner::parse(&word(raw)));
/// The outer `None` is a blank value, and the inner one is `local`.
pub const OTHER_RUNNER: Format<Option<Option<Runner>>> =
    format(COMMAND.syntax, |raw| (!raw.is_blank()).then(|| Runner::parse(&word(raw))).transpose());
pub const WEB_UI: Format<WebUi> = format(Syntax::SwitchOrSecret, |raw| {
    Ok(match switch(&word(raw)) {
        Ok(true) => WebUi::On,
        Err(_) if !raw.is_blank() => WebUi::WithSecret(raw.to_string()),
        _ => WebUi::Off,
    })
});

pub fn switch(text: &str) -> Parsed<bool> {
    match text.to_lowercase().as_str() {
        "1" | "on" | "true" | "yes" => Ok(true),
        "0" | "off" | "false" | "no" => Ok(false),
        _ => Err("on or off (1 or 0, true or false)"),
    }
}

pub fn duration(text: &str) -> Parsed<Duration> {
    let of_span =
        |span: jiff::Span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok();
    let parsed = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text.parse().ok().and_then(of_span),
    };
    parsed.ok_or("a time such as 90s, 5m, 2h or 7d")
}

fn word(raw: &RawValue) -> String {
    raw.to_string().trim().to_owned()
}

fn amount(text: &str) -> Option<f64> {
    text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
}

fn path(raw: &RawValue) -> Parsed<Option<PathBuf>> {
    Ok((!raw.is_blank()).then(|| raw.to_string().into()))
}
