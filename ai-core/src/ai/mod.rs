mod builder;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

pub use builder::AiBuilder;

use crate::prompt::PromptSources;
use crate::text::Secrets;
use crate::{
    Diagnostics, DynTool, Editor, FileError, Files, ModelError, ModelRegistry, Prompts,
    SlashCommand, Terminal, ToolSource, Variable, Workspace,
};

/// Everything that agents work with: models, prompts, variables, tools and the host's services.
///
/// Clones are cheap and share it all.
#[derive(Clone)]
pub struct Ai(Arc<Inner>);

#[derive(Clone)]
struct Inner {
    models: ModelRegistry,
    prompts: Arc<PromptSources>,
    files: Option<Files>,
    parts: Parts,
}

#[derive(Clone, Default)]
struct Parts {
    tools: Vec<Arc<dyn DynTool>>,
    sources: Vec<Arc<dyn ToolSource>>,
    variables: Vec<Arc<dyn Variable>>,
    terminal: Option<Arc<dyn Terminal>>,
    editor: Option<Arc<dyn Editor>>,
    diagnostics: Option<Arc<dyn Diagnostics>>,
    secrets: Secrets,
}

impl Ai {
    /// Starts with nothing registered.
    pub fn builder() -> AiBuilder {
        AiBuilder::default()
    }

    /// The models.
    pub fn models(&self) -> &ModelRegistry {
        &self.0.models
    }

    /// The prompts as they are now. Call it for each turn, so that edits take effect.
    pub async fn prompts(&self) -> Prompts {
        Prompts::load(self.0.prompts.clone()).await
    }

    /// Starts another `Ai` that shares this one's models, prompts, variables and tools, but may have
    /// other host services. A host uses it for what belongs to one session.
    pub fn variant(&self) -> AiVariant {
        AiVariant((*self.0).clone())
    }

    /// The tools that were added one by one, in that order.
    pub fn tools(&self) -> &[Arc<dyn DynTool>] {
        &self.0.parts.tools
    }

    /// The sources of further tools.
    pub fn tool_sources(&self) -> &[Arc<dyn ToolSource>] {
        &self.0.parts.sources
    }

    /// [Refreshes](ToolSource::refresh) them all, and gives what the user should know.
    pub async fn refresh_sources(&self) -> Vec<String> {
        futures::future::join_all(self.tool_sources().iter().map(|source| source.refresh()))
            .await
            .concat()
    }

    /// The sources' tools as they were last known. Of two with one name, the first counts.
    pub fn sourced_tools(&self) -> Vec<Arc<dyn DynTool>> {
        let mut names: HashSet<_> = self.tools().iter().map(|it| it.name().to_owned()).collect();
        let all = self.tool_sources().iter().flat_map(|source| source.tools());
        all.filter(|tool| names.insert(tool.name().to_owned())).collect()
    }

    /// The sources' slash commands as they were last known.
    pub fn sourced_commands(&self) -> Vec<Arc<dyn SlashCommand>> {
        self.tool_sources().iter().flat_map(|source| source.commands()).collect()
    }

    /// The tool with that name, wherever it is from. Theia's names for our tools count too.
    pub fn tool(&self, name: &str) -> Option<Arc<dyn DynTool>> {
        let named = |name| self.tools().iter().find(|tool| tool.name() == name).cloned();
        let own = named(name).or_else(|| named(crate::prompt::theia::tool(name)));
        own.or_else(|| self.sourced_tools().into_iter().find(|tool| tool.name() == name))
    }

    /// The variables, in the order they were added.
    pub fn variables(&self) -> &[Arc<dyn Variable>] {
        &self.0.parts.variables
    }

    /// The variable with that name.
    pub fn variable(&self, name: &str) -> Option<&Arc<dyn Variable>> {
        self.variables().iter().find(|variable| variable.name() == name)
    }

    /// The workspace, behind its confinement and exclusion policy.
    pub fn files(&self) -> Result<&Files, FileError> {
        self.0.files.as_ref().ok_or(FileError::NoWorkspace)
    }

    /// The keys that are taken out of whatever a tool gives.
    pub fn secrets(&self) -> &Secrets {
        &self.0.parts.secrets
    }

    /// Where commands run.
    pub fn terminal(&self) -> Option<&Arc<dyn Terminal>> {
        self.0.parts.terminal.as_ref()
    }

    /// The user's editor.
    pub fn editor(&self) -> Option<&Arc<dyn Editor>> {
        self.0.parts.editor.as_ref()
    }

    /// What finds problems in files.
    pub fn diagnostics(&self) -> Option<&Arc<dyn Diagnostics>> {
        self.0.parts.diagnostics.as_ref()
    }
}

impl fmt::Debug for Ai {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ai").field("models", self.models()).finish_non_exhaustive()
    }
}

/// Builds a [variant](Ai::variant) of an [`Ai`].
#[must_use]
pub struct AiVariant(Inner);

impl AiVariant {
    /// Puts a workspace of your own in front of the one that there is. The exclusion policy stays.
    pub fn wrap_workspace(
        mut self,
        wrap: impl FnOnce(Arc<dyn Workspace>) -> Arc<dyn Workspace>,
    ) -> Self {
        self.0.files = self.0.files.map(|files| files.wrapped(wrap));
        self
    }

    /// Sets where commands run.
    pub fn terminal(mut self, terminal: Arc<dyn Terminal>) -> Self {
        self.0.parts.terminal = Some(terminal);
        self
    }

    /// Adds a source of tools, before those that there are.
    pub fn tool_source(mut self, source: Arc<dyn ToolSource>) -> Self {
        self.0.parts.sources.insert(0, source);
        self
    }

    /// Leaves out every source of tools.
    pub fn without_tool_sources(mut self) -> Self {
        self.0.parts.sources.clear();
        self
    }

    /// Lets nothing be sent to a model. Each request and embedding fails with the error that `refuse` gives.
    pub fn refuse_requests(
        mut self,
        refuse: impl Fn() -> ModelError + Send + Sync + 'static,
    ) -> Self {
        self.0.models.refusal = Some(Arc::new(refuse));
        self
    }

    /// Finishes.
    pub fn build(self) -> Ai {
        Ai(Arc::new(self.0))
    }
}

impl fmt::Debug for AiVariant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AiVariant").finish_non_exhaustive()
    }
}
