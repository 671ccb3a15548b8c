//! Turns the layers' text into typed settings.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::SpanRelativeTo;

use super::agents::{all_built_in, choose_agents, known};
use super::layers::{Flags, Given, Layers, Rank, xdg_dir};
use crate::model::{
    AgentChoice, AgentName, Budget, Cast, Context, Defences, Deliver, Dials, Policy, Problem, ProjectPath,
    Result, Sandbox, Settings, WebUi, text,
};

type Parsed<T> = Result<T, &'static str>;

pub fn resolve(layers: &Layers, project: &Path) -> Result<Settings> {
    let on = |name| layers.read(name, switch).map(Option::unwrap_or_default);
    let time = |name| layers.read(name, duration).map(Option::unwrap_or_default);
    let limit = |name| time(name).map(|limit| Some(limit).filter(|limit| !limit.is_zero()));
    let number = |name| layers.read(name, number).map(Option::unwrap_or_default);
    let command = |name| layers.get(name).map(|given| given.text.clone());
    let (worker, reviewer) = choose_agents(layers)?;
    let given = |name| command(name).filter(|text| !text.trim().is_empty());

    let file =
        |name| layers.get(name).filter(|_| given(name).is_some()).map(|file| path(file, project)).transpose();
    let hidden = file("hidden_checks")?;
    let (sandbox, hide_env) =
        (sandbox(layers, project)?, layers.read("hide_env", variables)?.unwrap_or_default());
    let defences = Defences {
        sandbox: sandbox.is_some(),
        offline_checks: sandbox.as_ref().is_some_and(|sandbox| !sandbox.check_network),
        hidden_checks: hidden
            .as_ref()
            .and_then(|path| Some(text::digest(path.canonicalize().ok()?.as_os_str().as_encoded_bytes()))),
        hide_env: hide_env.clone(),
    };
    let others = all_built_in(layers)?;
    let runners = super::runners::runners(layers)?;
    // Only a call can tell what a node has.
    let installed =
        others.iter().filter(|agent| runners.agents.is_some() || which::which(&agent.program).is_ok());
    let cast = Cast {
        fallback: known(layers, "fallback_agent")?.map(AgentName::of),
        installed: installed.map(|agent| AgentName::of(agent.name)).collect(),
        ..Cast::of(&worker, &reviewer)
    };
    Ok(Settings {
        policy: Policy {
            jobs: layers.read("jobs", jobs)?.unwrap_or(1),
            check_jobs: layers.read("check_jobs", at_least_one)?.unwrap_or(1),
            runners,
            batch: on("batch")?,
            has_judge: given("assess").is_some(),
            cast,
            budget: budget(layers)?,
            review_every: number("review_every")?,
            has_hook: given("hook").is_some(),
            protect: protected(layers)?,
            guard_checks: on("guard_checks")?,
            hidden_checks: hidden.as_deref().map(hidden_names).transpose()?.unwrap_or_default(),
            defences,
            deliver: layers.read("deliver", deliver)?,
            max_repairs: number("max_repairs")?,
            max_iterations: Some(number("max_iterations")?).filter(|limit| *limit > 0),
            rate_limit_max: number("rate_limit_max")?,
            rate_limit_delay: time("rate_limit_delay")?,
            poll: time("poll")?,
            setup: command("setup"),
            verify: command("verify"),
            cache: layers.read("cache", paths)?,
            ..Policy::default()
        },
        worker,
        reviewer,
        others,
        prices: layers.prices.clone(),
        login_shell: on("login_shell")?,
        hidden_checks: hidden,
        hide_env,
        keep_env: layers.read("keep_env", variables)?.unwrap_or_default(),
        sandbox,
        runner_terms: super::runners::terms(layers)?,
        controllers_folders: Vec::new(),
        sandbox_writable: writable(layers, project)?,
        check_timeout: limit("check_timeout")?,
        git_timeout: limit("git_timeout")?,
        exit_grace: time("exit_grace")?,
        timeout: limit("timeout")?,
        idle_timeout: limit("idle_timeout")?,
        recheck: on("recheck")?,
        assess: given("assess"),
        assess_timeout: limit("assess_timeout")?,
        hook: layers
            .get("hook")
            .filter(|_| given("hook").is_some())
            .map(|hook| program(hook, project))
            .transpose()?,
        hook_timeout: limit("hook_timeout")?,
        heartbeat: time("heartbeat")?,
        min_free_space: layers.read("min_free_space", size)?.unwrap_or_default(),
        checkpoint: limit("checkpoint")?,
        poll: time("poll")?,
        git_init: on("git_init")?,
        base_dir: base_dir(layers, project)?,
        allow_unknown_fields: on("allow_unknown_fields")?,
        completion_doc: file("completion_doc")?,
        planning_cmd: given("planning_cmd"),
        log: file("log")?,
        web_ui: given("web_ui").map_or(WebUi::Off, |text| match switch(&text) {
            Ok(true) => WebUi::On,
            Ok(false) => WebUi::Off,
            Err(_) => WebUi::WithSecret(text),
        }),
        web_port: layers
            .read("web_port", |text| text.parse().map_err(|_| "a port, up to 65535"))?
            .unwrap_or(0),
        yes: on("yes")?,
        quiet: on("quiet")?,
        verbose: on("verbose")?,
    })
}

