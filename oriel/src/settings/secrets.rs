//! The keys and tokens that the settings hold or name.

use std::ffi::OsString;

use ai_support::is_token_name;

use super::keys::Form;
use super::{Entry, Settings};

impl Settings {
    /// The keys to take out of what tools give. A server's other variables, such as a path, are left in.
    pub(crate) fn keys_to_hide(&self) -> Vec<String> {
        let is_key =
            |entry: &&Entry| entry.key.form == Form::Secret && is_named_like_a_token(entry);
        let given = self.entries.iter().filter(is_key).filter_map(|entry| entry.value.as_str());
        let given = given
            .filter(|value| !value.contains("${"))
            .filter_map(|value| value.rsplit(' ').next());
        let variables = [self.secret_variables(), self.server_tokens()].concat();
        let inherited = variables.iter().filter_map(|name| self.environment.get(name.to_str()?));
        given.chain(inherited).map(str::to_owned).collect()
    }

    /// The variables that the settings hand to some MCP server as a token, and so are not for the others.
    pub(crate) fn server_tokens(&self) -> Vec<OsString> {
        let mut tokens = Vec::new();
        for entry in self.entries.iter().filter(|entry| entry.path[0] == "mcp") {
            let value = entry.value.to_string();
            let named = variables_in(&value)
                .filter(|name| is_token_name(name) || is_named_like_a_token(entry));
            tokens.extend(
                named.filter(|name| !["HOME", "PATH", "USER"].contains(name)).map(OsString::from),
            );
        }
        tokens
    }
}

fn is_named_like_a_token(entry: &Entry) -> bool {
    entry.path.last().is_some_and(|name| is_token_name(name))
}

/// A secret's value as the user is shown it. Trust is for what was shown, so it names its variables.
pub(super) fn hidden(value: &str) -> String {
    match Vec::from_iter(variables_in(value))[..] {
        [] => "(hidden)".to_owned(),
        ref names => format!("(hidden, from the variable {})", names.join(", ")),
    }
}

fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let inner = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    inner.filter_map(|inner| inner.trim_start_matches("env:").split(":-").next())
}
