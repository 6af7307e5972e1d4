//! Reads the hooks and permissions in Claude Code's `settings.json`, as entries of our own.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::keys::KEYS;
use super::{Entry, file, mcp_json};
use crate::Error;

/// Those of a project's `.claude` folder.
pub(super) fn read_project(folder: &Path, warnings: &mut Vec<String>) -> Result<Vec<Entry>, Error> {
    let files =
        ["settings.json", "settings.local.json"].map(|name| folder.join(".claude").join(name));
    read(&files, "/", warnings)
}

pub(super) fn read_user(folder: &Path, warnings: &mut Vec<String>) -> Result<Vec<Entry>, Error> {
    read(&[folder.join("settings.json")], &format!("/{}/", folder.display()), warnings)
}

/// In a rule's path, a single `/` at the start stands for `base`.
fn read(files: &[PathBuf], base: &str, warnings: &mut Vec<String>) -> Result<Vec<Entry>, Error> {
    let mut entries = Vec::new();
    let mut has_hooks = true;
    for path in files {
        let document = match mcp_json::parse(path) {
            Ok(document) => document,
            // The user would work on without the restrictions in it.
            Err(error) if may_restrict(path) => return Err(error),
            Err(error) => {
                warnings.push(format!("{error}; it is ignored"));
                continue;
            }
        };
        has_hooks = document["disableAllHooks"].as_bool().map_or(has_hooks, |off| !off);
        let mut add = |names: [&str; 2], values: Vec<Value>| {
            let names = names.map(str::to_owned).to_vec();
            let key =
                KEYS.iter().find(|key| key.starts_with(&names)).filter(|_| !values.is_empty());
            entries.extend(key.map(|key| Entry {
                key,
                path: names,
                value: values.into(),
                origin: path.display().to_string(),
            }));
        };
        let permissions = &document["permissions"];
        let keys = |value: &Value| {
            Vec::from_iter(value.as_object().into_iter().flat_map(|it| it.keys().cloned()))
        };
        let misspelt = keys(permissions).into_iter().filter(|key| key != "deny");
        if let Some(key) = misspelt
            .chain(keys(&document))
            .find(|key| ai_support::is_slip(key, "deny") || key == "deny")
        {
            let text = file::read_text(path)?.unwrap_or_default();
            let line =
                text.lines().position(|line| line.contains(&format!("\"{key}\""))).unwrap_or(0) + 1;
            let problem = format!("`{key}` has no effect here; write `deny`, inside `permissions`");
            return Err(Error::Settings { file: path.clone(), line, problem });
        }
        for list in ["allow", "ask", "deny"] {
            let rules = items(&permissions[list]).filter_map(Value::as_str);
            // Several are sometimes written in one string, as they are in front matter.
            let rules = rules
                .flat_map(|it| it.split_inclusive("), "))
                .map(|it| it.trim_end_matches([',', ' ']));
            add(["permissions", list], rules.map(|rule| rebased(rule, base).into()).collect());
        }
        add(
            ["workspace", "folders"],
            items(&permissions["additionalDirectories"])
                .filter(|it| it.is_string())
                .cloned()
                .collect(),
        );
        for (event, groups) in document["hooks"].as_object().into_iter().flatten() {
            let group = |group: &Value| match group {
                Value::Object(_) => group.clone(),
                other => serde_json::json!({ "command": other }),
            };
            add(["hooks", event], items(groups).map(group).collect());
        }
    }
    entries.retain(|entry| has_hooks || entry.path[0] != "hooks");
    Ok(entries)
}

fn may_restrict(path: &Path) -> bool {
    let text = file::read_text(path).ok().flatten();
    text.is_none_or(|text| ["deny", "PreToolUse"].iter().any(|word| text.contains(word)))
}

/// One value counts as a list of one.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter(|it| !it.is_null())
}

fn rebased(rule: &str, base: &str) -> String {
    match rule.split_once("(/") {
        Some((tool @ ("Read" | "Edit" | "Write"), rest)) if !rest.starts_with('/') => {
            format!("{tool}({base}{rest}")
        }
        _ => rule.to_owned(),
    }
}
