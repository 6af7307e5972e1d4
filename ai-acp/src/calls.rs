//! Tool calls as the editor shows them. Attachments and slow jobs take the same form.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use agent_client_protocol::v1::schema::{
    self as acp, SessionUpdate, ToolCallContent, ToolCallStatus, ToolCallUpdateFields as Fields,
    ToolKind,
};
use ai_support::Ends;
use oriel::ai::text::{self, fenced};
use oriel::ai::{Effect, Progress, ToolCall};
use oriel::chat::{ChangeCause, FileRecord, SessionEvent, StoredFile, ToolStatus};
use serde_json::Value;

use crate::session::Live;

/// Each update repeats all the output so far, so it is cut down and not sent too often.
const LIVE_BYTES: usize = 16 << 10;
const LIVE_INTERVAL: Duration = Duration::from_millis(100);
/// A larger file's change is shown as hunks.
const MAX_DIFF_BYTES: usize = 2 << 20;

pub(crate) struct Calls<'a> {
    session: &'a Live,
    is_replay: bool,
    open: HashMap<String, Open>,
    /// The call that last began an edit, and what it is changing.
    editing: Option<(String, Vec<FileRecord>)>,
    /// The id and title of the slow job that is being shown.
    progress: Option<(String, String)>,
}

struct Open {
    output: Ends,
    last_shown: Option<Instant>,
    /// Diffs or a terminal, which stay when the result comes.
    content: Vec<ToolCallContent>,
}

impl<'a> Calls<'a> {
    pub(crate) fn new(session: &'a Live, is_replay: bool) -> Self {
        Self { session, is_replay, open: HashMap::new(), editing: None, progress: None }
    }

    /// True if the editor now shows a new entry.
    pub(crate) async fn take(&mut self, mut event: SessionEvent) -> bool {
        // A sub-agent's calls are shown like any other. Its words come as its call's result.
        while let SessionEvent::SubAgent { event: inner, .. } = event {
            event = *inner;
        }
        match event {
            SessionEvent::ToolCalled { call, .. } => {
                self.open.insert(
                    call.id.clone(),
                    Open { output: Ends::new(LIVE_BYTES), last_shown: None, content: Vec::new() },
                );
                return self.add(describe(self.session, &call)).await;
            }
            SessionEvent::Attached { attachment, .. } => {
                let shown =
                    acp::ToolCall::new(ToolCall::fresh_id(), format!("Attach {}", attachment.name))
                        .kind(ToolKind::Read);
                return self
                    .add(
                        shown
                            .status(ToolCallStatus::Completed)
                            .content(vec![fenced(&attachment.text).into()]),
                    )
                    .await;
            }
            SessionEvent::Progress(progress) if !self.is_replay => {
                return self.show_progress(&progress).await;
            }
            SessionEvent::ApprovalRequested { call, title, .. } => {
                self.update(&call, Fields::new().title(title)).await
            }
            SessionEvent::ToolStarted { call, title, effect, .. }
                if self.open.contains_key(&call) =>
            {
                if effect == Effect::Edit {
                    self.editing = Some((call.clone(), Vec::new()));
                }
                self.update(&call, Fields::new().title(title).status(ToolCallStatus::InProgress))
                    .await;
            }
            // Goal mode's check command is no call of the model's.
            SessionEvent::ToolStarted { call, title, .. } => {
                self.open.insert(
                    call.clone(),
                    Open { output: Ends::new(LIVE_BYTES), last_shown: None, content: Vec::new() },
                );
                return self
                    .add(
                        acp::ToolCall::new(call, title)
                            .kind(ToolKind::Execute)
                            .status(ToolCallStatus::InProgress),
                    )
                    .await;
            }
            SessionEvent::ToolOutput { call, text, .. } if !self.is_replay => {
                self.show_output(&call, &text).await
            }
            SessionEvent::ChangesStarted { cause: ChangeCause::Edit, files, .. } => {
                self.editing.iter_mut().for_each(|(_, changing)| changing.clone_from(&files));
            }
            SessionEvent::ChangesFinished { applied, .. } => {
                if let Some((call, files)) = self.editing.take().filter(|_| applied) {
                    let diffs =
                        futures::future::join_all(files.iter().map(|file| self.stored_diff(file)))
                            .await;
                    self.open.entry(call).and_modify(|open| open.content = diffs);
                }
            }
            SessionEvent::ToolFinished { call, status, text, .. } => {
                self.finish(&call, status, &text).await
            }
            _ => {}
        }
        false
    }

    pub(crate) async fn show_terminal(&mut self, call: &str, terminal: acp::TerminalId) {
        // Reasonix opens a terminal of its own, and wants the output as text.
        if let Some(open) = self.open.get_mut(call).filter(|_| !self.session.editor.is_reasonix) {
            open.content = vec![ToolCallContent::Terminal(acp::Terminal::new(terminal))];
            let fields = Fields::new().content(open.content.clone());
            self.update(call, fields).await;
        }
    }

    /// Nothing stays running once a turn is over.
    pub(crate) async fn end(&mut self) {
        self.end_progress().await;
        for call in self.open.keys().cloned().collect::<Vec<_>>() {
            self.finish(&call, ToolStatus::Cancelled, "Interrupted.").await;
        }
    }

    pub(crate) async fn end_progress(&mut self) {
        if let Some((id, title)) = self.progress.take() {
            let label = title.rsplit_once(": ").map_or(&*title, |(label, _)| label).to_owned();
            self.update(&id, Fields::new().title(label).status(ToolCallStatus::Completed)).await;
        }
    }

