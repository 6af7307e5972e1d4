use ai_core::{Attachment, Content};
use serde::{Deserialize, Serialize};

/// A user's message with everything resolved, so that it reads the same whenever it is replayed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct UserMessage {
    /// What the user typed.
    pub input: String,
    /// What the model reads instead, if markers in the input were replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved: Option<String>,
    /// The texts and pictures that go with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// What Oriel adds for the model, such as the rules of plan mode.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl UserMessage {
    /// What the model reads, attachments and notes apart.
    pub fn model_text(&self) -> &str {
        self.resolved.as_deref().unwrap_or(&self.input)
    }

    /// The request comes last, where a model heeds it most.
    pub(crate) fn content(&self) -> Vec<Content> {
        let notes = self.notes.iter().map(|note| Content::Text(format!("<note>\n{note}\n</note>")));
        let attachments = self.attachments.iter().map(attached);
        let text = Some(self.model_text()).filter(|text| !text.trim().is_empty());
        notes.chain(attachments).chain(text.map(|text| Content::Text(text.to_owned()))).collect()
    }
}

/// An attachment as the model sees it.
pub(crate) fn attached(attachment: &Attachment) -> Content {
    match &attachment.image {
        Some(image) => Content::Image(image.clone()),
        None => Content::Text(format!(
            "{}{}\n</attachment>",
            attachment_start(&attachment.name),
            attachment.text.trim_end_matches('\n'),
        )),
    }
}

pub(crate) fn attachment_start(name: &str) -> String {
    format!("<attachment name={name:?}>\n")
}
