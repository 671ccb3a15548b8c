//! The `.git` that agents and checks see: a repository of its own that borrows the user's objects. A linked
//! worktree would leak an agent's branches, stash and configuration into the user's repository.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::work_tree::WorkTree;
use crate::git::scratch::borrow_objects;
use crate::model::{CommitId, Context, Result};

const BRANCH: &str = "refs/heads/work";

impl WorkTree<'_> {
    /// Makes a new `.git` with `head` checked out. Looper's index must hold that commit's tree.
    pub fn create_git_dir(&self, head: &CommitId) -> Result<()> {
        let repository = &self.scratch.repository;
        let mut inherited =
            repository.settings(|name| ["user.name", "user.email", "core.excludesfile"].contains(&name))?;
        // No filter is `required` here: one that needs a key in the user's `.git` would break every git command.
        inherited.extend_from_slice(&self.conversions().settings);
        let git_dir = self.directory.join(".git");
        self.write_git_dir(&git_dir, head, &inherited).cannot_at("create", &git_dir)?;
        // For `git describe`, and for checks that compare with `origin/main`.
        let listing = repository.users_refs()?;
        let is_in_the_way = |line: &[u8]| {
            line.ends_with_str(format!(" {BRANCH}\n")) || line.contains_str(format!(" {BRANCH}/"))
        };
        let refs: Vec<_> =
            listing.lines_with_terminator().filter(|line| *line != b"\n" && !is_in_the_way(line)).collect();
        fs::write(git_dir.join("packed-refs"), refs.concat()).cannot_at("write into", &git_dir)
    }

    /// Has the workspace's own git ignore these very paths.
    pub fn exclude(&self, paths: &[BString]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let literal = |path: &BString| {
            let escaped = path
                .iter()
                .flat_map(|&byte| br"\*?[ ".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
            b"\n/".iter().copied().chain(escaped).collect::<Vec<_>>()
        };
        let (file, lines): (_, Vec<_>) = (
            self.directory.join(".git/info/exclude"),
            paths.iter().flat_map(literal).chain([b'\n']).collect(),
        );
        File::options()
            .create(true)
            .append(true)
            .open(&file)
            .and_then(|mut file| file.write_all(&lines))
            .cannot_at("write", &file)
    }

    fn write_git_dir(
        &self,
        git_dir: &Path,
        head: &CommitId,
        settings: &[(String, String)],
    ) -> io::Result<()> {
        let repository = &self.scratch.repository;
        borrow_objects(&git_dir.join("objects"), repository)?;
        for folder in ["refs/heads", "refs/tags", "info", "hooks"] {
            fs::create_dir_all(git_dir.join(folder))?;
        }
        fs::write(git_dir.join("HEAD"), format!("ref: {BRANCH}\n"))?;
        fs::write(git_dir.join(BRANCH), format!("{head}\n"))?;
        fs::write(git_dir.join("config"), config(repository.hash, settings))?;
        for inherited in ["shallow", "info/exclude", "info/attributes"] {
            if repository.common_dir.join(inherited).exists() {
                fs::copy(repository.common_dir.join(inherited), git_dir.join(inherited))?;
            }
        }
        // Git trusts an entry only if the file is older than the index, so the copy keeps its time.
        fs::copy(&self.index, git_dir.join("index"))?;
        File::options()
            .write(true)
            .open(git_dir.join("index"))?
            .set_modified(self.index.metadata()?.modified()?)
    }
}

fn config(hash: gix::hash::Kind, settings: &[(String, String)]) -> String {
    let format = if hash == gix::hash::Kind::Sha256 {
        "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
    } else {
        "\trepositoryformatversion = 0\n"
    };
    let mut config = format!(
        "[core]\n\tbare = false\n\tfilemode = true\n{format}[gc]\n\tauto = 0\n[commit]\n\tgpgsign = false\n\
         [submodule]\n\tactive = .\n[lfs]\n\trepositoryformatversion = 0\n\
         [user]\n\tname = Looper\n\temail = looper@localhost\n"
    );
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    for (name, value) in settings {
        let Some((section, key)) = name.rsplit_once('.') else { continue };
        let section = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
            None => section.to_owned(),
        };
        config += &format!("[{section}]\n\t{key} = {}\n", quoted(value));
    }
    config
}
