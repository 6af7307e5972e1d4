//! The client for MCP servers.

mod config;
mod connect;
mod content;
mod elicit;
mod flood;
mod handler;
mod http;
mod incoming;
mod names;
mod oauth;
mod process;
mod prompt;
mod resource;
mod server;
mod tokens;
mod tool;

use std::fmt;
use std::sync::Arc;

use ai_core::{Attachment, BoxError, DynTool, SlashCommand, ToolSource, async_trait};
pub use config::{McpServer, OAuth, Transport};
use futures::future::join_all;
use server::Server;

/// Some servers. Dropping this ends their processes at once; [`close`](ToolSource::close) asks first.
pub struct McpServers(Vec<Server>);

impl McpServers {
    /// These servers. Of two with one name, the later counts.
    pub fn new(servers: impl IntoIterator<Item = McpServer>) -> Self {
        let mut kept: Vec<McpServer> = Vec::new();
        for server in servers {
            kept.retain(|other| other.name != server.name);
            kept.push(server);
        }
        Self(kept.into_iter().map(Server::new).collect())
    }

    /// The server and the address in `SERVER:URI`.
    fn owner<'a>(&self, name: &'a str) -> Option<(&Server, &'a str)> {
        let (server, uri) = name.split_once(':').filter(|(_, uri)| uri.contains(':'))?;
        Some((self.0.iter().find(|it| it.config().name == server)?, uri))
    }
}

#[async_trait]
impl ToolSource for McpServers {
    async fn refresh(&self) -> Vec<String> {
        join_all(self.0.iter().map(Server::refresh)).await.concat()
    }

    fn tools(&self) -> Vec<Arc<dyn DynTool>> {
        self.0.iter().flat_map(Server::tools).collect()
    }

    fn status(&self) -> Vec<String> {
        self.0.iter().map(Server::status).collect()
    }

    fn resources(&self) -> Vec<(String, String)> {
        self.0.iter().flat_map(Server::resources).collect()
    }

    fn has_resource(&self, name: &str) -> bool {
        self.owner(name).is_some()
    }

    async fn read_resource(&self, name: &str) -> Result<Vec<Attachment>, BoxError> {
        let (server, uri) = self.owner(name).ok_or("there is no such server")?;
        resource::read(&server.link().await?, uri).await
    }

    fn commands(&self) -> Vec<Arc<dyn SlashCommand>> {
        self.0.iter().flat_map(Server::commands).collect()
    }

    async fn close(&self) {
        join_all(self.0.iter().map(Server::close)).await;
    }
}

impl fmt::Debug for McpServers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(Server::config)).finish()
    }
}
