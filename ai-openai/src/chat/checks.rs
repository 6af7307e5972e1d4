//! Catches what servers do without saying so.

use ai_core::{Message, ModelError, ModelErrorKind, ModelRequest, Usage};

use crate::target::Target;

/// What a reply revealed about the server.
#[derive(Debug, Default)]
pub(crate) struct ServerFacts {
    pub(crate) model: String,
    pub(crate) is_ollama: bool,
    pub(crate) usage: Option<Usage>,
}

/// A server with one model loaded answers with it, whatever was asked for.
pub(crate) fn other_model(target: &Target, server: &ServerFacts) -> Option<String> {
    let asked = target.name.to_lowercase();
    let served = server.model.to_lowercase();
    let asked = asked.trim_end_matches("-latest");
    (!served.contains(asked) && !asked.contains(&served)).then(|| {
        let served = ai_core::text::clip(&server.model, 200);
        format!("the server answered with the model `{served}`, not `{}`", target.name)
    })
}

/// Ollama's `/v1` cuts a long prompt to its window, and the token count is the only sign.
///
/// An error when that is certain, a notice when it is likely.
pub(crate) fn truncation(
    target: &Target,
    request: &ModelRequest,
    server: &ServerFacts,
) -> Result<Option<String>, ModelError> {
    let Some(counted) = server.usage.filter(|_| server.is_ollama).map(|usage| usage.input_tokens)
    else {
        return Ok(None);
    };
    // A tokenizer makes at least one token of each word.
    let words =
        |text: &str| text.split(|c: char| !c.is_alphabetic()).filter(|w| !w.is_empty()).count();
    let messages = request.messages.iter().map(Message::text);
    let sent = words(&request.system) + messages.map(|text| words(&text)).sum::<usize>();
    let too_few = counted < sent as u64 * 9 / 10;
    let like_a_window = counted >= 256 && counted.is_power_of_two();
    let fills_window =
        target.info.context_window.is_some_and(|window| counted == u64::from(window));
    let remedy =
        "Use Ollama's native API (provider kind `ollama`), or raise OLLAMA_CONTEXT_LENGTH.";
    if fills_window || too_few && like_a_window {
        let message = format!("Ollama cut the prompt to {counted} tokens");
        return Err(ModelError::new(ModelErrorKind::Overflow, message).with_remedy(remedy));
    }
    Ok((too_few || like_a_window).then(|| {
        format!("Ollama counted {counted} tokens, so it may have cut the prompt. {remedy}")
    }))
}
