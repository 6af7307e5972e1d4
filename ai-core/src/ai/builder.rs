use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tower::Layer;

use super::{Ai, Inner, Parts};
use crate::layer::{self, ConcurrencyLayer, ModelService, RetryLayer, StallLayer, TraceLayer};
use crate::prompt::PromptSources;
use crate::registry::ModelTable;
use crate::workspace::Policy;
use crate::{
    Diagnostics, DynTool, Editor, Files, LanguageModel, ModelRegistry, Provider, Terminal,
    ToolSource, Variable, Workspace,
};

type Wrap = Box<dyn FnOnce(ModelService) -> ModelService + Send + Sync>;

/// Builds an [`Ai`]. Where two things have one name, the later replaces the earlier.
#[derive(Default)]
#[must_use]
pub struct AiBuilder {
    models: ModelTable,
    retry: RetryLayer,
    stall: StallLayer,
    concurrency: ConcurrencyLayer,
    layers: Vec<Wrap>,
    prompts: PromptSources,
    workspace: Option<Arc<dyn Workspace>>,
    policy: Policy,
    parts: Parts,
}

impl AiBuilder {
    /// Adds a source of models.
    pub fn provider(mut self, provider: impl Provider + 'static) -> Self {
        self.models.providers.retain(|other| other.name() != provider.name());
        self.models.providers.push(Arc::new(provider));
        self
    }

    /// Adds one model. Unless an alias `default` is defined, such models are the default, in order.
    pub fn model(mut self, model: Arc<dyn LanguageModel>) -> Self {
        self.models.models.push(model);
        self
    }

    /// Names an ordered list of models or other aliases.
    ///
    /// Agents ask for `default/code`, `default/fast` and the like. Each of those that is not defined
    /// means `default`.
    pub fn alias(
        mut self,
        name: impl Into<String>,
        models: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.models.aliases.insert(name.into(), models.into_iter().map(Into::into).collect());
        self
    }

    /// Chooses the model of an agent, for one purpose or for all.
    pub fn agent_model(mut self, agent: &str, purpose: Option<&str>, model: &str) -> Self {
        let key = (agent.to_owned(), purpose.map(str::to_owned));
        self.models.overrides.insert(key, model.to_owned());
        self
    }

    /// Names the models or aliases that answer, in this order, when `provider` is down or out of credit.
    pub fn fallback(
        mut self,
        provider: &str,
        models: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.models
            .fallbacks
            .insert(provider.to_owned(), models.into_iter().map(Into::into).collect());
        self
    }

    /// Switches an agent off.
    pub fn disable_agent(mut self, agent: impl Into<String>) -> Self {
        self.models.disabled_agents.insert(agent.into());
        self
    }

