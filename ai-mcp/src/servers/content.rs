//! A server's content blocks as text.

use serde_json::Value;

pub(crate) fn text<'a>(blocks: impl IntoIterator<Item = &'a Value>) -> String {
    let block = |block: &Value| {
        let said = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let resource = &block["resource"];
        match block["type"].as_str().unwrap_or_default() {
            "text" => said(&block["text"]),
            "resource" if resource["text"].is_string() => {
                format!("[{}]\n{}", said(&resource["uri"]), said(&resource["text"]))
            }
            "resource" => {
                format!("[{}: binary data, which cannot be shown]", said(&resource["uri"]))
            }
            "resource_link" => format!("[{}: {}]", said(&block["name"]), said(&block["uri"])),
            kind => format!("[{kind}, {}, which cannot be shown]", said(&block["mimeType"])),
        }
    };
    blocks.into_iter().map(block).collect::<Vec<_>>().join("\n")
}
