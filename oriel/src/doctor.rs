//! Checks all that a turn depends on, and says how to mend what is wrong.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ai_core::{ModelErrorKind, Provider};
use futures::future::join_all;
use serde::Serialize;

use crate::Oriel;
use crate::models::presets::Preset;
use ai_support::blocking;

const TIMEOUT: Duration = Duration::from_secs(10);

ai_support::named_enum! {
    /// How a check came out.
    pub enum Health {
        /// All is well.
        Ok = "ok",
        /// Oriel works, with less.
        Warning = "warning",
        /// Something that was asked for does not work.
        Error = "error",
    }
}

/// The result of one check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What was checked, such as `settings` or `provider openai`.
    pub topic: String,
    /// How it came out.
    pub health: Health,
    /// What was found and, unless all is well, what to do.
    pub message: String,
}

pub(crate) fn finding(topic: &str, health: Health, message: impl ToString) -> Finding {
    Finding { topic: topic.to_owned(), health, message: message.to_string() }
}

/// A finding for each problem, or else one that says `fine`.
fn each(topic: &str, health: Health, problems: Vec<String>, fine: String) -> Vec<Finding> {
    if problems.is_empty() {
        vec![finding(topic, Health::Ok, fine)]
    } else {
        problems.iter().map(|problem| finding(topic, health, problem)).collect()
    }
}

impl Oriel {
    /// Checks the settings, prompts, folders, providers, MCP servers, index and sandbox.
    ///
    /// It lists each provider's models, starts the MCP servers and updates the index, but asks no model anything.
    pub async fn doctor(&self) -> Vec<Finding> {
        let ai = self.ai();
        let count = self.settings.entries().len();
        let mut found =
            each("settings", Health::Error, self.warnings().to_vec(), format!("{count} set"));
        let customized = self.prompts().await.iter().filter(|it| it.file.is_some()).count();
        let problems = self.check_prompts().await.iter().map(ToString::to_string).collect();
        found.extend(each("prompts", Health::Error, problems, format!("{customized} of your own")));
        found.extend(self.check_folders().await);
        found.extend(self.check_named_folders().await);
        match ai.models().check_enabled("") {
            Ok(()) => found.extend(self.check_models().await),
            Err(error) => found.push(finding("models", Health::Warning, error)),
        }
        if !ai.tool_sources().is_empty() {
            let problems = ai.refresh_sources().await;
            found.extend(each(
                "mcp",
                Health::Error,
                problems,
                format!("{} tools", ai.sourced_tools().len()),
            ));
        }
        found.push(self.search.check(ai).await);
        found.extend(self.check_sandbox().await);
        found
    }

    async fn check_sandbox(&self) -> Option<Finding> {
        let terminal = self.ai().terminal()?.clone();
        let check = move || match (terminal.can_sandbox(), terminal.describe_sandbox()) {
            (true, what) => finding("sandbox", Health::Ok, what),
            (false, why) => finding(
                "sandbox",
                Health::Warning,
                format!("{why}. So `auto` asks before each command"),
            ),
        };
        tokio::task::spawn_blocking(check).await.ok()
    }

