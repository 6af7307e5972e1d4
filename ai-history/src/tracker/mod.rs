//! Finds out what commands change, from a copy of the workspace that all its sessions share.
//!
//! The copy is brought up to date before and after each command. That costs one look at each file's
//! times, and reads only the files that have changed.

mod changes;
mod copying;
mod entry;
mod ignored;
mod marks;
mod mirror;
mod scan;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use ai_chat::{Look, SessionId, StoreError, Tracker};
use ai_core::{Ai, Digest, async_trait};
use ai_support::lock;
use tempfile::TempDir;

use crate::disk::Lock;
use ignored::IgnoreCache;
use marks::{Mark, Marks};
use mirror::Mirror;
use scan::{Judges, Scanner};

/// A [`Tracker`] for a workspace on disk. It needs no git, and writes nothing into the workspace.
///
/// It leaves out version control's own folders, generated ones, and ignored ones that are large. An excluded
/// file is copied to memory alone, so it reaches the disk only once a command has changed it.
#[derive(Clone)]
pub struct DiskTracker(Arc<Mutex<Workspaces>>);

struct Workspaces {
    /// `None` until a temporary one is needed.
    folder: Option<PathBuf>,
    temporary: Option<TempDir>,
    open: HashMap<PathBuf, Workspace>,
}

struct Workspace {
    folder: PathBuf,
    mirror: Mirror,
    marks: Marks,
    ignore_files: IgnoreCache,
    has_looked: bool,
    /// Why it is too large to track. It is not walked again only to find that out.
    refusal: Option<String>,
}

impl DiskTracker {
    /// One that keeps its copies in `folder`, which is made at the first command.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self::with_folder(Some(folder.into()))
    }

    /// One whose copies are in the system's temporary folder, until it is dropped.
    pub fn temporary() -> Self {
        Self::with_folder(None)
    }

    fn with_folder(folder: Option<PathBuf>) -> Self {
        Self(Arc::new(Mutex::new(Workspaces { folder, temporary: None, open: HashMap::new() })))
    }

    /// Does `work` off the runtime, with no other process at the same workspace's copy.
    async fn with<T: Send + 'static>(
        &self,
        ai: &Ai,
        work: impl FnOnce(&mut Workspace) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let root = ai.files().and_then(|files| files.root()).map_err(io::Error::other)?.to_owned();
        let workspaces = self.0.clone();
        ai_support::blocking(move || {
            let mut workspaces = lock(&workspaces);
            let workspace = workspaces.get(root)?;
            let _lock = Lock::wait(&workspace.folder, File::lock).map_err(io::Error::other)?;
            work(workspace)
        })
        .await
    }
}

#[async_trait]
impl Tracker for DiskTracker {
    async fn look(&self, ai: &Ai, session: &SessionId, since: Option<&str>) -> io::Result<Look> {
        let since = since.map(str::parse).transpose()?;
        let session = session.clone();
        let own = ai.clone();
        self.with(ai, move |workspace| workspace.look(&own, &session, since)).await
    }

    async fn contents(&self, ai: &Ai, digest: &Digest) -> io::Result<Vec<u8>> {
        let digest = digest.clone();
        self.with(ai, move |workspace| workspace.mirror.contents(&digest)).await
    }

    async fn sync(&self, ai: &Ai) -> io::Result<()> {
        self.with(ai, |workspace| workspace.mirror.sync()).await
    }

    async fn release(&self, ai: &Ai, session: &SessionId) {
        let session = session.clone();
        _ = self.with(ai, move |workspace| marks::release(&workspace.folder, &session)).await;
    }
}

impl Workspaces {
    fn get(&mut self, root: PathBuf) -> io::Result<&mut Workspace> {
        let parent = match &self.folder {
            Some(folder) => folder,
            None => self
                .folder
                .insert(self.temporary.insert(TempDir::with_prefix("oriel-")?).path().to_owned()),
        };
        let folder = folder_of(parent, &root.to_string_lossy());
        Ok(self.open.entry(root).or_insert_with(|| Workspace {
            mirror: Mirror::new(&folder),
            marks: Marks::new(&folder),
            ignore_files: IgnoreCache::default(),
            has_looked: false,
            refusal: None,
            folder,
        }))
    }
}

impl Workspace {
    fn look(&mut self, ai: &Ai, session: &SessionId, since: Option<Mark>) -> io::Result<Look> {
        if let Some(refusal) = &self.refusal {
            return Err(io::Error::other(refusal.clone()));
        }
        let files = ai.files().map_err(io::Error::other)?;
        self.mirror.load()?;
        if since.is_none() && !marks::any(&self.folder) {
            self.mirror.drop_old_copies()?;
        }
        if since.as_ref().is_some_and(|mark| !self.mirror.has(mark.position)) {
            return Err(io::Error::other(
                "the copy of the workspace from before it has been deleted",
            ));
        }

        if let Some(since) = &since {
            self.marks.wait_for_end(session, since);
        }
        // A command that changes .gitignore must not take a folder out of undo's reach, for itself or
        // for the commands after it.
        let judges = match (&since, std::mem::replace(&mut self.has_looked, true)) {
            (Some(_), _) => Judges::New,
            (None, true) => Judges::NewAndLeftOut,
            (None, false) => Judges::All,
        };
        let scanner = Scanner::new(&self.mirror, &self.ignore_files, &self.folder, judges);
        let found = scanner.scan(files).inspect_err(|error| {
            self.refusal =
                (error.kind() == io::ErrorKind::QuotaExceeded).then(|| error.to_string());
        })?;
        copying::update(&mut self.mirror, found, ai.secrets())?;

        let mut look = Look::default();
        if let Some(since) = &since {
            changes::describe(
                &self.mirror,
                files,
                since,
                self.marks.end_of(session, since),
                &mut look,
            );
        }
        look.without_copy = self.mirror.without_copy(files.roots());
        // The sandbox makes these read-only, which would stop a build or a test with a large database.
        look.without_copy.retain(|path| !self.mirror.is_ignored(path));
        look.mark = self.marks.set(session, self.mirror.position())?.to_string();
        Ok(look)
    }
}

/// A session of `workspace` is being deleted. The copy goes too, unless another is in a command.
pub(crate) fn forget(
    parent: &Path,
    workspace: &str,
    session: &SessionId,
) -> Result<(), StoreError> {
    let folder = folder_of(parent, workspace);
    if !folder.exists() {
        return Ok(());
    }
    let _lock = Lock::wait(&folder, File::lock)?;
    let clear = || {
        marks::release(&folder, session)?;
        if marks::any(&folder) { Ok(()) } else { Mirror::new(&folder).clear() }
    };
    clear().map_err(crate::disk::failed("delete", &folder))
}

fn folder_of(parent: &Path, workspace: &str) -> PathBuf {
    parent.join(&Digest::of(workspace.as_bytes()).as_str()[..16])
}

impl fmt::Debug for DiskTracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DiskTracker").finish_non_exhaustive()
    }
}
