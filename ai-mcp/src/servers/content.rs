//! A server's content blocks as text and pictures.

use ai_core::{Attachment, Image};
use base64::Engine;
use serde_json::Value;

const MAX_PICTURES: usize = 8;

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

/// The blocks' text and, for a model that `sees` them, their pictures, which go by `name`.
pub(crate) fn with_pictures<'a>(
    blocks: impl IntoIterator<Item = &'a Value>,
    name: &str,
    sees: bool,
) -> (String, Vec<Attachment>) {
    let mut lines = Vec::new();
    let mut pictures = Vec::new();
    for block in blocks {
        let data = [&block["data"], &block["resource"]["blob"]].into_iter().find_map(Value::as_str);
        match data.filter(|_| sees && pictures.len() < MAX_PICTURES).and_then(picture) {
            Some(image) => {
                pictures.push(Attachment::image(
                    format!("picture {} of {name}", pictures.len() + 1),
                    image,
                ));
                lines.push(format!("[Picture {} follows.]", pictures.len()));
            }
            None => lines.push(text([block])),
        }
    }
    (lines.join("\n"), pictures)
}

pub(crate) fn picture(base64: &str) -> Option<Image> {
    Image::from_bytes(&base64::engine::general_purpose::STANDARD.decode(base64).ok()?)
}
