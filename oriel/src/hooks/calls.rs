//! A call as a hook that was written for Claude Code expects it.

use std::path::Path;

use ai_core::ToolCall;
use ai_workspace_agent::{TouchedFile, touched_files};
use serde_json::{Value, json};

/// Our tools with their names there, and the arguments that go by other names. Our tools take those too.
#[rustfmt::skip]
const TOOLS: &[(&str, &[&str], &[Renamed])] = &[
    ("ask_user", &["AskUserQuestion"], &[]),
    ("delegate", &["Agent", "Task"], &[("task", "prompt"), ("agent", "subagent_type")]),
    ("edit_file", &["Edit", "MultiEdit"], &[("old_text", "old_string"), ("new_text", "new_string")]),
    ("fetch_url", &["WebFetch"], &[]),
    ("grep", &["Grep"], &[("query", "pattern")]),
    ("list_files", &["Glob", "LS"], &[("glob", "pattern")]),
    ("read_file", &["Read"], &[]),
    ("read_skill", &["Skill"], &[("name", "skill")]),
    ("run_command", &["Bash"], &[("cmd", "command"), ("background", "run_in_background")]),
    ("update_plan", &["TodoWrite"], &[]),
    ("web_search", &["WebSearch"], &[]),
    ("write_file", &["Write"], &[("text", "content"), ("contents", "content")]),
];

type Renamed = (&'static str, &'static str);

/// One use of one of Claude Code's tools.
pub(super) struct ToolUse {
    /// What a matcher may call it. The first is what the hook is told.
    pub(super) names: Vec<String>,
    pub(super) input: Value,
}

/// A patch is an edit or a write for each of its files, so that a hook which guards files sees them all.
pub(super) fn uses(call: &ToolCall, root: &Path) -> Vec<ToolUse> {
    if call.name != "apply_patch" {
        return vec![translated(call, root)];
    }
    let of_file = |TouchedFile { path, old_text, new_text, .. }| {
        let single = if old_text.is_empty() && !new_text.is_empty() {
            ToolCall::new("", "write_file", json!({ "path": path, "content": new_text }))
        } else {
            ToolCall::new(
                "",
                "edit_file",
                json!({ "path": path, "old_text": old_text, "new_text": new_text }),
            )
        };
        let mut tool_use = translated(&single, root);
        tool_use.names.push(call.name.clone());
        tool_use
    };
    touched_files(call).into_iter().map(of_file).collect()
}

fn translated(call: &ToolCall, root: &Path) -> ToolUse {
    let mut names = Vec::from_iter(call.name.contains("__").then(|| format!("mcp__{}", call.name)));
    let mut input = call.arguments.clone();
    if let Some((_, theirs, renamed)) = TOOLS.iter().find(|tool| tool.0 == call.name) {
        names.extend(theirs.iter().map(|name| (*name).to_owned()));
        for (ours, theirs) in *renamed {
            if let Some(value) = input.shift_remove(*ours) {
                input.insert((*theirs).to_owned(), value);
            }
        }
    }
    if let Some(file) = touched_files(call).pop() {
        input.retain(|name, _| name != "path" && name != "file");
        input.insert("file_path".to_owned(), absolute(root, &file.path).into());
    }
    names.push(call.name.clone());
    ToolUse { names, input: input.into() }
}

/// Without `..`, which would get a path past a hook that looks at how it starts.
fn absolute(root: &Path, written: &str) -> String {
    let mut path = std::path::PathBuf::new();
    for part in root.join(written.trim_matches(['\n', '\r'])).components() {
        if part == std::path::Component::ParentDir { _ = path.pop() } else { path.push(part) }
    }
    path.to_string_lossy().into_owned()
}
