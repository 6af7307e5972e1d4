//! Resolves a request's markers. What they stand for is not scanned again.

use std::ops::Range;

use ai_core::{Attachment, Context, VariableValue};

use super::marker::FILE;
use super::parse::MAX_MARKERS;
use super::{ChatRequest, Input, Marker, MarkerKind, Parser, folder_note};
use crate::log::{ChatError, SelectionReason};

const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// A request whose markers are being resolved.
struct Draft {
    cx: Context,
    input: Input,
    /// What the model is to read, so far.
    text: String,
    /// Where that holds the name of a slow variable, which says nothing of what to look for.
    slow_names: Vec<Range<usize>>,
}

impl Parser {
    pub(crate) async fn compose(&self, request: ChatRequest) -> Result<Input, ChatError> {
        let typed = request.text.clone();
        let mut input = Input::plain(request);
        check_size(&typed, &input.message.attachments)?;
        // A marker may name what only a server knows.
        if typed.split_whitespace().any(|word| word.starts_with(['/', '~'])) {
            input.source_notices = self.ai().refresh_sources().await;
        }
        let markers = self.parse(&typed).await;
        if markers.len() > MAX_MARKERS {
            let problem = "the message has more than 256 markers; put pasted text in a code fence";
            return Err(ChatError::Invalid(problem.to_owned()));
        }
        let (notify, notices) = std::sync::mpsc::channel();
        let cx = self.cx.clone().with_notices(move |text| _ = notify.send(text.to_owned()));
        let mut draft = Draft { cx, input, text: String::new(), slow_names: Vec::new() };
        let mut done = 0;
        for Marker { span, kind } in markers {
            draft.text.push_str(&typed[done..span.start]);
            done = span.end;
            match kind {
                MarkerKind::Agent(id) => {
                    draft.input.agent = Some((id, SelectionReason::Mentioned));
                    if draft.text.trim().is_empty() {
                        done = typed.len() - typed[done..].trim_start_matches(' ').len();
                    } else {
                        // Inside a sentence, it is one of its words.
                        done = span.start;
                    }
                }
                MarkerKind::Tool(name) => {
                    draft.text.push_str(&name);
                    draft.input.tools.push(name);
                }
                MarkerKind::Command { prompt, arguments } => {
                    draft.add_command(self, &prompt, &arguments).await?
                }
                MarkerKind::Variable { name, argument } => {
                    let end = draft.text.len();
                    let written = &typed[span];
                    draft.add_variable(name, argument, written).await;
                    if may_be_code(written) {
                        draft.text.replace_range(end.., written);
                    }
                }
            }
            check_size(&draft.text, &draft.input.message.attachments)?;
        }
        draft.text.push_str(&typed[done..]);
        draft.input.warnings.extend(notices.try_iter());
        #[cfg(feature = "pictures")]
        draft
            .input
            .warnings
            .extend(super::pictures::fit(&mut draft.input.message.attachments).await);
        draft.finish()
    }
}

impl Draft {
    async fn add_command(
        &mut self,
        parser: &Parser,
        id: &str,
        arguments: &str,
    ) -> Result<(), ChatError> {
        let ai = self.cx.ai();
        if let Some(command) = ai.sourced_commands().iter().find(|it| it.name() == id) {
            let expanded = command.expand(arguments, &self.cx).await;
            self.text += &expanded.map_err(|error| ChatError::Invalid(error.to_string()))?;
            return Ok(());
        }
        let prompts = parser.prompts().await;
        let resolved = prompts.render_command(id, arguments, &self.cx).await?;
        if self.input.agent.is_none() {
            let names = prompts.metadata(id)?.command_agents;
            let mut meant_for = names.iter().filter_map(|name| parser.agent(name, &prompts));
            let agent = meant_for.find(|id| ai.models().check_enabled(id).is_ok());
            self.input.agent = agent.map(|id| (id, SelectionReason::Routed));
        }
        let is_plain = prompts.is_plain(id);
        if is_plain && prompts.raw(id)?.contains("!`") {
            self.text += &parser.with_outputs(&resolved.text).await;
        } else {
            self.text += &resolved.text;
        }
        if let Some(skill) = prompts.skills().iter().find(|skill| skill.prompt == id) {
            self.text.extend(["\n\n", &folder_note(skill)]);
        }
        // Words that the template has no place for are still the user's.
        if !prompts.takes_arguments(id, arguments) {
            self.text.extend(["\n\n", arguments]);
        }
        if is_plain {
            self.attach_mentioned(parser, &format!("{}\n{arguments}", resolved.text)).await;
        }
        self.input.tools.extend_from_slice(&resolved.tools);
        self.input.warnings.extend_from_slice(&resolved.warnings);
        self.input.prompts.push(resolved);
        Ok(())
    }

