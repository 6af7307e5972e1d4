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
    /// `@agent`. Only the first counts, and in a message of several lines only as its first word.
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
/// The same two for a tool source's resource, such as `@docs:file:///guide`.
pub(super) const RESOURCE_SIGIL: char = ':';
pub(crate) const RESOURCE: &str = "resource";
/// The scripts from here on are written without spaces.
const FIRST_WIDE: char = '\u{2e80}';

/// Gives the id of what a name after `@`, `#`, `~` or `/` stands for, if it exists.
type Lookup<'a> = &'a (dyn Fn(char, &str) -> Option<String> + Sync);

pub(super) fn scan(text: &str, lookup: Lookup<'_>) -> Vec<Marker> {
    let mut markers = Vec::new();
    let mut fences = Fences::default();
    let mut at = 0;
    let mut has_agent = false;
    // A longer message often holds pasted text, in which `@review` is someone's name.
    let is_one_line = !text.trim().contains('\n');
    let start = text.len() - text.trim_start().len();
    while at < text.len() {
        let rest = &text[at..];
        let found = match rest.as_bytes()[0] {
            _ if fences.in_code() => None,
            b'@' => match named('@', &rest[1..], lookup).filter(|_| !is_resource(rest, lookup)) {
                Some((id, end)) => (!has_agent && (is_one_line || at == start))
                    .then_some((MarkerKind::Agent(id), 1 + end)),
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
    let word = text.split(char::is_whitespace).next().unwrap_or_default();
    let mention =
        word.match_indices('@').find(|(at, _)| word[..*at].ends_with(|c| c >= FIRST_WIDE));
    mention.map_or(text.len() - text[word.len()..].trim_start().len(), |(at, _)| at)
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

fn is_resource(text: &str, lookup: Lookup<'_>) -> bool {
    argument(&text[1..]).is_some_and(|(name, _)| lookup(RESOURCE_SIGIL, name).is_some())
}

fn path(text: &str, lookup: Lookup<'_>) -> Option<(MarkerKind, usize)> {
    let found = |name: &str, argument, written: usize| {
        Some((
            MarkerKind::Variable { name: name.to_owned(), argument: Some(argument) },
            1 + written,
        ))
    };
    let (path, written) = argument(&text[1..])?;
    if let Some(resource) = lookup(RESOURCE_SIGIL, path) {
        return found(RESOURCE, resource, written);
    } else if written > path.len() {
        return found(FILE, lookup(PATH, path)?, written);
    }
    // The lines in `@src/main.rs:12` and `@src/main.rs#L12-L20` stay in the text.
    let lines = ["#L", ":"].into_iter().filter_map(|mark| path.split_once(mark));
    let without_lines =
        lines.filter(|it| it.1.starts_with(|c: char| c.is_ascii_digit())).map(|it| it.0);
    // In Chinese and Japanese, the sentence goes on with no space.
    let before_sentence =
        path.match_indices(is_wide_punctuation).map(|(at, _)| &path[..at]).take(1);
    let before_words =
        path.split_once(|c| c >= FIRST_WIDE).map(|it| it.0).filter(|it| it.contains('.'));
    let mut readings =
        std::iter::once(path).chain(without_lines).chain(before_sentence).chain(before_words);
    readings.find_map(|path| found(FILE, lookup(PATH, &path.replace("\\ ", " "))?, path.len()))
}

fn is_wide_punctuation(c: char) -> bool {
    "，。、；：！？（）「」『』【】《》".contains(c)
}

/// The argument that `text` starts with, and its length as written.
fn argument(text: &str) -> Option<(&str, usize)> {
    if let Some(quoted) = text.strip_prefix('"') {
        let end = quoted.find(['"', '\n']).filter(|end| quoted[*end..].starts_with('"'))?;
        return Some((&quoted[..end], end + 2));
    }
    // Terminals write a space in a dropped file's path as `\ `.
    let mut is_escaped = false;
    let is_end =
        |c: char| !(std::mem::replace(&mut is_escaped, c == '\\') && c == ' ') && c.is_whitespace();
    let word = text.split(is_end).next()?;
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
