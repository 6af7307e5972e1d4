//! Finds names in the settings that stand for no provider, agent or tool.

use ai_core::{ModelRegistry, other_tool_names};
use ai_support::is_slip;
use serde_json::Value;

use crate::{Error, Settings};

/// Tools and agents that are there only with other settings.
const OPTIONAL: &[&str] = &["web_search", "search_code", "index"];

impl Settings {
    /// Models in the settings that no provider could have: a mistyped fallback shows only in need.
    pub(crate) fn unknown_models(&self, registry: &ModelRegistry) -> Vec<String> {
        let fallbacks = self.values.providers.values().flat_map(|provider| &provider.fallback);
        let named = fallbacks.chain(self.values.models.keys().filter(|id| id.contains('/')));
        let providers = || registry.providers().iter().map(|provider| provider.name());
        let warning = |id: &String| {
            let (provider, _) = id.split_once('/').filter(|_| !registry.knows(id))?;
            let near = ai_support::nearest(provider, providers())?;
            Some(format!(
                "the settings name `{id}`, but there is no such provider; did you mean `{near}`?"
            ))
        };
        named.filter_map(warning).collect()
    }

    /// Names in the settings that stand for nothing: a rule for a mistyped tool would not hold.
    pub(crate) fn unknown_names(&self, tools: &[&str], agents: &[&str]) -> Vec<String> {
        let unknown = |entry: crate::Setting| {
            let (table, rest) = entry.key.split_once('.')?;
            let (table, rest) =
                rest.split_once("max_calls.").map_or((table, rest), |(_, tool)| ("tools", tool));
            let known = match table {
                "tools" => tools,
                "agents" => agents,
                _ => return None,
            };
            let name = rest
                .split('.')
                .next()
                .map(|name| name.trim_matches('"'))
                .filter(|name| !known.contains(name) && !OPTIONAL.contains(name))?;
            // A server's tools are not known until it runs.
            let name = Some(name).filter(|name| !name.contains("__") && !name.contains('*'))?;
            let name = Some(name).filter(|name| table != "tools" || !self.has_tool_file(name))?;
            let near = ai_support::nearest(name, known.iter().copied());
            let hint = near.map_or_else(
                || format!("they are {}", known.join(", ")),
                |it| format!("did you mean `{it}`?"),
            );
            Some(format!("{}: `{name}` is none of the {table}; {hint}", entry.origin))
        };
        self.entries().into_iter().filter_map(unknown).collect()
    }

    /// Fails if a restriction names no tool or agent, but nearly does. Any other unknown name may be one that
    /// only another host or workspace has.
    pub(crate) fn check_restrictions(&self, tools: &[&str], agents: &[&str]) -> Result<(), Error> {
        let mut tools: Vec<_> = tools.iter().chain(OPTIONAL).copied().collect();
        other_tool_names().for_each(|name| tools.push(name));
        for entry in self.entries() {
            let check = |kind: &str, name: &str, known: &[&str]| {
                let is_known =
                    known.contains(&name) || name.contains('*') || self.has_tool_file(name);
                match known.iter().find(|it| !is_known && is_slip(it, &name.to_lowercase())) {
                    Some(meant) => Err(Error::Invalid(format!(
                        "{}: there is no {kind} `{name}`, so that restriction would not hold; did you mean `{meant}`?",
                        entry.origin
                    ))),
                    None => Ok(()),
                }
            };
            match (&entry.key.split('.').collect::<Vec<_>>()[..], &entry.value) {
                (["tools", tool], rule) if rule != "allow" => check("tool", tool, &tools)?,
                (["agents", id, "enabled"], Value::Bool(false))
                | (["agents", id, "max_tool_calls"], _) => {
                    check("agent", id, agents)?;
                }
                (["agents", id, "max_calls", tool], _) => {
                    check("agent", id, agents)?;
                    check("tool", tool, &tools)?;
                }
                (["permissions", "deny" | "ask"], Value::Array(rules)) => {
                    let names = rules.iter().filter_map(|rule| rule.as_str()?.split('(').next());
                    // These rules ignore case.
                    let is_known =
                        |name: &str| tools.iter().any(|it| it.eq_ignore_ascii_case(name));
                    for name in names.map(str::trim).filter(|name| !is_known(name)) {
                        check("tool", name, &tools)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
