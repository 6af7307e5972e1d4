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

    /// Fails if a restriction names no tool, but nearly does. Any other unknown name may be that of a tool
    /// which only another host has.
    pub(crate) fn check_restrictions(&self, tools: &[&str]) -> Result<(), Error> {
        let mut known: Vec<_> = tools.iter().chain(OPTIONAL).copied().collect();
        other_tool_names().for_each(|name| known.push(name));
        for entry in self.entries() {
            let names = match (entry.key.split_once('.'), &entry.value) {
                (Some(("tools", name)), rule) if *rule != "allow" => vec![name],
                (Some(("permissions", "deny" | "ask")), Value::Array(rules)) => {
                    rules.iter().filter_map(|rule| rule.as_str()?.split('(').next()).collect()
                }
                _ => continue,
            };
            for name in names.into_iter().map(str::trim) {
                // Only the rules of `permissions` ignore case.
                let is_known = known.contains(&name)
                    || entry.value.is_array()
                        && known.iter().any(|it| it.eq_ignore_ascii_case(name))
                    || name.contains('*')
                    || self.has_tool_file(name);
                let is_meant = |tool: &&&str| is_slip(tool, &name.to_lowercase());
                if let Some(meant) = known.iter().find(is_meant).filter(|_| !is_known) {
                    return Err(Error::Invalid(format!(
                        "{}: there is no tool `{name}`, so that restriction would not hold; did you mean `{meant}`?",
                        entry.origin
                    )));
                }
            }
        }
        Ok(())
    }
}
