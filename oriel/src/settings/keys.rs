//! Every key, with what it means and what a workspace may do with it.

use serde_json::Value;

/// A key of `config.toml`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SettingKey {
    /// Its dotted name. A part in capitals stands for a name of the user's choice.
    pub name: &'static str,
    /// What it does.
    pub description: &'static str,
    /// Whether a workspace's own file can set it only after `oriel trust`.
    pub needs_trust: bool,
    pub(super) form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Single,
    /// Never shown.
    Secret,
    /// A list. One string counts as a list of one.
    List,
    /// A list to which each file adds.
    Additive,
}

const fn key(name: &'static str, form: Form, description: &'static str) -> SettingKey {
    SettingKey { name, description, needs_trust: false, form }
}

const fn guarded(name: &'static str, form: Form, description: &'static str) -> SettingKey {
    SettingKey { name, description, needs_trust: true, form }
}

use Form::{Additive, List, Secret, Single};

#[rustfmt::skip]
pub(super) const KEYS: &[SettingKey] = &[
    key("version", Single, "The file's format (1). A file with a higher one is refused"),
    guarded("enabled", Single, "Whether any model is asked anything (true)"),
    guarded("model", Single, "The default model, as PROVIDER/NAME or an alias"),
    guarded("mode", Single, "default, plan or goal"),
    key("work_mode", Single, "economy, balanced or delivery"),
    key("effort", Single, "Reasoning effort: none, low, medium or high"),
    key("bell", Single, "Whether the terminal chat rings when a long turn ends or asks (true)"),
    guarded("providers.NAME.kind", Single, "openai (any compatible server; the default), chat, responses, anthropic, ollama or a preset"),
    guarded("providers.NAME.discover", Single, "Whether it is asked what its models can do (as its kind has it)"),
    guarded("providers.NAME.base_url", Single, "The server's address"),
    guarded("providers.NAME.api_key_env", Single, "The environment variable that holds the key"),
    guarded("providers.NAME.api_key", Secret, "The key itself"),
    guarded("providers.NAME.proxy", Secret, "An http, https or socks5 proxy"),
    guarded("providers.NAME.headers.HEADER", Secret, "A header for every request"),
    guarded("providers.NAME.body.FIELD", Single, "A field for every request's body"),
    guarded("providers.NAME.fallback", List, "Models that answer when it is down, in order"),
    key("models.ID.context_window", Single, "The model's window in tokens"),
    key("models.ID.max_output_tokens", Single, "Its longest reply"),
    key("models.ID.temperature", Single, "Its temperature"),
    key("models.ID.small", Single, "Whether it gets the short prompt, few tools and examples"),
    key("models.ID.tools", Single, "Whether it has tool calls of its own. If not, they go by prompt"),
    key("models.ID.images", Single, "Whether it reads images"),
    key("models.ID.infill", Single, "Whether it fills in the middle of a text, for completion"),
    key("models.ID.price.input", Single, "The price in dollars of a million tokens sent"),
    key("models.ID.price.output", Single, "Of a million written"),
    key("models.ID.price.cached", Single, "Of a million read from the cache (that of input)"),
    key("models.ID.price.cache_write", Single, "Of a million written to it (that of input)"),
    guarded("aliases.NAME", List, "Models in order of preference"),
    guarded("agents.ID.enabled", Single, "Whether the agent is switched on (true)"),
    guarded("agents.ID.model", Single, "The agent's model"),
    guarded("agents.ID.models.PURPOSE", Single, "Its model for one purpose, such as summarize"),
    key("agents.ID.variant", Single, "The id of a prompt to use as its system prompt"),
    guarded("agents.ID.max_tool_calls", Single, "Its tool calls in one turn"),
    guarded("agents.ID.max_calls.TOOL", Single, "Its calls of one tool in one turn"),
    key("agents.ID.soft_max_calls.TOOL", Single, "Its calls of one tool before it and you are warned"),
    key("capabilities.ID", Single, "Whether a capability of the prompts is on"),
    guarded("prompts.folders", Additive, "Further folders of prompts and agents"),
    guarded("skills.folders", Additive, "Further folders of skills"),
    guarded("history.enabled", Single, "Whether exchanges with models are recorded (true)"),
    guarded("history.days", Single, "How long they are kept; 0 is for ever (90)"),
    guarded("history.max_megabytes", Single, "Past this the oldest go; 0 is no limit (1,024)"),
    guarded("limits.steps", Single, "Model replies in one turn (400)"),
    guarded("limits.goal_tokens", Single, "Uncached tokens for one turn in goal mode (2,000,000)"),
    key("limits.tool_output_bytes", Single, "Bytes of one tool result (49,152)"),
    key("limits.delegation_depth", Single, "How deep sub-agents nest (2)"),
    key("limits.retries", Single, "Further attempts after a failed request (4)"),
    key("limits.concurrent_requests", Single, "Requests to one provider at once (16)"),
    key("limits.stall_seconds", Single, "The longest silence in an answer (120; 240 for a local server)"),
    key("limits.first_token_seconds", Single, "The longest silence before one (300; 900 for a local server)"),
    guarded("approvals.mode", Single, "ask, auto or yolo"),
    guarded("approvals.allow", Additive, "Commands that run without asking, by their first words"),
    guarded("approvals.allow_exact", Additive, "Whole command lines that run without asking"),
    key("approvals.deny", Additive, "Commands that never run, by their first words"),
    guarded("approvals.hosts", Additive, "Hosts that are contacted without asking; *.example.com is those below it"),
    guarded("approvals.sandboxed", Single, "Whether commands run in the sandbox without asking"),
    guarded("approvals.edits", Single, "Whether edits apply without asking, to be reviewed afterwards"),
    guarded("tools.NAME", Single, "allow, confirm or disabled"),
    guarded("permissions.allow", Additive, "Rules in Claude Code's form for what runs without asking"),
    key("permissions.ask", Additive, "Such rules for what always asks"),
    key("permissions.deny", Additive, "Such rules for what never runs, or is never read"),
    guarded("hooks.EVENT", Additive, "Programs to run at an event, each a table with a command and a matcher"),
    guarded("workspace.folders", Additive, "Further folders that belong to the workspace"),
    guarded("workspace.reveal", Additive, "Patterns of files that are no secrets, whatever their names"),
    guarded("sandbox.writable", Additive, "Further folders that sandboxed commands may write to"),
    key("sandbox.hidden", Additive, "Further files and folders that they may not see"),
    guarded("lint.command", Single, "The project's linter, for the lint tool"),
    guarded("check.command", Single, "What is run after edits, and has to succeed in goal mode"),
    key("index.enabled", Single, "Whether there is a code index (true)"),
    guarded("index.max_files", Single, "A workspace with more files is not indexed (50,000)"),
    guarded("index.max_megabytes", Single, "Nor is one with more text (512)"),
    guarded("index.embeddings", Single, "An embedding model, to search by meaning too"),
    guarded("index.describe", Single, "Whether a model describes each chunk (false)"),
    guarded("completion.enabled", Single, "Whether code is completed in languages that are not listed (true)"),
    guarded("completion.languages.ID", Single, "Whether it is in one language"),
    key("completion.debounce_ms", Single, "The pause in typing before a model is asked (200)"),
    guarded("completion.index", Single, "Whether related code from the index is sent too (true)"),
    guarded("mcp.NAME.command", Single, "The program of an MCP server"),
    guarded("mcp.NAME.args", List, "Its arguments"),
    guarded("mcp.NAME.env.VARIABLE", Secret, "A variable for it"),
    guarded("mcp.NAME.env_file", Single, "A file of NAME=VALUE lines with more of them"),
    guarded("mcp.NAME.cwd", Single, "Where it runs (the workspace)"),
    guarded("mcp.NAME.url", Single, "The address of an MCP server, in the place of a program"),
    guarded("mcp.NAME.headers.HEADER", Secret, "A header for it"),
    guarded("mcp.NAME.oauth.client_id", Single, "For `oriel mcp login`, if the server takes only clients that it knows"),
    guarded("mcp.NAME.oauth.client_secret", Secret, "That client's secret"),
    guarded("mcp.NAME.oauth.client_metadata_url", Single, "The address of a client's metadata document, in the place of an id"),
    guarded("mcp.NAME.oauth.scopes", List, "What to ask for (what the server names)"),
    guarded("mcp.NAME.oauth.port", Single, "The port on this machine to which the browser comes back (any)"),
    guarded("mcp.NAME.timeout_seconds", Single, "The longest silence in a call (120)"),
    guarded("mcp.NAME.enabled", Single, "Whether the server is used (true)"),
    guarded("editor.context", Single, "What is sent from the editor: off, selection (the default) or nearby"),
    guarded("editor.confirm", Single, "Whether you are asked first (false)"),
    guarded("web.allow_private", Additive, "Hosts with private addresses that may be fetched"),
    guarded("web.searxng_url", Single, "A SearXNG instance, for web_search"),
    guarded("web.brave_key_env", Single, "The variable that holds a Brave Search key, for web_search"),
];

