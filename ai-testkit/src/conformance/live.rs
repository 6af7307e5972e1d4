//! What can be asked of a real server, whatever its model says.

use ai_core::{
    AssistantMessage, FinishReason, LanguageModel, Message, ModelRequest, Reply, ToolCall,
    ToolResult,
};
use serde_json::json;

use super::harness::{request, same};

/// Checks with two tiny requests that a real server takes what `model` sends, a history with another
/// model's call included, and that its text, token counts and output limit are understood.
///
/// The model must answer without reasoning first, for it is given only 16 tokens.
pub async fn check_live(model: &dyn LanguageModel) -> Result<(), String> {
    const LIMIT: u32 = 16;
    let ask = async |mut request: ModelRequest| {
        request.max_output_tokens = Some(LIMIT);
        request.temperature = Some(0.0);
        let reply = Reply::collect(model.stream(request.into())).await;
        reply.map_err(|error| error.to_string())
    };
    let reply = ask(ModelRequest::new("", "Write a long story about a cat.")).await?;
    same("the text is empty", reply.message.text.is_empty(), false)?;
    same("finish", reply.finish, FinishReason::Length)?;
    same("output tokens", reply.usage.map(|usage| usage.output_tokens), Some(LIMIT.into()))?;

    const WORDS: usize = 60;
    let call = ToolCall::new("functions.read_file:0", "read_file", json!({ "path": "a.txt" }));
    let mut next = request();
    let mut message = AssistantMessage::default();
    let result = ToolResult::ok(&call, "word ".repeat(WORDS));
    message.text = "Reading.".to_owned();
    message.tool_calls = vec![call];
    next.messages.extend([Message::Assistant(message), Message::Tool(result)]);
    let counted = ask(next).await?.usage.ok_or("no usage")?.input_tokens;
    same(&format!("{counted} input tokens cover the result"), counted > WORDS as u64, true)
}
