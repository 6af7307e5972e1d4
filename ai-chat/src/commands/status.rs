//! Commands that only report.

use std::collections::BTreeMap;

use ai_core::Usage;

use super::{Done, say};
use crate::log::SessionEvent;
use crate::session::Session;

/// Rewound turns count, since they were paid for.
pub(super) async fn cost(session: &Session, _: &str) -> Done {
    let mut by_model = BTreeMap::<String, Usage>::new();
    let mut total = None::<Usage>;
    let mut model = None;
    let mut copies_left = 0;
    for record in session.records() {
        match record.event.innermost().1 {
            _ if copies_left > 0 => copies_left -= 1,
            SessionEvent::Redone { copies } => copies_left = *copies,
            SessionEvent::ReplyStarted { model: id } | SessionEvent::FellBack { model: id } => {
                model = Some(id.clone())
            }
            SessionEvent::ReplyFinished { .. } | SessionEvent::TurnFinished { .. } => model = None,
            SessionEvent::Usage { usage } => {
                let name = model.clone().unwrap_or_else(|| "routing and summaries".to_owned());
                *by_model.entry(name).or_default() += *usage;
                *total.get_or_insert_default() += *usage;
            }
            _ => {}
        }
    }
    let Some(total) = total else { return say("No tokens have been counted in this session.") };
    let total = (by_model.len() > 1).then(|| ("in all".to_owned(), total));
    let line = |(name, usage): (String, Usage)| {
        let cached = usage.cached_tokens.map(|it| format!(" ({it} cached)")).unwrap_or_default();
        let cost = usage.cost_text().unwrap_or_else(|| "no known price".to_owned());
        format!(
            "{name}: {} tokens in{cached}, {} out, {cost}",
            usage.input_tokens, usage.output_tokens
        )
    };
    say(Vec::from_iter(by_model.into_iter().chain(total).map(line)).join("\n"))
}

pub(super) async fn sources(session: &Session, _: &str) -> Done {
    let ai = session.ai();
    ai.refresh_sources().await;
    match Vec::from_iter(ai.tool_sources().iter().flat_map(|source| source.status())) {
        lines if lines.is_empty() => say("There are no MCP servers. `oriel mcp add` sets one up."),
        lines => say(lines.join("\n")),
    }
}
