//! What the user's editor shows, for a model to see.

mod tool;
mod variables;

use std::fmt::{self, Write};

use ai_core::{
    Ai, AiBuilder, Attachment, BoxError, Context, Digest, Selection, WorkspacePath, text,
};

pub(crate) use variables::is_variable;

use crate::{EditorContext, Session, SessionEvent, TurnContext};
use ai_support::lock;

const MAX_BYTES: usize = 20_000;
/// How many lines above and below the selection count as nearby.
const NEARBY_LINES: usize = 20;

pub(crate) fn register(ai: AiBuilder) -> AiBuilder {
    variables::register(ai).tool(tool::EditorContextTool)
}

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
struct Focus {
    path: WorkspacePath,
    selection: Selection,
}

impl Focus {
    /// Resolving the path puts the editor under the exclusion policy.
    async fn of(ai: &Ai) -> Result<Self, BoxError> {
        let editor = ai.editor().ok_or("no editor is connected")?;
        let selection = editor.selection().await?.ok_or("no file is open in the editor")?;
        Ok(Self { path: ai.files()?.resolve(&selection.path).await?, selection })
    }

    /// One that ends at the start of a line does not take that line in.
    fn lines(&self) -> (u32, u32) {
        let Selection { start, end, .. } = self.selection;
        let (start, end) = (start.min(end), start.max(end));
        (start.line, (end.line - u32::from(end.column == 1 && end.line > 0)).max(start.line))
    }

    async fn describe(&self, with_nearby: bool, cx: &Context) -> Attachment {
        let (Self { path, selection }, (first, last)) = (self, self.lines());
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
            let (first, last, mut nearby) = (first as usize, last as usize, String::new());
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

impl Session {
    /// What the editor shows now. `None` if this host can have no editor.
    pub async fn editor_status(&self) -> Option<EditorStatus> {
        let selection = match self.ai().editor()?.selection().await {
            Ok(selection) => selection,
            Err(error) => return Some(EditorStatus::Disconnected { reason: error.to_string() }),
        };
        let focus = async {
            let selection = selection?;
            Some(Focus {
                path: self.ai().files().ok()?.resolve(&selection.path).await.ok()?,
                selection,
            })
        };
        let Some(focus) = focus.await else { return Some(EditorStatus::NoFile) };
        let (path, (first, last)) = (focus.path.to_string(), focus.lines());
        Some(match focus.selection.text.is_empty() {
            true => EditorStatus::File { path },
            false => EditorStatus::Selection { path, first, last },
        })
    }

    /// The `/ide` command. `None` means that the argument is none of its own.
    pub(crate) async fn ide(&self, argument: &str) -> Option<String> {
        let context = match (argument, self.options().editor_context) {
            ("" | "refresh", context) => context,
            ("toggle" | "on", EditorContext::Off) => EditorContext::Selection,
            ("on", context) => context,
            ("toggle", _) => EditorContext::Off,
            (name, _) => name.parse().ok()?,
        };
        self.configure(|options| options.editor_context = context);
        if argument == "refresh" {
            *lock(&self.0.editor_memory) = Memory::Forget;
        }
        let status = match self.editor_status().await {
            None => return Some("This host has no editor to look at.".to_owned()),
            Some(EditorStatus::Disconnected { reason }) => format!("Disconnected: {reason}."),
            Some(status) => format!("Connected to {}: {status}.", self.ai().editor()?.name()),
        };
        Some(match (context, argument) {
            (EditorContext::Off, _) => format!("{status} Nothing from the editor is sent unasked."),
            (_, "refresh") => format!("{status} Your next message takes it along, changed or not."),
            _ => format!(
                "{status} Context: {context}. It goes with your next message if it has changed."
            ),
        })
    }
}

/// What a session remembers about the editor besides its events.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Memory {
    #[default]
    Nothing,
    /// The user would not have this sent.
    Declined(Digest),
    /// The user wants it sent again.
    Forget,
}

impl TurnContext {
    /// Adds what the editor shows to the message, unless the model has that already.
    pub(crate) async fn attach_editor_context(&self) {
        let context = self.options().editor_context;
        if context == EditorContext::Off || self.script().is_some() {
            return;
        }
        let Ok(focus) = Focus::of(self.ai()).await else { return };
        let attachment = focus.describe(context == EditorContext::Nearby, &self.context()).await;
        let (fingerprint, memory) =
            (Digest::of(attachment.text.as_bytes()), &self.turn.session.0.editor_memory);
        let is_known = match &*lock(memory) {
            Memory::Forget => false,
            Memory::Declined(declined) if *declined == fingerprint => true,
            _ => lock(&self.turn.facts).editor_fingerprint.as_ref() == Some(&fingerprint),
        };
        if is_known {
            return;
        }
        if self.may_send(&attachment).await {
            *lock(memory) = Memory::Nothing;
            // Not `attach`: the user did not choose this, so it is no reason not to search.
            self.emit(SessionEvent::Attached { attachment, fingerprint: Some(fingerprint) });
        } else {
            *lock(memory) = Memory::Declined(fingerprint);
        }
    }

    async fn may_send(&self, attachment: &Attachment) -> bool {
        if !self.options().confirm_editor_context {
            return true;
        }
        let question = format!("Send this to the model? {}", attachment.name);
        let answer = self.ask_user(question, vec!["Yes".to_owned(), "No".to_owned()]).await;
        answer.is_some_and(|answer| ["yes", "y"].contains(&answer.trim().to_lowercase().as_str()))
    }
}
