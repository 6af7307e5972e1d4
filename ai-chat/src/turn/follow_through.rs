//! Asked for a change, a small model often describes it, or says that it is made, and stops.

use ai_core::{
    LanguageModel, Message, ModelNeed, ModelRequest, ToolCall, ToolChoice, ToolSpec, text,
};
use serde::Deserialize;
use serde_json::json;

use super::TurnContext;
use crate::agent::examples;
use crate::{ChatError, Mode, SessionEvent};
use ai_support::lock;

const EDIT_FILE: &str = "edit_file";
/// The start and end of a request are enough to tell what it wants.
const REQUEST_BYTES: usize = 600;
const QUESTION_WORDS: &[&str] = &["what", "which", "where", "when", "who", "why", "how"];

/// Has the model make the edit, once a turn at most.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) enum FollowThrough {
    #[default]
    Watching,
    /// The next reply has to be the edit.
    Insisting,
    /// An edit was tried. If the user refused it, that stands.
    Over,
}

#[derive(Deserialize)]
struct Intent {
    wants: String,
}

impl FollowThrough {
    pub(super) fn note(&mut self, calls: &[ToolCall]) {
        if *self == Self::Insisting || calls.iter().any(|call| call.name == EDIT_FILE) {
            *self = Self::Over;
        }
    }

    /// What the user says now may be that they want no edit.
    pub(super) fn hear_user(&mut self) {
        if *self == Self::Insisting {
            *self = Self::Over;
        }
    }

    /// The other tools stay in the list, so that the cached prefix is kept.
    pub(super) fn narrow(&self, request: &mut ModelRequest) {
        if *self == Self::Insisting {
            request.tool_choice = ToolChoice::Required;
            let others = request.tools.iter_mut().filter(|tool| tool.name != EDIT_FILE);
            others.for_each(|tool| tool.narrowed = Some(false.into()));
        }
    }

    /// The model has answered without a call. True if it has been told to make the edit.
    pub(super) async fn insist(
        &mut self,
        turn: &TurnContext,
        model: &dyn LanguageModel,
        tools: &[ToolSpec],
    ) -> Result<bool, ChatError> {
        if *self != Self::Watching || !model.info().small || !may_edit(turn, tools) {
            return Ok(false);
        }
        let request = lock(&turn.turn.facts).requests.join("\n");
        if is_question(&request) || !wants_edit(turn, model, &request).await? {
            return Ok(false);
        }
        turn.emit(SessionEvent::Prompted { text: turn.render("chat-apply", &[]).await?.text });
        *self = Self::Insisting;
        Ok(true)
    }
}

/// Whether there is a file to edit, none has been, and nothing speaks against it.
fn may_edit(turn: &TurnContext, tools: &[ToolSpec]) -> bool {
    let has_edited = !lock(&turn.turn.facts).report.files.is_empty();
    tools.iter().any(|tool| tool.name == EDIT_FILE)
        && turn.options().mode != Mode::Plan
        && !turn.context().recent_files().is_empty()
        && !(has_edited || turn.is_sub_agent() || turn.is_out_of_calls() || turn.has_steering())
}

/// This only saves asking the model, so it need not know every question or language.
fn is_question(request: &str) -> bool {
    let first = request.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    request.trim_end().ends_with('?')
        && QUESTION_WORDS.iter().any(|word| word.eq_ignore_ascii_case(first))
}

async fn wants_edit(
    turn: &TurnContext,
    model: &dyn LanguageModel,
    asked: &str,
) -> Result<bool, ChatError> {
    let mut request = ModelRequest::default();
    request.system = turn.render("intent-system", &[]).await?.text;
    request.caller = request.caller.with_prompt("intent-system", turn.prompts());
    request.messages = examples::parse(&turn.prompts().raw("intent-examples")?, &[]);
    request.messages.push(Message::user(text::keep_ends(asked, REQUEST_BYTES)));
    request.output_schema = Some(json!({
        "type": "object",
        "properties": { "wants": { "type": "string", "enum": ["answer", "edit"] } },
        "required": ["wants"],
        "additionalProperties": false,
    }));
    match turn.ask_model(&ModelNeed::new("intent"), model, request).await {
        Ok(reply) => Ok(reply.json::<Intent>().is_ok_and(|intent| intent.wants == "edit")),
        // The answer has been given, and stands.
        Err(ChatError::Model(_)) => Ok(false),
        Err(error) => Err(error),
    }
}
