//! Reads the `mcpServers` JSON that other tools use, as entries under `mcp`.

use std::path::Path;

use jsonc_parser::ParseOptions;
use serde::Deserialize;
use serde_json::{Value, json};

use super::keys::KEYS;
use super::values::Values;
use super::{Entry, file};
use crate::Error;

/// Whatever is wrong with the file or with one server is a warning.
pub(super) fn read(path: &Path, warnings: &mut Vec<String>) -> Vec<Entry> {
    let origin = path.display().to_string();
    let document = match parse(path) {
        Ok(Value::Null) => return Vec::new(),
        Ok(document) => document,
        Err(problem) => {
            warnings.push(format!("{problem}; its MCP servers are ignored"));
            return Vec::new();
        }
    };
    // VS Code calls them `servers`.
    let Some(servers) =
        ["mcpServers", "servers"].iter().find_map(|name| document[name].as_object())
    else {
        warnings.push(format!("{origin} is ignored: it has no object `mcpServers`"));
        return Vec::new();
    };
    let mut entries = Vec::new();
    for (name, server) in servers {
        match server_entries(name, server, &origin) {
            Ok(own) => entries.extend(own),
            Err(problem) => {
                warnings.push(format!("{origin}: the server `{name}` is ignored: {problem}"))
            }
        }
    }
    entries
}

fn server_entries(name: &str, server: &Value, origin: &str) -> Result<Vec<Entry>, String> {
    if file::has_stray_bytes(server) {
        return Err(file::NOT_UTF8.to_owned());
    }
    if server["type"] == "sse" {
        return Err(
            "the old SSE transport is not supported; use its streamable HTTP address".to_owned()
        );
    }
    let url = ["url", "httpUrl", "serverUrl"].iter().find_map(|field| server.get(field));
    let is_off = server["disabled"] == true || server["enabled"] == false;
    let mut fields = vec![
        (vec!["command"], server["command"].clone()),
        (
            vec!["args"],
            server["args"]
                .as_array()
                .map_or(server["args"].clone(), |all| all.iter().map(as_text).collect()),
        ),
        (vec!["cwd"], server["cwd"].clone()),
        (vec!["env_file"], server["envFile"].clone()),
        (vec!["oauth", "client_id"], server["oauth"]["clientId"].clone()),
        (vec!["oauth", "client_secret"], server["oauth"]["clientSecret"].clone()),
        (vec!["oauth", "port"], server["oauth"]["callbackPort"].clone()),
        (vec!["url"], url.cloned().unwrap_or_default()),
        (vec!["enabled"], is_off.then_some(false).into()),
    ];
    for table in ["env", "headers"] {
        let given = server[table].as_object().into_iter().flatten();
        fields.extend(given.map(|(name, value)| (vec![table, name], as_text(value))));
    }
    if server["command"].is_null() && url.is_none() {
        return Err("it has neither a `command` nor a `url`".to_owned());
    }
    let entry = |(field, value): (Vec<&str>, Value)| {
        let path: Vec<_> =
            ["mcp", name].iter().chain(&field).map(|part| (*part).to_owned()).collect();
        let nested = path.iter().rev().fold(value.clone(), |value, name| json!({ name: value }));
        let key = KEYS
            .iter()
            .find(|key| key.starts_with(&path))
            .filter(|_| Values::deserialize(&nested).is_ok());
        let wanted = if field[0] == "args" { "a list of strings" } else { "a string" };
        let key = key.ok_or_else(|| format!("`{}` has to be {wanted}", field.join(".")))?;
        Ok(Entry { key, path, value, origin: origin.to_owned() })
    };
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(entry).collect()
}

/// A port or a flag is often written without quotes.
fn as_text(value: &Value) -> Value {
    if value.is_number() || value.is_boolean() { value.to_string().into() } else { value.clone() }
}

/// Editors allow comments and a last comma in these files. One with no value in it is null.
pub(super) fn parse(path: &Path) -> Result<Value, Error> {
    const OPTIONS: ParseOptions = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let text = file::read_text(path)?.unwrap_or_default();
    jsonc_parser::parse_to_serde_value(&text, &OPTIONS).map_err(|error| Error::Settings {
        file: path.to_owned(),
        line: error.line_display(),
        problem: format!("this is not valid JSON: {}", error.kind()),
    })
}
