//! Works out what one command may see and change.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ai_core::{Access, Files, SandboxTerms};

use super::git::Repository;
use super::home;
use super::plan::{Backend, Plan};
use super::rules::{Rule, Rules, View};
use super::stand_ins::StandIns;
use super::survey::{Findings, Survey};
use crate::TerminalOptions;

/// Each takes a mount, and those are made for every command.
const MAX_VIEWS: usize = 10_000;
/// Changing these could run programs outside the sandbox, or widen what Oriel may do.
const SETTINGS: &[&str] = &[".agents", ".claude", ".mcp.json", ".oriel", ".prompts"];
/// What a command that only reads sees besides the workspace and the folders of its search path.
pub(super) const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/gnu",
    "/home/linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix",
    "/opt/homebrew",
    "/opt/local",
    "/sbin",
    "/usr",
    "/Applications/Xcode.app",
    "/Library/Developer",
    "/System",
    "/private/var/db",
    "/private/var/select",
];
/// What root could read.
const SYSTEM_SECRETS: &[&str] =
    &["/etc/gshadow", "/etc/shadow", "/etc/ssl/private", "/run/secrets"];

pub(super) struct Planner<'a> {
    options: &'a TerminalOptions,
    terms: &'a SandboxTerms,
    roots: Vec<PathBuf>,
    stand_ins: StandIns,
    rules: Rules,
    plan: Plan,
}

impl<'a> Planner<'a> {
    pub(super) fn new(options: &'a TerminalOptions, terms: &'a SandboxTerms, plan: Plan) -> Self {
        let roots = terms
            .files
            .as_ref()
            .map_or_else(|| vec![plan.folder.clone()], |it| it.roots().to_vec());
        let stand_ins = StandIns::new(&plan.own_folder, plan.backend == Backend::Namespaces);
        Self { options, terms, roots, stand_ins, rules: Rules::default(), plan }
    }

    pub(super) fn finish(mut self, survey: &mut Survey) -> io::Result<Plan> {
        let only_reads = self.plan.access == Access::Read;
        if only_reads {
            self.show_system()
        } else {
            self.open_caches()
        }
        self.options.readable.iter().for_each(|path| self.rules.add(path, Rule::Show));
        self.rules.add(&self.plan.temporary, Rule::Write);
        self.rules.add(&self.plan.own_folder, Rule::Seal);
        self.plan.socket_folders =
            self.roots.iter().chain([&self.plan.temporary]).cloned().collect();

        // In a subfolder, git still compares the whole repository with its index.
        let tops: Vec<_> = self.roots.iter().map(|root| self.top_of(root)).collect();
        let findings = survey.look(&tops, self.terms.files.as_ref())?;
        tops.iter().for_each(|top| self.rules.add(top, Rule::Show));
        for root in &self.roots {
            self.rules.add(root, if only_reads { Rule::Show } else { Rule::Write });
            SETTINGS.iter().for_each(|name| self.rules.add(root.join(name), Rule::Protect));
        }
        for path in
            [&findings.ignore_files, &findings.closed, &self.terms.read_only].into_iter().flatten()
        {
            self.rules.add(path, Rule::Protect);
        }
        self.plan.acts_for_owner = is_root_in_anothers(&self.roots);
        self.hide_excluded(&findings)?;
        self.hide_credentials()?;

        let of_all = if only_reads { View::Hidden(None) } else { View::ReadOnly };
        self.plan.views = self.rules.views(of_all);
        if self.plan.views.len() > MAX_VIEWS {
            return Err(io::Error::other(
                "over 10,000 files are excluded or cannot be copied; exclude their folders instead",
            ));
        }
        Ok(self.plan)
    }

    /// The top of the repository that `root` is in, unless that would take in the whole home folder.
    fn top_of(&self, root: &Path) -> PathBuf {
        let top = root.ancestors().find(|folder| folder.join(".git").exists());
        top.filter(|top| !self.holds_home(top)).unwrap_or(root).to_owned()
    }

    fn holds_home(&self, folder: &Path) -> bool {
        self.options.home.as_ref().is_some_and(|home| home.starts_with(folder))
    }

