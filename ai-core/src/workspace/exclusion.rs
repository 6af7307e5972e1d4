//! Applies the exclusion policy through a [`Workspace`].

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ai_support::disk::is_missing;

use super::rules::{FolderRules, IgnoreFile, MAX_IGNORE_BYTES, Policy};
use super::{Entry, FileError, Workspace};

/// The policy for one operation. It reads each ignore file once.
pub(super) struct Exclusions<'a> {
    workspace: &'a dyn Workspace,
    policy: &'a Arc<Policy>,
    /// The path is asked for by its plain name, so that a rule on that name has seen it.
    pub(super) is_named: bool,
    ignore_files: HashMap<PathBuf, Option<Arc<IgnoreFile>>>,
    rules: HashMap<PathBuf, FolderRules>,
}

impl<'a> Exclusions<'a> {
    pub(super) fn new(workspace: &'a dyn Workspace, policy: &'a Arc<Policy>) -> Self {
        Self {
            workspace,
            policy,
            is_named: false,
            ignore_files: HashMap::new(),
            rules: HashMap::new(),
        }
    }

    /// What is at `path`. The same call to the workspace rules out ignore files on the way there.
    pub(super) async fn look_at(&mut self, root: &Path, path: &Path) -> Option<Entry> {
        let folders: Vec<_> =
            path.ancestors().skip(1).take_while(|folder| folder.starts_with(root)).collect();
        self.look_for_rules(&folders, Some(path)).await
    }

    /// Finds in one call which of `folders` have no ignore file, as nearly all do not.
    pub(super) async fn skip_folders_without_rules(
        &mut self,
        folders: impl Iterator<Item = &Path>,
    ) {
        let folders: HashSet<_> = folders.collect();
        self.look_for_rules(&Vec::from_iter(folders), None).await;
    }

    async fn look_for_rules(&mut self, folders: &[&Path], also: Option<&Path>) -> Option<Entry> {
        let paths = folders
            .iter()
            .map(|folder| folder.join(FolderRules::IGNORE_FILE))
            .chain(also.map(Path::to_owned));
        let entries = self.workspace.entries(paths.collect()).await;
        let without = folders.iter().zip(&entries).filter(|(_, entry)| entry.is_none());
        self.ignore_files.extend(without.map(|(folder, _)| (folder.to_path_buf(), None)));
        entries.get(folders.len()).copied().flatten()
    }

    /// Whether `path`, which is `root` or lies below it, is excluded.
    pub(super) async fn cover(
        &mut self,
        root: &Path,
        path: &Path,
        is_folder: bool,
    ) -> Result<bool, FileError> {
        let (Some(folder), Some(name)) = (path.parent().filter(|_| path != root), path.file_name())
        else {
            return Ok(false);
        };
        if !self.rules.contains_key(folder) {
            let mut files = Vec::new();
            for above in self.policy.ruling_folders(root, folder) {
                if !self.ignore_files.contains_key(above) {
                    let file = self.read_ignore_file(above).await?;
                    self.ignore_files.insert(above.to_owned(), file);
                }
                files.extend(self.ignore_files[above].clone());
            }
            self.rules
                .insert(folder.to_owned(), FolderRules::new(self.policy, root, folder, files));
        }
        let rules = &self.rules[folder];
        Ok(if self.is_named {
            rules.excludes_even_if_named(name, is_folder)
        } else {
            rules.excludes(name, is_folder)
        })
    }

    async fn read_ignore_file(&self, folder: &Path) -> Result<Option<Arc<IgnoreFile>>, FileError> {
        let path = folder.join(FolderRules::IGNORE_FILE);
        let name = path.to_string_lossy();
        match self.workspace.entry(&path).await {
            Ok(Some(Entry::File { size, .. })) if size > MAX_IGNORE_BYTES => {
                return Err(IgnoreFile::too_large(folder));
            }
            Ok(Some(Entry::File { .. })) => {}
            Err(error) if !is_missing(&error) => return Err(FileError::io("read", &name)(error)),
            _ => return Ok(None),
        }
        let bytes = self.workspace.read_saved(&path).await.map_err(FileError::io("read", &name))?;
        IgnoreFile::parse(folder, &bytes).map(Some)
    }
}
