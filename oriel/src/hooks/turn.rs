//! Where in a turn each event is, and what its hooks can bring about.

use std::sync::Arc;

use ai_chat::{
    Answer, Brief, CallResult, ChatError, Decision, Flow, Outcome as TurnOutcome, PendingCall,
    Step, ToolStatus, TurnContext, TurnHook, UserMessage,
};
use ai_core::{Attachment, ToolCall, ToolError, async_trait};
use ai_support::lock;
use serde_json::{Value, json};

use super::calls::{self, ToolUse};
use super::config::Event;
use super::outcome::Outcome;
use super::{Hooks, Occasion, key_of};

/// How often in a row a `Stop` hook can send the model back to work.
const MAX_SENT_BACK: u32 = 8;
const REFUSED: &str = "a hook has refused the call";

pub(super) struct InTurn {
    hooks: Arc<Hooks>,
    has_heard: bool,
    sent_back: u32,
    is_ending: bool,
}

impl InTurn {
    pub(super) fn new(hooks: Arc<Hooks>) -> Self {
        Self { hooks, has_heard: false, sent_back: 0, is_ending: false }
    }

    /// Runs the hooks, and passes on what they have for the model.
    async fn run(
        &mut self,
        turn: &TurnContext,
        occasion: Occasion<'_>,
    ) -> Result<Outcome, ChatError> {
        let event = occasion.event;
        let outcome = self.hooks.run(turn, occasion).await?;
        self.is_ending |= outcome.ends_turn;
        for text in &outcome.context {
            turn.attach(Attachment::text(format!("{event} hook"), text));
        }
        Ok(outcome)
    }

    /// For an event that is about no call. A matcher is tried on `name`.
    async fn at(
        &mut self,
        turn: &TurnContext,
        event: Event,
        name: Option<&str>,
        fields: Value,
    ) -> Result<Outcome, ChatError> {
        let names = Vec::from_iter(name.map(str::to_owned));
        self.run(turn, Occasion { event, names: &names, call: None, fields }).await
    }

    /// One outcome for each tool use that the call stands for.
    async fn at_call(
        &mut self,
        turn: &TurnContext,
        event: Event,
        call: &ToolCall,
        more: Value,
    ) -> Result<Vec<Outcome>, ChatError> {
        let mut outcomes = Vec::new();
        if self.hooks.all.iter().all(|hook| hook.event != event) {
            return Ok(outcomes);
        }
        for ToolUse { names, input } in calls::uses(call, &self.hooks.root) {
            let mut fields = more.clone();
            if let Some(response) = fields.get_mut("tool_response") {
                response["filePath"] = input["file_path"].clone();
            }
            fields["tool_name"] = names[0].clone().into();
            fields["tool_input"] = input;
            fields["tool_use_id"] = call.id.clone().into();
            outcomes.push(
                self.run(turn, Occasion { event, names: &names, call: Some(call), fields }).await?,
            );
        }
        Ok(outcomes)
    }

    async fn start_session(&mut self, turn: &TurnContext, source: &str) -> Result<(), ChatError> {
        let outcome =
            self.at(turn, Event::SessionStart, Some(source), json!({ "source": source })).await?;
        outcome.objections.into_iter().for_each(|said| turn.notice(said));
        Ok(())
    }
}

#[async_trait]
impl TurnHook for InTurn {
    async fn on_message(
        &mut self,
        turn: &TurnContext,
        message: &UserMessage,
    ) -> Result<(), ChatError> {
        let is_first = !std::mem::replace(&mut self.has_heard, true);
        let is_new_here = lock(&self.hooks.started).insert(turn.session_id().clone());
        if is_first && (is_new_here || turn.number() == 1) {
            self.start_session(turn, if turn.number() == 1 { "startup" } else { "resume" }).await?;
        }
        // Piped and pasted text is part of what the user has said.
        let given =
            message.attachments.iter().filter(|it| it.source.is_none() && !it.text.is_empty());
        let prompt = given.fold(message.input.clone(), |prompt, it| prompt + "\n\n" + &it.text);
        let outcome =
            self.at(turn, Event::UserPromptSubmit, None, json!({ "prompt": prompt })).await?;
        if outcome.objections.is_empty() && !outcome.ends_turn {
            return Ok(());
        }
        turn.withhold(message);
        let said = format!(
            "a hook has kept this message from the model. {}",
            outcome.objection().unwrap_or_default()
        );
        if is_first {
            return Err(ChatError::Invalid(said));
        }
        turn.notice(said);
        Ok(())
    }

    async fn start(&mut self, turn: &TurnContext, _: &mut Brief) -> Result<(), ChatError> {
        if turn.is_sub_agent() {
            self.at(turn, Event::SubagentStart, Some(turn.agent()), json!({})).await?;
        }
        Ok(())
    }

