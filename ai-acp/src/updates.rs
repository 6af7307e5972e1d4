//! A session's events as updates for the editor, live or replayed.

use agent_client_protocol::v1::schema::{self as acp, ContentBlock, ContentChunk, SessionUpdate};
use oriel::ai::{Attachment, Usage};
use oriel::chat::{
    Fed, Outcome, PlanStep, SelectionReason, SessionEvent, StepStatus, TextFeed, UserMessage,
};

use crate::calls::Calls;
use crate::reasonix;
use crate::session::Live;
use ai_support::lock;

pub(crate) struct Updates<'a> {
    session: &'a Live,
    pub(crate) calls: Calls<'a>,
    is_replay: bool,
    feed: TextFeed,
    /// The model whose reply is under way.
    replying: Option<String>,
    /// The tokens of the last reply, and its model.
    last_usage: Option<(Usage, String)>,
    last: Last,
}

/// What the editor was sent last. It joins chunks that follow each other.
#[derive(PartialEq)]
enum Last {
    Other,
    Answer,
    /// Text that what follows must not run on from.
    Paragraph,
}

impl<'a> Updates<'a> {
    pub(crate) fn new(session: &'a Live, is_replay: bool) -> Self {
        let (feed, replying, last_usage) = Default::default();
        Self {
            session,
            calls: Calls::new(session, is_replay),
            is_replay,
            feed,
            replying,
            last_usage,
            last: Last::Other,
        }
    }