/// What stands for a tool file of the workspace among the settings that need trust.
pub(super) const TOOL_FILE: SettingKey =
    guarded("tool_files.NAME", Single, "A program that is a tool");

impl SettingKey {
    /// Whether `path` is this key or the start of it.
    pub(super) fn starts_with(&self, path: &[String]) -> bool {
        let parts = self.name.split('.');
        parts.clone().count() >= path.len()
            && parts.zip(path).all(|(part, given)| is_open(part) || part == given)
    }

    pub(super) fn len(&self) -> usize {
        self.name.split('.').count()
    }
}

fn is_open(part: &str) -> bool {
    part.starts_with(char::is_uppercase)
}

/// The valid key that `path`, whose last part is unknown, comes nearest to.
pub(super) fn nearest(path: &[String]) -> Option<String> {
    let (given, parent) = path.split_last()?;
    let siblings = siblings(path);
    let beside = |name: &str| super::dotted(&[parent, &[name.to_owned()]].concat());
    // The right word in the wrong table.
    let elsewhere = KEYS.iter().find(|key| key.name.rsplit('.').next() == Some(given));
    let related = || {
        siblings.iter().copied().find(|name| name.contains(given.as_str()) || given.contains(name))
    };
    let near = ai_support::nearest(given, siblings.iter().copied());
    match (elsewhere, near.or_else(related)) {
        (Some(key), _) => Some(key.name.to_owned()),
        (None, Some(name)) => Some(beside(name)),
        (None, None) => None,
    }
}

