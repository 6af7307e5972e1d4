use ai_chat::SessionId;

use super::ExchangeSummary;

/// Which exchanges are meant. The default is all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HistoryFilter {
    /// Only this agent's.
    pub agent: Option<String>,
    /// Only this session's.
    pub session: Option<SessionId>,
    /// Only those with this model, named with or without its provider.
    pub model: Option<String>,
    /// None before this time, in milliseconds since 1970.
    pub since: Option<u64>,
    /// Only those before this one.
    pub until: Option<u64>,
    /// At most so many.
    pub limit: Option<usize>,
}

impl HistoryFilter {
    /// Whether that exchange is meant.
    pub fn matches(&self, exchange: &ExchangeSummary) -> bool {
        self.agent.as_ref().is_none_or(|agent| *agent == exchange.agent)
            && self
                .session
                .as_ref()
                .is_none_or(|id| exchange.session.as_deref() == Some(id.as_str()))
            && self
                .model
                .as_ref()
                .is_none_or(|model| model_names(&exchange.model).contains(&&**model))
            && self.times().contains(&exchange.time)
    }

    pub(super) fn times(&self) -> std::ops::Range<u64> {
        let since = self.since.unwrap_or(0);
        since..self.until.unwrap_or(u64::MAX).max(since)
    }

    pub(super) fn max(&self) -> usize {
        self.limit.unwrap_or(usize::MAX)
    }
}

pub(super) fn model_names(id: &str) -> [&str; 2] {
    [id, id.split_once('/').map_or(id, |(_, name)| name)]
}
