use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::{FileError, FileKind, FileState, Files, WorkspacePath};
use crate::text;

/// After this long a diff is still right, but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(500);

/// One file's part in a [`ChangeSet`]. `None` on either side means that there is no file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileChange {
    /// The file.
    pub path: WorkspacePath,
    /// What it has to hold for the change to apply.
    pub before: Option<FileState>,
    /// What it holds afterwards.
    pub after: Option<FileState>,
    /// The topmost folder that exists only for this file's sake, and goes when the file goes.
    pub own_folder: Option<WorkspacePath>,
    /// For a new file, the one in the same set whose place it takes. Only diffs go by this.
    pub moved_from: Option<WorkspacePath>,
    /// The file is excluded, or is a copy of one that is, so its diff shows nothing of it.
    pub is_secret: bool,
}

impl FileChange {
    /// A change of `path` from `before` to `after`.
    pub fn new(path: WorkspacePath, before: Option<FileState>, after: Option<FileState>) -> Self {
        let is_secret = path.is_excluded();
        Self { path, before, after, own_folder: None, moved_from: None, is_secret }
    }

    /// The change that takes this one back.
    pub fn invert(&self) -> Self {
        Self {
            before: self.after.clone(),
            after: self.before.clone(),
            moved_from: None,
            ..self.clone()
        }
    }

    /// What its [diff](Self::diff) does not show: that the file is new or deleted, or gets another mode.
    pub fn note(&self) -> Option<String> {
        let (Some(before), Some(after)) = (&self.before, &self.after) else {
            return Some(if self.before.is_none() { "new" } else { "deleted" }.to_owned());
        };
        let (old, new) = before.mode.zip(after.mode).filter(|(old, new)| old != new)?;
        Some(format!("mode {old:o} to {new:o}"))
    }

    /// The hunks of a unified diff, for people to read. Call it off the async runtime for large files.
    pub fn diff(&self) -> String {
        if self.is_secret {
            return "Excluded file\n".to_owned();
        } else if FileState::have_same_contents(&self.before, &self.after) {
            return self.note().map(|note| note + "\n").unwrap_or_default();
        }
        let text = |state: &Option<FileState>| match state {
            Some(link) if link.kind == FileKind::Link => {
                Some(format!("link to {}\n", String::from_utf8_lossy(&link.bytes)))
            }
            Some(state) => text::decode(&state.bytes).map(|file| file.text),
            None => Some(String::new()),
        };
        let (Some(before), Some(after)) = (text(&self.before), text(&self.after)) else {
            return "Binary file\n".to_owned();
        };
        let diff = similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before, &after);
        diff.unified_diff().context_radius(3).to_string()
    }

    /// What is at its path now. A folder counts only if the change is about one, since otherwise
    /// another change of the set may be about to remove it.
    pub async fn current(&self, files: &Files) -> Result<Option<FileState>, FileError> {
        let is_folder = |state: &FileState| state.kind == FileKind::Folder;
        let is_about_folder = self.before.iter().chain(&self.after).any(is_folder);
        let now = files.state_or_folder(&self.path).await?;
        Ok(now.filter(|now| is_about_folder || !is_folder(now)))
    }

    async fn check(&self, files: &Files) -> Result<(), FileError> {
        // A link put in the file's place since then must not lead the write elsewhere.
        let is_same_place =
            self.path.is_exact() || files.resolve(self.path.path()).await? == self.path;
        if is_same_place && FileState::have_same_contents(&self.current(files).await?, &self.before)
        {
            return Ok(());
        }
        Err(FileError::Stale(self.path.to_string()))
    }

    async fn write(&self, files: &Files, state: &Option<FileState>) -> Result<(), FileError> {
        let path = self.path.path();
        let name = self.path.name();
        let written = match state {
            _ if self.path.is_exact() => {
                if files.is_behind_link(&self.path).await? {
                    return Err(FileError::Stale(name.to_owned()));
                }
                files.workspace.restore(path, state.as_ref()).await
            }
            Some(state) => files.workspace.write(path, &state.bytes, state.mode).await,
            None => files.workspace.remove(path).await,
        };
        written.map_err(FileError::io(if state.is_some() { "write" } else { "delete" }, name))?;
        if state.is_none() {
            self.clean_up(files).await;
        }
        Ok(())
    }

    async fn clean_up(&self, files: &Files) {
        let folder = self.own_folder.as_ref().map(WorkspacePath::path);
        files.workspace.clean_up(self.path.path(), folder).await;
    }
}

/// Edits as a value: they can be shown, applied whole or not at all, and inverted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangeSet {
    changes: Vec<FileChange>,
}

/// Collects changes of which no two have one path.
impl FromIterator<FileChange> for ChangeSet {
    fn from_iter<I: IntoIterator<Item = FileChange>>(changes: I) -> Self {
        Self { changes: changes.into_iter().filter(|it| it.before != it.after).collect() }
    }
}

