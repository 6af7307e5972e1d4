//! The user's own prompts: which there are, and making and removing overrides.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use ai_core::{PromptError, PromptSource, text};
use serde::Serialize;

use crate::{Error, Oriel};
use ai_support::blocking;

/// A prompt, for a list of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PromptInfo {
    /// Its id.
    pub id: String,
    /// The user's file that supplies it.
    pub file: Option<PathBuf>,
    /// Whether Oriel has one with this id.
    pub is_built_in: bool,
    /// The slash command that it is listed as.
    pub command: Option<String>,
    /// The agents that declare it.
    pub agents: Vec<String>,
}

/// Something that is wrong in one of the user's files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PromptProblem {
    /// The file.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// What is wrong, and how to mend it.
    pub problem: String,
}

impl fmt::Display for PromptProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.problem)
    }
}

/// Whose prompts an override is among.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PromptScope {
    /// The user's, for every workspace.
    User,
    /// The workspace's.
    Workspace,
}

impl Oriel {
    /// Every prompt as it is now, by id.
    pub async fn prompts(&self) -> Vec<PromptInfo> {
        let prompts = self.ai().prompts().await;
        let agents = self.agent_specs().await;
        let info = |id: &str| PromptInfo {
            id: id.to_owned(),
            file: prompts.source(id).and_then(file),
            is_built_in: prompts.built_in(id).is_some(),
            command: prompts
                .metadata(id)
                .ok()
                .filter(|it| it.is_command)
                .map(|it| it.command_name.unwrap_or_else(|| id.to_owned())),
            agents: agents
                .iter()
                .filter(|agent| agent.prompts.iter().any(|own| own == id))
                .map(|agent| agent.id.clone())
                .collect(),
        };
        prompts.ids().into_iter().map(info).collect()
    }

    /// The template that is in effect, as it is written.
    pub async fn prompt_text(&self, id: &str) -> Result<String, Error> {
        let prompts = self.ai().prompts().await;
        match prompts.source(id).ok_or_else(|| unknown(id))? {
            PromptSource::File(path) if is_template(&path) => {
                blocking(move || {
                    let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
                    let file = text::decode(&bytes)
                        .ok_or_else(|| Error::Invalid(format!("{} is not text", path.display())))?;
                    Ok(text::with_lf(&file.text).into_owned())
                })
                .await
            }
            PromptSource::File(_) => Ok(prompts.raw(id).map_err(ai_chat::ChatError::from)? + "\n"),
            _ => Ok(prompts.built_in(id).unwrap_or_default().to_owned()),
        }
    }

    /// A unified diff from the built-in prompt to the one in effect. It is empty if they are the same.
    pub async fn prompt_diff(&self, id: &str) -> Result<String, Error> {
        let prompts = self.ai().prompts().await;
        let own = self.prompt_text(id).await?;
        let built_in = prompts.built_in(id).unwrap_or_default().to_owned();
        let source = prompts.source(id).ok_or_else(|| unknown(id))?;
        let [old, new] = [built_in, own]
            .map(|text| text.trim_end().lines().flat_map(|line| [line, "\n"]).collect::<String>());
        let name = format!("built-in {id}");
        blocking(move || {
            Ok(similar::TextDiff::from_lines(&old, &new)
                .unified_diff()
                .header(&name, &source.to_string())
                .to_string())
        })
        .await
    }

    /// The file to edit for a prompt. If there is none, it is made from the text in effect, or empty
    /// for a new id. With no `scope`, it is the file in effect, or else one of the user's.
    pub async fn customize_prompt(
        &self,
        id: &str,
        scope: Option<PromptScope>,
    ) -> Result<PathBuf, Error> {
        let (folders, workspace) = self.settings.places.as_ref().ok_or(Error::NoHome)?;
        let folder = match (scope, self.ai().prompts().await.source(id).and_then(file)) {
            (None, Some(file)) => return Ok(file),
            (Some(PromptScope::Workspace), _) => workspace.join(".prompts"),
            _ => folders.config.join("prompts"),
        };
        if id.is_empty()
            || id.starts_with('.')
            || id.contains(|c: char| c.is_control() || "/\\:*?\"<>|".contains(c))
        {
            return Err(Error::Invalid(format!(
                "`{id}` cannot be a prompt's id, which is also its file's name"
            )));
        }
        let prompts = self.ai().prompts().await;
        let built_in = prompts.ids().into_iter().filter(|it| prompts.built_in(it).is_some());
        // A longer id may be meant as a new variant.
        let is_slip = |near: &&str| near.len().abs_diff(id.len()) <= 1 && id.len() >= 8;
        if !prompts.contains(id)
            && let Some(near) = ai_support::nearest(id, built_in).filter(is_slip)
        {
            return Err(Error::Invalid(format!(
                "there is no prompt `{id}`; did you mean `{near}`? To make a new one so named, create its file in {}",
                folder.display()
            )));
        }
        let path = folder.join(format!("{id}.prompttemplate"));
        let text = self.prompt_text(id).await.unwrap_or_default();
        blocking(move || {
            fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
            if fs::symlink_metadata(&path).is_err() {
                fs::write(&path, text).map_err(Error::io("write", &path))?;
            }
            Ok(path)
        })
        .await
    }

