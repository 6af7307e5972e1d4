use ai_core::{Action, ChangeSet, Context, FileState, Tool, ToolError, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::replace::replace;
use crate::MAX_CHOICES;

/// The lines of a longer file are not listed for a small model to choose from.
const MAX_CHOICE_BYTES: usize = 16 << 10;

pub(crate) struct EditFile;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    #[serde(alias = "file_path", alias = "file")]
    path: String,
    /// The text to replace, with enough around it to be unique.
    #[serde(alias = "old_string")]
    old_text: String,
    #[serde(alias = "new_string")]
    new_text: String,
    /// Replace every occurrence.
    #[serde(default)]
    replace_all: bool,
}

#[async_trait]
impl Tool for EditFile {
    type Input = Input;

    fn name(&self) -> &str {
        "edit_file"
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-edit_file.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.files().is_ok_and(|files| !files.is_read_only())
    }

    /// Small models edit files that they have not read, and name text that is not there or is there
    /// twice. So they choose one whole line of a file that they have read.
    async fn narrow(&self, cx: &Context) -> Option<Value> {
        let files = cx.files().ok()?;
        let mut choices = Vec::new();
        for name in cx.recent_files() {
            let Ok(file) = async { files.read_text(&files.resolve(name).await?).await }.await
            else {
                continue;
            };
            let mut old_text = json!({ "type": "string" });
            if file.text.len() <= MAX_CHOICE_BYTES {
                let lines = super::lines(&file.text)
                    .map(|line| line.text.trim())
                    .filter(|line| !line.is_empty());
                let unique: Vec<_> =
                    lines.filter(|line| file.text.find(line) == file.text.rfind(line)).collect();
                if (1..=MAX_CHOICES).contains(&unique.len()) {
                    old_text["enum"] = unique.into();
                }
            }
            let properties = json!({ "path": { "enum": [name] }, "old_text": old_text, "new_text": { "type": "string" } });
            choices.push(json!({ "type": "object", "properties": properties, "required": ["path", "old_text", "new_text"] }));
        }
        Some(if choices.is_empty() { false.into() } else { json!({ "anyOf": choices }) })
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let Input { path, old_text, new_text, replace_all } = input;
        let files = cx.files()?;
        let path = super::resolve_file(files, &path).await?;
        let mut changes = ChangeSet::default();
        if old_text.is_empty() && files.entry(&path).await?.is_none() {
            changes.stage(files, path, None, Some(FileState::new(new_text, None))).await?;
            return Ok(super::action(changes, cx));
        }
        let before = crate::read::existing(files, &path).await?;
        let needs_tabs = super::needs_tabs(&path);
        let after = super::rewrite(&path, &before, move |text| match (old_text.as_str(), text) {
            ("", "") => Ok(new_text),
            ("", _) => Err(ToolError::new(
                "old_text is empty. To insert, name a neighbouring line and repeat it",
            )),
            _ => replace(text, &old_text, &new_text, replace_all, needs_tabs),
        });
        let after = after.await?;
        changes.stage(files, path, Some(before), Some(after)).await?;
        Ok(super::action(changes, cx))
    }
}
