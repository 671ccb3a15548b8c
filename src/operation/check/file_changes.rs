//! Finds the files that a setup, a check or a judge has changed, which none of them may do.

use crate::model::{FILE_CHANGES, Result, text};
use crate::operation::context::OperationContext;
use crate::workspace::Workspace;

/// The rest are in `file-changes.txt`.
const CHANGED_PATHS_NAMED: usize = 50;

impl OperationContext<'_> {
    pub fn changed_files(&self, workspace: &Workspace) -> Result<Vec<String>> {
        let differences = workspace.differences()?;
        if !differences.is_empty() {
            let line = |(tag, path): &(char, bstr::BString)| {
                let how = match tag {
                    'R' => "deleted ",
                    '?' => "created ",
                    _ => "modified",
                };
                format!("{how} {}\n", text::one_line(&path.to_string()))
            };
            self.write_evidence(FILE_CHANGES, differences.iter().map(line).collect::<String>().as_bytes())?;
        }
        Ok(differences.iter().take(CHANGED_PATHS_NAMED).map(|(_, path)| path.to_string()).collect())
    }
}