/// The keys that may stand where `path`'s last part does.
pub(super) fn siblings(path: &[String]) -> Vec<&'static str> {
    let parent = &path[..path.len().saturating_sub(1)];
    let names = KEYS
        .iter()
        .filter(|key| key.starts_with(parent))
        .filter_map(|key| key.name.split('.').nth(parent.len()));
    let mut names: Vec<_> = names.collect();
    names.dedup();
    names
}

/// Keys that keep the agent from acting, or keep something from being sent.
const RESTRICTIONS: &[&str] = &[
    "enabled",
    "agents.ID.enabled",
    "agents.ID.max_tool_calls",
    "agents.ID.max_calls.TOOL",
    "approvals.deny",
    "approvals.mode",
    "completion.enabled",
    "completion.languages.ID",
    "editor.context",
    "editor.confirm",
    "history.enabled",
    "mcp.NAME.enabled",
    "permissions.ask",
    "permissions.deny",
    "sandbox.hidden",
    "tools.NAME",
];

/// Whether a wrong entry is or holds a restriction, going by the nearest valid key if its own is unknown.
pub(super) fn is_meant_to_restrict(path: &[String], value: &Value) -> bool {
    let mut meant = path.to_vec();
    if !KEYS.iter().any(|key| key.starts_with(path)) {
        let Some(near) = nearest(path).and_then(|near| toml_edit::Key::parse(&near).ok()) else {
            return false;
        };
        meant = near.iter().map(|part| part.get().to_owned()).collect();
    }
    match (KEYS.iter().find(|key| key.starts_with(&meant)), value) {
        (Some(key), _) if key.len() == meant.len() => RESTRICTIONS.contains(&key.name),
        (Some(_), Value::Object(table)) => table.iter().any(|(name, value)| {
            is_meant_to_restrict(&[&meant[..], std::slice::from_ref(name)].concat(), value)
        }),
        _ => false,
    }
}
