//! Maps an effort to the kind of thinking that the model has.

use ai_core::{Effort, ModelRequest, ToolChoice};
use serde_json::{Value, json};

use crate::abilities::{Abilities, Thinking};

const SMALLEST_BUDGET: u32 = 1024;

/// The fields `thinking` and `output_config.effort`.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub(crate) thinking: Value,
    pub(crate) effort: Option<Effort>,
}

impl Plan {
    /// `can_start` is false in the middle of a turn that began without thinking.
    pub(crate) fn new(
        model: &Abilities,
        request: &ModelRequest,
        limit: u32,
        can_start: bool,
    ) -> Self {
        let mut effort = request.effort.filter(|effort| *effort != Effort::None);
        let thinking = match (model.thinking, request.effort) {
            (Thinking::Never, _) | (Thinking::Budget, None) => Value::Null,
            (_, Some(Effort::None)) if model.can_stop_thinking => json!({ "type": "disabled" }),
            (_, Some(Effort::None)) => {
                effort = Some(Effort::Low);
                // It thinks either way, but only a field that is there can say how thinking is bound.
                model.binds_thinking.then(|| json!({ "type": "adaptive" })).into()
            }
            (Thinking::Adaptive, None) if !model.thinks_unasked => Value::Null,
            // Newer models hide their thinking by default, which would look like a stall.
            (Thinking::Adaptive, _) => json!({ "type": "adaptive", "display": "summarized" }),
            (Thinking::Budget, Some(effort)) => {
                // The budget comes out of the limit, and the answer needs room too.
                let budget = budget(effort).min(limit / 2);
                let is_forced = request.tool_choice == ToolChoice::Required;
                let fits = can_start && !is_forced && budget >= SMALLEST_BUDGET;
                fits.then(|| json!({ "type": "enabled", "budget_tokens": budget })).into()
            }
        };
        Self { thinking, effort: effort.filter(|_| model.effort) }
    }

    pub(crate) fn thinks(&self) -> bool {
        !self.thinking.is_null() && self.thinking["type"] != "disabled"
    }
}

fn budget(effort: Effort) -> u32 {
    match effort {
        Effort::Low => 2048,
        Effort::Medium => 8192,
        _ => 16_000,
    }
}
