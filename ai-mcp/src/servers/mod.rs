//! The client for MCP servers.

mod config;
mod connect;
mod content;
mod flood;
mod handler;
mod names;
mod process;
mod prompt;
mod server;
mod tool;

use std::fmt;
use std::sync::Arc;

use ai_core::{DynTool, SlashCommand, ToolSource, async_trait};
pub use config::{McpServer, Transport};
use futures::future::join_all;
use server::Server;

/// OpenAI takes 128 tools in a request, and Oriel has some of its own.
const MAX_TOOLS: usize = 100;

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
}

#[async_trait]
impl ToolSource for McpServers {
    async fn refresh(&self) -> Vec<String> {
        let mut notices = join_all(self.0.iter().map(Server::refresh)).await.concat();
        let count: usize = self.0.iter().map(|server| server.tools().len()).sum();
        if count > MAX_TOOLS {
            notices.push(format!(
                "the MCP servers have {count} tools, and only {MAX_TOOLS} are offered; switch a server off"
            ));
        }
        notices
    }

    fn tools(&self) -> Vec<Arc<dyn DynTool>> {
        // In turns, so that a server with hundreds does not shut out the next.
        let lists = self.0.iter().enumerate().map(|(server, it)| (server, it.tools()));
        let all = lists.flat_map(|(server, tools)| {
            (0..).zip(tools).map(move |(rank, tool)| (rank, server, tool))
        });
        let mut all: Vec<(usize, _, _)> = all.collect();
        all.sort_by_key(|(rank, server, _)| (*rank, *server));
        all.truncate(MAX_TOOLS);
        all.sort_by_key(|(rank, server, _)| (*server, *rank));
        all.into_iter().map(|(_, _, tool)| tool).collect()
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
