//! What the host application provides besides files and a terminal: editor and diagnostics.

use std::io;
use std::path::{Path, PathBuf};

use async_trait::async_trait;

/// The editor that the user is working in.
#[async_trait]
pub trait Editor: Send + Sync {
    /// What the user knows it as.
    fn name(&self) -> String {
        "the editor".to_owned()
    }

    /// Whether there is an editor to ask, as far as is known. If not, its tool is not offered.
    fn is_connected(&self) -> bool {
        true
    }

    /// The file that has the focus, and what is selected in it.
    async fn selection(&self) -> io::Result<Option<Selection>>;

    /// The files that are open.
    async fn open_files(&self) -> io::Result<Vec<PathBuf>> {
        Ok(self.selection().await?.into_iter().map(|selection| selection.path).collect())
    }

    /// The files that the user has saved, and that nothing has changed since, with their links resolved.
    /// If the user saves one while a command runs, undo then knows that the command did not change it.
    async fn saved_files(&self) -> io::Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }
}

/// A place in a text. Both numbers start at 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// The selection in an editor. For a bare cursor, `start` equals `end`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// The file's absolute path.
    pub path: PathBuf,
    /// Where the selection starts.
    pub start: Position,
    /// The place just after it.
    pub end: Position,
    /// The selected text.
    pub text: String,
}

impl Selection {
    /// A selection of `text` in the file at `path`.
    pub fn new(path: impl Into<PathBuf>, start: Position, end: Position, text: String) -> Self {
        Self { path: path.into(), start, end, text }
    }
}

/// Finds problems in files.
#[async_trait]
pub trait Diagnostics: Send + Sync {
    /// What it looks at, if that is less than a compiler would, such as `the syntax`. The model is told.
    fn scope(&self) -> Option<&str> {
        None
    }

    /// The problems that the file at `path` has if it holds `text`, which may not be saved.
    /// `None` means that files of this kind cannot be checked.
    async fn check(&self, path: &Path, text: &str) -> io::Result<Option<Vec<Diagnostic>>>;
}

/// One problem in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Where it starts.
    pub position: Position,
    /// How bad it is.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
}

impl Diagnostic {
    /// A problem at `position`.
    pub fn new(severity: Severity, position: Position, message: impl Into<String>) -> Self {
        Self { position, severity, message: message.into() }
    }
}

ai_support::named_enum! {
    /// How bad a problem is.
    pub enum Severity {
        /// The code does not work.
        Error = "error",
        /// It probably does not do what was meant.
        Warning = "warning",
    }
}