    /// Attaches the files that `text` names with `@`.
    async fn attach_mentioned(&mut self, parser: &Parser, text: &str) {
        let end = self.text.len();
        for Marker { span, kind } in parser.parse(text).await.into_iter().take(MAX_MARKERS) {
            if let MarkerKind::Variable { name, argument } = kind
                && name == FILE
                && text[span.clone()].starts_with('@')
            {
                self.add_variable(name, argument, &text[span]).await;
            }
        }
        // Their names are in the text already.
        self.text.truncate(end);
    }

    async fn add_variable(&mut self, name: String, argument: Option<String>, written: &str) {
        let Some(variable) = self.cx.ai().variable(&name) else { return };
        if variable.is_slow() {
            // `#symbol:Parser` reads as `Parser`.
            let word = argument.as_deref().filter(|it| it.parse::<u64>().is_err());
            if word.is_none() {
                self.slow_names.push(self.text.len()..self.text.len() + name.len());
            }
            self.text.push_str(word.unwrap_or(&name));
            let wanted = (name, argument);
            if !self.input.slow.wanted.contains(&wanted) {
                self.input.slow.wanted.push(wanted);
            }
            return;
        }
        match variable.resolve(argument.as_deref(), &self.cx).await {
            Ok(VariableValue::Text(value)) => self.text.push_str(&value),
            Ok(value) => {
                for (index, attachment) in value.into_attachments(&name).into_iter().enumerate() {
                    self.text.extend([if index > 0 { ", " } else { "" }, &attachment.name]);
                    if !self.input.message.attachments.contains(&attachment) {
                        self.input.message.attachments.push(attachment);
                    }
                }
            }
            Err(error) => {
                self.text.push_str(written);
                self.input.warnings.push(format!("{written} is sent as text: {error}"));
            }
        }
    }

    fn finish(self) -> Result<Input, ChatError> {
        let Self { mut input, text, slow_names, .. } = self;
        if text.trim().is_empty() && input.message.attachments.is_empty() {
            // An agent such as `@todos` may need no more than its name.
            return match input.agent {
                Some(_) => Ok(input),
                None => Err(ChatError::Invalid(
                    "the message is empty; say what you would like".to_owned(),
                )),
            };
        }
        if !input.slow.wanted.is_empty() {
            input.slow.message.clone_from(&text);
            slow_names
                .into_iter()
                .rev()
                .for_each(|name| input.slow.message.replace_range(name, ""));
        }
        input.message.resolved = (text != input.message.input).then_some(text);
        Ok(input)
    }
}

/// Whether a mention such as `@cache` may as well be a decorator or a tag, which has to keep its `@`.
fn may_be_code(written: &str) -> bool {
    let is_word = |name: &str| name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    written.strip_prefix('@').is_some_and(is_word)
}

fn check_size(text: &str, attachments: &[Attachment]) -> Result<(), ChatError> {
    let size = |it: &Attachment| it.text.len() + it.image.as_ref().map_or(0, |it| it.base64.len());
    if text.len() + attachments.iter().map(size).sum::<usize>() <= MAX_MESSAGE_BYTES {
        return Ok(());
    }
    let problem =
        "the message is over 32 MiB with its attachments; name a file for the agent to read";
    Err(ChatError::Invalid(problem.to_owned()))
}
