use std::fmt::Write;
use std::io;
use std::sync::Arc;

use ai_core::{Action, Context, Entry, Files, Tool, ToolError, WorkspacePath, async_trait, text};
use futures::{StreamExt, stream};
use grep_matcher::Matcher;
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
    #[serde(alias = "include")]
    glob: Option<String>,
    /// Lines to show around each match.
    #[serde(alias = "-C", alias = "context_lines")]
    context: Option<usize>,
    /// Not offered, but models send it.
    #[serde(default, alias = "-i", alias = "case_insensitive")]
    #[schemars(skip)]
    ignore_case: bool,
    /// The same. Lines have their numbers anyway.
    #[serde(rename = "-n")]
    #[schemars(skip)]
    _numbers: Option<bool>,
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
    let has_escaped_bar = input.pattern.contains(r"\|");
    let (matcher, note) =
        ai_support::blocking(move || matcher(&input.pattern, input.ignore_case)).await?;
    // Shared rather than cloned, since each clone builds its automaton anew.
    let matcher = Arc::new(matcher);
    let (paths, is_complete) = super::select(files, path, input.glob.as_deref()).await?;
    let none_fits = paths.is_empty() && input.glob.is_some();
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
        out.extend(["No matches.\n", if none_fits { super::NONE_FITS } else { "" }]);
        if has_escaped_bar {
            out.push_str(
                "[Here `\\|` matches a bar. To find either of two texts, write `|` alone.]\n",
            );
        }
    }
    if let Some(first) = skipped.first() {
        _ = writeln!(out, "[{} file(s) were not searched. The first: {first}]", skipped.len());
    }
    out.extend(note.into_iter().chain((!is_complete).then_some(super::INCOMPLETE)));
    Ok(out)
}

/// Models often search for code such as `parse(` without escaping it, and mean just that.
fn matcher(
    pattern: &str,
    ignore_case: bool,
) -> Result<(RegexMatcher, Option<&'static str>), ToolError> {
    if pattern.is_empty() {
        return Err(ToolError::new("the pattern is empty"));
    }
    let mut builder = RegexMatcherBuilder::new();
    builder
        .case_smart(true)
        .case_insensitive(ignore_case)
        .multi_line(true)
        .line_terminator(Some(b'\n'));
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
        let mut found = Found { name: path.name(), matcher: &matcher, lines: Vec::new() };
        if let Some(file) = text::decode(&bytes) {
            let mut searcher =
                SearcherBuilder::new().before_context(context).after_context(context).build();
            searcher.search_slice(&*matcher, text::with_lf(&file.text).as_bytes(), &mut found)?;
        } else if matcher.is_match(&bytes)? {
            found.lines.push(format!("{path}: this binary file matches"));
        }
        Ok(found.lines)
    })
    .await
}

struct Found<'a> {
    name: &'a str,
    matcher: &'a RegexMatcher,
    lines: Vec<String>,
}

impl Found<'_> {
    fn add(&mut self, separator: char, number: Option<u64>, bytes: &[u8]) -> io::Result<bool> {
        let name = self.name;
        let number = number.unwrap_or(0);
        let line = String::from_utf8_lossy(bytes);
        // A line that has to be cut still shows its match.
        let far = self.matcher.find(line.as_bytes())?.filter(|found| found.end() > LINE_BYTES);
        let start =
            line.floor_char_boundary(far.map_or(0, |it| it.start().saturating_sub(LINE_BYTES / 3)));
        self.lines.push(format!(
            "{name}{separator}{number}{separator}{}{}",
            if start > 0 { "…" } else { "" },
            text::clip(line[start..].trim_end(), LINE_BYTES)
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
