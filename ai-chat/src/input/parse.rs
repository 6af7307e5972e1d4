//! Looks up what the markers in a text stand for.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ai_core::{Ai, Context, FileError, Prompts};

use super::marker::{FILE, PATH, RESOURCE_SIGIL, scan};
use super::{CommandInfo, Marker};
use crate::approval::Approver;

pub(super) const MAX_MARKERS: usize = 256;
/// Theia's names for our agents.
const OTHER_NAMES: &[(&str, &str)] =
    &[("Coder", "workspace"), ("Orchestrator", "delegating"), ("Universal", "universal")];

/// Reads what the user types, given the names that exist.
#[derive(Clone)]
pub(crate) struct Parser {
    /// What variables are given.
    pub(crate) cx: Context,
    /// The id and description of each agent that no file defines.
    pub(crate) agents: Vec<(String, String)>,
    pub(crate) session_commands: Vec<CommandInfo>,
    /// Values that take the place of the prompts' own.
    pub(crate) prompt_values: BTreeMap<String, String>,
    /// The session's, if there is one.
    pub(crate) approver: Option<Approver>,
}

/// The id of the agent that has `name` besides its id.
pub(crate) fn agent_called<'a>(name: &str, prompts: &'a Prompts) -> Option<&'a str> {
    let defined = prompts.agents().iter().map(|agent| (&*agent.name, &*agent.id));
    defined.chain(OTHER_NAMES.iter().copied()).find(|(other, _)| *other == name).map(|(_, id)| id)
}

impl Parser {
    /// The prompts that are slash commands: by name, their id and description. One that has the name of a
    /// session command is `project:NAME`, and a file's takes the place of a built-in prompt's.
    pub(super) fn prompt_commands(&self, prompts: &Prompts) -> BTreeMap<String, (String, String)> {
        let command = |id: &str| {
            let metadata = prompts.metadata(id).ok().filter(|metadata| metadata.is_command)?;
            let description =
                metadata.command_description.or(metadata.description).unwrap_or_default();
            let mut name = metadata.command_name.unwrap_or_else(|| id.to_owned());
            if self.session_commands.iter().any(|command| command.name == name) {
                name.insert_str(0, "project:");
            }
            Some((name, (id.to_owned(), description)))
        };
        let mut ids = prompts.ids();
        ids.sort_by_key(|id| prompts.is_customized(id));
        ids.into_iter().filter_map(command).collect()
    }

    pub(super) fn ai(&self) -> &Ai {
        self.cx.ai()
    }

    /// The prompts as they are now, under the user's choices.
    pub(crate) async fn prompts(&self) -> Prompts {
        self.ai().prompts().await.with_values(self.prompt_values.clone())
    }

    /// The id and description of every agent.
    pub(super) fn all_agents<'a>(
        &'a self,
        prompts: &'a Prompts,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        let defined =
            prompts.agents().iter().filter(|it| self.agents.iter().all(|(id, _)| *id != it.id));
        let own = self.agents.iter().map(|(id, description)| (&**id, &**description));
        own.chain(defined.map(|agent| (&*agent.id, &*agent.description)))
    }

    /// The id of the agent with that id or name.
    pub(super) fn agent(&self, name: &str, prompts: &Prompts) -> Option<String> {
        let exists = |id: &&str| self.all_agents(prompts).any(|(other, _)| other == *id);
        [Some(name), agent_called(name, prompts)]
            .into_iter()
            .flatten()
            .find(exists)
            .map(str::to_owned)
    }

    pub(crate) async fn parse(&self, text: &str) -> Vec<Marker> {
        let has_long_form = text.contains("#prompt:");
        let has_command =
            has_long_form || text.split_whitespace().any(|word| word.starts_with(['/', '@']));
        let prompts = if has_command { Some(self.ai().prompts().await) } else { None };
        let commands = prompts.as_ref().map(|it| self.prompt_commands(it)).unwrap_or_default();
        // `/git:sync` can be `/sync` too, and a skill can go by the name in its front matter.
        let by_other_name = |name: &str| {
            let skill =
                prompts.as_ref()?.skills().iter().find(|it| it.other_name.as_deref() == Some(name));
            let is_it = |own: &String| {
                own.rsplit(':').next() == Some(name) || skill.is_some_and(|it| it.name == *own)
            };
            let is_taken = self.session_commands.iter().any(|command| command.name == name);
            commands.iter().find(|(own, _)| !is_taken && is_it(own)).map(|(_, (id, _))| id.clone())
        };
        let sourced = if has_command { self.ai().sourced_commands() } else { Vec::new() };
        // In the middle of a line, `/next` is more likely a folder than one of our own prompts.
        let firsts = text
            .lines()
            .filter_map(|line| line.split_whitespace().find(|word| !word.starts_with('@')));
        let firsts: HashSet<_> = firsts.filter_map(|word| word.strip_prefix('/')).collect();
        let is_meant = |name: &str, id: &String| {
            has_long_form
                || firsts.contains(name)
                || prompts.as_ref().is_some_and(|it| it.is_customized(id))
        };
        let mentioned = std::sync::Mutex::new(BTreeSet::new());
        let lookup = |sigil, name: &str| match sigil {
            PATH => {
                ai_support::lock(&mentioned).insert(name.to_owned());
                None
            }
            RESOURCE_SIGIL => self
                .ai()
                .tool_sources()
                .iter()
                .any(|it| it.has_resource(name))
                .then(|| name.to_owned()),
            '@' => self.agent(name, prompts.as_ref()?),
            '#' => Some(self.ai().variable(name)?.name().to_owned()),
            '~' => Some(self.ai().tool(name)?.name().to_owned()),
            _ if commands.contains_key(name) => {
                Some(commands.get(name)?.0.clone()).filter(|id| is_meant(name, id))
            }
            _ if sourced.iter().any(|command| command.name() == name) => Some(name.to_owned()),
            _ => prompts
                .as_ref()?
                .contains(name)
                .then(|| name.to_owned())
                .filter(|id| is_meant(name, id))
                .or_else(|| by_other_name(name).filter(|_| firsts.contains(name))),
        };
        // Looking at files takes a wait, so the first pass only gathers their names.
        let markers = scan(text, &lookup);
        let mentioned = std::mem::take(&mut *ai_support::lock(&mentioned));
        match self.existing(mentioned).await {
            paths if paths.is_empty() => markers,
            paths => scan(text, &|sigil, name| match sigil {
                PATH => paths.get(name).cloned(),
                _ => lookup(sigil, name),
            }),
        }
    }

    /// An excluded file counts, so that the user is told why it is not attached.
    async fn existing(&self, paths: BTreeSet<String>) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        let (Ok(files), Some(_)) = (self.ai().files(), self.ai().variable(FILE)) else {
            return found;
        };
        for path in paths.into_iter().filter(|path| !path.is_empty()).take(4 * MAX_MARKERS + 1) {
            let entry = async { files.entry(&files.resolve(&path).await?).await }.await;
            if matches!(entry, Ok(Some(_)) | Err(FileError::Excluded(_))) {
                found.insert(path);
            }
        }
        found
    }
}
