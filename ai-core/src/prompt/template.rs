//! A prompt's file: front matter, leading comment and body.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::PromptError;
use super::scan::{Kind, Piece, scan};
use crate::text::{self, FrontMatter};

const MAX_BYTES: u64 = 1 << 20;

/// Where a template came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PromptSource {
    /// The program, under this id.
    BuiltIn(String),
    /// This file.
    File(PathBuf),
}

impl fmt::Display for PromptSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(id) => write!(f, "built-in {id}"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

/// A template's front matter, with Theia AI's keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PromptMetadata {
    /// A name for people.
    pub name: Option<String>,
    /// What the prompt is for.
    pub description: Option<String>,
    /// Whether it is offered as a slash command.
    pub is_command: bool,
    /// The command's name, if that is not the prompt's id.
    pub command_name: Option<String>,
    /// One line for a completion menu.
    pub command_description: Option<String>,
    /// What follows the command's name.
    pub command_argument_hint: Option<String>,
    /// The agents that the command is for; empty for any.
    pub command_agents: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Template {
    pub(super) source: PromptSource,
    pub(super) metadata: PromptMetadata,
    pub(super) body: String,
    /// The line of the file on which the body starts.
    pub(super) first_line: usize,
    /// Why its front matter is ignored.
    pub(super) warning: Option<PromptError>,
    /// A skill is text, in which braces mean nothing.
    pub(super) is_literal: bool,
    /// Whether `$1` and its like stand for arguments.
    pub(super) has_numbered_arguments: bool,
}

impl Template {
    pub(super) fn read(path: &Path) -> Result<Self, PromptError> {
        Ok(Self::parse(PromptSource::File(path.to_owned()), &read_text(path)?))
    }

    pub(super) fn parse(source: PromptSource, text: &str) -> Self {
        let text = text::with_lf(text);
        let opened = text.trim_start().lines().next().is_some_and(is_dashes);
        let split = split_front_matter(&text).filter(|_| opened);
        let (front, body) = split.unwrap_or(("", &text));
        let mut template = Self::of_body(source, &text, body);
        match yaml(front, &template.source, 1) {
            Ok(metadata) => template.metadata = metadata,
            Err(error) => template.warning = Some(error),
        }
        if opened && split.is_none() && text.contains("isCommand:") {
            template.warning =
                Some(problem(&template.source, 1, "the front matter has no closing `---` line"));
        }
        template
    }

    pub(super) fn pieces(&self) -> Vec<Piece<'_>> {
        if self.is_literal {
            vec![Piece { kind: Kind::Text, written: &self.body, line: self.first_line }]
        } else {
            scan(&self.body, self.first_line)
        }
    }

    /// `body` is the end of `text`.
    pub(super) fn of_body(source: PromptSource, text: &str, body: &str) -> Self {
        let body = body.trim_start_matches('\n');
        let comment =
            body.trim_start().strip_prefix("{{!--").and_then(|rest| rest.split_once("--}}"));
        let body = comment.map_or(body, |(_, rest)| rest.trim_start());
        let first_line = 1 + text[..text.len() - body.len()].matches('\n').count();
        Self {
            source,
            metadata: Default::default(),
            body: body.trim_end().to_owned(),
            first_line,
            warning: Default::default(),
            is_literal: false,
            has_numbered_arguments: true,
        }
    }

    /// A text that is no template.
    pub(super) fn plain(source: PromptSource, text: &str, body: &str) -> Self {
        Self { is_literal: true, ..Self::of_body(source, text, body) }
    }

    /// Makes it the slash command `name`. Without a description, its first line serves.
    pub(super) fn make_command(&mut self, name: &str, front: &FrontMatter) {
        let first_line =
            text::first_line(self.body.trim_start_matches(['#', ' ']), 200).into_owned();
        self.metadata.is_command = true;
        self.metadata.command_name = Some(name.to_owned());
        self.metadata.description =
            front.text("description").or(Some(first_line)).filter(|it| !it.is_empty());
        self.metadata.command_argument_hint = front.text("argument-hint");
    }
}

pub(super) fn problem(file: &PromptSource, line: usize, problem: impl Into<String>) -> PromptError {
    PromptError::Broken { file: file.clone(), line, problem: problem.into() }
}

/// A user's file in any encoding, with LF line endings.
pub(super) fn read_text(path: &Path) -> Result<String, PromptError> {
    let source = PromptSource::File(path.to_owned());
    let unreadable = |error| problem(&source, 1, format!("cannot read it: {error}"));
    let metadata = std::fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(problem(&source, 1, "it has to be a regular file of at most 1 MiB"));
    }
    // Or a cloned project could have any file of the user's sent to a model.
    if path.is_symlink() && path.canonicalize().map_err(unreadable)?.extension() != path.extension()
    {
        return Err(problem(
            &source,
            1,
            "it links to another kind of file; copy that here instead",
        ));
    }
    let bytes = std::fs::read(path).map_err(unreadable)?;
    let (text, has_stray_bytes) = text::decode_unicode(&bytes);
    if let Some(at) = text.find(|c| c == '\0' || c == '\u{fffd}' && has_stray_bytes) {
        let line = 1 + text[..at].matches('\n').count();
        return Err(problem(&source, line, "it is not UTF-8 text; save it as UTF-8"));
    }
    Ok(text::with_lf(text.trim_end_matches('\x1a')).into_owned())
}

/// `text` starts on `first_line` of its file.
pub(super) fn yaml<T: DeserializeOwned + Default>(
    text: &str,
    source: &PromptSource,
    first_line: usize,
) -> Result<T, PromptError> {
    if text
        .lines()
        .map(str::trim)
        .all(|line| line.is_empty() || line.starts_with('#') || is_dashes(line))
    {
        return Ok(T::default());
    }
    serde_saphyr::from_str(text).map_err(|error| {
        let line = error.location().map_or(0, |at| (at.line() as usize).saturating_sub(1));
        let said = error.to_string();
        let said = said.lines().next().unwrap_or_default();
        // Its own line numbers count from the start of `text`.
        let said = said
            .split_once(" column ")
            .and_then(|(_, rest)| rest.split_once(": "))
            .map_or(said, |it| it.1);
        let said = said.split(" at line ").next().unwrap_or(said);
        let has_colons = text.lines().nth(line).is_some_and(|line| line.matches(": ").count() > 1);
        let hint = if has_colons { ". Quote a value that holds `: `" } else { "" };
        problem(source, first_line + line, format!("this YAML is ignored: {said}{hint}"))
    })
}

fn is_dashes(line: &str) -> bool {
    line.trim() == "---"
}

/// All before the closing dashes, and all after them. The opening dashes may be left out.
pub(super) fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        if line.trim_end() == "---" && !text[..at].trim_start().is_empty() {
            return Some((&text[..at], &text[at + line.len()..]));
        }
        at += line.len();
    }
    None
}