fn budget(layers: &Layers) -> Result<Budget> {
    Ok(Budget {
        cost_usd: layers.read("max_cost", dollars)?.filter(|limit| *limit > 0.0),
        tokens: layers.read("max_tokens", tokens)?.filter(|limit| *limit > 0),
        runtime: layers.read("max_runtime", duration)?.filter(|limit| !limit.is_zero()),
    })
}

/// From settings as they were typed, by name.
pub fn dials(typed: &Flags) -> Result<Dials> {
    let layers = Layers::of_form(typed);
    let agent = |name: &str| name.to_lowercase().try_into().map_err(|_| "an agent's name");
    Ok(Dials {
        jobs: layers.read("jobs", jobs)?.unwrap_or(1),
        agent: layers.read("agent", agent)?.ok_or_else(|| Problem::new("no agent is named", "Name one."))?,
        model: layers.get("model").map(|given| given.text.clone()).unwrap_or_default(),
        budget: budget(&layers)?,
    })
}

pub fn require_programs(settings: &Settings) -> Result<()> {
    let cast = &settings.policy.cast;
    if let Some(fallback) = cast.fallback.as_ref().filter(|fallback| !cast.installed.contains(fallback)) {
        return Err(Problem::new(
            format!("the fallback agent {fallback} is not installed"),
            "Install it, or choose another.",
        ));
    }
    if let Some(hook) = settings.hook.as_ref().filter(|hook| which::which(hook).is_err()) {
        return Err(Problem::new(
            format!("the hook {} is not an executable file", hook.display()),
            "Name one program, with no arguments, and make it executable with `chmod +x`.",
        ));
    }
    require_writable_folders(settings)
}

pub fn require_writable_folders(settings: &Settings) -> Result<()> {
    let mut writable = settings.local_sandbox().into_iter().flat_map(|sandbox| &sandbox.writable);
    if let Some(missing) = writable.find(|path| !path.exists()) {
        return Err(Problem::new(
            format!("sandbox_writable names {}, which does not exist", missing.display()),
            "Create it, or take it off the list.",
        ));
    }
    Ok(())
}

pub fn require_agent(layers: &Layers, settings: &Settings) -> Result<()> {
    let program = format!("{}_BIN", settings.worker.name().to_uppercase());
    let chosen =
        layers.get("agent").or(layers.get(&program)).is_some() || settings.policy.runners.agents.is_some();
    match &settings.worker {
        AgentChoice::BuiltIn(agent) if !chosen && which::which(&agent.program).is_err() => Err(Problem::new(
            format!("no coding agent is installed: none of {} is on PATH", layers.agents.join(", ")),
            "Install one (`npm install -g @openai/codex` or `@anthropic-ai/claude-code`) and log in, or name \
             any command with --agent-cmd. `looper demo` needs none.",
        )),
        _ => Ok(()),
    }
}

pub fn protected(layers: &Layers) -> Result<Vec<String>> {
    layers.read("protect", patterns).map(Option::unwrap_or_default)
}

fn hidden_names(folder: &Path) -> Result<Vec<String>> {
    let unusable = |why: &dyn std::fmt::Display| {
        Problem::new(
            format!("hidden_checks {}: {why}", folder.display()),
            "Name a folder outside the project, with a NAME.sh for each check and any files for them in `files`.",
        )
    };

    let files = std::fs::read_dir(folder).map_err(|error| unusable(&error))?.flatten();
    let mut names: Vec<_> =
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".sh")?.to_owned())).collect();
    names.sort();
    if names.is_empty() { Err(unusable(&"it holds no check")) } else { Ok(names) }
}

fn sandbox(layers: &Layers, project: &Path) -> Result<Option<Sandbox>> {
    let check_network = layers.read("check_network", switch)?.unwrap_or(true);
    if layers.read("sandbox", switch)? != Some(true) {
        return check_network.then_some(None).ok_or_else(|| {
            Problem::new(
                "check_network is off, but only the sandbox can cut the network",
                "Turn sandbox on, or check_network.",
            )
        });
    }
    Ok(Some(Sandbox { writable: writable(layers, project)?, check_network }))
}

