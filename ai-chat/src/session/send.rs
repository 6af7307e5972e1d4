//! What becomes of the user's input: a command, a new turn, or a word to the running one.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::state::{Lease, Phase};
use super::{CommandOutput, Session};
use crate::agents;
use crate::input::{ChatRequest, Input};
use crate::log::{ChatError, Mode, Recorder, StoreError, Turn, UserMessage};
use crate::turn::{self, BETWEEN_TURNS, FOCUS, Inbox, TurnContext, TurnSetup};

/// What [`Session::submit`] has done with the input.
#[derive(Debug)]
#[non_exhaustive]
#[must_use = "dropping a turn cancels it"]
pub enum Submitted {
    /// It was a command, and has run.
    Command(CommandOutput),
    /// It has started this turn.
    Started(Turn),
    /// The running turn has it, and gives it to the model at the next step.
    Steered,
    /// Another process has the session, so it is kept for the session's next turn. The text tells the user so.
    Queued(String),
}

impl Session {
    /// Takes whatever the user has typed, whatever the session is doing.
    ///
    /// A command runs. A message steers the running turn, or else starts one; if a turn is just
    /// starting or ending, this waits for that. When this returns, the message is in the session's hands.
    pub async fn submit(&self, request: impl Into<ChatRequest>) -> Result<Submitted, ChatError> {
        let mut request = request.into();
        if let Some(output) = self.command(&request.text).await {
            return output.map(Submitted::Command);
        }
        let mut states = self.0.state.subscribe();
        loop {
            _ = states.wait_for(|it| matches!(it.phase, Phase::Idle) || it.inbox().is_some()).await;
            request = match self.steer(request) {
                Ok(()) => return Ok(Submitted::Steered),
                Err(request) => request,
            };
            match self.send(request.clone()).await {
                // Something else was quicker.
                Err(ChatError::TurnRunning) => {}
                Err(busy @ ChatError::Store(StoreError::Busy(_))) => {
                    self.leave_message(request).await?;
                    let kept =
                        "Your message is kept, and goes to the model with that session's next turn";
                    return Ok(Submitted::Queued(format!(
                        "{busy}. {kept}. To ask now, start a new session"
                    )));
                }
                result => return result.map(Submitted::Started),
            }
        }
    }

    /// Starts a turn. When this returns, the message is stored.
    ///
    /// It fails if the session is in the middle of a turn, here or in another process. What goes
    /// wrong later is the turn's [`Outcome`](crate::Outcome).
    pub async fn send(&self, request: impl Into<ChatRequest>) -> Result<Turn, ChatError> {
        let input = self.parser().compose(request.into()).await?;
        self.ai().models().check_enabled("")?;
        if let Some(agent) = input.agent.clone().map(|(id, _)| id).or(self.options().agent) {
            self.service().agent(&agent).await?;
        }
        self.start(input).await
    }

    /// Adds a message to the running turn; the model sees it at the next step. If no turn is
    /// running, the message is handed back, for [`send`](Self::send).
    pub fn steer(&self, request: impl Into<ChatRequest>) -> Result<(), ChatRequest> {
        let inbox = self.0.state.borrow().inbox();
        match inbox {
            Some(inbox) => inbox.push(request.into()),
            None => Err(request.into()),
        }
    }

    /// Keeps a message that [`send`](Self::send) refused because another process has the session.
    /// The session's next turn takes it along, in whichever process that runs. If it is left in
    /// plan mode, that turn is in plan mode too.
    pub async fn leave_message(&self, request: impl Into<ChatRequest>) -> Result<(), ChatError> {
        let mut input = self.parser().compose(request.into()).await?;
        input.plan_only = self.options().mode == Mode::Plan;
        let json = serde_json::to_string(&input).map_err(|error| ChatError::Agent(error.into()))?;
        Ok(self.service().0.store.leave_message(self.id(), &json).await?)
    }

    /// Stops the running turn or summary, if there is one.
    pub fn cancel(&self) {
        if let Phase::Busy(cancel) | Phase::Starting(cancel) | Phase::Running(cancel, _) =
            &self.0.state.borrow().phase
        {
            cancel.cancel();
        }
    }

    /// Whether a turn is running in this process.
    pub fn is_running(&self) -> bool {
        matches!(self.0.state.borrow().phase, Phase::Starting(_) | Phase::Running(..))
    }

    /// Waits until this process is doing nothing with the session.
    pub async fn idle(&self) {
        _ = self.0.state.subscribe().wait_for(|state| matches!(state.phase, Phase::Idle)).await;
    }

