//! Where prompts, agents, skills and the history are, and which of Oriel's files no model may see.

use std::path::PathBuf;
use std::time::Duration;

use ai_core::AiBuilder;
use ai_history::{History, HistoryOptions};

use crate::Settings;
use crate::settings::{ALLOWED, LOGINS_FILE, folders_above};

impl Settings {
    /// Later folders win. This looks at the disk.
    pub(crate) fn add_folders(&self, mut ai: AiBuilder, roots: &[PathBuf]) -> AiBuilder {
        let listed = |folders: &[String]| {
            folders.iter().rev().map(|it| self.resolve_path(it)).collect::<Vec<_>>()
        };
        if let Some((folders, _)) = &self.places {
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
            let prompts = root.join(".prompts");
            let agents = root.join(".agents");
            // At home, these are the user's own, and may well be links into a folder of dotfiles.
            if self.environment.home() != Some(root) {
                ai = ai.confine_folder(&prompts).confine_folder(&agents);
            }
            ai = ai
                .skill_folder(agents.join("skills"))
                .skill_folder(prompts.join("skills"))
                .prompt_folder(prompts)
                .agent_folder(agents);
        }
        ai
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
