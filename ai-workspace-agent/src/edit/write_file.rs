use ai_core::{Action, ChangeSet, Context, FileState, Tool, ToolError, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{lines, refuse_placeholder, without_numbers};

pub(crate) struct WriteFile;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    #[serde(alias = "file_path", alias = "file")]
    path: String,
    #[serde(alias = "text", alias = "contents")]
    content: String,
    /// Not offered, but models send it.
    #[serde(default)]
    #[schemars(skip)]
    append: bool,
}

#[async_trait]
impl Tool for WriteFile {
    type Input = Input;

    fn name(&self) -> &str {
        "write_file"
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-write_file.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.files().is_ok_and(|files| !files.is_read_only())
    }

    async fn prepare(
        &self,
        Input { path, content, append }: Input,
        cx: &Context,
    ) -> Result<Action, ToolError> {
        let files = cx.files()?;
        let path = super::resolve_file(files, &path).await?;
        let before = files.state(&path).await?;
        let after = match &before {
            None => FileState::new(refuse_listing("", content)?, None),
            Some(before) if append => {
                super::rewrite(&path, before, move |old| {
                    Ok(old.to_owned() + &with_endings_of(old, &content))
                })
                .await?
            }
            Some(before) => {
                super::check_overwrite(cx, &path, before)?;
                super::rewrite(&path, before, move |old| overwrite(old, content)).await?
            }
        };
        let mut changes = ChangeSet::default();
        changes.stage(files, path, before, Some(after)).await?;
        Ok(super::action(changes, cx))
    }
}

fn overwrite(old: &str, new: String) -> Result<String, ToolError> {
    let new = refuse_listing(old, new)?;
    let texts = |text| lines(text).map(|line| line.text).collect::<Vec<_>>();
    refuse_placeholder(&texts(old), &texts(&new))?;
    Ok(with_endings_of(old, &new))
}

/// Refuses text that still has the numbers of `read_file`, unless the file is itself such a table.
fn refuse_listing(old: &str, new: String) -> Result<String, ToolError> {
    let is_listing = |text: &str| {
        let numbers: Vec<_> =
            lines(text).map(|line| without_numbers(line.text).map(|it| it.0)).collect();
        numbers.len() >= 2
            && numbers[0] == Some(1)
            && numbers.iter().flatten().count() * 2 > numbers.len()
    };
    if is_listing(&new) && !is_listing(old) {
        return Err(ToolError::new(
            "the lines start with `1 | `, `2 | ` and so on, as read_file shows them. Write them without \
             those numbers or, if the file is meant to have them, use edit_file",
        ));
    }
    Ok(new)
}

/// `new` with the line ending that most of `old` has.
fn with_endings_of(old: &str, new: &str) -> String {
    let count = |ending: &&str| lines(old).filter(|line| line.ending == *ending).count();
    let Some(ending) =
        ["\r", "\r\n", "\n"].into_iter().max_by_key(count).filter(|ending| count(ending) > 0)
    else {
        return new.to_owned();
    };
    lines(new)
        .flat_map(|line| [line.text, if line.ending.is_empty() { "" } else { ending }])
        .collect()
}