impl ChangeSet {
    /// The changes, one for each file.
    pub fn changes(&self) -> &[FileChange] {
        &self.changes
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// Adds a change. One to a file that is in the set already follows the earlier one.
    pub fn push(&mut self, mut change: FileChange) {
        if let Some(at) = self.changes.iter().position(|earlier| earlier.path == change.path) {
            let earlier = self.changes.remove(at);
            change.before = earlier.before;
            change.own_folder = earlier.own_folder.or(change.own_folder);
        }
        if change.before != change.after {
            self.changes.push(change);
        }
    }

    /// What `path` would hold once the set is applied.
    pub async fn state(
        &self,
        files: &Files,
        path: &WorkspacePath,
    ) -> Result<Option<FileState>, FileError> {
        match self.changes.iter().find(|change| change.path == *path) {
            Some(change) => Ok(change.after.clone()),
            None => files.state(path).await,
        }
    }

    /// Adds a change of `path` from `before` to `after`, noting any folders that it has to create.
    pub async fn stage(
        &mut self,
        files: &Files,
        path: WorkspacePath,
        before: Option<FileState>,
        after: Option<FileState>,
    ) -> Result<(), FileError> {
        if after.as_ref().is_some_and(|after| after.bytes.len() as u64 > Files::MAX_BYTES) {
            return Err(FileError::TooLarge(path.to_string()));
        }
        let own_folder = if before.is_none() { files.first_new_folder(&path).await } else { None };
        self.push(FileChange { own_folder, ..FileChange::new(path, before, after) });
        Ok(())
    }

    /// Notes that the new file `to` is the deleted file `from`, moved.
    pub fn note_move(&mut self, from: &WorkspacePath, to: &WorkspacePath) {
        if let Some(new) = self.changes.iter_mut().find(|change| change.path == *to) {
            new.moved_from = Some(from.clone());
        }
    }

    /// A [diff](FileChange::diff) for each change. A moved file shows only what changes in it.
    pub fn diffs(&self) -> Vec<String> {
        let deleted = self.changes.iter().filter(|old| old.after.is_none());
        let deleted: HashMap<_, _> = deleted.map(|old| (&old.path, old)).collect();
        let source = |new: &FileChange| {
            deleted.get(new.moved_from.as_ref().filter(|_| new.before.is_none())?).copied()
        };
        let targets: HashMap<_, _> =
            self.changes.iter().filter_map(|new| Some((&source(new)?.path, &new.path))).collect();
        let diff = |change: &FileChange| {
            if let Some(target) = targets.get(&change.path) {
                return format!("Moved to {target}\n");
            }
            let Some(old) = source(change) else { return change.diff() };
            let edit = FileChange { before: old.before.clone(), ..change.clone() };
            format!("Moved from {}\n{}", old.path, edit.diff())
        };
        self.changes.iter().map(diff).collect()
    }

    /// The changes to the files with these `names`. A moved file is not deleted unless it arrives.
    pub fn only(&self, names: &[String]) -> Self {
        let names: HashSet<_> = names.iter().map(String::as_str).collect();
        let (mut changes, left): (Vec<_>, Vec<_>) =
            self.changes.iter().cloned().partition(|it| names.contains(it.path.name()));
        let staying: HashSet<_> = left.iter().filter_map(|it| it.moved_from.as_ref()).collect();
        changes.retain(|change| !staying.contains(&change.path));
        Self { changes }
    }

    /// The set that takes this one back.
    pub fn invert(&self) -> Self {
        Self { changes: self.changes.iter().rev().map(FileChange::invert).collect() }
    }

    /// Fails unless every file is still as it was when the set was made.
    pub async fn check(&self, files: &Files) -> Result<(), FileError> {
        for change in &self.changes {
            change.check(files).await?;
        }
        Ok(())
    }

    /// Makes all the changes, or none: when one fails, the earlier ones are taken back.
    ///
    /// Drive the future to its end. To survive a crash, store the set first, and call
    /// [`roll_back`](Self::roll_back) afterwards unless it is known to have finished.
    pub async fn apply(&self, files: &Files) -> Result<(), FileError> {
        let paths = self.changes.iter().map(|change| change.path.path().to_owned()).collect();
        let _lock =
            files.workspace.lock(paths).await.map_err(FileError::io("lock", "the files"))?;
        self.check(files).await?;
        for change in &self.changes {
            if let Err(cause) = change.write(files, &change.after).await {
                return Err(match self.roll_back(files).await {
                    left if left.is_empty() => cause,
                    left => FileError::HalfApplied { cause: Box::new(cause), left },
                });
            }
        }
        Ok(())
    }

    /// Takes back as much of the set as was applied.
    ///
    /// Returns the files that are not as they were: those that something else has changed since,
    /// which are left alone, and those that could not be written.
    pub async fn roll_back(&self, files: &Files) -> Vec<String> {
        let mut left = Vec::new();
        for change in self.changes.iter().rev() {
            let restored = match change.current(files).await {
                Ok(now) if FileState::have_same_contents(&now, &change.after) => {
                    change.write(files, &change.before).await.is_ok()
                }
                Ok(now) => FileState::have_same_contents(&now, &change.before),
                Err(_) => false,
            };
            change.clean_up(files).await;
            if !restored {
                left.push(change.path.to_string());
            }
        }
        left
    }
}
