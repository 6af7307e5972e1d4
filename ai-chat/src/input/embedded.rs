//! What a skill or one of Claude Code's commands asks to have put into its text.

use ai_core::{Effect, Preview, Skill, ToolCall, text};
use serde_json::json;

use super::Parser;
use crate::approval::{PendingCall, Ruling};
use crate::log::Mode;

const MAX_COMMANDS: usize = 32;

/// A skill names its scripts relative to its own folder.
pub(crate) fn folder_note(skill: &Skill) -> String {
    format!("(Its folder is {}.)", skill.folder.display())
}

impl Parser {
    /// `text` with each `` !`command` `` replaced by its output. A cloned project can have written those, so
    /// one that would need approval is left for the model to call.
    pub(super) async fn with_outputs(&self, text: &str) -> String {
        let mut out = String::new();
        let mut rest = text;
        for _ in 0..MAX_COMMANDS {
            let Some((before, line, after)) = next_command(rest) else { break };
            out.push_str(before);
            out += &match self.output_of(line).await {
                Some(output) => format!("`{line}` gives:\n{}\n", text::fenced(&output)),
                None => format!("(run `{line}` to see this)"),
            };
            rest = after;
        }
        out + rest
    }

    async fn output_of(&self, line: &str) -> Option<String> {
        let call = ToolCall::new("", "run_command", json!({ "command": line }));
        let action =
            self.ai().tool(&call.name)?.prepare(call.arguments.clone(), &self.cx).await.ok()?;
        let preview = action.preview().clone();
        let pending =
            PendingCall { call: &call, title: line, effect: Effect::Execute, preview: &preview };
        // As in plan mode, whatever the user has allowed: no turn has begun that could undo a change.
        match (self.approver.as_ref()?.rule(&pending, Mode::Plan, &[]), &preview) {
            (Ruling::Run(permit), Preview::Command(_)) => {
                Some(action.run(None, permit).await.ok()?.text)
            }
            _ => None,
        }
    }
}

/// The text before the first command, its line, and the text after it.
fn next_command(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices("!`").find_map(|(at, _)| {
        let starts_word = text[..at].chars().next_back().is_none_or(char::is_whitespace);
        let (line, after) = text[at + 2..].split_once('`')?;
        (starts_word && !line.trim().is_empty() && !line.contains('\n')).then_some((
            &text[..at],
            line,
            after,
        ))
    })
}
