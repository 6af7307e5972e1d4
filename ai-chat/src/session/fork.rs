use super::Session;
use crate::log::{ChatError, Record, SessionEvent, StoredSession};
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
        let records: Vec<Record> = {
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
        let mut header = self.0.service.new_header();
        header.title = self.header().title;
        header.forked_from = Some(self.id().clone());
        let store = &self.service().0.store;

        let mut writer = store.lock(&header, true).await?;
        for record in &records {
            let SessionEvent::ChangesStarted { files, .. } = &record.event else { continue };
            // Collected, since a closure that lives across an await would make this future not `Send`.
            let sides = files.iter().flat_map(|file| file.before.iter().chain(&file.after));
            for stored in Vec::from_iter(sides) {
                let bytes = store.get_file(self.id(), &stored.digest).await?;
                store.put_file(&header.id, &stored.digest, &bytes).await?;
            }
        }
        let position = writer.append(&records).await?;
        writer.sync().await?;

        let fork = self.0.service.adopt(StoredSession::new(header, records, position));
        fork.configure(|options| *options = self.options());
        fork.choices().on_ask.clone_from(&self.choices().on_ask);
        Ok(fork)
    }
}