    fn show_system(&mut self) {
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let programs = std::env::split_paths(&search_path)
            .filter(|it| it.is_absolute() && !self.holds_home(it));
        let git = self
            .options
            .home
            .iter()
            .flat_map(|home| home::GIT_SETTINGS.iter().map(|name| home.join(name)));
        for path in Vec::from_iter(SYSTEM.iter().map(PathBuf::from).chain(programs).chain(git)) {
            self.rules.add(path, Rule::Show);
        }
        // Or `git status` would try to write its index.
        self.plan.variables.push(("GIT_OPTIONAL_LOCKS".to_owned(), "0".into()));
    }

    fn open_caches(&mut self) {
        self.options.writable.iter().for_each(|folder| self.rules.add(folder, Rule::Write));
        // As root, tar would try to give files away, which a sandboxed command may not.
        self.plan.variables.push(("TAR_OPTIONS".to_owned(), "--no-same-owner".into()));
        let Some(home) = &self.options.home else { return };
        // It can lie in the temporary folder.
        if !self.roots.contains(home) && !self.options.writable.contains(home) {
            self.rules.add(home, Rule::Protect);
        }
        for cache in home::caches(home) {
            if cache.path.exists() {
                self.rules.add(&cache.path, Rule::Write);
            } else if let Some(variable) = cache.variable {
                self.plan
                    .variables
                    .push((variable.to_owned(), self.plan.temporary.join(variable).into()));
            }
        }
    }

    fn hide_excluded(&mut self, findings: &Findings) -> io::Result<()> {
        let repositories: Vec<_> =
            findings.repositories.iter().filter_map(|top| Repository::open(top)).collect();
        let owner = |path: &Path| repositories.iter().rev().find(|it| path.starts_with(&it.top));
        let mut can_commit = self.plan.access == Access::Commit;
        for path in &findings.excluded {
            // Git would take the files of an empty folder for deleted.
            let is_tracked = path.is_dir() && owner(path).is_some_and(|it| it.may_track(path));
            let stand_in = if is_tracked {
                self.stand_ins.of_tree(path)?
            } else {
                self.stand_ins.of_file(path)?
            };
            can_commit &= !is_tracked || stand_in.is_some();
            match self.roots.iter().find(|root| path.starts_with(root)) {
                _ if self.is_around_a_root(path) => {}
                Some(root) if !Files::is_secret(path) => {
                    self.rules.add_pinned(root, path, Rule::Hide(stand_in))
                }
                _ => self.rules.add(path, Rule::Hide(stand_in)),
            }
        }
        for top in &findings.repositories {
            let dot_git = top.join(".git");
            let rule = if can_commit && dot_git.is_dir() { Rule::Pin } else { Rule::Protect };
            self.rules.add(dot_git, rule);
        }
        for repository in &repositories {
            let is_its = |path: &&PathBuf| owner(path).is_some_and(|it| it.top == repository.top);
            let excluded: Vec<_> = findings.excluded.iter().filter(is_its).collect();
            repository.add_rules(&mut self.rules, can_commit);
            repository.hide_from_git(
                &excluded,
                can_commit,
                &self.stand_ins,
                &mut self.rules,
                &mut self.plan.git_settings,
            )?;
        }
        Ok(())
    }

    fn hide_credentials(&mut self) -> io::Result<()> {
        let in_home = self.options.home.iter().flat_map(|home| home::credentials(home));
        let named = self.options.hidden.iter().chain(&self.terms.hidden).cloned();
        for path in in_home.chain(named).chain(SYSTEM_SECRETS.iter().map(PathBuf::from)) {
            if path.exists() && !self.is_around_a_root(&path) {
                self.rules.add(&path, Rule::Hide(self.stand_ins.of_file(&path)?));
            }
        }
        Ok(())
    }

    /// A workspace that the user has opened in a hidden folder is theirs to work on.
    fn is_around_a_root(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| self.roots.iter().any(|root| root.starts_with(&real)))
    }
}

/// Whether this is root at work in another user's folder, as it often is in a container.
fn is_root_in_anothers(roots: &[PathBuf]) -> bool {
    rustix::process::geteuid().is_root()
        && roots.iter().any(|root| root.metadata().is_ok_and(|it| it.uid() != 0))
}
