use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::Error;

/// Environment variables, read once. No other part of Oriel looks at the process's own.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, OsString>);

/// Where Oriel keeps the user's files. None is made before it is needed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Folders {
    /// `config.toml` and `prompts/`.
    pub config: PathBuf,
    /// `sessions/`, and which workspaces are trusted.
    pub data: PathBuf,
    /// What can be fetched or built again.
    pub cache: PathBuf,
}

impl Environment {
    /// The variables of this process.
    pub fn from_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
            .collect()
    }

    /// A variable's value, trimmed. An empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        Some(self.0.get(&key(name))?.to_str()?.trim()).filter(|value| !value.is_empty())
    }

    /// The platform's usual folders, or `ORIEL_HOME` for all of them.
    pub fn folders(&self) -> Result<Folders, Error> {
        if let Some(home) = self.path("ORIEL_HOME") {
            let home = std::path::absolute(home)?;
            return Ok(Folders { config: home.clone(), cache: home.join("cache"), data: home });
        }
        let folder = |variable: &str, below_home: &str| {
            let set = self.path(variable).filter(|path| path.is_absolute()).map(Path::to_owned);
            Ok::<_, Error>(
                set.or_else(|| Some(self.home()?.join(below_home)))
                    .ok_or(Error::NoHome)?
                    .join("oriel"),
            )
        };
        Ok(if cfg!(windows) {
            let data = folder("LOCALAPPDATA", r"AppData\Local")?;
            Folders {
                config: folder("APPDATA", r"AppData\Roaming")?,
                cache: data.join("cache"),
                data,
            }
        } else {
            let [config, data, cache] = if cfg!(target_os = "macos") {
                ["Library/Application Support", "Library/Application Support", "Library/Caches"]
            } else {
                [".config", ".local/share", ".cache"]
            };
            let config = folder("XDG_CONFIG_HOME", config)?;
            let data = folder("XDG_DATA_HOME", data)?;
            Folders { config, data, cache: folder("XDG_CACHE_HOME", cache)? }
        })
    }

    pub(crate) fn path(&self, name: &str) -> Option<&Path> {
        self.0.get(&key(name)).filter(|value| !value.is_empty()).map(Path::new)
    }

    /// The user's home folder.
    pub fn home(&self) -> Option<&Path> {
        self.path(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// Windows ignores the case of names.
fn key(name: &str) -> String {
    if cfg!(windows) { name.to_uppercase() } else { name.to_owned() }
}

impl<N: AsRef<str>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(
            variables.into_iter().map(|(name, value)| (key(name.as_ref()), value.into())).collect(),
        )
    }
}

impl fmt::Debug for Environment {
    // The values hold keys.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
