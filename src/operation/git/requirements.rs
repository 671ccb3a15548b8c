//! A run on a branch starts from a commit, but its requirements are those of the working directory.

use std::collections::HashSet;

use crate::backlog;
use crate::model::{Document, ProjectPath, ReadRequirementsRequest, Result, text};
use crate::operation::context::OperationContext;

/// A planner is shown no more documents than this.
const MOST_FILES: usize = 12;

impl OperationContext<'_> {
    pub fn read_requirements(
        &self,
        ReadRequirementsRequest { line, files }: &ReadRequirementsRequest,
    ) -> Result<Vec<Document>> {
        let (repository, objects) = (&self.machine.scratch.repository, self.machine.scratch.objects());
        let found = || {
            backlog::requirement_files(&repository.root.join(self.folder()))
                .iter()
                .filter_map(|name| ProjectPath::parse(name))
                .collect()
        };
        let (trees, mut documents) = ([self.tree_of(&line.base)?, self.tree_of(&line.tip)?], Vec::new());
        for name in files.clone().unwrap_or_else(found) {
            let path = name.inside(self.folder.as_ref());
            let Ok(bytes) = backlog::read(&repository.root.join(path.as_ref())) else { continue };
            // A requirement may be any file. One that is not text is only read where it is committed.
            let Ok(own) = text::decode(path.as_ref(), &bytes) else { continue };
            // Git may have converted the line endings.
            let is_same =
                |bytes: &Vec<u8>| text::decode("", bytes).is_ok_and(|known| known.lines().eq(own.lines()));
            let versions =
                trees.iter().map(|tree| objects.resolve_file(tree, &path)).collect::<Result<Vec<_>>>()?;
            if path != *self.task_file && !versions.iter().flatten().any(is_same) {
                documents
                    .push((path, Document { name: name.to_string(), text: self.machine.masker.text(&own) }));
            }
        }
        if !documents.is_empty() {
            let visible: HashSet<_> = repository.visible_files()?.into_iter().collect();
            documents.retain(|(path, _)| visible.contains(bstr::BStr::new(path.as_ref())));
        }
        Ok(documents.into_iter().take(MOST_FILES).map(|(_, document)| document).collect())
    }

    /// `name` is from the project's folder.
    pub fn uncommitted_text(&self, name: &str) -> Option<&str> {
        self.uncommitted.iter().find(|file| file.name == name).map(|file| file.text.as_str())
    }
}
