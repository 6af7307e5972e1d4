//! Keeps a conversation inside the model's window: first by trimming old tool output, then by summarising.

use ai_core::{
    FinishReason, ModelError, ModelErrorKind, ModelNeed, ModelRequest, async_trait, text,
};

use crate::log::{ChatError, Mode, PlanStep, SessionEvent};
use crate::turn::{Compactor, TurnContext, Window};

/// What is left of an old tool result.
const STUB_BYTES: usize = 200;
/// A longer history loses its middle before it is summarised.
const MAX_SUMMARY_REQUESTS: usize = 6;
/// The size of one such request when the window is unknown.
const DEFAULT_CHUNK_BYTES: usize = 200_000;
const MIN_CHUNK_BYTES: usize = 500;

/// The compactor that a service has unless it is given another.
pub(crate) struct TrimThenSummarize;

#[async_trait]
impl Compactor for TrimThenSummarize {
    async fn shrink(&self, turn: &TurnContext, room: Option<usize>) -> Result<bool, ChatError> {
        let Some(room) = room else { return summarize(turn, 0, None).await };
        let size = || turn.history_sizes().iter().sum::<usize>();
        let before = size();
        // The latest quarter stays as it is, and at least the latest message or reply.
        let mut kept = 0;
        let fits = |size: &&usize| {
            kept += **size;
            kept <= room / 4
        };
        let keep = turn.history_sizes().iter().rev().take_while(fits).count().max(1);

        turn.trim(keep, STUB_BYTES);
        if size() > room / 2 {
            summarize(turn, keep, Some(room)).await?;
        }
        // What is left is the latest step, whose results alone are too much.
        let mut bytes = room / 4;
        while size() > room * 3 / 4 && bytes >= STUB_BYTES {
            turn.trim(0, bytes);
            bytes /= 2;
        }
        // Or its arguments are. A message from the user is never summarised before it is answered.
        if size() > room * 3 / 4 && turn.conversation().ends_with_reply() {
            summarize(turn, 0, Some(room)).await?;
        }
        Ok(size() < before)
    }
}

/// Replaces all but the last `keep` entries with a summary, if that is shorter.
async fn summarize(
    turn: &TurnContext,
    keep: usize,
    room: Option<usize>,
) -> Result<bool, ChatError> {
    let is_needed = room.is_some();
    let need = ModelNeed::new("summarize").prefer("default/summarize");
    let model = turn.model(&need).await?;
    let own_room = Window::new(model.info(), &ModelRequest::default()).room();
    let room = room.into_iter().chain(own_room).min().unwrap_or(2 * DEFAULT_CHUNK_BYTES);
    let mut chunk = room / 2;
    let summary_bytes = (room / 6).min(8000);
    let transcript = turn.history_text(keep, chunk / 2);
    let frame = summary_message(turn, "", room).await?;
    if !turn.conversation().is_shrunk_by(&SessionEvent::Compacted { keep, summary: frame }) {
        return Ok(false);
    }

    let transcript = text::keep_ends(&transcript, chunk * MAX_SUMMARY_REQUESTS);
    let mut rest = &*transcript;
    let mut summary = String::new();
    let mut requests = 0;
    while !rest.is_empty() && chunk >= MIN_CHUNK_BYTES && requests < 4 * MAX_SUMMARY_REQUESTS {
        requests += 1;
        let (piece, later) = rest.split_at(rest.floor_char_boundary(chunk));
        let words = (summary_bytes / 8).to_string();
        let focus = turn.summary_focus().unwrap_or_default();
        let values = [("summary", &*summary), ("words", &words), ("focus", focus)];
        let system = turn.render("compact-system", &values).await?;
        let mut request = ModelRequest::new(system.text, piece);
        request.caller = request.caller.with_prompt("compact-system", turn.prompts());
        match turn.ask_model(&need, &*model, request).await {
            Ok(reply) if reply.finish == FinishReason::Refusal => break,
            Ok(reply) if reply.message.text.trim().is_empty() => break,
            Ok(reply) => {
                summary = text::keep_ends(reply.message.text.trim(), summary_bytes).into_owned();
                rest = later;
            }
            Err(ChatError::Model(error)) if error.kind() == ModelErrorKind::Overflow => {
                chunk = piece.len() / 2;
            }
            Err(error) => return Err(error),
        }
    }
    if !rest.is_empty() {
        // A turn has to go on somehow. Someone who asked for a summary would rather keep it all.
        let problem = format!("{} gave no summary of the conversation", model.info().id);
        if !is_needed {
            return Err(ModelError::new(ModelErrorKind::BadReply, problem).into());
        }
        turn.notice(format!("{problem}, so the model keeps only an excerpt of the earlier part"));
        summary.extend(["\n", &text::keep_ends(rest, summary_bytes)]);
    }
    Ok(turn.summarize(keep, summary_message(turn, &summary, room).await?))
}

/// The task, the plan and the changed files come from the log, so no summary can lose them.
async fn summary_message(
    turn: &TurnContext,
    summary: &str,
    room: usize,
) -> Result<String, ChatError> {
    let (earlier, latest, plan, files) = if turn.is_sub_agent() {
        (String::new(), turn.message().model_text().to_owned(), String::new(), String::new())
    } else {
        let state = turn.state();
        let earlier = state.earlier_requests.trim_end().to_owned();
        let files = Vec::from_iter(state.changed_files.clone()).join(", ");
        (earlier, state.progress.requests.join("\n\n"), PlanStep::checklist(&state.plan), files)
    };
    let [earlier, latest, plan, files] =
        [&earlier, &latest, &plan, &files].map(|part| text::keep_ends(part, (room / 12).max(1000)));
    let note = match turn.options().mode {
        Mode::Default => "",
        mode => mode.name(),
    };
    let values = [
        ("summary", summary),
        ("earlier", &earlier),
        ("latest", &latest),
        ("plan", &plan),
        ("files", &files),
        ("mode", note),
        ("check", turn.options().check_command.as_deref().unwrap_or("")),
    ];
    Ok(turn.render("compact-result", &values).await?.text)
}
