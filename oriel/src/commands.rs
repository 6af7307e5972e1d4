//! From settings to the terminal and its sandbox.

use std::ffi::OsString;
use std::path::PathBuf;

use ai_terminal::{LocalTerminal, TerminalOptions};

use crate::Settings;

impl Settings {
    /// This looks at the disk.
    pub(crate) fn terminal(&self, roots: &[PathBuf], launcher: Vec<OsString>) -> LocalTerminal {
        let mut options = TerminalOptions::default();
        if cfg!(unix)
            && let Some(search_path) = self.environment.path("PATH")
        {
            let folders = std::env::split_paths(search_path).filter(|folder| folder.is_absolute());
            let bash = folders.map(|folder| folder.join("bash")).find(|bash| bash.is_file());
            options.shell = bash.unwrap_or_else(|| "/bin/sh".into());
        }
        options.launcher = launcher;
        options.hidden_variables = self.secret_variables();
        options.home = self.environment.home().map(PathBuf::from).or(options.home);
        options.temporary =
            self.environment.path("TMPDIR").map_or(options.temporary, PathBuf::from);

        let sandbox = &self.values.sandbox;
        let configured = sandbox.writable.iter().map(|folder| self.resolve_path(folder));
        options.writable = configured.chain([options.temporary.clone()]).collect();
        options.hidden = sandbox.hidden.iter().map(|path| self.resolve_path(path)).collect();
        options.hidden.extend(self.permissions().hidden_paths());
        // Also for an embedder that reads no settings: the user may still have some.
        if let Ok(folders) = self.environment.folders() {
            options.readable.push(folders.config.join("skills"));
            let own = [folders.config, folders.data, folders.cache.clone()];
            let own = own.map(|folder| dunce::canonicalize(&folder).unwrap_or(folder));
            // In the home folder, a sandboxed command could change whatever the user's programs run.
            options.offers_sandbox =
                !own[..2].iter().any(|it| roots.iter().any(|root| it.starts_with(root)));
            options.hidden.extend(own);
            options.sandbox_folder = self.places.is_some().then(|| folders.cache.join("sandbox"));
        }

        let http = self.http("https://", None);
        options.proxy = http.proxy;
        let no_proxy = http.no_proxy.iter().flat_map(|list| list.split(',')).map(str::trim);
        options.no_proxy =
            no_proxy.filter(|domain| !domain.is_empty()).map(str::to_owned).collect();
        options.local_hosts.clone_from(&self.values.web.allow_private);
        LocalTerminal::new(options)
    }
}
