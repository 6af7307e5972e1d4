use std::collections::{HashSet, VecDeque};

use ai_core::{Message, ModelRequest};

/// Checks a request as the strictest providers do, and says what they would reject.
///
/// It has to start with the user and end with the user or a result. No message is empty, and no two
/// from the same side follow each other. Every call has an id of its own, and its result comes next.
pub fn check_history(request: &ModelRequest) -> Result<(), String> {
    let mut ids = HashSet::new();
    let mut unanswered = VecDeque::new();
    let mut previous = None;
    for (index, message) in request.messages.iter().enumerate() {
        let fault = |what: &str| Err(format!("message {index} {what}: {message:?}"));
        let is_blank = message.text().trim().is_empty();
        match (previous.replace(message), message) {
            (_, Message::Tool(result)) if unanswered.pop_front() != Some(&result.call_id) => {
                return fault("answers no open call");
            }
            (_, Message::Tool(_)) if !is_blank => {}
            _ if !unanswered.is_empty() => return fault("comes before a call's result"),
            (Some(Message::User(_)), Message::User(_))
            | (None | Some(Message::Assistant(_)), Message::Assistant(_)) => {
                return fault("is out of turn");
            }
            (_, Message::Assistant(reply)) if !reply.tool_calls.is_empty() => {
                unanswered.extend(reply.tool_calls.iter().map(|call| &call.id));
                if !unanswered.iter().all(|id| !id.is_empty() && ids.insert(*id)) {
                    return fault("has a call without an id of its own");
                }
            }
            _ if is_blank && message.images().next().is_none() => return fault("is empty"),
            _ => {}
        }
    }
    match previous {
        Some(Message::User(_) | Message::Tool(_)) if unanswered.is_empty() => Ok(()),
        _ => Err("the request leaves the model nothing to answer".to_owned()),
    }
}
