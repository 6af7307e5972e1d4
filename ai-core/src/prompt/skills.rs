//! Skills: instructions of which a model knows only the description, until it needs them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folders::{Found, name, named};
use super::template::{Template, problem, read_text, split_front_matter, yaml};
use super::{PromptError, PromptSource};
use crate::text;

const MAX_DESCRIPTION_BYTES: usize = 1024;

/// A skill from a `SKILL.md`. It is also the slash command of its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Skill {
    /// The name of its folder.
    pub name: String,
    /// When to use it.
    pub description: String,
    /// The id of the prompt that holds its text.
    pub prompt: String,
    /// Where it and its further files are.
    pub folder: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    name: Option<String>,
    description: Option<String>,
}

impl Found {
    pub(super) fn read_skills(&mut self, parent: &Path) {
        for folder in self.entries(parent) {
            if self.skills.iter().all(|skill| skill.name != name(&folder))
                && let Some(file) = named(&self.entries(&folder), "SKILL.md")
                && let Err(error) = self.read_skill(file, &folder)
            {
                self.problems.push(error);
            }
        }
    }

    fn read_skill(&mut self, file: &Path, folder: &Path) -> Result<(), PromptError> {
        let text = read_text(file)?;
        let source = PromptSource::File(file.to_owned());
        let name = name(folder);
        let ignored = |why: &str| problem(&source, 1, format!("this skill is ignored: {why}"));
        let (front, body) = split_front_matter(&text).unwrap_or_default();
        let fields: Fields = yaml(front, &source, 1)?;
        if fields.name.is_some_and(|given| given != name) {
            return Err(ignored(&format!("its name has to be that of its folder, `{name}`")));
        }
        let description =
            fields.description.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        if description.is_empty() {
            return Err(ignored("it has to start with a `description` between `---` lines"));
        }
        let description = text::clip(&description, MAX_DESCRIPTION_BYTES).into_owned();
        let mut template = Template::of_body(source, &text, body);
        let prompt = format!("skill-{name}");
        template.is_literal = true;
        template.metadata.is_command = true;
        template.metadata.command_name = Some(name.to_owned());
        template.metadata.description = Some(description.clone());
        self.add(&prompt, || Ok(template));
        self.skills.push(Skill {
            name: name.to_owned(),
            description,
            prompt,
            folder: folder.to_owned(),
        });
        Ok(())
    }
}
