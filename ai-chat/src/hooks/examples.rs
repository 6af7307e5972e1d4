//! Example turns, from the text of a prompt.

use ai_core::{AssistantMessage, Message, ToolCall, ToolResult};

/// The examples that are complete and call only `tools`. Each starts at a `[user]`.
pub(crate) fn parse(text: &str, tools: &[String]) -> Vec<Message> {
    let mut parts: Vec<(&str, String)> = Vec::new();
    for line in text.lines() {
        let label = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let is_known =
            |it: &&str| matches!(*it, "user" | "assistant" | "result") || it.starts_with("call ");
        match (label.filter(is_known), parts.last_mut()) {
            (Some(label), _) => parts.push((label, String::new())),
            (None, Some((_, body))) => body.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    let mut messages = Vec::new();
    for example in parts.chunk_by(|_, next| next.0 != "user") {
        messages.extend(one(example, tools, messages.len()).into_iter().flatten());
    }
    messages
}

fn one(parts: &[(&str, String)], tools: &[String], offset: usize) -> Option<Vec<Message>> {
    let [("user", request), steps @ .., ("assistant", answer)] = parts else { return None };
    let mut messages = vec![Message::user(request.trim())];
    for step in steps.chunks(2) {
        let [(label, arguments), ("result", result)] = step else { return None };
        let name = tools.iter().find(|tool| label.strip_prefix("call ") == Some(tool))?;
        let call = ToolCall::new(
            format!("sample{:03}", offset + messages.len()),
            name,
            arguments.trim().into(),
        );
        let result = ToolResult::ok(&call, result.trim_end());
        let mut reply = AssistantMessage::default();
        reply.tool_calls.push(call);
        messages.extend([Message::Assistant(reply), Message::Tool(result)]);
    }
    messages.push(Message::assistant(answer.trim()));
    Some(messages)
}
