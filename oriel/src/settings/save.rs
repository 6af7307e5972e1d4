//! Writes "always" answers and other choices into the user's files, and leaves the rest of them as it is.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use ai_chat::{Grant, GrantStore};
use ai_core::text::{self, TextFile};
use ai_core::{BoxError, Digest, async_trait};
use toml_edit::{Array, DocumentMut, Item, RawString, TableLike};

use super::{Settings, file};
use crate::{Error, Folders};
use ai_support::blocking;

/// The folder, among the user's data, of the files that hold "always" answers.
pub(crate) const ALLOWED: &str = "allowed";

/// What the user has allowed in one workspace. It is not in the workspace, where a clone could bring one.
#[derive(Clone)]
pub(crate) struct SettingsFile {
    pub(super) path: PathBuf,
    workspace: PathBuf,
}

impl SettingsFile {
    pub(crate) fn of(folders: &Folders, workspace: &Path) -> Self {
        let name = Digest::of(workspace.as_os_str().as_encoded_bytes());
        let path = folders.data.join(ALLOWED).join(format!("{}.toml", &name.as_str()[..32]));
        Self { path, workspace: workspace.to_owned() }
    }

    fn add(&self, grants: &[Grant]) -> Result<(), Error> {
        change(&self.path, "`approvals` or `tools`", Access::AsBefore, |document| {
            document.set_trailing(format!("\n# Allowed in {:?}\n", self.workspace));
            grants.iter().try_for_each(|grant| add(document, grant))
        })
    }
}

#[async_trait]
impl GrantStore for SettingsFile {
    async fn remember(&self, grants: &[Grant]) -> Result<(), BoxError> {
        let file = self.clone();
        let grants = grants.to_vec();
        Ok(blocking(move || file.add(&grants)).await?)
    }
}

impl Settings {
    /// Sets or removes `agents.ID.KEY` in the user's file. It takes effect at the next load.
    pub(crate) async fn save_for_agent(
        &self,
        id: &str,
        key: &'static str,
        value: Option<toml_edit::Value>,
    ) -> Result<(), Error> {
        let path = self.places.as_ref().ok_or(Error::NoHome)?.0.config.join(super::FILE);
        let set = self.entries.iter().find(|entry| entry.path == ["agents", id, key]);
        if let Some(entry) = set.filter(|it| !it.origin.starts_with(&*path.to_string_lossy())) {
            let origin = &entry.origin;
            return Err(Error::Invalid(format!("{origin} sets this, and wins; change it there")));
        }
        let id = id.to_owned();
        let set = move |document: &mut DocumentMut| {
            let mut implicit = toml_edit::Table::new();
            implicit.set_implicit(true);
            let agents = document.entry("agents").or_insert(implicit.into()).as_table_like_mut()?;
            let mut comments = String::new();
            let agent = agents.entry(&id).or_insert(toml_edit::table()).as_table_like_mut()?;
            match (value, agent.get_mut(key).and_then(Item::as_value_mut)) {
                (Some(mut value), Some(old)) => {
                    // That is where its comment is.
                    *value.decor_mut() = old.decor().clone();
                    *old = value;
                }
                (Some(value), None) => _ = agent.insert(key, value.into()),
                (None, _) => comments = remove_keeping_comments(agent, key),
            }
            if comments.is_empty() {
                return Some(());
            }
            match agents.get_mut(&id).and_then(Item::as_table_mut).filter(|it| !it.is_dotted()) {
                Some(heading) => {
                    let own =
                        heading.decor().suffix().and_then(RawString::as_str).unwrap_or_default();
                    let suffix = format!("{own}\n{}", comments.trim_end());
                    heading.decor_mut().set_suffix(suffix);
                }
                None => document
                    .set_trailing(comments + document.trailing().as_str().unwrap_or_default()),
            }
            Some(())
        };
        blocking(move || change(&path, "`agents`", Access::AsBefore, set)).await
    }
}

