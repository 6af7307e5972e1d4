//! What Oriel itself adds to the turn loop, through the traits that an embedder has too.

mod check;
mod compact;
pub(crate) mod editor;
pub(crate) mod examples;
mod goal;
mod modes;
mod quota;
mod repeats;
pub(crate) mod slow_variables;
mod small_model;

use std::sync::Arc;

use ai_core::AiBuilder;

pub(crate) use compact::TrimThenSummarize;
pub(crate) use goal::SEND_REPORT;

use crate::turn::{HookFactory, TurnHook};

/// Oriel's own hooks, in the order in which they have their say.
pub(crate) fn built_in() -> Vec<HookFactory> {
    fn hook<T: TurnHook + Default + 'static>() -> HookFactory {
        Arc::new(|| Box::new(T::default()))
    }
    vec![
        hook::<modes::ModeNotes>(),
        hook::<editor::AttachEditorContext>(),
        hook::<slow_variables::AttachSlowVariables>(),
        hook::<check::Verify>(),
        hook::<repeats::Repeats>(),
        hook::<small_model::SmallModel>(),
        hook::<quota::Quota>(),
        hook::<goal::Goal>(),
        hook::<modes::Delivery>(),
    ]
}

/// Adds the tools and variables that belong to those.
pub(crate) fn register(ai: AiBuilder) -> AiBuilder {
    editor::register(ai.tool(goal::SendReport))
}
