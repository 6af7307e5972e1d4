//! Undo and review, with the session locked.

use super::Session;
use crate::edits::{Edits, Restored, Review, Rewind, Writer};
use crate::log::ChatError;

impl Session {
    /// Takes back the last turn. See [`rewind`](Self::rewind).
    pub async fn undo(&self) -> Result<Rewind, ChatError> {
        self.go_back(None, true).await
    }

    /// Takes the files and the conversation back to just before `turn`.
    ///
    /// Edits that the user has made since are kept, and so is any hunk that they overlap with. If that
    /// leaves nothing to take back, this fails with [`ChatError::Conflict`] and changes nothing.
    pub async fn rewind(&self, turn: u32) -> Result<Rewind, ChatError> {
        self.go_back(Some(turn), true).await
    }

    /// Takes the conversation back to just before `turn`, and leaves the files as they are.
    pub async fn rewind_conversation(&self, turn: u32) -> Result<Rewind, ChatError> {
        self.go_back(Some(turn), false).await
    }

    async fn go_back(&self, turn: Option<u32>, with_files: bool) -> Result<Rewind, ChatError> {
        if with_files {
            self.check_known_workspace()?;
        }
        self.with_edits(move |edits, writer| async move {
            edits.rewind(&writer, turn, with_files).await
        })
        .await
    }

    /// Takes back what `turn` did to the files, and keeps the conversation and the later turns' changes.
    /// The model is told at the next turn.
    pub async fn revert(&self, turn: u32) -> Result<Restored, ChatError> {
        self.check_known_workspace()?;
        self.with_edits(move |edits, writer| async move { edits.revert(&writer, Some(turn)).await })
            .await
    }

    /// Takes back what last changed beside a process and counted as the user's own edit, which no undo does.
    pub async fn revert_background(&self) -> Result<Restored, ChatError> {
        self.check_known_workspace()?;
        self.with_edits(|edits, writer| async move { edits.revert(&writer, None).await }).await
    }

    /// Takes back the last rewind or revert, unless there has been a turn since. The turns that come back
    /// are given again by [`events`](Self::events).
    pub async fn redo(&self) -> Result<Restored, ChatError> {
        self.check_known_workspace()?;
        self.with_edits(|edits, writer| async move { edits.redo(&writer).await }).await
    }

    /// Brings back what the last rewind, revert or rejection took out of `file`, however many turns ago.
    /// The conversation stays as it is.
    pub async fn redo_file(&self, file: &str) -> Result<Restored, ChatError> {
        self.check_known_workspace()?;
        let file = file.to_owned();
        self.with_edits(|edits, writer| async move { edits.redo_file(&writer, &file).await }).await
    }

    async fn with_edits<T, F>(
        &self,
        work: impl FnOnce(Edits, Writer) -> F + Send + 'static,
    ) -> Result<T, ChatError>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, ChatError>> + Send,
    {
        if self.event_count() == 0 {
            return Err(ChatError::no_such_turn(0, 0));
        }
        let edits = self.edits();
        self.exclusively(move |recorder| work(edits, Writer::between_turns(&recorder))).await
    }

    /// The edits that wait for review. The user's own later edits are not part of them.
    pub async fn reviews(&self) -> Result<Vec<Review>, ChatError> {
        self.edits().reviews().await
    }

    /// One file under review, from what the user has accepted to what is proposed, for a view of both sides.
    pub async fn reviewed_change(
        &self,
        file: &str,
    ) -> Result<Option<ai_core::FileChange>, ChatError> {
        self.edits().reviewed_change(file).await
    }

    /// The number of the hunk that the user was `shown`. It fails if the file has changed there since.
    pub async fn hunk_number(&self, file: &str, shown: &str) -> Result<usize, ChatError> {
        let review = self.reviews().await?.into_iter().find(|review| review.path == file);
        let at = review.and_then(|review| review.hunks.iter().position(|hunk| hunk == shown));
        at.map(|at| at + 1).ok_or_else(|| {
            ChatError::Invalid(format!(
                "{file} has changed since that hunk was shown; review it again"
            ))
        })
    }

    /// Accepts one hunk of a file, a whole file, or with neither everything. Returns the files.
    pub async fn accept(
        &self,
        file: Option<&str>,
        hunk: Option<usize>,
    ) -> Result<Vec<String>, ChatError> {
        self.settle(true, file, hunk).await
    }

    /// Takes back one hunk of a file, a whole file, or with neither everything. Returns the files.
    ///
    /// The model is told at the next turn.
    pub async fn reject(
        &self,
        file: Option<&str>,
        hunk: Option<usize>,
    ) -> Result<Vec<String>, ChatError> {
        self.settle(false, file, hunk).await
    }

    async fn settle(
        &self,
        accept: bool,
        file: Option<&str>,
        hunk: Option<usize>,
    ) -> Result<Vec<String>, ChatError> {
        let edits = self.edits();
        let file = match file {
            Some(file) => Some(edits.name_in_review(file).await?),
            None if hunk.is_some() => {
                return Err(ChatError::Invalid("name the file of that hunk".into()));
            }
            None if edits.pending().is_empty() => return Ok(Vec::new()),
            None => None,
        };
        self.check_known_workspace()?;
        self.with_edits(move |edits, writer| async move {
            edits.settle(&writer, accept, file.as_deref(), hunk).await
        })
        .await
    }
}
