//! Agents that users define in files, in Theia's two formats.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::claude::{listed_rules, listed_tools, tools_called};
use super::folders::{Found, name, named, templates};
use super::template::{Template, problem, read_text, split_front_matter, yaml};
use super::{PromptError, PromptSource};
use crate::text::FrontMatter;

/// An agent from an `agent.md` or a `customAgents.yml`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CustomAgent {
    /// What settings call it.
    pub id: String,
    /// What `@mentions` may call it too.
    pub name: String,
    /// What it is good for.
    pub description: String,
    /// The alias or model that its file asks for.
    pub model: Option<String>,
    /// If not, it only takes work that another agent hands to it.
    pub show_in_chat: bool,
    /// The id of its system prompt.
    pub prompt: String,

    /// Where it is defined.
    pub file: PathBuf,
    /// The tools that its file gives it, besides those that its prompt names. `*` at the end of a name
    /// stands for any text.
    pub tools: Option<Vec<String>>,
    /// The same list as it was written, with any patterns, as in `Bash(git diff:*)`.
    pub tool_rules: Vec<String>,
    /// Those of them that it does not get after all.
    pub without_tools: Vec<String>,
    /// The skills that it starts with.
    pub skills: Vec<String>,
    /// How many replies it may make in a turn.
    pub max_steps: Option<u32>,
}

