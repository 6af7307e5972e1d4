//! The settings as typed values. `keys.rs` lists the same keys for people.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use ai_chat::{ApprovalMode, EditorContext, Mode, ToolRule, WorkMode};
use ai_core::{Effort, ModelSettings};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Values {
    #[allow(dead_code, reason = "it is checked before any other key is read")]
    version: Option<NonZeroU32>,
    pub(crate) enabled: Option<bool>,
    pub(crate) model: Option<String>,
    pub(crate) mode: Mode,
    pub(crate) work_mode: WorkMode,
    pub(crate) effort: Option<Effort>,
    pub(crate) providers: BTreeMap<String, Provider>,
    pub(crate) models: BTreeMap<String, ModelSettings>,
    pub(crate) aliases: BTreeMap<String, Vec<String>>,
    pub(crate) agents: BTreeMap<String, Agent>,
    pub(crate) limits: Limits,
    pub(crate) approvals: Approvals,
    pub(crate) tools: BTreeMap<String, ToolRule>,
    pub(crate) workspace: Workspace,
    pub(crate) sandbox: Sandbox,
    pub(crate) lint: Command,
    pub(crate) check: Command,
    #[cfg_attr(not(feature = "index"), allow(dead_code))]
    pub(crate) index: Index,
    pub(crate) completion: Completion,
    pub(crate) mcp: BTreeMap<String, Mcp>,
    pub(crate) editor: Editor,
    pub(crate) history: History,
    pub(crate) prompts: Folders,
    pub(crate) skills: Folders,
    pub(crate) capabilities: BTreeMap<String, bool>,
    pub(crate) web: Web,
    pub(crate) bell: Option<bool>,
    /// By event, in Claude Code's form.
    pub(crate) hooks: BTreeMap<String, Vec<Map<String, Value>>>,
    pub(crate) permissions: Permissions,
    /// The names and hashes of the workspace's tool files, once they are trusted. No file sets this.
    pub(crate) tool_files: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Permissions {
    pub(crate) allow: Vec<String>,
    pub(crate) ask: Vec<String>,
    pub(crate) deny: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "mcp"), allow(dead_code))]
pub(crate) struct OAuth {
    pub(crate) client_id: Option<String>,
    pub(crate) client_secret: Option<String>,
    pub(crate) client_metadata_url: Option<String>,
    pub(crate) scopes: Vec<String>,
    pub(crate) port: Option<u16>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Provider {
    pub(crate) kind: Option<crate::models::presets::Preset>,
    pub(crate) discover: Option<bool>,
    pub(crate) base_url: Option<String>,
    pub(crate) api_key: Option<String>,
    pub(crate) api_key_env: Option<String>,
    pub(crate) proxy: Option<String>,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: Map<String, Value>,
    pub(crate) fallback: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Agent {
    pub(crate) model: Option<String>,
    pub(crate) models: BTreeMap<String, String>,
    pub(crate) variant: Option<String>,
    pub(crate) enabled: Option<bool>,
    pub(crate) max_tool_calls: Option<u32>,
    pub(crate) max_calls: BTreeMap<String, u32>,
    pub(crate) soft_max_calls: BTreeMap<String, u32>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    pub(crate) steps: Option<NonZeroU32>,
    pub(crate) goal_tokens: Option<NonZeroU64>,
    pub(crate) tool_output_bytes: Option<NonZeroU32>,
    pub(crate) delegation_depth: Option<u8>,
    pub(crate) retries: Option<u8>,
    pub(crate) concurrent_requests: Option<NonZeroUsize>,
    pub(crate) stall_seconds: Option<NonZeroU32>,
    pub(crate) first_token_seconds: Option<NonZeroU32>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Approvals {
    pub(crate) mode: ApprovalMode,
    pub(crate) allow: Vec<String>,
    pub(crate) allow_exact: Vec<String>,
    pub(crate) deny: Vec<String>,
    pub(crate) hosts: Vec<String>,
    pub(crate) edits: bool,
    pub(crate) sandboxed: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Workspace {
    pub(crate) folders: Vec<String>,
    pub(crate) reveal: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Folders {
    pub(crate) folders: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct History {
    pub(crate) enabled: Option<bool>,
    pub(crate) days: Option<u32>,
    pub(crate) max_megabytes: Option<u32>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Sandbox {
    pub(crate) writable: Vec<String>,
    pub(crate) hidden: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Command {
    pub(crate) command: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "mcp"), allow(dead_code))]
pub(crate) struct Mcp {
    pub(crate) command: Option<String>,
    pub(crate) args: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) env_file: Option<String>,
    pub(crate) cwd: Option<String>,
    pub(crate) oauth: OAuth,
    pub(crate) url: Option<String>,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) timeout_seconds: Option<NonZeroU32>,
    pub(crate) enabled: Option<bool>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Editor {
    pub(crate) context: EditorContext,
    pub(crate) confirm: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "index"), allow(dead_code))]
pub(crate) struct Index {
    pub(crate) enabled: Option<bool>,
    pub(crate) max_files: Option<NonZeroU32>,
    pub(crate) max_megabytes: Option<NonZeroU32>,
    pub(crate) embeddings: Option<String>,
    pub(crate) describe: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Completion {
    pub(crate) enabled: Option<bool>,
    pub(crate) languages: BTreeMap<String, bool>,
    pub(crate) debounce_ms: Option<u32>,
    pub(crate) index: Option<bool>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "web"), allow(dead_code))]
pub(crate) struct Web {
    pub(crate) allow_private: Vec<String>,
    pub(crate) searxng_url: Option<String>,
    pub(crate) brave_key_env: Option<String>,
}
