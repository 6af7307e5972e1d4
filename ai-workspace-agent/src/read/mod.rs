//! The tools that only look.

mod globs;
mod grep;
mod list_files;
mod read_file;

use ai_core::{Entry, FileError, FileState, Files, ToolError, WorkspacePath};
use globs::Globs;

pub(crate) use grep::Grep;
pub(crate) use list_files::{ListFiles, listing};
pub(crate) use read_file::ReadFile;

/// A file's state. If it is not there, the error names files that may have been meant.
pub(crate) async fn existing(files: &Files, path: &WorkspacePath) -> Result<FileState, ToolError> {
    match files.state(path).await {
        Ok(Some(state)) => Ok(state),
        Ok(None) => Err(not_found(files, path).await),
        Err(FileError::NotAFile(_)) if files.entry(path).await? == Some(Entry::Folder) => {
            Err(ToolError::new(format!("{path} is a folder; list_files shows what it holds")))
        }
        Err(error) => Err(error.into()),
    }
}

async fn not_found(files: &Files, path: &WorkspacePath) -> ToolError {
    let listing = async { files.list(&files.resolve(".").await?).await }.await;
    let all = listing.map(|listing| listing.files).unwrap_or_default();
    let wanted = path.to_string();
    let suggest = move || {
        let own_name = |name: &str| name.rsplit('/').next().unwrap_or_default().to_lowercase();
        let names = all.iter().map(WorkspacePath::name);
        let mut similar: Vec<_> =
            names.clone().filter(|name| own_name(name) == own_name(&wanted)).take(5).collect();
        if similar.is_empty() {
            similar.extend(ai_support::nearest(&wanted, names));
        }
        Ok::<_, ToolError>(if similar.is_empty() {
            String::new()
        } else {
            format!("; did you mean {}?", similar.join(" or "))
        })
    };
    ToolError::new(format!(
        "{path} does not exist{}",
        ai_support::blocking(suggest).await.unwrap_or_default()
    ))
}

/// The files at or below `path` that fit `glob`, and whether those are all.
async fn select(
    files: &Files,
    path: &WorkspacePath,
    glob: Option<&str>,
) -> Result<(Vec<WorkspacePath>, bool), ToolError> {
    let mut listing = match files.entry(path).await? {
        None => return Err(not_found(files, path).await),
        Some(Entry::Folder) => files.list(path).await?,
        Some(_) => return Ok((vec![path.clone()], true)),
    };
    let globs = Globs::parse(glob, files)?;
    listing.files.retain(|file| globs.fit(file.name()));
    // A file that git ignores can still be asked for by its name.
    if let Some(name) = glob.filter(|_| listing.files.is_empty())
        && let Ok(file) = files.resolve(path.path().join(name)).await
        && let Ok(Some(Entry::File { .. })) = files.entry(&file).await
    {
        listing.files.push(file);
    }
    Ok((listing.files, listing.complete))
}

const INCOMPLETE: &str = "[Only the first 100,000 files were looked at. Name a narrower path.]";
const NONE_FITS: &str = "[No file fits the glob. Those that git ignores are left out, unless `path` names their folder.]\n";