    /// Replaces the conversation so far with a summary, in what the model sees. False if it is too
    /// short for that to save anything.
    pub async fn compact(&self) -> Result<bool, ChatError> {
        self.compact_on("").await
    }

    /// The same, with a `focus` that the summary has to keep above all.
    pub async fn compact_on(&self, focus: &str) -> Result<bool, ChatError> {
        if self.state().turn == 0 {
            return Ok(false);
        }
        // Not in a task of its own: a caller may give up on a slow model.
        let cancel = CancellationToken::new();
        let opened =
            self.open(Lease::take(&self.0.state, Phase::Busy(cancel.clone()))?, "").await?;
        let mut setup = self.turn_setup(&opened.recorder, &cancel).await;
        if !focus.is_empty() {
            setup.parser.prompt_values.insert(FOCUS.to_owned(), focus.to_owned());
        }
        let turn = TurnContext::new(setup, None);
        if let Some(focus) = turn.summary_focus() {
            turn.note_circumstance(FOCUS, focus);
        }
        let place = format!("{} {}", self.event_count(), turn.options().mode);
        turn.note_circumstance(BETWEEN_TURNS, &place);
        let shrinking = turn::shrink(&turn, None);
        let result = cancel.run_until_cancelled(shrinking).await;
        opened
            .finish(
                result
                    .unwrap_or_else(|| Err(ChatError::Invalid("the summary was cancelled".into()))),
            )
            .await
    }

    pub(crate) async fn start(&self, input: Input) -> Result<Turn, ChatError> {
        let cancel = CancellationToken::new();
        let lease = Lease::take(&self.0.state, Phase::Starting(cancel.clone()))?;
        // In a task, so that a caller who stops waiting cancels the turn rather than leaving it half begun.
        tokio::spawn(self.clone().begin(lease, input, cancel).in_current_span()).await?
    }

    async fn begin(
        self,
        lease: Lease,
        mut input: Input,
        cancel: CancellationToken,
    ) -> Result<Turn, ChatError> {
        let opened = self.open(lease, &input.message.input).await?;
        if input.carries_out_plan() && self.options().mode == Mode::Plan {
            self.configure(|options| options.mode = Mode::Default);
        }
        input.message.attachments.append(&mut self.choices().waiting);
        let left = left_besides(&input.message, &opened.left_messages);
        let mut setup = self.turn_setup(&opened.recorder, &cancel).await;
        if left.iter().any(|left| left.plan_only) {
            setup.options.mode = Mode::Plan;
        }
        let running = Phase::Running(cancel.clone(), Arc::downgrade(&setup.inbox));
        let events = self.events(self.event_count());
        let rest = turn::begin(setup, input, left, self.take_notices()).await;
        if !opened.left_messages.is_empty() {
            opened.recorder.forget_left_messages();
        }
        if let Err(error) = opened.recorder.flush().await {
            return opened.finish(Err(error.into())).await;
        }
        self.0.state.send_modify(|state| state.phase = running);
        // The session lives for as long as its turn, so that whoever opens it meanwhile gets this one.
        tokio::spawn(async move {
            let _session = self;
            rest.await;
        });
        Ok(Turn::new(events, cancel))
    }

    async fn turn_setup(&self, recorder: &Recorder, cancel: &CancellationToken) -> TurnSetup {
        let service = &self.service().0;
        let parser = self.parser();
        TurnSetup {
            world: self.0.world.clone(),
            extensions: service.extensions.clone(),
            roster: agents::roster(&service.agents, parser.prompts().await, self.ai()),
            options: self.options(),
            parser,
            approver: self.approver(),
            edits: self.edits(),
            recorder: recorder.clone(),
            inbox: Arc::new(Inbox::new(recorder.clone())),
            cancel: cancel.clone(),
        }
    }
}

/// Those of the `stored` messages that are to go along with `sent`.
fn left_besides(sent: &UserMessage, stored: &[String]) -> Vec<Input> {
    // The same again is the user's second try, not a second message.
    let repeats = |left: &UserMessage, other: &UserMessage| {
        left.input == other.input
            && left.attachments.iter().all(|it| other.attachments.contains(it))
    };
    let mut kept: Vec<Input> = Vec::new();
    for json in stored {
        // Of a damaged one, nobody can tell whether it allows changes.
        let damaged = |_| Input { plan_only: true, ..Input::plain(json.into()) };
        let mut left = serde_json::from_str(json).unwrap_or_else(damaged);
        for earlier in kept.extract_if(.., |earlier| repeats(&earlier.message, &left.message)) {
            left.plan_only |= earlier.plan_only;
        }
        if !repeats(&left.message, sent) {
            kept.push(left);
        }
    }
    kept
}