    /// Puts the built-in prompt back in effect. Each override is renamed, so nothing is lost; this
    /// gives their new names.
    pub async fn reset_prompt(&self, id: &str) -> Result<Vec<PathBuf>, Error> {
        let prompts = self.ai().prompts().await;
        let mut kept = Vec::new();
        if prompts.built_in(id).is_none() && prompts.agents().iter().all(|agent| agent.prompt != id)
        {
            let source = prompts.source(id).ok_or_else(|| unknown(id))?;
            return Err(Error::Invalid(format!(
                "there is no built-in `{id}` to go back to; delete {source} if you no longer want it"
            )));
        }
        while let Some(path) =
            self.ai().prompts().await.source(id).and_then(file).filter(|path| is_template(path))
        {
            let rename = move || {
                let names = (1..).map(|number| {
                    path.with_added_extension(if number == 1 {
                        "old".to_owned()
                    } else {
                        format!("old{number}")
                    })
                });
                let free = names
                    .take(10_000)
                    .find(|name| fs::symlink_metadata(name).is_err())
                    .unwrap_or_default();
                fs::rename(&path, &free).map_err(Error::io("rename", &path)).map(|()| free)
            };
            kept.push(blocking(rename).await?);
        }
        if let Some(source) =
            prompts.source(id).filter(|_| kept.is_empty() && prompts.built_in(id).is_none())
        {
            return Err(Error::Invalid(format!(
                "{source} defines this prompt, and there is no other to go back to"
            )));
        }
        Ok(kept)
    }

    /// What is wrong with the user's prompts, agents and skills.
    pub async fn check_prompts(&self) -> Vec<PromptProblem> {
        let prompts = self.ai().prompts().await;
        let specs = self.agent_specs().await;
        let placed = |error| match error {
            PromptError::Broken { file, line, problem, .. } => {
                Some(PromptProblem { file: file.to_string(), line, problem })
            }
            _ => None,
        };
        let mut problems: Vec<_> =
            prompts.check(self.ai(), &specs).into_iter().filter_map(placed).collect();
        for entry in self
            .settings
            .entries()
            .iter()
            .filter(|it| it.key.starts_with("agents.") && it.key.ends_with(".variant"))
        {
            let agent = entry
                .key
                .strip_prefix("agents.")
                .and_then(|it| it.strip_suffix(".variant"))
                .unwrap_or_default()
                .trim_matches('"');
            let system =
                specs.iter().find(|spec| spec.id == agent).and_then(|spec| spec.prompts.first());
            let missing = entry.value.as_str().filter(|_| {
                system.is_some_and(|id| !prompts.contains(&prompts.variant(agent, id, None)))
            });
            let (file, line) = entry.origin.rsplit_once(':').unwrap_or((&entry.origin, ""));
            problems.extend(missing.map(|id| PromptProblem {
                file: file.to_owned(),
                line: line.parse().unwrap_or(1),
                problem: unknown(id).to_string(),
            }));
        }
        let taken = self.chat.commands().await;
        for PromptInfo { file, command, .. } in self.prompts().await {
            let (Some(file), Some(name)) = (file, command) else { continue };
            if taken.iter().any(|it| it.acts_on_session && it.name == name) {
                let problem = format!(
                    "/{name} is a command of Oriel's own; rename this one, or send it as \
                     /project:{name}"
                );
                problems.push(PromptProblem { file: file.display().to_string(), line: 1, problem });
            }
        }
        for agent in prompts.agents() {
            let is_its_own = specs
                .iter()
                .any(|spec| spec.id == agent.id && spec.prompts.contains(&agent.prompt));
            problems.extend((!is_its_own).then(|| PromptProblem {
                file: agent.file.display().to_string(),
                line: 1,
                problem: format!("the id `{}` is a built-in agent's; choose another", agent.id),
            }));
        }
        problems
    }
}

pub(crate) fn file(source: PromptSource) -> Option<PathBuf> {
    if let PromptSource::File(path) = source { Some(path) } else { None }
}

/// Any other file also defines an agent or a skill.
pub(crate) fn is_template(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("prompttemplate"))
}

fn unknown(id: &str) -> Error {
    ai_chat::ChatError::from(PromptError::Unknown(id.to_owned())).into()
}
