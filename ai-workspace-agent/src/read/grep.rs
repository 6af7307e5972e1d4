use std::fmt::Write;
use std::io;
use std::sync::Arc;

use ai_core::{Action, Context, Entry, Files, Tool, ToolError, WorkspacePath, async_trait, text};
use futures::{StreamExt, stream};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_LINES: usize = 200;
const MAX_CONTEXT: usize = 10;
const LINE_BYTES: usize = 300;
const PARALLEL_FILES: usize = 8;

pub(crate) struct Grep;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    /// A regular expression. Case is ignored unless it has capitals.
    #[serde(alias = "query")]
    pattern: String,
    /// A file or folder; by default the whole workspace.
    path: Option<String>,
    /// Only files that fit, such as `*.rs`.
    glob: Option<String>,
    /// Lines to show around each match.
    context: Option<usize>,
}

#[async_trait]
impl Tool for Grep {
    type Input = Input;

    fn name(&self) -> &str {
        "grep"
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-grep.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.files().is_ok()
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let files = cx.files()?.clone();
        let max_bytes = cx.output_limit();
        let path = files.resolve(input.path.as_deref().unwrap_or_default()).await?;
        let title = format!("Search {path} for {}", text::clip(&input.pattern, 100));
        Ok(Action::read(
            title,
            async move { Ok(search(&files, &path, input, max_bytes).await?.into()) },
        ))
    }
}

async fn search(
    files: &Files,
    path: &WorkspacePath,
    input: Input,
    max_bytes: usize,
) -> Result<String, ToolError> {
    let (matcher, note) = ai_support::blocking(move || matcher(&input.pattern)).await?;
    // Shared rather than cloned, since each clone builds its automaton anew.
    let matcher = Arc::new(matcher);
    let (paths, is_complete) = super::select(files, path, input.glob.as_deref()).await?;
    let context = input.context.unwrap_or(0).min(MAX_CONTEXT);
    let searches =
        paths.into_iter().map(|path| search_file(files.clone(), path, matcher.clone(), context));
    let mut results = stream::iter(searches.collect::<Vec<_>>()).buffered(PARALLEL_FILES);

    let mut out = String::new();
    let mut count = 0;
    let mut skipped = Vec::new();
    'files: while let Some(result) = results.next().await {
        for line in result.unwrap_or_else(|error| {
            skipped.push(error);
            Vec::new()
        }) {
            if count == MAX_LINES || out.len() + line.len() > max_bytes {
                out.push_str(
                    "[There are more. Narrow the search with path, glob or a longer pattern.]\n",
                );
                break 'files;
            }
            count += 1;
            out.extend([&line, "\n"]);
        }
    }
    if out.is_empty() {
        out.push_str("No matches.\n");
    }
    if let Some(first) = skipped.first() {
        _ = writeln!(out, "[{} file(s) were not searched. The first: {first}]", skipped.len());
    }
    out.extend(note.into_iter().chain((!is_complete).then_some(super::INCOMPLETE)));
    Ok(out)
}

/// Models often search for code such as `parse(` without escaping it, and mean just that.
fn matcher(pattern: &str) -> Result<(RegexMatcher, Option<&'static str>), ToolError> {
    if pattern.is_empty() {
        return Err(ToolError::new("the pattern is empty"));
    }
    let mut builder = RegexMatcherBuilder::new();
    builder.case_smart(true).multi_line(true).line_terminator(Some(b'\n'));
    match builder.build(pattern) {
        Ok(matcher) => Ok((matcher, None)),
        Err(error) => {
            let literal = builder.fixed_strings(true).build(pattern).map_err(|_| error)?;
            Ok((
                literal,
                Some(
                    "[That is no valid regular expression, so it was searched for as plain text.]",
                ),
            ))
        }
    }
}

async fn search_file(
    files: Files,
    path: WorkspacePath,
    matcher: Arc<RegexMatcher>,
    context: usize,
) -> Result<Vec<String>, ToolError> {
    let bytes = match files.entry(&path).await? {
        None => return Ok(Vec::new()),
        Some(Entry::File { size, .. }) if size <= Files::MAX_BYTES => {
            files.read_saved(&path).await?
        }
        // This says what is wrong with it.
        Some(_) => files.read(&path).await?,
    };
    ai_support::blocking(move || {
        let mut found = Found { name: path.name(), lines: Vec::new() };
        if let Some(file) = text::decode(&bytes) {
            let mut searcher =
                SearcherBuilder::new().before_context(context).after_context(context).build();
            searcher.search_slice(&*matcher, text::with_lf(&file.text).as_bytes(), &mut found)?;
        }
        Ok(found.lines)
    })
    .await
}

struct Found<'a> {
    name: &'a str,
    lines: Vec<String>,
}

impl Found<'_> {
    fn add(&mut self, separator: char, number: Option<u64>, bytes: &[u8]) -> io::Result<bool> {
        let name = self.name;
        let number = number.unwrap_or(0);
        let line = String::from_utf8_lossy(bytes);
        self.lines.push(format!(
            "{name}{separator}{number}{separator}{}",
            text::clip(line.trim_end(), LINE_BYTES)
        ));
        Ok(self.lines.len() <= MAX_LINES)
    }
}

impl Sink for Found<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.add(':', found.line_number(), found.bytes())
    }

    fn context(&mut self, _: &Searcher, around: &SinkContext<'_>) -> io::Result<bool> {
        self.add('-', around.line_number(), around.bytes())
    }
}
