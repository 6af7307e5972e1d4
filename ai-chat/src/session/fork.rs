use crate::fold;
use crate::{ChatError, Record, Session, SessionEvent, StoredSession};

impl Session {
    /// A new session that holds this one's turns up to and including `turn`.
    ///
    /// No file changes. Both sessions go on in the same workspace, and either can undo the edits
    /// that they share.
    pub async fn fork(&self, turn: u32) -> Result<Session, ChatError> {
        let last = self.facts().turn;
        if !(1..=last).contains(&turn) {
            return Err(no_such_turn(turn, last));
        }
        let records: Vec<Record> = {
            let all = self.0.log.borrow();
            let live = fold::live(&all);
            let kept = live[..fold::start_of(&live, turn + 1)].iter().copied();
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
        (header.title, header.forked_from) = (self.header().title, Some(self.id().clone()));

        let mut writer = self.store().lock(&header, true).await?;
        for record in &records {
            let SessionEvent::ChangesStarted { files, .. } = &record.event else { continue };
            // Collected, since a closure that lives across an await would make this future not `Send`.
            let sides = files.iter().flat_map(|file| file.before.iter().chain(&file.after));
            for stored in Vec::from_iter(sides) {
                let bytes = self.store().get_file(self.id(), &stored.digest).await?;
                self.store().put_file(&header.id, &stored.digest, &bytes).await?;
            }
        }
        let position = writer.append(&records).await?;
        writer.sync().await?;

        let fork = self.0.service.adopt(StoredSession::new(header, records, position));
        fork.configure(|options| *options = self.options());
        ai_support::lock(&fork.0.on_ask).clone_from(&ai_support::lock(&self.0.on_ask));
        Ok(fork)
    }
}

pub(crate) fn no_such_turn(turn: u32, last: u32) -> ChatError {
    ChatError::Invalid(match last {
        0 => "the session has no turns yet".to_owned(),
        _ => format!("there is no turn {turn}; the session has turns 1 to {last}"),
    })
}
