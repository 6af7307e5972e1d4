//! What the edit tools share. An edit changes what it names, and no other byte.

mod closest;
mod document;
mod edit_file;
mod indent;
mod placeholder;
mod replace;
mod write_file;

use std::fmt::Write;
use std::sync::Arc;

use ai_core::{
    Action, ChangeSet, Context, Digest, FileError, FileState, ToolError, WorkspacePath, text,
};

pub(crate) use closest::closest;
pub(crate) use document::{Document, Strictness, lines, without_numbers};
pub(crate) use edit_file::EditFile;
pub(crate) use indent::Reindent;
pub(crate) use placeholder::refuse_placeholder;
pub(crate) use write_file::WriteFile;

/// Whether a tab in this file means something that spaces do not.
pub(crate) fn needs_tabs(path: &WorkspacePath) -> bool {
    let name = path.name().rsplit('/').next().unwrap_or_default().to_lowercase();
    name.contains("makefile")
        || [".mk", ".mak", ".tsv", ".go"].iter().any(|extension| name.ends_with(extension))
}

/// Checks the path of a file that may be made.
async fn resolve_file(files: &ai_core::Files, path: &str) -> Result<WorkspacePath, ToolError> {
    if path.ends_with('/') {
        return Err(ToolError::new(format!(
            "{path} names a folder; folders are made with their first file"
        )));
    }
    Ok(files.resolve(path).await?)
}

/// A file may be replaced as a whole only by a model that knows all that it holds.
pub(crate) fn check_overwrite(
    cx: &Context,
    path: &WorkspacePath,
    now: &FileState,
) -> Result<(), ToolError> {
    let problem = match cx.seen(path) {
        _ if now.bytes.is_empty() => return Ok(()),
        Some(seen) if *seen == Digest::of(&now.bytes) => return Ok(()),
        Some(_) => "has changed since you read it",
        None => "exists, and you have not read all of it",
    };
    let remedy = "Read it before you overwrite it, or change a part with edit_file";
    Err(ToolError::new(format!("{path} {problem}. {remedy}")))
}

/// `state` with its text passed through `change`, in the same encoding and with the same mode.
pub(crate) async fn rewrite(
    path: &WorkspacePath,
    state: &FileState,
    change: impl FnOnce(&str) -> Result<String, ToolError> + Send + 'static,
) -> Result<FileState, ToolError> {
    let name = path.to_string();
    let state = state.clone();
    ai_support::blocking(move || {
        let file = text::decode(&state.bytes).ok_or_else(|| FileError::Binary(name.clone()))?;
        let encoded = change(&file.text).and_then(|text| Ok(file.encoding.encode(&text)?));
        let bytes =
            encoded.map_err(|error| ToolError::new(format!("{name} was not changed: {error}")))?;
        Ok(FileState::new(bytes, state.mode))
    })
    .await
}

/// The action that applies `changes`, and then reports them with any errors that they introduced.
pub(crate) fn action(changes: ChangeSet, cx: &Context) -> Action {
    let titles = changes.changes().iter().map(|change| match (&change.before, &change.after) {
        (None, _) => format!("Create {}", change.path),
        (_, None) => format!("Delete {}", change.path),
        _ => format!("Edit {}", change.path),
    });
    let title = titles.collect::<Vec<_>>().join(", ");
    if changes.is_empty() {
        return Action::read("Edit nothing", async {
            Ok("Nothing changed: the file holds that already.".into())
        });
    }
    let changes = Arc::new(changes);
    let cx = cx.clone();
    Action::edit(text::clip(&title, 200).into_owned(), changes.clone(), async move {
        let mut report = format!("Done: {title}\n");
        for change in changes.changes() {
            if let Some(errors) = crate::lint::introduced(&cx, change).await {
                _ = write!(report, "The edit introduced errors:\n{errors}");
            }
        }
        Ok(report.into())
    })
}
