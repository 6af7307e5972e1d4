//! Gives the model the instructions for a part of the project once it works there.

use std::collections::HashSet;
use std::path::PathBuf;

use ai_chat::{CallResult, ChatError, Flow, Step, ToolStatus, TurnContext, TurnHook, UserMessage};
use ai_core::{FileError, ToolCall, async_trait};

use super::reader::{PathRule, Reader};
use super::{Instructions, in_folder};

pub(super) struct Nested {
    options: Instructions,
    /// `None` until a file is touched.
    known: Option<Known>,
}

struct Known {
    folders: HashSet<PathBuf>,
    files: HashSet<PathBuf>,
    waiting_rules: Vec<PathRule>,
}

impl Nested {
    pub(super) fn new(options: Instructions) -> Self {
        Self { options, known: None }
    }

    async fn touch(&mut self, turn: &TurnContext, name: &str) -> Result<(), FileError> {
        let cx = turn.context();
        let files = cx.files()?;
        // A file that the model has just been shown under this name needs no second look at the disk.
        let (name, path) = if cx.recent_files().iter().any(|recent| recent == name) {
            (name.to_owned(), files.root()?.join(name))
        } else {
            let file = files.resolve(name).await?;
            (file.name().to_owned(), file.path().to_owned())
        };
        let known = match &mut self.known {
            Some(known) => known,
            none => {
                let at_start = self.options.read_all(&cx).await?;
                let folders = files.roots().iter().cloned().collect();
                none.insert(Known {
                    folders,
                    files: at_start.seen,
                    waiting_rules: at_start.path_rules,
                })
            }
        };
        let folders = path.ancestors().skip(1).take_while(|it| known.folders.insert(it.into()));
        let wanted: Vec<_> =
            Vec::from_iter(folders).into_iter().rev().flat_map(in_folder).collect();

        let mut reader = Reader::new(&self.options, &cx);
        reader.seen = std::mem::take(&mut known.files);
        if !wanted.is_empty() {
            reader.read_existing(wanted).await?;
        }
        known.waiting_rules.append(&mut reader.path_rules);
        let fits = |rule: &mut PathRule| {
            path.strip_prefix(&rule.base).is_ok_and(|it| rule.globs.is_match(it))
        };
        for rule in Vec::from_iter(known.waiting_rules.extract_if(.., fits)) {
            reader.add(rule.real, &rule.body, rule.owner, 0).await;
        }
        known.files = reader.seen;
        for mut found in reader.found.into_iter().filter(|it| it.name != name) {
            found.name = format!("instructions from {}", found.name);
            if !turn.has_attachment(&found.name) {
                turn.attach(found);
            }
        }
        Ok(())
    }
}

/// A path that cannot be used has had its error from the tool.
#[async_trait]
impl TurnHook for Nested {
    async fn on_message(
        &mut self,
        turn: &TurnContext,
        message: &UserMessage,
    ) -> Result<(), ChatError> {
        for source in message.attachments.iter().filter_map(|it| it.source.as_ref()) {
            _ = self.touch(turn, &source.path).await;
        }
        Ok(())
    }

    async fn after_call(
        &mut self,
        turn: &TurnContext,
        call: &ToolCall,
        result: &CallResult,
    ) -> Result<(), ChatError> {
        for file in crate::touched_files(call).iter().filter(|_| result.status == ToolStatus::Done)
        {
            _ = self.touch(turn, &file.path).await;
        }
        Ok(())
    }

    async fn after_step(&mut self, _: &TurnContext, step: &Step<'_>) -> Result<Flow, ChatError> {
        // A summary may have taken their place.
        self.known.take_if(|_| step.was_compacted);
        Ok(Flow::Pass)
    }
}
