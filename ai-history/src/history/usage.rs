use std::collections::BTreeMap;

use ai_core::Usage;
use serde::Serialize;

use super::{ExchangeStatus, ExchangeSummary};

/// What one agent has used of one model.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct UsageTotal {
    /// The agent.
    pub agent: String,
    /// The model.
    pub model: String,
    /// Its exchanges.
    pub requests: u64,
    /// Those that failed.
    pub failed: u64,
    /// Those for which the provider reported no tokens.
    pub uncounted: u64,
    /// The tokens of the others.
    pub usage: Option<Usage>,
    /// The cost of those that had a price.
    pub cost: Option<f64>,
    /// Those that used tokens and had no price, which `cost` leaves out.
    pub unpriced: u64,
    /// The time that they took.
    pub milliseconds: u64,
}

pub(super) fn totals(exchanges: Vec<ExchangeSummary>) -> Vec<UsageTotal> {
    let mut totals = BTreeMap::<_, UsageTotal>::new();
    for mut exchange in exchanges {
        // A summary that was cached without the cost in its usage has it beside that.
        if let Some(usage) = &mut exchange.usage {
            usage.cost = exchange.cost;
        }
        let total = totals.entry((exchange.agent, exchange.model)).or_default();
        total.requests += 1;
        total.failed += u64::from(exchange.status == ExchangeStatus::Failed);
        total.uncounted += u64::from(exchange.usage.is_none());
        total.unpriced += u64::from(exchange.usage.is_some() && exchange.cost.is_none());
        total.milliseconds = total.milliseconds.saturating_add(exchange.milliseconds.unwrap_or(0));
        if let Some(usage) = exchange.usage {
            let sum = total.usage.get_or_insert_default();
            *sum += usage;
            total.cost = sum.cost;
        }
    }
    let mut totals: Vec<_> = totals
        .into_iter()
        .map(|((agent, model), total)| UsageTotal { agent, model, ..total })
        .collect();
    totals.sort_by_key(|total| std::cmp::Reverse(total.usage.unwrap_or_default().total()));
    totals
}
