//! The `apply_patch` tool.

mod apply;
mod envelope;
mod unified;

use ai_core::{
    Action, ChangeSet, Context, FileState, Files, Tool, ToolError, WorkspacePath, async_trait,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::edit;

const MAX_FILES: usize = 1000;

/// What a patch does to one file.
#[derive(Debug, Default)]
struct FilePatch {
    /// `None` for a new file.
    from: Option<String>,
    /// `None` for a deleted one.
    to: Option<String>,
    /// `from` stays as well.
    is_copy: bool,
    /// Whether the result is executable, if the patch says.
    executable: Option<bool>,
    hunks: Vec<Hunk>,
}

#[derive(Debug, Default)]
struct Hunk {
    /// Lines above it, outermost first.
    anchors: Vec<String>,
    /// How many lines the header says come before it.
    hint: Option<usize>,
    at_end: bool,
    lines: Vec<(Side, String)>,
    /// Blank lines at the end that may only separate it from what follows.
    loose_blanks: usize,
    /// Whether the old and the new text end without a line break.
    unterminated: (bool, bool),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    Both,
    Old,
    New,
}

impl Hunk {
    fn push(&mut self, line: &str) {
        if line.is_empty() {
            self.loose_blanks += 1;
            return;
        }
        if line.starts_with("\\ ") {
            let side = self.lines.last().map(|last| last.0);
            self.unterminated.0 |= side != Some(Side::New);
            self.unterminated.1 |= side != Some(Side::Old);
            return;
        }
        let blanks = std::mem::take(&mut self.loose_blanks);
        self.lines.extend(std::iter::repeat_n((Side::Both, String::new()), blanks));
        self.lines.push(match line.split_at_checked(1) {
            Some(("+", text)) => (Side::New, text.to_owned()),
            Some(("-", text)) => (Side::Old, text.to_owned()),
            Some((" ", text)) => (Side::Both, text.to_owned()),
            // Context that has lost its leading space.
            _ => (Side::Both, line.to_owned()),
        });
    }

    fn without(&self, side: Side) -> Vec<&str> {
        self.lines.iter().filter(|line| line.0 != side).map(|line| line.1.as_str()).collect()
    }
}

fn parse(patch: &str) -> Result<Vec<FilePatch>, ToolError> {
    let mut lines: Vec<_> = patch.lines().collect();
    let is_header =
        |line: &&str| ["*** ", "diff ", "--- "].iter().any(|start| line.starts_with(start));
    let start = lines.iter().position(is_header).unwrap_or(lines.len());
    if let Some(fence) = lines[..start].iter().rfind(|line| line.starts_with("```")) {
        let fence = fence.trim_end_matches(|c| c != '`');
        let end = lines[start..].iter().rposition(|line| line.trim_end() == fence);
        lines.truncate(end.map_or(lines.len(), |end| start + end));
    }
    // The signature that `git format-patch` adds.
    if let Some(at) = lines.iter().rposition(|line| *line == "-- ").filter(|at| *at > start)
        && lines
            .get(at + 1)
            .is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
    {
        lines.truncate(at);
    }
    let lines = &lines[start..];
    let is_envelope = lines.first().is_some_and(|first| first.starts_with("*** "));
    let files = if is_envelope { envelope::parse(lines)? } else { unified::parse(lines)? };
    match files.len() {
        0 => Err(ToolError::new(
            "the patch names no file. Write a unified diff with `--- a/PATH`, `+++ b/PATH` and `@@` lines, \
             or a `*** Begin Patch` envelope",
        )),
        count if count > MAX_FILES => {
            Err(ToolError::new("the patch has over 1,000 files; split it"))
        }
        _ => Ok(files),
    }
}

/// Each file that a patch names, with the text that it takes out and the text that it puts in.
pub(crate) fn summary(patch: &str) -> Vec<(String, String, String)> {
    let of_file = |FilePatch { from, to, hunks, .. }| {
        let text =
            |side| hunks.iter().flat_map(|hunk| hunk.without(side)).collect::<Vec<_>>().join("\n");
        let mut names = Vec::from_iter(from.into_iter().chain(to));
        names.dedup();
        Vec::from_iter(names.into_iter().map(|name| (name, text(Side::New), text(Side::Old))))
    };
    parse(patch).unwrap_or_default().into_iter().flat_map(of_file).collect()
}

pub(crate) struct ApplyPatch;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    #[serde(alias = "input", alias = "diff")]
    patch: String,
}

