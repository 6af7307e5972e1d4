use std::sync::Arc;

use async_trait::async_trait;

use crate::{Attachment, BoxError, Context, DynTool};

/// Tools and slash commands that are known only at run time and can change, such as those of MCP
/// servers.
///
/// Their descriptions are data, not templates.
#[async_trait]
pub trait ToolSource: Send + Sync {
    /// Makes [`tools`](Self::tools) and [`commands`](Self::commands) current, and gives what the user
    /// should know, such as that a server has failed. A session shows each of those once.
    ///
    /// It is called before each request to a model, so it has to be quick when nothing has changed.
    async fn refresh(&self) -> Vec<String>;

    /// The tools as they were last known.
    fn tools(&self) -> Vec<Arc<dyn DynTool>>;

    /// The commands as they were last known.
    fn commands(&self) -> Vec<Arc<dyn SlashCommand>> {
        Vec::new()
    }

    /// One line about each of its servers or files, for the user.
    fn status(&self) -> Vec<String> {
        Vec::new()
    }

    /// What can be attached from it as `@NAME`, as last known, each with a description.
    fn resources(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Whether `name` would be one of its resources, listed or not.
    fn has_resource(&self, name: &str) -> bool {
        _ = name;
        false
    }

    /// The contents of such a resource.
    async fn read_resource(&self, name: &str) -> Result<Vec<Attachment>, BoxError> {
        Err(format!("there is no resource {name}").into())
    }

    /// Ends whatever it has started.
    async fn close(&self) {}
}

/// A `/name` in a chat request that stands for text from elsewhere.
#[async_trait]
pub trait SlashCommand: Send + Sync {
    /// Without the slash, and without white space.
    fn name(&self) -> &str;

    /// One line for a menu.
    fn description(&self) -> &str;

    /// What follows the name, such as `CITY [STATE]`; empty if nothing does.
    fn usage(&self) -> &str {
        ""
    }

    /// The text that takes the command's place.
    async fn expand(&self, arguments: &str, cx: &Context) -> Result<String, BoxError>;
}
