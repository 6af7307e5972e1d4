//! The index as a tool and as variables.

use std::fmt::Write;

use ai_core::{
    Action, AiBuilder, Attachment, BoxError, Context, Tool, ToolError, ToolOutput, Variable,
    VariableValue, async_trait,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::index::blocking;
use crate::{CodeIndex, Hit, IndexError, SearchRequest};

const MAX_HITS: usize = 8;
/// What one search puts before a model, unless its output limit is lower.
const MAX_BYTES: usize = 12_000;
/// Less of a hit than this says nothing.
const MIN_HIT_BYTES: usize = 900;
const MAX_DEFINITIONS: usize = 4;
const MAX_COMPLETIONS: usize = 100;
const OUTLINE_TOKENS: usize = 1500;

/// Adds the `search_code` tool, the variables `codebase`, `symbol` and `outline`, and the prompt
/// for descriptions.
pub fn register(ai: AiBuilder, index: &CodeIndex) -> AiBuilder {
    ai.prompt("index-describe", include_str!("../prompts/index-describe.prompttemplate"))
        .tool(SearchCode(index.clone()))
        .variable(Codebase(index.clone()))
        .variable(SymbolVariable(index.clone()))
        .variable(Outline(index.clone()))
}

/// The best hits, cut down so that together they fit.
async fn within(hits: Vec<Hit>, max_bytes: usize) -> Result<Vec<Hit>, IndexError> {
    blocking(move || Ok(excerpts(&hits, max_bytes))).await
}

fn excerpts(hits: &[Hit], max_bytes: usize) -> Vec<Hit> {
    let count = hits.len().min(max_bytes / MIN_HIT_BYTES).max(1);
    let mut room = max_bytes;
    let cut = |(index, hit): (usize, &Hit)| {
        // The first gets a double share, and what a short one leaves goes to the next.
        let left = count - index;
        let share = if index == 0 { 2 * room / (left + 1) } else { room / left };
        let heading = hit.place().len() + hit.symbol.as_ref().map_or(0, String::len) + 4;
        let hit = hit.excerpt(usize::MAX, share.saturating_sub(heading));
        room = room.saturating_sub(heading + hit.numbered().len());
        hit
    };
    hits.iter().take(count).enumerate().map(cut).collect()
}

fn attachments(hits: &[Hit]) -> VariableValue {
    let attachment = |hit: &Hit| {
        // Cut from the middle of a function, the lines do not say which.
        let is_unnamed = |symbol: &&str| {
            symbol.rsplit([':', '.']).next().is_some_and(|name| !hit.text.contains(name))
        };
        let name = match hit.symbol.as_deref().filter(is_unnamed) {
            Some(symbol) => format!("{} in {symbol}", hit.place()),
            None => hit.place(),
        };
        let mut attachment = Attachment::text(name, hit.numbered());
        attachment.source = Some(hit.seen());
        attachment
    };
    VariableValue::Attachments(hits.iter().map(attachment).collect())
}

struct SearchCode(CodeIndex);

#[derive(Deserialize, JsonSchema)]
struct Input {
    query: String,
    /// Only below this folder.
    path: Option<String>,
}

#[async_trait]
impl Tool for SearchCode {
    type Input = Input;

    fn name(&self) -> &str {
        "search_code"
    }

    fn description(&self) -> &str {
        include_str!("../prompts/tool-search_code.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.files().is_ok()
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let title = format!("Search for {}", ai_core::text::clip(input.query.trim(), 100));
        let index = self.0.clone();
        let cx = cx.clone();
        let mut request = SearchRequest::from(input.query);
        request.limit = MAX_HITS;
        if let Some(path) = input.path.filter(|path| !path.trim().is_empty()) {
            let files = cx.files()?;
            let path = cx.files()?.resolve(path).await?;
            files
                .entry(&path)
                .await?
                .ok_or_else(|| ai_core::FileError::NotFound(path.to_string()))?;
            request.below = Some(path);
        }
        Ok(Action::read(title, async move {
            let found = index.search(request, &cx).await;
            let found = found.map_err(|error| {
                ToolError::new(format!("{error}. grep works without the index"))
            })?;
            let mut output = ToolOutput::default();
            let hits = within(found.hits, cx.output_limit().min(MAX_BYTES)).await?;
            for hit in &hits {
                let heading =
                    format!("{} {}", hit.place(), hit.symbol.as_deref().unwrap_or_default());
                _ = writeln!(output.text, "{}\n{}", heading.trim_end(), hit.numbered());
                output.seen.insert(0, hit.seen());
            }
            if hits.is_empty() {
                output.text.push_str("Nothing matches. Try other words, or grep.\n");
            }
            found.notes.iter().for_each(|note| _ = writeln!(output.text, "[Note: {note}.]"));
            output.notice = (!found.notes.is_empty()).then(|| found.notes.join("; "));
            Ok(output)
        }))
    }
}

struct Codebase(CodeIndex);

#[async_trait]
impl Variable for Codebase {
    fn name(&self) -> &str {
        "codebase"
    }

    fn description(&self) -> &str {
        "Attaches the code that best fits the message, or #codebase:\"QUERY\""
    }

    fn is_slow(&self) -> bool {
        true
    }

    async fn resolve(
        &self,
        argument: Option<&str>,
        cx: &Context,
    ) -> Result<VariableValue, BoxError> {
        let query =
            argument.or(cx.message()).ok_or("give a query, as in #codebase:\"retry policy\"")?;
        let mut request = SearchRequest::from(query);
        request.limit = MAX_HITS;
        let hits = self.0.search(request, cx).await?.hits;
        if hits.is_empty() {
            return Err("nothing in the workspace matches".into());
        }
        Ok(attachments(&within(hits, cx.output_limit().min(MAX_BYTES)).await?))
    }
}

struct SymbolVariable(CodeIndex);

#[async_trait]
impl Variable for SymbolVariable {
    fn name(&self) -> &str {
        "symbol"
    }

    fn description(&self) -> &str {
        "Attaches the definition of a function or type: #symbol:NAME"
    }

    fn is_slow(&self) -> bool {
        true
    }

    async fn resolve(
        &self,
        argument: Option<&str>,
        cx: &Context,
    ) -> Result<VariableValue, BoxError> {
        let name = argument.ok_or("name it, as in #symbol:Parser")?;
        let hits = self.0.definitions(name, MAX_DEFINITIONS, cx).await?;
        if hits.is_empty() {
            let start = &name[..name.floor_char_boundary(2)];
            let known = self.0.names(start, 2000, cx).await?;
            let near = ai_support::nearest(name, known.iter().map(String::as_str));
            let hint = near.map_or_else(String::new, |near| format!("; did you mean {near}?"));
            return Err(format!("nothing in the workspace defines {name}{hint}").into());
        }
        Ok(attachments(&within(hits, cx.output_limit()).await?))
    }

    async fn complete(&self, prefix: &str, cx: &Context) -> Vec<String> {
        self.0.names(prefix, MAX_COMPLETIONS, cx).await.unwrap_or_default()
    }
}

struct Outline(CodeIndex);

#[async_trait]
impl Variable for Outline {
    fn name(&self) -> &str {
        "outline"
    }

    fn description(&self) -> &str {
        "Attaches the workspace's main definitions; #outline:TOKENS sets how many"
    }

    fn is_slow(&self) -> bool {
        true
    }

    async fn resolve(
        &self,
        argument: Option<&str>,
        cx: &Context,
    ) -> Result<VariableValue, BoxError> {
        let tokens = argument.map_or(Ok(OUTLINE_TOKENS), str::parse);
        let tokens = tokens.map_err(|_| "give a number of tokens, as in #outline:2000")?;
        let outline = self.0.outline(tokens.min(cx.output_limit() / 3), cx).await?;
        Ok(Attachment::text("outline", outline).into())
    }
}
