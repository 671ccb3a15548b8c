//! What an agent is told of the repository, besides what its request says.

use crate::agent::DependencyFiles;
use crate::model::{CommitId, Dependency, ProjectPath, Result, text};
use crate::operation::context::OperationContext;

const GUIDES: [&str; 5] =
    ["AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md"];

impl OperationContext<'_> {
    /// The files that say how to work here, as paths from the project's folder. Each agent reads only some by itself.
    pub(super) fn guides(&self, commit: &CommitId) -> Result<Vec<String>> {
        let (objects, tree) = (self.machine.scratch.objects(), self.tree_of(commit)?);
        let to_top = "../".repeat(self.folder().split('/').count());
        let mut found = Vec::new();
        for name in GUIDES.iter().filter_map(|name| ProjectPath::parse(name)) {
            let of_top = self.folder.as_ref().map(|_| (name.clone(), format!("{to_top}{name}")));
            for (path, shown) in
                [(name.inside(self.folder.as_ref()), name.to_string())].into_iter().chain(of_top)
            {
                found.extend(objects.entry(&tree, path.as_ref())?.map(|_| shown));
            }
        }
        Ok(found)
    }

    /// A node or a pruned repository may lack a commit, and then its files go unnamed.
    pub(super) fn files_of(&self, dependencies: &[Dependency]) -> Vec<DependencyFiles> {
        let changed = |Dependency { change, .. }: &Dependency| -> Result<_> {
            self.machine.scratch.objects().diff(&self.tree_of(&change.from)?, &self.tree_of(&change.to)?)
        };
        let with_files = |dependency: &Dependency| DependencyFiles {
            files: text::list(changed(dependency).unwrap_or_default().iter().map(|change| &change.path)),
            dependency: dependency.clone(),
        };
        dependencies.iter().map(with_files).collect()
    }
}
