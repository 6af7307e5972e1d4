//! The tools and prompts of Model Context Protocol servers, over stdio or streamable HTTP.
//!
//! [`McpServers`] is a [`ToolSource`](ai_core::ToolSource). A server's tool `search` becomes
//! `github__search`, and its prompt `review` the slash command `/github:review`.
//!
//! ```
//! use std::sync::Arc;
//! use ai_core::Ai;
//! use ai_mcp::{McpServer, McpServers};
//!
//! let files = McpServer::program("files", "npx", ["-y", "@modelcontextprotocol/server-filesystem", "."]);
//! let issues = McpServer::url("issues", "https://mcp.example.com/mcp");
//! let ai = Ai::builder().tool_source(Arc::new(McpServers::new([files, issues]))).build();
//! ```
//!
//! Servers start when they are first needed. One that is slow, dies or floods costs only its own
//! tools, and the user is told.
//!
//! That is the feature `servers`. The feature `bridge` adds a client for an editor that runs beside
//! the program, which speaks the same protocol. Both are on by default.

#[cfg(feature = "bridge")]
pub mod bridge;
#[cfg(feature = "servers")]
mod servers;

#[cfg(feature = "servers")]
pub use servers::{McpServer, McpServers, OAuth, Transport};
