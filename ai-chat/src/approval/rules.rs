use std::collections::BTreeMap;
use std::fmt;

use ai_core::{BoxError, async_trait};

ai_support::named_enum! {
    /// What holds for one tool, whatever the approval mode.
    pub enum ToolRule {
        /// It runs without asking.
        Allow = "allow",
        /// It asks each time.
        Confirm = "confirm",
        /// It is not offered.
        Disabled = "disabled",
    }
}

/// What is always allowed and always denied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rules {
    /// What runs without asking.
    pub grants: Vec<Grant>,
    /// Commands that never run, by their first words. These win over everything else.
    pub deny: Vec<String>,
    /// Settings for single tools, by name. A name that ends in `*` stands for all that start so.
    pub tools: BTreeMap<String, ToolRule>,
}

impl Rules {
    /// The setting that names the tool most exactly.
    pub(crate) fn of_tool(&self, name: &str) -> Option<ToolRule> {
        let is_meant =
            |pattern: &str| pattern.strip_suffix('*').is_some_and(|start| name.starts_with(start));
        let by_start = || {
            self.tools.iter().filter(|it| is_meant(it.0)).max_by_key(|it| it.0.len()).map(|it| it.1)
        };
        self.tools.get(name).or_else(by_start).copied()
    }
}

/// Something that the user has allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grant {
    /// Commands that start with these whole words.
    CommandPrefix(String),
    /// Exactly this command line.
    Command(String),
    /// Edits in the workspace, which then wait for review. Not those to `.git` or Oriel's settings.
    Edits,
    /// Any command, as long as it runs in the sandbox.
    Sandbox,
    /// Requests to this host, or with `*.` in front to those below it.
    Host(String),
    /// Every call of this tool.
    Tool(String),
}

impl Grant {
    pub(super) fn covers(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (Self::Host(pattern), Self::Host(host)) if pattern.starts_with("*.") => {
                host.ends_with(&pattern[1..])
            }
            _ => self == wanted,
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CommandPrefix(prefix) => write!(f, "`{prefix} …`"),
            Self::Command(_) => f.write_str("exactly this command"),
            Self::Edits => f.write_str("edits in the workspace"),
            Self::Sandbox => f.write_str("sandboxed commands"),
            Self::Host(host) => write!(f, "requests to {host}"),
            Self::Tool(tool) => write!(f, "every call of {tool}"),
        }
    }
}

/// Keeps what the user has allowed for good.
#[async_trait]
pub trait GrantStore: Send + Sync {
    /// Keeps the grants for this workspace.
    async fn remember(&self, grants: &[Grant]) -> Result<(), BoxError>;
}
