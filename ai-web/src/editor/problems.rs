//! The editor's diagnostics as a tool.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use oriel::ai::{Action, Context, Tool, ToolError, async_trait, text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Link;

const MAX_SHOWN: usize = 100;

pub(super) struct Problems(pub(super) Arc<Link>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    /// A file or folder. By default, the whole workspace.
    path: Option<String>,
}

#[derive(Deserialize)]
struct Problem {
    path: PathBuf,
    line: u32,
    severity: String,
    message: String,
}

#[async_trait]
impl Tool for Problems {
    type Input = Input;

    fn name(&self) -> &str {
        "editor_problems"
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-editor_problems.prompttemplate")
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let below = cx.files()?.resolve(input.path.as_deref().unwrap_or(".")).await?;
        let (link, cx) = (self.0.clone(), cx.clone());
        Ok(Action::read("List the editor's problems", async move {
            let problems: Vec<Problem> =
                link.ask("problems", json!({ "path": below.path().to_string_lossy() })).await?;
            let mut out = String::new();
            let mut count = 0;
            for Problem { path, line, severity, message } in problems {
                // A message can quote its file, which may be excluded.
                let Ok(file) = cx.files()?.resolve(&path).await else { continue };
                count += 1;
                if count > MAX_SHOWN {
                    out.push_str("[There are more. Name a file or folder.]");
                    break;
                }
                _ = writeln!(out, "{file}:{line}: {severity}: {}", text::clip(&message, 1000));
            }
            Ok(if out.is_empty() {
                "The editor shows no problems there.".into()
            } else {
                out.into()
            })
        }))
    }
}