    pub(crate) async fn send(&mut self, event: SessionEvent) {
        match event {
            SessionEvent::TurnStarted { turn, message, .. } => {
                if self.is_replay {
                    self.user(message).await;
                }
                if turn == 1 {
                    let title =
                        acp::SessionInfoUpdate::new().title(self.session.chat.header().title);
                    self.session.editor.update(SessionUpdate::SessionInfoUpdate(title)).await;
                }
            }
            // Live, it is one that was left from a terminal, so the editor has not seen it either.
            SessionEvent::Steered { message, .. } => self.user(message).await,
            SessionEvent::AgentSelected {
                agent,
                reason: SelectionReason::Routed | SelectionReason::Fallback,
                ..
            } => {
                self.notice(&format!("@{agent} takes this")).await;
            }
            SessionEvent::ReplyStarted { model, .. } | SessionEvent::FellBack { model, .. } => {
                self.replying = Some(model)
            }
            SessionEvent::Text { text, .. } => {
                let fed = self.feed.push(&text);
                self.answer(fed).await;
            }
            SessionEvent::Reasoning { text, .. } => {
                self.other(SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into()))).await
            }
            SessionEvent::ReplyDiscarded => self.feed.discard(),
            SessionEvent::ReplyFinished { .. } => self.end_reply().await,
            SessionEvent::Usage { usage, .. } => self.usage(usage).await,
            SessionEvent::PlanUpdated { steps, .. } => {
                self.other(SessionUpdate::Plan(plan(steps))).await
            }
            SessionEvent::Notice { text, .. } => self.notice(&text).await,
            SessionEvent::Compacted { .. } => {
                self.notice("the earlier conversation is now a summary").await
            }
            SessionEvent::Part { kind, data, .. } => {
                self.plain_text(&format!("{kind}\n{data:#}")).await
            }
            SessionEvent::TurnFinished { outcome, .. } => {
                self.end_turn().await;
                // Live, a failure is the prompt's error, and the others but one have a stop reason.
                if outcome == Outcome::Repeating || self.is_replay && outcome != Outcome::Done {
                    self.notice(&outcome.to_string()).await;
                }
            }
            event => {
                if self.calls.take(event).await {
                    self.last = Last::Other;
                }
            }
        }
    }

    pub(crate) async fn end_turn(&mut self) {
        self.end_reply().await;
        self.calls.end().await;
        if self.is_replay {
            self.tell_usage().await;
        }
    }

    async fn end_reply(&mut self) {
        let fed = self.feed.finish();
        self.answer(fed).await;
        self.replying = None;
        if self.last == Last::Answer {
            self.last = Last::Paragraph;
        }
    }

    async fn answer(&mut self, fed: Fed) {
        if fed.starts_over {
            self.notice("the answer above broke off, and what follows replaces it").await;
        }
        if !fed.text.is_empty() {
            self.calls.end_progress().await;
            self.say(fed.text, Last::Answer).await;
        }
    }

    pub(crate) async fn notice(&mut self, text: &str) {
        let can = &self.session.editor.can;
        if !self.is_replay && can.session.as_ref().is_some_and(|session| session.notices.is_some())
        {
            return self
                .session
                .editor
                .update(SessionUpdate::Notice(acp::Notice::new(acp::NoticeSeverity::Info, text)))
                .await;
        }
        // A server's or a file's words must not become a link or a picture.
        let escaped = text
            .replace(['\n', '\r'], " ")
            .replace('\\', "\\\\")
            .replace('<', "\\<")
            .replace('[', "\\[");
        self.say(format!("> {escaped}"), Last::Paragraph).await;
    }

    /// Text that is no Markdown, such as a diff.
    pub(crate) async fn plain_text(&mut self, text: &str) {
        let is_plain = !text.contains(['\n', '<', '[', '*', '\\']);
        self.say(
            if is_plain { text.to_owned() } else { oriel::ai::text::fenced(text) },
            Last::Paragraph,
        )
        .await;
    }

    async fn say(&mut self, mut text: String, kind: Last) {
        if self.last == Last::Paragraph || self.last == Last::Answer && kind == Last::Paragraph {
            text.insert_str(0, "\n\n");
        }
        self.last = kind;
        self.session
            .editor
            .update(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into())))
            .await;
    }

    async fn other(&mut self, update: SessionUpdate) {
        self.last = Last::Other;
        self.session.editor.update(update).await;
    }

    async fn user(&mut self, message: UserMessage) {
        let attached = |attachment: Attachment| match attachment.image {
            Some(image) => {
                ContentBlock::Image(acp::ImageContent::new(image.base64, image.media_type))
            }
            None => {
                let (file, _) = attachment.name.split_once('#').unwrap_or((&attachment.name, ""));
                let url = url::Url::parse(&attachment.name)
                    .or_else(|_| url::Url::from_file_path(self.session.path_of(file)));
                ContentBlock::ResourceLink(acp::ResourceLink::new(
                    &attachment.name,
                    url.map(String::from).unwrap_or_default(),
                ))
            }
        };
        let said = Some(message.input).filter(|input| !input.is_empty()).map(ContentBlock::from);
        for block in said
            .into_iter()
            .chain(message.attachments.into_iter().map(attached))
            .collect::<Vec<_>>()
        {
            self.other(SessionUpdate::UserMessageChunk(ContentChunk::new(block))).await;
        }
    }

    async fn usage(&mut self, usage: Usage) {
        // A choice of agent or a summary says nothing about how full the window is.
        self.last_usage = self.replying.clone().map(|model| (usage, model));
        if !self.is_replay {
            *lock(&self.session.usage) += usage;
            self.tell_usage().await;
        }
    }

    async fn tell_usage(&mut self) {
        let Some((usage, model)) = self.last_usage.take() else { return };
        let (editor, total) = (&self.session.editor, *lock(&self.session.usage));
        if editor.is_reasonix {
            return editor.send_update(reasonix::usage(usage, total)).await;
        }
        // Loading a session must not wait for a server.
        let model = self.session.chat.service().ai().models().known(&model);
        let size = model.and_then(|model| model.context_window).unwrap_or(0);
        editor
            .update(SessionUpdate::UsageUpdate(acp::UsageUpdate::new(usage.total(), size.into())))
            .await;
    }
}

fn plan(steps: Vec<PlanStep>) -> acp::Plan {
    let entry = |step: PlanStep| {
        let status = match step.status {
            StepStatus::InProgress => acp::PlanEntryStatus::InProgress,
            StepStatus::Completed => acp::PlanEntryStatus::Completed,
            _ => acp::PlanEntryStatus::Pending,
        };
        acp::PlanEntry::new(step.step, acp::PlanEntryPriority::Medium, status)
    };
    acp::Plan::new(steps.into_iter().map(entry).collect())
}
