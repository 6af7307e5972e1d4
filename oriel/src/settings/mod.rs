//! Settings are resolved once: environment, then the workspace's file, then the user's, then
//! what the user has allowed in the workspace, then logins.

mod claude;
mod file;
mod keys;
mod logins;
mod mcp_json;
mod repository;
mod revealed;
mod save;
mod secrets;
#[cfg(feature = "mcp")]
mod servers;
mod trust;
pub(crate) mod values;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

pub use keys::SettingKey;
use keys::{Form, KEYS};
pub(crate) use logins::{FILE as LOGINS_FILE, StoredProvider};
pub(crate) use repository::{folders_above, passwords_in_git_settings};
pub(crate) use save::{ALLOWED, SettingsFile, encode_like, replace};
use values::Values;

use crate::{Environment, Error, Folders};
use ai_support::blocking;

const FILE: &str = "config.toml";
/// Variables that stand for a key. Of two for one key, the later wins.
const VARIABLES: &[(&str, &str)] = &[
    ("ANTHROPIC_BASE_URL", "providers.anthropic.base_url"),
    ("ANTHROPIC_API_KEY", "providers.anthropic.api_key"),
    ("OLLAMA_HOST", "providers.ollama.base_url"),
    ("OPENAI_BASE_URL", "providers.openai.base_url"),
    ("OPENAI_API_KEY", "providers.openai.api_key"),
    ("OPENAI_PROXY", "providers.openai.proxy"),
    ("OPENAI_MODEL", "model"),
    ("ORIEL_MODEL", "model"),
];

/// One key's value in one place.
#[derive(Clone)]
struct Entry {
    key: &'static SettingKey,
    path: Vec<String>,
    value: Value,
    origin: String,
}

/// A setting as it can be shown to the user.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// Its dotted name.
    pub key: String,
    /// Its value. A secret is `"(hidden)"`, with the names of any variables that it is taken from.
    pub value: Value,
    /// The file and line, or the variable, that set it.
    pub origin: String,
}

/// The user's settings for one workspace.
#[derive(Clone, Default)]
pub struct Settings {
    pub(crate) values: Values,
    pub(crate) environment: Environment,
    /// The user's folders and the workspace, if files were read.
    pub(crate) places: Option<(Folders, PathBuf)>,
    /// Whether the built-in model has been downloaded, if that has been looked into.
    pub(crate) has_local_model: bool,
    /// The model that was chosen from a running Ollama, and its address unless that is the usual one.
    pub(crate) found_ollama: Option<String>,
    pub(crate) found_ollama_at: Option<String>,
    /// The programs in the user's `tools` folder.
    pub(crate) user_tool_files: Vec<PathBuf>,
    entries: Vec<Entry>,
    /// The workspace's entries that need trust, and whether they have it.
    guarded: Vec<Entry>,
    is_trusted: bool,
    /// That can be so although other entries have changed.
    has_trusted_hooks: bool,
    warnings: Vec<String>,
}

impl Settings {
    /// The settings from the environment, `.oriel/config.toml` in `workspace`, and the user's file.
    ///
    /// This fails if a file is not TOML, or a restriction in it is wrong. Any other wrong entry gives a [warning](Self::warnings).
    pub async fn load(
        environment: Environment,
        workspace: impl Into<PathBuf>,
    ) -> Result<Self, Error> {
        let folders = environment.folders()?;
        let workspace = workspace.into();
        blocking(move || {
            let workspace =
                dunce::canonicalize(&workspace).map_err(Error::io("open", &workspace))?;
            Self::read(environment, folders, workspace)
        })
        .await
    }

