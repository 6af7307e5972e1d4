//! Theia AI's ids, so that its users' prompts work unchanged.

const TOOLS: &[(&str, &str)] = &[
    ("delegateToAgent", "delegate"),
    ("findFilesByPattern", "list_files"),
    ("getFileContent", "read_file"),
    ("getFileDiagnostics", "lint"),
    ("getSkillFileContent", "read_skill"),
    ("getWorkspaceDirectoryStructure", "list_files"),
    ("getWorkspaceFileList", "list_files"),
    ("searchInWorkspace", "grep"),
    ("shellExecute", "run_command"),
    ("suggestFileContent", "write_file"),
    ("suggestFileReplacements", "edit_file"),
    ("todoWrite", "update_plan"),
    ("writeFileContent", "write_file"),
    ("writeFileReplacements", "edit_file"),
];

/// What these stand for goes with the user's message here, so in a prompt they are empty.
pub(super) const EMPTY: &[&str] =
    &["changeSetSummary", "contextDetails", "contextFiles", "contextSummary"];

const WITHOUT_COUNTERPART: &[&str] = &[
    "clearFileChanges",
    "context_addFile",
    "getProposedFileState",
    "imageContext",
    "listTasks",
    "runTask",
    "taskContext",
    "terminalCommand",
];

/// Our name for a tool.
pub(crate) fn tool(name: &str) -> &str {
    TOOLS.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours)
}

/// Why there is no `kind` of thing with that name, and what may have been meant.
pub(super) fn unknown<'a>(
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    if WITHOUT_COUNTERPART.contains(&name) {
        return format!("Theia's {kind} `{name}` has no counterpart in Oriel; take it out");
    }
    let hint = ai_support::nearest(name, known).map(|near| format!("; did you mean `{near}`?"));
    format!("there is no {kind} `{name}`{}", hint.unwrap_or_default())
}
