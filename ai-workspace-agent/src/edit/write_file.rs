use ai_core::{Action, ChangeSet, Context, Digest, FileState, Tool, ToolError, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{lines, refuse_placeholder};

pub(crate) struct WriteFile;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    #[serde(alias = "file_path", alias = "file")]
    path: String,
    #[serde(alias = "text", alias = "contents")]
    content: String,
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
        Input { path, content }: Input,
        cx: &Context,
    ) -> Result<Action, ToolError> {
        let files = cx.files()?;
        let path = super::resolve_file(files, &path).await?;
        let before = files.state(&path).await?;
        let after = match &before {
            None => FileState::new(content, None),
            Some(before) => {
                let problem = match cx.seen(&path) {
                    _ if before.bytes.is_empty() => None,
                    None => Some("exists, and you have not read all of it"),
                    Some(seen) => (*seen != Digest::of(&before.bytes))
                        .then_some("has changed since you read it"),
                };
                if let Some(problem) = problem {
                    let remedy = "Read it before you overwrite it, or change a part with edit_file";
                    return Err(ToolError::new(format!("{path} {problem}. {remedy}")));
                }
                super::rewrite(&path, before, move |old| overwrite(old, &content)).await?
            }
        };
        let mut changes = ChangeSet::default();
        changes.stage(files, path, before, Some(after)).await?;
        Ok(super::action(changes, cx))
    }
}

/// `new` with the line ending that most of `old` has.
fn overwrite(old: &str, new: &str) -> Result<String, ToolError> {
    let texts = |text| lines(text).map(|line| line.text).collect::<Vec<_>>();
    refuse_placeholder(&texts(old), &texts(new))?;
    let count = |ending: &&str| lines(old).filter(|line| line.ending == *ending).count();
    let Some(ending) =
        ["\r", "\r\n", "\n"].into_iter().max_by_key(count).filter(|ending| count(ending) > 0)
    else {
        return Ok(new.to_owned());
    };
    Ok(lines(new)
        .flat_map(|line| [line.text, if line.ending.is_empty() { "" } else { ending }])
        .collect())
}