    /// This blocks.
    fn read(environment: Environment, folders: Folders, workspace: PathBuf) -> Result<Self, Error> {
        let mut settings = Self { environment, ..Self::default() };
        let user_file = folders.config.join(FILE);
        let own_file = workspace_file(&workspace);
        let servers = mcp_json::read(&folders.config.join("mcp.json"), &mut settings.warnings);
        servers.into_iter().for_each(|entry| settings.add(entry));
        let users_claude = settings.claude_folder();
        if let Some(folder) = &users_claude {
            let theirs = claude::read_user(folder, &mut settings.warnings)?;
            settings.add_layer(theirs);
        }
        let logins = logins::path(&folders);
        let stored = file::read(&logins, &mut settings.warnings)?;
        settings.add_layer(stored);
        let allowed = SettingsFile::of(&folders, &workspace);
        let allowed = file::read(&allowed.path, &mut settings.warnings)?;
        settings.add_layer(allowed);
        let user = file::read(&user_file, &mut settings.warnings)?;
        settings.add_layer(user);
        settings.add_restrictions(&workspace, &folders)?;
        let mut own = mcp_json::read(&workspace.join(".mcp.json"), &mut settings.warnings);
        // In the home folder, the two can be one file.
        if own_file != user_file {
            own.extend(file::read(&own_file, &mut settings.warnings)?);
        }
        if users_claude != Some(workspace.join(".claude")) {
            own.extend(claude::read_project(&workspace, &mut settings.warnings)?);
        }
        own.extend(revealed::read(&workspace));
        own.extend(tool_files(&workspace));
        settings.add_workspace(own, &folders, &workspace);
        settings.prefer_default_alias(&logins);
        settings.user_tool_files = crate::tool_files::programs_in(&folders.config.join("tools"));
        settings.places = Some((folders, workspace));
        settings.add_variables();
        settings.merge()?;
        settings.drop_missing_folders();
        Ok(settings)
    }

    /// The settings from the environment alone. No file is read.
    pub fn from_environment(environment: Environment) -> Self {
        let mut settings = Self { environment, ..Self::default() };
        settings.add_variables();
        if let Err(error) = settings.merge() {
            settings.warnings.push(error.to_string());
        }
        settings
    }

