//! From settings to the values that the libraries take.

use std::time::Duration;

use ai_chat::{Grant, Limits, Rules, SessionOptions};
use ai_code_completion::CompletionOptions;
use ai_core::AiBuilder;
use ai_core::layer::{ConcurrencyLayer, RetryLayer, StallLayer};

use crate::Settings;

const MIN_TOOL_OUTPUT_BYTES: usize = 256;

impl Settings {
    pub(crate) fn add_models(&self, ai: AiBuilder, has_own_model: bool) -> AiBuilder {
        let values = &self.values;
        let mut ai = self.add_providers(ai);
        let default = self.default_model().filter(|_| !has_own_model);
        ai = ai.enabled(self.is_enabled(""));
        for (name, provider) in values.providers.iter().filter(|(_, it)| !it.fallback.is_empty()) {
            ai = ai.fallback(name, &provider.fallback);
        }
        for (name, models) in &values.aliases {
            ai = ai.alias(name, models);
        }
        if let Some(default) = default.filter(|default| default.id != "default") {
            ai = ai.alias("default", [default.id]);
        }
        for (id, agent) in &values.agents {
            if agent.enabled == Some(false) {
                ai = ai.disable_agent(id);
            }
            if let Some(variant) = &agent.variant {
                ai = ai.prompt_variant(id, variant);
            }
            let by_purpose =
                agent.models.iter().map(|(purpose, model)| (Some(purpose.as_str()), model));
            for (purpose, model) in agent.model.iter().map(|model| (None, model)).chain(by_purpose)
            {
                ai = ai.agent_model(id, purpose, model);
            }
        }

        let limits = &values.limits;
        let mut retry = RetryLayer::default();
        let mut stall = StallLayer::default();
        let seconds = |seconds: std::num::NonZeroU32| Duration::from_secs(seconds.get().into());
        retry.retries = limits.retries.map_or(retry.retries, u32::from);
        stall.mid_answer = limits.stall_seconds.map(seconds);
        stall.first_token = limits.first_token_seconds.map(seconds);
        ai.retry(retry)
            .stall(stall)
            .concurrency(limits.concurrent_requests.map(ConcurrencyLayer::new).unwrap_or_default())
    }

    pub(crate) fn is_enabled(&self, agent: &str) -> bool {
        self.values.enabled != Some(false)
            && self.values.agents.get(agent).is_none_or(|it| it.enabled != Some(false))
    }

    #[cfg(feature = "web")]
    pub(crate) fn add_web_tools(&self, ai: AiBuilder) -> AiBuilder {
        use ai_workspace_agent::web::{self, SearchEngine, WebOptions};
        let given = &self.values.web;
        let mut options = WebOptions::default();
        let brave_key =
            given.brave_key_env.as_deref().and_then(|variable| self.environment.get(variable));
        let brave = brave_key.map(|key| SearchEngine::Brave {
            url: SearchEngine::BRAVE_URL.into(),
            api_key: key.into(),
        });
        options.search =
            given.searxng_url.clone().map(|url| SearchEngine::Searxng { url }).or(brave);
        options.http = self.http("https://", None);
        options.allow_private = given.allow_private.clone();
        web::register(ai, options)
    }

    #[cfg(not(feature = "web"))]
    pub(crate) fn add_web_tools(&self, ai: AiBuilder) -> AiBuilder {
        ai
    }

    #[cfg(feature = "bridge")]
    pub(crate) fn bridge(&self, folder: &std::path::Path) -> Option<ai_mcp::bridge::IdeBridge> {
        let named = self.environment.path("ORIEL_EDITORS").map(std::path::PathBuf::from);
        let locks = named.or_else(|| Some(self.claude_folder()?.join("ide")))?;
        let mut options = ai_mcp::bridge::BridgeOptions::new(locks, folder);
        options.preferred_port =
            self.environment.get("CLAUDE_CODE_SSE_PORT").and_then(|port| port.parse().ok());
        Some(ai_mcp::bridge::IdeBridge::new(options))
    }

    pub(crate) fn session_options(&self) -> SessionOptions {
        let values = &self.values;
        let mut options = SessionOptions::default();
        options.mode = values.mode;
        options.work_mode = values.work_mode;
        options.effort = values.effort;
        options.approval = values.approvals.mode;
        options.check_command = values.check.command.clone();
        options.editor_context = values.editor.context;
        options.confirm_editor_context = values.editor.confirm;
        options.capabilities.clone_from(&values.capabilities);
        options
    }

    pub(crate) fn completion_options(&self) -> CompletionOptions {
        let given = &self.values.completion;
        let mut options = CompletionOptions::default();
        options.debounce =
            given.debounce_ms.map_or(options.debounce, |ms| Duration::from_millis(ms.into()));
        options.enabled = given.enabled.unwrap_or(options.enabled);
        options.languages.clone_from(&given.languages);
        if !self.is_enabled("code-completion") {
            (options.enabled, options.languages) = Default::default();
        }
        options
    }

    pub(crate) fn limits(&self) -> Limits {
        let given = &self.values.limits;
        let mut limits = Limits::default();
        limits.steps = given.steps.map_or(limits.steps, u32::from);
        limits.goal_tokens = given.goal_tokens.map_or(limits.goal_tokens, u64::from);
        limits.delegation_depth = given.delegation_depth.map_or(limits.delegation_depth, u32::from);
        for (id, agent) in self.values.agents.iter().filter(|(_, it)| {
            it.max_tool_calls.is_some() || it.max_calls.len() + it.soft_max_calls.len() > 0
        }) {
            let calls = limits.calls.entry(id.clone()).or_default();
            calls.total = agent.max_tool_calls;
            calls.by_tool = agent.max_calls.clone();
            calls.soft_by_tool = agent.soft_max_calls.clone();
        }
        if let Some(bytes) = given.tool_output_bytes {
            limits.tool_output_bytes = (bytes.get() as usize).max(MIN_TOOL_OUTPUT_BYTES);
        }
        limits
    }

    pub(crate) fn rules(&self) -> Rules {
        let given = self.values.approvals.clone();
        let mut rules = Rules::default();
        rules.grants.extend(given.allow.into_iter().map(Grant::CommandPrefix));
        rules.grants.extend(given.allow_exact.into_iter().map(Grant::Command));
        rules.grants.extend(given.hosts.into_iter().map(|host| Grant::Host(host.to_lowercase())));
        rules.grants.extend(given.edits.then_some(Grant::Edits));
        rules.grants.extend(given.sandboxed.then_some(Grant::Sandbox));
        rules.deny = given.deny;
        rules.tools = self.values.tools.clone();
        self.permissions().add_to(&mut rules);
        rules
    }
}
