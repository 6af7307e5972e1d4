//! Which files a tool call is about, going by its arguments alone.

use ai_core::ToolCall;

/// A file that a call reads or changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TouchedFile {
    /// Its path as the model wrote it.
    pub path: String,
    /// The text that an edit replaces.
    pub old_text: String,
    /// The text that an edit or a write puts in.
    pub new_text: String,
}

/// The files that `call` names, if it is one of `read_file`, `edit_file`, `write_file` or `apply_patch`.
pub fn touched_files(call: &ToolCall) -> Vec<TouchedFile> {
    let text = |names: &[&str]| {
        names.iter().find_map(|name| call.arguments.get(*name)?.as_str()).unwrap_or_default()
    };
    match call.name.as_str() {
        "apply_patch" => crate::patch::summary(text(&["patch", "input", "diff"]))
            .into_iter()
            .map(|(path, old_text, new_text)| TouchedFile { path, old_text, new_text })
            .collect(),
        "read_file" | "edit_file" | "write_file" => vec![TouchedFile {
            path: text(&["path", "file_path", "file"]).to_owned(),
            old_text: text(&["old_text", "old_string"]).to_owned(),
            new_text: text(&["new_text", "new_string", "content", "text", "contents"]).to_owned(),
        }],
        _ => Vec::new(),
    }
}
