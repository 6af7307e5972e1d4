//! Taking a session for writing: lock it, catch up, and finish what a crash left open.

use ai_core::text;

use super::Session;
use super::state::{Lease, Phase, State};
use crate::edits::Writer;
use crate::input::Input;
use crate::log::{ChangeCause, ChatError, Outcome, Recorder, SessionEvent};
use crate::view::SessionState;

const TITLE_BYTES: usize = 80;

/// A session that this process may write to, until the recorder is closed or dropped.
pub(super) struct Opened {
    pub(super) recorder: Recorder,
    pub(super) left_messages: Vec<String>,
}

impl Session {
    /// Locks the stored session. `first_message` gives a new one its title.
    pub(super) async fn open(
        &self,
        mut lease: Lease,
        first_message: &str,
    ) -> Result<Opened, ChatError> {
        self.check_workspace().await?;
        let store = &self.service().0.store;
        let is_new = lease.position == 0;
        if is_new && self.header().title.is_empty() {
            let title = text::first_line(first_message, TITLE_BYTES).into_owned();
            self.0.state.send_modify(|state| state.header.title = title);
        }
        let writer = store.lock(&self.header(), is_new).await?;
        let appended = store.read(self.id(), lease.position).await?;
        lease.position = appended.position;
        self.0.state.send_modify(|state| state.note_damage(appended.damaged));
        self.0.log.send_modify(|records| records.extend(appended.records));

        let left_messages = writer.left_messages();
        let recorder = Recorder::start(writer, self.0.log.clone(), Box::new(lease));
        let opened = Opened { recorder, left_messages };
        match self.repair(&opened.recorder).await {
            Ok(()) => Ok(opened),
            Err(error) => opened.finish(Err(error)).await,
        }
    }

    /// Takes in what other processes have added, so that [`events`](Self::events) gives it. A turn
    /// does this by itself.
    pub async fn refresh(&self) -> Result<(), ChatError> {
        let position = |state: &State| matches!(state.phase, Phase::Idle).then_some(state.position);
        let Some(from @ 1..) = position(&self.0.state.borrow()) else { return Ok(()) };
        let appended = self.service().0.store.read(self.id(), from).await?;
        // The log is locked before the state, as it is when a turn ends.
        self.0.log.send_if_modified(|records| {
            self.0.state.send_if_modified(|state| {
                // A turn here may have begun meanwhile.
                let is_new = appended.position > from && position(state) == Some(from);
                if is_new {
                    state.position = appended.position;
                    state.note_damage(appended.damaged);
                    records.extend(appended.records);
                }
                is_new
            })
        });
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

    /// Fails if the name of the session's folder is lost, since its files may then be another project's.
    pub(super) fn check_known_workspace(&self) -> Result<(), ChatError> {
        if self.header().workspace.is_empty() && !self.0.service.workspace_name().is_empty() {
            return Err(ChatError::Invalid(format!(
                "session {} does not say which folder it belongs to, so it changes no file here; \
                 `/rewind TURN keep-files` takes back only the conversation",
                self.id()
            )));
        }
        Ok(())
    }

    /// Finishes the edit and the command that a crash has left open, and gives what to tell the user.
    async fn repair_files(&self, recorder: &Recorder) -> Result<Vec<String>, ChatError> {
        let SessionState { unsettled, progress, .. } = self.state();
        let edits = self.edits();
        let writer = Writer::between_turns(recorder);
        let mut notices = Vec::new();
        if let Some(changes) = &unsettled {
            // Without the store's note, the changes were finished and the line that says so is damaged.
            let is_cut = edits.store.unsettled().await?.contains(self.id());
            if is_cut && !matches!(changes.cause, ChangeCause::Command | ChangeCause::Background) {
                notices.push(edits.roll_back(&writer, &changes.files).await?);
            } else {
                recorder.write([SessionEvent::ChangesFinished { applied: true }]);
            }
        }
        notices.extend(edits.resume_tracking(&writer, progress.running_command()).await);
        recorder.flush().await?;
        if unsettled.is_some() || progress.is_open {
            edits.store.set_unsettled(self.id(), false).await?;
        }
        Ok(notices)
    }

    /// Finishes all that a crash has left open.
    async fn repair(&self, recorder: &Recorder) -> Result<(), ChatError> {
        // A scratch copy must not touch the files.
        if self.service().0.original.is_none() && self.check_known_workspace().is_ok() {
            let notices = self.repair_files(recorder).await?;
            self.0.state.send_modify(|state| state.notices.extend(notices));
        }
        let progress = self.state().progress;
        if progress.is_open {
            let mut events = progress.cancel_open_calls();
            let unheard =
                progress.queued.iter().map(|text| Input::plain(text.as_str().into()).message);
            events.extend(unheard.map(SessionEvent::steered));
            events.push(SessionEvent::TurnFinished {
                outcome: Outcome::Interrupted,
                report: progress.net_report(),
            });
            recorder.write(events);
        }
        Ok(recorder.flush().await?)
    }

    /// Does `work` with the session locked. It runs to its end even if the caller stops waiting.
    pub(crate) async fn exclusively<T, F>(
        &self,
        work: impl FnOnce(Recorder) -> F + Send + 'static,
    ) -> Result<T, ChatError>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, ChatError>> + Send,
    {
        let session = self.clone();
        let lease = Lease::take(&self.0.state, Phase::Busy(Default::default()))?;
        let task = tokio::spawn(async move {
            let opened = session.open(lease, "").await?;
            let result = work(opened.recorder.clone()).await;
            opened.finish(result).await
        });
        task.await?
    }
}

impl Opened {
    /// Unlocks the session and passes `result` on.
    pub(super) async fn finish<T>(self, result: Result<T, ChatError>) -> Result<T, ChatError> {
        let closed = self.recorder.close(None).await;
        result.and_then(|value| Ok(closed.map(|()| value)?))
    }
}
