//! A session for people to read. Only the model's answers are Markdown; all other text stays text.

use ai_chat::{Outcome, ResponsePart, StepStatus, ToolStatus, Transcript, UserMessage};
use ai_core::text::{self, fenced};

use super::Recording;

const MAX_OUTPUT_BYTES: usize = 4000;

impl Recording {
    /// What the model read and changed, and then the turns that have not been taken back.
    pub fn to_markdown(&self) -> String {
        let header = &self.session;
        let mut transcript = Transcript::default();
        self.records.iter().for_each(|record| transcript.apply(&record.event));
        let list = |names: &[String]| {
            if names.is_empty() {
                "nothing".to_owned()
            } else {
                names.iter().map(|it| code(it)).collect::<Vec<_>>().join(", ")
            }
        };
        let commands: Vec<_> = transcript
            .turns()
            .iter()
            .flat_map(|turn| &turn.report.commands)
            .map(|it| it.command.clone())
            .collect();
        let mut blocks = vec![
            format!("# Session {}: {}", header.id, code(&header.title)),
            format!(
                "- Workspace: {}\n- Read: {}\n- Changed: {}\n- Ran: {}",
                code(&header.workspace),
                list(&self.read),
                list(&self.changed),
                list(&commands)
            ),
        ];
        for turn in transcript.turns() {
            blocks.push(format!("## Turn {}", turn.number));
            message(&turn.message, &mut blocks);
            blocks.push(format!(
                "**{}**",
                code(&format!("@{}", turn.agent.as_deref().unwrap_or("agent")))
            ));
            parts(turn.parts(), &mut blocks);
            let ending = turn
                .outcome
                .as_ref()
                .filter(|it| !matches!(it, Outcome::Done | Outcome::Failed { .. }));
            blocks.extend(ending.map(|outcome| format!("Ended: {outcome}.")));
        }
        blocks.join("\n\n") + "\n"
    }
}

fn message(message: &UserMessage, blocks: &mut Vec<String>) {
    blocks.extend(["**You**".to_owned(), fenced(&message.input)]);
    blocks.extend(message.attachments.iter().map(|it| format!("Attached {}", code(&it.name))));
}

fn parts(all: &[ResponsePart], blocks: &mut Vec<String>) {
    let output =
        |text: &str| fenced(&text::keep_ends(&text::without_escapes(text), MAX_OUTPUT_BYTES));
    let tagged = |language: &str, text: &str| {
        fenced(text).replacen('\n', &format!("{}\n", language.replace('`', "")), 1)
    };
    for part in all {
        match part {
            ResponsePart::Markdown(said) => blocks.push(said.trim().to_owned()),
            ResponsePart::Code { language, code, .. } => blocks.push(tagged(language, code)),
            ResponsePart::Reasoning(thought) => {
                blocks.extend(["Reasoning:".to_owned(), fenced(thought)])
            }
            ResponsePart::ToolCall(call) => {
                let status = call
                    .status
                    .filter(|it| *it != ToolStatus::Done)
                    .map(|it| format!(" ({it})"))
                    .unwrap_or_default();
                blocks.push(format!("Tool: {}{status}", code(&call.title)));
                parts(call.parts(), blocks);
                blocks.push(output(&call.output));
            }
            ResponsePart::Changes(files) => {
                blocks.extend(files.iter().flat_map(|it| {
                    [format!("Changed {}:", code(&it.path)), tagged("diff", &it.diff)]
                }))
            }
            ResponsePart::Plan(steps) => {
                let line = |it: &ai_chat::PlanStep| {
                    format!(
                        "- [{}] {}",
                        if it.status == StepStatus::Completed { 'x' } else { ' ' },
                        code(&it.step)
                    )
                };
                blocks.push(steps.iter().map(line).collect::<Vec<_>>().join("\n"));
            }
            ResponsePart::Notice(text) => blocks.push(format!("Note: {}", code(text))),
            ResponsePart::Activity { title, .. } => blocks.push(code(title)),
            ResponsePart::Error(text) => blocks.push(format!("Error: {}", code(text))),
            ResponsePart::Steering(added) => message(added, blocks),
            ResponsePart::Attachment(it) => blocks.push(format!("Attached {}", code(&it.name))),
            ResponsePart::Custom { kind, data, .. } => {
                blocks.extend([format!("{}:", code(kind)), tagged("json", &format!("{data:#}"))])
            }
            _ => {}
        }
    }
    blocks.retain(|block| !block.is_empty());
}

/// `text` as a code span on one line.
fn code(text: &str) -> String {
    let ticks = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let pad = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{}{pad}{ticks}", text.replace(['\r', '\n'], " "))
}
