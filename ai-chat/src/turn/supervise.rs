//! What a turn does around each command: it notes what the command changes, and guards the network.

use std::time::Duration;

use ai_core::{
    Access, CommandRequest, Context, Process, Progress, SandboxTerms, Supervisor, ToolError,
    ToolOutput, async_trait, text,
};

use super::TurnContext;
use super::hosts::Hosts;
use crate::approval::PROTECTED;
use crate::log::{ChatError, FileRecord, SessionEvent};

/// The first command in a large workspace waits for it to be copied. After this long, the user is told.
const QUIET_TIME: Duration = Duration::from_secs(1);

pub(super) struct Supervision(pub(super) TurnContext);

#[async_trait]
impl Supervisor for Supervision {
    async fn supervise(
        &self,
        cx: &Context,
        mut request: CommandRequest,
    ) -> Result<ToolOutput, ToolError> {
        let turn = &self.0;
        let call = request.call.clone().unwrap_or_default();
        let is_sandboxed = request.sandboxed;
        // A `sleep` that waits for a background job has that job's changes.
        let may_change =
            request.terms.access != Access::Read || !cx.processes().running().is_empty();
        if may_change {
            match self.begin(&call, &mut request).await {
                Ok(()) => {}
                Err(error) if is_sandboxed => {
                    return Err(ToolError::new(format!(
                        "the command did not run, since its changes could not be undone: {error}. \
                         With no_sandbox, the user is asked"
                    )));
                }
                Err(error) => self.give_up(&error),
            }
        }

        let (mut hosts, gate) = Hosts::new(turn);
        request.terms.hosts = Some(gate);
        let mut result = tokio::select! {
            result = cx.run_unsupervised(request) => result,
            never = hosts.answer() => match never {},
        };
        let mut notes = hosts.refusals();

        if may_change {
            match turn.setup().edits.end_command(&turn.writer(), &call).await {
                Ok(changed) if is_sandboxed => {
                    notes.extend(self.tell_of_placeholders(&changed).await?);
                    notes.extend(self.protect_settings(changed).await?);
                }
                Ok(_) => {}
                Err(error) => self.give_up(&error),
            }
        }
        if let Ok(output) = &mut result {
            output.text.extend(notes.iter().map(|note| format!("\n[{note}]")));
        }
        result
    }

    async fn wait(&self, cx: &Context, process: &Process, time: Duration) {
        tracked(&self.0, cx.call().unwrap_or_default(), process.wait(time)).await;
    }
}

/// Does `work`, and records what changes in the workspace meanwhile as the doing of `call`.
pub(super) async fn tracked<T>(turn: &TurnContext, call: &str, work: impl Future<Output = T>) -> T {
    let edits = &turn.setup().edits;
    let writer = turn.writer();
    let begun = edits.begin_command(&writer, call, Vec::new()).await;
    let result = work.await;
    if let Err(error) = begun.and(edits.end_command(&writer, call).await) {
        Supervision(turn.clone()).give_up(&error);
    }
    result
}

impl Supervision {
    async fn begin(&self, call: &str, request: &mut CommandRequest) -> Result<(), ChatError> {
        let turn = &self.0;
        let writer = turn.writer();
        let sealed = if request.sandboxed { self.sealed_settings().await? } else { Vec::new() };
        let mut begun = std::pin::pin!(turn.setup().edits.begin_command(&writer, call, sealed));
        let without_copy = match tokio::time::timeout(QUIET_TIME, &mut begun).await {
            Ok(result) => result?,
            Err(_) => {
                turn.progress(Progress::new("Copying the workspace, for undo", 0, 0));
                begun.await?
            }
        };
        request.terms.read_only.extend(without_copy);
        Ok(())
    }

    /// The settings that a sandbox makes read-only, so that only the user can change them meanwhile. A link
    /// is not among them, since a command can replace it.
    async fn sealed_settings(&self) -> Result<Vec<&'static str>, ChatError> {
        let files = self.0.ai().files()?;
        let root = files.root()?;
        let exist = files.exist(PROTECTED.iter().map(|name| root.join(name)).collect()).await;
        let mut sealed = Vec::new();
        for (name, exists) in PROTECTED.iter().zip(exist) {
            if exists && files.is_link(name).await.is_ok_and(|is_link| !is_link) {
                sealed.push(*name);
            }
        }
        Ok(sealed)
    }

    fn give_up(&self, error: &ChatError) {
        self.0.warn_once(&format!("what commands change cannot be tracked: {error}"));
        self.0.emit_for_session([SessionEvent::NotUndoable { paths: vec![".".to_owned()] }]);
    }

    /// The copy of a hidden file looks whole, and no diff shows it, so someone might delete the original.
    async fn tell_of_placeholders(
        &self,
        changed: &[FileRecord],
    ) -> Result<Option<String>, ChatError> {
        let files = self.0.ai().files()?;
        let mut names = Vec::new();
        for file in changed.iter().filter(|file| file.is_secret) {
            let read = async { files.read(&files.resolve_for_undo(&file.path).await?).await };
            if read.await.is_ok_and(|bytes| is_placeholder(&bytes)) {
                names.push(file.path.clone());
            }
        }
        if names.is_empty() {
            return Ok(None);
        }
        let note = format!(
            "the sandbox hides secrets, so these copies hold only a placeholder: {}. Copy the originals \
             outside the sandbox",
            text::some_of(&names)
        );
        self.0.notice(&note);
        Ok(Some(note))
    }

    /// A sandbox can protect only what exists, so settings that a command has created are taken back. So are
    /// its changes to the files that a policy protects.
    async fn protect_settings(
        &self,
        mut changed: Vec<FileRecord>,
    ) -> Result<Option<String>, ChatError> {
        let is_settings = |top: &str| PROTECTED.iter().any(|name| top.eq_ignore_ascii_case(name));
        let root = self.0.ai().files()?.root()?;
        changed.retain(|file| {
            file.path.split('/').next().is_some_and(is_settings)
                || self.0.setup().approver.protects(&root.join(&file.path))
        });
        if changed.is_empty() {
            return Ok(None);
        }
        let turn = self.0.clone();
        let names = self
            .0
            .unstoppable(async move { turn.setup().edits.refuse(&turn.writer(), &changed).await });
        let names = names.await?;
        let note = format!(
            "a sandboxed command may not change settings or protected files, so this was taken back: {}",
            text::some_of(&names)
        );
        self.0.notice(format!("{note}. If the change was yours, `/redo FILE` brings it back"));
        Ok(Some(note))
    }
}

/// Whether the last line is the sandbox's placeholder, or as much of it as had room.
fn is_placeholder(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let last = text.trim_end_matches([' ', '\n', '\0']).lines().last().unwrap_or_default();
    last.len() > 2 && SandboxTerms::PLACEHOLDER.starts_with(last)
}
