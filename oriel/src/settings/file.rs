//! Reads one `config.toml`. A bad entry is passed over with a warning, and the rest holds. A bad
//! restriction is an error, since the user would otherwise work on without it.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use ai_core::text;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml_edit::{Document, Item, TableLike};

use super::keys::{self, Form, KEYS, SettingKey};
use super::values::Values;
use super::{Entry, dotted};
use crate::Error;

const VERSION: i64 = 1;
const MAX_BYTES: u64 = 1 << 20;

pub(super) const NOT_UTF8: &str = "this is not UTF-8 text; save the file as UTF-8";

/// The file's text with LF for line endings, or `None` if there is no file.
pub(super) fn read_text(path: &Path) -> Result<Option<String>, Error> {
    let Some(bytes) = read_bytes(path)? else { return Ok(None) };
    let text = tidy(&text::decode_unicode(&bytes).0);
    if text.contains('\0') {
        return Err(not_text(path, 1));
    }
    Ok(Some(text))
}

/// Some Windows programs end a file with DOS's end-of-file mark.
fn tidy(text: &str) -> String {
    text::with_lf(text.trim_end_matches(['\x1a', '\0'])).into_owned()
}

pub(super) fn not_text(path: &Path, line: usize) -> Error {
    Error::Settings { file: path.to_owned(), line, problem: NOT_UTF8.to_owned() }
}

/// Whether decoding has left U+FFFD anywhere in `value`.
pub(super) fn has_stray_bytes(value: &Value) -> bool {
    value.to_string().contains('\u{fffd}')
}

pub(super) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    let broken = |problem: &str| Error::Settings {
        file: path.to_owned(),
        line: 1,
        problem: problem.to_owned(),
    };
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            // Settings that have moved away are not the same as none: their rules would lapse.
            let last_there = path.ancestors().find(|it| it.symlink_metadata().is_ok());
            return match last_there.filter(|it| !it.exists()) {
                Some(link) => Err(broken(&format!(
                    "{} is a link that leads nowhere; mend or delete it",
                    link.display()
                ))),
                None => Ok(None),
            };
        }
        Ok(metadata) if !metadata.is_file() || metadata.len() > MAX_BYTES => {
            return Err(broken("settings have to be a regular file of at most 1 MiB"));
        }
        _ => {}
    }
    fs::read(path).map(Some).map_err(Error::io("read", path))
}

pub(super) fn parse(path: &Path, text: &str) -> Result<Document<String>, Error> {
    let text = tidy(text);
    let document = Document::parse(text.clone()).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text.as_bytes().iter().take(start).filter(|byte| **byte == b'\n').count();
        let written = text.lines().nth(line - 1).unwrap_or_default();
        let hint = match written {
            _ if written.contains(['“', '”', '‘', '’']) => "; use straight quotes",
            _ if written.contains('\u{a0}') => "; replace the non-breaking space by a plain one",
            _ if written.contains('\u{fffd}') => "; save the file as UTF-8",
            _ if written.starts_with("```") => "; take out the Markdown fence",
            _ if written.contains(":\\") => "; put a Windows path in single quotes",
            _ => "",
        };
        let problem =
            format!("this is not valid TOML: {}{hint}", error.message().trim().replace('\n', "; "));
        Error::Settings { file: path.to_owned(), line, problem }
    })?;
    // A later format may mean something else by a key, such as one that allows a command.
    match document.get("version").and_then(Item::as_integer) {
        Some(version) if version > VERSION => Err(Error::Settings {
            file: path.to_owned(),
            line: 1 + text
                .lines()
                .position(|it| it.trim_start().starts_with("version"))
                .unwrap_or(0),
            problem: format!(
                "these settings are of format {version}, from a newer Oriel, and are left as they \
                 are; upgrade to use them"
            ),
        }),
        _ => Ok(document),
    }
}

pub(super) fn read(path: &Path, warnings: &mut Vec<String>) -> Result<Vec<Entry>, Error> {
    let Some(text) = read_text(path)? else { return Ok(Vec::new()) };
    let document = parse(path, &text)?;
    let line_ends = document.raw().match_indices('\n').map(|(at, _)| at).collect();
    let mut reader = Reader { file: path, line_ends, entries: Vec::new(), warnings };
    reader.table(document.as_table(), &[])?;
    Ok(reader.entries)
}

struct Reader<'a> {
    file: &'a Path,
    line_ends: Vec<usize>,
    entries: Vec<Entry>,
    warnings: &'a mut Vec<String>,
}

