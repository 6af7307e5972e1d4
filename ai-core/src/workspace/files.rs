use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::exclusion::Exclusions;
use super::rules::{FolderRules, Policy};
use super::secret_files;
use super::{Entry, FileError, FileKind, FileState, Workspace};
use crate::text::{self, TextFile};

const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: usize = 1000;

/// A [`Workspace`] as tools see it: confined to its roots, and without its excluded files.
///
/// Everything here takes a [`WorkspacePath`], and only [`resolve`](Self::resolve) and
/// [`list`](Self::list) make those, so a tool cannot forget the checks.
#[derive(Clone)]
pub struct Files {
    pub(super) workspace: Arc<dyn Workspace>,
    policy: Arc<Policy>,
}

/// A path that lies in the workspace, with links resolved, and is not excluded.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkspacePath {
    name: String,
    path: PathBuf,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Origin {
    Resolved,
    /// From [`Files::resolve_for_undo`].
    Exact {
        is_excluded: bool,
    },
}

impl WorkspacePath {
    /// What users and models call it: relative to the main root with `/` between folders, or
    /// absolute in another root.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its real, absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it stands for a link that is there, and not for that link's target.
    pub(super) fn is_exact(&self) -> bool {
        self.origin != Origin::Resolved
    }

    pub(super) fn is_excluded(&self) -> bool {
        self.origin == Origin::Exact { is_excluded: true }
    }
}

impl fmt::Display for WorkspacePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// The files below a folder.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// Sorted by name.
    pub files: Vec<WorkspacePath>,
    /// False if there are more than [`Files::MAX_FILES`], so that some are missing.
    pub complete: bool,
}

impl Files {
    /// The largest file that is read or changed.
    pub const MAX_BYTES: u64 = 32 << 20;
    /// The most files that one listing holds.
    pub const MAX_FILES: usize = 100_000;

    pub(crate) fn new(workspace: Arc<dyn Workspace>, policy: Policy) -> Self {
        Self { workspace, policy: policy.into() }
    }

    /// The same policy, in front of a workspace that `wrap` makes of this one's.
    pub(crate) fn wrapped(
        &self,
        wrap: impl FnOnce(Arc<dyn Workspace>) -> Arc<dyn Workspace>,
    ) -> Self {
        Self { workspace: wrap(self.workspace.clone()), policy: self.policy.clone() }
    }

    /// Whether a file is excluded by default, as `.env` is. This is for a host with no workspace.
    pub fn is_secret(path: &Path) -> bool {
        secret_files::is_secret(path, false)
    }

    /// Glob patterns for the usual names of such files, for a program that takes only patterns.
    pub fn secret_patterns() -> Vec<String> {
        secret_files::patterns()
    }

    /// The exclusion policy in `folder`, by the ignore files as they are saved. This blocks.
    pub fn rules_on_disk(&self, folder: &Path) -> Result<FolderRules, FileError> {
        let outside = || FileError::Outside(folder.display().to_string());
        FolderRules::on_disk(&self.policy, self.root_of(folder).ok_or_else(outside)?, folder)
    }

    /// The folders that make up the workspace.
    pub fn roots(&self) -> &[PathBuf] {
        self.workspace.roots()
    }

    /// See [`Workspace::is_read_only`].
    pub fn is_read_only(&self) -> bool {
        self.workspace.is_read_only()
    }

    /// The main root, where relative paths start and commands run.
    pub fn root(&self) -> Result<&Path, FileError> {
        self.roots().first().map(PathBuf::as_path).ok_or(FileError::NoWorkspace)
    }

    /// Checks a path from a model or user. Nothing needs to be there yet.
    pub async fn resolve(&self, given: impl AsRef<Path>) -> Result<WorkspacePath, FileError> {
        let given = given.as_ref();
        let shown = || text::clip(&given.to_string_lossy(), 256).into_owned();
        if given.as_os_str().len() > MAX_PATH_BYTES {
            return Err(FileError::NotFound(shown()));
        }
        let written = self.meant_by(given).await?;
        let real = self.workspace.real_path(&written).await;
        let real = real.map_err(FileError::io("resolve", &shown()))?;
        let root = self.root_of(&real).ok_or_else(|| FileError::Outside(shown()))?;
        let mut exclusions = self.exclusions();
        let is_folder = exclusions.look_at(root, &real).await == Some(Entry::Folder);
        exclusions.is_named = self.root()?.join(given) == real;

        // A link must not reach an excluded file, and an excluded name must not be a way in.
        let mut excluded = exclusions.cover(root, &real, is_folder).await?;
        if let Some(root) = self.root_of(&written).filter(|_| written != real) {
            excluded |= exclusions.cover(root, &written, is_folder).await?;
        }
        if excluded { Err(FileError::Excluded(shown())) } else { Ok(self.named(real)) }
    }

