//! The loop: edits apply in the order they come, while completions run beside them.

use std::collections::HashSet;
use std::io;
use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::Arc;

use futures::future::{AbortHandle, BoxFuture, abortable};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, stream};
use oriel::completion::{CompletionError, CompletionRequest};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::sync::mpsc;

use crate::LanguageServer;
use crate::documents::Documents;
use crate::folders::{Folder, Folders};
use crate::position::Encoding;
use crate::protocol::{self, DocumentParams, Incoming, Note, Range};
use crate::wire::{self, Frame};

/// The user hears of each thing once, as long as there are no more things than this.
const MAX_NOTES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    New,
    Running,
    ShutDown,
}

struct Server {
    stage: Stage,
    model: Option<String>,
    documents: Documents,
    folders: Folders,
    notes: mpsc::Sender<Note>,
    /// Requests without an answer, each with its document.
    pending: Vec<(Value, String, AbortHandle)>,
    running: FuturesUnordered<BoxFuture<'static, Option<(Value, Value)>>>,
    outbox: Vec<Value>,
}

pub(crate) async fn run(
    LanguageServer { setup, model }: LanguageServer,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    // As a stream, so that a message which is half read is not lost when something else comes first.
    let read = |mut input| async move { Some((wire::read(&mut input).await.transpose()?, input)) };
    let mut frames = pin!(stream::unfold(BufReader::new(input), read));
    let (notes, mut noted) = mpsc::channel(MAX_NOTES);
    let mut told = HashSet::new();
    let folders = Folders::new(setup, notes.clone());
    let mut server = Server {
        stage: Stage::New,
        model,
        documents: Default::default(),
        folders,
        notes,
        pending: Default::default(),
        running: Default::default(),
        outbox: Default::default(),
    };
    loop {
        tokio::select! {
            biased;
            Some(note) = noted.recv() => {
                if told.len() >= MAX_NOTES {
                    told.clear();
                }
                server.outbox.extend(told.insert(note.clone()).then(|| note.message()));
            }
            Some(done) = server.running.next() => {
                if let Some((id, result)) = done {
                    server.pending.retain(|(other, ..)| *other != id);
                    server.outbox.push(protocol::result(&id, result));
                }
            }
            frame = frames.next() => match frame.transpose()?.map(|frame| server.take(frame)) {
                Some(ControlFlow::Continue(())) => {}
                Some(ControlFlow::Break(())) if server.stage != Stage::ShutDown => {
                    return Err(io::Error::other("the editor sent `exit` without `shutdown`"));
                }
                _ => break,
            },
        }
        for message in server.outbox.drain(..) {
            wire::write(&mut output, message).await?;
        }
    }
    server.running.clear();
    server.folders.close().await;
    Ok(())
}

impl Server {
    fn take(&mut self, frame: Frame) -> ControlFlow<()> {
        let parsed = match frame {
            Frame::Body(bytes) => serde_json::from_slice(&bytes).or_else(|error| {
                // An editor can hold half a character, or bytes that are not UTF-8.
                serde_json::from_str(&ai_support::mend_json(&bytes))
                    .map_err(|_| (protocol::PARSE_ERROR, error.to_string()))
            }),
            Frame::TooLarge => Err((
                protocol::INVALID_REQUEST,
                "a message is over 64 MiB, and is ignored".to_owned(),
            )),
        };
        match parsed {
            Ok(Incoming { method: Some(method), .. }) if method == "exit" => {
                return ControlFlow::Break(());
            }
            Ok(Incoming { id: Some(id), method: Some(method), params }) => {
                let answer = self.request(&id, &method, params);
                self.outbox.extend(answer.transpose().map(|answer| match answer {
                    Ok(result) => protocol::result(&id, result),
                    Err((code, message)) => protocol::error(&id, code, message),
                }));
            }
            Ok(Incoming { method: Some(method), params, .. }) if self.stage == Stage::Running => {
                if let Err(error) = self.notification(&method, params) {
                    _ = self.notes.try_send(Note::Log(format!("{method} is ignored: {error}")));
                }
            }
            Ok(_) => {}
            Err((code, message)) => self.outbox.push(protocol::error(&Value::Null, code, message)),
        }
        ControlFlow::Continue(())
    }

