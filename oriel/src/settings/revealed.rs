//! The `!` lines of a workspace's `.orielignore` that let secret files be seen. They need trust.

use std::path::Path;

use ai_core::{Files, FolderRules};

use super::keys::KEYS;
use super::{Entry, file};

/// An entry of `workspace.reveal` for each. The file tools report a file that cannot be read.
pub(super) fn read(workspace: &Path) -> Vec<Entry> {
    let path = workspace.join(FolderRules::IGNORE_FILE);
    let text = file::read_text(&path).ok().flatten().unwrap_or_default();
    let entry = |(number, line): (usize, &str)| {
        let pattern =
            line.trim_end().strip_prefix('!').filter(|pattern| names_a_secret(pattern))?;
        Some(Entry {
            key: KEYS.iter().find(|key| key.name == "workspace.reveal")?,
            path: vec!["workspace".to_owned(), "reveal".to_owned()],
            value: vec![pattern].into(),
            origin: format!("{}:{number}", path.display()),
        })
    };
    (1..).zip(text.lines()).filter_map(entry).collect()
}

/// `!*.pem` does. `!src/**` and `!.*` take in secrets without meaning them.
fn names_a_secret(pattern: &str) -> bool {
    ["", "x"].iter().any(|anything| Files::is_secret(Path::new(&pattern.replace('*', anything))))
}
