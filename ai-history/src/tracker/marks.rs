//! Which sessions are in the middle of a command, so that the copies from before it have to stay.
//!
//! Each has a file in `marks/`. It is empty while its process lives, and gets a line as that dies.

use std::path::{Path, PathBuf};
use std::process::Child;
use std::str::FromStr;
use std::time::{Duration, UNIX_EPOCH};
use std::{fmt, fs, io};

use ai_chat::SessionId;

use super::entry::nanoseconds;
use super::mirror::Position;
use crate::disk;

const FOLDER: &str = "marks";
/// How long a command may go on writing after Oriel has died.
const DYING_TIME: Duration = Duration::from_millis(250);

/// The workspace at one moment.
pub(super) struct Mark {
    owner: u64,
    pub(super) position: Position,
    /// In nanoseconds since 1970.
    pub(super) time: u64,
}

/// This process's marks in one workspace.
pub(super) struct Marks {
    workspace: PathBuf,
    owner: u64,
    witness: Option<Child>,
}

impl Marks {
    pub(super) fn new(workspace: &Path) -> Self {
        Self { workspace: workspace.to_owned(), owner: fastrand::u64(..), witness: None }
    }

    pub(super) fn set(&mut self, session: &SessionId, position: Position) -> io::Result<Mark> {
        let folder = self.workspace.join(FOLDER);
        disk::create_folder(&folder).map_err(io::Error::other)?;
        fs::write(self.file(self.owner, session), "")?;
        if self.witness.is_none() {
            self.witness = witness(&folder.join(self.owner.to_string()));
        }
        let time = nanoseconds(UNIX_EPOCH.elapsed().unwrap_or_default());
        Ok(Mark { owner: self.owner, position, time })
    }

    /// When the process that set `mark` died, if it has. What has changed later is the user's doing.
    pub(super) fn end_of(&self, session: &SessionId, mark: &Mark) -> Option<u64> {
        let file = fs::metadata(self.file(mark.owner, session)).ok().filter(|it| it.len() > 0)?;
        Some(nanoseconds(file.modified().ok()?.duration_since(UNIX_EPOCH).ok()? + DYING_TIME))
    }

    /// Waits until the commands of a process that has only just died can write no more.
    pub(super) fn wait_for_end(&self, session: &SessionId, mark: &Mark) {
        if mark.owner == self.owner || !self.file(mark.owner, session).exists() {
            return;
        }
        // Its witness may not have had its turn yet.
        if self.end_of(session, mark).is_none() {
            std::thread::sleep(DYING_TIME);
        }
        let end = Duration::from_nanos(self.end_of(session, mark).unwrap_or(0));
        let left = end.saturating_sub(UNIX_EPOCH.elapsed().unwrap_or_default());
        std::thread::sleep(left.min(DYING_TIME));
    }

    fn file(&self, owner: u64, session: &SessionId) -> PathBuf {
        self.workspace.join(FOLDER).join(format!("{owner}.{session}"))
    }
}

impl Drop for Marks {
    fn drop(&mut self) {
        if let Some(mut witness) = self.witness.take() {
            drop(witness.stdin.take());
            _ = std::thread::Builder::new().spawn(move || witness.wait());
        }
    }
}

/// A shell that waits for its input to close, as it does however this process ends, and then writes to the
/// marks whose paths start with `prefix`.
#[cfg(unix)]
fn witness(prefix: &Path) -> Option<Child> {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    let script = r#"read -r _; for mark in "$0".*; do [ -e "$mark" ] && echo > "$mark"; done"#;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script]).arg(prefix).env_clear().current_dir("/").process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

#[cfg(not(unix))]
fn witness(_: &Path) -> Option<Child> {
    None
}

pub(super) fn any(workspace: &Path) -> bool {
    fs::read_dir(workspace.join(FOLDER)).is_ok_and(|mut marks| marks.next().is_some())
}

pub(super) fn release(workspace: &Path, session: &SessionId) -> io::Result<()> {
    let marks = disk::entries(&workspace.join(FOLDER)).map_err(io::Error::other)?;
    let is_its = |name: &str| name.split_once('.').is_some_and(|it| it.1 == session.as_str());
    marks.iter().filter(|(name, _)| is_its(name)).try_for_each(|(_, path)| fs::remove_file(path))
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { owner, position: Position { generation, offset }, time } = self;
        write!(f, "{owner:x}-{generation:x}-{offset:x}-{time:x}")
    }
}

impl FromStr for Mark {
    type Err = io::Error;

    fn from_str(text: &str) -> io::Result<Self> {
        let numbers: Vec<_> =
            text.split('-').map_while(|it| u64::from_str_radix(it, 16).ok()).collect();
        let [owner, generation, offset, time] = numbers[..] else {
            return Err(io::Error::other("the note of the state before it is damaged"));
        };
        Ok(Self { owner, position: Position { generation, offset }, time })
    }
}
