//! Keeps a conversation inside the model's window: first by trimming old tool output, then by
//! summarising. Only what the model sees shrinks; the journal keeps everything.
//!
//! Sizes are in bytes, turned into tokens by what the provider last counted.

use ai_core::{
    FinishReason, Message, ModelError, ModelErrorKind, ModelInfo, ModelNeed, ModelRequest, Usage,
    text,
};

use super::TurnContext;
use crate::{ChatError, Limits, Session, SessionEvent, UserMessage};
use ai_support::lock;

/// What is left of an old tool result.
const STUB_BYTES: usize = 200;
/// A longer history loses its middle before it is summarised.
const MAX_SUMMARY_REQUESTS: usize = 6;
/// The size of one such request when the window is unknown.
const DEFAULT_CHUNK_BYTES: usize = 200_000;
const MIN_CHUNK_BYTES: usize = 500;

#[derive(Clone, Debug)]
pub(super) struct Window {
    tokens: Option<u32>,
    bytes_per_token: f64,
    /// The system prompt, tools and examples, which cannot shrink.
    fixed: usize,
    /// The smallest conversation that a provider has refused.
    refused: Option<usize>,
    /// Compaction could get it no smaller than this, so it waits until there is more.
    floor: usize,
}

impl Window {
    pub(super) fn new(model: &ModelInfo, base: &ModelRequest) -> Self {
        let tools = base
            .tools
            .iter()
            .map(|tool| tool.description.len() + tool.parameters.to_string().len());
        let examples = base.messages.iter().map(|message| Message::text(message).len() + 64);
        let fixed = base.system.len() + tools.chain(examples).sum::<usize>();
        Self { tokens: model.context_window, bytes_per_token: 3.5, fixed, refused: None, floor: 0 }
    }

    pub(super) fn output_limit(&self, limits: &Limits) -> usize {
        let share = self.room().map_or(usize::MAX, |room| (room / 4).max(1000));
        limits.tool_output_bytes.min(share)
    }

    pub(super) fn calibrate(&mut self, size: usize, usage: Option<Usage>) {
        if let Some(tokens) = usage.map(|usage| usage.input_tokens).filter(|tokens| *tokens > 0) {
            self.bytes_per_token = ((self.fixed + size) as f64 / tokens as f64).clamp(1.0, 5.0);
        }
    }

    pub(super) fn overflowed_at(&mut self, size: usize) {
        (self.refused, self.floor) = (Some(size), 0);
    }

    /// The request was too large for its pictures, which says nothing of the room for text.
    pub(super) fn forget_overflow(&mut self) {
        self.refused = None;
    }

    /// The bytes of conversation that fit.
    fn room(&self) -> Option<usize> {
        let bytes = self.tokens.map(|tokens| (f64::from(tokens) * self.bytes_per_token) as usize);
        bytes.map(|bytes| bytes.saturating_sub(self.fixed)).into_iter().chain(self.refused).min()
    }
}

impl TurnContext {
    /// Compacts if the window is four fifths full. True if the conversation is now smaller.
    pub(super) async fn make_room(&self, window: &mut Window) -> Result<bool, ChatError> {
        let Some(room) = window.room() else { return Ok(false) };
        let (size, sizes) =
            (|| lock(&self.scope.conversation).size(), lock(&self.scope.conversation).sizes());
        let before: usize = sizes.iter().sum();
        if before <= room * 4 / 5 || before <= window.floor {
            return Ok(false);
        }
        // The latest quarter stays as it is, and at least the latest message or reply.
        let mut kept = 0;
        let fits = |size: &&usize| {
            kept += **size;
            kept <= room / 4
        };
        let keep = sizes.iter().rev().take_while(fits).count().max(1);

        self.trim(keep, STUB_BYTES);
        if size() > room / 2 {
            self.summarize(keep, Some(room)).await?;
        }
        // What is left is the latest step, whose results alone are too much.
        let mut bytes = room / 4;
        while size() > room * 3 / 4 && bytes >= STUB_BYTES {
            self.trim(0, bytes);
            bytes /= 2;
        }
        // Or its arguments are. A message from the user is never summarised before it is answered.
        if size() > room * 3 / 4 && lock(&self.scope.conversation).ends_with_reply() {
            self.summarize(0, Some(room)).await?;
        }
        window.floor = size() + room / 10;
        Ok(size() < before)
    }

    fn trim(&self, keep: usize, bytes: usize) {
        if self.shrinks(&SessionEvent::Trimmed { keep, bytes }) {
            self.emit(SessionEvent::Trimmed { keep, bytes });
        }
    }

    fn shrinks(&self, event: &SessionEvent) -> bool {
        let mut conversation = lock(&self.scope.conversation).clone();
        let before = conversation.size();
        conversation.apply(event);
        conversation.size() < before
    }

