//! What hooks have said, by their exit status and output.

use std::io;

use ai_chat::Decision;
use ai_core::{CommandEnd, ToolOutput, text};
use ai_terminal::ProgramOutput;
use serde_json::{Map, Value};

use super::config::{Event, Hook};

/// What stands between a hook's output and its errors in the record.
const ERRORS: &str = "\n[standard error]\n";
const MAX_TEXT_BYTES: usize = 10_000;

/// What all the hooks of one event want.
#[derive(Default)]
pub(super) struct Outcome {
    /// Why they object.
    pub(super) objections: Vec<String>,
    /// For the model.
    pub(super) context: Vec<String>,
    /// For the user.
    pub(super) notices: Vec<String>,
    pub(super) decision: Option<Decision>,
    pub(super) updated_input: Option<Map<String, Value>>,
    pub(super) ends_turn: bool,
}

/// A run as the transcript shows it. The outcome is read from this, so that a replay comes to the same.
pub(super) fn record(result: io::Result<ProgramOutput>) -> ToolOutput {
    let (status, output, errors) = match result {
        Ok(ProgramOutput { end: CommandEnd::Exited(status), output, errors, .. }) => {
            (format!("exit status {status}"), output, errors)
        }
        Ok(ProgramOutput { end: CommandEnd::TimedOut, errors, .. }) => {
            ("timed out".to_owned(), String::new(), errors)
        }
        Ok(ProgramOutput { errors, .. }) => ("ended by a signal".to_owned(), String::new(), errors),
        Err(error) => ("did not start".to_owned(), String::new(), error.to_string()),
    };
    let mut text = format!("{status}\n{}", output.trim());
    if !errors.trim().is_empty() || text.contains(ERRORS) {
        text.extend([ERRORS, errors.trim()]);
    }
    let mut record = ToolOutput::from(text);
    record.is_error = status != "exit status 0";
    record
}

impl Outcome {
    pub(super) fn add(&mut self, hook: &Hook, record: &str) {
        let (start, errors) = record.rsplit_once(ERRORS).unwrap_or((record, ""));
        let (status, output) = start.split_once('\n').unwrap_or((start, ""));
        let name = text::first_line(&hook.command, 80);
        let said =
            if errors.is_empty() { format!("the hook `{name}` objects") } else { fitted(errors) };
        let json = output.starts_with('{').then(|| serde_json::from_str::<Value>(output));
        match status {
            "" | "exit status 0" => {}
            "exit status 2" => self.objections.push(said),
            _ if hook.blocks_on_failure => {
                self.objections.push(format!("the hook `{name}` has failed ({status}). {errors}"))
            }
            _ => self.notices.push(format!(
                "the {} hook `{name}` has failed ({status}) {}",
                hook.event,
                text::first_line(errors, 300)
            )),
        }
        let takes_plain_output =
            matches!(hook.event, Event::SessionStart | Event::UserPromptSubmit);
        match json {
            Some(Ok(json)) => self.add_json(&json, &name),
            _ if takes_plain_output && status == "exit status 0" && !output.is_empty() => {
                self.context.push(fitted(output))
            }
            Some(Err(error)) => self.notices.push(format!(
                "the output of the hook `{name}` is ignored: it is not JSON ({error})"
            )),
            None => {}
        }
    }

    fn add_json(&mut self, json: &Value, name: &str) {
        let own = &json["hookSpecificOutput"];
        let text = |value: &Value| value.as_str().filter(|it| !it.trim().is_empty()).map(fitted);
        self.context.extend(text(&own["additionalContext"]));
        self.notices.extend(text(&json["systemMessage"]));
        if json["continue"] == false || own["decision"]["interrupt"] == true {
            self.ends_turn = true;
            self.notices.push(
                text(&json["stopReason"])
                    .unwrap_or_else(|| format!("the hook `{name}` has ended the turn")),
            );
        }
        if own.get("updatedToolOutput").is_some() {
            self.notices.push(format!(
                "the hook `{name}` wants to replace a tool's result, which Oriel does not do"
            ));
        }
        let updated =
            own["updatedInput"].as_object().or(own["decision"]["updatedInput"].as_object());
        self.updated_input = updated.cloned().or(self.updated_input.take());

        let reasons =
            [&own["permissionDecisionReason"], &own["decision"]["message"], &json["reason"]];
        let reason = reasons
            .into_iter()
            .find_map(text)
            .unwrap_or_else(|| format!("the hook `{name}` says so"));
        let decisions =
            [&own["permissionDecision"], &own["decision"]["behavior"], &json["decision"]];
        match decisions.into_iter().find_map(Value::as_str) {
            Some("deny" | "block") => self.objections.push(reason),
            Some("ask" | "defer") => self.decision = Some(Decision::Ask(reason)),
            Some("allow" | "approve") => _ = self.decision.get_or_insert(Decision::Sandbox),
            _ => {}
        }
    }

    pub(super) fn objection(&self) -> Option<String> {
        (!self.objections.is_empty()).then(|| self.objections.join("\n"))
    }
}

fn fitted(said: &str) -> String {
    text::keep_ends(&text::without_escapes(said), MAX_TEXT_BYTES).into_owned()
}
