//! One prompt: from its blocks to its stop reason.

use std::sync::Arc;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{ContentBlock, StopReason};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use oriel::chat::{ChatError, Outcome, Submitted, Turn};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use crate::client::{chat_error, failed};
use crate::session::{Interruption, Live};
use crate::updates::Updates;
use crate::{asks, prompt};
use ai_support::lock;

impl Live {
    /// Takes the session at once, so that a cancel which follows finds the prompt.
    pub(crate) fn prompt(
        self: Arc<Self>,
        blocks: Vec<ContentBlock>,
        withdrawn: impl Future<Output = ()> + Send + 'static,
    ) -> Result<BoxFuture<'static, Result<StopReason, Error>>, Error> {
        let cancel = self.new_token();
        {
            let mut latest = lock(&self.prompt);
            if latest.as_ref().is_some_and(|latest| !latest.is_cancelled()) {
                return Err(chat_error(ChatError::TurnRunning));
            }
            *latest = Some(cancel.clone());
        }
        Ok(Box::pin(async move {
            let _over = cancel.clone().drop_guard();
            // The one before may still be winding up.
            let mut inbox = self.inbox.lock().await;
            let mut run = std::pin::pin!(self.run(blocks, &mut inbox, &cancel));
            let result = tokio::select! {
                result = &mut run => result,
                () = withdrawn => {
                    self.cancel();
                    run.await
                }
            };
            self.tell_options().await;
            self.tell_commands().await;
            // The protocol wants this after a cancel, whatever else has happened.
            if cancel.is_cancelled() { Ok(StopReason::Cancelled) } else { result }
        }))
    }

    async fn run(
        &self,
        blocks: Vec<ContentBlock>,
        inbox: &mut UnboundedReceiver<Interruption>,
        cancel: &CancellationToken,
    ) -> Result<StopReason, Error> {
        let (request, left_out) = prompt::request(self, blocks).await?;
        let mut updates = Updates::new(self, false);
        let warnings = std::mem::take(&mut *lock(&self.warnings));
        for warning in warnings.iter().chain(&left_out) {
            updates.notice(warning).await;
        }
        // A message is sent also after a cancel, so that it is stored.
        let is_command = self.chat.is_command(&request.text);
        let title = self.chat.header().title;
        let submitted = tokio::select! {
            biased;
            submitted = self.chat.submit(request) => submitted.map_err(chat_error)?,
            () = cancel.cancelled(), if is_command => return Ok(StopReason::Cancelled),
        };
        let turn = match submitted {
            Submitted::Started(turn) => turn,
            Submitted::Queued(notice) => return Err(failed(notice)),
            Submitted::Command(output) => {
                if self.chat.header().title != title {
                    self.tell_title().await;
                }
                // An editor's thread cannot change its session.
                let fork = output.switch_to.map(|fork| {
                    format!("Session {} is a copy of this one. Open it from the list.", fork.id())
                });
                updates.plain_text(&fork.unwrap_or(output.text)).await;
                return Ok(StopReason::EndTurn);
            }
            _ => return Ok(StopReason::EndTurn),
        };
        match self.follow(turn, &mut updates, inbox, cancel).await {
            Outcome::Done => Ok(StopReason::EndTurn),
            Outcome::Cancelled | Outcome::Interrupted => Ok(StopReason::Cancelled),
            Outcome::Refused => Ok(StopReason::Refusal),
            Outcome::OutputLimit | Outcome::TokenLimit => Ok(StopReason::MaxTokens),
            Outcome::StepLimit | Outcome::Repeating => Ok(StopReason::MaxTurnRequests),
            failure => Err(failed(failure)),
        }
    }

    async fn follow(
        &self,
        mut turn: Turn,
        updates: &mut Updates<'_>,
        inbox: &mut UnboundedReceiver<Interruption>,
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut open_asks = FuturesUnordered::new();
        let mut is_cancelled = false;
        loop {
            tokio::select! {
                // The editor hears of a call before it is asked about it.
                biased;
                () = cancel.cancelled(), if !is_cancelled => {
                    is_cancelled = true;
                    turn.cancel();
                }
                Some(()) = open_asks.next() => {}
                event = turn.next() => {
                    let Some(event) = event else { return turn.finish().await.outcome };
                    updates.send(&event).await;
                }
                Some(interruption) = inbox.recv() => match interruption {
                    Interruption::Ask(ask) if ask.is_open() => open_asks.push(asks::put(self, ask, cancel.clone()).boxed()),
                    Interruption::Ask(_) => {}
                    Interruption::Terminal { call, terminal, shown } => {
                        updates.calls.show_terminal(&call, terminal).await;
                        _ = shown.send(());
                    }
                },
            }
        }
    }
}
