//! The files by which editors announce themselves. All of this blocks.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use ai_core::text;
use serde::Deserialize;

use super::BridgeOptions;

const MAX_LOCK_BYTES: u64 = 64 << 10;

/// Not `Debug`, because of its token.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Lock {
    #[serde(skip)]
    pub(crate) port: u16,
    pub(crate) auth_token: String,
    pid: Option<i32>,
    workspace_folders: Vec<PathBuf>,
    ide_name: Option<String>,
    transport: Option<String>,
    #[serde(default)]
    running_in_windows: bool,
}

impl Lock {
    pub(crate) fn name(&self) -> String {
        text::clip(&self.without_token(self.ide_name.as_deref().unwrap_or("the editor")), 60)
            .into_owned()
    }

    /// For whatever the editor says, in case it repeats its token.
    pub(crate) fn without_token(&self, said: &str) -> String {
        said.replace(&self.auth_token, "[token]")
    }

    /// A dead editor's port may now be another program's.
    fn is_live(&self) -> bool {
        #[cfg(unix)]
        if let Some(pid) = self.pid.filter(|_| !self.running_in_windows) {
            let pid = rustix::process::Pid::from_raw(pid.max(0));
            return pid.is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok());
        }
        _ = (self.pid, self.running_in_windows);
        true
    }

    /// How deep the workspace folder that holds `folder` lies.
    fn depth(&self, folder: &Path) -> Option<usize> {
        let absolute = self.workspace_folders.iter().filter(|own| own.is_absolute());
        let real = absolute.filter_map(|own| dunce::canonicalize(own).ok());
        real.filter(|own| folder.starts_with(own)).map(|own| own.components().count()).max()
    }
}

/// The live editors whose workspace holds the user's folder: the named port, then the closest fit,
/// then the newest. It fails if there is none.
pub(crate) fn find(options: &BridgeOptions) -> io::Result<Vec<Lock>> {
    let entries = fs::read_dir(&options.locks).into_iter().flatten().flatten();
    let live: Vec<_> = entries
        .filter_map(|entry| read(&entry.path()))
        .filter(|(lock, _)| lock.is_live())
        .collect();
    if live.is_empty() {
        let locks = options.locks.display();
        return Err(io::Error::new(
            io::ErrorKind::NotFound,
            format!("no running editor has a lock file in {locks}"),
        ));
    }
    let folder = dunce::canonicalize(&options.folder)?;
    let rank = |(lock, time): (Lock, SystemTime)| {
        Some(((options.preferred_port == Some(lock.port), lock.depth(&folder)?, time), lock))
    };
    let mut fitting: Vec<_> = live.into_iter().filter_map(rank).collect();
    fitting.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
    if fitting.is_empty() {
        return Err(io::Error::new(
            io::ErrorKind::NotFound,
            "the running editors have other projects open",
        ));
    }
    Ok(fitting.into_iter().map(|(_, lock)| lock).collect())
}

fn read(path: &Path) -> Option<(Lock, SystemTime)> {
    let port = path.file_name()?.to_str()?.strip_suffix(".lock")?.parse().ok()?;
    let file =
        fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_LOCK_BYTES)?;
    let lock: Lock = serde_json::from_str(&text::decode_unicode(&fs::read(path).ok()?).0).ok()?;
    let is_usable =
        !lock.auth_token.is_empty() && lock.transport.as_deref().is_none_or(|it| it == "ws");
    is_usable.then_some((Lock { port, ..lock }, file.modified().ok()?))
}
