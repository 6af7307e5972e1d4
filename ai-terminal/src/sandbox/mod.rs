//! Keeps a command that nobody has approved to the workspace, and away from secrets. All of this blocks.
//!
//! A [`Plan`] says what one command may see and change, and a backend enforces it: namespaces or else
//! Landlock on Linux, and Seatbelt on macOS. Commands inherit this process's environment, so this is the
//! one place that has to look at it.

mod git;
mod home;
#[cfg(target_os = "linux")]
mod linux;
mod plan;
mod planner;
mod proxy;
mod rules;
mod seatbelt;
mod stand_ins;
mod survey;

use std::fs::DirBuilder;
use std::io;
use std::net::TcpListener;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::{Arc, Mutex, OnceLock};

use ai_core::{Access, CommandRequest};
use ai_support::lock;

use crate::TerminalOptions;
use plan::Backend;
pub(crate) use plan::Plan;
use planner::Planner;
use proxy::Proxy;
use survey::Survey;

pub(crate) struct Sandbox {
    options: Arc<TerminalOptions>,
    /// With why there is no better one, or else why there is none.
    backend: OnceLock<Result<(Backend, String), String>>,
    survey: Mutex<Survey>,
    deep_survey: Mutex<Survey>,
}

/// What the sandboxed commands of one session share: temporary files, processes and a network.
pub(crate) struct Session {
    name: String,
    started: Mutex<Option<Started>>,
}

struct Started {
    temporary: PathBuf,
    own_folder: PathBuf,
    /// It holds the session's namespaces, and they end when its input closes.
    keeper: Option<Child>,
    proxy: Option<Proxy>,
}

impl Sandbox {
    pub(crate) fn new(options: Arc<TerminalOptions>) -> Self {
        Self {
            options,
            backend: OnceLock::new(),
            survey: Mutex::default(),
            deep_survey: Survey::deep().into(),
        }
    }

    pub(crate) fn is_available(&self) -> bool {
        self.backend().is_ok()
    }

    pub(crate) fn describe(&self) -> String {
        match self.backend() {
            Ok((Backend::Namespaces, _)) => "namespaces and seccomp".to_owned(),
            Ok((Backend::Landlock, why)) => format!(
                "Landlock and seccomp, since namespaces do not work here ({why}). Commands have no network, \
                 cannot commit, and cannot add files right beside .git or an excluded file"
            ),
            Ok((Backend::Seatbelt, _)) => {
                "Seatbelt, which has not been tried on a real Mac".to_owned()
            }
            Err(why) => format!("there is none: {why}"),
        }
    }

    /// The temporary folder and the sandbox's own, which are made when they are first needed.
    pub(crate) fn folders_of(&self, session: &Session) -> [PathBuf; 2] {
        let TerminalOptions { temporary, sandbox_folder, .. } = &*self.options;
        let own = sandbox_folder.as_ref().unwrap_or(temporary);
        let folders = [temporary.join(&session.name), own.join(format!("{}-own", session.name))];
        folders.map(|folder| std::path::absolute(&folder).unwrap_or(folder))
    }

    pub(crate) fn plan(&self, session: &Session, request: &CommandRequest) -> io::Result<Plan> {
        let backend = self.backend().clone().map_err(io::Error::other)?.0;
        let mut started = lock(&session.started);
        // Something may have killed the keeper, or emptied the temporary folder.
        started.take_if(|it| !it.is_intact());
        let started = match &mut *started {
            Some(started) => started,
            none => none.insert(self.start(backend, session)?),
        };
        let mut plan = Plan::new(backend, &self.options, request.terms.access, &request.folder);
        plan.temporary.clone_from(&started.temporary);
        plan.own_folder.clone_from(&started.own_folder);
        plan.keeper = started.keeper.as_ref().map_or(0, Child::id);
        if let Some(proxy) = started.proxy.as_ref().filter(|_| request.terms.access != Access::Read)
        {
            proxy.set_gate(request.terms.hosts.clone());
            plan.proxy_port = Some(proxy.port);
        }
        let survey =
            if request.terms.hides_deep_secrets { &self.deep_survey } else { &self.survey };
        Planner::new(&self.options, &request.terms, plan).finish(&mut lock(survey))
    }

    fn start(&self, backend: Backend, session: &Session) -> io::Result<Started> {
        let [temporary, own_folder] = self.folders_of(session);
        let (keeper, listener) = match backend {
            #[cfg(target_os = "linux")]
            Backend::Namespaces => {
                linux::start_keeper(&self.options.shell).map(|it| (Some(it.0), Some(it.1)))?
            }
            Backend::Seatbelt => (None, Some(TcpListener::bind("127.0.0.1:0")?)),
            _ => (None, None),
        };
        let proxy =
            listener.map(|listener| Proxy::start(listener, self.options.clone())).transpose()?;
        Ok(Started {
            temporary: private_folder(&temporary)?,
            own_folder: private_folder(&own_folder)?,
            keeper,
            proxy,
        })
    }

    fn backend(&self) -> &Result<(Backend, String), String> {
        self.backend.get_or_init(|| {
            if !self.options.offers_sandbox {
                return Err(
                    "the workspace holds your own settings; open a project's folder".to_owned()
                );
            }
            #[cfg(target_os = "linux")]
            return linux::choose(&self.options);
            #[cfg(not(target_os = "linux"))]
            seatbelt::choose()
        })
    }
}

impl std::fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sandbox").field("backend", &self.backend).finish_non_exhaustive()
    }
}

impl Default for Session {
    fn default() -> Self {
        // Short, since the path of a socket in the temporary folder has at most 108 bytes.
        let random: String = std::iter::repeat_with(fastrand::alphanumeric).take(8).collect();
        Self { name: format!("oriel-{random}"), started: Mutex::default() }
    }
}

impl Started {
    fn is_intact(&mut self) -> bool {
        let has_keeper = self.keeper.as_mut().is_none_or(|it| matches!(it.try_wait(), Ok(None)));
        has_keeper && self.temporary.is_dir() && self.own_folder.is_dir()
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        if let Some(mut keeper) = self.keeper.take() {
            _ = std::thread::Builder::new().spawn(move || keeper.wait());
        }
    }
}

/// Makes the folder, and gives its real path. One that another user has made first is refused.
fn private_folder(path: &Path) -> io::Result<PathBuf> {
    let made = DirBuilder::new()
        .mode(0o700)
        .recursive(true)
        .create(path)
        .and_then(|()| path.symlink_metadata());
    let found =
        made.map_err(|error| io::Error::other(format!("cannot make {}: {error}", path.display())))?;
    if std::os::unix::fs::MetadataExt::uid(&found) != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other(format!("{} belongs to another user", path.display())));
    }
    path.canonicalize()
}
