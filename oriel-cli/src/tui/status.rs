//! The line below the input box.

use oriel::chat::{ApprovalMode, EditorContext, EditorStatus, Mode, SessionOptions, SessionStatus};

use super::line::{Line, Look};
use super::pieces::tokens;

/// In a narrow window it takes more rows, since each part matters.
pub(super) fn rows(
    status: &SessionStatus,
    options: &SessionOptions,
    editor: Option<&EditorStatus>,
    width: usize,
) -> Vec<Line> {
    let stands_out = |it_does, look| if it_does { look } else { Look::DIM };
    let context = status.context_tokens.map(|used| match status.context_window {
        Some(window) => {
            let percent = used.saturating_mul(100) / u64::from(window.max(1));
            (stands_out(percent >= 75, Look::YELLOW), format!("context {percent}%"))
        }
        None => (Look::DIM, format!("context {}", tokens(used))),
    });
    let editor = editor.map(|editor| match editor {
        _ if options.editor_context == EditorContext::Off => (Look::DIM, "editor off".to_owned()),
        EditorStatus::Selection { .. } => (Look::BLUE, editor.to_string()),
        _ => (Look::DIM, editor.to_string()),
    });
    let approval = match options.approval {
        ApprovalMode::Ask => Look::DIM,
        ApprovalMode::Auto => Look::YELLOW,
        _ => Look::RED,
    };
    let parts = [
        status.agent.as_ref().map(|id| (Look::CYAN, format!("@{id}"))),
        Some((Look::DIM, status.model.clone())),
        Some((
            stands_out(options.mode != Mode::Default, Look::CYAN),
            format!("mode {}", options.mode),
        )),
        Some((approval, format!("approval {}", options.approval))),
        context,
        editor,
        (status.files_to_review > 0)
            .then(|| (Look::YELLOW, format!("{} to /review", status.files_to_review))),
    ];
    let mut rows: Vec<Line> = Vec::new();
    for part in parts.into_iter().flatten().map(|(look, text)| Line::new(look, &text)) {
        match rows.pop_if(|last| last.width() + 3 + part.width() <= width) {
            Some(last) => rows.push(last.with(Look::DIM, " · ").then(&part)),
            None => rows.push(Line::spaces(2).then(&part)),
        }
    }
    rows
}
