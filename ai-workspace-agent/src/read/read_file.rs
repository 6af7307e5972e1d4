use std::fmt::Write;

use ai_core::{
    Action, Attachment, Context, FileError, Image, Page, SeenFile, Tool, ToolError, ToolOutput,
    async_trait, text,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::MAX_CHOICES;
use crate::edit::lines;

const DEFAULT_LINES: usize = 2000;

pub(crate) struct ReadFile;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    #[serde(alias = "file_path", alias = "file")]
    path: String,
    /// The first line to read, from 1.
    #[serde(alias = "start_line")]
    offset: Option<usize>,
    /// How many lines.
    limit: Option<usize>,
    /// Not offered, but models send it.
    #[schemars(skip)]
    end_line: Option<usize>,
}

#[async_trait]
impl Tool for ReadFile {
    type Input = Input;

    fn name(&self) -> &str {
        "read_file"
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-read_file.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.files().is_ok()
    }

    /// Small models make paths up.
    async fn narrow(&self, cx: &Context) -> Option<Value> {
        let files = cx.files().ok()?;
        let listing = files.list(&files.resolve(".").await.ok()?).await.ok()?.files;
        let names: Vec<_> = listing.iter().map(|path| path.name()).collect();
        let mut properties = json!({ "path": { "type": "string" } });
        if (1..=MAX_CHOICES).contains(&names.len()) {
            properties["path"]["enum"] = names.into();
        }
        if !cx.recent_files().is_empty() {
            properties["offset"] = json!({ "type": "integer" });
        }
        Some(json!({ "type": "object", "properties": properties, "required": ["path"] }))
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let files = cx.files()?.clone();
        let max_bytes = cx.output_limit();
        let path = files.resolve(&input.path).await?;
        let first = input.offset.unwrap_or(1).max(1);
        let up_to_end = input.end_line.map(|last| last.saturating_sub(first - 1));
        let max_lines =
            input.limit.or(up_to_end).filter(|limit| *limit > 0).unwrap_or(DEFAULT_LINES);
        let sees_pictures = cx.sees_pictures();
        let title = if first > 1 {
            format!("Read {path} from line {first}")
        } else {
            format!("Read {path}")
        };
        Ok(Action::read(title, async move {
            let bytes = super::existing(&files, &path).await?.bytes;
            crate::off_runtime_unless_small(bytes.len(), move || {
                if let Some(image) = Image::from_bytes(&bytes) {
                    return picture(path.name(), image, bytes.len(), sees_pictures);
                }
                let file =
                    text::decode(&bytes).ok_or_else(|| FileError::Binary(path.to_string()))?;
                let (text, page) = page(&file.text, first, max_lines, max_bytes)?;
                let mut output = ToolOutput::from(text);
                let mut seen = SeenFile::new(&path, &bytes);
                seen.page = (page.first > 1 || page.last < page.total).then_some(page);
                output.seen.push(seen);
                Ok(output)
            })
            .await
        }))
    }
}

fn picture(name: &str, image: Image, bytes: usize, is_seen: bool) -> Result<ToolOutput, ToolError> {
    if !is_seen {
        return Err(ToolError::new(format!(
            "{name} is a picture, and this model does not read pictures"
        )));
    } else if bytes > Image::MAX_BYTES {
        return Err(ToolError::new(format!("{name} is over the limit of 15 MiB for a picture")));
    }
    let mut output = ToolOutput::from(format!("The picture {name} follows."));
    output.pictures.push(Attachment::image(name, image));
    Ok(output)
}

/// The text of a page, and the lines that it shows in full.
fn page(
    text: &str,
    first: usize,
    max_lines: usize,
    max_bytes: usize,
) -> Result<(String, Page), ToolError> {
    let total = lines(text).count();
    if total == 0 {
        return Ok(("[The file is empty.]".to_owned(), Page { first: 1, last: 0, total }));
    } else if first > total {
        return Err(ToolError::new(format!(
            "the file has {total} lines, so there is no line {first}"
        )));
    }
    let mut out = String::new();
    let mut last = first - 1;
    let mut before_cut = None;
    for whole in lines(text).skip(first - 1).take(max_lines) {
        let line = text::keep_ends(whole.text, max_bytes / 2);
        if !out.is_empty() && out.len() + line.len() > max_bytes {
            break;
        }
        if whole.text.len() > max_bytes / 2 {
            before_cut.get_or_insert(last);
        }
        last += 1;
        _ = writeln!(out, "{last} | {line}");
    }
    if last < total {
        _ = write!(out, "[Lines {first}-{last} of {total}. Read on with offset {}.]", last + 1);
    }
    Ok((out, Page { first, last: before_cut.unwrap_or(last), total }))
}