    /// `None` means that the answer comes later.
    fn request(
        &mut self,
        id: &Value,
        method: &str,
        params: Value,
    ) -> Result<Option<Value>, (i32, String)> {
        match (method, self.stage) {
            ("initialize", Stage::New) => {
                self.stage = Stage::Running;
                self.documents.encoding =
                    Encoding::choose(&params["capabilities"]["general"]["positionEncodings"]);
                self.folders.add(&params["workspaceFolders"]);
                self.folders.add(&json!([{ "uri": params["rootUri"] }]));
                Ok(Some(protocol::capabilities(self.documents.encoding)))
            }
            (_, Stage::New) => {
                Err((protocol::NOT_INITIALIZED, "send `initialize` first".to_owned()))
            }
            ("initialize", _) | (_, Stage::ShutDown) => {
                Err((protocol::INVALID_REQUEST, format!("it is too late for `{method}`")))
            }
            ("shutdown", _) => {
                self.stage = Stage::ShutDown;
                self.stop(|_, _| true, false);
                Ok(Some(Value::Null))
            }
            ("textDocument/inlineCompletion" | "textDocument/completion", _) => {
                let invalid = |why: String| (protocol::INVALID_PARAMS, why);
                let params = DocumentParams::deserialize(params)
                    .map_err(|error| invalid(error.to_string()))?;
                self.complete(id, params, method.contains("inline")).map_err(invalid)?;
                Ok(None)
            }
            _ => Err((protocol::METHOD_NOT_FOUND, format!("this server has no `{method}`"))),
        }
    }

    fn notification(&mut self, method: &str, params: Value) -> serde_json::Result<()> {
        match method {
            "$/cancelRequest" => self.stop(|id, _| *id == params["id"], true),
            "workspace/didChangeWorkspaceFolders" => {
                self.folders.remove(&params["event"]["removed"]);
                self.folders.add(&params["event"]["added"]);
            }
            "textDocument/didOpen" => {
                self.documents.open(DocumentParams::deserialize(params)?.text_document)
            }
            "textDocument/didChange" | "textDocument/didClose" => {
                let DocumentParams { text_document, content_changes, .. } =
                    DocumentParams::deserialize(params)?;
                self.stop(|_, uri| uri == text_document.uri, false);
                if method.ends_with("Close") {
                    self.documents.close(&text_document.uri)
                } else {
                    self.documents.change(&text_document.uri, content_changes)
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Ends requests. Unless the editor asked for that they get an empty answer, as some show errors.
    fn stop(&mut self, is_meant: impl Fn(&Value, &str) -> bool, was_asked: bool) {
        for (id, _, work) in self.pending.extract_if(.., |(id, uri, _)| is_meant(id, uri)) {
            work.abort();
            self.outbox.push(if was_asked {
                protocol::error(&id, protocol::REQUEST_CANCELLED, "cancelled")
            } else {
                protocol::result(&id, json!({ "isIncomplete": true, "items": [] }))
            });
        }
    }

    fn complete(
        &mut self,
        id: &Value,
        params: DocumentParams,
        is_inline: bool,
    ) -> Result<(), String> {
        let uri = params.text_document.uri;
        let position = params.position.ok_or("there is no position")?;
        let mut request =
            self.documents.request(&uri, position).ok_or_else(|| format!("{uri} is not open"))?;
        // For a menu, editors also say "invoked" as the user types.
        request.is_explicit = is_inline && params.context["triggerKind"] == 1;
        request.model.clone_from(&self.model);
        let folder = self.folders.of(request.document.path.as_deref());
        let encoding = self.documents.encoding;
        let notes = self.notes.clone();
        let own_id = id.clone();
        let (work, handle) = abortable(async move {
            let items = items(folder, request, encoding, position.line, is_inline).await;
            let items =
                items.map_err(|note| note.map(|note| notes.try_send(note))).unwrap_or_default();
            // Incomplete, so that the editor asks again as the user types.
            (
                own_id,
                if is_inline {
                    json!({ "items": items })
                } else {
                    json!({ "isIncomplete": true, "items": items })
                },
            )
        });
        self.pending.push((id.clone(), uri, handle));
        self.running.push(work.map(Result::ok).boxed());
        Ok(())
    }
}

async fn items(
    folder: Arc<Folder>,
    request: CompletionRequest,
    encoding: Encoding,
    line: usize,
    is_inline: bool,
) -> Result<Vec<Value>, Option<Note>> {
    let agent = folder
        .agent(request.model.is_none())
        .await
        .map_err(|error| Note::Warning(error.to_string()))?;
    let text = request.document.text.clone();
    let offset = request.offset;
    let range = |start| Range {
        start: encoding.position(&text, line, start),
        end: encoding.position(&text, line, offset),
    };
    let note = |error: CompletionError| match error {
        CompletionError::Superseded => None,
        CompletionError::Off(_) | CompletionError::Withheld(_) => {
            Some(Note::Log(format!("no completion: {error}")))
        }
        _ => Some(Note::Warning(error.to_string())),
    };
    if is_inline {
        let suggestion = agent.inline(request).await.map_err(note)?;
        // Editors give it their file's line endings, and Neovim would keep a CR as text.
        return Ok(suggestion
            .iter()
            .map(|text| json!({ "insertText": oriel::ai::text::with_lf(text), "range": range(offset) }))
            .collect());
    }
    let items = agent.items(request).await.map_err(note)?;
    Ok(items
        .iter()
        .enumerate()
        .map(|(rank, item)| protocol::menu_item(rank, item, range(item.replaces.start)))
        .collect())
}
