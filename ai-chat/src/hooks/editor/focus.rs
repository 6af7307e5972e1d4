//! The file and the selection that the user's editor shows.

use std::fmt::{self, Write};

use ai_core::{Ai, Attachment, BoxError, Context, Selection, WorkspacePath, text};

const MAX_BYTES: usize = 20_000;
/// How many lines above and below the selection count as nearby.
const NEARBY_LINES: usize = 20;

/// What the editor shows, for a status line.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EditorStatus {
    /// No editor answers.
    #[non_exhaustive]
    Disconnected {
        /// Why not.
        reason: String,
    },
    /// It shows no file that a model may see.
    NoFile,
    /// A file with a bare cursor.
    #[non_exhaustive]
    File {
        /// Its name in the workspace.
        path: String,
    },
    /// A file with a selection.
    #[non_exhaustive]
    Selection {
        /// Its name in the workspace.
        path: String,
        /// The first selected line, from 1.
        first: u32,
        /// The last one.
        last: u32,
    },
}

impl fmt::Display for EditorStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disconnected { .. } => f.write_str("editor disconnected"),
            Self::NoFile => f.write_str("no file in the editor"),
            Self::File { path } => write!(f, "in {path}"),
            Self::Selection { path, first, last } if first == last => {
                write!(f, "1 line selected in {path}")
            }
            Self::Selection { path, first, last } => {
                write!(f, "{} lines selected in {path}", last - first + 1)
            }
        }
    }
}

/// A selection in a file that a model may see.
pub(super) struct Focus {
    pub(super) path: WorkspacePath,
    pub(super) selection: Selection,
}

impl Focus {
    /// What the editor shows now. Resolving the path puts the editor under the exclusion policy.
    pub(super) async fn of(ai: &Ai) -> Result<Self, BoxError> {
        let editor = ai.editor().ok_or("no editor is connected")?;
        let selection = editor.selection().await?.ok_or("no file is open in the editor")?;
        Ok(Self { path: ai.files()?.resolve(&selection.path).await?, selection })
    }

    /// The first and the last selected line. A selection that ends at the start of a line
    /// does not take that line in.
    pub(super) fn lines(&self) -> (u32, u32) {
        let Selection { start, end, .. } = self.selection;
        let (start, end) = (start.min(end), start.max(end));
        (start.line, (end.line - u32::from(end.column == 1 && end.line > 0)).max(start.line))
    }

    pub(super) async fn describe(&self, with_nearby: bool, cx: &Context) -> Attachment {
        let Self { path, selection } = self;
        let (first, last) = self.lines();
        let (name, mut out) = match &*text::with_lf(&selection.text) {
            "" => (
                format!("editor: {path}:{first}"),
                format!("The cursor is in line {first} of {path}.\n"),
            ),
            selected => (
                format!("editor: {path}:{first}-{last}"),
                format!(
                    "Selected in {path}, lines {first} to {last}:\n{}\n",
                    cx.fit("the selection", selected, MAX_BYTES)
                ),
            ),
        };
        if with_nearby
            && let Ok(files) = cx.files()
            && let Ok(file) = files.read_text(path).await
        {
            let first = first as usize;
            let last = last as usize;
            let mut nearby = String::new();
            let is_selected =
                |number| !selection.text.is_empty() && first < number && number < last;
            let wanted = first.saturating_sub(NEARBY_LINES)..=last.saturating_add(NEARBY_LINES);
            for (number, line) in (1..)
                .zip(file.text.lines())
                .filter(|it| wanted.contains(&it.0) && !is_selected(it.0))
            {
                _ = writeln!(nearby, "{number} | {}", text::clip(line, 400));
            }
            _ = write!(out, "\nNearby, as the file was last saved:\n{nearby}");
        }
        Attachment::text(name, out)
    }
}

impl EditorStatus {
    /// What the editor of `ai` shows now. `None` if it has no editor.
    pub(crate) async fn of(ai: &Ai) -> Option<Self> {
        let selection = match ai.editor()?.selection().await {
            Ok(Some(selection)) => selection,
            Ok(None) => return Some(Self::NoFile),
            Err(error) => return Some(Self::Disconnected { reason: error.to_string() }),
        };
        let path = async { ai.files()?.resolve(&selection.path).await }.await;
        let Ok(focus) = path.map(|path| Focus { path, selection }) else {
            return Some(Self::NoFile);
        };
        let path = focus.path.to_string();
        let (first, last) = focus.lines();
        Some(if focus.selection.text.is_empty() {
            Self::File { path }
        } else {
            Self::Selection { path, first, last }
        })
    }
}
