//! What editors answer.

use std::path::PathBuf;

use ai_core::{Position, Selection};
use serde_json::Value;

/// `None` if no file is active.
pub(crate) fn selection(reply: &Value) -> Option<Selection> {
    let path = path(&reply["filePath"], &reply["fileUrl"]).filter(|_| reply["success"] != false)?;
    // Editors count from 0.
    let number = |value: &Value| {
        u32::try_from(value.as_u64().unwrap_or(0)).unwrap_or(u32::MAX).saturating_add(1)
    };
    let position = |place: &Value| Position {
        line: number(&place["line"]),
        column: number(&place["character"]),
    };
    let range = &reply["selection"];
    let text = reply["text"].as_str().unwrap_or_default();
    let start = position(&range["start"]);
    Some(if range["isEmpty"] == true {
        Selection::new(path, start, start, String::new())
    } else {
        Selection::new(path, start, position(&range["end"]), text.to_owned())
    })
}

pub(crate) fn open_files(reply: &Value) -> Vec<PathBuf> {
    let tabs = reply["tabs"].as_array().into_iter().flatten();
    tabs.filter_map(|tab| path(&tab["fileName"], &tab["uri"])).collect()
}

/// A terminal or an unsaved buffer has a name too, but no absolute one.
fn path(path: &Value, url: &Value) -> Option<PathBuf> {
    let from_url = || {
        url::Url::parse(url.as_str()?)
            .ok()
            .filter(|url| url.scheme() == "file")?
            .to_file_path()
            .ok()
    };
    path.as_str().map(PathBuf::from).or_else(from_url).filter(|path| path.is_absolute())
}
