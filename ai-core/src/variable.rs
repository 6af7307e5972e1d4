use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Context, Image, SeenFile};

/// Any error, from code that an embedder supplies. Its text is shown to the user.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A value that is looked up when it is used: `{{name:argument}}` in a prompt, `#name:argument` in
/// a chat request.
///
/// The value is data. It is never scanned for further variables or tools.
#[async_trait]
pub trait Variable: Send + Sync {
    /// ASCII letters, digits, `_` and `-`.
    fn name(&self) -> &str;

    /// One line for a completion menu.
    fn description(&self) -> &str;

    /// Whether it can take long. A chat then stores the user's message first, shows the progress,
    /// and attaches the value when it comes.
    fn is_slow(&self) -> bool {
        false
    }

    /// Whether it tells of the machine or the moment, as the date does. A short value is then recorded
    /// with the request, so that a replay elsewhere or later gets the same prompt.
    fn is_ambient(&self) -> bool {
        false
    }

    /// The value now.
    async fn resolve(
        &self,
        argument: Option<&str>,
        cx: &Context,
    ) -> Result<VariableValue, BoxError>;

    /// Arguments to offer to a user who has typed `prefix`.
    async fn complete(&self, prefix: &str, cx: &Context) -> Vec<String> {
        _ = (prefix, cx);
        Vec::new()
    }
}

/// What a [`Variable`] stands for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum VariableValue {
    /// Takes the variable's place.
    Text(String),
    /// In a chat request, its name takes the variable's place and its contents go with the message.
    /// In a prompt, its text takes the place.
    Attachment(Attachment),
    /// The same for several, with their names or texts joined.
    Attachments(Vec<Attachment>),
}

impl VariableValue {
    /// The value as attachments. Plain text gets the name `name`.
    pub fn into_attachments(self, name: &str) -> Vec<Attachment> {
        match self {
            Self::Text(text) => vec![Attachment::text(name, text)],
            Self::Attachment(attachment) => vec![attachment],
            Self::Attachments(attachments) => attachments,
        }
    }
}

impl From<String> for VariableValue {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for VariableValue {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Attachment> for VariableValue {
    fn from(attachment: Attachment) -> Self {
        Self::Attachment(attachment)
    }
}

/// A text or picture that goes with a user's message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attachment {
    /// What the user and the model know it as.
    pub name: String,
    /// Its text; empty for a picture.
    pub text: String,
    /// Its picture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
    /// The workspace file that it shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SeenFile>,
}

impl Attachment {
    /// A text.
    pub fn text(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), image: None, source: None }
    }

    /// A picture.
    pub fn image(name: impl Into<String>, image: Image) -> Self {
        Self { image: Some(image), ..Self::text(name, "") }
    }
}
