//! Whether a turn has done none of its work for want of a person to ask.

use std::collections::HashSet;

use oriel::ai::Effect;
use oriel::chat::{Denial, SessionEvent};

#[derive(Default)]
pub(crate) struct Denials {
    /// The model's own calls. A hook's run is none.
    calls: HashSet<String>,
    any_unasked: bool,
    any_ran: bool,
}

impl Denials {
    pub(crate) fn follow(&mut self, event: &SessionEvent) {
        match event {
            SessionEvent::SubAgent { event, .. } => self.follow(event),
            SessionEvent::ToolCalled { call, .. } => _ = self.calls.insert(call.id.clone()),
            SessionEvent::ToolStarted { call, effect: Effect::Edit | Effect::Execute, .. } => {
                self.any_ran |= self.calls.contains(call)
            }
            SessionEvent::ToolFinished { denial: Some(denial), .. } => {
                use Denial::*;
                self.any_unasked |= matches!(
                    denial,
                    NeedsAnswer | NeedsCommandGrant | NeedsEditGrant | NeedsSandbox
                );
            }
            _ => {}
        }
    }

    pub(crate) fn stopped_all_work(&self) -> bool {
        self.any_unasked && !self.any_ran
    }
}
