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
pub(super) struct Survey {
    /// Whether it goes below the top of folders of dependencies and build output.
    is_deep: bool,
    folders: HashMap<OsString, Folder>,
}

#[derive(Default)]
pub(super) struct Findings {
    pub(super) excluded: Vec<PathBuf>,
    pub(super) ignore_files: Vec<PathBuf>,
    /// Folders that cannot be looked into. They have to stay so, since they may hold secrets.
    pub(super) closed: Vec<PathBuf>,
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
    /// It is, or lies in, a folder of dependencies or build output.
    is_generated: bool,
}

impl Survey {
    pub(super) fn deep() -> Self {
        Self { is_deep: true, ..Self::default() }
    }

    /// Looks at all below `tops`.
    pub(super) fn look(&mut self, tops: &[PathBuf], files: Option<&Files>) -> io::Result<Findings> {
        let mut earlier = std::mem::take(&mut self.folders);
        let mut findings = Findings::default();
        let mut own_folders = 0;
        let mut waiting: Vec<_> = tops.iter().map(|top| (top.clone(), None, false)).collect();
        while let Some((path, above, is_in_generated)) = waiting.pop() {
            if self.folders.contains_key(path.as_os_str()) {
                continue;
            }
            own_folders += usize::from(!is_in_generated);
            if own_folders > MAX_FOLDERS {
                return Err(io::Error::other(
                    "the workspace has over 200,000 folders; open a smaller one",
                ));
            }
            // With the dot, this fails for a folder that cannot be entered.
            let Ok(metadata) = fs::metadata(path.join(".")) else {
                findings.closed.push(path);
                continue;
            };
            let version = disk::version(&metadata);
            let known = earlier
                .remove(path.as_os_str())
                .filter(|it| version.is_some() && it.version == version);
            let has_ignore_file = known.as_ref().is_none_or(|it| it.has_ignore_file);
            let rules = rules_in(&path, above.as_ref(), has_ignore_file, files)
                .map_err(io::Error::other)?;
            let folder = match known {
                Some(known) if known.rules_version == rules.version() => known,
                _ => {
                    let is_generated =
                        is_in_generated || above.is_some() && disk::is_generated(&path);
                    Folder { version, ..self.list(&path, &rules, is_generated) }
                }
            };

            findings.excluded.extend(folder.excluded.iter().map(|name| path.join(name)));
            findings
                .ignore_files
                .extend(folder.has_ignore_file.then(|| path.join(FolderRules::IGNORE_FILE)));
            findings.repositories.extend(folder.has_git.then(|| path.clone()));
            waiting.extend(
                folder
                    .subfolders
                    .iter()
                    .map(|name| (path.join(name), Some(rules.clone()), folder.is_generated)),
            );
            self.folders.insert(path.into(), folder);
        }
        findings.excluded = findings.excluded.into_iter().flat_map(to_hide).collect();
        findings.excluded.sort();
        findings.excluded.dedup();
        findings.repositories.sort();
        Ok(findings)
    }

    fn list(&self, path: &Path, rules: &FolderRules, is_generated: bool) -> Folder {
        let mut folder =
            Folder { rules_version: rules.version(), is_generated, ..Folder::default() };
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            folder.has_ignore_file |= name == FolderRules::IGNORE_FILE;
            folder.has_git |= name == ".git";
            if HISTORY_FOLDERS.iter().any(|history| name == *history) {
                continue;
            }
            // A rule for a generated folder only keeps it from filling the model's window, and builds need it.
            let is_secret_folder = || is_folder && Files::is_secret(&Path::new(&name).join("file"));
            let may_hide = !is_generated || Files::is_secret(name.as_ref()) || is_secret_folder();
            if may_hide && rules.excludes(&name, is_folder) {
                folder.excluded.push(name);
            } else if is_folder && (self.is_deep || !is_generated) {
                folder.subfolders.push(name);
            }
        }
        folder
    }
}

/// What has to be hidden for an excluded name. Git has to know of both ends of a link.
fn to_hide(path: PathBuf) -> Vec<PathBuf> {
    let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
    let is_sample = |target: &Path| {
        let name = target.file_name().unwrap_or_default();
        name.as_encoded_bytes().starts_with(b".env") && !Files::is_secret(name.as_ref())
    };
    if target.as_deref().is_some_and(is_sample) || is_public_pem(&path) {
        return Vec::new();
    }
    target.into_iter().chain([path]).collect()
}

/// Whether the file holds only certificates and public keys, which tests often need.
fn is_public_pem(path: &Path) -> bool {
    let is_small = || fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() < 1 << 20);
    if path.extension().is_none_or(|it| it != "pem") || !is_small() {
        return false;
    }
    let text = fs::read_to_string(path).unwrap_or_default();
    let mut blocks = text.split("-----BEGIN ").skip(1).peekable();
    let is_public = |block: &str| {
        ["CERTIFICATE", "PUBLIC KEY", "X509 CRL"].iter().any(|it| block.starts_with(it))
    };
    blocks.peek().is_some() && blocks.all(is_public)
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
