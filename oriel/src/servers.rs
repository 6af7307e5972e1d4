//! From settings to MCP servers.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ai_core::{AiBuilder, Digest, text};
use ai_mcp::{McpServer, McpServers, Transport};

use crate::settings::values;
use crate::{Error, Oriel, Settings};

impl Settings {
    /// One that is set up wrongly is left out, with a warning. This blocks.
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

    /// The server of this name, as it would be started. This can read its `env_file`, and so blocks.
    pub fn mcp_server(&self, name: &str) -> Result<McpServer, Error> {
        let given = self.values.mcp.get(name).ok_or_else(|| {
            Error::Invalid(format!(
                "there is no MCP server `{name}`; `oriel mcp list` shows those that there are"
            ))
        })?;
        let server = self.server(name, given);
        Ok(self.complete_server(server.map_err(|why| {
            Error::Invalid(format!("the MCP server `{name}` cannot be used: {why}"))
        })?))
    }

    /// The names of the MCP servers, each with whether it is switched on.
    pub fn mcp_server_names(&self) -> impl Iterator<Item = (&str, bool)> {
        self.values.mcp.iter().map(|(name, given)| (name.as_str(), given.enabled != Some(false)))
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
        if let Some(file) = &given.env_file {
            server.values.extend(variables_in(&self.resolve_path(&self.expand(file)?))?);
        }
        let values::OAuth { client_id, client_secret, client_metadata_url, scopes, port } =
            given.oauth.clone();
        server.oauth.client_id = client_id.map(|it| self.expand(&it)).transpose()?;
        server.oauth.client_secret = client_secret.map(|it| self.expand(&it)).transpose()?;
        server.oauth.client_metadata_url = client_metadata_url;
        server.oauth.scopes = scopes;
        server.oauth.port = port.unwrap_or(0);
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
            // By its address, so that no other server of the same name is sent the token.
            let name = format!("{}.json", &Digest::of(url.as_bytes()).as_str()[..32]);
            let file =
                self.places.as_ref().map(|(folders, _)| folders.data.join("mcp-logins").join(name));
            server.oauth.file = server.oauth.file.or(file);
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
                "userHome" => self.environment.home().and_then(Path::to_str),
                "pathSeparator" | "/" => Some(std::path::MAIN_SEPARATOR_STR),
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

/// The `NAME=VALUE` lines of a file such as `.env`. This blocks.
fn variables_in(file: &Path) -> Result<Vec<(String, String)>, String> {
    let bytes = std::fs::read(file)
        .map_err(|error| format!("cannot read its envFile {}: {error}", file.display()))?;
    let variable = |line: &str| {
        let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
        let (name, value) = line.trim_start_matches("export ").split_once('=')?;
        let quoted = ['"', '\'']
            .iter()
            .find_map(|quote| Some(value.trim().strip_prefix(*quote)?.rsplit_once(*quote)?.0));
        Some((
            name.trim().to_owned(),
            quoted.or(value.split(" #").next().map(str::trim))?.to_owned(),
        ))
    };
    Ok(text::with_lf(&text::decode_unicode(&bytes).0).lines().filter_map(variable).collect())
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