    async fn show_progress(&mut self, progress: &Progress) -> bool {
        let percent = progress.done.saturating_mul(100).checked_div(progress.total).unwrap_or(0);
        let title = format!("{}: {percent}%", progress.label);
        match self.progress.clone().filter(|(_, shown)| shown.starts_with(&progress.label)) {
            Some((id, shown)) => {
                if shown != title {
                    self.update(&id, Fields::new().title(&title)).await;
                }
                self.progress = Some((id, title));
                false
            }
            None => {
                let id = ToolCall::fresh_id();
                self.add(acp::ToolCall::new(id.clone(), &title).status(ToolCallStatus::InProgress))
                    .await;
                self.progress = Some((id, title));
                true
            }
        }
    }

    async fn show_output(&mut self, call: &str, piece: &str) {
        let Some(open) = self.open.get_mut(call).filter(|open| open.content.is_empty()) else {
            return;
        };
        open.output.push(piece);
        if open.last_shown.is_none_or(|last| last.elapsed() > LIVE_INTERVAL) {
            open.last_shown = Some(Instant::now());
            let shown = fenced(&text::without_escapes(&open.output.text()));
            self.update(call, Fields::new().content(vec![shown.into()])).await;
        }
    }

    async fn finish(&mut self, call: &str, status: ToolStatus, result: &str) {
        let Some(Open { mut content, .. }) = self.open.remove(call) else { return };
        let mut fields = Fields::new().status(if status == ToolStatus::Done {
            ToolCallStatus::Completed
        } else {
            ToolCallStatus::Failed
        });
        match content.first() {
            Some(ToolCallContent::Terminal(_)) => fields = fields.raw_output(Value::from(result)),
            Some(_) => {
                fields = fields.locations(locations(&content));
                // A second line tells of problems that the edit has made.
                content.extend(result.trim().contains('\n').then(|| fenced(result).into()));
            }
            None => content.push(fenced(result).into()),
        }
        self.update(call, fields.content(content)).await;
    }

    async fn stored_diff(&self, file: &FileRecord) -> ToolCallContent {
        let before = self.contents(file.before.as_ref()).await;
        let after = self.contents(file.after.as_ref()).await;
        diff(self.session.path_of(&file.path), before.as_deref(), after.as_deref())
            .unwrap_or_else(|| fenced(&format!("{}\n{}", file.path, file.diff)).into())
    }

    /// What is no longer stored counts as binary, so that the hunks are shown.
    async fn contents(&self, stored: Option<&StoredFile>) -> Option<Vec<u8>> {
        Some(self.session.chat.file_contents(stored?).await.unwrap_or_else(|_| vec![0]))
    }

    async fn add(&mut self, call: acp::ToolCall) -> bool {
        self.end_progress().await;
        self.session.editor.update(SessionUpdate::ToolCall(call)).await;
        true
    }

    async fn update(&self, call: &str, fields: Fields) {
        self.session
            .editor
            .update(SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(
                call.to_owned(),
                fields,
            )))
            .await;
    }
}

/// A call as far as its name and arguments tell.
pub(crate) fn describe(session: &Live, call: &ToolCall) -> acp::ToolCall {
    let kind = match call.name.as_str() {
        "read_file" | "list_files" | "lint" => ToolKind::Read,
        "grep" | "search_code" => ToolKind::Search,
        "edit_file" | "write_file" | "apply_patch" => ToolKind::Edit,
        "run_command" => ToolKind::Execute,
        "fetch_url" | "web_search" => ToolKind::Fetch,
        "update_plan" | "delegate" => ToolKind::Think,
        _ => ToolKind::Other,
    };
    let argument = |name| call.arguments.get(name).and_then(Value::as_str);
    let subject = ["command", "pattern", "query", "url", "path"]
        .into_iter()
        .find_map(argument)
        .unwrap_or_default();
    let title =
        format!("{} {}", call.name, text::clip(subject.lines().next().unwrap_or_default(), 100));
    let line = call
        .arguments
        .get("offset")
        .and_then(Value::as_u64)
        .and_then(|line| u32::try_from(line).ok());
    let path = argument("path")
        .filter(|_| matches!(call.name.as_str(), "read_file" | "edit_file" | "write_file"));
    let location = path.map(|path| {
        acp::ToolCallLocation::new(session.path_of(path)).line(line.filter(|line| *line > 0))
    });
    let shown = acp::ToolCall::new(call.id.clone(), title.trim_end())
        .kind(kind)
        .locations(Vec::from_iter(location));
    shown.raw_input(Value::Object(call.arguments.clone()))
}

/// `None` if a side is not text, or too large to send whole.
pub(crate) fn diff(
    path: PathBuf,
    before: Option<&[u8]>,
    after: Option<&[u8]>,
) -> Option<ToolCallContent> {
    let text = |bytes: &[u8]| {
        text::decode(Some(bytes).filter(|it| it.len() <= MAX_DIFF_BYTES)?).map(|file| file.text)
    };
    let before = match before {
        Some(bytes) => Some(text(bytes)?),
        None => None,
    };
    Some(acp::Diff::new(path, text(after.unwrap_or_default())?).old_text(before).into())
}

/// Each changed file, at its first changed line.
pub(crate) fn locations(content: &[ToolCallContent]) -> Vec<acp::ToolCallLocation> {
    let location = |content: &ToolCallContent| {
        let ToolCallContent::Diff(diff) = content else { return None };
        let lines = diff.old_text.as_deref().unwrap_or_default().lines().zip(diff.new_text.lines());
        let same = lines.take_while(|(old, new)| old == new).count();
        Some(acp::ToolCallLocation::new(&diff.path).line(u32::try_from(same + 1).ok()))
    };
    content.iter().filter_map(location).collect()
}
