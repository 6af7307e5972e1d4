use std::collections::HashSet;

use super::Session;
use crate::log::{ChatError, FileRecord, Record, SessionEvent, SessionHeader, StoredSession};
use crate::view;

impl Session {
    /// A new session that holds this one's turns up to and including `turn`.
    ///
    /// No file changes. Both sessions go on in the same workspace, and either can undo the edits
    /// that they share.
    pub async fn fork(&self, turn: u32) -> Result<Session, ChatError> {
        let last = self.state().turn;
        if !(1..=last).contains(&turn) {
            return Err(ChatError::no_such_turn(turn, last));
        }
        let mut records: Vec<Record> = {
            let all = self.0.log.borrow();
            let live = view::live(&all);
            let kept = live[..view::start_of(&live, turn + 1)].iter().copied();
            // Pending reviews stay with the session that has them.
            kept.filter(|it| {
                !matches!(
                    it.event,
                    SessionEvent::ReviewUpdated { .. } | SessionEvent::ReviewListed { .. }
                )
            })
            .cloned()
            .collect()
        };
        // So do its background processes.
        if let Some(last) =
            records.iter().rfind(|it| matches!(it.event, SessionEvent::Tracking { .. }))
        {
            records.push(Record { event: SessionEvent::Tracking { mark: None }, ..*last });
        }
        let mut header = self.0.service.new_header();
        header.title = self.header().title;
        header.forked_from = Some(self.id().clone());
        let position = match self.store_copy(&header, &records).await {
            Ok(position) => position,
            Err(error) => {
                // Or the empty session would count as the latest.
                _ = self.service().0.store.delete(&header.id).await;
                return Err(error);
            }
        };
        let fork = self.0.service.adopt(StoredSession::new(header, records, position));
        fork.configure(|options| *options = self.options());
        fork.choices().on_ask.clone_from(&self.choices().on_ask);
        Ok(fork)
    }

    /// Stores a session of `records`, with the files that they refer to. Gives its position.
    async fn store_copy(
        &self,
        header: &SessionHeader,
        records: &[Record],
    ) -> Result<u64, ChatError> {
        let store = &self.service().0.store;
        let mut writer = store.lock(header, true).await?;
        // The records go first, so that a kill leaves no empty session either.
        let position = writer.append(records).await?;
        let mut digests = HashSet::new();
        for record in records {
            if let SessionEvent::ChangesStarted { files, .. } = &record.event {
                digests.extend(files.iter().flat_map(FileRecord::sides).map(|side| &side.digest));
            }
        }
        for digest in digests {
            // A copy that the original has lost costs the fork no more than that.
            if let Ok(bytes) = store.get_file(self.id(), digest).await {
                store.put_file(&header.id, digest, &bytes).await?;
            }
        }
        writer.sync().await?;
        Ok(position)
    }
}
