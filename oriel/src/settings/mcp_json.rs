//! Reads the `mcpServers` JSON that other tools use, as entries under `mcp`.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::keys::KEYS;
use super::values::Values;
use super::{Entry, file};

/// Whatever is wrong with the file or with one server is a warning.
pub(super) fn read(path: &Path, warnings: &mut Vec<String>) -> Vec<Entry> {
    let origin = path.display().to_string();
    let document = file::read_text(path).map_err(|error| error.to_string()).and_then(|file| {
        let text =
            file.map(|file| without_comments(&file.text)).filter(|text| !text.trim().is_empty());
        let parsed = text.map(|text| serde_json::from_str::<Value>(&text)).transpose();
        parsed
            .map_err(|error| format!("{origin}:{}: this is not valid JSON: {error}", error.line()))
    });
    let document = match document {
        Ok(Some(document)) => document,
        Ok(None) => return Vec::new(),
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

/// Editors allow comments and a last comma in these files. The lines stay where they are.
fn without_comments(text: &str) -> String {
    let text = ai_core::text::with_lf(text.trim_end_matches(['\x1a', '\0']));
    let (mut out, mut rest, mut comma) = (String::with_capacity(text.len()), &*text, None);
    while let Some(first) = rest.chars().next() {
        let mut is_escaped = false;
        let closes = |c| {
            !std::mem::replace(&mut is_escaped, false) && {
                is_escaped = c == '\\';
                c == '"'
            }
        };
        let (length, is_comment) = match first {
            '"' => (rest[1..].find(closes).map(|end| end + 2), false),
            '/' if rest.starts_with("//") => (rest.find('\n'), true),
            '/' if rest.starts_with("/*") => (rest.find("*/").map(|end| end + 2), true),
            _ => (Some(first.len_utf8()), false),
        };
        let (piece, later) = rest.split_at(length.unwrap_or(rest.len()));
        if is_comment {
            out.extend(piece.matches('\n'));
        } else {
            if let Some(at) =
                comma.take_if(|_| !first.is_whitespace()).filter(|_| matches!(first, '}' | ']'))
            {
                out.replace_range(at..=at, " ");
            }
            comma = if first == ',' { Some(out.len()) } else { comma };
            out.push_str(piece);
        }
        rest = later;
    }
    out
}