    async fn check_folders(&self) -> Vec<Finding> {
        let Some((folders, _)) = self.settings.places.clone() else { return Vec::new() };
        let problem = |folder: &PathBuf| {
            let probe = folder.join(format!(".probe-{}", std::process::id()));
            let written =
                std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&probe, "probe"));
            _ = std::fs::remove_file(&probe);
            written.err().map(|error| {
                format!(
                    "cannot write to {}: {error}. Make it writable, or set ORIEL_HOME",
                    folder.display()
                )
            })
        };
        let fine = format!("sessions go to {}", folders.data.display());
        let problems = blocking(move || {
            Ok([folders.data, folders.cache].iter().filter_map(problem).collect())
        })
        .await;
        each(
            "folders",
            Health::Error,
            problems.unwrap_or_else(|error: crate::Error| vec![error.to_string()]),
            fine,
        )
    }

    /// A turn is silent on these, since a folder that is named for all workspaces is in only some.
    async fn check_named_folders(&self) -> Vec<Finding> {
        let settings = self.settings.clone();
        let look = move || {
            let values = &settings.values;
            let lists = [
                ("prompts.folders", &values.prompts.folders),
                ("skills.folders", &values.skills.folders),
                ("sandbox.writable", &values.sandbox.writable),
            ];
            let named =
                lists.into_iter().flat_map(|(key, list)| list.iter().map(move |it| (key, it)));
            let missing = named.filter(|(_, folder)| !settings.resolve_path(folder).is_dir());
            let warning = |(key, folder)| {
                finding(
                    "settings",
                    Health::Warning,
                    format!("`{folder}` in {key} is no folder. Make it, or correct the name"),
                )
            };
            Ok::<_, crate::Error>(missing.map(warning).collect())
        };
        blocking(look).await.unwrap_or_default()
    }

    async fn check_models(&self) -> Vec<Finding> {
        let registry = self.ai().models();
        let agents = self.agents().await;
        let named = agents
            .into_iter()
            .filter(|agent| agent.enabled)
            .flat_map(|agent| agent.models.into_values());
        let fallbacks = self
            .settings
            .values
            .providers
            .values()
            .flat_map(|it| &it.fallback)
            .map(|it| registry.candidates(it));
        let mut wanted: Vec<_> = named.chain(fallbacks).flatten().collect();
        wanted.sort();
        wanted.dedup();
        let of = |provider: &Arc<dyn Provider>| {
            let names =
                wanted.iter().filter_map(|id| id.strip_prefix(provider.name())?.strip_prefix('/'));
            names.map(str::to_owned).collect::<Vec<_>>()
        };
        let is_used = |provider: &&Arc<dyn Provider>| {
            self.settings.providers().any(|name| name == provider.name())
                || !of(provider).is_empty()
        };
        let checks: Vec<_> = registry
            .providers()
            .iter()
            .filter(is_used)
            .map(|it| check_provider(it.clone(), of(it)))
            .collect();
        let mut found = join_all(checks).await.concat();
        if wanted.is_empty() {
            found.push(finding(
                "models",
                Health::Error,
                "there is none. Set `model`, or run `oriel login`",
            ));
        }
        for id in &wanted {
            found.extend(self.check_end_date(id));
            if !registry.knows(id) {
                found.extend(
                    registry
                        .get(id)
                        .await
                        .err()
                        .map(|error| finding("models", Health::Error, error)),
                );
            }
        }
        found
    }

    fn check_end_date(&self, id: &str) -> Option<Finding> {
        let (provider, name) = id.split_once('/')?;
        let given = self.settings.values.providers.get(provider).cloned().unwrap_or_default();
        let preset = Preset::of(provider, &given);
        let known = ai_http::catalogue::find(preset.catalogue(), name);
        let known = known.filter(|_| preset.is_home_of(provider, &given))?;
        let (health, verb) = if known.has_ended(&crate::models::today()) {
            (Health::Error, "was")
        } else {
            (Health::Warning, "will be")
        };
        let advice = format!("Choose another, such as {provider}/{}", preset.default_model()?);
        Some(finding(
            "models",
            health,
            format!("{id} {verb} shut down on {}. {advice}", known.ends?),
        ))
    }
}

async fn check_provider(provider: Arc<dyn Provider>, wanted: Vec<String>) -> Vec<Finding> {
    let topic = format!("provider {}", provider.name());
    let check = async {
        for name in &wanted {
            provider.model(name).await?;
        }
        provider.list().await
    };
    let listed = match tokio::time::timeout(TIMEOUT, check).await {
        Ok(Ok(listed)) => listed,
        // Not every server has a list.
        Ok(Err(error))
            if matches!(error.kind(), ModelErrorKind::BadReply | ModelErrorKind::Unsupported) =>
        {
            return vec![finding(&topic, Health::Warning, error)];
        }
        Ok(Err(error)) => return vec![finding(&topic, Health::Error, error)],
        Err(_) => {
            return vec![finding(
                &topic,
                Health::Error,
                "it did not answer within 10 s. Check its address, and any proxy",
            )];
        }
    };
    let is_listed = |name: &String| {
        name == crate::models::AUTO
            || listed.iter().any(|it| {
                it == name
                    || it.strip_suffix(":latest") == Some(name)
                    || it.strip_prefix("models/") == Some(name)
            })
    };
    let unlisted = wanted.iter().filter(|name| !is_listed(name));
    let unlisted = unlisted.map(|name| {
        format!("it does not list `{name}`. Compare that with `oriel models {}`", provider.name())
    });
    let names = wanted.iter().map(|name| if *name == "auto" { "its default" } else { name });
    let names = Vec::from_iter(names).join(", ");
    let used = if names.is_empty() { names } else { format!("; you use {names}") };
    each(&topic, Health::Warning, unlisted.collect(), format!("{} model(s){used}", listed.len()))
}
