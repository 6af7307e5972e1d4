//! Begins a turn, runs its agent, and winds it up however that ends.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use tokio_util::sync::CancellationToken;

use super::{Active, Turn, TurnContext};
use crate::agent::DELEGATING;
use crate::request::{Asked, SlowVariables, compose};
use crate::session::inbox::LeftMessage;
use crate::{
    ChatError, ChatRequest, Mode, Outcome, SelectionReason, Session, SessionEvent, UserMessage,
    WorkMode,
};
use ai_support::lock;

pub(crate) async fn start(session: &Session, request: ChatRequest) -> Result<Turn, ChatError> {
    let (message, asked) = compose(session, request).await?;
    session.ai().models().check_enabled("")?;
    if let Some(agent) = asked.agent.clone().map(|it| it.0).or(session.options().agent) {
        session.0.service.agent(&agent).await?;
    }
    // In a task, so that a caller who stops waiting cancels the turn rather than leaving it half begun.
    let begun = tokio::spawn(begin(session.clone(), message, asked));
    begun.await.map_err(|error| ChatError::Agent(error.into()))?
}

pub(crate) async fn begin(
    session: Session,
    mut message: UserMessage,
    asked: Asked,
) -> Result<Turn, ChatError> {
    let opened = session.open(&message.input).await?;
    session.leave_plan_mode_for(&message.input);
    let (left, mut options) =
        (LeftMessage::besides(&message, &opened.left_messages), session.options());
    if left.iter().any(|left| left.plan_only) {
        options.mode = Mode::Plan;
    }
    let cx = TurnContext::new(&session, opened.recorder.clone(), message.clone(), options).await;
    // A broken note fails the turn, but only once the message is safe.
    let notes = cx.notes().await.map(|notes| message.notes = notes);

    let events = session.events(session.0.log.borrow().len());
    let (turn, pinned, last_mode) = {
        let facts = lock(&cx.turn.facts);
        (facts.turn + 1, facts.pinned.clone(), facts.mode)
    };
    let options = cx.options();
    let (mode, approval, work_mode) = (options.mode, options.approval, options.work_mode);
    cx.emit(SessionEvent::TurnStarted { turn, message, mode, approval, work_mode });
    cx.take_left_messages(left);
    if !opened.left_messages.is_empty() {
        opened.recorder.forget_left_messages();
    }
    let notices = session.take_notices();
    let left_plan = (last_mode == Mode::Plan && mode != Mode::Plan)
        .then(|| "plan mode is off for this turn".to_owned());
    for notice in notices
        .iter()
        .chain(&left_plan)
        .chain(&cx.prompts().warnings())
        .chain(&cx.turn.roster.warnings)
        .chain(&asked.warnings)
    {
        cx.warn_once(notice);
    }
    cx.tell_of_sources(&asked.source_notices);
    if let Err(error) = opened.recorder.flush().await {
        return opened.finish(Err(error.into())).await;
    }

    let pinned = pinned.filter(|agent| cx.turn.roster.get(agent).is_ok());
    let agent = match (asked.agent, options.agent.clone(), pinned) {
        (Some(chosen), ..) => chosen,
        (None, Some(agent), _) => (agent, SelectionReason::Default),
        (None, None, Some(agent)) => (agent, SelectionReason::Pinned),
        (None, None, None) => (DELEGATING.to_owned(), SelectionReason::Default),
    };
    if !asked.tools.is_empty() {
        cx.note_circumstance(super::ASKED_TOOLS, &asked.tools.join(" "));
    }
    options.check_command.iter().for_each(|command| cx.note_circumstance(super::CHECK, command));
    *lock(&cx.scope.asked_tools) = asked.tools;
    let cancel = CancellationToken::new();
    *lock(&session.0.active) =
        Some(Active { cancel: cancel.clone(), steering: Vec::new(), recorder: opened.recorder });
    tokio::spawn(cx.drive(notes.map(|()| agent), asked.slow, cancel.clone()));
    Ok(Turn::new(events, cancel))
}

