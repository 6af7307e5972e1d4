use base64::Engine;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// From the user.
    User(Vec<Content>),
    /// From the model.
    Assistant(AssistantMessage),
    /// The answer to one tool call.
    Tool(ToolResult),
}

impl Message {
    /// A text from the user.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Content::Text(text.into())])
    }

    /// A text from the model.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant(AssistantMessage { text: text.into(), ..AssistantMessage::default() })
    }

    /// The message's text, without reasoning, calls or images. A blank line separates its pieces.
    pub fn text(&self) -> String {
        match self {
            Self::User(content) => {
                let texts = content.iter().filter_map(|piece| match piece {
                    Content::Text(text) => Some(text.as_str()),
                    Content::Image(_) => None,
                });
                texts.collect::<Vec<_>>().join("\n\n")
            }
            Self::Assistant(message) => message.text.clone(),
            Self::Tool(result) => result.text.clone(),
        }
    }

    /// The message's images.
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        let content = match self {
            Self::User(content) => content.as_slice(),
            _ => &[],
        };
        content.iter().filter_map(|piece| match piece {
            Content::Image(image) => Some(image),
            Content::Text(_) => None,
        })
    }
}

/// A piece of a user's message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Content {
    /// Text.
    Text(String),
    /// A picture.
    Image(Image),
}

/// A picture for a model to read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The file's bytes in standard base64, which is how every provider takes them.
    pub base64: String,
}

impl Image {
    /// The largest file that is attached as a picture.
    pub const MAX_BYTES: usize = 15 << 20;
    /// An image from a file's bytes, or `None` unless they are PNG, JPEG, GIF or WebP.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let media_type = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            _ => return None,
        };
        let base64 = base64::engine::general_purpose::STANDARD.encode(bytes);
        Some(Self { media_type: media_type.to_owned(), base64 })
    }
}

/// What a model said in one reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AssistantMessage {
    /// The answer.
    pub text: String,
    /// What it thought first.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// The tools that it called.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The model that wrote it. Reasoning and provider data go back to this model alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Fields that only the provider understands and wants back, such as signatures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<Value>,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Ties the call to its result.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Always an object, so that a call can never be replayed as invalid JSON.
    pub arguments: Map<String, Value>,
    /// What the model wrote, when that was not a JSON object. `arguments` is then empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed: Option<String>,
    /// See [`AssistantMessage::provider_data`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<Value>,
}

impl ToolCall {
    /// A call whose arguments are an object, a string that holds one, or nothing.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        let (arguments, malformed) = match into_object(arguments) {
            Ok(object) => (object, None),
            Err(text) => (Map::new(), Some(text)),
        };
        Self { id: id.into(), name: name.into(), arguments, malformed, provider_data: None }
    }
}

fn into_object(arguments: Value) -> Result<Map<String, Value>, String> {
    match arguments {
        Value::Object(object) => Ok(object),
        Value::Null => Ok(Map::new()),
        Value::String(text) if text.trim().is_empty() => Ok(Map::new()),
        // Recursive, because some servers encode the arguments twice.
        Value::String(text) => match serde_json::from_str(&text)
            .or_else(|_| serde_json::from_str(&escape_line_breaks(&text)))
        {
            Ok(value) => into_object(value).map_err(|_| text),
            Err(_) => Err(text),
        },
        other => Err(other.to_string()),
    }
}

/// JSON with the raw line breaks and tabs in its strings escaped. A model that writes those does so again
/// when it is refused.
fn escape_line_breaks(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    let mut is_in_string = false;
    let mut is_escaped = false;
    for character in json.chars() {
        if is_in_string && !is_escaped && matches!(character, '\n' | '\r' | '\t') {
            out.extend(character.escape_default());
        } else {
            out.push(character);
        }
        is_in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
    }
    out
}

/// What a tool call gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The id of the call.
    pub call_id: String,
    /// The tool's name.
    pub name: String,
    /// The output, or what went wrong.
    pub text: String,
    /// Whether the call failed.
    pub is_error: bool,
}

impl ToolResult {
    /// The result of a call that worked.
    pub fn ok(call: &ToolCall, text: impl Into<String>) -> Self {
        let call_id = call.id.clone();
        let name = call.name.clone();
        Self { call_id, name, text: text.into(), is_error: false }
    }

    /// The result of a call that failed.
    pub fn error(call: &ToolCall, text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::ok(call, text) }
    }
}
