//! Gets a conversation past a provider that refuses its pictures or its earlier reasoning.
//!
//! Those go with every request, so one refusal would otherwise end the session. Providers do not
//! always say what they refuse. Each repair is therefore tried first, and kept only if it worked.

use std::ops::Range;

use ai_core::{ModelError, ModelErrorKind, Replayed};

use super::TurnContext;
use crate::log::{ChatError, SessionEvent};
use crate::view::Conversation;

/// One thing to leave out of the conversation.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Repair {
    part: Replayed,
    entries: Range<usize>,
}

/// The repairs that may answer `error`, the likeliest first.
pub(super) fn candidates(error: &ModelError, conversation: &Conversation) -> Vec<Repair> {
    let parts: &[Replayed] = match (error.kind(), error.blames()) {
        (ModelErrorKind::BadRequest, Some(part)) => &[part],
        (ModelErrorKind::BadRequest, None) => &[Replayed::Images, Replayed::Reasoning],
        // A request can be too many bytes for its pictures, which no summary shortens.
        (ModelErrorKind::Overflow, _) => &[Replayed::Images],
        _ => &[],
    };
    let mut repairs = Vec::new();
    for &part in parts {
        let all = conversation.entries_with(part, 0);
        if part == Replayed::Images {
            // The pictures before the last reply have been accepted once.
            let new = conversation.entries_with(part, conversation.unanswered());
            repairs.extend(
                new.filter(|new| Some(new) != all.as_ref()).map(|entries| Repair { part, entries }),
            );
        }
        repairs.extend(all.map(|entries| Repair { part, entries }));
    }
    repairs
}

/// Tells the user of the attempt, and gives the event that makes `repair` last.
pub(super) async fn announce(
    turn: &TurnContext,
    repair: Repair,
    error: &ModelError,
) -> Result<SessionEvent, ChatError> {
    let Repair { part, entries } = repair;
    let (what, note) = match part {
        Replayed::Images => {
            let count = turn.conversation().count_images(entries.clone());
            let what =
                if count == 1 { "the picture".to_owned() } else { format!("{count} pictures") };
            (what, turn.render("picture-refused", &[]).await?.text)
        }
        _ => ("the model's earlier reasoning".to_owned(), String::new()),
    };
    let why = error.message().trim_end_matches('.');
    turn.emit_for_session([SessionEvent::notice(format!("{why}; trying again without {what}"))]);
    Ok(SessionEvent::Withheld { part, entries, note })
}