    /// The absolute path that a model or user means by `given`.
    async fn meant_by(&self, given: &Path) -> Result<PathBuf, FileError> {
        let trimmed = given.to_str().map_or(given, |it| Path::new(it.trim_matches(['\n', '\r'])));
        let path = match (trimmed.strip_prefix("~"), &self.policy.home) {
            (Ok(below), Some(home)) => home.join(below),
            (Ok(_), None) => return Err(FileError::Outside(trimmed.display().to_string())),
            (Err(_), _) => self.root()?.join(trimmed),
        };
        let path = normalize(&path);
        #[cfg(windows)]
        if super::windows::is_misleading(&path, self.roots()) {
            return Err(FileError::Outside(trimmed.display().to_string()));
        }
        if trimmed.as_os_str().is_ascii() {
            return Ok(path);
        }
        // An accent can be encoded in two ways that look the same, and macOS has long used the other.
        let mut found = PathBuf::new();
        for name in &path {
            let text = name.to_string_lossy();
            let spellings = [
                name.to_owned(),
                String::from_iter(text.nfc()).into(),
                String::from_iter(text.nfd()).into(),
            ];
            let there = self.exist(spellings.iter().map(|it| found.join(it)).collect()).await;
            found.push(&spellings[there.iter().position(|it| *it).unwrap_or(0)]);
        }
        Ok(found)
    }

    /// Whether anything is at each of these absolute paths. It is a quick look before [`resolve`](Self::resolve).
    pub async fn exist(&self, paths: Vec<PathBuf>) -> Vec<bool> {
        self.workspace.entries(paths).await.iter().map(Option::is_some).collect()
    }

    /// For taking back a recorded change, and not for a model: the path with exactly this name, even if
    /// it is a link or is excluded, since a command can have changed those.
    pub async fn resolve_for_undo(&self, name: &str) -> Result<WorkspacePath, FileError> {
        let path = normalize(&self.root()?.join(name));
        let root = self.root_of(&path).ok_or_else(|| FileError::Outside(name.to_owned()))?;
        let mut exclusions = self.exclusions();
        let is_folder = exclusions.look_at(root, &path).await == Some(Entry::Folder);
        // The undo may be what mends a broken ignore file.
        let is_excluded = exclusions.cover(root, &path, is_folder).await.unwrap_or(true);
        Ok(WorkspacePath { origin: Origin::Exact { is_excluded }, ..self.named(path) })
    }

    /// Whether a folder on the way to `path` is a symbolic link.
    pub(super) async fn is_behind_link(&self, path: &WorkspacePath) -> Result<bool, FileError> {
        let Some(folder) = path.path.parent() else { return Ok(false) };
        let real = self.workspace.real_path(folder).await;
        // A disk that ignores case may spell the name differently.
        Ok(!real
            .map_err(FileError::io("resolve", &path.name))?
            .as_os_str()
            .eq_ignore_ascii_case(folder))
    }

    /// Whether the last part of `given` is itself a symbolic link.
    pub async fn is_link(&self, given: impl AsRef<Path>) -> Result<bool, FileError> {
        let written = normalize(&self.root()?.join(&given));
        let (Some(folder), Some(name)) = (written.parent(), written.file_name()) else {
            return Ok(false);
        };
        let shown = given.as_ref().to_string_lossy();
        let folder = self.workspace.real_path(folder).await;
        let direct = folder.map_err(FileError::io("resolve", &shown))?.join(name);
        let real = self.resolve(&given).await?.path;
        // A disk that ignores case may spell the name differently.
        Ok(!real.as_os_str().eq_ignore_ascii_case(direct))
    }

    /// What is at `path`, if anything.
    pub async fn entry(&self, path: &WorkspacePath) -> Result<Option<Entry>, FileError> {
        self.workspace.entry(&path.path).await.map_err(FileError::io("inspect", &path.name))
    }

    /// What is at each of many paths, where that can be told.
    pub async fn entries(&self, paths: &[WorkspacePath]) -> Vec<Option<Entry>> {
        self.workspace.entries(paths.iter().map(|path| path.path.clone()).collect()).await
    }

    /// A file's bytes and mode, or `None` if nothing is there.
    pub async fn state(&self, path: &WorkspacePath) -> Result<Option<FileState>, FileError> {
        match self.entry(path).await? {
            None => Ok(None),
            Some(Entry::File { size, .. }) if size > Self::MAX_BYTES => {
                Err(FileError::TooLarge(path.name.clone()))
            }
            Some(Entry::File { mode, .. }) => {
                let bytes = self.workspace.read(&path.path).await;
                Ok(Some(FileState::new(bytes.map_err(FileError::io("read", &path.name))?, mode)))
            }
            Some(_) => Err(FileError::NotAFile(path.name.clone())),
        }
    }

