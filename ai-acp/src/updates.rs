//! A transcript's changes as updates for the editor, live or replayed.

use agent_client_protocol::v1::schema::{self as acp, ContentBlock, ContentChunk, SessionUpdate};
use oriel::ai::{Attachment, Usage};
use oriel::chat::{
    Change, ChangeKind, Fed, Outcome, PlanStep, ResponsePart, SessionEvent, StepStatus, TextFeed,
    Transcript, UserMessage,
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
    transcript: Transcript,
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
        Self {
            session,
            calls: Calls::new(session, is_replay),
            is_replay,
            feed: TextFeed::default(),
            transcript: Transcript::latest_turn_only(),
            last_usage: None,
            last: Last::Other,
        }
    }

    pub(crate) async fn send(&mut self, event: &SessionEvent) {
        for change in self.transcript.update(event) {
            self.show(change).await;
        }
    }

    /// Ends a turn that has no end of its own.
    pub(crate) async fn interrupt(&mut self) {
        for change in self.transcript.interrupt() {
            self.show(change).await;
        }
    }

    async fn show(&mut self, change: Change) {
        // A sub-agent's calls are shown like any other. Its words come as its call's result.
        if self.calls.show(&change.kind).await {
            self.last = Last::Other;
        }
        if !change.within.is_empty() {
            return;
        }
        self.answer(&change.kind).await;
        match change.kind {
            ChangeKind::TurnStarted(turn, message) => {
                if self.is_replay {
                    self.user(message).await;
                }
                if turn == 1 {
                    self.session.tell_title().await;
                }
            }
            ChangeKind::Reasoning(text) => {
                self.other(SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into()))).await
            }
            ChangeKind::ReplyEnded if self.last == Last::Answer => self.last = Last::Paragraph,
            ChangeKind::Usage(usage, model) => {
                // A choice of agent or a summary says nothing about how full the window is.
                self.last_usage = model.map(|model| (usage, model));
                if !self.is_replay {
                    *lock(&self.session.usage) += usage;
                    self.tell_usage().await;
                }
            }
            // Live, it is one that was left from a terminal, so the editor has not seen it either.
            ChangeKind::Part(ResponsePart::Steering(message)) => self.user(message).await,
            ChangeKind::Part(ResponsePart::Plan(steps)) => {
                self.other(SessionUpdate::Plan(plan(steps))).await
            }
            ChangeKind::Part(
                ResponsePart::Notice(text) | ResponsePart::Activity { title: text, .. },
            ) => self.notice(&text).await,
            ChangeKind::Part(ResponsePart::Custom { kind, data, .. }) => {
                self.plain_text(&format!("{kind}\n{data:#}")).await
            }
            ChangeKind::TurnFinished(outcome, report) => {
                self.calls.end_progress().await;
                self.tell_usage().await;
                // Live, a failure is the prompt's error, and the others but one have a stop reason.
                if outcome == Outcome::Repeating || self.is_replay && outcome != Outcome::Done {
                    self.notice(&outcome.to_string()).await;
                }
                if let Some(check) = &report.check {
                    self.notice(&check.to_string()).await;
                }
            }
            _ => {}
        }
    }

    async fn answer(&mut self, change: &ChangeKind) {
        let fed = self.feed.follow(change);
        if fed.starts_over {
            self.notice(Fed::STARTS_OVER).await;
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

    async fn tell_usage(&mut self) {
        let Some((usage, model)) = self.last_usage.take() else { return };
        let editor = &self.session.editor;
        let total = *lock(&self.session.usage);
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
