//! Claude Code's commands, agents and names for tools, so that its users' files work unchanged.

use std::path::{Path, PathBuf};

use super::folders::{Found, name};
use super::template::{Template, problem, read_text};
use super::{CustomAgent, PromptError, PromptSource};
use crate::text::FrontMatter;

const MAX_DEPTH: usize = 6;

/// Each of its tools with ours that do that job.
const TOOLS: &[(&str, &[&str])] = &[
    ("Agent", &["delegate"]),
    ("AskUserQuestion", &["ask_user"]),
    ("Bash", &["run_command", "command_output"]),
    ("Edit", &["edit_file", "apply_patch"]),
    ("Glob", &["list_files"]),
    ("Grep", &["grep", "search_code"]),
    ("LS", &["list_files"]),
    ("MultiEdit", &["edit_file", "apply_patch"]),
    ("Read", &["read_file"]),
    ("Skill", &["read_skill"]),
    ("Task", &["delegate"]),
    ("TodoWrite", &["update_plan"]),
    ("WebFetch", &["fetch_url"]),
    ("WebSearch", &["web_search"]),
    ("Write", &["write_file"]),
];

/// Claude Code's names for the tools that Oriel has too.
pub fn other_tool_names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|(theirs, _)| *theirs)
}

/// Our names for a tool that a file names as Claude Code does, such as `Read`, `Bash(git *)` or
/// `mcp__github`. One that ends in `*` stands for all that start so. Any other name stays as it is.
pub fn tools_called(written: &str) -> Vec<String> {
    let name = written.split('(').next().unwrap_or_default().trim();
    if let Some(rest) = name.strip_prefix("mcp__") {
        return vec![if rest == "*" {
            "*__*".to_owned()
        } else if rest.contains("__") {
            rest.to_owned()
        } else {
            format!("{}__*", rest.trim_end_matches('*'))
        }];
    }
    let ours = TOOLS.iter().find(|(theirs, _)| theirs.eq_ignore_ascii_case(name)).map(|it| it.1);
    ours.unwrap_or(&[name]).iter().map(|name| (*name).to_owned()).collect()
}

/// What the field `key` lists, with commas or spaces between: tools' names, each with any pattern in brackets.
pub(super) fn listed_rules(front: &FrontMatter, key: &str) -> Option<Vec<String>> {
    let mut rules = Vec::new();
    for piece in front.list(key)?.iter().flat_map(|item| item.split_inclusive(')')) {
        let (names, pattern) = piece.split_at(piece.find('(').unwrap_or(piece.len()));
        rules.extend(names.split_whitespace().map(str::to_owned));
        rules.last_mut().into_iter().for_each(|last| last.push_str(pattern));
    }
    Some(rules)
}

/// Our names for the tools of those rules.
pub(super) fn listed_tools(front: &FrontMatter, key: &str) -> Option<Vec<String>> {
    let rules = listed_rules(front, key)?;
    Some(rules.iter().filter_map(|rule| rule.split('(').next()).flat_map(tools_called).collect())
}

impl Found {
    /// Reads `commands/` and `agents/` in a folder such as `.claude`.
    pub(super) fn read_claude_folder(&mut self, folder: &Path) {
        let commands = folder.join("commands");
        for file in self.markdown_below(&commands, MAX_DEPTH) {
            let result = self.read_command(&file, &commands);
            self.problems.extend(result.err());
        }
        for file in self.markdown_below(&folder.join("agents"), MAX_DEPTH) {
            let result = self.read_claude_agent(&file, folder);
            self.problems.extend(result.err());
        }
    }

    /// Those in `folder` itself come first.
    fn markdown_below(&mut self, folder: &Path, depth: usize) -> Vec<PathBuf> {
        let (folders, mut files): (Vec<_>, Vec<_>) =
            self.entries(folder).into_iter().partition(|it| it.is_dir());
        files.retain(|file| {
            file.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))
                && !name(file).eq_ignore_ascii_case("README.md")
        });
        for inner in folders.iter().filter(|_| depth > 0) {
            files.extend(self.markdown_below(inner, depth - 1));
        }
        files
    }

    /// `git/sync.md` is `/git:sync`.
    fn read_command(&mut self, file: &Path, top: &Path) -> Result<(), PromptError> {
        let below = file.strip_prefix(top).unwrap_or(file).with_extension("");
        let name = Vec::from_iter(below.iter().map(|it| it.to_string_lossy())).join(":");
        let name = name.replace(char::is_whitespace, "-");
        if self.skills.iter().any(|skill| skill.name == name) {
            return Ok(());
        }
        let text = read_text(file)?;
        let (front, body) = FrontMatter::split(&text);
        let mut template = Template::plain(PromptSource::File(file.to_owned()), &text, body);
        template.make_command(&name, &front);
        template.has_numbered_arguments = true;
        self.add(&format!("command-{name}"), || Ok(template));
        Ok(())
    }

    fn read_claude_agent(&mut self, file: &Path, top: &Path) -> Result<(), PromptError> {
        let text = read_text(file)?;
        let (front, body) = FrontMatter::split(&text);
        let source = PromptSource::File(file.to_owned());
        let ignored = |why| problem(&source, 1, format!("this agent is ignored: {why}"));
        if front.text("name").or(front.text("description")).is_none() {
            return Err(ignored(
                "it has to start with a `name` and a `description` between `---` lines",
            ));
        }
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let name = front.text("name").unwrap_or_else(|| stem.to_string());
        // A copy of an agent's file often still has the original's name, and two topics can have one name.
        let is_copy = stem != name && file.with_file_name(format!("{name}.md")).exists();
        let in_group = format!("{}-{stem}", super::folders::name(file.parent().unwrap_or(top)));
        let ids = [&*name, &stem, &in_group].map(|id| id.replace(' ', "-"));
        let is_free =
            |id: &&String| self.agents.iter().all(|it| it.id != **id || !it.file.starts_with(top));
        let id = ids
            .iter()
            .skip(is_copy.into())
            .find(is_free)
            .ok_or_else(|| ignored("its name is taken"))?
            .clone();
        // One in a folder that ranks higher takes its place.
        if self.agents.iter().any(|agent| agent.id == id) {
            return Ok(());
        }
        let model = front.text("model").and_then(|model| match model.to_lowercase().as_str() {
            "haiku" => Some("default/fast".to_owned()),
            // Its other names stand for one maker's models, which the user may not have.
            _ => Some(model).filter(|model| model.contains('/')),
        });
        if text
            .lines()
            .take(text.lines().count() - body.lines().count())
            .any(|it| it.starts_with("hooks:"))
        {
            let why = "the `hooks` of an agent do not run; move them to .claude/settings.json";
            self.problems.push(problem(&source, 1, why));
        }
        let prompt = format!("{id}_prompt");
        let template = Template::plain(source, &text, body);
        self.add(&prompt, || Ok(template));
        let mut agent = CustomAgent::new(&id, name, prompt, file, &front);
        agent.model = model;
        agent.show_in_chat = false;
        agent.tools.get_or_insert_with(|| vec!["*".to_owned()]);
        self.agents.push(agent);
        Ok(())
    }
}