impl CustomAgent {
    pub(super) fn new(
        id: &str,
        name: String,
        prompt: String,
        file: &Path,
        front: &FrontMatter,
    ) -> Self {
        let mut without_tools = listed_tools(front, "disallowedtools").unwrap_or_default();
        if front.text("permissionmode").is_some_and(|mode| mode == "plan") {
            without_tools.extend(["Edit", "Write", "Bash"].into_iter().flat_map(tools_called));
        }
        // Or it could have another agent do what it may not.
        if without_tools
            .iter()
            .any(|tool| ["edit_file", "write_file", "run_command"].contains(&&**tool))
        {
            without_tools.push("delegate".to_owned());
        }
        Self {
            id: id.to_owned(),
            description: front.text("description").unwrap_or_else(|| name.clone()),
            name,
            model: None,
            show_in_chat: true,
            prompt,
            file: file.to_owned(),
            tools: listed_tools(front, "tools"),
            tool_rules: listed_rules(front, "tools").unwrap_or_default(),
            without_tools,
            skills: front.list("skills").unwrap_or_default(),
            max_steps: front.text("maxturns").and_then(|it| it.parse().ok()),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    id: Option<String>,
    name: Option<String>,
    description: Option<String>,
    #[serde(rename = "defaultLLM")]
    model: Option<String>,
    show_in_chat: Option<bool>,
    prompt: Option<String>,
    #[serde(skip)]
    front: FrontMatter,
}

impl Found {
    pub(super) fn read_agents(&mut self, scope: &[PathBuf]) {
        let mut folders = named(scope, "agents").map(|it| self.entries(it)).unwrap_or_default();
        folders.retain(|folder| folder.is_dir());
        self.agent_ids.extend(folders.iter().map(|folder| name(folder).to_owned()));
        for folder in folders {
            let entries = self.entries(&folder);
            let read = named(&entries, "agent.md")
                .map(|file| self.read_markdown(file, name(&folder), &entries));
            self.problems.extend(read.and_then(Result::err));
        }
        if let Some(file) = named(scope, "customAgents.yml").or(named(scope, "customAgents.yaml")) {
            match read_text(file) {
                Ok(text) => self.read_list(file, &text),
                Err(error) => self.problems.push(error),
            }
        }
    }

    fn read_markdown(
        &mut self,
        file: &Path,
        id: &str,
        beside: &[PathBuf],
    ) -> Result<(), PromptError> {
        let text = read_text(file)?;
        let source = PromptSource::File(file.to_owned());
        let (front, body) = split_front_matter(&text).ok_or_else(|| {
            problem(
                &source,
                1,
                "an agent starts with its `name` and `description` between `---` lines",
            )
        })?;
        let front = FrontMatter::parse(front);
        let fields = Fields {
            id: front.text("id"),
            name: front.text("name"),
            description: front.text("description"),
            model: front.text("defaultllm"),
            show_in_chat: front.flag("showinchat"),
            prompt: None,
            front,
        };
        if let Some(other) = fields.id.as_ref().filter(|other| *other != id) {
            return Err(problem(
                &source,
                1,
                format!("the id `{other}` has to be that of the folder, `{id}`"),
            ));
        }
        let Some(agent) = self.add_agent(id, fields, file, 1)? else { return Ok(()) };

        let prompt = agent.prompt.clone();
        for (id, path) in templates(beside) {
            // Under its own prompt's name, since another agent may have a variant that is called the same.
            let id = if id.starts_with(&prompt) { id.to_owned() } else { format!("{prompt}-{id}") };
            self.add(id.strip_suffix("-prompt").unwrap_or(&id), || Template::read(path));
        }
        self.add(&prompt, || Ok(Template::of_body(source, &text, body)));
        Ok(())
    }

    /// Each entry is parsed by itself, so that a bad one spoils no other.
    fn read_list(&mut self, file: &Path, text: &str) {
        let source = PromptSource::File(file.to_owned());
        for (line, entry) in list_entries(text) {
            let is_prompt = |line: &str| line.trim_start_matches([' ', '-']).starts_with("prompt:");
            let prompt_at = entry.lines().position(is_prompt).unwrap_or(0);
            let is_block = entry.lines().nth(prompt_at).is_some_and(|line| line.contains(": |"));
            let listed = yaml::<Vec<Fields>>(&entry, &source, line)
                .map_err(|error| self.problems.push(error));
            for mut fields in listed.unwrap_or_default() {
                let (Some(id), Some(body)) =
                    (fields.id.take().or(fields.name.clone()), fields.prompt.take())
                else {
                    self.problems.push(problem(
                        &source,
                        line,
                        "this agent is ignored: it needs an `id` and a `prompt`",
                    ));
                    continue;
                };
                match self
                    .add_agent(&id, fields, file, line)
                    .map(|added| added.map(|it| it.prompt.clone()))
                {
                    Ok(Some(prompt)) => self.add(&prompt, || {
                        let mut template = Template::of_body(source.clone(), &body, &body);
                        template.first_line += line - 1 + prompt_at + usize::from(is_block);
                        Ok(template)
                    }),
                    Ok(None) => {}
                    Err(error) => self.problems.push(error),
                }
            }
        }
    }

    /// `None` if one that ranks higher has the id.
    fn add_agent(
        &mut self,
        id: &str,
        fields: Fields,
        file: &Path,
        line: usize,
    ) -> Result<Option<&mut CustomAgent>, PromptError> {
        let is_taken =
            self.agents.iter().find(|agent| agent.id == id).map(|agent| agent.file == file);
        if id.trim().is_empty() || is_taken == Some(true) {
            let source = PromptSource::File(file.to_owned());
            return Err(problem(
                &source,
                line,
                format!("this agent is ignored: its id `{id}` is empty or taken"),
            ));
        }
        if is_taken.is_some() {
            return Ok(None);
        }
        let given = |text: Option<String>| {
            text.map(|it| it.split_whitespace().collect::<Vec<_>>().join(" "))
                .filter(|it| !it.is_empty())
        };
        let name = given(fields.name).unwrap_or_else(|| id.to_owned());
        // A copy of an agent often still has the original's name, which its prompt goes by.
        let has_twin =
            self.agents.iter().any(|agent| agent.name == name) || self.agent_ids.contains(&name);
        let prompt = format!("{}_prompt", if has_twin { id } else { &name });
        let mut agent = CustomAgent::new(id, name, prompt, file, &fields.front);
        agent.description = given(fields.description).unwrap_or(agent.description);
        agent.model = given(fields.model);
        agent.show_in_chat = fields.show_in_chat != Some(false);
        self.agents.push(agent);
        Ok(self.agents.last_mut())
    }
}

/// The items of a YAML list, each with its first line.
fn list_entries(text: &str) -> Vec<(usize, String)> {
    let dash = |line: &str| {
        let rest = line.trim_start_matches(' ');
        (rest.starts_with("- ") || rest.trim_end() == "-").then_some(line.len() - rest.len())
    };
    let indent = text.lines().find_map(dash).unwrap_or(0);
    let mut entries = vec![(1, String::new())];
    for (number, line) in (1..).zip(text.lines()) {
        // One entry may be indented less than the first, by a slip.
        if dash(line).is_some_and(|at| at <= indent) {
            entries.push((number, String::new()));
        }
        // Theia writes prompts folded, and means their line breaks.
        let is_folded = line.trim_start_matches([' ', '-']).starts_with("prompt: >");
        let line = if is_folded { &line.replacen("prompt: >", "prompt: |", 1) } else { line };
        if let Some((_, entry)) = entries.last_mut() {
            entry.extend([line, "\n"]);
        }
    }
    entries
}
