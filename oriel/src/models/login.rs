//! Sets up a provider: tries it, then stores it with its key.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ai_core::{Effort, ModelError, ModelErrorKind, ModelRequest, Provider, Reply};

use super::AUTO;
use super::presets::{Api, COMPATIBLE, PRESETS, Preset};
use crate::settings::{StoredProvider, values};
use crate::{Error, Settings};

const LOCAL: &str = "local";
const TRIAL_TIMEOUT: Duration = Duration::from_secs(30);

/// A provider to set up with [`Settings::login`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Login {
    /// A preset, a provider in the settings, `local` for the built-in model, or a new name.
    pub provider: String,
    /// The server's address. A new name needs one.
    pub base_url: Option<String>,
    /// The key. Without one, that in the environment or the settings is tried, and none is stored.
    pub api_key: Option<String>,
}

impl Login {
    /// A login with neither address nor key.
    pub fn new(provider: impl Into<String>) -> Self {
        Self { provider: provider.into(), base_url: None, api_key: None }
    }

    /// The hosted services that need nothing but a key.
    pub fn services() -> impl Iterator<Item = &'static str> {
        PRESETS.iter().filter(|preset| preset.is_hosted()).map(|preset| preset.name)
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").field("provider", &self.provider).finish_non_exhaustive()
    }
}

/// What a login has set up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoggedIn {
    /// The id of the provider's default model.
    pub model: String,
    /// What the user should know, such as that the account has no credit.
    pub notices: Vec<String>,
}

impl Settings {
    /// Tries a provider and, if it works, stores it and makes it the default from the next load on.
    ///
    /// A key is tried with a request of a few tokens. It is stored in a file that only the user can
    /// read, and is sent to no address but the one that it was tried at.
    pub async fn login(&self, login: Login) -> Result<LoggedIn, Error> {
        let mut logged_in = if login.provider == LOCAL {
            let missing = || Error::Invalid("this build of Oriel has no built-in model".to_owned());
            let model = self.local_model().ok_or_else(missing)?;
            self.store_login(model.clone(), None).await?;
            LoggedIn { model, notices: Vec::new() }
        } else {
            let (stored, logged_in) = self.try_provider(&login).await?;
            // Not the model's name, which the catalogue will replace when it is retired.
            self.store_login(format!("{}/{AUTO}", stored.name), Some(stored)).await?;
            logged_in
        };
        if let Some(origin) = self.model_origin_besides_login() {
            logged_in.notices.push(format!("{origin} names the default model, and still decides"));
        }
        Ok(logged_in)
    }

    /// Whether `provider` is a preset, is in the settings, or is `local`.
    pub fn knows_provider(&self, provider: &str) -> bool {
        provider == LOCAL
            || Preset::named(provider).is_some()
            || self.values.providers.contains_key(provider)
    }

    /// The variable that holds a key for `provider`, if it is set.
    pub fn key_variable(&self, provider: &str) -> Option<&str> {
        let given = self.values.providers.get(provider);
        let usual = || {
            let given = given.cloned().unwrap_or_default();
            let preset = Preset::of(provider, &given);
            preset.key_variable.filter(|_| {
                preset.is_home_of(provider, &given) && self.usual_key(&preset).is_some()
            })
        };
        let variable = given.and_then(|given| given.api_key_env.as_deref()).or_else(usual)?;
        self.environment.get(variable).map(|_| variable)
    }

