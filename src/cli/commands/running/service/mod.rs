//! `looper start --install`: a systemd user unit or a launchd agent that runs this project's controller.
//!
//! Anybody on the machine may be able to read a unit, so the variables go into a private file that it names.

mod definition;
mod restart;
mod variables;

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use self::definition::Service;
use self::variables::Variables;
use crate::cli::project::Project;
use crate::cli::terms::offer;
use crate::cli::ui::output;
use crate::config::xdg_dir;
use crate::controller::{self, Start};
use crate::model::text::{self, constant_regex};
use crate::model::{Context, Problem, Result};

pub use self::restart::abort_after_panic;

/// A project's service, installed or not.
struct Place {
    name: String,
    definition: PathBuf,
    /// The sandbox hides its folder.
    variables: PathBuf,
}

pub fn install(project: &Project, start: &Start) -> Result<()> {
    let (place, terms) = (Place::of(project)?, offer::preview(project, &project.state()?, start)?.own);
    let listed = [terms.settings().keep_env.as_slice(), &start.settings.forward_env].concat();
    let (service, variables) = (service_of_this_command(&place)?, Variables::of_this_process(&listed)?);
    variables.store(&place.variables).cannot_at("write", &place.variables)?;
    let (path, name) = (&place.definition, &place.name);
    let content = if cfg!(target_os = "macos") { service.launchd_agent() } else { service.systemd_unit() };
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| crate::runtime::write_whole(path, &content))
        .cannot_at("write", path)?;
    let [shown, private] = [path, &place.variables].map(|path| text::one_line(&path.display().to_string()));
    let enable = if cfg!(target_os = "macos") {
        format!("launchctl bootstrap gui/$(id -u) {}", shell_words::quote(&shown))
    } else {
        format!(
            "systemctl --user daemon-reload && systemctl --user enable --now {name}\n  loginctl enable-linger    # to keep it running while you are logged out"
        )
    };
    output::result(format_args!(
        "Wrote {shown}.\nThis shell's variables are in {private}, which only you can read.\n{}Start it now, and at each login, with:\n  {enable}",
        variables.remarks()
    ));
    Ok(())
}

pub fn uninstall(project: &Project) -> Result<()> {
    let Place { name, definition, variables } = Place::of(project)?;
    // The link that `systemctl enable` made.
    crate::runtime::discard_file(
        &definition.with_file_name("default.target.wants").join(definition.file_name().unwrap_or_default()),
    );
    if remove(&variables)? | remove(&definition)? {
        output::result(format_args!("Removed {name}. If it is running, `looper stop` ends it."));
    } else {
        output::result("No service is installed for this project.");
    }
    Ok(())
}

/// Returns whether it was there.
fn remove(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.cannot_at("remove", path).map(|()| true),
    }
}

impl Place {
    fn of(project: &Project) -> Result<Self> {
        let directory = project.directory();
        let slug = text::slug(&directory.file_name().unwrap_or_default().to_string_lossy());
        let name = format!("looper-{slug}-{:.8}", text::digest(directory.as_os_str().as_encoded_bytes()));
        let definition = if cfg!(target_os = "macos") {
            std::env::home_dir().map(|home| home.join(format!("Library/LaunchAgents/{name}.plist")))
        } else {
            xdg_dir("XDG_CONFIG_HOME", ".config")
                .map(|folder| folder.join(format!("systemd/user/{name}.service")))
        };
        // Not with the settings, since people keep those in a repository.
        let variables = xdg_dir("XDG_STATE_HOME", ".local/state")
            .map(|folder| folder.join(format!("looper/services/{name}.env")));
        let (definition, variables) = definition
            .zip(variables)
            .ok_or_else(|| Problem::new("there is no home directory", "Set HOME."))?;
        Ok(Self { name, definition, variables })
    }
}

/// The command that the user typed, with `run` in the place of `start --install`.
fn service_of_this_command(place: &Place) -> Result<Service> {
    // The masker lets a short password pass, and a key that no variable holds.
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(r"(?i)://[^\s/:@]*:[^\s/@$]+@|(bearer |--[\w-]*(key|token|password)[ =])[\w.~+/-]{16}")
    });
    let masker = controller::masker()?;
    let public = |word: OsString| {
        let is_public = |word: &String| {
            !word.contains(char::is_control) && masker.text(word) == *word && !PASSWORD.is_match(word)
        };
        word.into_string().ok().filter(is_public).ok_or_else(|| {
            Problem::new(
                "an argument or a path holds a secret or a control character",
                "Give that setting as a variable, such as LOOPER_SETUP, which is stored where only you can read it.",
            )
        })
    };
    let mut arguments: Vec<_> = std::env::args_os()
        .skip(1)
        .filter(|word| word != "--install" && word != "--new-run" && word != "--take-over")
        .collect();
    arguments.iter_mut().find(|word| *word == "start").into_iter().for_each(|word| *word = "run".into());
    let program = std::env::current_exe().cannot("find Looper's own program")?;
    Ok(Service {
        name: place.name.clone(),
        directory: public(std::env::current_dir().cannot("find the current directory")?.into())?,
        command: [program.into()].into_iter().chain(arguments).map(public).collect::<Result<_>>()?,
        variables_file: public(place.variables.clone().into())?,
    })
}
