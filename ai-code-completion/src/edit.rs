//! Rewrites a selection as the user asks, with one request and no tools.

use std::ops::Range;
use std::sync::Arc;

use ai_core::{
    AgentSpec, Ai, BoxError, Caller, Context, FinishReason, Message, ModelNeed, ModelRequest,
    Reply, text,
};

use crate::Document;

const ID: &str = "inline-edit";
const MAX_PART_BYTES: usize = 64 << 10;
/// Of the text on each side.
const MAX_CONTEXT_BYTES: usize = 8 << 10;

/// The `inline-edit` agent. It only proposes: the editor shows the text, and the user takes it or not.
#[derive(Clone, Debug)]
pub struct InlineEditAgent {
    ai: Ai,
}

impl InlineEditAgent {
    /// The agent. `ai` has to have been through [`register`](crate::register).
    pub fn new(ai: Ai) -> Self {
        Self { ai }
    }

    /// What it is and what it uses.
    pub fn spec() -> AgentSpec {
        let spec = AgentSpec::new(ID, "Rewrites a selection in an editor.");
        spec.prompt("inline-edit-system").prompt("inline-edit-user").model(need())
    }

    /// The text to put in the place of the bytes `part` of `document`, with its line endings.
    pub async fn edit(
        &self,
        document: &Document,
        part: Range<usize>,
        request: &str,
    ) -> Result<String, BoxError> {
        let old = document.text.get(part.clone()).ok_or("the selection is not in the text")?;
        if old.len() > MAX_PART_BYTES {
            return Err("the selection is over 64 KiB; select less, or ask in the chat".into());
        }
        let name = match &document.path {
            Some(path) => self.ai.files()?.resolve(path).await?.to_string(),
            None => format!("with no name, in {}", document.language),
        };
        let before = &document.text[..part.start];
        let before =
            &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_CONTEXT_BYTES))..];
        let after = &document.text[part.end..];
        let after = &after[..after.floor_char_boundary(MAX_CONTEXT_BYTES)];
        let [before, own, after] = [before, old, after].map(text::with_lf);
        let values = [
            ("name", &*name),
            ("before", &before),
            ("part", &own),
            ("after", &after),
            ("request", request),
        ];

        let model = self.ai.models().select(ID, &need()).await?;
        let prompts = self.ai.prompts().await;
        let cx = Context::new(&self.ai);
        let system = prompts.variant(ID, "inline-edit-system", None);
        let mut asked = ModelRequest::default();
        asked.caller = Caller::new(ID, need().purpose).with_prompt(&system, &prompts);
        asked.system = prompts.render(&system, &values, &cx).await?.text;
        asked
            .messages
            .push(Message::user(prompts.render("inline-edit-user", &values, &cx).await?.text));
        let reply = Reply::collect(model.stream(Arc::new(asked))).await?.unless_refused()?;
        if reply.finish == FinishReason::Length {
            return Err("the answer reached the model's output limit; select less".into());
        }
        let said = text::with_lf(&reply.message.text);
        let code = fenced(&said)
            .ok_or_else(|| format!("the model made no edit: {}", text::clip(said.trim(), 500)))?;
        Ok(shaped_like(old, code, document.text.contains("\r\n")))
    }
}

fn need() -> ModelNeed {
    ModelNeed::new("edit").prefer("default/code")
}

/// From the first fence to the last, since code can hold fences of its own.
fn fenced(reply: &str) -> Option<&str> {
    let (_, body) = reply.split_once("```")?.1.split_once('\n')?;
    let body = body[..body.rfind("```")?].trim_end_matches('`');
    let body = body.strip_suffix('\n').unwrap_or(body);
    Some(body.strip_prefix("<PART>").and_then(|it| it.strip_suffix("</PART>")).unwrap_or(body))
}

/// A code block cannot say whether its last line ends, so that is as it was.
fn shaped_like(old: &str, code: &str, is_crlf: bool) -> String {
    let mut code = code.to_owned();
    if old.ends_with('\n') && !code.is_empty() && !code.ends_with('\n') {
        code.push('\n');
    }
    if is_crlf { code.replace('\n', "\r\n") } else { code }
}
