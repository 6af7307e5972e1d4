use std::ops::Range;

use serde::Serialize;

use super::marker::FILE;
use super::{CommandInfo, Parser};

const MAX_COMPLETIONS: usize = 100;

/// Something that an input box can offer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct InputCompletion {
    /// The bytes of the input that it replaces.
    pub span: Range<usize>,
    /// What replaces them.
    pub text: String,
    /// One line about it.
    pub description: String,
}

impl InputCompletion {
    /// One of a front end's own.
    pub fn new(
        span: Range<usize>,
        text: impl Into<String>,
        description: impl Into<String>,
    ) -> Self {
        Self { span, text: text.into(), description: description.into() }
    }
}

fn word_before(input: &str, cursor: usize) -> Range<usize> {
    let before = &input[..input.floor_char_boundary(cursor)];
    before.trim_end_matches(|c: char| !c.is_whitespace()).len()..before.len()
}

impl Parser {
    pub(crate) async fn commands(&self) -> Vec<CommandInfo> {
        let info = |name: &str, description: &str, usage: &str| CommandInfo {
            acts_on_session: false,
            ..CommandInfo::new(name, usage, description)
        };
        let mut commands = self.session_commands.clone();
        let prompts = self.ai().prompts().await;
        for (name, (id, description)) in self.prompt_commands(&prompts) {
            let usage = prompts
                .metadata(&id)
                .ok()
                .and_then(|it| it.command_argument_hint)
                .unwrap_or_default();
            commands.push(info(&name, &description, &usage));
        }
        commands.extend(
            self.ai()
                .sourced_commands()
                .iter()
                .map(|it| info(it.name(), it.description(), it.usage())),
        );
        commands
    }

    pub(crate) async fn complete_path(&self, input: &str, cursor: usize) -> Vec<InputCompletion> {
        let span = word_before(input, cursor);
        let paths = self.arguments(FILE, &input[span.clone()]).await.into_iter();
        paths.map(|path| InputCompletion::new(span.clone(), path, "")).collect()
    }

    /// The arguments that `variable` offers for `typed`, as they are written in a message.
    async fn arguments(&self, variable: &str, typed: &str) -> Vec<String> {
        let Some(variable) = self.ai().variable(variable) else { return Vec::new() };
        let arguments = variable.complete(typed.trim_start_matches('"'), &self.cx).await;
        let written = |it: String| if it.contains(' ') { format!("\"{it}\"") } else { it };
        arguments.into_iter().map(written).collect()
    }

    pub(crate) async fn complete(&self, input: &str, cursor: usize) -> Vec<InputCompletion> {
        let Range { start, end } = word_before(input, cursor);
        let before = &input[..end];
        let mut word = before[start..].chars();
        let (Some(sigil), typed) = (word.next(), word.as_str()) else { return Vec::new() };
        let ai = self.ai();
        let pair = |name: &str, description: &str| {
            (name.to_owned(), description.lines().next().unwrap_or_default().to_owned())
        };

        let argument_of = typed.split_once(':').filter(|_| sigil == '#');
        let mut options: Vec<(String, String)> = match (sigil, argument_of) {
            ('#', Some((name, prefix))) => {
                let arguments = self.arguments(name, prefix).await.into_iter();
                arguments.map(|argument| (format!("{name}:{argument}"), String::new())).collect()
            }
            ('#', None) => {
                ai.variables().iter().map(|it| pair(it.name(), it.description())).collect()
            }
            ('@', _) => {
                let prompts = ai.prompts().await;
                let enabled = self
                    .all_agents(&prompts)
                    .filter(|(id, _)| ai.models().check_enabled(id).is_ok());
                enabled.map(|(id, description)| pair(id, description)).collect()
            }
            ('~', _) => ai
                .tools()
                .iter()
                .chain(&ai.sourced_tools())
                .map(|it| pair(it.name(), it.description()))
                .collect(),
            ('/', _) => {
                let commands = self.commands().await.into_iter();
                let commands =
                    commands.filter(|it| !it.acts_on_session || before[..start].trim().is_empty());
                let described = commands.map(|it| match it.usage.as_str() {
                    "" => (it.name, it.description),
                    usage => (it.name, format!("{}: {usage}", it.description)),
                });
                described.collect()
            }
            _ => Vec::new(),
        };
        if sigil == '@' {
            options.extend(ai.tool_sources().iter().flat_map(|source| source.resources()));
        }
        if argument_of.is_none() {
            options.retain(|(name, _)| name.to_lowercase().starts_with(&typed.to_lowercase()));
        }
        if sigil == '@' {
            let paths = self.arguments(FILE, typed).await;
            options.extend(paths.into_iter().map(|path| (path, String::new())));
        }
        // Enter then sends what is complete already.
        options.sort_by_key(|(name, _)| name != typed);
        let completion = |(name, description)| InputCompletion {
            span: start..before.len(),
            text: format!("{sigil}{name}"),
            description,
        };
        options.into_iter().take(MAX_COMPLETIONS).map(completion).collect()
    }
}