#[async_trait]
impl Tool for ApplyPatch {
    type Input = Input;

    fn name(&self) -> &str {
        "apply_patch"
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-apply_patch.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.files().is_ok_and(|files| !files.is_read_only())
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let mut changes = ChangeSet::default();
        for patch in ai_support::blocking(move || parse(&input.patch)).await? {
            let staged = stage(cx, &mut changes, patch).await;
            staged.map_err(|error| {
                ToolError::new(format!("no part of the patch was applied. {error}"))
            })?;
        }
        Ok(edit::action(changes, cx))
    }
}

async fn stage(cx: &Context, changes: &mut ChangeSet, patch: FilePatch) -> Result<(), ToolError> {
    let files = cx.files()?;
    let FilePatch { from, to, is_copy, executable, hunks } = patch;
    let source = match &from {
        Some(from) => Some(source(files, changes, from).await?),
        None => None,
    };
    let target = match &to {
        Some(to) => Some(files.resolve(to).await?),
        None => None,
    };
    let is_in_place = source.as_ref().map(|source| &source.0) == target.as_ref();
    if let Some(target) = target.as_ref().filter(|_| !is_in_place)
        && changes.state(files, target).await?.is_some()
    {
        return Err(ToolError::new(format!(
            "{target} exists already; update it, or delete it first"
        )));
    }
    // To delete a file and put another in its place is to overwrite it. To move it away first is not.
    if let Some(target) = target.as_ref().filter(|_| !is_in_place)
        && !changes.changes().iter().any(|it| it.moved_from.as_ref() == Some(target))
        && let Some(deleted) = files.state(target).await?
    {
        edit::check_overwrite(cx, target, &deleted)?;
    }
    let Some(named) = source.as_ref().map(|source| &source.0).or(target.as_ref()) else {
        return Err(ToolError::new("both sides of a diff are /dev/null"));
    };

    let mut after =
        source.as_ref().map_or_else(|| FileState::new("", None), |source| source.1.clone());
    let must_be_emptied = target.is_none();
    let needs_tabs = edit::needs_tabs(named);
    if !hunks.is_empty() {
        let patched = edit::rewrite(named, &after, move |text| {
            match apply::apply(text, &hunks, needs_tabs)? {
                left if must_be_emptied && !left.trim().is_empty() => Err(ToolError::new(
                    "it holds lines that were not found in the diff that deletes it",
                )),
                patched => Ok(patched),
            }
        });
        after = patched.await?;
    }
    after.mode = match (executable, after.mode) {
        (Some(true), mode) => Some(mode.map_or(0o755, |mode| mode | (mode & 0o444) >> 2)),
        (Some(false), mode) => mode.map(|mode| mode & !0o111),
        (None, mode) => mode,
    };

    let before = source.as_ref().filter(|_| is_in_place).map(|source| source.1.clone());
    if let Some(target) = &target {
        changes.stage(files, target.clone(), before, Some(after)).await?;
    }
    if let (Some((path, state)), Some(from), false) = (source, from, is_in_place || is_copy) {
        if files.is_link(&from).await? {
            return Err(ToolError::new(format!(
                "{from} is a symbolic link; move or delete it with a command"
            )));
        }
        if let Some(target) = &target {
            changes.note_move(&path, target);
        }
        changes.stage(files, path, Some(state), None).await?;
    }
    Ok(())
}

/// A file as the earlier parts of the patch leave it.
async fn source(
    files: &Files,
    changes: &ChangeSet,
    name: &str,
) -> Result<(WorkspacePath, FileState), ToolError> {
    let path = files.resolve(name).await?;
    match changes.state(files, &path).await? {
        Some(state) => Ok((path, state)),
        None => Err(crate::read::existing(files, &path).await.err().unwrap_or_else(|| {
            ToolError::new(format!("{path} is deleted or moved earlier in the patch"))
        })),
    }
}
