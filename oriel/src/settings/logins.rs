//! The file in which `oriel login` keeps keys and the chosen provider.
//!
//! It is the lowest layer of the settings, in their format. It is not part of `config.toml`, which
//! people share and commit, and it lies in the data folder, which they do not sync.

use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, Table};

use super::{Entry, Settings, save};
use crate::{Error, Folders};
use ai_support::blocking;

pub(crate) const FILE: &str = "logins.toml";

/// A provider as it was tried. The address is stored with the key, so that the key is dropped if
/// the settings later move the provider.
pub(crate) struct StoredProvider {
    pub(crate) name: String,
    pub(crate) kind: Option<&'static str>,
    pub(crate) base_url: Option<String>,
    pub(crate) api_key: Option<String>,
}

pub(super) fn path(folders: &Folders) -> PathBuf {
    folders.data.join(FILE)
}

impl Settings {
    /// The providers that [`login`](Self::login) has stored, and `local` if that was chosen.
    pub async fn logins(&self) -> Result<Vec<String>, Error> {
        let path = self.logins_path()?;
        blocking(move || {
            let entries = super::file::read(&path, &mut Vec::new())?;
            let mut names: Vec<_> =
                entries.iter().filter_map(provider_of).map(str::to_owned).collect();
            names.sort();
            names.dedup();
            Ok(names)
        })
        .await
    }

    /// Removes what [`login`](Self::login) stored for `provider`, from the next load on.
    pub async fn logout(&self, provider: &str) -> Result<(), Error> {
        if !self.logins().await?.iter().any(|name| name == provider) {
            return Err(Error::Invalid(format!("no login is stored for `{provider}`")));
        }
        let provider = provider.to_owned();
        self.change_logins(move |document| {
            let model = document.get("model").and_then(Item::as_str);
            if model.is_some_and(|id| id.split('/').next() == Some(&provider)) {
                document.remove("model");
            }
            if let Some(providers) = document.get_mut("providers") {
                providers.as_table_like_mut()?.remove(&provider);
            }
            Some(())
        })
        .await
    }

    pub(crate) async fn store_login(
        &self,
        model: String,
        provider: Option<StoredProvider>,
    ) -> Result<(), Error> {
        self.change_logins(move |document| {
            document.insert("model", model.into());
            let Some(StoredProvider { name, kind, base_url, api_key }) = provider else {
                return Some(());
            };
            let mut implicit = Table::new();
            implicit.set_implicit(true);
            let providers =
                document.entry("providers").or_insert(implicit.into()).as_table_like_mut()?;
            // Choosing a provider again keeps its key, but only at the same address.
            let earlier = providers.get(&name);
            let stored = |key| earlier?.get(key)?.as_str().map(str::to_owned);
            let api_key =
                api_key.or_else(|| stored("api_key").filter(|_| stored("base_url") == base_url));
            let fields =
                [("kind", kind.map(str::to_owned)), ("base_url", base_url), ("api_key", api_key)];
            let table =
                Table::from_iter(fields.into_iter().filter_map(|(key, it)| Some((key, it?))));
            providers.insert(&name, table.into());
            Some(())
        })
        .await
    }

    /// Where the default model is set, if not by a login.
    pub(crate) fn model_origin_besides_login(&self) -> Option<&str> {
        self.origin_besides_login(&["model"]).or(self.origin_besides_login(&["aliases", "default"]))
    }

    /// Where a provider's address is set, if not by a login.
    pub(crate) fn address_origin_besides_login(&self, provider: &str) -> Option<&str> {
        self.origin_besides_login(&["providers", provider, "base_url"])
    }

    pub(crate) fn is_from_login(&self, origin: &str) -> bool {
        self.logins_path().is_ok_and(|path| is_in(origin, &path))
    }

    fn origin_besides_login(&self, path: &[&str]) -> Option<&str> {
        self.origin(path).filter(|origin| !self.is_from_login(origin))
    }

    /// The user's own alias `default` is a choice of model too, and so wins over a login's.
    pub(super) fn prefer_default_alias(&mut self, logins: &Path) {
        if self.value(&["aliases", "default"]).is_some() {
            self.entries.retain(|entry| entry.path != ["model"] || !is_in(&entry.origin, logins));
        }
    }

    fn logins_path(&self) -> Result<PathBuf, Error> {
        Ok(path(&self.places.as_ref().ok_or(Error::NoHome)?.0))
    }

    async fn change_logins(
        &self,
        edit: impl FnOnce(&mut DocumentMut) -> Option<()> + Send + 'static,
    ) -> Result<(), Error> {
        let path = self.logins_path()?;
        blocking(move || save::change(&path, "`providers`", save::Access::Private, edit)).await
    }
}

fn is_in(origin: &str, file: &Path) -> bool {
    origin.starts_with(&*file.to_string_lossy())
}

fn provider_of(entry: &Entry) -> Option<&str> {
    match entry.key.name {
        "model" => entry.value.as_str()?.split('/').next(),
        _ => entry.path.get(1).filter(|_| entry.path[0] == "providers").map(String::as_str),
    }
}
