//! Lets git work in the sandbox, without a way to its hooks or to the files that are hidden.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ai_core::{Files, FolderRules};

use super::rules::{Rule, Rules};
use super::stand_ins::StandIns;

/// What in a git folder says which programs git runs, or where it finds that.
const SETTINGS: &[&str] = &["hooks", "config", "config.worktree", "info", "commondir", "gitdir"];
/// Git then takes a stand-in for the file that its index has: by size and time, or else by this filter.
const FOR_STAND_INS: [(&str, &str); 5] = [
    ("core.checkStat", "minimal"),
    ("core.trustctime", "false"),
    ("filter.oriel-hidden.clean", "git cat-file blob :%f"),
    ("filter.oriel-hidden.smudge", "cat"),
    ("filter.oriel-hidden.required", "true"),
];

pub(super) struct Repository {
    pub(super) top: PathBuf,
    /// Where its index is.
    own: PathBuf,
    /// Where its history is. For a worktree, that is in another repository.
    common: PathBuf,
}

impl Repository {
    pub(super) fn open(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let named_in = |file: &Path, prefix: &str| {
            let text = fs::read_to_string(file).ok()?;
            file.parent()?.join(text.strip_prefix(prefix)?.trim()).canonicalize().ok()
        };
        let is_plain = dot_git.symlink_metadata().ok()?.is_dir();
        let own = if dot_git.is_dir() {
            dot_git.canonicalize().ok()?
        } else {
            named_in(&dot_git, "gitdir:")?
        };
        // A command could have made this `.git`, to be handed some other folder.
        let is_worktree = named_in(&own.join("gitdir"), "") == dot_git.canonicalize().ok();
        let is_submodule = top.ancestors().any(|above| own.starts_with(above.join(".git/modules")));
        let common =
            named_in(&own.join("commondir"), "").filter(|it| own.starts_with(it.join("worktrees")));
        let common = common.unwrap_or_else(|| own.clone());
        (is_plain || is_worktree || is_submodule).then(|| Self { top: top.to_owned(), own, common })
    }

    /// Whether the index may have files in `folder`.
    pub(super) fn may_track(&self, folder: &Path) -> bool {
        let Some(index) = fs::read(self.own.join("index")).ok() else { return false };
        let name =
            [folder.strip_prefix(&self.top).unwrap_or(folder).as_os_str().as_encoded_bytes(), b"/"]
                .concat();
        // From version 4 on, names are not written out.
        index.get(7).is_some_and(|version| *version >= 4)
            || memchr::memmem::find(&index, &name).is_some()
    }

    pub(super) fn add_rules(&self, rules: &mut Rules, can_commit: bool) {
        if !can_commit {
            return rules.add(&self.common, Rule::Seal);
        }
        rules.add(&self.common, Rule::Write);
        let worktrees = fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten();
        for folder in worktrees.map(|it| it.path()).chain([self.common.clone()]) {
            for name in SETTINGS {
                rules.add_pinned(&self.common, &folder.join(name), Rule::Protect);
            }
        }
        rules.add(self.common.join("modules"), Rule::Protect);
    }

    /// Keeps git from showing secrets out of its history, and from adding or changing the `excluded` files.
    pub(super) fn hide_from_git(
        &self,
        excluded: &[&PathBuf],
        can_commit: bool,
        stand_ins: &StandIns,
        rules: &mut Rules,
        settings: &mut Vec<(String, OsString)>,
    ) -> io::Result<()> {
        // The history can hold files that have since been deleted, so these go by patterns.
        let ignored =
            fs::read_to_string(self.top.join(FolderRules::IGNORE_FILE)).unwrap_or_default();
        let ignored = ignored
            .lines()
            .map(str::trim)
            .filter(|it| !it.is_empty() && !it.starts_with(['#', '!', '"']));
        let ignored = ignored.map(|it| it.trim_end_matches('/').replace(' ', "?")).flat_map(|it| {
            let anywhere = if it.contains('/') { "" } else { "**/" };
            [format!("{anywhere}{it}/**"), it]
        });
        let patterns = Files::secret_patterns().into_iter().chain(ignored);
        let mut attributes: String = patterns.map(|it| format!("\n{it} -diff")).collect();
        attributes +=
            "\n.env*example !diff\n.env*sample !diff\n.env*template !diff\n.env*dist !diff";
        let mut exclude = String::new();
        let filter = if stand_ins.can_replace { " filter=oriel-hidden" } else { "" };
        for path in excluded {
            let pattern = pattern(path.strip_prefix(&self.top).unwrap_or(path));
            let inside = if path.is_dir() { "/**" } else { "" };
            attributes += &format!("\n{pattern}{inside} -diff{filter}");
            // Otherwise git has to tell the truth about what the project ignores.
            if can_commit {
                exclude += &format!("\n{pattern}");
            }
        }
        if !excluded.is_empty() && stand_ins.can_replace {
            settings.extend(FOR_STAND_INS.map(|(key, value)| (key.to_owned(), value.into())));
        }

        let info = self.common.join("info");
        let read = |name| fs::read(info.join(name)).unwrap_or_default();
        let files =
            [("attributes", attributes), ("exclude", exclude), ("sparse-checkout", String::new())]
                .map(|(name, more)| (name, [read(name), more.into_bytes()].concat()));
        let own_info = stand_ins.make(&files, |folder| {
            fs::create_dir(folder)?;
            files.iter().try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes))
        })?;
        if stand_ins.can_replace && info.is_dir() {
            rules.add(info, Rule::Replace(own_info));
        } else {
            settings.push(("core.attributesFile".to_owned(), own_info.join("attributes").into()));
        }
        Ok(())
    }
}

/// A pattern for exactly this path. What git would take for more than a character becomes `?`.
fn pattern(path: &Path) -> String {
    let plain = |byte: &u8| {
        if byte.is_ascii_graphic() && !br#"*?[\""#.contains(byte) { char::from(*byte) } else { '?' }
    };
    std::iter::once('/').chain(path.as_os_str().as_encoded_bytes().iter().map(plain)).collect()
}
