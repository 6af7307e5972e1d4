use std::ops::Range;

use serde::Serialize;

use super::parse::FILE;
use crate::ChatService;
use crate::session::COMMANDS;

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

/// A slash command, for a menu.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CommandInfo {
    /// Without the slash.
    pub name: String,
    /// One line about it.
    pub description: String,
    /// What follows the name; empty if nothing does.
    pub usage: String,
    /// It is for [`Session::command`](crate::Session::command), and no part of a message.
    pub acts_on_session: bool,
}

fn word_before(input: &str, cursor: usize) -> Range<usize> {
    let before = &input[..input.floor_char_boundary(cursor)];
    before.trim_end_matches(|c: char| !c.is_whitespace()).len()..before.len()
}

impl ChatService {
    /// The slash commands: the session's own, then prompts, then those of tool sources as last known.
    pub async fn commands(&self) -> Vec<CommandInfo> {
        let info = |name: &str, description: &str, usage: &str, acts_on_session| {
            let description = description.lines().next().unwrap_or_default().to_owned();
            CommandInfo {
                name: name.to_owned(),
                description,
                usage: usage.to_owned(),
                acts_on_session,
            }
        };
        let own =
            COMMANDS.iter().filter(|(name, ..)| *name != "ide" || self.ai().editor().is_some());
        let mut commands: Vec<_> =
            own.map(|(name, usage, description)| info(name, description, usage, true)).collect();
        let prompts = self.ai().prompts().await;
        for (name, (id, description)) in super::prompt_commands(&prompts) {
            let usage = prompts
                .metadata(&id)
                .ok()
                .and_then(|it| it.command_argument_hint)
                .unwrap_or_default();
            commands.push(info(&name, &description, &usage, false));
        }
        commands.extend(
            self.ai()
                .sourced_commands()
                .iter()
                .map(|it| info(it.name(), it.description(), it.usage(), false)),
        );
        commands
    }

    /// Completions for the word that ends at byte `cursor` of `input`, as a path in the workspace.
    pub async fn complete_path(&self, input: &str, cursor: usize) -> Vec<InputCompletion> {
        let span = word_before(input, cursor);
        let paths = self.arguments(FILE, &input[span.clone()]).await.into_iter();
        paths.map(|path| InputCompletion::new(span.clone(), path, "")).collect()
    }

    /// As they are written in a message.
    async fn arguments(&self, variable: &str, typed: &str) -> Vec<String> {
        let Some(variable) = self.ai().variable(variable) else { return Vec::new() };
        let arguments = variable.complete(typed.trim_start_matches('"'), &self.context()).await;
        let written = |it: String| if it.contains(' ') { format!("\"{it}\"") } else { it };
        arguments.into_iter().map(written).collect()
    }

    /// Completions for the marker that ends at byte `cursor` of `input`. After `@`, agents come before paths.
    pub async fn complete(&self, input: &str, cursor: usize) -> Vec<InputCompletion> {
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
            ('@', _) => self
                .roster()
                .await
                .enabled()
                .map(|it| pair(&it.spec().id, &it.spec().description))
                .collect(),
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
