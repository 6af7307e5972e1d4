//! A workspace's own settings cannot name a provider, start a program or widen approvals until the
//! user has trusted exactly those settings.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ai_core::Digest;

use super::{Entry, Setting, Settings, dotted, save};
use crate::{Error, Folders};
use ai_support::blocking;

impl Settings {
    /// The workspace's settings that take effect only with trust.
    pub fn needing_trust(&self) -> Vec<Setting> {
        self.guarded.iter().map(Entry::shown).collect()
    }

    /// Whether the user has trusted those settings as they now are.
    pub fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    /// Records or withdraws the user's trust in those settings. It takes effect at the next load.
    pub async fn set_trusted(&self, trusted: bool) -> Result<(), Error> {
        let (folders, workspace) = self.places.as_ref().ok_or(Error::NoHome)?;
        let path = record_path(folders, workspace);
        let record = self.record(workspace);
        blocking(move || {
            if trusted {
                save::replace(&path, record.as_bytes())
            } else {
                match fs::remove_file(&path) {
                    Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                    result => result.map_err(Error::io("delete", &path)),
                }
            }
        })
        .await
    }

    pub(super) fn add_workspace(
        &mut self,
        entries: Vec<Entry>,
        folders: &Folders,
        workspace: &Path,
    ) {
        let (guarded, mut layer): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| self.widens(entry));
        self.guarded = guarded;
        if let Some(first) = self.guarded.first() {
            let recorded = fs::read_to_string(record_path(folders, workspace)).ok();
            let now = self.record(workspace);
            let then = recorded.as_deref().unwrap_or_default();
            self.is_trusted = then.lines().next() == now.lines().next();
            // A hook is often a guard, which a new allow rule must not switch off.
            self.has_trusted_hooks = self.is_trusted || then.lines().last() == now.lines().last();
            let holds =
                |entry: &&Entry| self.is_trusted || self.has_trusted_hooks && entry.is_hook();
            layer.extend(self.guarded.iter().filter(holds).cloned());
            if !self.is_trusted {
                let ignored = self.guarded.iter().filter(|entry| !holds(entry));
                let keys: Vec<_> = ignored.take(8).map(|entry| dotted(&entry.path)).collect();
                let why = if recorded.is_some() {
                    "have changed since you trusted them"
                } else {
                    "are not trusted"
                };
                let warning = format!(
                    "{}: this workspace's settings {why}, so these are ignored: {}. Read them, then run `oriel trust`",
                    first.origin,
                    keys.join(", "),
                );
                self.warnings.extend((!keys.is_empty()).then_some(warning));
            }
        }
        self.add_layer(layer);
    }

    /// Anyone may make approvals and limits stricter.
    pub(super) fn widens(&self, entry: &Entry) -> bool {
        match (entry.key.name, entry.value.as_str()) {
            ("approvals.mode", Some("ask")) | ("tools.NAME", Some("disabled")) => false,
            ("tools.NAME", Some("confirm")) => {
                // Which tools a name with `*` stands for is not known yet.
                let may_overlap = |user: &Entry| {
                    user.path == entry.path
                        || [user, entry].iter().any(|it| it.path[1].ends_with('*'))
                };
                self.entries.iter().any(|user| {
                    user.key.name == "tools.NAME" && user.value == "disabled" && may_overlap(user)
                })
            }
            ("editor.context", Some("off")) => false,
            ("editor.confirm", _) => entry.value != true,
            ("enabled" | "agents.ID.enabled" | "mcp.NAME.enabled", _) => entry.value != false,
            ("agents.ID.max_tool_calls" | "agents.ID.max_calls.TOOL", _) => {
                self.value(&entry.path).is_some_and(|user| entry.value.as_u64() > user.as_u64())
            }
            // Goal mode runs the check command unasked.
            ("mode", Some(mode)) => {
                mode == "goal"
                    || mode != "plan" && self.value(&entry.path).is_some_and(|user| user == "plan")
            }
            ("limits.steps" | "limits.goal_tokens", _) => {
                let usual = ai_chat::Limits::default();
                let usual =
                    if entry.path[1] == "steps" { usual.steps.into() } else { usual.goal_tokens };
                entry.value.as_u64()
                    > self.value(&entry.path).map_or(Some(usual), serde_json::Value::as_u64)
            }
            (name, _) if name.starts_with("limits.") || name.starts_with("models.ID.") => {
                // One model can be named in several ways, so any of the user's limits of this kind counts.
                let is_limit = name.starts_with("limits.")
                    || name.ends_with("_tokens")
                    || name.ends_with("_window");
                let mut users =
                    self.entries.iter().filter(|user| is_limit && user.key.name == name);
                users.any(|user| entry.value.as_u64() > user.value.as_u64())
            }
            ("index.enabled", _) => {
                entry.value == true && self.value(&entry.path).is_some_and(|user| user == false)
            }
            // Each of these only takes something away when it is false.
            (name, _)
                if entry.value == false
                    && (matches!(name, "approvals.edits" | "approvals.sandboxed")
                        || name.starts_with("completion.")
                        || name == "index.describe") =>
            {
                false
            }
            _ => entry.key.needs_trust,
        }
    }

    /// Comments, order and harmless keys can change without new trust.
    fn record(&self, workspace: &Path) -> String {
        let digest = |is_counted: fn(&&Entry) -> bool| {
            let counted = self.guarded.iter().filter(is_counted);
            let mut lines: Vec<_> =
                counted.map(|it| format!("{} = {}", dotted(&it.path), it.value)).collect();
            lines.sort();
            Digest::of(lines.join("\n").as_bytes())
        };
        format!(
            "{}\n{}\nhooks {}\n",
            digest(|_| true),
            workspace.display(),
            digest(|it| it.is_hook())
        )
    }
}

impl Entry {
    pub(super) fn is_hook(&self) -> bool {
        self.key.name == "hooks.EVENT"
    }
}

fn record_path(folders: &Folders, workspace: &Path) -> PathBuf {
    folders.data.join("trusted").join(Digest::of(workspace.as_os_str().as_encoded_bytes()).as_str())
}
