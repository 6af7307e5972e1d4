//! Prompts are files with ids: built in, and overridden from folders.

mod agents;
mod arguments;
mod blocks;
mod check;
mod claude;
mod folders;
mod links;
mod render;
mod resolved;
mod scan;
mod skills;
mod template;
pub(crate) mod theia;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

pub use agents::CustomAgent;
pub use claude::{other_tool_names, tools_called};
pub use resolved::{Origin, ResolvedPrompt, Span};
pub use skills::Skill;
pub use template::{PromptMetadata, PromptSource};

use crate::{Context, DynTool, Files, ToolSpec};
use folders::Found;
use render::Renderer;
use template::Template;

const EXTENSION: &str = "prompttemplate";

/// Why a prompt could not be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PromptError {
    /// No prompt has that id.
    #[error("there is no prompt `{0}`; check the name, or add {0}.{EXTENSION} to a prompt folder")]
    Unknown(String),
    /// The template cannot be read or understood.
    #[error("{file}:{line}: {problem}")]
    #[non_exhaustive]
    Broken {
        /// The template.
        file: PromptSource,
        /// The line, from 1.
        line: usize,
        /// What is wrong, and how to mend it.
        problem: String,
    },
}

/// Where prompts come from.
#[derive(Debug, Default)]
pub(crate) struct PromptSources {
    pub(crate) built_in: BTreeMap<String, Cow<'static, str>>,
    pub(crate) folders: Vec<PathBuf>,
    /// Those of `folders` that hold only agents.
    pub(crate) agent_folders: Vec<PathBuf>,
    pub(crate) skill_folders: Vec<PathBuf>,
    pub(crate) claude_folders: Vec<PathBuf>,
    /// The folders that came with the workspace, and that workspace.
    pub(crate) confined: Vec<PathBuf>,
    pub(crate) files: Option<Files>,
    /// By agent.
    pub(crate) variants: BTreeMap<String, String>,
}

/// The prompts as they were when [`Ai::prompts`](crate::Ai::prompts) was called.
///
/// | In a template | Meaning |
/// |---|---|
/// | `{{name}}`, `{{name:argument}}` | A value given by the caller, or else a [variable](crate::Variable) |
/// | `{{prompt:id}}` | Another prompt |
/// | `{{capability:id default on}}` | Another prompt, if it is [switched on](Self::with_values) |
/// | `~{tool}` | The tool's name; the tool is offered to the model |
/// | `{{#if name}}…{{else}}…{{/if}}`, `#unless` | Depends on a value, or on `tool:name` being available |
///
/// Anything else in braces is text. Values are never scanned again.
#[derive(Debug)]
pub struct Prompts {
    sources: Arc<PromptSources>,
    found: Found,
    values: BTreeMap<String, String>,
}

impl Prompts {
    pub(crate) async fn load(sources: Arc<PromptSources>) -> Self {
        let read = sources.clone();
        let found = if sources.folders.is_empty() && sources.skill_folders.is_empty() {
            Ok(Found::default())
        } else {
            tokio::task::spawn_blocking(move || Found::read(read)).await
        };
        Self { sources, found: found.unwrap_or_default(), values: BTreeMap::new() }
    }

    /// Gives markers these values in every prompt, unless the caller of [`render`](Self::render) has
    /// one. `capability:ID` with `on` or `off` switches a capability.
    pub fn with_values(mut self, values: impl IntoIterator<Item = (String, String)>) -> Self {
        self.values.extend(values);
        self
    }

    /// The agents that files define.
    pub fn agents(&self) -> &[CustomAgent] {
        &self.found.agents
    }

    /// The skills that files define.
    pub fn skills(&self) -> &[Skill] {
        &self.found.skills
    }

    /// Folders, agents and skills that could not be read, and so are missing.
    pub fn warnings(&self) -> Vec<String> {
        self.found.problems.iter().map(PromptError::to_string).collect()
    }

    /// The workspace's own files that take the place of built-in prompts.
    pub fn replaced_by_workspace(&self) -> Vec<(&str, PathBuf)> {
        let own = |id: &str| match self.source(id)? {
            PromptSource::File(file) => {
                self.sources.confined.iter().any(|it| file.starts_with(it)).then_some(file)
            }
            _ => None,
        };
        let is_meant = |id: &&String| {
            // `init` has no variant `initial-tasks`.
            let is_its = |it: &String| *id == it || it.contains('-') && id.starts_with(it);
            self.sources.built_in.keys().any(is_its) && !self.is_plain(id)
        };
        let ids = self.found.templates.keys().filter(is_meant);
        ids.filter_map(|id| Some((id.as_str(), own(id)?))).collect()
    }

