//! How tool calls are written.

use std::io;

use ai_core::ToolCall;
use serde::Serialize;
use serde_json::Value;

use crate::Result;
use crate::job::internal;
use crate::network::Architecture;

/// What every reply's calls begin with.
pub(super) const CALL: &str = "<tool_call>";

/// What stands before, between and after the calls of one reply. Each call is an object with
/// `name` and `arguments`.
#[derive(Clone, Copy)]
pub(super) struct CallSyntax {
    pub(super) open: &'static str,
    pub(super) between: &'static str,
    pub(super) close: &'static str,
}

impl CallSyntax {
    /// The form that the model was trained on.
    pub(super) fn of(architecture: Architecture) -> Self {
        match architecture {
            Architecture::Llama => {
                Self { open: "<tool_call>[", between: ", ", close: "]</tool_call>" }
            }
            Architecture::SmolLm3 => Self {
                open: "<tool_call>\n",
                between: "\n</tool_call>\n<tool_call>\n",
                close: "\n</tool_call>",
            },
        }
    }
}

/// How a call to `tool` starts, up to the end of the name.
pub(super) fn head(tool: &str) -> String {
    format!(r#"{{"name": {}"#, Value::from(tool))
}

/// The calls in a text that the grammar has accepted.
pub(super) fn parse(mut text: &str) -> Result<Vec<ToolCall>> {
    let mut calls = Vec::new();
    while let Some(start) = text.find('{') {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let mut call = values.next().transpose().map_err(internal)?.unwrap_or_default();
        let arguments = call["arguments"].take();
        calls.push(ToolCall::new(
            ToolCall::fresh_id(),
            call["name"].as_str().unwrap_or(""),
            arguments,
        ));
        text = &text[start + values.byte_offset()..];
    }
    Ok(calls)
}

/// JSON on one line with a space after each colon and comma, as the models saw it in training.
pub(super) fn spaced_json(value: &Value) -> Result<String> {
    let mut bytes = Vec::new();
    let mut serializer = serde_json::Serializer::with_formatter(&mut bytes, Spaced);
    value.serialize(&mut serializer).map_err(internal)?;
    String::from_utf8(bytes).map_err(internal)
}

struct Spaced;

impl serde_json::ser::Formatter for Spaced {
    fn begin_array_value<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        if first { Ok(()) } else { out.write_all(b", ") }
    }

    fn begin_object_key<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}
