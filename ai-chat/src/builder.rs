//! Puts a service together, with Oriel's own prompts, tools, agents, hooks and commands.

use std::fmt;
use std::sync::Arc;

use ai_core::{Ai, AiBuilder};

use crate::agents::{self, Delegating};
use crate::approval::{ApprovalPolicy, Approver, GrantStore, Rules};
use crate::commands;
use crate::edits::Tracker;
use crate::hooks::{self, TrimThenSummarize};
use crate::log::{Limits, MemoryStore, SessionOptions, SessionStore};
use crate::session::{ChatService, Service, SessionCommand};
use crate::tools;
use crate::turn::{ChatAgent, Compactor, Extensions, TurnHook};
use crate::variables;

/// Adds the prompts and tools that chats need. Call it before adding any of your own that are to
/// replace them.
pub fn register(ai: AiBuilder) -> AiBuilder {
    let ai = ai_support::add_prompts![
        ai,
        "chat-apply",
        "chat-cut",
        "chat-rejected",
        "check-failed",
        "compact-result",
        "compact-system",
        "delegating-system",
        "goal-continue",
        "goal-failed",
        "implement",
        "init",
        "intent-examples",
        "intent-system",
        "mode-default",
        "mode-goal",
        "mode-plan",
        "next",
        "picture-refused",
        "repair-afresh",
        "repair-line",
        "repair-rewrite",
        "repair-task",
        "soft-limit",
        "sub-agent",
        "tools-by-prompt",
        "universal-system",
        "work-delivery",
        "work-verify",
    ];
    hooks::register(variables::register(tools::register(ai)))
}

impl ChatService {
    /// Starts with the `delegating` and `universal` agents, and sessions kept in memory. `ai` has to
    /// have been through [`register`].
    pub fn builder(ai: Ai) -> ChatServiceBuilder {
        let compactor = Arc::new(TrimThenSummarize);
        let extensions = Extensions { hooks: Vec::new(), compactor, limits: Limits::default() };
        let service = Service {
            ai,
            store: Arc::new(MemoryStore::default()),
            tracker: None,
            agents: vec![Arc::new(Delegating::new()), Arc::new(agents::universal())],
            commands: commands::built_in(),
            extensions: Arc::new(extensions.clone()),
            options: SessionOptions::default(),
            approver: Approver::default(),
            editing: Arc::default(),
            open: Arc::default(),
            original: None,
        };
        ChatServiceBuilder { service, extensions }
    }
}

/// Builds a [`ChatService`].
#[must_use]
pub struct ChatServiceBuilder {
    service: Service,
    extensions: Extensions,
}

impl ChatServiceBuilder {
    /// Adds an agent, in the place of any with the same id.
    pub fn agent(mut self, agent: Arc<dyn ChatAgent>) -> Self {
        self.service.agents.retain(|other| other.spec().id != agent.spec().id);
        self.service.agents.push(agent);
        self
    }

    /// Adds a hook, which `make` makes anew for each conversation. It runs before Oriel's own.
    pub fn hook<H: TurnHook + 'static>(
        mut self,
        make: impl Fn() -> H + Send + Sync + 'static,
    ) -> Self {
        self.extensions.hooks.push(Arc::new(move || Box::new(make())));
        self
    }

    /// Adds a policy for tool calls, after those that there are.
    pub fn approval_policy(mut self, policy: impl ApprovalPolicy + 'static) -> Self {
        self.service.approver.policies.push(Arc::new(policy));
        self
    }

    /// Sets what shortens a conversation.
    pub fn compactor(mut self, compactor: impl Compactor + 'static) -> Self {
        self.extensions.compactor = Arc::new(compactor);
        self
    }

    /// Adds a slash command, in the place of any with the same name.
    pub fn command(mut self, command: impl SessionCommand + 'static) -> Self {
        let name = command.info().name;
        self.service.commands.retain(|other| other.info().name != name);
        self.service.commands.push(Arc::new(command));
        self
    }

    /// Sets where sessions are kept.
    pub fn store(mut self, store: Arc<dyn SessionStore>) -> Self {
        self.service.store = store;
        self
    }

    /// Sets what finds out how commands change the workspace. Without one, that cannot be undone.
    pub fn tracker(mut self, tracker: Arc<dyn Tracker>) -> Self {
        self.service.tracker = Some(tracker);
        self
    }

    /// Sets the options that sessions start with.
    pub fn options(mut self, options: SessionOptions) -> Self {
        self.service.options = options;
        self
    }

    /// Sets the bounds on a turn.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.extensions.limits = limits;
        self
    }

    /// Sets what is always allowed and always denied.
    pub fn rules(mut self, rules: Rules) -> Self {
        self.service.approver.rules = Arc::new(rules.into());
        self
    }

    /// Sets where the answer "always" is kept. Without one, it holds until the process ends.
    pub fn grant_store(mut self, store: Arc<dyn GrantStore>) -> Self {
        self.service.approver.grant_store = Some(store);
        self
    }

    /// Finishes.
    pub fn build(mut self) -> ChatService {
        self.extensions.hooks.extend(hooks::built_in());
        ChatService(Arc::new(Service { extensions: Arc::new(self.extensions), ..self.service }))
    }
}

impl fmt::Debug for ChatServiceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChatServiceBuilder").finish_non_exhaustive()
    }
}