    /// Every key that there is.
    pub fn keys() -> &'static [SettingKey] {
        KEYS
    }

    /// What is set, and where. Anything else has its default.
    pub fn entries(&self) -> Vec<Setting> {
        self.entries.iter().map(Entry::shown).collect()
    }

    /// Entries that are ignored, each with its file and line and what to do.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The user's file and the workspace's, whether or not they exist.
    pub fn files(&self) -> Vec<PathBuf> {
        self.places
            .iter()
            .flat_map(|(folders, root)| [folders.config.join(FILE), workspace_file(root)])
            .collect()
    }

    /// Every key and token that the settings or the environment hold, for a log to leave out.
    pub fn secrets(&self) -> Vec<String> {
        let given = self.entries.iter().filter(|entry| entry.key.form == Form::Secret);
        let variables = self.secret_variables();
        let inherited = variables.iter().filter_map(|name| self.environment.get(name.to_str()?));
        given.filter_map(|entry| entry.value.as_str()).chain(inherited).map(str::to_owned).collect()
    }

    /// Whether the terminal chat rings when a long turn ends or asks.
    pub fn has_bell(&self) -> bool {
        self.values.bell != Some(false)
    }

    /// Where Claude Code keeps the user's own files.
    pub(crate) fn claude_folder(&self) -> Option<PathBuf> {
        let named = self.environment.path("CLAUDE_CONFIG_DIR").map(PathBuf::from);
        named.or_else(|| Some(self.environment.home()?.join(".claude")))
    }

    /// Whether both say the same.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.said(|_| true) == other.said(|_| true) && self.warnings == other.warnings
    }

    /// `new` with what has been found out for these, if the two differ in rules alone.
    pub(crate) fn with_rules_of(&self, new: &Self) -> Option<Self> {
        let is_no_rule = |entry: &Entry| {
            entry.key.name == "approvals.mode" || !matches!(&*entry.path[0], "approvals" | "tools")
        };
        let is_same = self.said(is_no_rule) == new.said(is_no_rule)
            && self.values.workspace.folders == new.values.workspace.folders;
        is_same.then(|| Self {
            has_local_model: self.has_local_model,
            found_ollama: self.found_ollama.clone(),
            found_ollama_at: self.found_ollama_at.clone(),
            ..new.clone()
        })
    }

    fn said(&self, counts: impl Fn(&Entry) -> bool) -> Vec<(&[String], &Value)> {
        self.entries.iter().filter(|it| counts(it)).map(|it| (&*it.path, &it.value)).collect()
    }

    /// The variables that they were resolved with.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Whether the user has chosen a model or set up a provider, or Oriel has found one.
    pub fn names_a_model(&self) -> bool {
        !self.values.aliases.is_empty() || self.default_model().is_some_and(|it| !it.is_last_resort)
    }

    /// The providers that the user has set up, has a key to in the environment, or has running.
    pub fn providers(&self) -> impl Iterator<Item = &str> {
        let configured = &self.values.providers;
        let found = self.keyed_presets().map(|preset| preset.name);
        let found = found.chain(self.found_ollama.as_ref().map(|_| "ollama"));
        configured
            .keys()
            .map(String::as_str)
            .chain(found.filter(|name| !configured.contains_key(*name)))
    }

    fn add(&mut self, entry: Entry) {
        // The name that fits a tool most exactly decides, so a pattern that tightens has to replace those.
        if let ("tools.NAME", Some(start)) =
            (entry.key.name, entry.path.last().and_then(|it| it.strip_suffix('*')))
            && entry.value != "allow"
        {
            let file = |entry: &Entry| entry.origin.rsplit_once(':').map(|it| it.0.to_owned());
            self.entries.retain(|earlier| {
                let is_covered =
                    earlier.key.name == "tools.NAME" && earlier.path[1].starts_with(start);
                !is_covered || earlier.value == "disabled" || file(earlier) == file(&entry)
            });
        }
        if entry.key.form != Form::Additive {
            self.entries.retain(|earlier| earlier.path != entry.path);
        }
        self.entries.push(entry);
    }

    fn value(&self, path: &[impl AsRef<str>]) -> Option<&Value> {
        let is_it = |entry: &&Entry| {
            entry.path.iter().map(String::as_str).eq(path.iter().map(AsRef::as_ref))
        };
        self.entries.iter().find(is_it).map(|entry| &entry.value)
    }

    /// Adds a layer. A key was configured for one address, so a layer that moves a provider or a
    /// server elsewhere does not inherit its credentials.
    fn add_layer(&mut self, layer: Vec<Entry>) {
        for moved in layer.iter().filter(|entry| entry.key.name == "providers.NAME.base_url") {
            let address =
                |value: &Value| value.as_str().map(|url| url.trim_end_matches('/').to_owned());
            let default = crate::models::presets::Preset::named(&moved.path[1])
                .and_then(|it| it.base_url)
                .map(str::to_owned);
            if self.value(&moved.path).and_then(address).or(default) != address(&moved.value) {
                let is_credential = |entry: &Entry| {
                    entry.path[2].starts_with("api_key") || entry.path[2] == "headers"
                };
                self.entries.retain(|entry| {
                    !(entry.path.starts_with(&moved.path[..2]) && is_credential(entry))
                });
            }
        }
        for moved in layer
            .iter()
            .filter(|entry| matches!(entry.key.name, "mcp.NAME.command" | "mcp.NAME.url"))
        {
            self.entries.retain(|entry| {
                !entry.path.starts_with(&moved.path[..2]) || entry.path[2] == "enabled"
            });
        }
        layer.into_iter().for_each(|entry| self.add(entry));
    }

    fn add_variables(&mut self) {
        // A usual key variable follows no workspace to its own server, and does not replace the key
        // that a file names for the server that it names.
        let is_for_elsewhere = |variable: &str, provider: &str| {
            let has = |key| self.value(&["providers", provider, key]).is_some();
            let own_url = self.is_trusted
                && self
                    .guarded
                    .iter()
                    .any(|entry| entry.path == ["providers", provider, "base_url"]);
            self.environment.get(&variable.replace("_API_KEY", "_BASE_URL")).is_none()
                && (own_url || has("base_url") && (has("api_key") || has("api_key_env")))
        };
        let layer = VARIABLES.iter().filter_map(|(variable, key)| {
            let value = match (*variable, self.environment.get(variable)?) {
                ("OPENAI_API_KEY", _) if is_for_elsewhere(variable, "openai") => return None,
                ("ANTHROPIC_API_KEY", _) if is_for_elsewhere(variable, "anthropic") => return None,
                ("OPENAI_MODEL", name) => format!("openai/{name}"),
                (_, value) => value.to_owned(),
            };
            let path: Vec<_> = key.split('.').map(str::to_owned).collect();
            let key = KEYS.iter().find(|key| key.starts_with(&path))?;
            Some(Entry { key, path, value: value.into(), origin: (*variable).to_owned() })
        });
        self.add_layer(layer.collect());
    }

    /// Works out the values from the entries.
    fn merge(&mut self) -> Result<(), Error> {
        let mut merged = json!({});
        for entry in &self.entries {
            match (
                entry.path.iter().fold(&mut merged, |table, name| &mut table[name]),
                &entry.value,
            ) {
                (Value::Array(earlier), Value::Array(more)) => earlier.extend(more.clone()),
                (place, value) => *place = value.clone(),
            }
        }
        self.values = Values::deserialize(&merged).map_err(|error| {
            Error::Invalid(format!("the settings do not fit together: {error}; correct them"))
        })?;
        Ok(())
    }

    fn drop_missing_folders(&mut self) {
        let folders = std::mem::take(&mut self.values.workspace.folders).into_iter();
        let (there, missing): (Vec<_>, Vec<_>) =
            folders.partition(|folder| self.resolve_path(folder).is_dir());
        self.values.workspace.folders = there;
        let warning =
            |folder| format!("`{folder}` in workspace.folders is no folder, so it is ignored");
        self.warnings.extend(missing.into_iter().map(warning));
    }

    /// The file and line, or the variable, that sets the key `path`.
    pub(crate) fn origin(&self, path: &[&str]) -> Option<&str> {
        self.entries.iter().find(|entry| entry.path == path).map(|entry| entry.origin.as_str())
    }

    /// The place that says most recently anything of a provider.
    pub(crate) fn provider_origin(&self, provider: &str) -> Option<&str> {
        let is_its = |entry: &&Entry| entry.path[0] == "providers" && entry.path[1] == provider;
        self.entries.iter().rfind(is_its).map(|entry| entry.origin.as_str())
    }

    /// A path from the settings: `~` is the home folder, and a relative one starts at the workspace.
    pub(crate) fn resolve_path(&self, written: &str) -> PathBuf {
        let below_home = Path::new(written).strip_prefix("~").ok().zip(self.environment.home());
        let path = below_home.map_or_else(|| written.into(), |(rest, home)| home.join(rest));
        self.places.as_ref().map_or(path.clone(), |(_, workspace)| workspace.join(path))
    }
}

