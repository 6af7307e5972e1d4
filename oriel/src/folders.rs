//! Where prompts, agents, skills and the history are, and which of Oriel's files no model may see.

use std::path::PathBuf;
use std::time::Duration;

use ai_core::AiBuilder;
use ai_history::{History, HistoryOptions};

use ai_workspace_agent::Instructions;

use crate::Settings;
use crate::settings::{ALLOWED, LOGINS_FILE, folders_above};

impl Settings {
    /// Later folders win. This looks at the disk.
    pub(crate) fn add_folders(&self, mut ai: AiBuilder, roots: &[PathBuf]) -> AiBuilder {
        let listed = |folders: &[String]| {
            folders.iter().rev().map(|it| self.resolve_path(it)).collect::<Vec<_>>()
        };
        ai = self.environment.home().into_iter().fold(ai, AiBuilder::home);
        ai =
            self.permissions().excluded_patterns().iter().fold(ai, |ai, it| ai.exclude_pattern(it));
        ai = self
            .permissions()
            .guarded_patterns()
            .iter()
            .fold(ai, |ai, it| ai.exclude_unless_named(it));
        if let Some((folders, _)) = &self.places {
            ai = self.claude_folder().into_iter().fold(ai, AiBuilder::claude_folder);
            ai = self
                .environment
                .home()
                .iter()
                .fold(ai, |ai, home| ai.skill_folder(home.join(".agents").join("skills")));
            ai = ai.skill_folder(folders.config.join("skills"));
            ai = ["prompt-templates", "prompts"]
                .iter()
                .fold(ai, |ai, name| ai.prompt_folder(folders.config.join(name)));
            // These hold keys and other workspaces' code, and can lie inside this workspace.
            let own = [
                (&folders.config, "config.toml"),
                (&folders.config, "mcp.json"),
                (&folders.config, "prompts"),
                (&folders.data, ALLOWED),
                (&folders.data, "history"),
                (&folders.data, LOGINS_FILE),
                (&folders.data, "mcp-logins"),
                (&folders.data, "sessions"),
                (&folders.data, "trusted"),
                (&folders.cache, "history"),
                (&folders.cache, "index"),
                (&folders.cache, "sandbox"),
            ];
            for (folder, name) in own {
                let real = dunce::canonicalize(folder.join(name))
                    .or_else(|_| dunce::canonicalize(folder).map(|it| it.join(name)));
                ai = ai.exclude(real.unwrap_or_else(|_| folder.join(name)));
            }
        }
        ai = listed(&self.values.prompts.folders).into_iter().fold(ai, AiBuilder::prompt_folder);
        ai = listed(&self.values.skills.folders).into_iter().fold(ai, AiBuilder::skill_folder);
        ai = self.values.workspace.reveal.iter().fold(ai, |ai, pattern| ai.reveal(pattern));
        for root in roots.iter().rev() {
            let outer = folders_above(root).filter(|folder| folder.join(".orielignore").is_file());
            ai = outer.fold(ai, AiBuilder::outer_ignore_file);
            let above =
                folders_above(root).filter(|folder| self.environment.home() != Some(folder));
            for folder in Vec::from_iter(above).into_iter().rev() {
                let (claude, agents) = (folder.join(".claude"), folder.join(".agents"));
                ai = ai.confine_folder(&claude).confine_folder(&agents);
                ai = ai.claude_folder(claude).skill_folder(agents.join("skills"));
            }
            let claude = root.join(".claude");
            let prompts = root.join(".prompts");
            let agents = root.join(".agents");
            // At home, these are the user's own, and may well be links into a folder of dotfiles.
            if self.environment.home() != Some(root) {
                ai = ai.confine_folder(&prompts).confine_folder(&agents).confine_folder(&claude);
            }
            ai = ai
                .claude_folder(claude)
                .skill_folder(agents.join("skills"))
                .skill_folder(prompts.join("skills"))
                .prompt_folder(prompts)
                .agent_folder(agents);
        }
        ai
    }

    /// Where the instructions are, besides in the workspace. This looks at the disk.
    pub(crate) fn instructions(&self) -> Instructions {
        let mut instructions = Instructions::default();
        let Some((folders, workspace)) = &self.places else { return instructions };
        let claude = self.claude_folder();
        instructions.user_files.extend(claude.iter().map(|folder| folder.join("CLAUDE.md")));
        instructions.user_files.push(folders.config.join("AGENTS.md"));
        instructions.user_rules = claude.map(|folder| folder.join("rules"));
        instructions.above = folders_above(workspace).map(PathBuf::from).collect();
        instructions.above.reverse();
        instructions.home = self.environment.home().map(PathBuf::from);
        instructions
    }

    pub(crate) fn history(&self) -> Option<History> {
        let (folders, _) = self.places.as_ref()?;
        let given = &self.values.history;
        let mut options = HistoryOptions::new(folders.data.join("history"));
        options.cache = Some(folders.cache.join("history"));
        let limit =
            |given: u32, unit: u64| Some(u64::from(given) * unit).filter(|limit| *limit > 0);
        options.keep_for = given
            .days
            .map_or(options.keep_for, |days| limit(days, 24 * 3600).map(Duration::from_secs));
        options.max_bytes =
            given.max_megabytes.map_or(options.max_bytes, |size| limit(size, 1 << 20));
        Some(History::new(options))
    }
}
