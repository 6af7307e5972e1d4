use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

/// How a [`LocalTerminal`](crate::LocalTerminal) runs commands.
#[derive(Clone)]
#[non_exhaustive]
pub struct TerminalOptions {
    /// The shell. The default is `bash` from the search path, or `cmd` on Windows.
    pub shell: PathBuf,
    /// Environment variables that commands do not inherit, such as providers' keys.
    pub hidden_variables: Vec<OsString>,
    /// Where a sandboxed command may write, besides the workspace, package caches and a temporary folder.
    pub writable: Vec<PathBuf>,
    /// What it may not see, besides excluded files and the usual credentials in the home folder.
    pub hidden: Vec<PathBuf>,
    /// What it may read even so, such as skills in a hidden folder.
    pub readable: Vec<PathBuf>,
    /// Set to false where the writable folders hold so much that the sandbox would protect nothing.
    pub offers_sandbox: bool,
    /// The user's home folder.
    pub home: Option<PathBuf>,
    /// Where each session's temporary folder is made.
    pub temporary: PathBuf,
    /// Where the sandbox keeps files of its own while a session lasts. The default is `temporary`.
    pub sandbox_folder: Option<PathBuf>,
    /// An `http://` proxy through which sandboxed commands' connections go on.
    pub proxy: Option<String>,
    /// The domains that are reached without it.
    pub no_proxy: Vec<String>,
    /// Hosts that a sandboxed command may be allowed to reach, though they are this machine or link-local.
    pub local_hosts: Vec<String>,
    /// A program, with its first arguments, that passes its next two to [`launch`](crate::launch). With one,
    /// an editor's terminal can start commands in the sandbox.
    pub launcher: Vec<OsString>,
}

impl Default for TerminalOptions {
    fn default() -> Self {
        Self {
            shell: if cfg!(windows) { "cmd" } else { "bash" }.into(),
            hidden_variables: Vec::new(),
            writable: Vec::new(),
            hidden: Vec::new(),
            readable: Vec::new(),
            offers_sandbox: true,
            home: std::env::home_dir(),
            temporary: std::env::temp_dir(),
            sandbox_folder: None,
            proxy: None,
            no_proxy: Vec::new(),
            local_hosts: Vec::new(),
            launcher: Vec::new(),
        }
    }
}

impl fmt::Debug for TerminalOptions {
    // The proxy's address may hold a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut options = f.debug_struct("TerminalOptions");
        options
            .field("shell", &self.shell)
            .field("writable", &self.writable)
            .finish_non_exhaustive()
    }
}
