//! What a request uses, and what that costs.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Token counts as the provider reports them, and their cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens sent, cached ones included.
    pub input_tokens: u64,
    /// Tokens written, reasoning included.
    pub output_tokens: u64,
    /// Input tokens served from a cache; `None` if the provider does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<u64>,
    /// Input tokens written to a cache; `None` if the provider does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_tokens: Option<u64>,
    /// Output tokens spent on reasoning; `None` if the provider does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<u64>,
    /// In US dollars, as the provider reports it or by the model's [`Price`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// This is a sum, and `cost` leaves out requests that had no price.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cost_is_partial: bool,
}

impl Usage {
    /// Counts with no details.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    /// Input and output together.
    pub fn total(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// The cost for a user to read, such as `$0.0125`. It says so if it is only part of the whole.
    pub fn cost_text(&self) -> Option<String> {
        let cost = self.cost?;
        let rest = if self.cost_is_partial { " plus requests with no price" } else { "" };
        Some(format!("${cost:.4}{rest}"))
    }

    /// Fills in the cost by `price`, unless it is known already.
    #[must_use]
    pub fn priced(mut self, price: Option<Price>) -> Self {
        self.cost = self.cost.or_else(|| Some(price?.of(&self)));
        self
    }

    fn lacks_a_price(&self) -> bool {
        self.cost_is_partial || self.cost.is_none() && self.total() > 0
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        let add =
            |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        let lacks_a_price = self.lacks_a_price() || other.lacks_a_price();
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|a, b| a + b);
        self.cost_is_partial = lacks_a_price && self.cost.is_some();
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = add(self.cached_tokens, other.cached_tokens);
        self.cache_write_tokens = add(self.cache_write_tokens, other.cache_write_tokens);
        self.reasoning_tokens = add(self.reasoning_tokens, other.reasoning_tokens);
    }
}

/// What a million tokens cost, in US dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Price {
    /// Tokens sent.
    pub input: f64,
    /// Tokens written.
    pub output: f64,
    /// Tokens read from a cache, if they cost less than other input.
    pub cached: Option<f64>,
    /// Tokens written to a cache, if they cost more.
    pub cache_write: Option<f64>,
    /// The surcharge on a long request, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long: Option<Surcharge>,
}

/// How much more every token of a long request costs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Surcharge {
    /// A request is long if it has more input tokens than this.
    pub above: u64,
    /// The factor for input, whether or not it is cached.
    pub input: f64,
    /// The factor for output.
    pub output: f64,
}

impl Price {
    /// What one request with this `usage` costs.
    pub fn of(&self, usage: &Usage) -> f64 {
        let read = usage.cached_tokens.unwrap_or(0);
        let written = usage.cache_write_tokens.unwrap_or(0);
        let fresh = usage.input_tokens.saturating_sub(read).saturating_sub(written);
        let mut input = fresh as f64 * self.input
            + read as f64 * self.cached.unwrap_or(self.input)
            + written as f64 * self.cache_write.unwrap_or(self.input);
        let mut output = usage.output_tokens as f64 * self.output;
        if let Some(long) = self.long.filter(|long| usage.input_tokens > long.above) {
            input *= long.input;
            output *= long.output;
        }
        (input + output) / 1e6
    }
}
