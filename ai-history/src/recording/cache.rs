//! Where a provider's cache stopped being of use, and why.

use std::collections::HashMap;
use std::fmt;
use std::ops::RangeInclusive;

use ai_chat::{RecordedExchange, SessionEvent};
use ai_core::{Difference, Message, ModelRequest, RequestPart};
use serde::Serialize;

use super::Recording;
use crate::ExchangeSummary;

/// Providers cache nothing shorter.
const MIN_CACHED_TOKENS: u64 = 1024;

/// A request that did not go on from the one before it in its conversation, or was not served as if it did.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CacheBreak {
    /// The id of its exchange.
    pub exchange: String,
    /// Why, in words.
    pub reason: String,
    /// Where the two requests part, if they do.
    pub difference: Option<Difference>,
}

impl fmt::Display for CacheBreak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.exchange, self.reason)?;
        let Some(Difference { what, before, after, .. }) = &self.difference else { return Ok(()) };
        write!(f, ". The prefix ends at {what}")?;
        if let Some(line) = &before {
            write!(f, "\n- {line}")?;
        }
        if let Some(line) = after {
            write!(f, "\n+ {line}")?;
        }
        Ok(())
    }
}

impl Recording {
    /// Every place where the cached prefix of a conversation broke, in order.
    pub fn cache_breaks(&self) -> Vec<CacheBreak> {
        let (mut last, mut breaks) =
            (HashMap::<_, (ExchangeSummary, ModelRequest)>::new(), Vec::new());
        for exchange in self.exchanges().iter().filter(|it| it.caller().purpose == "chat") {
            let now = exchange.summary();
            let request = exchange.request();
            // A sub-agent's call may have the id of one in another turn.
            let caller = exchange.caller();
            let conversation =
                (caller.calls.clone(), caller.turn.filter(|_| !caller.calls.is_empty()));
            if let Some((before, earlier)) = last.get(&conversation) {
                let difference = request.break_with(earlier);
                let is_result = difference.as_ref().is_some_and(|it| matches!(it.part, RequestPart::Message(at, _) if matches!(request.messages.get(at), Some(Message::Tool(_)))));
                let cause = || {
                    self.cause(
                        earlier.caller.turn.unwrap_or(0)..=caller.turn.unwrap_or(0),
                        is_result,
                    )
                };
                breaks.extend(
                    Self::reason(before, &now, difference.as_ref(), cause)
                        .map(|reason| CacheBreak { exchange: now.id.clone(), reason, difference }),
                );
            }
            last.insert(conversation, (now, request));
        }
        breaks
    }

    fn reason(
        before: &ExchangeSummary,
        now: &ExchangeSummary,
        difference: Option<&Difference>,
        cause: impl FnOnce() -> &'static str,
    ) -> Option<String> {
        let prompt = |it: &ExchangeSummary| it.prompt.clone().unwrap_or_default();
        Some(match difference.map(|it| &it.part) {
            _ if before.model != now.model => {
                format!("the model changed from {} to {}", before.model, now.model)
            }
            Some(_) if before.agent != now.agent => {
                format!("@{} took over from @{}", now.agent, before.agent)
            }
            Some(_) if before.prompt != now.prompt => {
                format!("the prompt {} took the place of {}", prompt(now), prompt(before))
            }
            Some(RequestPart::Tool(_)) => "the tools changed".to_owned(),
            Some(RequestPart::System) => "the system prompt, or a value in it, changed".to_owned(),
            Some(_) => cause().to_owned(),
            None => {
                let known = before.usage?.input_tokens;
                let cached = now.usage?.cached_tokens?;
                if known < MIN_CACHED_TOKENS || cached >= known / 2 {
                    return None;
                }
                let seconds = now.time.saturating_sub(before.time) / 1000;
                format!(
                    "nothing changed, but the provider had only {cached} of {known} tokens cached, {seconds} s after the last request"
                )
            }
        })
    }

    /// What changed an earlier message, from the start of one turn to the end of another.
    fn cause(&self, turns: RangeInclusive<u32>, is_result: bool) -> &'static str {
        let mut turn = 0;
        let mut cause = (0, "an earlier message changed");
        for record in &self.records {
            turn += u32::from(matches!(record.event, SessionEvent::TurnStarted { .. }));
            let is_between = turn < *turns.end();
            let found = match &record.event {
                _ if !turns.contains(&turn) => continue,
                SessionEvent::Rewound { .. } if is_between => (4, "a turn was taken back"),
                SessionEvent::Trimmed { .. } if is_result => (3, "old tool output was cut down"),
                SessionEvent::Withheld { .. } => (2, "the provider refused a part of it"),
                SessionEvent::Compacted { .. } => (2, "the conversation was summarised"),
                SessionEvent::TurnFinished { outcome, .. }
                    if is_between && !outcome.is_answered() =>
                {
                    (1, "a message was added to one that got no answer")
                }
                _ => continue,
            };
            cause = cause.max(found);
        }
        cause.1
    }
}