    /// Replaces all but the last `keep` entries with a summary, if that is shorter.
    async fn summarize(&self, keep: usize, room: Option<usize>) -> Result<bool, ChatError> {
        let is_needed = room.is_some();
        let need = ModelNeed::new("summarize").prefer("default/summarize");
        let model = self.model(&need).await?;
        let own_room = Window::new(model.info(), &ModelRequest::default()).room();
        let room = room.into_iter().chain(own_room).min().unwrap_or(2 * DEFAULT_CHUNK_BYTES);
        let (mut chunk, summary_bytes) = (room / 2, (room / 6).min(8000));
        let transcript = lock(&self.scope.conversation).transcript(keep, chunk / 2);
        let frame = self.summary_message("", room).await?;
        if !self.shrinks(&SessionEvent::Compacted { keep, summary: frame }) {
            return Ok(false);
        }

        let transcript = text::keep_ends(&transcript, chunk * MAX_SUMMARY_REQUESTS);
        let (mut rest, mut summary, mut requests) = (&*transcript, String::new(), 0);
        while !rest.is_empty() && chunk >= MIN_CHUNK_BYTES && requests < 4 * MAX_SUMMARY_REQUESTS {
            requests += 1;
            let (piece, later) = rest.split_at(rest.floor_char_boundary(chunk));
            let words = (summary_bytes / 8).to_string();
            let system =
                self.render("compact-system", &[("summary", &summary), ("words", &words)]).await?;
            let mut request = ModelRequest::new(system.text, piece);
            request.caller = request.caller.with_prompt("compact-system", self.prompts());
            match self.ask_model(&need, &*model, request).await {
                Ok(reply) if reply.finish == FinishReason::Refusal => break,
                Ok(reply) if reply.message.text.trim().is_empty() => break,
                Ok(reply) => {
                    summary =
                        text::keep_ends(reply.message.text.trim(), summary_bytes).into_owned();
                    rest = later;
                }
                Err(ChatError::Model(error)) if error.kind() == ModelErrorKind::Overflow => {
                    chunk = piece.len() / 2;
                }
                Err(error) => return Err(error),
            }
        }
        if !rest.is_empty() {
            // A turn has to go on somehow. Someone who asked for a summary would rather keep it all.
            let problem = format!("{} gave no summary of the conversation", model.info().id);
            if !is_needed {
                return Err(ModelError::new(ModelErrorKind::BadReply, problem).into());
            }
            self.notice(format!(
                "{problem}, so the model keeps only an excerpt of the earlier part"
            ));
            summary.extend(["\n", &text::keep_ends(rest, summary_bytes)]);
        }
        let event =
            SessionEvent::Compacted { keep, summary: self.summary_message(&summary, room).await? };
        let shrinks = self.shrinks(&event);
        if shrinks {
            self.emit(event);
        }
        Ok(shrinks)
    }

    /// The task, the plan and the changed files come from the log, so no summary can lose them.
    async fn summary_message(&self, summary: &str, room: usize) -> Result<String, ChatError> {
        let (earlier, latest, plan, files) = if self.is_sub_agent() {
            (String::new(), self.message().model_text().to_owned(), String::new(), String::new())
        } else {
            let facts = lock(&self.turn.facts);
            let earlier = facts.earlier_requests.trim_end().to_owned();
            let files = Vec::from_iter(facts.changed.clone()).join(", ");
            (earlier, facts.requests.join("\n\n"), crate::tools::checklist(&facts.plan), files)
        };
        let [earlier, latest, plan, files] = [&earlier, &latest, &plan, &files]
            .map(|part| text::keep_ends(part, (room / 12).max(1000)));
        let note = match self.options().mode {
            crate::Mode::Default => "",
            mode => mode.name(),
        };
        let values = [
            ("summary", summary),
            ("earlier", &earlier),
            ("latest", &latest),
            ("plan", &plan),
            ("files", &files),
            ("mode", note),
            ("check", self.options().check_command.as_deref().unwrap_or("")),
        ];
        Ok(self.render("compact-result", &values).await?.text)
    }
}

impl Session {
    /// Replaces the conversation so far with a summary, in what the model sees. False if it is too
    /// short for that to save anything.
    pub async fn compact(&self) -> Result<bool, ChatError> {
        if self.facts().turn == 0 {
            return Ok(false);
        }
        // Not in a task of its own: a caller may give up on a slow model.
        let opened = self.open("").await?;
        let mut cx =
            TurnContext::new(self, opened.recorder.clone(), UserMessage::default(), self.options())
                .await;
        cx.agent = lock(&cx.turn.facts).agent.clone();
        cx.note_circumstance(
            super::BETWEEN_TURNS,
            &format!("{} {}", self.0.log.borrow().len(), self.options().mode),
        );
        self.options()
            .check_command
            .iter()
            .for_each(|command| cx.note_circumstance(super::CHECK, command));
        let result = cx.summarize(0, None).await;
        opened.finish(result).await
    }
}
