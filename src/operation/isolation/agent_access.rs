//! What an agent gets beyond a command: its own login, and a copy of its settings. The real ones stay read-only, since a
//! hook that it added there would run when the user next starts that agent.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use regex::RegexBuilder;
use serde_json::Value;

use super::credentials;
use super::private_home::PrivateHome;
use super::settings_files::read_text;
use super::user_home::{UserHome, has_no_link_above, resolved};
use crate::agent::{self, Cloud, Footprint};
use crate::model::AgentChoice;
use crate::process::{Access, LogError, Policy, api_key_pattern, is_api_key, remove_tree};

/// A larger file is linked and not copied.
const LARGEST_COPY: u64 = 1 << 20;

pub struct AgentAccess {
    footprints: Vec<Footprint>,
    clouds: Vec<Cloud>,
    /// Patterns for the hidden variables that it keeps.
    pub variables: Vec<String>,
}

/// The copies in a private home. Dropping this removes them.
#[derive(Default)]
pub struct AgentFiles {
    logins: Vec<Login>,
    placed: Vec<PathBuf>,
}

struct Login {
    real: PathBuf,
    copy: PathBuf,
    /// Gets the real one before that is replaced.
    backup: PathBuf,
    /// When each of the two had last changed, as of the last sync.
    changed: [Option<SystemTime>; 2],
}

impl AgentAccess {
    /// A command gets what the CLIs need that it names, itself or in a script that it starts.
    pub fn of(agent: &AgentChoice, user: &UserHome, workspace: &Path) -> Self {
        let (names, mut text) = match agent {
            AgentChoice::BuiltIn(agent) => (agent.name.to_string(), agent.model.clone().unwrap_or_default()),
            AgentChoice::Command(command) | AgentChoice::Acp { command, .. } => {
                let text = with_scripts(command, workspace);
                (text.clone(), text)
            }
        };
        let footprints = agent::footprints_named_in(&names);
        let settings = footprints.iter().flat_map(|footprint| footprint.settings);
        text.extend(settings.filter_map(|name| Some(format!("\n{}", read_text(&user.locate(name))?))));
        let is_on = |value: &str| !["", "0", "false"].contains(&value);
        let switched_on = std::env::vars_os().filter(|(_, value)| is_on(&value.to_string_lossy()));
        let switched_on: Vec<_> = switched_on.filter_map(|(name, _)| name.into_string().ok()).collect();

        let unknown = footprints.is_empty().then_some(agent::ANY_COMMAND);
        let all = || footprints.iter().chain(&unknown);
        let is_used = |sign: &str| switched_on.iter().any(|name| name == sign) || is_chosen_in(&text, sign);
        let clouds: Vec<_> = all()
            .flat_map(|footprint| footprint.clouds)
            .filter(|(_, sign)| is_used(sign))
            .map(|(cloud, _)| *cloud)
            .collect();
        let own_keys = all().map(|footprint| footprint.keys.map_or_else(api_key_pattern, String::from));
        // A provider of the user's own names its key in the settings.
        let named_keys =
            switched_on.iter().filter(|name| is_api_key(name.as_ref()) && text.contains(*name)).cloned();
        let of_clouds = clouds.iter().flat_map(|cloud| {
            let (store, _, variables) = credentials::needs_of(*cloud);
            store
                .variables
                .iter()
                .copied()
                .chain([variables])
                .filter(|pattern| !pattern.is_empty())
                .map(String::from)
        });
        let variables = own_keys.chain(named_keys).chain(of_clouds).collect();
        Self { footprints, clouds, variables }
    }

    pub fn open(&self, policy: &mut Policy, user: &UserHome) {
        for (store, rewritten, _) in self.clouds.iter().map(|cloud| credentials::needs_of(*cloud)) {
            [store.usual_places(user), store.named_places()]
                .concat()
                .iter()
                .for_each(|place| policy.show(place));
            rewritten.iter().for_each(|name| policy.set(user.locate(name), Access::Write));
        }
        for file in self.footprints.iter().flat_map(Footprint::secret_files).map(|name| user.locate(name)) {
            // Gemini CLI finds the real one first, on its way up from the workspace.
            policy.show(&file);
            if file.parent().is_some_and(|folder| policy.can_write(&resolved(folder))) {
                policy.set(file, Access::Write);
            }
        }
    }

    pub fn place_files(&self, home: &PrivateHome, kept: &Path, backups: &Path) -> io::Result<AgentFiles> {
        let mut files = AgentFiles::default();
        for name in self.clouds.iter().flat_map(|cloud| credentials::needs_of(*cloud).0.paths) {
            home.link_to_users(name.as_ref())?;
        }
        for footprint in &self.footprints {
            for folder in footprint.folders.iter().map(Path::new) {
                if let Some(path) = home.clear(folder)? {
                    fs::create_dir(&path)?;
                    files.placed.push(path);
                    copy_settings(home, folder, footprint)?;
                }
            }
            footprint.sessions.iter().try_for_each(|name| home.keep(name, kept))?;
            for name in footprint.secret_files() {
                let Some(copy) = home.clear(name.as_ref())? else { continue };
                let real = home.user.locate(name);
                if real.is_file() {
                    fs::copy(&real, &copy)?;
                    files.placed.push(copy.clone());
                }
                if real.is_file() && footprint.logins.contains(&name) {
                    files.logins.push(Login {
                        changed: [&real, &copy].map(|file| changed_at(file)),
                        real,
                        copy,
                        backup: backups.join(name.replace('/', "-").trim_start_matches('.')),
                    });
                }
            }
        }
        Ok(files)
    }
}

