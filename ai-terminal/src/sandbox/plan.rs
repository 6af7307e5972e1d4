//! All that confines one command, as a value that a launcher can be handed.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use ai_core::Access;
use serde::{Deserialize, Serialize};

use super::rules::View;
use crate::TerminalOptions;

/// How well-known services' tokens start.
const TOKEN_STARTS: &[&str] =
    &["sk-", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "AKIA", "hf_", "-----BEGIN"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Backend {
    Namespaces,
    Landlock,
    Seatbelt,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(super) shell: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) hidden_variables: Vec<OsString>,
    pub(super) backend: Backend,
    pub(super) access: Access,
    /// Root keeps its rights over other users' files, where the views allow them.
    pub(super) acts_for_owner: bool,
    /// The outer ones first, starting with that of `/`.
    pub(super) views: Vec<(PathBuf, View)>,
    /// Where it may connect to Unix sockets. Elsewhere they lead to the user's services.
    pub(super) socket_folders: Vec<PathBuf>,
    pub(super) variables: Vec<(String, OsString)>,
    pub(super) git_settings: Vec<(String, OsString)>,
    pub(super) temporary: PathBuf,
    pub(super) own_folder: PathBuf,
    /// The process that holds the session's namespaces.
    pub(super) keeper: u32,
    pub(super) proxy_port: Option<u16>,
}

impl Plan {
    /// A plan with no views yet.
    pub(super) fn new(
        backend: Backend,
        options: &TerminalOptions,
        access: Access,
        folder: &Path,
    ) -> Self {
        Self {
            shell: options.shell.clone(),
            folder: folder.canonicalize().unwrap_or_else(|_| folder.to_owned()),
            hidden_variables: options.hidden_variables.clone(),
            backend,
            access,
            acts_for_owner: false,
            views: Vec::new(),
            socket_folders: Vec::new(),
            variables: Vec::new(),
            git_settings: Vec::new(),
            temporary: PathBuf::new(),
            own_folder: PathBuf::new(),
            keeper: 0,
            proxy_port: None,
        }
    }

    /// Writes it where no sandboxed command can change it.
    pub(crate) fn save(&self) -> io::Result<PathBuf> {
        let path = self.own_folder.join(format!("{:08x}.json", fastrand::u32(..)));
        fs::write(&path, serde_json::to_vec(self)?)?;
        Ok(path)
    }

    pub(crate) fn load(path: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    }

    /// What starts the shell, and takes its arguments. It is confined only after [`confine`](Self::confine).
    pub(crate) fn program(&self) -> Command {
        match self.backend {
            Backend::Seatbelt => super::seatbelt::wrap(self),
            _ => Command::new(&self.shell),
        }
    }

    /// Makes `command` run under this plan, or else fail to start.
    pub(crate) fn confine(&self, command: &mut Command) -> io::Result<()> {
        match self.backend {
            Backend::Seatbelt => {}
            #[cfg(target_os = "linux")]
            Backend::Namespaces | Backend::Landlock => super::linux::confine(self, command)?,
            #[cfg(not(target_os = "linux"))]
            _ => return Err(io::ErrorKind::Unsupported.into()),
        }
        self.set_environment(command);
        Ok(())
    }

    fn set_environment(&self, command: &mut Command) {
        for (name, _) in env::vars_os().filter(|(name, value)| holds_token(name, value)) {
            command.env_remove(name);
        }
        command.envs(self.variables.clone()).env("TMPDIR", &self.temporary);
        // Or git would stop looking for its repository at the first of our mounts.
        command.env("GIT_DISCOVERY_ACROSS_FILESYSTEM", "1");

        if let Some(port) = self.proxy_port {
            let proxy = format!("http://127.0.0.1:{port}");
            let own = "localhost,127.0.0.1,::1,0.0.0.0";
            for (name, value) in [
                ("HTTP_PROXY", &*proxy),
                ("HTTPS_PROXY", &proxy),
                ("ALL_PROXY", &proxy),
                ("NO_PROXY", own),
            ] {
                command.env(name, value).env(name.to_lowercase(), value);
            }
        }

        let inherited = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok());
        for (index, (key, value)) in (inherited.unwrap_or(0_usize)..).zip(&self.git_settings) {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
            command.env("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
    }
}

fn holds_token(name: &OsStr, value: &OsStr) -> bool {
    let value = value.to_string_lossy();
    let is_setting = matches!(&*value, "" | "true" | "false") || value.parse::<u16>().is_ok();
    ai_support::is_token_name(&name.to_string_lossy()) && !is_setting
        || TOKEN_STARTS.iter().any(|start| value.starts_with(start) && value.len() >= 20)
        || has_password(&value)
}

/// Whether `text` holds an address such as `https://name:password@host`.
pub(super) fn has_password(text: &str) -> bool {
    let mut hosts = text.split("://").skip(1).filter_map(|rest| rest.split(['/', ' ']).next());
    hosts.any(|host| {
        host.rsplit_once('@').is_some_and(|(user, _)| user.contains(':') || user.len() >= 20)
    })
}