fn writable(layers: &Layers, project: &Path) -> Result<Vec<PathBuf>> {
    let folders = layers.get("sandbox_writable").into_iter().flat_map(|given| {
        items(&given.text).map(|text| path(&Given { text: text.into(), ..given.clone() }, project))
    });
    folders.collect()
}

fn base_dir(layers: &Layers, project: &Path) -> Result<PathBuf> {
    let Some(given) = layers.get("base_dir") else {
        return xdg_dir("XDG_CACHE_HOME", ".cache").map(|cache| cache.join("looper")).ok_or_else(|| {
            Problem::new(
                "there is no home directory for Looper's workspaces",
                "Set HOME, or pass --base-dir.",
            )
        });
    };
    path(given, project)
}

/// A bare name is looked up on `PATH`.
fn program(given: &Given, project: &Path) -> Result<PathBuf> {
    if given.text.contains('/') { path(given, project) } else { Ok(PathBuf::from(&given.text)) }
}

fn path(given: &Given, project: &Path) -> Result<PathBuf> {
    let path = match (given.text.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ if given.rank == Rank::ProjectFile => project.join(&given.text),
        _ => PathBuf::from(&given.text),
    };
    std::path::absolute(&path).cannot_at("use", &path)
}

pub(super) fn switch(text: &str) -> Parsed<bool> {
    match text.to_lowercase().as_str() {
        "1" | "on" | "true" | "yes" => Ok(true),
        "0" | "off" | "false" | "no" => Ok(false),
        _ => Err("on or off (1 or 0, true or false)"),
    }
}

fn number(text: &str) -> Parsed<u32> {
    text.parse().map_err(|_| "a whole number")
}

fn dollars(text: &str) -> Parsed<f64> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount.filter(|amount: &f64| amount.is_finite() && *amount >= 0.0).ok_or("dollars, such as 20 or 2.50")
}

fn tokens(text: &str) -> Parsed<u64> {
    let units = [(['k', 'K'], 1e3), (['m', 'M'], 1e6)];
    let scaled = units.into_iter().find_map(|(letters, unit)| Some((text.strip_suffix(letters)?, unit)));
    let (digits, unit) = scaled.unwrap_or((text, 1.0));
    dollars(&digits.replace('_', ""))
        .map(|count| (count * unit).ceil() as u64)
        .map_err(|_| "a number such as 500k or 20M")
}

fn size(text: &str) -> Parsed<u64> {
    text.parse().map(|size: bytesize::ByteSize| size.0).map_err(|_| "a size such as 500MB or 2GB")
}

fn at_least_one(text: &str) -> Parsed<usize> {
    text.parse().ok().filter(|number| *number > 0).ok_or("a whole number from 1 up")
}

fn jobs(text: &str) -> Parsed<usize> {
    if text == "auto" {
        // Workers mostly wait for their model, so even one core carries two.
        return Ok(std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 4));
    }
    at_least_one(text).map_err(|_| "auto, or a whole number from 1 up")
}

pub fn duration(text: &str) -> Parsed<Duration> {
    let parsed = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text
            .parse::<jiff::Span>()
            .ok()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()),
    };
    parsed.ok_or("a time such as 90s, 5m, 2h or 7d")
}

fn paths(text: &str) -> Parsed<Vec<ProjectPath>> {
    items(text)
        .map(ProjectPath::parse)
        .collect::<Option<_>>()
        .ok_or("paths inside the project, such as target")
}

pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn patterns(text: &str) -> Parsed<Vec<String>> {
    let is_valid =
        |pattern: &str| ignore::gitignore::GitignoreBuilder::new("").add_line(None, pattern).is_ok();
    items(text)
        .map(|pattern| is_valid(pattern).then(|| pattern.trim_start_matches("./").to_owned()))
        .collect::<Option<_>>()
        .ok_or("patterns as in .gitignore, such as tests/** or *.snap")
}

pub(super) fn variables(text: &str) -> Parsed<Vec<String>> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_*".contains(c));
    items(text)
        .map(|name| is_name(name).then(|| name.to_owned()))
        .collect::<Option<_>>()
        .ok_or("names of variables, such as NPM_TOKEN or AWS_*")
}

fn deliver(text: &str) -> Parsed<Deliver> {
    match text {
        "worktree" => Ok(Deliver::Worktree),
        "branch" => Ok(Deliver::Branch),
        _ => Err("worktree or branch"),
    }
}
