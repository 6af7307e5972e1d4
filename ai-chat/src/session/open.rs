//! Taking a session for writing: lock it, catch up, and finish what a crash left open.

use ai_core::text;

use super::log::Recorder;
use crate::fold::{Facts, INTERRUPTED};
use crate::{ChatError, Outcome, Session, SessionEvent, ToolStatus, UserMessage, edits};
use ai_support::lock;

const TITLE_BYTES: usize = 80;

/// A session that this process may write to, until the recorder is closed or dropped.
pub(crate) struct Opened {
    pub(crate) recorder: Recorder,
    pub(crate) left_messages: Vec<String>,
}

impl Session {
    /// `first_message` gives a new session its title.
    pub(crate) async fn open(&self, first_message: &str) -> Result<Opened, ChatError> {
        self.check_workspace().await?;
        let position = self.0.position.clone().try_lock_owned();
        let mut position = position.map_err(|_| ChatError::TurnRunning)?;
        let is_new = *position == 0;
        if is_new && self.header().title.is_empty() {
            let line = first_message.trim().lines().next().unwrap_or_default();
            lock(&self.0.header).title = text::clip(line, TITLE_BYTES).into_owned();
        }
        let writer = self.store().lock(&self.header(), is_new).await?;
        let appended = self.store().read(self.id(), *position).await?;
        *position = appended.position;
        self.note_damage(appended.damaged);
        self.0.log.send_modify(|records| records.extend(appended.records));

        let left_messages = writer.left_messages();
        let opened = Opened {
            recorder: Recorder::start(writer, self.0.log.clone(), position),
            left_messages,
        };
        match self.repair(&opened.recorder).await {
            Ok(()) => Ok(opened),
            Err(error) => opened.finish(Err(error)).await,
        }
    }

    /// Takes in what other processes have added, so that [`events`](Self::events) gives it. A turn
    /// does this by itself.
    pub async fn refresh(&self) -> Result<(), ChatError> {
        let Ok(from @ 1..) = self.0.position.try_lock().map(|position| *position) else {
            return Ok(());
        };
        let appended = self.store().read(self.id(), from).await?;
        // A turn here may have begun meanwhile.
        if appended.position > from
            && let Ok(mut position) = self.0.position.try_lock()
            && *position == from
        {
            *position = appended.position;
            self.note_damage(appended.damaged);
            self.0.log.send_modify(|records| records.extend(appended.records));
        }
        Ok(())
    }

    /// Fails if the session belongs to another folder, as any turn of it here would.
    ///
    /// A session's file names are relative, so elsewhere its undo would act on the wrong files.
    /// If its own folder is gone, the project has moved, and the session may follow.
    pub async fn check_workspace(&self) -> Result<(), ChatError> {
        let own = self.header().workspace;
        if own == self.0.service.workspace_name() {
            return Ok(());
        }
        let problem = format!(
            "session {} belongs to {own}; go on with it there, or start a new one",
            self.id()
        );
        match tokio::task::spawn_blocking(move || std::path::Path::new(&own).exists()).await {
            Ok(false) => Ok(()),
            _ => Err(ChatError::Invalid(problem)),
        }
    }

    async fn repair(&self, recorder: &Recorder) -> Result<(), ChatError> {
        let facts = self.facts();
        if let Some(files) = facts.unsettled().filter(|_| self.0.rehearsal.is_none()) {
            let notice = edits::roll_back(self, recorder, files).await?;
            lock(&self.0.notices).push(notice);
        }
        if facts.is_open {
            let mut events = facts.cancel_open_calls();
            let unsent = facts
                .queued
                .into_iter()
                .map(|input| UserMessage { input, ..UserMessage::default() });
            events.extend(unsent.map(|message| SessionEvent::Steered { message }));
            events.push(SessionEvent::TurnFinished {
                outcome: Outcome::Interrupted,
                report: facts.report,
            });
            recorder.write(events);
        }
        Ok(recorder.flush().await?)
    }

    /// Does `work` with the session locked. It runs to its end even if the caller stops waiting.
    pub(crate) async fn exclusively<T, F>(
        &self,
        work: impl FnOnce(Session, Recorder) -> F + Send + 'static,
    ) -> Result<T, ChatError>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, ChatError>> + Send,
    {
        let session = self.clone();
        let task = tokio::spawn(async move {
            let opened = session.open("").await?;
            let result = work(session, opened.recorder.clone()).await;
            opened.finish(result).await
        });
        task.await.map_err(|error| ChatError::Agent(error.into()))?
    }
}

impl Opened {
    /// Unlocks the session and passes `result` on.
    pub(crate) async fn finish<T>(self, result: Result<T, ChatError>) -> Result<T, ChatError> {
        let closed = self.recorder.close(None).await;
        result.and_then(|value| Ok(closed.map(|()| value)?))
    }
}

impl Facts {
    /// A result for every call that has none, innermost first.
    pub(crate) fn cancel_open_calls(&self) -> Vec<SessionEvent> {
        let cancel = |(scope, call): &(Vec<String>, String)| {
            let (status, text) = match self.running.get(call) {
                Some(true) => {
                    (ToolStatus::Done, "The edit was applied. The turn was then interrupted.")
                }
                Some(false) => (ToolStatus::Cancelled, INTERRUPTED),
                None => {
                    (ToolStatus::Cancelled, "The turn was interrupted, so this call did not run.")
                }
            };
            let event = SessionEvent::ToolFinished {
                call: call.clone(),
                status,
                text: text.to_owned(),
                seen: Vec::new(),
            };
            event.within(scope)
        };
        self.open_calls.iter().rev().map(cancel).collect()
    }
}