    async fn try_provider(&self, login: &Login) -> Result<(StoredProvider, LoggedIn), Error> {
        let name = self.provider_name(login)?;
        let key = login.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty());
        if key.is_some_and(|key| key.contains(|c: char| !c.is_ascii_graphic())) {
            let problem =
                "the key holds a space or another character that no key has; paste it alone";
            return Err(Error::Invalid(problem.to_owned()));
        }
        let mut given = self.values.providers.get(&name).cloned().unwrap_or_default();
        if let Some(address) = &login.base_url {
            if let Some(origin) = self.address_origin_besides_login(&name) {
                return Err(Error::Invalid(format!(
                    "{origin} gives {name} its address; change it there, or log in under another name"
                )));
            }
            given = self.identify_server(&name, address, key).await?;
        }
        let variable = self.key_variable(&name).filter(|_| login.base_url.is_none());
        let mut trial = given.clone();
        trial.api_key = key.map(str::to_owned).or(trial.api_key);
        let mut logged_in =
            try_model(&self.provider_with_key(&name, trial, "what you gave")).await?;
        if let Some(variable) =
            variable.filter(|it| key.is_some() && self.environment.get(it) != key)
        {
            logged_in
                .notices
                .push(format!("{variable} is set to another key, which wins over this one"));
        }
        let stored = StoredProvider {
            name,
            kind: given.kind.map(|kind| kind.name),
            base_url: given.base_url,
            api_key: key.map(str::to_owned),
        };
        Ok((stored, logged_in))
    }

    fn provider_name(&self, login: &Login) -> Result<String, Error> {
        let name = login.provider.trim();
        if self.values.providers.contains_key(name) {
            return Ok(name.to_owned());
        }
        if let Some(preset) = Preset::named(name) {
            return Ok(preset.name.to_owned());
        }
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if login.base_url.is_some() && is_plain && !name.is_empty() {
            return Ok(name.to_owned());
        }
        let services: Vec<_> = Login::services().collect();
        Err(Error::Invalid(format!(
            "`{name}` is no provider. Name one of {}, or give a server's address and a name of letters and digits",
            services.join(", ")
        )))
    }

    /// Finds which API the server at `address` has, and whether that lies under `/v1`.
    async fn identify_server(
        &self,
        name: &str,
        address: &str,
        key: Option<&str>,
    ) -> Result<values::Provider, Error> {
        let address = address.trim().trim_end_matches('/').trim_end_matches("/chat/completions");
        let url = match address.contains("://") {
            true => address.to_owned(),
            false if ai_http::is_loopback(&format!("http://{address}")) => {
                format!("http://{address}")
            }
            // A key must not go out unencrypted unless the user says so.
            false => format!("https://{address}"),
        };
        let root = url.trim_end_matches("/v1");
        let named = Preset::named(name);
        let mut guesses = Vec::new();
        if named.is_none_or(|preset| preset.api == Api::Ollama) {
            guesses.push((Preset::named("ollama"), root.to_owned()));
        }
        if named.is_none_or(|preset| preset.api != Api::Ollama) {
            // llama.cpp lists its models with and without `/v1`, and OpenAI's API has it.
            let has_path = root.splitn(4, '/').nth(3).is_some();
            guesses.extend((!has_path).then(|| (named.or(Some(COMPATIBLE)), format!("{root}/v1"))));
            guesses.push((named.or(Some(COMPATIBLE)), url.clone()));
        }

        let mut failure = None;
        for (kind, base_url) in guesses {
            let given =
                values::Provider { kind, base_url: Some(base_url), ..values::Provider::default() };
            let trial = values::Provider { api_key: key.map(str::to_owned), ..given.clone() };
            let server = self.provider_with_key(name, trial, "what you gave");
            let is_ollama = server.preset.api == Api::Ollama && named.is_none();
            match server.list().await {
                // Other servers imitate Ollama's list, but do not describe their models as it does.
                Ok(listed) if is_ollama && !is_real_ollama(&server, &listed).await => {}
                Ok(_) => return Ok(given),
                Err(error) if failure.as_ref().is_none_or(|first| !is_about_the_key(first)) => {
                    failure = Some(error);
                }
                Err(_) => {}
            }
        }
        Err(failure.map_or_else(|| Error::Invalid(format!("{url} lists no model")), Error::Model))
    }
}

async fn is_real_ollama(server: &dyn Provider, listed: &[String]) -> bool {
    let Some(first) = listed.first() else { return false };
    // Ollama's names always have a tag.
    first.contains(':') && server.model(first).await.is_ok()
}

fn is_about_the_key(error: &ModelError) -> bool {
    matches!(error.kind(), ModelErrorKind::NoKey | ModelErrorKind::BadKey)
}

/// Asks the provider's default model for a few tokens. Listing would not do: some lists are public.
async fn try_model(provider: &dyn Provider) -> Result<LoggedIn, Error> {
    let model = provider.model(AUTO).await?;
    let mut request = ModelRequest::new("", "Hi");
    request.max_output_tokens = Some(16);
    request.effort = Some(Effort::None);
    let reply =
        tokio::time::timeout(TRIAL_TIMEOUT, Reply::collect(model.stream(Arc::new(request))));

    let id = model.info().id.clone();
    let problem = match reply.await {
        Ok(Ok(_)) => None,
        Ok(Err(error))
            if is_about_the_key(&error) || error.kind() == ModelErrorKind::Unreachable =>
        {
            return Err(error.into());
        }
        // The key has got this far, so it is good, though the account or the model is not.
        Ok(Err(error))
            if matches!(error.kind(), ModelErrorKind::Quota | ModelErrorKind::UnknownModel) =>
        {
            Some(error.to_string())
        }
        Ok(Err(error)) => {
            provider.list().await?;
            Some(error.to_string())
        }
        Err(_) => {
            provider.list().await?;
            Some(format!("{id} did not answer within {} s", TRIAL_TIMEOUT.as_secs()))
        }
    };
    Ok(LoggedIn { model: id, notices: problem.into_iter().collect() })
}