    /// The file that supplies the prompt, even if it is broken, or else the program.
    pub fn source(&self, id: &str) -> Option<PromptSource> {
        match self.template(id) {
            Ok(template) => Some(template.source.clone()),
            Err(PromptError::Broken { file, .. }) => Some(file),
            Err(_) => None,
        }
    }

    /// The whole file of the built-in prompt, whether or not it is overridden.
    pub fn built_in(&self, id: &str) -> Option<&str> {
        self.sources.built_in.get(id).map(|text| &**text)
    }

    /// The other prompts that are meant to take the place of `id`.
    pub fn variants(&self, id: &str) -> Vec<&str> {
        self.ids().into_iter().filter(|other| other.starts_with(id) && *other != id).collect()
    }

    /// Every prompt's id, sorted.
    pub fn ids(&self) -> Vec<&str> {
        let all = self.sources.built_in.keys().chain(self.found.templates.keys());
        all.map(String::as_str).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether a prompt has that id.
    pub fn contains(&self, id: &str) -> bool {
        self.is_customized(id) || self.sources.built_in.contains_key(id)
    }

    /// Whether a file supplies the prompt.
    pub fn is_customized(&self, id: &str) -> bool {
        self.found.templates.contains_key(id)
    }

    /// The prompt's front matter.
    pub fn metadata(&self, id: &str) -> Result<PromptMetadata, PromptError> {
        Ok(self.template(id)?.metadata.clone())
    }

    /// The prompt's text as it was written, without front matter.
    pub fn raw(&self, id: &str) -> Result<String, PromptError> {
        Ok(self.template(id)?.body.clone())
    }

    /// The id to render for `agent`'s system prompt `id`: the variant that the user chose, by its id or its suffix, or else
    /// `<id>-<suffix>` if the caller suggests one that exists.
    ///
    /// A built-in variant never takes the place of a prompt that the user has overridden.
    pub fn variant(&self, agent: &str, id: &str, suffix: Option<&str>) -> String {
        let suggested = suffix.map(|suffix| format!("{id}-{suffix}")).filter(|variant| {
            self.is_customized(variant) || self.contains(variant) && !self.is_customized(id)
        });
        let chosen = self.sources.variants.get(agent).map(|name| {
            Some(format!("{id}-{name}"))
                .filter(|own| self.contains(own))
                .unwrap_or_else(|| name.clone())
        });
        chosen.or(suggested).unwrap_or_else(|| id.to_owned())
    }

    /// Resolves a prompt. `values` are looked at before the variables.
    pub async fn render(
        &self,
        id: &str,
        values: &[(&str, &str)],
        cx: &Context,
    ) -> Result<ResolvedPrompt, PromptError> {
        Renderer::new(self, values, cx).render(id, None).await
    }

    /// Resolves a prompt as a slash command: `$ARGUMENTS`, `$1` and so on come from `arguments`.
    pub async fn render_command(
        &self,
        id: &str,
        arguments: &str,
        cx: &Context,
    ) -> Result<ResolvedPrompt, PromptError> {
        let name = self.metadata(id)?.command_name.unwrap_or_else(|| id.to_owned());
        let arguments = arguments::Arguments::parse(&name, arguments, self.is_plain(id));
        Renderer::new(self, &[], cx).render(id, arguments.as_ref()).await
    }

    /// Whether the command has a place for all of `arguments`.
    pub fn takes_arguments(&self, id: &str, arguments: &str) -> bool {
        let arguments = arguments::Arguments::parse(id, arguments, self.is_plain(id));
        arguments.zip(self.template(id).ok()).is_none_or(|(arguments, it)| arguments.fit_into(&it))
    }

    /// Whether the prompt is Markdown and no template, as a skill or one of Claude Code's commands is.
    pub fn is_plain(&self, id: &str) -> bool {
        self.template(id).is_ok_and(|template| template.is_literal)
    }

    /// A tool as the model is to see it, described by the prompt `tool-<name>`.
    pub async fn describe(
        &self,
        tool: &dyn DynTool,
        cx: &Context,
    ) -> Result<ToolSpec, PromptError> {
        let description = match self.render(&format!("tool-{}", tool.name()), &[], cx).await {
            Err(PromptError::Unknown(_)) => tool.description().to_owned(),
            rendered => rendered?.text,
        };
        Ok(ToolSpec::new(tool.name(), description, tool.schema()))
    }

    fn template(&self, id: &str) -> Result<Arc<Template>, PromptError> {
        if let Some(template) = self.found.templates.get(id) {
            return template.clone();
        }
        let text = self.sources.built_in.get(id).ok_or_else(|| PromptError::Unknown(id.into()))?;
        Ok(Arc::new(Template::parse(PromptSource::BuiltIn(id.to_owned()), text)))
    }
}
