//! Tools prepare, then run: see [`Tool`].

mod action;
mod arguments;
mod command;
mod run;
mod source;

use std::fmt;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use action::{Action, Effect, Permit, Preview};
pub use arguments::fit as fit_arguments;
pub use command::ShellCommand;
pub use run::Supervisor;
pub use source::{SlashCommand, ToolSource};

use crate::{Attachment, Context, SeenFile};

/// Something that a model can do, with typed arguments.
///
/// A call has two steps. [`prepare`](Self::prepare) checks the arguments and says what would happen,
/// and changes nothing. The [`Action`] that it returns runs only once that is approved.
///
/// ```
/// use ai_core::{Action, Context, Tool, ToolError, async_trait};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Input {
///     /// The text whose words are counted.
///     text: String,
/// }
///
/// struct CountWords;
///
/// #[async_trait]
/// impl Tool for CountWords {
///     type Input = Input;
///
///     fn name(&self) -> &str {
///         "count_words"
///     }
///
///     fn description(&self) -> &str {
///         "Counts the words in a text."
///     }
///
///     async fn prepare(&self, input: Input, _: &Context) -> Result<Action, ToolError> {
///         let count = async move { Ok(input.text.split_whitespace().count().to_string().into()) };
///         Ok(Action::read("Count words", count))
///     }
/// }
/// ```
#[async_trait]
pub trait Tool: Send + Sync {
    /// The arguments. Their schema is derived, with the fields' doc comments as descriptions. A call with
    /// an argument that this has no field for is refused, unless that is a mere remark.
    type Input: DeserializeOwned + JsonSchema + Send;

    /// ASCII letters, digits, `_` and `-`; at most 64.
    fn name(&self) -> &str;

    /// Tells the model what the tool does and when to use it. It is a prompt template.
    fn description(&self) -> &str;

    /// Whether the tool can work here. If not, it is not offered.
    fn is_available(&self, cx: &Context) -> bool {
        _ = cx;
        true
    }

    /// For a small model: a stricter schema of the arguments that can work right now, such as a list
    /// of the paths that exist. `false` means that no call can.
    async fn narrow(&self, cx: &Context) -> Option<Value> {
        _ = cx;
        None
    }

    /// Works out what the call would do, without doing it.
    async fn prepare(&self, input: Self::Input, cx: &Context) -> Result<Action, ToolError>;
}

/// A [`Tool`] with JSON for arguments. Implement it directly when the schema is known only at run
/// time.
#[async_trait]
pub trait DynTool: Send + Sync {
    /// See [`Tool::name`].
    fn name(&self) -> &str;

    /// See [`Tool::description`].
    fn description(&self) -> &str;

    /// The JSON schema of the arguments.
    fn schema(&self) -> Value;

    /// See [`Tool::is_available`].
    fn is_available(&self, cx: &Context) -> bool {
        _ = cx;
        true
    }

    /// See [`Tool::narrow`].
    async fn narrow(&self, cx: &Context) -> Option<Value> {
        _ = cx;
        None
    }

    /// See [`Tool::prepare`].
    async fn prepare(
        &self,
        arguments: Map<String, Value>,
        cx: &Context,
    ) -> Result<Action, ToolError>;
}

#[async_trait]
impl<T: Tool> DynTool for T {
    fn name(&self) -> &str {
        Tool::name(self)
    }

    fn description(&self) -> &str {
        Tool::description(self)
    }

    fn schema(&self) -> Value {
        crate::schema::schema_for::<T::Input>()
    }

    fn is_available(&self, cx: &Context) -> bool {
        Tool::is_available(self, cx)
    }

    async fn narrow(&self, cx: &Context) -> Option<Value> {
        Tool::narrow(self, cx).await
    }

    async fn prepare(
        &self,
        arguments: Map<String, Value>,
        cx: &Context,
    ) -> Result<Action, ToolError> {
        Tool::prepare(self, arguments::parse(arguments, || self.schema())?, cx).await
    }
}

/// What a tool call gave.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ToolOutput {
    /// What the model is told.
    pub text: String,
    /// The tool ran, and what it ran failed.
    pub is_error: bool,
    /// Workspace files whose contents `text` shows.
    pub seen: Vec<SeenFile>,
    /// Something that the user should be told as well.
    pub notice: Option<String>,
    /// Pictures that follow the text, for a model that [sees](Context::sees_pictures) them.
    pub pictures: Vec<Attachment>,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Why a call failed, in words that let the model correct it. Any error converts with `?`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolError(String);

impl ToolError {
    /// An error with this text.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<E: std::error::Error> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl From<ToolError> for crate::BoxError {
    fn from(error: ToolError) -> Self {
        error.0.into()
    }
}

impl From<ToolError> for ToolOutput {
    fn from(error: ToolError) -> Self {
        Self { is_error: true, ..error.0.into() }
    }
}
