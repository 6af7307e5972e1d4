use std::fmt::Write;

use ai_core::{
    Action, CommandRequest, Context, Diagnostic, FileChange, FileState, Severity, ShellCommand,
    Tool, ToolError, ToolOutput, async_trait, text,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::read;

const MAX_SHOWN: usize = 20;

/// The `lint` tool. By default it checks one file with the host's [`Diagnostics`](ai_core::Diagnostics).
#[derive(Clone, Debug, Default)]
pub struct Lint {
    linter: Option<ShellCommand>,
}

impl Lint {
    /// Runs the project's own linter instead. It needs approval like any other command.
    pub fn with_command(linter: ShellCommand) -> Self {
        Self { linter: Some(linter) }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[doc(hidden)]
pub struct Input {
    /// The file to check.
    path: Option<String>,
}

#[async_trait]
impl Tool for Lint {
    type Input = Input;

    fn name(&self) -> &str {
        "lint"
    }

    fn description(&self) -> &str {
        match self.linter {
            Some(_) => include_str!("../prompts/tool-lint-command.prompttemplate"),
            None => include_str!("../prompts/tool-lint.prompttemplate"),
        }
    }

    fn is_available(&self, cx: &Context) -> bool {
        let has_means = if self.linter.is_some() {
            cx.ai().terminal().is_some()
        } else {
            cx.ai().diagnostics().is_some()
        };
        has_means && cx.files().is_ok()
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let cx = cx.clone();
        if let Some(mut linter) = self.linter.clone() {
            let terminal = cx.ai().terminal().cloned();
            linter.can_sandbox =
                tokio::task::spawn_blocking(|| terminal.is_some_and(|it| it.can_sandbox())).await?;
            let mut request = CommandRequest::new(&linter.line, cx.files()?.root()?);
            request.time_limit = CommandRequest::LONGEST_TIME;
            return Ok(Action::command(linter, |permit| async move {
                cx.run_command(request, permit).await
            }));
        }
        let path = cx
            .files()?
            .resolve(input.path.ok_or_else(|| ToolError::new("name a file in `path`"))?)
            .await?;
        Ok(Action::read(format!("Lint {path}"), async move {
            let state = read::existing(cx.files()?, &path).await?;
            Ok(ToolOutput::from(match check(&cx, &path, Some(&state)).await {
                None => format!("{path} is of a kind that cannot be checked"),
                Some(found) if found.is_empty() => {
                    match cx.ai().diagnostics().and_then(|it| it.scope()) {
                        Some(scope) => format!(
                            "Only {scope} of {path} was checked, and that has no errors. For names, types and \
                         behaviour, run the project's build or tests"
                        ),
                        None => format!("No problems found in {path}"),
                    }
                }
                Some(found) => list(path.name(), &found),
            }))
        }))
    }
}

async fn check(
    cx: &Context,
    path: &ai_core::WorkspacePath,
    state: Option<&FileState>,
) -> Option<Vec<Diagnostic>> {
    let diagnostics = cx.ai().diagnostics()?;
    let file = text::decode(&state?.bytes)?;
    diagnostics.check(path.path(), &file.text).await.ok()?
}

/// The errors that `change` brings into its file, as lines of text.
pub(crate) async fn introduced(cx: &Context, change: &FileChange) -> Option<String> {
    let mut errors = check(cx, &change.path, change.after.as_ref()).await?;
    errors.retain(|found| found.severity == Severity::Error);
    if !errors.is_empty() {
        // Lines move with an edit, so old errors are known by their message and column.
        for old in check(cx, &change.path, change.before.as_ref()).await.into_iter().flatten() {
            let is_same = |new: &Diagnostic| {
                (&new.message, new.position.column) == (&old.message, old.position.column)
            };
            if let Some(at) = errors.iter().position(is_same) {
                errors.remove(at);
            }
        }
    }
    (!errors.is_empty()).then(|| list(change.path.name(), &errors))
}

fn list(name: &str, found: &[Diagnostic]) -> String {
    let mut out = String::new();
    for Diagnostic { position, severity, message, .. } in found.iter().take(MAX_SHOWN) {
        _ = writeln!(out, "{name}:{}:{}: {severity}: {message}", position.line, position.column);
    }
    if found.len() > MAX_SHOWN {
        _ = writeln!(out, "[{} more]", found.len() - MAX_SHOWN);
    }
    out
}