/// Removes `key`, and moves the comments above and beside it to the next key, or else below the one before.
/// Gives those that have found no place.
fn remove_keeping_comments(table: &mut dyn TableLike, key: &str) -> String {
    let said =
        |raw: Option<&RawString>| raw.and_then(RawString::as_str).unwrap_or_default().to_owned();
    let Some((name, item)) = table.get_key_value(key) else { return String::new() };
    let beside = said(item.as_value().and_then(|value| value.decor().suffix()));
    let both = format!("{}\n{}", said(name.leaf_decor().prefix()), beside.trim_start());
    let comments =
        String::from_iter(both.lines().filter(|it| it.contains('#')).flat_map(|it| [it, "\n"]));
    let names = Vec::from_iter(table.iter().filter(|it| it.1.is_value()).map(|it| it.0.to_owned()));
    let at = names.iter().position(|name| name == key).unwrap_or_default();
    table.remove(key);
    if comments.is_empty() {
        return comments;
    } else if let Some(mut next) = names.get(at + 1).and_then(|name| table.key_mut(name)) {
        let own = said(next.leaf_decor().prefix());
        next.leaf_decor_mut().set_prefix(comments + &own);
    } else if let Some(before) =
        at.checked_sub(1).and_then(|at| table.get_mut(&names[at])?.as_value_mut())
    {
        let own = said(before.decor().suffix());
        before.decor_mut().set_suffix(format!("{own}\n{}", comments.trim_end()));
    } else {
        return comments;
    }
    String::new()
}

/// Who may read a file that is written anew. One that did not exist is always private.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    AsBefore,
    Private,
}

/// `edit` gives `None` if the `tables` that it needs are something else.
pub(super) fn change(
    path: &Path,
    tables: &str,
    access: Access,
    edit: impl FnOnce(&mut DocumentMut) -> Option<()>,
) -> Result<(), Error> {
    // So that two processes do not drop each other's answers.
    let _lock =
        create(&path.with_file_name(".config.lock")).and_then(|file| file.lock().map(|()| file));
    // The user's own bytes are written back, so this needs the encoding too.
    let old = file::read_bytes(path)?
        .map(|bytes| text::decode(&bytes).ok_or_else(|| file::not_text(path, 1)))
        .transpose()?;
    let mut document = file::parse(path, old.as_ref().map_or("", |it| &it.text))?.into_mut();
    edit(&mut document).ok_or_else(|| Error::Settings {
        file: path.to_owned(),
        line: 1,
        problem: format!("{tables} has the wrong form; correct it"),
    })?;
    // The file may be a link into a repository of dotfiles.
    let real = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    write(&real, &encode_like(old, &document.to_string()), access)
}

/// `new` with the line endings of `old`, and in its encoding if that has all the characters.
pub(crate) fn encode_like(old: Option<TextFile>, new: &str) -> Vec<u8> {
    let (old, encoding) = old.map(|file| (file.text, file.encoding)).unwrap_or_default();
    let new = text::with_lf(new).replace('\n', if old.contains("\r\n") { "\r\n" } else { "\n" });
    encoding.encode(&new).unwrap_or_else(|_| new.into_bytes())
}

fn add(document: &mut DocumentMut, grant: &Grant) -> Option<()> {
    let (table, key, value): (_, _, toml_edit::Value) = match grant {
        Grant::CommandPrefix(prefix) => ("approvals", "allow", prefix.into()),
        Grant::Command(line) => ("approvals", "allow_exact", line.into()),
        Grant::Host(host) => ("approvals", "hosts", host.into()),
        Grant::Edits => ("approvals", "edits", true.into()),
        Grant::Sandbox => ("approvals", "sandboxed", true.into()),
        Grant::Tool(tool) => ("tools", tool.as_str(), "allow".into()),
        _ => return None,
    };
    let table = document.entry(table).or_insert_with(toml_edit::table).as_table_like_mut()?;
    if matches!(grant, Grant::Edits | Grant::Sandbox | Grant::Tool(_)) {
        table.insert(key, value.into());
        return Some(());
    }
    let item = table.entry(key).or_insert(Array::new().into());
    if let Some(single) = item.as_str() {
        *item = Item::from(Array::from_iter([single]));
    }
    let list = item.as_array_mut()?;
    if !list.iter().any(|known| known.as_str() == value.as_str()) {
        list.push(value);
    }
    Some(())
}

fn create(path: &Path) -> io::Result<File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

/// Replaces a file whole or not at all. A new one is private to the user.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    write(path, bytes, Access::AsBefore)
}

fn write(path: &Path, bytes: &[u8], access: Access) -> Result<(), Error> {
    let existing = fs::metadata(path).ok().filter(|_| access == Access::AsBefore);
    let write = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        ai_support::write_atomically(path, bytes, existing.map(|file| file.permissions()))
    };
    write().map_err(Error::io("write", path))
}