impl Reader<'_> {
    fn table(&mut self, table: &dyn TableLike, parent: &[String]) -> Result<(), Error> {
        for (name, item) in table.iter() {
            let path = [parent, &[name.to_owned()]].concat();
            let key = KEYS.iter().find(|key| key.starts_with(&path));
            if key.is_some_and(|key| key.len() > path.len())
                && let Some(inner) = item.as_table_like()
            {
                self.table(inner, &path)?;
                continue;
            }
            let start = table.key(name).and_then(|key| key.span()).map_or(0, |span| span.start);
            let line = 1 + self.line_ends.partition_point(|end| *end < start);
            let origin = format!("{}:{line}", self.file.display());
            let value = to_json(item);
            if has_stray_bytes(&value) || name.contains('\u{fffd}') {
                return Err(not_text(self.file, line));
            }
            let Err(problem) = self.add(key, &path, value.clone(), &origin) else { continue };
            let name = dotted(&path);
            if keys::is_meant_to_restrict(&path, &value) {
                let problem =
                    format!("`{name}` looks like a restriction, but would not hold: {problem}");
                return Err(Error::Settings { file: self.file.to_owned(), line, problem });
            }
            self.warnings.push(format!("{origin}: `{name}` is ignored: {problem}"));
        }
        Ok(())
    }

    /// Adds one entry, or says what is wrong with it.
    fn add(
        &mut self,
        key: Option<&'static SettingKey>,
        path: &[String],
        value: Value,
        origin: &str,
    ) -> Result<(), String> {
        let Some(key) = key else {
            return Err(match keys::nearest(path) {
                Some(near) => format!("there is no such setting; did you mean `{near}`?"),
                None => format!(
                    "there is no such setting; the keys here are {}",
                    keys::siblings(path).join(", ")
                ),
            });
        };
        if key.len() > path.len() {
            return Err(format!("it has to be a table, as for `{}`", key.name));
        }
        let value = match value {
            single @ Value::String(_) if matches!(key.form, Form::List | Form::Additive) => {
                vec![single].into()
            }
            Value::Bool(false) if key.name == "tools.NAME" => "disabled".into(),
            value => value,
        };
        let check = |value: Value| {
            let nest = |value, name: &String| Map::from_iter([(name.clone(), value)]).into();
            Values::deserialize(&path.iter().rev().fold(value.clone(), nest)).map(|_| value)
        };
        // `"Plan"`, `"30"` and `"true"` can each mean only one thing.
        let text = value.as_str().map(|text| text.trim().to_lowercase());
        let meant = text.map(|text| serde_json::from_str(&text).unwrap_or(Value::String(text)));
        let checked = check(value).or_else(|error| {
            meant.filter(|it| !it.is_null()).and_then(|it| check(it).ok()).ok_or(error)
        });
        let value = checked.map_err(|error| match key.form {
            Form::Secret => "it has to be a string".to_owned(),
            _ => plain_words(&error.to_string()),
        })?;
        for own in own_paths(path, &value) {
            // A tool's own name decides.
            if own == path || self.entries.iter().all(|earlier| earlier.path != own) {
                let (value, origin) = (value.clone(), origin.to_owned());
                self.entries.push(Entry { key, path: own, value, origin });
            }
        }
        Ok(())
    }
}

/// A restriction of `tools.Bash` stands for those of our tools that do that job.
fn own_paths(path: &[String], value: &Value) -> Vec<Vec<String>> {
    let is_other_name = |name: &str| ai_core::other_tool_names().any(|it| it == name);
    match path {
        [table, name] if table == "tools" && value != "allow" && is_other_name(name) => {
            ai_core::tools_called(name).into_iter().map(|own| vec![table.clone(), own]).collect()
        }
        _ => vec![path.to_vec()],
    }
}

/// Serde names Rust's types.
fn plain_words(error: &str) -> String {
    let (found, wanted) = error.split_once(", expected ").unwrap_or((error, "something else"));
    let wanted = match wanted {
        "u8" => "a whole number from 0 to 255",
        "u32" => "a whole number from 0 to 4,294,967,295",
        "a nonzero u32" => "a whole number from 1 to 4,294,967,295",
        "f64" => "a number",
        "a sequence" => "a list of strings",
        "string or map" => "one of the words that `oriel config --keys` lists",
        "a boolean" => "true or false",
        _ if wanted.starts_with("a nonzero") => "a whole number above 0",
        _ => wanted,
    };
    format!(
        "{}; it has to be {wanted}",
        found.replace("variant", "value").replace("invalid type:", "it is the")
    )
}

fn to_json(item: &Item) -> Value {
    use toml_edit::Value as Toml;
    if let Some(table) = item.as_table_like() {
        return Value::Object(
            table.iter().map(|(name, item)| (name.to_owned(), to_json(item))).collect(),
        );
    }
    match item.clone().into_value() {
        Ok(Toml::String(text)) => text.into_value().into(),
        Ok(Toml::Integer(number)) => number.into_value().into(),
        Ok(Toml::Float(number)) => number.into_value().into(),
        Ok(Toml::Boolean(flag)) => flag.into_value().into(),
        Ok(Toml::Array(items)) => items.into_iter().map(|item| to_json(&item.into())).collect(),
        Ok(other) => other.to_string().trim().into(),
        Err(_) => Value::Null,
    }
}
