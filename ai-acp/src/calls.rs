//! Tool calls as the editor shows them. Attachments and slow jobs take the same form.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use agent_client_protocol::v1::schema::{
    self as acp, SessionUpdate, ToolCallContent, ToolCallStatus, ToolCallUpdateFields as Fields,
    ToolKind,
};
use ai_support::Ends;
use futures::future::join_all;
use oriel::ai::text::{self, fenced};
use oriel::ai::{FileKind, Progress, ToolCall};
use oriel::chat::{
    CallStage, ChangeKind, FileRecord, ResponsePart, StoredFile, ToolPart, ToolStatus,
};
use serde_json::Value;

use crate::session::Live;

/// Each update repeats all the output so far, so it is cut down and not sent too often.
const LIVE_BYTES: usize = 16 << 10;
const LIVE_INTERVAL: Duration = Duration::from_millis(100);
/// A larger file's change is shown as hunks.
const MAX_DIFF_BYTES: usize = 2 << 20;
/// A command can change thousands of files. `/review` has the rest.
const MAX_DIFFS: usize = 100;

pub(crate) struct Calls<'a> {
    session: &'a Live,
    is_replay: bool,
    open: HashMap<String, Open>,
    /// The id and title of the slow job that is being shown.
    progress: Option<(String, String)>,
}

struct Open {
    output: Ends,
    last_shown: Option<Instant>,
    /// The editor's terminal, which shows the output and stays when the result comes.
    terminal: Option<ToolCallContent>,
}

impl<'a> Calls<'a> {
    pub(crate) fn new(session: &'a Live, is_replay: bool) -> Self {
        Self { session, is_replay, open: HashMap::new(), progress: None }
    }

    /// True if the editor now shows a new entry.
    pub(crate) async fn show(&mut self, change: &ChangeKind) -> bool {
        match change {
            ChangeKind::Call(tool) => return self.show_call(tool).await,
            ChangeKind::CallOutput(call, text) if !self.is_replay => {
                self.show_output(call, text).await
            }
            ChangeKind::Part(ResponsePart::Progress(progress)) if !self.is_replay => {
                return self.show_progress(progress).await;
            }
            ChangeKind::Part(ResponsePart::Attachment(attachment)) => {
                let title = format!("Attach {}", attachment.name);
                let shown = acp::ToolCall::new(ToolCall::fresh_id(), title).kind(ToolKind::Read);
                let content = vec![fenced(&attachment.text).into()];
                self.add(shown.status(ToolCallStatus::Completed).content(content)).await;
                return true;
            }
            _ => {}
        }
        false
    }

    async fn show_call(&mut self, tool: &ToolPart) -> bool {
        let id = &tool.call.id;
        let is_new = !self.open.contains_key(id);
        if is_new {
            let open = Open { output: Ends::new(LIVE_BYTES), last_shown: None, terminal: None };
            self.open.insert(id.clone(), open);
            self.add(describe(self.session, &tool.call, &tool.title)).await;
        }
        let titled = Fields::new().title(&tool.title);
        match tool.stage {
            CallStage::Waiting => self.update(id, titled).await,
            CallStage::Running => self.update(id, titled.status(ToolCallStatus::InProgress)).await,
            CallStage::Finished => self.finish(tool).await,
            _ => {}
        }
        is_new
    }

    pub(crate) async fn show_terminal(&mut self, call: &str, terminal: acp::TerminalId) {
        // Reasonix opens a terminal of its own, and wants the output as text.
        if let Some(open) = self.open.get_mut(call).filter(|_| !self.session.editor.is_reasonix) {
            let terminal = ToolCallContent::Terminal(acp::Terminal::new(terminal));
            open.terminal = Some(terminal.clone());
            self.update(call, Fields::new().content(vec![terminal])).await;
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
        let Some(open) = self.open.get_mut(call).filter(|open| open.terminal.is_none()) else {
            return;
        };
        open.output.push(piece);
        if open.last_shown.is_none_or(|last| last.elapsed() > LIVE_INTERVAL) {
            open.last_shown = Some(Instant::now());
            let shown = fenced(&text::without_escapes(&open.output.text()));
            self.update(call, Fields::new().content(vec![shown.into()])).await;
        }
    }

    async fn finish(&mut self, tool: &ToolPart) {
        let is_done = tool.status == Some(ToolStatus::Done);
        let status = if is_done { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
        let mut fields = Fields::new().status(status);
        let result = fenced(&tool.output).into();
        let mut content =
            join_all(tool.edits.iter().take(MAX_DIFFS).map(|file| self.stored_diff(file))).await;
        if let more @ 1.. = tool.edits.len().saturating_sub(MAX_DIFFS) {
            content.push(format!("{more} more files have changed; /review shows them.").into());
        }
        if let Some(terminal) = self.open.remove(&tool.call.id).and_then(|open| open.terminal) {
            fields = fields.raw_output(Value::from(&*tool.output));
            content.push(terminal);
        } else if content.is_empty() {
            content.push(result);
        } else {
            fields = fields.locations(locations(&content));
            // A second line tells of problems that the edit has made.
            content.extend(tool.output.trim().contains('\n').then_some(result));
        }
        self.update(&tool.call.id, fields.content(content)).await;
    }

    async fn stored_diff(&self, file: &FileRecord) -> ToolCallContent {
        let hunks = || fenced(&format!("{}\n{}", file.path, file.diff)).into();
        if file.is_secret
            || file.before.iter().chain(&file.after).any(|side| side.kind != FileKind::File)
        {
            return hunks();
        }
        let before = self.contents(file.before.as_ref()).await;
        let after = self.contents(file.after.as_ref()).await;
        diff(self.session.path_of(&file.path), before.as_deref(), after.as_deref())
            .unwrap_or_else(hunks)
    }

    /// What is no longer stored counts as binary, so that the hunks are shown.
    async fn contents(&self, stored: Option<&StoredFile>) -> Option<Vec<u8>> {
        Some(self.session.chat.file_contents(stored?).await.unwrap_or_else(|_| vec![0]))
    }

    async fn add(&mut self, call: acp::ToolCall) {
        self.end_progress().await;
        self.session.editor.update(SessionUpdate::ToolCall(call)).await;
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

/// A call with the kind and the place that its name and arguments tell of.
pub(crate) fn describe(session: &Live, call: &ToolCall, title: &str) -> acp::ToolCall {
    let kind = match call.name.as_str() {
        "read_file" | "list_files" | "lint" | "command_output" => ToolKind::Read,
        "grep" | "search_code" => ToolKind::Search,
        "edit_file" | "write_file" | "apply_patch" => ToolKind::Edit,
        // Oriel's own check has no name.
        "run_command" | "" => ToolKind::Execute,
        "fetch_url" | "web_search" => ToolKind::Fetch,
        "update_plan" | "delegate" => ToolKind::Think,
        _ => ToolKind::Other,
    };
    let argument = |name| call.arguments.get(name).and_then(Value::as_str);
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
    let shown =
        acp::ToolCall::new(call.id.clone(), title).kind(kind).locations(Vec::from_iter(location));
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
