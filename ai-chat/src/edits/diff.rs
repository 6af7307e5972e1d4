//! What a whole session has done to the files.

use std::collections::BTreeMap;

use ai_core::FileChange;

use super::Edits;
use super::review::{whole_diff, without_folder};
use crate::log::{ChangeCause, ChatError, FileRecord, SessionEvent};
use crate::view;

impl Edits {
    /// A diff for each file that the session has changed, from before its first change to now.
    pub(crate) async fn net_diffs(&self) -> Result<Vec<String>, ChatError> {
        let mut first = BTreeMap::<String, FileRecord>::new();
        for record in view::live(&self.log.borrow()) {
            if let SessionEvent::ChangesStarted { cause, files, .. } = &record.event {
                let counts = cause.is_the_agents() || *cause == ChangeCause::Redo;
                for file in files.iter().filter(|it| counts && !it.is_folder()) {
                    first.entry(file.path.clone()).or_insert_with(|| file.clone()).is_secret |=
                        file.is_secret;
                }
            }
        }
        let mut diffs = Vec::new();
        for (name, record) in first {
            let net = async {
                let change = self.load(&record).await?;
                let after = without_folder(&change.current(self.ai.files()?).await?);
                let mut net = FileChange::new(change.path, without_folder(&change.before), after);
                net.is_secret |= record.is_secret;
                let diff = move || (net.before != net.after).then(|| whole_diff(&net));
                Ok::<_, ChatError>(tokio::task::spawn_blocking(diff).await?)
            };
            let diff = net.await.unwrap_or_else(|error| Some(format!("{error}\n")));
            diffs.extend(diff.map(|diff| format!("--- a/{name}\n+++ b/{name}\n{diff}")));
        }
        Ok(diffs)
    }
}
