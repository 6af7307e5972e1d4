//! Lets a terminal chat see the active file, cursor and selection of the editor beside it.
//!
//! Editor plugins made for Claude Code announce a WebSocket server with a lock file. [`IdeBridge`]
//! finds the one whose workspace holds your folder, and is an [`Editor`]. The protocol is unofficial,
//! and may change.
//!
//! ```
//! use ai_core::Editor;
//! use ai_mcp::bridge::{BridgeOptions, IdeBridge};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! # let home = tempfile::tempdir().unwrap();
//! # let home = home.path();
//! let bridge = IdeBridge::new(BridgeOptions::new(home.join(".claude/ide"), "."));
//! assert!(bridge.selection().await.is_err(), "no editor is running");
//! # }
//! ```
//!
//! It connects only to this machine, and the editor's token goes nowhere but into the handshake.

mod connection;
mod locks;
mod replies;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;
use std::{fmt, io};

use ai_core::{Editor, Selection, async_trait};
use serde_json::Value;
use tokio::time::{Instant, timeout};

/// An editor on this machine answers in milliseconds, unless it hangs.
const ANSWER_TIME: Duration = Duration::from_millis(1500);
/// One that hangs is left alone for so long, so that it does not hold up every turn.
const REST: Duration = Duration::from_secs(30);
const MAX_ATTEMPTS: usize = 3;

/// Where an [`IdeBridge`] looks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BridgeOptions {
    /// The folder of `<port>.lock` files, usually `~/.claude/ide`.
    pub locks: PathBuf,
    /// The folder that the user is working in. Only an editor whose workspace holds it is used.
    pub folder: PathBuf,
    /// The port that the editor's own terminal names. It decides between editors that both fit.
    pub preferred_port: Option<u16>,
}

impl BridgeOptions {
    /// Looks in `locks` for the editor of `folder`.
    pub fn new(locks: impl Into<PathBuf>, folder: impl Into<PathBuf>) -> Self {
        Self { locks: locks.into(), folder: folder.into(), preferred_port: None }
    }
}

/// The editor that has the user's folder open, whenever there is one.
///
/// Each question is a connection of its own, so editors may come and go.
pub struct IdeBridge {
    options: BridgeOptions,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The editor that answered last.
    name: Option<String>,
    /// When each port last failed to answer in time.
    hung: HashMap<u16, Instant>,
}

impl IdeBridge {
    /// A bridge. It looks for an editor when it is first asked something.
    pub fn new(options: BridgeOptions) -> Self {
        Self { options, state: Mutex::default() }
    }

    async fn call(&self, tool: &str) -> io::Result<Value> {
        let options = self.options.clone();
        let mut failure = None;
        for lock in tokio::task::spawn_blocking(move || locks::find(&options))
            .await??
            .iter()
            .take(MAX_ATTEMPTS)
        {
            let is_resting =
                self.state().hung.get(&lock.port).is_some_and(|since| since.elapsed() < REST);
            let answer = if is_resting {
                None
            } else {
                timeout(ANSWER_TIME, connection::call(lock, tool)).await.ok()
            };
            let why = match answer {
                Some(Ok(reply)) => {
                    self.state().name = Some(lock.name());
                    return Ok(reply);
                }
                Some(Err(why)) => why,
                None => {
                    self.state().hung.extend((!is_resting).then(|| (lock.port, Instant::now())));
                    "it does not answer".to_owned()
                }
            };
            failure.get_or_insert(format!(
                "cannot use {} on port {}: {why}",
                lock.name(),
                lock.port
            ));
        }
        Err(io::Error::other(failure.unwrap_or_default()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        ai_support::lock(&self.state)
    }
}

#[async_trait]
impl Editor for IdeBridge {
    fn name(&self) -> String {
        self.state().name.clone().unwrap_or_else(|| "the editor".to_owned())
    }

    /// Once true it stays so, since a change to the list of tools would spoil the provider's cache.
    fn is_connected(&self) -> bool {
        self.state().name.is_some()
    }

    async fn selection(&self) -> io::Result<Option<Selection>> {
        Ok(replies::selection(&self.call("getLatestSelection").await?))
    }

    async fn open_files(&self) -> io::Result<Vec<PathBuf>> {
        Ok(replies::open_files(&self.call("getOpenEditors").await?))
    }
}

impl fmt::Debug for IdeBridge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdeBridge").field("options", &self.options).finish_non_exhaustive()
    }
}