/// Files are copied, since an agent rewrites some of its own as it starts. A folder can get new entries.
fn copy_settings(home: &PrivateHome, folder: &Path, footprint: &Footprint) -> io::Result<()> {
    for entry in fs::read_dir(home.user.locate(folder)).into_iter().flatten().flatten() {
        let (name, real) = (folder.join(entry.file_name()), entry.path());
        let is_records =
            footprint.records.iter().any(|part| entry.file_name().to_string_lossy().contains(part));
        match real.metadata() {
            Ok(_) if is_records || !home.policy.can_read(&resolved(&real)) => {}
            Ok(found) if found.is_dir() => drop(home.open(&name)?),
            Ok(found) if found.is_file() && found.len() <= LARGEST_COPY => {
                fs::copy(&real, home.path.join(name)).log_error("copy an agent's setting");
            }
            Ok(_) => home.link_to_users(&name)?,
            Err(_) => {}
        }
    }
    Ok(())
}

/// A script in the workspace is left out, since an agent could have written any name into it.
fn with_scripts(command: &str, workspace: &Path) -> String {
    let words = shell_words::split(command).unwrap_or_default().into_iter();
    let home = std::env::home_dir().unwrap_or_default();
    let files = words.enumerate().filter_map(|(index, word)| {
        match word.strip_prefix("~/").or(word.strip_prefix("$HOME/")) {
            Some(rest) => Some(home.join(rest)),
            None if word.starts_with('/') => Some(word.into()),
            None => which::which_global(word).ok().filter(|_| index == 0),
        }
    });
    let scripts = files.filter(|file| !file.starts_with(workspace)).filter_map(|file| read_text(&file));
    let scripts: Vec<_> = scripts.filter(|text| !text.contains('\0')).collect();
    let code =
        scripts.iter().flat_map(|script| script.lines()).filter(|line| !line.trim_start().starts_with('#'));
    code.fold(command.to_owned(), |all, line| all + "\n" + line)
}

/// Whether `text` has `sign`, other than as a switch that is off.
fn is_chosen_in(text: &str, sign: &str) -> bool {
    let pattern = format!(r#"{}(?<off>"?\s*[:=]\s*(?:"?0|"?false|""))?"#, regex::escape(sign));
    let pattern = RegexBuilder::new(&pattern).unicode(false).build();
    text.contains(sign)
        && pattern.is_ok_and(|pattern| pattern.captures_iter(text).any(|found| found.name("off").is_none()))
}

impl AgentFiles {
    /// An agent renews its login as it works, and the old one is then void. So a renewed copy goes to the user at once, and a
    /// login that another call has renewed comes here.
    pub fn sync_logins(&mut self) {
        for Login { real, copy, backup, changed } in &mut self.logins {
            let now = [changed_at(real), changed_at(copy)];
            if now == *changed || copy.canonicalize().ok().as_ref() != Some(copy) {
                continue;
            }
            let is_copy_newer = now[1] != changed[1] && now[1] >= now[0];
            let (from, to) = if is_copy_newer { (&*copy, resolved(real)) } else { (&*real, copy.clone()) };
            let old = read_text(&to).unwrap_or_default();
            if let Some(text) =
                read_text(from).filter(|new| is_renewal(new, if is_copy_newer { &old } else { "" }))
            {
                if is_copy_newer && text != old {
                    fs::create_dir_all(backup.parent().unwrap_or(backup))
                        .and_then(|()| replace(backup, &old))
                        .log_error("keep an old login");
                }
                replace(&to, &text).log_error("pass on a renewed login");
                *changed =
                    if is_copy_newer { [changed_at(real), now[1]] } else { [now[0], changed_at(copy)] };
            }
        }
    }
}

impl Drop for AgentFiles {
    fn drop(&mut self) {
        self.sync_logins();
        let in_place = self.placed.iter().filter(|path| has_no_link_above(path));
        in_place.for_each(|path| remove_tree(path).log_error("remove a copy of an agent's files"));
    }
}

/// Whether `new` has most of the fields of `old`. A file that is half written, or that a test of the project's has put there,
/// must not end the user's login.
fn is_renewal(new: &str, old: &str) -> bool {
    fn fields(value: &Value, outer: &str) -> Vec<String> {
        let inner = |(name, value)| fields(value, &format!("{outer}/{name}"));
        value
            .as_object()
            .map_or_else(|| vec![outer.to_owned()], |object| object.iter().flat_map(inner).collect())
    }
    let [new, old] =
        [new, old].map(|text| serde_json::from_str(text).map(|value| fields(&value, "")).unwrap_or_default());
    !new.is_empty()
        && (old.is_empty() || 2 * old.iter().filter(|field| new.contains(field)).count() > old.len())
}

fn changed_at(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

fn replace(file: &Path, text: &str) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    // A file that is mounted into a container cannot be replaced.
    draft.persist(file).map(drop).or_else(|_| fs::write(file, text))
}