impl TurnContext {
    /// What changes from turn to turn goes in the user's message, so that provider caches hit.
    async fn notes(&self) -> Result<Vec<String>, ChatError> {
        let (was_cut, last_mode, rejected) = {
            let facts = lock(&self.turn.facts);
            (facts.was_cut, facts.mode, Vec::from_iter(facts.rejected.clone()).join(", "))
        };
        let options = self.options();
        let wanted = [
            ("chat-cut", was_cut),
            ("chat-rejected", !rejected.is_empty()),
            ("mode-default", options.mode == Mode::Default && last_mode != Mode::Default),
            ("mode-plan", options.mode == Mode::Plan),
            ("mode-goal", options.mode == Mode::Goal),
            (
                "work-delivery",
                options.work_mode == WorkMode::Delivery && options.mode != Mode::Plan,
            ),
        ];
        let values =
            [("files", &*rejected), ("check", options.check_command.as_deref().unwrap_or(""))];
        let mut notes = Vec::new();
        for (id, is_wanted) in wanted {
            if is_wanted {
                notes.push(self.resolve(id, &values).await?.text);
            }
        }
        Ok(notes)
    }

    fn take_left_messages(&self, left: Vec<LeftMessage>) {
        for LeftMessage { message, plan_only } in left {
            let line = ai_core::text::clip(&message.input, 200);
            let how =
                if plan_only { ", in plan mode, which therefore holds for this turn" } else { "" };
            self.notice(format!(
                "also sending a message that was left while the session was busy{how}: {line}"
            ));
            self.emit(SessionEvent::Steered { message });
        }
    }

    async fn drive(
        self,
        agent: Result<(String, SelectionReason), ChatError>,
        slow: SlowVariables,
        cancel: CancellationToken,
    ) {
        let respond = async {
            let (agent, reason) = agent?;
            self.play_inputs();
            self.attach_editor_context().await;
            self.attach_slow(&slow).await;
            loop {
                let outcome = self.select(&agent, reason).await?;
                // A message that came as the agent finished still gets its answer.
                if outcome != Outcome::Done || self.stop_listening() {
                    return Ok::<_, ChatError>(outcome);
                }
                self.take_steering().await;
            }
        };
        let outcome = tokio::select! {
            biased;
            () = cancel.cancelled() => Outcome::Cancelled,
            // The recorder replaces this with its error.
            () = self.turn.recorder.failed.cancelled() => Outcome::Interrupted,
            result = AssertUnwindSafe(respond).catch_unwind() => match result {
                Ok(result) => result.unwrap_or_else(Outcome::from),
                Err(_) => ChatError::Agent("the agent panicked; this is a bug in it".into()).into(),
            },
        };
        let _settled = self.turn.unstoppable.write().await;
        let cancelled = lock(&self.turn.facts).cancel_open_calls();
        self.emit_for_session(cancelled);
        while !self.stop_listening() {
            self.record_steering().await;
        }
        let report = lock(&self.turn.facts).report.clone();
        _ = self.turn.recorder.close(Some(SessionEvent::TurnFinished { outcome, report })).await;
    }

    /// Takes no more steering, unless some is waiting.
    fn stop_listening(&self) -> bool {
        let mut active = lock(&self.turn.session.0.active);
        active.take_if(|active| active.steering.is_empty());
        active.is_none()
    }

    pub(super) fn has_steering(&self) -> bool {
        if let Some(script) = self.script() {
            return script.has_inputs(&self.scope.calls);
        }
        let active = lock(&self.turn.session.0.active);
        !self.is_sub_agent() && active.as_ref().is_some_and(|active| !active.steering.is_empty())
    }

    /// Adds the messages that the user has sent meanwhile. True if there were any.
    pub(super) async fn take_steering(&self) -> bool {
        if let Some(has_any) = self.play_inputs() {
            return has_any;
        }
        let added = self.record_steering().await;
        for slow in &added {
            self.attach_slow(slow).await;
        }
        !added.is_empty()
    }

    /// The quick part of that. It gives what each message still has to have attached.
    async fn record_steering(&self) -> Vec<SlowVariables> {
        let (session, had_any, mut added) = (&self.turn.session, self.has_steering(), Vec::new());
        let first = || lock(&session.0.active).as_ref()?.steering.first().cloned();
        while let Some(request) = first().filter(|_| had_any) {
            match compose(session, request).await {
                Ok((message, asked)) => {
                    asked.warnings.iter().for_each(|warning| self.warn_once(warning));
                    self.emit(SessionEvent::Steered { message });
                    added.push(asked.slow);
                }
                Err(error) => self.notice(format!("your message was not added: {error}")),
            }
            // Only now, so that a cancel in between does not lose it.
            if let Some(active) = &mut *lock(&session.0.active) {
                active.steering.remove(0);
            }
        }
        added
    }
}
