//! The one exclusion policy: secret files by default, and `.orielignore` in any folder.

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ai_support::disk::is_missing;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::FileError;
use super::secret_files::{is_secret, is_secret_name};

pub(super) const MAX_IGNORE_BYTES: u64 = 1 << 20;

/// What a host adds to the rules that lie in the workspace.
#[derive(Debug, Default)]
pub(crate) struct Policy {
    pub(crate) hidden: Vec<PathBuf>,
    /// Folders above a root that have an ignore file.
    pub(crate) outer: Vec<PathBuf>,
    /// What `~` stands for.
    pub(crate) home: Option<PathBuf>,
    /// Patterns from a root.
    excluded: Vec<Gitignore>,
    /// The same, for files that can still be asked for by their plain name.
    by_name_only: Vec<Gitignore>,
    /// Files that are no secrets, whatever their names.
    revealed: Vec<Gitignore>,
}

impl Policy {
    /// A pattern that cannot be understood reveals nothing.
    pub(crate) fn reveal(&mut self, pattern: &str) {
        let mut builder = GitignoreBuilder::new(".");
        self.revealed.extend(builder.add_line(None, pattern).and_then(|it| it.build()));
    }

    pub(crate) fn exclude(&mut self, pattern: &str) {
        let mut builder = pattern_builder();
        self.excluded.extend(builder.add_line(None, pattern).and_then(|it| it.build()));
    }

    pub(crate) fn exclude_unless_named(&mut self, pattern: &str) {
        self.by_name_only
            .extend(pattern_builder().add_line(None, pattern).and_then(|it| it.build()));
    }

    /// The folders whose ignore files count in `folder`, which is `root` or lies below it.
    pub(super) fn ruling_folders<'a>(&self, root: &Path, folder: &'a Path) -> Vec<&'a Path> {
        let counts =
            |above: &&Path| above.starts_with(root) || self.outer.iter().any(|it| it == above);
        folder.ancestors().filter(counts).collect()
    }
}

/// One `.orielignore`.
#[derive(Debug)]
pub(super) struct IgnoreFile {
    folder: PathBuf,
    rules: Gitignore,
    hash: u64,
}

impl IgnoreFile {
    /// A file that cannot be understood is an error, since ignoring it would expose what it hides.
    pub(super) fn parse(folder: &Path, bytes: &[u8]) -> Result<Arc<Self>, FileError> {
        let invalid = |why: String| Self::invalid(folder, why);
        let (text, _) = crate::text::decode_unicode(bytes);
        let mut builder = pattern_builder();
        for (number, line) in (1..).zip(crate::text::with_lf(&text).lines()) {
            if line.contains('\0') || line.contains('\u{fffd}') && !line.starts_with('#') {
                return Err(invalid(format!("line {number} is not UTF-8; save it as UTF-8")));
            }
            builder
                .add_line(None, &anchored(line))
                .map_err(|error| invalid(format!("line {number}: {error}")))?;
        }
        let rules = builder.build().map_err(|error| invalid(error.to_string()))?;
        let mut hasher = DefaultHasher::new();
        (folder, bytes).hash(&mut hasher);
        Ok(Arc::new(Self { folder: folder.to_owned(), rules, hash: hasher.finish() }))
    }

    pub(super) fn too_large(folder: &Path) -> FileError {
        Self::invalid(folder, "it is over 1 MiB; shorten it".to_owned())
    }

    fn invalid(folder: &Path, why: String) -> FileError {
        let path = folder.join(FolderRules::IGNORE_FILE);
        FileError::io("use", &path.to_string_lossy())(io::Error::other(why))
    }

    fn on_disk(folder: &Path) -> Result<Option<Arc<Self>>, FileError> {
        let path = folder.join(FolderRules::IGNORE_FILE);
        let mut bytes = Vec::new();
        let read = path.metadata().and_then(|found| {
            if found.is_file() {
                std::fs::File::open(&path)?.take(MAX_IGNORE_BYTES + 1).read_to_end(&mut bytes)?;
            }
            Ok(())
        });
        match read {
            Err(error) if is_missing(&error) => Ok(None),
            Err(error) => Err(FileError::io("read", &path.to_string_lossy())(error)),
            Ok(()) if bytes.len() as u64 > MAX_IGNORE_BYTES => Err(Self::too_large(folder)),
            Ok(()) => Self::parse(folder, &bytes).map(Some),
        }
    }
}

/// To git, `./docs/x` matches nothing, but whoever writes that believes the file hidden.
fn anchored(line: &str) -> String {
    let (negation, pattern) = line.split_at(usize::from(line.starts_with('!')));
    pattern.strip_prefix("./").map_or_else(|| line.to_owned(), |rest| format!("{negation}/{rest}"))
}

