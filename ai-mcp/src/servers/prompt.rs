//! A server's prompt as a slash command.

use ai_core::{BoxError, Context, SlashCommand, async_trait, text};
use rmcp::ServiceError;
use rmcp::model::{GetPromptRequestParams, Prompt, PromptArgument};
use serde_json::{Map, Value};

use super::server::Link;
use super::{content, names};

pub(crate) struct McpPrompt {
    link: Link,
    own_name: String,
    name: String,
    description: String,
    usage: String,
    arguments: Vec<PromptArgument>,
}

impl McpPrompt {
    pub(crate) fn new(link: &Link, prompt: Prompt) -> Self {
        let arguments = prompt.arguments.unwrap_or_default();
        let description = prompt.description.unwrap_or_default();
        let shown = |it: &PromptArgument| {
            if it.required == Some(true) { it.name.clone() } else { format!("[{}]", it.name) }
        };
        Self {
            link: link.clone(),
            name: names::command(&link.config.name, &prompt.name),
            own_name: prompt.name,
            description: text::clip(description.lines().next().unwrap_or_default(), 200)
                .into_owned(),
            usage: arguments.iter().map(shown).collect::<Vec<_>>().join(" "),
            arguments,
        }
    }

    /// Words go to the arguments by `name=value`, or else in order. The last takes all that are left.
    fn bind(&self, given: &str) -> Result<(Map<String, Value>, Vec<String>), String> {
        let mut values = Map::new();
        let mut rest = Vec::new();
        for word in words(given) {
            match word
                .split_once('=')
                .filter(|(name, _)| self.arguments.iter().any(|it| it.name == *name))
            {
                Some((name, value)) => _ = values.insert(name.to_owned(), value.into()),
                None => rest.push(word),
            }
        }
        let open: Vec<_> =
            self.arguments.iter().filter(|it| !values.contains_key(&it.name)).collect();
        for (index, argument) in open.iter().enumerate() {
            let count = if index + 1 == open.len() { rest.len() } else { rest.len().min(1) };
            if count > 0 {
                values.insert(
                    argument.name.clone(),
                    rest.drain(..count).collect::<Vec<_>>().join(" ").into(),
                );
            } else if argument.required == Some(true) {
                return Err(format!(
                    "`{}` is missing; usage: /{} {}",
                    argument.name, self.name, self.usage
                ));
            }
        }
        Ok((values, rest))
    }
}

/// Only a pair of double quotes groups words. An apostrophe, a `#` or a path's backslash is text.
fn words(given: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = None::<String>;
    let mut quotes = given.matches('"').count();
    let mut is_quoted = false;
    for c in given.chars() {
        if c == '"' && (is_quoted || quotes > 1) {
            quotes -= 1;
            is_quoted = !is_quoted;
            word.get_or_insert_default();
        } else if c.is_whitespace() && !is_quoted {
            words.extend(word.take());
        } else {
            word.get_or_insert_default().push(c);
        }
    }
    words.extend(word);
    words
}

#[async_trait]
impl SlashCommand for McpPrompt {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn usage(&self) -> &str {
        &self.usage
    }

    async fn expand(&self, arguments: &str, _: &Context) -> Result<String, BoxError> {
        let (values, rest) = self.bind(arguments)?;
        let timeout = self.link.config.call_time;
        let asked = self
            .link
            .peer
            .get_prompt(GetPromptRequestParams::new(&self.own_name).with_arguments(values));
        let answer = tokio::time::timeout(timeout, asked)
            .await
            .unwrap_or(Err(ServiceError::Timeout { timeout }));
        let answer = serde_json::to_value(answer.map_err(|error| self.link.describe(&error))?)?;
        let said = content::text(
            answer["messages"].as_array().into_iter().flatten().map(|it| &it["content"]),
        );
        // Words that the prompt has no place for are still the user's.
        Ok(if rest.is_empty() { said } else { format!("{said}\n\n{}", rest.join(" ")) })
    }
}
