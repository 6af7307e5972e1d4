//! The fields between `---` lines at the top of a skill, command, agent or rule.

use serde_json::{Map, Value};

/// Front matter as people really write it, which is often not quite YAML: a description holds `: `, or a
/// hint starts with a bracket. Such a value is taken as the text that it is.
#[derive(Clone, Debug, Default)]
pub struct FrontMatter(Map<String, Value>);

impl FrontMatter {
    /// The fields and the body of `text`, which has LF for line endings. Without fields, all is body.
    pub fn split(text: &str) -> (Self, &str) {
        let fields = text.trim_start().strip_prefix("---").and_then(|rest| {
            let rest = rest.trim_start_matches([' ', '\t']).strip_prefix('\n')?;
            let mut at = 0;
            for line in rest.split_inclusive('\n') {
                if line.trim_end() == "---" {
                    return Some((Self::parse(&rest[..at]), &rest[at + line.len()..]));
                }
                at += line.len();
            }
            None
        });
        fields.unwrap_or((Self::default(), text))
    }

    /// Each field is read by itself, so that a slip in one spoils no other.
    pub(crate) fn parse(front: &str) -> Self {
        let lines: Vec<_> = front.lines().collect();
        let indent = |line: &str| line.len() - line.trim_start().len();
        let top = lines
            .iter()
            .find(|line| key_of(line.trim_start()).is_some())
            .map_or(0, |it| indent(it));
        let starts_field = |line: &str| indent(line) <= top && key_of(line.trim_start()).is_some();
        let mut fields = Map::new();
        for field in lines.chunk_by(|_, next| !starts_field(next)) {
            let Some((key, first)) = key_of(field[0].trim_start()) else { continue };
            let strict = serde_saphyr::from_str::<Map<String, Value>>(&(field.join("\n") + "\n"));
            let value =
                strict.ok().and_then(|it| it.into_values().next()).filter(|it| !it.is_object());
            // In a sentence, ` #12` is no comment.
            let value = value.filter(|_| key != "description" || !is_cut_by_comment(first));
            fields.insert(
                key.to_lowercase().replace('_', "-"),
                value.unwrap_or_else(|| loose(first, &field[1..])),
            );
        }
        Self(fields)
    }

    /// A field as one line of text, unless it is missing or empty. `key` is in lower case, with `-` for `_`.
    pub fn text(&self, key: &str) -> Option<String> {
        let text = match self.0.get(key)? {
            Value::Array(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(plain)).join(", "))
            }
            value => plain(value),
        };
        Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
    }

    /// A field that is a list, or a text with commas between its items.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        let items: Vec<_> = match self.0.get(key).filter(|value| !value.is_null())? {
            Value::Array(items) => items.iter().map(plain).collect(),
            value => {
                let text = plain(value);
                let inner = text.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
                super::split_list(inner.unwrap_or(&text)).map(str::to_owned).collect()
            }
        };
        Some(
            items
                .iter()
                .map(|item| unquoted(item).to_owned())
                .filter(|it| !it.is_empty())
                .collect(),
        )
    }

    /// A field that says yes or no.
    pub fn flag(&self, key: &str) -> Option<bool> {
        match self.text(key)?.to_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }
}

/// The key that `line` starts with, and what follows it.
fn key_of(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':')?;
    let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let is_key =
        key.starts_with(|c: char| c.is_ascii_alphabetic()) && key.trim_end().chars().all(is_part);
    (is_key && !rest.starts_with("//")).then(|| (key.trim_end(), rest.trim()))
}

fn is_cut_by_comment(value: &str) -> bool {
    !value.starts_with(['"', '\'', '|', '>']) && value.contains(" #")
}

/// A value that is not YAML.
fn loose(first: &str, more: &[&str]) -> Value {
    let more = more.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
    let items: Option<Vec<_>> =
        more.clone().map(|line| line.strip_prefix('-').map(str::trim)).collect();
    if let Some(items) = items.filter(|_| first.is_empty()) {
        return items.into();
    }
    let first = Some(first).filter(|it| !it.trim_matches(['|', '>', '-', '+']).is_empty());
    unquoted(&first.into_iter().chain(more).collect::<Vec<_>>().join(" ")).into()
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .iter()
        .find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote))
        .unwrap_or(text)
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
