//! Tools that act on the turn itself.

mod ask_user;
mod delegate;
mod send_report;
mod sessions;
mod skills;
mod update_plan;

use std::sync::Arc;

use ai_core::{AiBuilder, Context, Prompts, ToolError};

pub(crate) use delegate::DELEGATE;
pub(crate) use send_report::SEND_REPORT;
pub(crate) use update_plan::checklist;

use crate::{ChatService, TurnContext};

/// These reach nothing else, and the turn depends on what they do. So a replay runs them.
pub(crate) const ACT_ON_THE_TURN: &[&str] = &[DELEGATE, SEND_REPORT, "update_plan"];

pub(crate) fn register(ai: AiBuilder) -> AiBuilder {
    skills::register(ai)
        .tool(update_plan::UpdatePlan)
        .tool(ask_user::AskUser)
        .tool(delegate::Delegate)
        .variable(delegate::Agents("otherAgents"))
        .variable(delegate::Agents("agents"))
        .variable(delegate::Agents("chatAgents"))
        .variable(sessions::EarlierSession)
        .tool(send_report::SendReport)
}

fn service(cx: &Context) -> Result<&ChatService, ToolError> {
    cx.get().ok_or_else(|| ToolError::new("this works only in a chat"))
}

/// The turn's, if there is one.
async fn prompts(cx: &Context) -> Arc<Prompts> {
    match cx.get::<TurnContext>() {
        Some(turn) => turn.turn.prompts.clone(),
        None => Arc::new(cx.ai().prompts().await),
    }
}

pub(crate) fn turn(cx: &Context) -> Result<TurnContext, ToolError> {
    cx.get::<TurnContext>().cloned().ok_or_else(|| ToolError::new("this works only in a chat"))
}
