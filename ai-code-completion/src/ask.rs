//! One request to the model, and its reply.

use std::fmt::Write;
use std::sync::Arc;

use ai_core::{
    Caller, Capability, Context, Effort, FinishReason, Infill, LanguageModel, Message, ModelError,
    ModelEvent, ModelRequest, PromptError, text,
};
use futures::StreamExt;

use crate::agent::{ID, Watch};
use crate::context::{self, ContextSource, Snippet};
use crate::cursor::Around;
use crate::{CompletionRequest, clean, language};

const SYSTEM: &str = "code-completion-system";
const MAX_TOKENS: u32 = 192;
/// A reply is not read past this. A chat model may say much of the file again before anything new.
const MAX_REPLY_BYTES: usize = 8000;

/// The bytes of prefix, suffix and other files that a model is shown.
fn sizes(model: &dyn LanguageModel) -> (usize, usize, usize) {
    let info = model.info();
    if info.small || info.context_window.is_some_and(|window| window < 4096) {
        (1536, 500, 700)
    } else {
        (5120, 1500, 2000)
    }
}

pub(crate) struct Question {
    model: Arc<dyn LanguageModel>,
    request: ModelRequest,
    around: Around,
    language: String,
}

impl Question {
    pub(crate) async fn new(
        model: Arc<dyn LanguageModel>,
        asked: &CompletionRequest,
        name: &str,
        source: Option<&dyn ContextSource>,
        cx: &Context,
    ) -> Result<Self, PromptError> {
        let info = model.info();
        let (prefix_bytes, suffix_bytes, context_bytes) = sizes(&*model);
        let around = Around::new(asked.sides(), prefix_bytes, suffix_bytes);
        let language = language::canonical(&asked.document.language);
        let snippets = context::gather(asked, source, context_bytes, cx).await;

        let mut request = ModelRequest::default();
        request.caller = Caller::new(ID, ID);
        if info.can(Capability::Infill) {
            let prefix = as_comments(&snippets, &language) + &around.prefix;
            request.infill = Some(Infill::new(prefix, &around.suffix));
        } else {
            (request.messages, request.caller) =
                chat(&around, name, &language, &snippets, info.small, cx).await?;
            request.examples = request.messages.len() - 1;
            request.effort = info.can(Capability::Reasoning).then_some(Effort::None);
        }
        // Hosted reasoning models refuse a temperature, and would spend a short limit on thinking.
        if info.can(Capability::Infill) || info.small {
            request.temperature = Some(0.0);
            request.max_output_tokens = Some(MAX_TOKENS);
        }
        Ok(Self { model, request, around, language })
    }

    /// The text to insert, with LF line endings. Dropping the future closes the connection.
    pub(crate) async fn ask(self, watch: Option<&Watch>) -> Result<String, ModelError> {
        let Self { model, request, around, language } = self;
        let is_chat = request.infill.is_none();
        let mut stream = model.stream(Arc::new(request));
        let mut reply = String::new();
        let was_cut = loop {
            let event = stream.next().await.unwrap_or_else(|| Err(ModelError::incomplete()))?;
            if let Some(watch) = &watch {
                watch(&event);
            }
            match event {
                ModelEvent::Text(text) => reply.push_str(&text),
                ModelEvent::FellBack { .. } => reply.clear(),
                // By the next attempt, the user will have moved on.
                ModelEvent::Retrying { error, .. } => return Err(error),
                ModelEvent::Finished(FinishReason::Refusal) => return Ok(String::new()),
                ModelEvent::Finished(reason) => break reason == FinishReason::Length,
                _ => {}
            }
            if reply.len() > MAX_REPLY_BYTES
                || !is_chat && around.is_mid_line() && reply.contains('\n')
            {
                break true;
            }
        };
        let mut text =
            text::with_lf(&reply[..reply.floor_char_boundary(MAX_REPLY_BYTES)]).into_owned();
        if is_chat {
            text = clean::unwrap_chat(&text, &around, &language);
        }
        // Nobody wants to accept a terminal's escape code by pressing Tab.
        text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
        Ok(clean::fit(&text, &around, was_cut).to_owned())
    }
}

/// The best comes last, nearest to the code.
fn as_comments(snippets: &[Snippet], language: &str) -> String {
    let (Some(mark), mut out) = (language::comment(language), String::new()) else {
        return String::new();
    };
    for Snippet { name, text } in snippets.iter().rev() {
        std::iter::once(&**name)
            .chain(text.lines())
            .for_each(|line| _ = writeln!(out, "{mark} {line}"));
        out.push('\n');
    }
    out
}

async fn chat(
    around: &Around,
    name: &str,
    language: &str,
    snippets: &[Snippet],
    is_small: bool,
    cx: &Context,
) -> Result<(Vec<Message>, Caller), PromptError> {
    let prompts = cx.ai().prompts().await;
    let mut id = prompts.variant(ID, SYSTEM, Some(language));
    if is_small && !prompts.is_customized(&id) {
        id = prompts.variant(ID, SYSTEM, Some("small"));
    }
    // Theia's names, so that its users' overrides work.
    let values = |prefix, suffix, language, context| {
        [
            ("codeCompletionPrefix", prefix),
            ("codeCompletionSuffix", suffix),
            ("codeCompletionFile", name),
            ("codeCompletionLanguage", language),
            ("codeCompletionContext", context),
        ]
    };
    let mut messages = Vec::new();
    let examples = if id.ends_with("-small") {
        prompts.raw("code-completion-examples")?
    } else {
        String::new()
    };
    for (prefix, answer) in
        examples.split("\n===\n").filter_map(|example| example.split_once("\n---\n"))
    {
        let asked = prompts.render(&id, &values(prefix, "", "source", ""), cx).await?;
        messages.extend([Message::user(asked.text), Message::assistant(answer.trim_end())]);
    }
    let context: Vec<_> =
        snippets.iter().rev().map(|it| format!("{}:\n{}", it.name, it.text)).collect();
    let context = context.join("\n\n");
    let asked = prompts
        .render(&id, &values(&around.prefix, &around.suffix, language, &context), cx)
        .await?;
    messages.push(Message::user(asked.text));
    Ok((messages, Caller::new(ID, ID).with_prompt(&id, &prompts)))
}
