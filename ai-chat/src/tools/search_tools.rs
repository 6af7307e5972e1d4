//! Lets a model find the tools that it needs among many, so that each request need not describe them all.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use ai_core::{
    Action, BoxError, Context, DynTool, Tool, ToolError, Variable, VariableValue, async_trait, text,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::{SEARCH_TOOLS, TurnContext};

const MAX_RESULTS: usize = 8;
/// Past this, those that were found first are no longer offered. OpenAI takes 128 in all.
const MAX_FOUND: usize = 64;
/// If their names take more, only the servers are named.
const MAX_NAME_BYTES: usize = 4000;

pub(super) struct SearchTools;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    /// Names of tools, or words for what they do.
    query: String,
}

#[async_trait]
impl Tool for SearchTools {
    type Input = Input;

    fn name(&self) -> &str {
        SEARCH_TOOLS
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-search_tools.prompttemplate")
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let turn = TurnContext::of(cx)?;
        let title = format!("Search the tools for {}", text::first_line(&input.query, 100));
        Ok(Action::read(title, async move {
            let best = best(&turn.asked().searchable, &input.query);
            if best.is_empty() {
                return Ok("No tool fits. Try other words, or a server's name.".into());
            }
            let found = &mut turn.choices().found_tools;
            found.retain(|name| best.iter().all(|tool| tool.name() != name));
            found.extend(best.iter().map(|tool| tool.name().to_owned()));
            found.drain(..found.len().saturating_sub(MAX_FOUND));
            let lines = best.iter().map(|it| {
                format!("- {}: {}\n", it.name(), text::first_line(it.description(), 200))
            });
            Ok(format!("You can now call these:\n{}", String::from_iter(lines)).into())
        }))
    }
}

/// The tools that `query` names, or else those that have most of its words. A rare word counts for more.
fn best(tools: &[Arc<dyn DynTool>], query: &str) -> Vec<Arc<dyn DynTool>> {
    let names: Vec<_> = query.split([' ', ',', '\n', '`']).collect();
    let named: Vec<_> = tools.iter().filter(|tool| names.contains(&tool.name())).cloned().collect();
    if !named.is_empty() {
        return named;
    }
    let texts: Vec<_> = tools
        .iter()
        .map(|it| (it.name().to_lowercase(), it.description().to_lowercase()))
        .collect();
    let mut scores = vec![0; tools.len()];
    for word in query
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|it| !it.is_empty())
        .take(32)
    {
        let word = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
        let weight = |(name, about): &(String, String)| {
            3 * usize::from(name.contains(word)) + usize::from(about.contains(word))
        };
        let count = texts.iter().filter(|it| weight(it) > 0).count().max(1);
        let rarity = 1 + (tools.len() / count).max(1).ilog2() as usize;
        scores.iter_mut().zip(&texts).for_each(|(score, text)| *score += weight(text) * rarity);
    }
    let mut ranked: Vec<_> =
        scores.into_iter().zip(tools).filter(|(score, _)| *score > 0).collect();
    ranked.sort_by_key(|(score, _)| Reverse(*score));
    ranked.into_iter().take(MAX_RESULTS).map(|(_, tool)| tool.clone()).collect()
}

pub(super) struct SearchableTools;

#[async_trait]
impl Variable for SearchableTools {
    fn name(&self) -> &str {
        "searchableTools"
    }

    fn description(&self) -> &str {
        "The tools that are too many to offer, and are searched for"
    }

    async fn resolve(&self, _: Option<&str>, cx: &Context) -> Result<VariableValue, BoxError> {
        let tools =
            cx.get::<TurnContext>().map(|turn| turn.asked().searchable.clone()).unwrap_or_default();
        let names: Vec<_> = tools.iter().map(|tool| tool.name()).collect();
        let all = names.join(", ");
        if all.len() <= MAX_NAME_BYTES {
            return Ok(all.into());
        }
        let mut counts = BTreeMap::<_, usize>::new();
        for name in names {
            *counts.entry(name.split("__").next().unwrap_or(name)).or_default() += 1;
        }
        let servers = counts.iter().map(|(server, count)| format!("{count} of {server}"));
        Ok(Vec::from_iter(servers).join(", ").into())
    }
}
