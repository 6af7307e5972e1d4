//! Adds MCP servers to the user's file or the workspace's, and takes them out.

use ai_mcp::{McpServer, Transport};
use ai_support::blocking;
use toml_edit::{Array, InlineTable, Item, Table, value};

use super::Settings;
use super::save::{Access, change};
use crate::Error;

impl Settings {
    /// Writes `server` into the user's `config.toml` or, `for_project`, the workspace's. It takes effect at the
    /// next load.
    pub async fn add_mcp_server(&self, server: &McpServer, for_project: bool) -> Result<(), Error> {
        let name = server.name.clone();
        if let Some(origin) = self.server_origin(&name) {
            return Err(Error::Invalid(format!(
                "{origin} has a server `{name}` already; remove that first"
            )));
        }
        let mut table = Table::new();
        let values = match &server.transport {
            Transport::Program(program, arguments) => {
                table["command"] = value(&*program.to_string_lossy());
                table["args"] = value(Array::from_iter(arguments));
                "env"
            }
            Transport::Url(url) => {
                table["url"] = value(url);
                "headers"
            }
            _ => {
                return Err(Error::Invalid(
                    "this kind of server cannot be written to the settings".to_owned(),
                ));
            }
        };
        if !server.values.is_empty() {
            table[values] = value(InlineTable::from_iter(server.values.clone()));
        }
        let path = self.files().into_iter().nth(for_project.into()).ok_or(Error::NoHome)?;
        let add = move |document: &mut toml_edit::DocumentMut| {
            let mut implicit = Table::new();
            implicit.set_implicit(true);
            document
                .entry("mcp")
                .or_insert(implicit.into())
                .as_table_like_mut()?
                .insert(&name, table.into());
            Some(())
        };
        blocking(move || change(&path, "`mcp`", Access::AsBefore, add)).await
    }

    /// Takes a server out of the `config.toml` that has it, and deletes its login.
    pub async fn remove_mcp_server(&self, name: &str) -> Result<(), Error> {
        let origin = self
            .server_origin(name)
            .ok_or_else(|| Error::Invalid(format!("there is no MCP server `{name}`")))?;
        let path =
            self.files().into_iter().find(|file| origin.starts_with(&*file.to_string_lossy()));
        let path = path.ok_or_else(|| {
            Error::Invalid(format!(
                "`{name}` is in {origin}, which other tools read too; take it out there"
            ))
        })?;
        let settings = self.clone();
        let name = name.to_owned();
        blocking(move || {
            if let Some(login) =
                settings.mcp_server(&name).ok().and_then(|server| server.oauth.file)
            {
                _ = std::fs::remove_file(login);
            }
            change(&path, "`mcp`", Access::AsBefore, |document| {
                document.get_mut("mcp").and_then(Item::as_table_like_mut)?.remove(&name).map(drop)
            })
        })
        .await
    }

    /// Where the server is set, trusted or not.
    pub fn server_origin(&self, name: &str) -> Option<&str> {
        let mut entries = self.entries.iter().chain(&self.guarded);
        let entry = entries.rfind(|it| {
            matches!(it.key.name, "mcp.NAME.command" | "mcp.NAME.url") && it.path[1] == name
        });
        entry.map(|entry| entry.origin.as_str())
    }
}
