//! From settings to MCP servers.

use std::sync::Arc;
use std::time::Duration;

use ai_core::AiBuilder;
use ai_mcp::{McpServer, McpServers, Transport};

use crate::settings::values;
use crate::{Oriel, Settings};

impl Settings {
    /// One that is set up wrongly is left out, with a warning.
    pub(crate) fn add_servers(&self, ai: AiBuilder, warnings: &mut Vec<String>) -> AiBuilder {
        if self.values.enabled == Some(false) {
            return ai;
        }
        let mut servers = Vec::new();
        for (name, given) in
            self.values.mcp.iter().filter(|(_, given)| given.enabled != Some(false))
        {
            match self.server(name, given) {
                Ok(server) => servers.push(self.complete_server(server)),
                Err(problem) => {
                    warnings.push(format!("the MCP server `{name}` is ignored: {problem}"))
                }
            }
        }
        if servers.is_empty() { ai } else { ai.tool_source(Arc::new(McpServers::new(servers))) }
    }

    fn server(&self, name: &str, given: &values::Mcp) -> Result<McpServer, String> {
        let (mut server, values) = match (&given.command, &given.url) {
            (Some(command), None) => {
                let arguments: Result<Vec<_>, _> =
                    given.args.iter().map(|it| self.expand(it)).collect();
                let command = self.expand(command)?;
                let program = if command.contains(['/', '\\']) {
                    self.resolve_path(&command)
                } else {
                    command.into()
                };
                (McpServer::program(name, program, arguments?), &given.env)
            }
            (None, Some(url)) => (McpServer::url(name, self.expand(url)?), &given.headers),
            _ => return Err("it needs either a command or a url".to_owned()),
        };
        for (name, value) in values {
            server.values.push((name.clone(), self.expand(value)?));
        }
        server.folder = given
            .cwd
            .as_ref()
            .map(|folder| self.expand(folder))
            .transpose()?
            .map(|it| self.resolve_path(&it));
        server.call_time = given
            .timeout_seconds
            .map_or(server.call_time, |it| Duration::from_secs(it.get().into()));
        Ok(server)
    }

    fn complete_server(&self, mut server: McpServer) -> McpServer {
        server.folder = server.folder.or_else(|| Some(self.places.as_ref()?.1.clone()));
        server.hidden_variables.extend(self.secret_variables());
        server.hidden_variables.extend(self.server_tokens());
        if let Transport::Url(url) = &server.transport {
            server.http = self.http(url, server.http.proxy.take());
        }
        server
    }

    /// Puts in the values of `${NAME}`, `${env:NAME}`, `${NAME:-default}` and `${workspaceFolder}`.
    fn expand(&self, text: &str) -> Result<String, String> {
        let mut out = String::new();
        let mut rest = text;
        while let Some((before, (inner, after))) =
            rest.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            let (name, default) =
                inner.split_once(":-").map_or((inner, None), |(name, it)| (name, Some(it)));
            let value = match name.trim_start_matches("env:") {
                "workspaceFolder" => {
                    self.places.as_ref().and_then(|(_, workspace)| workspace.to_str())
                }
                name if name.starts_with("input:") => {
                    return Err("Oriel cannot ask for inputs; write ${env:NAME} instead".to_owned());
                }
                name => self.environment.get(name),
            };
            out.extend([
                before,
                value.or(default).ok_or_else(|| format!("the variable {name} is not set"))?,
            ]);
            rest = after;
        }
        Ok(out + rest)
    }
}

impl Oriel {
    /// Further MCP servers, such as an editor's. Like those of the settings, they run in the workspace,
    /// go through the user's proxy, and do not inherit providers' keys.
    pub fn mcp_servers(&self, servers: impl IntoIterator<Item = McpServer>) -> McpServers {
        let root = self.ai().files().and_then(|files| files.root()).ok();
        McpServers::new(servers.into_iter().map(|mut server| {
            server.folder = server.folder.or_else(|| Some(root?.to_owned()));
            self.settings.complete_server(server)
        }))
    }
}
