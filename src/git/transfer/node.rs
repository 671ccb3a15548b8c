//! Objects on their way between the controller and a node.

use std::fs::{self, File};
use std::io::Seek;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::git::repository::Repository;
use crate::git::scratch::Scratch;
use crate::model::{CommitId, Context, Result, TreeId, text};

impl Scratch {
    /// What `tips` reach and the `known` commits do not, as differences from those where that is shorter.
    pub fn pack_for_sending(&self, tips: &[CommitId], known: &[CommitId]) -> Result<File> {
        self.pack_objects(tips, known, &["--thin"])
    }

    /// It goes through a file, since it can be larger than memory.
    pub(in crate::git) fn pack_objects(
        &self,
        tips: &[CommitId],
        known: &[CommitId],
        options: &[&str],
    ) -> Result<File> {
        const ACTION: &str = "write a temporary pack";
        let mut pack = tempfile::tempfile_in(&self.directory).cannot(ACTION)?;
        let revisions =
            tips.iter().map(|id| format!("{id}\n")).chain(known.iter().map(|id| format!("^{id}\n")));
        let git = self.git().config("pack.useBitmaps=false");
        git.args(["pack-objects", "--quiet", "--stdout", "--delta-base-offset", "--revs"])
            .args(options)
            .input(revisions.collect::<String>())
            .output_file(pack.try_clone().cannot(ACTION)?)
            .run()?;
        pack.rewind().cannot(ACTION).map(|()| pack)
    }

    /// Git hashes each object itself. `--strict` would also refuse a worker's odd `.gitmodules` fixture, so whoever takes a
    /// file from here has to look at its name.
    pub fn receive(&self, pack: File) -> Result<()> {
        self.git().args(["unpack-objects", "-q"]).input_file(pack).run().map(drop)
    }

    /// One of the user's filters, such as Git LFS, that a `.gitattributes` of `tree` calls for.
    pub fn filter_in_use(&self, tree: &TreeId) -> Result<Option<String>> {
        let settings = self.repository.settings(|name| name.starts_with("filter."))?;
        if settings.is_empty() {
            return Ok(None);
        }
        let objects = self.objects();
        let mut rules = fs::read(self.repository.common_dir.join("info/attributes")).unwrap_or_default();
        for (_, file) in objects
            .files(tree)?
            .into_iter()
            .filter(|(path, file)| path.ends_with(b".gitattributes") && file.is_file())
        {
            rules.extend([b'\n'].into_iter().chain(objects.blob(file)?));
        }
        let words: Vec<_> =
            rules.lines().filter(|line| !line.starts_with(b"#")).flat_map(|line| line.fields()).collect();
        let mut names =
            settings.iter().filter_map(|(name, _)| Some(name.strip_prefix("filter.")?.rsplit_once('.')?.0));
        Ok(names.find(|name| words.contains(&format!("filter={name}").as_bytes())).map(str::to_owned))
    }
}

impl Repository {
    pub fn object_format(&self) -> String {
        self.hash.to_string()
    }

    /// Identifies where a shallow repository's history ends. Absent for any other.
    pub fn shallow_boundary(&self) -> Option<String> {
        fs::read(self.common_dir.join("shallow")).ok().map(|ends| format!("{:.8}", text::digest(&ends)))
    }

    /// What a node's repository needs in order to see the same files as this one, each by its name in a git directory.
    pub fn local_rules(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let read = |path: PathBuf| fs::read(path).unwrap_or_default();
        let home = std::env::home_dir().unwrap_or_default();
        let users = match self.settings(|name| name == "core.excludesfile")?.pop() {
            Some((_, path)) => {
                path.strip_prefix("~/").map_or_else(|| self.root.join(&path), |rest| home.join(rest))
            }
            None => std::env::var_os("XDG_CONFIG_HOME")
                .map_or_else(|| home.join(".config"), PathBuf::from)
                .join("git/ignore"),
        };
        // The defaults come first, or the node's own settings would count.
        let mut endings = "[core]\nautocrlf = false\neol = native\n".to_owned();
        for (name, value) in self.settings(|name| ["core.autocrlf", "core.eol"].contains(&name))? {
            endings += &format!("{} = {value}\n", name.trim_start_matches("core."));
        }
        Ok(vec![
            (super::node_cache::USERS_SETTINGS, endings.into_bytes()),
            ("info/exclude", [read(users), read(self.common_dir.join("info/exclude"))].join(&b'\n')),
            ("info/attributes", read(self.common_dir.join("info/attributes"))),
            ("shallow", read(self.common_dir.join("shallow"))),
        ])
    }
}