    /// Switches all AI on or off. While it is off, no model is asked anything.
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.models.is_off = !enabled;
        self
    }

    /// Sets how failed requests are retried.
    pub fn retry(mut self, retry: RetryLayer) -> Self {
        self.retry = retry;
        self
    }

    /// Sets how long a model may be silent.
    pub fn stall(mut self, stall: StallLayer) -> Self {
        self.stall = stall;
        self
    }

    /// Sets how many replies stream from a provider at once.
    pub fn concurrency(mut self, concurrency: ConcurrencyLayer) -> Self {
        self.concurrency = concurrency;
        self
    }

    /// Wraps every attempt at every request in a layer of your own. See [`layer`].
    pub fn layer<L>(mut self, layer: L) -> Self
    where
        L: Layer<ModelService, Service = ModelService> + Send + Sync + 'static,
    {
        self.layers.push(Box::new(move |inner| layer.layer(inner)));
        self
    }

    /// Adds a built-in prompt, usually from `include_str!`.
    pub fn prompt(mut self, id: impl Into<String>, template: impl Into<Cow<'static, str>>) -> Self {
        self.prompts.built_in.insert(id.into(), template.into());
        self
    }

    /// Adds a folder of `<id>.prompttemplate` files that override built-ins and earlier folders.
    /// Agents are looked for in it too, as in an [`agent_folder`](Self::agent_folder).
    pub fn prompt_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.prompts.folders.push(folder.into());
        self
    }

    /// Adds a folder with `agents/<id>/agent.md` files or a `customAgents.yml`. It wins over earlier ones.
    pub fn agent_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.prompts.agent_folders.push(folder.clone());
        self.prompt_folder(folder)
    }

    /// Adds a folder of `<name>/SKILL.md` files. It wins over earlier ones.
    pub fn skill_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.prompts.skill_folders.push(folder.into());
        self
    }

    /// Adds a folder such as `.claude`, with `skills/`, `commands/` and `agents/` as Claude Code has them.
    /// It wins over earlier ones.
    pub fn claude_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.prompts.claude_folders.push(folder.clone());
        self.skill_folder(folder.join("skills"))
    }

    /// Uses the prompt `variant` as the system prompt of `agent`.
    pub fn prompt_variant(mut self, agent: impl Into<String>, variant: impl Into<String>) -> Self {
        self.prompts.variants.insert(agent.into(), variant.into());
        self
    }

    /// Adds a tool. Its description becomes the prompt `tool-<name>`, which users can override.
    pub fn tool(mut self, tool: impl DynTool + 'static) -> Self {
        self.parts.tools.retain(|other| other.name() != tool.name());
        let id = format!("tool-{}", tool.name());
        let description = tool.description().to_owned();
        self.parts.tools.push(Arc::new(tool));
        self.prompt(id, description)
    }

    /// Adds a source of tools that are known only at run time.
    pub fn tool_source(mut self, source: Arc<dyn ToolSource>) -> Self {
        self.parts.sources.push(source);
        self
    }

    /// Adds a variable.
    pub fn variable(mut self, variable: impl Variable + 'static) -> Self {
        self.parts.variables.retain(|other| other.name() != variable.name());
        self.parts.variables.push(Arc::new(variable));
        self
    }

    /// Sets the files that agents work on.
    pub fn workspace(mut self, workspace: Arc<dyn Workspace>) -> Self {
        self.workspace = Some(workspace);
        self
    }

    /// Excludes a file or folder, given by its real absolute path, whatever `.orielignore` says.
    pub fn exclude(mut self, path: impl Into<PathBuf>) -> Self {
        self.policy.hidden.push(path.into());
        self
    }

    /// Excludes what fits a pattern of `.gitignore`, from a root.
    pub fn exclude_pattern(mut self, pattern: &str) -> Self {
        self.policy.exclude(pattern);
        self
    }

    /// The same, but a tool that is given such a file's plain path can use it. This is for files that an
    /// approval policy guards by name: listings, searches and sandboxed commands would get past that.
    pub fn exclude_unless_named(mut self, pattern: &str) -> Self {
        self.policy.exclude_unless_named(pattern);
        self
    }

    /// Sets what `~` stands for in a path. Without this, such a path is refused.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.policy.home = Some(folder.into());
        self
    }

    /// Lets files be seen whose names make them look secret, such as `tests/*.pem`. The pattern is one
    /// of `.gitignore`, from a root. What `.orielignore` excludes stays excluded.
    pub fn reveal(mut self, pattern: &str) -> Self {
        self.policy.reveal(pattern);
        self
    }

    /// Has a key taken out of whatever a tool gives, before a model or the store gets it.
    pub fn secret(mut self, key: impl Into<String>) -> Self {
        self.parts.secrets.add(key.into());
        self
    }

    /// Says that a folder of prompts, agents or skills came with the workspace. Its files may then be
    /// links only to what the file tools could read, or into the other such folders.
    pub fn confine_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.prompts.confined.push(folder.into());
        self
    }

    /// Also heeds the `.orielignore` of a folder above the workspace, given by its real absolute path.
    pub fn outer_ignore_file(mut self, folder: impl Into<PathBuf>) -> Self {
        self.policy.outer.push(folder.into());
        self
    }

    /// Sets where commands run.
    pub fn terminal(mut self, terminal: Arc<dyn Terminal>) -> Self {
        self.parts.terminal = Some(terminal);
        self
    }

    /// Sets the user's editor.
    pub fn editor(mut self, editor: Arc<dyn Editor>) -> Self {
        self.parts.editor = Some(editor);
        self
    }

    /// Sets what finds problems in files.
    pub fn diagnostics(mut self, diagnostics: Arc<dyn Diagnostics>) -> Self {
        self.parts.diagnostics = Some(diagnostics);
        self
    }

    /// Finishes. Nothing is read, loaded or connected to.
    pub fn build(self) -> Ai {
        let stack = layer::service(layer::send);
        let stack = TraceLayer.layer(self.concurrency.layer(self.stall.layer(stack)));
        let stack = self.layers.into_iter().fold(stack, |inner, wrap| wrap(inner));
        let files = self.workspace.map(|workspace| Files::new(workspace, self.policy));
        Ai(Arc::new(Inner {
            models: ModelRegistry::new(self.models, self.retry.layer(stack), self.retry),
            prompts: Arc::new(PromptSources { files: files.clone(), ..self.prompts }),
            files,
            parts: self.parts,
        }))
    }
}

impl fmt::Debug for AiBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AiBuilder").finish_non_exhaustive()
    }
}
