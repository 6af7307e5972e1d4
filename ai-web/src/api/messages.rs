//! What the user says: messages, commands and answers.

use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use base64::Engine;
use futures::FutureExt;
use oriel::ai::{Attachment, Image, text};
use oriel::chat::{self, Ask, ChatRequest, Submitted};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Answer, ApiError, Body, Id};
use crate::host::Shared;
use crate::open::Open;
use ai_support::lock;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Message {
    #[serde(default)]
    text: String,
    #[serde(default)]
    attachments: Vec<File>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: String,
    text: Option<String>,
    base64: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reply {
    ask: String,
    answer: String,
    #[serde(default)]
    reason: String,
    /// With `once`, the files of an edit that are accepted.
    files: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Typed {
    text: String,
}

impl Message {
    async fn request(self) -> Result<ChatRequest, ApiError> {
        let decode = move || self.attachments.into_iter().map(File::attachment).collect();
        let mut request = ChatRequest::from(self.text);
        request.attachments = tokio::task::spawn_blocking::<_, Answer<_>>(decode).await??;
        Ok(request)
    }
}

impl File {
    fn attachment(self) -> Result<Attachment, ApiError> {
        let problem =
            |why: &str| ApiError::invalid(format!("{} {why}", text::clip(&self.name, 200)));
        let bytes = match (self.text, self.base64) {
            (Some(text), None) => return Ok(Attachment::text(self.name, text)),
            (None, Some(base64)) => base64::engine::general_purpose::STANDARD.decode(base64),
            _ => return Err(problem("needs either `text` or `base64`")),
        };
        let bytes = bytes.map_err(|_| problem("is not in standard base64"))?;
        match Image::from_bytes(&bytes) {
            Some(_) if bytes.len() > Image::MAX_BYTES => {
                Err(problem("is over the limit of 15 MiB for a picture; scale it down"))
            }
            Some(image) => Ok(Attachment::image(self.name, image)),
            None => match text::decode(&bytes) {
                Some(file) => Ok(Attachment::text(self.name, text::with_lf(&file.text))),
                None => Err(problem("is neither text nor a PNG, JPEG, GIF or WebP picture")),
            },
        }
    }
}

pub(super) async fn send(host: Shared, Id(id): Id, Body(message): Body<Message>) -> Answer {
    host.reloaded().await?;
    let open = host.open(&id).await?;
    let request = message.request().await?;
    if open.session().is_command(&request.text) {
        return submit(host, open, request).await;
    }
    // In a task, so that the turn starts even if the client does not wait.
    let task = tokio::spawn(async move {
        let _sending = open.sending.lock().await;
        let session = open.session();
        // A mistyped command is an error, and no message.
        session.command(&request.text).await.transpose()?;
        let Err(request) = session.steer(request) else {
            open.touch();
            return Ok(Json(json!({ "result": "steered" })));
        };
        // A turn that was just ending has kept the session under its own settings.
        session.idle().await;
        open.move_to(host.oriel().chat());
        submit(host, open.clone(), request).await
    });
    task.await?
}

async fn submit(host: Shared, open: Arc<Open>, request: ChatRequest) -> Answer {
    let session = open.session();
    let submitted = session.submit(request).await;
    open.touch();
    Ok(Json(match submitted? {
        Submitted::Command(output) => {
            let now = output.switch_to.map_or(open, |other| host.adopt(other));
            json!({ "result": "command", "text": output.text, "session": now.id })
        }
        Submitted::Started(turn) => {
            // Holding `open` keeps the session from being let go of as idle.
            tokio::spawn(turn.finish().map(move |_| drop(open)));
            json!({ "result": "started" })
        }
        Submitted::Queued(notice) => {
            return Err(ApiError::new(StatusCode::CONFLICT, "busy", notice));
        }
        _ => json!({ "result": "steered" }),
    }))
}

pub(super) async fn answer(host: Shared, Id(id): Id, Body(reply): Body<Reply>) -> Answer {
    let open = host.open(&id).await?;
    let mut slot = lock(&open.ask);
    if let Some((Ask::Approval(approval), shown)) = &*slot
        && shown["id"] == reply.ask
        && let Some(file) = reply.files.iter().flatten().find(|file| !is_edited(approval, file))
    {
        return Err(ApiError::invalid(format!("that call does not edit {file}")));
    }
    let answer = match reply.answer.as_str() {
        "once" => Some(reply.files.map_or(chat::Answer::Once, chat::Answer::Only)),
        "session" => Some(chat::Answer::Session),
        "always" => Some(chat::Answer::Always),
        "reject" => Some(chat::Answer::Reject(reply.reason)),
        _ => None,
    };
    match (slot.take_if(|(ask, shown)| shown["id"] == reply.ask && ask.is_open()), answer) {
        (Some((Ask::Question(question), _)), _) => question.answer(reply.answer),
        (Some((Ask::Approval(approval), _)), Some(answer)) => approval.answer(answer),
        (None, _) => return Err(ApiError::stale("that has been answered already, or withdrawn")),
        (unanswered, _) => {
            *slot = unanswered;
            return Err(ApiError::invalid("answer with once, session, always or reject"));
        }
    }
    drop(slot);
    open.touch();
    Ok(Json(json!({})))
}

fn is_edited(approval: &chat::Approval, file: &str) -> bool {
    let oriel::ai::Preview::Changes(changes) = &approval.preview else { return false };
    changes.changes().iter().any(|change| change.path.name() == file)
}

pub(super) async fn explain(host: Shared, Id(id): Id, Body(message): Body<Message>) -> Answer {
    host.reloaded().await?;
    let mut request = message.request().await?;
    if request.text.trim().is_empty() {
        request.text.push('…');
    }
    let explained = host.open(&id).await?.session().explain(request).await?;
    let requests = explained.into_iter().map(|it| {
        json!({
            "agent": it.request.caller.agent,
            "purpose": it.request.caller.purpose,
            "model": it.model.id,
            "context_window": it.model.context_window,
            "request": it.body,
            "parts": it.parts,
            "notices": it.notices,
        })
    });
    Ok(Json(json!({ "requests": requests.collect::<Value>() })))
}

/// Gives the text that is replaced rather than offsets, which each language counts differently.
pub(super) async fn complete(host: Shared, Body(Typed { text }): Body<Typed>) -> Answer {
    let completions = host.oriel().chat().complete(&text, text.len()).await.into_iter().map(
        |it| json!({ "replaces": text.get(it.span), "text": it.text, "description": it.description }),
    );
    Ok(Json(json!({ "completions": completions.collect::<Value>() })))
}
