//! Finds the excluded files and the repositories in a workspace.
//!
//! A folder is listed again only if its time has changed, so this costs one call for each folder.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ai_core::{Files, FolderRules};
use ai_support::disk::{self, HISTORY_FOLDERS};

const MAX_FOLDERS: usize = 200_000;

#[derive(Default)]
pub(super) struct Survey(HashMap<OsString, Folder>);

#[derive(Default)]
pub(super) struct Findings {
    pub(super) excluded: Vec<PathBuf>,
    pub(super) ignore_files: Vec<PathBuf>,
    /// The folders that have a `.git`, the outer ones first.
    pub(super) repositories: Vec<PathBuf>,
}

/// What matters of one folder.
#[derive(Default)]
struct Folder {
    version: Option<u64>,
    rules_version: u64,
    subfolders: Vec<OsString>,
    excluded: Vec<OsString>,
    has_ignore_file: bool,
    has_git: bool,
}

impl Survey {
    /// Looks at all below `tops`. Folders of dependencies and build output are left out: their keys are
    /// test data and certificate lists that programs need.
    pub(super) fn look(&mut self, tops: &[PathBuf], files: Option<&Files>) -> io::Result<Findings> {
        let mut earlier = std::mem::take(&mut self.0);
        let mut findings = Findings::default();
        let mut waiting: Vec<_> = tops.iter().map(|top| (top.clone(), None)).collect();
        while let Some((path, above)) = waiting.pop() {
            if self.0.contains_key(path.as_os_str()) {
                continue;
            } else if self.0.len() == MAX_FOLDERS {
                return Err(io::Error::other(
                    "the workspace has over 200,000 folders; open a smaller one",
                ));
            }
            let version = fs::metadata(&path).ok().and_then(|it| disk::version(&it));
            let known = earlier
                .remove(path.as_os_str())
                .filter(|it| version.is_some() && it.version == version);
            let has_ignore_file = known.as_ref().is_none_or(|it| it.has_ignore_file);
            let rules = rules_in(&path, above.as_ref(), has_ignore_file, files)
                .map_err(io::Error::other)?;
            let folder = match known {
                Some(known) if known.rules_version == rules.version() => known,
                _ => Folder { version, ..list(&path, &rules) },
            };

            findings.excluded.extend(folder.excluded.iter().map(|name| path.join(name)));
            findings
                .ignore_files
                .extend(folder.has_ignore_file.then(|| path.join(FolderRules::IGNORE_FILE)));
            findings.repositories.extend(folder.has_git.then(|| path.clone()));
            waiting.extend(
                folder.subfolders.iter().map(|name| (path.join(name), Some(rules.clone()))),
            );
            self.0.insert(path.into(), folder);
        }
        findings.excluded.sort();
        findings.repositories.sort();
        Ok(findings)
    }
}

fn rules_in(
    path: &Path,
    above: Option<&FolderRules>,
    has_ignore_file: bool,
    files: Option<&Files>,
) -> Result<FolderRules, ai_core::FileError> {
    let of_root = files.filter(|files| files.roots().iter().any(|root| root.as_os_str() == path));
    match (of_root, above.zip(path.file_name())) {
        (Some(files), _) => files.rules_on_disk(path),
        (None, Some((above, name))) => above.enter(name, has_ignore_file),
        (None, None) => FolderRules::outside_workspace(path),
    }
}

fn list(path: &Path, rules: &FolderRules) -> Folder {
    let mut folder = Folder { rules_version: rules.version(), ..Folder::default() };
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        folder.has_ignore_file |= name == FolderRules::IGNORE_FILE;
        folder.has_git |= name == ".git";
        if HISTORY_FOLDERS.iter().any(|history| name == *history) {
            continue;
        } else if rules.excludes(&name, is_folder) {
            folder.excluded.push(name);
        } else if is_folder && !disk::is_generated(&entry.path()) {
            folder.subfolders.push(name);
        }
    }
    folder
}
