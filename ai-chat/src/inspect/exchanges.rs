//! The recorded requests of one turn, handed out as the loop makes its own.

use std::sync::Arc;

use ai_core::{ModelError, ModelErrorKind, ModelEvent, ModelRequest, Reply, ResolvedPrompt};

use super::parts;
use super::{Divergence, RecordedExchange};

pub(super) type Exchange = Arc<dyn RecordedExchange>;

pub(super) struct Exchanges {
    /// Those that have not been asked for yet.
    pub(super) left: Vec<Exchange>,
    /// The recorded turn did not come to an end of its own.
    pub(super) was_stopped: bool,
    /// How many requests were the same.
    pub(super) same: usize,
    pub(super) divergence: Option<Divergence>,
}

impl Exchanges {
    /// The index of the next one for `purpose`, in the sub-agent that `calls` led to.
    pub(super) fn next(&self, calls: &[String], purpose: &str) -> Option<usize> {
        self.left.iter().position(|it| it.caller().calls == calls && it.caller().purpose == purpose)
    }

    /// Takes the attempt that counted: those before it were retried, or given to a fallback.
    fn take(&mut self, calls: &[String], purpose: &str) -> Option<Exchange> {
        loop {
            let exchange = self.left.remove(self.next(calls, purpose)?);
            let has_failed = exchange.ending().is_some_and(|ending| {
                ending.is_err_and(|error| error.kind() != ModelErrorKind::Overflow)
            });
            let is_repeated = |at: usize| self.left[at].request() == exchange.request();
            if !has_failed || !self.next(calls, purpose).is_some_and(is_repeated) {
                return Some(exchange);
            }
        }
    }

    /// The recorded reply to `request`. It has no end if the turn stops here.
    pub(super) fn answer(
        &mut self,
        request: &ModelRequest,
        rendered: &[ResolvedPrompt],
    ) -> Vec<Result<ModelEvent, ModelError>> {
        let caller = &request.caller;
        let Some(exchange) = self.take(&caller.calls, &caller.purpose) else {
            if !self.was_stopped {
                let what = format!(
                    "today @{} makes a further request, for {}",
                    caller.agent, caller.purpose
                );
                self.divergence.get_or_insert(Divergence { what, ..Divergence::default() });
            }
            return Vec::new();
        };
        if let Some(difference) = request.difference(&exchange.request()) {
            let has_line = difference.before.is_some() || difference.after.is_some();
            let origin = parts::origin(request, &difference.part, difference.offset, rendered);
            self.divergence.get_or_insert(Divergence {
                turn: 0,
                exchange: Some(exchange.id()),
                what: difference.what,
                origin: origin.filter(|_| has_line),
                recorded: difference.before,
                today: difference.after,
            });
            return Vec::new();
        }
        self.same += 1;
        let Reply { message, usage, finish, .. } = exchange.reply().clone();
        let text = |text: String| Some(text).filter(|text| !text.is_empty());
        let events = (text(message.reasoning).map(ModelEvent::Reasoning).into_iter())
            .chain(text(message.text).map(ModelEvent::Text))
            .chain(message.provider_data.map(ModelEvent::ProviderData))
            .chain(usage.map(ModelEvent::Usage))
            .chain(message.tool_calls.into_iter().map(ModelEvent::ToolCall));
        let ending = exchange
            .ending()
            .map(|ending| ending.map(|()| ModelEvent::Finished(finish)).map_err(ModelError::clone));
        events.map(Ok).chain(ending).collect()
    }
}
