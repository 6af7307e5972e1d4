//! Tools for a model that has no calls of its own: they are described in its prompt, and read from its text.

use ai_core::{
    Content, Message, ModelEvent, ModelRequest, ModelStream, ReplyAssembler, ToolChoice,
};
use futures::{StreamExt, stream};
use serde_json::json;

use super::TurnContext;
use crate::log::ChatError;

/// Rewrites `request` as plain text. Gives what [`read_calls`] has to know of it.
pub(super) async fn write_tools_out(
    turn: &TurnContext,
    request: &mut ModelRequest,
) -> Result<ModelRequest, ChatError> {
    let mut offered = ModelRequest::default();
    offered.tools = std::mem::take(&mut request.tools);
    request.tool_choice = ToolChoice::Auto;
    if !offered.tools.is_empty() {
        let lines: Vec<_> = offered.tools.iter().map(|tool| json!(tool).to_string()).collect();
        let guide = turn.render("tools-by-prompt", &[("tools", &lines.join("\n"))]).await?;
        request.system.extend([if request.system.is_empty() { "" } else { "\n\n" }, &guide.text]);
    }
    for message in std::mem::take(&mut request.messages) {
        let content = match message {
            Message::Assistant(mut reply) => {
                for call in std::mem::take(&mut reply.tool_calls) {
                    let call = json!({ "name": call.name, "arguments": call.arguments });
                    reply.text =
                        format!("{}\n<tool_call>\n{call}\n</tool_call>", reply.text.trim_end())
                            .trim_start()
                            .to_owned();
                }
                request.messages.push(Message::Assistant(reply));
                continue;
            }
            Message::User(content) => content,
            result => {
                vec![Content::Text(format!("<tool_response>\n{}\n</tool_response>", result.text()))]
            }
        };
        // Such models' templates want the two sides to take turns.
        match request.messages.last_mut() {
            Some(Message::User(earlier)) => earlier.extend(content),
            _ => request.messages.push(Message::User(content)),
        }
    }
    Ok(offered)
}

pub(super) fn read_calls(reply: ModelStream, offered: ModelRequest) -> ModelStream {
    let mut assembler = ReplyAssembler::new(&offered);
    let read = move |event| {
        let mut events = Vec::new();
        let mut restart = || std::mem::replace(&mut assembler, ReplyAssembler::new(&offered));
        let result = match event {
            Ok(ModelEvent::Text(text)) => {
                assembler.text(&text, &mut events);
                Ok(())
            }
            Ok(ModelEvent::Finished(reason)) => restart().finish(reason, &mut events),
            Ok(event) => {
                if matches!(event, ModelEvent::Retrying { .. } | ModelEvent::FellBack { .. }) {
                    restart();
                }
                events.push(event);
                Ok(())
            }
            Err(error) => Err(error),
        };
        stream::iter(events.into_iter().map(Ok).chain(result.err().map(Err)))
    };
    reply.flat_map(read).boxed()
}
