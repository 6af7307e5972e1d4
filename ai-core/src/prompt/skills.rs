//! Skills: instructions of which a model knows only the description, until it needs them.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::folders::{Found, name, named};
use super::template::{Template, problem, read_text, split_front_matter};
use super::{PromptError, PromptSource};
use crate::text::{self, FrontMatter};

const MAX_DEPTH: usize = 3;
const MAX_DESCRIPTION_BYTES: usize = 1024;

/// A skill from a `SKILL.md`. It is also the slash command of its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Skill {
    /// The name of its folder.
    pub name: String,
    /// The name in its front matter, if that differs.
    pub other_name: Option<String>,
    /// When to use it.
    pub description: String,
    /// The id of the prompt that holds its text.
    pub prompt: String,
    /// Where it and its further files are.
    pub folder: PathBuf,
    /// The user can send it, and a model cannot take it up.
    pub is_for_user_only: bool,
}

impl Found {
    /// Collections sort their skills into folders by topic, so those are looked into.
    pub(super) fn read_skills(&mut self, parent: &Path, depth: usize) {
        for folder in self.entries(parent).into_iter().filter(|it| it.is_dir()) {
            let entries = self.entries(&folder);
            let file = named(&entries, "SKILL.md");
            let result = file.map(|file| self.read_skill(file, &folder, depth));
            self.problems.extend(result.and_then(Result::err));
            // A skill's own subfolders are scripts and references, unless one is a skill too.
            let has_skills =
                file.is_none() || entries.iter().any(|it| it.join("SKILL.md").exists());
            if has_skills && depth < MAX_DEPTH {
                self.read_skills(&folder, depth + 1);
            }
        }
    }

    fn read_skill(&mut self, file: &Path, folder: &Path, depth: usize) -> Result<(), PromptError> {
        let is_taken = |name: &str| self.skills.iter().any(|skill| skill.name == name);
        let mut name = name(folder).replace(char::is_whitespace, "-");
        if let Some(group) = folder.parent().filter(|_| depth > 0 && is_taken(&name)) {
            name = format!("{}:{name}", super::folders::name(group));
        }
        if is_taken(&name) {
            return Ok(());
        }
        let text = read_text(file)?.replace("${CLAUDE_SKILL_DIR}", &folder.to_string_lossy());
        let source = PromptSource::File(file.to_owned());
        let (front, body) = match split_front_matter(&text) {
            // The opening dashes may be left out.
            Some((front, body)) if front.starts_with(['n', 'd']) => {
                (FrontMatter::parse(front), body)
            }
            _ => FrontMatter::split(&text),
        };
        let mut template = Template::plain(source.clone(), &text, body);
        template.make_command(&name, &front);
        template.metadata.is_command = front.flag("user-invocable") != Some(false);
        // Without a sign that it takes them, `$1` is a price or a part of a script.
        template.has_numbered_arguments = template.metadata.command_argument_hint.is_some();
        let when = front.text("when-to-use");
        let description =
            Vec::from_iter(template.metadata.description.clone().into_iter().chain(when)).join(" ");
        if description.is_empty() {
            return Err(problem(
                &source,
                1,
                "this skill is ignored: it has neither a `description` nor any text",
            ));
        }
        let prompt = format!("skill-{name}");
        self.add(&prompt, || Ok(template));
        self.skills.push(Skill {
            other_name: front.text("name").filter(|other| *other != name),
            name,
            description: text::clip(&description, MAX_DESCRIPTION_BYTES).into_owned(),
            prompt,
            folder: folder.to_owned(),
            is_for_user_only: front.flag("disable-model-invocation") == Some(true),
        });
        Ok(())
    }
}