    async fn before_call(
        &mut self,
        turn: &TurnContext,
        call: &mut ToolCall,
    ) -> Result<(), ToolError> {
        let outcomes = self.at_call(turn, Event::PreToolUse, call, json!({})).await?;
        if let Some(why) = outcomes.iter().find_map(Outcome::objection) {
            return Err(ToolError::new(format!("{REFUSED}: {why}")));
        } else if self.is_ending {
            return Err(ToolError::new("a hook has ended the turn, so the call did not run"));
        }
        if let Some(updated) = outcomes.iter().find_map(|it| it.updated_input.as_ref()) {
            if call.name == "apply_patch" {
                return Err(ToolError::new(
                    "a hook has to adjust this change; make it with edit_file or write_file",
                ));
            }
            call.arguments.clone_from(updated);
        }
        // A patch is allowed only if each of its files is.
        let strictest =
            outcomes.into_iter().map(|it| it.decision).min_by_key(|decision| match decision {
                Some(Decision::Ask(_)) => 0,
                None => 1,
                Some(_) => 2,
            });
        lock(&self.hooks.decisions)
            .extend(strictest.flatten().map(|decision| (key_of(call), decision)));
        Ok(())
    }

    async fn before_question(
        &mut self,
        turn: &TurnContext,
        pending: &PendingCall<'_>,
    ) -> Option<Answer> {
        let outcomes =
            self.at_call(turn, Event::PermissionRequest, pending.call, json!({})).await.ok()?;
        let allows =
            |it: &Outcome| it.decision == Some(Decision::Sandbox) && it.updated_input.is_none();
        if let Some(why) = outcomes.iter().find_map(Outcome::objection) {
            return Some(Answer::Reject(format!("a hook has refused it: {why}")));
        } else if !outcomes.is_empty() && outcomes.iter().all(allows) {
            return Some(Answer::Once);
        }
        let kind = "permission_prompt";
        let message = format!("Oriel needs your approval: {}", pending.title);
        let fields = json!({ "notification_type": kind, "title": "Oriel", "message": message });
        _ = self.at(turn, Event::Notification, Some(kind), fields).await;
        None
    }

    async fn after_call(
        &mut self,
        turn: &TurnContext,
        call: &ToolCall,
        result: &CallResult,
    ) -> Result<(), ChatError> {
        lock(&self.hooks.decisions).remove(&key_of(call));
        let (event, more) = match result.status {
            ToolStatus::Done => {
                let response = json!({ "success": true, "stdout": result.text, "stderr": "", "interrupted": false });
                (Event::PostToolUse, json!({ "tool_response": response }))
            }
            ToolStatus::Failed if !result.text.contains(REFUSED) => {
                (Event::PostToolUseFailure, json!({ "error": result.text, "is_interrupt": false }))
            }
            _ => return Ok(()),
        };
        for objection in
            self.at_call(turn, event, call, more).await?.iter().filter_map(Outcome::objection)
        {
            turn.attach(Attachment::text(format!("{event} hook"), objection));
        }
        Ok(())
    }

    async fn before_compaction(
        &mut self,
        turn: &TurnContext,
        is_asked: bool,
    ) -> Result<(), ChatError> {
        let trigger = if is_asked { "manual" } else { "auto" };
        let fields = json!({ "trigger": trigger, "custom_instructions": turn.summary_focus().unwrap_or_default() });
        match self.at(turn, Event::PreCompact, Some(trigger), fields).await?.objection() {
            Some(why) => Err(ChatError::Invalid(format!("a hook has stopped the summary: {why}"))),
            None => Ok(()),
        }
    }

    async fn after_step(&mut self, turn: &TurnContext, step: &Step<'_>) -> Result<Flow, ChatError> {
        if step.was_compacted && !turn.is_sub_agent() {
            self.at(turn, Event::PostCompact, Some("auto"), json!({ "trigger": "auto" })).await?;
            self.start_session(turn, "compact").await?;
        }
        let mut objection = None;
        if step.calls.is_empty() && !self.is_ending {
            let agent = turn.is_sub_agent().then(|| turn.agent());
            let event = if turn.is_sub_agent() { Event::SubagentStop } else { Event::Stop };
            let fields = json!({ "stop_hook_active": self.sent_back > 0, "last_assistant_message": step.text });
            objection = self.at(turn, event, agent, fields).await?.objection();
        }
        Ok(match objection {
            _ if self.is_ending => Flow::End(TurnOutcome::Done),
            Some(why) if self.sent_back < MAX_SENT_BACK => {
                self.sent_back += 1;
                Flow::Prompt(why)
            }
            Some(_) => {
                turn.notice(format!("a hook has sent the model back {MAX_SENT_BACK} times, so the turn ends although it objects"));
                Flow::Pass
            }
            None => Flow::Pass,
        })
    }
}
