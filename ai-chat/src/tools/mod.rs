//! Tools that act on the turn itself.

mod ask_user;
mod delegate;
mod search_tools;
mod skills;
mod update_plan;

use ai_core::AiBuilder;

pub(crate) use update_plan::UPDATE_PLAN;

pub(crate) fn register(ai: AiBuilder) -> AiBuilder {
    skills::register(ai)
        .tool(update_plan::UpdatePlan)
        .tool(ask_user::AskUser)
        .tool(delegate::Delegate)
        .tool(search_tools::SearchTools)
        .variable(search_tools::SearchableTools)
}
