//! Finds the markers in a text.

use std::ops::Range;

use ai_support::Fences;
use serde::Serialize;

/// A marker in a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Marker {
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// What it stands for.
    pub kind: MarkerKind,
}

/// What a [`Marker`] stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MarkerKind {
    /// `@agent`. Only the first counts.
    Agent(String),
    /// `#name`, `#name:argument` or `#name:"an argument"`. `@path` stands for `#file:path`.
    #[non_exhaustive]
    Variable {
        /// The variable.
        name: String,
        /// Its argument.
        argument: Option<String>,
    },
    /// `~tool` or `~{tool}`.
    Tool(String),
    /// `/command arguments`, up to the end of the line or the next command.
    #[non_exhaustive]
    Command {
        /// The id of the prompt, or the name of a tool source's command.
        prompt: String,
        /// The arguments, trimmed.
        arguments: String,
    },
}

/// The sigil under which a path after `@` is looked up.
pub(super) const PATH: char = '.';
/// The variable that attaches it.
pub(super) const FILE: &str = "file";

/// Gives the id of what a name after `@`, `#`, `~` or `/` stands for, if it exists.
type Lookup<'a> = &'a (dyn Fn(char, &str) -> Option<String> + Sync);

pub(super) fn scan(text: &str, lookup: Lookup<'_>) -> Vec<Marker> {
    let mut markers = Vec::new();
    let mut fences = Fences::default();
    let mut at = 0;
    let mut has_agent = false;
    while at < text.len() {
        let rest = &text[at..];
        let found = match rest.as_bytes()[0] {
            _ if fences.in_code() => None,
            b'@' => match named('@', &rest[1..], lookup) {
                Some((id, end)) => (!has_agent).then_some((MarkerKind::Agent(id), 1 + end)),
                None => path(rest, lookup),
            },
            b'#' => variable(rest, lookup),
            b'~' => tool(rest, lookup),
            b'/' => command(rest, lookup),
            _ => None,
        };
        let length = found.as_ref().map_or(0, |(_, length)| *length);
        if let Some((kind, _)) = found {
            has_agent |= matches!(kind, MarkerKind::Agent(_));
            markers.push(Marker { span: at..at + length, kind });
        }
        let next = length + next_word(&rest[length..]);
        fences.push(&rest[length..next]);
        at += next;
    }
    markers
}

/// Where the word after the first one starts.
fn next_word(text: &str) -> usize {
    text.len() - text.trim_start_matches(|c: char| !c.is_whitespace()).trim_start().len()
}

/// The known name that `text` starts with, and its length.
fn named(sigil: char, text: &str, lookup: Lookup<'_>) -> Option<(String, usize)> {
    let is_part =
        |c: char| c.is_alphanumeric() || matches!(c, '_' | '-') || c == '.' && sigil != '#';
    let name = text[..text.find(|c| !is_part(c)).unwrap_or(text.len())].trim_end_matches('.');
    // `@workspace/package` and `~tool/folder` are paths.
    let id = lookup(sigil, name).filter(|_| !text[name.len()..].starts_with('/'))?;
    Some((id, name.len()))
}

fn variable(text: &str, lookup: Lookup<'_>) -> Option<(MarkerKind, usize)> {
    // Theia's long form of a slash command.
    if let Some((id, written)) = text.strip_prefix("#prompt:").and_then(argument) {
        let (id, arguments) = id.split_once('|').unwrap_or((id, ""));
        return Some((
            MarkerKind::Command { prompt: lookup('/', id)?, arguments: arguments.to_owned() },
            "#prompt:".len() + written,
        ));
    }
    let (name, length) = named('#', &text[1..], lookup)?;
    let given = text[1 + length..].strip_prefix(':').and_then(argument);
    let end = 1 + length + given.map_or(0, |(_, written)| 1 + written);
    Some((MarkerKind::Variable { name, argument: given.map(|(value, _)| value.to_owned()) }, end))
}

fn path(text: &str, lookup: Lookup<'_>) -> Option<(MarkerKind, usize)> {
    let (mut path, mut written) = argument(&text[1..])?;
    // The line in `@src/main.rs:12` stays in the text.
    if let Some((file, line)) = path.rsplit_once(':').filter(|_| written == path.len())
        && line.starts_with(|c: char| c.is_ascii_digit())
    {
        path = file;
        written = file.len();
    }
    let argument = Some(lookup(PATH, path)?);
    Some((MarkerKind::Variable { name: FILE.to_owned(), argument }, 1 + written))
}

/// The argument that `text` starts with, and its length as written.
fn argument(text: &str) -> Option<(&str, usize)> {
    if let Some(quoted) = text.strip_prefix('"') {
        let end = quoted.find(['"', '\n']).filter(|end| quoted[*end..].starts_with('"'))?;
        return Some((&quoted[..end], end + 2));
    }
    let word = text.split(char::is_whitespace).next()?;
    // Punctuation at the end belongs to the sentence.
    let value = word.trim_end_matches(['.', ',', ';', ':', '?', '!', ')', '"', '\'']);
    let value = value.strip_suffix("'s").unwrap_or(value);
    let value = if word.starts_with('.') && value.is_empty() { "." } else { value };
    (!value.is_empty()).then_some((value, value.len()))
}

fn tool(text: &str, lookup: Lookup<'_>) -> Option<(MarkerKind, usize)> {
    let braced = text[1..].starts_with('{');
    let inside = &text[1 + usize::from(braced)..];
    let start = text.len() - inside.strip_prefix('?').unwrap_or(inside).len();
    let (name, length) = named('~', &text[start..], lookup)?;
    let is_closed = !braced || text[start + length..].starts_with('}');
    is_closed.then_some((MarkerKind::Tool(name), start + length + usize::from(braced)))
}

fn command(text: &str, lookup: Lookup<'_>) -> Option<(MarkerKind, usize)> {
    let known =
        |text: &str| lookup('/', text.split(char::is_whitespace).next()?.strip_prefix('/')?);
    let prompt = known(text)?;
    let start = text.find(char::is_whitespace).unwrap_or(text.len());
    let mut end = start;
    loop {
        let rest = text[end..].trim_start_matches(|c: char| c != '\n' && c.is_whitespace());
        let word = rest.split(char::is_whitespace).next().unwrap_or_default();
        if word.is_empty() || known(word).is_some() {
            break;
        }
        end = text.len() - rest.len() + word.len();
    }
    Some((MarkerKind::Command { prompt, arguments: text[start..end].trim().to_owned() }, end))
}
