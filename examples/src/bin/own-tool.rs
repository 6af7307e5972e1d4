//! A tool and a hook of your own, with the model that the environment names.
#![allow(clippy::print_stdout)]

use oriel::Oriel;
use oriel::ai::{Action, BoxError, Context, Tool, ToolCall, ToolError, async_trait};
use oriel::chat::{TurnContext, TurnHook};

struct CountLines;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Input {
    /// The model reads this comment.
    path: String,
}

#[async_trait]
impl Tool for CountLines {
    type Input = Input;

    fn name(&self) -> &str {
        "count_lines"
    }

    fn description(&self) -> &str {
        "Counts the lines of a file."
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let files = cx.files()?.clone();
        let path = files.resolve(&input.path).await?;
        // The work runs only once the call has passed the rules and any approval.
        Ok(Action::read(format!("Count {path}"), async move {
            Ok(files.read_text(&path).await?.text.lines().count().to_string().into())
        }))
    }
}

/// Refuses every call that has an address among its arguments.
struct NoWeb;

#[async_trait]
impl TurnHook for NoWeb {
    async fn before_call(&mut self, _: &TurnContext, call: &mut ToolCall) -> Result<(), ToolError> {
        if call.arguments.values().any(|it| it.as_str().is_some_and(|it| it.contains("://"))) {
            return Err(ToolError::new("this editor works offline"));
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let builder = Oriel::builder().workspace(".").model_from_env()?;
    let oriel = builder.tool(CountLines).hook(|| NoWeb).build().await?;
    let session = oriel.chat().new_session().await?;
    let end = session.send("How long is Cargo.toml?").await?.finish().await;
    println!("{}: {}", end.outcome, end.answer);
    Ok(())
}
