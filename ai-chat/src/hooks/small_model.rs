//! Help for a small model: tighter limits, narrower tools, and a push to make the edit that it only describes.

use std::sync::Arc;

use ai_core::{
    LanguageModel, Message, ModelNeed, ModelRequest, ToolChoice, ToolSpec, async_trait, text,
};
use serde::Deserialize;
use serde_json::json;

use super::{examples, quota};
use crate::log::{ChatError, Mode, UserMessage};
use crate::turn::{Brief, Flow, Step, TurnContext, TurnHook};

/// A small model that has not finished by then will not.
const MAX_STEPS: u32 = 16;
/// About a thousand tokens, which is as much as a small model takes in at once.
pub(super) const MAX_RESULT_BYTES: usize = 4000;
pub(super) const READ_FILE: &str = "read_file";
pub(super) const EDIT_FILE: &str = "edit_file";
/// The start and end of a request are enough to tell what it wants.
const REQUEST_BYTES: usize = 600;
const QUESTION_WORDS: &[&str] = &["what", "which", "where", "when", "who", "why", "how"];

#[derive(Default)]
pub(super) struct SmallModel {
    /// The model, if it is small.
    model: Option<Arc<dyn LanguageModel>>,
    edit: Edit,
}

/// How far the model has been pushed to edit, which happens once a conversation at most.
#[derive(Default, PartialEq, Eq)]
enum Edit {
    #[default]
    NotTried,
    /// The next reply has to be the edit.
    Required,
    /// An edit was tried. If the user refused it, that stands.
    Over,
}

#[derive(Deserialize)]
struct Intent {
    wants: String,
}

#[async_trait]
impl TurnHook for SmallModel {
    async fn on_message(&mut self, _: &TurnContext, _: &UserMessage) -> Result<(), ChatError> {
        // What the user says now may be that they want no edit.
        if self.edit == Edit::Required {
            self.edit = Edit::Over;
        }
        Ok(())
    }

    async fn start(&mut self, _: &TurnContext, brief: &mut Brief) -> Result<(), ChatError> {
        self.model = brief.model.info().small.then(|| brief.model.clone());
        if self.model.is_some() {
            brief.max_steps = brief.max_steps.min(MAX_STEPS);
            brief.max_result_bytes = brief.max_result_bytes.min(MAX_RESULT_BYTES);
            brief.required_arguments_only = true;
        }
        Ok(())
    }

    async fn before_request(
        &mut self,
        turn: &TurnContext,
        request: &mut ModelRequest,
    ) -> Result<(), ChatError> {
        if self.model.is_none() {
            return Ok(());
        }
        let cx = turn.context();
        for spec in &mut request.tools {
            // The other tools stay in the list, so that the cached prefix is kept.
            if self.edit == Edit::Required && spec.name != EDIT_FILE {
                spec.narrowed = Some(false.into());
            } else if let Some(tool) = turn.ai().tool(&spec.name) {
                spec.narrowed = tool.narrow(&cx).await;
            }
        }
        if self.edit == Edit::Required {
            request.tool_choice = ToolChoice::Required;
        }
        Ok(())
    }

    async fn after_step(&mut self, turn: &TurnContext, step: &Step<'_>) -> Result<Flow, ChatError> {
        let Some(model) = &self.model else { return Ok(Flow::Pass) };
        if self.edit == Edit::Required || step.calls.iter().any(|call| call.name == EDIT_FILE) {
            self.edit = Edit::Over;
        }
        if self.edit == Edit::Over || !step.calls.is_empty() || !may_edit(turn, step.tools) {
            return Ok(Flow::Pass);
        }
        let request = turn.state().progress.asked();
        if is_question(&request) || !wants_edit(turn, &**model, &request).await? {
            return Ok(Flow::Pass);
        }
        self.edit = Edit::Required;
        Ok(Flow::Prompt(turn.render("chat-apply", &[]).await?.text))
    }
}

/// Whether there is a file to edit, none has been, and nothing speaks against it.
fn may_edit(turn: &TurnContext, tools: &[ToolSpec]) -> bool {
    let has_edited = !turn.state().progress.edited_files.is_empty();
    tools.iter().any(|tool| tool.name == EDIT_FILE)
        && turn.options().mode != Mode::Plan
        && !turn.context().recent_files().is_empty()
        && !(has_edited
            || turn.is_sub_agent()
            || quota::is_out_of_calls(turn)
            || turn.world().has_steering(turn))
}

/// Whether `request` is plainly a question. This only saves asking the model, so it
/// need not know every question or language.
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
    request.examples = request.messages.len();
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