    /// Like [`state`](Self::state), but a folder counts as no file. An undo may be about to remove it.
    pub async fn state_if_file(
        &self,
        path: &WorkspacePath,
    ) -> Result<Option<FileState>, FileError> {
        Ok(self.state_or_folder(path).await?.filter(|state| state.kind != FileKind::Folder))
    }

    pub(super) async fn state_or_folder(
        &self,
        path: &WorkspacePath,
    ) -> Result<Option<FileState>, FileError> {
        if path.is_exact() {
            if self.is_behind_link(path).await? {
                return Ok(None);
            }
            let found = self.workspace.link_or_folder(&path.path).await;
            if let found @ Some(_) = found.map_err(FileError::io("inspect", &path.name))? {
                return Ok(found);
            }
        }
        match self.state(path).await {
            Err(FileError::NotAFile(_)) if self.entry(path).await? == Some(Entry::Folder) => {
                Ok(Some(FileState::new([], None).of_kind(FileKind::Folder)))
            }
            state => state,
        }
    }

    /// A file's bytes.
    pub async fn read(&self, path: &WorkspacePath) -> Result<Vec<u8>, FileError> {
        let state = self.state(path).await?;
        Ok(state.ok_or_else(|| FileError::NotFound(path.name.clone()))?.bytes)
    }

    /// See [`Workspace::read_saved`]. It is for a path whose [entry](Self::entries) has shown a
    /// regular file of a size that the caller can take.
    pub async fn read_saved(&self, path: &WorkspacePath) -> Result<Vec<u8>, FileError> {
        self.workspace.read_saved(&path.path).await.map_err(FileError::io("read", &path.name))
    }

    /// A file's text, in whatever encoding it was saved.
    pub async fn read_text(&self, path: &WorkspacePath) -> Result<TextFile, FileError> {
        text::decode(&self.read(path).await?).ok_or_else(|| FileError::Binary(path.name.clone()))
    }

    /// The files at any depth below `folder` that are neither ignored nor excluded.
    pub async fn list(&self, folder: &WorkspacePath) -> Result<Listing, FileError> {
        let found = self.workspace.list(&folder.path, Self::MAX_FILES).await;
        let found = found.map_err(FileError::io("list", &folder.name))?;
        let complete = found.len() <= Self::MAX_FILES;
        let mut exclusions = self.exclusions();
        let mut files = Vec::new();
        exclusions.skip_folders_without_rules(found.iter().filter_map(|path| path.parent())).await;
        for path in found.into_iter().take(Self::MAX_FILES) {
            tokio::task::coop::consume_budget().await;
            if let Some(root) = self.root_of(&path)
                && !exclusions.cover(root, &path, false).await?
            {
                files.push(self.named(path));
            }
        }
        files.sort_unstable();
        Ok(Listing { files, complete })
    }

    /// The symbolic links below `folder` that lead to something that can be read, each with that.
    pub async fn links(&self, folder: &WorkspacePath) -> Vec<(String, WorkspacePath)> {
        let mut links = Vec::new();
        for link in self.workspace.links(&folder.path, MAX_LINKS).await {
            if let Ok(target) = self.resolve(&link).await {
                links.push((self.named(link).name, target));
            }
        }
        links
    }

    /// The topmost folder that writing `path` would have to create.
    pub(super) async fn first_new_folder(&self, path: &WorkspacePath) -> Option<WorkspacePath> {
        let mut new = None;
        for folder in path.path.ancestors().skip(1).take_while(|it| self.root_of(it).is_some()) {
            match self.workspace.entry(folder).await {
                Ok(None) => new = Some(self.named(folder.to_owned())),
                _ => break,
            }
        }
        new
    }

    fn exclusions(&self) -> Exclusions<'_> {
        Exclusions::new(&*self.workspace, &self.policy)
    }

    fn root_of(&self, path: &Path) -> Option<&Path> {
        self.roots().iter().map(PathBuf::as_path).find(|root| path.starts_with(root))
    }

    fn named(&self, path: PathBuf) -> WorkspacePath {
        let name = match self.root().ok().and_then(|root| path.strip_prefix(root).ok()) {
            Some(below) if below.as_os_str().is_empty() => ".".to_owned(),
            Some(below) => below.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            None => path.to_string_lossy().into_owned(),
        };
        WorkspacePath { name, path, origin: Origin::Resolved }
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Files").field("roots", &self.roots()).finish_non_exhaustive()
    }
}

/// Removes `.` and `..` without looking at the disk.
fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}