impl Entry {
    fn shown(&self) -> Setting {
        let value = match self.value.as_str() {
            text if self.key.form == Form::Secret => {
                secrets::hidden(text.unwrap_or_default()).into()
            }
            Some(address) if self.key.name.ends_with("url") => without_credentials(address).into(),
            _ => self.value.clone(),
        };
        Setting { key: dotted(&self.path), value, origin: self.origin.clone() }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries()).finish()
    }
}

/// An address can carry a password before its host, or a key in its query.
fn without_credentials(address: &str) -> String {
    let (rest, query) = address.split_once('?').map_or((address, ""), |it| (it.0, "?(hidden)"));
    let start = rest.find("://").map_or(0, |at| at + 3);
    let host = rest[start..].split('/').next().unwrap_or_default();
    match host.rfind('@') {
        Some(at) => format!("{}(hidden){}{query}", &rest[..start], &rest[start + at..]),
        None => format!("{rest}{query}"),
    }
}

/// An entry for each of the workspace's tool files, so that trust is for exactly those programs.
fn tool_files(workspace: &Path) -> Vec<Entry> {
    let entry = |file: PathBuf| {
        let hash = crate::tool_files::hash(&file)?;
        let path = vec!["tool_files".to_owned(), file.file_name()?.to_str()?.to_owned()];
        Some(Entry {
            key: &keys::TOOL_FILE,
            path,
            value: hash.into(),
            origin: file.display().to_string(),
        })
    };
    crate::tool_files::programs_in(&workspace.join(".oriel/tools"))
        .into_iter()
        .filter_map(entry)
        .collect()
}

fn workspace_file(workspace: &Path) -> PathBuf {
    workspace.join(".oriel").join(FILE)
}

fn dotted(path: &[String]) -> String {
    let parts: Vec<_> = path.iter().map(|name| toml_edit::Key::new(name).to_string()).collect();
    parts.join(".")
}