/// The exclusion policy for what lies in one folder. It is for code that walks the disk by itself,
/// which starts with [`Files::rules_on_disk`](crate::Files::rules_on_disk).
#[derive(Clone, Debug)]
pub struct FolderRules {
    policy: Arc<Policy>,
    root: Arc<Path>,
    folder: PathBuf,
    ignore_files: Vec<Arc<IgnoreFile>>,
    /// What the host hides in this root.
    hidden: Arc<[PathBuf]>,
    is_in_secret_folder: bool,
}

impl FolderRules {
    /// The name of the files that exclude others.
    pub const IGNORE_FILE: &str = ".orielignore";

    pub(super) fn new(
        policy: &Arc<Policy>,
        root: &Path,
        folder: &Path,
        ignore_files: Vec<Arc<IgnoreFile>>,
    ) -> Self {
        // A workspace that the user opened inside a hidden folder is theirs to work on.
        let hidden = policy.hidden.iter().filter(|it| it.starts_with(root) && *it != root);
        Self {
            policy: policy.clone(),
            root: root.into(),
            folder: folder.to_owned(),
            ignore_files,
            hidden: hidden.cloned().collect(),
            is_in_secret_folder: is_secret(folder.strip_prefix(root).unwrap_or(folder), true),
        }
    }

    pub(super) fn on_disk(
        policy: &Arc<Policy>,
        root: &Path,
        folder: &Path,
    ) -> Result<Self, FileError> {
        let folders = policy.ruling_folders(root, folder).into_iter();
        let files = folders.filter_map(|folder| IgnoreFile::on_disk(folder).transpose());
        Ok(Self::new(policy, root, folder, files.collect::<Result<_, _>>()?))
    }

    /// The rules in a folder that is in no workspace: the secret files, and its own ignore file. This blocks.
    pub fn outside_workspace(folder: &Path) -> Result<Self, FileError> {
        Self::on_disk(&Arc::default(), folder, folder)
    }

    /// The rules in the subfolder `name`. If that `has_ignore_file`, this reads it, and so blocks.
    pub fn enter(&self, name: &OsStr, has_ignore_file: bool) -> Result<Self, FileError> {
        let mut inner = self.clone();
        inner.folder.push(name);
        inner.is_in_secret_folder |= is_secret_name(name, true);
        if has_ignore_file {
            inner.ignore_files.extend(IgnoreFile::on_disk(&inner.folder)?);
        }
        Ok(inner)
    }

    /// A number that changes with the ignore files that count here.
    pub fn version(&self) -> u64 {
        self.ignore_files.iter().fold(0, |sum, file| sum ^ file.hash)
    }

    /// Whether the host has excluded it, as a file of its own.
    pub fn is_the_hosts(&self, name: &OsStr) -> bool {
        self.hidden.iter().any(|it| it.ends_with(name) && it.parent() == Some(&self.folder))
    }

    fn fits(&self, pattern: &Gitignore, path: &Path, is_folder: bool) -> bool {
        let below = path.strip_prefix(&self.root);
        below.is_ok_and(|below| pattern.matched_path_or_any_parents(below, is_folder).is_ignore())
    }

    /// Whether what has this name in the folder is excluded.
    pub fn excludes(&self, name: &OsStr, is_folder: bool) -> bool {
        let fits = |pattern| self.fits(pattern, &self.folder.join(name), is_folder);
        self.policy.by_name_only.iter().any(fits) || self.excludes_even_if_named(name, is_folder)
    }

    pub(super) fn excludes_even_if_named(&self, name: &OsStr, is_folder: bool) -> bool {
        let is_secret = self.is_in_secret_folder || is_secret_name(name, is_folder);
        let has_rules =
            self.ignore_files.len() + self.hidden.len() + self.policy.excluded.len() > 0;
        if !is_secret && !has_rules {
            return false;
        }
        let path = self.folder.join(name);
        // A `!` line counts only in its own file, or a cloned subfolder could undo the user's rules.
        let ignores = |file: &Arc<IgnoreFile>| {
            path.strip_prefix(&file.folder).is_ok_and(|below| {
                file.rules.matched_path_or_any_parents(below, is_folder).is_ignore()
            })
        };
        let fits = |pattern| self.fits(pattern, &path, is_folder);
        self.hidden.iter().any(|hidden| path.starts_with(hidden))
            || self.ignore_files.iter().any(ignores)
            || self.policy.excluded.iter().any(fits)
            || is_secret && !self.policy.revealed.iter().any(fits)
    }
}

/// Where disks usually ignore case, `Private/` has to exclude `private/` too.
fn pattern_builder() -> GitignoreBuilder {
    let mut builder = GitignoreBuilder::new(".");
    _ = builder.case_insensitive(cfg!(any(windows, target_os = "macos")));
    builder
}
