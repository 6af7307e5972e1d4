//! What a replayed turn does in the place of acting, and what a real one notes so that it can.

use ai_core::{Origin, ResolvedPrompt, ToolCall};

use super::TurnContext;
use super::calls::Finished;
use crate::tools::ACT_ON_THE_TURN;
use crate::{SessionEvent, ToolStatus};
use ai_support::lock;

pub(crate) const ASKED_TOOLS: &str = "option:tools";
/// For a summary that the user asked for: how many records came before it, and the mode.
pub(crate) const BETWEEN_TURNS: &str = "option:compact";
pub(crate) const CHECK: &str = "option:check";
/// Variables that tell of the machine or the moment. A replay elsewhere or later keeps their values.
const AMBIENT: &[&str] = &["platform", "today", "workspaceFolder"];
const MAX_VALUE_BYTES: usize = 4000;

impl TurnContext {
    pub(super) fn note_prompt(&self, prompt: &ResolvedPrompt) {
        self.rehearsal().iter().for_each(|rehearsal| rehearsal.note(prompt));
        let is_ambient = |name: &str| AMBIENT.contains(&name) || crate::editor::is_variable(name);
        for span in prompt.spans.iter().filter(|span| span.range.len() <= MAX_VALUE_BYTES) {
            if let Origin::Variable(marker) = &span.origin
                && marker.split(':').next().is_some_and(is_ambient)
            {
                self.note_circumstance(marker, &prompt.text[span.range.clone()]);
            }
        }
    }

    pub(crate) fn note_circumstance(&self, name: &str, value: &str) {
        lock(&self.turn.circumstances).insert(name.to_owned(), value.to_owned());
    }

    /// A fact about the world, which a replay takes from its recording.
    pub(crate) async fn recall(&self, name: &str, look: impl Future<Output = bool>) -> bool {
        let name = [name]
            .into_iter()
            .chain(self.scope.calls.iter().map(String::as_str))
            .collect::<Vec<_>>()
            .join(":");
        let holds = match self.script() {
            Some(script) => script.circumstances.contains_key(&name),
            None => look.await,
        };
        if holds {
            self.note_circumstance(&name, "true");
        }
        holds
    }

    /// In a replay, adds the messages and attachments that had come by now, and says if there were any.
    pub(super) fn play_inputs(&self) -> Option<bool> {
        let inputs = self.script()?.inputs(&self.scope.calls);
        let has_any = !inputs.is_empty();
        for event in inputs {
            if matches!(event, SessionEvent::Attached { fingerprint: None, .. }) {
                self.scope.has_attached.store(true, std::sync::atomic::Ordering::Relaxed);
            }
            self.emit(event);
        }
        Some(has_any)
    }

    /// In a replay, the recorded result of a call. `None` if the call is to run.
    pub(super) async fn play_call(&self, call: &ToolCall) -> Option<Finished> {
        let events = self.script()?.run(&self.scope.calls, Some(&call.id));
        let has_run = matches!(events.first(), Some(SessionEvent::ToolStarted { .. }));
        if has_run && ACT_ON_THE_TURN.contains(&&*call.name) {
            return None;
        }
        Some(Finished { text: self.play_run(events).await.1 })
    }

    /// Whether it failed, and its result. If it had none, the turn was stopped there.
    pub(super) async fn play_run(&self, events: Vec<SessionEvent>) -> (bool, String) {
        for event in events {
            match &event {
                SessionEvent::ChangesStarted { .. } | SessionEvent::ChangesFinished { .. } => {
                    self.emit_for_session([event])
                }
                SessionEvent::ToolFinished { status: ToolStatus::Cancelled, .. } => break,
                SessionEvent::ToolFinished { status, text, .. } => {
                    self.emit(event.clone());
                    return (*status != ToolStatus::Done, text.clone());
                }
                _ => self.emit(event),
            }
        }
        self.turn.session.cancel();
        std::future::pending().await
    }
}
