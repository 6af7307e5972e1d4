//! The one exclusion policy: secret files by default, and `.orielignore` in any folder.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Entry, FileError, Workspace};

const IGNORE_FILE: &str = ".orielignore";
const MAX_IGNORE_BYTES: u64 = 1 << 20;

const SECRET_NAMES: &[&str] = &[
    ".env",
    ".envrc",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    "credentials.json",
    "credentials.toml",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_ed25519",
    "id_ed25519_sk",
];
const SECRET_EXTENSIONS: &[&str] =
    &["env", "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "tfstate"];
const SECRET_FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube"];
/// `.env.example` and its like are made to be shared.
const SAMPLE_EXTENSIONS: &[&str] = &["example", "sample", "template", "dist"];

/// What a host adds to the rules that lie in the workspace.
#[derive(Default)]
pub(crate) struct Policy {
    pub(crate) hidden: Vec<PathBuf>,
    /// Folders above a root that have an ignore file.
    pub(crate) outer: Vec<PathBuf>,
}

/// The policy for one operation. It reads each ignore file once.
pub(super) struct Exclusions<'a> {
    workspace: &'a dyn Workspace,
    policy: &'a Policy,
    rules: HashMap<PathBuf, Option<Gitignore>>,
}

impl<'a> Exclusions<'a> {
    pub(super) fn new(workspace: &'a dyn Workspace, policy: &'a Policy) -> Self {
        Self { workspace, policy, rules: HashMap::new() }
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
        let paths =
            folders.iter().map(|folder| folder.join(IGNORE_FILE)).chain(also.map(Path::to_owned));
        let entries = self.workspace.entries(paths.collect()).await;
        let without = folders.iter().zip(&entries).filter(|(_, entry)| entry.is_none());
        self.rules.extend(without.map(|(folder, _)| (folder.to_path_buf(), None)));
        entries.get(folders.len()).copied().flatten()
    }

    /// Whether `path`, which is `root` or lies below it, is excluded.
    pub(super) async fn cover(
        &mut self,
        root: &Path,
        path: &Path,
        is_folder: bool,
    ) -> Result<bool, FileError> {
        // A workspace that the user opened inside a hidden folder is theirs to work on.
        let Policy { hidden, outer } = self.policy;
        if hidden.iter().any(|hidden| path.starts_with(hidden) && !root.starts_with(hidden)) {
            return Ok(true);
        }
        // As with git, the nearest file that has an opinion decides.
        let counts =
            |folder: &&Path| folder.starts_with(root) || outer.iter().any(|it| it == folder);
        for folder in Vec::from_iter(path.ancestors().skip(1).filter(counts)) {
            if !self.rules.contains_key(folder) {
                let rules = self.read_rules(folder).await?;
                self.rules.insert(folder.to_owned(), rules);
            }
            if let (Some(Some(rules)), Ok(below)) =
                (self.rules.get(folder), path.strip_prefix(folder))
            {
                match rules.matched_path_or_any_parents(below, is_folder) {
                    Match::Ignore(_) => return Ok(true),
                    // `!src/` lets the folder back in, but not the secrets that it holds.
                    Match::Whitelist(_) if rules.matched(below, is_folder).is_none() => break,
                    Match::Whitelist(_) => return Ok(false),
                    Match::None => {}
                }
            }
        }
        Ok(is_secret(path.strip_prefix(root).unwrap_or(path), is_folder))
    }

    /// A file that cannot be read or understood is an error, since ignoring it would expose what it hides.
    async fn read_rules(&self, folder: &Path) -> Result<Option<Gitignore>, FileError> {
        let path = folder.join(IGNORE_FILE);
        let name = path.to_string_lossy();
        let invalid = |why: String| FileError::io("use", &name)(io::Error::other(why));
        match self.workspace.entry(&path).await {
            Ok(Some(Entry::File { size, .. })) if size > MAX_IGNORE_BYTES => {
                return Err(invalid("it is over 1 MiB; shorten it".to_owned()));
            }
            Ok(Some(Entry::File { .. })) => {}
            Err(error) if !is_missing(&error) => return Err(FileError::io("read", &name)(error)),
            _ => return Ok(None),
        }
        let bytes = self.workspace.read_saved(&path).await.map_err(FileError::io("read", &name))?;
        let (text, _) = crate::text::decode_unicode(&bytes);
        let mut builder = GitignoreBuilder::new(".");
        for (index, line) in crate::text::with_lf(&text).lines().enumerate() {
            if line.contains('\0') || line.contains('\u{fffd}') && !line.starts_with('#') {
                return Err(invalid(format!("line {} is not UTF-8; save it as UTF-8", index + 1)));
            }
            let bad_line = |error| invalid(format!("line {}: {error}", index + 1));
            builder.add_line(None, line).map_err(bad_line)?;
        }
        builder.build().map(Some).map_err(|error| invalid(error.to_string()))
    }
}

fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

pub(super) fn is_secret(path: &Path, is_folder: bool) -> bool {
    // Lower case, because `.ENV` opens `.env` on most Windows and macOS disks.
    let mut names: Vec<_> = path.iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
    let file = if is_folder { None } else { names.pop() };
    names.iter().any(|folder| SECRET_FOLDERS.contains(&folder.as_str()))
        || file.is_some_and(|name| {
            let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
            SECRET_NAMES.contains(&name.as_str())
                || SECRET_EXTENSIONS.contains(&extension)
                || name.starts_with(".env.") && !SAMPLE_EXTENSIONS.contains(&extension)
        })
}
